/* The one GPU, which describes itself as an Orin's, and the driver's own facts. */
#include "driver.h"

#include <string.h>

#include "header_tables.h"
#include "nvsci/objects.h"

DLS_EXPORT CUresult
cuDriverGetVersion(int *version)
{
    DLF_SCOPE int status = driver_begin_anywhere(__func__, version);

    if (!status)
        *version = CUDA_VERSION;
    return status;
}

static CUresult
describe(CUresult result, const char **text, bool in_words)
{
#define X(name, value, words) {name, #name, words},
    static const struct {
        CUresult result;
        const char *name, *words;
    } results[] = {DLF_DRIVER_STATUSES(X)};
#undef X

    if (!text)
        return CUDA_ERROR_INVALID_VALUE;
    *text = NULL;
    for (size_t i = 0; i < DLS_COUNT(results); i++)
        if (results[i].result == result)
            *text = in_words ? results[i].words : results[i].name;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Programs call these to report another failure, from a host function too. */
static CUresult
describe_unless_faulty(const char *call, CUresult result, const char **text, bool in_words)
{
    DLF_SCOPE int scope = dlf_begin(call, DLF_CONTROL);
    int fault = dlf_next_fault(call);

    return fault ? (CUresult)fault : describe(result, text, in_words);
}

DLS_EXPORT CUresult
cuGetErrorName(CUresult result, const char **name)
{
    return describe_unless_faulty(__func__, result, name, false);
}
DLS_EXPORT CUresult
cuGetErrorString(CUresult result, const char **text)
{
    return describe_unless_faulty(__func__, result, text, true);
}

DLS_EXPORT CUresult
cuDeviceGet(CUdevice *device, int ordinal)
{
    DLF_SCOPE int status = driver_begin_on(__func__, device, ordinal);

    if (!status)
        *device = ordinal;
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetCount(int *count)
{
    DLF_SCOPE int status = driver_begin_anywhere(__func__, count);

    require_started(&status);
    if (!status)
        *count = 1;
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetName(char *name, int size, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, name && size > 0, device);

    if (!status)
        dls_format(name, (size_t)size, "dlashim fake GPU");
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, uuid, device);

    if (!status)
        memcpy(uuid->bytes, NVSCI_GPU_UUID, sizeof(uuid->bytes));
    return status;
}

DLS_EXPORT CUresult
cuDeviceTotalMem(size_t *size, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, size, device);

    if (!status)
        *size = device_memory();
    return status;
}

DLS_EXPORT CUresult
cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, major && minor, device);

    if (!status && major && minor) {
        *major = device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
        *minor = device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    }
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetPCIBusId(char *text, int size, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, text && size > 0, device);

    if (!status)
        dls_format(text, (size_t)size, "0000:00:00.0");
    return status;
}

/* A GPU is not its own peer. */
DLS_EXPORT CUresult
cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    DLF_SCOPE int status = driver_begin_on(__func__, can, device);

    require_device(peer, &status);
    if (!status)
        *can = 0;
    return status;
}
