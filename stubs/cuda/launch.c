/* Launches of kernels. */
#include "module.h"

struct launch {
    struct operation operation;
    struct function *function; /* held */
};

DLS_EXPORT bool
dlf_cuda_is_launch_shape(const unsigned grid[3], const unsigned block[3])
{
    uint64_t threads = 1;

    for (int i = 0; i < 3; i++) {
        unsigned most_blocks = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + i);
        unsigned most_threads = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + i);

        if (!grid[i] || grid[i] > most_blocks || !block[i] || block[i] > most_threads)
            return false;
        threads *= block[i];
    }
    return threads <= (uint64_t)device_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
}

static int
check_shape(const struct function *function, const unsigned grid[3], const unsigned block[3],
            unsigned shared)
{
    unsigned most_shared = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);

    if (!dlf_cuda_is_launch_shape(grid, block))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "kernel %s cannot have (%u, %u, %u) blocks of (%u, %u, %u) threads; give "
                          "at least 1 of each, at most 1024 threads with 64 in z, and at most "
                          "65535 blocks in y and z",
                          function->name, grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    if (shared > most_shared)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "kernel %s cannot have %u bytes of dynamic shared memory; ask for at "
                          "most %u",
                          function->name, shared, most_shared);
    return 0;
}

static int
check(struct operation *operation, struct context *context)
{
    struct function *function = ((struct launch *)operation)->function;

    (void)context;
    if (dlf_state()->options.kernels != DLF_KERNELS_SKIP)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_KERNEL,
                          "the fake CUDA cannot run kernel %s; set kernels=skip in DLASHIM_FAKE, "
                          "or cuda=real on a GPU",
                          function->name);
    if (!function->announced)
        dlf_say_as(DLASHIM_LOG_NOTE, MSG_KERNEL,
                   "kernel %s is skipped at every launch, as kernels=skip asks", function->name);
    function->announced = true;
    dlf_declare_unknown_writes();
    return 0;
}

static void
destroy(void *launch)
{
    dlf_unref(((struct launch *)launch)->function);
}

DLS_EXPORT CUresult
cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
               unsigned int block_x, unsigned int block_y, unsigned int block_z,
               unsigned int shared, CUstream stream, void **arguments, void **extra)
{
    static const struct operation_type type = {CU_GRAPH_NODE_TYPE_KERNEL, check, NULL};
    DLF_SCOPE int status = driver_begin(__func__, !(arguments && extra));
    const unsigned grid[] = {grid_x, grid_y, grid_z}, block[] = {block_x, block_y, block_z};
    struct function *found =
        dlf_require(function, DLF_CUDA_FUNCTION, CUDA_ERROR_INVALID_HANDLE, &status);
    struct stream *on = require_working_stream(stream, &status);

    if (!status)
        status = check_shape(found, grid, block, shared);

    struct launch *launch = operation_new(&type, sizeof(*launch), destroy, &status);

    if (!launch)
        return status;
    launch->function = dlf_ref(found);
    return stream_submit(on, &launch->operation);
}
