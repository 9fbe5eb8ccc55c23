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

TEST(misfits_are_refused)
{
    dlashim_job *jobs[DLASHIM_MAX_WAITS + 1] = {NULL};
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
    for (size_t i = 1; i < DLS_COUNT(jobs); i++)
        jobs[i] = jobs[0];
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
        FAKE_TEST(misfits_are_refused),
        FAKE_TEST(a_failed_job_does_not_pass_for_a_success_when_the_error_does_not_stick),
        FAKE_TEST(each_thread_has_the_text_of_its_own_last_failure),
        FAKE_TEST_BOTH(a_copy_flushes_the_cache_or_waits_until_it_has_arrived),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
