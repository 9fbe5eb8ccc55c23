/* Start-up and contexts. */
#include "texture.h"

#define STACK_DEPTH 1024

static bool started;
static struct context *primary; /* its handle is never withdrawn */
static unsigned primary_retains;
static bool runtime_retains; /* one of those is the runtime's, for good */
static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local size_t depth;

static void
require_arguments(bool arguments, int *status)
{
    if (!*status && !arguments)
        *status = dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                             "an argument is NULL, zero or out of range; correct it");
}

void
require_started(int *status)
{
    if (!*status && !started)
        *status = dlf_refuse(CUDA_ERROR_NOT_INITIALIZED, MSG_NO_CONTEXT,
                             "CUDA has not been started; call cuInit(0) first");
}

void
require_device(CUdevice device, int *status)
{
    if (!*status && device != 0)
        *status = dlf_refuse(CUDA_ERROR_INVALID_DEVICE, MSG_BAD_ARGUMENT,
                             "there is no GPU %d; the fake has only GPU 0", device);
}

int
driver_begin(const char *call, bool arguments)
{
    int status = dlf_begin(call, DLF_CUDA);

    require_started(&status);
    require_arguments(arguments, &status);
    return status;
}

int
driver_begin_on(const char *call, bool arguments, CUdevice device)
{
    int status = driver_begin(call, arguments);

    require_device(device, &status);
    return status;
}

DLS_EXPORT int
dlf_cuda_begin_anywhere(const char *call)
{
    struct dlf_thread *thread = dlf_thread();
    bool in_host_function = thread->in_host_function;

    thread->in_host_function = false;

    int status = dlf_begin(call, DLF_CUDA);

    thread->in_host_function = in_host_function;
    return status;
}

int
driver_begin_anywhere(const char *call, bool arguments)
{
    int status = dlf_cuda_begin_anywhere(call);

    require_arguments(arguments, &status);
    return status;
}

struct context *
current_context(void)
{
    struct context *context = depth ? dlf_lookup(stack[depth - 1], DLF_CONTEXT) : NULL;

    return context && context->active ? context : NULL;
}

struct context *
require_context(int *status)
{
    struct context *context = current_context();

    if (*status)
        return NULL;
    if (!depth)
        *status = dlf_refuse(CUDA_ERROR_INVALID_CONTEXT, MSG_NO_CONTEXT,
                             "this thread has no current context; call cuCtxSetCurrent first");
    else if (!context)
        *status = dlf_refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, MSG_NO_CONTEXT,
                             "this thread's context has been destroyed or reset; retain it again, "
                             "or make another current");
    return context;
}

struct context *
require_healthy_context(int *status)
{
    struct context *context = require_context(status);

    if (context)
        *status = context_error(context);
    return *status ? NULL : context;
}

struct context *
require_given_context(CUcontext handle, int *status)
{
    if (!handle)
        return require_context(status);
    return dlf_require(handle, DLF_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, status);
}

int
context_error(const struct context *context)
{
    return context->error_epoch == dlf_state()->epoch ? context->error : 0;
}

void
context_fail(struct context *context, int error)
{
    if (context_error(context))
        return;
    context->error = error;
    context->error_epoch = dlf_state()->epoch;
}

static struct context *
context_new(int *status)
{
    struct context *context = *status ? NULL : dlf_create(DLF_CONTEXT, sizeof(*context), NULL);

    if (context)
        reset_settings(context);
    else if (!*status)
        *status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    return context;
}

struct context *
require_primary_context(int *status)
{
    if (!primary) {
        primary = context_new(status);
        if (primary)
            dlf_exempt(primary);
    }
    return *status ? NULL : primary;
}

static int
activate(struct context *context)
{
    if (context->active)
        return 0;
    context->legacy = stream_new(context, true, NULL);
    if (!context->legacy)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    context->legacy->is_default = true;
    context->legacy->queue.timeline.noun = "the default stream";
    dlf_exempt(context->legacy);
    context->active = true;
    return 0;
}

/* Destroys all that is in the context. Work that is still queued holds what it needs. */
static void
empty(struct context *context)
{
    context->active = false;
    context->legacy = NULL;
    while (list_next(&context->events))
        event_close(list_next(&context->events));
    while (list_next(&context->streams))
        stream_close(list_next(&context->streams));
    for (size_t i = 0; i < DLS_COUNT(context->heirs); i++) {
        if (context->heirs[i])
            stream_leave_order(context->heirs[i]);
        dlf_unref(context->heirs[i]);
        context->heirs[i] = NULL;
    }
    dls_map_clear(&context->per_thread);
    storages_drop(context);
    textures_drop(context);
    arrays_drop(context);
    memory_release_all(context);
    reset_settings(context);
    context->error = 0;
}

/* Gives up the lock. */
static int
deactivate(struct context *context)
{
    if (context->hybrid_handles &&
        dlf_misuse(MSG_RELEASE_IN_FLIGHT,
                   "%d hybrid cuDLA handles still use this context; destroy them first",
                   context->hybrid_handles))
        return CUDA_ERROR_ILLEGAL_STATE;

    struct dlf_undo hold;

    dlf_hold(&hold, context);
    host_wait_for_context(context, WAIT_BLOCK);
    empty(context);
    dlf_undo_now(&hold);
    return 0;
}

/* Another thread may have done this already. */
static void
context_close(CUcontext handle)
{
    if (depth && stack[depth - 1] == handle)
        depth--;
    dlf_close(dlf_lookup(handle, DLF_CONTEXT));
}

static void
clean_up_context(void *object)
{
    struct context *context = object;

    if (!context->active)
        return;
    empty(context);
    if (context == primary)
        activate(context);
    else
        dlf_close(context);
}

/* For dlashim_fake_destroy_all(). Libraries keep the primary context, so that stays usable. */
static void
clean_up(void)
{
    dlf_each_object(DLF_CONTEXT, clean_up_context);
    while (depth && !dlf_lookup(stack[depth - 1], DLF_CONTEXT))
        depth--;
}

DLS_EXPORT void
dlf_cuda_start(void)
{
    if (!started)
        dlf_add_cleanup(clean_up);
    started = true;
}

DLS_EXPORT CUresult
cuInit(unsigned int flags)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);

    if (status)
        return status;
    if (flags)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT, "the flags are %u; pass 0",
                          flags);
    dlf_cuda_start();
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, context, device);

    if (!require_primary_context(&status))
        return status;
    status = activate(primary);
    if (status)
        return status;
    primary_retains++;
    *context = primary->object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuDevicePrimaryCtxRelease(CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, true, device);

    if (status)
        return status;
    if (!primary_retains)
        return dlf_refuse(CUDA_ERROR_INVALID_CONTEXT, MSG_NO_CONTEXT,
                          "the primary context is not retained; release it once for each retain");
    if (primary_retains == 1)
        status = deactivate(primary);
    if (!status && primary_retains && --primary_retains == 0)
        runtime_retains = false;
    return status;
}

/* The next retain, or the runtime's next call, starts it again. */
DLS_EXPORT CUresult
cuDevicePrimaryCtxReset(CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, true, device);

    return status || !primary ? status : deactivate(primary);
}

static int
push(CUcontext handle)
{
    if (depth == STACK_DEPTH)
        return dlf_refuse(CUDA_ERROR_OUT_OF_MEMORY, MSG_LIMIT,
                          "this thread has pushed %d contexts; pop some", STACK_DEPTH);
    stack[depth++] = handle;
    return 0;
}

static int
replace_current(CUcontext handle)
{
    if (depth)
        depth--;
    return handle ? push(handle) : 0;
}

DLS_EXPORT int
dlf_cuda_use_primary(bool always)
{
    int status = 0;

    dlf_cuda_start();
    if (!always && depth && !(primary && stack[depth - 1] == primary->object.handle)) {
        if (current_context())
            return 0;
        return dlf_refuse(CUDA_ERROR_INVALID_CONTEXT, MSG_NO_CONTEXT,
                          "this thread's context has been destroyed; call cudaSetDevice");
    }
    if (!require_primary_context(&status))
        return status;
    status = activate(primary);
    if (status)
        return status;
    if (!runtime_retains)
        primary_retains++;
    runtime_retains = true;
    return replace_current(primary->object.handle);
}

DLS_EXPORT CUresult
cuCtxCreate(CUcontext *context, CUctxCreateParams *params, unsigned int flags, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, context && are_context_flags(flags), device);

    (void)params; /* they share out the GPU's processors, which the fake does not model */

    struct context *made = context_new(&status);

    if (!made || !context)
        return status;
    made->flags = flags;
    status = activate(made);
    if (!status)
        status = push(made->object.handle);
    if (status) {
        empty(made);
        context_close(made->object.handle);
        return status;
    }
    *context = made->object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuCtxDestroy(CUcontext context)
{
    DLF_SCOPE int status = driver_begin(__func__, context);
    struct context *found = dlf_require(context, DLF_CONTEXT, CUDA_ERROR_INVALID_CONTEXT, &status);

    if (!found)
        return status;
    if (found == primary)
        return dlf_refuse(CUDA_ERROR_INVALID_CONTEXT, MSG_BAD_ARGUMENT,
                          "this is the primary context; release it instead");
    status = deactivate(found);
    if (!status)
        context_close(context);
    return status;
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

    if (context)
        require_given_context(context, &status);
    return status ? status : replace_current(context);
}

DLS_EXPORT CUresult
cuCtxPushCurrent(CUcontext context)
{
    DLF_SCOPE int status = driver_begin(__func__, context);

    require_given_context(context, &status);
    return status ? status : push(context);
}

DLS_EXPORT CUresult
cuCtxPopCurrent(CUcontext *context)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    if (!depth)
        require_context(&status);
    if (status)
        return status;
    depth--;
    if (context)
        *context = stack[depth];
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
    DLF_SCOPE int status = driver_begin(__func__, device);

    /* This is how libraries ask whether there is a context, so "no" draws no message. */
    if (!status && !context && !depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (require_given_context(context, &status))
        *device = 0;
    return status;
}

DLS_EXPORT CUresult
cuCtxGetDevice(CUdevice *device)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    return status ? (CUresult)status : cuCtxGetDevice_v2(device, NULL);
}

DLS_EXPORT CUresult
cuCtxSynchronize_v2(CUcontext context)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct context *found = require_given_context(context, &status);

    if (found)
        status = check_no_capture(found);
    return status ? status : host_wait_for_context(found, WAIT_BLOCK);
}

DLS_EXPORT CUresult
cuCtxSynchronize(void)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    return status ? (CUresult)status : cuCtxSynchronize_v2(NULL);
}
