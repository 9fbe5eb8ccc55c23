/* What nvcc's generated code calls, and the runtime's calls about kernels. */
#include "runtime.h"

#include <limits.h>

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

static int
launch(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
       cudaStream_t stream)
{
    const unsigned blocks[] = {grid.x, grid.y, grid.z}, threads[] = {block.x, block.y, block.z};
    CUfunction function;
    int status = dlf_cuda_find_kernel(&function, kernel);

    if (status)
        return status;
    status =
        cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                       shared < UINT_MAX ? (unsigned)shared : UINT_MAX, stream, arguments, NULL);
    /* Before CUDA 13, a bad shape has a status of its own. */
    if (status == cudaErrorInvalidValue && runtime_release < 13 &&
        !dlf_cuda_is_launch_shape(blocks, threads))
        return cudaErrorInvalidConfiguration;
    return status;
}

DLS_EXPORT cudaError_t
cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                 cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    return runtime_result(status ? status : launch(kernel, grid, block, arguments, shared, stream));
}
