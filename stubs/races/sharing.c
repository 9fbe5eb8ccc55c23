/*
 * An NvSciBuf that CUDA shares with the DLA. Only an external semaphore's signal or wait, which is
 * a BARRIER, keeps the two coherent.
 *
 * Steps are cleared in an order that agrees with their clocks. So if no barrier was cleared between
 * a write and a read, none lies between them. That misses some, and is never wrong.
 */
#include "internal.h"

struct use {
    struct dlf_step *step; /* held, or NULL */
    struct dlf_bytes bytes;
};

/* The last use by CUDA and by the DLA, to read and to write. */
struct dlf_sharing {
    struct use last[2][2];
};

static const struct dlf_work_type barrier_type = {.noun = "a cache barrier"};
static uint64_t barriers;

DLS_EXPORT bool
dlf_push_barrier(struct dlf_queue *queue)
{
    struct dlf_work *work = calloc(1, sizeof(*work));

    if (!work)
        return false;
    work->type = &barrier_type;
    dlf_declare_origin(work);
    dlf_push(queue, work);
    return true;
}

void
dlf_sharing_clear(struct dlf_work *work)
{
    barriers += work->type == &barrier_type;
    work->step->barriers = barriers;
}

void
dlf_sharing_begin(struct dlf_block *block)
{
    if (!block->sharing)
        block->sharing = dlf_races_allocate(sizeof(*block->sharing));
}

void
dlf_sharing_end(struct dlf_block *block)
{
    for (size_t side = 0; block->sharing && side < 2; side++) {
        dlf_step_unref(block->sharing->last[side][false].step);
        dlf_step_unref(block->sharing->last[side][true].step);
    }
    free(block->sharing);
}

static void
judge(const struct dlf_block *block, struct use write, struct use read)
{
    struct dlf_bytes both = dlf_intersect(write.bytes, read.bytes);

    if (both.begin < both.end && write.step->serial < read.step->serial &&
        write.step->barriers == read.step->barriers)
        dlf_report_no_barrier(block, write.step, read.step);
}

void
dlf_sharing_judge(const struct dlf_past_access *entering)
{
    const struct dlf_access *access = &entering->access;
    struct dlf_sharing *sharing = access->block->sharing;

    if (!sharing || access->is_by_cpu)
        return;

    bool is_dla = entering->step->queue.kind == DLF_DEVICE;
    bool writes = dlf_mode_writes(access->mode);
    struct use use = {dlf_step_ref(entering->step),
                      {access->offset, access->offset + access->size}};
    struct use other = sharing->last[!is_dla][!writes];

    /* A kernel is judged only once it has run, so a write may come here after its reader. */
    judge(access->block, writes ? use : other, writes ? other : use);
    dlf_step_unref(sharing->last[is_dla][writes].step);
    sharing->last[is_dla][writes] = use;
}
