#include "explained.h"

#define BAD NvSciError_BadParameter
#define GENERAL(name) NvSciBufGeneralAttrKey_##name
#define RAW(name) NvSciBufRawBufferAttrKey_##name
#define TENSOR(name) NvSciBufTensorAttrKey_##name
#define SET(list, key, type, ...)                                                                  \
    NvSciBufAttrListSetAttrs(                                                                      \
        list,                                                                                      \
        &(NvSciBufAttrKeyValuePair){key, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})}, 1)

static NvSciBufModule module;
static NvSciBufAttrList lists[32];
static size_t list_count;

static int
open_module(void **state)
{
    list_count = 0;
    return fixture_setup(state) || NvSciBufModuleOpen(&module);
}

static int
close_module(void **state)
{
    NvSciBufModuleClose(module); /* first, since its lists must outlive it */
    while (list_count)
        NvSciBufAttrListFree(lists[--list_count]);
    return fixture_teardown(state);
}

/* The lists that these give are freed after the test. */
static NvSciBufAttrList
new_list(NvSciBufType type)
{
    assert_ok(NvSciBufAttrListCreate(module, &lists[list_count]));
    if (type)
        assert_ok(SET(lists[list_count], GENERAL(Types), NvSciBufType, type));
    return lists[list_count++];
}

static NvSciBufAttrList
raw_list(uint64_t size)
{
    NvSciBufAttrList list = new_list(NvSciBufType_RawBuffer);

    assert_ok(SET(list, RAW(Size), uint64_t, size));
    return list;
}

static NvSciBufAttrList merged, conflicts;

static NvSciError
reconcile(NvSciBufAttrList first, NvSciBufAttrList second)
{
    merged = NULL;

    NvSciError error = NvSciBufAttrListReconcile((NvSciBufAttrList[]){first, second},
                                                 second ? 2 : 1, &merged, &conflicts);

    lists[list_count++] = error ? conflicts : merged;
    return error;
}

static NvSciBufAttrKeyValuePair
get(NvSciBufAttrList list, NvSciBufAttrKey key)
{
    NvSciBufAttrKeyValuePair pair = {.key = key};

    assert_ok(NvSciBufAttrListGetAttrs(list, &pair, 1));
    return pair;
}

#define assert_value(list, key, type, ...)                                                         \
    do {                                                                                           \
        const type expected[] = {__VA_ARGS__};                                                     \
                                                                                                   \
        assert_int_equal(get(list, key).len, sizeof(expected));                                    \
        assert_memory_equal(get(list, key).value, expected, sizeof(expected));                     \
    } while (0)

TEST(header_has_the_vendors_layout_and_numbers)
{
    assert_int_equal(sizeof(NvSciBufAttrKeyValuePair), 24);
    assert_int_equal(offsetof(NvSciBufAttrKeyValuePair, value), 8);
    assert_int_equal(offsetof(NvSciBufAttrKeyValuePair, len), 16);
    assert_int_equal(sizeof(NvSciRmGpuId), 16);
    assert_int_equal(_Alignof(NvSciRmGpuId), 1);
    assert_int_equal(sizeof(NvSciBufType), 4);
    assert_int_equal(sizeof(NvSciBufAttrValAccessPerm), 4);
    assert_int_equal(NvSciBufType_Tensor, 3);
    assert_int_equal(NvSciBufAccessPerm_ReadWrite, 3);
    assert_int_equal(NvSciDataType_Float16, 8);
    assert_int_equal(GENERAL(GpuId), 5);
    assert_int_equal(RAW(Align), 0x10001);
    assert_int_equal(TENSOR(Size), 0x30007);
    assert_int_equal(NvSciError_BadParameter, 0x100);
    assert_int_equal(NvSciError_Timeout, 0x200);
    assert_int_equal(NvSciError_ReconciliationFailed, 0x10100);
    assert_int_equal(NvSciError_ClearedFence, 0x2000002);
}

TEST(versions_up_to_its_own_are_compatible)
{
    bool compatible;

    assert_ok(NvSciBufCheckVersionCompatibility(2, NvSciBufMinorVersion, &compatible));
    assert_true(compatible);
    assert_ok(NvSciBufCheckVersionCompatibility(2, 99, &compatible));
    assert_false(compatible);
    assert_ok(NvSciBufCheckVersionCompatibility(3, 0, &compatible));
    assert_false(compatible);
}

TEST(null_is_refused_but_may_be_freed)
{
    NvSciBufAttrList list = raw_list(64);
    NvSciBufObj object;

    assert_refused(NvSciBufModuleOpen(NULL), BAD, "bad-argument");
    assert_refused(NvSciBufAttrListCreate(NULL, &list), BAD, "bad-argument");
    assert_refused(NvSciBufAttrListClone(list, NULL), BAD, "bad-argument");
    assert_refused(NvSciBufAttrListSetAttrs(list, NULL, 1), BAD, "bad-argument");
    assert_refused(NvSciBufAttrListGetAttrs(list, &(NvSciBufAttrKeyValuePair){0}, 0), BAD,
                   "bad-argument");
    assert_refused(NvSciBufAttrListIsReconciled(list, NULL), BAD, "bad-argument");
    assert_refused(NvSciBufAttrListReconcile(&list, 0, &merged, &conflicts), BAD, "bad-argument");
    assert_refused(NvSciBufAttrListReconcile(&list, 1, &merged, NULL), BAD, "bad-argument");
    assert_refused(NvSciBufAttrListReconcileAndObjAlloc(&list, 1, NULL, &conflicts), BAD,
                   "bad-argument");
    assert_refused(NvSciBufObjDup(NULL, &object), BAD, "bad-argument");
    NvSciBufObjFree(NULL);
    NvSciBufAttrListFree(NULL);
    NvSciBufModuleClose(NULL);
}

TEST(bad_keys_are_refused_and_change_nothing)
{
    NvSciBufAttrList list = raw_list(64);
    const uint64_t number = 64;
    NvSciBufAttrKeyValuePair pairs[] = {{RAW(Align), &number, 8}, {RAW(Size), &number, 8}};

    assert_explained(NvSciBufAttrListSetAttrs(list, pairs, 2), BAD, "bad-attributes",
                     "Size is set already");
    assert_int_equal(get(list, RAW(Align)).len, 0);
    pairs[0].value = NULL;
    assert_refused(NvSciBufAttrListSetAttrs(list, pairs, 1), BAD, "bad-attributes");
    assert_refused(SET(list, RAW(Align), uint32_t, 64), BAD, "bad-attributes");
    assert_refused(SET(list, GENERAL(ActualPerm), uint32_t, 3), BAD, "bad-attributes");
    assert_refused(SET(list, GENERAL(RequiredPerm), uint32_t, 2), BAD, "bad-attributes");
    assert_refused(SET(list, TENSOR(NumDims), uint32_t, 1), BAD, "bad-attributes");
    assert_refused(SET(list, 0x20000, uint32_t, 1), BAD, "bad-attributes");
    assert_refused(SET(new_list(0), RAW(Size), uint64_t, 64), BAD, "bad-attributes");
    assert_refused(SET(new_list(0), GENERAL(Types), uint32_t, NvSciBufType_Image), BAD,
                   "unsupported");
    assert_ok(reconcile(list, NULL));
    assert_refused(SET(merged, GENERAL(EnableCpuCache), bool, true), BAD, "bad-attributes");
}

TEST(inputs_are_read_before_reconciling_and_outputs_after)
{
    NvSciBufAttrList list = raw_list(64);
    NvSciBufAttrKeyValuePair input = {.key = GENERAL(RequiredPerm)},
                             output = {.key = GENERAL(ActualPerm)};
    bool reconciled;

    assert_refused(NvSciBufAttrListGetAttrs(list, &output, 1), BAD, "bad-attributes");
    assert_ok(reconcile(list, NULL));
    assert_refused(NvSciBufAttrListGetAttrs(merged, &input, 1), BAD, "bad-attributes");
    assert_value(merged, GENERAL(ActualPerm), uint32_t, NvSciBufAccessPerm_ReadWrite);
    assert_value(merged, RAW(Align), uint64_t, 4096);
    assert_ok(NvSciBufAttrListIsReconciled(list, &reconciled));
    assert_false(reconciled);
    assert_ok(NvSciBufAttrListIsReconciled(merged, &reconciled));
    assert_true(reconciled);
}

TEST(clone_is_independent)
{
    NvSciBufAttrList list = raw_list(64), clone;

    assert_ok(NvSciBufAttrListClone(list, &clone));
    assert_ok(SET(clone, RAW(Align), uint64_t, 32));
    assert_value(clone, RAW(Size), uint64_t, 64);
    assert_int_equal(get(list, RAW(Align)).len, 0);
    NvSciBufAttrListFree(clone);
}

TEST(lists_merge_by_each_keys_rule)
{
    const NvSciRmGpuId one = {{1}}, two = {{2}};
    NvSciBufAttrList first = raw_list(100), second = raw_list(100);
    NvSciBufObj object;
    void *memory;

    assert_ok(SET(first, RAW(Align), uint64_t, 1 << 16));
    assert_ok(SET(second, RAW(Align), uint64_t, 64));
    assert_ok(SET(first, GENERAL(NeedCpuAccess), bool, true));
    assert_ok(SET(second, GENERAL(NeedCpuAccess), bool, false));
    assert_ok(SET(second, GENERAL(EnableCpuCache), bool, true));
    assert_ok(SET(first, GENERAL(GpuId), NvSciRmGpuId, one));
    assert_ok(SET(second, GENERAL(GpuId), NvSciRmGpuId, two, one));
    assert_ok(reconcile(first, second));
    assert_value(merged, GENERAL(EnableCpuCache), bool, true);
    assert_value(merged, GENERAL(GpuId), NvSciRmGpuId, one, two);
    assert_ok(NvSciBufObjAlloc(merged, &object));
    assert_ok(NvSciBufObjGetCpuPtr(object, &memory));
    assert_int_equal((uintptr_t)memory % (1 << 16), 0);
    NvSciBufObjFree(object);
}

TEST(lists_that_cannot_be_reconciled_are_explained)
{
    NvSciBufAttrList list = raw_list(64), odd = raw_list(64), foreign;
    NvSciBufModule other;
    NvSciBufObj object;

    assert_explained(reconcile(list, raw_list(65)), NvSciError_ReconciliationFailed,
                     "bad-attributes", "Size");
    assert_non_null(conflicts);
    assert_refused(reconcile(list, new_list(NvSciBufType_Tensor)), NvSciError_ReconciliationFailed,
                   "bad-attributes");
    assert_explained(reconcile(list, list), BAD, "bad-attributes", "twice");
    assert_explained(reconcile(new_list(0), NULL), BAD, "bad-attributes", "Types");
    assert_explained(reconcile(raw_list(0), NULL), BAD, "bad-attributes", "Size");
    assert_ok(SET(odd, RAW(Align), uint64_t, 48));
    assert_explained(reconcile(odd, NULL), BAD, "bad-attributes", "power of two");
    assert_refused(NvSciBufObjAlloc(list, &object), BAD, "bad-attributes");
    assert_ok(reconcile(list, NULL));
    assert_explained(reconcile(merged, NULL), BAD, "bad-attributes", "reconciled already");
    assert_ok(NvSciBufModuleOpen(&other));
    assert_ok(NvSciBufAttrListCreate(other, &foreign));
    assert_explained(reconcile(list, foreign), BAD, "bad-attributes", "another module");
    NvSciBufAttrListFree(foreign);
    NvSciBufModuleClose(other);
    assert_ok(reconcile(raw_list(UINT64_MAX), NULL));
    assert_refused(NvSciBufObjAlloc(merged, &object), NvSciError_InsufficientMemory,
                   "out-of-memory");
}

static NvSciBufAttrList
tensor_list(uint32_t rank, uint64_t rows)
{
    NvSciBufAttrList list = new_list(NvSciBufType_Tensor);

    assert_ok(SET(list, TENSOR(DataType), uint32_t, NvSciDataType_Float16));
    assert_ok(SET(list, TENSOR(NumDims), uint32_t, rank));
    assert_ok(SET(list, TENSOR(SizePerDim), uint64_t, 3, rows, 10));
    assert_ok(SET(list, TENSOR(AlignmentPerDim), uint32_t, 1, 64, 1));
    return list;
}

TEST(tensor_strides_are_rounded_up_from_the_last_dimension)
{
    assert_ok(reconcile(tensor_list(3, 5), NULL));
    assert_value(merged, TENSOR(StridesPerDim), uint64_t, 320, 64, 2);
    assert_value(merged, TENSOR(Size), uint64_t, 960);
    assert_explained(reconcile(tensor_list(9, 5), NULL), BAD, "bad-attributes", "NumDims");
    assert_refused(reconcile(tensor_list(4, 5), NULL), BAD, "bad-attributes");
    assert_refused(reconcile(tensor_list(3, 0), NULL), BAD, "bad-attributes");
    assert_refused(reconcile(tensor_list(3, UINT64_C(1) << 60), NULL), BAD, "bad-attributes");
    assert_explained(reconcile(new_list(NvSciBufType_Tensor), NULL), BAD, "bad-attributes",
                     "DataType");
}

TEST(duplicates_share_memory_and_are_freed_apart)
{
    NvSciBufObj object = rig_new_buffer_object(module, 64), twin, reader, refused;
    NvSciBufAttrList kept;
    const void *readable;
    void *writable;

    assert_ok(NvSciBufObjDup(object, &twin));
    assert_ok(NvSciBufObjDupWithReducePerm(object, NvSciBufAccessPerm_Readonly, &reader));
    NvSciBufObjFree(object);
    assert_ok(NvSciBufObjGetCpuPtr(twin, &writable));
    memset(writable, 7, 64);
    NvSciBufObjFree(twin);
    assert_ok(NvSciBufObjGetConstCpuPtr(reader, &readable));
    assert_int_equal(((const uint8_t *)readable)[63], 7);
    assert_refused(NvSciBufObjGetCpuPtr(reader, &writable), BAD, "bad-attributes");
    assert_refused(NvSciBufObjDupWithReducePerm(reader, NvSciBufAccessPerm_ReadWrite, &refused),
                   BAD, "bad-argument");
    assert_ok(NvSciBufObjGetAttrList(reader, &kept));
    NvSciBufAttrListFree(kept);
    assert_message("bad-argument", "belongs to an object");
    assert_value(kept, RAW(Size), uint64_t, 64);
    NvSciBufObjFree(reader);
    NvSciBufObjFree(reader);
    assert_message("dead-handle", "released");
}

TEST(cpu_needs_access_and_flushes_within_the_buffer)
{
    NvSciBufObj open = rig_new_buffer_object(module, 64), closed;
    const void *memory;

    assert_ok(NvSciBufObjFlushCpuCacheRange(open, 32, 32));
    assert_refused(NvSciBufObjFlushCpuCacheRange(open, 0, 0), BAD, "bad-argument");
    assert_refused(NvSciBufObjFlushCpuCacheRange(open, 32, 33), BAD, "bad-argument");
    assert_refused(NvSciBufObjFlushCpuCacheRange(open, UINT64_MAX, 2), NvSciError_Overflow,
                   "bad-argument");
    assert_ok(reconcile(raw_list(64), NULL));
    assert_ok(NvSciBufObjAlloc(merged, &closed));
    assert_explained(NvSciBufObjGetConstCpuPtr(closed, &memory), BAD, "bad-attributes",
                     "NeedCpuAccess");
    assert_refused(NvSciBufObjFlushCpuCacheRange(closed, 0, 1), NvSciError_NotPermitted,
                   "bad-attributes");
    NvSciBufObjFree(open);
    NvSciBufObjFree(closed);
}

#define MODULE_TEST(function) cmocka_unit_test_setup_teardown(function, open_module, close_module)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        MODULE_TEST(header_has_the_vendors_layout_and_numbers),
        MODULE_TEST(versions_up_to_its_own_are_compatible),
        MODULE_TEST(null_is_refused_but_may_be_freed),
        MODULE_TEST(bad_keys_are_refused_and_change_nothing),
        MODULE_TEST(inputs_are_read_before_reconciling_and_outputs_after),
        MODULE_TEST(clone_is_independent),
        MODULE_TEST(lists_merge_by_each_keys_rule),
        MODULE_TEST(lists_that_cannot_be_reconciled_are_explained),
        MODULE_TEST(tensor_strides_are_rounded_up_from_the_last_dimension),
        MODULE_TEST(duplicates_share_memory_and_are_freed_apart),
        MODULE_TEST(cpu_needs_access_and_flushes_within_the_buffer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
