/*
 * The owned API when it is misused, or when the libraries beneath it fail. The backend has no hook,
 * as on a board, so the fakes' faults reach the shim's own calls too.
 */
#include "suite.h"

#define assert_needs_argument(call) assert_refused(call, cudlaErrorInvalidParam, "bad-argument")

static void
run_frame(void)
{
    finish(submit());
    assert_true(buffer_is_filled(scene.output, 9));
}

TEST(null_is_refused_wherever_something_is_needed)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    dlashim_module *module = NULL;
    dlashim_buffer *buffer = NULL;
    dlashim_sync *sync = NULL;
    dlashim_task *task = NULL;

    scene_open(&scene, CUDLA_STANDALONE);
    assert_needs_argument(dlashim_device_new(0, CUDLA_STANDALONE, NULL));
    assert_needs_argument(dlashim_module_load(NULL, &fence, 1, 0, &module));
    assert_needs_argument(dlashim_module_load_file(scene.device, NULL, &module));
    assert_needs_argument(dlashim_buffer_new(NULL, SIZE, 0, &buffer));
    assert_needs_argument(dlashim_buffer_new(scene.device, SIZE, 0, NULL));
    assert_needs_argument(dlashim_buffer_import(scene.device, NULL, 1, 0, NULL, NULL, &buffer));
    assert_needs_argument(dlashim_buffer_register(scene.device, NULL, 1, 0, NULL, NULL, &buffer));
    assert_needs_argument(dlashim_buffer_write(scene.input, NULL, 1));
    assert_needs_argument(dlashim_buffer_read(NULL, &fence, 1));
    assert_needs_argument(dlashim_sync_import(scene.device, NULL, NULL, NULL, &sync));
    assert_needs_argument(dlashim_task_new(NULL, &task));
    assert_needs_argument(dlashim_task_set_input(NULL, 0, scene.input));
    assert_needs_argument(dlashim_task_bind(scene.task, NULL, scene.input));
    assert_needs_argument(dlashim_task_add_wait(scene.task, NULL, &fence));
    assert_needs_argument(dlashim_task_add_signal(scene.task, NULL, CUDLA_NVSCISYNC_FENCE));
    assert_needs_argument(dlashim_job_wait(NULL, 0));
    assert_needs_argument(dlashim_job_get_fence(NULL, 0, &fence));
    assert_true(!module && !buffer && !sync && !task);
    run_frame();
    scene_close(&scene);
}

TEST(each_reference_counts)
{
    dlashim_job *job = NULL;

    scene_open(&scene, CUDLA_STANDALONE);

    dlashim_sync *sync =
        scene_sync(scene.device, rig_new_sync_object(scene.syncs, RIG_DLA_SIGNALS));
    dlashim_task *task = dlashim_task_ref(scene.task);

    assert_non_null(dlashim_sync_handle(sync));
    assert_ptr_equal(dlashim_sync_ref(sync), sync);
    dlashim_sync_unref(sync);
    assert_int_equal(releases, 0);
    dlashim_sync_unref(sync);
    assert_int_equal(releases, 1);

    scene_close(&scene);
    assert_ok(dlashim_task_submit(task, NULL, 0, &job));
    dlashim_task_unref(task);
    dlashim_job_unref(dlashim_job_ref(job));
    assert_ok(dlashim_job_wait(job, DLASHIM_FOREVER));
    assert_int_equal(releases, 1);
    dlashim_job_unref(job);
    assert_int_equal(releases, 3);
}

TEST(a_foreign_sync_object_and_an_unknown_fence_type_are_refused)
{
    dlashim_device *second = NULL;

    scene_open(&scene, CUDLA_STANDALONE);
    assert_ok(dlashim_device_new(1, CUDLA_STANDALONE, &second));

    dlashim_sync *sync = scene_sync(second, rig_new_sync_object(scene.syncs, RIG_DLA_SIGNALS));

    assert_refused(dlashim_task_add_signal(scene.task, sync, CUDLA_NVSCISYNC_FENCE),
                   cudlaErrorInvalidAddress, "foreign-pointer");
    assert_refused(dlashim_task_add_signal(scene.task, sync, (cudlaFenceType)7),
                   cudlaErrorInvalidParam, "bad-argument");
    run_frame();
    dlashim_sync_unref(sync);
    dlashim_device_unref(second);
    scene_close(&scene);
}

TEST(a_device_whose_semaphore_cannot_be_made_leaves_nothing)
{
    static const char *const calls[] = {
        "NvSciSyncModuleOpen", "NvSciSyncAttrListCreate",      "cudlaGetNvSciSyncAttributes",
        "NvSciSyncObjAlloc",   "NvSciSyncCpuWaitContextAlloc", "cudlaImportExternalSemaphore",
    };
    uint64_t live = dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT);
    dlashim_device *device = NULL;

    for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++) {
        assert_ok(dlashim_fake_fail(calls[i], 1, cudlaErrorNvSci));
        assert_int_equal(dlashim_device_new(0, CUDLA_STANDALONE, &device), cudlaErrorNvSci);
        assert_message("call-failed", "deterministic semaphore");
        assert_null(device);
        assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), live);
    }
}

TEST(with_no_event_to_follow_it_a_task_is_not_submitted)
{
    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_ok(dlashim_fake_fail("cuEventCreate", 1, 2));
    assert_refused(dlashim_task_submit(scene.task, scene.stream, 0, NULL), cudlaErrorOutOfResources,
                   "out-of-memory");
    assert_int_equal(dlashim_fake_tasks_submitted(0), 0);
    run_frame();
    scene_close(&scene);
}

TEST(a_job_whose_event_cannot_be_recorded_fails_at_once_and_keeps_what_it_uses)
{
    dlashim_job *job = NULL;

    assert_ok(dlashim_fake_configure("hold=0,fail=cuEventRecord@1:999"));
    scene_open(&scene, CUDLA_CUDA_DLA);
    assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, &job));
    assert_int_equal(dlashim_job_wait(job, DLASHIM_FOREVER), cudlaErrorCuda);
    assert_int_equal(dlashim_fake_tasks_ended(0), 0);
    assert_refused(dlashim_task_submit_after(scene.task, scene.stream, 0, &job, 1, NULL),
                   cudlaErrorCuda, "call-failed");
    dlashim_job_unref(job);
    scene_close(&scene);
    assert_int_equal(releases, 0);
    scene_clear_lost();
}

/* As older releases of cuDLA do. Of five queries the third asks that, and the shim asks twice. */
TEST(a_backend_may_refuse_to_count_statistics)
{
    assert_ok(dlashim_fake_fail("cudlaModuleGetAttributes", 3, cudlaErrorInvalidParam));
    assert_ok(dlashim_fake_fail("cudlaModuleGetAttributes", 8, cudlaErrorInvalidParam));
    scene_open(&scene, CUDLA_STANDALONE);
    assert_int_equal(dlashim_module_count(scene.module, DLASHIM_STATISTICS), 0);
    run_frame();
    scene_close(&scene);
}

/* This comes last, since what it keeps is kept for good. */
TEST(a_device_is_kept_rather_than_freed_under_a_job_that_cannot_be_waited_for)
{
    scene_open(&scene, CUDLA_STANDALONE);
    assert_ok(dlashim_fake_configure("hold=0,patience=20ms"));
    assert_ok(dlashim_task_submit(scene.task, NULL, 0, NULL));
    scene_close(&scene);
    assert_message("call-failed", "its device is kept");
    assert_int_equal(releases, 0);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_DEVICE), 1);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(null_is_refused_wherever_something_is_needed),
        FAKE_TEST(each_reference_counts),
        FAKE_TEST(a_foreign_sync_object_and_an_unknown_fence_type_are_refused),
        FAKE_TEST(a_device_whose_semaphore_cannot_be_made_leaves_nothing),
        FAKE_TEST(with_no_event_to_follow_it_a_task_is_not_submitted),
        FAKE_TEST(a_job_whose_event_cannot_be_recorded_fails_at_once_and_keeps_what_it_uses),
        FAKE_TEST(a_backend_may_refuse_to_count_statistics),
        cmocka_unit_test_setup(
            a_device_is_kept_rather_than_freed_under_a_job_that_cannot_be_waited_for,
            fixture_setup),
    };

    proxy_install();
    dlashim_set_log_level(DLASHIM_LOG_NOTE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
