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
