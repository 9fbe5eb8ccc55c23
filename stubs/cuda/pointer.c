/* Questions about addresses. Programs ask to learn what one is, so "not mine" draws no message. */
#include "driver.h"

#include <string.h>

#define NO_DEVICE (-2)
#define MAY_READ 1
#define MAY_READ_AND_WRITE 3

static const struct dlf_range *
require_pinned(const void *host, int *status)
{
    const struct dlf_range *range = memory_at((uintptr_t)host);

    if (require_context(status) && !(range && dlf_is_pinned(range)))
        *status = dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                             "%p is not pinned memory; allocate or register it with CUDA", host);
    return *status ? NULL : range;
}

DLS_EXPORT CUresult
cuMemHostGetDevicePointer(CUdeviceptr *memory, void *host, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, memory && !flags);

    if (require_pinned(host, &status) && memory)
        *memory = (uintptr_t)host;
    return status;
}

DLS_EXPORT CUresult
cuMemHostGetFlags(unsigned int *flags, void *host)
{
    DLF_SCOPE int status = driver_begin(__func__, flags);
    const struct dlf_range *range = memory_at((uintptr_t)host);

    if (!status && range && range->type == DLF_MANAGED) {
        *flags = CU_MEMHOSTALLOC_DEVICEMAP;
        return CUDA_SUCCESS;
    }
    range = require_pinned(host, &status);
    /* With unified addresses, all pinned memory is mapped, and none says that it is portable. */
    if (range)
        *flags = (range->flags & ~CU_MEMHOSTALLOC_PORTABLE) | CU_MEMHOSTALLOC_DEVICEMAP;
    return status;
}

DLS_EXPORT CUresult
cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr memory)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    const struct dlf_range *range = memory_at(memory);

    /* The fake DLA asks this of all that is registered, also after another handle's task failed. */
    if (dlf_thread()->internal)
        require_context(&status);
    else
        require_healthy_context(&status);
    if (status)
        return status;
    if (!range)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = dlf_range_start(range);
    if (size)
        *size = range->block->size;
    return CUDA_SUCCESS;
}

/* How many bytes the attribute's value has, or 0 if there is no such attribute. */
static size_t
size_of(CUpointer_attribute attribute)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return 4;
    case CU_POINTER_ATTRIBUTE_CONTEXT:
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return 8;
    }
    return 0;
}

static bool
has_host_pointer(const struct dlf_range *range)
{
    return dlf_is_pinned(range) || range->type == DLF_MANAGED;
}

static uint64_t
value_for_known(const struct dlf_range *range, CUpointer_attribute attribute, uintptr_t address)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return range->pool ? 0 : (uintptr_t)range->context;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return dlf_is_pinned(range) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return address;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return has_host_pointer(range) ? address : 0;
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return range->synchronous;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return range->object.number;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return range->type == DLF_MANAGED;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return dlf_range_start(range);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return range->block->size;
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return true;
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
        return range->is_constant ? MAY_READ : MAY_READ_AND_WRITE;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return range->pool ? (uintptr_t)((struct dlf_object *)range->pool)->handle : 0;
    default:
        return 0;
    }
}

static uint64_t
value_for_unknown(CUpointer_attribute attribute, uintptr_t address)
{
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        return (uint64_t)NO_DEVICE;
    return attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER ? address : 0;
}

static int
get_attribute(void *to, CUpointer_attribute attribute, uintptr_t address)
{
    const struct dlf_range *range = memory_at(address);
    uint64_t wide =
        range ? value_for_known(range, attribute, address) : value_for_unknown(attribute, address);
    uint32_t narrow = (uint32_t)wide;

    if (!to || !size_of(attribute))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNSUPPORTED,
                          "the fake has no pointer attribute %d, or no place for its value; "
                          "correct it, or use cuda=real on a GPU",
                          (int)attribute);
    if (size_of(attribute) == sizeof(wide))
        memcpy(to, &wide, sizeof(wide));
    else
        memcpy(to, &narrow, sizeof(narrow));
    return 0;
}

DLS_EXPORT CUresult
cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr memory)
{
    DLF_SCOPE int status = driver_begin(__func__, value);
    const struct dlf_range *range = memory_at(memory);

    if (status)
        return status;
    if (!range || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !has_host_pointer(range)))
        return CUDA_ERROR_INVALID_VALUE;
    return get_attribute(value, attribute, memory);
}

/* Unlike the above, this has an answer for any address. */
DLS_EXPORT CUresult
cuPointerGetAttributes(unsigned int count, CUpointer_attribute *attributes, void **values,
                       CUdeviceptr memory)
{
    DLF_SCOPE int status = driver_begin(__func__, count && attributes && values);

    for (unsigned i = 0; i < count && attributes && values && !status; i++)
        status = get_attribute(values[i], attributes[i], memory);
    return status;
}

DLS_EXPORT CUresult
cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr memory)
{
    DLF_SCOPE int status =
        driver_begin(__func__, value && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    struct dlf_range *range = memory_at(memory);

    if (status || !value)
        return status;
    if (!range)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                          "%p is not live CUDA memory; pass some that is",
                          (void *)(uintptr_t)memory);
    range->synchronous = *(const unsigned *)value;
    return CUDA_SUCCESS;
}
