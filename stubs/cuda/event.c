#include "driver.h"

#include <stdlib.h>

/* Takes the time for an event. */
struct marker {
    struct dlf_work work;
    struct event *event; /* held */
};

static void
forget_record(struct event *event)
{
    dlf_unref(event->point.timeline);
    dlf_unref(event->capture);
    event->point = (struct dlf_point){0};
    event->capture = NULL;
}

static void
destroy(void *object)
{
    struct event *event = object, **link = &event->context->events;

    while (*link != event)
        link = &(*link)->next;
    *link = event->next;
    forget_record(event);
    dlf_unref(event->context);
}

static struct event *
require_event(CUevent handle, int *status)
{
    return dlf_require(handle, DLF_EVENT, CUDA_ERROR_INVALID_HANDLE, status);
}

DLS_EXPORT CUresult
cuEventCreate(CUevent *event, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, event && flags < 8);
    struct context *context = require_context(&status);
    struct event *made = context && event ? dlf_create(DLF_EVENT, sizeof(*made), destroy) : NULL;

    if (!made)
        return status ? status : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    made->timed = !(flags & CU_EVENT_DISABLE_TIMING);
    made->context = dlf_ref(context);
    made->next = context->events;
    context->events = made;
    *event = made->object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuEventDestroy(CUevent event)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    dlf_close(require_event(event, &status));
    return status;
}

static void
end_marker(struct dlf_work *work)
{
    struct event *event = ((struct marker *)work)->event;

    /* It may have been recorded again since. */
    if (event->point.timeline == &work->queue->timeline && event->point.value == work->place)
        event->time = dls_now();
    dlf_unref(event);
}

DLS_EXPORT CUresult
cuEventRecord(CUevent event, CUstream stream)
{
    static const struct dlf_work_type type = {.noun = "an event", .end = end_marker};
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct event *found = require_event(event, &status);
    struct stream *on = require_stream(stream, &status);

    if (!found || !on)
        return status;
    if (on->capture) {
        forget_record(found);
        found->capture = dlf_ref(on->capture);
        return CUDA_SUCCESS;
    }
    /* A sticky error would make a real record fail. Ours goes on, and the event then gives it. */
    if ((status = stream_order(on)))
        return status;

    struct marker *marker = found->timed ? malloc(sizeof(*marker)) : NULL;

    if (found->timed && !marker)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    forget_record(found);
    found->point = (struct dlf_point){dlf_ref(&on->queue.timeline),
                                      on->queue.timeline.promised + found->timed};
    if (marker) {
        *marker = (struct marker){.work.type = &type, .event = dlf_ref(found)};
        dlf_push(&on->queue, &marker->work);
    }
    return CUDA_SUCCESS;
}

static int
look_at(struct event *event, bool block)
{
    int status = check_capture_mode();

    if (!status && event->capture)
        return dlf_refuse(CUDA_ERROR_CAPTURED_EVENT, MSG_CAPTURE,
                          "the event was last recorded in a capture; record it again outside one");
    return status ? status : wait_in(event->context, event->point, block);
}

static int
synchronise(const char *call, CUevent handle, bool block)
{
    DLF_SCOPE int status = driver_begin(call, true);
    struct event *event = require_event(handle, &status);

    return event ? look_at(event, block) : status;
}

DLS_EXPORT CUresult
cuEventQuery(CUevent event)
{
    return synchronise(__func__, event, false);
}
DLS_EXPORT CUresult
cuEventSynchronize(CUevent event)
{
    return synchronise(__func__, event, true);
}

DLS_EXPORT CUresult
cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    DLF_SCOPE int status = driver_begin(__func__, milliseconds);
    struct event *first = require_event(start, &status), *last = require_event(end, &status);

    if (!first || !last)
        return status;
    if (!first->timed || !last->timed || !first->point.timeline || !last->point.timeline)
        return dlf_refuse(
            CUDA_ERROR_INVALID_HANDLE, MSG_BAD_ARGUMENT,
            "an event has timing disabled, or was never recorded; record two that have timing");
    if (!(status = look_at(last, false)) && !(status = look_at(first, false)))
        *milliseconds = (float)((double)(int64_t)(last->time - first->time) / 1e6);
    return status;
}

DLS_EXPORT CUresult
cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, flags <= 1);
    const struct event *found = require_event(event, &status);
    struct stream *waiter = stream_for_work(stream, &status);

    if (!found || !waiter)
        return status;
    /* This is how a capture spreads to another stream. */
    if (found->capture && found->capture->origin)
        waiter->capture = dlf_ref(found->capture);
    return dlf_push_wait(&waiter->queue, found->point) ? CUDA_SUCCESS
                                                       : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
}
