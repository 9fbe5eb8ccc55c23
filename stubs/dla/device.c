/* Device handles, and what every call checks about them. */
#include "dla.h"

#include "base/status.h"

#define HANDLES_PER_ENGINE 16
#define DEFAULT_TIMEOUT_MS 30000
#define LONGEST_TIMEOUT_MS 1000000
#define HARDWARE_VERSION 2
/* A program with this many tasks behind a failed one is taken to have waited for it. */
#define DEEPEST_PIPELINE 4

static unsigned handles[DLA_ENGINES];

int
dla_null_argument(void)
{
    return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT, "an argument is NULL; supply it");
}

struct device *
dla_require_device(cudlaDevHandle handle, int *status)
{
    return dlf_require(handle, DLF_DEVICE, cudlaErrorInvalidDevice, status);
}

void
dla_require_mode(const struct device *device, bool hybrid, int *status)
{
    if (!*status && hybrid != (device->cuda != NULL))
        *status =
            dlf_refuse(cudlaErrorUnsupportedOperation, MSG_WRONG_MODE,
                       "the handle is in %s mode; use %s", hybrid ? "standalone" : "hybrid",
                       hybrid ? "NvSci objects, or create it with CUDLA_CUDA_DLA"
                              : "CUDA memory and streams, or create it with CUDLA_STANDALONE");
}

void
dla_require_healthy(const struct device *device, int *status)
{
    if (!*status && device->error_seen && dla_last_error(device) != cudlaSuccess)
        *status = dlf_refuse(device->error, MSG_TASK_FAILED,
                             "an earlier task on this handle failed with %s (%d), which cuDLA does "
                             "not recover from; destroy the handle%s",
                             dls_status_name(device->error), (int)device->error,
                             device->cuda ? ", and restart the process for CUDA's sake" : "");
}

cudlaStatus
dla_last_error(const struct device *device)
{
    return dlf_state()->options.last_error_only ? device->last_status : device->error;
}

/* In hybrid mode CUDA tells of a failure too. In standalone mode the fences give no sign. */
static bool
has_unasked_error(const struct device *device)
{
    return device->error != cudlaSuccess && !device->error_seen && !device->cuda &&
           device->queue.timeline.object.handle;
}

/* Call this with -1 before a change to the device's errors, and with 1 after it. */
static void
count_unasked_error(const struct device *device, int change)
{
    if (!has_unasked_error(device))
        return;
    dla_engines()->unasked_errors += (unsigned)change;
    if (device->tasks_since_error >= DEEPEST_PIPELINE)
        dla_engines()->stale_errors += (unsigned)change;
    dla_tell_unasked_errors();
}

void
dla_record_status(struct device *device, cudlaStatus status)
{
    count_unasked_error(device, -1);
    device->last_status = status;
    if (device->error == cudlaSuccess)
        device->error = status;
    else
        device->tasks_since_error++;
    count_unasked_error(device, 1);
}

int
dla_GetVersion(uint64_t *version)
{
    if (!version)
        return dla_null_argument();
    *version = DLS_API_VERSION;
    return cudlaSuccess;
}

int
dla_DeviceGetCount(uint64_t *count)
{
    if (!count)
        return dla_null_argument();
    *count = dlf_state()->options.profile->engines;
    return cudlaSuccess;
}

static struct CUctx_st *
require_context(const struct cuda *cuda, int *status)
{
    struct CUctx_st *context = NULL;
    struct excursion excursion = dla_enter_cuda(cuda, NULL);
    int result = cuda->call.cuCtxGetCurrent(&context);

    dla_leave_cuda(excursion);
    if (result == 0 && context)
        return context;
    *status = dlf_refuse(cudlaErrorCuda, MSG_NO_CONTEXT,
                         "hybrid mode needs a current CUDA context, and this thread has none; call "
                         "cudaFree(0) or cudaSetDevice(0) first");
    return NULL;
}

static void
destroy_device(void *object)
{
    struct device *device = object;

    dlf_drop_clock(&device->failures);
    for (size_t i = 0; i < DLA_QUEUE_DEPTH; i++)
        dlf_drop_clock(&device->ends[i]);
}

static void
close_device(void *object)
{
    struct device *device = object;

    count_unasked_error(device, -1);
    handles[device->engine]--;
    if (device->cuda && device->cuda->channel)
        device->cuda->channel->count_handle(device->context, -1);
    dlf_close(dlf_ref(device));
    dla_clear_events(&device->stored_waits);
    dla_clear_events(&device->stored_signals);
    dla_orphan_module(device);
    dla_close_registrations(device);
    dlf_unref(device);
}

static void
destroy_all_devices(void)
{
    dlf_each_object(DLF_DEVICE, close_device);
}

int
dla_CreateDevice(uint64_t engine, cudlaDevHandle *handle, uint32_t flags)
{
    const struct dlf_profile *profile = dlf_state()->options.profile;
    int status = 0;

    if (!handle)
        return dla_null_argument();
    if (flags & ~(uint32_t)(CUDLA_STANDALONE | CUDLA_SCRATCH_MEMORY_SHARED_STATIC))
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the flags are %#" PRIx32 "; pass CUDLA_CUDA_DLA or CUDLA_STANDALONE",
                          flags);
    if (engine >= profile->engines)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "there is no DLA %" PRIu64
                          ", since %s has %u, counted from 0; ask cudlaDeviceGetCount",
                          engine, profile->name, profile->engines);
    if (flags & CUDLA_STANDALONE && profile->hybrid_only)
        return dlf_refuse(cudlaErrorUnsupportedOperation, MSG_WRONG_MODE,
                          "%s has no standalone mode; use hybrid mode", profile->name);

    const struct cuda *cuda = flags & CUDLA_STANDALONE ? NULL : dla_require_cuda(&status);
    struct CUctx_st *context = cuda ? require_context(cuda, &status) : NULL;

    if (status)
        return status;
    if (handles[engine] == HANDLES_PER_ENGINE)
        return dlf_refuse(cudlaErrorOutOfResources, MSG_LIMIT,
                          "DLA %" PRIu64 " has its %d handles already; destroy one", engine,
                          HANDLES_PER_ENGINE);

    struct device *device = dlf_create(DLF_DEVICE, sizeof(*device), destroy_device);

    if (!device)
        return dlf_no_memory(cudlaErrorOutOfResources);
    device->queue.timeline.noun = "handle";
    device->engine = (unsigned)engine;
    device->cuda = cuda;
    device->context = context;
    device->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (cuda && cuda->channel)
        cuda->channel->count_handle(context, 1);
    if (dlf_state()->options.real_cuda)
        dlf_report_unwatched("with cuda=real, nor is the order of CUDA's streams");
    handles[engine]++;
    dlf_add_cleanup(destroy_all_devices);
    *handle = device->queue.timeline.object.handle;
    return cudlaSuccess;
}

/* Tasks hold all that they use, so those still pending go on. */
int
dla_DestroyDevice(cudlaDevHandle handle)
{
    int status = 0;
    struct device *device = dla_require_device(handle, &status);

    if (!device)
        return status;
    if (dlf_refuses_release(device, "this handle"))
        return cudlaErrorUnsupportedOperation;
    status = dla_last_error(device);
    if (has_unasked_error(device))
        dlf_say(MSG_IGNORED_ERROR,
                "cudlaDestroyDevice: a task failed with %s (%d), and the program never %s; call "
                "cudlaGetLastError after each wait",
                dls_status_name((int)device->error), (int)device->error,
                status ? "asked" : "asked before a later task had ended");
    close_device(device);
    return status;
}

int
dla_DeviceGetAttribute(cudlaDevHandle handle, cudlaDevAttributeType type,
                       cudlaDevAttribute *attribute)
{
    int status = 0;

    dla_require_healthy(dla_require_device(handle, &status), &status);
    if (status || !attribute)
        return status ? status : dla_null_argument();
    if (type == CUDLA_UNIFIED_ADDRESSING)
        attribute->unifiedAddressingSupported = 0;
    else if (type == CUDLA_DEVICE_VERSION)
        attribute->deviceVersion = HARDWARE_VERSION;
    else
        return dlf_refuse(cudlaErrorInvalidAttribute, MSG_BAD_ARGUMENT,
                          "there is no device attribute %d; pass a cudlaDevAttributeType",
                          (int)type);
    return cudlaSuccess;
}

int
dla_SetTaskTimeoutInMs(cudlaDevHandle handle, uint32_t timeout)
{
    int status = 0;
    struct device *device = dlf_require(handle, DLF_DEVICE, cudlaErrorInvalidParam, &status);

    dla_require_healthy(device, &status);
    if (status)
        return status;
    if (timeout == 0 || timeout > LONGEST_TIMEOUT_MS)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the timeout is %" PRIu32 " ms; give 1 to %d", timeout,
                          LONGEST_TIMEOUT_MS);
    device->timeout_ms = timeout;
    return cudlaSuccess;
}

int
dla_GetLastError(cudlaDevHandle handle)
{
    int status = 0;
    struct device *device = dla_require_device(handle, &status);

    if (!device)
        return status;
    status = dla_last_error(device);
    device->error_given |= status != cudlaSuccess;
    if (status != cudlaSuccess && !dlf_thread()->observing)
        dlf_learn_clock(&device->failures);
    /* The owned API reads the error for itself first, and asks openly when it hands it on. */
    if (device->error_given && !dlf_thread()->internal) {
        count_unasked_error(device, -1);
        device->error_seen = true;
    }
    return status;
}

int
dla_GetExportTable(const void **table)
{
    (void)table;
    return dlf_refuse(cudlaErrorUnsupportedOperation, MSG_UNSUPPORTED,
                      "NVIDIA's private tables are not imitated; use the documented functions");
}
