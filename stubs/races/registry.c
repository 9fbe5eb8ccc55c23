/*
 * The ranges form a treap: a search tree by address, in which each range also outranks those
 * beneath it. Ranks are as good as random, so the tree stays shallow whatever the order of the
 * addresses. The C library's tsearch() would not do: it cannot find a neighbour, and MinGW's does
 * not balance.
 */
#include "registry.h"

#include <assert.h>

static struct dlf_range *root; /* the ranges are borrowed from their handles */

static uint64_t
rank(const struct dlf_range *range)
{
    uint64_t mixed = range->object.number * UINT64_C(0x9e3779b97f4a7c15);

    return (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static struct dlf_range **
branch_towards(struct dlf_range *range, uintptr_t address)
{
    return address < dlf_range_start(range) ? &range->below : &range->above;
}

static void
insert(struct dlf_range *range)
{
    uintptr_t start = dlf_range_start(range);
    struct dlf_range **link = &root, **below = &range->below, **above = &range->above;

    while (*link && rank(*link) > rank(range))
        link = branch_towards(*link, start);
    /* The range takes this subtree's place, and shares the subtree out between its two sides. */
    for (struct dlf_range *rest = *link; rest;) {
        if (dlf_range_start(rest) < start) {
            *below = rest;
            below = &rest->above;
            rest = rest->above;
        } else {
            *above = rest;
            above = &rest->below;
            rest = rest->below;
        }
    }
    *below = *above = NULL;
    *link = range;
}

static void
destroy_range(void *object)
{
    struct dlf_range *range = object;

    dlf_unref(range->block);
    dlf_unref(range->pool);
}

DLS_EXPORT struct dlf_range *
dlf_range_add(struct dlf_block *block, enum dlf_memory_type type, const void *context)
{
    struct dlf_range *range = dlf_create(DLF_MEMORY, sizeof(*range), destroy_range);

    if (!range)
        return NULL;
    range->block = dlf_ref(block);
    range->type = type;
    range->context = context;
    range->is_live = true;
    insert(range);
    return range;
}

DLS_EXPORT void
dlf_range_remove(struct dlf_range *range)
{
    struct dlf_range **link = &root, *below = range->below, *above = range->above;

    while (*link != range) {
        assert(*link);
        link = branch_towards(*link, dlf_range_start(range));
    }
    /* Its two sides merge, by rank, in its place. */
    while (below && above) {
        if (rank(below) > rank(above)) {
            *link = below;
            link = &below->above;
            below = below->above;
        } else {
            *link = above;
            link = &above->below;
            above = above->below;
        }
    }
    *link = below ? below : above;
    dlf_close(range);
}

DLS_EXPORT struct dlf_range *
dlf_range_before(uintptr_t address)
{
    struct dlf_range *found = NULL;

    for (struct dlf_range *range = root; range; range = *branch_towards(range, address))
        if (dlf_range_start(range) <= address)
            found = range;
    return found;
}

DLS_EXPORT struct dlf_range *
dlf_range_after(uintptr_t address)
{
    struct dlf_range *found = NULL;

    for (struct dlf_range *range = root; range; range = *branch_towards(range, address))
        if (dlf_range_start(range) > address)
            found = range;
    return found;
}

DLS_EXPORT struct dlf_range *
dlf_range_at(uintptr_t address)
{
    struct dlf_range *range = dlf_range_before(address);

    return range && dlf_block_holds(range->block, address, 1) ? range : NULL;
}

DLS_EXPORT struct dlf_range *
dlf_range_within(uintptr_t address, size_t size)
{
    struct dlf_range *range = dlf_range_at(address);

    if (range)
        return range;
    range = dlf_range_after(address);
    return range && dlf_range_start(range) - address < size ? range : NULL;
}
