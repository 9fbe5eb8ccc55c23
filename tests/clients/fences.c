/* What standalone programs do with NvSci. */
#include "clients.h"

TEST(wait_fence_is_signalled_after_submitting_on_the_same_thread)
{
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *ready = rig_add_sync(&rig, RIG_CPU_SIGNALS);

    assert_ok(NvSciSyncObjGenerateFence(ready->object, &ready->fence));
    wait_for(&rig, &ready->fence);
    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(rig_poll(&rig), NvSciError_Timeout);
    rig_fill(rig.input, 1);
    assert_ok(NvSciSyncObjSignal(ready->object));
    assert_echoed(&rig, 1);
    rig_close(&rig);
}

TEST(wait_fence_is_signalled_before_submitting)
{
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *ready = rig_add_sync(&rig, RIG_CPU_SIGNALS | RIG_DETERMINISTIC);

    wait_for(&rig, &ready->fence);
    for (uint8_t frame = 1; frame <= 3; frame++) {
        assert_ok(NvSciSyncObjGenerateFence(ready->object, &ready->fence));
        assert_ok(NvSciSyncObjSignal(ready->object));
        run_frame(&rig, frame);
    }
    rig_close(&rig);
}

TEST(conflict_list_is_never_initialised_and_always_freed)
{
    const bool yes = true;
    const NvSciSyncAccessPerm permission = NvSciSyncAccessPerm_WaitOnly;
    const NvSciSyncAttrKeyValuePair cpu[] = {{NvSciSyncAttrKey_NeedCpuAccess, &yes, 1},
                                             {NvSciSyncAttrKey_RequiredPerm, &permission, 8}};
    const NvSciBufType type = NvSciBufType_RawBuffer;
    const uint64_t size = SIZE;
    NvSciBufAttrKeyValuePair raw[] = {{NvSciBufGeneralAttrKey_Types, &type, 4},
                                      {NvSciBufRawBufferAttrKey_Size, &size, 8}};
    struct rig rig;
    NvSciSyncAttrList lists[2], merged, conflicts = (NvSciSyncAttrList)&rig;
    NvSciBufAttrList list, buf_merged, buf_conflicts = (NvSciBufAttrList)&rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_ok(NvSciSyncAttrListCreate(rig.sync_module, &lists[0]));
    assert_ok(NvSciSyncAttrListCreate(rig.sync_module, &lists[1]));
    assert_ok(cudlaGetNvSciSyncAttributes((uint64_t *)lists[0], CUDLA_NVSCISYNC_ATTR_SIGNAL));
    assert_ok(NvSciSyncAttrListSetAttrs(lists[1], cpu, 2));
    assert_ok(NvSciSyncAttrListReconcile(lists, 2, &merged, &conflicts));
    assert_null(conflicts);
    NvSciSyncAttrListFree(conflicts);
    NvSciSyncAttrListFree(merged);
    NvSciSyncAttrListFree(lists[0]);
    NvSciSyncAttrListFree(lists[1]);

    assert_ok(NvSciBufAttrListCreate(rig.buf_module, &list));
    assert_ok(NvSciBufAttrListSetAttrs(list, raw, 2));
    assert_ok(NvSciBufAttrListReconcile(&list, 1, &buf_merged, &buf_conflicts));
    assert_null(buf_conflicts);
    NvSciBufAttrListFree(buf_conflicts);
    NvSciBufAttrListFree(buf_merged);
    NvSciBufAttrListFree(list);
    rig_close(&rig);
}

TEST(fence_is_cleared_after_its_object_and_module_are_gone)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    rig.done_fence.fence = &fence;
    assert_ok(rig_submit(&rig, 0));
    assert_ok(NvSciSyncFenceWait(&fence, rig.waiter, -1));
    rig_close(&rig);
    assert_int_equal(value_of(&fence), 1);
    NvSciSyncFenceClear(&fence);
    assert_memory_equal(&fence, &NvSciSyncFenceInitializer, sizeof(fence));
}

TEST(zeroed_fence_is_cleared_and_fences_are_copied_by_assignment)
{
    NvSciSyncFence copy = NvSciSyncFenceInitializer;
    struct rig rig;

    NvSciSyncFenceClear(&copy);
    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *ready = rig_add_sync(&rig, RIG_CPU_SIGNALS);

    assert_ok(NvSciSyncObjGenerateFence(ready->object, &ready->fence));
    copy = ready->fence;
    wait_for(&rig, &copy);
    rig_fill(rig.input, 8);
    assert_ok(rig_submit(&rig, 0));
    copy = rig.done->fence;
    assert_int_equal(NvSciSyncFenceWait(&copy, rig.waiter, 0), NvSciError_Timeout);
    assert_ok(NvSciSyncObjSignal(ready->object));
    assert_ok(NvSciSyncFenceWait(&copy, rig.waiter, -1));
    assert_true(rig_is_filled(rig.output, 8));
    rig_close(&rig);
    NvSciSyncFenceClear(&copy);
}

TEST(attribute_lists_are_freed_straight_after_allocating)
{
    NvSciBufAttrKeyValuePair size = {.key = NvSciBufRawBufferAttrKey_Size};
    NvSciBufAttrList kept;
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE); /* which does just that */
    assert_ok(NvSciBufObjGetAttrList(rig.input->object, &kept));
    assert_ok(NvSciBufAttrListGetAttrs(kept, &size, 1));
    assert_int_equal(*(const uint64_t *)size.value, SIZE);
    run_frame(&rig, 9);
    rig_close(&rig);
}

TEST(one_output_fence_is_overwritten_every_frame_and_never_cleared)
{
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    for (unsigned frame = 1; frame <= 300; frame++)
        run_frame(&rig, (uint8_t)frame);

    /* One clear must undo them all: an object that is gone no longer answers for a copy. */
    NvSciSyncFence copy = rig.done->fence;
    uint64_t id, value;

    assert_int_equal(value_of(&copy), 300);
    rig_close(&rig);
    assert_no_message();
    assert_refused(NvSciSyncFenceExtractFence(&copy, &id, &value), NvSciError_BadParameter,
                   "bad-fence");
}

TEST(task_and_fences_are_changed_right_after_submitting)
{
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *ready = rig_add_sync(&rig, RIG_CPU_SIGNALS | RIG_DETERMINISTIC);
    cudlaWaitEvents *waits = wait_for(&rig, &ready->fence);

    assert_ok(NvSciSyncFenceUpdateFence(ready->object, 0, 1, &ready->fence));
    rig_fill(rig.input, 11);
    assert_ok(rig_submit(&rig, 0));
    assert_ok(NvSciSyncFenceUpdateFence(ready->object, 0, 2, &ready->fence));
    memset(waits, 0xff, sizeof(*waits));
    memset(&rig.task, 0xff, sizeof(rig.task));
    memset(&rig.signals, 0xff, sizeof(rig.signals));
    memset(rig.inputs, 0xff, sizeof(rig.inputs));
    memset(rig.outputs, 0xff, sizeof(rig.outputs));
    assert_ok(NvSciSyncObjSignal(ready->object));
    assert_echoed(&rig, 11);
    rig_close(&rig);
}

TEST(deterministic_output_fence_is_null_or_filled_in_beforehand)
{
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    for (uint8_t frame = 1; frame <= 4; frame++) {
        assert_ok(NvSciSyncFenceUpdateFence(rig.done->object, 0, frame, &rig.done->fence));
        assert_int_equal(rig_poll(&rig), NvSciError_Timeout);
        rig.done_fence.fence = frame % 2 ? NULL : &rig.done->fence;
        run_frame(&rig, frame);
        assert_int_equal(value_of(&rig.done->fence), frame);
    }
    rig_close(&rig);
}

TEST(fences_are_built_by_hand_and_waited_for_before_their_signal_is_queued)
{
    struct rig rig;
    cudaStream_t stream;
    uint64_t id = 9, value = 9;

    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *done = adopt_sync(
        &rig, interop_new_sync(rig.sync_module, DLA_TO_CUDA | CUDA_ASKS_FOR_DETERMINISM));
    cudaExternalSemaphore_t semaphore = interop_import_sync(done->object);

    rig.signals.devPtrs = &done->address;
    rig.done_fence.fence = NULL;
    assert_ok(cudaStreamCreate(&stream));
    assert_ok(NvSciSyncFenceUpdateFence(done->object, 0, 0, &done->fence));
    for (uint8_t frame = 1; frame <= 3; frame++) {
        assert_ok(NvSciSyncFenceExtractFence(&done->fence, &id, &value));
        assert_ok(NvSciSyncFenceUpdateFence(done->object, id, value + 1, &done->fence));
        assert_ok(interop_wait(semaphore, &done->fence, stream));
        assert_int_equal(cudaStreamQuery(stream), cudaErrorNotReady);
        rig_fill(rig.input, frame);
        assert_ok(rig_submit(&rig, 0));
        assert_ok(cudaStreamSynchronize(stream));
        assert_true(rig_is_filled(rig.output, frame));
    }
    assert_ok(cudaDestroyExternalSemaphore(semaphore));
    assert_ok(cudaStreamDestroy(stream));
    rig_close(&rig);
}

TEST(determinism_is_asked_for_on_only_one_list)
{
    static const unsigned askers[] = {CUDA_ASKS_FOR_DETERMINISM, DLA_ASKS_FOR_DETERMINISM};
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    for (uint8_t i = 0; i < 2; i++) {
        struct rig_sync *sync =
            adopt_sync(&rig, interop_new_sync(rig.sync_module, DLA_TO_CUDA | askers[i]));
        uint64_t *objects[] = {rig.done->address, sync->address};
        /* Only a deterministic object may have no fence. */
        CudlaFence fences[] = {rig.done_fence, {NULL, CUDLA_NVSCISYNC_FENCE}};

        rig.signals = (cudlaSignalEvents){objects, fences, 2};
        run_frame(&rig, i + 1);
    }
    rig_close(&rig);
}

TEST(cuda_fills_in_an_empty_fence_that_is_submitted_at_once)
{
    struct rig rig, earlier;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    rig_open_usual(&earlier, CUDLA_CUDA_DLA);

    struct rig_sync *ready = adopt_sync(&rig, interop_new_sync(rig.sync_module, CUDA_TO_DLA));
    cudaExternalSemaphore_t semaphore = interop_import_sync(ready->object);

    assert_ok(dlashim_fake_hold(ALL));
    assert_ok(rig_submit(&earlier, 0));
    assert_ok(interop_signal(semaphore, &ready->fence, earlier.stream));
    assert_int_equal(value_of(&ready->fence), 1);
    wait_for(&rig, &ready->fence);
    rig_fill(rig.input, 15);
    rig_fill(rig.output, 0);
    assert_ok(rig_submit(&rig, 0));
    /* Had the task begun, its output would be poisoned. Only the hold makes it safe to look. */
    assert_true(rig_is_filled(rig.output, 0));
    assert_message("race", "boxes'");
    assert_ok(dlashim_fake_release(ALL));
    assert_echoed(&rig, 15);
    assert_ok(rig_poll(&earlier));
    assert_ok(cudaDestroyExternalSemaphore(semaphore));
    rig_close(&earlier);
    rig_close(&rig);
}

TEST(raw_buffer_has_a_gpu_id_and_no_alignment_or_cpu_access)
{
    struct rig rig;
    cudaExternalMemory_t memory;

    rig_open_usual(&rig, CUDLA_STANDALONE);

    NvSciBufObj object = interop_new_buffer(rig.buf_module, SIZE);
    void *mapped = interop_map(object, SIZE, &memory);

    assert_ok(cudlaImportExternalMemory(rig.device, &(cudlaExternalMemoryHandleDesc){object, SIZE},
                                        &rig.inputs[0], 0));
    assert_ok(cudaMemset(mapped, 16, SIZE));
    assert_ok(cudaDeviceSynchronize());
    assert_ok(rig_submit(&rig, 0));
    assert_echoed(&rig, 16);
    assert_ok(cudlaMemUnregister(rig.device, rig.inputs[0]));
    assert_ok(cudaFree(mapped));
    assert_ok(cudaDestroyExternalMemory(memory));
    NvSciBufObjFree(object);
    rig_close(&rig);
}

TEST(mapped_external_buffer_is_never_freed)
{
    NvSciBufModule module;
    cudaExternalMemory_t memory;

    assert_ok(NvSciBufModuleOpen(&module));

    NvSciBufObj object = interop_new_buffer(module, SIZE);
    const struct rig_buffer mapped = {.size = SIZE, .memory = interop_map(object, SIZE, &memory)};

    rig_fill(&mapped, 17);
    assert_ok(cudaDestroyExternalMemory(memory));
    NvSciBufObjFree(object);
    NvSciBufModuleClose(module);
    assert_no_message();
    assert_true(rig_is_filled(&mapped, 17));
    assert_ok(cudaFree(mapped.memory)); /* for the next test's sake */
}

TEST(sync_object_is_used_against_its_reconciled_roles)
{
    struct rig rig;

    rig_open_usual(&rig, CUDLA_STANDALONE);

    struct rig_sync *ready = adopt_sync(&rig, interop_new_sync(rig.sync_module, DLA_TO_CUDA));
    cudaExternalSemaphore_t semaphore = interop_import_sync(ready->object);

    wait_for(&rig, &ready->fence);
    assert_ok(interop_signal(semaphore, &ready->fence, NULL));
    assert_message("wrong-role", "CUDA is to signal");
    run_frame(&rig, 28);
    assert_message("wrong-role", "the DLA is to wait");
    /* Once is enough. */
    assert_ok(interop_signal(semaphore, &ready->fence, NULL));
    run_frame(&rig, 29);
    assert_ok(cudaDestroyExternalSemaphore(semaphore));
    rig_close(&rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(wait_fence_is_signalled_after_submitting_on_the_same_thread),
        FAKE_TEST(wait_fence_is_signalled_before_submitting),
        FAKE_TEST(conflict_list_is_never_initialised_and_always_freed),
        FAKE_TEST(fence_is_cleared_after_its_object_and_module_are_gone),
        FAKE_TEST(zeroed_fence_is_cleared_and_fences_are_copied_by_assignment),
        FAKE_TEST(attribute_lists_are_freed_straight_after_allocating),
        FAKE_TEST(one_output_fence_is_overwritten_every_frame_and_never_cleared),
        FAKE_TEST(task_and_fences_are_changed_right_after_submitting),
        FAKE_TEST(deterministic_output_fence_is_null_or_filled_in_beforehand),
        FAKE_TEST(fences_are_built_by_hand_and_waited_for_before_their_signal_is_queued),
        FAKE_TEST(determinism_is_asked_for_on_only_one_list),
        FAKE_TEST(cuda_fills_in_an_empty_fence_that_is_submitted_at_once),
        FAKE_TEST(raw_buffer_has_a_gpu_id_and_no_alignment_or_cpu_access),
        FAKE_TEST(mapped_external_buffer_is_never_freed),
        FAKE_TEST(sync_object_is_used_against_its_reconciled_roles),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
