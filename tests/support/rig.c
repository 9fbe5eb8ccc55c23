#include "rig.h"

#include <stdlib.h>

NvSciBufObj
rig_new_buffer_object(NvSciBufModule module, uint64_t size)
{
    const NvSciBufType type = NvSciBufType_RawBuffer;
    const NvSciBufAttrValAccessPerm permission = NvSciBufAccessPerm_ReadWrite;
    const bool yes = true;
    NvSciBufAttrKeyValuePair pairs[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufGeneralAttrKey_RequiredPerm, &permission, sizeof(permission)},
        {NvSciBufGeneralAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciBufRawBufferAttrKey_Size, &size, sizeof(size)},
    };
    NvSciBufAttrList list, conflicts;
    NvSciBufObj object;

    assert_ok(NvSciBufAttrListCreate(module, &list));
    assert_ok(NvSciBufAttrListSetAttrs(list, pairs, 4));
    assert_ok(NvSciBufAttrListReconcileAndObjAlloc(&list, 1, &object, &conflicts));
    NvSciBufAttrListFree(list);
    return object;
}

NvSciSyncObj
rig_new_sync_object(NvSciSyncModule module, unsigned flags)
{
    const bool dla_signals = flags & RIG_DLA_SIGNALS, yes = true;
    const NvSciSyncAccessPerm permission =
        dla_signals ? NvSciSyncAccessPerm_WaitOnly : NvSciSyncAccessPerm_SignalOnly;
    NvSciSyncAttrKeyValuePair pairs[4] = {
        {NvSciSyncAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciSyncAttrKey_RequiredPerm, &permission, sizeof(permission)},
    };
    size_t count = 2;
    NvSciSyncAttrList lists[2], conflicts;
    NvSciSyncObj object;

    if (flags & RIG_DETERMINISTIC)
        pairs[count++] = (NvSciSyncAttrKeyValuePair){NvSciSyncAttrKey_RequireDeterministicFences,
                                                     &yes, sizeof(yes)};
    if (flags & RIG_TIMESTAMPS)
        pairs[count++] = (NvSciSyncAttrKeyValuePair){NvSciSyncAttrKey_WaiterRequireTimestamps, &yes,
                                                     sizeof(yes)};
    assert_ok(NvSciSyncAttrListCreate(module, &lists[0]));
    assert_ok(NvSciSyncAttrListCreate(module, &lists[1]));
    assert_ok(cudlaGetNvSciSyncAttributes((uint64_t *)lists[0], dla_signals
                                                                    ? CUDLA_NVSCISYNC_ATTR_SIGNAL
                                                                    : CUDLA_NVSCISYNC_ATTR_WAIT));
    assert_ok(NvSciSyncAttrListSetAttrs(lists[1], pairs, count));
    assert_ok(NvSciSyncAttrListReconcileAndObjAlloc(lists, 2, &object, &conflicts));
    NvSciSyncAttrListFree(lists[0]);
    NvSciSyncAttrListFree(lists[1]);
    return object;
}

struct rig_buffer *
rig_add_buffer(struct rig *rig, uint64_t size, uint32_t flags)
{
    assert_true(rig->buffer_count < RIG_MAX_OBJECTS);

    struct rig_buffer *buffer = &rig->buffers[rig->buffer_count++];

    buffer->size = size;
    if (rig->hybrid) {
        assert_ok(cudaMalloc(&buffer->memory, size));
        assert_ok(cudlaMemRegister(rig->device, buffer->memory, size, &buffer->address, flags));
    } else {
        buffer->object = rig_new_buffer_object(rig->buf_module, size);
        assert_ok(NvSciBufObjGetCpuPtr(buffer->object, &buffer->memory));
        assert_ok(cudlaImportExternalMemory(rig->device,
                                            &(cudlaExternalMemoryHandleDesc){buffer->object, size},
                                            &buffer->address, flags));
    }
    return buffer;
}

struct rig_sync *
rig_add_sync(struct rig *rig, unsigned flags)
{
    assert_true(rig->sync_count < RIG_MAX_OBJECTS);

    struct rig_sync *sync = &rig->syncs[rig->sync_count++];

    sync->object = rig_new_sync_object(rig->sync_module, flags);
    assert_ok(cudlaImportExternalSemaphore(
        rig->device, &(cudlaExternalSemaphoreHandleDesc){sync->object}, &sync->address, 0));
    return sync;
}

static void
describe(struct rig *rig)
{
    cudlaModuleAttribute attribute;

    assert_ok(cudlaModuleGetAttributes(rig->module, CUDLA_NUM_INPUT_TENSORS, &attribute));
    rig->input_count = attribute.numInputTensors;
    assert_ok(cudlaModuleGetAttributes(rig->module, CUDLA_NUM_OUTPUT_TENSORS, &attribute));
    rig->output_count = attribute.numOutputTensors;
    assert_true(rig->input_count + rig->output_count < RIG_MAX_TENSORS);
    attribute.inputTensorDesc = rig->tensors;
    assert_ok(cudlaModuleGetAttributes(rig->module, CUDLA_INPUT_TENSOR_DESCRIPTORS, &attribute));
    attribute.outputTensorDesc = rig->tensors + rig->input_count;
    assert_ok(cudlaModuleGetAttributes(rig->module, CUDLA_OUTPUT_TENSOR_DESCRIPTORS, &attribute));
}

void
rig_open(struct rig *rig, cudlaMode mode, uint64_t engine, const void *loadable, size_t size)
{
    *rig = (struct rig){.hybrid = mode == CUDLA_CUDA_DLA};
    if (rig->hybrid) {
        assert_ok(cudaStreamCreateWithFlags(&rig->stream, cudaStreamNonBlocking));
    } else {
        assert_ok(NvSciBufModuleOpen(&rig->buf_module));
        assert_ok(NvSciSyncModuleOpen(&rig->sync_module));
        assert_ok(NvSciSyncCpuWaitContextAlloc(rig->sync_module, &rig->waiter));
    }
    assert_ok(cudlaCreateDevice(engine, &rig->device, mode));
    assert_ok(cudlaModuleLoadFromMemory(rig->device, loadable, size, &rig->module, 0));
    describe(rig);
    rig->input = rig->buffers;
    rig->output = rig->buffers + rig->input_count;
    for (uint32_t i = 0; i < rig->input_count; i++)
        rig->inputs[i] = rig_add_buffer(rig, rig->tensors[i].size, 0)->address;
    for (uint32_t i = 0; i < rig->output_count; i++)
        rig->outputs[i] = rig_add_buffer(rig, rig->tensors[rig->input_count + i].size, 0)->address;
    rig->task = (cudlaTask){
        .moduleHandle = rig->module,
        .inputTensor = (const uint64_t *const *)rig->inputs,
        .numInputTensors = rig->input_count,
        .outputTensor = rig->outputs,
        .numOutputTensors = rig->output_count,
    };
    if (!rig->hybrid) {
        rig->done = rig_add_sync(rig, RIG_DLA_SIGNALS | RIG_DETERMINISTIC);
        rig->done_fence = (CudlaFence){&rig->done->fence, CUDLA_NVSCISYNC_FENCE};
        rig->signals = (cudlaSignalEvents){&rig->done->address, &rig->done_fence, 1};
        rig->task.signalEvents = &rig->signals;
    }
}

void
rig_close(struct rig *rig)
{
    for (struct rig_buffer *buffer = rig->buffers; buffer < rig->buffers + rig->buffer_count;
         buffer++) {
        if (rig->device && buffer->address)
            cudlaMemUnregister(rig->device, buffer->address);
        if (rig->hybrid)
            cudaFree(buffer->memory);
        else if (buffer->object)
            NvSciBufObjFree(buffer->object);
    }
    for (struct rig_sync *sync = rig->syncs; sync < rig->syncs + rig->sync_count; sync++) {
        if (rig->device && sync->address)
            cudlaMemUnregister(rig->device, sync->address);
        NvSciSyncFenceClear(&sync->fence);
        if (sync->object)
            NvSciSyncObjFree(sync->object);
    }
    if (rig->device && rig->module)
        cudlaModuleUnload(rig->module, 0);
    if (rig->device)
        cudlaDestroyDevice(rig->device);
    if (rig->stream)
        cudaStreamDestroy(rig->stream);
    if (rig->waiter) {
        NvSciSyncCpuWaitContextFree(rig->waiter);
        NvSciSyncModuleClose(rig->sync_module);
        NvSciBufModuleClose(rig->buf_module);
    }
    *rig = (struct rig){0};
}

void
rig_write(const struct rig_buffer *buffer, const void *from, size_t size)
{
    if (buffer->object) {
        memcpy(buffer->memory, from, size);
        assert_ok(NvSciBufObjFlushCpuCacheRange(buffer->object, 0, size));
    } else {
        assert_ok(cudaMemcpy(buffer->memory, from, size, cudaMemcpyHostToDevice));
        assert_ok(cudaStreamSynchronize(NULL));
    }
}

void
rig_read(const struct rig_buffer *buffer, void *to, size_t size)
{
    if (buffer->object) {
        assert_ok(NvSciBufObjFlushCpuCacheRange(buffer->object, 0, size));
        memcpy(to, buffer->memory, size);
    } else {
        assert_ok(cudaMemcpy(to, buffer->memory, size, cudaMemcpyDeviceToHost));
    }
}

void
rig_fill(const struct rig_buffer *buffer, uint8_t value)
{
    uint8_t *bytes = test_malloc(buffer->size);

    rig_write(buffer, memset(bytes, value, buffer->size), buffer->size);
    test_free(bytes);
}

bool
rig_is_filled(const struct rig_buffer *buffer, uint8_t value)
{
    uint8_t *bytes = test_malloc(buffer->size);
    size_t same = 0;

    rig_read(buffer, bytes, buffer->size);
    while (same < buffer->size && bytes[same] == value)
        same++;
    test_free(bytes);
    return same == buffer->size;
}

cudlaStatus
rig_submit(struct rig *rig, uint32_t flags)
{
    return cudlaSubmitTask(rig->device, &rig->task, 1, rig->stream, flags);
}

int
rig_wait(struct rig *rig)
{
    return rig->hybrid ? (int)cudaStreamSynchronize(rig->stream)
                       : (int)NvSciSyncFenceWait(&rig->done->fence, rig->waiter, -1);
}

int
rig_poll(struct rig *rig)
{
    return rig->hybrid ? (int)cudaStreamQuery(rig->stream)
                       : (int)NvSciSyncFenceWait(&rig->done->fence, rig->waiter, 0);
}
