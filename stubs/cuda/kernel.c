/* What nvcc's generated code calls, and launches. The fake runs no kernel, and never hides that. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"

struct kernel {
    bool announced;
    char name[];
};

/* Registration happens before main(), too early to read the fakes' options, so it has this lock. */
static dls_mutex kernels_lock = DLS_MUTEX_INIT;
static struct dls_map kernels; /* host function -> an owned kernel */

static _Thread_local struct {
    dim3 grid, block;
    size_t shared;
    cudaStream_t stream;
} configuration;

static int
skip_or_refuse(const char *what, const char *name, bool *announced, cudaStream_t stream)
{
    CUstreamCaptureStatus capture;
    int status = cuStreamIsCapturing(stream, &capture);

    /* Capturing runs nothing. It is the graph's launch that is skipped or refused. */
    if (status || capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return status;
    if (dlf_state()->options.kernels != DLF_KERNELS_SKIP)
        return dlf_refuse(cudaErrorNotSupported, MSG_KERNEL,
                          "the fake CUDA cannot run %s %s; set kernels=skip in DLASHIM_FAKE, or "
                          "cuda=real on a GPU",
                          what, name);
    if (!*announced)
        dlf_say_as(DLASHIM_LOG_NOTE, MSG_KERNEL,
                   "%s %s is skipped at every launch, as kernels=skip asks", what, name);
    *announced = true;
    /* A launch orders its stream with the legacy one. So does a fill of nothing. */
    return cuMemsetD8Async(0, 0, 0, stream);
}

DLS_EXPORT cudaError_t
cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                 cudaStream_t stream)
{
    static bool unnamed_announced;
    DLF_SCOPE int status = runtime_begin(__func__);

    (void)grid, (void)block, (void)arguments, (void)shared;
    dls_mutex_lock(&kernels_lock);
    struct kernel *known = dls_map_get(&kernels, (uintptr_t)kernel);

    if (!status)
        status = skip_or_refuse("kernel", known ? known->name : "(unnamed)",
                                known ? &known->announced : &unnamed_announced, stream);
    dls_mutex_unlock(&kernels_lock);
    return runtime_result(status);
}

struct executable {
    struct dlf_object object;
    bool announced;
};

DLS_EXPORT cudaError_t
cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph, unsigned long long flags)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    (void)flags; /* in CUDA 11, the first of three optional outputs */
    if (!dlf_require(graph, DLF_GRAPH, cudaErrorInvalidValue, &status))
        return runtime_result(status);
    if (!executable)
        return runtime_result(dlf_refuse(cudaErrorInvalidValue, MSG_BAD_ARGUMENT,
                                         "the first argument is NULL; supply it"));

    const struct executable *made = dlf_create(DLF_GRAPH_EXEC, sizeof(*made), NULL);

    if (!made)
        return runtime_result(dlf_no_memory(cudaErrorMemoryAllocation));
    *executable = made->object.handle;
    return cudaSuccess;
}

DLS_EXPORT cudaError_t
cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    DLF_SCOPE int status = runtime_begin(__func__);
    struct executable *found =
        dlf_require(executable, DLF_GRAPH_EXEC, cudaErrorInvalidValue, &status);

    return runtime_result(
        found ? skip_or_refuse("a graph", "(with any copies in it)", &found->announced, stream)
              : status);
}

DLS_EXPORT cudaError_t
cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    DLF_SCOPE int status = runtime_begin(__func__);

    dlf_close(dlf_require(executable, DLF_GRAPH_EXEC, cudaErrorInvalidValue, &status));
    return runtime_result(status);
}

/* These are in no public header. Parameters at the end that the fake does not read are left out. */
#define HOOK(result, name, parameters)                                                             \
    DLS_EXPORT result __cuda##name parameters;                                                     \
    DLS_EXPORT result __cuda##name parameters

HOOK(void **, RegisterFatBinary, (void))
{
    static void *handle;

    return &handle;
}

/* With no device code to load, there is nothing for these to do. */
/* clang-format off */
HOOK(void, RegisterFatBinaryEnd, (void)) {}
HOOK(void, UnregisterFatBinary, (void)) {}
HOOK(void, RegisterVar, (void)) {}
HOOK(char, InitModule, (void)) { return 1; }
/* clang-format on */

HOOK(void, RegisterFunction,
     (void **binary, const char *host_function, char *device_function, const char *name))
{
    size_t size = strlen(name) + 1;
    struct kernel *kernel = calloc(1, sizeof(*kernel) + size);

    (void)binary, (void)device_function;
    dls_mutex_lock(&kernels_lock);
    if (kernel && dls_map_reserve(&kernels)) {
        memcpy(kernel->name, name, size);
        kernel = dls_map_put(&kernels, (uintptr_t)host_function, kernel);
    }
    dls_mutex_unlock(&kernels_lock);
    free(kernel);
}

HOOK(unsigned, PushCallConfiguration, (dim3 grid, dim3 block, size_t shared, cudaStream_t stream))
{
    configuration.grid = grid;
    configuration.block = block;
    configuration.shared = shared;
    configuration.stream = stream;
    return 0;
}

HOOK(cudaError_t, PopCallConfiguration,
     (dim3 * grid, dim3 *block, size_t *shared, cudaStream_t *stream))
{
    *grid = configuration.grid;
    *block = configuration.block;
    *shared = configuration.shared;
    *stream = configuration.stream;
    return cudaSuccess;
}

HOOK(cudaError_t, GetKernel, (const void **kernel, const void *host_function))
{
    *kernel = host_function;
    return cudaSuccess;
}

HOOK(cudaError_t, LaunchKernel,
     (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
      cudaStream_t stream))
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}
