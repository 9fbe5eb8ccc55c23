/*
 * drive MODE LOADABLE FRAMES [WAY...]
 *
 * Runs a task for each raw input in the file FRAMES, and writes the raw outputs to standard output.
 * MODE is hybrid, standalone, or closed for NvSciBufs that only CUDA can reach. The ways are below.
 */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "load.h"
#include "nvsci_setup.h"

#define TASK_FAILED 7

struct memory {
    void *bytes;  /* the CPU's, in standalone mode */
    void *on_gpu; /* in the other two */
    uint64_t *address;
};

struct core {
    cudlaDevHandle device;
    struct network network;
    struct memory input, middle, output;
    struct sync done;
};

static char **words;
static cudaStream_t stream;
static NvSciBufModule buffers;
static NvSciSyncModule syncs;
static NvSciSyncCpuWaitContext waiter;

static bool
has(const char *word)
{
    for (char **at = words; *at; at++)
        if (strcmp(*at, word) == 0)
            return true;
    return false;
}

static struct memory
import_closed(cudlaDevHandle device, uint64_t size)
{
    NvSciBufType type = NvSciBufType_RawBuffer;
    CUuuid gpu;
    NvSciBufAttrKeyValuePair pairs[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufRawBufferAttrKey_Size, &size, sizeof(size)},
        {NvSciBufGeneralAttrKey_GpuId, &gpu, sizeof(gpu)},
    };
    NvSciBufAttrList list, conflicts;
    NvSciBufObj object;
    cudaExternalMemory_t imported;
    struct memory memory = {0};

    CHECK(cuDeviceGetUuid(&gpu, 0));
    CHECK(NvSciBufAttrListCreate(buffers, &list));
    CHECK(NvSciBufAttrListSetAttrs(list, pairs, has("no-gpu") ? 2 : 3));
    CHECK(NvSciBufAttrListReconcileAndObjAlloc(&list, 1, &object, &conflicts));
    CHECK(cudlaImportExternalMemory(device, &(cudlaExternalMemoryHandleDesc){object, size},
                                    &memory.address, 0));

    struct cudaExternalMemoryHandleDesc desc = {.type = cudaExternalMemoryHandleTypeNvSciBuf,
                                                .handle.nvSciBufObject = object,
                                                .size = size};

    if (has("no-gpu"))
        return memory;
    CHECK(cudaImportExternalMemory(&imported, &desc));
    CHECK(cudaExternalMemoryGetMappedBuffer(&memory.on_gpu, imported,
                                            &(struct cudaExternalMemoryBufferDesc){.size = size}));
    return memory;
}

static struct memory
allocate(cudlaDevHandle device, uint64_t size)
{
    struct memory memory = {0};

    if (has("closed"))
        return import_closed(device, size);
    if (has("standalone")) {
        struct buffer buffer = import_buffer(device, buffers, size);

        return (struct memory){.bytes = buffer.bytes, .address = buffer.address};
    }
    CHECK(cudaMalloc(&memory.on_gpu, size));
    CHECK(cudlaMemRegister(device, memory.on_gpu, size, &memory.address, 0));
    return memory;
}

static void
open_core(struct core *core, uint64_t engine, const char *path)
{
    CHECK(cudlaCreateDevice(engine, &core->device,
                            has("hybrid") ? CUDLA_CUDA_DLA : CUDLA_STANDALONE));
    core->network = load_network(core->device, path);
    core->input = allocate(core->device, core->network.input.size);
    core->middle = allocate(core->device, core->network.output.size);
    core->output =
        has("in-place") ? core->input : allocate(core->device, core->network.output.size);
    if (!has("hybrid"))
        core->done = import_sync(core->device, syncs);
}

static void
copy(void *to, const void *from, size_t size)
{
    if (has("standalone")) {
        memcpy(to, from, size);
    } else if (to && from) {
        CHECK(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
        CHECK(cudaStreamSynchronize(stream));
    }
}

static void *
reach(struct memory memory)
{
    return memory.bytes ? memory.bytes : memory.on_gpu;
}

/* With "chain", one call has two tasks, and the first one's output is the second one's input. */
static void
submit(struct core *core, NvSciSyncFence *fence)
{
    CudlaFence end = {fence, CUDLA_NVSCISYNC_FENCE};
    cudlaSignalEvents signals = {&core->done.address, &end, 1};
    cudlaTask tasks[2] = {
        {core->network.module, &core->middle.address, 1, 1,
         (const uint64_t *const *)&core->input.address, NULL, NULL},
        {core->network.module, &core->output.address, 1, 1,
         (const uint64_t *const *)&core->middle.address, NULL, NULL},
    };
    uint32_t count = has("chain") ? 2 : 1;

    tasks[count - 1].outputTensor = &core->output.address;
    if (has("stored"))
        CHECK(cudlaSubmitTask(core->device, &(cudlaTask){.signalEvents = &signals}, 1, NULL, 0));
    else if (!has("hybrid"))
        tasks[count - 1].signalEvents = &signals;
    CHECK(cudlaSubmitTask(core->device, tasks, count, has("hybrid") ? stream : NULL, 0));
}

static void
run_frame(struct core *core, const uint8_t *frame)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    size_t size = core->network.output.size;
    uint8_t *result = calloc(1, size);

    copy(reach(core->input), frame, core->network.input.size);
    for (int i = 0; i < (has("burst") ? 8 : 1); i++)
        submit(core, &fence);
    if (has("racy"))
        CHECK(has("hybrid") ? cudaMemset(core->input.on_gpu, 0, 1)
                            : (*(volatile char *)core->input.bytes = 0));
    if (has("hybrid"))
        cudaStreamSynchronize(stream);
    else
        CHECK(NvSciSyncFenceWait(&fence, waiter, -1));

    cudlaStatus status = cudlaGetLastError(core->device);

    if (status != cudlaSuccess) {
        fprintf(stderr, "the task gave %#x\n", status);
        exit(TASK_FAILED);
    }
    copy(result, reach(core->output), size);
    fwrite(result, 1, size, stdout);
    free(result);
    if (!has("hybrid"))
        NvSciSyncFenceClear(&fence);
}

static void
close_core(const struct core *core)
{
    CHECK(cudlaMemUnregister(core->device, core->input.address));
    CHECK(cudlaModuleUnload(core->network.module, 0));
    CHECK(cudlaDestroyDevice(core->device));
}

int
main(int argc, char **argv)
{
    static struct core cores[2];
    size_t size;

    CHECK(argc < 4);
    words = argv;

    size_t core_count = has("two-cores") ? 2 : 1;
    uint8_t *frames = read_file(argv[3], &size);

    if (!has("standalone"))
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    if (!has("hybrid")) {
        CHECK(NvSciBufModuleOpen(&buffers));
        CHECK(NvSciSyncModuleOpen(&syncs));
        CHECK(NvSciSyncCpuWaitContextAlloc(syncs, &waiter));
    }
    for (size_t i = 0; i < core_count; i++)
        open_core(&cores[i], i, argv[2]);
    for (size_t i = 0, each = cores[0].network.input.size; i < size / each || has("endless"); i++)
        run_frame(&cores[i % core_count], frames + i * each % size);
    fflush(stdout);
    free(frames);
    if (has("fork") && fork() == 0)
        return 0;
    wait(NULL);
    for (size_t i = 0; i < core_count && !has("no-teardown"); i++)
        close_core(&cores[i]);
    if (has("reset"))
        CHECK(cudaDeviceReset());
    return 0;
}
