/* A kernel, the DLA and another kernel. If the DLA echoes its input, each result is 0x31. */
#include "kernel.h"
#include "load.h"

int
main(int argc, char **argv)
{
    cudlaDevHandle device;
    cudaStream_t stream;
    void *gpu_input, *gpu_output, *result;
    uint64_t *input, *output;

    CHECK(cudaFree(NULL));
    CHECK(cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA));

    struct network network = load_network(device, loadable_argument(argc, argv));
    size_t input_size = network.input.size, output_size = network.output.size;

    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&gpu_input, input_size));
    CHECK(cudaMalloc(&gpu_output, output_size));
    CHECK(cudaMallocHost(&result, output_size));
    CHECK(cudlaMemRegister(device, gpu_input, input_size, &input, 0));
    CHECK(cudlaMemRegister(device, gpu_output, output_size, &output, 0));

    cudlaTask task = {
        .moduleHandle = network.module,
        .inputTensor = (const uint64_t *const *)&input,
        .numInputTensors = 1,
        .outputTensor = &output,
        .numOutputTensors = 1,
    };

    CHECK(cudaMemsetAsync(gpu_input, 0x01, input_size, stream));
    CHECK(add(gpu_input, input_size, 0x10, stream));
    CHECK(cudlaSubmitTask(device, &task, 1, stream, 0));
    CHECK(add(gpu_output, output_size, 0x20, stream));
    CHECK(cudaMemcpyAsync(result, gpu_output, output_size, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    show(result, output_size, 0);

    cudlaMemUnregister(device, input);
    cudlaMemUnregister(device, output);
    cudlaModuleUnload(network.module, 0);
    cudlaDestroyDevice(device);
    cudaFree(gpu_input);
    cudaFree(gpu_output);
    cudaFreeHost(result);
    cudaStreamDestroy(stream);
    return 0;
}
