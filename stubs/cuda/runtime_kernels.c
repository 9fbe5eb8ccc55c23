/* What nvcc's generated code calls, and the runtime's calls about kernels. */
#include "runtime.h"

#include <limits.h>
#include <string.h>

#include "launch_attribute.h"

/* An argument of one launch may be computed by a function that makes another. */
#define NESTED_LAUNCHES 32

static _Thread_local struct configuration {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
} configurations[NESTED_LAUNCHES];
static _Thread_local size_t configuration_count;

DLS_EXPORT void **
__cudaRegisterFatBinary(void *image)
{
    return (void **)dlf_cuda_add_binary(image);
}

DLS_EXPORT void
__cudaUnregisterFatBinary(void **binary)
{
    dlf_cuda_remove_binary((struct dlf_binary *)binary);
}

DLS_EXPORT void
__cudaRegisterFunction(void **binary, const char *host_function, char *device_function,
                       const char *name)
{
    (void)device_function;
    dlf_cuda_add_symbol((struct dlf_binary *)binary, DLF_SYMBOL_KERNEL, host_function, name, 0);
}

DLS_EXPORT void
__cudaRegisterVar(void **binary, char *host_variable, char *device_variable, const char *name,
                  int is_external, size_t size, int is_constant)
{
    (void)device_variable, (void)is_external;
    dlf_cuda_add_symbol((struct dlf_binary *)binary,
                        is_constant ? DLF_SYMBOL_CONSTANT : DLF_SYMBOL_VARIABLE, host_variable,
                        name, size);
}

DLS_EXPORT void
__cudaRegisterManagedVar(void **binary, void **host_pointer, char *device_variable,
                         const char *name, int is_external, size_t size)
{
    (void)device_variable, (void)is_external;
    dlf_cuda_add_symbol((struct dlf_binary *)binary, DLF_SYMBOL_MANAGED, host_pointer, name, size);
}

/* These have nothing to note. A kernel that uses a texture or a surface is refused at its launch.
 */
/* clang-format off */
DLS_EXPORT void __cudaRegisterFatBinaryEnd(void) {}
DLS_EXPORT void __cudaRegisterHostVar(void) {}
DLS_EXPORT void __cudaRegisterSurface(void) {}
DLS_EXPORT void __cudaRegisterTexture(void) {}
DLS_EXPORT void __cudaRegisterUnifiedTable(void) {}
/* clang-format on */

/* The program calls this before it first touches one of the binary's managed variables. */
DLS_EXPORT char
__cudaInitModule(void **binary)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status = dlf_cuda_set_managed_pointers((struct dlf_binary *)binary);
    return (char)(runtime_result(status) == cudaSuccess);
}

/* If this fails, the program leaves the launch out. */
DLS_EXPORT unsigned
__cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    if (configuration_count == NESTED_LAUNCHES) {
        DLF_SCOPE int scope = dlf_begin("a launch", DLF_CONTROL);

        return runtime_result(dlf_refuse(cudaErrorMemoryAllocation, MSG_LIMIT,
                                         "it is inside the arguments of %d others; nest fewer",
                                         NESTED_LAUNCHES));
    }
    configurations[configuration_count++] = (struct configuration){grid, block, shared, stream};
    return 0;
}

DLS_EXPORT cudaError_t
__cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream)
{
    if (!configuration_count)
        return runtime_result(cudaErrorMissingConfiguration);

    const struct configuration *configuration = &configurations[--configuration_count];

    *grid = configuration->grid;
    *block = configuration->block;
    *shared = configuration->shared;
    *stream = configuration->stream;
    return cudaSuccess;
}

/* The host function serves as the handle, which the program passes to its launches. */
DLS_EXPORT cudaError_t
__cudaGetKernel(const void **kernel, const void *host_function)
{
    *kernel = host_function;
    return cudaSuccess;
}

/* From CUDA 13 on, a pointer that is no known kernel is taken for a handle. */
static int
find_kernel(CUfunction *function, const void *kernel)
{
    int status = dlf_cuda_find_kernel(function, kernel);

    if (status == cudaErrorInvalidDeviceFunction && kernel && runtime_release >= 13)
        return cudaErrorInvalidResourceHandle;
    return status;
}

static int
launch(const struct cudaLaunchConfig_st *given, const void *kernel, void **arguments)
{
    const unsigned grid[] = {given->gridDim.x, given->gridDim.y, given->gridDim.z};
    const unsigned block[] = {given->blockDim.x, given->blockDim.y, given->blockDim.z};
    unsigned shared =
        given->dynamicSmemBytes < UINT_MAX ? (unsigned)given->dynamicSmemBytes : UINT_MAX;
    const CUlaunchConfig shape = {grid[0],        grid[1],       grid[2],
                                  block[0],       block[1],      block[2],
                                  shared,         given->stream, (void *)given->attrs,
                                  given->numAttrs};
    CUfunction function;
    int status = find_kernel(&function, kernel);

    if (status)
        return status;
    status = cuLaunchKernelEx(&shape, function, arguments, NULL);
    /* Before CUDA 13, a bad shape has a status of its own. */
    if (status == cudaErrorInvalidValue && runtime_release < 13 &&
        !dlf_cuda_is_launch_shape(grid, block))
        return cudaErrorInvalidConfiguration;
    return status;
}

DLS_EXPORT cudaError_t
cudaLaunchKernelExC(const cudaLaunchConfig_t *shape, const void *kernel, void **arguments)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    if (!status)
        status = shape ? launch(shape, kernel, arguments) : runtime_null_argument();
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                 cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    const cudaLaunchConfig_t shape = {grid, block, shared, stream, NULL, 0};

    return runtime_result(status ? status : launch(&shape, kernel, arguments));
}

DLS_EXPORT cudaError_t
cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                            size_t shared, cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    CUlaunchAttribute cooperative = {LAUNCH_COOPERATIVE, {1}};
    const cudaLaunchConfig_t shape = {grid, block, shared, stream, (void *)&cooperative, 1};

    return runtime_result(status ? status : launch(&shape, kernel, arguments));
}

/* runtime_begin() for a call about a kernel, which it finds. */
static int
begin_with(const char *call, const void *kernel, CUfunction *function)
{
    int status = runtime_begin(call);

    return status ? status : find_kernel(function, kernel);
}

/* A cudaFunction_t and a cudaKernel_t are one thing here. */
static cudaError_t
get_handle(const char *call, void *handle, const void *kernel)
{
    CUfunction function = NULL;
    DLF_SCOPE int status = runtime_begin(call);

    if (!status)
        status = dlf_cuda_find_kernel(&function, kernel);
    if (status || !handle)
        return runtime_result(status ? status : runtime_null_argument());
    memcpy(handle, &function, sizeof(void *));
    return cudaSuccess;
}

DLS_EXPORT cudaError_t
cudaGetFuncBySymbol(cudaFunction_t *function, const void *kernel)
{
    return get_handle(__func__, function, kernel);
}

DLS_EXPORT cudaError_t
cudaGetKernel(cudaKernel_t *handle, const void *kernel)
{
    return get_handle(__func__, handle, kernel);
}

DLS_EXPORT cudaError_t
cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel)
{
    CUfunction function = NULL;
    DLF_SCOPE int status = begin_with(__func__, kernel, &function);
    int values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT + 1];

    for (size_t i = 0; i < DLS_COUNT(values) && !status; i++)
        status = cuFuncGetAttribute(&values[i], (CUfunction_attribute)i, function);
    if (status || !attributes)
        return runtime_result(status ? status : runtime_null_argument());

    const struct cudaFuncAttributes all = {
        .sharedSizeBytes = values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
    };

    /* CUDA 11's struct ends before the reserved part. */
    memcpy(attributes, &all,
           runtime_release < 12 ? offsetof(struct cudaFuncAttributes, reserved) : sizeof(all));
    return cudaSuccess;
}

DLS_EXPORT cudaError_t
cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value)
{
    CUfunction function = NULL;
    DLF_SCOPE int status = begin_with(__func__, kernel, &function);

    if (!status)
        status = cuFuncSetAttribute(function, (CUfunction_attribute)attribute, value);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaFuncSetCacheConfig(const void *kernel, enum cudaFuncCache preference)
{
    CUfunction function = NULL;
    DLF_SCOPE int status = begin_with(__func__, kernel, &function);

    if (!status)
        status = cuFuncSetCacheConfig(function, (CUfunc_cache)preference);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaFuncGetName(const char **name, const void *kernel)
{
    CUfunction function = NULL;
    DLF_SCOPE int status = begin_with(__func__, kernel, &function);

    if (!status)
        status = cuFuncGetName(name, function);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads,
                                              size_t dynamic_shared)
{
    CUfunction function = NULL;
    DLF_SCOPE int status = begin_with(__func__, kernel, &function);

    if (!status)
        status =
            cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_shared);
    return runtime_result(status);
}

DLS_EXPORT cudaError_t
cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *kernel, int threads,
                                                       size_t dynamic_shared, unsigned int flags)
{
    CUfunction function = NULL;
    DLF_SCOPE int status = begin_with(__func__, kernel, &function);

    if (!status)
        status = cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads,
                                                                      dynamic_shared, flags);
    return runtime_result(status);
}
