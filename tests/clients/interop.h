/* NvSci objects that CUDA shares with the DLA. The caller releases whatever these return. */
#pragma once

#include "rig.h"

/* A raw buffer with a GPU id, and with neither an alignment nor CPU access. */
NvSciBufObj interop_new_buffer(NvSciBufModule module, uint64_t size);
/* Returns the mapping. */
void *interop_map(NvSciBufObj object, uint64_t size, cudaExternalMemory_t *memory);

enum interop_flags {
    CUDA_TO_DLA = 0,
    DLA_TO_CUDA = 1,
    CUDA_ASKS_FOR_DETERMINISM = 2,
    DLA_ASKS_FOR_DETERMINISM = 4,
};

NvSciSyncObj interop_new_sync(NvSciSyncModule module, unsigned flags);
cudaExternalSemaphore_t interop_import_sync(NvSciSyncObj object);
cudaError_t interop_signal(cudaExternalSemaphore_t semaphore, NvSciSyncFence *fence,
                           cudaStream_t stream);
cudaError_t interop_wait(cudaExternalSemaphore_t semaphore, NvSciSyncFence *fence,
                         cudaStream_t stream);
