/*
 * Memory whose use by the CPU can be watched.
 *
 * An arena is a piece of memory with two views: the program's, whose pages can be protected, and
 * the fakes', which is always open. It is cut into equal slots, each of which holds one block with
 * closed pages on both sides. Those after it are at least as many as its own, so that an index that
 * is one whole item too high lands in no other block. Arenas are large, since a process may have
 * only so many mappings, and they last for good, so that a fault's address can be looked up without
 * the lock.
 *
 * A slot that is given back stays closed for a while before it is used again, so that a stale
 * pointer faults. Its pages go back to the system at once.
 */
#include "internal.h"

#include <stdatomic.h>

#define ARENA_SIZE ((size_t)64 << 20)
#define SIZE_CLASSES 64

/* Of each size, at most so many slots, and so many bytes of them, rest before one is used again. */
#define RESTING_SLOTS 128
#define RESTING_BYTES ((size_t)256 << 20)

/* An open block among closed pages costs two mappings, and Linux gives a process 65,530. */
#define HOST_SLOTS_MAX 16000

struct dlf_arena {
    struct dlf_arena *next;
    struct dlf_views views;
    unsigned size_class; /* its slots have 2 to this power bytes */
    size_t used;         /* slots that have ever been given out */
    struct dlf_slot slots[];
};

static struct size_class {
    struct dlf_arena *newest;
    struct dlf_list free; /* oldest first */
    size_t free_count;
} size_classes[SIZE_CLASSES];

static _Atomic(struct dlf_arena *) arenas;
static size_t host_slots;
static uint64_t last_inherited; /* the serial of the last step before a fork, in the child */

static struct dlf_arena *
arena_new(unsigned size_class)
{
    size_t slot_size = (size_t)1 << size_class;
    size_t size = slot_size > ARENA_SIZE ? slot_size : ARENA_SIZE;
    struct dlf_arena *arena = calloc(1, sizeof(*arena) + size / slot_size * sizeof(*arena->slots));

    if (!arena)
        return NULL;
    arena->views.size = size;
    if (!dlf_views_map(&arena->views)) {
        free(arena);
        return NULL;
    }
    arena->size_class = size_class;
    arena->next = arenas;
    arenas = arena;
    return arena;
}

struct dlf_bytes
dlf_slot_extent(const struct dlf_slot *slot)
{
    const struct dlf_arena *arena = slot->arena;
    size_t size = (size_t)1 << arena->size_class;
    uintptr_t begin = (uintptr_t)arena->views.outer + (size_t)(slot - arena->slots) * size;

    return (struct dlf_bytes){begin, begin + size};
}

struct dlf_bytes
dlf_arena_extent(const struct dlf_slot *slot)
{
    const struct dlf_views *views = &slot->arena->views;

    return (struct dlf_bytes){(uintptr_t)views->outer, (uintptr_t)views->outer + views->size};
}

static uintptr_t
to_view(const struct dlf_slot *slot)
{
    return (uintptr_t)slot->arena->views.inner - (uintptr_t)slot->arena->views.outer;
}

static struct dlf_slot *
reuse_oldest(struct size_class *class)
{
    struct dlf_slot *slot = DLF_OWNER(class->free.first, struct dlf_slot, free);
    struct dlf_bytes extent = dlf_slot_extent(slot);

    dlf_unlink(&slot->free);
    class->free_count--;
    if (slot->dirty) {
        dlf_unlink(&slot->lifted);
        dlf_pages_protect((uint8_t *)extent.begin, extent.end - extent.begin, DLF_CLOSED);
        dlf_pages_erase((uint8_t *)(extent.begin + to_view(slot)), extent.end - extent.begin);
    }
    *slot = (struct dlf_slot){.arena = slot->arena};
    return slot;
}

static struct dlf_slot *
find_slot(unsigned size_class)
{
    struct size_class *class = &size_classes[size_class];
    struct dlf_arena *arena = class->newest;

    if (class->free_count > RESTING_SLOTS ||
        (class->free_count > 1 && class->free_count > RESTING_BYTES >> size_class))
        return reuse_oldest(class);
    if (!arena || arena->used == arena->views.size >> size_class)
        arena = arena_new(size_class);
    if (!arena)
        return class->free_count ? reuse_oldest(class) : NULL;
    class->newest = arena;
    arena->slots[arena->used].arena = arena;
    return &arena->slots[arena->used++];
}

static void
rest(struct dlf_slot *slot)
{
    struct size_class *class = &size_classes[slot->arena->size_class];

    dlf_append(&class->free, &slot->free);
    class->free_count++;
}

const char *
dlf_slot_take(struct dlf_block *block, uint64_t alignment)
{
    size_t page = dlf_page_size();
    unsigned size_class = 0;

    if (!block->on_device && host_slots == HOST_SLOTS_MAX)
        return "in more than 16,000 buffers at once";

    /* CUDA packs small allocations, so a program must not find each at the start of a page. */
    size_t lead = block->size && block->size <= alignment && alignment < page ? alignment : 0;

    if (alignment < page)
        alignment = page;
    while ((size_t)1 << size_class < alignment + 2 * dlf_page_up(block->size))
        size_class++;

    struct dlf_slot *slot = find_slot(size_class);

    if (!slot)
        return "in memory that the system would not map twice";
    slot->pages = (uint8_t *)((dlf_slot_extent(slot).begin + alignment) & ~(alignment - 1));
    if (!block->on_device && !dlf_pages_protect(slot->pages, dlf_page_up(block->size), DLF_OPEN)) {
        rest(slot);
        return "in a process that has run out of mappings";
    }
    slot->block = block;
    slot->bytes = slot->pages + lead;
    slot->size = block->size;
    slot->on_device = block->on_device;
    slot->site = block->site;
    host_slots += !block->on_device;

    block->slot = slot;
    block->bytes = slot->bytes;
    block->to_view = to_view(slot);
    if (!block->on_device) {
        block->lead = lead;
        block->slack = dlf_page_up(block->size) - block->size - lead;
    }
    return NULL;
}

void
dlf_slot_give_back(struct dlf_slot *slot)
{
    dlf_pages_erase(slot->pages + to_view(slot), dlf_page_up(slot->size));
    slot->block->slot = NULL;
    slot->block = NULL;
    host_slots -= !slot->on_device;
    rest(slot);
}

struct dlf_slot *
dlf_slot_at(uintptr_t address)
{
    for (struct dlf_arena *arena = arenas; arena; arena = arena->next) {
        uintptr_t offset = address - (uintptr_t)arena->views.outer;

        if (offset < arena->views.size)
            return &arena->slots[offset >> arena->size_class];
    }
    return NULL;
}

void
dlf_arenas_before_fork(void)
{
    for (struct dlf_arena *arena = arenas; arena; arena = arena->next)
        dlf_views_before_fork(&arena->views);
}

void
dlf_arenas_in_parent(void)
{
    for (struct dlf_arena *arena = arenas; arena; arena = arena->next)
        dlf_views_in_parent(&arena->views);
}

void
dlf_arenas_in_child(void)
{
    for (struct dlf_arena *arena = arenas; arena; arena = arena->next) {
        bool is_lost = !dlf_views_in_child(&arena->views);

        dlf_state()->lost_buffers |= is_lost;
        /* What is lost stays closed, so that a child which touches it is told. */
        for (size_t i = 0; i < arena->used; i++) {
            arena->slots[i].is_lost = is_lost;
            if (!is_lost && arena->slots[i].block)
                dlf_watcher->block_remapped(arena->slots[i].block);
        }
    }
    last_inherited = dlf_last_serial();
}

bool
dlf_step_is_inherited(const struct dlf_step *step)
{
    return step->serial && step->serial <= last_inherited;
}
