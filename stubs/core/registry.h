/* The fakes' memory: blocks that several libraries share, and the addresses that CUDA knows. */
#pragma once

#include "core.h"

#define DLF_MEMORY_TOTAL (UINT64_C(32) << 30)

/* Work and imports hold a block, so a program that frees too early never corrupts the fakes. */
struct dlf_block {
    struct dlf_object object;
    uint8_t *bytes;
    size_t size;
    void *allocation; /* owned; NULL if the bytes are the program's */
};

/* Zeroed. `alignment` is a power of two. NULL if out of memory. */
struct dlf_block *dlf_block_new(uint64_t size, uint64_t alignment);

enum dlf_memory_type {
    DLF_DEVICE_MEMORY,
    DLF_PINNED,
    DLF_MANAGED,
    DLF_HOST_REGISTERED,
    DLF_MAPPED
};

struct dlf_range {
    struct dlf_object object; /* closed when the program frees it */
    struct dlf_block *block;  /* held */
    enum dlf_memory_type type;
    const void *context; /* only ever compared */
    unsigned mappings;   /* how often the program must free it */
};

/* Makes the block's addresses known. NULL if out of memory. */
struct dlf_range *dlf_range_add(struct dlf_block *block, enum dlf_memory_type type,
                                const void *context);
void dlf_range_remove(struct dlf_range *range);
void dlf_ranges_remove_all(const void *context);
/* The range that holds `address`, borrowed, or NULL. */
struct dlf_range *dlf_range_at(uintptr_t address);
bool dlf_ranges_overlap(uintptr_t address, size_t size);
uint64_t dlf_ranges_total(void);

static inline bool
dlf_is_pinned(const struct dlf_range *range)
{
    return range->type == DLF_PINNED || range->type == DLF_HOST_REGISTERED;
}

static inline bool
dlf_block_holds(const struct dlf_block *block, uintptr_t address, uint64_t size)
{
    uintptr_t offset = address - (uintptr_t)block->bytes;

    return offset <= block->size && size <= block->size - offset;
}
