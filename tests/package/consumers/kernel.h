#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Queues a kernel that adds `amount` to each byte. */
cudaError_t add(void *bytes, size_t size, unsigned char amount, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
