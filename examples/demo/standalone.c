/*
 * The same detector in standalone mode, with no CUDA: the CPU fills and reads NvSci buffers, and a
 * fence tells it when the DLA has finished. Only NVIDIA's API is used.
 */
#include "load.h"
#include "nvsci_setup.h"
#include "picture.h"

static cudlaDevHandle dla;
static struct network network;
static NvSciBufModule buffers;
static NvSciSyncModule syncs;
static NvSciSyncCpuWaitContext waiter;
static struct buffer input, scores;
static struct sync done;

static void
shrink(const unsigned char *picture)
{
    for (unsigned y = 0; y < NETWORK_HEIGHT; y++)
        for (unsigned x = 0; x < NETWORK_WIDTH; x++)
            shrink_pixel(picture, input.bytes, network.input.stride[1], x, y);
}

static void
run_network(void)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    CudlaFence end_of_frame = {&fence, CUDLA_NVSCISYNC_FENCE};
    cudlaSignalEvents signals = {&done.address, &end_of_frame, 1};
    cudlaTask task = {
        .moduleHandle = network.module,
        .inputTensor = (const uint64_t *const *)&input.address,
        .numInputTensors = 1,
        .outputTensor = &scores.address,
        .numOutputTensors = 1,
        .signalEvents = &signals,
    };

    CHECK(cudlaSubmitTask(dla, &task, 1, NULL, 0));
    CHECK(NvSciSyncFenceWait(&fence, waiter, -1));
    /* The fence is signalled even when the task fails. */
    CHECK(cudlaGetLastError(dla));
    NvSciSyncFenceClear(&fence);
}

static struct box
find_box(void)
{
    struct box box = EMPTY_BOX;

    for (int y = 0; y < NETWORK_HEIGHT; y++) {
        for (int x = 0; x < NETWORK_WIDTH; x++) {
            if (!is_on_object(scores.bytes, network.output.stride[1], x, y))
                continue;
            if (2 * x < box.left)
                box.left = 2 * x;
            if (2 * y < box.top)
                box.top = 2 * y;
            if (2 * x + 1 > box.right)
                box.right = 2 * x + 1;
            box.bottom = 2 * y + 1;
        }
    }
    return box;
}

static void
open_dla(const char *loadable)
{
    CHECK(cudlaCreateDevice(0, &dla, CUDLA_STANDALONE));
    network = load_network(dla, loadable);
    CHECK(NvSciBufModuleOpen(&buffers));
    CHECK(NvSciSyncModuleOpen(&syncs));
    CHECK(NvSciSyncCpuWaitContextAlloc(syncs, &waiter));
    input = import_buffer(dla, buffers, network.input.size);
    scores = import_buffer(dla, buffers, network.output.size);
    done = import_sync(dla, syncs);
}

static void
close_all(void)
{
    cudlaMemUnregister(dla, input.address);
    cudlaMemUnregister(dla, scores.address);
    cudlaMemUnregister(dla, done.address);
    cudlaModuleUnload(network.module, 0);
    cudlaDestroyDevice(dla);
    NvSciSyncObjFree(done.object);
    NvSciSyncCpuWaitContextFree(waiter);
    NvSciSyncModuleClose(syncs);
    NvSciBufObjFree(input.object);
    NvSciBufObjFree(scores.object);
    NvSciBufModuleClose(buffers);
}

int
main(int argc, char **argv)
{
    static unsigned char picture[PICTURE_SIZE];

    if (argc != 3) {
        fprintf(stderr, "usage: %s LOADABLE RESULT.bmp\n", argv[0]);
        return 2;
    }
    open_dla(argv[1]);
    picture_take(picture);
    shrink(picture);
    run_network();

    struct box box = find_box();

    close_all();
    return picture_report(picture, box, argv[2]);
}
