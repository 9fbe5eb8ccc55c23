#include "runtime.h"

#include "header_tables.h"
#include "unsupported.h"

static _Thread_local cudaError_t last_error;
static _Thread_local int beginning; /* what runtime_begin() last gave */

static int
use_device(int device)
{
    static CUcontext primary; /* retained once, for good */
    CUdevice ignored;
    int status = cuDeviceGet(&ignored, device);

    if (!status && !primary)
        status = cuDevicePrimaryCtxRetain(&primary, 0);
    return status ? status : (int)cuCtxSetCurrent(primary);
}

int
runtime_begin(const char *call)
{
    int status = dlf_begin(call, DLF_CUDA);
    CUcontext current = NULL;

    if (status || (status = cuInit(0)) || (status = cuCtxGetCurrent(&current)))
        return status;
    return current ? 0 : use_device(0);
}

cudaError_t
runtime_result(int status)
{
    if (status && status != cudaErrorNotReady)
        last_error = status;
    return status;
}

static cudaError_t
finish(int status)
{
    dlf_end(NULL);
    return runtime_result(status);
}

/* A whole runtime call, of which `work` is the driver's part. */
#define FORWARD(work) finish((beginning = runtime_begin(__func__)) ? beginning : (int)(work))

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
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);

    return status ? (cudaError_t)status : last_error;
}

DLS_EXPORT cudaError_t
cudaGetLastError(void)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);
    cudaError_t error = status ? (cudaError_t)status : last_error;

    last_error = cudaSuccess;
    return error;
}

DLS_EXPORT cudaError_t
cudaRuntimeGetVersion(int *version)
{
    cudaError_t error = FORWARD(cuDriverGetVersion(version));

    if (!error)
        *version = DLF_RUNTIME_VERSION; /* this library is built once for each major version */
    return error;
}

/* Unlike the driver, the runtime allows an allocation of nothing. */
static bool
is_empty(void **memory, size_t size)
{
    if (memory && !size)
        *memory = NULL;
    return memory && !size;
}

/* `stream` is NULL for a synchronous copy. */
static int
copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    CUdeviceptr target = (uintptr_t)to, source = (uintptr_t)from;

    switch (kind) {
    case cudaMemcpyHostToDevice:
        return stream ? cuMemcpyHtoDAsync(target, from, size, *stream)
                      : cuMemcpyHtoD(target, from, size);
    case cudaMemcpyDeviceToHost:
        return stream ? cuMemcpyDtoHAsync(to, source, size, *stream)
                      : cuMemcpyDtoH(to, source, size);
    case cudaMemcpyDeviceToDevice:
        return stream ? cuMemcpyDtoDAsync(target, source, size, *stream)
                      : cuMemcpyDtoD(target, source, size);
    case cudaMemcpyHostToHost:
    case cudaMemcpyDefault:
        return stream ? cuMemcpyAsync(target, source, size, *stream)
                      : cuMemcpy(target, source, size);
    }
    return dlf_refuse(cudaErrorInvalidMemcpyDirection, MSG_BAD_ARGUMENT,
                      "the kind of copy is %d; pass a cudaMemcpyKind", (int)kind);
}

DLS_EXPORT cudaError_t
cudaDriverGetVersion(int *version)
{
    return FORWARD(cuDriverGetVersion(version));
}

DLS_EXPORT cudaError_t
cudaGetDeviceCount(int *count)
{
    return FORWARD(cuDeviceGetCount(count));
}

DLS_EXPORT cudaError_t
cudaGetDevice(int *device)
{
    return FORWARD(cuCtxGetDevice(device));
}

DLS_EXPORT cudaError_t
cudaSetDevice(int device)
{
    return FORWARD(use_device(device));
}

DLS_EXPORT cudaError_t
cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    return FORWARD(cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device));
}

DLS_EXPORT cudaError_t
cudaDeviceSynchronize(void)
{
    return FORWARD(cuCtxSynchronize());
}

DLS_EXPORT cudaError_t
cudaDeviceReset(void)
{
    return FORWARD(cuDevicePrimaryCtxReset(0));
}

DLS_EXPORT cudaError_t
cudaMalloc(void **memory, size_t size)
{
    return FORWARD(is_empty(memory, size) ? 0 : cuMemAlloc((CUdeviceptr *)memory, size));
}

DLS_EXPORT cudaError_t
cudaMallocManaged(void **memory, size_t size, unsigned int flags)
{
    return FORWARD(is_empty(memory, size) ? 0
                                          : cuMemAllocManaged((CUdeviceptr *)memory, size, flags));
}

DLS_EXPORT cudaError_t
cudaFree(void *memory)
{
    return FORWARD(cuMemFree((uintptr_t)memory));
}

DLS_EXPORT cudaError_t
cudaMallocHost(void **memory, size_t size)
{
    return FORWARD(is_empty(memory, size) ? 0 : cuMemAllocHost(memory, size));
}

DLS_EXPORT cudaError_t
cudaHostAlloc(void **memory, size_t size, unsigned int flags)
{
    return FORWARD(is_empty(memory, size) ? 0 : cuMemHostAlloc(memory, size, flags));
}

DLS_EXPORT cudaError_t
cudaFreeHost(void *memory)
{
    return FORWARD(cuMemFreeHost(memory));
}

DLS_EXPORT cudaError_t
cudaHostRegister(void *memory, size_t size, unsigned int flags)
{
    return FORWARD(cuMemHostRegister(memory, size, flags));
}

DLS_EXPORT cudaError_t
cudaHostUnregister(void *memory)
{
    return FORWARD(cuMemHostUnregister(memory));
}

DLS_EXPORT cudaError_t
cudaHostGetDevicePointer(void **memory, void *host, unsigned int flags)
{
    return FORWARD(cuMemHostGetDevicePointer((void *)memory, host, flags));
}

DLS_EXPORT cudaError_t
cudaMemGetInfo(size_t *available, size_t *total)
{
    return FORWARD(cuMemGetInfo(available, total));
}

DLS_EXPORT cudaError_t
cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return FORWARD(copy(to, from, size, kind, NULL));
}

DLS_EXPORT cudaError_t
cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                cudaStream_t stream)
{
    return FORWARD(copy(to, from, size, kind, &stream));
}

DLS_EXPORT cudaError_t
cudaMemset(void *to, int value, size_t size)
{
    return FORWARD(cuMemsetD8((uintptr_t)to, (unsigned char)value, size));
}

DLS_EXPORT cudaError_t
cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream)
{
    return FORWARD(cuMemsetD8Async((uintptr_t)to, (unsigned char)value, size, stream));
}

DLS_EXPORT cudaError_t
cudaStreamCreate(cudaStream_t *stream)
{
    return FORWARD(cuStreamCreate(stream, 0));
}

DLS_EXPORT cudaError_t
cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags)
{
    return FORWARD(cuStreamCreate(stream, flags));
}

DLS_EXPORT cudaError_t
cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned int flags, int priority)
{
    return FORWARD(cuStreamCreateWithPriority(stream, flags, priority));
}

DLS_EXPORT cudaError_t
cudaStreamDestroy(cudaStream_t stream)
{
    return FORWARD(cuStreamDestroy(stream));
}

DLS_EXPORT cudaError_t
cudaStreamQuery(cudaStream_t stream)
{
    return FORWARD(cuStreamQuery(stream));
}

DLS_EXPORT cudaError_t
cudaStreamSynchronize(cudaStream_t stream)
{
    return FORWARD(cuStreamSynchronize(stream));
}

DLS_EXPORT cudaError_t
cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags)
{
    return FORWARD(cuStreamWaitEvent(stream, event, flags));
}

DLS_EXPORT cudaError_t
cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                      unsigned int flags)
{
    return FORWARD(
        cuStreamAddCallback(stream, (CUstreamCallback)(dls_function)callback, data, flags));
}

DLS_EXPORT cudaError_t
cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data)
{
    return FORWARD(cuLaunchHostFunc(stream, function, data));
}

DLS_EXPORT cudaError_t
cudaEventCreate(cudaEvent_t *event)
{
    return FORWARD(cuEventCreate(event, 0));
}

DLS_EXPORT cudaError_t
cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags)
{
    return FORWARD(cuEventCreate(event, flags));
}

DLS_EXPORT cudaError_t
cudaEventDestroy(cudaEvent_t event)
{
    return FORWARD(cuEventDestroy(event));
}

DLS_EXPORT cudaError_t
cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return FORWARD(cuEventRecord(event, stream));
}

DLS_EXPORT cudaError_t
cudaEventQuery(cudaEvent_t event)
{
    return FORWARD(cuEventQuery(event));
}

DLS_EXPORT cudaError_t
cudaEventSynchronize(cudaEvent_t event)
{
    return FORWARD(cuEventSynchronize(event));
}

DLS_EXPORT cudaError_t
cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    return FORWARD(cuEventElapsedTime(milliseconds, start, end));
}

DLS_EXPORT cudaError_t
cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    return FORWARD(cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode));
}

DLS_EXPORT cudaError_t
cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    return FORWARD(cuStreamEndCapture(stream, graph));
}

DLS_EXPORT cudaError_t
cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    return FORWARD(cuStreamIsCapturing(stream, (void *)status));
}

DLS_EXPORT cudaError_t
cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    return FORWARD(cuThreadExchangeStreamCaptureMode((void *)mode));
}

DLS_EXPORT cudaError_t
cudaGraphDestroy(cudaGraph_t graph)
{
    return FORWARD(cuGraphDestroy(graph));
}

/* The interop structs have the same layout in both APIs. */
DLS_EXPORT cudaError_t
cudaImportExternalMemory(cudaExternalMemory_t *memory,
                         const struct cudaExternalMemoryHandleDesc *desc)
{
    return FORWARD(cuImportExternalMemory((void *)memory, (const void *)desc));
}

DLS_EXPORT cudaError_t
cudaExternalMemoryGetMappedBuffer(void **mapped, cudaExternalMemory_t memory,
                                  const struct cudaExternalMemoryBufferDesc *desc)
{
    return FORWARD(
        cuExternalMemoryGetMappedBuffer((void *)mapped, (void *)memory, (const void *)desc));
}

DLS_EXPORT cudaError_t
cudaDestroyExternalMemory(cudaExternalMemory_t memory)
{
    return FORWARD(cuDestroyExternalMemory((void *)memory));
}

DLS_EXPORT cudaError_t
cudaDeviceGetNvSciSyncAttributes(void *list, int device, int flags)
{
    return FORWARD(cuDeviceGetNvSciSyncAttributes(list, device, flags));
}

DLS_EXPORT cudaError_t
cudaImportExternalSemaphore(cudaExternalSemaphore_t *semaphore,
                            const struct cudaExternalSemaphoreHandleDesc *desc)
{
    return FORWARD(cuImportExternalSemaphore((void *)semaphore, (const void *)desc));
}

DLS_EXPORT cudaError_t
cudaSignalExternalSemaphoresAsync(const cudaExternalSemaphore_t *semaphores,
                                  const struct cudaExternalSemaphoreSignalParams *params,
                                  unsigned int count, cudaStream_t stream)
{
    return FORWARD(cuSignalExternalSemaphoresAsync((const void *)semaphores, (const void *)params,
                                                   count, stream));
}

DLS_EXPORT cudaError_t
cudaWaitExternalSemaphoresAsync(const cudaExternalSemaphore_t *semaphores,
                                const struct cudaExternalSemaphoreWaitParams *params,
                                unsigned int count, cudaStream_t stream)
{
    return FORWARD(cuWaitExternalSemaphoresAsync((const void *)semaphores, (const void *)params,
                                                 count, stream));
}

DLS_EXPORT cudaError_t
cudaDestroyExternalSemaphore(cudaExternalSemaphore_t semaphore)
{
    return FORWARD(cuDestroyExternalSemaphore((void *)semaphore));
}

/* The names of CUDA 11.2 to 12.9. */
#define RENAMED(name, params_type)                                                                 \
    DLS_EXPORT cudaError_t name##_v2(const cudaExternalSemaphore_t *semaphores,                    \
                                     const struct params_type *params, unsigned int count,         \
                                     cudaStream_t stream);                                         \
    DLS_EXPORT cudaError_t name##_v2(const cudaExternalSemaphore_t *semaphores,                    \
                                     const struct params_type *params, unsigned int count,         \
                                     cudaStream_t stream)                                          \
    {                                                                                              \
        return name(semaphores, params, count, stream);                                            \
    }
RENAMED(cudaSignalExternalSemaphoresAsync, cudaExternalSemaphoreSignalParams)
RENAMED(cudaWaitExternalSemaphoresAsync, cudaExternalSemaphoreWaitParams)

DLF_UNSUPPORTED(cudaCreateTextureObject, runtime_result)
DLF_UNSUPPORTED(cudaDestroyTextureObject, runtime_result)
DLF_UNSUPPORTED(cudaFreeAsync, runtime_result)
DLF_UNSUPPORTED(cudaFuncGetAttributes, runtime_result)
DLF_UNSUPPORTED(cudaFuncSetAttribute, runtime_result)
DLF_UNSUPPORTED(cudaGetDeviceProperties, runtime_result)
DLF_UNSUPPORTED(cudaGetDeviceProperties_v2, runtime_result)
DLF_UNSUPPORTED(cudaGetSymbolAddress, runtime_result)
DLF_UNSUPPORTED(cudaLaunchKernelExC, runtime_result)
DLF_UNSUPPORTED(cudaMallocAsync, runtime_result)
DLF_UNSUPPORTED(cudaMallocPitch, runtime_result)
DLF_UNSUPPORTED(cudaMemcpy2D, runtime_result)
DLF_UNSUPPORTED(cudaMemcpy2DAsync, runtime_result)
DLF_UNSUPPORTED(cudaMemcpyFromSymbol, runtime_result)
DLF_UNSUPPORTED(cudaMemcpyFromSymbolAsync, runtime_result)
DLF_UNSUPPORTED(cudaMemcpyToSymbol, runtime_result)
DLF_UNSUPPORTED(cudaMemcpyToSymbolAsync, runtime_result)
DLF_UNSUPPORTED(cudaMemPrefetchAsync, runtime_result)
DLF_UNSUPPORTED(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, runtime_result)
DLF_UNSUPPORTED(cudaPointerGetAttributes, runtime_result)
DLF_UNSUPPORTED(cudaSetDeviceFlags, runtime_result)
DLF_UNSUPPORTED(cudaStreamAttachMemAsync, runtime_result)
