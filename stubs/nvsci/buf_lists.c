/* NvSciBuf's functions for modules and attribute lists. */
#include "list.h"

DLS_EXPORT NvSciError
NvSciBufCheckVersionCompatibility(uint32_t majorVer, uint32_t minorVer, bool *isCompatible)
{
    bool is_ours = majorVer == NvSciBufMajorVersion && minorVer <= NvSciBufMinorVersion;

    return nvsci_check_version(__func__, is_ours, isCompatible);
}

DLS_EXPORT NvSciError
NvSciBufModuleOpen(NvSciBufModule *newModule)
{
    return nvsci_module_open(__func__, &nvsci_buf_schema, newModule);
}

DLS_EXPORT void
NvSciBufModuleClose(NvSciBufModule module)
{
    nvsci_free(__func__, module, DLF_BUF_MODULE);
}

DLS_EXPORT NvSciError
NvSciBufAttrListCreate(NvSciBufModule module, NvSciBufAttrList *newAttrList)
{
    return nvsci_list_create(__func__, &nvsci_buf_schema, module, newAttrList);
}

DLS_EXPORT NvSciError
NvSciBufAttrListClone(NvSciBufAttrList origAttrList, NvSciBufAttrList *newAttrList)
{
    return nvsci_list_clone(__func__, &nvsci_buf_schema, origAttrList, newAttrList);
}

DLS_EXPORT NvSciError
NvSciBufAttrListAppendUnreconciled(const NvSciBufAttrList inputArray[], size_t inputCount,
                                   NvSciBufAttrList *newAttrList)
{
    return nvsci_list_append(__func__, &nvsci_buf_schema, inputArray, inputCount, newAttrList);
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
    return nvsci_list_set(__func__, &nvsci_buf_schema, attrList, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciBufAttrListGetAttrs(NvSciBufAttrList attrList, NvSciBufAttrKeyValuePair *pairArray,
                         size_t pairCount)
{
    return nvsci_list_get(__func__, &nvsci_buf_schema, attrList, 0, pairArray, pairCount);
}

DLS_EXPORT size_t
NvSciBufAttrListGetSlotCount(NvSciBufAttrList attrList)
{
    return nvsci_list_slot_count(__func__, &nvsci_buf_schema, attrList);
}

DLS_EXPORT NvSciError
NvSciBufAttrListSlotGetAttrs(NvSciBufAttrList attrList, size_t slotIndex,
                             NvSciBufAttrKeyValuePair *pairArray, size_t pairCount)
{
    return nvsci_list_get(__func__, &nvsci_buf_schema, attrList, slotIndex, pairArray, pairCount);
}

DLS_EXPORT NvSciError
NvSciBufAttrListIsReconciled(NvSciBufAttrList attrList, bool *isReconciled)
{
    return nvsci_list_is_reconciled(__func__, &nvsci_buf_schema, attrList, isReconciled);
}

DLS_EXPORT NvSciError
NvSciBufAttrListDebugDump(NvSciBufAttrList attrList, void **buf, size_t *len)
{
    return nvsci_list_dump(__func__, &nvsci_buf_schema, attrList, buf, len);
}

DLS_EXPORT NvSciError
NvSciBufAttrListReconcile(const NvSciBufAttrList inputArray[], size_t inputCount,
                          NvSciBufAttrList *newReconciledAttrList,
                          NvSciBufAttrList *newConflictList)
{
    return nvsci_list_reconcile(__func__, &nvsci_buf_schema, inputArray, inputCount,
                                newReconciledAttrList, newConflictList);
}

DLS_EXPORT NvSciError
NvSciBufAttrListReconcileAndObjAlloc(const NvSciBufAttrList attrListArray[], size_t attrListCount,
                                     NvSciBufObj *bufObj, NvSciBufAttrList *newConflictList)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_NVSCI);
    NvSciBufAttrList merged = NULL;

    if (newConflictList)
        *newConflictList = NULL;
    if (!status)
        status = NvSciBufAttrListReconcile(attrListArray, attrListCount, &merged, newConflictList);
    if (!status)
        status = NvSciBufObjAlloc(merged, bufObj);
    NvSciBufAttrListFree(merged);
    return status;
}

DLS_EXPORT NvSciError
NvSciBufAttrListValidateReconciled(NvSciBufAttrList reconciledList,
                                   const NvSciBufAttrList inputArray[], size_t inputCount,
                                   bool *isValid)
{
    return nvsci_list_validate(__func__, &nvsci_buf_schema, reconciledList, inputArray, inputCount,
                               isValid);
}

DLS_EXPORT NvSciError
NvSciBufAttrListValidateReconciledAgainstAttrs(NvSciBufAttrList reconciledList,
                                               const NvSciBufAttrKeyValuePair *pairArray,
                                               size_t pairCount)
{
    return nvsci_list_validate_pairs(__func__, &nvsci_buf_schema, reconciledList, pairArray,
                                     pairCount);
}
