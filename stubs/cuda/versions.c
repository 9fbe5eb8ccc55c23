/* The other ABIs of the driver's names, and cuGetProcAddress, which chooses among them. */
#include "driver.h"

#include <string.h>

#include "header_tables.h"
#include "static_runtime.h"
#include "unsupported.h"

/* Clang cannot export from a DLL what it has already seen called. */
DLS_EXPORT CUresult cuGetProcAddress_v2(const char *name, void **function, int version,
                                        cuuint64_t flags, CUdriverProcAddressQueryResult *found);

/* This expands the header's macros, and so comes before the plain names are freed. */
#define X(name) {#name, 0, (dls_function)(name)},
static const struct entry {
    const char *name;
    int since;
    dls_function function;
} current[] = {DLF_DRIVER_FUNCTIONS(X)};
#undef X

#undef cuCtxDestroy
#undef cuCtxPopCurrent
#undef cuCtxPushCurrent
#undef cuDeviceGetUuid
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset
#undef cuEventDestroy
#undef cuEventElapsedTime
#undef cuGetProcAddress
#undef cuStreamBeginCapture
#undef cuStreamDestroy

#define OTHER_ABI(name, parameters)                                                                \
    DLS_EXPORT CUresult name parameters;                                                           \
    DLS_EXPORT CUresult name parameters

/* clang-format off */
OTHER_ABI(cuCtxDestroy, (CUcontext context)) { return cuCtxDestroy_v2(context); }
OTHER_ABI(cuCtxPopCurrent, (CUcontext *context)) { return cuCtxPopCurrent_v2(context); }
OTHER_ABI(cuCtxPushCurrent, (CUcontext context)) { return cuCtxPushCurrent_v2(context); }
OTHER_ABI(cuDeviceGetUuid, (CUuuid *id, CUdevice device)) { return cuDeviceGetUuid_v2(id, device); }
OTHER_ABI(cuDevicePrimaryCtxRelease, (CUdevice at)) { return cuDevicePrimaryCtxRelease_v2(at); }
OTHER_ABI(cuDevicePrimaryCtxReset, (CUdevice at)) { return cuDevicePrimaryCtxReset_v2(at); }
OTHER_ABI(cuEventDestroy, (CUevent event)) { return cuEventDestroy_v2(event); }
OTHER_ABI(cuStreamDestroy, (CUstream stream)) { return cuStreamDestroy_v2(stream); }
/* clang-format on */

OTHER_ABI(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end))
{
    return cuEventElapsedTime_v2(milliseconds, start, end);
}

OTHER_ABI(cuStreamBeginCapture, (CUstream stream))
{
    return cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

OTHER_ABI(cuCtxCreate_v2, (CUcontext * context, unsigned flags, CUdevice device))
{
    return cuCtxCreate_v4(context, NULL, flags, device);
}

OTHER_ABI(cuCtxCreate_v3,
          (CUcontext * context, void *affinities, int count, unsigned flags, CUdevice device))
{
    (void)affinities, (void)count;
    return cuCtxCreate_v4(context, NULL, flags, device);
}

OTHER_ABI(cuStreamGetCtx_v2, (CUstream stream, CUcontext *context, void **green_context))
{
    if (green_context)
        *green_context = NULL;
    return cuStreamGetCtx(stream, context);
}

/* The mode only says whether the thread that runs host functions spins or sleeps. */
OTHER_ABI(cuLaunchHostFunc_v2, (CUstream stream, CUhostFn function, void *data, unsigned mode))
{
    (void)mode;
    return cuLaunchHostFunc(stream, function, data);
}

/* These take a context, where NULL is the current one. */
static int
call_in(const char *call, CUcontext context, CUdevice *device)
{
    DLF_SCOPE int status = driver_begin(call, true);

    if (status || (context && (status = cuCtxPushCurrent_v2(context))))
        return status;
    status = strcmp(call, "cuCtxSynchronize") == 0 ? cuCtxSynchronize() : cuCtxGetDevice(device);
    if (context)
        cuCtxPopCurrent_v2(NULL);
    return status;
}

OTHER_ABI(cuCtxSynchronize_v2, (CUcontext context))
{
    return call_in("cuCtxSynchronize", context, NULL);
}

OTHER_ABI(cuCtxGetDevice_v2, (CUdevice * device, CUcontext context))
{
    return call_in("cuCtxGetDevice", context, device);
}

OTHER_ABI(cuGetProcAddress, (const char *name, void **function, int version, cuuint64_t flags))
{
    CUresult status = cuGetProcAddress_v2(name, function, version, flags, NULL);

    return status || *function ? status : CUDA_ERROR_NOT_FOUND;
}

/* Only NVIDIA's own runtime asks for these private tables. */
OTHER_ABI(cuGetExportTable, (const void **table, const CUuuid *id))
{
    static bool said;
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    (void)id;
    if (table)
        *table = NULL;
    if (!said)
        dlf_refuse(0, MSG_STATIC_RUNTIME,
                   "NVIDIA's own CUDA runtime is in this program, probably linked statically, and "
                   "cannot run on the fake driver; " DLF_STATIC_RUNTIME_CURE);
    said = true;
    return CUDA_ERROR_NOT_SUPPORTED;
}

#define LACKING(X)                                                                                 \
    X(cuLaunchKernel)                                                                              \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoad)                                                                                \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)
#define X(name) DLF_UNSUPPORTED(name, (int))
LACKING(X)
#undef X

#define ABI(name, since, symbol) {name, since, (dls_function)(symbol)},
#define X(name) ABI(#name, 0, name)
/* The names whose parameters depend on the version asked for, newest first. NULL is one we lack. */
/* clang-format off */
static const struct entry versioned[] = {
    ABI("cuCtxCreate", 12050, cuCtxCreate_v4)
    ABI("cuCtxCreate", 11040, cuCtxCreate_v3)
    ABI("cuCtxCreate", 3020, cuCtxCreate_v2)
    ABI("cuCtxCreate", 0, NULL)
    ABI("cuCtxGetDevice", 13000, cuCtxGetDevice_v2)
    ABI("cuCtxSynchronize", 13000, cuCtxSynchronize_v2)
    ABI("cuLaunchHostFunc", 13010, cuLaunchHostFunc_v2)
    ABI("cuStreamGetCtx", 12050, cuStreamGetCtx_v2)
    ABI("cuGetProcAddress", 12000, cuGetProcAddress_v2)
    ABI("cuGetProcAddress", 0, cuGetProcAddress)
    ABI("cuStreamBeginCapture", 10010, cuStreamBeginCapture_v2)
    ABI("cuStreamBeginCapture", 0, cuStreamBeginCapture)
    ABI("cuGetExportTable", 0, cuGetExportTable)
    LACKING(X)
};
/* clang-format on */
#undef X

static const struct entry *
find(const struct entry *entries, size_t count, const char *name, int version)
{
    for (; count--; entries++)
        if (version >= entries->since && strcmp(entries->name, name) == 0)
            return entries;
    return NULL;
}

DLS_EXPORT CUresult
cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                    CUdriverProcAddressQueryResult *found)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);

    if (status)
        return status;
    if (!name || !function || flags > 2)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "an argument is NULL, or the flags are unknown; correct it");

    const struct entry *entry = find(versioned, DLS_COUNT(versioned), name, version);
    /* Before CUDA 3.2, sizes and device pointers had 32 bits. */
    bool narrow = version < 3020 && strstr(name, "Mem") && strcmp(name, "cuMemFreeHost") != 0 &&
                  strcmp(name, "cuMemHostAlloc") != 0;

    if (!entry && !narrow)
        entry = find(current, DLS_COUNT(current), name, version);
    *function = entry ? (void *)(uintptr_t)entry->function : NULL;
    if (found)
        *found = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    if (!*function)
        dlf_say_as(DLASHIM_LOG_DEBUG, MSG_UNSUPPORTED,
                   "cuGetProcAddress: the fake CUDA does not have %s", name);
    return CUDA_SUCCESS;
}
