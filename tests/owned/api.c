/* What the objects of the owned API do, and what they refuse. */
#include "suite.h"

static char somewhere[256];

TEST(a_task_can_change_straight_after_submission)
{
    scene_open(&scene, fixture_mode());

    dlashim_buffer *input = scene_buffer(scene.device, scene.stream),
                   *output = scene_buffer(scene.device, scene.stream);

    assert_true(buffer_fill(input, 3));
    assert_ok(dlashim_fake_hold(0));

    dlashim_job *first = submit();

    assert_ok(dlashim_task_bind(scene.task, "images", input));
    assert_ok(dlashim_task_bind(scene.task, "boxes'", output));
    dlashim_buffer_unref(input);

    dlashim_job *second = submit();

    assert_int_equal(dlashim_job_wait(second, 1000), DLASHIM_PENDING);
    assert_ok(dlashim_fake_step(0, 1));
    assert_ok(dlashim_job_wait(first, 60000000));
    assert_ok(dlashim_fake_release(0));
    assert_ok(dlashim_job_wait(second, 60000000));
    assert_ok(dlashim_job_poll(first));
    assert_true(buffer_is_filled(scene.output, 9) && buffer_is_filled(output, 3));
    dlashim_job_unref(first);
    dlashim_job_unref(second);
    dlashim_buffer_unref(output);
    scene_close(&scene);
    assert_int_equal(releases, 4);
}

TEST(full_arrays_of_fences_outlive_their_owners)
{
    NvSciSyncObj gates[DLASHIM_MAX_WAITS];
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    dlashim_sync *sync = NULL;

    scene_open(&scene, CUDLA_STANDALONE);
    for (int i = 0; i < DLASHIM_MAX_WAITS; i++) {
        dlashim_sync_unref(sync);
        sync = scene_sync(scene.device, rig_new_sync_object(scene.syncs, RIG_CPU_SIGNALS));
        assert_ok(NvSciSyncObjDup(dlashim_sync_object(sync), &gates[i]));
        assert_ok(NvSciSyncObjGenerateFence(gates[i], &fence));
        assert_ok(dlashim_task_add_wait(scene.task, sync, &fence));
    }
    assert_ok(dlashim_task_add_wait(scene.task, sync, &fence)); /* which it has already */
    assert_ok(NvSciSyncObjGenerateFence(gates[DLASHIM_MAX_WAITS - 1], &fence));
    assert_refused(dlashim_task_add_wait(scene.task, sync, &fence), cudlaErrorUnsupportedOperation,
                   "limit");
    assert_refused(dlashim_task_add_signal(scene.task, sync, CUDLA_NVSCISYNC_FENCE_SOF),
                   cudlaErrorUnsupportedOperation, "limit");
    NvSciSyncFenceClear(&fence);
    /* The first is a sync point: the job's own semaphore leaves that slot free. */
    for (int i = 0; i < DLASHIM_MAX_SIGNALS; i++) {
        dlashim_sync_unref(sync);
        sync = scene_sync(
            scene.device,
            rig_new_sync_object(scene.syncs, RIG_DLA_SIGNALS | (i ? RIG_DETERMINISTIC : 0)));
        assert_ok(dlashim_task_add_signal(scene.task, sync, CUDLA_NVSCISYNC_FENCE));
    }
    assert_refused(dlashim_task_add_signal(scene.task, sync, CUDLA_NVSCISYNC_FENCE),
                   cudlaErrorUnsupportedOperation, "limit");
    dlashim_sync_unref(sync);

    dlashim_job *job = submit();

    drop(2);
    for (int i = 0; i < DLASHIM_MAX_WAITS; i++) {
        assert_int_equal(dlashim_job_wait(job, 200), DLASHIM_PENDING);
        assert_ok(NvSciSyncObjSignal(gates[i]));
        NvSciSyncObjFree(gates[i]);
    }
    for (uint32_t i = 0; i < DLASHIM_MAX_SIGNALS; i++) {
        assert_ok(dlashim_job_get_fence(job, i, &fence));
        assert_int_not_equal(fence.payload[0], 0);
        assert_ok(NvSciSyncFenceWait(&fence, scene.waiter, -1));
    }
    assert_true(buffer_is_filled(scene.output, 9));
    assert_refused(dlashim_job_get_fence(job, DLASHIM_MAX_SIGNALS, &fence), cudlaErrorInvalidParam,
                   "wrong-count");
    NvSciSyncFenceClear(&fence);
    assert_int_equal(releases, 0);
    finish(job);
    assert_int_equal(releases, DLASHIM_MAX_WAITS + DLASHIM_MAX_SIGNALS);
    scene_close(&scene);
}

TEST(a_start_of_frame_fence_passes_before_the_end)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;

    scene_open(&scene, CUDLA_STANDALONE);

    dlashim_sync *sync =
        scene_sync(scene.device, rig_new_sync_object(scene.syncs, RIG_DLA_SIGNALS));

    assert_ok(dlashim_task_add_signal(scene.task, sync, CUDLA_NVSCISYNC_FENCE_SOF));
    assert_ok(dlashim_fake_hold(0));

    dlashim_job *job = submit();

    dlashim_task_clear_signals(scene.task);
    dlashim_sync_unref(sync);
    assert_ok(dlashim_job_get_fence(job, 0, &fence));
    assert_ok(NvSciSyncFenceWait(&fence, scene.waiter, -1));
    assert_int_equal(dlashim_job_poll(job), DLASHIM_PENDING);
    NvSciSyncFenceClear(&fence);
    assert_ok(dlashim_fake_release(0));
    finish(job);
    assert_int_equal(releases, 1);
    scene_close(&scene);
}

TEST(a_jobs_status_is_fixed_when_its_end_is_first_seen)
{
    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_fake_fail("task", 2, cudlaErrorDlaErrNoMem));

    dlashim_job *good = submit();

    assert_ok(dlashim_job_wait(good, DLASHIM_FOREVER));

    dlashim_job *bad = submit();

    assert_int_equal(dlashim_job_wait(bad, DLASHIM_FOREVER), cudlaErrorDlaErrNoMem);
    assert_int_equal(dlashim_job_poll(bad), cudlaErrorDlaErrNoMem);
    assert_non_null(
        strstr(dlashim_last_error(), scene.stream ? "restart the process" : "make a new one"));
    finish(good);
    dlashim_job_unref(bad);
    scene_close(&scene);
    assert_int_equal(releases, scene.stream ? 0 : 2);
    if (scene.stream)
        scene_clear_lost();
}

TEST(a_failed_wait_leaves_the_job_pending)
{
    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_fake_hold(0));

    dlashim_job *job = submit();

    /* The shim polls before it waits, and only the fake's hook hides that poll from the count. */
    if (scene.stream)
        assert_ok(dlashim_fake_fail("cuEventSynchronize", 1, 999));
    else
        assert_ok(dlashim_fake_fail("NvSciSyncFenceWait", on_board ? 2 : 1, 999));
    assert_refused(dlashim_job_wait(job, DLASHIM_FOREVER),
                   scene.stream ? cudlaErrorCuda : cudlaErrorNvSci, "call-failed");
    assert_int_equal(dlashim_job_poll(job), DLASHIM_PENDING);
    assert_ok(dlashim_fake_release(0));
    finish(job);
    scene_close(&scene);
}

TEST(a_failed_call_changes_nothing)
{
    dlashim_buffer *small = NULL, *foreign = NULL;
    dlashim_device *second = NULL;
    dlashim_job *job = NULL;

    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_device_new(1, fixture_mode(), &second));
    assert_ok(dlashim_buffer_new(second, SIZE, 0, &foreign));
    assert_ok(dlashim_buffer_new(scene.device, SIZE - 1, 0, &small));
    assert_refused(dlashim_task_set_input(scene.task, 0, small), cudlaErrorInvalidParam,
                   "buffer-too-small");
    assert_refused(dlashim_task_set_input(scene.task, 0, foreign), cudlaErrorInvalidAddress,
                   "foreign-pointer");
    assert_refused(dlashim_task_set_output(scene.task, 1, scene.input), cudlaErrorInvalidParam,
                   "wrong-count");
    assert_int_equal(dlashim_task_bind(scene.task, "image", scene.output), cudlaErrorInvalidParam);
    assert_message("bad-argument", "\"images'\", \"boxes'\"");
    assert_refused(dlashim_buffer_write(small, somewhere, SIZE), cudlaErrorInvalidParam,
                   "buffer-too-small");
    assert_refused(dlashim_task_submit(NULL, NULL, 0, &job), cudlaErrorInvalidParam,
                   "bad-argument");
    assert_refused(dlashim_module_load_file(second, "no such file", &scene.module), cudlaErrorOs,
                   "file-error");
    assert_ok(dlashim_fake_fail("cudlaSubmitTask", 1, cudlaErrorUmd));
    assert_int_equal(dlashim_task_submit(scene.task, scene.stream, 0, &job), cudlaErrorUmd);
    if (on_board)
        assert_message("call-failed", "cudlaSubmitTask gave cudlaErrorUmd");
    assert_null(job);

    finish(submit());
    assert_true(buffer_is_filled(scene.output, 9));
    assert_ok(dlashim_task_set_output(scene.task, 0, NULL));
    assert_int_equal(dlashim_task_submit(scene.task, scene.stream, 0, &job),
                     cudlaErrorInvalidParam);
    assert_message("wrong-count", "output 0 \"boxes'\" has no buffer");
    dlashim_buffer_unref(small);
    dlashim_buffer_unref(foreign);
    dlashim_device_unref(second);
    scene_close(&scene);
}

TEST(each_mode_refuses_the_others_objects)
{
    dlashim_buffer *buffer = NULL;
    dlashim_sync *sync = NULL;

    scene_open(&scene, fixture_mode());
    if (scene.stream) {
        assert_refused(
            dlashim_buffer_import(scene.device, (void *)somewhere, SIZE, 0, NULL, NULL, &buffer),
            cudlaErrorUnsupportedOperation, "wrong-mode");
        assert_refused(dlashim_sync_import(scene.device, (void *)somewhere, NULL, NULL, &sync),
                       cudlaErrorUnsupportedOperation, "wrong-mode");
    } else {
        assert_refused(
            dlashim_buffer_register(scene.device, somewhere, SIZE, 0, NULL, NULL, &buffer),
            cudlaErrorUnsupportedOperation, "wrong-mode");
    }
    assert_ok(dlashim_buffer_new(scene.device, SIZE, CUDLA_READ_ONLY_PERM, &buffer));
    assert_refused(dlashim_task_set_output(scene.task, 0, buffer), cudlaErrorInvalidParam,
                   "read-only-output");
    assert_ok(dlashim_task_set_input(scene.task, 0, buffer));
    finish(submit());
    dlashim_buffer_unref(buffer);
    scene_close(&scene);
}

TEST(raw_handles_work_on_the_plain_api)
{
    scene_open(&scene, CUDLA_CUDA_DLA);

    uint64_t *input = dlashim_buffer_handle(scene.input),
             *output = dlashim_buffer_handle(scene.output);
    cudlaTask task = {dlashim_module_handle(scene.module), &output, 1,   1,
                      (const uint64_t *const *)&input,     NULL,    NULL};
    uint8_t first;

    assert_ok(cudlaSubmitTask(dlashim_device_handle(scene.device), &task, 1, scene.stream, 0));
    assert_ok(cudaMemcpyAsync(&first, dlashim_buffer_memory(scene.output), 1,
                              cudaMemcpyDeviceToHost, scene.stream));
    assert_ok(cudaStreamSynchronize(scene.stream));
    assert_int_equal(first, 9);
    assert_null(dlashim_buffer_object(scene.output));
    assert_int_equal(dlashim_buffer_size(scene.output), SIZE);
    scene_close(&scene);
}

TEST(the_checks_know_of_owned_jobs)
{
    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_fake_hold(0));

    dlashim_job *job = submit();
    cudlaDevHandle handle = dlashim_device_handle(scene.device);

    assert_refused(cudlaMemUnregister(handle, dlashim_buffer_handle(scene.input)),
                   cudlaErrorUnsupportedOperation, "release-in-flight");
    assert_ok(dlashim_fake_release(0));
    finish(job);
    assert_refused(cudlaDestroyDevice(handle), cudlaErrorUnsupportedOperation, "release-in-flight");
    scene_close(&scene);
}

TEST(statistics_and_diagnostics)
{
    dlashim_buffer *buffer = NULL;
    uint8_t first = 0;

    scene_open(&scene, fixture_mode());
    assert_int_equal(dlashim_module_count(scene.module, DLASHIM_STATISTICS), 1);
    assert_null(dlashim_module_tensor(scene.module, DLASHIM_STATISTICS, 1));
    assert_ok(dlashim_buffer_new(scene.device,
                                 dlashim_module_tensor(scene.module, DLASHIM_STATISTICS, 0)->size,
                                 CUDLA_TASK_STATISTICS, &buffer));
    assert_ok(dlashim_task_set_statistics(scene.task, 0, buffer));
    finish(submit());
    assert_ok(dlashim_buffer_read(buffer, &first, 1));
    assert_int_not_equal(first, 0);
    dlashim_buffer_unref(buffer);
    for (int i = 0; i < 5; i++)
        drop(i);

    dlashim_job *job = NULL;

    assert_ok(dlashim_device_new(0, fixture_mode(), &scene.device));
    assert_ok(dlashim_module_load(scene.device, NULL, 0, CUDLA_MODULE_ENABLE_FAULT_DIAGNOSTICS,
                                  &scene.module));
    assert_ok(dlashim_buffer_new(scene.device, SIZE, 0, &scene.output));
    assert_ok(dlashim_task_new(scene.module, &scene.task));
    assert_ok(dlashim_task_set_output(scene.task, 0, scene.output));
    assert_ok(dlashim_task_submit(scene.task, NULL, CUDLA_SUBMIT_DIAGNOSTICS_TASK, &job));
    finish(job);
    assert_int_equal(dlashim_fake_tasks_ended(0), 2);
    scene_close(&scene);
}

static void
use_a_buffer(void *worked)
{
    dlashim_buffer *buffer = NULL;

    *(bool *)worked = dlashim_buffer_new(scene.device, SIZE, 0, &buffer) == cudlaSuccess &&
                      buffer_fill(buffer, 7) && buffer_is_filled(buffer, 7);
    dlashim_buffer_unref(buffer);
}

TEST(buffers_spoil_no_other_threads_graph_capture)
{
    bool worked = false;

    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_spoils_no_capture(use_a_buffer, &worked);
    assert_true(worked);
    scene_close(&scene);
}

TEST(the_threads_capture_mode_is_left_as_it_was)
{
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeThreadLocal;

    assert_ok(cudaThreadExchangeStreamCaptureMode(&mode));
    scene_open(&scene, CUDLA_CUDA_DLA);
    finish(submit());
    scene_close(&scene);
    assert_ok(cudaThreadExchangeStreamCaptureMode(&mode));
    assert_int_equal(mode, cudaStreamCaptureModeThreadLocal);
}

static atomic_int satisfied;

static void
wait_for_job(void *job)
{
    satisfied += dlashim_job_wait(job, DLASHIM_FOREVER) == cudlaSuccess;
}

TEST(several_threads_may_wait_for_one_job)
{
    struct test_thread *threads[4];

    assert_ok(dlashim_fake_configure("latency=30ms"));
    scene_open(&scene, fixture_mode());
    satisfied = 0;

    dlashim_job *job = submit();

    for (size_t i = 0; i < DLS_COUNT(threads); i++)
        threads[i] = test_thread_start(wait_for_job, job);
    for (size_t i = 0; i < DLS_COUNT(threads); i++)
        test_thread_join(threads[i]);
    assert_int_equal(satisfied, DLS_COUNT(threads));
    dlashim_job_unref(job);
    scene_close(&scene);
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST_BOTH(a_task_can_change_straight_after_submission),
        FAKE_TEST(full_arrays_of_fences_outlive_their_owners),
        FAKE_TEST(a_start_of_frame_fence_passes_before_the_end),
        FAKE_TEST_BOTH(a_jobs_status_is_fixed_when_its_end_is_first_seen),
        FAKE_TEST_BOTH(a_failed_wait_leaves_the_job_pending),
        FAKE_TEST_BOTH(a_failed_call_changes_nothing),
        FAKE_TEST_BOTH(each_mode_refuses_the_others_objects),
        FAKE_TEST(raw_handles_work_on_the_plain_api),
        FAKE_TEST_BOTH(statistics_and_diagnostics),
        FAKE_TEST(buffers_spoil_no_other_threads_graph_capture),
        FAKE_TEST(the_threads_capture_mode_is_left_as_it_was),
        FAKE_TEST_BOTH(several_threads_may_wait_for_one_job),
    };
    /* The checks are off in the run that stands for a board. */
    const struct CMUnitTest with_checks[] = {FAKE_TEST_BOTH(the_checks_know_of_owned_jobs)};

    choose_backend(argc, argv);

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    return on_board ? failures : failures + cmocka_run_group_tests(with_checks, NULL, NULL);
}
