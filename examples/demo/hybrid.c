/*
 * Finds a ball in a picture, in hybrid mode: a kernel shrinks the picture, the DLA scores each
 * pixel, and another kernel finds the box around the high scores. Only NVIDIA's API is used.
 *
 * The camera has a stream of its own, so the DLA's stream has to wait for it. The demo builds this
 * file a second time without that wait.
 */
#include <cuda.h>

#include "load.h"
#include "picture.h"

struct tensor {
    CUdeviceptr memory; /* for kernels */
    uint64_t *address;  /* for the DLA */
    unsigned row_stride;
};

static cudlaDevHandle dla;
static struct network network;
static struct tensor input, scores;

static CUdevice gpu;
static CUmodule kernels;
static CUfunction shrink, find_box;
static CUstream camera_stream, dla_stream;
static CUevent input_ready;
static CUdeviceptr gpu_picture, gpu_box;

static struct box
detect(const unsigned char *picture)
{
    void *shrink_arguments[] = {&gpu_picture, &input.memory, &input.row_stride};
    void *find_box_arguments[] = {&scores.memory, &gpu_box, &scores.row_stride};
    struct box box = EMPTY_BOX;
    cudlaTask task = {
        .moduleHandle = network.module,
        .inputTensor = (const uint64_t *const *)&input.address,
        .numInputTensors = 1,
        .outputTensor = &scores.address,
        .numOutputTensors = 1,
    };

    CHECK(cuMemcpyHtoDAsync(gpu_picture, picture, PICTURE_SIZE, camera_stream));
    CHECK(cuLaunchKernel(shrink, NETWORK_HEIGHT, 1, 1, NETWORK_WIDTH, 1, 1, 0, camera_stream,
                         shrink_arguments, NULL));
    CHECK(cuEventRecord(input_ready, camera_stream));
#ifndef WITHOUT_THE_WAIT
    CHECK(cuStreamWaitEvent(dla_stream, input_ready, 0));
#endif
    CHECK(cudlaSubmitTask(dla, &task, 1, dla_stream, 0));

    CHECK(cuMemcpyHtoDAsync(gpu_box, &box, sizeof(box), dla_stream));
    CHECK(cuLaunchKernel(find_box, NETWORK_HEIGHT, 1, 1, NETWORK_WIDTH, 1, 1, 0, dla_stream,
                         find_box_arguments, NULL));
    CHECK(cuMemcpyDtoHAsync(&box, gpu_box, sizeof(box), dla_stream));
    CHECK(cuCtxSynchronize());
    return box;
}

static void
open_gpu(const char *ptx)
{
    CUcontext context;

    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&gpu, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, gpu));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&kernels, ptx));
    CHECK(cuModuleGetFunction(&shrink, kernels, "shrink"));
    CHECK(cuModuleGetFunction(&find_box, kernels, "find_box"));
    CHECK(cuStreamCreate(&camera_stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&dla_stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&input_ready, CU_EVENT_DISABLE_TIMING));
    CHECK(cuMemAlloc(&gpu_picture, PICTURE_SIZE));
    CHECK(cuMemAlloc(&gpu_box, sizeof(struct box)));
}

static struct tensor
allocate_tensor(const cudlaModuleTensorDescriptor *descriptor)
{
    struct tensor tensor = {.row_stride = descriptor->stride[1]};

    CHECK(cuMemAlloc(&tensor.memory, descriptor->size));
    CHECK(cudlaMemRegister(dla, (uint64_t *)(uintptr_t)tensor.memory, descriptor->size,
                           &tensor.address, 0));
    return tensor;
}

static void
open_dla(const char *loadable)
{
    CHECK(cudlaCreateDevice(0, &dla, CUDLA_CUDA_DLA));
    network = load_network(dla, loadable);
    input = allocate_tensor(&network.input);
    scores = allocate_tensor(&network.output);
}

static void
close_all(void)
{
    cudlaMemUnregister(dla, input.address);
    cudlaMemUnregister(dla, scores.address);
    cudlaModuleUnload(network.module, 0);
    cudlaDestroyDevice(dla);
    cuMemFree(input.memory);
    cuMemFree(scores.memory);
    cuMemFree(gpu_picture);
    cuMemFree(gpu_box);
    cuEventDestroy(input_ready);
    cuStreamDestroy(camera_stream);
    cuStreamDestroy(dla_stream);
    cuModuleUnload(kernels);
    cuDevicePrimaryCtxRelease(gpu);
}

int
main(int argc, char **argv)
{
    static unsigned char picture[PICTURE_SIZE];

    if (argc != 4) {
        fprintf(stderr, "usage: %s LOADABLE KERNELS.ptx RESULT.bmp\n", argv[0]);
        return 2;
    }
    open_gpu(argv[2]);
    open_dla(argv[1]);
    picture_take(picture);

    struct box box = detect(picture);

    close_all();
    return picture_report(picture, box, argv[3]);
}
