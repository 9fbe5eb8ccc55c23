#include "registry.h"

#include <stdlib.h>
#include <string.h>

static struct dlf_range **ranges; /* sorted by address; borrowed from their handles */
static size_t count, capacity;

/* How many ranges start at or before `address`. */
static size_t
rank(uintptr_t address)
{
    size_t low = 0, high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if ((uintptr_t)ranges[middle]->block->bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void
destroy_range(void *range)
{
    dlf_unref(((struct dlf_range *)range)->block);
}

DLS_EXPORT struct dlf_range *
dlf_range_add(struct dlf_block *block, enum dlf_memory_type type, const void *context)
{
    if (count == capacity) {
        struct dlf_range **grown = realloc(ranges, (2 * capacity + 16) * sizeof(void *));

        if (!grown)
            return NULL;
        ranges = grown;
        capacity = 2 * capacity + 16;
    }

    struct dlf_range *range = dlf_create(DLF_MEMORY, sizeof(*range), destroy_range);
    size_t at = rank((uintptr_t)block->bytes);

    if (!range)
        return NULL;
    range->block = dlf_ref(block);
    range->type = type;
    range->context = context;
    range->mappings = 1;
    memmove(ranges + at + 1, ranges + at, (count++ - at) * sizeof(void *));
    ranges[at] = range;
    return range;
}

DLS_EXPORT void
dlf_range_remove(struct dlf_range *range)
{
    size_t at = rank((uintptr_t)range->block->bytes) - 1;

    memmove(ranges + at, ranges + at + 1, (--count - at) * sizeof(void *));
    dlf_close(range);
}

DLS_EXPORT void
dlf_ranges_remove_all(const void *context)
{
    for (size_t i = count; i-- > 0;)
        if (ranges[i]->context == context)
            dlf_range_remove(ranges[i]);
}

DLS_EXPORT struct dlf_range *
dlf_range_at(uintptr_t address)
{
    size_t before = rank(address);

    return before && dlf_block_holds(ranges[before - 1]->block, address, 1) ? ranges[before - 1]
                                                                            : NULL;
}

DLS_EXPORT bool
dlf_ranges_overlap(uintptr_t address, size_t size)
{
    return dlf_range_at(address) || rank(address + size - 1) != rank(address);
}

DLS_EXPORT uint64_t
dlf_ranges_total(void)
{
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += ranges[i]->block->size;
    return total;
}
