/*
 * Forks with a module loaded. Usage: forking LOADABLE unload|run, with one FP16 input and one
 * output of the same size. The child runs a frame if told to, unloads and exits. The parent then
 * runs one too.
 */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "load.h"
#include "nvsci_setup.h"

static cudlaDevHandle device;
static struct network network;
static struct buffer buffer;
static struct sync done;
static NvSciSyncCpuWaitContext waiter;

static void
run_frame(const char *who)
{
    uint16_t *value = buffer.bytes;
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    CudlaFence end_of_frame = {&fence, CUDLA_NVSCISYNC_FENCE};
    cudlaSignalEvents signals = {&done.address, &end_of_frame, 1};
    cudlaTask task = {
        .moduleHandle = network.module,
        .inputTensor = (const uint64_t *const *)&buffer.address,
        .numInputTensors = 1,
        .outputTensor = &buffer.address,
        .numOutputTensors = 1,
        .signalEvents = &signals,
    };

    for (size_t i = 0; i < 64; i++)
        value[i] = 0x3c00;
    CHECK(cudlaSubmitTask(device, &task, 1, NULL, 0));
    CHECK(NvSciSyncFenceWait(&fence, waiter, -1));
    CHECK(cudlaGetLastError(device));
    NvSciSyncFenceClear(&fence);
    printf("%s %#x\n", who, *value);
}

int
main(int argc, char **argv)
{
    NvSciBufModule buffers;
    NvSciSyncModule syncs;
    int status = 0;

    CHECK(argc != 3);
    CHECK(cudlaCreateDevice(0, &device, CUDLA_STANDALONE));
    network = load_network(device, argv[1]);
    CHECK(NvSciBufModuleOpen(&buffers));
    CHECK(NvSciSyncModuleOpen(&syncs));
    CHECK(NvSciSyncCpuWaitContextAlloc(syncs, &waiter));
    buffer = import_buffer(device, buffers, network.input.size);
    done = import_sync(device, syncs);
    CHECK(chdir("/"));

    pid_t child = fork();

    if (child == 0) {
        alarm(20); /* so that a child that hangs does not outlive the test */
        if (strcmp(argv[2], "run") == 0)
            run_frame("child");
    } else {
        CHECK(waitpid(child, &status, 0) != child);
        run_frame("parent");
    }
    CHECK(cudlaModuleUnload(network.module, 0));
    CHECK(cudlaDestroyDevice(device));
    return status != 0;
}
