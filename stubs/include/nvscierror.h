/*
 * NvSci's statuses, declared by dlashim.
 * NVIDIA's header later on the include path is used instead, unless DLASHIM_NVSCI_SUBSET is set.
 */
#if defined(__has_include_next) && !defined(DLASHIM_NVSCI_SUBSET)
#pragma GCC system_header
#if __has_include_next(<nvscierror.h>)
#include_next <nvscierror.h>
#define DLASHIM_FOUND_NVSCIERROR_H
#endif
#endif

#if !defined(DLASHIM_FOUND_NVSCIERROR_H) && !defined(INCLUDED_NVSCI_ERROR_H)
#define INCLUDED_NVSCI_ERROR_H

typedef enum {
    NvSciError_Success = 0x0,
    NvSciError_Unknown = 0x1,
    NvSciError_NotImplemented = 0x10,
    NvSciError_NotSupported = 0x11,
    NvSciError_AccessDenied = 0x20,
    NvSciError_NotPermitted = 0x21,
    NvSciError_InvalidState = 0x22,
    NvSciError_InvalidOperation = 0x23,
    NvSciError_NotInitialized = 0x24,
    NvSciError_AlreadyInUse = 0x25,
    NvSciError_AlreadyDone = 0x26,
    NvSciError_NotYetAvailable = 0x27,
    NvSciError_NoLongerAvailable = 0x28,
    NvSciError_InsufficientMemory = 0x30,
    NvSciError_InsufficientResource = 0x31,
    NvSciError_ResourceError = 0x32,
    NvSciError_BadParameter = 0x100,
    NvSciError_BadAddress = 0x101,
    NvSciError_TooBig = 0x102,
    NvSciError_Overflow = 0x103,
    NvSciError_InconsistentData = 0x104,
    NvSciError_InsufficientData = 0x105,
    NvSciError_IndexOutOfRange = 0x106,
    NvSciError_ValueOutOfRange = 0x107,
    NvSciError_Revalidation_Success = 0x108,
    NvSciError_Timeout = 0x200,
    NvSciError_TryItAgain = 0x201,
    NvSciError_Busy = 0x202,
    NvSciError_InterruptedCall = 0x203,
    NvSciError_NoSuchDevice = 0x1000,
    NvSciError_NoSpace = 0x1001,
    NvSciError_NoSuchDevAddr = 0x1002,
    NvSciError_IO = 0x1003,
    NvSciError_InvalidIoctlNum = 0x1004,
    NvSciError_NoSuchEntry = 0x1100,
    NvSciError_BadFileDesc = 0x1101,
    NvSciError_CorruptedFileSys = 0x1102,
    NvSciError_FileExists = 0x1103,
    NvSciError_IsDirectory = 0x1104,
    NvSciError_ReadOnlyFileSys = 0x1105,
    NvSciError_TextFileBusy = 0x1106,
    NvSciError_FileNameTooLong = 0x1107,
    NvSciError_FileTooBig = 0x1108,
    NvSciError_TooManySymbolLinks = 0x1109,
    NvSciError_TooManyOpenFiles = 0x110a,
    NvSciError_FileTableOverflow = 0x110b,
    NvSciError_EndOfFile = 0x110c,
    NvSciError_ConnectionReset = 0x1200,
    NvSciError_AlreadyInProgress = 0x1201,
    NvSciError_NoData = 0x1202,
    NvSciError_NoDesiredMessage = 0x1203,
    NvSciError_MessageSize = 0x1204,
    NvSciError_NoRemote = 0x1205,
    NvSciError_NoSuchProcess = 0x2000,
    NvSciError_MutexNotRecoverable = 0x2100,
    NvSciError_LockOwnerDead = 0x2101,
    NvSciError_ResourceDeadlock = 0x2102,
    NvSciError_ReconciliationFailed = 0x10100,
    NvSciError_AttrListValidationFailed = 0x10101,
    NvSciError_ObjValidationFailed = 0x10102,
    NvSciError_CommonEnd = 0xffffff,
    NvSciError_NvSciBufUnknown = 0x1000000,
    NvSciError_NvSciBufEnd = 0x1ffffff,
    NvSciError_NvSciSyncUnknown = 0x2000000,
    NvSciError_UnsupportedConfig = 0x2000001,
    NvSciError_ClearedFence = 0x2000002,
    NvSciError_NvSciSyncEnd = 0x2ffffff
} NvSciError;

#endif
