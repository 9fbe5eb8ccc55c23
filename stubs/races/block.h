/*
 * The memory behind CUDA's allocations and NvSci's buffers, which several fakes may share. The
 * caller holds the lock, unless a comment says otherwise.
 */
#pragma once

#include "core/core.h"
#include "core/list.h"

/* No board has more. */
#define DLF_MEMORY_MAX (UINT64_C(128) << 30)

/* Work and imports hold a block, so a program that frees too early never corrupts the fakes. */
struct dlf_block {
    struct dlf_object object;
    uint8_t *bytes; /* the program's address, which may be protected: see dlf_block_view() */
    size_t size;
    bool on_device; /* the CPU may not touch it */
    bool is_hidden; /* only dlashim has a pointer to it, so the CPU needs no watching there */

    /* Held: the block that this is another name for, whose accesses these are too; or NULL. */
    struct dlf_block *whole;
    uint64_t offset; /* in `whole` */

    /* The race checks'. */
    bool released;
    uintptr_t to_view;     /* what takes the program's address to the fakes' */
    struct dlf_slot *slot; /* owned; NULL unless the CPU's accesses are watched */
    void *allocation;      /* owned; NULL if the bytes are a slot's, or the program's */
    struct dlf_site *site; /* where it was allocated, or NULL */
    unsigned suspicions;   /* by kernels that have a pointer into it, and have yet to run */
    unsigned kernels;      /* that have touched it, and have not ended */
    bool *is_filled;  /* owned, or NULL: for each chunk, whether it has been given the pattern */
    size_t prefilled; /* how much of it was given the pattern before any use */
    /* Each of these is owned, and is NULL unless the block is of that kind. */
    struct dlf_managed *managed;
    struct dlf_cache *cache;
    struct dlf_sharing *sharing;

    /* The watcher's. */
    size_t slack;          /* how many bytes after it hold a pattern, which an overrun spoils */
    size_t lead;           /* the same before it; 0 unless it has slack too */
    bool overrun_is_known; /* it was reported as it happened, so the pattern has nothing to add */
    struct dlf_link with_slack;
    struct dlf_pages *pages; /* owned; NULL until one is protected */
    bool is_listed;          /* it is registered memory, and is watched */
    const void *last_thread; /* that touched it, and the generation then: see cpu/delays.c */
    uint64_t last_generation;
};

/* Fresh, for the CPU or for the device. `alignment` is a power of two. NULL if out of memory. */
struct dlf_block *dlf_block_new(uint64_t size, uint64_t alignment);
struct dlf_block *dlf_block_new_on_device(uint64_t size, uint64_t alignment);
/* The bytes of `whole`, at addresses that only the device can use. NULL if out of memory. */
struct dlf_block *dlf_block_map(struct dlf_block *whole);
/* For memory that stays the program's. NULL if out of memory. */
struct dlf_block *dlf_block_borrow(void *bytes, size_t size);
/* The CPU's block that holds all of these bytes, borrowed, or NULL. */
struct dlf_block *dlf_block_around(uintptr_t address, uint64_t size);
/* The program has freed it, so the CPU may touch it no more. Work that holds it still can. */
void dlf_block_release(struct dlf_block *block);

/* Where the fakes reach the program's `address`. `block` may be NULL. Needs no lock. */
static inline uint8_t *
dlf_block_view(const struct dlf_block *block, uintptr_t address)
{
    return (uint8_t *)(block ? address + block->to_view : address);
}

/* Where engines reach its first byte, which may be behind the CPU's cache. */
uint8_t *dlf_block_memory(const struct dlf_block *block);

static inline bool
dlf_block_holds(const struct dlf_block *block, uintptr_t address, uint64_t size)
{
    uintptr_t offset = address - (uintptr_t)block->bytes;

    return offset <= block->size && size <= block->size - offset;
}

/* Whether it is registered memory that no fake allocated. */
static inline bool
dlf_block_is_programs(const struct dlf_block *block)
{
    return !block->slot && !block->allocation && !block->to_view;
}
