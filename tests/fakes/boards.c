/* Profiles, and troubles with devices and synchronisation that users have reported in public. */
#include "../clients/interop.h"
#include "explained.h"

TEST(each_profile_has_its_engines)
{
    static const struct {
        const char *name;
        uint64_t engines;
    } profiles[] = {
        {"agx-orin", 2}, {"orin-nx", 1}, {"orin-nano", 0}, {"rtx-spark", 1}, {"drive-os-6.0.6", 2}};
    cudlaDevHandle device;
    uint64_t count;

    assert_ok(cudaFree(NULL));
    for (size_t i = 0; i < sizeof(profiles) / sizeof(*profiles); i++) {
        assert_ok(dlashim_fake_set("profile", profiles[i].name));
        assert_ok(cudlaDeviceGetCount(&count));
        assert_int_equal(count, profiles[i].engines);
        for (uint64_t engine = 0; engine < count; engine++) {
            assert_ok(cudlaCreateDevice(engine, &device, CUDLA_CUDA_DLA));
            assert_ok(cudlaDestroyDevice(device));
        }
        assert_explained(cudlaCreateDevice(count, &device, CUDLA_CUDA_DLA), cudlaErrorInvalidParam,
                         "bad-argument", profiles[i].name);
    }
}

TEST(rtx_spark_is_hybrid_only)
{
    cudlaDevHandle device = NULL;
    struct rig rig;

    assert_ok(dlashim_fake_set("profile", "rtx-spark"));
    assert_refused(cudlaCreateDevice(0, &device, 1), cudlaErrorUnsupportedOperation, "wrong-mode");
    assert_refused(cudlaCreateDevice(0, &device, 3), cudlaErrorUnsupportedOperation, "wrong-mode");
    assert_null(device);
    assert_refused(cudlaGetNvSciSyncAttributes(NULL, 1), cudlaErrorUnsupportedOperation,
                   "wrong-mode");
    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    rig_fill(rig.input, 5);
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    assert_true(rig_is_filled(rig.output, 5));
    rig_close(&rig);
}

static cudlaStatus
import_shared(const char *profile, unsigned flags)
{
    struct rig rig;

    assert_ok(dlashim_fake_set("profile", profile));
    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *sync = &rig.syncs[rig.sync_count++];

    sync->object = interop_new_sync(rig.sync_module, flags);

    cudlaStatus status = cudlaImportExternalSemaphore(
        rig.device, &(cudlaExternalSemaphoreHandleDesc){sync->object}, &sync->address, 0);

    rig_add_sync(&rig, RIG_CPU_SIGNALS); /* one that CUDA has no part in is always good */
    rig_close(&rig);
    return status;
}

TEST(old_drive_os_shares_only_deterministic_semaphores_with_cuda)
{
    for (unsigned way = CUDA_TO_DLA; way <= DLA_TO_CUDA; way++) {
        assert_explained(import_shared("drive-os-6.0.6", way), cudlaErrorInvalidParam,
                         "plain-semaphore", "RequireDeterministicFences");
        assert_ok(import_shared("drive-os-6.0.6", way | CUDA_ASKS_FOR_DETERMINISM));
        assert_ok(import_shared("agx-orin", way));
        assert_ok(import_shared("agx-orin", way | CUDA_ASKS_FOR_DETERMINISM));
    }
}

static void
create_hybrid(void *status)
{
    cudlaDevHandle device;

    *(int *)status = cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA);
}

TEST(hybrid_handle_on_a_thread_that_has_not_started_cuda_gets_a_hint)
{
    int status = 0;

    test_thread_join(test_thread_start(create_hybrid, &status));
    assert_explained(status, cudlaErrorCuda, "no-context", "cudaFree(0)");
}

TEST(test_can_tell_which_engine_ran)
{
    const struct stand_in net = usual_stand_in();
    struct rig rig;

    rig_open(&rig, fixture_mode(), 1, net.bytes, net.size);
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    assert_int_equal(dlashim_fake_tasks_ended(0), 0);
    assert_int_equal(dlashim_fake_tasks_ended(1), 1);
    rig_close(&rig);
}

struct frames {
    struct rig rig;
    int count, status;
};

static void
run_frames(void *data)
{
    struct frames *frames = data;

    for (int i = 0; i < frames->count && !frames->status; i++)
        if (!(frames->status = rig_submit(&frames->rig, 0)))
            frames->status = rig_wait(&frames->rig);
}

TEST(thread_on_one_engine_goes_on_while_the_other_is_held)
{
    const struct stand_in net = usual_stand_in();
    struct frames frames[2] = {{.count = 1}, {.count = 50}};
    struct test_thread *threads[2];

    assert_ok(dlashim_fake_hold(0));
    for (uint8_t i = 0; i < 2; i++) {
        rig_open(&frames[i].rig, fixture_mode(), i, net.bytes, net.size);
        rig_fill(frames[i].rig.input, i + 1);
        threads[i] = test_thread_start(run_frames, &frames[i]);
    }
    test_thread_join(threads[1]);
    assert_int_equal(dlashim_fake_tasks_ended(0), 0);
    assert_int_equal(dlashim_fake_tasks_ended(1), 50);
    assert_ok(dlashim_fake_release(0));
    test_thread_join(threads[0]);
    for (uint8_t i = 0; i < 2; i++) {
        assert_ok(frames[i].status);
        assert_true(rig_is_filled(frames[i].rig.output, i + 1));
        rig_close(&frames[i].rig);
    }
}

TEST(failed_sync_allocation_leaves_nothing_and_deterministic_frames_then_run)
{
    const NvSciSyncAccessPerm both = NvSciSyncAccessPerm_WaitSignal;
    struct frames frames = {.count = 100000};
    NvSciSyncAttrList list, merged, conflicts;
    NvSciSyncObj object = NULL;
    uint64_t id, value;

    rig_open_usual(&frames.rig, CUDLA_STANDALONE);

    uint64_t live = dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT);

    assert_ok(dlashim_fake_configure("fail=NvSciSyncObjAlloc@1:NvSciError_ResourceError"));
    assert_ok(NvSciSyncAttrListCreate(frames.rig.sync_module, &list));
    assert_ok(NvSciSyncAttrListSetAttrs(
        list, &(NvSciSyncAttrKeyValuePair){NvSciSyncAttrKey_RequiredPerm, &both, 8}, 1));
    assert_ok(NvSciSyncAttrListReconcile(&list, 1, &merged, &conflicts));
    assert_int_equal(NvSciSyncObjAlloc(merged, &object), NvSciError_ResourceError);
    NvSciSyncObjFree(object);
    NvSciSyncAttrListFree(merged);
    NvSciSyncAttrListFree(list);

    /* In batches, since waking a thread for each frame is slow on a busy machine. */
    for (int frame = 1; frame <= frames.count; frame++) {
        assert_ok(rig_submit(&frames.rig, CUDLA_SUBMIT_NOOP));
        if (frame % 1000 == 0)
            assert_ok(rig_wait(&frames.rig));
    }
    assert_ok(NvSciSyncFenceExtractFence(&frames.rig.done->fence, &id, &value));
    assert_int_equal(value, frames.count);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), live);
    rig_close(&frames.rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(each_profile_has_its_engines),
        FAKE_TEST(rtx_spark_is_hybrid_only),
        FAKE_TEST(old_drive_os_shares_only_deterministic_semaphores_with_cuda),
        FAKE_TEST(hybrid_handle_on_a_thread_that_has_not_started_cuda_gets_a_hint),
        FAKE_TEST_BOTH(test_can_tell_which_engine_ran),
        FAKE_TEST_BOTH(thread_on_one_engine_goes_on_while_the_other_is_held),
        FAKE_TEST(failed_sync_allocation_leaves_nothing_and_deterministic_frames_then_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
