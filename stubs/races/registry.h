/* The addresses that CUDA knows. */
#pragma once

#include "block.h"

enum dlf_memory_type {
    DLF_DEVICE_MEMORY,
    DLF_PINNED,
    DLF_MANAGED,
    DLF_HOST_REGISTERED,
    DLF_MAPPED
};

struct dlf_range {
    struct dlf_object object; /* closed when it is removed */
    struct dlf_block *block;  /* held */
    enum dlf_memory_type type;

    /* The driver's. */
    const void *context; /* the handle of the one that it goes with, or NULL if it outlasts all */
    void *pool;          /* held; NULL unless it came from a memory pool */
    bool is_live;   /* the program has it; after a free, a stream or a graph may keep the range */
    unsigned flags; /* those that it was allocated or registered with */
    unsigned queued_frees;
    const void *graph; /* the one that allocates it at each launch, or NULL; only compared */
    bool is_variable;  /* it belongs to a module, so the program cannot free it */
    bool is_constant;  /* kernels may only read it */
    bool synchronous;  /* CU_POINTER_ATTRIBUTE_SYNC_MEMOPS */

    /* The registry's. */
    struct dlf_range *below, *above;
};

/* Makes the block's addresses known. None may be known already. NULL if out of memory. */
struct dlf_range *dlf_range_add(struct dlf_block *block, enum dlf_memory_type type,
                                const void *context);
void dlf_range_remove(struct dlf_range *range);

/* Each of these gives a borrowed range, or NULL. The first gives the one that holds `address`. */
struct dlf_range *dlf_range_at(uintptr_t address);
/* The last that starts at or before `address`. */
struct dlf_range *dlf_range_before(uintptr_t address);
/* The first that starts after `address`. */
struct dlf_range *dlf_range_after(uintptr_t address);
/* The first that holds any of these bytes. */
struct dlf_range *dlf_range_within(uintptr_t address, size_t size);

static inline uintptr_t
dlf_range_start(const struct dlf_range *range)
{
    return (uintptr_t)range->block->bytes;
}

static inline bool
dlf_is_pinned(const struct dlf_range *range)
{
    return range->type == DLF_PINNED || range->type == DLF_HOST_REGISTERED;
}
