/*
 * The part of the CUDA runtime API that dlashim's fake has, for machines with no toolkit.
 * A toolkit's header later on the include path is used instead, unless DLASHIM_CUDA_SUBSET is set.
 */
#if defined(__has_include_next) && !defined(DLASHIM_CUDA_SUBSET)
#pragma GCC system_header
#if __has_include_next(<cuda_runtime_api.h>)
#include_next <cuda_runtime_api.h>
#define DLASHIM_FOUND_CUDA_RUNTIME_API_H
#endif
#endif

#if !defined(DLASHIM_FOUND_CUDA_RUNTIME_API_H) && !defined(DLASHIM_SUBSET_CUDA_RUNTIME_API_H)
#define DLASHIM_SUBSET_CUDA_RUNTIME_API_H

#include <limits.h>
#include <stddef.h>

#include "dlashim_cuda_subset.h"

#ifdef __cplusplus
#define DLASHIM_DEFAULT(value) = value
extern "C" {
#else
#define DLASHIM_DEFAULT(value)
#endif

#define CUDART_VERSION DLASHIM_CUDA_VERSION
#define CUDARTAPI
#define CUDART_CB

/* The symbols that have these prototypes. */
#if DLASHIM_CUDA_VERSION < 12000
#define cudaSignalExternalSemaphoresAsync cudaSignalExternalSemaphoresAsync_v2
#define cudaWaitExternalSemaphoresAsync cudaWaitExternalSemaphoresAsync_v2
#elif DLASHIM_CUDA_VERSION < 13000
#define cudaGetDeviceProperties cudaGetDeviceProperties_v2
#define cudaSignalExternalSemaphoresAsync cudaSignalExternalSemaphoresAsync_v2
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v2
#define cudaWaitExternalSemaphoresAsync cudaWaitExternalSemaphoresAsync_v2
#endif

typedef enum cudaError {
    cudaSuccess = 0,                               /* no error */
    cudaErrorInvalidValue = 1,                     /* an argument is not valid */
    cudaErrorMemoryAllocation = 2,                 /* memory ran out */
    cudaErrorInitializationError = 3,              /* CUDA has not been started */
    cudaErrorCudartUnloading = 4,                  /* CUDA is closing down */
    cudaErrorProfilerDisabled = 5,                 /* another tool has the profiler */
    cudaErrorProfilerNotInitialized = 6,           /* the profiler is not set up */
    cudaErrorProfilerAlreadyStarted = 7,           /* the profiler is on already */
    cudaErrorProfilerAlreadyStopped = 8,           /* the profiler is off already */
    cudaErrorInvalidConfiguration = 9,             /* the launch has a bad shape */
    cudaErrorInvalidPitchValue = 12,               /* a pitch is not valid */
    cudaErrorInvalidSymbol = 13,                   /* there is no such variable */
    cudaErrorInvalidHostPointer = 16,              /* a host pointer is bad */
    cudaErrorInvalidDevicePointer = 17,            /* a device pointer is bad */
    cudaErrorInvalidTexture = 18,                  /* a texture is bad */
    cudaErrorInvalidTextureBinding = 19,           /* a texture is bound wrongly */
    cudaErrorInvalidChannelDescriptor = 20,        /* a channel format is bad */
    cudaErrorInvalidMemcpyDirection = 21,          /* no such direction of copy */
    cudaErrorAddressOfConstant = 22,               /* a constant has no address */
    cudaErrorTextureFetchFailed = 23,              /* a texture could not be read */
    cudaErrorTextureNotBound = 24,                 /* a texture is not bound */
    cudaErrorSynchronizationError = 25,            /* a wait went wrong */
    cudaErrorInvalidFilterSetting = 26,            /* a texture's filter is bad */
    cudaErrorInvalidNormSetting = 27,              /* a texture cannot be scaled */
    cudaErrorMixedDeviceExecution = 28,            /* emulation was mixed in */
    cudaErrorNotYetImplemented = 31,               /* this is not written yet */
    cudaErrorMemoryValueTooLarge = 32,             /* a value is too large */
    cudaErrorStubLibrary = 34,                     /* the driver is a link stub */
    cudaErrorInsufficientDriver = 35,              /* the driver is absent or too old */
    cudaErrorCallRequiresNewerDriver = 36,         /* the call needs a later driver */
    cudaErrorInvalidSurface = 37,                  /* a surface is bad */
    cudaErrorDuplicateVariableName = 43,           /* two variables share a name */
    cudaErrorDuplicateTextureName = 44,            /* two textures share a name */
    cudaErrorDuplicateSurfaceName = 45,            /* two surfaces share a name */
    cudaErrorDevicesUnavailable = 46,              /* no GPU is free */
    cudaErrorIncompatibleDriverContext = 49,       /* the context does not suit */
    cudaErrorMissingConfiguration = 52,            /* the launch has no shape */
    cudaErrorPriorLaunchFailure = 53,              /* an earlier launch failed */
    cudaErrorLaunchMaxDepthExceeded = 65,          /* launches nest too deeply */
    cudaErrorLaunchFileScopedTex = 66,             /* a child uses a static texture */
    cudaErrorLaunchFileScopedSurf = 67,            /* a child uses a static surface */
    cudaErrorSyncDepthExceeded = 68,               /* waits nest too deeply */
    cudaErrorLaunchPendingCountExceeded = 69,      /* too many launches are queued */
    cudaErrorInvalidDeviceFunction = 98,           /* there is no such kernel */
    cudaErrorNoDevice = 100,                       /* there is no GPU */
    cudaErrorInvalidDevice = 101,                  /* there is no such GPU */
    cudaErrorDeviceNotLicensed = 102,              /* the GPU has no licence */
    cudaErrorSoftwareValidityNotEstablished = 103, /* a self-test failed */
    cudaErrorStartupFailure = 127,                 /* the runtime could not start */
    cudaErrorInvalidKernelImage = 200,             /* the device code is damaged */
    cudaErrorDeviceUninitialized = 201,            /* no live context is current */
    cudaErrorMapBufferObjectFailed = 205,          /* mapping failed */
    cudaErrorUnmapBufferObjectFailed = 206,        /* unmapping failed */
    cudaErrorArrayIsMapped = 207,                  /* the array is still mapped */
    cudaErrorAlreadyMapped = 208,                  /* mapped already */
    cudaErrorNoKernelImageForDevice = 209,         /* no code suits this GPU */
    cudaErrorAlreadyAcquired = 210,                /* taken already */
    cudaErrorNotMapped = 211,                      /* not mapped */
    cudaErrorNotMappedAsArray = 212,               /* mapped, but not as an array */
    cudaErrorNotMappedAsPointer = 213,             /* mapped, but not as a pointer */
    cudaErrorECCUncorrectable = 214,               /* memory is corrupt */
    cudaErrorUnsupportedLimit = 215,               /* the GPU has no such limit */
    cudaErrorDeviceAlreadyInUse = 216,             /* another thread has the GPU */
    cudaErrorPeerAccessUnsupported = 217,          /* the GPUs cannot share memory */
    cudaErrorInvalidPtx = 218,                     /* the PTX is not valid */
    cudaErrorInvalidGraphicsContext = 219,         /* the graphics context is bad */
    cudaErrorNvlinkUncorrectable = 220,            /* a link between GPUs failed */
    cudaErrorJitCompilerNotFound = 221,            /* there is no PTX compiler */
    cudaErrorUnsupportedPtxVersion = 222,          /* the PTX is too new */
    cudaErrorJitCompilationDisabled = 223,         /* compiling PTX is turned off */
    cudaErrorUnsupportedExecAffinity = 224,        /* no such affinity */
    cudaErrorUnsupportedDevSideSync = 225,         /* a kernel may not wait here */
    cudaErrorContained = 226,                      /* a fault was contained */
    cudaErrorInvalidSource = 300,                  /* the kernel's source is bad */
    cudaErrorFileNotFound = 301,                   /* there is no such file */
    cudaErrorSharedObjectSymbolNotFound = 302,     /* a library lacks a symbol */
    cudaErrorSharedObjectInitFailed = 303,         /* a library could not start */
    cudaErrorOperatingSystem = 304,                /* a system call failed */
    cudaErrorInvalidResourceHandle = 400,          /* a handle is not valid */
    cudaErrorIllegalState = 401,                   /* the object is in the wrong state */
    cudaErrorLossyQuery = 402,                     /* the answer would lose data */
    cudaErrorSymbolNotFound = 500,                 /* there is no such name or address */
    cudaErrorNotReady = 600,                       /* the work has not ended */
    cudaErrorIllegalAddress = 700,                 /* a kernel used a bad address */
    cudaErrorLaunchOutOfResources = 701,           /* the launch needs too much */
    cudaErrorLaunchTimeout = 702,                  /* a kernel ran for too long */
    cudaErrorLaunchIncompatibleTexturing = 703,    /* the texturing does not suit */
    cudaErrorPeerAccessAlreadyEnabled = 704,       /* peer access is on already */
    cudaErrorPeerAccessNotEnabled = 705,           /* peer access is off */
    cudaErrorSetOnActiveProcess = 708,             /* the context has started already */
    cudaErrorContextIsDestroyed = 709,             /* the context is gone */
    cudaErrorAssert = 710,                         /* a kernel's assertion failed */
    cudaErrorTooManyPeers = 711,                   /* there are too many peers */
    cudaErrorHostMemoryAlreadyRegistered = 712,    /* pinned already */
    cudaErrorHostMemoryNotRegistered = 713,        /* not pinned */
    cudaErrorHardwareStackError = 714,             /* a kernel's stack overflowed */
    cudaErrorIllegalInstruction = 715,             /* a kernel had a bad instruction */
    cudaErrorMisalignedAddress = 716,              /* a kernel's access was misaligned */
    cudaErrorInvalidAddressSpace = 717,            /* a kernel used the wrong space */
    cudaErrorInvalidPc = 718,                      /* a kernel jumped astray */
    cudaErrorLaunchFailure = 719,                  /* a kernel failed */
    cudaErrorCooperativeLaunchTooLarge = 720,      /* too many blocks to cooperate */
    cudaErrorTensorMemoryLeak = 721,               /* a kernel kept tensor memory */
    cudaErrorNotPermitted = 800,                   /* the call is not allowed here */
    cudaErrorNotSupported = 801,                   /* the call is not supported */
    cudaErrorSystemNotReady = 802,                 /* the system has not started */
    cudaErrorSystemDriverMismatch = 803,           /* the drivers do not match */
    cudaErrorCompatNotSupportedOnDevice = 804,     /* this driver needs another GPU */
    cudaErrorMpsConnectionFailed = 805,            /* MPS cannot be reached */
    cudaErrorMpsRpcFailure = 806,                  /* a call to MPS failed */
    cudaErrorMpsServerNotReady = 807,              /* MPS has not started */
    cudaErrorMpsMaxClientsReached = 808,           /* MPS has too many clients */
    cudaErrorMpsMaxConnectionsReached = 809,       /* MPS has too many connections */
    cudaErrorMpsClientTerminated = 810,            /* MPS ended this client */
    cudaErrorCdpNotSupported = 811,                /* kernels may not launch kernels */
    cudaErrorCdpVersionMismatch = 812,             /* nested launches do not match */
    cudaErrorStreamCaptureUnsupported = 900,       /* not allowed during capture */
    cudaErrorStreamCaptureInvalidated = 901,       /* the capture was spoiled */
    cudaErrorStreamCaptureMerge = 902,             /* it would merge two captures */
    cudaErrorStreamCaptureUnmatched = 903,         /* the capture began elsewhere */
    cudaErrorStreamCaptureUnjoined = 904,          /* a forked stream is not joined */
    cudaErrorStreamCaptureIsolation = 905,         /* it would leave the capture */
    cudaErrorStreamCaptureImplicit = 906,          /* it would wait for a capture */
    cudaErrorCapturedEvent = 907,                  /* the event is part of a capture */
    cudaErrorStreamCaptureWrongThread = 908,       /* another thread is capturing */
    cudaErrorTimeout = 909,                        /* the wait would never end */
    cudaErrorGraphExecUpdateFailure = 910,         /* the graph cannot be updated */
    cudaErrorExternalDevice = 911,                 /* a DLA task failed */
    cudaErrorInvalidClusterSize = 912,             /* the cluster has a bad size */
    cudaErrorFunctionNotLoaded = 913,              /* the kernel is not loaded */
    cudaErrorInvalidResourceType = 914,            /* no such kind of resource */
    cudaErrorInvalidResourceConfiguration = 915,   /* the resources do not suit */
    cudaErrorUnknown = 999                         /* an unknown error */
} cudaError_t;

typedef struct CUevent_st *cudaEvent_t;
typedef struct CUexternalMemory_st *cudaExternalMemory_t;
typedef struct CUexternalSemaphore_st *cudaExternalSemaphore_t;
typedef struct CUfunc_st *cudaFunction_t;
typedef struct CUkern_st *cudaKernel_t;
typedef struct cudaLaunchAttribute_st cudaLaunchAttribute;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef struct cudaGraphEdgeData_st cudaGraphEdgeData;
typedef struct CUmemPoolHandle_st *cudaMemPool_t;
typedef struct CUstream_st *cudaStream_t;
typedef void (*cudaHostFn_t)(void *userData);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void *userData);

#ifndef CU_UUID_HAS_BEEN_DEFINED
#define CU_UUID_HAS_BEEN_DEFINED
typedef struct CUuuid_st {
    char bytes[16];
} CUuuid;
#endif
typedef struct CUuuid_st cudaUUID_t;

typedef struct dim3 {
    unsigned int x, y, z;
#ifdef __cplusplus
    dim3(unsigned int vx = 1, unsigned int vy = 1, unsigned int vz = 1) : x(vx), y(vy), z(vz)
    {
    }
#endif
} dim3;

#define cudaStreamLegacy ((cudaStream_t)0x1)
#define cudaStreamPerThread ((cudaStream_t)0x2)
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaEventInterprocess 4
#define cudaEventRecordDefault 0
#define cudaEventRecordExternal 1
#define cudaEventWaitDefault 0
#define cudaEventWaitExternal 1
#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceScheduleMask 7
#define cudaDeviceMapHost 8
#define cudaDeviceLmemResizeToMax 16
#define cudaCpuDeviceId (-1)
#define cudaInvalidDeviceId (-2)
#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaHostRegisterReadOnly 8
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4
#define cudaNvSciSyncAttrSignal 1
#define cudaNvSciSyncAttrWait 2

enum cudaMemcpyKind {
    cudaMemcpyHostToHost = 0,
    cudaMemcpyHostToDevice = 1,
    cudaMemcpyDeviceToHost = 2,
    cudaMemcpyDeviceToDevice = 3,
    cudaMemcpyDefault = 4
};

enum cudaDeviceAttr {
    cudaDevAttrMaxThreadsPerBlock = 1,
    cudaDevAttrMaxBlockDimX = 2,
    cudaDevAttrMaxBlockDimY = 3,
    cudaDevAttrMaxBlockDimZ = 4,
    cudaDevAttrMaxGridDimX = 5,
    cudaDevAttrMaxGridDimY = 6,
    cudaDevAttrMaxGridDimZ = 7,
    cudaDevAttrMaxSharedMemoryPerBlock = 8,
    cudaDevAttrTotalConstantMemory = 9,
    cudaDevAttrWarpSize = 10,
    cudaDevAttrMaxPitch = 11,
    cudaDevAttrMaxRegistersPerBlock = 12,
    cudaDevAttrClockRate = 13,
    cudaDevAttrTextureAlignment = 14,
    cudaDevAttrGpuOverlap = 15,
    cudaDevAttrMultiProcessorCount = 16,
    cudaDevAttrKernelExecTimeout = 17,
    cudaDevAttrIntegrated = 18,
    cudaDevAttrCanMapHostMemory = 19,
    cudaDevAttrComputeMode = 20,
    cudaDevAttrMaxTexture1DWidth = 21,
    cudaDevAttrMaxTexture2DWidth = 22,
    cudaDevAttrMaxTexture2DHeight = 23,
    cudaDevAttrMaxTexture3DWidth = 24,
    cudaDevAttrMaxTexture3DHeight = 25,
    cudaDevAttrMaxTexture3DDepth = 26,
    cudaDevAttrMaxTexture2DLayeredWidth = 27,
    cudaDevAttrMaxTexture2DLayeredHeight = 28,
    cudaDevAttrMaxTexture2DLayeredLayers = 29,
    cudaDevAttrSurfaceAlignment = 30,
    cudaDevAttrConcurrentKernels = 31,
    cudaDevAttrEccEnabled = 32,
    cudaDevAttrPciBusId = 33,
    cudaDevAttrPciDeviceId = 34,
    cudaDevAttrTccDriver = 35,
    cudaDevAttrMemoryClockRate = 36,
    cudaDevAttrGlobalMemoryBusWidth = 37,
    cudaDevAttrL2CacheSize = 38,
    cudaDevAttrMaxThreadsPerMultiProcessor = 39,
    cudaDevAttrAsyncEngineCount = 40,
    cudaDevAttrUnifiedAddressing = 41,
    cudaDevAttrMaxTexture1DLayeredWidth = 42,
    cudaDevAttrMaxTexture1DLayeredLayers = 43,
    cudaDevAttrMaxTexture2DGatherWidth = 45,
    cudaDevAttrMaxTexture2DGatherHeight = 46,
    cudaDevAttrMaxTexture3DWidthAlt = 47,
    cudaDevAttrMaxTexture3DHeightAlt = 48,
    cudaDevAttrMaxTexture3DDepthAlt = 49,
    cudaDevAttrPciDomainId = 50,
    cudaDevAttrTexturePitchAlignment = 51,
    cudaDevAttrMaxTextureCubemapWidth = 52,
    cudaDevAttrMaxTextureCubemapLayeredWidth = 53,
    cudaDevAttrMaxTextureCubemapLayeredLayers = 54,
    cudaDevAttrMaxSurface1DWidth = 55,
    cudaDevAttrMaxSurface2DWidth = 56,
    cudaDevAttrMaxSurface2DHeight = 57,
    cudaDevAttrMaxSurface3DWidth = 58,
    cudaDevAttrMaxSurface3DHeight = 59,
    cudaDevAttrMaxSurface3DDepth = 60,
    cudaDevAttrMaxSurface1DLayeredWidth = 61,
    cudaDevAttrMaxSurface1DLayeredLayers = 62,
    cudaDevAttrMaxSurface2DLayeredWidth = 63,
    cudaDevAttrMaxSurface2DLayeredHeight = 64,
    cudaDevAttrMaxSurface2DLayeredLayers = 65,
    cudaDevAttrMaxSurfaceCubemapWidth = 66,
    cudaDevAttrMaxSurfaceCubemapLayeredWidth = 67,
    cudaDevAttrMaxSurfaceCubemapLayeredLayers = 68,
    cudaDevAttrMaxTexture1DLinearWidth = 69,
    cudaDevAttrMaxTexture2DLinearWidth = 70,
    cudaDevAttrMaxTexture2DLinearHeight = 71,
    cudaDevAttrMaxTexture2DLinearPitch = 72,
    cudaDevAttrMaxTexture2DMipmappedWidth = 73,
    cudaDevAttrMaxTexture2DMipmappedHeight = 74,
    cudaDevAttrComputeCapabilityMajor = 75,
    cudaDevAttrComputeCapabilityMinor = 76,
    cudaDevAttrMaxTexture1DMipmappedWidth = 77,
    cudaDevAttrStreamPrioritiesSupported = 78,
    cudaDevAttrGlobalL1CacheSupported = 79,
    cudaDevAttrLocalL1CacheSupported = 80,
    cudaDevAttrMaxSharedMemoryPerMultiprocessor = 81,
    cudaDevAttrMaxRegistersPerMultiprocessor = 82,
    cudaDevAttrManagedMemory = 83,
    cudaDevAttrIsMultiGpuBoard = 84,
    cudaDevAttrMultiGpuBoardGroupID = 85,
    cudaDevAttrHostNativeAtomicSupported = 86,
    cudaDevAttrSingleToDoublePrecisionPerfRatio = 87,
    cudaDevAttrPageableMemoryAccess = 88,
    cudaDevAttrConcurrentManagedAccess = 89,
    cudaDevAttrComputePreemptionSupported = 90,
    cudaDevAttrCanUseHostPointerForRegisteredMem = 91,
    cudaDevAttrCooperativeLaunch = 95,
    cudaDevAttrMaxSharedMemoryPerBlockOptin = 97,
    cudaDevAttrCanFlushRemoteWrites = 98,
    cudaDevAttrHostRegisterSupported = 99,
    cudaDevAttrPageableMemoryAccessUsesHostPageTables = 100,
    cudaDevAttrDirectManagedMemAccessFromHost = 101,
    cudaDevAttrMaxBlocksPerMultiprocessor = 106,
    cudaDevAttrMaxPersistingL2CacheSize = 108,
    cudaDevAttrMaxAccessPolicyWindowSize = 109,
    cudaDevAttrReservedSharedMemoryPerBlock = 111,
    cudaDevAttrSparseCudaArraySupported = 112,
    cudaDevAttrHostRegisterReadOnlySupported = 113,
    cudaDevAttrTimelineSemaphoreInteropSupported = 114,
    cudaDevAttrMemoryPoolsSupported = 115,
    cudaDevAttrGPUDirectRDMASupported = 116,
    cudaDevAttrGPUDirectRDMAFlushWritesOptions = 117,
    cudaDevAttrGPUDirectRDMAWritesOrdering = 118,
    cudaDevAttrMemoryPoolSupportedHandleTypes = 119,
    cudaDevAttrClusterLaunch = 120,
    cudaDevAttrDeferredMappingCudaArraySupported = 121,
    cudaDevAttrIpcEventSupport = 125,
    cudaDevAttrMemSyncDomainCount = 126,
    cudaDevAttrNumaConfig = 130,
    cudaDevAttrNumaId = 131,
    cudaDevAttrMpsEnabled = 133,
    cudaDevAttrHostNumaId = 134,
    cudaDevAttrD3D12CigSupported = 135,
    cudaDevAttrVulkanCigSupported = 138,
    cudaDevAttrGpuPciDeviceId = 139,
    cudaDevAttrGpuPciSubsystemId = 140,
    cudaDevAttrHostNumaMemoryPoolsSupported = 142,
    cudaDevAttrHostNumaMultinodeIpcSupported = 143,
    cudaDevAttrHostMemoryPoolsSupported = 144,
    cudaDevAttrOnlyPartialHostNativeAtomicSupported = 147
};

enum cudaComputeMode {
    cudaComputeModeDefault = 0,
    cudaComputeModeExclusive = 1,
    cudaComputeModeProhibited = 2,
    cudaComputeModeExclusiveProcess = 3
};

enum cudaLimit {
    cudaLimitStackSize = 0,
    cudaLimitPrintfFifoSize = 1,
    cudaLimitMallocHeapSize = 2,
    cudaLimitDevRuntimeSyncDepth = 3,
    cudaLimitDevRuntimePendingLaunchCount = 4,
    cudaLimitMaxL2FetchGranularity = 5,
    cudaLimitPersistingL2CacheSize = 6
};

enum cudaFuncCache {
    cudaFuncCachePreferNone = 0,
    cudaFuncCachePreferShared = 1,
    cudaFuncCachePreferL1 = 2,
    cudaFuncCachePreferEqual = 3
};

enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
    cudaFuncAttributePreferredSharedMemoryCarveout = 9
};

enum cudaMemoryType {
    cudaMemoryTypeUnregistered = 0,
    cudaMemoryTypeHost = 1,
    cudaMemoryTypeDevice = 2,
    cudaMemoryTypeManaged = 3
};

enum cudaMemPoolAttr {
    cudaMemPoolReuseFollowEventDependencies = 1,
    cudaMemPoolReuseAllowOpportunistic = 2,
    cudaMemPoolReuseAllowInternalDependencies = 3,
    cudaMemPoolAttrReleaseThreshold = 4,
    cudaMemPoolAttrReservedMemCurrent = 5,
    cudaMemPoolAttrReservedMemHigh = 6,
    cudaMemPoolAttrUsedMemCurrent = 7,
    cudaMemPoolAttrUsedMemHigh = 8
};

enum cudaMemAllocationType {
    cudaMemAllocationTypePinned = 1
};

enum cudaMemAllocationHandleType {
    cudaMemHandleTypeNone = 0
};

enum cudaMemLocationType {
    cudaMemLocationTypeDevice = 1,
    cudaMemLocationTypeHost = 2
};

enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1,
    cudaMemAdviseUnsetReadMostly = 2,
    cudaMemAdviseSetPreferredLocation = 3,
    cudaMemAdviseUnsetPreferredLocation = 4,
    cudaMemAdviseSetAccessedBy = 5,
    cudaMemAdviseUnsetAccessedBy = 6
};

enum cudaGraphNodeType {
    cudaGraphNodeTypeKernel = 0,
    cudaGraphNodeTypeMemcpy = 1,
    cudaGraphNodeTypeMemset = 2,
    cudaGraphNodeTypeHost = 3,
    cudaGraphNodeTypeWaitEvent = 6,
    cudaGraphNodeTypeEventRecord = 7,
    cudaGraphNodeTypeMemAlloc = 10,
    cudaGraphNodeTypeMemFree = 11
};

enum cudaDriverEntryPointQueryResult {
    cudaDriverEntryPointSuccess = 0,
    cudaDriverEntryPointSymbolNotFound = 1,
    cudaDriverEntryPointVersionNotSufficent = 2
};

enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal = 0,
    cudaStreamCaptureModeThreadLocal = 1,
    cudaStreamCaptureModeRelaxed = 2
};

enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone = 0,
    cudaStreamCaptureStatusActive = 1,
    cudaStreamCaptureStatusInvalidated = 2
};

enum cudaExternalMemoryHandleType {
    cudaExternalMemoryHandleTypeNvSciBuf = 8
};

enum cudaExternalSemaphoreHandleType {
    cudaExternalSemaphoreHandleTypeNvSciSync = 6
};

struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    char luid[8];
    unsigned int luidDeviceNodeMask;
    size_t totalGlobalMem;
    size_t sharedMemPerBlock;
    int regsPerBlock;
    int warpSize;
    size_t memPitch;
    int maxThreadsPerBlock;
    int maxThreadsDim[3];
    int maxGridSize[3];
#if DLASHIM_CUDA_VERSION < 13000
    int clockRate;
#endif
    size_t totalConstMem;
    int major;
    int minor;
    size_t textureAlignment;
    size_t texturePitchAlignment;
#if DLASHIM_CUDA_VERSION < 13000
    int deviceOverlap;
#endif
    int multiProcessorCount;
#if DLASHIM_CUDA_VERSION < 13000
    int kernelExecTimeoutEnabled;
#endif
    int integrated;
    int canMapHostMemory;
#if DLASHIM_CUDA_VERSION < 13000
    int computeMode;
#endif
    int maxTexture1D;
    int maxTexture1DMipmap;
#if DLASHIM_CUDA_VERSION < 13000
    int maxTexture1DLinear;
#endif
    int maxTexture2D[2];
    int maxTexture2DMipmap[2];
    int maxTexture2DLinear[3];
    int maxTexture2DGather[2];
    int maxTexture3D[3];
    int maxTexture3DAlt[3];
    int maxTextureCubemap;
    int maxTexture1DLayered[2];
    int maxTexture2DLayered[3];
    int maxTextureCubemapLayered[2];
    int maxSurface1D;
    int maxSurface2D[2];
    int maxSurface3D[3];
    int maxSurface1DLayered[2];
    int maxSurface2DLayered[3];
    int maxSurfaceCubemap;
    int maxSurfaceCubemapLayered[2];
    size_t surfaceAlignment;
    int concurrentKernels;
    int ECCEnabled;
    int pciBusID;
    int pciDeviceID;
    int pciDomainID;
    int tccDriver;
    int asyncEngineCount;
    int unifiedAddressing;
#if DLASHIM_CUDA_VERSION < 13000
    int memoryClockRate;
#endif
    int memoryBusWidth;
    int l2CacheSize;
    int persistingL2CacheMaxSize;
    int maxThreadsPerMultiProcessor;
    int streamPrioritiesSupported;
    int globalL1CacheSupported;
    int localL1CacheSupported;
    size_t sharedMemPerMultiprocessor;
    int regsPerMultiprocessor;
    int managedMemory;
    int isMultiGpuBoard;
    int multiGpuBoardGroupID;
    int hostNativeAtomicSupported;
#if DLASHIM_CUDA_VERSION < 13000
    int singleToDoublePrecisionPerfRatio;
#endif
    int pageableMemoryAccess;
    int concurrentManagedAccess;
    int computePreemptionSupported;
    int canUseHostPointerForRegisteredMem;
    int cooperativeLaunch;
#if DLASHIM_CUDA_VERSION < 13000
    int cooperativeMultiDeviceLaunch;
#endif
    size_t sharedMemPerBlockOptin;
    int pageableMemoryAccessUsesHostPageTables;
    int directManagedMemAccessFromHost;
    int maxBlocksPerMultiProcessor;
    int accessPolicyMaxWindowSize;
    size_t reservedSharedMemPerBlock;
#if DLASHIM_CUDA_VERSION >= 12000
    int hostRegisterSupported;
    int sparseCudaArraySupported;
    int hostRegisterReadOnlySupported;
    int timelineSemaphoreInteropSupported;
    int memoryPoolsSupported;
    int gpuDirectRDMASupported;
    unsigned int gpuDirectRDMAFlushWritesOptions;
    int gpuDirectRDMAWritesOrdering;
    unsigned int memoryPoolSupportedHandleTypes;
    int deferredMappingCudaArraySupported;
    int ipcEventSupported;
    int clusterLaunch;
    int unifiedFunctionPointers;
#endif
#if DLASHIM_CUDA_VERSION >= 13000
    int deviceNumaConfig;
    int deviceNumaId;
    int mpsEnabled;
    int hostNumaId;
    unsigned int gpuPciDeviceID;
    unsigned int gpuPciSubsystemID;
    int hostNumaMultinodeIpcSupported;
    int reserved[56];
#elif DLASHIM_CUDA_VERSION >= 12000
    int reserved[63];
#endif
};

struct cudaPointerAttributes {
    enum cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
    long reserved[8]; /* CUDA 12 has none, so the fake leaves these alone */
};

struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA;
    int maxDynamicSharedSizeBytes, preferredShmemCarveout;
#if DLASHIM_CUDA_VERSION >= 12000
    int reserved[22];
#endif
};

typedef struct cudaLaunchConfig_st {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned int numAttrs;
} cudaLaunchConfig_t;

struct cudaMemLocation {
    enum cudaMemLocationType type;
    int id;
};

#define cudaArrayDefault 0x00
#define cudaArraySurfaceLoadStore 0x02
#define cudaArrayTextureGather 0x08

typedef struct cudaArray *cudaArray_t;
typedef const struct cudaArray *cudaArray_const_t;
typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
struct cudaResourceViewDesc; /* The fake takes no views. */

enum cudaChannelFormatKind {
    cudaChannelFormatKindSigned = 0,
    cudaChannelFormatKindUnsigned = 1,
    cudaChannelFormatKindFloat = 2,
    cudaChannelFormatKindNone = 3
};

enum cudaResourceType {
    cudaResourceTypeArray = 0,
    cudaResourceTypeLinear = 2,
    cudaResourceTypePitch2D = 3
};

enum cudaTextureAddressMode {
    cudaAddressModeWrap = 0,
    cudaAddressModeClamp = 1,
    cudaAddressModeMirror = 2,
    cudaAddressModeBorder = 3
};

enum cudaTextureFilterMode {
    cudaFilterModePoint = 0,
    cudaFilterModeLinear = 1
};

enum cudaTextureReadMode {
    cudaReadModeElementType = 0,
    cudaReadModeNormalizedFloat = 1
};

struct cudaChannelFormatDesc {
    int x;
    int y;
    int z;
    int w;
    enum cudaChannelFormatKind f;
};

struct cudaResourceDesc {
    enum cudaResourceType resType;
    union {
        struct {
            cudaArray_t array;
        } array;
        struct {
            void *devPtr;
            struct cudaChannelFormatDesc desc;
            size_t sizeInBytes;
        } linear;
        struct {
            void *devPtr;
            struct cudaChannelFormatDesc desc;
            size_t width;
            size_t height;
            size_t pitchInBytes;
        } pitch2D;
#if DLASHIM_CUDA_VERSION >= 13000
        struct {
            int reserved[32];
        } reserved;
#endif
    } res;
#if DLASHIM_CUDA_VERSION >= 13000
    unsigned int flags;
#endif
};

struct cudaTextureDesc {
    enum cudaTextureAddressMode addressMode[3];
    enum cudaTextureFilterMode filterMode;
    enum cudaTextureReadMode readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned int maxAnisotropy;
    enum cudaTextureFilterMode mipmapFilterMode;
    float mipmapLevelBias;
    float minMipmapLevelClamp;
    float maxMipmapLevelClamp;
    int disableTrilinearOptimization;
#if DLASHIM_CUDA_VERSION >= 12000
    int seamlessCubemap;
#endif
};

struct cudaMemPoolProps {
    enum cudaMemAllocationType allocType;
    enum cudaMemAllocationHandleType handleTypes;
    struct cudaMemLocation location;
    void *win32SecurityAttributes;
    size_t maxSize;
    unsigned short usage;
    unsigned char reserved[54];
};

/* In CUDA 12 the first three end at `flags`. The fake reads no further. */
struct cudaExternalMemoryHandleDesc {
    enum cudaExternalMemoryHandleType type;
    union {
        int fd;
        struct {
            void *handle;
            const void *name;
        } win32;
        const void *nvSciBufObject;
    } handle;
    unsigned long long size;
    unsigned int flags;
    unsigned int reserved[16];
};

struct cudaExternalMemoryBufferDesc {
    unsigned long long offset;
    unsigned long long size;
    unsigned int flags;
    unsigned int reserved[16];
};

struct cudaExternalSemaphoreHandleDesc {
    enum cudaExternalSemaphoreHandleType type;
    union {
        int fd;
        struct {
            void *handle;
            const void *name;
        } win32;
        const void *nvSciSyncObj;
    } handle;
    unsigned int flags;
    unsigned int reserved[16];
};

struct cudaExternalSemaphoreSignalParams {
    struct {
        struct {
            unsigned long long value;
        } fence;
        union {
            void *fence; /* the address of an NvSciSyncFence */
            unsigned long long reserved;
        } nvSciSync;
        struct {
            unsigned long long key;
        } keyedMutex;
        unsigned int reserved[12];
    } params;
    unsigned int flags;
    unsigned int reserved[16];
};

struct cudaExternalSemaphoreWaitParams {
    struct {
        struct {
            unsigned long long value;
        } fence;
        union {
            void *fence; /* the address of an NvSciSyncFence */
            unsigned long long reserved;
        } nvSciSync;
        struct {
            unsigned long long key;
            unsigned int timeoutMs;
        } keyedMutex;
        unsigned int reserved[10];
    } params;
    unsigned int flags;
    unsigned int reserved[16];
};

const char *cudaGetErrorName(cudaError_t error);
const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError(void);
cudaError_t cudaPeekAtLastError(void);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaRuntimeGetVersion(int *version);
cudaError_t
cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned int version,
                                 unsigned long long flags,
                                 enum cudaDriverEntryPointQueryResult *found DLASHIM_DEFAULT(0));

cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device);
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device);
cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer);
cudaError_t cudaInitDevice(int device, unsigned int device_flags, unsigned int flags);
cudaError_t cudaGetDeviceFlags(unsigned int *flags);
cudaError_t cudaSetDeviceFlags(unsigned int flags);
cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit);
cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value);
cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *preference);
cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference);
cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
cudaError_t cudaDeviceSynchronize(void);
cudaError_t cudaDeviceReset(void);

cudaError_t cudaMalloc(void **memory, size_t size);
cudaError_t cudaMallocPitch(void **memory, size_t *pitch, size_t width, size_t rows);
cudaError_t cudaMallocManaged(void **memory, size_t size,
                              unsigned int flags DLASHIM_DEFAULT(cudaMemAttachGlobal));
cudaError_t cudaFree(void *memory);
cudaError_t cudaMallocHost(void **memory, size_t size);
cudaError_t cudaHostAlloc(void **memory, size_t size, unsigned int flags);
cudaError_t cudaFreeHost(void *memory);
cudaError_t cudaHostRegister(void *memory, size_t size, unsigned int flags);
cudaError_t cudaHostUnregister(void *memory);
cudaError_t cudaHostGetDevicePointer(void **memory, void *host, unsigned int flags);
cudaError_t cudaMemGetInfo(size_t *available, size_t *total);
cudaError_t cudaHostGetFlags(unsigned int *flags, void *host);
cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *memory);
#if DLASHIM_CUDA_VERSION < 13000
cudaError_t cudaMemAdvise(const void *memory, size_t size, enum cudaMemoryAdvise advice,
                          int device);
cudaError_t cudaMemPrefetchAsync(const void *memory, size_t size, int device,
                                 cudaStream_t stream DLASHIM_DEFAULT(0));
#else
cudaError_t cudaMemAdvise(const void *memory, size_t size, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location);
cudaError_t cudaMemPrefetchAsync(const void *memory, size_t size, struct cudaMemLocation location,
                                 unsigned int flags, cudaStream_t stream DLASHIM_DEFAULT(0));
#endif
cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *memory,
                                     size_t size DLASHIM_DEFAULT(0),
                                     unsigned int flags DLASHIM_DEFAULT(cudaMemAttachSingle));

cudaError_t cudaMallocAsync(void **memory, size_t size, cudaStream_t stream);
cudaError_t cudaMallocFromPoolAsync(void **memory, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream);
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream);
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device);
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device);
cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool);
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties);
cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool);
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
                                    void *value);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr attribute,
                                    void *value);
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t kept);

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaMemset(void *to, int value, size_t size);
cudaError_t cudaMemsetAsync(void *to, int value, size_t size,
                            cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t rows, enum cudaMemcpyKind kind);
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t rows, enum cudaMemcpyKind kind,
                              cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t rows);
cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t rows,
                              cudaStream_t stream DLASHIM_DEFAULT(0));

cudaError_t cudaGetSymbolAddress(void **memory, const void *symbol);
cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol);
cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size,
                               size_t offset DLASHIM_DEFAULT(0),
                               enum cudaMemcpyKind kind DLASHIM_DEFAULT(cudaMemcpyHostToDevice));
cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size,
                                 size_t offset DLASHIM_DEFAULT(0),
                                 enum cudaMemcpyKind kind DLASHIM_DEFAULT(cudaMemcpyDeviceToHost));
cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size,
                                    size_t offset, enum cudaMemcpyKind kind,
                                    cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                      enum cudaMemcpyKind kind,
                                      cudaStream_t stream DLASHIM_DEFAULT(0));

cudaError_t cudaStreamCreate(cudaStream_t *stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned int flags, int priority);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned int *flags);
cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority);
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id);
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device);
cudaError_t cudaStreamQuery(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned int flags DLASHIM_DEFAULT(0));
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned int flags);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data);

cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream DLASHIM_DEFAULT(0),
                                     unsigned int flags DLASHIM_DEFAULT(0));
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream);
cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                        size_t shared, cudaStream_t stream);
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *shape, const void *kernel,
                                void **arguments);
cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *kernel);
cudaError_t cudaGetKernel(cudaKernel_t *handle, const void *kernel);
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel);
cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value);
cudaError_t cudaFuncSetCacheConfig(const void *kernel, enum cudaFuncCache preference);
cudaError_t cudaFuncGetName(const char **name, const void *kernel);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                          int threads, size_t dynamic_shared);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *kernel,
                                                                   int threads,
                                                                   size_t dynamic_shared,
                                                                   unsigned int flags);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status);
#if DLASHIM_CUDA_VERSION < 12000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id);
#elif DLASHIM_CUDA_VERSION < 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id DLASHIM_DEFAULT(0),
                                     cudaGraph_t *graph DLASHIM_DEFAULT(0),
                                     const cudaGraphNode_t **nodes DLASHIM_DEFAULT(0),
                                     size_t *count DLASHIM_DEFAULT(0));
#else
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id DLASHIM_DEFAULT(0),
                                     cudaGraph_t *graph DLASHIM_DEFAULT(0),
                                     const cudaGraphNode_t **nodes DLASHIM_DEFAULT(0),
                                     const cudaGraphEdgeData **edges DLASHIM_DEFAULT(0),
                                     size_t *count DLASHIM_DEFAULT(0));
#endif
cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode);
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count);
cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, enum cudaGraphNodeType *type);
#if DLASHIM_CUDA_VERSION < 12000
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 cudaGraphNode_t *culprit, char *log, size_t log_size);
#else
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags DLASHIM_DEFAULT(0));
#endif
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags DLASHIM_DEFAULT(0));
cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind);
cudaError_t cudaGetChannelDesc(struct cudaChannelFormatDesc *format, cudaArray_const_t array);
cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *format,
                            size_t width, size_t height DLASHIM_DEFAULT(0),
                            unsigned int flags DLASHIM_DEFAULT(0));
cudaError_t cudaFreeArray(cudaArray_t array);
cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t size,
                              enum cudaMemcpyKind kind);
cudaError_t cudaMemcpyFromArray(void *to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                enum cudaMemcpyKind kind);
cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch,
                                size_t width, size_t rows, enum cudaMemcpyKind kind);
cudaError_t cudaMemcpy2DFromArray(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t rows, enum cudaMemcpyKind kind);
cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void *from,
                                     size_t pitch, size_t width, size_t rows,
                                     enum cudaMemcpyKind kind,
                                     cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaMemcpy2DFromArrayAsync(void *to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t rows,
                                       enum cudaMemcpyKind kind,
                                       cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture,
                                    const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *settings,
                                    const struct cudaResourceViewDesc *view);
cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture);
cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                    const struct cudaResourceDesc *resource);
cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface);

cudaError_t cudaImportExternalMemory(cudaExternalMemory_t *memory,
                                     const struct cudaExternalMemoryHandleDesc *desc);
cudaError_t cudaExternalMemoryGetMappedBuffer(void **mapped, cudaExternalMemory_t memory,
                                              const struct cudaExternalMemoryBufferDesc *desc);
cudaError_t cudaDestroyExternalMemory(cudaExternalMemory_t memory);
cudaError_t cudaDeviceGetNvSciSyncAttributes(void *list, int device, int flags);
cudaError_t cudaImportExternalSemaphore(cudaExternalSemaphore_t *semaphore,
                                        const struct cudaExternalSemaphoreHandleDesc *desc);
cudaError_t
cudaSignalExternalSemaphoresAsync(const cudaExternalSemaphore_t *semaphores,
                                  const struct cudaExternalSemaphoreSignalParams *params,
                                  unsigned int count, cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaWaitExternalSemaphoresAsync(const cudaExternalSemaphore_t *semaphores,
                                            const struct cudaExternalSemaphoreWaitParams *params,
                                            unsigned int count,
                                            cudaStream_t stream DLASHIM_DEFAULT(0));
cudaError_t cudaDestroyExternalSemaphore(cudaExternalSemaphore_t semaphore);

#ifdef __cplusplus
}
#endif

#if DLASHIM_CUDA_VERSION >= 12000
/*
 * Before CUDA 12, cudaGraphInstantiate took five arguments. Their number chooses the function.
 * The last three say what is wrong with a graph, and the fake finds nothing wrong with any.
 */
static inline unsigned long long
dlashim_graph_flags_11(cudaGraphNode_t *culprit, char *log, size_t log_size)
{
    if (culprit)
        *culprit = NULL;
    if (log && log_size)
        log[0] = '\0';
    return 0;
}
#define dlashim_graph_instantiate_11(executable, graph, culprit, log, log_size)                    \
    cudaGraphInstantiateWithFlags(executable, graph, dlashim_graph_flags_11(culprit, log, log_size))
#define DLASHIM_SIXTH(a, b, c, d, e, sixth, ...) sixth
#define cudaGraphInstantiate(...)                                                                  \
    DLASHIM_SIXTH(__VA_ARGS__, dlashim_graph_instantiate_11, cudaGraphInstantiate,                 \
                  cudaGraphInstantiate, cudaGraphInstantiate, 0)                                   \
    (__VA_ARGS__)
#endif

#undef DLASHIM_DEFAULT

#endif
