/* Streams and host functions. */
#include "driver.h"

#include <stdlib.h>

static void
destroy(void *object)
{
    struct stream *stream = object, **link = &stream->context->streams;

    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    dlf_unref(stream->capture);
    dlf_unref(stream->context);
}

struct stream *
stream_new(struct context *context, bool blocking)
{
    struct stream *stream = dlf_create(DLF_STREAM, sizeof(*stream), destroy);

    if (stream) {
        stream->queue.timeline.noun = "stream";
        stream->blocking = blocking;
        stream->context = dlf_ref(context);
        stream->next = context->streams;
        context->streams = stream;
    }
    return stream;
}

/* The per-thread default stream is served by the legacy one, whose order is stricter. */
struct stream *
require_stream(CUstream handle, int *status)
{
    if ((uintptr_t)handle > (uintptr_t)CU_STREAM_PER_THREAD)
        return dlf_require(handle, DLF_STREAM, CUDA_ERROR_INVALID_HANDLE, status);

    const struct context *context = require_context(status);

    return context ? context->legacy : NULL;
}

int
stream_order(struct stream *stream)
{
    struct stream *legacy = stream->context->legacy;
    bool queued = true;

    if (stream != legacy && stream->blocking)
        queued = dlf_push_wait(&stream->queue, dlf_tail(&legacy->queue));
    for (struct stream *other = stream->context->streams; stream == legacy && other && queued;
         other = other->next) {
        if (other == legacy || !other->blocking)
            continue;
        if (other->capture) {
            refuse_during(other->capture,
                          "the legacy stream would wait for a blocking stream that is capturing");
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
        }
        queued = dlf_push_wait(&stream->queue, dlf_tail(&other->queue));
    }
    return queued ? 0 : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
}

struct stream *
stream_for_work(CUstream handle, int *status)
{
    struct stream *stream = require_stream(handle, status);

    if (!stream || (*status = context_error(stream->context)))
        return NULL;
    if (stream->capture && stream->capture->spoiled)
        *status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    return stream->capture || (*status = stream_order(stream)) ? NULL : stream;
}

int
wait_in(struct context *context, struct dlf_point point, bool block)
{
    dlf_ref(context);

    enum dlf_waited outcome = dlf_wait(point, block ? -1 : 0);
    int status = outcome == DLF_REACHED ? context_error(context)
                 : block                ? CUDA_ERROR_TIMEOUT
                                        : CUDA_ERROR_NOT_READY;

    dlf_unref(context);
    return status;
}

static int
create(const char *call, CUstream *handle, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(call, handle && flags <= CU_STREAM_NON_BLOCKING);
    struct context *context = require_context(&status);
    const struct stream *stream = context && handle ? stream_new(context, !flags) : NULL;

    if (!stream)
        return status ? status : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    *handle = stream->queue.timeline.object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuStreamCreate(CUstream *stream, unsigned int flags)
{
    return create(__func__, stream, flags);
}

DLS_EXPORT CUresult
cuStreamCreateWithPriority(CUstream *stream, unsigned int flags, int priority)
{
    (void)priority; /* a hint, which promises no order */
    return create(__func__, stream, flags);
}

/* Its work goes on. */
DLS_EXPORT CUresult
cuStreamDestroy(CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct stream *found = dlf_require(stream, DLF_STREAM, CUDA_ERROR_INVALID_HANDLE, &status);

    if (found && found->capture && found->capture->origin == found)
        capture_end(found->capture, found->context);
    dlf_close(found);
    return status;
}

DLS_EXPORT CUresult
cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    DLF_SCOPE int status = driver_begin(__func__, context);
    const struct stream *found = require_stream(stream, &status);

    if (found)
        *context = found->context->object.handle;
    return status;
}

DLS_EXPORT CUresult
cuStreamGetFlags(CUstream stream, unsigned int *flags)
{
    DLF_SCOPE int status = driver_begin(__func__, flags);
    const struct stream *found = require_stream(stream, &status);

    if (found)
        *flags = found->blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
    return status;
}

static int
synchronise(const char *call, CUstream handle, bool block)
{
    DLF_SCOPE int status = driver_begin(call, true);
    struct stream *stream = require_stream(handle, &status);

    if (!stream)
        return status;
    if (stream->capture)
        return refuse_during(stream->capture, "the stream is capturing");
    /* The legacy stream stands for the blocking ones too. A poll must not pile up waits, though. */
    if (stream == stream->context->legacy && (block || dlf_reached(dlf_tail(&stream->queue))))
        status = stream_order(stream);
    return status ? status : wait_in(stream->context, dlf_tail(&stream->queue), block);
}

DLS_EXPORT CUresult
cuStreamQuery(CUstream stream)
{
    return synchronise(__func__, stream, false);
}
DLS_EXPORT CUresult
cuStreamSynchronize(CUstream stream)
{
    return synchronise(__func__, stream, true);
}

struct host_call {
    struct dlf_work work;
    CUhostFn function; /* one of these two is NULL */
    CUstreamCallback callback;
    void *data; /* the program's */
    CUstream stream;
    CUresult error;
};

static void
begin_host_call(struct dlf_work *work)
{
    ((struct host_call *)work)->error = context_error(((struct stream *)work->queue)->context);
}

static void
run_host_call(struct dlf_work *work)
{
    const struct host_call *call = (struct host_call *)work;

    dlf_thread()->in_host_function = true;
    /* After an error, CUDA skips host functions but still tells callbacks. */
    if (call->callback)
        call->callback(call->stream, call->error, call->data);
    else if (!call->error)
        call->function(call->data);
    dlf_thread()->in_host_function = false;
}

static int
launch(const char *name, struct host_call plan, bool arguments)
{
    static const struct dlf_work_type type = {
        .noun = "a host function", .begin = begin_host_call, .run = run_host_call};
    DLF_SCOPE int status = driver_begin(name, arguments);
    struct stream *stream = stream_for_work(plan.stream, &status);
    struct host_call *call = stream ? malloc(sizeof(*call)) : NULL;

    if (!call)
        return stream ? dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY) : status;
    *call = plan;
    call->work.type = &type;
    dlf_push(&stream->queue, &call->work);
    /* The program may learn of the end in this way alone. */
    dlf_want(dlf_tail(&stream->queue));
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    return launch(__func__,
                  (struct host_call){.function = function, .data = data, .stream = stream},
                  function);
}

DLS_EXPORT CUresult
cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned int flags)
{
    return launch(__func__,
                  (struct host_call){.callback = callback, .data = data, .stream = stream},
                  callback && !flags);
}
