/* The fakes as a test instrument: faults, timing, deadlocks and assertions. */
#include "fixture.h"

#include <stdatomic.h>

#include <cuda.h>

#include "base/platform.h"

static struct rig rig, other;

static void
run_frame(void)
{
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
}

/* ---- Faults ---- */

TEST(the_nth_call_fails_with_any_status)
{
    NvSciSyncModule module = NULL;
    CUdeviceptr memory = 0;
    uint64_t count;

    assert_ok(
        dlashim_fake_configure("fail=cudlaDeviceGetCount@2:Umd, fail=cudlaDeviceGetCount@3:-77,"
                               "fail=NvSciSyncModuleOpen@1:NvSciError_ResourceError,"
                               "fail=cudaFree@2:cudaErrorUnknown,fail=cuMemAlloc_v2@1:0x1234"));
    assert_ok(cudlaDeviceGetCount(&count));
    assert_int_equal(cudlaDeviceGetCount(&count), cudlaErrorUmd);
    assert_int_equal((int)cudlaDeviceGetCount(&count), -77);
    assert_ok(cudlaDeviceGetCount(&count));
    assert_int_equal(NvSciSyncModuleOpen(&module), NvSciError_ResourceError);
    assert_null(module);
    assert_ok(cudaFree(NULL));
    assert_int_equal(cudaFree(NULL), cudaErrorUnknown);
    assert_int_equal(cudaGetLastError(), cudaErrorUnknown);
    assert_int_equal(cuMemAlloc(&memory, 64), 0x1234);
    assert_int_equal(dlashim_fake_messages("fault"), 5);
}

TEST(inner_calls_count_towards_no_fault)
{
    assert_ok(
        dlashim_fake_configure("fail=cuMemAlloc@1:2,fail=cuEventRecord@1:2,fail=cuEventQuery@1:2,"
                               "fail=cuStreamIsCapturing@1:2,fail=cudlaGetLastError@1:2,"
                               "fail=cudlaModuleGetAttributes@5:2"));
    rig_open_usual(&rig, fixture_mode()); /* four queries of its own */
    run_frame();
    run_frame();
    rig_close(&rig);
    assert_int_equal(dlashim_fake_messages("fault"), 0);
}

TEST(a_failed_task_surfaces_as_on_hardware)
{
    const cudlaStatus status = (cudlaStatus)0x40000099;

    assert_ok(dlashim_fake_fail("task", 2, status));
    rig_open_usual(&rig, fixture_mode());
    run_frame();
    assert_ok(cudlaGetLastError(rig.device));
    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(rig_wait(&rig), rig.hybrid ? cudaErrorExternalDevice : 0);
    assert_int_equal(cudlaGetLastError(rig.device), status);
    assert_int_equal(((uint8_t *)rig.output->memory)[0], DLASHIM_FAKE_POISON);
    if (rig.hybrid) /* CUDA copies nothing after its error. */
        assert_message("device-memory", "");
    assert_refused(rig_submit(&rig, 0), status, "task-failed");
    assert_int_equal(cudlaModuleUnload(rig.module, 0), status);
    rig.module = NULL;
    rig_close(&rig);
}

TEST(an_error_that_is_never_asked_for_is_reported)
{
    assert_ok(dlashim_fake_fail("task", 1, cudlaErrorDlaErrNoMem));
    rig_open_usual(&rig, CUDLA_STANDALONE);
    run_frame();
    run_frame();
    rig_close(&rig);
    assert_message("ignored-error", "cudlaErrorDlaErrNoMem");
}

static void
assert_times_out(void)
{
    assert_ok(cudlaSetTaskTimeoutInMs(rig.device, 5));
    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(rig_wait(&rig), rig.hybrid ? cudaErrorExternalDevice : 0);
    assert_int_equal(cudlaGetLastError(rig.device), cudlaErrorDlaErrEngineTimeout);
    assert_message("task-failed", "timeout of 5 ms");
    rig_close(&rig);
}

TEST(a_slow_task_times_out)
{
    assert_ok(dlashim_fake_configure("latency=1000s"));
    rig_open_usual(&rig, fixture_mode());
    assert_times_out();
}

TEST(a_held_task_times_out)
{
    assert_ok(dlashim_fake_configure("hold=all"));
    rig_open_usual(&rig, fixture_mode());
    assert_times_out();
}

static struct rig_sync *
gate_the_task(struct rig *on)
{
    static CudlaFence fence;
    static const cudlaWaitEvents waits = {&fence, 1};
    struct rig_sync *gate = rig_add_sync(on, RIG_CPU_SIGNALS);

    assert_ok(NvSciSyncObjGenerateFence(gate->object, &gate->fence));
    fence = (CudlaFence){&gate->fence, CUDLA_NVSCISYNC_FENCE};
    on->task.waitEvents = &waits;
    return gate;
}

TEST(time_on_fences_is_no_part_of_a_timeout)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *gate = gate_the_task(&rig);

    assert_ok(cudlaSetTaskTimeoutInMs(rig.device, 1));
    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(NvSciSyncFenceWait(&rig.done->fence, rig.waiter, 10000), NvSciError_Timeout);
    assert_ok(NvSciSyncObjSignal(gate->object));
    assert_ok(rig_wait(&rig));
    assert_ok(cudlaGetLastError(rig.device));
    rig_close(&rig);
}

TEST(bad_options_name_themselves_and_change_nothing)
{
    static const char *const cases[][2] = {
        {"profile=orin-nano,colour=red", "\"colour\"; use outputs, onnx"},
        {"profile=orin-nano,outputs=ones", "use zeros or echo"},
        {"latency=5", "with its unit"},
        {"fail=cudlaSubmit@1:4", "function"},
        {"fail=task@0:4", "N from 1"},
        {"fail=task@1:0", "other than 0"},
        {"fail=cudaMalloc@1:cudlaErrorUmd", "own library"},
        {"onnx='a,b", "quotes"},
        {"lazy", "key=value"},
        {"cuda=real,complete=lazy", "real CUDA"},
        {"fail=cudaMalloc@1:2,cuda=real", "real CUDA"},
    };
    uint64_t count;

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        assert_int_equal(dlashim_fake_configure(cases[i][0]), cudlaErrorInvalidParam);
        assert_message("bad-option", cases[i][1]);
    }
    assert_ok(cudlaDeviceGetCount(&count));
    assert_int_equal(count, 2);
    assert_ok(dlashim_fake_configure(" profile = \"orin-nx\" , ,\r\n"));
    assert_ok(cudlaDeviceGetCount(&count));
    assert_int_equal(count, 1);
    assert_refused(dlashim_fake_hold(2), cudlaErrorInvalidParam, "bad-argument");
}

/* ---- Timing ---- */

TEST(outputs_are_poisoned_from_start_to_end)
{
    rig_open_usual(&rig, fixture_mode());
    rig_fill(rig.input, 1);
    assert_ok(dlashim_fake_hold(DLASHIM_FAKE_ALL_ENGINES));
    assert_ok(rig_submit(&rig, 0));
    assert_true(rig_is_filled(rig.output, DLASHIM_FAKE_POISON));
    assert_message("race", "boxes'");
    assert_ok(dlashim_fake_release(DLASHIM_FAKE_ALL_ENGINES));
    assert_ok(rig_wait(&rig));
    assert_true(rig_is_filled(rig.output, 1));
    /* Poison would destroy an input that is also the output. */
    rig.outputs[0] = rig.input->address;
    run_frame();
    assert_true(rig_is_filled(rig.input, 1));
    rig_close(&rig);
}

static void
start_lazy_task(cudlaMode mode)
{
    assert_ok(dlashim_fake_set("complete", "lazy"));
    rig_open_usual(&rig, mode);
    rig_fill(rig.input, 1);
    assert_ok(rig_submit(&rig, 0));
}

TEST(a_lazy_task_punishes_a_missing_wait)
{
    start_lazy_task(fixture_mode());
    assert_ok(cudlaGetLastError(rig.device));
    rig_add_buffer(&rig, 64, 0); /* the checks look at the task when this is released */
    assert_ok(cudlaMemUnregister(rig.device, rig.buffers[2].address));
    rig.buffers[2].address = NULL;
    dls_sleep(20000000); /* time in which a wrong fake would finish */
    assert_true(rig_is_filled(rig.output, DLASHIM_FAKE_POISON));
    assert_message("race", "boxes'");
    rig_fill(rig.input, 2);
    assert_message(rig.hybrid ? "race" : "input-overwritten", "images'");
    assert_ok(rig_wait(&rig));
    assert_true(rig_is_filled(rig.output, 2));
    rig_close(&rig);
}

TEST(a_lazy_task_behind_copies_has_poisoned_its_outputs_at_once)
{
    static const uint8_t frame[4096] = {1};

    assert_ok(dlashim_fake_configure("complete=lazy"));
    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    for (int i = 0; i < 100; i++) {
        assert_ok(cudaMemcpyAsync(rig.input->memory, frame, sizeof(frame), cudaMemcpyHostToDevice,
                                  rig.stream));
        assert_ok(cudaMemsetAsync(rig.output->memory, 0, rig.output->size, rig.stream));
        assert_ok(rig_submit(&rig, 0));
        assert_true(rig_is_filled(rig.output, DLASHIM_FAKE_POISON));
        assert_ok(rig_wait(&rig));
    }
    assert_int_equal(dlashim_fake_messages("race"), 2); /* with the fill, and with the task */
    fixture_forgive();
    rig_close(&rig);
}

TEST(a_lazy_task_behind_another_is_watched_too)
{
    start_lazy_task(fixture_mode());

    struct rig_buffer *input = rig_add_buffer(&rig, 4096, 0),
                      *output = rig_add_buffer(&rig, 4096, 0);

    rig.inputs[0] = input->address;
    rig.outputs[0] = output->address;
    assert_ok(rig_submit(&rig, 0));
    rig_is_filled(output, 0);
    assert_message("race", "task");
    rig_fill(input, 2);
    assert_message(rig.hybrid ? "race" : "input-overwritten", "images'");
    /* This one reads the first's output, and writes over its input. Neither is a bug. */
    rig.inputs[0] = rig.output->address;
    rig.outputs[0] = rig.input->address;
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    assert_true(rig_is_filled(rig.input, 1));
    rig_close(&rig);
}

TEST(a_lazy_task_ends_for_a_program_that_polls)
{
    start_lazy_task(fixture_mode());
    while (rig_poll(&rig) != 0)
        dls_sleep(100000);
    assert_true(rig_is_filled(rig.output, 1));
    rig_close(&rig);
}

static void
raise_flag(void *flag)
{
    *(atomic_bool *)flag = true;
}

TEST(a_lazy_task_ends_for_a_host_function_on_another_stream)
{
    atomic_bool ended = false;
    cudaStream_t stream;
    cudaEvent_t event;

    start_lazy_task(CUDLA_CUDA_DLA);
    assert_ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    assert_ok(cudaEventCreate(&event));
    assert_ok(cudaEventRecord(event, rig.stream));
    assert_ok(rig_submit(&rig, CUDLA_SUBMIT_NOOP));
    assert_ok(cudaStreamWaitEvent(stream, event, 0));
    assert_ok(cudaLaunchHostFunc(stream, raise_flag, &ended));
    while (!ended)
        dls_sleep(100000);
    assert_int_equal(dlashim_fake_tasks_ended(0), 1); /* and not the one after the event */
    assert_ok(cudaDeviceSynchronize());
    assert_ok(cudaEventDestroy(event));
    assert_ok(cudaStreamDestroy(stream));
    rig_close(&rig);
}

/* An object that one handle signals and another waits for. The caller frees it. */
static NvSciSyncObj
link_handles(struct rig *from, struct rig *to, uint64_t **signalled)
{
    const bool yes = true;
    const NvSciSyncAttrKeyValuePair deterministic = {NvSciSyncAttrKey_RequireDeterministicFences,
                                                     &yes, sizeof(yes)};
    NvSciSyncAttrList lists[2], conflicts;
    NvSciSyncObj object;

    for (uint32_t i = 0; i < 2; i++) {
        assert_ok(NvSciSyncAttrListCreate(from->sync_module, &lists[i]));
        assert_ok(cudlaGetNvSciSyncAttributes((uint64_t *)lists[i], i + 1));
    }
    assert_ok(NvSciSyncAttrListSetAttrs(lists[0], &deterministic, 1));
    assert_ok(NvSciSyncAttrListReconcileAndObjAlloc(lists, 2, &object, &conflicts));
    NvSciSyncAttrListFree(lists[0]);
    NvSciSyncAttrListFree(lists[1]);
    assert_ok(cudlaImportExternalSemaphore(
        from->device, &(cudlaExternalSemaphoreHandleDesc){object}, signalled, 0));
    assert_ok(cudlaImportExternalSemaphore(to->device, &(cudlaExternalSemaphoreHandleDesc){object},
                                           &to->syncs[to->sync_count++].address, 0));
    from->syncs[from->sync_count++].address = *signalled;
    return object;
}

/* Queues a task on `other` that waits for what the next task on `rig` will signal. */
static void
chain_handles(void)
{
    static uint64_t *signalled;
    NvSciSyncFence fence = NvSciSyncFenceInitializer;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    rig_open_usual(&other, CUDLA_STANDALONE);

    NvSciSyncObj link = link_handles(&rig, &other, &signalled);

    assert_ok(NvSciSyncFenceUpdateFence(link, 0, 1, &fence));
    other.task.waitEvents = &(cudlaWaitEvents){&(CudlaFence){&fence, CUDLA_NVSCISYNC_FENCE}, 1};
    assert_ok(rig_submit(&other, 0));
    NvSciSyncFenceClear(&fence);
    NvSciSyncObjFree(link);
    rig.signals.devPtrs = &signalled;
    rig.done_fence.fence = NULL;
}

TEST(a_lazy_task_ends_for_later_work_that_was_wanted_first)
{
    assert_ok(dlashim_fake_configure("complete=lazy"));
    chain_handles();
    assert_int_equal(rig_poll(&other), NvSciError_Timeout);
    assert_ok(rig_submit(&rig, 0));
    while (dlashim_fake_tasks_ended(0) < 2)
        dls_sleep(100000);
    assert_ok(rig_poll(&other));
    rig_close(&other);
    rig_close(&rig);
}

TEST(held_tasks_pass_one_at_a_time_and_spare_the_other_engine)
{
    struct stand_in loadable = usual_stand_in();

    rig_open(&rig, fixture_mode(), 0, loadable.bytes, loadable.size);
    rig_open(&other, fixture_mode(), 1, loadable.bytes, loadable.size);
    assert_ok(dlashim_fake_hold(0));
    assert_ok(dlashim_fake_step(0, 1));
    run_frame();
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_submit(&other, 0));
    assert_ok(rig_wait(&other));
    assert_int_not_equal(rig_poll(&rig), 0);
    assert_int_equal(dlashim_fake_tasks_submitted(0), 2);
    assert_int_equal(dlashim_fake_tasks_ended(0), 1);
    assert_int_equal(dlashim_fake_tasks_ended(1), 1);
    assert_int_equal(dlashim_fake_tasks_submitted(DLASHIM_FAKE_ALL_ENGINES), 3);
    assert_ok(dlashim_fake_release(0));
    assert_ok(rig_wait(&rig));
    rig_close(&other);
    rig_close(&rig);
}

TEST(a_later_option_does_not_bring_back_a_released_hold)
{
    assert_ok(dlashim_fake_configure("hold=0"));
    assert_ok(dlashim_fake_release(0));
    assert_ok(dlashim_fake_configure("patience=1s"));
    rig_open_usual(&rig, CUDLA_STANDALONE);
    run_frame();
    rig_close(&rig);
}

static cudlaStatus
refuse_thread(void *id, const dlashim_fake_task *task)
{
    (void)task;
    return dls_thread_id() == *(uint64_t *)id ? cudlaErrorUmd : cudlaSuccess;
}

/* The program may hold a lock across its wait. */
TEST(a_callback_never_runs_on_the_thread_that_waits)
{
    uint64_t id = dls_thread_id();

    rig_open_usual(&rig, fixture_mode());
    dlashim_fake_set_outputs(refuse_thread, &id);
    for (int i = 0; i < 200; i++)
        run_frame();
    assert_ok(cudlaGetLastError(rig.device));
    rig_close(&rig);
}

/* ---- Deadlocks ---- */

TEST(an_endless_wait_shows_its_chain)
{
    assert_ok(dlashim_fake_configure("patience=20ms"));
    chain_handles();

    struct rig_sync *gate = gate_the_task(&rig);

    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(rig_wait(&other), NvSciError_Timeout);

    const char *text =
        assert_message("deadlock", "NvSciSyncFenceWait waits for fence 1 of sync object");

    for (int link = 0; link < 2; link++) {
        assert_non_null(text = strstr(text, "which needs task"));
        assert_non_null(text = strstr(text, "which waits for fence 1"));
    }
    assert_non_null(strstr(text, "stands at 0 with nothing queued to signal it"));
    assert_ok(dlashim_fake_configure("patience=off"));
    assert_ok(NvSciSyncObjSignal(gate->object));
    assert_ok(rig_wait(&other));
    rig_close(&other);
    rig_close(&rig);
}

TEST(a_chain_shows_the_work_in_front)
{
    assert_ok(dlashim_fake_configure("patience=20ms,hold=0"));
    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_ok(rig_submit(&rig, 0));
    rig.signals.devPtrs = &rig_add_sync(&rig, RIG_DLA_SIGNALS)->address;
    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(rig_wait(&rig), NvSciError_Timeout);
    assert_non_null(strstr(assert_message("deadlock", ", which is queued behind task "),
                           ", which the test is holding"));
    assert_ok(dlashim_fake_configure("patience=off"));
    assert_ok(dlashim_fake_release(0));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

TEST(a_blocking_copy_behind_a_held_task_gives_up_cleanly)
{
    uint8_t byte = 42;

    assert_ok(dlashim_fake_configure("patience=20ms,hold=0"));
    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(
        cudaMemcpyAsync(&byte, rig.output->memory, 1, cudaMemcpyDeviceToHost, rig.stream),
        cudaErrorTimeout);
    assert_message("deadlock", "which the test is holding");
    assert_ok(dlashim_fake_configure("patience=off"));
    assert_ok(dlashim_fake_release(0));
    assert_ok(rig_wait(&rig));
    assert_int_equal(byte, 42);
    rig_close(&rig);
}

static cudlaStatus
compute_slowly(void *data, const dlashim_fake_task *task)
{
    dls_sleep(30000000);
    *(dlashim_fake_task *)data = *task;
    memset(task->outputs[0].bytes, *(uint8_t *)task->inputs[0].bytes + 1,
           task->outputs[0].descriptor->size);
    return cudlaSuccess;
}

TEST(patience_never_runs_out_while_work_advances)
{
    dlashim_fake_task seen;

    rig_open_usual(&rig, fixture_mode());
    rig_fill(rig.input, 6);
    assert_ok(dlashim_fake_configure("patience=5ms,latency=30ms"));
    dlashim_fake_set_outputs(compute_slowly, &seen);

    uint64_t start = dls_now();

    run_frame();
    run_frame();
    assert_true(dls_now() - start >= 60000000); /* a floor, which no load can break */
    assert_true(rig_is_filled(rig.output, 7));
    assert_int_equal(seen.frame, 1);
    rig_close(&rig);
}

static cudlaStatus
compute_nothing(void *data, const dlashim_fake_task *task)
{
    (void)data, (void)task;
    return cudlaSuccess;
}

/* A callback needs a worker, and none can wake within so short a limit. */
TEST(patience_never_runs_out_while_a_worker_is_on_its_way)
{
    rig_open_usual(&rig, fixture_mode());
    assert_ok(dlashim_fake_configure("patience=0.001us"));
    dlashim_fake_set_outputs(compute_nothing, NULL);
    for (int frame = 0; frame < 200; frame++)
        run_frame();
    rig_close(&rig);
}

/* ---- Assertions ---- */

TEST(a_test_can_see_inputs_objects_and_messages_and_reset_them)
{
    uint8_t seen[3] = {0};

    rig_open_usual(&rig, fixture_mode());
    rig_fill(rig.input, 0);
    rig_write(rig.input, "\1\2\3", 3);
    assert_int_equal(dlashim_fake_last_input(0, seen, 2), 0);
    run_frame();
    rig_fill(rig.input, 0);
    assert_int_equal(dlashim_fake_last_input(0, seen, 2), 4096);
    assert_memory_equal(seen, "\1\2\0", 3);
    assert_int_equal(dlashim_fake_last_input(1, seen, 2), 0);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_DEVICE), 1);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_REGISTRATION), rig.hybrid ? 2 : 3);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_CUDA_MEMORY), rig.hybrid ? 2 : 0);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_CUDA_EVENT), 0); /* the checks' is not ours */
    assert_refused(cudlaMemUnregister(rig.device, NULL), cudlaErrorInvalidAddress,
                   "unknown-pointer");
    assert_int_equal(dlashim_fake_messages("unknown-pointer"), 1);
    assert_int_equal(dlashim_fake_messages(NULL), 1);

    assert_ok(dlashim_fake_configure("hold=all,fail=task@1:4"));
    dlashim_fake_reset();
    assert_int_equal(dlashim_fake_messages(NULL) + dlashim_fake_tasks_ended(0) +
                         dlashim_fake_last_input(0, NULL, 0),
                     0);
    rig_fill(rig.input, 8);
    run_frame();
    assert_true(rig_is_filled(rig.output, 0));
    rig_close(&rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(the_nth_call_fails_with_any_status),
        FAKE_TEST_BOTH(inner_calls_count_towards_no_fault),
        FAKE_TEST_BOTH(a_failed_task_surfaces_as_on_hardware),
        FAKE_TEST(an_error_that_is_never_asked_for_is_reported),
        FAKE_TEST_BOTH(a_slow_task_times_out),
        FAKE_TEST_BOTH(a_held_task_times_out),
        FAKE_TEST(time_on_fences_is_no_part_of_a_timeout),
        FAKE_TEST(bad_options_name_themselves_and_change_nothing),
        FAKE_TEST_BOTH(outputs_are_poisoned_from_start_to_end),
        FAKE_TEST_BOTH(a_lazy_task_punishes_a_missing_wait),
        FAKE_TEST_BOTH(a_lazy_task_behind_another_is_watched_too),
        FAKE_TEST_BOTH(a_lazy_task_ends_for_a_program_that_polls),
        FAKE_TEST(a_lazy_task_ends_for_a_host_function_on_another_stream),
        FAKE_TEST(a_lazy_task_behind_copies_has_poisoned_its_outputs_at_once),
        FAKE_TEST(a_lazy_task_ends_for_later_work_that_was_wanted_first),
        FAKE_TEST_BOTH(held_tasks_pass_one_at_a_time_and_spare_the_other_engine),
        FAKE_TEST(a_later_option_does_not_bring_back_a_released_hold),
        FAKE_TEST_BOTH(a_callback_never_runs_on_the_thread_that_waits),
        FAKE_TEST(an_endless_wait_shows_its_chain),
        FAKE_TEST(a_chain_shows_the_work_in_front),
        FAKE_TEST(a_blocking_copy_behind_a_held_task_gives_up_cleanly),
        FAKE_TEST_BOTH(patience_never_runs_out_while_work_advances),
        FAKE_TEST_BOTH(patience_never_runs_out_while_a_worker_is_on_its_way),
        FAKE_TEST_BOTH(a_test_can_see_inputs_objects_and_messages_and_reset_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
