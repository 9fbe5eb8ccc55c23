/* SPDX-License-Identifier: MIT */
#include "marker.h"

#define FIRST_PAUSE 20000 /* between polls of an event, in nanoseconds */
#define LONGEST_PAUSE 320000
#define SHORT_WAIT_US 1000

bool
dls_marker_create_event(const struct dls_record *record, struct dls_pending *pending)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(record->context, DLS_HIDDEN);

    if (!scope.in_context ||
        dlashim_cuEventCreate(&pending->event, DLASHIM_CUDA_EVENT_DISABLE_TIMING) != 0)
        pending->event = NULL;
    return pending->event != NULL;
}

void
dls_marker_destroy(struct dls_pending *pending)
{
    if (!pending->event)
        return;

    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);

    dlashim_cuEventDestroy(pending->event);
}

bool
dls_marker_record(struct dls_pending *pending, void *stream)
{
    if (dlashim_cuEventRecord(pending->event, stream) == 0)
        return true;
    /* An owner will release the task's memory, which is safe only once the stream has drained. */
    if (pending->owner)
        dlashim_cuStreamSynchronize(stream);
    return false;
}

static enum dls_marker_state
poll_event(struct CUevent_st *event)
{
    enum {
        NOT_PERMITTED = 800,
        FIRST_OF_CAPTURE = 900,
        LAST_OF_CAPTURE = 908
    };
    int result = dlashim_cuEventQuery(event);

    if (result == 0)
        return DLS_MARKER_PASSED;
    /* These other errors are the asking thread's own, and say nothing of the context. */
    if (result == DLASHIM_CUDA_NOT_READY || result == NOT_PERMITTED ||
        (result >= FIRST_OF_CAPTURE && result <= LAST_OF_CAPTURE))
        return DLS_MARKER_PENDING;
    return DLS_MARKER_FAILED;
}

enum dls_marker_state
dls_marker_poll(const struct dls_record *record, const struct dls_pending *pending)
{
    bool passed;

    if (record->hybrid)
        return poll_event(pending->event);
    if (pending->semaphore_value)
        passed = dls_semaphore_reached(record->semaphore, pending->semaphore_value);
    else
        passed = dls_loaded_backend->hook->last_ended(record->handle) >= pending->number;
    return passed ? DLS_MARKER_PASSED : DLS_MARKER_PENDING;
}

/* How much of a timeout is left, if it started at `start`. */
static int64_t
time_left(uint64_t start, int64_t timeout_us)
{
    if (timeout_us <= 0)
        return timeout_us;

    int64_t passed_us = (int64_t)((dls_now() - start) / 1000);

    return passed_us < timeout_us ? timeout_us - passed_us : 0;
}

static bool
wait_for_event(struct CUevent_st *event, int64_t timeout_us)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_RELAXED);
    uint64_t start = dls_now(), pause = FIRST_PAUSE;

    if (timeout_us < 0)
        return dlashim_cuEventSynchronize(event) == 0;
    /* CUDA has no wait with a timeout. A short one is slept in one piece, and the caller polls. */
    for (;;) {
        int result = dlashim_cuEventQuery(event);

        if (result != DLASHIM_CUDA_NOT_READY)
            return result == 0;
        if (time_left(start, timeout_us) == 0)
            return true;
        if (timeout_us < SHORT_WAIT_US) {
            dls_sleep((uint64_t)timeout_us * 1000);
            return true;
        }
        dls_sleep(pause);
        if (pause < LONGEST_PAUSE)
            pause *= 2;
    }
}

/* The semaphore's value for the oldest owned task that is still pending, or `last` at most. */
static uint64_t
oldest_value(struct dls_record *record, uint64_t last)
{
    dls_mutex_lock(&record->lock);
    dls_pending_poll_some(record);

    const struct dls_pending *oldest = record->lane->oldest;

    while (oldest && !oldest->semaphore_value)
        oldest = oldest->newer;
    if (oldest && oldest->semaphore_value < last)
        last = oldest->semaphore_value;
    dls_mutex_unlock(&record->lock);
    return last;
}

/*
 * The end of a later task may wipe out an earlier one's error, and in standalone mode nothing else
 * tells of it. So this waits for the tasks one by one, and looks after each.
 */
static bool
wait_for_each_value(struct dls_record *record, uint64_t last, int64_t timeout_us)
{
    uint64_t start = dls_now(), awaited = 0;

    while (awaited < last) {
        uint64_t oldest = oldest_value(record, last);

        /* The last wait ran out of time. A lazy fake must still hear what the program wants. */
        awaited = oldest > awaited ? oldest : last;
        if (!dls_semaphore_wait(record->semaphore, awaited, time_left(start, timeout_us)))
            return false;
    }
    return true;
}

bool
dls_marker_wait(struct dls_record *record, const struct dls_pending *pending, int64_t timeout_us)
{
    if (record->hybrid)
        return wait_for_event(pending->event, timeout_us);
    return wait_for_each_value(record, pending->semaphore_value, timeout_us);
}

void
dls_marker_poll_openly(const struct dls_record *record, const struct dls_pending *pending)
{
    if (record->hybrid)
        wait_for_event(pending->event, 0);
    else
        dls_semaphore_wait(record->semaphore, pending->semaphore_value, 0);
}

int
dls_marker_hold_stream(const struct dls_record *record, void *stream,
                       const struct dls_pending *pending)
{
    struct CUctx_st *context = dls_context_for_stream(record->context, stream);
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(context, DLS_RELAXED);

    return dlashim_cuStreamWaitEvent(stream, pending->event, 0);
}
