#include "scene.h"

#include "races/fresh.h"
#include "races/registry.h"

#include <cuda.h>

#include "races/races.h"

static NvSciBufModule buf_module;
static NvSciSyncModule sync_module;

int
scene_setup_eager(void **state)
{
    buf_module = NULL;
    sync_module = NULL;
    return fixture_setup(state) || cudaFree(NULL) || NvSciBufModuleOpen(&buf_module) ||
           NvSciSyncModuleOpen(&sync_module);
}

int
scene_setup_lazy(void **state)
{
    return scene_setup_eager(state) || dlashim_fake_configure("complete=lazy");
}

int
scene_teardown(void **state)
{
    dlashim_fake_destroy_all();
    return fixture_teardown(state);
}

static struct engine
open_engine(cudlaMode mode, uint64_t number, struct stand_in loadable)
{
    struct engine engine;

    assert_ok(cudlaCreateDevice(number, &engine.device, mode));
    assert_ok(
        cudlaModuleLoadFromMemory(engine.device, loadable.bytes, loadable.size, &engine.module, 0));
    return engine;
}

struct engine
scene_engine(cudlaMode mode, uint64_t number)
{
    return open_engine(mode, number, usual_stand_in());
}

struct engine
scene_engine_for(cudlaMode mode, struct stand_in loadable)
{
    return open_engine(mode, 0, loadable);
}

cudaStream_t
scene_stream(void)
{
    cudaStream_t stream;

    assert_ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

cudaEvent_t
scene_event(void)
{
    cudaEvent_t event;

    assert_ok(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
}

/* A fill on a stream would be a part of the test's program. */
static void
clear_unseen(const void *memory)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    struct dlf_block *block = dlf_range_at((uintptr_t)memory)->block;

    dlf_fresh_undo(block);
}

uint8_t *
scene_device_memory(size_t size)
{
    void *memory;

    assert_ok(cudaMalloc(&memory, size));
    clear_unseen(memory);
    return memory;
}

uint8_t *
scene_pinned_memory(size_t size)
{
    void *memory;

    assert_ok(cudaMallocHost(&memory, size));
    clear_unseen(memory);
    return memory;
}

static struct shared_buffer
new_buffer(size_t size, bool needs_flushes)
{
    const NvSciBufPeerHwEngine camera = {NvSciBufHwEngName_Vi, NvSciBufPlatformName_Orin};
    const NvSciBufType type = NvSciBufType_RawBuffer;
    const NvSciBufAttrValAccessPerm permission = NvSciBufAccessPerm_ReadWrite;
    const uint64_t bytes = size;
    const bool yes = true;
    CUuuid gpu;
    NvSciBufAttrKeyValuePair pairs[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufRawBufferAttrKey_Size, &bytes, sizeof(bytes)},
        {NvSciBufGeneralAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciBufGeneralAttrKey_RequiredPerm, &permission, sizeof(permission)},
        {NvSciBufGeneralAttrKey_GpuId, &gpu, sizeof(gpu)},
        {NvSciBufGeneralAttrKey_EnableCpuCache, &needs_flushes, sizeof(needs_flushes)},
        {NvSciBufGeneralAttrKey_PeerHwEngineArray, &camera, sizeof(camera)},
    };
    struct shared_buffer buffer;
    NvSciBufAttrList list, conflicts;
    cudaExternalMemory_t memory;

    assert_ok(cuDeviceGetUuid(&gpu, 0));
    assert_ok(NvSciBufAttrListCreate(buf_module, &list));
    assert_ok(NvSciBufAttrListSetAttrs(list, pairs, DLS_COUNT(pairs)));
    assert_ok(NvSciBufAttrListReconcileAndObjAlloc(&list, 1, &buffer.object, &conflicts));
    assert_ok(NvSciBufObjGetCpuPtr(buffer.object, (void **)&buffer.bytes));

    const struct cudaExternalMemoryHandleDesc desc = {.type = cudaExternalMemoryHandleTypeNvSciBuf,
                                                      .handle.nvSciBufObject = buffer.object,
                                                      .size = size};

    assert_ok(cudaImportExternalMemory(&memory, &desc));
    assert_ok(cudaExternalMemoryGetMappedBuffer(
        (void **)&buffer.mapped, memory, &(struct cudaExternalMemoryBufferDesc){.size = size}));
    memset(buffer.bytes, 0, size);
    assert_ok(NvSciBufObjFlushCpuCacheRange(buffer.object, 0, size));
    return buffer;
}

struct shared_buffer
scene_shared_buffer(size_t size)
{
    return new_buffer(size, false);
}

struct shared_buffer
scene_cached_buffer(size_t size)
{
    return new_buffer(size, true);
}

static NvSciSyncAttrList
list_for(enum party party, bool signals)
{
    const NvSciSyncAccessPerm permission =
        signals ? NvSciSyncAccessPerm_SignalOnly : NvSciSyncAccessPerm_WaitOnly;
    const bool yes = true;
    const NvSciSyncAttrKeyValuePair pairs[] = {
        {NvSciSyncAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciSyncAttrKey_RequiredPerm, &permission, sizeof(permission)},
    };
    NvSciSyncAttrList list;

    assert_ok(NvSciSyncAttrListCreate(sync_module, &list));
    if (party == BY_CPU)
        assert_ok(NvSciSyncAttrListSetAttrs(list, pairs, DLS_COUNT(pairs)));
    else if (party == BY_DLA)
        assert_ok(cudlaGetNvSciSyncAttributes(
            (uint64_t *)list, signals ? CUDLA_NVSCISYNC_ATTR_SIGNAL : CUDLA_NVSCISYNC_ATTR_WAIT));
    else
        assert_ok(cudaDeviceGetNvSciSyncAttributes(
            list, 0, signals ? cudaNvSciSyncAttrSignal : cudaNvSciSyncAttrWait));
    return list;
}

struct shared_sync
scene_shared_sync(enum party signaller)
{
    NvSciSyncAttrList lists[] = {list_for(signaller, true), list_for(BY_CPU, false),
                                 list_for(BY_DLA, false), list_for(BY_CUDA, false)};
    NvSciSyncAttrList conflicts;
    struct shared_sync sync;

    assert_ok(
        NvSciSyncAttrListReconcileAndObjAlloc(lists, DLS_COUNT(lists), &sync.object, &conflicts));

    const struct cudaExternalSemaphoreHandleDesc desc = {
        .type = cudaExternalSemaphoreHandleTypeNvSciSync, .handle.nvSciSyncObj = sync.object};

    assert_ok(cudaImportExternalSemaphore(&sync.semaphore, &desc));
    return sync;
}

NvSciSyncCpuWaitContext
scene_waiter(void)
{
    NvSciSyncCpuWaitContext waiter;

    assert_ok(NvSciSyncCpuWaitContextAlloc(sync_module, &waiter));
    return waiter;
}

uint64_t *
scene_register(struct engine engine, void *memory, size_t size)
{
    uint64_t *address;

    assert_ok(cudlaMemRegister(engine.device, memory, size, &address, 0));
    return address;
}

uint64_t *
scene_import(struct engine engine, struct shared_buffer buffer, size_t size)
{
    const cudlaExternalMemoryHandleDesc desc = {buffer.object, size};
    uint64_t *address;

    assert_ok(cudlaImportExternalMemory(engine.device, &desc, &address, 0));
    return address;
}

uint64_t *
scene_import_sync(struct engine engine, struct shared_sync sync)
{
    const cudlaExternalSemaphoreHandleDesc desc = {sync.object};
    uint64_t *address;

    assert_ok(cudlaImportExternalSemaphore(engine.device, &desc, &address, 0));
    return address;
}

void
scene_order(cudaStream_t first, cudaStream_t later)
{
    cudaEvent_t event = scene_event();

    assert_ok(cudaEventRecord(event, first));
    assert_ok(cudaStreamWaitEvent(later, event, 0));
    assert_ok(cudaEventDestroy(event));
}

void
scene_let_end(uint64_t count)
{
    dlf_begin(__func__, DLF_CONTROL);
    dlf_finish_work(DLS_NEVER);
    dlf_end(NULL);
    assert_int_equal(dlashim_fake_tasks_ended(DLASHIM_FAKE_ALL_ENGINES), count);
}

cudlaTask *
scene_task(struct scene_task *task, struct engine engine, uint64_t *input, uint64_t *output)
{
    *task = (struct scene_task){.input = input, .output = output};
    task->task = (cudlaTask){.moduleHandle = engine.module,
                             .outputTensor = &task->output,
                             .numOutputTensors = 1,
                             .numInputTensors = 1,
                             .inputTensor = (const uint64_t *const *)&task->input};
    return &task->task;
}

void
scene_task_waits(struct scene_task *task, NvSciSyncFence *fence)
{
    task->wait = (CudlaFence){fence, CUDLA_NVSCISYNC_FENCE};
    task->waits = (cudlaWaitEvents){&task->wait, 1};
    task->task.waitEvents = &task->waits;
}

void
scene_task_signals(struct scene_task *task, uint64_t *sync, NvSciSyncFence *fence,
                   cudlaFenceType type)
{
    task->signalled = sync;
    task->signal = (CudlaFence){fence, type};
    task->signals = (cudlaSignalEvents){&task->signalled, &task->signal, 1};
    task->task.signalEvents = &task->signals;
}

bool
scene_has_lines(void)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return strstr(dlf_site_line(dlf_site_here()), "scene.c:");
}
