/* Start-up and contexts. */
#include "driver.h"

#define STACK_DEPTH 32

static bool initialised;
static struct context *primary; /* its handle is never withdrawn */
static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local size_t depth;

int
driver_begin(const char *call, bool arguments)
{
    int status = dlf_begin(call, DLF_CUDA);

    if (!status && !initialised)
        return dlf_refuse(CUDA_ERROR_NOT_INITIALIZED, MSG_NO_CONTEXT,
                          "CUDA has not been started; call cuInit(0) first");
    if (!status && !arguments)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "an argument is NULL, zero or out of range; correct it");
    return status;
}

DLS_EXPORT CUresult
cuInit(unsigned int flags)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);

    if (!status && flags)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT, "the flags are %u; pass 0",
                          flags);
    initialised |= !status;
    return status;
}

void
require_device(CUdevice device, int *status)
{
    if (!*status && device != 0)
        *status = dlf_refuse(CUDA_ERROR_INVALID_DEVICE, MSG_BAD_ARGUMENT,
                             "there is no GPU %d; the fake has only GPU 0", device);
}

struct context *
require_context(int *status)
{
    struct context *context = depth ? dlf_lookup(stack[depth - 1], DLF_CONTEXT) : NULL;

    if (!*status && !depth)
        *status = dlf_refuse(CUDA_ERROR_INVALID_CONTEXT, MSG_NO_CONTEXT,
                             "this thread has no current context; call cuCtxSetCurrent first");
    else if (!*status && !(context && context->active))
        *status = dlf_refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, MSG_NO_CONTEXT,
                             "this thread's context has been destroyed; make another current");
    return *status ? NULL : context;
}

int
context_error(const struct context *context)
{
    return context->error_epoch == dlf_state()->epoch ? context->error : 0;
}

int
context_synchronise(struct context *context)
{
    struct dlf_queue *all = dlf_create(DLF_PRIVATE, sizeof(*all), NULL);
    bool queued = all != NULL;

    if (all)
        all->timeline.noun = "every stream";
    /* Queueing a wait that is not yet met ends no work, so the list stands still. */
    for (struct stream *stream = context->streams; stream && queued; stream = stream->next)
        queued = dlf_push_wait(all, dlf_tail(&stream->queue));

    int status =
        queued ? wait_in(context, dlf_tail(all), true) : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);

    dlf_unref(all);
    return status;
}

static bool
activate(struct context *context)
{
    if (!context->active && (context->legacy = stream_new(context, true))) {
        dlf_exempt(context->legacy);
        context->active = true;
    }
    return context->active;
}

static int
deactivate(struct context *context)
{
    if (context->hybrid_handles &&
        dlf_misuse(MSG_RELEASE_IN_FLIGHT,
                   "%d hybrid cuDLA handles still use this context; destroy them first",
                   context->hybrid_handles))
        return CUDA_ERROR_ILLEGAL_STATE;
    dlf_ref(context);
    context_synchronise(context);
    for (struct event *next, *event = context->events; event; event = next) {
        next = event->next;
        dlf_close(event);
    }
    for (struct stream *next, *stream = context->streams; stream; stream = next) {
        next = stream->next;
        if (stream->capture)
            capture_end(stream->capture, context);
        dlf_close(stream);
    }
    dlf_ranges_remove_all(context);
    context->active = false;
    context->error = 0;
    dlf_unref(context);
    return 0;
}

DLS_EXPORT CUresult
cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    DLF_SCOPE int status = driver_begin(__func__, context);

    require_device(device, &status);
    if (status)
        return status;
    if (!primary && (primary = dlf_create(DLF_CONTEXT, sizeof(*primary), NULL)))
        dlf_exempt(primary);
    if (!primary || !activate(primary))
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    primary->retains++;
    *context = primary->object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuDevicePrimaryCtxRelease(CUdevice device)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    require_device(device, &status);
    if (status)
        return status;
    if (!primary || !primary->retains)
        return dlf_refuse(CUDA_ERROR_INVALID_CONTEXT, MSG_NO_CONTEXT,
                          "the primary context is not retained; release it once for each retain");
    if (primary->retains == 1)
        status = deactivate(primary);
    primary->retains -= !status;
    return status;
}

DLS_EXPORT CUresult
cuDevicePrimaryCtxReset(CUdevice device)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    require_device(device, &status);
    if (status || !primary || (status = deactivate(primary)))
        return status;
    /* Those who retained it find it empty, but usable. */
    return !primary->retains || activate(primary) ? 0 : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
}

static int
push(CUcontext handle)
{
    int status = 0;

    if (!dlf_require(handle, DLF_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, &status))
        return status;
    if (depth == STACK_DEPTH)
        return dlf_refuse(CUDA_ERROR_OUT_OF_MEMORY, MSG_LIMIT,
                          "this thread has pushed %d contexts; pop some", STACK_DEPTH);
    stack[depth++] = handle;
    return 0;
}

DLS_EXPORT CUresult
cuCtxCreate(CUcontext *context, CUctxCreateParams *params, unsigned int flags, CUdevice device)
{
    DLF_SCOPE int status = driver_begin(__func__, context);

    (void)params, (void)flags; /* they tune scheduling, which the fake does not model */
    require_device(device, &status);
    if (status)
        return status;

    struct context *made = dlf_create(DLF_CONTEXT, sizeof(*made), NULL);

    if (!made)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    status = activate(made) ? push(made->object.handle) : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    if (status) {
        dlf_close(made->legacy);
        dlf_close(made);
    } else {
        *context = made->object.handle;
    }
    return status;
}

DLS_EXPORT CUresult
cuCtxDestroy(CUcontext context)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct context *found = dlf_require(context, DLF_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, &status);

    if (found && found == primary)
        return dlf_refuse(CUDA_ERROR_INVALID_CONTEXT, MSG_BAD_ARGUMENT,
                          "this is the primary context; release it instead");
    if (!found || (status = deactivate(found)))
        return status;
    depth -= depth && stack[depth - 1] == context;
    dlf_close(dlf_lookup(context, DLF_CONTEXT));
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuCtxGetCurrent(CUcontext *context)
{
    DLF_SCOPE int status = driver_begin(__func__, context);

    if (!status)
        *context = depth ? stack[depth - 1] : NULL;
    return status;
}

DLS_EXPORT CUresult
cuCtxSetCurrent(CUcontext context)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    if (status ||
        (context && !dlf_require(context, DLF_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, &status)))
        return status;
    depth -= depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuCtxPushCurrent(CUcontext context)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    return status ? status : push(context);
}

DLS_EXPORT CUresult
cuCtxPopCurrent(CUcontext *context)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    if (!status && !depth)
        require_context(&status);
    if (status)
        return status;
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuCtxGetDevice(CUdevice *device)
{
    DLF_SCOPE int status = driver_begin(__func__, device);

    if (require_context(&status))
        *device = 0;
    return status;
}

DLS_EXPORT CUresult
cuCtxSynchronize(void)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct context *context = require_context(&status);

    for (struct stream *stream = context ? context->streams : NULL; stream; stream = stream->next)
        if (stream->capture)
            return refuse_during(stream->capture, "a stream of this context is capturing");
    return context ? context_synchronise(context) : status;
}
