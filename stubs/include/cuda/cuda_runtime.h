/* <cuda_runtime_api.h>, and the overloads that C++ programs expect. */
#if defined(__has_include_next) && !defined(DLASHIM_CUDA_SUBSET)
#pragma GCC system_header
#if __has_include_next(<cuda_runtime.h>)
#include_next <cuda_runtime.h>
#define DLASHIM_FOUND_CUDA_RUNTIME_H
#endif
#endif

#if !defined(DLASHIM_FOUND_CUDA_RUNTIME_H) && !defined(DLASHIM_SUBSET_CUDA_RUNTIME_H)
#define DLASHIM_SUBSET_CUDA_RUNTIME_H

/* Some programs count on these. */
#include <stdlib.h>
#include <string.h>
#ifdef __cplusplus
#include <utility>
#endif

#include "cuda_runtime_api.h"

/* Headers that are shared with kernels mark their functions with these. */
#ifndef __host__
#define __host__
#define __device__
#endif
#ifndef __forceinline__
#define __forceinline__ inline
#endif

#ifdef __cplusplus
template <class T>
inline cudaError_t
cudaMalloc(T **memory, size_t size)
{
    return cudaMalloc((void **)memory, size);
}

template <class T>
inline cudaError_t
cudaMallocManaged(T **memory, size_t size, unsigned int flags = cudaMemAttachGlobal)
{
    return cudaMallocManaged((void **)memory, size, flags);
}

template <class T>
inline cudaError_t
cudaHostAlloc(T **memory, size_t size, unsigned int flags)
{
    return cudaHostAlloc((void **)memory, size, flags);
}

template <class T>
inline cudaError_t
cudaMallocHost(T **memory, size_t size, unsigned int flags = 0)
{
    return cudaHostAlloc((void **)memory, size, flags);
}

template <class T>
inline cudaError_t
cudaHostGetDevicePointer(T **memory, void *host, unsigned int flags)
{
    return cudaHostGetDevicePointer((void **)memory, host, flags);
}

template <class T>
inline cudaError_t
cudaMallocPitch(T **memory, size_t *pitch, size_t width, size_t rows)
{
    return cudaMallocPitch((void **)memory, pitch, width, rows);
}

template <class T>
inline cudaError_t
cudaMallocAsync(T **memory, size_t size, cudaStream_t stream)
{
    return cudaMallocAsync((void **)memory, size, stream);
}

template <class T>
inline cudaError_t
cudaMallocFromPoolAsync(T **memory, size_t size, cudaMemPool_t pool, cudaStream_t stream)
{
    return cudaMallocFromPoolAsync((void **)memory, size, pool, stream);
}

template <class T>
inline cudaError_t
cudaMallocAsync(T **memory, size_t size, cudaMemPool_t pool, cudaStream_t stream)
{
    return cudaMallocFromPoolAsync((void **)memory, size, pool, stream);
}

inline cudaError_t
cudaEventCreate(cudaEvent_t *event, unsigned int flags)
{
    return cudaEventCreateWithFlags(event, flags);
}
#endif

#endif
