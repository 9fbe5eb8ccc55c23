/* SPDX-License-Identifier: MIT */
/*
 * Tasks that have been submitted and are not yet known to have ended.
 *
 * cuDLA never tells us that a task has ended, so each one gets a marker: a CUDA event in hybrid
 * mode, and in standalone mode a value of our own semaphore or, for a plain task, the fake's count.
 * Markers on one stream pass in order. So the tasks of each stream form a lane, and only the oldest
 * of a lane needs polling. A standalone handle has one lane.
 *
 * An error from a marker proves no end: a fault of the GPU's spoils every event while the DLA runs
 * on. An owned task is then LOST. It has its status, but what it uses is never released.
 *
 * The caller holds the record's lock, unless a comment says otherwise.
 */
#pragma once

#include "record.h"

struct dls_pending {
    struct dls_pending *older, *newer; /* `newer` also links the record's other lists */
    struct dls_lane *lane;             /* borrowed, until the task is settled */
    uint64_t number;
    cudlaModule module;
    struct CUevent_st *event; /* owned, and kept for reuse */
    uint64_t semaphore_value; /* 0 if it does not signal ours */

    /* A task with an owner is recycled by that owner, and any other as soon as it has ended. */
    void *owner;  /* borrowed */
    bool dropped; /* its owner wants it back through the record's `unwanted` */
    bool settled; /* it has left its lane, having ended or been lost */
    bool lost;
    bool unmarked;      /* it is lost because its event could not be recorded */
    cudlaStatus status; /* with an owner, once it is settled */

    /* The task's inputs, outputs and signalled objects, in that order. Owned. */
    const void **addresses;
    size_t tensor_count, count, capacity;
};

struct dls_lane {
    struct dls_lane *previous, *next; /* in the record's ring; `next` also links `spare_lanes` */
    void *stream;
    struct dls_pending *oldest, *newest;
};

/* Whether the end of a plain task can be seen on this handle. */
static inline bool
dls_can_track(const struct dls_record *record)
{
    return record->hybrid ? record->context != NULL : dls_loaded_backend->hook != NULL;
}

/* Gets ready to follow `task`, so that nothing can fail once it is submitted. NULL on failure. */
struct dls_pending *dls_pending_prepare(struct dls_record *record, const cudlaTask *task,
                                        void *stream);
/* Follows the task just prepared and submitted, which has `later` tasks after it in its call. */
void dls_pending_start(struct dls_record *record, struct dls_pending *pending, uint32_t later);
void dls_pending_recycle(struct dls_record *record, struct dls_pending *pending);
/* Says that the owner no longer waits for this task. */
void dls_pending_drop(struct dls_record *record, struct dls_pending *pending);

/* Retires the tasks that have ended in a few lanes, which take turns, or in them all. */
void dls_pending_poll_some(struct dls_record *record);
void dls_pending_poll_all(struct dls_record *record);
/* Returns whether a task that has an owner has ended or is lost. */
bool dls_pending_settle(struct dls_record *record, struct dls_pending *pending);
/* Polls every lane, and returns whether any task is left. */
bool dls_pending_any(struct dls_record *record);

/* A pending task that has been dropped: the earliest, or the quickest to find. Else NULL. */
struct dls_pending *dls_pending_any_dropped(const struct dls_record *record);
struct dls_pending *dls_pending_oldest_dropped(const struct dls_record *record);
/*
 * Whether an unfinished task uses `address` or `module`, or the handle if both are NULL. If so,
 * `text` says which task, and what to do.
 */
bool dls_pending_find_use(struct dls_record *record, const void *address, cudlaModule module,
                          char text[DLS_REASON_MAX]);
void dls_pending_discard_all(struct dls_record *record);
