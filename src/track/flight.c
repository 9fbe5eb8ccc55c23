#include "flight.h"

#include <stdlib.h>
#include <string.h>

#include "job_semaphore.h"

#define STREAM_PER_THREAD 2

static bool
create_event(const struct dls_record *record, struct dls_flight *flight)
{
    if (!dls_context_push(record))
        return false;
    dls_set_internal(dls_loaded_backend, true);
    if (dlashim_cuEventCreate(&flight->event, DLASHIM_CUDA_EVENT_DISABLE_TIMING) != 0)
        flight->event = NULL;
    dls_set_internal(dls_loaded_backend, false);
    dls_context_pop();
    return flight->event != NULL;
}

static bool
make_room(struct dls_flight *flight, size_t count)
{
    const void **grown = realloc((void *)flight->addresses, count * sizeof(*grown));

    if (!grown)
        return false;
    flight->addresses = grown;
    flight->capacity = count;
    return true;
}

static const void **
append(const void **to, const void *addresses, size_t count)
{
    return count && to ? (const void **)memcpy((void *)to, addresses, count * sizeof(*to)) + count
                       : to;
}

struct dls_flight *
dls_flight_prepare(struct dls_record *record, const cudlaTask *task)
{
    const cudlaSignalEvents *signals = task->signalEvents;
    size_t inputs = task->inputTensor ? task->numInputTensors : 0;
    size_t outputs = task->outputTensor ? task->numOutputTensors : 0;
    size_t events = signals && signals->devPtrs ? signals->numEvents : 0;
    struct dls_flight *flight = record->spare;

    if (flight)
        record->spare = flight->newer;
    else if (!(flight = calloc(1, sizeof(*flight))))
        return NULL;
    flight->tensor_count = inputs + outputs;
    flight->count = inputs + outputs + events;
    if ((flight->count > flight->capacity && !make_room(flight, flight->count)) ||
        (record->hybrid && !flight->event && !create_event(record, flight))) {
        dls_flight_recycle(record, flight);
        return NULL;
    }
    append(
        append(append(flight->addresses, task->inputTensor, inputs), task->outputTensor, outputs),
        events ? signals->devPtrs : NULL, events);
    flight->module = task->moduleHandle;
    flight->semaphore_value = 0;
    flight->job = NULL;
    flight->dropped = flight->ended = false;
    return flight;
}

void
dls_flight_recycle(struct dls_record *record, struct dls_flight *flight)
{
    flight->newer = record->spare;
    record->spare = flight;
}

/* The caller has bracketed this as internal. */
static void
land(struct dls_record *record, struct dls_flight *flight, bool context_failed)
{
    *(flight->older ? &flight->older->newer : &record->oldest) = flight->newer;
    *(flight->newer ? &flight->newer->older : &record->newest) = flight->older;
    flight->ended = true;
    if (!flight->job) {
        dls_flight_recycle(record, flight);
        return;
    }

    cudlaStatus status = dls_loaded_backend->direct.GetLastError(record->handle);

    flight->status = status == cudlaSuccess && context_failed ? cudlaErrorCuda : status;
    if (flight->dropped) {
        flight->newer = record->landed;
        record->landed = flight;
    }
}

static void
record_event(struct dls_record *record, struct dls_flight *flight)
{
    /* The default streams are named relative to the current context. */
    bool pushed = (uintptr_t)flight->stream <= STREAM_PER_THREAD && dls_context_push(record);

    dls_set_internal(dls_loaded_backend, true);
    if (dlashim_cuEventRecord(flight->event, flight->stream) != 0) {
        /* The context has failed. A job may let go only once the stream has drained. */
        if (flight->job)
            dlashim_cuStreamSynchronize(flight->stream);
        land(record, flight, true);
    }
    dls_set_internal(dls_loaded_backend, false);
    if (pushed)
        dls_context_pop();
}

void
dls_flight_launch(struct dls_record *record, struct dls_flight *flight, void *stream,
                  uint32_t later)
{
    static _Atomic uint64_t submitted;
    const struct dls_hook *hook = dls_loaded_backend->hook;
    struct dls_flight *older = record->newest;

    flight->number = hook ? hook->last_submitted() - later : ++submitted;
    flight->stream = stream;
    flight->older = older;
    flight->newer = NULL;
    *(older ? &older->newer : &record->oldest) = flight;
    record->newest = flight;
    record->streams_differ = older && (record->streams_differ || older->stream != stream);
    if (record->hybrid)
        record_event(record, flight);
}

/*
 * Brackets looks at flights: call it twice, with `*mode` first the relaxed one. In the default
 * mode, looking at an event would break another thread's graph capture.
 */
static void
exchange_capture_mode(const struct dls_record *record, int *mode)
{
    if (record->hybrid)
        dlashim_cuThreadExchangeStreamCaptureMode(mode);
}

/* A failed context runs nothing more. These other errors are the asking thread's own. */
static bool
is_failed_context(int result)
{
    enum {
        NOT_PERMITTED = 800,
        FIRST_OF_CAPTURE = 900,
        LAST_OF_CAPTURE = 908
    };

    return result != DLASHIM_CUDA_NOT_READY && result != NOT_PERMITTED &&
           (result < FIRST_OF_CAPTURE || result > LAST_OF_CAPTURE);
}

/* The caller has bracketed this, as internal too. */
static bool
land_if_ended(struct dls_record *record, struct dls_flight *flight)
{
    int result = record->hybrid ? dlashim_cuEventQuery(flight->event) : 0;
    bool ended;

    if (record->hybrid)
        ended = result == 0 || is_failed_context(result);
    else if (flight->semaphore_value)
        ended = dls_semaphore_reached(record->semaphore, flight->semaphore_value);
    else
        ended = dls_loaded_backend->hook->last_ended(record->handle) >= flight->number;
    if (ended)
        land(record, flight, result != 0);
    return ended;
}

static void
land_all_ended(struct dls_record *record)
{
    const void *busy[8]; /* streams with a task pending: nothing later on them has ended */
    size_t busy_count = 0;

    for (struct dls_flight *newer, *flight = record->oldest; flight; flight = newer) {
        size_t i = 0;

        newer = flight->newer;
        while (i < busy_count && busy[i] != flight->stream)
            i++;
        if (i < busy_count || land_if_ended(record, flight))
            continue;
        if (!record->streams_differ)
            return;
        if (busy_count < DLS_COUNT(busy))
            busy[busy_count++] = flight->stream;
    }
}

void
dls_flights_poll(struct dls_record *record, struct dls_flight *only)
{
    int mode = DLASHIM_CUDA_CAPTURE_RELAXED;

    dls_set_internal(dls_loaded_backend, true);
    exchange_capture_mode(record, &mode);
    if (only)
        land_if_ended(record, only);
    else
        land_all_ended(record);
    exchange_capture_mode(record, &mode);
    dls_set_internal(dls_loaded_backend, false);
}

void
dls_flights_discard(struct dls_record *record)
{
    while (record->oldest) {
        struct dls_flight *flight = record->oldest;

        record->oldest = flight->newer;
        dls_flight_recycle(record, flight);
    }
    record->newest = NULL;
    dls_set_internal(dls_loaded_backend, true);
    for (struct dls_flight *next; record->spare; record->spare = next) {
        next = record->spare->newer;
        if (record->spare->event)
            dlashim_cuEventDestroy(record->spare->event);
        free((void *)record->spare->addresses);
        free(record->spare);
    }
    dls_set_internal(dls_loaded_backend, false);
}

/* CUDA has no wait with a timeout. */
static int
poll_event(struct CUevent_st *event, int64_t timeout_us)
{
    uint64_t start = dls_now(), pause = 20000;
    int result;

    while ((result = dlashim_cuEventQuery(event)) == DLASHIM_CUDA_NOT_READY &&
           (dls_now() - start) / 1000 < (uint64_t)timeout_us) {
        dls_sleep(pause);
        pause = pause < 250000 ? 2 * pause : pause;
    }
    return result == DLASHIM_CUDA_NOT_READY ? 0 : result;
}

bool
dls_flight_block(const struct dls_record *record, const struct dls_flight *flight,
                 int64_t timeout_us)
{
    int mode = DLASHIM_CUDA_CAPTURE_RELAXED;

    if (!record->hybrid)
        return dls_semaphore_wait(record->semaphore, flight->semaphore_value, timeout_us);
    exchange_capture_mode(record, &mode);
    int result = timeout_us < 0 ? dlashim_cuEventSynchronize(flight->event)
                                : poll_event(flight->event, timeout_us);
    exchange_capture_mode(record, &mode);
    return result == 0;
}
