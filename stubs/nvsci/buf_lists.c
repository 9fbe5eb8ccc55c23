/* NvSciBuf's modules and attribute lists. */
#include "list.h"

#define NEWEST_MINOR 11
#define DEFAULT_ALIGNMENT 4096
#define BAD NvSciError_BadParameter

#define GENERAL(name) NvSciBufGeneralAttrKey_##name
#define RAW(name) NvSciBufRawBufferAttrKey_##name
#define TENSOR(name) NvSciBufTensorAttrKey_##name
#define KEY(group, name, ...)                                                                      \
    {                                                                                              \
        group(name), #name, __VA_ARGS__                                                            \
    }

static const struct nvsci_key keys[] = {
    KEY(GENERAL, Types, 4, 8, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(GENERAL, NeedCpuAccess, 1, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(GENERAL, RequiredPerm, 4, 1, NVSCI_IN, NVSCI_LARGEST),
    KEY(GENERAL, EnableCpuCache, 1, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(GENERAL, GpuId, 16, 8, NVSCI_IN_OUT, NVSCI_UNION),
    KEY(GENERAL, CpuNeedSwCacheCoherency, 1, 1, NVSCI_OUT, NVSCI_BY_HAND),
    KEY(GENERAL, ActualPerm, 4, 1, NVSCI_OUT, NVSCI_BY_HAND),
    KEY(RAW, Size, 8, 1, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(RAW, Align, 8, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(TENSOR, DataType, 4, 1, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(TENSOR, NumDims, 4, 1, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(TENSOR, SizePerDim, 8, NV_SCI_BUF_TENSOR_MAX_DIMS, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(TENSOR, AlignmentPerDim, 4, NV_SCI_BUF_TENSOR_MAX_DIMS, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(TENSOR, StridesPerDim, 8, NV_SCI_BUF_TENSOR_MAX_DIMS, NVSCI_OUT, NVSCI_BY_HAND),
    KEY(TENSOR, BaseAddrAlign, 8, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(TENSOR, Size, 8, 1, NVSCI_OUT, NVSCI_BY_HAND),
};

static int
validate(const struct nvsci_list *list)
{
    uint64_t type = nvsci_number(list, GENERAL(Types), 0),
             permission = nvsci_number(list, GENERAL(RequiredPerm), 0);

    if (nvsci_length(list, GENERAL(Types)) > 1 ||
        (nvsci_length(list, GENERAL(Types)) && type != NvSciBufType_RawBuffer &&
         type != NvSciBufType_Tensor))
        return dlf_refuse(BAD, MSG_UNSUPPORTED,
                          "the fake has no images, arrays or pyramids, nor does cuDLA import them; "
                          "make Types one raw buffer or tensor");
    if (nvsci_length(list, GENERAL(RequiredPerm)) && permission != NvSciBufAccessPerm_Readonly &&
        permission != NvSciBufAccessPerm_ReadWrite)
        return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                          "RequiredPerm is %" PRIu64 "; use Readonly or ReadWrite", permission);
    if (nvsci_length(list, GENERAL(GpuId)) && dlf_state()->options.real_cuda)
        return dlf_refuse(NvSciError_NotSupported, MSG_WRONG_CUDA,
                          "a real CUDA driver cannot share the fake NvSci's objects; use hybrid "
                          "mode, or cuda=fake with kernels=skip");
    for (size_t i = 0; i < DLS_COUNT(keys); i++)
        if (list->values[i].size && keys[i].key >> 16 && (uint64_t)(keys[i].key >> 16) != type)
            return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                              "%s belongs to a type that Types does not name; set Types first, or "
                              "in the same call",
                              keys[i].name);
    return 0;
}

static bool
is_power_of_two(uint64_t number)
{
    return number && !(number & (number - 1));
}

static int
needs(const char *name, const char *what)
{
    return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES, "%s is unset or out of range; give it %s", name,
                      what);
}

static int
settle_alignment(struct nvsci_list *merged, int key)
{
    if (!nvsci_length(merged, key))
        nvsci_put(merged, key, 0, DEFAULT_ALIGNMENT);
    return is_power_of_two(nvsci_number(merged, key, 0)) ? 0
                                                         : needs("the alignment", "a power of two");
}

static int
lay_out_tensor(struct nvsci_list *merged)
{
    static const unsigned bits[] = {4, 4, 8, 8, 16, 16, 32, 32, 16, 32};
    uint64_t type = nvsci_number(merged, TENSOR(DataType), 0),
             rank = nvsci_number(merged, TENSOR(NumDims), 0);

    if (!nvsci_length(merged, TENSOR(DataType)) || type >= DLS_COUNT(bits))
        return needs("DataType", "an integer or float type");
    if (rank < 1 || rank > NV_SCI_BUF_TENSOR_MAX_DIMS)
        return needs("NumDims", "a number from 1 to 8");

    uint64_t size = (bits[type] + 7) / 8;

    for (size_t i = rank; i-- > 0;) {
        uint64_t extent = nvsci_number(merged, TENSOR(SizePerDim), i),
                 alignment = nvsci_number(merged, TENSOR(AlignmentPerDim), i);

        if (!is_power_of_two(alignment))
            return needs("AlignmentPerDim", "a power of two for each dimension");
        size = (size + alignment - 1) & ~(alignment - 1);
        nvsci_put(merged, TENSOR(StridesPerDim), i, size);
        if (__builtin_mul_overflow(size, extent, &size) || !size || size > INT64_MAX)
            return needs("SizePerDim", "a size above 0 for each dimension");
    }
    nvsci_put(merged, TENSOR(Size), 0, size);
    return settle_alignment(merged, TENSOR(BaseAddrAlign));
}

static int
reconcile(struct nvsci_list *merged, struct nvsci_list *const *lists, size_t count)
{
    (void)lists, (void)count;
    nvsci_put(merged, GENERAL(NeedCpuAccess), 0, nvsci_number(merged, GENERAL(NeedCpuAccess), 0));
    nvsci_put(merged, GENERAL(CpuNeedSwCacheCoherency), 0,
              nvsci_number(merged, GENERAL(EnableCpuCache), 0));
    /* Whoever allocates may write, whatever the lists ask for. */
    nvsci_put(merged, GENERAL(ActualPerm), 0, NvSciBufAccessPerm_ReadWrite);
    if (!nvsci_length(merged, GENERAL(Types)))
        return needs("Types", "RawBuffer or Tensor");
    if (nvsci_number(merged, GENERAL(Types), 0) == NvSciBufType_Tensor)
        return lay_out_tensor(merged);
    return nvsci_number(merged, RAW(Size), 0) ? settle_alignment(merged, RAW(Align))
                                              : needs("Size", "a size above 0");
}

static const struct nvsci_schema schema = {DLF_BUF_MODULE,  DLF_BUF_LIST, keys,
                                           DLS_COUNT(keys), validate,     reconcile};

DLS_EXPORT NvSciError
NvSciBufCheckVersionCompatibility(uint32_t majorVer, uint32_t minorVer, bool *isCompatible)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_check_version(majorVer, minorVer, NEWEST_MINOR, isCompatible);
}

DLS_EXPORT NvSciError
NvSciBufModuleOpen(NvSciBufModule *newModule)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_module_open(&schema, newModule);
}

DLS_EXPORT void
NvSciBufModuleClose(NvSciBufModule module)
{
    nvsci_free(__func__, module, DLF_BUF_MODULE);
}

DLS_EXPORT NvSciError
NvSciBufAttrListCreate(NvSciBufModule module, NvSciBufAttrList *newAttrList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_create(&schema, module, newAttrList);
}

DLS_EXPORT NvSciError
NvSciBufAttrListClone(NvSciBufAttrList origAttrList, NvSciBufAttrList *newAttrList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_clone(&schema, origAttrList, newAttrList);
}

DLS_EXPORT void
NvSciBufAttrListFree(NvSciBufAttrList attrList)
{
    nvsci_free(__func__, attrList, DLF_BUF_LIST);
}

DLS_EXPORT NvSciError
NvSciBufAttrListSetAttrs(NvSciBufAttrList attrList, NvSciBufAttrKeyValuePair *pairArray,
                         size_t pairCount)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_set(&schema, attrList, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciBufAttrListGetAttrs(NvSciBufAttrList attrList, NvSciBufAttrKeyValuePair *pairArray,
                         size_t pairCount)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_get(&schema, attrList, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciBufAttrListIsReconciled(NvSciBufAttrList attrList, bool *isReconciled)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_is_reconciled(&schema, attrList, isReconciled);
}

DLS_EXPORT NvSciError
NvSciBufAttrListReconcile(const NvSciBufAttrList inputArray[], size_t inputCount,
                          NvSciBufAttrList *newReconciledAttrList,
                          NvSciBufAttrList *newConflictList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status
                  : nvsci_list_reconcile(&schema, inputArray, inputCount, newReconciledAttrList,
                                         newConflictList);
}

DLS_EXPORT NvSciError
NvSciBufAttrListReconcileAndObjAlloc(const NvSciBufAttrList attrListArray[], size_t attrListCount,
                                     NvSciBufObj *bufObj, NvSciBufAttrList *newConflictList)
{
    DLF_SCOPE int failed = dlf_begin(__func__, DLF_NVSCI);
    NvSciBufAttrList merged = NULL;
    int status = failed ? failed
                        : nvsci_list_reconcile(&schema, attrListArray, attrListCount, &merged,
                                               newConflictList);

    if (!status)
        status = NvSciBufObjAlloc(merged, bufObj);
    NvSciBufAttrListFree(merged);
    return status;
}
