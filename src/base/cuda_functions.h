/* SPDX-License-Identifier: MIT */
/* The CUDA driver's functions, and how to find the driver. The fake DLA shares this. */
#pragma once

#include <dlashim/cuda.h>

#include "search.h"

/*
 * X(name, symbol, parameters, arguments). One name has had several ABIs, and a plain name gives the
 * oldest, so each entry spells out the symbol that has these parameters.
 */
/* clang-format off */
#define DLS_CUDA_FUNCTIONS(X) \
    X(cuInit, "cuInit", (unsigned flags), (flags)) \
    X(cuDriverGetVersion, "cuDriverGetVersion", (int *version), (version)) \
    X(cuGetErrorName, "cuGetErrorName", (int result, const char **name), (result, name)) \
    X(cuGetErrorString, "cuGetErrorString", (int result, const char **text), (result, text)) \
    X(cuDeviceGet, "cuDeviceGet", (int *device, int ordinal), (device, ordinal)) \
    X(cuDeviceGetCount, "cuDeviceGetCount", (int *count), (count)) \
    X(cuDeviceGetName, "cuDeviceGetName", \
      (char *name, int size, int device), (name, size, device)) \
    X(cuDeviceGetAttribute, "cuDeviceGetAttribute", \
      (int *value, int attribute, int device), (value, attribute, device)) \
    X(cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain", \
      (struct CUctx_st **context, int device), (context, device)) \
    X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2", (int device), (device)) \
    X(cuCtxGetCurrent, "cuCtxGetCurrent", (struct CUctx_st **context), (context)) \
    X(cuCtxSetCurrent, "cuCtxSetCurrent", (struct CUctx_st *context), (context)) \
    X(cuCtxPushCurrent, "cuCtxPushCurrent_v2", (struct CUctx_st *context), (context)) \
    X(cuCtxPopCurrent, "cuCtxPopCurrent_v2", (struct CUctx_st **context), (context)) \
    X(cuCtxSynchronize, "cuCtxSynchronize", (void), ()) \
    X(cuMemAlloc, "cuMemAlloc_v2", (dlashim_deviceptr *memory, size_t size), (memory, size)) \
    X(cuMemFree, "cuMemFree_v2", (dlashim_deviceptr memory), (memory)) \
    X(cuMemHostAlloc, "cuMemHostAlloc", \
      (void **memory, size_t size, unsigned flags), (memory, size, flags)) \
    X(cuMemFreeHost, "cuMemFreeHost", (void *memory), (memory)) \
    X(cuMemHostGetDevicePointer, "cuMemHostGetDevicePointer_v2", \
      (dlashim_deviceptr *memory, void *host, unsigned flags), (memory, host, flags)) \
    X(cuMemGetAddressRange, "cuMemGetAddressRange_v2", \
      (dlashim_deviceptr *base, size_t *size, dlashim_deviceptr memory), (base, size, memory)) \
    X(cuPointerGetAttribute, "cuPointerGetAttribute", \
      (void *value, int attribute, dlashim_deviceptr memory), (value, attribute, memory)) \
    X(cuMemcpyHtoD, "cuMemcpyHtoD_v2", \
      (dlashim_deviceptr to, const void *from, size_t size), (to, from, size)) \
    X(cuMemcpyDtoH, "cuMemcpyDtoH_v2", \
      (void *to, dlashim_deviceptr from, size_t size), (to, from, size)) \
    X(cuMemcpyDtoD, "cuMemcpyDtoD_v2", \
      (dlashim_deviceptr to, dlashim_deviceptr from, size_t size), (to, from, size)) \
    X(cuMemsetD8, "cuMemsetD8_v2", \
      (dlashim_deviceptr to, unsigned char value, size_t size), (to, value, size)) \
    X(cuMemcpyHtoDAsync, "cuMemcpyHtoDAsync_v2", \
      (dlashim_deviceptr to, const void *from, size_t size, struct CUstream_st *stream), \
      (to, from, size, stream)) \
    X(cuMemcpyDtoHAsync, "cuMemcpyDtoHAsync_v2", \
      (void *to, dlashim_deviceptr from, size_t size, struct CUstream_st *stream), \
      (to, from, size, stream)) \
    X(cuMemcpyDtoDAsync, "cuMemcpyDtoDAsync_v2", \
      (dlashim_deviceptr to, dlashim_deviceptr from, size_t size, struct CUstream_st *stream), \
      (to, from, size, stream)) \
    X(cuMemsetD8Async, "cuMemsetD8Async", \
      (dlashim_deviceptr to, unsigned char value, size_t size, struct CUstream_st *stream), \
      (to, value, size, stream)) \
    X(cuStreamCreate, "cuStreamCreate", \
      (struct CUstream_st **stream, unsigned flags), (stream, flags)) \
    X(cuStreamDestroy, "cuStreamDestroy_v2", (struct CUstream_st *stream), (stream)) \
    X(cuStreamQuery, "cuStreamQuery", (struct CUstream_st *stream), (stream)) \
    X(cuStreamSynchronize, "cuStreamSynchronize", (struct CUstream_st *stream), (stream)) \
    X(cuStreamWaitEvent, "cuStreamWaitEvent", \
      (struct CUstream_st *stream, struct CUevent_st *event, unsigned flags), \
      (stream, event, flags)) \
    X(cuStreamIsCapturing, "cuStreamIsCapturing", \
      (struct CUstream_st *stream, int *status), (stream, status)) \
    X(cuThreadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode", (int *mode), (mode)) \
    X(cuLaunchHostFunc, "cuLaunchHostFunc", \
      (struct CUstream_st *stream, dlashim_host_fn function, void *data), \
      (stream, function, data)) \
    X(cuEventCreate, "cuEventCreate", (struct CUevent_st **event, unsigned flags), (event, flags)) \
    X(cuEventDestroy, "cuEventDestroy_v2", (struct CUevent_st *event), (event)) \
    X(cuEventRecord, "cuEventRecord", \
      (struct CUevent_st *event, struct CUstream_st *stream), (event, stream)) \
    X(cuEventQuery, "cuEventQuery", (struct CUevent_st *event), (event)) \
    X(cuEventSynchronize, "cuEventSynchronize", (struct CUevent_st *event), (event)) \
    X(cuEventElapsedTime, "cuEventElapsedTime", \
      (float *milliseconds, struct CUevent_st *start, struct CUevent_st *end), \
      (milliseconds, start, end))
/* clang-format on */

struct dls_cuda {
#define X(name, symbol, parameters, arguments) int(*name) parameters;
    DLS_CUDA_FUNCTIONS(X)
#undef X
};

/* Only our fake driver exports this. */
#define DLS_FAKE_CUDA_MARKER "dlafake_cuda_channel"

/* A dls_judge_fn that refuses the toolkit's link stub. */
dlashim_fate dls_cuda_judge(struct dls_search *search, void *library, const char **reason);

/* Fills in `table`. What the chosen library lacks is NULL, and is noted in the search. */
void dls_cuda_resolve(struct dls_search *search, struct dls_cuda *table);
