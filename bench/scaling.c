/*
 * Programs with deep queues and many objects, whose instructions bench/run.py counts at several
 * sizes. All of them are correct, so none pays for a report.
 *
 * Usage: scaling CASE COUNT. With no arguments it lists its cases.
 */
#include <semaphore.h>
#include <string.h>

#include <dlashim/task.h>

#include "figure.h"
#include "fixture.h"

#define FEW_STREAMS 16
#define TENSOR 64

static struct rig rig;
static size_t count;
static sem_t gate;

static struct stand_in
small_stand_in(void)
{
    return stand_in_of("in:int8:dla_linear:1x1x1x64", "out:int8:dla_linear:1x1x1x64");
}

static void
open_rig(cudlaMode mode)
{
    struct stand_in loadable = small_stand_in();

    rig_open(&rig, mode, 0, loadable.bytes, loadable.size);
    rig_fill(rig.input, 1);
}

/* `count` items of `size` bytes, zeroed, which last until the program ends. */
static void *
array_of(size_t size)
{
    void *array = calloc(count + FEW_STREAMS, size);

    REQUIRE(!array);
    return array;
}

static cudaStream_t
new_stream(void)
{
    cudaStream_t stream;

    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static cudaEvent_t
record(cudaStream_t stream)
{
    cudaEvent_t event;

    REQUIRE(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    REQUIRE(cudaEventRecord(event, stream));
    return event;
}

static void
order(cudaStream_t first, cudaStream_t later)
{
    cudaEvent_t event = record(first);

    REQUIRE(cudaStreamWaitEvent(later, event, 0));
    REQUIRE(cudaEventDestroy(event));
}

static void
wait_at_gate(void *data)
{
    (void)data;
    sem_wait(&gate);
}

/* ---- Deep queues ---- */

static void
tasks_with_events(void)
{
    cudaEvent_t *events = array_of(sizeof(cudaEvent_t));

    open_rig(CUDLA_CUDA_DLA);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(rig_submit(&rig, 0));
        events[i] = record(rig.stream);
    }
    for (size_t i = 0; i < count; i++)
        REQUIRE(cudaEventSynchronize(events[i]));
    free((void *)events);
}

static void
tasks_with_fences(void)
{
    NvSciSyncFence *fences = array_of(sizeof(*fences));

    open_rig(CUDLA_STANDALONE);
    REQUIRE(dlashim_fake_hold(0));
    for (size_t i = 0; i < count; i++) {
        rig.done_fence.fence = &fences[i];
        REQUIRE(rig_submit(&rig, 0));
    }
    REQUIRE(dlashim_fake_release(0));
    for (size_t i = 0; i < count; i++)
        REQUIRE(NvSciSyncFenceWait(&fences[i], rig.waiter, -1));
    free(fences);
}

/* Each stream writes a slice of one allocation, and all read one input. */
static void
gated_tasks(size_t stream_count)
{
    cudaStream_t *streams = array_of(sizeof(cudaStream_t));
    uint64_t **outputs = array_of(sizeof(*outputs));
    uint8_t *slices;

    open_rig(CUDLA_CUDA_DLA);
    REQUIRE(cudaMalloc((void **)&slices, (stream_count + 1) * TENSOR));
    REQUIRE(cudaLaunchHostFunc(rig.stream, wait_at_gate, NULL));
    for (size_t i = 0; i < stream_count; i++) {
        streams[i] = new_stream();
        order(rig.stream, streams[i]);
        REQUIRE(
            cudlaMemRegister(rig.device, (void *)(slices + i * TENSOR), TENSOR, &outputs[i], 0));
    }
    for (size_t i = 0; i < count; i++) {
        rig.outputs[0] = outputs[i % stream_count];
        REQUIRE(cudlaSubmitTask(rig.device, &rig.task, 1, streams[i % stream_count], 0));
    }
    sem_post(&gate);
    for (size_t i = 0; i < stream_count; i++)
        order(streams[i], rig.stream);
    REQUIRE(rig_wait(&rig));
    free((void *)streams);
    free((void *)outputs);
}

static void
tasks_on_few_streams(void)
{
    gated_tasks(FEW_STREAMS);
}

static void
tasks_on_a_stream_each(void)
{
    gated_tasks(count);
}

static void
chain_of_streams(void)
{
    open_rig(CUDLA_CUDA_DLA);
    for (size_t i = 0; i < count; i++) {
        cudaStream_t next = new_stream();

        order(rig.stream, next);
        REQUIRE(cudaStreamDestroy(rig.stream));
        rig.stream = next;
        REQUIRE(rig_submit(&rig, 0));
    }
    REQUIRE(rig_wait(&rig));
}

static void
pipeline(void)
{
    uint8_t *pinned;

    open_rig(CUDLA_CUDA_DLA);
    REQUIRE(cudaMallocHost((void **)&pinned, 2 * TENSOR));

    cudaStream_t upload = new_stream(), download = new_stream();

    for (size_t i = 0; i < count; i++) {
        order(rig.stream, upload);
        REQUIRE(cudaMemcpyAsync(rig.input->memory, pinned, TENSOR, cudaMemcpyDefault, upload));
        order(upload, rig.stream);
        order(download, rig.stream);
        REQUIRE(rig_submit(&rig, 0));
        order(rig.stream, download);
        REQUIRE(cudaMemcpyAsync(pinned + TENSOR, rig.output->memory, TENSOR, cudaMemcpyDefault,
                                download));
    }
    REQUIRE(cudaStreamSynchronize(download));
}

static void
owned_jobs(void)
{
    const uint8_t frame[TENSOR] = {1};
    struct stand_in loadable = small_stand_in();
    dlashim_job **jobs = array_of(sizeof(dlashim_job *));
    dlashim_device *device;
    dlashim_module *module;
    dlashim_buffer *input, *output;
    dlashim_task *task;

    REQUIRE(dlashim_device_new(0, CUDLA_STANDALONE, &device));
    REQUIRE(dlashim_module_load(device, loadable.bytes, loadable.size, 0, &module));
    REQUIRE(dlashim_buffer_new(device, TENSOR, 0, &input));
    REQUIRE(dlashim_buffer_new(device, TENSOR, 0, &output));
    REQUIRE(dlashim_buffer_write(input, frame, TENSOR));
    REQUIRE(dlashim_task_new(module, &task));
    REQUIRE(dlashim_task_set_input(task, 0, input));
    REQUIRE(dlashim_task_set_output(task, 0, output));
    for (size_t i = 0; i < count; i++)
        REQUIRE(dlashim_task_submit(task, NULL, 0, &jobs[i]));
    for (size_t i = 0; i < count; i++) {
        REQUIRE(dlashim_job_wait(jobs[i], DLASHIM_FOREVER));
        dlashim_job_unref(jobs[i]);
    }
    free((void *)jobs);
}

/* ---- Many objects ---- */

static void
streams_and_events(void)
{
    cudaStream_t *streams = array_of(sizeof(cudaStream_t));
    cudaEvent_t *events = array_of(sizeof(cudaEvent_t));

    for (size_t i = 0; i < count; i++) {
        streams[i] = new_stream();
        events[i] = record(streams[i]);
    }
    for (size_t i = 0; i < count; i++) {
        REQUIRE(cudaEventDestroy(events[i]));
        REQUIRE(cudaStreamDestroy(streams[i]));
    }
    free((void *)streams);
    free((void *)events);
}

static void
allocations(void)
{
    struct rig_buffer *buffers = array_of(sizeof(*buffers));

    open_rig(CUDLA_CUDA_DLA);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(cudaMalloc(&buffers[i].memory, TENSOR));
        REQUIRE(cudlaMemRegister(rig.device, buffers[i].memory, TENSOR, &buffers[i].address, 0));
    }
    for (size_t i = 0; i < count; i++) {
        REQUIRE(cudlaMemUnregister(rig.device, buffers[i].address));
        REQUIRE(cudaFree(buffers[i].memory));
    }
    free(buffers);
}

/* No two have the same bytes, so none can stand for another, and each overlaps most of the rest. */
static void
copies_of_many_sizes(void)
{
    cudaStream_t stream = new_stream();
    char *pinned, *device;

    REQUIRE(cudaMallocHost((void **)&pinned, (size_t)2 * TENSOR + count));
    REQUIRE(cudaMalloc((void **)&device, (size_t)2 * TENSOR + count));
    for (size_t i = 0; i < count; i++) {
        size_t offset = i % TENSOR;
        size_t size = TENSOR + i / TENSOR;

        REQUIRE(cudaMemcpyAsync(device + offset, pinned + offset, size, cudaMemcpyDefault, stream));
        REQUIRE(cudaMemcpyAsync(pinned + offset, device + offset, size, cudaMemcpyDefault, stream));
    }
    REQUIRE(cudaStreamSynchronize(stream));
}

int
main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"tasks, each with an event", tasks_with_events},
        {"tasks, each with a fence", tasks_with_fences},
        {"gated tasks on 16 streams", tasks_on_few_streams},
        {"gated tasks, each on a stream", tasks_on_a_stream_each},
        {"streams in a chain", chain_of_streams},
        {"frames of a 3-stream pipeline", pipeline},
        {"owned jobs", owned_jobs},
        {"streams and events", streams_and_events},
        {"registered allocations", allocations},
        {"copies of many sizes", copies_of_many_sizes},
    };

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        if (argc != 3) {
            puts(cases[i].name);
        } else if (strcmp(argv[1], cases[i].name) == 0) {
            count = strtoul(argv[2], NULL, 10);
            REQUIRE(sem_init(&gate, 0, 0));
            cases[i].run();
            return dlashim_fake_messages(NULL) != 0;
        }
    }
    return argc == 3;
}
