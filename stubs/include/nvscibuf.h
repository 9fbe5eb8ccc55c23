/*
 * The part of NvSciBuf that cuDLA programs use, declared by dlashim: raw buffers and tensors,
 * within one process.
 * NVIDIA's header later on the include path is used instead, unless DLASHIM_NVSCI_SUBSET is set.
 */
#if defined(__has_include_next) && !defined(DLASHIM_NVSCI_SUBSET)
#pragma GCC system_header
#if __has_include_next(<nvscibuf.h>)
#include_next <nvscibuf.h>
#define DLASHIM_FOUND_NVSCIBUF_H
#endif
#endif

#if !defined(DLASHIM_FOUND_NVSCIBUF_H) && !defined(INCLUDED_NVSCIBUF_H)
#define INCLUDED_NVSCIBUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h> /* some programs count on this */

#include "nvscierror.h"
#include "nvsciipc.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NV_SCI_BUF_TENSOR_MAX_DIMS 8
#define NV_SCI_BUF_IMAGE_MAX_PLANES 3U
#define NV_SCI_BUF_PYRAMID_MAX_LEVELS 10U
#define NV_SCI_BUF_MAX_GPUS 16U
#define NV_SCI_BUF_PEER_INFO_MAX_NUMBER 128U
#define NV_SCI_BUF_PEER_HW_ENGINE_MAX_NUMBER 128U
#define NV_SCI_BUF_PEER_INFO_SELF_SOCID 0xFFFFFFFFU
#define NV_SCI_BUF_PEER_INFO_SELF_VMID 0xFFFFFFFFU
#define NVSCIBUF_EXPORT_DESC_SIZE 32U

static const uint32_t NvSciBufMajorVersion = 2;
static const uint32_t NvSciBufMinorVersion = 11;

typedef struct NvSciBufModuleRec *NvSciBufModule;
typedef struct NvSciBufAttrListRec *NvSciBufAttrList;
typedef struct NvSciBufObjRefRec *NvSciBufObj;
typedef const struct NvSciBufObjRefRec *NvSciBufObjConst;

typedef enum {
    NvSciBufType_General = 0,
    NvSciBufType_RawBuffer = 1,
    NvSciBufType_Image = 2,
    NvSciBufType_Tensor = 3,
    NvSciBufType_Array = 4,
    NvSciBufType_Pyramid = 5,
    NvSciBufType_MaxValid = 6,
    NvSciBufType_UpperBound = 6
} NvSciBufType;

typedef enum {
    NvSciBufAccessPerm_Readonly = 1,
    NvSciBufAccessPerm_ReadWrite = 3,
    NvSciBufAccessPerm_Auto = 4,
    NvSciBufAccessPerm_Invalid = 5
} NvSciBufAttrValAccessPerm;

typedef enum {
    NvSciDataType_Int4 = 0,
    NvSciDataType_Uint4 = 1,
    NvSciDataType_Int8 = 2,
    NvSciDataType_Uint8 = 3,
    NvSciDataType_Int16 = 4,
    NvSciDataType_Uint16 = 5,
    NvSciDataType_Int32 = 6,
    NvSciDataType_Uint32 = 7,
    NvSciDataType_Float16 = 8,
    NvSciDataType_Float32 = 9,
    NvSciDataType_FloatISP = 10,
    NvSciDataType_Bool = 11,
    NvSciDataType_UpperBound = 12
} NvSciBufAttrValDataType;

typedef enum {
    NvSciBufAttrKey_LowerBound = 0,
    NvSciBufGeneralAttrKey_Types = 1,
    NvSciBufGeneralAttrKey_NeedCpuAccess = 2,
    NvSciBufGeneralAttrKey_RequiredPerm = 3,
    NvSciBufGeneralAttrKey_EnableCpuCache = 4,
    NvSciBufGeneralAttrKey_GpuId = 5,
    NvSciBufGeneralAttrKey_CpuNeedSwCacheCoherency = 6,
    NvSciBufGeneralAttrKey_ActualPerm = 7,
    NvSciBufGeneralAttrKey_VidMem_GpuId = 8,
    NvSciBufGeneralAttrKey_EnableGpuCache = 9,
    NvSciBufGeneralAttrKey_GpuSwNeedCacheCoherency = 10,
    NvSciBufGeneralAttrKey_EnableGpuCompression = 11,
    NvSciBufGeneralAttrKey_PeerLocationInfo = 12,
    NvSciBufGeneralAttrKey_PeerHwEngineArray = 13,
    NvSciBufRawBufferAttrKey_Size = 0x10000,
    NvSciBufRawBufferAttrKey_Align = 0x10001,
    NvSciBufTensorAttrKey_DataType = 0x30000,
    NvSciBufTensorAttrKey_NumDims = 0x30001,
    NvSciBufTensorAttrKey_SizePerDim = 0x30002,
    NvSciBufTensorAttrKey_AlignmentPerDim = 0x30003,
    NvSciBufTensorAttrKey_StridesPerDim = 0x30004,
    NvSciBufTensorAttrKey_PixelFormat = 0x30005,
    NvSciBufTensorAttrKey_BaseAddrAlign = 0x30006,
    NvSciBufTensorAttrKey_Size = 0x30007,
    NvSciBufAttrKey_UpperBound = 0x3ffffff
} NvSciBufAttrKey;

typedef struct {
    NvSciBufAttrKey key;
    const void *value;
    size_t len; /* in bytes */
} NvSciBufAttrKeyValuePair;

/* Holds a CUuuid. */
typedef struct {
    uint8_t bytes[16];
} NvSciRmGpuId;

typedef struct {
    NvSciRmGpuId gpuId;
    bool cacheability;
} NvSciBufAttrValGpuCache;

typedef enum {
    NvSciBufCompressionType_None = 0,
    NvSciBufCompressionType_GenericCompressible = 1
} NvSciBufCompressionType;

typedef struct {
    NvSciRmGpuId gpuId;
    NvSciBufCompressionType compressionType;
} NvSciBufAttrValGpuCompression;

typedef enum {
    NvSciBufHwEngName_Invalid = 0,
    NvSciBufHwEngName_Display = 4,
    NvSciBufHwEngName_Isp = 11,
    NvSciBufHwEngName_Vi = 12,
    NvSciBufHwEngName_Csi = 30,
    NvSciBufHwEngName_Vic = 106,
    NvSciBufHwEngName_Gpu = 107,
    NvSciBufHwEngName_MSENC = 109,
    NvSciBufHwEngName_NVDEC = 117,
    NvSciBufHwEngName_NVJPG = 118,
    NvSciBufHwEngName_PVA = 121,
    NvSciBufHwEngName_DLA = 122,
    NvSciBufHwEngName_PCIe = 123,
    NvSciBufHwEngName_OFA = 124,
    NvSciBufHwEngName_NPM = 125,
    NvSciBufHwEngName_Num = 126
} NvSciBufHwEngName;

typedef enum {
    NvSciBufPlatformName_LowerBound = 0,
    NvSciBufPlatformName_Orin = 1,
    NvSciBufPlatformName_PG189 = 2,
    NvSciBufPlatformName_PG199 = 3,
    NvSciBufPlatformName_UpperBound = 4
} NvSciBufPlatformName;

/* The second corner is excluded. */
typedef struct {
    uint64_t x0, y0, x1, y1;
} NvSciBufRect;

#pragma pack(push, 1)
typedef struct {
    uint32_t socID;
    uint32_t vmID;
    uint64_t reserved;
} NvSciBufPeerLocationInfo;

typedef struct {
    NvSciBufHwEngName engName;
    NvSciBufPlatformName platName;
} NvSciBufPeerHwEngine;

typedef struct {
    uint64_t data[NVSCIBUF_EXPORT_DESC_SIZE];
} NvSciBufObjIpcExportDescriptor;
#pragma pack(pop)

NvSciError NvSciBufCheckVersionCompatibility(uint32_t majorVer, uint32_t minorVer,
                                             bool *isCompatible);
NvSciError NvSciBufModuleOpen(NvSciBufModule *newModule);
/* Its lists and objects stay usable. */
void NvSciBufModuleClose(NvSciBufModule module);

NvSciError NvSciBufAttrListCreate(NvSciBufModule module, NvSciBufAttrList *newAttrList);
/* Every key of an unreconciled clone can be set again. */
NvSciError NvSciBufAttrListClone(NvSciBufAttrList origAttrList, NvSciBufAttrList *newAttrList);
void NvSciBufAttrListFree(NvSciBufAttrList attrList);
/* Copies the values. Each key can be set once. */
NvSciError NvSciBufAttrListSetAttrs(NvSciBufAttrList attrList, NvSciBufAttrKeyValuePair *pairArray,
                                    size_t pairCount);
/* Points each `value` into the list. */
NvSciError NvSciBufAttrListGetAttrs(NvSciBufAttrList attrList, NvSciBufAttrKeyValuePair *pairArray,
                                    size_t pairCount);
NvSciError NvSciBufAttrListIsReconciled(NvSciBufAttrList attrList, bool *isReconciled);
NvSciError NvSciBufAttrListReconcile(const NvSciBufAttrList inputArray[], size_t inputCount,
                                     NvSciBufAttrList *newReconciledAttrList,
                                     NvSciBufAttrList *newConflictList);
NvSciError NvSciBufAttrListReconcileAndObjAlloc(const NvSciBufAttrList attrListArray[],
                                                size_t attrListCount, NvSciBufObj *bufObj,
                                                NvSciBufAttrList *newConflictList);
/* The new list is read-only, and has one slot for each slot of the inputs. */
NvSciError NvSciBufAttrListAppendUnreconciled(const NvSciBufAttrList inputArray[],
                                              size_t inputCount, NvSciBufAttrList *newAttrList);
size_t NvSciBufAttrListGetSlotCount(NvSciBufAttrList attrList);
NvSciError NvSciBufAttrListSlotGetAttrs(NvSciBufAttrList attrList, size_t slotIndex,
                                        NvSciBufAttrKeyValuePair *pairArray, size_t pairCount);
/* These ask whether a reconciled list gives all that some lists or pairs ask for. */
NvSciError NvSciBufAttrListValidateReconciled(NvSciBufAttrList reconciledList,
                                              const NvSciBufAttrList inputArray[],
                                              size_t inputCount, bool *isValid);
NvSciError NvSciBufAttrListValidateReconciledAgainstAttrs(NvSciBufAttrList reconciledList,
                                                          const NvSciBufAttrKeyValuePair *pairArray,
                                                          size_t pairCount);
/* The dump is the list's: do not free it. */
NvSciError NvSciBufAttrListDebugDump(NvSciBufAttrList attrList, void **buf, size_t *len);

NvSciError NvSciBufObjAlloc(NvSciBufAttrList reconciledAttrList, NvSciBufObj *bufObj);
/* Another handle on the same memory, to be freed on its own. */
NvSciError NvSciBufObjDup(NvSciBufObj bufObj, NvSciBufObj *dupObj);
NvSciError NvSciBufObjDupWithReducePerm(NvSciBufObj bufObj, NvSciBufAttrValAccessPerm reducedPerm,
                                        NvSciBufObj *newBufObj);
void NvSciBufObjFree(NvSciBufObj bufObj);
/* The list is the object's: do not free it. */
NvSciError NvSciBufObjGetAttrList(NvSciBufObj bufObj, NvSciBufAttrList *bufAttrList);
NvSciError NvSciBufObjGetCpuPtr(NvSciBufObj bufObj, void **ptr);
NvSciError NvSciBufObjGetConstCpuPtr(NvSciBufObj bufObj, const void **ptr);
NvSciError NvSciBufObjFlushCpuCacheRange(NvSciBufObj bufObj, uint64_t offset, uint64_t len);
NvSciError NvSciBufObjValidate(NvSciBufObj bufObj);
NvSciError NvSciBufObjGetMaxPerm(NvSciBufObj bufObj, NvSciIpcEndpoint ipcEndpoint,
                                 NvSciBufAttrValAccessPerm *maxPerm);
NvSciError NvSciBufObjAttachPeer(NvSciBufObj bufObj, const NvSciBufAttrList inputArray[],
                                 size_t inputCount);

#ifdef __cplusplus
}
#endif

#endif
