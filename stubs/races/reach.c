/*
 * The blocks of a step that the layer which sees the CPU must hear of, beyond its accesses.
 *
 * Those that an open step has pointers into are suspect: see early.c. And registered memory has no
 * second view, so its pages must be open for as long as the work itself is touching them.
 */
#include "internal.h"

#include "registry.h"

struct reach {
    struct dlf_block *block; /* held */
    struct dlf_bytes bytes;
    bool writes;
};

static struct reach *
reach_at(const struct dlf_deque *reaches, size_t index)
{
    return dlf_deque_at(reaches, index, sizeof(struct reach));
}

/* Returns false if it was there already, or if out of memory. */
static bool
add(struct dlf_deque *reaches, struct reach reach)
{
    for (size_t i = 0; i < reaches->count; i++) {
        const struct reach *other = reach_at(reaches, i);

        if (other->block == reach.block && other->writes == reach.writes &&
            other->bytes.begin == reach.bytes.begin && other->bytes.end == reach.bytes.end)
            return false;
    }

    struct reach *added = dlf_deque_push(reaches, sizeof(reach));

    if (!added)
        return false;
    *added = reach;
    dlf_ref(reach.block);
    return true;
}

static void
clear(struct dlf_deque *reaches)
{
    struct dlf_deque taken = *reaches;

    *reaches = (struct dlf_deque){0};
    for (size_t i = 0; i < taken.count; i++)
        dlf_unref(reach_at(&taken, i)->block);
    free(taken.items);
}

void
dlf_reach_free(struct dlf_step *step)
{
    clear(&step->suspects);
    clear(&step->registered);
}

/* ---- Suspect blocks ---- */

DLS_EXPORT void
dlf_declare_later(struct dlf_work *work, const void *parameters, size_t size)
{
    struct dlf_step *step = dlf_step_of(work);
    uintptr_t word;

    if (!step)
        return;
    step->late = true;
    if (!dlf_watching())
        return;
    for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
        memcpy(&word, (const char *)parameters + at, sizeof(word));

        const struct dlf_range *range = dlf_range_at(word);
        struct dlf_block *block = range ? range->block : NULL;

        if (block && block->whole)
            block = block->whole;
        if (block && !block->on_device)
            add(&step->suspects, (struct reach){.block = block});
    }
}

void
dlf_reach_suspect(const struct dlf_step *step, int change)
{
    for (size_t i = 0; i < step->suspects.count; i++) {
        struct dlf_block *block = reach_at(&step->suspects, i)->block;

        block->suspicions += (unsigned)change;
        dlf_watcher->block_suspected(block, change);
    }
}

/* ---- Registered memory ---- */

void
dlf_reach_add(struct dlf_step *step, const struct dlf_access *access)
{
    struct reach reach = {
        .block = access->block,
        .bytes = {access->offset, access->offset + access->size},
        .writes = dlf_mode_writes(access->mode),
    };

    if (dlf_block_is_programs(reach.block) && add(&step->registered, reach) && step->is_touching)
        dlf_watcher->work_touches(reach.block, reach.bytes, reach.writes, 1);
}

DLS_EXPORT void
dlf_declare_reach(struct dlf_work *work, struct dlf_block *block)
{
    const struct dlf_access whole = {.block = block, .mode = DLF_WRITE, .size = block->size};

    if (work->step)
        dlf_reach_add(work->step, &whole);
}

void
dlf_reach_touch(struct dlf_step *step, bool is_touching)
{
    if (!step || step->is_touching == is_touching)
        return;
    step->is_touching = is_touching;
    for (size_t i = 0; i < step->registered.count; i++) {
        const struct reach *reach = reach_at(&step->registered, i);

        dlf_watcher->work_touches(reach->block, reach->bytes, reach->writes, is_touching ? 1 : -1);
    }
}
