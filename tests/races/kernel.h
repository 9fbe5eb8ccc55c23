/* Work that shows its bytes only once it has run, as a kernel does, with no need for any PTX. */
#pragma once

#include "scene.h"

/* A kernel touches whole grains of its buffer: those that have a bit in `grains`. */
#define GRAIN ((size_t)512)

struct kernel_access {
    const uint8_t *buffer; /* CUDA's address of its start */
    uint64_t grains;
    bool writes, is_atomic;
};

/* Returns 0 or a status, and changes no memory. Its prefix keeps it out of the stacks in reports.
 */
int dlashim_test_launch(struct kernel_access access, cudaStream_t stream);
/* Waits for the stream as the shim's checks would, so that the program learns nothing. */
void kernel_observe_stream(cudaStream_t stream, uint64_t place);
/* How much work the stream has been given so far. */
uint64_t kernel_stream_place(cudaStream_t stream);
