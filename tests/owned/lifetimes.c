/* When the owned API releases things, and in what order. */
#include "suite.h"

TEST(a_job_holds_everything_whatever_the_order_of_drops)
{
    for (int order = 0; order < 120; order++) {
        int left[] = {0, 1, 2, 3, 4};

        scene_open(&scene, fixture_mode());
        assert_ok(dlashim_fake_hold(0));

        dlashim_job *job = submit();

        for (int count = 5, rest = order; count > 0; rest /= count--) {
            drop(left[rest % count]);
            left[rest % count] = left[count - 1];
        }
        assert_int_equal(dlashim_job_poll(job), DLASHIM_PENDING);
        assert_ok(dlashim_fake_release(0));
        assert_ok(dlashim_job_wait(job, DLASHIM_FOREVER));
        assert_int_equal(releases, 0);
        dlashim_job_unref(job);
        assert_int_equal(releases, 2);
        assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_DEVICE), 0);
        scene_close(&scene);
    }
}

static char calls[256];

static void
note_release(const char *call)
{
    if (strstr("MemUnregister ModuleUnload DestroyDevice", call))
        dls_append(calls, sizeof(calls), "%s ", call);
}

TEST(releases_come_in_cudlas_order)
{
    scene_open(&scene, CUDLA_CUDA_DLA);

    dlashim_job *job = submit();

    proxy_before = note_release;
    scene_close(&scene);
    assert_string_equal(calls, "");
    finish(job);
    proxy_before = (proxy_fn)NULL;
    assert_string_equal(calls, "MemUnregister MemUnregister ModuleUnload DestroyDevice ");
}

TEST(a_dropped_job_is_reaped_by_a_later_call)
{
    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_fake_hold(0));
    dlashim_job_unref(submit());
    assert_ok(dlashim_task_set_input(scene.task, 0, NULL));
    drop(3);
    dlashim_device_reap(scene.device);
    assert_int_equal(releases, 0);
    assert_ok(dlashim_fake_release(0));
    while (dlashim_fake_tasks_ended(0) == 0)
        dls_sleep(100000);
    assert_int_equal(releases, 0); /* never on a thread of ours */
    dlashim_device_reap(scene.device);
    assert_int_equal(releases, 1);
    assert_true(buffer_is_filled(scene.output, 9));
    scene_close(&scene);
}

TEST(the_last_reference_waits_for_dropped_jobs)
{
    assert_ok(dlashim_fake_configure(on_board ? "latency=20ms" : "complete=lazy"));
    scene_open(&scene, fixture_mode());
    for (int i = 0; i < 3; i++)
        assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));
    if (!on_board)
        assert_int_equal(dlashim_fake_tasks_ended(0), 0);
    scene_close(&scene);
    assert_int_equal(dlashim_fake_tasks_ended(0), 3);
    assert_int_equal(releases, 2);
}

static void
drop_the_module(void *data)
{
    (void)data;
    drop(1);
}

TEST(a_release_callback_may_drop_other_objects)
{
    dlashim_buffer *buffer = NULL;

    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_ok(dlashim_buffer_register(scene.device, (char *)dlashim_buffer_memory(scene.input) + 64,
                                      64, 0, drop_the_module, NULL, &buffer));
    dlashim_buffer_unref(dlashim_buffer_ref(buffer));
    assert_non_null(scene.module);
    dlashim_buffer_unref(buffer);
    assert_null(scene.module);
    scene_close(&scene);
}

TEST(reaping_is_a_poll_that_ends_a_lazy_job)
{
    assert_ok(dlashim_fake_configure("complete=lazy"));
    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));
    drop(2);
    drop(3);
    for (int i = 0; i < 50000 && releases == 0; i++) {
        dlashim_device_reap(scene.device);
        dls_sleep(100000);
    }
    assert_int_equal(releases, 1);
    scene_close(&scene);
}

TEST(memory_can_be_registered_again_once_its_dropped_job_has_ended)
{
    dlashim_buffer *frame;
    void *memory;

    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_ok(cudaMalloc(&memory, SIZE));
    for (int i = 0; i < 2; i++) {
        assert_ok(dlashim_fake_hold(0));
        assert_ok(dlashim_buffer_register(scene.device, memory, SIZE, 0, NULL, NULL, &frame));
        assert_ok(dlashim_task_set_input(scene.task, 0, frame));
        assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));
        assert_ok(dlashim_task_set_input(scene.task, 0, NULL));
        dlashim_buffer_unref(frame);
        assert_ok(dlashim_fake_release(0));
        assert_ok(cudaStreamSynchronize(scene.stream));
    }
    scene_close(&scene);
    assert_ok(cudaFree(memory));
}

static void
drop_job(void *job)
{
    dlashim_job_unref(job);
}

TEST(a_query_that_is_not_permitted_ends_no_job)
{
    cudaStream_t other;

    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_ok(dlashim_fake_hold(0));

    dlashim_job *first = submit(), *second = submit();

    assert_ok(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    assert_ok(cudaLaunchHostFunc(other, drop_job, first));
    assert_ok(cudaStreamSynchronize(other));
    assert_int_equal(dlashim_job_poll(second), DLASHIM_PENDING);
    assert_ok(dlashim_fake_release(0));
    finish(second);
    assert_ok(cudaStreamDestroy(other));
    scene_close(&scene);
}

static void
drop_all(void *data)
{
    (void)data;
    for (int i = 0; i < 5; i++)
        drop(i);
}

TEST(a_last_drop_that_waits_blocks_no_other_handle)
{
    scene_open(&scene, fixture_mode());
    assert_ok(dlashim_fake_hold(0));
    assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, NULL));

    struct test_thread *thread = test_thread_start(drop_all, NULL);
    cudlaModuleAttribute attribute;

    dls_sleep(30000000); /* for it to reach its wait; if it has not, this proves less */
    /* A module that no handle has is looked for in every one. */
    assert_int_equal(cudlaModuleGetAttributes(NULL, CUDLA_NUM_INPUT_TENSORS, &attribute),
                     cudlaErrorInvalidModule);
    if (!on_board)
        assert_message("dead-handle", "");
    assert_ok(dlashim_fake_release(0));
    test_thread_join(thread);
    assert_int_equal(releases, 2);
    scene_close(&scene);
}

/* Leaves the input held by nothing but a dropped job on `stream`, and waits for that to end. */
static void
abandon_input_on(cudaStream_t stream)
{
    uint64_t ended = dlashim_fake_tasks_ended(0);
    dlashim_buffer *next = scene_buffer(scene.device, scene.stream != NULL);

    assert_ok(dlashim_fake_hold(0));
    assert_ok(dlashim_task_submit(scene.task, stream, 0, NULL));
    assert_ok(dlashim_task_set_input(scene.task, 0, next));
    drop(3);
    scene.input = next;
    assert_ok(dlashim_fake_release(0));
    while (dlashim_fake_tasks_ended(0) == ended)
        dls_sleep(100000);
    assert_int_equal(releases, 0);
}

TEST(a_submission_reaps_too)
{
    scene_open(&scene, fixture_mode());
    abandon_input_on(scene.stream);

    dlashim_job *job = submit();

    assert_int_equal(releases, 1);
    finish(job);
    scene_close(&scene);
}

static atomic_bool gate_open;

/* A release frees CUDA memory, and that waits for every stream. So a release opens the gate too. */
static void
wait_at_gate(void *data)
{
    (void)data;
    while (!gate_open && !releases)
        dls_sleep(100000);
}

TEST(a_stalled_stream_delays_no_release_on_another)
{
    dlashim_task *stalled = NULL;
    cudaStream_t second;

    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_ok(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    assert_ok(dlashim_task_new(scene.module, &stalled));
    assert_ok(dlashim_task_set_input(stalled, 0, scene.output));
    assert_ok(dlashim_task_set_output(stalled, 0, scene.output));
    assert_ok(cudaLaunchHostFunc(scene.stream, wait_at_gate, NULL));
    assert_ok(dlashim_task_submit(stalled, scene.stream, 0, NULL));
    abandon_input_on(second);
    dlashim_device_reap(scene.device);

    int released = releases;

    gate_open = true;
    assert_int_equal(released, 1);
    dlashim_task_unref(stalled);
    assert_ok(cudaStreamDestroy(second));
    scene_close(&scene);
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST_BOTH(a_job_holds_everything_whatever_the_order_of_drops),
        FAKE_TEST_BOTH(a_dropped_job_is_reaped_by_a_later_call),
        FAKE_TEST_BOTH(the_last_reference_waits_for_dropped_jobs),
        FAKE_TEST(a_release_callback_may_drop_other_objects),
        FAKE_TEST_BOTH(reaping_is_a_poll_that_ends_a_lazy_job),
        FAKE_TEST(memory_can_be_registered_again_once_its_dropped_job_has_ended),
        FAKE_TEST(a_query_that_is_not_permitted_ends_no_job),
        FAKE_TEST_BOTH(a_last_drop_that_waits_blocks_no_other_handle),
        FAKE_TEST_BOTH(a_submission_reaps_too),
        FAKE_TEST(a_stalled_stream_delays_no_release_on_another),
    };
    /* Only the proxy sees the calls. */
    const struct CMUnitTest with_the_proxy[] = {FAKE_TEST(releases_come_in_cudlas_order)};

    choose_backend(argc, argv);

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    return on_board ? failures + cmocka_run_group_tests(with_the_proxy, NULL, NULL) : failures;
}
