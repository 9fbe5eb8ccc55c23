/* One frame in standalone mode: NvSci buffers and a fence, and no CUDA. Only NVIDIA's API is used.
 */
#include "load.h"
#include "nvsci_setup.h"

int
main(int argc, char **argv)
{
    const char *path = loadable_argument(argc, argv);
    cudlaDevHandle device;
    NvSciBufModule buffers;
    NvSciSyncModule syncs;
    NvSciSyncCpuWaitContext waiter;

    CHECK(cudlaCreateDevice(0, &device, CUDLA_STANDALONE));
    struct network network = load_network(device, path);

    CHECK(NvSciBufModuleOpen(&buffers));
    CHECK(NvSciSyncModuleOpen(&syncs));
    CHECK(NvSciSyncCpuWaitContextAlloc(syncs, &waiter));
    struct buffer input = import_buffer(device, buffers, network.input.size);
    struct buffer output = import_buffer(device, buffers, network.output.size);
    struct sync done = import_sync(device, syncs);

    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    CudlaFence end_of_frame = {&fence, CUDLA_NVSCISYNC_FENCE};
    cudlaSignalEvents signals = {&done.address, &end_of_frame, 1};
    cudlaTask task = {
        .moduleHandle = network.module,
        .inputTensor = (const uint64_t *const *)&input.address,
        .numInputTensors = 1,
        .outputTensor = &output.address,
        .numOutputTensors = 1,
        .signalEvents = &signals,
    };

    capture(input.bytes, network.input.size, 0);
    CHECK(cudlaSubmitTask(device, &task, 1, NULL, 0));
    CHECK(NvSciSyncFenceWait(&fence, waiter, -1));
    /* The fence is signalled even when the task fails. */
    CHECK(cudlaGetLastError(device));
    show(output.bytes, network.output.size, 0);

    cudlaMemUnregister(device, input.address);
    cudlaMemUnregister(device, output.address);
    cudlaMemUnregister(device, done.address);
    cudlaModuleUnload(network.module, 0);
    cudlaDestroyDevice(device);
    NvSciSyncFenceClear(&fence);
    NvSciSyncObjFree(done.object);
    NvSciSyncCpuWaitContextFree(waiter);
    NvSciSyncModuleClose(syncs);
    NvSciBufObjFree(input.object);
    NvSciBufObjFree(output.object);
    NvSciBufModuleClose(buffers);
    return 0;
}
