#include "kernel.h"

#include <stdlib.h>

#include <cuda.h>

#include "cuda/channel.h"
#include "races/races.h"
#include "races/registry.h"

const struct dlf_channel *dlafake_cuda_channel(void);

struct kernel {
    struct dlf_work work;
    struct kernel_access access;
    struct dlf_block *block; /* held */
};

static bool
next_run(const void *footprint, uint64_t from, struct dlf_bytes *run)
{
    uint64_t grains = *(const uint64_t *)footprint;
    uint64_t grain = from / GRAIN;

    while (grain < 64 && !(grains >> grain & 1))
        grain++;
    run->begin = grain * GRAIN > from ? grain * GRAIN : from;
    while (grain < 64 && grains >> grain & 1)
        grain++;
    run->end = grain * GRAIN;
    return run->begin < run->end;
}

static void
run(struct dlf_work *work)
{
    (void)work;
}

static void
report(const struct dlf_work *work)
{
    static const struct dlf_footprint_type type = {.next_run = next_run, .free = free};
    static const enum dlf_mode modes[2][2] = {{DLF_READ, DLF_WRITE},
                                              {DLF_ATOMIC_READ, DLF_ATOMIC_WRITE}};
    struct kernel *kernel = (struct kernel *)work;
    uint64_t grains = kernel->access.grains;
    uint64_t *footprint = malloc(sizeof(*footprint));
    struct dlf_access access = {
        .block = kernel->block,
        .mode = modes[kernel->access.is_atomic][kernel->access.writes],
        .offset = (size_t)__builtin_ctzll(grains) * GRAIN,
        .type = &type,
        .footprint = footprint,
        .name = "resize",
    };

    if (!footprint)
        abort();
    *footprint = grains;
    access.size = (size_t)(64 - __builtin_clzll(grains)) * GRAIN - access.offset;
    dlf_declare(&kernel->work, &access);
}

static void
end(struct dlf_work *work)
{
    dlf_unref(((struct kernel *)work)->block);
}

struct dlf_queue *
kernel_queue(cudaStream_t stream)
{
    CUcontext context = NULL;

    cuCtxGetCurrent(&context);
    return dlafake_cuda_channel()->queue_of(context, stream);
}

struct dlf_work *
kernel_new(struct kernel_access access)
{
    static const struct dlf_work_type type = {
        .noun = "a kernel", .kind = DLF_KERNEL, .run = run, .report = report, .end = end};
    struct kernel *kernel = malloc(sizeof(*kernel));

    if (!kernel)
        abort();
    *kernel = (struct kernel){.work.type = &type,
                              .access = access,
                              .block = dlf_ref(dlf_range_at((uintptr_t)access.buffer)->block)};
    return &kernel->work;
}

uint64_t
kernel_stream_place(cudaStream_t stream)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return dlf_tail(dlf_lookup(stream, DLF_STREAM)).value;
}

void
kernel_observe_stream(cudaStream_t stream, uint64_t place)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dlf_thread()->observing = true;
    dlf_wait((struct dlf_point){dlf_lookup(stream, DLF_STREAM), place}, -1);
    dlf_thread()->observing = false;
}
