/* The calls that launch a kernel: they check its shape and copy its arguments. */
#include "module.h"

#include <string.h>

#include "launch_attribute.h"

DLS_EXPORT bool
dlf_cuda_is_launch_shape(const unsigned grid[3], const unsigned block[3])
{
    uint64_t threads = 1;

    for (int i = 0; i < 3; i++) {
        unsigned most_blocks = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i);
        unsigned limit = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i);

        if (!grid[i] || grid[i] > most_blocks || !block[i] || block[i] > limit)
            return false;
        threads *= block[i];
    }
    return threads <= (uint64_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
}

static int
check_shape(const struct function *function, const CUlaunchConfig *shape)
{
    const unsigned grid[] = {shape->gridDimX, shape->gridDimY, shape->gridDimZ};
    const unsigned block[] = {shape->blockDimX, shape->blockDimY, shape->blockDimZ};

    if (!dlf_cuda_is_launch_shape(grid, block))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "kernel %s cannot have (%u, %u, %u) blocks of (%u, %u, %u) threads; give "
                          "at least 1 of each, at most 1024 threads with 64 in z, and at most "
                          "65535 blocks in y and z",
                          function->title, grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    if (block[0] * block[1] * block[2] > function->attributes.max_threads)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "kernel %s cannot have blocks of %u threads; keep to its launch bound of "
                          "%" PRIu32,
                          function->title, block[0] * block[1] * block[2],
                          function->attributes.max_threads);
    if ((long long)shape->sharedMemBytes > function->most_dynamic_shared)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "kernel %s cannot have %u bytes of dynamic shared memory; ask for at "
                          "most %d, or raise that with cudaFuncSetAttribute",
                          function->title, shape->sharedMemBytes, function->most_dynamic_shared);
    return 0;
}

/* Whether a launch is right even if the fake ignores this attribute. */
static bool
is_hint(const CUlaunchAttribute *attribute)
{
    if (attribute->id == LAUNCH_CLUSTER_DIMENSION)
        return attribute->value[0] <= 1 && attribute->value[1] <= 1 && attribute->value[2] <= 1;
    return attribute->id == LAUNCH_SHARED_MEMORY_CARVEOUT ||
           (attribute->id <= LAUNCH_LAST_OF_FIRST_HINTS &&
            attribute->id != LAUNCH_PROGRAMMATIC_EVENT);
}

static int
check_attributes(const struct function *function, const CUlaunchConfig *shape)
{
    if (shape->numAttrs && !shape->attrs)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "the launch counts %u attributes, but their list is NULL; give one",
                          shape->numAttrs);
    for (unsigned i = 0; i < shape->numAttrs; i++)
        if (!is_hint(&shape->attrs[i]))
            return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_KERNEL,
                              "kernel %s cannot run with launch attribute %u; leave that out, or "
                              "use cuda=real on a GPU",
                              function->title, shape->attrs[i].id);
    return 0;
}

static bool
is_cooperative(const CUlaunchConfig *shape)
{
    for (unsigned i = 0; i < shape->numAttrs; i++)
        if (shape->attrs[i].id == LAUNCH_COOPERATIVE && shape->attrs[i].value[0])
            return true;
    return false;
}

/* `extra` lists keys and values, which give the arguments as one buffer. */
static int
copy_packed_arguments(struct launch *launch, void **extra)
{
    const struct function *function = launch->function;
    const void *buffer = NULL;
    const size_t *size = NULL;

    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                              "the extra options have an unknown key; end them with "
                              "CU_LAUNCH_PARAM_END");
    }
    if (size && *size > function->attributes.parameter_size)
        return dlf_refuse(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, MSG_BAD_ARGUMENT,
                          "kernel %s takes %" PRIu32 " bytes of arguments, not %zu; leave out the "
                          "padding after the last",
                          function->title, function->attributes.parameter_size, *size);
    if (!buffer || !size || *size < function->attributes.parameter_size)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "kernel %s takes %" PRIu32 " bytes of arguments; give a buffer of that "
                          "many, and its size",
                          function->title, function->attributes.parameter_size);
    memcpy(launch->parameters, buffer, function->attributes.parameter_size);
    return 0;
}

static int
copy_arguments(struct launch *launch, void **arguments, void **extra)
{
    const struct function *function = launch->function;
    const struct kernels_parameter *parameters = function->attributes.parameters;

    if (!function->kernel || !function->attributes.parameter_count)
        return 0;
    if (extra)
        return copy_packed_arguments(launch, extra);
    for (uint32_t i = 0; i < function->attributes.parameter_count; i++) {
        if (!arguments || !arguments[i])
            return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                              "argument %" PRIu32 " of kernel %s is missing; pass an array with "
                              "the address of each",
                              i, function->title);
        memcpy(launch->parameters + parameters[i].offset, arguments[i], parameters[i].size);
    }
    return 0;
}

static int
check_resources(const struct launch *launch)
{
    const struct function *function = launch->function;
    const struct kernels_launch *shape = &launch->shape;
    int threads = (int)(shape->block[0] * shape->block[1] * shape->block[2]);
    uint64_t blocks = (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2];

    if (threads > most_threads(function))
        return dlf_refuse(
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, MSG_KERNEL,
            "kernel %s cannot have blocks of %d threads, since its machine code needs "
            "%" PRIu32 " registers for each; keep to %d, or give it __launch_bounds__",
            function->title, threads, function->attributes.registers, most_threads(function));
    if (!launch->is_cooperative)
        return 0;

    int room = active_blocks(function, threads, shape->dynamic_shared) *
               device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);

    if (blocks > (uint64_t)room)
        return dlf_refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, MSG_KERNEL,
                          "a cooperative launch of kernel %s cannot have %" PRIu64
                          " blocks, since all must run at once; keep to %d",
                          function->title, blocks, room);
    return 0;
}

static int
check(struct operation *operation, struct context *context)
{
    const struct launch *launch = (struct launch *)operation;
    const struct function *function = launch->function;
    int status = 0;

    if (!function->object.handle)
        return dlf_refuse(
            CUDA_ERROR_INVALID_HANDLE, MSG_DEAD_HANDLE,
            "the module of kernel %s has been unloaded; keep it while a graph uses it",
            function->title);
    status = check_resources(launch);
    if (status || dlf_state()->options.kernels == DLF_KERNELS_SKIP)
        return status;
    if (dlf_state()->options.kernels == DLF_KERNELS_FAIL)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_KERNEL,
                          "kernel %s fails, as kernels=fail asks; set kernels=run or kernels=skip "
                          "in DLASHIM_FAKE",
                          function->title);
    if (!function->kernel)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_KERNEL, "kernel %s cannot run: %s",
                          function->title, function->refusal);
    if (launch->is_cooperative && function->attributes.uses_grid_workspace)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_KERNEL,
                          "kernel %s cannot run: it uses grid-wide synchronisation, which the "
                          "interpreter does not run; run it on a GPU with cuda=real, or leave "
                          "kernels out with kernels=skip",
                          function->title);
    require_storage(function->module, context, &status);
    return status;
}

static int
queue(struct operation *operation, struct stream *stream)
{
    struct launch *launch = (struct launch *)operation;
    struct function *function = launch->function;
    int status = 0;

    if (dlf_state()->options.kernels != DLF_KERNELS_SKIP) {
        const struct storage *storage = require_storage(function->module, stream->context, &status);

        return storage ? queue_kernel(launch, storage, stream) : status;
    }
    if (!function->announced)
        dlf_say_as(DLASHIM_LOG_NOTE, MSG_KERNEL,
                   "kernel %s is skipped at every launch, as kernels=skip asks", function->title);
    function->announced = true;
    return 0;
}

static void
destroy(void *launch)
{
    dlf_unref(((struct launch *)launch)->function);
}

static int
launch_kernel(const char *call, const CUlaunchConfig *shape, CUfunction handle, void **arguments,
              void **extra)
{
    static const struct operation_type type = {CU_GRAPH_NODE_TYPE_KERNEL, check, queue};
    DLF_SCOPE int status = driver_begin(call, shape && !(arguments && extra));
    struct function *function = require_function(handle, &status);

    if (!function || !shape)
        return status;

    struct stream *stream = require_working_stream(shape->hStream, &status);

    if (!stream)
        return status;
    status = check_shape(function, shape);
    if (status && stream->capture)
        capture_spoil(stream->capture);
    if (!status)
        status = check_attributes(function, shape);

    struct launch *launch = operation_new(
        &type, sizeof(*launch) + function->attributes.parameter_size, destroy, &status);

    if (!launch)
        return status;
    launch->function = dlf_ref(function);
    launch->is_cooperative = is_cooperative(shape);
    launch->shape = (struct kernels_launch){
        .grid = {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
        .block = {shape->blockDimX, shape->blockDimY, shape->blockDimZ},
        .dynamic_shared = shape->sharedMemBytes,
        .parameters = launch->parameters,
        .parameter_size = function->attributes.parameter_size,
    };
    status = copy_arguments(launch, arguments, extra);
    if (!status)
        return stream_submit(stream, &launch->operation);
    dlf_close(launch);
    return status;
}

DLS_EXPORT CUresult
cuLaunchKernelEx(const CUlaunchConfig *shape, CUfunction function, void **arguments, void **extra)
{
    return launch_kernel(__func__, shape, function, arguments, extra);
}

DLS_EXPORT CUresult
cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
               unsigned int block_x, unsigned int block_y, unsigned int block_z,
               unsigned int shared, CUstream stream, void **arguments, void **extra)
{
    const CUlaunchConfig shape = {grid_x,  grid_y, grid_z, block_x, block_y,
                                  block_z, shared, stream, NULL,    0};

    return launch_kernel(__func__, &shape, function, arguments, extra);
}

/* It runs like any other, unless its blocks could wait for one another. */
DLS_EXPORT CUresult
cuLaunchCooperativeKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
                          unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                          unsigned int block_z, unsigned int shared, CUstream stream,
                          void **arguments)
{
    CUlaunchAttribute cooperative = {LAUNCH_COOPERATIVE, {1}};
    const CUlaunchConfig shape = {grid_x,  grid_y, grid_z, block_x,      block_y,
                                  block_z, shared, stream, &cooperative, 1};

    return launch_kernel(__func__, &shape, function, arguments, NULL);
}
