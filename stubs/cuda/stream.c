/* Streams, the default streams, and giving work to either. */
#include "driver.h"

static _Thread_local bool null_is_per_thread;

DLS_EXPORT bool
dlf_cuda_default_to_per_thread(bool per_thread)
{
    bool before = null_is_per_thread;

    null_is_per_thread = per_thread;
    return before;
}

static void
destroy(void *object)
{
    dlf_unref(((struct stream *)object)->context);
}

struct stream *
stream_new(struct context *context, bool blocking, const char *noun)
{
    struct stream *stream = dlf_create(noun ? DLF_PRIVATE : DLF_STREAM, sizeof(*stream), destroy);

    if (!stream)
        return NULL;
    stream->queue.timeline.noun = noun ? noun : "stream";
    stream->blocking = blocking;
    stream->context = dlf_ref(context);
    if (!noun)
        list_add(&context->streams, &stream->in_context, stream);
    return stream;
}

void
stream_close(struct stream *stream)
{
    capture_leave(stream);
    dlf_detach_from(&stream->queue);
    stream_leave_order(stream);
    list_remove(&stream->in_context);
    dlf_close(stream);
}

/* It is ordered like any blocking stream, and lasts as long as its context. */
static struct stream *
per_thread_stream(struct context *context, int *status)
{
    /* The system reuses its numbers for threads, and a new thread must not get an old stream. */
    static uint64_t threads;
    static _Thread_local uint64_t number;

    if (!number)
        number = ++threads;

    struct stream *stream = dls_map_get(&context->per_thread, number);

    if (stream)
        return stream;
    if (dls_map_reserve(&context->per_thread))
        stream = stream_new(context, true, NULL);
    if (!stream) {
        *status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        return NULL;
    }
    stream->is_default = true;
    dlf_exempt(stream);
    dls_map_put(&context->per_thread, number, stream);
    return stream;
}

struct stream *
require_stream(CUstream handle, int *status)
{
    if ((uintptr_t)handle > (uintptr_t)CU_STREAM_PER_THREAD)
        return dlf_require(handle, DLF_STREAM, CUDA_ERROR_INVALID_HANDLE, status);

    struct context *context = require_context(status);

    if (!context)
        return NULL;
    if (handle == CU_STREAM_PER_THREAD || (!handle && null_is_per_thread))
        return per_thread_stream(context, status);
    return context->legacy;
}

struct stream *
require_working_stream(CUstream handle, int *status)
{
    struct stream *stream = require_stream(handle, status);

    if (!stream)
        return NULL;
    *status = context_error(stream->context);
    if (!*status && stream->capture)
        *status = capture_error(stream->capture);
    return *status ? NULL : stream;
}

void *
operation_new(const struct operation_type *type, size_t size, void (*release)(void *object),
              int *status)
{
    struct operation *operation = *status ? NULL : dlf_create(DLF_GRAPH_NODE, size, release);

    if (operation) {
        operation->type = type;
        dlf_exempt(operation);
    } else if (!*status) {
        *status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    }
    return operation;
}

int
operation_replay(struct operation *operation, struct stream *stream)
{
    dlf_thread()->captured_at = operation->site;

    int status = operation->type->queue(operation, stream);

    dlf_thread()->captured_at = NULL;
    return status;
}

int
stream_submit(struct stream *stream, struct operation *operation)
{
    const struct operation_type *type = operation->type;

    if (stream->capture) {
        operation->site = dlf_site_here();
        return capture_operation(stream, operation);
    }

    int status = type->check ? type->check(operation, stream->context) : 0;

    if (!status)
        status = stream_order(stream);
    if (!status && type->queue)
        status = type->queue(operation, stream);
    dlf_close(operation);
    return status;
}

static int
create(const char *call, CUstream *handle, unsigned int flags, int priority)
{
    DLF_SCOPE int status = driver_begin(call, handle && flags <= CU_STREAM_NON_BLOCKING);
    struct context *context = require_healthy_context(&status);

    if (!context || !handle)
        return status;

    struct stream *stream = stream_new(context, flags == CU_STREAM_DEFAULT, NULL);

    if (!stream)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    /* A priority is a hint, which promises no order. One that is out of range is clamped. */
    if (priority < 0)
        stream->priority = priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
    *handle = stream->queue.timeline.object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuStreamCreate(CUstream *stream, unsigned int flags)
{
    return create(__func__, stream, flags, 0);
}

DLS_EXPORT CUresult
cuStreamCreateWithPriority(CUstream *stream, unsigned int flags, int priority)
{
    return create(__func__, stream, flags, priority);
}

/* After a sticky error it gives that, but still destroys the stream, so that nothing leaks. */
DLS_EXPORT CUresult
cuStreamDestroy(CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct stream *found = dlf_require(stream, DLF_STREAM, CUDA_ERROR_INVALID_HANDLE, &status);

    if (!found)
        return status;
    if (found->is_default)
        return dlf_refuse(CUDA_ERROR_INVALID_HANDLE, MSG_BAD_ARGUMENT,
                          "this is a default stream; destroy only those that you created");
    status = context_error(found->context);
    stream_close(found);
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
cuStreamGetDevice(CUstream stream, CUdevice *device)
{
    DLF_SCOPE int status = driver_begin(__func__, device);

    if (require_stream(stream, &status))
        *device = 0;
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

DLS_EXPORT CUresult
cuStreamGetPriority(CUstream stream, int *priority)
{
    DLF_SCOPE int status = driver_begin(__func__, priority);
    const struct stream *found = require_stream(stream, &status);

    if (found)
        *priority = found->priority;
    return status;
}

DLS_EXPORT CUresult
cuStreamGetId(CUstream stream, unsigned long long *id)
{
    DLF_SCOPE int status = driver_begin(__func__, id);
    const struct stream *found = require_stream(stream, &status);

    if (found)
        *id = found->queue.timeline.object.number;
    return status;
}

static int
synchronise(const char *call, CUstream handle, enum wait_kind kind)
{
    DLF_SCOPE int status = driver_begin(call, true);
    struct stream *stream = require_stream(handle, &status);

    if (!stream)
        return status;
    if (stream->capture)
        return refuse_during(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                             "the stream is capturing");
    if (stream == stream->context->legacy)
        status = check_no_blocking_capture(stream->context);
    if (!status)
        status = check_capture_mode();
    return status ? status : host_wait_for_stream(stream, kind);
}

DLS_EXPORT CUresult
cuStreamQuery(CUstream stream)
{
    return synchronise(__func__, stream, WAIT_POLL);
}

DLS_EXPORT CUresult
cuStreamSynchronize(CUstream stream)
{
    return synchronise(__func__, stream, WAIT_BLOCK);
}
