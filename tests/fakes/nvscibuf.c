/*
 * Expected values were read in NVIDIA's headers of DRIVE OS 6.0.10, unless a comment calls them the
 * fake's choice. None was measured on a real library.
 */
#include "nvscibuf_fixture.h"

TEST(header_has_the_vendors_layout_and_numbers)
{
    assert_int_equal(sizeof(NvSciBufAttrKeyValuePair), 24);
    assert_int_equal(offsetof(NvSciBufAttrKeyValuePair, value), 8);
    assert_int_equal(offsetof(NvSciBufAttrKeyValuePair, len), 16);
    assert_int_equal(sizeof(NvSciRmGpuId), 16);
    assert_int_equal(_Alignof(NvSciRmGpuId), 1);
    assert_int_equal(sizeof(NvSciBufAttrValGpuCache), 17);
    assert_int_equal(sizeof(NvSciBufAttrValGpuCompression), 20);
    assert_int_equal(sizeof(NvSciBufPeerLocationInfo), 16);
    assert_int_equal(_Alignof(NvSciBufPeerLocationInfo), 1);
    assert_int_equal(sizeof(NvSciBufPeerHwEngine), 8);
    assert_int_equal(sizeof(NvSciBufObjIpcExportDescriptor), 256);
    assert_int_equal(NvSciBufHwEngName_DLA, 122);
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
    assert_value(merged, GENERAL(EnableCpuCache), bool, false);
    assert_value(merged, RAW(Align), uint64_t, 4096); /* the fake's choice */
    assert_ok(NvSciBufAttrListIsReconciled(list, &reconciled));
    assert_false(reconciled);
    assert_ok(NvSciBufAttrListIsReconciled(merged, &reconciled));
    assert_true(reconciled);
}

TEST(clone_is_independent_and_its_keys_can_be_set_again)
{
    NvSciBufAttrList list = raw_list(64), clone;

    assert_ok(NvSciBufAttrListClone(list, &clone));
    assert_ok(SET(clone, RAW(Align), uint64_t, 32));
    assert_value(clone, RAW(Size), uint64_t, 64);
    assert_int_equal(get(list, RAW(Align)).len, 0);
    assert_ok(SET(clone, RAW(Size), uint64_t, 128));
    assert_explained(SET(clone, RAW(Size), uint64_t, 256), BAD, "bad-attributes", "set already");
    assert_value(clone, RAW(Size), uint64_t, 128);
    assert_value(list, RAW(Size), uint64_t, 64);
    NvSciBufAttrListFree(clone);
    assert_explained(NvSciBufAttrListClone(new_list(0), &clone), BAD, "bad-attributes", "Types");
    assert_ok(reconcile(list, NULL));
    assert_ok(NvSciBufAttrListClone(merged, &clone));
    assert_explained(SET(clone, RAW(Size), uint64_t, 128), BAD, "bad-attributes", "reconciled");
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
    NvSciBufAttrList list = raw_list(64), foreign;
    NvSciBufModule other;
    NvSciBufObj object;

    assert_explained(reconcile(list, raw_list(65)), NvSciError_ReconciliationFailed,
                     "bad-attributes", "Size");
    assert_non_null(conflicts);
    assert_refused(reconcile(list, new_list(NvSciBufType_Tensor)), NvSciError_ReconciliationFailed,
                   "bad-attributes");
    assert_explained(reconcile(list, list), BAD, "bad-attributes", "twice");
    assert_explained(reconcile(new_list(0), NULL), BAD, "bad-attributes", "Types");
    assert_explained(reconcile(new_list(NvSciBufType_RawBuffer), NULL), BAD, "bad-attributes",
                     "Size");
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

/* The formula is the fake's choice. */
TEST(tensor_strides_are_rounded_up_from_the_last_dimension)
{
    assert_ok(reconcile(tensor_list(3, 5), NULL));
    assert_value(merged, TENSOR(StridesPerDim), uint64_t, 320, 64, 2);
    assert_value(merged, TENSOR(Size), uint64_t, 960);
    assert_refused(reconcile(tensor_list(4, 5), NULL), BAD, "bad-attributes");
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

TEST(values_out_of_range_are_refused_when_set)
{
    NvSciBufAttrList raw = new_list(NvSciBufType_RawBuffer);
    NvSciBufAttrList tensor = new_list(NvSciBufType_Tensor);
    const char *const id = "bad-attributes";

    assert_explained(SET(raw, RAW(Size), uint64_t, 0), BAD, id, "Size is 0");
    assert_explained(SET(raw, RAW(Align), uint64_t, 48), BAD, id, "power of two");
    assert_explained(SET(raw, RAW(Align), uint64_t, 0), BAD, id, "power of two");
    assert_explained(SET(tensor, TENSOR(BaseAddrAlign), uint64_t, 3), BAD, id, "power of two");
    assert_explained(SET(tensor, TENSOR(DataType), uint32_t, NvSciDataType_Bool), BAD, id, "float");
    assert_explained(SET(tensor, TENSOR(NumDims), uint32_t, 9), BAD, id, "NumDims");
    assert_explained(SET(tensor, TENSOR(AlignmentPerDim), uint32_t, 1, 3), BAD, id, "power of two");
    assert_ok(SET(tensor, TENSOR(NumDims), uint32_t, 2));
    assert_explained(SET(tensor, TENSOR(SizePerDim), uint64_t, 3, 0), BAD, id, "above 0");
    /* Zeros past the last dimension are accepted, which is the fake's choice. */
    assert_ok(SET(tensor, TENSOR(SizePerDim), uint64_t, 3, 5, 0, 0));
    assert_ok(SET(tensor, TENSOR(AlignmentPerDim), uint32_t, 1, 1, 0, 0));
}

static NvSciBufAttrList
list_of(NvSciBufObj object)
{
    NvSciBufAttrList list;

    assert_ok(NvSciBufObjGetAttrList(object, &list));
    return list;
}

TEST(actual_permission_is_that_of_the_list_or_the_object)
{
    const NvSciBufAttrValAccessPerm read = NvSciBufAccessPerm_Readonly;
    const NvSciBufAttrValAccessPerm write = NvSciBufAccessPerm_ReadWrite;
    NvSciBufAttrList writer = raw_list(64);
    NvSciBufAttrValAccessPerm most;
    NvSciBufObj object, reader;

    assert_ok(SET(writer, GENERAL(RequiredPerm), uint32_t, write));
    assert_ok(reconcile(raw_list(64), writer));
    assert_value(merged, GENERAL(ActualPerm), uint32_t, write);
    assert_ok(reconcile(raw_list(64), NULL));
    assert_ok(NvSciBufObjAlloc(merged, &object));
    assert_ok(NvSciBufObjDupWithReducePerm(object, read, &reader));
    assert_value(merged, GENERAL(ActualPerm), uint32_t, read);
    assert_value(list_of(object), GENERAL(ActualPerm), uint32_t, write);
    assert_value(list_of(reader), GENERAL(ActualPerm), uint32_t, read);
    assert_ok(NvSciBufObjGetMaxPerm(reader, 1, &most));
    assert_int_equal(most, read); /* the fake's choice */
    assert_ok(NvSciBufObjAttachPeer(object, &writer, 1));
    assert_int_equal(NvSciBufObjAttachPeer(reader, &writer, 1), NvSciError_ReconciliationFailed);
    assert_ok(NvSciBufObjValidate(object));
    NvSciBufObjFree(reader);
    NvSciBufObjFree(object);
    assert_refused(NvSciBufObjValidate(object), BAD, "dead-handle");
}

static NvSciBufAttrList
append(NvSciBufAttrList first, NvSciBufAttrList second)
{
    assert_ok(NvSciBufAttrListAppendUnreconciled((NvSciBufAttrList[]){first, second}, 2,
                                                 &lists[list_count]));
    return lists[list_count++];
}

TEST(appended_list_has_a_slot_for_each_input)
{
    NvSciBufAttrList plain = raw_list(64), aligned = raw_list(64), refused;
    NvSciBufAttrKeyValuePair pair = {.key = RAW(Align)};

    assert_ok(SET(aligned, RAW(Align), uint64_t, 8192));

    NvSciBufAttrList three = append(append(plain, aligned), plain);

    assert_int_equal(NvSciBufAttrListGetSlotCount(plain), 1);
    assert_int_equal(NvSciBufAttrListGetSlotCount(three), 3);
    assert_int_equal(get(three, RAW(Align)).len, 0);
    assert_ok(NvSciBufAttrListSlotGetAttrs(three, 1, &pair, 1));
    assert_int_equal(*(const uint64_t *)pair.value, 8192);
    assert_ok(NvSciBufAttrListSlotGetAttrs(three, 2, &pair, 1));
    assert_true(!pair.value && pair.len == 0);
    assert_refused(NvSciBufAttrListSlotGetAttrs(three, 3, &pair, 1), BAD, "bad-argument");
    assert_explained(SET(three, RAW(Align), uint64_t, 64), BAD, "bad-attributes", "read-only");
    assert_ok(reconcile(three, NULL));
    assert_value(merged, RAW(Align), uint64_t, 8192);
    assert_int_equal(NvSciBufAttrListGetSlotCount(merged), 1);
    assert_refused(NvSciBufAttrListAppendUnreconciled(&merged, 1, &refused), BAD, "bad-attributes");
    assert_explained(
        NvSciBufAttrListAppendUnreconciled((NvSciBufAttrList[]){plain, new_list(0)}, 2, &refused),
        BAD, "bad-attributes", "Types");
}

/* The limit is the fake's choice. */
TEST(more_than_64_slots_are_refused)
{
    NvSciBufAttrList one = raw_list(64), many = raw_list(64);

    for (int slots = 1; slots < 64; slots *= 2) {
        assert_ok(NvSciBufAttrListClone(many, &lists[list_count]));
        many = append(many, lists[list_count++]);
    }
    assert_ok(reconcile(many, NULL));
    assert_refused(reconcile(many, one), BAD, "limit");
}

TEST(validating_compares_each_key_by_its_rule)
{
    const NvSciRmGpuId gpu = {{1}};
    const uint64_t large = 8192, same = 64, small = 32;
    const bool yes = true, no = false;
    const uint32_t write = NvSciBufAccessPerm_ReadWrite;
    const struct {
        NvSciBufAttrKeyValuePair pair;
        bool valid;
    } cases[] = {
        {{RAW(Align), &small, 8}, true},
        {{RAW(Align), &large, 8}, false},
        {{RAW(Size), &same, 8}, true},
        {{RAW(Size), &small, 8}, false},
        {{RAW(Size), &large, 8}, false},
        {{GENERAL(NeedCpuAccess), &no, 1}, true},
        {{GENERAL(NeedCpuAccess), &yes, 1}, false},
        {{GENERAL(RequiredPerm), &write, 4}, false},
        {{GENERAL(GpuId), &gpu, 16}, false},
        {{GENERAL(VidMem_GpuId), &gpu, 16}, false},
    };
    NvSciBufAttrList input = raw_list(64), tensor = tensor_list(3, 5);
    bool valid;

    assert_ok(reconcile(input, NULL));
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        NvSciBufAttrList asking = new_list(NvSciBufType_RawBuffer);
        NvSciBufAttrKeyValuePair pair = cases[i].pair;

        assert_ok(NvSciBufAttrListSetAttrs(asking, &pair, 1));
        valid = !cases[i].valid;
        assert_int_equal(NvSciBufAttrListValidateReconciled(
                             merged, (NvSciBufAttrList[]){input, asking}, 2, &valid),
                         cases[i].valid ? 0 : NvSciError_ReconciliationFailed);
        assert_int_equal(valid, cases[i].valid);
        assert_int_equal(NvSciBufAttrListValidateReconciledAgainstAttrs(merged, &pair, 1),
                         cases[i].valid ? 0 : NvSciError_AttrListValidationFailed);
    }
    assert_int_equal(NvSciBufAttrListValidateReconciled(merged, &tensor, 1, &valid),
                     NvSciError_ReconciliationFailed);
    assert_refused(NvSciBufAttrListValidateReconciled(input, &tensor, 1, &valid), BAD,
                   "bad-attributes");
    assert_refused(NvSciBufAttrListValidateReconciled(merged, &merged, 1, &valid), BAD,
                   "bad-attributes");
}

/* The format is the fake's choice. */
TEST(dump_names_each_key_that_is_set)
{
    const char expected[] = "0 Types 01000000\n0 Size 4000000000000000\n1 Types 03000000\n";
    void *text;
    size_t size;

    assert_ok(NvSciBufAttrListDebugDump(append(raw_list(64), new_list(NvSciBufType_Tensor)), &text,
                                        &size));
    assert_string_equal(text, expected);
    assert_int_equal(size, sizeof(expected));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        MODULE_TEST(header_has_the_vendors_layout_and_numbers),
        MODULE_TEST(versions_up_to_its_own_are_compatible),
        MODULE_TEST(null_is_refused_but_may_be_freed),
        MODULE_TEST(bad_keys_are_refused_and_change_nothing),
        MODULE_TEST(inputs_are_read_before_reconciling_and_outputs_after),
        MODULE_TEST(clone_is_independent_and_its_keys_can_be_set_again),
        MODULE_TEST(lists_merge_by_each_keys_rule),
        MODULE_TEST(lists_that_cannot_be_reconciled_are_explained),
        MODULE_TEST(tensor_strides_are_rounded_up_from_the_last_dimension),
        MODULE_TEST(duplicates_share_memory_and_are_freed_apart),
        MODULE_TEST(cpu_needs_access_and_flushes_within_the_buffer),
        MODULE_TEST(values_out_of_range_are_refused_when_set),
        MODULE_TEST(actual_permission_is_that_of_the_list_or_the_object),
        MODULE_TEST(appended_list_has_a_slot_for_each_input),
        MODULE_TEST(more_than_64_slots_are_refused),
        MODULE_TEST(validating_compares_each_key_by_its_rule),
        MODULE_TEST(dump_names_each_key_that_is_set),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
