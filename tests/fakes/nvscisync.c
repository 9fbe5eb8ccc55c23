/*
 * Expected values were read in NVIDIA's headers of DRIVE OS 6.0.10, unless a comment calls them the
 * fake's choice. None was measured on a real library.
 */
#include <cuda.h>

#include "explained.h"

#define BAD NvSciError_BadParameter
#define KEY(name) NvSciSyncAttrKey_##name
#define PRIMITIVE(name) NvSciSyncAttrValPrimitiveType_##name
#define WAITER NvSciSyncAccessPerm_WaitOnly
#define SIGNALLER NvSciSyncAccessPerm_SignalOnly
#define SET(list, key, type, value)                                                                \
    NvSciSyncAttrListSetAttrs(list,                                                                \
                              &(NvSciSyncAttrKeyValuePair){key, &(type){value}, sizeof(type)}, 1)

static NvSciSyncModule module;
static NvSciSyncCpuWaitContext context;
static NvSciSyncAttrList lists[48], merged, conflicts;
static size_t list_count;
static NvSciSyncFence fence, second;

static int
open_module(void **state)
{
    list_count = 0;
    return fixture_setup(state) || NvSciSyncModuleOpen(&module) ||
           NvSciSyncCpuWaitContextAlloc(module, &context);
}

static int
close_module(void **state)
{
    NvSciSyncModuleClose(module); /* first, since the rest must outlive it */
    NvSciSyncCpuWaitContextFree(context);
    NvSciSyncFenceClear(&fence);
    NvSciSyncFenceClear(&second);
    while (list_count)
        NvSciSyncAttrListFree(lists[--list_count]);
    return fixture_teardown(state);
}

/* The lists that these give are freed after the test. */
static NvSciSyncAttrList
new_list(NvSciSyncAccessPerm permission, bool cpu)
{
    assert_ok(NvSciSyncAttrListCreate(module, &lists[list_count]));
    assert_ok(SET(lists[list_count], KEY(NeedCpuAccess), bool, cpu));
    if (permission)
        assert_ok(SET(lists[list_count], KEY(RequiredPerm), uint64_t, permission));
    return lists[list_count++];
}

static NvSciError
reconcile(NvSciSyncAttrList first, NvSciSyncAttrList other)
{
    NvSciError error = NvSciSyncAttrListReconcile((NvSciSyncAttrList[]){first, other},
                                                  other ? 2 : 1, &merged, &conflicts);

    lists[list_count++] = error ? conflicts : merged;
    return error;
}

static NvSciSyncObj
allocate(NvSciSyncAttrList first, NvSciSyncAttrList other)
{
    NvSciSyncObj object;

    assert_ok(reconcile(first, other));
    assert_ok(NvSciSyncObjAlloc(merged, &object));
    return object;
}

static NvSciSyncObj
cpu_object(void)
{
    return allocate(new_list(SIGNALLER, true), new_list(WAITER, true));
}

static uint64_t
get(NvSciSyncAttrList list, NvSciSyncAttrKey key, size_t expected_size)
{
    uint64_t number = 0;
    const void *value;
    size_t size;

    assert_ok(NvSciSyncAttrListGetAttr(list, key, &value, &size));
    assert_int_equal(size, expected_size);
    memcpy(&number, value, size);
    return number;
}

TEST(header_has_the_vendors_layout_and_numbers)
{
    assert_int_equal(sizeof(NvSciSyncFence), 48);
    assert_int_equal(_Alignof(NvSciSyncFence), 8);
    assert_int_equal(sizeof(NvSciSyncAttrKeyValuePair), 24);
    assert_int_equal(offsetof(NvSciSyncAttrKeyValuePair, attrKey), 0);
    assert_int_equal(offsetof(NvSciSyncAttrKeyValuePair, value), 8);
    assert_int_equal(offsetof(NvSciSyncAttrKeyValuePair, len), 16);
    assert_int_equal(sizeof(NvSciSyncAccessPerm), 8);
    assert_int_equal(sizeof(NvSciSyncTaskStatus), 16);
    assert_int_equal(_Alignof(NvSciSyncTaskStatus), 1);
    assert_int_equal(offsetof(NvSciSyncTaskStatus, statusEngine), 8);
    assert_int_equal(offsetof(NvSciSyncTaskStatus, subframe), 12);
    assert_int_equal(offsetof(NvSciSyncTaskStatus, status), 14);
    assert_int_equal(WAITER, 1);
    assert_int_equal(SIGNALLER, 2);
    assert_int_equal(KEY(RequireDeterministicFences), 6);
    assert_int_equal(KEY(PrimitiveInfo), 10);
    assert_int_equal(PRIMITIVE(SysmemSemaphore), 2);
}

TEST(versions_up_to_its_own_are_compatible)
{
    bool compatible;

    assert_ok(NvSciSyncCheckVersionCompatibility(2, NvSciSyncMinorVersion, &compatible));
    assert_true(compatible);
    assert_ok(NvSciSyncCheckVersionCompatibility(1, 0, &compatible));
    assert_false(compatible);
    assert_refused(NvSciSyncCheckVersionCompatibility(2, 0, NULL), BAD, "bad-argument");
}

TEST(keys_are_set_once_and_read_back)
{
    NvSciSyncAttrList list = new_list(0, true), clone;
    NvSciSyncAttrKeyValuePair pairs[] = {{KEY(NeedCpuAccess), NULL, 9}, {KEY(RequiredPerm), "", 9}};
    bool reconciled = true;

    assert_ok(NvSciSyncAttrListGetAttrs(list, pairs, 2));
    assert_true(pairs[0].len == 1 && *(const bool *)pairs[0].value);
    assert_true(pairs[1].len == 0 && !pairs[1].value);
    assert_refused(SET(list, KEY(NeedCpuAccess), bool, true), BAD, "bad-attributes");
    assert_explained(SET(list, KEY(RequiredPerm), uint32_t, 1), BAD, "bad-attributes", "8 bytes");
    assert_refused(SET(list, KEY(RequiredPerm), uint64_t, NvSciSyncAccessPerm_Auto), BAD,
                   "bad-attributes");
    assert_refused(SET(list, KEY(ActualPerm), uint64_t, 1), BAD, "bad-attributes");
    assert_refused(SET(list, KEY(UpperBound), bool, true), BAD, "bad-attributes");
    assert_ok(NvSciSyncAttrListClone(list, &clone));
    assert_ok(SET(clone, KEY(NeedCpuAccess), bool, false));
    assert_ok(SET(clone, KEY(RequiredPerm), uint64_t, WAITER));
    assert_ok(SET(list, KEY(RequiredPerm), uint64_t, SIGNALLER));
    assert_ok(NvSciSyncAttrListIsReconciled(clone, &reconciled));
    assert_false(reconciled);
    assert_ok(reconcile(list, clone));
    NvSciSyncAttrListFree(clone);
    assert_ok(NvSciSyncAttrListIsReconciled(merged, &reconciled));
    assert_true(reconciled);
    assert_int_equal(get(merged, KEY(ActualPerm), 8), NvSciSyncAccessPerm_WaitSignal);
    assert_refused(SET(merged, KEY(WaiterRequireTimestamps), bool, true), BAD, "bad-attributes");
}

TEST(reconciling_needs_one_signaller_and_a_waiter)
{
    const NvSciError failed = NvSciError_ReconciliationFailed;
    NvSciSyncAttrList waiter = new_list(WAITER, true), signaller = new_list(SIGNALLER, true);
    NvSciSyncObj object;

    assert_explained(reconcile(waiter, NULL), failed, "bad-attributes", "0 signallers");
    assert_non_null(conflicts);
    assert_explained(reconcile(signaller, NULL), failed, "bad-attributes", "no waiter");
    assert_explained(reconcile(signaller, new_list(WAITER | SIGNALLER, true)), failed,
                     "bad-attributes", "2 signallers");
    assert_refused(reconcile(waiter, waiter), BAD, "bad-attributes");
    assert_refused(NvSciSyncObjAlloc(waiter, &object), BAD, "bad-attributes");
    assert_ok(reconcile(new_list(WAITER | SIGNALLER, true), NULL));
}

TEST(primitive_is_a_sync_point_unless_the_lists_need_a_semaphore)
{
    NvSciSyncAttrList waiter = new_list(WAITER, true), signaller = new_list(SIGNALLER, false);

    assert_ok(reconcile(waiter, signaller));
    assert_int_equal(get(merged, KEY(PrimitiveInfo), 4), PRIMITIVE(Syncpoint));
    assert_int_equal(get(merged, KEY(MaxPrimitiveValue), 8), UINT32_MAX);
    assert_int_equal(get(merged, KEY(NumTimestampSlots), 4), 0);
    assert_ok(SET(waiter, KEY(RequireDeterministicFences), bool, true));
    assert_ok(reconcile(waiter, signaller));
    assert_int_equal(get(merged, KEY(PrimitiveInfo), 4), PRIMITIVE(SysmemSemaphore));
    assert_ok(SET(signaller, KEY(PrimitiveInfo), uint32_t, PRIMITIVE(Syncpoint)));
    assert_refused(reconcile(waiter, signaller), NvSciError_UnsupportedConfig, "bad-attributes");
}

TEST(nth_signal_passes_the_nth_fence)
{
    NvSciSyncObj object = cpu_object(), twin;

    assert_ok(NvSciSyncObjDup(object, &twin));
    assert_ok(NvSciSyncObjGenerateFence(object, &fence));
    assert_ok(NvSciSyncObjGenerateFence(twin, &second));
    NvSciSyncObjFree(object);
    assert_int_equal(NvSciSyncFenceWait(&fence, context, 1), NvSciError_Timeout);
    assert_ok(NvSciSyncObjSignal(twin));
    assert_ok(NvSciSyncFenceWait(&fence, context, 0));
    assert_int_equal(NvSciSyncFenceWait(&second, context, 0), NvSciError_Timeout);
    assert_ok(NvSciSyncObjSignal(twin));
    NvSciSyncObjFree(twin);
    assert_ok(NvSciSyncFenceWait(&second, context, NvSciSyncFenceMaxTimeout));
    assert_refused(NvSciSyncObjSignal(twin), BAD, "dead-handle");
}

static void
signal_object(void *object)
{
    NvSciSyncObjSignal(object);
}

TEST(another_thread_ends_an_endless_wait)
{
    NvSciSyncObj object = cpu_object();

    assert_ok(NvSciSyncObjGenerateFence(object, &fence));

    struct test_thread *thread = test_thread_start(signal_object, object);

    assert_ok(NvSciSyncFenceWait(&fence, context, -1));
    test_thread_join(thread);
    NvSciSyncObjFree(object);
}

TEST(bad_waits_are_explained)
{
    NvSciSyncObj object = cpu_object();
    NvSciSyncCpuWaitContext foreign;
    NvSciSyncModule other;
    NvSciSyncFence garbage;

    memset(&garbage, 0xcd, sizeof(garbage));
    assert_ok(NvSciSyncFenceWait(&fence, context, -1)); /* it is cleared */
    assert_refused(NvSciSyncFenceWait(&garbage, context, 0), BAD, "bad-fence");
    assert_ok(NvSciSyncObjGenerateFence(object, &fence));
    assert_refused(NvSciSyncFenceWait(NULL, context, 0), BAD, "bad-argument");
    assert_refused(NvSciSyncFenceWait(&fence, NULL, 0), BAD, "bad-argument");
    assert_refused(NvSciSyncFenceWait(&fence, context, -2), BAD, "bad-argument");
    assert_refused(NvSciSyncFenceWait(&fence, context, INT64_MAX), BAD, "bad-argument");
    assert_ok(NvSciSyncModuleOpen(&other));
    assert_ok(NvSciSyncCpuWaitContextAlloc(other, &foreign));
    assert_explained(NvSciSyncFenceWait(&fence, foreign, 0), BAD, "bad-argument", "modules");
    NvSciSyncCpuWaitContextFree(foreign);
    NvSciSyncModuleClose(other);
    NvSciSyncObjFree(object);
}

TEST(cpu_acts_only_in_a_role_that_it_has)
{
    NvSciSyncObj object = allocate(new_list(SIGNALLER, false), new_list(WAITER, false));

    assert_refused(NvSciSyncObjGenerateFence(object, &fence), BAD, "wrong-role");
    assert_refused(NvSciSyncObjSignal(object), BAD, "wrong-role");
    assert_ok(NvSciSyncFenceUpdateFence(object, 0, 0, &fence));
    assert_refused(NvSciSyncFenceWait(&fence, context, 0), BAD, "wrong-role");
    NvSciSyncObjFree(object);
}

TEST(fence_is_duplicated_updated_and_extracted)
{
    NvSciSyncObj object = cpu_object();
    uint64_t id = 9, value;

    assert_int_equal(NvSciSyncFenceExtractFence(&fence, &id, &value), NvSciError_ClearedFence);
    assert_ok(NvSciSyncFenceUpdateFence(object, UINT32_MAX - 1, UINT32_MAX, &fence));
    assert_refused(NvSciSyncFenceUpdateFence(object, UINT32_MAX, 1, &fence), NvSciError_Overflow,
                   "bad-fence");
    assert_refused(NvSciSyncFenceUpdateFence(object, 0, UINT64_C(1) << 32, &fence),
                   NvSciError_Overflow, "bad-fence");
    assert_refused(NvSciSyncFenceDup(&fence, &fence), BAD, "bad-fence");
    assert_ok(NvSciSyncFenceDup(&fence, &second));
    NvSciSyncFenceClear(&fence);
    NvSciSyncObjFree(object);
    assert_ok(NvSciSyncFenceExtractFence(&second, &id, &value));
    assert_true(id == UINT32_MAX - 1 && value == UINT32_MAX);
    assert_ok(NvSciSyncFenceDup(&fence, &second));
    assert_memory_equal(&second, &NvSciSyncFenceInitializer, sizeof(second));
}

TEST(wide_semaphore_takes_wide_values)
{
    NvSciSyncAttrList list = new_list(WAITER | SIGNALLER, true), kept;

    assert_ok(SET(list, KEY(PrimitiveInfo), uint32_t, PRIMITIVE(SysmemSemaphorePayload64b)));

    NvSciSyncObj object = allocate(list, NULL);

    assert_ok(NvSciSyncObjGetAttrList(object, &kept));
    assert_true(get(kept, KEY(MaxPrimitiveValue), 8) == UINT64_MAX);
    assert_ok(NvSciSyncFenceUpdateFence(object, 0, UINT64_MAX, &fence));
    assert_refused(NvSciSyncFenceUpdateFence(object, 1, 1, &fence), NvSciError_Overflow,
                   "bad-fence");
    NvSciSyncObjFree(object);
}

TEST(timestamps_are_there_only_if_asked_for)
{
    NvSciSyncAttrList waiter = new_list(WAITER, true);
    NvSciSyncObj plain = cpu_object(), timed;
    uint64_t timestamp = 9;

    assert_int_equal(NvSciSyncFenceGetTimestamp(&fence, &timestamp), NvSciError_ClearedFence);
    assert_ok(NvSciSyncObjGenerateFence(plain, &fence));
    assert_refused(NvSciSyncFenceGetTimestamp(&fence, &timestamp), BAD, "bad-attributes");
    assert_int_equal(get(merged, KEY(WaiterRequireTimestamps), 1), false);
    assert_ok(SET(waiter, KEY(WaiterRequireTimestamps), bool, true));
    timed = allocate(waiter, new_list(SIGNALLER, true));
    assert_int_equal(get(merged, KEY(NumTimestampSlots), 4), 512);
    assert_ok(NvSciSyncObjGenerateFence(timed, &fence));
    assert_ok(NvSciSyncFenceGetTimestamp(&fence, &timestamp));
    assert_true(timestamp == 0);
    assert_ok(NvSciSyncObjSignal(timed));
    assert_ok(NvSciSyncFenceGetTimestamp(&fence, &timestamp));
    assert_true(timestamp > 0);
    NvSciSyncObjFree(plain);
    NvSciSyncObjFree(timed);
}

TEST(only_a_cpu_waiter_gets_timestamps)
{
    NvSciSyncAttrList waiter = new_list(WAITER, false), signaller = new_list(SIGNALLER, true);
    bool valid = false;

    assert_ok(SET(waiter, KEY(WaiterRequireTimestamps), bool, true));
    assert_ok(SET(signaller, KEY(WaiterRequireTimestamps), bool, true));
    assert_ok(reconcile(waiter, signaller));
    assert_int_equal(get(merged, KEY(WaiterRequireTimestamps), 1), false);
    assert_int_equal(get(merged, KEY(NumTimestampSlots), 4), 0);
    assert_ok(NvSciSyncAttrListValidateReconciled(merged, &waiter, 1, &valid));
    assert_true(valid);
}

TEST(fence_carries_the_timestamp_slot_that_it_is_given)
{
    NvSciSyncAttrList list = new_list(WAITER | SIGNALLER, true);
    uint64_t first, later;
    uint32_t slot;

    assert_int_equal(NvSciSyncFenceAddTimestampSlot(&fence, 0), NvSciError_ClearedFence);
    assert_int_equal(NvSciSyncFenceExtractTimestampSlot(&fence, &slot), NvSciError_ClearedFence);
    assert_ok(SET(list, KEY(WaiterRequireTimestamps), bool, true));

    NvSciSyncObj timed = allocate(list, NULL), plain = cpu_object();

    assert_ok(NvSciSyncObjGenerateFence(plain, &fence));
    assert_refused(NvSciSyncFenceExtractTimestampSlot(&fence, &slot), BAD, "bad-attributes");
    assert_ok(NvSciSyncObjGenerateFence(timed, &fence));
    assert_ok(NvSciSyncObjSignal(timed));
    assert_ok(NvSciSyncFenceGetTimestamp(&fence, &first));
    assert_ok(NvSciSyncFenceExtractTimestampSlot(&fence, &slot));
    assert_ok(NvSciSyncFenceUpdateFence(timed, 0, 0, &fence));
    assert_refused(NvSciSyncFenceAddTimestampSlot(&fence, 512), BAD, "bad-argument");
    assert_ok(NvSciSyncFenceAddTimestampSlot(&fence, slot));
    assert_ok(NvSciSyncFenceDup(&fence, &second));
    assert_ok(NvSciSyncFenceGetTimestamp(&second, &later));
    assert_true(first > 0 && later == first);
    NvSciSyncObjFree(timed);
    NvSciSyncObjFree(plain);
}

TEST(task_status_that_nobody_wrote_is_invalid)
{
    NvSciSyncObj object = cpu_object();
    NvSciSyncTaskStatus status = {0};

    assert_int_equal(get(merged, KEY(NumTaskStatusSlots), 4), 1024);
    assert_int_equal(NvSciSyncFenceGetTaskStatus(&fence, &status), NvSciError_ClearedFence);
    assert_int_equal(NvSciSyncFenceAddTaskStatusSlot(&fence, 0), NvSciError_ClearedFence);
    assert_ok(NvSciSyncObjGenerateFence(object, &fence));
    assert_ok(NvSciSyncFenceAddTaskStatusSlot(&fence, 1023));
    assert_refused(NvSciSyncFenceAddTaskStatusSlot(&fence, 1024), BAD, "bad-argument");
    assert_ok(NvSciSyncFenceGetTaskStatus(&fence, &status));
    assert_int_equal(status.status, 65535);
    NvSciSyncObjFree(object);
}

TEST(each_primitive_has_its_own_wait_modes)
{
    static const bool allowed[2][5] = {{true, false, false, true, false},
                                       {true, true, true, false, false}};

    for (int semaphore = 0; semaphore < 2; semaphore++) {
        NvSciSyncAttrList list = new_list(WAITER | SIGNALLER, true);

        assert_ok(SET(list, KEY(RequireDeterministicFences), bool, semaphore));

        NvSciSyncObj object = allocate(list, NULL);

        assert_ok(NvSciSyncObjGenerateFence(object, &fence));
        for (int mode = 0; mode < 5; mode++) {
            NvSciError error = NvSciSyncFenceWaitWithMode(&fence, context, 0, mode);

            if (allowed[semaphore][mode])
                assert_int_equal(error, NvSciError_Timeout);
            else
                assert_refused(error, NvSciError_UnsupportedConfig, "bad-argument");
        }
        NvSciSyncObjFree(object);
    }
}

TEST(appended_lists_keep_their_roles)
{
    NvSciSyncAttrList parties[] = {new_list(SIGNALLER, true), new_list(WAITER, false)}, both;
    NvSciSyncAttrKeyValuePair pair = {.attrKey = KEY(RequiredPerm)};

    assert_ok(NvSciSyncAttrListAppendUnreconciled(parties, 2, &both));
    assert_int_equal(NvSciSyncAttrListGetSlotCount(both), 2);
    assert_int_equal(NvSciSyncAttrListGetSlotCount(NULL), 0);
    assert_int_equal(get(both, KEY(RequiredPerm), 8), SIGNALLER);
    assert_ok(NvSciSyncAttrListSlotGetAttrs(both, 1, &pair, 1));
    assert_int_equal(*(const uint64_t *)pair.value, WAITER);
    assert_refused(SET(both, KEY(RequireDeterministicFences), bool, true), BAD, "bad-attributes");

    NvSciSyncObj object = allocate(both, NULL);

    assert_ok(NvSciSyncObjSignal(object));
    assert_ok(NvSciSyncObjValidate(object));
    assert_ok(NvSciSyncObjAttachPeer(object, &both, 1));
    assert_refused(NvSciSyncFillC2cAttrs(parties[0], WAITER), NvSciError_NotSupported,
                   "unsupported");
    NvSciSyncObjFree(object);
    NvSciSyncAttrListFree(both);
}

TEST(mismatch_in_validating_is_a_bad_parameter)
{
    const uint32_t semaphore = PRIMITIVE(SysmemSemaphore);
    const bool yes = true;
    const NvSciSyncAttrKeyValuePair met = {KEY(NeedCpuAccess), &yes, 1};
    const NvSciSyncAttrKeyValuePair unmet[] = {
        {KEY(RequireDeterministicFences), &yes, 1},
        {KEY(WaiterRequireTimestamps), &yes, 1},
        {KEY(PrimitiveInfo), &semaphore, 4},
    };

    assert_ok(reconcile(new_list(SIGNALLER, false), new_list(WAITER, true)));
    assert_ok(NvSciSyncAttrListValidateReconciledAgainstAttrs(merged, &met, 1, WAITER));
    assert_refused(NvSciSyncAttrListValidateReconciledAgainstAttrs(merged, &met, 1, 4), BAD,
                   "bad-argument");
    for (size_t i = 0; i < sizeof(unmet) / sizeof(*unmet); i++) {
        NvSciSyncAttrList asking = new_list(WAITER, true);
        bool valid = false;

        assert_ok(NvSciSyncAttrListValidateReconciled(merged, &asking, 1, &valid));
        assert_true(valid);
        assert_ok(NvSciSyncAttrListSetAttrs(asking, &unmet[i], 1));
        assert_int_equal(NvSciSyncAttrListValidateReconciled(merged, &asking, 1, &valid), BAD);
        assert_false(valid);
        assert_int_equal(
            NvSciSyncAttrListValidateReconciledAgainstAttrs(merged, &unmet[i], 1, WAITER),
            NvSciError_AttrListValidationFailed);
    }
}

/* This was read in CUDA 13.0's header. The order of the primitives is the fake's choice. */
TEST(cuda_offers_three_primitives_and_names_its_gpu)
{
    const uint32_t offered[] = {PRIMITIVE(Syncpoint), PRIMITIVE(SysmemSemaphore),
                                PRIMITIVE(SysmemSemaphorePayload64b)};
    NvSciSyncAttrKeyValuePair pairs[] = {{.attrKey = KEY(PrimitiveInfo)}, {.attrKey = KEY(GpuId)}};
    NvSciSyncAttrList list = new_list(0, false), clone;
    CUuuid gpu;

    assert_ok(cuInit(0));
    assert_ok(cuDeviceGetUuid(&gpu, 0));
    assert_ok(cuDeviceGetNvSciSyncAttributes(list, 0, CUDA_NVSCISYNC_ATTR_WAIT));
    assert_ok(NvSciSyncAttrListGetAttrs(list, pairs, 1));
    assert_int_equal(pairs[0].len, sizeof(offered));
    assert_memory_equal(pairs[0].value, offered, sizeof(offered));
    assert_ok(NvSciSyncAttrListClone(list, &clone));
    assert_ok(cuDeviceGetNvSciSyncAttributes(clone, 0, CUDA_NVSCISYNC_ATTR_SIGNAL));
    assert_ok(reconcile(list, clone));
    NvSciSyncAttrListFree(clone);
    assert_ok(NvSciSyncAttrListGetAttrs(merged, pairs, 2));
    assert_int_equal(pairs[1].len, sizeof(gpu));
    assert_memory_equal(pairs[1].value, &gpu, sizeof(gpu));
}

#define MODULE_TEST(function) cmocka_unit_test_setup_teardown(function, open_module, close_module)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        MODULE_TEST(header_has_the_vendors_layout_and_numbers),
        MODULE_TEST(versions_up_to_its_own_are_compatible),
        MODULE_TEST(keys_are_set_once_and_read_back),
        MODULE_TEST(reconciling_needs_one_signaller_and_a_waiter),
        MODULE_TEST(primitive_is_a_sync_point_unless_the_lists_need_a_semaphore),
        MODULE_TEST(nth_signal_passes_the_nth_fence),
        MODULE_TEST(another_thread_ends_an_endless_wait),
        MODULE_TEST(bad_waits_are_explained),
        MODULE_TEST(cpu_acts_only_in_a_role_that_it_has),
        MODULE_TEST(fence_is_duplicated_updated_and_extracted),
        MODULE_TEST(wide_semaphore_takes_wide_values),
        MODULE_TEST(timestamps_are_there_only_if_asked_for),
        MODULE_TEST(only_a_cpu_waiter_gets_timestamps),
        MODULE_TEST(fence_carries_the_timestamp_slot_that_it_is_given),
        MODULE_TEST(task_status_that_nobody_wrote_is_invalid),
        MODULE_TEST(each_primitive_has_its_own_wait_modes),
        MODULE_TEST(appended_lists_keep_their_roles),
        MODULE_TEST(mismatch_in_validating_is_a_bad_parameter),
        MODULE_TEST(cuda_offers_three_primitives_and_names_its_gpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
