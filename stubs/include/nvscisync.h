/*
 * The part of NvSciSync that cuDLA programs use, declared by dlashim: all within one process.
 * NVIDIA's header later on the include path is used instead, unless DLASHIM_NVSCI_SUBSET is set.
 */
#if defined(__has_include_next) && !defined(DLASHIM_NVSCI_SUBSET)
#pragma GCC system_header
#if __has_include_next(<nvscisync.h>)
#include_next <nvscisync.h>
#define DLASHIM_FOUND_NVSCISYNC_H
#endif
#endif

#if !defined(DLASHIM_FOUND_NVSCISYNC_H) && !defined(INCLUDED_NVSCISYNC_H)
#define INCLUDED_NVSCISYNC_H

#include "nvscibuf.h"

#ifdef __cplusplus
extern "C" {
#endif

static const uint32_t NvSciSyncMajorVersion = 2;
static const uint32_t NvSciSyncMinorVersion = 8;
static const int64_t NvSciSyncFenceMaxTimeout = INT64_MAX / 1000;

typedef struct NvSciSyncModuleRec *NvSciSyncModule;
typedef struct NvSciSyncAttrListRec *NvSciSyncAttrList;
typedef struct NvSciSyncObjRec *NvSciSyncObj;
typedef const struct NvSciSyncObjRec *NvSciSyncObjConst;
typedef struct NvSciSyncCpuWaitContextRec *NvSciSyncCpuWaitContext;

/* Must start as zeros, even as an output. Once filled in, it keeps its object alive. */
typedef struct NvSciSyncFence {
    uint64_t payload[6];
} NvSciSyncFence;

static const NvSciSyncFence NvSciSyncFenceInitializer = {{0}};

typedef uint64_t NvSciSyncAccessPerm;
#define NvSciSyncAccessPerm_WaitOnly ((uint64_t)1)
#define NvSciSyncAccessPerm_SignalOnly ((uint64_t)2)
#define NvSciSyncAccessPerm_WaitSignal ((uint64_t)3)
#define NvSciSyncAccessPerm_Auto ((uint64_t)1 << 63)

typedef enum NvSciSyncAttrValPrimitiveTypeRec {
    NvSciSyncAttrValPrimitiveType_LowerBound = 0,
    NvSciSyncAttrValPrimitiveType_Syncpoint = 1,
    NvSciSyncAttrValPrimitiveType_SysmemSemaphore = 2,
    NvSciSyncAttrValPrimitiveType_VidmemSemaphore = 3,
    NvSciSyncAttrValPrimitiveType_SysmemSemaphorePayload64b = 4,
    NvSciSyncAttrValPrimitiveType_VidmemSemaphorePayload64b = 5,
    NvSciSyncAttrValPrimitiveType_UpperBound = 6
} NvSciSyncAttrValPrimitiveType;

typedef enum {
    NvSciSyncAttrKey_LowerBound = 0,
    NvSciSyncAttrKey_NeedCpuAccess = 1,
    NvSciSyncAttrKey_RequiredPerm = 2,
    NvSciSyncAttrKey_ActualPerm = 3,
    NvSciSyncAttrKey_WaiterContextInsensitiveFenceExports = 4,
    NvSciSyncAttrKey_WaiterRequireTimestamps = 5,
    NvSciSyncAttrKey_RequireDeterministicFences = 6,
    NvSciSyncAttrKey_NumTimestampSlots = 7,
    NvSciSyncAttrKey_NumTaskStatusSlots = 8,
    NvSciSyncAttrKey_MaxPrimitiveValue = 9,
    NvSciSyncAttrKey_PrimitiveInfo = 10,
    NvSciSyncAttrKey_PeerLocationInfo = 11,
    NvSciSyncAttrKey_GpuId = 12,
    NvSciSyncAttrKey_PeerHwEngineArray = 13,
    NvSciSyncAttrKey_UpperBound = 14
} NvSciSyncAttrKey;

typedef struct {
    NvSciSyncAttrKey attrKey;
    const void *value;
    size_t len; /* in bytes */
} NvSciSyncAttrKeyValuePair;

typedef enum {
    NvSciSyncTaskStatus_Success = 0,
    NvSciSyncTaskStatus_Failure = 1,
    NvSciSyncTaskStatus_Invalid = 65535
} NvSciSyncTaskStatusVal;

#pragma pack(push, 1)
typedef struct {
    uint64_t timestamp;
    uint32_t statusEngine;
    uint16_t subframe;
    uint16_t status;
} NvSciSyncTaskStatus;
#pragma pack(pop)

typedef enum {
    NvSciSyncWaitMode_Default = 0,
    NvSciSyncWaitMode_BusyWithYield = 1,
    NvSciSyncWaitMode_BusyNoYield = 2,
    NvSciSyncWaitMode_Blocking = 3
} NvSciSyncWaitMode;

typedef struct {
    uint64_t payload[128];
} NvSciSyncObjIpcExportDescriptor;

typedef struct {
    uint64_t payload[7];
} NvSciSyncFenceIpcExportDescriptor;

NvSciError NvSciSyncCheckVersionCompatibility(uint32_t majorVer, uint32_t minorVer,
                                              bool *isCompatible);
NvSciError NvSciSyncModuleOpen(NvSciSyncModule *newModule);
/* Its lists, objects, contexts and fences stay usable. */
void NvSciSyncModuleClose(NvSciSyncModule module);
/* A context serves one wait at a time. */
NvSciError NvSciSyncCpuWaitContextAlloc(NvSciSyncModule module,
                                        NvSciSyncCpuWaitContext *newContext);
void NvSciSyncCpuWaitContextFree(NvSciSyncCpuWaitContext context);

NvSciError NvSciSyncAttrListCreate(NvSciSyncModule module, NvSciSyncAttrList *attrList);
/* Every key of an unreconciled clone can be set again. */
NvSciError NvSciSyncAttrListClone(NvSciSyncAttrList origAttrList, NvSciSyncAttrList *newAttrList);
void NvSciSyncAttrListFree(NvSciSyncAttrList attrList);
/* Copies the values. Each key can be set once. */
NvSciError NvSciSyncAttrListSetAttrs(NvSciSyncAttrList attrList,
                                     const NvSciSyncAttrKeyValuePair *pairArray, size_t pairCount);
/* These point into the list. An unset key gives NULL and 0. */
NvSciError NvSciSyncAttrListGetAttrs(NvSciSyncAttrList attrList,
                                     NvSciSyncAttrKeyValuePair *pairArray, size_t pairCount);
NvSciError NvSciSyncAttrListGetAttr(NvSciSyncAttrList attrList, NvSciSyncAttrKey key,
                                    const void **value, size_t *len);
NvSciError NvSciSyncAttrListIsReconciled(NvSciSyncAttrList attrList, bool *isReconciled);
/* Needs exactly one signaller and at least one waiter. */
NvSciError NvSciSyncAttrListReconcile(const NvSciSyncAttrList inputArray[], size_t inputCount,
                                      NvSciSyncAttrList *newReconciledList,
                                      NvSciSyncAttrList *newConflictList);
NvSciError NvSciSyncAttrListReconcileAndObjAlloc(const NvSciSyncAttrList inputArray[],
                                                 size_t inputCount, NvSciSyncObj *syncObj,
                                                 NvSciSyncAttrList *newConflictList);
/* The new list is read-only, and has one slot for each slot of the inputs. */
NvSciError NvSciSyncAttrListAppendUnreconciled(const NvSciSyncAttrList inputArray[],
                                               size_t inputCount, NvSciSyncAttrList *newAttrList);
size_t NvSciSyncAttrListGetSlotCount(NvSciSyncAttrList attrList);
NvSciError NvSciSyncAttrListSlotGetAttrs(NvSciSyncAttrList attrList, size_t slotIndex,
                                         NvSciSyncAttrKeyValuePair *pairArray, size_t pairCount);
/* These ask whether a reconciled list gives all that some lists or pairs ask for. */
NvSciError NvSciSyncAttrListValidateReconciled(NvSciSyncAttrList reconciledList,
                                               const NvSciSyncAttrList inputArray[],
                                               size_t inputCount, bool *isValid);
NvSciError
NvSciSyncAttrListValidateReconciledAgainstAttrs(NvSciSyncAttrList reconciledList,
                                                const NvSciSyncAttrKeyValuePair *pairArray,
                                                size_t pairCount, NvSciSyncAccessPerm permissions);
/* The dump is the list's: do not free it. */
NvSciError NvSciSyncAttrListDebugDump(NvSciSyncAttrList attrList, void **buf, size_t *len);
/* For peers on another chip, and so always refused. */
NvSciError NvSciSyncFillC2cAttrs(NvSciSyncAttrList attrList, NvSciSyncAccessPerm permissions);

NvSciError NvSciSyncObjAlloc(NvSciSyncAttrList reconciledList, NvSciSyncObj *syncObj);
NvSciError NvSciSyncObjDup(NvSciSyncObj syncObj, NvSciSyncObj *dupObj);
void NvSciSyncObjFree(NvSciSyncObj syncObj);
/* The list is the object's: do not free it. */
NvSciError NvSciSyncObjGetAttrList(NvSciSyncObj syncObj, NvSciSyncAttrList *syncAttrList);
NvSciError NvSciSyncObjValidate(NvSciSyncObj syncObj);
NvSciError NvSciSyncObjAttachPeer(NvSciSyncObj syncObj, const NvSciSyncAttrList inputArray[],
                                  size_t inputCount);
/* For objects that the CPU signals. The Nth signal passes the Nth fence. */
NvSciError NvSciSyncObjGenerateFence(NvSciSyncObj syncObj, NvSciSyncFence *syncFence);
NvSciError NvSciSyncObjSignal(NvSciSyncObj syncObj);

/* A timeout of -1 waits for ever. */
NvSciError NvSciSyncFenceWait(const NvSciSyncFence *syncFence, NvSciSyncCpuWaitContext context,
                              int64_t timeoutUs);
NvSciError NvSciSyncFenceWaitWithMode(const NvSciSyncFence *syncFence,
                                      NvSciSyncCpuWaitContext context, int64_t timeoutUs,
                                      NvSciSyncWaitMode waitMode);
void NvSciSyncFenceClear(NvSciSyncFence *syncFence);
NvSciError NvSciSyncFenceDup(const NvSciSyncFence *srcSyncFence, NvSciSyncFence *dstSyncFence);
NvSciError NvSciSyncFenceExtractFence(const NvSciSyncFence *syncFence, uint64_t *id,
                                      uint64_t *value);
NvSciError NvSciSyncFenceUpdateFence(NvSciSyncObj syncObj, uint64_t id, uint64_t value,
                                     NvSciSyncFence *syncFence);
NvSciError NvSciSyncFenceGetTimestamp(const NvSciSyncFence *syncFence, uint64_t *timestampUS);
NvSciError NvSciSyncFenceAddTimestampSlot(NvSciSyncFence *syncFence, uint32_t timestampSlot);
NvSciError NvSciSyncFenceExtractTimestampSlot(NvSciSyncFence *syncFence, uint32_t *timestampSlot);
NvSciError NvSciSyncFenceAddTaskStatusSlot(NvSciSyncFence *syncFence, uint32_t taskStatusSlot);
NvSciError NvSciSyncFenceGetTaskStatus(const NvSciSyncFence *syncFence,
                                       NvSciSyncTaskStatus *taskStatus);

#ifdef __cplusplus
}
#endif

#endif
