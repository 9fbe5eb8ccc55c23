/*
 * Each of the shim's checks, and a near miss that must draw nothing. This runs on the fake and,
 * with the argument "board", on a backend that has no hook.
 */
#include "checks.h"

#include <stdatomic.h>

#include "base/platform.h"
#include "proxy.h"

static struct rig other;

static bool on_board;

TEST(unregister_in_flight)
{
    start_held_task();
    assert_reported(cudlaMemUnregister(rig.device, rig.output->address),
                    cudlaErrorUnsupportedOperation, "release-in-flight",
                    "cudlaMemUnregister: output 0 \"boxes'\" is in use by task ");
    finish_held_task();
    /* The refused call changed nothing, so it works after the wait. */
    if (strict)
        assert_ok(cudlaMemUnregister(rig.device, rig.output->address));
    rig.output->address = NULL;
    rig_close(&rig);
}

TEST(unload_in_flight)
{
    start_held_task();
    assert_reported(cudlaModuleUnload(rig.module, 0), cudlaErrorUnsupportedOperation,
                    "release-in-flight", "cudlaModuleUnload: this module");
    finish_held_task();
    if (strict)
        assert_ok(cudlaModuleUnload(rig.module, 0));
    rig.module = NULL;
    rig_close(&rig);
}

TEST(destroy_in_flight)
{
    start_held_task();
    assert_reported(cudlaDestroyDevice(rig.device), cudlaErrorUnsupportedOperation,
                    "release-in-flight", "cudlaDestroyDevice: this handle");
    finish_held_task();
    if (strict)
        assert_ok(cudlaDestroyDevice(rig.device));
    rig.device = NULL;
    rig_close(&rig);
}

TEST(releasing_what_only_an_ended_task_used_is_fine)
{
    start_held_task();

    struct rig_buffer *unused = rig_add_buffer(&rig, 4096, 0),
                      *second = rig_add_buffer(&rig, 4096, 0);

    assert_ok(cudlaMemUnregister(rig.device, unused->address));
    assert_ok(dlashim_fake_step(0, 1));
    assert_ok(rig_wait(&rig));
    rig.outputs[0] = second->address;
    assert_ok(rig_submit(&rig, 0));
    assert_ok(cudlaMemUnregister(rig.device, rig.output->address));
    unused->address = rig.output->address = NULL;
    finish_held_task();
    rig_close(&rig);
}

TEST(tasks_of_one_call_end_one_by_one)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_buffer *second = rig_add_buffer(&rig, 4096, 0);
    struct rig_sync *first_done = rig_add_sync(&rig, RIG_DLA_SIGNALS);
    CudlaFence fence = {&first_done->fence, CUDLA_NVSCISYNC_FENCE};
    cudlaTask tasks[2] = {rig.task, rig.task};

    tasks[0].signalEvents = &(cudlaSignalEvents){&first_done->address, &fence, 1};
    tasks[1].outputTensor = &second->address;
    assert_ok(dlashim_fake_hold(0));
    assert_ok(cudlaSubmitTask(rig.device, tasks, 2, NULL, 0));
    assert_ok(dlashim_fake_step(0, 1));
    assert_ok(NvSciSyncFenceWait(&first_done->fence, rig.waiter, -1));
    assert_ok(cudlaMemUnregister(rig.device, rig.output->address));
    assert_no_message();
    assert_reported(cudlaMemUnregister(rig.device, rig.done->address),
                    cudlaErrorUnsupportedOperation, "release-in-flight", "signal event 0");
    rig.output->address = NULL;
    rig.done->address = strict ? rig.done->address : NULL;
    assert_ok(dlashim_fake_release(0));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

static atomic_bool gate_open;

static void
wait_for_gate(void *data)
{
    (void)data;
    while (!gate_open)
        dls_sleep(100000);
}

TEST(a_stalled_stream_does_not_hide_another_streams_end)
{
    cudaStream_t stalled;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);

    struct rig_buffer *second = rig_add_buffer(&rig, 4096, 0);

    gate_open = false;
    assert_ok(cudaStreamCreateWithFlags(&stalled, cudaStreamNonBlocking));
    assert_ok(cudaLaunchHostFunc(stalled, wait_for_gate, NULL));
    assert_ok(cudlaSubmitTask(rig.device, &rig.task, 1, stalled, 0));
    rig.outputs[0] = second->address;
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    assert_ok(cudlaMemUnregister(rig.device, second->address));
    second->address = NULL;
    gate_open = true;
    assert_ok(cudaStreamSynchronize(stalled));
    assert_ok(cudaStreamDestroy(stalled));
    rig_close(&rig);
}

/* The program's own wait would spoil a capture, unless it relaxed the mode. */
static int
submit_and_wait(void)
{
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    int status = (int)rig_submit(&rig, 0);

    cudaThreadExchangeStreamCaptureMode(&mode);
    status |= rig_wait(&rig);
    cudaThreadExchangeStreamCaptureMode(&mode);
    return status;
}

static void
submit_twice(void *status)
{
    *(int *)status = submit_and_wait();
    *(int *)status |= submit_and_wait();
}

TEST(watching_tasks_spoils_no_graph_capture)
{
    int status = -1;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    assert_spoils_no_capture(submit_twice, &status);
    assert_ok(status);
    rig_close(&rig);
}

static int untracked;

static void
count_untracked(void *data, dlashim_log_level level, const char *id, const char *text)
{
    (void)data, (void)text;
    untracked += level == DLASHIM_LOG_INFO && strcmp(id, "untracked") == 0 ? 1
                 : level <= DLASHIM_LOG_WARNING                            ? 100
                                                                           : 0;
}

TEST(a_board_says_that_it_cannot_see_standalone_tasks_end)
{
    assert_ok(dlashim_set_log_level(DLASHIM_LOG_INFO));
    assert_ok(dlashim_set_log_callback(count_untracked, NULL));
    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
    assert_ok(dlashim_set_log_level(DLASHIM_LOG_NOTE));
    assert_int_equal(untracked, on_board);
}

TEST(buffer_too_small)
{
    rig_open_usual(&rig, fixture_mode());
    rig.outputs[0] = rig_add_buffer(&rig, 4095, 0)->address;
    assert_submission_refused(cudlaErrorInvalidParam, "buffer-too-small",
                              "cudlaSubmitTask: output 0 \"boxes'\" of tasks[0] needs 4096 bytes, "
                              "but its buffer is registered with 4095");
    rig.outputs[0] = rig_add_buffer(&rig, 4097, 0)->address;
    assert_runs();
    rig_close(&rig);
}

TEST(unknown_pointers)
{
    uint64_t local[4];

    rig_open_usual(&rig, fixture_mode());
    rig.inputs[0] = local;
    assert_submission_refused(cudlaErrorInvalidAddress, "unknown-pointer", "input 0 \"images'\"");
    rig.inputs[0] = rig.input->address + 4;
    assert_submission_refused(cudlaErrorInvalidAddress, "unknown-pointer", "middle");
    rig.inputs[0] = rig.hybrid ? rig.input->memory : (void *)rig.input->object;
    assert_submission_refused(cudlaErrorInvalidAddress, "unknown-pointer",
                              rig.hybrid ? "is the CUDA pointer" : "is the NvSci object");
    assert_refused(cudlaMemUnregister(rig.device, rig.inputs[0]), cudlaErrorInvalidAddress,
                   "unknown-pointer");
    rig.inputs[0] = rig.input->address;
    assert_runs();
    rig_close(&rig);
}

TEST(buffers_and_sync_objects_mixed_up)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);
    rig.inputs[0] = rig.done->address;
    assert_submission_refused(cudlaErrorInvalidAddress, "unknown-pointer",
                              "is an imported sync object");
    rig.inputs[0] = rig.input->address;
    rig.signals.devPtrs = rig.outputs;
    assert_submission_refused(cudlaErrorInvalidAddress, "unknown-pointer",
                              "signal event 0 of tasks[0]");
    rig.signals.devPtrs = &rig.done->address;
    assert_runs();
    rig_close(&rig);
}

TEST(foreign_pointer_and_module)
{
    rig_open_usual(&rig, fixture_mode());
    rig_open_usual(&other, fixture_mode());
    rig.inputs[0] = other.input->address;
    assert_submission_refused(cudlaErrorInvalidAddress, "foreign-pointer", "input 0");
    rig.inputs[0] = rig.input->address;
    rig.task.moduleHandle = other.module;
    assert_submission_refused(cudlaErrorInvalidModule, "dead-handle", "not loaded on handle");
    rig.task.moduleHandle = rig.module;
    assert_runs();
    rig_close(&other);
    rig_close(&rig);
}

TEST(stale_pointer)
{
    rig_open_usual(&rig, fixture_mode());
    assert_ok(cudlaMemUnregister(rig.device, rig.input->address));
    assert_submission_refused(cudlaErrorInvalidAddress, "stale-pointer", "input 0 \"images'\"");
    assert_refused(cudlaMemUnregister(rig.device, rig.input->address), cudlaErrorInvalidAddress,
                   "stale-pointer");
    rig.input->address = NULL;
    rig.inputs[0] = rig_add_buffer(&rig, 4096, 0)->address;
    assert_runs();
    rig_close(&rig);
}

TEST(read_only_output)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);
    rig.inputs[0] = rig_add_buffer(&rig, 4096, CUDLA_READ_ONLY_PERM)->address;
    assert_runs();
    rig.outputs[0] = rig.inputs[0];
    assert_submission_refused(cudlaErrorInvalidParam, "read-only-output", "output 0 \"boxes'\"");
    rig_close(&rig);
}

TEST(misaligned)
{
    uint64_t *address;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    assert_refused(cudlaMemRegister(rig.device, (uint64_t *)rig.input->memory + 2, 64, &address, 0),
                   cudlaErrorInvalidAddress, "misaligned");
    assert_ok(cudlaMemRegister(rig.device, (uint64_t *)rig.input->memory + 4, 64, &address, 0));
    assert_ok(cudlaMemUnregister(rig.device, address));
    rig_close(&rig);
}

TEST(wrong_counts)
{
    rig_open_usual(&rig, fixture_mode());
    rig.task.numInputTensors = 0;
    assert_submission_refused(cudlaErrorInvalidParam, "wrong-count",
                              "has 0 inputs and 1 outputs, but its module has 1 and 1");
    rig.task.numInputTensors = 1;
    rig.task.numOutputTensors = 3;
    assert_submission_refused(cudlaErrorInvalidParam, "wrong-count", "3 outputs");
    rig.task.numOutputTensors = 2;
    rig.outputs[1] = rig_add_buffer(&rig, 4096, CUDLA_TASK_STATISTICS)->address;
    assert_runs();
    rig_close(&rig);
}

TEST(dead_handles)
{
    cudlaModuleAttribute attribute;
    cudlaDevAttribute fact;

    rig_open_usual(&rig, fixture_mode());

    cudlaDevHandle device = rig.device;
    cudlaModule module = rig.module;
    cudlaTask task = rig.task;

    assert_ok(cudlaGetLastError(device));
    rig_close(&rig);
    assert_refused(cudlaGetLastError(device), cudlaErrorInvalidDevice, "dead-handle");
    assert_refused(cudlaDeviceGetAttribute(device, CUDLA_DEVICE_VERSION, &fact),
                   cudlaErrorInvalidDevice, "dead-handle");
    assert_refused(cudlaSetTaskTimeoutInMs(device, 5), cudlaErrorInvalidParam, "dead-handle");
    assert_refused(cudlaSubmitTask(device, &task, 1, NULL, 0), cudlaErrorInvalidDevice,
                   "dead-handle");
    assert_refused(cudlaMemUnregister(device, NULL), cudlaErrorInvalidDevice, "dead-handle");
    assert_refused(cudlaDestroyDevice(device), cudlaErrorInvalidDevice, "dead-handle");
    assert_refused(cudlaModuleGetAttributes(module, CUDLA_NUM_INPUT_TENSORS, &attribute),
                   cudlaErrorInvalidModule, "dead-handle");
    assert_refused(cudlaModuleUnload(module, 0), cudlaErrorInvalidModule, "dead-handle");
}

TEST(leaks_are_a_note)
{
    rig_open_usual(&rig, fixture_mode());
    rig_close(&rig);
    assert_int_equal(dlashim_fake_messages("leak"), 0);
    rig_open_usual(&rig, fixture_mode());
    assert_ok(cudlaDestroyDevice(rig.device));
    assert_int_equal(dlashim_fake_messages("leak"), 1);
    rig.device = NULL;
    rig_close(&rig);
}

struct submitter {
    struct rig *rig;
    void *stream;
    uint32_t flags;
};

static atomic_int submitters;
static atomic_bool reported;

static void
submit(void *data)
{
    const struct submitter *how = data;

    cudlaSubmitTask(how->rig->device, &how->rig->task, 1, how->stream, how->flags);
}

static void
stall_first_submission(const char *call)
{
    if (strcmp(call, "SubmitTask") == 0 && submitters++ == 0)
        wait_for_gate(NULL);
}

static void
open_gate_on_report(void *data, dlashim_log_level level, const char *id, const char *text)
{
    (void)data, (void)level, (void)text;
    reported = strcmp(id, "skip-lock") == 0;
    gate_open = true;
}

/* Makes `second` while `first` is inside the backend, and tells whether that was reported. */
static bool
overlap(struct submitter first, struct submitter second)
{
    submitters = 0;
    gate_open = reported = false;
    proxy_before = stall_first_submission;

    struct test_thread *thread = test_thread_start(submit, &first);

    while (!submitters)
        dls_sleep(100000);
    submit(&second);
    gate_open = true;
    test_thread_join(thread);
    proxy_before = (proxy_fn)NULL;
    assert_ok(cudaDeviceSynchronize());
    return reported;
}

TEST(skip_lock)
{
    const uint32_t skip_flag = CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    rig_open_usual(&other, CUDLA_CUDA_DLA);
    assert_ok(dlashim_set_log_callback(open_gate_on_report, NULL));
    assert_true(overlap((struct submitter){&rig, rig.stream, skip_flag},
                        (struct submitter){&rig, rig.stream, 0}));
    assert_true(overlap((struct submitter){&rig, rig.stream, 0},
                        (struct submitter){&rig, rig.stream, skip_flag}));
    assert_true(overlap((struct submitter){&rig, rig.stream, skip_flag},
                        (struct submitter){&other, rig.stream, 0}));
    /* These return while the first is stalled, so two handles share no lock of the shim's. */
    assert_false(overlap((struct submitter){&rig, rig.stream, skip_flag},
                         (struct submitter){&other, other.stream, skip_flag}));
    assert_false(overlap((struct submitter){&rig, rig.stream, 0},
                         (struct submitter){&other, rig.stream, 0}));
    rig_close(&other);
    rig_close(&rig);
}

#define HYBRID_TEST(function)                                                                      \
    {                                                                                              \
#function "_hybrid", function, fixture_setup_hybrid, fixture_teardown, NULL                \
    }

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        HYBRID_TEST(unregister_in_flight),
        HYBRID_TEST(unload_in_flight),
        HYBRID_TEST(destroy_in_flight),
        HYBRID_TEST(releasing_what_only_an_ended_task_used_is_fine),
        FAKE_TEST(a_stalled_stream_does_not_hide_another_streams_end),
        FAKE_TEST(watching_tasks_spoils_no_graph_capture),
        FAKE_TEST(a_board_says_that_it_cannot_see_standalone_tasks_end),
        FAKE_TEST_BOTH(buffer_too_small),
        FAKE_TEST_BOTH(unknown_pointers),
        FAKE_TEST(buffers_and_sync_objects_mixed_up),
        FAKE_TEST_BOTH(foreign_pointer_and_module),
        FAKE_TEST_BOTH(stale_pointer),
        FAKE_TEST(read_only_output),
        FAKE_TEST(misaligned),
        FAKE_TEST_BOTH(wrong_counts),
        FAKE_TEST_BOTH(dead_handles),
    };
    /* These need the fake's hook, to see a plain standalone task end, or to count messages. */
    const struct CMUnitTest with_the_hook[] = {
        FAKE_TEST(unregister_in_flight),
        FAKE_TEST(unload_in_flight),
        FAKE_TEST(destroy_in_flight),
        FAKE_TEST(releasing_what_only_an_ended_task_used_is_fine),
        FAKE_TEST(tasks_of_one_call_end_one_by_one),
        FAKE_TEST_BOTH(leaks_are_a_note),
    };
    /* Only the proxy can stall a submission. */
    const struct CMUnitTest with_the_proxy[] = {FAKE_TEST(skip_lock)};

    strict = strcmp(dls_getenv("DLASHIM_CHECK"), "strict") == 0;
    on_board = argc > 1 && strcmp(argv[1], "board") == 0;
    if (on_board) {
        proxy_install();
        dlashim_set_log_level(DLASHIM_LOG_NOTE);
    }

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    if (on_board)
        return failures + cmocka_run_group_tests(with_the_proxy, NULL, NULL);
    return failures + cmocka_run_group_tests(with_the_hook, NULL, NULL);
}
