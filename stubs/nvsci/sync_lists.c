/* NvSciSync's functions for modules and attribute lists. */
#include "list.h"

DLS_EXPORT NvSciError
NvSciSyncCheckVersionCompatibility(uint32_t majorVer, uint32_t minorVer, bool *isCompatible)
{
    bool is_ours = majorVer == NvSciSyncMajorVersion && minorVer <= NvSciSyncMinorVersion;

    return nvsci_check_version(__func__, is_ours, isCompatible);
}

DLS_EXPORT NvSciError
NvSciSyncModuleOpen(NvSciSyncModule *newModule)
{
    return nvsci_module_open(__func__, &nvsci_sync_schema, newModule);
}

DLS_EXPORT void
NvSciSyncModuleClose(NvSciSyncModule module)
{
    nvsci_free(__func__, module, DLF_SYNC_MODULE);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListCreate(NvSciSyncModule module, NvSciSyncAttrList *attrList)
{
    return nvsci_list_create(__func__, &nvsci_sync_schema, module, attrList);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListClone(NvSciSyncAttrList origAttrList, NvSciSyncAttrList *newAttrList)
{
    return nvsci_list_clone(__func__, &nvsci_sync_schema, origAttrList, newAttrList);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListAppendUnreconciled(const NvSciSyncAttrList inputArray[], size_t inputCount,
                                    NvSciSyncAttrList *newAttrList)
{
    return nvsci_list_append(__func__, &nvsci_sync_schema, inputArray, inputCount, newAttrList);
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
    return nvsci_list_set(__func__, &nvsci_sync_schema, attrList, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListGetAttrs(NvSciSyncAttrList attrList, NvSciSyncAttrKeyValuePair *pairArray,
                          size_t pairCount)
{
    return nvsci_list_get(__func__, &nvsci_sync_schema, attrList, 0, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListGetAttr(NvSciSyncAttrList attrList, NvSciSyncAttrKey key, const void **value,
                         size_t *len)
{
    DLF_SCOPE int status = nvsci_begin(__func__, value && len);
    NvSciSyncAttrKeyValuePair pair = {.attrKey = key};

    if (status || !value || !len)
        return status;
    status = NvSciSyncAttrListGetAttrs(attrList, &pair, 1);
    if (!status) {
        *value = pair.value;
        *len = pair.len;
    }
    return status;
}

DLS_EXPORT size_t
NvSciSyncAttrListGetSlotCount(NvSciSyncAttrList attrList)
{
    if (!attrList)
        return 0;
    return nvsci_list_slot_count(__func__, &nvsci_sync_schema, attrList);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListSlotGetAttrs(NvSciSyncAttrList attrList, size_t slotIndex,
                              NvSciSyncAttrKeyValuePair *pairArray, size_t pairCount)
{
    return nvsci_list_get(__func__, &nvsci_sync_schema, attrList, slotIndex, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListIsReconciled(NvSciSyncAttrList attrList, bool *isReconciled)
{
    return nvsci_list_is_reconciled(__func__, &nvsci_sync_schema, attrList, isReconciled);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListDebugDump(NvSciSyncAttrList attrList, void **buf, size_t *len)
{
    return nvsci_list_dump(__func__, &nvsci_sync_schema, attrList, buf, len);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListReconcile(const NvSciSyncAttrList inputArray[], size_t inputCount,
                           NvSciSyncAttrList *newReconciledList, NvSciSyncAttrList *newConflictList)
{
    return nvsci_list_reconcile(__func__, &nvsci_sync_schema, inputArray, inputCount,
                                newReconciledList, newConflictList);
}

DLS_EXPORT NvSciError
NvSciSyncAttrListReconcileAndObjAlloc(const NvSciSyncAttrList inputArray[], size_t inputCount,
                                      NvSciSyncObj *syncObj, NvSciSyncAttrList *newConflictList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);
    NvSciSyncAttrList merged = NULL;

    if (newConflictList)
        *newConflictList = NULL;
    if (!status)
        status = NvSciSyncAttrListReconcile(inputArray, inputCount, &merged, newConflictList);
    if (!status)
        status = NvSciSyncObjAlloc(merged, syncObj);
    NvSciSyncAttrListFree(merged);
    return status;
}

DLS_EXPORT NvSciError
NvSciSyncAttrListValidateReconciled(NvSciSyncAttrList reconciledList,
                                    const NvSciSyncAttrList inputArray[], size_t inputCount,
                                    bool *isValid)
{
    return nvsci_list_validate(__func__, &nvsci_sync_schema, reconciledList, inputArray, inputCount,
                               isValid);
}

/* Without IPC every reconciled list may both wait and signal, so any real permission is met. */
DLS_EXPORT NvSciError
NvSciSyncAttrListValidateReconciledAgainstAttrs(NvSciSyncAttrList reconciledList,
                                                const NvSciSyncAttrKeyValuePair *pairArray,
                                                size_t pairCount, NvSciSyncAccessPerm permissions)
{
    DLF_SCOPE int status = nvsci_begin(__func__, true);

    if (status)
        return status;
    if (permissions > NvSciSyncAccessPerm_WaitSignal && permissions != NvSciSyncAccessPerm_Auto)
        return dlf_refuse(NvSciError_BadParameter, MSG_BAD_ARGUMENT,
                          "the permission is %#" PRIx64 "; use WaitOnly, SignalOnly or WaitSignal",
                          permissions);
    return nvsci_list_validate_pairs(__func__, &nvsci_sync_schema, reconciledList, pairArray,
                                     pairCount);
}

DLS_EXPORT NvSciError
NvSciSyncFillC2cAttrs(NvSciSyncAttrList attrList, NvSciSyncAccessPerm permissions)
{
    DLF_SCOPE int status = nvsci_begin(__func__, permissions);

    if (!dlf_require(attrList, DLF_SYNC_LIST, NvSciError_BadParameter, &status))
        return status;
    return dlf_refuse(NvSciError_NotSupported, MSG_UNSUPPORTED,
                      "the fake has one chip; keep the signaller and the waiters in one process");
}
