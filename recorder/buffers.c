/*
 * The program's buffers, and how the recorder reads them.
 *
 * An NvSciBuf may be closed to the CPU. Such a one is imported into CUDA, and copied from there.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

static void
release_buffer(const struct handle *handle, struct buffer *buffer)
{
    if (!buffer)
        return;
    dls_mutex_lock(&recorder.lock);

    bool is_unused = --buffer->refs == 0;

    dls_mutex_unlock(&recorder.lock);
    if (!is_unused)
        return;

    ASIDE(handle);

    if (buffer->import && buffer->on_gpu)
        call.cuMemFree(buffer->on_gpu);
    if (buffer->import)
        call.cuDestroyExternalMemory(buffer->import);
    if (buffer->object)
        call.NvSciBufObjFree(buffer->object);
    free(buffer);
}

/* Takes over `buffer`. Short of memory it is left out, and the tasks that use it are dropped. */
static void
add_buffer(struct handle *handle, const void *address, struct buffer *buffer)
{
    buffer->refs = 1;
    dls_mutex_lock(&recorder.lock);
    if (dls_map_reserve(&handle->buffers))
        buffer = dls_map_put(&handle->buffers, (uintptr_t)address, buffer);
    dls_mutex_unlock(&recorder.lock);
    release_buffer(handle, buffer);
}

void
add_cuda_buffer(struct handle *handle, const void *address, const void *memory, uint64_t size)
{
    struct buffer *buffer = calloc(1, sizeof(*buffer));

    if (!buffer)
        return;
    buffer->size = size;
    buffer->on_gpu = (uintptr_t)memory;
    add_buffer(handle, address, buffer);
}

/* ---- Reading through CUDA ---- */

static bool
retain_context(struct handle *handle)
{
    CUdevice gpu;
    CUcontext context;

    if (!load_interop() || call.cuInit(0) != CUDA_SUCCESS ||
        call.cuDeviceGet(&gpu, 0) != CUDA_SUCCESS ||
        call.cuDevicePrimaryCtxRetain(&context, gpu) != CUDA_SUCCESS)
        return false;
    handle->relay.gpu = gpu;
    handle->context = context;
    return true;
}

/* It is tried only once. The caller holds the handle's `submitting`. */
static bool
open_gpu_reader(struct handle *handle)
{
    struct relay *relay = &handle->relay;

    if (handle->context || !retain_context(handle))
        return relay->readable_in_cuda != NULL;

    ASIDE(handle);

    if (call.cuStreamCreate(&relay->stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS ||
        !make_sync_object(relay, THE_CPU, THE_GPU, &relay->readable))
        return false;

    const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC desc = {
        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_NVSCISYNC,
        .handle.nvSciSyncObj = relay->readable,
    };

    return call.cuImportExternalSemaphore(&relay->readable_in_cuda, &desc) == CUDA_SUCCESS;
}

void
close_gpu_reader(struct handle *handle)
{
    struct relay *relay = &handle->relay;

    if (!handle->context)
        return;

    struct aside aside = begin_aside(handle);

    if (relay->readable_in_cuda)
        call.cuDestroyExternalSemaphore(relay->readable_in_cuda);
    if (relay->readable)
        call.NvSciSyncObjFree(relay->readable);
    if (relay->stream)
        call.cuStreamDestroy(relay->stream);
    end_aside(&aside);
    call.cuDevicePrimaryCtxRelease(relay->gpu);
}

static void
map_on_gpu(const struct handle *handle, struct buffer *buffer)
{
    ASIDE(handle);
    const CUDA_EXTERNAL_MEMORY_HANDLE_DESC desc = {
        .type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF,
        .handle.nvSciBufObject = buffer->object,
        .size = buffer->size,
    };
    const CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole = {.size = buffer->size};

    if (call.cuImportExternalMemory(&buffer->import, &desc) == CUDA_SUCCESS)
        call.cuExternalMemoryGetMappedBuffer(&buffer->on_gpu, buffer->import, &whole);
}

/* Only a wait for a semaphore makes CUDA's caches agree with what the DLA has written. */
static bool
refresh_gpu(const struct relay *relay)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait = {.params.nvSciSync.fence = &fence};
    bool waits = call.NvSciSyncObjGenerateFence(relay->readable, &fence) == NvSciError_Success &&
                 call.NvSciSyncObjSignal(relay->readable) == NvSciError_Success &&
                 call.cuWaitExternalSemaphoresAsync(&relay->readable_in_cuda, &wait, 1,
                                                    relay->stream) == CUDA_SUCCESS;

    call.NvSciSyncFenceClear(&fence);
    return waits;
}

static bool
copy_buffer(const struct relay *relay, const struct buffer *buffer, void *to, size_t size)
{
    if (!buffer->on_cpu)
        return refresh_gpu(relay) &&
               call.cuMemcpyDtoHAsync(to, buffer->on_gpu, size, relay->stream) == CUDA_SUCCESS &&
               call.cuStreamSynchronize(relay->stream) == CUDA_SUCCESS;
    /* This does nothing to a buffer that the CPU does not cache. */
    if (call.NvSciBufObjFlushCpuCacheRange(buffer->object, 0, size) != NvSciError_Success)
        return false;
    memcpy(to, buffer->on_cpu, size);
    return true;
}

bool
copy_buffers(struct slot *slot, uint32_t count)
{
    ASIDE(slot->handle);
    const cudlaModuleTensorDescriptor *tensors = slot->handle->network->facts.tensors;
    uint8_t *to = slot->bytes;

    for (uint32_t i = 0; i < count; to += padded_size(&tensors[i++]))
        if (!copy_buffer(&slot->handle->relay, slot->buffers[i], to, tensors[i].size))
            return false;
    return true;
}

/* ---- Buffers and tasks ---- */

void
add_nvsci_buffer(struct handle *handle, const void *address,
                 const cudlaExternalMemoryHandleDesc *from)
{
    ASIDE(NULL);
    struct buffer *buffer = calloc(1, sizeof(*buffer));

    /* The program may free its own reference while the import lasts. */
    if (!buffer || call.NvSciBufObjDup((NvSciBufObj)from->extBufObject, &buffer->object) !=
                       NvSciError_Success) {
        free(buffer);
        return;
    }
    buffer->size = from->size;
    if (call.NvSciBufObjGetConstCpuPtr(buffer->object, &buffer->on_cpu) != NvSciError_Success) {
        buffer->on_cpu = NULL;
        dls_mutex_lock(&handle->submitting);
        if (open_gpu_reader(handle))
            map_on_gpu(handle, buffer);
        dls_mutex_unlock(&handle->submitting);
    }
    add_buffer(handle, address, buffer);
}

void
remove_buffer(struct handle *handle, const void *address)
{
    dls_mutex_lock(&recorder.lock);

    struct buffer *buffer = dls_map_remove(&handle->buffers, (uintptr_t)address);

    dls_mutex_unlock(&recorder.lock);
    release_buffer(handle, buffer);
}

void
remove_buffers(struct handle *handle)
{
    for (size_t i = 0; i < handle->buffers.capacity; i++)
        release_buffer(handle, handle->buffers.slots[i].value);
    dls_map_clear(&handle->buffers);
}

/* A standalone task's inputs are copied only when it has ended. */
static bool
overwrites_input(const struct slot *slot, uint32_t output)
{
    for (uint32_t i = 0; i < slot->handle->network->facts.input_count; i++)
        if (slot->buffers[i] == slot->buffers[output])
            return true;
    return false;
}

enum drop_cause
hold_buffers(struct slot *slot, const cudlaTask *task)
{
    const struct recorded_loadable *facts = &slot->handle->network->facts;
    enum drop_cause cause = NOT_DROPPED;

    dls_mutex_lock(&recorder.lock);
    for (uint32_t i = 0; i < facts->count && !cause; i++) {
        bool is_input = i < facts->input_count;
        const void *address =
            is_input ? task->inputTensor[i] : task->outputTensor[i - facts->input_count];
        struct buffer *buffer = dls_map_get(&slot->handle->buffers, (uintptr_t)address);

        slot->buffers[i] = buffer;
        if (buffer)
            buffer->refs++;
        if (!buffer || buffer->size < facts->tensors[i].size)
            cause = DROP_NO_MEANS;
        else if (!buffer->on_cpu && !buffer->on_gpu)
            cause = DROP_CLOSED_BUFFER;
        else if (slot->handle->is_standalone && !is_input && overwrites_input(slot, i))
            cause = DROP_ODD_FORM;
    }
    dls_mutex_unlock(&recorder.lock);
    return cause;
}

void
release_buffers(struct slot *slot)
{
    for (uint32_t i = 0; i < slot->handle->network->facts.count; i++) {
        release_buffer(slot->handle, slot->buffers[i]);
        slot->buffers[i] = NULL;
    }
}
