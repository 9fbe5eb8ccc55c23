/* Buffers and sync objects that CUDA shares with NvSci. */
#include "driver.h"

#include "nvsci/objects.h"

/* The flags by which a signal or a wait keeps the order, but drops the coherence of NvSciBufs. */
#define SIGNAL_SKIPS_MEMSYNC 1
#define WAIT_SKIPS_MEMSYNC 2

struct external_memory {
    struct dlf_object object;
    struct dlf_block *block; /* held */
    uint64_t size;
};

struct external_semaphore {
    struct dlf_object object;
    struct nvsci_sync *sync; /* a holder of it */
};

static void
destroy_memory(void *memory)
{
    dlf_unref(((struct external_memory *)memory)->block);
}
static void
destroy_semaphore(void *semaphore)
{
    nvsci_let_go(((struct external_semaphore *)semaphore)->sync);
}

static void
require_type(int type, int nvsci, int *status)
{
    if (!require_healthy_context(status) || type == nvsci)
        return;
    *status = dlf_refuse(type > 0 ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE,
                         type > 0 ? MSG_UNSUPPORTED : MSG_BAD_ARGUMENT,
                         "the handle type is %d; the fake imports only NvSci objects, type %d",
                         type, nvsci);
}

DLS_EXPORT CUresult
cuImportExternalMemory(CUexternalMemory *memory, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *desc)
{
    DLF_SCOPE int status = driver_begin(__func__, memory && desc && desc->size);

    if (status || !memory || !desc)
        return status;
    require_type((int)desc->type, CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF, &status);

    const struct nvsci_buffer *buffer = dlf_require(desc->handle.nvSciBufObject, DLF_BUF_OBJECT,
                                                    CUDA_ERROR_INVALID_HANDLE, &status);

    if (!buffer)
        return status;
    if (!nvsci_length(buffer->memory->attributes, NvSciBufGeneralAttrKey_GpuId))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ATTRIBUTES,
                          "the buffer names no GPU; set its GpuId from cuDeviceGetUuid");
    if (desc->size > buffer->memory->block->size)
        return dlf_refuse(
            CUDA_ERROR_INVALID_VALUE, MSG_BUFFER_TOO_SMALL,
            "the size is %llu, but the buffer has %zu bytes; allocate all that you import",
            desc->size, buffer->memory->block->size);

    struct external_memory *made = dlf_create(DLF_EXTERNAL_MEMORY, sizeof(*made), destroy_memory);

    if (!made)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    made->block = dlf_ref(buffer->memory->block);
    made->size = desc->size;
    *memory = made->object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuExternalMemoryGetMappedBuffer(CUdeviceptr *mapped, CUexternalMemory memory,
                                const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *desc)
{
    DLF_SCOPE int status = driver_begin(__func__, mapped && desc && desc->size && !desc->flags);
    const struct context *context = require_context(&status);
    const struct external_memory *found =
        dlf_require(memory, DLF_EXTERNAL_MEMORY, CUDA_ERROR_INVALID_HANDLE, &status);

    if (!found || !mapped || !desc)
        return status;
    if (desc->offset > found->size || desc->size > found->size - desc->offset)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BUFFER_TOO_SMALL,
                          "%llu bytes from %llu go past the %" PRIu64 " imported; map less",
                          desc->size, desc->offset, found->size);

    struct dlf_block *block = dlf_block_map(found->block);
    const struct dlf_range *range = NULL;

    if (block)
        range = dlf_range_add(block, DLF_MAPPED, context->object.handle);
    dlf_unref(block);
    if (!range)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    *mapped = dlf_range_start(range) + desc->offset;
    return CUDA_SUCCESS;
}

static int
destroy(const char *call, void *handle, enum dlf_kind kind)
{
    DLF_SCOPE int status = driver_begin(call, handle);

    dlf_close(dlf_require(handle, kind, CUDA_ERROR_INVALID_HANDLE, &status));
    return status;
}

DLS_EXPORT CUresult
cuDestroyExternalMemory(CUexternalMemory memory)
{
    return destroy(__func__, memory, DLF_EXTERNAL_MEMORY);
}
DLS_EXPORT CUresult
cuDestroyExternalSemaphore(CUexternalSemaphore semaphore)
{
    return destroy(__func__, semaphore, DLF_EXTERNAL_SEMAPHORE);
}

DLS_EXPORT CUresult
cuDeviceGetNvSciSyncAttributes(void *list, CUdevice device, int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, flags >= 1 && flags <= 3);

    require_device(device, &status);

    struct nvsci_list *found = dlf_require(list, DLF_SYNC_LIST, CUDA_ERROR_INVALID_HANDLE, &status);

    return found ? nvsci_fill_list(found, NVSCI_CUDA, flags & CUDA_NVSCISYNC_ATTR_WAIT,
                                   flags & CUDA_NVSCISYNC_ATTR_SIGNAL, CUDA_ERROR_INVALID_VALUE)
                 : status;
}

DLS_EXPORT CUresult
cuImportExternalSemaphore(CUexternalSemaphore *semaphore,
                          const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *desc)
{
    DLF_SCOPE int status = driver_begin(__func__, semaphore && desc);

    if (status || !semaphore || !desc)
        return status;
    require_type((int)desc->type, CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_NVSCISYNC, &status);

    const struct nvsci_sync_object *object =
        dlf_require(desc->handle.nvSciSyncObj, DLF_SYNC_OBJECT, CUDA_ERROR_INVALID_HANDLE, &status);
    struct external_semaphore *made =
        object ? dlf_create(DLF_EXTERNAL_SEMAPHORE, sizeof(*made), destroy_semaphore) : NULL;

    if (!made)
        return status ? status : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    made->sync = nvsci_hold(object->sync);
    *semaphore = made->object.handle;
    return CUDA_SUCCESS;
}

static struct nvsci_sync *
require_sync(CUexternalSemaphore handle, bool signalling, int *status)
{
    const struct external_semaphore *found =
        dlf_require(handle, DLF_EXTERNAL_SEMAPHORE, CUDA_ERROR_INVALID_HANDLE, status);

    if (found && nvsci_check_role(found->sync, NVSCI_CUDA, signalling))
        *status = CUDA_ERROR_NOT_SUPPORTED;
    return found && !*status ? found->sync : NULL;
}

/* A stream that is ready for a signal or a wait. */
static struct stream *
require_ordered_stream(CUstream handle, int *status)
{
    struct stream *stream = require_working_stream(handle, status);

    if (!stream)
        return NULL;
    if (stream->capture)
        *status = refuse_during(stream->capture, CUDA_ERROR_NOT_SUPPORTED,
                                "the fake CUDA cannot capture an external semaphore");
    else
        *status = stream_order(stream);
    return *status ? NULL : stream;
}

/* Each of these two looks at every semaphore before it queues anything. */
DLS_EXPORT CUresult
cuSignalExternalSemaphoresAsync(const CUexternalSemaphore *semaphores,
                                const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *params,
                                unsigned int count, CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, semaphores && params && count);

    if (!semaphores || !params)
        return status;
    for (unsigned i = 0; i < count && !status; i++) {
        const struct nvsci_sync *sync = require_sync(semaphores[i], true, &status);

        if (sync && !sync->is_deterministic && !params[i].params.nvSciSync.fence)
            status = dlf_refuse(
                CUDA_ERROR_INVALID_VALUE, MSG_BAD_FENCE,
                "the fence of semaphore %u is NULL; only a deterministic one needs none", i);
    }

    struct stream *on = require_ordered_stream(stream, &status);

    for (unsigned i = 0; on && i < count; i++) {
        struct dlf_timeline *timeline = &require_sync(semaphores[i], true, &status)->timeline;

        if (!(params[i].flags & SIGNAL_SKIPS_MEMSYNC) && !dlf_push_barrier(&on->queue))
            return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        if (!dlf_push_signal(&on->queue, timeline))
            return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        if (params[i].params.nvSciSync.fence)
            nvsci_write_fence(params[i].params.nvSciSync.fence,
                              (struct dlf_point){timeline, timeline->promised});
    }
    return status;
}

DLS_EXPORT CUresult
cuWaitExternalSemaphoresAsync(const CUexternalSemaphore *semaphores,
                              const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *params, unsigned int count,
                              CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, semaphores && params && count);
    struct dlf_point point = {0};

    if (!semaphores || !params)
        return status;
    for (unsigned i = 0; i < count && !status; i++) {
        const struct nvsci_sync *sync = require_sync(semaphores[i], false, &status);

        if (sync &&
            !(status = nvsci_read_fence(params[i].params.nvSciSync.fence, &point,
                                        CUDA_ERROR_INVALID_VALUE)) &&
            point.timeline && point.timeline != &sync->timeline)
            status = dlf_refuse(
                CUDA_ERROR_INVALID_VALUE, MSG_BAD_FENCE,
                "the fence for semaphore %u is from another sync object; pair each with its own",
                i);
    }

    struct stream *on = require_ordered_stream(stream, &status);

    for (unsigned i = 0; on && i < count; i++) {
        nvsci_read_fence(params[i].params.nvSciSync.fence, &point, CUDA_ERROR_INVALID_VALUE);
        if (!dlf_order_after(&on->queue, point))
            return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        if (!(params[i].flags & WAIT_SKIPS_MEMSYNC) && !dlf_push_barrier(&on->queue))
            return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    }
    return status;
}
