/* A double-buffered camera pipeline on the plain API. pipeline_owned.c does the same. */
#include "load.h"
#include "nvsci_setup.h"

#define FRAMES 6

struct slot {
    struct buffer input, output;
    NvSciSyncFence fence;
};

int
main(int argc, char **argv)
{
    const char *path = loadable_argument(argc, argv);
    cudlaDevHandle device;
    NvSciBufModule buffers;
    NvSciSyncModule syncs;
    NvSciSyncCpuWaitContext waiter;
    struct slot slots[2];

    CHECK(cudlaCreateDevice(0, &device, CUDLA_STANDALONE));
    struct network network = load_network(device, path);

    CHECK(NvSciBufModuleOpen(&buffers));
    CHECK(NvSciSyncModuleOpen(&syncs));
    CHECK(NvSciSyncCpuWaitContextAlloc(syncs, &waiter));
    struct sync done = import_sync(device, syncs);

    for (int i = 0; i < 2; i++) {
        slots[i].input = import_buffer(device, buffers, network.input.size);
        slots[i].output = import_buffer(device, buffers, network.output.size);
        slots[i].fence = NvSciSyncFenceInitializer;
    }

    /* While the DLA works on one slot, the CPU empties and refills the other. */
    for (int frame = 0; frame < FRAMES + 2; frame++) {
        struct slot *slot = &slots[frame % 2];
        CudlaFence end_of_frame = {&slot->fence, CUDLA_NVSCISYNC_FENCE};
        cudlaSignalEvents signals = {&done.address, &end_of_frame, 1};
        cudlaTask task = {
            .moduleHandle = network.module,
            .inputTensor = (const uint64_t *const *)&slot->input.address,
            .numInputTensors = 1,
            .outputTensor = &slot->output.address,
            .numOutputTensors = 1,
            .signalEvents = &signals,
        };

        if (frame >= 2) {
            CHECK(NvSciSyncFenceWait(&slot->fence, waiter, -1));
            CHECK(cudlaGetLastError(device));
            show(slot->output.bytes, network.output.size, frame - 2);
        }
        if (frame < FRAMES) {
            capture(slot->input.bytes, network.input.size, frame);
            CHECK(cudlaSubmitTask(device, &task, 1, NULL, 0));
        }
    }

    /* The order matters, and every task must have ended. */
    for (int i = 0; i < 2; i++) {
        cudlaMemUnregister(device, slots[i].input.address);
        cudlaMemUnregister(device, slots[i].output.address);
        NvSciBufObjFree(slots[i].input.object);
        NvSciBufObjFree(slots[i].output.object);
        NvSciSyncFenceClear(&slots[i].fence);
    }
    cudlaMemUnregister(device, done.address);
    cudlaModuleUnload(network.module, 0);
    cudlaDestroyDevice(device);
    NvSciSyncObjFree(done.object);
    NvSciSyncCpuWaitContextFree(waiter);
    NvSciSyncModuleClose(syncs);
    NvSciBufModuleClose(buffers);
    return 0;
}
