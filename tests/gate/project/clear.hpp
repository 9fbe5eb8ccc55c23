/* A helper that is inlined, so that only the debugging information has its callers' lines. */
#pragma once

#include <cuda_runtime_api.h>

inline void
clear(void *memory, cudaStream_t stream)
{
    if (cudaMemsetAsync(memory, 0, 4096, stream) != cudaSuccess)
        __builtin_trap();
}
