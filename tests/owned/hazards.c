/* The owned API beside a GPU that faults, a DLA that hangs, and a program that forgets to wait. */
#include "suite.h"

#include <cuda.h>

#define MEGABYTE ((size_t)1 << 20)

static void
spoil_the_context(void)
{
    static const char ptx[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                              ".visible .entry spoil() { trap; }\n";
    CUmodule module;
    CUfunction kernel;
    CUstream stream;

    assert_ok(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_ok(cuModuleLoadData(&module, ptx));
    assert_ok(cuModuleGetFunction(&kernel, module, "spoil"));
    assert_ok(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    assert_int_equal(cuStreamSynchronize(stream), CUDA_ERROR_LAUNCH_FAILED);
    fixture_forgive();
}

TEST(a_fault_of_the_gpu_is_reported_and_releases_nothing)
{
    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_ok(dlashim_fake_hold(0));

    dlashim_job *job = submit();

    assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));
    spoil_the_context();
    assert_int_equal(cuStreamQuery(scene.stream), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(dlashim_job_poll(job), cudlaErrorCuda);
    assert_non_null(strstr(dlashim_last_error(), "restart the process"));
    assert_int_equal(dlashim_job_wait(job, 5000), cudlaErrorCuda);
    dlashim_job_unref(job);
    dlashim_device_reap(scene.device);
    scene.stream = NULL;
    scene_close(&scene);
    assert_int_equal(dlashim_fake_tasks_ended(0), 0);
    assert_int_equal(releases, 0);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_REGISTRATION), 2);
    scene_clear_lost();
}

/* Binds buffers that nothing else holds. */
static void
bind_new_buffers(size_t size)
{
    dlashim_buffer *input = NULL, *output = NULL;

    assert_ok(dlashim_buffer_new(scene.device, size, 0, &input));
    assert_ok(dlashim_buffer_new(scene.device, size, 0, &output));
    assert_true(buffer_fill(input, 1));
    assert_ok(dlashim_task_set_input(scene.task, 0, input));
    assert_ok(dlashim_task_set_output(scene.task, 0, output));
    dlashim_buffer_unref(input);
    dlashim_buffer_unref(output);
}

/* A board's cuMemFree would wait for the held task, so none may be called until that has ended. */
TEST(nothing_waits_behind_a_slow_task_to_free_memory)
{
    scene_open(&scene, CUDLA_CUDA_DLA);

    uint64_t before = dlashim_fake_live(DLASHIM_FAKE_CUDA_MEMORY);

    assert_ok(dlashim_fake_hold(0));
    for (int i = 0; i < 4; i++) {
        bind_new_buffers(SIZE);
        assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));
    }
    bind_new_buffers(SIZE);

    dlashim_job *slow = submit();

    /* Each of these calls finds one more dropped job ended. */
    for (uint64_t ended = 1; ended <= 4; ended++) {
        assert_ok(dlashim_fake_step(0, 1));
        assert_ok(dlashim_fake_wait_ended(0, ended, DLASHIM_FOREVER));
        if (ended == 1)
            assert_int_equal(dlashim_job_poll(slow), DLASHIM_PENDING);
        else if (ended == 2)
            assert_int_equal(dlashim_job_wait(slow, 2000), DLASHIM_PENDING);
        else if (ended == 3)
            assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));
        else
            dlashim_device_reap(scene.device);
        assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_REGISTRATION), 12 - 2 * ended);
        assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_CUDA_MEMORY), before + 10);
    }
    assert_ok(dlashim_fake_release(0));
    finish(slow);
    assert_ok(cudaStreamSynchronize(scene.stream));
    dlashim_device_reap(scene.device);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_CUDA_MEMORY), before + 2);
    scene_close(&scene);
}

TEST(a_device_that_is_never_idle_keeps_only_so_much_unfreed)
{
    scene_open(&scene, CUDLA_CUDA_DLA);

    uint64_t before = dlashim_fake_live(DLASHIM_FAKE_CUDA_MEMORY);

    assert_ok(dlashim_fake_hold(0));

    dlashim_job *job = submit();

    for (int i = 0; i < 20; i++) {
        bind_new_buffers(8 * MEGABYTE);
        assert_true(dlashim_fake_live(DLASHIM_FAKE_CUDA_MEMORY) <= before + 12);
    }
    assert_ok(dlashim_fake_release(0));
    finish(job);
    scene_close(&scene);
}

static atomic_bool submitting, may_go_on;

static void
block_submission(const char *call)
{
    if (strcmp(call, "SubmitTask") != 0)
        return;
    submitting = true;
    while (!may_go_on)
        dls_sleep(100000);
}

static void
submit_and_drop(void *status)
{
    *(cudlaStatus *)status = dlashim_task_submit(scene.task, scene.stream, 0, NULL);
}

TEST(a_timeout_holds_while_another_threads_submission_blocks_in_the_driver)
{
    cudlaStatus status = cudlaErrorUnknown;

    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_fake_hold(0));

    dlashim_job *job = submit();

    submitting = may_go_on = false;
    proxy_before = block_submission;

    struct test_thread *thread = test_thread_start(submit_and_drop, &status);

    while (!submitting)
        dls_sleep(100000);
    assert_int_equal(dlashim_job_poll(job), DLASHIM_PENDING);
    assert_int_equal(dlashim_job_wait(job, 2000), DLASHIM_PENDING);
    may_go_on = true;
    test_thread_join(thread);
    proxy_before = (proxy_fn)0;
    assert_ok(status);
    assert_ok(dlashim_fake_step(0, 1));
    finish(job);
    assert_ok(dlashim_fake_release(0));
    scene_close(&scene);
}

static atomic_int calls_without_context;

static void
look_for_context(const char *call)
{
    CUcontext context = NULL;

    (void)call;
    cuCtxGetCurrent(&context);
    calls_without_context += !context;
}

static void
live_on_another_thread(void *worked)
{
    struct stand_in loadable = usual_stand_in();
    dlashim_job *job = NULL;
    CUcontext left = NULL;

    *(bool *)worked =
        !dlashim_module_load(scene.device, loadable.bytes, loadable.size, 0, &scene.module) &&
        !dlashim_buffer_new(scene.device, SIZE, 0, &scene.input) &&
        !dlashim_buffer_new(scene.device, SIZE, 0, &scene.output) &&
        !dlashim_task_new(scene.module, &scene.task) &&
        !dlashim_task_set_input(scene.task, 0, scene.input) &&
        !dlashim_task_set_output(scene.task, 0, scene.output) &&
        !dlashim_task_submit(scene.task, NULL, 0, &job) && !dlashim_job_wait(job, DLASHIM_FOREVER);
    dlashim_job_unref(job);
    for (int i = 0; i < 5; i++)
        drop(i);
    cuCtxGetCurrent(&left);
    *(bool *)worked &= !left;
}

TEST(every_call_reaches_cudla_in_the_devices_context)
{
    bool worked = false;

    assert_ok(dlashim_device_new(0, CUDLA_CUDA_DLA, &scene.device));
    proxy_before = look_for_context;
    test_thread_join(test_thread_start(live_on_another_thread, &worked));
    proxy_before = (proxy_fn)0;
    assert_true(worked);
    assert_int_equal(calls_without_context, 0);
}

TEST(a_job_that_was_overtaken_unseen_is_no_success)
{
    for (int fails = 0; fails < 2; fails++) {
        scene_open(&scene, CUDLA_STANDALONE);
        assert_ok(dlashim_fake_configure("errors=last,hold=0"));
        if (fails)
            assert_ok(dlashim_fake_fail("task", 1, cudlaErrorDlaErrNoMem));

        uint64_t ended = dlashim_fake_tasks_ended(0);
        dlashim_job *first = submit(), *second = submit();

        assert_ok(dlashim_fake_release(0));
        assert_ok(dlashim_fake_wait_ended(0, ended + 2, DLASHIM_FOREVER));
        assert_int_equal(dlashim_job_wait(first, DLASHIM_FOREVER), DLASHIM_UNCONFIRMED);
        assert_non_null(strstr(dlashim_last_error(), "so has a later one"));
        assert_int_equal(dlashim_job_poll(first), DLASHIM_UNCONFIRMED);
        dlashim_job_unref(first);
        finish(second);
        scene_close(&scene);
        assert_int_equal(releases, 2);
        fixture_forgive(); /* The fake knows of the failure that nobody could ask about. */
    }
}

/* The fake's own count of ended tasks teaches the program nothing. */
static void
reap_unawaited_job(void)
{
    uint64_t ended = dlashim_fake_tasks_ended(0);

    assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));
    while (dlashim_fake_tasks_ended(0) == ended)
        dls_sleep(100000);
    dlashim_device_reap(scene.device);
}

TEST(reaping_is_no_wait)
{
    uint8_t bytes[SIZE];
    dlashim_buffer *input = NULL;

    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_buffer_new(scene.device, SIZE, 0, &input));
    assert_true(buffer_fill(input, 1));
    assert_ok(dlashim_task_set_input(scene.task, 0, input));
    reap_unawaited_job();
    /* Nor is the release of a buffer that has no callback. */
    assert_ok(dlashim_task_set_input(scene.task, 0, NULL));
    dlashim_buffer_unref(input);
    assert_no_message();
    assert_ok(dlashim_buffer_read(scene.output, bytes, SIZE));
    assert_message("race", "boxes");
    scene_close(&scene);
}

TEST(a_release_callback_tells_of_the_jobs_end)
{
    scene_open(&scene, fixture_mode());
    reap_unawaited_job();
    assert_ok(dlashim_task_set_input(scene.task, 0, NULL));
    drop(3);
    assert_int_equal(releases, 1);
    assert_true(buffer_is_filled(scene.output, 9));
    scene_close(&scene);
}

TEST(the_programs_own_nvscibuf_may_outlast_a_job_that_it_never_waited_for)
{
    dlashim_buffer *input = NULL;
    NvSciBufObj object;

    scene_open(&scene, CUDLA_STANDALONE);
    assert_ok(dlashim_buffer_new(scene.device, SIZE, 0, &input));
    assert_ok(NvSciBufObjDup(dlashim_buffer_object(input), &object));
    assert_ok(dlashim_task_set_input(scene.task, 0, input));
    dlashim_buffer_unref(input);
    reap_unawaited_job();
    assert_ok(dlashim_task_set_input(scene.task, 0, NULL));
    NvSciBufObjFree(object);
    scene_close(&scene);
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest anywhere[] = {
        FAKE_TEST(nothing_waits_behind_a_slow_task_to_free_memory),
        FAKE_TEST(a_device_that_is_never_idle_keeps_only_so_much_unfreed),
        FAKE_TEST(a_job_that_was_overtaken_unseen_is_no_success),
        FAKE_TEST(a_fault_of_the_gpu_is_reported_and_releases_nothing),
    };
    const struct CMUnitTest with_hook[] = {
        FAKE_TEST_BOTH(reaping_is_no_wait),
        FAKE_TEST_BOTH(a_release_callback_tells_of_the_jobs_end),
        FAKE_TEST(the_programs_own_nvscibuf_may_outlast_a_job_that_it_never_waited_for),
    };
    const struct CMUnitTest with_proxy[] = {
        FAKE_TEST_BOTH(a_timeout_holds_while_another_threads_submission_blocks_in_the_driver),
        FAKE_TEST(every_call_reaches_cudla_in_the_devices_context),
    };

    choose_backend(argc, argv);

    int failures = cmocka_run_group_tests(anywhere, NULL, NULL);

    if (on_board)
        return failures + cmocka_run_group_tests(with_proxy, NULL, NULL);
    return failures + cmocka_run_group_tests(with_hook, NULL, NULL);
}
