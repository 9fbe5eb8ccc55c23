/* A task on a real GPU's stream against its two copies alone, and the processor time when idle. */
#include <time.h>

#include <dlashim/cuda.h>
#include <dlashim/dlashim.h>
#include <dlashim/fake.h>
#include <dlashim/task.h>

#include "figure.h"
#include "formats/loadable.h"

#define SIZE (3 << 20)
#define IDLE_MS 2000
#define SKIPPED 77

struct trip {
    dlashim_device *device;
    dlashim_module *module;
    dlashim_buffer *buffers[2]; /* the input and the output, as in each pair here */
    uint64_t *addresses[2];
    void *pinned[2];
    struct CUstream_st *stream;
};

static cudlaStatus
trivial_work(void *data, const dlashim_fake_task *task)
{
    (void)data;
    *(uint8_t *)task->outputs[0].bytes = *(const uint8_t *)task->inputs[0].bytes;
    return cudlaSuccess;
}

static void
run_task(void *data)
{
    const struct trip *trip = data;
    cudlaTask task = {
        .moduleHandle = dlashim_module_handle(trip->module),
        .inputTensor = (const uint64_t *const *)&trip->addresses[0],
        .numInputTensors = 1,
        .outputTensor = &trip->addresses[1],
        .numOutputTensors = 1,
    };

    REQUIRE(cudlaSubmitTask(dlashim_device_handle(trip->device), &task, 1, trip->stream, 0));
    REQUIRE(dlashim_cuStreamSynchronize(trip->stream));
}

static void
run_copies(void *data)
{
    const struct trip *trip = data;

    REQUIRE(dlashim_cuMemcpyDtoHAsync(
        trip->pinned[0], (uintptr_t)dlashim_buffer_memory(trip->buffers[0]), SIZE, trip->stream));
    REQUIRE(dlashim_cuMemcpyHtoDAsync((uintptr_t)dlashim_buffer_memory(trip->buffers[1]),
                                      trip->pinned[1], SIZE, trip->stream));
    REQUIRE(dlashim_cuStreamSynchronize(trip->stream));
}

static void
open_trip(struct trip *trip)
{
    cudlaModuleTensorDescriptor tensors[2];
    char reason[DLS_REASON_MAX];
    struct CUctx_st *context;
    size_t size;

    REQUIRE(!loadable_parse_spec("in:int8:dla_linear:1x3x1024x1024", &tensors[0], reason));
    REQUIRE(!loadable_parse_spec("out:int8:dla_linear:1x3x1024x1024", &tensors[1], reason));

    void *loadable = loadable_write(tensors, 1, 1, &size, reason);

    REQUIRE(dlashim_cuDevicePrimaryCtxRetain(&context, 0));
    REQUIRE(dlashim_cuCtxSetCurrent(context));
    REQUIRE(dlashim_cuStreamCreate(&trip->stream, DLASHIM_CUDA_STREAM_NON_BLOCKING));
    REQUIRE(dlashim_device_new(0, CUDLA_CUDA_DLA, &trip->device));
    REQUIRE(dlashim_module_load(trip->device, loadable, size, 0, &trip->module));
    for (int i = 0; i < 2; i++) {
        REQUIRE(dlashim_buffer_new(trip->device, SIZE, 0, &trip->buffers[i]));
        REQUIRE(dlashim_cuMemHostAlloc(&trip->pinned[i], SIZE, 0));
        trip->addresses[i] = dlashim_buffer_handle(trip->buffers[i]);
    }
    free(loadable);
}

int
main(void)
{
    struct trip trip;

    REQUIRE(dlashim_set_backend_path("fake"));
    REQUIRE(dlashim_fake_configure("cuda=real"));
    REQUIRE(dlashim_set_log_level(DLASHIM_LOG_OFF)); /* having no driver is no error here */
    if (!dlashim_cuda_available() || dlashim_cuInit(0) != 0) {
        fprintf(stderr, "skipped: there is no GPU\n");
        return SKIPPED;
    }
    REQUIRE(dlashim_set_log_level(DLASHIM_LOG_ERROR));
    dlashim_fake_set_outputs(trivial_work, NULL);
    open_trip(&trip);
    hold_contest(&(struct contest){"a 3 MiB round trip on a GPU, against its two copies",
                                   {run_task, run_copies},
                                   &trip,
                                   40,
                                   50,
                                   0,
                                   1.5});

    clock_t start = clock();

    dls_sleep(IDLE_MS * UINT64_C(1000000));
    printf("processor time when idle on a GPU, against time passed\t%.1f\t%d\tms\t0.01\n",
           (double)(clock() - start) * 1000 / CLOCKS_PER_SEC, IDLE_MS);

    dlashim_buffer_unref(trip.buffers[0]);
    dlashim_buffer_unref(trip.buffers[1]);
    dlashim_module_unref(trip.module);
    dlashim_device_unref(trip.device);
    return 0;
}
