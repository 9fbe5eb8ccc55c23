/*
 * The fake DLA among real kernels. It takes a loadable whose one input and one output have the same
 * size, and the name of a case; with no name, it lists them.
 */
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include <dlashim/cuda.h>
#include <dlashim/fake.h>
#include <dlashim/task.h>
#include <nvscibuf.h>
#include <nvscisync.h>

#include "load.h"

#define EXPECT(actual, wanted) expect((long long)(actual), (long long)(wanted), #actual, __LINE__)
#define OK(call) EXPECT(call, 0)

static const char *loadable;
static uint64_t messages_expected;

static void
expect(long long actual, long long wanted, const char *what, int line)
{
    if (actual != wanted) {
        fprintf(stderr, "line %d: %s is %lld, not %lld\n", line, what, actual, wanted);
        _exit(1);
    }
}

static void
expect_messages(const char *id, uint64_t count)
{
    EXPECT(dlashim_fake_messages(id), count);
    messages_expected += count;
}

/* It dawdles first, so that a task which ran out of order would read the old bytes. */
static __global__ void
add(const uint8_t *from, uint8_t *to, size_t size, uint8_t amount)
{
    for (long long start = clock64(); clock64() - start < 200000;)
        ;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x)
        to[i] = from[i] + amount;
}

/* The network. */
static cudlaStatus
triple(void *, const dlashim_fake_task *task)
{
    for (size_t i = 0; i < task->outputs[0].descriptor->size; i++)
        ((uint8_t *)task->outputs[0].bytes)[i] = ((uint8_t *)task->inputs[0].bytes)[i] * 3;
    return cudlaSuccess;
}

static uint8_t
pattern(size_t i)
{
    return i % 251;
}

static void
write_pattern(void *to, size_t size)
{
    std::vector<uint8_t> bytes(size);

    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern(i);
    OK(cudaMemcpy(to, bytes.data(), size, cudaMemcpyDefault));
    OK(cudaDeviceSynchronize());
}

template <typename Function>
static void
expect_bytes(const void *from, size_t size, Function of_pattern)
{
    std::vector<uint8_t> bytes(size);

    OK(cudaMemcpy(bytes.data(), from, size, cudaMemcpyDefault));
    for (size_t i = 0; i < size; i++)
        EXPECT(bytes[i], (uint8_t)of_pattern(pattern(i)));
}

static int
tripled(int value)
{
    return 3 * value;
}

enum memory {
    DEVICE,
    PINNED,
    SAME /* an output in the input's place */
};

/* A network on the plain API, with the pattern in its input. */
struct rig {
    cudlaDevHandle device;
    cudaStream_t stream;
    network net;
    size_t size;
    memory kinds[2];
    uint8_t *bytes[2];
    uint64_t *addresses[2];
    cudlaTask task = {};

    rig(memory input = DEVICE, memory output = DEVICE, uint64_t engine = 0) : kinds{input, output}
    {
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        OK(cudlaCreateDevice(engine, &device, CUDLA_CUDA_DLA));
        net = load_network(device, loadable);
        OK(cudlaSetTaskTimeoutInMs(device, 3000));
        size = net.input.size;
        for (int i = 0; i < 2; i++) {
            if (kinds[i] == SAME) {
                bytes[i] = bytes[0];
                addresses[i] = addresses[0];
                continue;
            }
            OK(kinds[i] == PINNED ? cudaMallocHost(&bytes[i], size) : cudaMalloc(&bytes[i], size));
            OK(cudlaMemRegister(device, (uint64_t *)bytes[i], size, &addresses[i], 0));
        }
        write_pattern(bytes[0], size);
        task.moduleHandle = net.module;
        task.inputTensor = &addresses[0];
        task.outputTensor = &addresses[1];
        task.numInputTensors = task.numOutputTensors = 1;
    }

    cudlaStatus submit()
    {
        return cudlaSubmitTask(device, &task, 1, stream, 0);
    }

    ~rig()
    {
        cudlaStatus error = cudlaGetLastError(device);

        for (int i = 0; i < 2 && kinds[i] != SAME; i++) {
            EXPECT(cudlaMemUnregister(device, addresses[i]), error);
            OK(kinds[i] == PINNED ? cudaFreeHost(bytes[i]) : cudaFree(bytes[i]));
        }
        cudlaModuleUnload(net.module, 0);
        cudlaDestroyDevice(device);
        OK(cudaStreamDestroy(stream));
    }
};

/* Each round feeds the next, and nothing waits until the end. */
static void
expect_chain(rig &r, cudaStream_t stream)
{
    const int rounds = 20;

    for (int i = 0; i < rounds; i++) {
        add<<<64, 256, 0, stream>>>(r.bytes[0], r.bytes[0], r.size, 1);
        OK(cudlaSubmitTask(r.device, &r.task, 1, stream, 0));
        add<<<64, 256, 0, stream>>>(r.bytes[1], r.bytes[0], r.size, 2);
    }
    OK(cudaGetLastError());
    OK(cudaStreamSynchronize(stream));
    OK(cudlaGetLastError(r.device));
    expect_bytes(r.bytes[0], r.size, [](uint8_t value) {
        for (int i = 0; i < rounds; i++)
            value = (value + 1) * 3 + 2;
        return value;
    });
}

static void
stream_order_in_each_memory()
{
    for (memory input : {DEVICE, PINNED}) {
        for (memory output : {DEVICE, PINNED, SAME}) {
            rig r(input, output);

            expect_chain(r, r.stream);
        }
    }
}

static void
default_streams()
{
    rig r;

    expect_chain(r, NULL);
    EXPECT(cudlaSubmitTask(r.device, &r.task, 1, cudaStreamPerThread, 0),
           cudlaErrorUnsupportedOperation);
    expect_messages("unsupported", 1);
}

static void
two_engines_on_two_threads()
{
    auto work = [](uint64_t engine) {
        rig r(DEVICE, DEVICE, engine);

        expect_chain(r, r.stream);
    };
    std::thread other(work, 1);

    work(0);
    other.join();
    EXPECT(dlashim_fake_tasks_ended(0), 20);
    EXPECT(dlashim_fake_tasks_ended(1), 20);
}

static void
submit_does_not_block()
{
    rig r;

    /* Loading a kernel can wait for the whole GPU, so that is done before the hold. */
    add<<<1, 1, 0, r.stream>>>(NULL, NULL, 0, 0);
    OK(dlashim_fake_hold(0));
    /* Whatever blocked would go on once the first task had timed out. */
    for (int i = 0; i < 8; i++) {
        OK(r.submit());
        EXPECT(dlashim_fake_tasks_ended(0) ? i : -1, -1);
    }
    add<<<64, 256, 0, r.stream>>>(r.bytes[1], r.bytes[0], r.size, 1);
    usleep(50000);
    EXPECT(cudaStreamQuery(r.stream), cudaErrorNotReady);
    EXPECT(dlashim_fake_tasks_submitted(0), 8);
    EXPECT(dlashim_fake_tasks_ended(0), 0);
    OK(dlashim_fake_release(0));
    OK(cudaStreamSynchronize(r.stream));
    expect_bytes(r.bytes[0], r.size, [](int value) { return 3 * value + 1; });
}

static void
output_is_poisoned_until_the_end()
{
    rig r;

    OK(dlashim_fake_hold(0));
    OK(r.submit());
    usleep(50000);
    expect_bytes(r.bytes[1], r.size, [](int) { return DLASHIM_FAKE_POISON; });
    OK(dlashim_fake_release(0));
    OK(cudaStreamSynchronize(r.stream));
    expect_bytes(r.bytes[1], r.size, tripled);
}

static void
failed_task()
{
    rig r;

    OK(dlashim_fake_fail("task", 1, cudlaErrorDlaErrProcessorBusy));
    OK(r.submit());
    OK(cudaStreamSynchronize(r.stream));
    EXPECT(cudlaGetLastError(r.device), cudlaErrorDlaErrProcessorBusy);
    expect_bytes(r.bytes[1], r.size, [](int) { return DLASHIM_FAKE_POISON; });
}

static void
ownership_checks()
{
    rig r;
    uint64_t *address, *registered = r.addresses[0];
    void *plain = aligned_alloc(4096, r.size);

    OK(dlashim_fake_hold(0));
    OK(r.submit());
    EXPECT(cudlaMemUnregister(r.device, r.addresses[1]), cudlaErrorUnsupportedOperation);
    EXPECT(cudlaModuleUnload(r.net.module, 0), cudlaErrorUnsupportedOperation);
    EXPECT(cudlaDestroyDevice(r.device), cudlaErrorUnsupportedOperation);
    expect_messages("release-in-flight", 3);
    OK(dlashim_fake_release(0));
    OK(cudaStreamSynchronize(r.stream));
    expect_bytes(r.bytes[1], r.size, tripled);

    r.addresses[0] = (uint64_t *)r.bytes[0];
    EXPECT(r.submit(), cudlaErrorInvalidAddress);
    r.addresses[0] = registered;

    EXPECT(cudlaMemRegister(r.device, (uint64_t *)plain, r.size, &address, 0),
           cudlaErrorInvalidAddress);
    expect_messages("unknown-pointer", 2);
    free(plain);
}

/* A task on the owned API, whose output is memory of ours. */
struct owned {
    dlashim_device *device;
    dlashim_task *task;
    cudaStream_t stream;
    void *output;
    size_t size;
    int released = 0;

    owned()
    {
        dlashim_module *module;
        dlashim_buffer *in, *out;

        OK(dlashim_device_new(0, CUDLA_CUDA_DLA, &device));
        OK(dlashim_module_load_file(device, loadable, &module));
        OK(dlashim_task_new(module, &task));
        size = dlashim_module_tensor(module, DLASHIM_INPUT, 0)->size;
        OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        OK(cudaMalloc(&output, size));
        OK(dlashim_buffer_new(device, size, 0, &in));
        OK(dlashim_buffer_register(
            device, output, size, 0, [](void *count) { ++*(int *)count; }, &released, &out));
        write_pattern(dlashim_buffer_memory(in), size);
        OK(dlashim_task_set_input(task, 0, in));
        OK(dlashim_task_set_output(task, 0, out));
        dlashim_buffer_unref(in);
        dlashim_buffer_unref(out);
        dlashim_module_unref(module);
    }

    /* Drops everything while a job is held. */
    void outlive()
    {
        dlashim_job *job;

        OK(dlashim_fake_hold(0));
        OK(dlashim_task_submit(task, stream, 0, &job));
        dlashim_task_unref(task);
        dlashim_device_unref(device);
        EXPECT(dlashim_job_poll(job), DLASHIM_PENDING);
        EXPECT(dlashim_job_wait(job, 2000), DLASHIM_PENDING);
        EXPECT(released, 0);
        OK(dlashim_fake_release(0));
        OK(dlashim_job_wait(job, DLASHIM_FOREVER));
        dlashim_job_unref(job);
        EXPECT(released, 1);
    }

    ~owned()
    {
        expect_bytes(output, size, tripled);
        OK(cudaFree(output));
        OK(cudaStreamDestroy(stream));
    }
};

static void
owned_api()
{
    owned().outlive();
}

/* In the global mode, one careless call on any thread ends the capture in an error. */
template <typename Function>
static void
while_capturing(Function work)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    size_t nodes = 0;

    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, stream>>>(NULL, NULL, 0, 0);
    std::thread(work).join();
    add<<<1, 1, 0, stream>>>(NULL, NULL, 0, 0);
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphGetNodes(graph, NULL, &nodes));
    EXPECT(nodes, 2);
    OK(cudaGraphDestroy(graph));
    OK(cudaStreamDestroy(stream));
}

static void
owned_api_during_capture()
{
    owned o;

    while_capturing([&] {
        dlashim_buffer *buffer;
        int written = 7, read = 0;

        OK(dlashim_buffer_new(o.device, 64, 0, &buffer));
        OK(dlashim_buffer_write(buffer, &written, sizeof(written)));
        OK(dlashim_buffer_read(buffer, &read, sizeof(read)));
        EXPECT(read, written);
        dlashim_buffer_unref(buffer);
        o.outlive();
    });
}

static void
checks_during_capture()
{
    rig r;

    while_capturing([&] {
        OK(cudlaMemUnregister(r.device, r.addresses[0]));
        OK(cudlaMemRegister(r.device, (uint64_t *)r.bytes[0], r.size, &r.addresses[0], 0));
        OK(dlashim_fake_hold(0));
        OK(r.submit());
        OK(r.submit());
        EXPECT(cudlaMemUnregister(r.device, r.addresses[1]), cudlaErrorUnsupportedOperation);
        OK(dlashim_fake_release(0));
    });
    expect_messages("release-in-flight", 1);
    OK(cudaStreamSynchronize(r.stream));
    expect_bytes(r.bytes[1], r.size, tripled);
}

static void
captured_submit_is_refused()
{
    rig r;
    cudaGraph_t graph;

    OK(cudaStreamBeginCapture(r.stream, cudaStreamCaptureModeGlobal));
    EXPECT(r.submit(), cudlaErrorUnsupportedOperation);
    expect_messages("capture", 1);
    OK(cudaStreamEndCapture(r.stream, &graph));
    OK(cudaGraphDestroy(graph));
    EXPECT(dlashim_fake_tasks_submitted(0), 0);
}

static void
nvsci_buffer_for_the_gpu_is_refused()
{
    NvSciBufModule module;
    NvSciBufAttrList list;
    NvSciBufType type = NvSciBufType_RawBuffer;
    uint64_t size = 4096;
    cudaDeviceProp gpu;
    NvSciBufAttrKeyValuePair pairs[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufRawBufferAttrKey_Size, &size, sizeof(size)},
        {NvSciBufGeneralAttrKey_GpuId, &gpu.uuid, sizeof(gpu.uuid)},
    };

    OK(cudaGetDeviceProperties(&gpu, 0));
    OK(NvSciBufModuleOpen(&module));
    OK(NvSciBufAttrListCreate(module, &list));
    EXPECT(NvSciBufAttrListSetAttrs(list, pairs, 3), NvSciError_NotSupported);
    expect_messages("wrong-cuda", 1);
    NvSciBufAttrListFree(list);
    NvSciBufModuleClose(module);
}

static void
nvsci_sync_for_the_gpu_is_refused()
{
    NvSciSyncModule module;
    NvSciSyncAttrList lists[2], reconciled = NULL, conflict = NULL;

    OK(cudaFree(NULL));
    OK(NvSciSyncModuleOpen(&module));
    OK(NvSciSyncAttrListCreate(module, &lists[0]));
    OK(NvSciSyncAttrListCreate(module, &lists[1]));
    OK(cudlaGetNvSciSyncAttributes((uint64_t *)lists[0], CUDLA_NVSCISYNC_ATTR_SIGNAL));
    /* What the driver answers is its own affair. */
    fprintf(stderr, "CUDA gives %d\n",
            cudaDeviceGetNvSciSyncAttributes(lists[1], 0, cudaNvSciSyncAttrWait));
    EXPECT(NvSciSyncAttrListReconcile(lists, 2, &reconciled, &conflict), NvSciError_NotSupported);
    expect_messages("wrong-cuda", 1);
    NvSciSyncAttrListFree(lists[0]);
    NvSciSyncAttrListFree(lists[1]);
    NvSciSyncModuleClose(module);
}

/* Every dlashim_cu call, so that a name bound to the wrong ABI shows. */
static void
driver_calls()
{
    const size_t size = 1 << 20;
    CUctx_st *context, *current;
    CUstream_st *stream;
    CUevent_st *start, *end;
    dlashim_deviceptr a, b, base, mapped;
    cudaDeviceProp gpu;
    const char *text;
    char name[256];
    uint8_t *host;
    size_t extent;
    float elapsed = -1;
    int device, number, wanted, calls = 0, mode = cudaStreamCaptureModeRelaxed;

    EXPECT(dlashim_cuda_available(), true);
    OK(dlashim_cuInit(0));
    OK(dlashim_cuDriverGetVersion(&number));
    OK(cudaDriverGetVersion(&wanted));
    EXPECT(number, wanted);
    OK(dlashim_cuGetErrorName(DLASHIM_CUDA_NOT_READY, &text));
    OK(strcmp(text, "CUDA_ERROR_NOT_READY"));
    OK(dlashim_cuGetErrorString(0, &text));
    OK(strcmp(text, "no error"));
    OK(dlashim_cuDeviceGetCount(&number));
    OK(cudaGetDeviceCount(&wanted));
    EXPECT(number, wanted);
    OK(dlashim_cuDeviceGet(&device, 0));
    OK(cudaGetDeviceProperties(&gpu, 0));
    OK(dlashim_cuDeviceGetName(name, sizeof(name), device));
    OK(strcmp(name, gpu.name));
    OK(dlashim_cuDeviceGetAttribute(&number, cudaDevAttrMultiProcessorCount, device));
    EXPECT(number, gpu.multiProcessorCount);

    OK(dlashim_cuDevicePrimaryCtxRetain(&context, device));
    OK(dlashim_cuCtxSetCurrent(context));
    OK(dlashim_cuCtxPushCurrent(context));
    OK(dlashim_cuCtxPopCurrent(&current));
    EXPECT(current, context);
    OK(dlashim_cuCtxGetCurrent(&current));
    EXPECT(current, context);

    OK(dlashim_cuMemAlloc(&a, size));
    OK(dlashim_cuMemAlloc(&b, size));
    OK(dlashim_cuMemHostAlloc((void **)&host, size, cudaHostAllocMapped));
    OK(dlashim_cuMemHostGetDevicePointer(&mapped, host, 0));
    OK(dlashim_cuMemGetAddressRange(&base, &extent, a + 100));
    EXPECT(base, a);
    EXPECT(extent, size);
    OK(dlashim_cuPointerGetAttribute(&number, 2 /* the memory's type */, a));
    EXPECT(number, cudaMemoryTypeDevice);

    memset(host, 1, size);
    OK(dlashim_cuMemcpyHtoD(a, host, size));
    OK(dlashim_cuMemsetD8(a, 2, 1));
    OK(dlashim_cuMemcpyDtoD(b, a, size));
    OK(dlashim_cuMemcpyDtoH(host, b, size));
    EXPECT(host[0] * 10 + host[size - 1], 21);

    OK(dlashim_cuStreamCreate(&stream, DLASHIM_CUDA_STREAM_NON_BLOCKING));
    OK(dlashim_cuEventCreate(&start, 0));
    OK(dlashim_cuEventCreate(&end, 0));
    OK(dlashim_cuEventRecord(start, stream));
    add<<<64, 256, 0, stream>>>((uint8_t *)mapped, (uint8_t *)mapped, size, 2);
    OK(dlashim_cuMemcpyHtoDAsync(a, host, size, stream));
    OK(dlashim_cuMemsetD8Async(a + 1, 5, 1, stream));
    OK(dlashim_cuMemcpyDtoDAsync(b, a, size, stream));
    OK(dlashim_cuMemcpyDtoHAsync(host, b, size, stream));
    OK(dlashim_cuLaunchHostFunc(
        stream, [](void *count) { ++*(int *)count; }, &calls));
    OK(dlashim_cuEventRecord(end, stream));
    OK(dlashim_cuStreamWaitEvent(NULL, end, 0));
    OK(dlashim_cuEventSynchronize(end));
    EXPECT(host[0] * 100 + host[1] * 10 + host[size - 1], 453);
    EXPECT(calls, 1);
    OK(dlashim_cuEventQuery(end));
    OK(dlashim_cuEventElapsedTime(&elapsed, start, end));
    EXPECT(elapsed > 0, true);
    OK(dlashim_cuStreamSynchronize(stream));
    OK(dlashim_cuStreamQuery(stream));
    OK(dlashim_cuStreamIsCapturing(stream, &number));
    EXPECT(number, cudaStreamCaptureStatusNone);
    OK(dlashim_cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT(mode, cudaStreamCaptureModeGlobal);
    OK(dlashim_cuCtxSynchronize());

    OK(dlashim_cuEventDestroy(start));
    OK(dlashim_cuEventDestroy(end));
    OK(dlashim_cuStreamDestroy(stream));
    OK(dlashim_cuMemFree(a));
    OK(dlashim_cuMemFree(b));
    OK(dlashim_cuMemFreeHost(host));
    OK(dlashim_cuDevicePrimaryCtxRelease(device));
}

static void
driver_is_loaded_on_first_need()
{
    uint64_t count;

    OK(cudlaDeviceGetCount(&count));
    EXPECT(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), NULL);
    OK(dlashim_cuInit(0));
    EXPECT(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL, true);
}

#define CASE(function) {#function, function},

static const struct {
    const char *name;
    void (*run)();
} cases[] = {
    /* clang-format off */
    CASE(stream_order_in_each_memory)
    CASE(default_streams)
    CASE(two_engines_on_two_threads)
    CASE(submit_does_not_block)
    CASE(output_is_poisoned_until_the_end)
    CASE(failed_task)
    CASE(ownership_checks)
    CASE(owned_api)
    CASE(owned_api_during_capture)
    CASE(checks_during_capture)
    CASE(captured_submit_is_refused)
    CASE(nvsci_buffer_for_the_gpu_is_refused)
    CASE(nvsci_sync_for_the_gpu_is_refused)
    CASE(driver_calls)
    CASE(driver_is_loaded_on_first_need)
    /* clang-format on */
};

int
main(int argc, char **argv)
{
    for (const auto &test : cases) {
        if (argc < 3) {
            puts(test.name);
        } else if (strcmp(argv[2], test.name) == 0) {
            loadable = argv[1];
            dlashim_fake_set_outputs(triple, NULL);
            test.run();
            EXPECT(dlashim_fake_messages(NULL), messages_expected);
            EXPECT(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), 0);
            return 0;
        }
    }
    return argc >= 3;
}
