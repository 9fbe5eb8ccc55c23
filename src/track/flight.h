/*
 * Tasks in flight, and how their ends are seen: by an event after the task (hybrid), by our own
 * semaphore (an owned standalone task), or through the fake's hook (a plain one).
 * The caller holds the record's lock, unless a comment says otherwise.
 */
#pragma once

#include "record.h"

struct dls_flight {
    struct dls_flight *older, *newer; /* `newer` also links the `landed` and `spare` lists */
    uint64_t number;
    cudlaModule module;
    void *stream;
    struct CUevent_st *event; /* owned, and kept for reuse */
    uint64_t semaphore_value; /* 0 if it does not signal ours */

    dlashim_job *job; /* borrowed; a flight with a job is recycled by that job */
    bool dropped;     /* its job has no handle left */
    bool ended;
    cudlaStatus status; /* for a job: the device's, when the end was seen */

    /* The task's inputs, outputs and signalled objects, in that order. Owned. */
    const void **addresses;
    size_t tensor_count, count, capacity;
};

/* Whether the end of a plain task can be seen on this handle. */
static inline bool
dls_can_track(const struct dls_backend *backend, const struct dls_record *record)
{
    return record->hybrid ? record->context != NULL : backend->hook != NULL;
}

/* Gets ready to follow `task`, so that nothing can fail once it is submitted. NULL on failure. */
struct dls_flight *dls_flight_prepare(struct dls_record *record, const cudlaTask *task);
/* Follows a task just submitted, which has `later` tasks after it in the same call. */
void dls_flight_launch(struct dls_record *record, struct dls_flight *flight, void *stream,
                       uint32_t later);
void dls_flight_recycle(struct dls_record *record, struct dls_flight *flight);

/* Looks at `only`, or else at every flight that could have ended. One with no job is recycled. */
void dls_flights_poll(struct dls_record *record, struct dls_flight *only);

/* Returns whether it has ended. */
static inline bool
dls_flight_poll(struct dls_record *record, struct dls_flight *flight)
{
    if (!flight->ended)
        dls_flights_poll(record, flight);
    return flight->ended;
}

static inline void
dls_flights_reap(struct dls_record *record)
{
    if (record->oldest)
        dls_flights_poll(record, NULL);
}

void dls_flights_discard(struct dls_record *record);

/*
 * Waits for a job's flight as the program itself would, without the record's lock.
 * Returns false if the wait failed; only a poll can tell whether the flight has ended.
 */
bool dls_flight_block(const struct dls_record *record, const struct dls_flight *flight,
                      int64_t timeout_us);
