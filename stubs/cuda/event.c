/* Events: each stands for the point of a stream at which it was last recorded. */
#include "driver.h"

#include <stdlib.h>

#define ALL_FLAGS (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS)

/* Takes the time for an event. */
struct marker {
    struct dlf_work work;
    struct event *event; /* held */
};

/* A record or a wait that a graph makes of an event outside it. */
struct event_operation {
    struct operation operation;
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
    struct event *event = object;

    forget_record(event);
    dlf_unref(event->context);
}

void
event_close(struct event *event)
{
    list_remove(&event->in_context);
    /* A capture holds the events that its graph names, so the event must not hold it in turn. */
    if (event->capture)
        forget_record(event);
    dlf_close(event);
}

static struct event *
require_event(CUevent handle, int *status)
{
    return dlf_require(handle, DLF_EVENT, CUDA_ERROR_INVALID_HANDLE, status);
}

DLS_EXPORT CUresult
cuEventCreate(CUevent *event, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, event && flags <= ALL_FLAGS);
    struct context *context = require_healthy_context(&status);
    bool timed = !(flags & CU_EVENT_DISABLE_TIMING);

    if (!context || !event)
        return status;
    if (timed && flags & CU_EVENT_INTERPROCESS)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "an event for other processes cannot be timed; disable its timing");

    struct event *made = dlf_create(DLF_EVENT, sizeof(*made), destroy);

    if (!made)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    made->timed = timed;
    made->context = dlf_ref(context);
    list_add(&context->events, &made->in_context, made);
    *event = made->object.handle;
    return CUDA_SUCCESS;
}

/* After a sticky error it gives that, but still destroys the event, so that nothing leaks. */
DLS_EXPORT CUresult
cuEventDestroy(CUevent event)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct event *found = require_event(event, &status);

    if (!found)
        return status;
    status = context_error(found->context);
    event_close(found);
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

static int
queue_record(struct event *event, struct stream *stream)
{
    static const struct dlf_work_type type = {.noun = "an event", .end = end_marker};
    struct marker *marker = event->timed ? malloc(sizeof(*marker)) : NULL;

    if (event->timed && !marker)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    forget_record(event);
    event->point = dlf_tail(&stream->queue);
    dlf_ref(event->point.timeline);
    if (marker) {
        *marker = (struct marker){.work.type = &type, .event = dlf_ref(event)};
        event->point.value++;
        dlf_push(&stream->queue, &marker->work);
    }
    return 0;
}

static int
queue_wait(const struct event *event, struct stream *stream)
{
    if (dlf_order_after(&stream->queue, event->point))
        return 0;
    return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
}

static int
replay(struct operation *operation, struct stream *stream)
{
    struct event *event = ((struct event_operation *)operation)->event;

    if (operation->type->node_type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        return queue_record(event, stream);
    return queue_wait(event, stream);
}

static void
destroy_operation(void *operation)
{
    dlf_unref(((struct event_operation *)operation)->event);
}

static int
capture_external(struct stream *stream, struct event *event, const struct operation_type *type)
{
    int status = 0;

    if (!stream->capture)
        return dlf_refuse(CUDA_ERROR_ILLEGAL_STATE, MSG_CAPTURE,
                          "the flag for an external event is for a stream that is capturing; "
                          "pass 0 here");

    struct event_operation *made = operation_new(type, sizeof(*made), destroy_operation, &status);

    if (!made)
        return status;
    made->event = dlf_ref(event);
    return stream_submit(stream, &made->operation);
}

static int
record(const char *call, CUevent event_handle, CUstream stream_handle, unsigned flags)
{
    static const struct operation_type external = {CU_GRAPH_NODE_TYPE_EVENT_RECORD, NULL, replay};
    DLF_SCOPE int status = driver_begin(call, flags <= CU_EVENT_RECORD_EXTERNAL);
    struct event *event = require_event(event_handle, &status);
    struct stream *stream = require_working_stream(stream_handle, &status);

    if (!event || !stream)
        return status;
    if (event->context != stream->context)
        return dlf_refuse(CUDA_ERROR_INVALID_HANDLE, MSG_BAD_ARGUMENT,
                          "the event and the stream are of different contexts; make both in one");
    if (flags)
        return capture_external(stream, event, &external);
    if (!stream->capture) {
        status = stream_order(stream);
        return status ? status : queue_record(event, stream);
    }
    status = capture_mark(stream, &event->step);
    if (!status) {
        forget_record(event);
        event->capture = dlf_ref(stream->capture);
    }
    return status;
}

DLS_EXPORT CUresult
cuEventRecord(CUevent event, CUstream stream)
{
    return record(__func__, event, stream, CU_EVENT_RECORD_DEFAULT);
}

DLS_EXPORT CUresult
cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags)
{
    return record(__func__, event, stream, flags);
}

static int
refuse_captured(struct event *event)
{
    if (capture_has_ended(event->capture))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_CAPTURE,
                          "the event was last recorded in a capture; record it again outside one");
    return refuse_during(event->capture, CUDA_ERROR_CAPTURED_EVENT,
                         "the event was last recorded in a capture");
}

DLS_EXPORT CUresult
cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags)
{
    static const struct operation_type external = {CU_GRAPH_NODE_TYPE_WAIT_EVENT, NULL, replay};
    DLF_SCOPE int status = driver_begin(__func__, flags <= CU_EVENT_WAIT_EXTERNAL);
    struct event *found = require_event(event, &status);
    struct stream *waiter = require_working_stream(stream, &status);

    if (!found || !waiter)
        return status;
    if (flags)
        return capture_external(waiter, found, &external);
    if (found->capture && capture_has_ended(found->capture))
        return refuse_captured(found);
    if (found->capture)
        return capture_wait(waiter, found->capture, found->step);
    if (waiter->capture && found->point.timeline)
        return refuse_during(waiter->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                             "the event was recorded outside the stream's capture");
    if (waiter->capture)
        return CUDA_SUCCESS;
    status = stream_order(waiter);
    return status ? status : queue_wait(found, waiter);
}

static int
look_at(struct event *event, enum wait_kind kind)
{
    if (event->capture)
        return refuse_captured(event);

    int status = check_capture_mode();

    return status ? status : host_wait(event->context, event->point, kind);
}

DLS_EXPORT CUresult
cuEventQuery(CUevent event)
{
    DLF_SCOPE int status = driver_begin_anywhere(__func__, true);

    require_started(&status);

    struct event *found = require_event(event, &status);

    if (!found)
        return status;
    /* The real driver lets a host function ask, but only about an event with nothing to ask. */
    if (dlf_thread()->in_host_function && found->point.timeline)
        return dlf_refuse(CUDA_ERROR_NOT_PERMITTED, MSG_UNSUPPORTED,
                          "a host function may not call CUDA; hand the work to another thread");
    return look_at(found, WAIT_POLL);
}

DLS_EXPORT CUresult
cuEventSynchronize(CUevent event)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct event *found = require_event(event, &status);

    return found ? look_at(found, WAIT_BLOCK) : status;
}

DLS_EXPORT CUresult
cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    DLF_SCOPE int status = driver_begin(__func__, milliseconds);
    struct event *first = require_event(start, &status), *last = require_event(end, &status);

    if (!first || !last)
        return status;
    if (first->context != last->context)
        return dlf_refuse(CUDA_ERROR_INVALID_HANDLE, MSG_BAD_ARGUMENT,
                          "the events are of different contexts; make both in one");
    for (size_t i = 0; i < 2; i++) {
        struct event *event = i ? last : first;

        if (event->capture && capture_has_ended(event->capture))
            return refuse_captured(event);
        /* Unlike a query, this does not spoil the capture. */
        if (event->capture)
            return dlf_refuse(CUDA_ERROR_CAPTURED_EVENT, MSG_CAPTURE,
                              "an event was last recorded in a capture; record it with "
                              "cudaEventRecordExternal to time a graph");
    }
    if (!first->timed || !last->timed || !first->point.timeline || !last->point.timeline)
        return dlf_refuse(
            CUDA_ERROR_INVALID_HANDLE, MSG_BAD_ARGUMENT,
            "an event has timing disabled, or was never recorded; record two that have timing");
    status = look_at(last, WAIT_POLL);
    if (!status)
        status = look_at(first, WAIT_POLL);
    if (!status)
        *milliseconds = (float)((double)(int64_t)(last->time - first->time) / 1e6);
    return status;
}
