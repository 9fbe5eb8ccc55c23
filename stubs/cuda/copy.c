/* Copies and fills, in stream order. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

enum {
    ANYWHERE = 0,
    TO_CUDA = 1,
    FROM_CUDA = 2
};

struct transfer {
    struct dlf_work work;
    uint8_t *to;
    const uint8_t *from; /* NULL for a fill */
    size_t size;
    uint32_t pattern;
    struct dlf_block *blocks[2]; /* held; NULL for pageable memory */
    uint8_t staged[];
};

static void
run(struct dlf_work *work)
{
    struct transfer *transfer = (struct transfer *)work;
    size_t whole = transfer->size / 4 * 4;

    if (!transfer->to)
        return;
    if (transfer->from) {
        memmove(transfer->to, transfer->from, transfer->size);
        return;
    }
    for (size_t at = 0; at < whole; at += 4)
        memcpy(transfer->to + at, &transfer->pattern, 4);
    memcpy(transfer->to + whole, &transfer->pattern, transfer->size - whole);
}

static void
end(struct dlf_work *work)
{
    dlf_unref(((struct transfer *)work)->blocks[0]);
    dlf_unref(((struct transfer *)work)->blocks[1]);
}

static const struct dlf_work_type transfer_type = {.noun = "a copy", .run = run, .end = end};

/* The range that holds the bytes, or NULL for pageable memory. Refuses like dlf_require(). */
static const struct dlf_range *
locate(uintptr_t address, size_t size, bool must_be_cuda, const char *role, int *status)
{
    const struct dlf_range *range = dlf_range_at(address);

    if (*status || !size)
        return NULL;
    if (range && !dlf_block_holds(range->block, address, size))
        *status = dlf_refuse(
            CUDA_ERROR_INVALID_VALUE, MSG_BUFFER_TOO_SMALL,
            "the %s needs %zu bytes, but its allocation has %zu from there; allocate more", role,
            size, (size_t)((uintptr_t)range->block->bytes + range->block->size - address));
    else if (!range && (must_be_cuda || !address || dlf_is_token(address)))
        *status = dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                             "the %s, %p, is not live CUDA memory; %s", role, (void *)address,
                             dlf_is_token(address)
                                 ? "pass the pointer that CUDA gave, not the one that cuDLA did"
                                 : "check the copy's direction, and that it has not been freed");
    return range;
}

static struct transfer *
transfer_new(uintptr_t to, const struct dlf_range *target, size_t size, size_t staged)
{
    struct transfer *transfer =
        staged < DLF_MEMORY_TOTAL ? malloc(sizeof(*transfer) + staged) : NULL;

    if (transfer)
        *transfer = (struct transfer){.work.type = &transfer_type,
                                      .to = (uint8_t *)to,
                                      .size = size,
                                      .blocks[0] = dlf_ref(target ? target->block : NULL)};
    return transfer;
}

/*
 * On an idle stream the caller can do the work. That saves a blocking call two changes of thread,
 * and lets a lazy task that comes next begin, and poison its outputs, as it is submitted.
 */
static void
queue(struct stream *stream, struct transfer *transfer, bool blocks)
{
    if (!stream->queue.head && (blocks || dlf_state()->options.lazy))
        dlf_run_here(&stream->queue, &transfer->work);
    else
        dlf_push(&stream->queue, &transfer->work);
}

/* A copy that outlives a failed wait must not write to memory that the program has left. */
static int
wait_for(struct stream *stream, struct transfer *transfer)
{
    struct dlf_point done = {dlf_ref(&stream->queue.timeline), stream->queue.timeline.promised + 1};

    queue(stream, transfer, true);

    int status = wait_in(stream->context, done, true);

    if (!dlf_reached(done))
        transfer->to = NULL;
    dlf_unref(done.timeline);
    return status;
}

static int
copy(const char *call, uintptr_t to, uintptr_t from, size_t size, unsigned sides, CUstream handle,
     bool asynchronous)
{
    DLF_SCOPE int status = driver_begin(call, true);
    const struct dlf_range *target = locate(to, size, sides & TO_CUDA, "target", &status);
    const struct dlf_range *source = locate(from, size, sides & FROM_CUDA, "source", &status);
    struct stream *stream = stream_for_work(handle, &status);

    if (!stream || !size)
        return status;

    /* As in CUDA: a pageable source is staged now, and a pageable target is filled on return. */
    bool on_device = target && source && !dlf_is_pinned(target) && !dlf_is_pinned(source);
    bool blocks = !target || (!asynchronous && !on_device);
    struct transfer *transfer = transfer_new(to, target, size, source || blocks ? 0 : size);

    if (!transfer)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    transfer->blocks[1] = dlf_ref(source ? source->block : NULL);
    transfer->from =
        source || blocks ? (const void *)from : memcpy(transfer->staged, (const void *)from, size);
    if (blocks)
        return wait_for(stream, transfer);
    queue(stream, transfer, false);
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy(__func__, to, from, size, ANYWHERE, NULL, false);
}
DLS_EXPORT CUresult
cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    return copy(__func__, to, (uintptr_t)from, size, TO_CUDA, NULL, false);
}
DLS_EXPORT CUresult
cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    return copy(__func__, (uintptr_t)to, from, size, FROM_CUDA, NULL, false);
}
DLS_EXPORT CUresult
cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy(__func__, to, from, size, TO_CUDA | FROM_CUDA, NULL, false);
}
DLS_EXPORT CUresult
cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(__func__, to, from, size, ANYWHERE, stream, true);
}
DLS_EXPORT CUresult
cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy(__func__, to, (uintptr_t)from, size, TO_CUDA, stream, true);
}
DLS_EXPORT CUresult
cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(__func__, (uintptr_t)to, from, size, FROM_CUDA, stream, true);
}
DLS_EXPORT CUresult
cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy(__func__, to, from, size, TO_CUDA | FROM_CUDA, stream, true);
}

static int
fill(const char *call, uintptr_t to, uint32_t pattern, size_t count, size_t element,
     CUstream handle, bool asynchronous)
{
    DLF_SCOPE int status = driver_begin(call, count <= SIZE_MAX / element && to % element == 0);
    const struct dlf_range *target = locate(to, count * element, true, "target", &status);
    struct stream *stream = stream_for_work(handle, &status);

    if (!stream || !target)
        return status;

    struct transfer *transfer = transfer_new(to, target, count * element, 0);

    if (!transfer)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    transfer->pattern = pattern;
    /* Even the plain call is asynchronous, unless the host can see the memory. */
    if (!asynchronous && dlf_is_pinned(target))
        return wait_for(stream, transfer);
    queue(stream, transfer, false);
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count)
{
    return fill(__func__, to, value * 0x01010101U, count, 1, NULL, false);
}
DLS_EXPORT CUresult
cuMemsetD32(CUdeviceptr to, unsigned int value, size_t count)
{
    return fill(__func__, to, value, count, 4, NULL, false);
}
DLS_EXPORT CUresult
cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    return fill(__func__, to, value * 0x01010101U, count, 1, stream, true);
}
DLS_EXPORT CUresult
cuMemsetD32Async(CUdeviceptr to, unsigned int value, size_t count, CUstream stream)
{
    return fill(__func__, to, value, count, 4, stream, true);
}
