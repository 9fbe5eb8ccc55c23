/*
 * A pre-processing kernel, the DLA and a post-processing kernel, on one stream. The network takes
 * and gives one FP16 plane in dla_linear. Only NVIDIA's API is used; docs/cuda.md shows how to run
 * it.
 */
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include "load.h"

#define FRAMES 3
#define THREADS 128

/* Rows are padded, so a pixel's place comes from the descriptor's stride and not from the width. */
struct plane {
    uint8_t *bytes;
    unsigned width, height, stride;

    __device__ __half &at(unsigned x, unsigned y) const
    {
        return ((__half *)(bytes + y * stride))[x];
    }

    dim3 blocks() const
    {
        return dim3((width + THREADS - 1) / THREADS, height);
    }
};

struct blob {
    unsigned long long pixels, x, y; /* sums */
};

static __global__ void
normalise(const uint8_t *image, plane input)
{
    unsigned x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y;

    if (x < input.width)
        input.at(x, y) = __float2half(image[y * input.width + x] / 255.0F);
}

static __global__ void
find_blob(plane output, blob *found)
{
    unsigned x = blockIdx.x * THREADS + threadIdx.x, y = blockIdx.y;

    if (x < output.width && __half2float(output.at(x, y)) > 0.5F) {
        atomicAdd(&found->pixels, 1);
        atomicAdd(&found->x, x);
        atomicAdd(&found->y, y);
    }
}

static plane
allocate(cudlaDevHandle device, const cudlaModuleTensorDescriptor *tensor, uint64_t **address)
{
    plane result = {NULL, (unsigned)tensor->w, (unsigned)tensor->h, tensor->stride[1]};

    if (tensor->dataType != CUDLA_DATA_TYPE_HALF || tensor->dataFormat != CUDLA_DATA_FORMAT_NCHW ||
        tensor->n * tensor->c != 1) {
        fprintf(stderr, "%s is not one FP16 plane in dla_linear\n", tensor->name);
        exit(1);
    }
    CHECK(cudaMalloc(&result.bytes, tensor->size));
    CHECK(cudaMemset(result.bytes, 0, tensor->size));
    CHECK(cudlaMemRegister(device, (uint64_t *)result.bytes, tensor->size, address, 0));
    return result;
}

/* Stands in for a camera, which sees a bright square move to the right. */
static void
draw(uint8_t *image, const plane &size, unsigned frame)
{
    for (unsigned y = 0; y < size.height; y++)
        for (unsigned x = 0; x < size.width; x++)
            image[y * size.width + x] = x / 9 == frame + 1 && y / 9 == 2 ? 255 : 16;
}

int
main(int argc, char **argv)
{
    const char *path = loadable_argument(argc, argv);
    cudlaDevHandle device;
    cudaStream_t stream;
    uint64_t *input_address, *output_address;
    uint8_t *image;
    blob *found, result;

    CHECK(cudaFree(NULL));
    CHECK(cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA));
    network net = load_network(device, path);
    plane input = allocate(device, &net.input, &input_address);
    plane output = allocate(device, &net.output, &output_address);

    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMallocHost(&image, input.width * input.height));
    CHECK(cudaMalloc(&found, sizeof(*found)));

    cudlaTask task = {};

    task.moduleHandle = net.module;
    task.inputTensor = &input_address;
    task.numInputTensors = 1;
    task.outputTensor = &output_address;
    task.numOutputTensors = 1;

    for (unsigned frame = 0; frame < FRAMES; frame++) {
        draw(image, input, frame);
        CHECK(cudaMemsetAsync(found, 0, sizeof(*found), stream));
        normalise<<<input.blocks(), THREADS, 0, stream>>>(image, input);
        CHECK(cudlaSubmitTask(device, &task, 1, stream, 0));
        find_blob<<<output.blocks(), THREADS, 0, stream>>>(output, found);
        CHECK(cudaGetLastError());
        CHECK(cudaMemcpyAsync(&result, found, sizeof(result), cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        CHECK(cudlaGetLastError(device));
        if (result.pixels)
            printf("frame %u: %llu pixels around (%llu, %llu)\n", frame, result.pixels,
                   result.x / result.pixels, result.y / result.pixels);
        else
            printf("frame %u: nothing\n", frame);
    }

    cudlaMemUnregister(device, input_address);
    cudlaMemUnregister(device, output_address);
    cudlaModuleUnload(net.module, 0);
    cudlaDestroyDevice(device);
    cudaFree(input.bytes);
    cudaFree(output.bytes);
    cudaFree(found);
    cudaFreeHost(image);
    cudaStreamDestroy(stream);
    return 0;
}
