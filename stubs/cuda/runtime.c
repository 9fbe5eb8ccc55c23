/* The runtime's start-up, errors and device. */
#include "runtime.h"

#include "header_tables.h"

static _Thread_local cudaError_t last_error;
static _Thread_local uint64_t last_error_epoch; /* A reset of the fakes forgets the error. */

static cudaError_t
thread_error(void)
{
    return last_error_epoch == dlf_state()->epoch ? last_error : cudaSuccess;
}

int
runtime_begin(const char *call)
{
    int status = dlf_begin(call, DLF_CUDA);

    return status ? status : dlf_cuda_use_primary(false);
}

int
runtime_begin_without_context(const char *call)
{
    int status = dlf_begin(call, DLF_CUDA);

    if (!status)
        dlf_cuda_start();
    return status;
}

cudaError_t
runtime_result(int status)
{
    if (status && status != cudaErrorNotReady) {
        DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

        last_error = status;
        last_error_epoch = dlf_state()->epoch;
    }
    return status;
}

int
runtime_null_argument(void)
{
    return dlf_refuse(cudaErrorInvalidValue, MSG_BAD_ARGUMENT, "an argument is NULL; supply it");
}

DLS_EXPORT int
dlf_runtime_unsupported(const char *name)
{
    return runtime_result(dlf_cuda_lacks(name, NULL));
}

static const char *
describe(cudaError_t error, bool in_words)
{
#define X(name, value, words) {name, #name, words},
    static const struct {
        cudaError_t error;
        const char *name, *words;
    } errors[] = {DLF_RUNTIME_STATUSES(X)};
#undef X

    for (size_t i = 0; i < DLS_COUNT(errors); i++)
        if (errors[i].error == error)
            return in_words ? errors[i].words : errors[i].name;
    return "an error that the fake does not know";
}

DLS_EXPORT const char *
cudaGetErrorName(cudaError_t error)
{
    return describe(error, false);
}

DLS_EXPORT const char *
cudaGetErrorString(cudaError_t error)
{
    return describe(error, true);
}

DLS_EXPORT cudaError_t
cudaPeekAtLastError(void)
{
    DLF_SCOPE int status = dlf_cuda_begin_anywhere(__func__);

    return status ? (cudaError_t)status : thread_error();
}

DLS_EXPORT cudaError_t
cudaGetLastError(void)
{
    DLF_SCOPE int status = dlf_cuda_begin_anywhere(__func__);
    cudaError_t error = status ? (cudaError_t)status : thread_error();

    last_error = cudaSuccess;
    return error;
}

DLS_EXPORT cudaError_t
cudaDriverGetVersion(int *version)
{
    DLF_SCOPE int status = dlf_cuda_begin_anywhere(__func__);

    return runtime_result(status ? status : (int)cuDriverGetVersion(version));
}

DLS_EXPORT cudaError_t
cudaRuntimeGetVersion(int *version)
{
    DLF_SCOPE int status = dlf_cuda_begin_anywhere(__func__);

    if (status || !version)
        return runtime_result(status ? status : runtime_null_argument());
    *version = runtime_release * 1000;
    return cudaSuccess;
}

DLS_EXPORT cudaError_t
cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned int version,
                                 unsigned long long flags,
                                 enum cudaDriverEntryPointQueryResult *found)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);
    bool per_thread = dlf_cuda_default_to_per_thread(false);

    dlf_cuda_default_to_per_thread(per_thread);
    if (per_thread && flags == CU_GET_PROC_ADDRESS_DEFAULT)
        flags = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    if (!status)
        status = cuGetProcAddress_v2(name, function, (int)version, flags, (void *)found);
    return runtime_result(status);
}

/* In CUDA 11 it has no last parameter. */
DLS_EXPORT cudaError_t
cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                        enum cudaDriverEntryPointQueryResult *found)
{
    /* These are the releases of JetPack 5, 6 and 7. */
    static const unsigned versions[] = {[11] = 11040, [12] = 12060, [13] = 13000};

    return cudaGetDriverEntryPointByVersion(name, function, versions[runtime_release], flags,
                                            runtime_release > 11 ? found : NULL);
}

DLS_EXPORT cudaError_t
cudaGetDeviceCount(int *count)
{
    DLF_SCOPE int status = dlf_cuda_begin_anywhere(__func__);

    if (status)
        return runtime_result(status);
    dlf_cuda_start();
    return runtime_result(cuDeviceGetCount(count));
}

DLS_EXPORT cudaError_t
cudaGetDevice(int *device)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);

    return runtime_result(status ? status : (int)cuDeviceGet(device, 0));
}

DLS_EXPORT cudaError_t
cudaSetDevice(int device)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);
    CUdevice found;

    if (!status)
        status = cuDeviceGet(&found, device);
    return runtime_result(status ? status : dlf_cuda_use_primary(true));
}

/* It starts the primary context, and leaves the thread's current one as it is. */
DLS_EXPORT cudaError_t
cudaInitDevice(int device, unsigned int device_flags, unsigned int flags)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);
    CUcontext before = NULL;

    if (!status && flags)
        status = cuDevicePrimaryCtxSetFlags(device, device_flags);
    if (!status)
        status = cuCtxGetCurrent(&before);
    if (!status)
        status = cudaSetDevice(device);
    return runtime_result(status ? status : (int)cuCtxSetCurrent(before));
}

DLS_EXPORT cudaError_t
cudaDeviceReset(void)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);

    return runtime_result(status ? status : (int)cuDevicePrimaryCtxReset(0));
}

DLS_EXPORT cudaError_t
cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);

    if (!status)
        status = cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device);
    return runtime_result(status);
}

/* CUDA 12 left the plain name to CUDA 11's struct, and CUDA 13 took it back. */
DLS_EXPORT cudaError_t
cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);

    if (!status)
        status = dlf_cuda_get_properties(properties, device, runtime_release < 13 ? 11 : 13);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaGetDeviceProperties_v2(void *properties, int device)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);

    return runtime_result(status ? status : dlf_cuda_get_properties(properties, device, 12));
}

DLS_EXPORT cudaError_t
cudaDeviceGetPCIBusId(char *text, int size, int device)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);

    return runtime_result(status ? status : (int)cuDeviceGetPCIBusId(text, size, device));
}

DLS_EXPORT cudaError_t
cudaDeviceCanAccessPeer(int *can, int device, int peer)
{
    DLF_SCOPE int status = runtime_begin_without_context(__func__);

    return runtime_result(status ? status : (int)cuDeviceCanAccessPeer(can, device, peer));
}

DLS_EXPORT cudaError_t
cudaSetDeviceFlags(unsigned int flags)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    return runtime_result(status ? status : (int)cuCtxSetFlags(flags & ~cudaDeviceMapHost));
}

/* With unified addresses, pinned memory is always mapped. */
DLS_EXPORT cudaError_t
cudaGetDeviceFlags(unsigned int *flags)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status = cuCtxGetFlags(flags);
    if (!status)
        *flags |= cudaDeviceMapHost;
    return runtime_result(status);
}
