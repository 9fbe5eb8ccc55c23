/* Allocations, and questions about addresses. Device memory is host memory here. */
#include "driver.h"

#include <string.h>

#define ALIGNMENT 512

static int
allocate(const char *call, void *address, size_t size, enum dlf_memory_type type, bool arguments)
{
    DLF_SCOPE int status = driver_begin(call, address && size && arguments);
    const struct context *context = require_context(&status);

    if (!context || !address || (status = context_error(context)) ||
        (status = check_capture_mode()))
        return status;

    struct dlf_block *block = dlf_block_new(size, ALIGNMENT);

    if (block && dlf_range_add(block, type, context))
        memcpy(address, &block->bytes, sizeof(block->bytes));
    else
        status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    dlf_unref(block);
    return status;
}

DLS_EXPORT CUresult
cuMemAlloc(CUdeviceptr *memory, size_t size)
{
    return allocate(__func__, memory, size, DLF_DEVICE_MEMORY, true);
}
DLS_EXPORT CUresult
cuMemAllocManaged(CUdeviceptr *memory, size_t size, unsigned int flags)
{
    return allocate(__func__, memory, size, DLF_MANAGED,
                    flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
}
DLS_EXPORT CUresult
cuMemAllocHost(void **memory, size_t size)
{
    return allocate(__func__, memory, size, DLF_PINNED, true);
}
DLS_EXPORT CUresult
cuMemHostAlloc(void **memory, size_t size, unsigned int flags)
{
    return allocate(__func__, memory, size, DLF_PINNED, flags < 8);
}

DLS_EXPORT CUresult
cuMemHostRegister(void *memory, size_t size, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, memory && size && flags < 16);
    const struct context *context = require_context(&status);

    if (!context)
        return status;
    if (dlf_ranges_overlap((uintptr_t)memory, size))
        return dlf_refuse(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, MSG_ALREADY_REGISTERED,
                          "CUDA knows part of the memory at %p already; register it once", memory);

    struct dlf_block *block = dlf_create(DLF_PRIVATE, sizeof(*block), NULL);

    if (block) {
        block->bytes = memory;
        block->size = size;
    }
    if (!block || !dlf_range_add(block, DLF_HOST_REGISTERED, context))
        status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    dlf_unref(block);
    return status;
}

/* `types` has a bit for each kind of memory that this call may free. */
static int
release(const char *call, uintptr_t address, unsigned types, int refusal)
{
    DLF_SCOPE int status = driver_begin(call, true);
    struct context *context = require_context(&status);
    struct dlf_range *range = dlf_range_at(address);

    if (!context || !address)
        return status;
    if (!range || !(types >> range->type & 1) ||
        (address != (uintptr_t)range->block->bytes && range->type != DLF_MAPPED))
        return dlf_refuse(refusal, MSG_UNKNOWN_POINTER,
                          "%p is not the start of a live allocation of this kind; free each once, "
                          "with the call that matches its allocator",
                          (void *)address);

    uint64_t task = dlf_task_using(range->block);

    if (task && dlf_misuse(MSG_RELEASE_IN_FLIGHT,
                           "%p is in use by task %" PRIu64
                           ", which has not ended; wait for it, and unregister the memory, first",
                           (void *)address, task))
        return CUDA_ERROR_ILLEGAL_STATE;
    dlf_ref(range);
    /*
     * CUDA may wait for the device here, but does not promise to. Work holds our own memory, so
     * only the program's, which may be freed as soon as this returns, needs the wait.
     */
    status =
        range->type == DLF_HOST_REGISTERED ? context_synchronise(context) : context_error(context);
    if (range->object.handle && --range->mappings == 0)
        dlf_range_remove(range);
    dlf_unref(range);
    return status;
}

DLS_EXPORT CUresult
cuMemFree(CUdeviceptr memory)
{
    return release(__func__, memory, 1 << DLF_DEVICE_MEMORY | 1 << DLF_MANAGED | 1 << DLF_MAPPED,
                   CUDA_ERROR_INVALID_VALUE);
}
DLS_EXPORT CUresult
cuMemFreeHost(void *memory)
{
    return release(__func__, (uintptr_t)memory, 1 << DLF_PINNED, CUDA_ERROR_INVALID_VALUE);
}
DLS_EXPORT CUresult
cuMemHostUnregister(void *memory)
{
    return release(__func__, (uintptr_t)memory, 1 << DLF_HOST_REGISTERED,
                   CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

DLS_EXPORT CUresult
cuMemHostGetDevicePointer(CUdeviceptr *memory, void *host, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, memory && !flags);
    const struct dlf_range *range = dlf_range_at((uintptr_t)host);

    if (!require_context(&status) || !memory)
        return status;
    if (!range || !dlf_is_pinned(range))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                          "%p is not pinned memory; allocate or register it with CUDA", host);
    *memory = (uintptr_t)host;
    return CUDA_SUCCESS;
}

/* Programs use these two to learn what a pointer is, so "not mine" draws no message. */
DLS_EXPORT CUresult
cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr memory)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    const struct dlf_range *range = dlf_range_at(memory);

    if (!require_context(&status) || !range)
        return status ? status : CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = (uintptr_t)range->block->bytes;
    if (size)
        *size = range->block->size;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr memory)
{
    DLF_SCOPE int status = driver_begin(__func__, value);
    const struct dlf_range *range = dlf_range_at(memory);

    if (status || !range)
        return status ? status : CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = dlf_is_pinned(range) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = range->type == DLF_MANAGED;
        return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        if (!dlf_is_pinned(range) && range->type != DLF_MANAGED)
            return CUDA_ERROR_INVALID_VALUE;
        __attribute__((fallthrough));
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        memcpy(value, &memory, sizeof(memory));
        return CUDA_SUCCESS;
    }
    return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNSUPPORTED,
                      "the fake has no pointer attribute %d; use cuda=real on a GPU",
                      (int)attribute);
}

DLS_EXPORT CUresult
cuMemGetInfo(size_t *available, size_t *total)
{
    DLF_SCOPE int status = driver_begin(__func__, available && total);
    uint64_t used = dlf_ranges_total();

    if (require_context(&status) && available && total) {
        *total = DLF_MEMORY_TOTAL;
        *available = used < DLF_MEMORY_TOTAL ? DLF_MEMORY_TOTAL - used : 0;
    }
    return status;
}
