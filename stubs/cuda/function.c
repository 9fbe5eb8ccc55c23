/* What a kernel says of itself: its name, parameters, attributes and occupancy. */
#include "module.h"

/* The units in which a multiprocessor of compute capability 8.7 hands out what it has. */
#define REGISTER_UNIT 256 /* for a warp */
#define SHARED_UNIT 128   /* bytes, for a block */
#define WARP 32
#define WARP_UNIT 4 /* the warps among which registers are shared out */

#define ASSUMED_REGISTERS 32 /* for a kernel that cannot run */

DLS_EXPORT CUresult
cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    DLF_SCOPE int status = driver_begin(__func__, function);

    require_context(&status);
    if (dlf_require(kernel, DLF_CUDA_FUNCTION, CUDA_ERROR_INVALID_HANDLE, &status))
        *function = (CUfunction)kernel;
    return status;
}

DLS_EXPORT CUresult
cuFuncGetModule(CUmodule *module, CUfunction function)
{
    DLF_SCOPE int status = driver_begin(__func__, module);
    const struct function *found = require_function(function, &status);

    if (found)
        *module = found->module->object.handle;
    return status;
}

DLS_EXPORT CUresult
cuFuncGetName(const char **name, CUfunction function)
{
    DLF_SCOPE int status = driver_begin(__func__, name);
    const struct function *found = require_function(function, &status);

    if (found)
        *name = found->name;
    return status;
}

/* Programs count the parameters by asking until this fails, so that draws no message. */
DLS_EXPORT CUresult
cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    DLF_SCOPE int status = driver_begin(__func__, offset);
    const struct function *found = require_function(function, &status);

    if (!found)
        return status;
    if (index >= found->attributes.parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = found->attributes.parameters[index].offset;
    if (size)
        *size = found->attributes.parameters[index].size;
    return CUDA_SUCCESS;
}

static int
least(int a, int b)
{
    return a < b ? a : b;
}

static int
round_up(int value, int unit)
{
    return (value + unit - 1) / unit * unit;
}

static int
registers_of(const struct function *function)
{
    return function->attributes.registers ? (int)function->attributes.registers : ASSUMED_REGISTERS;
}

/* How many warps of the kernel the registers of a multiprocessor are enough for. */
static int
warps_by_registers(const struct function *function)
{
    int for_warp = round_up(registers_of(function) * WARP, REGISTER_UNIT);
    int warps = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR) / for_warp;

    return warps / WARP_UNIT * WARP_UNIT;
}

int
most_threads(const struct function *function)
{
    return least((int)function->attributes.max_threads, warps_by_registers(function) * WARP);
}

static int
attribute_of(const struct function *function, CUfunction_attribute attribute)
{
    const struct kernels_attributes *known = &function->attributes;

    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return most_threads(function);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return (int)known->shared_size;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES:
        return (int)known->constant_size;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return (int)known->local_size;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return registers_of(function);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return known->architecture ? (int)known->architecture
                                   : dlf_state()->options.profile->capability;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return dlf_state()->options.profile->capability;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return function->most_dynamic_shared;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return function->carveout;
    default:
        return 0; /* the rest are about caching and clusters */
    }
}

DLS_EXPORT CUresult
cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    enum {
        LAST_ATTRIBUTE = 15
    };
    DLF_SCOPE int status = driver_begin(__func__, value && (unsigned)attribute <= LAST_ATTRIBUTE);
    const struct function *found = require_function(function, &status);

    if (found && value)
        *value = attribute_of(found, attribute);
    return status;
}

DLS_EXPORT CUresult
cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct function *found = require_function(function, &status);

    if (!found)
        return status;

    int room = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) -
               (int)found->attributes.shared_size;

    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 && value <= room)
        found->most_dynamic_shared = value;
    else if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
             value <= 100)
        found->carveout = value;
    else
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "attribute %d of kernel %s cannot be %d; set its dynamic shared memory "
                          "to at most %d bytes, or its carve-out to a percentage",
                          (int)attribute, found->title, value, room);
    return CUDA_SUCCESS;
}

/* It is a hint, which the fake has no use for. */
DLS_EXPORT CUresult
cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference)
{
    DLF_SCOPE int status =
        driver_begin(__func__, (unsigned)preference <= CU_FUNC_CACHE_PREFER_EQUAL);

    require_function(function, &status);
    return status;
}

DLS_EXPORT CUresult
cuKernelGetName(const char **name, CUkernel kernel)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    return status ? (CUresult)status : cuFuncGetName(name, (CUfunction)kernel);
}

DLS_EXPORT CUresult
cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    return status ? (CUresult)status : cuFuncGetParamInfo((CUfunction)kernel, index, offset, size);
}

DLS_EXPORT CUresult
cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, true, device);

    return status ? (CUresult)status : cuFuncGetAttribute(value, attribute, (CUfunction)kernel);
}

DLS_EXPORT CUresult
cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device)
{
    DLF_SCOPE int status = driver_begin_on(__func__, true, device);

    return status ? (CUresult)status : cuFuncSetAttribute((CUfunction)kernel, attribute, value);
}

int
active_blocks(const struct function *function, int threads, size_t dynamic_shared)
{
    if (threads > device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
        (long long)dynamic_shared > function->most_dynamic_shared || dynamic_shared > INT32_MAX)
        return 0;

    int warps = round_up(threads, WARP) / WARP;
    int shared =
        round_up((int)(function->attributes.shared_size + dynamic_shared) +
                     device_attribute(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
                 SHARED_UNIT);
    int by_threads =
        device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / (warps * WARP);
    int by_registers = warps_by_registers(function) / warps;
    int by_shared =
        device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / shared;

    return least(
        least(by_threads, by_registers),
        least(by_shared, device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)));
}

static int
count_active_blocks(const char *call, int *blocks, CUfunction function, int threads,
                    size_t dynamic_shared, unsigned flags)
{
    DLF_SCOPE int status = driver_begin(call, blocks && threads > 0 && flags <= 1);
    const struct function *found = require_function(function, &status);

    if (found && blocks && threads > 0)
        *blocks = active_blocks(found, threads, dynamic_shared);
    return status;
}

DLS_EXPORT CUresult
cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                            size_t dynamic_shared)
{
    return count_active_blocks(__func__, blocks, function, threads, dynamic_shared, 0);
}

DLS_EXPORT CUresult
cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function, int threads,
                                                     size_t dynamic_shared, unsigned int flags)
{
    return count_active_blocks(__func__, blocks, function, threads, dynamic_shared, flags);
}

/* Chooses the largest of the block sizes that keep most threads at work. */
static int
choose_block_size(const char *call, int *blocks, int *threads, CUfunction function,
                  CUoccupancyB2DSize shared_for, size_t dynamic_shared, int limit, unsigned flags)
{
    DLF_SCOPE int status = driver_begin(call, blocks && threads && limit >= 0 && flags <= 1);
    struct function *found = dlf_ref(require_function(function, &status));

    if (!found || !blocks || !threads)
        return status;

    int most = least(limit ? limit : INT32_MAX, most_threads(found)), best = 0;

    *threads = 0;
    for (int whole_warps = round_up(most, WARP); whole_warps > 0; whole_warps -= WARP) {
        int size = least(whole_warps, most);

        if (shared_for) {
            struct dlf_pause pause = dlf_pause();

            dynamic_shared = shared_for(size);
            dlf_resume(pause);
        }

        int active = active_blocks(found, size, dynamic_shared);

        if (active * size > best * *threads) {
            best = active;
            *threads = size;
        }
    }
    *blocks = best * device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    dlf_unref(found);
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads, CUfunction function,
                                 CUoccupancyB2DSize shared_for, size_t dynamic_shared, int limit)
{
    return choose_block_size(__func__, blocks, threads, function, shared_for, dynamic_shared, limit,
                             0);
}

DLS_EXPORT CUresult
cuOccupancyMaxPotentialBlockSizeWithFlags(int *blocks, int *threads, CUfunction function,
                                          CUoccupancyB2DSize shared_for, size_t dynamic_shared,
                                          int limit, unsigned int flags)
{
    return choose_block_size(__func__, blocks, threads, function, shared_for, dynamic_shared, limit,
                             flags);
}
