#include "block.h"

#include <stdlib.h>

#include "internal.h"

/* The slack after a block on the heap, where there is no closed page to catch an overrun. */
#define HEAP_SLACK 256

static void
mark_released(struct dlf_block *block)
{
    if (block->released)
        return;
    dlf_managed_end(block);
    block->released = true;
    if (block->slot) {
        block->slot->released = true;
        block->slot->release_site = dlf_site_here();
    }
    dlf_watcher->block_released(block);
}

static void
destroy_block(void *object)
{
    struct dlf_block *block = object;

    mark_released(block);
    dlf_watcher->block_destroyed(block);
    if (block->slot)
        dlf_slot_give_back(block->slot);
    free(block->allocation);
    dlf_fresh_end(block);
    dlf_cache_end(block);
    dlf_sharing_end(block);
    dlf_unref(block->whole);
}

/* Gives the block a slot, if it is to be watched and can be. */
static bool
place_in_slot(struct dlf_block *block, uint64_t alignment)
{
    if (!dlf_watching())
        return false;
    if (dlf_why_unwatchable()) {
        dlf_report_unwatched(dlf_why_unwatchable());
        return false;
    }

    const char *limit = dlf_slot_take(block, alignment);

    if (limit)
        dlf_report_limit(limit);
    return !limit;
}

static bool
place_on_heap(struct dlf_block *block, uint64_t alignment)
{
    size_t slack = !block->on_device && dlf_watching() ? HEAP_SLACK : 0;
    uint8_t *allocation = calloc(1, block->size + alignment - 1 + slack);

    if (!allocation)
        return false;
    block->allocation = allocation;
    block->bytes = allocation + (-(uintptr_t)allocation & (alignment - 1));
    block->slack = slack;
    return true;
}

static struct dlf_block *
create(uint64_t size, uint64_t alignment, bool on_device)
{
    if (size > DLF_MEMORY_MAX || alignment > DLF_MEMORY_MAX)
        return NULL;

    struct dlf_block *block = dlf_create(DLF_PRIVATE, sizeof(*block), destroy_block);

    if (!block)
        return NULL;
    block->size = size;
    block->on_device = on_device;
    if (dlf_judging())
        block->site = dlf_site_here();
    if (!place_in_slot(block, alignment) && !place_on_heap(block, alignment)) {
        dlf_unref(block);
        return NULL;
    }
    dlf_watcher->block_made(block);
    return block;
}

static struct dlf_block *
create_fresh(uint64_t size, uint64_t alignment, bool on_device)
{
    struct dlf_block *block = create(size, alignment, on_device);

    if (block)
        dlf_fresh_begin(block);
    return block;
}

DLS_EXPORT struct dlf_block *
dlf_block_new(uint64_t size, uint64_t alignment)
{
    return create_fresh(size, alignment, false);
}

DLS_EXPORT struct dlf_block *
dlf_block_new_on_device(uint64_t size, uint64_t alignment)
{
    return create_fresh(size, alignment, true);
}

/* Engines reach `whole` under such a name, so it leads to the memory and not to the CPU's cache. */
static void
make_part(struct dlf_block *block, struct dlf_block *whole, uint64_t offset)
{
    block->whole = dlf_ref(whole);
    block->offset = offset;
    block->to_view = (uintptr_t)dlf_block_memory(whole) + offset - (uintptr_t)block->bytes;
}

DLS_EXPORT struct dlf_block *
dlf_block_map(struct dlf_block *whole)
{
    struct dlf_block *block = create(whole->size, dlf_page_size(), true);

    if (!block)
        return NULL;
    make_part(block, whole, 0);
    dlf_sharing_begin(whole);
    return block;
}

DLS_EXPORT struct dlf_block *
dlf_block_around(uintptr_t address, uint64_t size)
{
    const struct dlf_slot *slot = dlf_slot_at(address);

    if (!slot || !slot->block || slot->on_device || slot->released)
        return NULL;
    return dlf_block_holds(slot->block, address, size) ? slot->block : NULL;
}

DLS_EXPORT struct dlf_block *
dlf_block_borrow(void *bytes, size_t size)
{
    struct dlf_block *block = dlf_create(DLF_PRIVATE, sizeof(*block), destroy_block);
    const struct dlf_slot *slot = dlf_slot_at((uintptr_t)bytes);
    struct dlf_block *whole = dlf_block_around((uintptr_t)bytes, size);

    if (!block)
        return NULL;
    block->bytes = bytes;
    block->size = size;
    if (dlf_judging())
        block->site = dlf_site_here();
    /* The program may have these bytes from another fake, which may protect them. */
    if (slot && slot->block)
        block->to_view = slot->block->to_view;
    if (whole)
        make_part(block, whole, (uint64_t)(block->bytes - whole->bytes));
    dlf_watcher->block_made(block);
    return block;
}

DLS_EXPORT void
dlf_block_release(struct dlf_block *block)
{
    mark_released(block);
}
