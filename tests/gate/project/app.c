/* Each argument names a fault to commit. A comment of capitals marks each line that tests expect.
 */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <string.h>

#include "load.h"
#include "vendor/vendor.h"

#define SIZE 8192

static cudlaDevHandle device;
static cudlaModule module;
static cudaStream_t stream;
static char *input, *output;
static uint64_t *input_address, *output_address;

static void
set_up(void)
{
    CHECK(cudaFree(NULL));
    CHECK(cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA)); /* OPEN */
    module = load_network(device, "net.dla").module;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaMallocHost((void **)&input, SIZE));
    CHECK(cudaMallocHost((void **)&output, SIZE)); /* ALLOCATE */
    memset(input, 0, SIZE);
    CHECK(cudlaMemRegister(device, (uint64_t *)input, SIZE, &input_address, 0)); /* REGISTER */
    CHECK(cudlaMemRegister(device, (uint64_t *)output, SIZE, &output_address, 0));
}

static void
tear_down(void)
{
    cudlaMemUnregister(device, input_address);
    cudlaMemUnregister(device, output_address);
    cudlaModuleUnload(module, 0);
    cudlaDestroyDevice(device);
    cudaFreeHost(input);
    cudaFreeHost(output);
    cudaStreamDestroy(stream);
}

static void
submit(void)
{
    cudlaTask task = {
        .moduleHandle = module,
        .inputTensor = (const uint64_t *const *)&input_address,
        .numInputTensors = 1,
        .outputTensor = &output_address,
        .numOutputTensors = 1,
    };

    CHECK(cudlaSubmitTask(device, &task, 1, stream, 0)); /* SUBMIT */
}

int
peek(const volatile char *bytes)
{
    return bytes[0]; /* PEEK */
}

static void
leak_events(void)
{
    cudaEvent_t event;

    for (int i = 0; i < 3; i++)
        CHECK(cudaEventCreate(&event)); /* EVENT */
}

/* The test holds the engine. */
static void
hang(void)
{
    cudaStream_t second;
    cudaEvent_t event;

    CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaStreamWaitEvent(second, event, 0)); /* LINK */
    cudaStreamSynchronize(second);                /* HANG */
    exit(0);
}

static void
commit(const char *fault)
{
    submit();
    if (strcmp(fault, "known") == 0)
        vendor_read(output);
    else if (strcmp(fault, "new") == 0)
        printf("%d\n", output[1]); /* NEW */
    else if (strcmp(fault, "vendor-helper") == 0)
        vendor_use_helper(output);
    else if (strcmp(fault, "helper") == 0)
        peek(output);
    else if (strcmp(fault, "deep") == 0)
        descend(output, 150); /* DEEP */
    else if (strcmp(fault, "misuse") == 0)
        cudlaMemUnregister(device, (uint64_t *)input); /* MISUSE */
    else if (strcmp(fault, "refused") == 0)
        cudlaGetVersion(NULL); /* REFUSED */
    else if (strcmp(fault, "leak") == 0)
        leak_events();
    else if (strcmp(fault, "hang") == 0)
        hang();
    else if (strcmp(fault, "abort") == 0)
        abort();
    CHECK(cudaStreamSynchronize(stream));
    if (strcmp(fault, "exit") == 0)
        exit(0);
}

int
main(int count, char **arguments)
{
    set_up();
    for (int i = 1; i < count; i++)
        commit(arguments[i]);
    tear_down();
    return 0;
}
