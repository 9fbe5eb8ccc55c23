/* How work says which bytes it touches. The caller holds the lock. */
#pragma once

#include "block.h"

struct dlf_work;

enum dlf_mode {
    DLF_READ,
    DLF_WRITE,
    /* These three are meant to be concurrent, so they do not race with one another. */
    DLF_ATOMIC_READ,
    DLF_ATOMIC_WRITE,
    DLF_SYSTEM_WRITE /* an atomic write that the CPU may watch as it happens */
};

/* Bytes of a block, from `begin` up to but not including `end`. */
struct dlf_bytes {
    uint64_t begin, end;
};

/* The bytes that both have. If there are none, `begin` is not below `end`. */
static inline struct dlf_bytes
dlf_intersect(struct dlf_bytes one, struct dlf_bytes other)
{
    if (other.begin > one.begin)
        one.begin = other.begin;
    if (other.end < one.end)
        one.end = other.end;
    return one;
}

/* Reads a footprint: a set of bytes of any shape, in a form that only its maker knows. */
struct dlf_footprint_type {
    /* Gives the touched bytes that come first at or after `from`. False if there are none. */
    bool (*next_run)(const void *footprint, uint64_t from, struct dlf_bytes *run);
    /* Gives the line that touched a byte; `*file` is borrowed. False if unknown. May be NULL. */
    bool (*source)(const void *footprint, uint64_t offset, const char **file, uint32_t *line);
    void (*free)(void *footprint);
};

struct dlf_access {
    struct dlf_block *block; /* borrowed; NULL, for pageable memory, declares nothing */
    enum dlf_mode mode;
    uint64_t offset, size; /* from its first byte to its last, with any gaps */
    uint64_t width, pitch; /* if `pitch` is not 0, it touches `width` bytes of every `pitch` */
    const struct dlf_footprint_type *type; /* if not NULL, it touches those of `footprint` */
    void *footprint;                       /* taken over */
    bool frees;                            /* it is a write that ends the block's life */
    bool is_by_cpu; /* CUDA takes the memory for pageable, and copies it through the CPU's cache */
    const char *name; /* of the tensor or the kernel, or NULL; copied */
};

/*
 * Adds to what `work` touches, and notes the program's stack as the work's origin. Call this before
 * dlf_push(), or after dlf_declare_later() from the work's report().
 */
void dlf_declare(struct dlf_work *work, const struct dlf_access *access);

/*
 * Says, before dlf_push(), that the work learns what it touches only by running, as a kernel does.
 * `parameters` are searched for pointers to memory that the CPU can reach.
 */
void dlf_declare_later(struct dlf_work *work, const void *parameters, size_t size);
/* Such work calls this from its run(), with the lock, before it first touches a block. */
void dlf_declare_reach(struct dlf_work *work, struct dlf_block *block);

/* Notes only the origin, for work that touches nothing itself. Call this before dlf_push(). */
void dlf_declare_origin(struct dlf_work *work);
