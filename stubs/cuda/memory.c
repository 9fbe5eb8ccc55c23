/* Allocating and freeing. Device memory is host memory here, and all kinds share one total. */
#include "driver.h"

#include <string.h>

#define ALIGNMENT 512
#define HOST_ALLOC_FLAGS 0x7
#define HOST_REGISTER_FLAGS 0xf
/* A board's system shares the memory, so no program can have all of it. */
#define SYSTEM_SHARE (UINT64_C(1) << 30)

static uint64_t used; /* by the allocations that the program has not freed */

/* A test may choose a smaller profile when more is in use than that has. */
static uint64_t
memory_left(void)
{
    uint64_t taken = SYSTEM_SHARE + used;

    return taken < device_memory() ? device_memory() - taken : 0;
}

/* Registered and mapped memory was allocated by someone else. */
static bool
counts_as_used(const struct dlf_range *range)
{
    return range->type != DLF_HOST_REGISTERED && range->type != DLF_MAPPED;
}

struct dlf_range *
memory_at(uintptr_t address)
{
    struct dlf_range *range = dlf_range_at(address);

    return range && range->is_live ? range : NULL;
}

struct dlf_range *
memory_allocate(const struct context *context, size_t size, enum dlf_memory_type type, int *status)
{
    if (*status)
        return NULL;
    if (size > memory_left()) {
        *status = dlf_refuse(CUDA_ERROR_OUT_OF_MEMORY, MSG_OUT_OF_MEMORY,
                             "%zu bytes are more than the %" PRIu64 " that are left of the fake "
                             "GPU's %" PRIu64 " GiB; free some, or ask for less",
                             size, memory_left(), device_memory() >> 30);
        return NULL;
    }

    struct dlf_block *block = type == DLF_DEVICE_MEMORY ? dlf_block_new_on_device(size, ALIGNMENT)
                                                        : dlf_block_new(size, ALIGNMENT);
    struct dlf_range *range = NULL;

    if (block)
        range = dlf_range_add(block, type, context ? context->object.handle : NULL);
    dlf_unref(block);
    if (range)
        used += size;
    else
        *status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    return range;
}

void
memory_revive(struct dlf_range *range)
{
    range->is_live = true;
    dlf_count_again(range);
    used += range->block->size;
}

void
memory_disown(struct dlf_range *range)
{
    if (!range->is_live)
        return;
    range->is_live = false;
    dlf_exempt(range);
    if (counts_as_used(range))
        used -= range->block->size;
    if (range->pool)
        pool_count_free(range->pool, range->block->size);
}

void
memory_release(struct dlf_range *range)
{
    if (!range->object.handle)
        return;
    memory_disown(range);
    /* The graph's next launch allocates it again, at the same address. */
    if (range->graph)
        return;
    dlf_block_release(range->block);
    dlf_range_remove(range);
}

void
memory_release_all(const struct context *context)
{
    for (struct dlf_range *next, *range = dlf_range_after(0); range; range = next) {
        next = dlf_range_after(dlf_range_start(range));
        if (range->context != context->object.handle)
            continue;
        range->graph = NULL;
        memory_release(range);
    }
}

/* `address` is that of a pointer or of a CUdeviceptr. It gets NULL if there is no memory. */
static int
allocate(const char *call, void *address, size_t size, enum dlf_memory_type type, unsigned flags,
         bool arguments)
{
    DLF_SCOPE int status = driver_begin(call, address && (size || type == DLF_PINNED) && arguments);
    const struct context *context = require_healthy_context(&status);

    if (context)
        status = check_capture_mode();
    if (status || !address)
        return status;

    struct dlf_range *range = size ? memory_allocate(context, size, type, &status) : NULL;
    uintptr_t start = range ? dlf_range_start(range) : 0;

    if (range)
        range->flags = flags;
    if (range && type == DLF_MANAGED)
        dlf_block_manage(range->block, attachment_for(flags));
    memcpy(address, &start, sizeof(start));
    return status;
}

DLS_EXPORT CUresult
cuMemAlloc(CUdeviceptr *memory, size_t size)
{
    return allocate(__func__, memory, size, DLF_DEVICE_MEMORY, 0, true);
}

DLS_EXPORT CUresult
cuMemAllocPitch(CUdeviceptr *memory, size_t *pitch, size_t width, size_t rows, unsigned int element)
{
    size_t padded = (width + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, size;

    if (padded < width || __builtin_mul_overflow(padded, rows, &size))
        size = SIZE_MAX;

    int status = allocate(__func__, memory, size, DLF_DEVICE_MEMORY, 0,
                          pitch && (element == 4 || element == 8 || element == 16));

    if (!status && pitch)
        *pitch = padded;
    return status;
}

DLS_EXPORT CUresult
cuMemAllocManaged(CUdeviceptr *memory, size_t size, unsigned int flags)
{
    return allocate(__func__, memory, size, DLF_MANAGED, flags,
                    flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
}

DLS_EXPORT CUresult
cuMemAllocHost(void **memory, size_t size)
{
    return allocate(__func__, memory, size, DLF_PINNED, 0, true);
}

DLS_EXPORT CUresult
cuMemHostAlloc(void **memory, size_t size, unsigned int flags)
{
    return allocate(__func__, memory, size, DLF_PINNED, flags, flags <= HOST_ALLOC_FLAGS);
}

DLS_EXPORT CUresult
cuMemHostRegister(void *memory, size_t size, unsigned int flags)
{
    DLF_SCOPE int status = driver_begin(__func__, memory && size && flags <= HOST_REGISTER_FLAGS);
    const struct context *context = require_healthy_context(&status);

    if (!context)
        return status;
    status = check_capture_mode();
    if (status)
        return status;

    const struct dlf_range *known = dlf_range_within((uintptr_t)memory, size);

    if (known && known->type == DLF_HOST_REGISTERED)
        return dlf_refuse(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, MSG_ALREADY_REGISTERED,
                          "CUDA knows part of the memory at %p already; register it once", memory);
    if (known)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_ALREADY_REGISTERED,
                          "the memory at %p is CUDA's own; register only pageable memory", memory);

    struct dlf_block *block = dlf_block_borrow(memory, size);
    struct dlf_range *range = NULL;

    if (block)
        range = dlf_range_add(block, DLF_HOST_REGISTERED, context->object.handle);
    dlf_unref(block);
    if (!range)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    range->flags = flags;
    range->is_constant = flags & CU_MEMHOSTREGISTER_READ_ONLY;
    return CUDA_SUCCESS;
}

struct dlf_range *
require_allocation(uintptr_t address, unsigned types, int *status)
{
    struct dlf_range *range = *status ? NULL : memory_at(address);

    if (range && types >> range->type & 1 && !range->is_variable &&
        (address == dlf_range_start(range) || range->type == DLF_MAPPED))
        return range;
    if (*status)
        return NULL;

    bool never_registered = !range && types == 1 << DLF_HOST_REGISTERED;

    *status = dlf_refuse(never_registered ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED
                                          : CUDA_ERROR_INVALID_VALUE,
                         MSG_UNKNOWN_POINTER,
                         "%p is not the start of a live allocation of this kind; free each once, "
                         "with the call that matches its allocator",
                         (void *)address);
    return NULL;
}

int
memory_check_unused(const struct dlf_range *range)
{
    if (dlf_refuses_release(range->block, "this memory"))
        return CUDA_ERROR_ILLEGAL_STATE;
    return 0;
}

/*
 * CUDA waits for the whole device here. The fake does too, but not for work that only the program
 * can let go: work holds its blocks, so that is safe. Registered memory is the program's, which may
 * free it as soon as this returns, so for that the wait is a full one.
 */
static int
wait_before_release(const struct dlf_range *range)
{
    struct context *context = dlf_lookup(range->context, DLF_CONTEXT);

    return host_wait_for_context(context, range->type == DLF_HOST_REGISTERED ? WAIT_BLOCK
                                                                             : WAIT_UNLESS_BLOCKED);
}

/* After a sticky error it gives that, but still frees the memory, so that nothing leaks. */
static int
free_memory(const char *call, uintptr_t address, unsigned types, bool arguments)
{
    DLF_SCOPE int status = driver_begin(call, arguments);

    if (!status)
        status = check_capture_mode();
    if (!status && !address)
        return current_context() ? context_error(current_context()) : 0;

    struct dlf_range *range = require_allocation(address, types, &status);

    if (range)
        status = memory_check_unused(range);
    if (status)
        return status;

    struct dlf_undo hold;

    dlf_hold(&hold, range);
    status = wait_before_release(range);
    memory_release(range);
    dlf_undo_now(&hold);
    return status;
}

DLS_EXPORT CUresult
cuMemFree(CUdeviceptr memory)
{
    return free_memory(__func__, memory, DEVICE_TYPES, true);
}

DLS_EXPORT CUresult
cuMemFreeHost(void *memory)
{
    return free_memory(__func__, (uintptr_t)memory, 1 << DLF_PINNED, true);
}

DLS_EXPORT CUresult
cuMemHostUnregister(void *memory)
{
    return free_memory(__func__, (uintptr_t)memory, 1 << DLF_HOST_REGISTERED, memory);
}

DLS_EXPORT CUresult
cuMemGetInfo(size_t *available, size_t *total)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    if (!require_healthy_context(&status))
        return status;
    if (available)
        *available = memory_left();
    if (total)
        *total = device_memory();
    return CUDA_SUCCESS;
}
