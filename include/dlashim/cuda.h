/* SPDX-License-Identifier: MIT */
/*
 * The CUDA driver calls that a hybrid program needs, without linking to the driver or including
 * its header. dlashim_cuX() is cuX(): the driver is loaded at the first such call, and each name is
 * bound to the symbol whose ABI matches the prototype here.
 *
 * Each returns a CUresult. Handles are the driver's own types, so they mix freely with <cuda.h> and
 * with the runtime.
 */
#ifndef DLASHIM_CUDA_H
#define DLASHIM_CUDA_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DLASHIM_CUDA_NO_DRIVER 100   /* CUDA_ERROR_NO_DEVICE: no driver was found */
#define DLASHIM_CUDA_NOT_READY 600   /* CUDA_ERROR_NOT_READY */
#define DLASHIM_CUDA_NO_FUNCTION 801 /* CUDA_ERROR_NOT_SUPPORTED: the driver lacks the call */

#define DLASHIM_CUDA_STREAM_NON_BLOCKING 1U
#define DLASHIM_CUDA_EVENT_DISABLE_TIMING 2U
#define DLASHIM_CUDA_CAPTURE_RELAXED 2 /* the thread's calls then spoil no graph capture */

struct CUctx_st;
struct CUevent_st;
struct CUstream_st;
typedef unsigned long long dlashim_deviceptr;
typedef void (*dlashim_host_fn)(void *data);

/* Looks for the driver if no call has yet, and prints nothing when there is none. */
bool dlashim_cuda_available(void);

/* Start-up and devices */
int dlashim_cuInit(unsigned flags);
int dlashim_cuDriverGetVersion(int *version);
int dlashim_cuGetErrorName(int result, const char **name);
int dlashim_cuGetErrorString(int result, const char **text);
int dlashim_cuDeviceGet(int *device, int ordinal);
int dlashim_cuDeviceGetCount(int *count);
int dlashim_cuDeviceGetName(char *name, int size, int device);
int dlashim_cuDeviceGetAttribute(int *value, int attribute, int device);

/* Contexts */
int dlashim_cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device);
int dlashim_cuDevicePrimaryCtxRelease(int device);
int dlashim_cuCtxGetCurrent(struct CUctx_st **context);
int dlashim_cuCtxSetCurrent(struct CUctx_st *context);
int dlashim_cuCtxPushCurrent(struct CUctx_st *context);
int dlashim_cuCtxPopCurrent(struct CUctx_st **context);
int dlashim_cuCtxSynchronize(void);

/* Memory */
int dlashim_cuMemAlloc(dlashim_deviceptr *memory, size_t size);
int dlashim_cuMemFree(dlashim_deviceptr memory);
int dlashim_cuMemHostAlloc(void **memory, size_t size, unsigned flags);
int dlashim_cuMemFreeHost(void *memory);
int dlashim_cuMemHostGetDevicePointer(dlashim_deviceptr *memory, void *host, unsigned flags);
int dlashim_cuMemGetAddressRange(dlashim_deviceptr *base, size_t *size, dlashim_deviceptr memory);
int dlashim_cuPointerGetAttribute(void *value, int attribute, dlashim_deviceptr memory);

/* Copies */
int dlashim_cuMemcpyHtoD(dlashim_deviceptr to, const void *from, size_t size);
int dlashim_cuMemcpyDtoH(void *to, dlashim_deviceptr from, size_t size);
int dlashim_cuMemcpyDtoD(dlashim_deviceptr to, dlashim_deviceptr from, size_t size);
int dlashim_cuMemsetD8(dlashim_deviceptr to, unsigned char value, size_t size);
int dlashim_cuMemcpyHtoDAsync(dlashim_deviceptr to, const void *from, size_t size,
                              struct CUstream_st *stream);
int dlashim_cuMemcpyDtoHAsync(void *to, dlashim_deviceptr from, size_t size,
                              struct CUstream_st *stream);
int dlashim_cuMemcpyDtoDAsync(dlashim_deviceptr to, dlashim_deviceptr from, size_t size,
                              struct CUstream_st *stream);
int dlashim_cuMemsetD8Async(dlashim_deviceptr to, unsigned char value, size_t size,
                            struct CUstream_st *stream);

/* Streams */
int dlashim_cuStreamCreate(struct CUstream_st **stream, unsigned flags);
int dlashim_cuStreamDestroy(struct CUstream_st *stream);
int dlashim_cuStreamQuery(struct CUstream_st *stream);
int dlashim_cuStreamSynchronize(struct CUstream_st *stream);
int dlashim_cuStreamWaitEvent(struct CUstream_st *stream, struct CUevent_st *event, unsigned flags);
int dlashim_cuStreamIsCapturing(struct CUstream_st *stream, int *status);
int dlashim_cuThreadExchangeStreamCaptureMode(int *mode);
int dlashim_cuLaunchHostFunc(struct CUstream_st *stream, dlashim_host_fn function, void *data);

/* Events */
int dlashim_cuEventCreate(struct CUevent_st **event, unsigned flags);
int dlashim_cuEventDestroy(struct CUevent_st *event);
int dlashim_cuEventRecord(struct CUevent_st *event, struct CUstream_st *stream);
int dlashim_cuEventQuery(struct CUevent_st *event);
int dlashim_cuEventSynchronize(struct CUevent_st *event);
int dlashim_cuEventElapsedTime(float *milliseconds, struct CUevent_st *start,
                               struct CUevent_st *end);

#ifdef __cplusplus
}
#endif

#endif
