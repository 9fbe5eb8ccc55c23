#include "interop.h"

#include <cuda.h>

NvSciBufObj
interop_new_buffer(NvSciBufModule module, uint64_t size)
{
    const NvSciBufType type = NvSciBufType_RawBuffer;
    const NvSciBufAttrValAccessPerm permission = NvSciBufAccessPerm_ReadWrite;
    const bool no = false;
    CUuuid gpu;
    NvSciBufAttrKeyValuePair pairs[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufRawBufferAttrKey_Size, &size, sizeof(size)},
        {NvSciBufGeneralAttrKey_NeedCpuAccess, &no, sizeof(no)},
        {NvSciBufGeneralAttrKey_RequiredPerm, &permission, sizeof(permission)},
        {NvSciBufGeneralAttrKey_GpuId, &gpu, sizeof(gpu)},
    };
    NvSciBufAttrList list, conflicts;
    NvSciBufObj object;

    assert_ok(cudaFree(NULL));
    assert_ok(cuDeviceGetUuid(&gpu, 0));
    assert_ok(NvSciBufAttrListCreate(module, &list));
    assert_ok(NvSciBufAttrListSetAttrs(list, pairs, 5));
    assert_ok(NvSciBufAttrListReconcileAndObjAlloc(&list, 1, &object, &conflicts));
    NvSciBufAttrListFree(list);
    return object;
}

void *
interop_map(NvSciBufObj object, uint64_t size, cudaExternalMemory_t *memory)
{
    const struct cudaExternalMemoryHandleDesc desc = {.type = cudaExternalMemoryHandleTypeNvSciBuf,
                                                      .handle.nvSciBufObject = object,
                                                      .size = size};
    void *mapped;

    assert_ok(cudaImportExternalMemory(memory, &desc));
    assert_ok(cudaExternalMemoryGetMappedBuffer(
        &mapped, *memory, &(struct cudaExternalMemoryBufferDesc){.size = size}));
    return mapped;
}

NvSciSyncObj
interop_new_sync(NvSciSyncModule module, unsigned flags)
{
    const bool dla_signals = flags & DLA_TO_CUDA, yes = true;
    const NvSciSyncAttrKeyValuePair determinism = {NvSciSyncAttrKey_RequireDeterministicFences,
                                                   &yes, sizeof(yes)};
    NvSciSyncAttrList lists[2], conflicts;
    NvSciSyncObj object;

    assert_ok(NvSciSyncAttrListCreate(module, &lists[0]));
    assert_ok(NvSciSyncAttrListCreate(module, &lists[1]));
    assert_ok(cudlaGetNvSciSyncAttributes((uint64_t *)lists[0], dla_signals
                                                                    ? CUDLA_NVSCISYNC_ATTR_SIGNAL
                                                                    : CUDLA_NVSCISYNC_ATTR_WAIT));
    assert_ok(cudaDeviceGetNvSciSyncAttributes(
        lists[1], 0, dla_signals ? cudaNvSciSyncAttrWait : cudaNvSciSyncAttrSignal));
    if (flags & DLA_ASKS_FOR_DETERMINISM)
        assert_ok(NvSciSyncAttrListSetAttrs(lists[0], &determinism, 1));
    if (flags & CUDA_ASKS_FOR_DETERMINISM)
        assert_ok(NvSciSyncAttrListSetAttrs(lists[1], &determinism, 1));
    assert_ok(NvSciSyncAttrListReconcileAndObjAlloc(lists, 2, &object, &conflicts));
    NvSciSyncAttrListFree(lists[0]);
    NvSciSyncAttrListFree(lists[1]);
    return object;
}

cudaExternalSemaphore_t
interop_import_sync(NvSciSyncObj object)
{
    const struct cudaExternalSemaphoreHandleDesc desc = {
        .type = cudaExternalSemaphoreHandleTypeNvSciSync, .handle.nvSciSyncObj = object};
    cudaExternalSemaphore_t semaphore;

    assert_ok(cudaImportExternalSemaphore(&semaphore, &desc));
    return semaphore;
}

cudaError_t
interop_signal(cudaExternalSemaphore_t semaphore, NvSciSyncFence *fence, cudaStream_t stream)
{
    const struct cudaExternalSemaphoreSignalParams params = {.params.nvSciSync.fence = fence};

    return cudaSignalExternalSemaphoresAsync(&semaphore, &params, 1, stream);
}

cudaError_t
interop_wait(cudaExternalSemaphore_t semaphore, NvSciSyncFence *fence, cudaStream_t stream)
{
    const struct cudaExternalSemaphoreWaitParams params = {.params.nvSciSync.fence = fence};

    return cudaWaitExternalSemaphoresAsync(&semaphore, &params, 1, stream);
}
