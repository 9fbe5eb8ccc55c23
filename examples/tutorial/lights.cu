/*
 * Reads a traffic light in three frames: a kernel converts each frame, and the DLA classifies it.
 * It uses only NVIDIA's API. docs/tutorial.md builds and tests it without a board.
 */
#include <cuda_fp16.h>
#include <cudla.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <vector>

#define CHECK(call) check(call, #call)

constexpr int WIDTH = 64, HEIGHT = 48, FRAMES = 3, COLOURS = 3;

struct Tensor {
    cudlaModuleTensorDescriptor descriptor;
    __half *memory;    /* for CUDA */
    uint64_t *address; /* for the DLA */
};

static cudlaDevHandle dla;
static cudlaModule module;
static cudaStream_t stream;
static Tensor input, output;

static void
check(int status, const char *call)
{
    if (status != 0) {
        fprintf(stderr, "%s gave status %d\n", call, status);
        exit(1);
    }
}

/* Writes the layout dla_hwc4: four values for each pixel, in rows that may be padded. */
__global__ void
convert(const uchar3 *frame, __half *tensor, size_t row_stride)
{
    uchar3 pixel = frame[blockIdx.x * WIDTH + threadIdx.x];
    __half *values = tensor + blockIdx.x * row_stride / sizeof(__half) + threadIdx.x * 4;

    values[0] = __float2half(pixel.x / 255.0f);
    values[1] = __float2half(pixel.y / 255.0f);
    values[2] = __float2half(pixel.z / 255.0f);
}

static void
classify(const uchar3 *frame, int number)
{
    const char *names[COLOURS] = {"red", "amber", "green"};
    __half scores[COLOURS];
    cudlaTask task = {};

    task.moduleHandle = module;
    task.inputTensor = &input.address;
    task.numInputTensors = 1;
    task.outputTensor = &output.address;
    task.numOutputTensors = 1;

    convert<<<HEIGHT, WIDTH, 0, stream>>>(frame, input.memory, input.descriptor.stride[1]);
    CHECK(cudaGetLastError());
    CHECK(cudlaSubmitTask(dla, &task, 1, stream, 0));
    if (cudaStreamSynchronize(stream) != cudaSuccess) {
        fprintf(stderr, "frame %d: the DLA failed with 0x%x\n", number, cudlaGetLastError(dla));
        exit(3);
    }
    CHECK(cudaMemcpy(scores, output.memory, sizeof(scores), cudaMemcpyDeviceToHost));

    int best = 0;

    for (int i = 1; i < COLOURS; i++)
        if (__half2float(scores[i]) > __half2float(scores[best]))
            best = i;
    printf("frame %d: %s, %.0f%%\n", number, names[best], 100 * __half2float(scores[best]));
    fflush(stdout);
}

/* Stands in for a camera: a square lamp on black, which turns from green to amber to red. */
static void
capture(uchar3 *frame, int number)
{
    const uchar3 lamps[FRAMES] = {{0, 255, 80}, {255, 190, 0}, {255, 0, 0}};

    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            bool is_lamp = abs(x - WIDTH / 2) < 14 && abs(y - HEIGHT / 2) < 14;

            frame[y * WIDTH + x] = is_lamp ? lamps[number - 1] : uchar3{0, 0, 0};
        }
}

static void
allocate(Tensor &tensor, cudlaModuleAttributeType which)
{
    cudlaModuleAttribute attribute;

    attribute.inputTensorDesc = &tensor.descriptor;
    CHECK(cudlaModuleGetAttributes(module, which, &attribute));
    CHECK(cudaMalloc(&tensor.memory, tensor.descriptor.size));
    CHECK(cudlaMemRegister(dla, reinterpret_cast<uint64_t *>(tensor.memory), tensor.descriptor.size,
                           &tensor.address, 0));
}

int
main(int argc, char **argv)
{
    std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);

    if (!file) {
        fprintf(stderr, "usage: %s LOADABLE (made from lights.onnx)\n", argv[0]);
        return 2;
    }

    std::vector<uint8_t> loadable(std::istreambuf_iterator<char>(file), {});
    uchar3 *frame;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMallocHost(&frame, WIDTH * HEIGHT * sizeof(*frame)));
    CHECK(cudlaCreateDevice(0, &dla, CUDLA_CUDA_DLA));
    CHECK(cudlaModuleLoadFromMemory(dla, loadable.data(), loadable.size(), &module, 0));
    allocate(input, CUDLA_INPUT_TENSOR_DESCRIPTORS);
    allocate(output, CUDLA_OUTPUT_TENSOR_DESCRIPTORS);

    for (int number = 1; number <= FRAMES; number++) {
        capture(frame, number);
        classify(frame, number);
    }

    CHECK(cudlaMemUnregister(dla, input.address));
    CHECK(cudlaMemUnregister(dla, output.address));
    CHECK(cudlaModuleUnload(module, 0));
    CHECK(cudlaDestroyDevice(dla));
    CHECK(cudaFree(input.memory));
    CHECK(cudaFree(output.memory));
    CHECK(cudaFreeHost(frame));
    CHECK(cudaStreamDestroy(stream));
    return 0;
}
