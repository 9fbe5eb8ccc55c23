/*
 * The addresses that are watched: the arenas, and the program's own memory that it has registered.
 *
 * Every memcpy() near one of them asks about them, from any library and under any lock of its own.
 * So readers take no lock. The regions are a sorted array, and a reader that finds it changing
 * simply answers yes, which sends it on to the fakes' lock and an exact answer.
 */
#include "internal.h"

struct region {
    _Atomic uint64_t begin, end;
};

struct list {
    struct list *smaller; /* owned, and never freed, since a reader may still be in it */
    size_t capacity;
    atomic_size_t count;
    struct region regions[];
};

DLS_EXPORT struct dlf_cpu_map dlf_cpu_map;

static struct list empty;
static _Atomic(struct list *) current = &empty;
static atomic_uint changes; /* It is odd during a change. */

/* The index of the first region that ends after `address`, or else `count`. */
static size_t
find(const struct list *list, size_t count, uint64_t address)
{
    size_t low = 0;
    size_t high = count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (list->regions[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool
dlf_regions_overlap(struct dlf_bytes addresses, struct dlf_bytes *gap)
{
    unsigned before = changes;
    const struct list *list = current;
    size_t count = list->count;
    size_t next = find(list, count, addresses.begin);

    gap->begin = next > 0 ? list->regions[next - 1].end : 0;
    gap->end = next < count ? list->regions[next].begin : UINT64_MAX;
    return gap->end < addresses.end || before % 2 == 1 || before != changes;
}

static void
copy(struct region *to, const struct region *from)
{
    atomic_store_explicit(&to->begin, from->begin, memory_order_release);
    atomic_store_explicit(&to->end, from->end, memory_order_release);
}

/* Returns a list with room for one more, or NULL. */
static struct list *
make_room(void)
{
    struct list *old = current;
    size_t count = old->count;

    if (count < old->capacity)
        return old;

    size_t capacity = 2 * count + 16;
    struct list *list = dlf_races_allocate(sizeof(*list) + capacity * sizeof(*list->regions));

    if (!list)
        return NULL;
    list->smaller = old;
    list->capacity = capacity;
    list->count = count;
    for (size_t i = 0; i < count; i++)
        copy(&list->regions[i], &old->regions[i]);
    current = list;
    return list;
}

/* No flag is ever cleared, since another region may share it. */
static void
set_flags(struct dlf_bytes addresses)
{
    uint64_t last = (addresses.end - 1) >> DLF_GRANULE_BITS;

    for (uint64_t granule = addresses.begin >> DLF_GRANULE_BITS; granule <= last; granule++)
        dlf_cpu_map.granules[granule % DLF_GRANULES] = 1;
}

bool
dlf_region_add(struct dlf_bytes addresses)
{
    struct dlf_bytes gap;

    if (dlf_regions_overlap(addresses, &gap))
        return true;

    struct list *list = make_room();

    if (!list)
        return false;

    size_t at = find(list, list->count, addresses.begin);

    changes++;
    for (size_t i = list->count; i > at; i--)
        copy(&list->regions[i], &list->regions[i - 1]);
    list->regions[at].begin = addresses.begin;
    list->regions[at].end = addresses.end;
    list->count++;
    changes++;
    set_flags(addresses);
    return true;
}

void
dlf_region_remove(struct dlf_bytes addresses)
{
    struct list *list = current;
    size_t at = find(list, list->count, addresses.begin);

    assert(at < list->count && list->regions[at].begin == addresses.begin);
    changes++;
    list->count--;
    for (size_t i = at; i < list->count; i++)
        copy(&list->regions[i], &list->regions[i + 1]);
    changes++;
}
