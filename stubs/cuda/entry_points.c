/* How programs find the driver's functions, and what those that the fake lacks say. */
#include "entry_points.h"

#include <string.h>

/* A driver serves programs that were built with any release of its own major version. */
#define NEWEST_VERSION (CUDA_VERSION / 1000 * 1000 + 999)

DLS_EXPORT int
dlf_cuda_lacks(const char *name, const char *successor)
{
    DLF_SCOPE int scope = dlf_begin(name, DLF_CONTROL);

    if (successor)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
                          "the fake CUDA does not have this version of the function; call %s",
                          successor);
    return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
                      "the fake CUDA does not have this function; avoid it here, or use "
                      "cuda=real on a GPU");
}

static CUdriverProcAddressQueryResult
find(const char *name, int version, const struct entry_point **found)
{
    CUdriverProcAddressQueryResult result = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;

    *found = NULL;
    for (const struct entry_point *entry = entry_points; entry->name; entry++) {
        if (strcmp(entry->name, name) != 0)
            continue;
        result = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (entry->since <= version)
            *found = entry;
    }
    return *found ? CU_GET_PROC_ADDRESS_SUCCESS : result;
}

DLS_EXPORT CUresult
cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                    CUdriverProcAddressQueryResult *found)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);
    const struct entry_point *entry;

    if (status)
        return status;
    if (!name || !function || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "an argument is NULL, or the flags are unknown; correct it");
    *function = NULL;
    /* Bindings ask for every function that they know, so the lack of one draws no error. */
    if (version > NEWEST_VERSION) {
        dlf_say_as(DLASHIM_LOG_DEBUG, MSG_UNSUPPORTED,
                   "cuGetProcAddress: version %d, asked for %s, is after the fake's", version,
                   name);
        return CUDA_ERROR_INVALID_VALUE;
    }

    CUdriverProcAddressQueryResult result = find(name, version, &entry);

    if (found)
        *found = result;
    if (!entry)
        dlf_say_as(DLASHIM_LOG_DEBUG, MSG_UNSUPPORTED, "cuGetProcAddress: CUDA %d has no %s",
                   version, name);
    else if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        *function = (void *)(uintptr_t)entry->per_thread_function;
    else
        *function = (void *)(uintptr_t)entry->function;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    CUresult status = cuGetProcAddress_v2(name, function, version, flags, NULL);

    return status || *function ? status : CUDA_ERROR_NOT_FOUND;
}
