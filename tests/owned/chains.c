/* Owned tasks that span two engines, and the errors that the owned API hands back. */
#include "suite.h"

#include <string.h>

/* A second engine, whose task reads the scene's output. */
static struct {
    dlashim_device *device;
    dlashim_buffer *input, *output;
    dlashim_task *task;
    cudaStream_t stream;
} second;

static void
open_both(void)
{
    dlashim_module *module = NULL;

    scene_open(&scene, fixture_mode());

    struct stand_in loadable = usual_stand_in();

    second.stream = NULL;
    if (scene.stream)
        assert_ok(cudaStreamCreateWithFlags(&second.stream, cudaStreamNonBlocking));
    assert_ok(dlashim_device_new(1, fixture_mode(), &second.device));
    assert_ok(dlashim_module_load(second.device, loadable.bytes, loadable.size, 0, &module));
    assert_ok(dlashim_buffer_share(scene.output, second.device, 0, &second.input));
    assert_ok(dlashim_buffer_new(second.device, SIZE, 0, &second.output));
    assert_ok(dlashim_task_new(module, &second.task));
    assert_ok(dlashim_task_set_input(second.task, 0, second.input));
    assert_ok(dlashim_task_set_output(second.task, 0, second.output));
    dlashim_module_unref(module);
}

static void
close_second(void)
{
    dlashim_task_unref(second.task);
    dlashim_buffer_unref(second.input);
    dlashim_buffer_unref(second.output);
    dlashim_device_unref(second.device);
    if (second.stream)
        assert_ok(cudaStreamDestroy(second.stream));
}

static dlashim_job *
submit_second_after(dlashim_job *first)
{
    dlashim_job *job = NULL;

    assert_ok(dlashim_task_submit_after(second.task, second.stream, 0, &first, 1, &job));
    return job;
}

TEST(a_task_runs_after_another_engines_job_with_no_wait_on_the_cpu)
{
    open_both();
    for (uint8_t frame = 1; frame <= 3; frame++) {
        assert_true(buffer_fill(scene.input, frame));
        assert_ok(dlashim_fake_hold(0));

        dlashim_job *first = submit(), *last = submit_second_after(first);

        dlashim_job_unref(first);
        assert_int_equal(dlashim_job_wait(last, 5000), DLASHIM_PENDING);
        assert_ok(dlashim_fake_release(0));
        finish(last);
        assert_true(buffer_is_filled(second.output, frame));
    }
    close_second();
    scene_close(&scene);
}

TEST(shared_memory_and_its_release_go_with_the_last_buffer)
{
    open_both();

    dlashim_job *first = submit(), *last = submit_second_after(first);

    dlashim_job_unref(first);
    for (int which = 0; which < 5; which++)
        drop(which);
    assert_int_equal(releases, 1); /* of the first input alone */
    finish(last);
    assert_true(buffer_is_filled(second.input, 9));
    close_second();
    assert_int_equal(releases, 2);
    scene_close(&scene);
}

TEST(a_task_may_follow_a_job_of_its_own_device_or_none)
{
    dlashim_job *last = NULL;

    scene_open(&scene, fixture_mode());

    dlashim_job *first = submit();

    assert_ok(dlashim_task_submit_after(scene.task, scene.stream, 0, &first, 1, NULL));
    assert_ok(dlashim_task_submit_after(scene.task, scene.stream, 0, NULL, 0, &last));
    finish(last);
    finish(first);
    assert_int_equal(dlashim_fake_tasks_ended(0), 3);
    scene_close(&scene);
}

TEST(many_jobs_of_one_device_take_one_wait_for_the_last)
{
    dlashim_job *jobs[2 * DLASHIM_MAX_WAITS], *job = NULL;

    open_both();
    assert_ok(dlashim_fake_hold(0));
    jobs[0] = submit();
    jobs[1] = submit();
    for (size_t i = 2; i < DLS_COUNT(jobs); i++)
        jobs[i] = jobs[(i + 1) % 2];
    assert_ok(dlashim_task_submit_after(second.task, NULL, 0, jobs, DLS_COUNT(jobs), &job));
    assert_ok(dlashim_fake_step(0, 1));
    finish(jobs[0]);
    assert_int_equal(dlashim_job_wait(job, 2000), DLASHIM_PENDING);
    assert_ok(dlashim_fake_release(0));
    finish(job);
    finish(jobs[1]);
    close_second();
    scene_close(&scene);
}

/* In the build with short counters, this goes from each counter to the next with jobs pending. */
TEST(a_long_pipeline_keeps_its_order)
{
    open_both();
    for (int frame = 0; frame < 12; frame++) {
        assert_ok(dlashim_fake_hold(0));

        dlashim_job *early = submit(), *late = submit(), *follower = submit_second_after(late);

        assert_ok(dlashim_fake_step(0, 1));
        finish(early);
        assert_int_equal(dlashim_job_poll(late), DLASHIM_PENDING);
        assert_int_equal(dlashim_job_poll(follower), DLASHIM_PENDING);
        assert_ok(dlashim_fake_release(0));
        finish(follower);
        finish(late);
    }
    close_second();
    scene_close(&scene);
}

#ifdef DLS_COUNTER_SPAN
/* The shim's own objects do not count as live, but each takes the next number of its kind. */
static uintptr_t
next_sync_handle(void)
{
    NvSciSyncObj object = rig_new_sync_object(scene.syncs, RIG_CPU_SIGNALS);

    NvSciSyncObjFree(object);
    return (uintptr_t)object;
}

TEST(a_counter_is_replaced_when_it_is_spent_and_no_sooner)
{
    scene_open(&scene, CUDLA_STANDALONE);

    uintptr_t last = next_sync_handle(), step = next_sync_handle() - last;

    last += step;
    for (int task = 0; task < 3 * DLS_COUNTER_SPAN; task++) {
        bool is_renewed = task > 0 && task % DLS_COUNTER_SPAN == 0;

        finish(submit());
        last += step * (1 + is_renewed);
        assert_int_equal(next_sync_handle(), last);
    }
    scene_close(&scene);
}
#endif

TEST(misfits_are_refused)
{
    dlashim_job *jobs[1] = {NULL};
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    dlashim_device *hybrid = NULL;
    dlashim_buffer *shared = NULL;

    open_both();
    assert_ok(dlashim_device_new(1, CUDLA_CUDA_DLA, &hybrid));
    assert_refused(dlashim_buffer_share(scene.input, hybrid, 0, &shared),
                   cudlaErrorUnsupportedOperation, "wrong-mode");
    assert_refused(dlashim_buffer_share(scene.input, scene.device, 0, &shared),
                   cudlaErrorInvalidParam, "bad-argument");
    assert_refused(dlashim_buffer_share(scene.input, NULL, 0, &shared), cudlaErrorInvalidParam,
                   "bad-argument");
    assert_refused(dlashim_task_submit_after(second.task, NULL, 0, jobs, 1, NULL),
                   cudlaErrorInvalidParam, "bad-argument");
    jobs[0] = submit();

    dlashim_sync *gate =
        scene_sync(second.device, rig_new_sync_object(scene.syncs, RIG_CPU_SIGNALS));

    for (size_t i = 0; i < DLASHIM_MAX_WAITS; i++) {
        assert_ok(NvSciSyncObjGenerateFence(dlashim_sync_object(gate), &fence));
        assert_ok(dlashim_task_add_wait(second.task, gate, &fence));
    }
    NvSciSyncFenceClear(&fence);
    dlashim_sync_unref(gate);
    assert_refused(dlashim_task_submit_after(second.task, NULL, 0, jobs, DLS_COUNT(jobs), NULL),
                   cudlaErrorUnsupportedOperation, "limit");
    assert_null(shared);
    assert_int_equal(dlashim_fake_tasks_submitted(1), 0);
    finish(jobs[0]);
    dlashim_device_unref(hybrid);
    close_second();
    scene_close(&scene);
}

TEST(a_failed_job_does_not_pass_for_a_success_when_the_error_does_not_stick)
{
    /* Whichever job is waited for first, the first task's end is seen before the second's. */
    for (int waited_first = 0; waited_first < 2; waited_first++) {
        scene_open(&scene, CUDLA_STANDALONE);
        assert_ok(dlashim_fake_configure("errors=last,complete=lazy,fail=task@1:DlaErrNoMem"));

        dlashim_job *jobs[2];

        jobs[0] = submit();
        jobs[1] = submit();
        assert_int_equal(dlashim_job_wait(jobs[waited_first], DLASHIM_FOREVER),
                         cudlaErrorDlaErrNoMem);
        assert_int_equal(dlashim_job_wait(jobs[!waited_first], DLASHIM_FOREVER),
                         cudlaErrorDlaErrNoMem);
        assert_non_null(strstr(dlashim_last_error(), "failed with cudlaErrorDlaErrNoMem"));
        dlashim_job_unref(jobs[0]);
        dlashim_job_unref(jobs[1]);
        scene_close(&scene);
    }
}

static void
copy_last_error(void *text)
{
    dls_format(text, DLS_REASON_MAX, "%s", dlashim_last_error());
}

TEST(each_thread_has_the_text_of_its_own_last_failure)
{
    dlashim_device *device = NULL;
    char other_threads[DLS_REASON_MAX] = "unset";

    assert_refused(dlashim_task_new(NULL, NULL), cudlaErrorInvalidParam, "bad-argument");
    assert_string_equal(dlashim_last_error(),
                        "dlashim_task_new: an argument is NULL; see dlashim/task.h");
    dlashim_set_log_level(DLASHIM_LOG_OFF);
    assert_int_equal(dlashim_device_new(7, CUDLA_STANDALONE, &device), cudlaErrorInvalidParam);
    dlashim_set_log_level(DLASHIM_LOG_NOTE);
    assert_non_null(strstr(dlashim_last_error(), "there is no DLA 7"));
    test_thread_join(test_thread_start(copy_last_error, other_threads));
    assert_string_equal(other_threads, "");
}

/* The fakes' memory is coherent, so only a fault can show that these calls are made. */
TEST(a_copy_flushes_the_cache_or_waits_until_it_has_arrived)
{
    bool hybrid = fixture_mode() == CUDLA_CUDA_DLA;
    const char *needed = hybrid ? "cuStreamSynchronize" : "NvSciBufObjFlushCpuCacheRange";
    cudlaStatus failure = hybrid ? cudlaErrorCuda : cudlaErrorNvSci;
    char bytes[8] = "";

    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_fake_fail(needed, 1, 2));
    assert_refused(dlashim_buffer_write(scene.input, bytes, sizeof(bytes)), failure, "call-failed");
    if (!hybrid) {
        assert_ok(dlashim_fake_fail(needed, 1, 2));
        assert_refused(dlashim_buffer_read(scene.input, bytes, sizeof(bytes)), failure,
                       "call-failed");
    }
    scene_close(&scene);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST_BOTH(a_task_runs_after_another_engines_job_with_no_wait_on_the_cpu),
        FAKE_TEST_BOTH(shared_memory_and_its_release_go_with_the_last_buffer),
        FAKE_TEST_BOTH(a_task_may_follow_a_job_of_its_own_device_or_none),
        FAKE_TEST(many_jobs_of_one_device_take_one_wait_for_the_last),
        FAKE_TEST(a_long_pipeline_keeps_its_order),
#ifdef DLS_COUNTER_SPAN
        FAKE_TEST(a_counter_is_replaced_when_it_is_spent_and_no_sooner),
#endif
        FAKE_TEST(misfits_are_refused),
        FAKE_TEST(a_failed_job_does_not_pass_for_a_success_when_the_error_does_not_stick),
        FAKE_TEST(each_thread_has_the_text_of_its_own_last_failure),
        FAKE_TEST_BOTH(a_copy_flushes_the_cache_or_waits_until_it_has_arrived),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
