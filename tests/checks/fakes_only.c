/* Each check that only the fakes can make, and a near miss that must draw nothing. */
#include "checks.h"

#include "base/platform.h"

TEST(freeing_memory_under_a_task)
{
    start_held_task();
    if (rig.hybrid)
        assert_reported(cudaFree(rig.input->memory), cudaErrorIllegalState, "release-in-flight",
                        "cudaFree");
    else
        assert_reported((NvSciBufObjFree(rig.input->object), 0), 0, "release-in-flight",
                        "NvSciBufObjFree");
    finish_held_task();
    if (!strict) {
        rig.input->object = NULL;
        rig.input->memory = NULL;
    }
    if (!strict && rig.hybrid)
        assert_submission_refused(cudlaErrorInvalidAddress, "stale-pointer", "has been freed");
    rig_close(&rig);
}

TEST(unregistering_what_a_task_waits_for)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *gate = rig_add_sync(&rig, RIG_CPU_SIGNALS);

    assert_ok(NvSciSyncObjGenerateFence(gate->object, &gate->fence));
    rig.task.waitEvents = &(cudlaWaitEvents){&(CudlaFence){&gate->fence, CUDLA_NVSCISYNC_FENCE}, 1};
    assert_ok(rig_submit(&rig, 0));
    assert_reported(cudlaMemUnregister(rig.device, gate->address), cudlaErrorUnsupportedOperation,
                    "release-in-flight", "sync object");
    gate->address = strict ? gate->address : NULL;
    assert_ok(NvSciSyncObjSignal(gate->object));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

TEST(resetting_a_context_under_a_hybrid_handle)
{
    cudlaDevHandle hybrid, standalone;

    assert_ok(cudaFree(NULL));
    assert_ok(cudlaCreateDevice(0, &standalone, CUDLA_STANDALONE));
    assert_ok(cudlaCreateDevice(0, &hybrid, CUDLA_CUDA_DLA));
    assert_reported(cudaDeviceReset(), cudaErrorIllegalState, "release-in-flight",
                    "1 hybrid cuDLA handles");
    assert_ok(cudlaDestroyDevice(hybrid));
    assert_ok(cudaDeviceReset());
    assert_ok(cudlaDestroyDevice(standalone));
}

TEST(signalling_an_object_that_was_reconciled_for_waiting)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_runs();
    NvSciSyncFenceClear(&rig.done->fence);
    rig.signals.devPtrs = &rig_add_sync(&rig, RIG_CPU_SIGNALS)->address;
    assert_reported(rig_submit(&rig, 0), cudlaErrorInvalidAttribute, "wrong-role",
                    "the DLA is to signal");
    rig.signals.devPtrs = &rig.done->address;
    assert_runs();
    rig_close(&rig);
}

TEST(waiting_for_an_object_that_was_reconciled_for_signalling)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *wrong = rig_add_sync(&rig, RIG_DLA_SIGNALS | RIG_DETERMINISTIC);

    assert_ok(NvSciSyncFenceUpdateFence(wrong->object, 0, 0, &wrong->fence));
    rig.task.waitEvents =
        &(cudlaWaitEvents){&(CudlaFence){&wrong->fence, CUDLA_NVSCISYNC_FENCE}, 1};
    assert_reported(rig_submit(&rig, 0), cudlaErrorInvalidAttribute, "wrong-role",
                    "the DLA is to wait");
    rig.task.waitEvents = NULL;
    assert_runs();
    rig_close(&rig);
}

static void
wait_on_thread(void *status)
{
    *(int *)status = rig_wait(&rig);
}

TEST(two_threads_waiting_with_one_context)
{
    NvSciSyncCpuWaitContext own;
    int statuses[2] = {-1, -1};

    start_held_task();
    assert_ok(NvSciSyncCpuWaitContextAlloc(rig.sync_module, &own));

    struct test_thread *first = test_thread_start(wait_on_thread, &statuses[0]),
                       *second = test_thread_start(wait_on_thread, &statuses[1]);

    /* Whichever comes later is told. */
    while (!dlashim_fake_messages("bad-argument"))
        assert_int_equal(NvSciSyncFenceWait(&rig.done->fence, own, 1000), NvSciError_Timeout);
    assert_ok(dlashim_fake_release(0));
    test_thread_join(first);
    test_thread_join(second);
    assert_reported(statuses[0] + statuses[1], NvSciError_BadParameter, "bad-argument",
                    "another thread is waiting");
    NvSciSyncCpuWaitContextFree(own);
    rig_close(&rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST_BOTH(freeing_memory_under_a_task),
        FAKE_TEST(unregistering_what_a_task_waits_for),
        FAKE_TEST(resetting_a_context_under_a_hybrid_handle),
        FAKE_TEST(signalling_an_object_that_was_reconciled_for_waiting),
        FAKE_TEST(waiting_for_an_object_that_was_reconciled_for_signalling),
        FAKE_TEST(two_threads_waiting_with_one_context),
    };

    strict = strcmp(dls_getenv("DLASHIM_CHECK"), "strict") == 0;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
