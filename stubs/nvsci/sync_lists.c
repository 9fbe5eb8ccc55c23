/* NvSciSync's modules and attribute lists. */
#include "objects.h"

#define NEWEST_MINOR 8

#define SYNC(name) NvSciSyncAttrKey_##name
#define PRIMITIVE(name) NvSciSyncAttrValPrimitiveType_##name
#define KEY(name, ...)                                                                             \
    {                                                                                              \
        SYNC(name), #name, __VA_ARGS__                                                             \
    }

static const struct nvsci_key keys[] = {
    KEY(NeedCpuAccess, 1, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(RequiredPerm, 8, 1, NVSCI_IN_OUT, NVSCI_BY_HAND),
    KEY(ActualPerm, 8, 1, NVSCI_OUT, NVSCI_BY_HAND),
    KEY(WaiterContextInsensitiveFenceExports, 1, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(WaiterRequireTimestamps, 1, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(RequireDeterministicFences, 1, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(NumTimestampSlots, 4, 1, NVSCI_OUT, NVSCI_BY_HAND),
    KEY(NumTaskStatusSlots, 4, 1, NVSCI_OUT, NVSCI_BY_HAND),
    KEY(MaxPrimitiveValue, 8, 1, NVSCI_OUT, NVSCI_BY_HAND),
    KEY(PrimitiveInfo, 4, 8, NVSCI_IN_OUT, NVSCI_BY_HAND),
};

static int
validate(const struct nvsci_list *list)
{
    uint64_t permission = nvsci_number(list, SYNC(RequiredPerm), 0);

    if (nvsci_length(list, SYNC(RequiredPerm)) &&
        (!permission || permission > NvSciSyncAccessPerm_WaitSignal))
        return dlf_refuse(NvSciError_BadParameter, MSG_BAD_ATTRIBUTES,
                          "RequiredPerm is %#" PRIx64 "; use WaitOnly, SignalOnly or WaitSignal",
                          permission);
    return 0;
}

/* A list that names no primitive accepts any. */
static bool
all_accept(struct nvsci_list *const *lists, size_t count, uint64_t primitive)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = nvsci_length(lists[i], SYNC(PrimitiveInfo)), at = 0;

        while (at < length && nvsci_number(lists[i], SYNC(PrimitiveInfo), at) != primitive)
            at++;
        if (length && at == length)
            return false;
    }
    return true;
}

static int
choose_primitive(struct nvsci_list *merged, struct nvsci_list *const *lists, size_t count)
{
    static const uint64_t preferred[] = {PRIMITIVE(Syncpoint), PRIMITIVE(SysmemSemaphore),
                                         PRIMITIVE(SysmemSemaphorePayload64b)};

    /* A sync point cannot be deterministic. */
    for (size_t i = nvsci_number(merged, SYNC(RequireDeterministicFences), 0) != 0;
         i < DLS_COUNT(preferred); i++) {
        if (all_accept(lists, count, preferred[i])) {
            nvsci_put(merged, SYNC(PrimitiveInfo), 0, preferred[i]);
            nvsci_put(merged, SYNC(MaxPrimitiveValue), 0,
                      preferred[i] == PRIMITIVE(SysmemSemaphorePayload64b) ? UINT64_MAX
                                                                           : UINT32_MAX);
            return 0;
        }
    }
    return dlf_refuse(NvSciError_UnsupportedConfig, MSG_BAD_ATTRIBUTES,
                      "no primitive suits every list; leave PrimitiveInfo unset");
}

static int
reconcile(struct nvsci_list *merged, struct nvsci_list *const *lists, size_t count)
{
    bool timestamps = nvsci_number(merged, SYNC(WaiterRequireTimestamps), 0);
    size_t signallers = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t permission = nvsci_number(lists[i], SYNC(RequiredPerm), 0);
        unsigned party = lists[i]->waiters | lists[i]->signallers;

        if (!permission && dlf_state()->options.real_cuda)
            return dlf_refuse(
                NvSciError_NotSupported, MSG_WRONG_CUDA,
                "list %zu has no RequiredPerm, and a real CUDA driver cannot fill in the fake "
                "NvSci's lists; use hybrid mode, or cuda=fake with kernels=skip",
                i);
        if (nvsci_number(lists[i], SYNC(NeedCpuAccess), 0))
            party |= NVSCI_CPU;
        party = party ? party : NVSCI_OTHER;
        merged->waiters |= permission & NvSciSyncAccessPerm_WaitOnly ? party : 0;
        merged->signallers |= permission & NvSciSyncAccessPerm_SignalOnly ? party : 0;
        signallers += (permission & NvSciSyncAccessPerm_SignalOnly) != 0;
    }
    if (signallers != 1 || !merged->waiters)
        return dlf_refuse(NvSciError_ReconciliationFailed, MSG_BAD_ATTRIBUTES,
                          "the lists have %zu signallers and %s; give exactly one signaller and a "
                          "waiter, minding that cuDLA and CUDA number those flags oppositely",
                          signallers, merged->waiters ? "a waiter" : "no waiter");
    if (timestamps && !nvsci_number(merged, SYNC(NeedCpuAccess), 0))
        return dlf_refuse(NvSciError_UnsupportedConfig, MSG_BAD_ATTRIBUTES,
                          "timestamps are for a CPU waiter; set NeedCpuAccess too");
    nvsci_put(merged, SYNC(NeedCpuAccess), 0, nvsci_number(merged, SYNC(NeedCpuAccess), 0));
    nvsci_put(merged, SYNC(RequireDeterministicFences), 0,
              nvsci_number(merged, SYNC(RequireDeterministicFences), 0));
    nvsci_put(merged, SYNC(ActualPerm), 0, NvSciSyncAccessPerm_WaitSignal);
    nvsci_put(merged, SYNC(NumTimestampSlots), 0, timestamps ? DLF_TIMESTAMPS : 0);
    nvsci_put(merged, SYNC(NumTaskStatusSlots), 0, 0);
    return choose_primitive(merged, lists, count);
}

static const struct nvsci_schema schema = {DLF_SYNC_MODULE, DLF_SYNC_LIST, keys,
                                           DLS_COUNT(keys), validate,      reconcile};

DLS_EXPORT NvSciError
NvSciSyncCheckVersionCompatibility(uint32_t majorVer, uint32_t minorVer, bool *isCompatible)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_check_version(majorVer, minorVer, NEWEST_MINOR, isCompatible);
}

DLS_EXPORT NvSciError
NvSciSyncModuleOpen(NvSciSyncModule *newModule)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_module_open(&schema, newModule);
}

DLS_EXPORT void
NvSciSyncModuleClose(NvSciSyncModule module)
{
    nvsci_free(__func__, module, DLF_SYNC_MODULE);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListCreate(NvSciSyncModule module, NvSciSyncAttrList *attrList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_create(&schema, module, attrList);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListClone(NvSciSyncAttrList origAttrList, NvSciSyncAttrList *newAttrList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_clone(&schema, origAttrList, newAttrList);
}

DLS_EXPORT void
NvSciSyncAttrListFree(NvSciSyncAttrList attrList)
{
    nvsci_free(__func__, attrList, DLF_SYNC_LIST);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListSetAttrs(NvSciSyncAttrList attrList, const NvSciSyncAttrKeyValuePair *pairArray,
                          size_t pairCount)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_set(&schema, attrList, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListGetAttrs(NvSciSyncAttrList attrList, NvSciSyncAttrKeyValuePair *pairArray,
                          size_t pairCount)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_get(&schema, attrList, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListIsReconciled(NvSciSyncAttrList attrList, bool *isReconciled)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status : nvsci_list_is_reconciled(&schema, attrList, isReconciled);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListReconcile(const NvSciSyncAttrList inputArray[], size_t inputCount,
                           NvSciSyncAttrList *newReconciledList, NvSciSyncAttrList *newConflictList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);

    return status ? status
                  : nvsci_list_reconcile(&schema, inputArray, inputCount, newReconciledList,
                                         newConflictList);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListReconcileAndObjAlloc(const NvSciSyncAttrList inputArray[], size_t inputCount,
                                      NvSciSyncObj *syncObj, NvSciSyncAttrList *newConflictList)
{
    DLF_SCOPE int failed = dlf_begin(__func__, DLF_NVSCI);
    NvSciSyncAttrList merged = NULL;
    int status =
        failed ? failed
               : nvsci_list_reconcile(&schema, inputArray, inputCount, &merged, newConflictList);

    if (!status)
        status = NvSciSyncObjAlloc(merged, syncObj);
    NvSciSyncAttrListFree(merged);
    return status;
}

DLS_EXPORT NvSciError
NvSciSyncAttrListGetAttr(NvSciSyncAttrList attrList, NvSciSyncAttrKey key, const void **value,
                         size_t *len)
{
    DLF_SCOPE int failed = dlf_begin(__func__, DLF_NVSCI);
    NvSciSyncAttrKeyValuePair pair = {.attrKey = key};

    if (failed || !value || !len)
        return failed ? failed : nvsci_null_argument();

    int status = nvsci_list_get(&schema, attrList, &pair, 1);

    if (!status) {
        *value = pair.value;
        *len = pair.len;
    }
    return status;
}
