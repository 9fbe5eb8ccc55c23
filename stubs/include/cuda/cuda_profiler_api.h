/* The calls that start and stop a profiler. On dlashim's fake they do nothing. */
#if defined(__has_include_next) && !defined(DLASHIM_CUDA_SUBSET)
#pragma GCC system_header
#if __has_include_next(<cuda_profiler_api.h>)
#include_next <cuda_profiler_api.h>
#define DLASHIM_FOUND_CUDA_PROFILER_API_H
#endif
#endif

#if !defined(DLASHIM_FOUND_CUDA_PROFILER_API_H) && !defined(DLASHIM_SUBSET_CUDA_PROFILER_API_H)
#define DLASHIM_SUBSET_CUDA_PROFILER_API_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

#ifdef __cplusplus
}
#endif

#endif
