/*
 * Hybrid mode. On the task's own stream, its inputs are copied before it and its outputs after it,
 * and then an event marks the end. So whatever waits for the task waits for the copies too.
 */
#include "internal.h"

/* Between two looks at an event, in nanoseconds. To block on one would keep a lazy fake from being
 * so. */
#define PAUSE 250000

/* The memory is ours and only lent to CUDA, so that it outlives a context that the program resets.
 */
bool
open_hybrid(struct handle *handle)
{
    handle->is_pinned = call.cuMemHostRegister(handle->memory, handle->memory_size,
                                               CU_MEMHOSTREGISTER_PORTABLE) == CUDA_SUCCESS;
    return handle->is_pinned;
}

void
close_hybrid(struct handle *handle)
{
    ASIDE(handle);

    for (size_t i = 0; i < handle->slot_count; i++)
        if (handle->slots[i].event)
            call.cuEventDestroy(handle->slots[i].event);
    if (handle->is_pinned)
        call.cuMemHostUnregister(handle->memory);
}

/* Queues the copies of the tensors from `first` up to `end`. */
static bool
queue_copies(const struct slot *slot, uint32_t first, uint32_t end, CUstream stream)
{
    const cudlaModuleTensorDescriptor *tensors = slot->handle->network->facts.tensors;
    uint8_t *to = slot->bytes;

    for (uint32_t i = 0; i < end; to += padded_size(&tensors[i++]))
        if (i >= first && call.cuMemcpyAsync((uintptr_t)to, slot->buffers[i]->on_gpu,
                                             tensors[i].size, stream) != CUDA_SUCCESS)
            return false;
    return true;
}

/* cuDLA refuses a stream that is being captured, and our copies must not join its graph. */
static bool
can_mark(struct slot *slot, CUstream stream)
{
    ASIDE(slot->handle);
    CUstreamCaptureStatus capture;

    if (call.cuStreamIsCapturing(stream, &capture) != CUDA_SUCCESS ||
        capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return false;
    return slot->event || call.cuEventCreate(&slot->event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
}

static bool
copy_inputs(const struct slot *slot, CUstream stream)
{
    ASIDE(slot->handle);

    return queue_copies(slot, 0, slot->handle->network->facts.input_count, stream);
}

static bool
copy_outputs_and_mark(const struct slot *slot, CUstream stream)
{
    ASIDE(slot->handle);
    const struct recorded_loadable *facts = &slot->handle->network->facts;
    bool copies = slot->is_void || queue_copies(slot, facts->input_count, facts->count, stream);

    return call.cuEventRecord(slot->event, stream) == CUDA_SUCCESS && copies;
}

cudlaStatus
submit_hybrid(struct slot *slot, const cudlaTask *task, void *stream, uint32_t flags)
{
    bool has_mark = can_mark(slot, stream);
    bool has_inputs = has_mark && copy_inputs(slot, stream);
    cudlaStatus status = recorder.backend.SubmitTask(slot->handle->device, task, 1, stream, flags);

    slot->is_void = !has_inputs || status != cudlaSuccess;
    /* This fails if the task has failed already, which is for the watcher to find out. */
    slot->is_unmarked = has_mark && !copy_outputs_and_mark(slot, stream);
    if (!has_inputs && status == cudlaSuccess)
        drop_task(DROP_NO_MEANS);
    if (has_mark)
        make_pending(slot);
    else
        free_slot(slot);
    return status;
}

/* Returns false if its task has yet to end. */
static bool
collect_oldest(struct handle *handle, struct slot *slot)
{
    CUresult result = slot->is_unmarked ? CUDA_ERROR_UNKNOWN : call.cuEventQuery(slot->event);

    if (result == CUDA_ERROR_NOT_READY && !handle->is_closing)
        return false;
    handle->was_left_busy |= result == CUDA_ERROR_NOT_READY;
    slot->task.status = recorder.backend.GetLastError(handle->device);
    if (slot->task.status != cudlaSuccess || result == CUDA_SUCCESS)
        handle->status = slot->task.status;

    /* A failure shows on every event and on the handle, so it names a task only if that is alone.
     */
    bool is_alone = slot->task.number == handle->latest_task && !handle->has_failed;
    bool is_known = slot->task.status == cudlaSuccess ? result == CUDA_SUCCESS : is_alone;

    handle->has_failed |= slot->task.status != cudlaSuccess;
    end_oldest(handle, is_known && result != CUDA_ERROR_NOT_READY ? NOT_DROPPED : DROP_UNKNOWN_END);
    return true;
}

void
collect_hybrid(struct handle *handle, bool patiently)
{
    struct slot *slot;

    if (!oldest_pending(handle))
        return;

    ASIDE(handle);

    dls_mutex_lock(&handle->collecting);
    while ((slot = oldest_pending(handle)) && collect_oldest(handle, slot))
        continue;
    dls_mutex_unlock(&handle->collecting);
    if (slot && patiently)
        dls_sleep(PAUSE);
}
