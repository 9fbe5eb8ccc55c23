/* SPDX-License-Identifier: MIT */
#include "marker.h"

#define FIRST_PAUSE 20000 /* between polls of an event, in nanoseconds */
#define LONGEST_PAUSE 320000
#define SHORT_WAIT_US 1000

bool
dls_marker_create_event(const struct dls_record *record, struct dls_pending *pending)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(record->context, DLS_HIDDEN);

    if (dlashim_cuEventCreate(&pending->event, DLASHIM_CUDA_EVENT_DISABLE_TIMING) != 0)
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

/* A timeout that is running. */
struct countdown {
    const struct dls_record *record; /* borrowed */
    uint64_t start;
    int64_t timeout_us;
};

/* The fake leaves out the time for which it computes, which says nothing of a DLA's. */
static uint64_t
wait_clock(const struct dls_record *record)
{
    const struct dls_hook *hook = dls_loaded_backend->hook;

    return hook ? hook->wait_clock(record->handle) : dls_now();
}

static struct countdown
countdown_start(const struct dls_record *record, int64_t timeout_us)
{
    return (struct countdown){record, timeout_us > 0 ? wait_clock(record) : 0, timeout_us};
}

/* In microseconds. An endless timeout stays negative. */
static int64_t
countdown_left(const struct countdown *countdown)
{
    if (countdown->timeout_us <= 0)
        return countdown->timeout_us;

    int64_t passed_us = (int64_t)(wait_clock(countdown->record) - countdown->start) / 1000;

    return passed_us < countdown->timeout_us ? countdown->timeout_us - passed_us : 0;
}

static enum dls_marker_state
state_after_wait(int result)
{
    if (result == DLASHIM_CUDA_NOT_READY)
        return DLS_MARKER_PENDING;
    return result == 0 ? DLS_MARKER_PASSED : DLS_MARKER_FAILED;
}

static enum dls_marker_state
peek_at_event(struct CUevent_st *event)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN | DLS_OBSERVING);

    return poll_event(event);
}

/* CUDA has no wait with a timeout, so a timed one polls. */
static enum dls_marker_state
wait_for_event(const struct dls_record *record, struct CUevent_st *event, int64_t timeout_us)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_RELAXED);

    if (timeout_us < 0)
        return state_after_wait(dlashim_cuEventSynchronize(event));
    /* A short wait is slept in one piece. A lazy fake hears of it only at its end. */
    if (timeout_us < SHORT_WAIT_US) {
        if (timeout_us > 0 && peek_at_event(event) == DLS_MARKER_PENDING)
            dls_sleep((uint64_t)timeout_us * 1000);
        return state_after_wait(dlashim_cuEventQuery(event));
    }

    struct countdown countdown = countdown_start(record, timeout_us);
    uint64_t pause = FIRST_PAUSE;

    for (;;) {
        enum dls_marker_state state = state_after_wait(dlashim_cuEventQuery(event));

        if (state != DLS_MARKER_PENDING || countdown_left(&countdown) == 0)
            return state;
        dls_sleep(pause);
        if (pause < LONGEST_PAUSE)
            pause *= 2;
    }
}

/*
 * The semaphore's value for the oldest owned task that is still pending, or `last` at most. A
 * submission may hold the lock for as long as the driver likes, so a timed wait does without it.
 */
static uint64_t
oldest_value(struct dls_record *record, uint64_t last, bool may_block)
{
    if (may_block)
        dls_mutex_lock(&record->lock);
    else if (!dls_mutex_trylock(&record->lock))
        return last;
    dls_pending_poll_some(record);

    const struct dls_pending *oldest = record->lane->oldest;

    while (oldest && !oldest->semaphore_value)
        oldest = oldest->newer;
    if (oldest && oldest->semaphore_value < last)
        last = oldest->semaphore_value;
    dls_mutex_unlock(&record->lock);
    return last;
}

static enum dls_marker_state
wait_for_value(const struct dls_record *record, uint64_t value, int64_t timeout_us)
{
    int error = dls_semaphore_wait(record->semaphore, value, timeout_us);

    if (error == DLS_NVSCI_TIMEOUT && timeout_us >= 0)
        return DLS_MARKER_PENDING;
    return error == 0 ? DLS_MARKER_PASSED : DLS_MARKER_FAILED;
}

/*
 * The end of a later task may wipe out an earlier one's error, and in standalone mode nothing else
 * tells of it. So this waits for the tasks one by one, and looks after each. The program has not
 * asked about the earlier ones, so it is not told of those.
 */
static enum dls_marker_state
wait_for_each_value(struct dls_record *record, uint64_t last, int64_t timeout_us)
{
    struct countdown countdown = countdown_start(record, timeout_us);
    uint64_t awaited = 0;

    for (;;) {
        uint64_t oldest = oldest_value(record, last, timeout_us < 0);

        /* If the wait before ran out of time, a lazy fake must still hear what the program wants.
         */
        if (oldest == last || oldest <= awaited)
            return wait_for_value(record, last, countdown_left(&countdown));

        DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_OBSERVING);

        awaited = oldest;
        if (wait_for_value(record, awaited, countdown_left(&countdown)) == DLS_MARKER_FAILED)
            return DLS_MARKER_FAILED;
    }
}

enum dls_marker_state
dls_marker_wait(struct dls_record *record, const struct dls_pending *pending, int64_t timeout_us)
{
    if (!record->hybrid)
        return wait_for_each_value(record, pending->semaphore_value, timeout_us);
    /* An event that was not recorded would seem to have passed. */
    if (pending->unmarked)
        return DLS_MARKER_FAILED;
    return wait_for_event(record, pending->event, timeout_us);
}

void
dls_marker_want(const struct dls_record *record, const struct dls_pending *pending)
{
    if (!dls_loaded_backend->hook)
        return;

    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_OBSERVING);

    if (record->hybrid)
        wait_for_event(record, pending->event, 0);
    else
        wait_for_value(record, pending->semaphore_value, 0);
}

int
dls_marker_hold_stream(const struct dls_record *record, void *stream,
                       const struct dls_pending *pending)
{
    const int illegal_state = 401;
    struct CUctx_st *context = dls_context_for_stream(record->context, stream);
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(context, DLS_RELAXED);

    if (pending->unmarked)
        return illegal_state;
    return dlashim_cuStreamWaitEvent(stream, pending->event, 0);
}
