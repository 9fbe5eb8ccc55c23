/* feed LOADABLE FILE: runs a task for each of the raw input buffers that the file holds. */
#include <string.h>

#include <cuda_runtime_api.h>

#include "load.h"

int
main(int argc, char **argv)
{
    cudlaDevHandle device;
    void *image, *result;
    uint64_t *input, *output;
    size_t size;

    CHECK(argc != 3);
    CHECK(cudaFree(NULL));
    CHECK(cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA));

    struct network network = load_network(device, argv[1]);
    uint8_t *frames = read_file(argv[2], &size);

    CHECK(cudaMallocHost(&image, network.input.size));
    CHECK(cudaMallocHost(&result, network.output.size));
    CHECK(cudlaMemRegister(device, image, network.input.size, &input, 0));
    CHECK(cudlaMemRegister(device, result, network.output.size, &output, 0));

    cudlaTask task = {
        .moduleHandle = network.module,
        .inputTensor = (const uint64_t *const *)&input,
        .numInputTensors = 1,
        .outputTensor = &output,
        .numOutputTensors = 1,
    };

    for (size_t at = 0; at < size; at += network.input.size) {
        memcpy(image, frames + at, network.input.size);
        CHECK(cudlaSubmitTask(device, &task, 1, NULL, 0));
        CHECK(cudaDeviceSynchronize());
    }
    free(frames);
    CHECK(cudlaMemUnregister(device, input));
    CHECK(cudlaMemUnregister(device, output));
    CHECK(cudlaModuleUnload(network.module, 0));
    CHECK(cudlaDestroyDevice(device));
    CHECK(cudaFreeHost(image));
    CHECK(cudaFreeHost(result));
    return 0;
}
