/* The fake DLA on its own, with the shim's checks off: each refusal explains itself once. */
#include <stdio.h>

#include "explained.h"

static struct rig rig;

static cudlaStatus
submit_with(CudlaFence wait)
{
    cudlaTask task = rig.task;

    task.waitEvents = &(cudlaWaitEvents){&wait, 1};
    return cudlaSubmitTask(rig.device, &task, 1, NULL, 0);
}

/* This comes first, since the note is given once in a process. */
TEST(one_note_says_that_the_dla_is_fake)
{
    for (int i = 0; i < 2; i++) {
        rig_open_usual(&rig, i);
        assert_ok(rig_submit(&rig, 0));
        assert_ok(rig_wait(&rig));
        rig_close(&rig);
    }
    assert_int_equal(dlashim_fake_messages("fake"), 1);
}

TEST(bad_arguments_about_devices_are_explained)
{
    cudlaDevHandle device;
    cudlaDevAttribute attribute;

    rig_open_usual(&rig, fixture_mode());
    assert_refused(cudlaGetVersion(NULL), cudlaErrorInvalidParam, "bad-argument");
    assert_refused(cudlaDeviceGetCount(NULL), cudlaErrorInvalidParam, "bad-argument");
    assert_refused(cudlaCreateDevice(0, NULL, 0), cudlaErrorInvalidParam, "bad-argument");
    assert_explained(cudlaCreateDevice(0, &device, 8), cudlaErrorInvalidParam, "bad-argument",
                     "cudlaCreateDevice: the flags are 0x8");
    assert_explained(cudlaCreateDevice(UINT64_C(1) << 32, &device, 0), cudlaErrorInvalidParam,
                     "bad-argument", "no DLA 4294967296");
    assert_refused(cudlaDeviceGetAttribute(rig.device, 2, &attribute), cudlaErrorInvalidAttribute,
                   "bad-argument");
    assert_refused(cudlaDeviceGetAttribute(rig.device, 0, NULL), cudlaErrorInvalidParam,
                   "bad-argument");
    assert_explained(cudlaSetTaskTimeoutInMs(rig.device, 0), cudlaErrorInvalidParam, "bad-argument",
                     "1 to 1000000");
    rig_close(&rig);
}

TEST(each_engine_has_its_own_sixteen_handles)
{
    cudlaDevHandle devices[32], extra;

    for (size_t i = 0; i < 32; i++)
        assert_ok(cudlaCreateDevice(i % 2, &devices[i], CUDLA_STANDALONE));
    assert_explained(cudlaCreateDevice(1, &extra, CUDLA_STANDALONE), cudlaErrorOutOfResources,
                     "limit", "DLA 1 has its 16");
    for (size_t i = 0; i < 32; i++)
        assert_ok(cudlaDestroyDevice(devices[i]));
}

TEST(bad_arguments_about_modules_are_explained)
{
    static const uint8_t engine[64] = "ftrt";
    cudlaModuleAttribute attribute = {.inputTensorDesc = NULL};
    cudlaDevHandle device;
    cudlaModule module;

    rig_open_usual(&rig, fixture_mode());

    const struct stand_in good = usual_stand_in();

    assert_refused(cudlaModuleLoadFromMemory(rig.device, good.bytes, good.size, &module, 0),
                   cudlaErrorUnsupportedOperation, "limit");
    assert_refused(cudlaModuleGetAttributes(rig.module, 6, &attribute), cudlaErrorInvalidAttribute,
                   "bad-argument");
    assert_refused(cudlaModuleGetAttributes(rig.module, CUDLA_INPUT_TENSOR_DESCRIPTORS, &attribute),
                   cudlaErrorInvalidParam, "bad-argument");
    assert_refused(cudlaModuleUnload(rig.module, 1), cudlaErrorInvalidParam, "bad-argument");
    assert_ok(cudlaCreateDevice(0, &device, fixture_mode()));
    assert_refused(cudlaModuleLoadFromMemory(device, good.bytes, good.size, &module, 1),
                   cudlaErrorInvalidParam, "bad-argument");
    assert_refused(cudlaModuleLoadFromMemory(device, NULL, 0, &module, 0), cudlaErrorUmd,
                   "bad-loadable");
    assert_refused(cudlaModuleLoadFromMemory(device, good.bytes, good.size / 2, &module, 0),
                   cudlaErrorUmd, "bad-loadable");
    assert_explained(cudlaModuleLoadFromMemory(device, engine, sizeof(engine), &module, 0),
                     cudlaErrorUmd, "bad-loadable", "--buildDLAStandalone");
    /* A failed load is not the handle's one load. */
    assert_ok(cudlaModuleLoadFromMemory(device, good.bytes, good.size, &module, 0));
    rig.task.moduleHandle = module;
    assert_explained(rig_submit(&rig, 0), cudlaErrorInvalidModule, "dead-handle", "this handle");
    assert_ok(cudlaDestroyDevice(device));
    rig_close(&rig);
}

static void
assert_device_is_refused(cudlaDevHandle device, const char *words)
{
    const cudlaExternalMemoryHandleDesc memory = {rig.input->object, 64};
    const cudlaExternalSemaphoreHandleDesc semaphore = {rig.done->object};
    const cudlaStatus invalid = cudlaErrorInvalidDevice;
    cudlaDevAttribute attribute;
    cudlaModule module;
    uint64_t *address;

    assert_explained(cudlaDestroyDevice(device), invalid, "dead-handle", words);
    assert_refused(cudlaGetLastError(device), invalid, "dead-handle");
    assert_refused(cudlaDeviceGetAttribute(device, 0, &attribute), invalid, "dead-handle");
    assert_refused(cudlaModuleLoadFromMemory(device, NULL, 0, &module, 1), invalid, "dead-handle");
    assert_refused(cudlaMemRegister(device, rig.input->memory, 64, &address, 0), invalid,
                   "dead-handle");
    assert_refused(cudlaImportExternalMemory(device, &memory, &address, 0), invalid, "dead-handle");
    assert_refused(cudlaImportExternalSemaphore(device, &semaphore, &address, 0), invalid,
                   "dead-handle");
    assert_refused(cudlaMemUnregister(device, rig.input->address), invalid, "dead-handle");
    assert_refused(cudlaSubmitTask(device, &rig.task, 1, NULL, 0), invalid, "dead-handle");
    assert_refused(cudlaSetTaskTimeoutInMs(device, 1), cudlaErrorInvalidParam, "dead-handle");
}

TEST(dead_and_made_up_devices_are_refused)
{
    cudlaDevHandle dead;

    assert_ok(cudlaCreateDevice(0, &dead, CUDLA_STANDALONE));
    assert_ok(cudlaDestroyDevice(dead));
    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_device_is_refused(dead, "has been released");
    assert_device_is_refused((cudlaDevHandle)0x1234, "not one that the fakes made");
    assert_device_is_refused((cudlaDevHandle)rig.module, "not one that the fakes made");
    rig_close(&rig);
}

TEST(dead_made_up_and_orphaned_modules_are_refused)
{
    cudlaModuleAttribute attribute;

    rig_open_usual(&rig, fixture_mode());
    assert_refused(cudlaModuleUnload((cudlaModule)rig.device, 0), cudlaErrorInvalidModule,
                   "dead-handle");
    assert_ok(cudlaModuleUnload(rig.module, 0));
    assert_refused(cudlaModuleUnload(rig.module, 0), cudlaErrorInvalidModule, "dead-handle");
    assert_refused(cudlaModuleGetAttributes(rig.module, 0, &attribute), cudlaErrorInvalidModule,
                   "dead-handle");
    assert_refused(rig_submit(&rig, 0), cudlaErrorInvalidModule, "dead-handle");
    rig.module = NULL;
    rig_close(&rig);

    rig_open_usual(&rig, fixture_mode());
    assert_ok(cudlaDestroyDevice(rig.device));
    rig.device = NULL;
    assert_refused(cudlaModuleGetAttributes(rig.module, 0, &attribute), cudlaErrorInvalidDevice,
                   "dead-handle");
    assert_explained(cudlaModuleUnload(rig.module, 0), cudlaErrorInvalidDevice, "dead-handle",
                     "unload first");
    rig_close(&rig);
}

TEST(addresses_differ_from_cudas_and_are_never_reused)
{
    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    for (int i = 0; i < 1000; i++) {
        uintptr_t before = (uintptr_t)rig.input->address;

        assert_ok(cudlaMemUnregister(rig.device, rig.input->address));
        assert_ok(cudlaMemRegister(rig.device, rig.input->memory, 4096, &rig.input->address, 0));
        assert_ptr_not_equal(rig.input->address, rig.input->memory);
        assert_true((uintptr_t)rig.input->address >= before + 4096);
        assert_int_equal((uintptr_t)rig.input->address % 32, 0);
    }
    assert_explained(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "stale-pointer",
                     "input 0 \"images'\"");
    assert_refused(cudlaMemUnregister(rig.device, rig.inputs[0]), cudlaErrorInvalidAddress,
                   "stale-pointer");
    assert_refused(cudaMemset(rig.input->address, 0, 1), cudaErrorInvalidValue, "unknown-pointer");
    rig_close(&rig);
}

TEST(cuda_pointer_in_place_of_the_address_names_the_one_that_was_meant)
{
    char meant[32];

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    snprintf(meant, sizeof(meant), "%p", (void *)rig.output->address);
    assert_explained(cudlaMemUnregister(rig.device, rig.output->memory), cudlaErrorInvalidAddress,
                     "unknown-pointer", meant);
    rig.outputs[0] = rig.output->memory;
    assert_explained(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "unknown-pointer", meant);
    rig_close(&rig);
}

TEST(bad_registrations_are_explained)
{
    static const uint64_t host[8];
    const cudlaStatus invalid = cudlaErrorInvalidAddress;
    uint64_t *address, *managed;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);

    const uint64_t *memory = rig.input->memory;

    assert_refused(cudlaMemRegister(rig.device, memory, 64, &address, 0),
                   cudlaErrorMemoryRegistered, "already-registered");
    assert_refused(cudlaMemRegister(rig.device, host, 64, &address, 0), invalid, "unknown-pointer");
    assert_refused(cudlaMemRegister(rig.device, memory + 1, 64, &address, 0), invalid,
                   "misaligned");
    assert_refused(cudlaMemRegister(rig.device, memory + 4, 4096, &address, 0), invalid,
                   "buffer-too-small");
    assert_refused(cudlaMemRegister(rig.device, memory + 4, 0, &address, 0), invalid,
                   "bad-argument");
    assert_refused(cudlaMemRegister(rig.device, memory + 4, 64, &address, 1),
                   cudlaErrorInvalidParam, "bad-argument");
    assert_refused(cudlaImportExternalMemory(rig.device, NULL, &address, 0),
                   cudlaErrorUnsupportedOperation, "wrong-mode");
    assert_ok(cudaMallocManaged((void **)&managed, 64, cudaMemAttachGlobal));
    assert_refused(cudlaMemRegister(rig.device, managed, 64, &address, 0), invalid, "unsupported");
    assert_ok(cudaFree(managed));
    assert_ok(cudaFree(rig.input->memory));
    rig.input->memory = NULL;
    assert_explained(rig_submit(&rig, 0), invalid, "stale-pointer", "has been freed");
    rig_close(&rig);
}

static cudlaStatus
import(const void *object, uint64_t size, uint32_t flags)
{
    uint64_t *address;

    return cudlaImportExternalMemory(rig.device, &(cudlaExternalMemoryHandleDesc){object, size},
                                     &address, flags);
}

TEST(bad_imports_are_explained)
{
    NvSciBufObj object, reader;
    uint64_t *address;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    object = rig_new_buffer_object(rig.buf_module, 64);
    assert_ok(NvSciBufObjDupWithReducePerm(object, NvSciBufAccessPerm_Readonly, &reader));
    assert_refused(import(object, 65, 0), cudlaErrorInvalidParam, "buffer-too-small");
    assert_refused(import(object, 64, 3), cudlaErrorInvalidParam, "bad-argument");
    assert_explained(import(reader, 64, 0), cudlaErrorInvalidParam, "bad-argument", "read-only");
    assert_refused(import(&object, 64, 0), cudlaErrorNvSci, "dead-handle");
    assert_ok(import(reader, 64, CUDLA_READ_ONLY_PERM));
    assert_refused(import(object, 64, 0), cudlaErrorMemoryRegistered, "already-registered");
    assert_refused(cudlaImportExternalSemaphore(
                       rig.device, &(cudlaExternalSemaphoreHandleDesc){object}, &address, 0),
                   cudlaErrorNvSci, "dead-handle");
    assert_refused(cudlaGetNvSciSyncAttributes((uint64_t *)object, 1), cudlaErrorInvalidParam,
                   "dead-handle");
    assert_refused(cudlaMemRegister(rig.device, rig.input->memory, 64, &address, 0),
                   cudlaErrorUnsupportedOperation, "wrong-mode");
    NvSciBufObjFree(reader);
    NvSciBufObjFree(object);
    rig_close(&rig);
}

TEST(bad_tasks_are_explained_and_none_is_queued)
{
    static struct rig other;

    rig_open_usual(&rig, fixture_mode());
    rig_open_usual(&other, fixture_mode());

    const cudlaTask good = rig.task;

    assert_refused(cudlaSubmitTask(rig.device, NULL, 1, rig.stream, 0), cudlaErrorInvalidParam,
                   "bad-argument");
    assert_refused(rig_submit(&rig, 8), cudlaErrorInvalidParam, "bad-argument");
    assert_refused(rig_submit(&rig, CUDLA_SUBMIT_DIAGNOSTICS_TASK), cudlaErrorUnsupportedOperation,
                   "bad-argument");
    rig.task.numOutputTensors = UINT32_MAX;
    assert_refused(rig_submit(&rig, 0), cudlaErrorInvalidParam, "wrong-count");
    rig.task = good;
    rig.task.inputTensor = NULL;
    assert_refused(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation, "bad-argument");
    rig.task = good;
    rig.outputs[0] = other.output->address;
    assert_explained(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "foreign-pointer", "boxes'");
    rig.outputs[0] = rig.output->address + 4;
    assert_refused(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "unknown-pointer");
    rig.outputs[0] = NULL;
    assert_refused(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "unknown-pointer");
    assert_int_equal(dlashim_fake_tasks_submitted(ALL), 0);
    rig_close(&other);
    rig_close(&rig);
}

TEST(buffer_of_the_unpadded_size_is_refused_with_both_sizes)
{
    const struct stand_in net = stand_in_of("rgb:fp16:chw16:1x3x8x8", "y:fp16:chw16:1x1x1x1");

    rig_open(&rig, fixture_mode(), 0, net.bytes, net.size);
    rig.inputs[0] = rig_add_buffer(&rig, 3 * 8 * 8 * 2, 0)->address;
    assert_explained(rig_submit(&rig, 0), cudlaErrorInvalidParam, "buffer-too-small",
                     "\"rgb\" needs 2048 bytes, but its buffer is registered with 384");
    rig_close(&rig);
}

TEST(bad_events_are_explained)
{
    NvSciSyncFence garbage;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    memset(&garbage, 0xcd, sizeof(garbage));
    assert_refused(cudlaSubmitTask(rig.device, &rig.task, 1, &rig, 0), cudlaErrorInvalidParam,
                   "wrong-mode");
    assert_refused(submit_with((CudlaFence){&garbage, 1}), cudlaErrorInvalidParam, "bad-fence");
    assert_refused(submit_with((CudlaFence){NULL, 1}), cudlaErrorInvalidParam, "bad-fence");
    assert_refused(submit_with((CudlaFence){&garbage, 0}), cudlaErrorUnsupportedOperation,
                   "bad-fence");
    rig.signals.numEvents = UINT32_MAX;
    assert_refused(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation, "limit");
    rig.signals = (cudlaSignalEvents){NULL, NULL, 1};
    assert_refused(rig_submit(&rig, 0), cudlaErrorInvalidParam, "bad-argument");
    rig.signals = (cudlaSignalEvents){&rig.input->address, &rig.done_fence, 1};
    assert_explained(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "unknown-pointer", "a buffer");
    rig.signals.devPtrs = &rig.done->address;
    rig.outputs[0] = rig.done->address;
    assert_explained(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "unknown-pointer",
                     "sync object");
    rig.outputs[0] = rig_add_buffer(&rig, 4096, CUDLA_READ_ONLY_PERM)->address;
    assert_refused(rig_submit(&rig, 0), cudlaErrorInvalidParam, "read-only-output");
    /* None of that has used up a value of the semaphore, or touched the fence. */
    assert_memory_equal(&rig.done->fence, &NvSciSyncFenceInitializer, sizeof(garbage));
    rig.outputs[0] = rig.output->address;
    rig.done_fence.fence = NULL;
    assert_ok(NvSciSyncFenceUpdateFence(rig.done->object, 0, 1, &rig.done->fence));
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

TEST(stored_event_whose_object_was_unregistered_is_refused_until_replaced)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *end = rig_add_sync(&rig, RIG_DLA_SIGNALS);
    CudlaFence fence = {&end->fence, CUDLA_NVSCISYNC_FENCE};
    cudlaSignalEvents signals = {&end->address, &fence, 1};
    const cudlaTask events = {.signalEvents = &signals};

    assert_ok(cudlaSubmitTask(rig.device, &events, 1, NULL, 0));
    assert_ok(cudlaMemUnregister(rig.device, end->address));
    end->address = NULL;
    assert_refused(rig_submit(&rig, 0), cudlaErrorInvalidAddress, "stale-pointer");
    signals.numEvents = 0;
    assert_ok(cudlaSubmitTask(rig.device, &events, 1, NULL, 0));
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

TEST(waits_are_limited_and_stored_ones_count_once)
{
    CudlaFence fences[100];
    cudlaWaitEvents waits = {fences, 100};

    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *gate = rig_add_sync(&rig, RIG_CPU_SIGNALS);

    assert_ok(NvSciSyncObjGenerateFence(gate->object, &gate->fence));
    assert_ok(NvSciSyncObjSignal(gate->object));
    for (size_t i = 0; i < 100; i++)
        fences[i] = (CudlaFence){&gate->fence, CUDLA_NVSCISYNC_FENCE};
    rig.task.waitEvents = &waits;
    assert_refused(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation, "limit");
    waits.numEvents = 10;
    assert_ok(cudlaSubmitTask(rig.device, &(cudlaTask){.waitEvents = &waits}, 1, NULL, 0));
    waits.numEvents = 20;
    assert_refused(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation, "limit");
    waits.numEvents = 19;
    assert_ok(rig_submit(&rig, 0));
    waits.numEvents = 29;
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

/* The fence was filled in when it was stored, before the tasks' own signals were known. */
TEST(stored_fence_follows_the_last_task_though_an_earlier_one_signals_its_object)
{
    NvSciSyncFence stored = NvSciSyncFenceInitializer;
    CudlaFence fence = {&stored, CUDLA_NVSCISYNC_FENCE};

    rig_open_usual(&rig, CUDLA_STANDALONE);

    cudlaSignalEvents signals = {&rig.done->address, &fence, 1};
    const cudlaTask tasks[] = {rig.task, rig.task};

    assert_ok(cudlaSubmitTask(rig.device, &(cudlaTask){.signalEvents = &signals}, 1, NULL, 0));
    assert_explained(cudlaSubmitTask(rig.device, tasks, 2, NULL, 0), cudlaErrorUnsupportedOperation,
                     "bad-fence", "would pass early");
    /* At the same moment is no harm. */
    assert_ok(rig_submit(&rig, 0));
    assert_ok(NvSciSyncFenceWait(&stored, rig.waiter, -1));
    assert_int_equal(dlashim_fake_tasks_ended(ALL), 1);
    NvSciSyncFenceClear(&stored);
    rig_close(&rig);
}

TEST(bad_streams_are_explained)
{
    cudaStream_t dead;
    cudaGraph_t graph;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    assert_ok(cudaStreamCreate(&dead));
    assert_ok(cudaStreamDestroy(dead));
    assert_refused(cudlaSubmitTask(rig.device, &rig.task, 1, dead, 0), cudlaErrorCuda,
                   "dead-handle");
    assert_refused(cudlaSubmitTask(rig.device, &rig.task, 1, cudaStreamPerThread, 0),
                   cudlaErrorUnsupportedOperation, "unsupported");
    assert_ok(cudaStreamBeginCapture(rig.stream, cudaStreamCaptureModeGlobal));
    assert_explained(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation, "capture", "graph");
    assert_ok(cudaStreamEndCapture(rig.stream, &graph));
    assert_ok(cudaGraphDestroy(graph));
    rig.task.waitEvents = &(cudlaWaitEvents){0};
    assert_refused(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation, "wrong-mode");
    rig_close(&rig);
}

TEST(task_outlives_everything_that_the_program_releases_too_early)
{
    static struct rig later;

    rig_open_usual(&rig, fixture_mode());
    assert_ok(dlashim_fake_hold(ALL));
    assert_ok(rig_submit(&rig, 0));
    rig_close(&rig);
    assert_int_equal(dlashim_fake_tasks_ended(ALL), 0);
    /* The first task has the engine, so this one ends after it. */
    rig_open_usual(&later, fixture_mode());
    assert_ok(rig_submit(&later, 0));
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(rig_wait(&later));
    assert_int_equal(dlashim_fake_tasks_ended(ALL), 2);
    rig_close(&later);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(one_note_says_that_the_dla_is_fake),
        FAKE_TEST_BOTH(bad_arguments_about_devices_are_explained),
        FAKE_TEST(each_engine_has_its_own_sixteen_handles),
        FAKE_TEST_BOTH(bad_arguments_about_modules_are_explained),
        FAKE_TEST(dead_and_made_up_devices_are_refused),
        FAKE_TEST_BOTH(dead_made_up_and_orphaned_modules_are_refused),
        FAKE_TEST(addresses_differ_from_cudas_and_are_never_reused),
        FAKE_TEST(cuda_pointer_in_place_of_the_address_names_the_one_that_was_meant),
        FAKE_TEST(bad_registrations_are_explained),
        FAKE_TEST(bad_imports_are_explained),
        FAKE_TEST_BOTH(bad_tasks_are_explained_and_none_is_queued),
        FAKE_TEST_BOTH(buffer_of_the_unpadded_size_is_refused_with_both_sizes),
        FAKE_TEST(bad_events_are_explained),
        FAKE_TEST(stored_event_whose_object_was_unregistered_is_refused_until_replaced),
        FAKE_TEST(waits_are_limited_and_stored_ones_count_once),
        FAKE_TEST(stored_fence_follows_the_last_task_though_an_earlier_one_signals_its_object),
        FAKE_TEST(bad_streams_are_explained),
        FAKE_TEST_BOTH(task_outlives_everything_that_the_program_releases_too_early),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
