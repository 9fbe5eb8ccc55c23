/* The one GPU, which describes itself as an Orin's, and the driver's own facts. */
#include "driver.h"

#include <string.h>

#include "header_tables.h"

DLS_EXPORT CUresult
cuDriverGetVersion(int *version)
{
    DLF_SCOPE int status = dlf_begin(__func__, DLF_CUDA);

    if (status || !version)
        return status ? status
                      : dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                                   "the argument is NULL; supply it");
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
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

static int
begin_on(const char *call, bool arguments, CUdevice device)
{
    int status = driver_begin(call, arguments);

    require_device(device, &status);
    return status;
}

DLS_EXPORT CUresult
cuDeviceGet(CUdevice *device, int ordinal)
{
    DLF_SCOPE int status = begin_on(__func__, device, ordinal);

    if (!status)
        *device = ordinal;
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetCount(int *count)
{
    DLF_SCOPE int status = driver_begin(__func__, count);

    if (!status)
        *count = 1;
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetName(char *name, int size, CUdevice device)
{
    DLF_SCOPE int status = begin_on(__func__, name && size > 0, device);

    if (!status)
        dls_format(name, (size_t)size, "dlashim fake GPU");
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    DLF_SCOPE int status = begin_on(__func__, uuid, device);

    if (!status)
        memcpy(uuid->bytes, "dlashim-fake-00", sizeof(uuid->bytes));
    return status;
}

DLS_EXPORT CUresult
cuDeviceTotalMem(size_t *size, CUdevice device)
{
    DLF_SCOPE int status = begin_on(__func__, size, device);

    if (!status)
        *size = DLF_MEMORY_TOTAL;
    return status;
}

DLS_EXPORT CUresult
cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    static const int values[] = {
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
        [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 16,
        [CU_DEVICE_ATTRIBUTE_INTEGRATED] = 1,
        [CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 8,
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = 7,
    };
    DLF_SCOPE int status = begin_on(__func__, value, device);

    if (status)
        return status;
    if ((size_t)attribute >= DLS_COUNT(values) || !values[attribute])
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNSUPPORTED,
                          "the fake GPU has no attribute %d; use cuda=real on a GPU",
                          (int)attribute);
    *value = values[attribute];
    return CUDA_SUCCESS;
}
