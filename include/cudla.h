/* SPDX-License-Identifier: MIT */
/*
 * The cuDLA 1.5 interface, declared by dlashim. It is binary compatible with NVIDIA's header, so a
 * program may be compiled with either.
 *
 * cuDLA borrows whatever it is given. Buffers, sync objects, the module and the handle must outlive
 * every task that uses them; <dlashim/task.h> does that bookkeeping for you.
 */
#ifndef DLASHIM_CUDLA_H
#define DLASHIM_CUDLA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CUDLA_VER_MAJOR 1U
#define CUDLA_VER_MINOR 5U
#define CUDLA_VER_PATCH 0U

#define CUDLA_LOADABLE_TENSOR_DESC_NUM_STRIDES 8U
#define CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN 80U

/* Codes found in a cudlaModuleTensorDescriptor. */
#define CUDLA_DATA_FORMAT_UNKNOWN 0U
#define CUDLA_DATA_FORMAT_NCHW 1U
#define CUDLA_DATA_FORMAT_NHWC 2U
#define CUDLA_DATA_FORMAT_NCxHWx 3U

#define CUDLA_DATA_TYPE_UNKNOWN 0U
#define CUDLA_DATA_TYPE_FLOAT 1U
#define CUDLA_DATA_TYPE_HALF 2U
#define CUDLA_DATA_TYPE_INT16 3U
#define CUDLA_DATA_TYPE_INT8 4U
#define CUDLA_DATA_TYPE_UINT8 5U
#define CUDLA_DATA_TYPE_UINT16 6U

#define CUDLA_DATA_CATEGORY_IMAGE 0U
#define CUDLA_DATA_CATEGORY_WEIGHT 1U
#define CUDLA_DATA_CATEGORY_FEATURE 2U
#define CUDLA_DATA_CATEGORY_PLANAR 3U
#define CUDLA_DATA_CATEGORY_BIAS 4U

#define CUDLA_PIXEL_MAPPING_PITCH_LINEAR 0U
#define CUDLA_PIXEL_MAPPING_BLOCK_LINEAR 1U

#define CUDLA_PIXEL_FORMAT_R8 0U
#define CUDLA_PIXEL_FORMAT_R10 1U
#define CUDLA_PIXEL_FORMAT_R12 2U
#define CUDLA_PIXEL_FORMAT_R16 3U
#define CUDLA_PIXEL_FORMAT_R16_I 4U
#define CUDLA_PIXEL_FORMAT_R16_F 5U
#define CUDLA_PIXEL_FORMAT_A16B16G16R16 6U
#define CUDLA_PIXEL_FORMAT_X16B16G16R16 7U
#define CUDLA_PIXEL_FORMAT_A16B16G16R16_F 8U
#define CUDLA_PIXEL_FORMAT_A16Y16U16V16 9U
#define CUDLA_PIXEL_FORMAT_V16U16Y16A16 10U
#define CUDLA_PIXEL_FORMAT_A16Y16U16V16_F 11U
#define CUDLA_PIXEL_FORMAT_A8B8G8R8 12U
#define CUDLA_PIXEL_FORMAT_A8R8G8B8 13U
#define CUDLA_PIXEL_FORMAT_B8G8R8A8 14U
#define CUDLA_PIXEL_FORMAT_R8G8B8A8 15U
#define CUDLA_PIXEL_FORMAT_X8B8G8R8 16U
#define CUDLA_PIXEL_FORMAT_X8R8G8B8 17U
#define CUDLA_PIXEL_FORMAT_B8G8R8X8 18U
#define CUDLA_PIXEL_FORMAT_R8G8B8X8 19U
#define CUDLA_PIXEL_FORMAT_A2B10G10R10 20U
#define CUDLA_PIXEL_FORMAT_A2R10G10B10 21U
#define CUDLA_PIXEL_FORMAT_B10G10R10A2 22U
#define CUDLA_PIXEL_FORMAT_R10G10B10A2 23U
#define CUDLA_PIXEL_FORMAT_A2Y10U10V10 24U
#define CUDLA_PIXEL_FORMAT_V10U10Y10A2 25U
#define CUDLA_PIXEL_FORMAT_A8Y8U8V8 26U
#define CUDLA_PIXEL_FORMAT_V8U8Y8A8 27U
#define CUDLA_PIXEL_FORMAT_Y8___U8V8_N444 28U
#define CUDLA_PIXEL_FORMAT_Y8___V8U8_N444 29U
#define CUDLA_PIXEL_FORMAT_Y10___U10V10_N444 30U
#define CUDLA_PIXEL_FORMAT_Y10___V10U10_N444 31U
#define CUDLA_PIXEL_FORMAT_Y12___U12V12_N444 32U
#define CUDLA_PIXEL_FORMAT_Y12___V12U12_N444 33U
#define CUDLA_PIXEL_FORMAT_Y16___U16V16_N444 34U
#define CUDLA_PIXEL_FORMAT_Y16___V16U16_N444 35U
#define CUDLA_PIXEL_FORMAT_FEATURE 36U
#define CUDLA_PIXEL_FORMAT_UNKNOWN 37U

/* dlashim_status_name() and dlashim_status_description() put these into words. */
typedef enum cudlaStatus {
    cudlaSuccess = 0,
    cudlaErrorInvalidParam = 1,
    cudlaErrorOutOfResources = 2,
    cudlaErrorCreationFailed = 3,
    cudlaErrorInvalidAddress = 4,
    cudlaErrorOs = 5,
    cudlaErrorCuda = 6,
    cudlaErrorUmd = 7,
    cudlaErrorInvalidDevice = 8,
    cudlaErrorInvalidAttribute = 9,
    cudlaErrorIncompatibleDlaSWVersion = 10,
    cudlaErrorMemoryRegistered = 11,
    cudlaErrorInvalidModule = 12,
    cudlaErrorUnsupportedOperation = 13,
    cudlaErrorNvSci = 14,
    cudlaErrorDriverNotFound = 15,
    cudlaErrorDlaErrInvalidInput = 0x40000001,
    cudlaErrorDlaErrInvalidPreAction = 0x40000002,
    cudlaErrorDlaErrNoMem = 0x40000003,
    cudlaErrorDlaErrProcessorBusy = 0x40000004,
    cudlaErrorDlaErrTaskStatusMismatch = 0x40000005,
    cudlaErrorDlaErrEngineTimeout = 0x40000006,
    cudlaErrorDlaErrDataMismatch = 0x40000007,
    cudlaErrorUnknown = 0x7fffffff
} cudlaStatus;

typedef enum cudlaMode {
    CUDLA_CUDA_DLA = 0,  /* hybrid: CUDA memory and streams */
    CUDLA_STANDALONE = 1 /* NvSci buffers and fences */
} cudlaMode;

/* May be ORed with a cudlaMode. Releases up to 13.2 lack it. */
typedef enum cudlaScratchMemoryConfig {
    CUDLA_SCRATCH_MEMORY_DEFAULT = 0,
    CUDLA_SCRATCH_MEMORY_SHARED_STATIC = 2,
    CUDLA_SCRATCH_MEMORY_CONFIG_MAX = 0x7fffffff
} cudlaScratchMemoryConfig;

/* The DLA's own role. Beware: CUDA numbers its pair the other way round. */
typedef enum cudlaNvSciSyncAttributes {
    CUDLA_NVSCISYNC_ATTR_WAIT = 1,
    CUDLA_NVSCISYNC_ATTR_SIGNAL = 2
} cudlaNvSciSyncAttributes;

typedef enum cudlaModuleAttributeType {
    CUDLA_NUM_INPUT_TENSORS = 0,
    CUDLA_NUM_OUTPUT_TENSORS = 1,
    CUDLA_INPUT_TENSOR_DESCRIPTORS = 2,
    CUDLA_OUTPUT_TENSOR_DESCRIPTORS = 3,
    CUDLA_NUM_OUTPUT_TASK_STATISTICS = 4,        /* answered in numOutputTensors */
    CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS = 5 /* answered through outputTensorDesc */
} cudlaModuleAttributeType;

typedef enum cudlaFenceType {
    CUDLA_NVSCISYNC_FENCE = 1,    /* waited for, or signalled when the task ends */
    CUDLA_NVSCISYNC_FENCE_SOF = 2 /* signalled when the task starts */
} cudlaFenceType;

typedef enum cudlaModuleLoadFlags {
    CUDLA_MODULE_DEFAULT = 0,
    CUDLA_MODULE_ENABLE_FAULT_DIAGNOSTICS = 1
} cudlaModuleLoadFlags;

typedef enum cudlaSubmissionFlags {
    CUDLA_SUBMIT_NOOP = 1,
    CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE = 2,
    CUDLA_SUBMIT_DIAGNOSTICS_TASK = 4
} cudlaSubmissionFlags;

typedef enum cudlaAccessPermissionFlags {
    CUDLA_READ_WRITE_PERM = 0,
    CUDLA_READ_ONLY_PERM = 1,
    CUDLA_TASK_STATISTICS = 2
} cudlaAccessPermissionFlags;

typedef enum cudlaDevAttributeType {
    CUDLA_UNIFIED_ADDRESSING = 0,
    CUDLA_DEVICE_VERSION = 1
} cudlaDevAttributeType;

typedef struct cudlaDevHandle_t *cudlaDevHandle;
typedef struct cudlaModule_t *cudlaModule;

typedef struct cudlaExternalMemoryHandleDesc_t {
    const void *extBufObject; /* the NvSciBufObj itself, not its address */
    unsigned long long size;
} cudlaExternalMemoryHandleDesc;

typedef struct cudlaExternalSemaphoreHandleDesc_t {
    const void *extSyncObject; /* the NvSciSyncObj itself, not its address */
} cudlaExternalSemaphoreHandleDesc;

typedef struct cudlaModuleTensorDescriptor_t {
    char name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN + 1];
    uint64_t size; /* bytes to allocate, padding included */
    uint64_t n;
    uint64_t c;
    uint64_t h;
    uint64_t w;
    uint8_t dataFormat;
    uint8_t dataType;
    uint8_t dataCategory;
    uint8_t pixelFormat;
    uint8_t pixelMapping;
    uint32_t stride[CUDLA_LOADABLE_TENSOR_DESC_NUM_STRIDES]; /* bytes: element, row, surface... */
} cudlaModuleTensorDescriptor;

/* For descriptors, point the union at an array of your own that has room for the count. */
typedef union cudlaModuleAttribute_t {
    uint32_t numInputTensors;
    uint32_t numOutputTensors;
    cudlaModuleTensorDescriptor *inputTensorDesc;
    cudlaModuleTensorDescriptor *outputTensorDesc;
} cudlaModuleAttribute;

typedef union cudlaDevAttribute_t {
    uint8_t unifiedAddressingSupported;
    uint32_t deviceVersion;
} cudlaDevAttribute;

typedef struct CudlaFence {
    void *fence; /* the address of an NvSciSyncFence */
    cudlaFenceType type;
} CudlaFence;

typedef struct cudlaWaitEvents {
    const CudlaFence *preFences;
    uint32_t numEvents;
} cudlaWaitEvents;

typedef struct cudlaSignalEvents {
    uint64_t *const *devPtrs; /* from cudlaImportExternalSemaphore() */
    CudlaFence *eofFences;    /* one for each of devPtrs; the submission fills them in */
    uint32_t numEvents;
} cudlaSignalEvents;

/* The tensor arrays hold registered addresses, never CUDA or CPU pointers. */
typedef struct cudlaTask_t {
    cudlaModule moduleHandle;
    uint64_t *const *outputTensor;
    uint32_t numOutputTensors;
    uint32_t numInputTensors;
    const uint64_t *const *inputTensor;
    const cudlaWaitEvents *waitEvents; /* standalone mode only, else NULL */
    cudlaSignalEvents *signalEvents;   /* likewise */
} cudlaTask;

/* The version is major * 1000000 + minor * 1000 + patch. */
cudlaStatus cudlaGetVersion(uint64_t *version);
cudlaStatus cudlaDeviceGetCount(uint64_t *pNumDevices);

/* Hybrid mode needs a current CUDA context. */
cudlaStatus cudlaCreateDevice(uint64_t device, cudlaDevHandle *devHandle, uint32_t flags);
cudlaStatus cudlaDeviceGetAttribute(cudlaDevHandle devHandle, cudlaDevAttributeType attrib,
                                    cudlaDevAttribute *pAttribute);
cudlaStatus cudlaSetTaskTimeoutInMs(cudlaDevHandle devHandle, uint32_t timeout);
/* Does not wait for tasks. */
cudlaStatus cudlaDestroyDevice(cudlaDevHandle devHandle);

/* A handle loads one module in its lifetime. */
cudlaStatus cudlaModuleLoadFromMemory(cudlaDevHandle devHandle, const uint8_t *pModule,
                                      size_t moduleSize, cudlaModule *hModule, uint32_t flags);
cudlaStatus cudlaModuleGetAttributes(cudlaModule hModule, cudlaModuleAttributeType attrType,
                                     cudlaModuleAttribute *attribute);
cudlaStatus cudlaModuleUnload(cudlaModule hModule, uint32_t flags);

/* Hybrid mode. `ptr` is CUDA memory, aligned to 32 bytes. */
cudlaStatus cudlaMemRegister(cudlaDevHandle devHandle, const uint64_t *ptr, size_t size,
                             uint64_t **devPtr, uint32_t flags);

/* Standalone mode. `attrList` is an NvSciSyncAttrList, cast. */
cudlaStatus cudlaImportExternalMemory(cudlaDevHandle devHandle,
                                      const cudlaExternalMemoryHandleDesc *desc, uint64_t **devPtr,
                                      uint32_t flags);
cudlaStatus cudlaGetNvSciSyncAttributes(uint64_t *attrList, uint32_t flags);
cudlaStatus cudlaImportExternalSemaphore(cudlaDevHandle devHandle,
                                         const cudlaExternalSemaphoreHandleDesc *desc,
                                         uint64_t **devPtr, uint32_t flags);

/* Undoes a registration, or either kind of import. */
cudlaStatus cudlaMemUnregister(cudlaDevHandle devHandle, const uint64_t *devPtr);

/* Queues the tasks and returns. `stream` is a CUDA stream in hybrid mode, else NULL. */
cudlaStatus cudlaSubmitTask(cudlaDevHandle devHandle, const cudlaTask *ptrToTasks,
                            uint32_t numTasks, void *stream, uint32_t flags);
/* Does not wait either: synchronise first. */
cudlaStatus cudlaGetLastError(cudlaDevHandle devHandle);

#ifdef __cplusplus
}
#endif

#endif
