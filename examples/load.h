/* Loading a network with one input and one output, on the plain API. */
#pragma once

#include <cudla.h>

#include "example.h"

struct network {
    cudlaModule module;
    cudlaModuleTensorDescriptor input, output;
};

static inline struct network
load_network(cudlaDevHandle device, const char *path)
{
    struct network network;
    cudlaModuleAttribute inputs, outputs;
    size_t size;
    uint8_t *bytes = read_file(path, &size);
    cudlaStatus loading = cudlaModuleLoadFromMemory(device, bytes, size, &network.module, 0);

    free(bytes);
    CHECK(loading);
    CHECK(cudlaModuleGetAttributes(network.module, CUDLA_NUM_INPUT_TENSORS, &inputs));
    CHECK(cudlaModuleGetAttributes(network.module, CUDLA_NUM_OUTPUT_TENSORS, &outputs));
    if (inputs.numInputTensors != 1 || outputs.numOutputTensors != 1) {
        fprintf(stderr, "%s does not have one input and one output\n", path);
        exit(1);
    }
    inputs.inputTensorDesc = &network.input;
    outputs.outputTensorDesc = &network.output;
    CHECK(cudlaModuleGetAttributes(network.module, CUDLA_INPUT_TENSOR_DESCRIPTORS, &inputs));
    CHECK(cudlaModuleGetAttributes(network.module, CUDLA_OUTPUT_TENSOR_DESCRIPTORS, &outputs));
    return network;
}
