/* SPDX-License-Identifier: MIT */
/**
 * @file
 * The CUDA driver calls that a hybrid program needs, without linking to the driver or including its
 * header. The driver is loaded at the first such call.
 *
 * dlashim_cuX() is NVIDIA's cuX(), bound to the symbol whose ABI matches the prototype here, such
 * as cuMemAlloc_v2. Its parameters are that function's. Handles are the driver's own types, so they
 * mix freely with NVIDIA's headers and with the runtime.
 *
 * Each returns the driver's CUresult, or #DLASHIM_CUDA_NO_DRIVER or #DLASHIM_CUDA_NO_FUNCTION.
 *
 * @since 1.0
 */
#ifndef DLASHIM_CUDA_H
#define DLASHIM_CUDA_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DLASHIM_CUDA_NO_DRIVER 100   /**< CUDA_ERROR_NO_DEVICE: no driver was found. */
#define DLASHIM_CUDA_NOT_READY 600   /**< CUDA_ERROR_NOT_READY: the work has not ended. */
#define DLASHIM_CUDA_NO_FUNCTION 801 /**< CUDA_ERROR_NOT_SUPPORTED: the driver lacks the call. */

#define DLASHIM_CUDA_STREAM_NON_BLOCKING 1U  /**< CU_STREAM_NON_BLOCKING. */
#define DLASHIM_CUDA_EVENT_DISABLE_TIMING 2U /**< CU_EVENT_DISABLE_TIMING. */
#define DLASHIM_CUDA_CAPTURE_RELAXED 2       /**< The thread's calls spoil no graph capture. */

struct CUctx_st;
struct CUevent_st;
struct CUstream_st;

/** A CUdeviceptr. */
typedef unsigned long long dlashim_deviceptr;

/**
 * A CUhostFn.
 * @param data what was given with the function
 * @since 1.0
 */
typedef void (*dlashim_host_fn)(void *data);

/**
 * Looks for the driver if no call has yet, and prints nothing when there is none.
 * @return whether there is one
 * @since 1.0
 */
bool dlashim_cuda_available(void);

/**
 * @name Start-up and devices
 * @{
 */

/**
 * Calls cuInit().
 * @param flags its flags
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuInit(unsigned flags);

/**
 * Calls cuDriverGetVersion().
 * @param version the version
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuDriverGetVersion(int *version);

/**
 * Calls cuGetErrorName().
 * @param result a CUresult
 * @param name the name
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuGetErrorName(int result, const char **name);

/**
 * Calls cuGetErrorString().
 * @param result a CUresult
 * @param text its description
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuGetErrorString(int result, const char **text);

/**
 * Calls cuDeviceGet().
 * @param device the GPU
 * @param ordinal the GPU's number
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuDeviceGet(int *device, int ordinal);

/**
 * Calls cuDeviceGetCount().
 * @param count the number of GPUs
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuDeviceGetCount(int *count);

/**
 * Calls cuDeviceGetName().
 * @param name the name
 * @param size the size in bytes
 * @param device the GPU
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuDeviceGetName(char *name, int size, int device);

/**
 * Calls cuDeviceGetAttribute().
 * @param value the value
 * @param attribute which one
 * @param device the GPU
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuDeviceGetAttribute(int *value, int attribute, int device);

/** @} */

/**
 * @name Contexts
 * @{
 */

/**
 * Calls cuDevicePrimaryCtxRetain().
 * @param context the context
 * @param device the GPU
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuDevicePrimaryCtxRetain(struct CUctx_st **context, int device);

/**
 * Calls cuDevicePrimaryCtxRelease().
 * @param device the GPU
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuDevicePrimaryCtxRelease(int device);

/**
 * Calls cuCtxGetCurrent().
 * @param context the context
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuCtxGetCurrent(struct CUctx_st **context);

/**
 * Calls cuCtxSetCurrent().
 * @param context the context
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuCtxSetCurrent(struct CUctx_st *context);

/**
 * Calls cuCtxPushCurrent().
 * @param context the context
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuCtxPushCurrent(struct CUctx_st *context);

/**
 * Calls cuCtxPopCurrent().
 * @param context the context
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuCtxPopCurrent(struct CUctx_st **context);

/**
 * Calls cuCtxSynchronize().
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuCtxSynchronize(void);

/** @} */

/**
 * @name Memory
 * @{
 */

/**
 * Calls cuMemAlloc().
 * @param memory the memory
 * @param size the size in bytes
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemAlloc(dlashim_deviceptr *memory, size_t size);

/**
 * Calls cuMemFree().
 * @param memory the memory
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemFree(dlashim_deviceptr memory);

/**
 * Calls cuMemHostAlloc().
 * @param memory the memory
 * @param size the size in bytes
 * @param flags its flags
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemHostAlloc(void **memory, size_t size, unsigned flags);

/**
 * Calls cuMemFreeHost().
 * @param memory the memory
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemFreeHost(void *memory);

/**
 * Calls cuMemHostGetDevicePointer().
 * @param memory the memory
 * @param host the CPU's address
 * @param flags its flags
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemHostGetDevicePointer(dlashim_deviceptr *memory, void *host, unsigned flags);

/**
 * Calls cuMemGetAddressRange().
 * @param base the start
 * @param size the size in bytes
 * @param memory the memory
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemGetAddressRange(dlashim_deviceptr *base, size_t *size, dlashim_deviceptr memory);

/**
 * Calls cuPointerGetAttribute().
 * @param value the value
 * @param attribute which one
 * @param memory the memory
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuPointerGetAttribute(void *value, int attribute, dlashim_deviceptr memory);

/** @} */

/**
 * @name Copies
 * @{
 */

/**
 * Calls cuMemcpyHtoD().
 * @param to where to write
 * @param from where to read
 * @param size the size in bytes
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemcpyHtoD(dlashim_deviceptr to, const void *from, size_t size);

/**
 * Calls cuMemcpyDtoH().
 * @param to where to write
 * @param from where to read
 * @param size the size in bytes
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemcpyDtoH(void *to, dlashim_deviceptr from, size_t size);

/**
 * Calls cuMemcpyDtoD().
 * @param to where to write
 * @param from where to read
 * @param size the size in bytes
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemcpyDtoD(dlashim_deviceptr to, dlashim_deviceptr from, size_t size);

/**
 * Calls cuMemsetD8().
 * @param to where to write
 * @param value the value
 * @param size the size in bytes
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemsetD8(dlashim_deviceptr to, unsigned char value, size_t size);

/**
 * Calls cuMemcpyHtoDAsync().
 * @param to where to write
 * @param from where to read
 * @param size the size in bytes
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemcpyHtoDAsync(dlashim_deviceptr to, const void *from, size_t size,
                              struct CUstream_st *stream);

/**
 * Calls cuMemcpyDtoHAsync().
 * @param to where to write
 * @param from where to read
 * @param size the size in bytes
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemcpyDtoHAsync(void *to, dlashim_deviceptr from, size_t size,
                              struct CUstream_st *stream);

/**
 * Calls cuMemcpyDtoDAsync().
 * @param to where to write
 * @param from where to read
 * @param size the size in bytes
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemcpyDtoDAsync(dlashim_deviceptr to, dlashim_deviceptr from, size_t size,
                              struct CUstream_st *stream);

/**
 * Calls cuMemsetD8Async().
 * @param to where to write
 * @param value the value
 * @param size the size in bytes
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuMemsetD8Async(dlashim_deviceptr to, unsigned char value, size_t size,
                            struct CUstream_st *stream);

/** @} */

/**
 * @name Streams
 * @{
 */

/**
 * Calls cuStreamCreate().
 * @param stream the stream
 * @param flags its flags
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuStreamCreate(struct CUstream_st **stream, unsigned flags);

/**
 * Calls cuStreamDestroy().
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuStreamDestroy(struct CUstream_st *stream);

/**
 * Calls cuStreamQuery().
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuStreamQuery(struct CUstream_st *stream);

/**
 * Calls cuStreamSynchronize().
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuStreamSynchronize(struct CUstream_st *stream);

/**
 * Calls cuStreamWaitEvent().
 * @param stream the stream
 * @param event the event
 * @param flags its flags
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuStreamWaitEvent(struct CUstream_st *stream, struct CUevent_st *event, unsigned flags);

/**
 * Calls cuStreamIsCapturing().
 * @param stream the stream
 * @param status a CUstreamCaptureStatus
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuStreamIsCapturing(struct CUstream_st *stream, int *status);

/**
 * Calls cuThreadExchangeStreamCaptureMode().
 * @param mode the new mode, and then the old one
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuThreadExchangeStreamCaptureMode(int *mode);

/**
 * Calls cuLaunchHostFunc().
 * @param stream the stream
 * @param function the function
 * @param data is passed to it
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuLaunchHostFunc(struct CUstream_st *stream, dlashim_host_fn function, void *data);

/** @} */

/**
 * @name Events
 * @{
 */

/**
 * Calls cuEventCreate().
 * @param event the event
 * @param flags its flags
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuEventCreate(struct CUevent_st **event, unsigned flags);

/**
 * Calls cuEventDestroy().
 * @param event the event
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuEventDestroy(struct CUevent_st *event);

/**
 * Calls cuEventRecord().
 * @param event the event
 * @param stream the stream
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuEventRecord(struct CUevent_st *event, struct CUstream_st *stream);

/**
 * Calls cuEventQuery().
 * @param event the event
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuEventQuery(struct CUevent_st *event);

/**
 * Calls cuEventSynchronize().
 * @param event the event
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuEventSynchronize(struct CUevent_st *event);

/**
 * Calls cuEventElapsedTime().
 * @param milliseconds the time
 * @param start the earlier event
 * @param end the later event
 * @return a CUresult
 * @since 1.0
 */
int dlashim_cuEventElapsedTime(float *milliseconds, struct CUevent_st *start,
                               struct CUevent_st *end);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
