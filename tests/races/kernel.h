/* Work that shows its bytes only once it has run, as a kernel does, with no need for any PTX. */
#pragma once

#include "races/races.h"
#include "scene.h"

/* A kernel touches whole grains of its buffer: those that have a bit in `grains`. */
#define GRAIN ((size_t)512)

struct kernel_access {
    const uint8_t *buffer; /* CUDA's address of its start */
    uint64_t grains;
    bool writes, is_atomic;
};

/* The caller of these two holds the fakes' lock. */
struct dlf_queue *kernel_queue(cudaStream_t stream);
struct dlf_work *kernel_new(struct kernel_access access);

/*
 * Returns 0 or a status, and changes no memory. Reports must name its caller. Where they have
 * lines, its prefix sees to that, and where they have only addresses, its being inlined.
 */
static inline __attribute__((always_inline)) int
dlashim_test_launch(struct kernel_access access, cudaStream_t stream)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);
    struct dlf_queue *queue = kernel_queue(stream);

    if (!queue)
        return cudaErrorUnknown;

    struct dlf_work *work = kernel_new(access);

    dlf_declare_later(work, (const void *)&access.buffer, sizeof(access.buffer));
    dlf_push(queue, work);
    return status;
}

/* Waits for the stream as the shim's checks would, so that the program learns nothing. */
void kernel_observe_stream(cudaStream_t stream, uint64_t place);
/* How much work the stream has been given so far. */
uint64_t kernel_stream_place(cudaStream_t stream);
