/* One frame in hybrid mode: CUDA memory, in stream order. Only NVIDIA's API is used. */
#include <cuda_runtime_api.h>

#include "load.h"

int
main(int argc, char **argv)
{
    const char *path = loadable_argument(argc, argv);
    cudlaDevHandle device;
    cudaStream_t stream;
    void *image, *result, *gpu_input, *gpu_output;
    uint64_t *input, *output;

    /* Hybrid mode needs a CUDA context first. */
    CHECK(cudaFree(NULL));
    CHECK(cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA));
    struct network network = load_network(device, path);
    size_t input_size = network.input.size, output_size = network.output.size;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMallocHost(&image, input_size));
    CHECK(cudaMallocHost(&result, output_size));
    CHECK(cudaMalloc(&gpu_input, input_size));
    CHECK(cudaMalloc(&gpu_output, output_size));
    CHECK(cudlaMemRegister(device, (uint64_t *)gpu_input, input_size, &input, 0));
    CHECK(cudlaMemRegister(device, (uint64_t *)gpu_output, output_size, &output, 0));

    /* A task takes the registered addresses. CUDA goes on using its own. */
    cudlaTask task = {
        .moduleHandle = network.module,
        .inputTensor = (const uint64_t *const *)&input,
        .numInputTensors = 1,
        .outputTensor = &output,
        .numOutputTensors = 1,
    };

    capture(image, input_size, 0);
    CHECK(cudaMemcpyAsync(gpu_input, image, input_size, cudaMemcpyHostToDevice, stream));
    CHECK(cudlaSubmitTask(device, &task, 1, stream, 0));
    CHECK(cudaMemcpyAsync(result, gpu_output, output_size, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    show(result, output_size, 0);

    cudlaMemUnregister(device, input);
    cudlaMemUnregister(device, output);
    cudlaModuleUnload(network.module, 0);
    cudlaDestroyDevice(device);
    cudaFree(gpu_input);
    cudaFree(gpu_output);
    cudaFreeHost(image);
    cudaFreeHost(result);
    cudaStreamDestroy(stream);
    return 0;
}
