#include "actions.h"

#include <stdatomic.h>

#include "base/platform.h"
#include "cpu/entry.h"
#include "graph.h"

#define ACCESSES_MAX 512
#define PROMISES_MAX 128
#define SIGNALLING_STREAM 2
#define HOST_FUNCTION_STREAM 3

/* A sync object for each signaller. */
enum {
    CPU_SYNC,
    CUDA_SYNC,
    FIRST_DLA_SYNC,
    SYNCS = FIRST_DLA_SYNC + 2
};

static struct world {
    cudaStream_t streams[STREAMS];
    cudaEvent_t events[EVENTS];
    struct engine hybrid[2], standalone[2];
    struct shared_buffer buffers[BUFFERS];
    uint64_t *pages[2][BUFFERS][BUFFER_PAGES]; /* as each hybrid handle has registered them */
    uint64_t *imports[2][SHARED_BUFFERS];
    struct shared_sync syncs[SYNCS];
    uint64_t *signalled[2]; /* each standalone handle's own sync object */
    NvSciSyncCpuWaitContext waiter;

    /* The last node of each queue, and what each event and fence stands for. */
    int stream_nodes[STREAMS], handle_nodes[2], event_nodes[EVENTS];
    struct fence {
        NvSciSyncFence fence;
        int node;
        unsigned sync;
    } fences[FENCES];
    int promises[PROMISES_MAX];
    size_t promised, kept;

    /* There is one host function at a time. */
    struct host_function {
        bool launched, seen;
        int start, end;
        uint64_t place;
        atomic_bool started, may_end;
    } host;

    struct access accesses[ACCESSES_MAX];
    size_t access_count;
} world;

/* ---- The lines. A report tells the actions apart by the line that each is done from. ---- */

struct call {
    enum action_kind kind;
    uint8_t *to;
    const uint8_t *from;
    size_t size, rows;
    cudaStream_t stream;
    cudlaDevHandle device;
    struct scene_task task;
    struct kernel_access kernel;
    struct dlf_cpu_access hooked; /* Unless its size is 0, the CPU only tells of its access. */
    int status;
    int line; /* Setting this last keeps the compiler from merging the functions, or their tails. */
};

#define LINE(number)                                                                               \
    static void line_##number(struct call *call)                                                   \
    {                                                                                              \
        if (call->kind == COPY)                                                                    \
            call->status = cudaMemcpyAsync(call->to, call->from, call->size,                       \
                                           cudaMemcpyDeviceToDevice, call->stream);                \
        else if (call->kind == FILL_ROWS)                                                          \
            call->status =                                                                         \
                cudaMemset2DAsync(call->to, 2 * GRAIN, 0, GRAIN, call->rows, call->stream);        \
        else if (call->kind == KERNEL)                                                             \
            call->status = dlashim_test_launch(call->kernel, call->stream);                        \
        else if (call->kind == HYBRID_TASK || call->kind == STANDALONE_TASK)                       \
            call->status = cudlaSubmitTask(call->device, &call->task.task, 1, call->stream, 0);    \
        else if (call->hooked.size)                                                                \
            dlf_cpu_sees(&call->hooked);                                                           \
        else if (call->kind == CPU_READ)                                                           \
            cpu_read(call->to);                                                                    \
        else if (call->kind == CPU_WRITE)                                                          \
            cpu_write(call->to, 1);                                                                \
        call->line = __LINE__;                                                                     \
    }
LINE(0)
LINE(1)
LINE(2)
LINE(3)
LINE(4)
LINE(5)
LINE(6)
LINE(7)
LINE(8)
LINE(9)
LINE(10)
LINE(11)
LINE(12)
LINE(13)
LINE(14)
LINE(15)
LINE(16)
LINE(17)
LINE(18)
LINE(19)
LINE(20)
LINE(21)
LINE(22)
LINE(23)

static void (*const lines[ACTIONS_MAX])(struct call *) = {
    line_0,  line_1,  line_2,  line_3,  line_4,  line_5,  line_6,  line_7,
    line_8,  line_9,  line_10, line_11, line_12, line_13, line_14, line_15,
    line_16, line_17, line_18, line_19, line_20, line_21, line_22, line_23};

int
actions_line(size_t index)
{
    struct call call = {.kind = ACTION_KINDS};

    lines[index](&call);
    return call.line;
}

/* ---- The graph's side ---- */

static int
stream_node(unsigned stream)
{
    int node = graph_node();

    graph_edge(graph_now(), node);
    graph_edge(world.stream_nodes[stream], node);
    /* The legacy stream and the blocking one follow each other. */
    if (stream < 2)
        graph_edge(world.stream_nodes[1 - stream], node);
    world.stream_nodes[stream] = node;
    return node;
}

static uint64_t
grains_from(unsigned first, unsigned count)
{
    return ((UINT64_C(1) << count) - 1) << first;
}

static void
note(struct access access, unsigned buffer, uint64_t grains, bool writes)
{
    assert_true(world.access_count < ACCESSES_MAX);
    access.buffer = buffer;
    access.grains = grains;
    access.writes = writes;
    world.accesses[world.access_count++] = access;
}

const struct access *
actions_accesses(size_t *count)
{
    *count = world.access_count;
    return world.accesses;
}

/* ---- Actions that touch memory. Each fills in the call, and returns whether to make it. ---- */

static unsigned
fit(unsigned length, unsigned first)
{
    return length < BUFFER_GRAINS - first ? length : BUFFER_GRAINS - first;
}

static bool
plan_copy(const struct action *action, struct access access, struct call *call)
{
    unsigned length = fit(fit(action->length, action->grain), action->other_grain);

    call->from = world.buffers[action->other_buffer].mapped + action->other_grain * GRAIN;
    call->size = length * GRAIN;
    access.node = stream_node(action->stream);
    note(access, action->buffer, grains_from(action->grain, length), true);
    note(access, action->other_buffer, grains_from(action->other_grain, length), false);
    return true;
}

static bool
plan_fill(const struct action *action, struct access access, struct call *call)
{
    uint64_t grains = 0;

    call->rows = (fit(action->length, action->grain) + 1) / 2;
    for (size_t row = 0; row < call->rows; row++)
        grains |= UINT64_C(1) << (action->grain + 2 * row);
    access.node = stream_node(action->stream);
    note(access, action->buffer, grains, true);
    return true;
}

static bool
plan_kernel(const struct action *action, struct access access, struct call *call)
{
    uint64_t grains = grains_from(action->grain, fit(action->length, action->grain));

    if (action->choices & 1)
        grains &= action->choices >> 8 | UINT64_C(1) << action->grain;
    call->kernel = (struct kernel_access){.buffer = world.buffers[action->buffer].mapped,
                                          .grains = grains,
                                          .writes = action->choices & 2,
                                          .is_atomic = (action->choices & 12) == 12};
    access.node = stream_node(action->stream);
    access.is_atomic = call->kernel.is_atomic;
    note(access, action->buffer, grains, call->kernel.writes);
    return true;
}

static bool
plan_hybrid_task(const struct action *action, struct access access, struct call *call)
{
    const unsigned per_page = PAGE / GRAIN;
    unsigned input = action->other_grain / per_page, output = action->grain / per_page;

    call->device = world.hybrid[action->engine].device;
    scene_task(&call->task, world.hybrid[action->engine],
               world.pages[action->engine][action->other_buffer][input],
               world.pages[action->engine][action->buffer][output]);
    access.node = stream_node(action->stream);
    note(access, action->other_buffer, grains_from(input * per_page, per_page), false);
    note(access, action->buffer, grains_from(output * per_page, per_page), true);
    return true;
}

static bool
plan_standalone_task(const struct action *action, struct access access, struct call *call)
{
    unsigned engine = action->engine;
    unsigned input = action->other_buffer % SHARED_BUFFERS,
             output = action->buffer % SHARED_BUFFERS;
    struct fence *waited = &world.fences[action->other_fence];
    struct fence *signalled = &world.fences[action->fence];
    bool at_start = (action->choices & 6) == 6;
    int start = graph_node();

    call->device = world.standalone[engine].device;
    call->stream = NULL;
    scene_task(&call->task, world.standalone[engine], world.imports[engine][input],
               world.imports[engine][output]);
    graph_edge(graph_now(), start);
    graph_edge(world.handle_nodes[engine], start);
    if (action->choices & 1) {
        scene_task_waits(&call->task, &waited->fence);
        graph_edge(waited->node, start);
    }
    access.node = graph_node();
    graph_edge(start, access.node);
    world.handle_nodes[engine] = access.node;
    scene_task_signals(&call->task, world.signalled[engine], &signalled->fence,
                       at_start ? CUDLA_NVSCISYNC_FENCE_SOF : CUDLA_NVSCISYNC_FENCE);
    signalled->node = at_start ? start : access.node;
    signalled->sync = FIRST_DLA_SYNC + engine;
    note(access, input, grains_from(0, PAGE / GRAIN), false);
    note(access, output, grains_from(0, PAGE / GRAIN), true);
    return true;
}

static bool
plan_cpu_access(const struct action *action, struct access access, struct call *call)
{
    unsigned buffer = action->buffer % SHARED_BUFFERS;
    uint64_t grain = UINT64_C(1) << action->grain;
    bool writes = action->kind == CPU_WRITE;

    access.is_exact = action->choices & 1;
    /* In part of a page, only a checksum sees a write, and what it finds depends on the data. */
    for (size_t i = 0; writes && !access.is_exact && i < world.access_count; i++) {
        const struct access *other = &world.accesses[i];

        if (other->kind == COPY && !other->writes && other->buffer == buffer &&
            other->grains & grain && !covers_page(other->grains, grain) &&
            !graph_is_before(other->node, graph_now()))
            return false;
    }
    call->to = world.buffers[buffer].bytes + action->grain * GRAIN;
    if (access.is_exact)
        call->hooked = (struct dlf_cpu_access){
            .address = (uintptr_t)call->to,
            .size = 1,
            .kind = writes ? DLF_CPU_WRITES : DLF_CPU_READS,
            .caller = access.action + 1, /* It stands for the instruction. */
        };
    graph_arrive(graph_node());
    access.node = graph_now();
    note(access, buffer, grain, writes);
    return true;
}

/* ---- Actions that order ---- */

static void
record_event(const struct action *action)
{
    assert_ok(cudaEventRecord(world.events[action->event], world.streams[action->stream]));
    world.event_nodes[action->event] = stream_node(action->stream);
}

static void
stream_waits_for_event(const struct action *action)
{
    assert_ok(cudaStreamWaitEvent(world.streams[action->stream], world.events[action->event], 0));
    graph_edge(world.event_nodes[action->event], stream_node(action->stream));
}

static void
stream_signals_fence(const struct action *action)
{
    struct fence *fence = &world.fences[action->fence];
    const struct cudaExternalSemaphoreSignalParams params = {.params.nvSciSync.fence =
                                                                 &fence->fence};

    assert_ok(cudaSignalExternalSemaphoresAsync(&world.syncs[CUDA_SYNC].semaphore, &params, 1,
                                                world.streams[SIGNALLING_STREAM]));
    fence->node = stream_node(SIGNALLING_STREAM);
    fence->sync = CUDA_SYNC;
}

static void
stream_waits_for_fence(const struct action *action)
{
    struct fence *fence = &world.fences[action->fence];
    const struct cudaExternalSemaphoreWaitParams params = {.params.nvSciSync.fence = &fence->fence};

    assert_ok(cudaWaitExternalSemaphoresAsync(&world.syncs[fence->sync].semaphore, &params, 1,
                                              world.streams[action->stream]));
    graph_edge(fence->node, stream_node(action->stream));
}

static void
promise_fence(const struct action *action)
{
    struct fence *fence = &world.fences[action->fence];

    assert_true(world.promised < PROMISES_MAX);
    assert_ok(NvSciSyncObjGenerateFence(world.syncs[CPU_SYNC].object, &fence->fence));
    fence->node = graph_future();
    fence->sync = CPU_SYNC;
    world.promises[world.promised++] = fence->node;
}

static void
keep_promise(const struct action *action)
{
    (void)action;
    if (world.kept == world.promised)
        return;
    assert_ok(NvSciSyncObjSignal(world.syncs[CPU_SYNC].object));
    graph_arrive(world.promises[world.kept++]);
}

static void
host_function(void *data)
{
    struct host_function *host = data;

    host->started = true;
    while (!host->may_end)
        dls_sleep(20000);
}

static void
launch_host_function(const struct action *action)
{
    cudaStream_t stream = world.streams[HOST_FUNCTION_STREAM];

    (void)action;
    if (world.host.launched)
        return;
    world.host = (struct host_function){.launched = true};
    assert_ok(cudaLaunchHostFunc(stream, host_function, &world.host));
    world.host.place = kernel_stream_place(stream);
    world.host.start = stream_node(HOST_FUNCTION_STREAM);
    world.host.end = graph_future();
    graph_edge(world.host.end, stream_node(HOST_FUNCTION_STREAM));
}

/* What a host function knows, the program knows. So that this repeats, it waits for the start. */
static void
meet_host_function(void)
{
    if (!world.host.launched || world.host.seen || graph_is_gated(world.host.start))
        return;
    while (!world.host.started)
        dls_sleep(20000);
    world.host.seen = true;
    graph_learn(world.host.start);
}

static void
end_host_function(const struct action *action)
{
    (void)action;
    if (!world.host.launched || !world.host.seen)
        return;
    world.host.may_end = true;
    kernel_observe_stream(world.streams[HOST_FUNCTION_STREAM], world.host.place);
    world.host.launched = false;
    graph_arrive(world.host.end);
}

static void
synchronise_stream(const struct action *action)
{
    int last = world.stream_nodes[action->stream];
    int also = action->stream == 0 ? world.stream_nodes[1] : NO_NODE;

    if (graph_is_gated(last) || graph_is_gated(also))
        return;
    assert_ok(cudaStreamSynchronize(world.streams[action->stream]));
    graph_learn(last);
    graph_learn(also);
}

static void
synchronise_event(const struct action *action)
{
    if (graph_is_gated(world.event_nodes[action->event]))
        return;
    assert_ok(cudaEventSynchronize(world.events[action->event]));
    graph_learn(world.event_nodes[action->event]);
}

static void
poll_event(const struct action *action)
{
    if (cudaEventQuery(world.events[action->event]) == cudaSuccess)
        graph_learn(world.event_nodes[action->event]);
}

static void
wait_for_fence(const struct action *action)
{
    struct fence *fence = &world.fences[action->fence];

    if (graph_is_gated(fence->node))
        return;
    assert_ok(NvSciSyncFenceWait(&fence->fence, world.waiter, -1));
    graph_learn(fence->node);
}

/* ---- Programs ---- */

static const struct {
    bool (*plan)(const struct action *action, struct access access, struct call *call);
    void (*order)(const struct action *action);
} kinds[ACTION_KINDS] = {
    [COPY] = {plan_copy, NULL},
    [FILL_ROWS] = {plan_fill, NULL},
    [KERNEL] = {plan_kernel, NULL},
    [HYBRID_TASK] = {plan_hybrid_task, NULL},
    [STANDALONE_TASK] = {plan_standalone_task, NULL},
    [CPU_READ] = {plan_cpu_access, NULL},
    [CPU_WRITE] = {plan_cpu_access, NULL},
    [RECORD_EVENT] = {NULL, record_event},
    [STREAM_WAITS_FOR_EVENT] = {NULL, stream_waits_for_event},
    [STREAM_SIGNALS_FENCE] = {NULL, stream_signals_fence},
    [STREAM_WAITS_FOR_FENCE] = {NULL, stream_waits_for_fence},
    [PROMISE_FENCE] = {NULL, promise_fence},
    [KEEP_PROMISE] = {NULL, keep_promise},
    [LAUNCH_HOST_FUNCTION] = {NULL, launch_host_function},
    [END_HOST_FUNCTION] = {NULL, end_host_function},
    [SYNCHRONISE_STREAM] = {NULL, synchronise_stream},
    [SYNCHRONISE_EVENT] = {NULL, synchronise_event},
    [POLL_EVENT] = {NULL, poll_event},
    [WAIT_FOR_FENCE] = {NULL, wait_for_fence},
};

void
actions_do(const struct action *action, size_t index)
{
    struct access access = {.action = index, .kind = action->kind};
    struct call call = {
        .kind = action->kind,
        .to = world.buffers[action->buffer].mapped + action->grain * GRAIN,
        .stream = world.streams[action->stream],
    };
    int device;

    if (kinds[action->kind].order)
        kinds[action->kind].order(action);
    else if (kinds[action->kind].plan(action, access, &call))
        lines[index](&call);
    assert_ok(call.status);
    meet_host_function();
    /* Any call brings back the protection that a report has lifted. */
    assert_ok(cudaGetDevice(&device));
}

static void
open_engines(unsigned engine)
{
    world.hybrid[engine] = scene_engine(CUDLA_CUDA_DLA, engine);
    world.standalone[engine] = scene_engine(CUDLA_STANDALONE, engine);
    world.handle_nodes[engine] = NO_NODE;
    for (size_t i = 0; i < BUFFERS; i++)
        for (size_t page = 0; page < BUFFER_PAGES; page++)
            world.pages[engine][i][page] =
                scene_register(world.hybrid[engine], world.buffers[i].mapped + page * PAGE, PAGE);
    for (size_t i = 0; i < SHARED_BUFFERS; i++)
        world.imports[engine][i] = scene_import(world.standalone[engine], world.buffers[i], PAGE);
    for (size_t i = 0; i < SYNCS; i++) {
        uint64_t *address = scene_import_sync(world.standalone[engine], world.syncs[i]);

        if (i == FIRST_DLA_SYNC + engine)
            world.signalled[engine] = address;
    }
}

void
actions_begin(void)
{
    memset(&world, 0, sizeof(world));
    graph_reset();
    assert_ok(cudaStreamCreate(&world.streams[1]));
    for (size_t i = 0; i < STREAMS; i++) {
        if (i > 1)
            world.streams[i] = scene_stream();
        world.stream_nodes[i] = NO_NODE;
    }
    for (size_t i = 0; i < EVENTS; i++) {
        world.events[i] = scene_event();
        world.event_nodes[i] = NO_NODE;
    }
    for (size_t i = 0; i < FENCES; i++)
        world.fences[i].node = NO_NODE;
    for (size_t i = 0; i < SHARED_BUFFERS; i++)
        world.buffers[i] = scene_shared_buffer(BUFFER_PAGES * PAGE);
    for (size_t i = SHARED_BUFFERS; i < BUFFERS; i++)
        world.buffers[i].mapped = scene_device_memory(BUFFER_PAGES * PAGE);
    world.syncs[CPU_SYNC] = scene_shared_sync(BY_CPU);
    world.syncs[CUDA_SYNC] = scene_shared_sync(BY_CUDA);
    for (size_t i = FIRST_DLA_SYNC; i < SYNCS; i++)
        world.syncs[i] = scene_shared_sync(BY_DLA);
    world.waiter = scene_waiter();
    open_engines(0);
    open_engines(1);
}

void
actions_end(void)
{
    while (world.kept < world.promised) {
        keep_promise(NULL);
        meet_host_function();
    }
    end_host_function(NULL);
    assert_ok(cudaDeviceSynchronize());
    assert_ok(dlashim_fake_wait_ended(DLASHIM_FAKE_ALL_ENGINES,
                                      dlashim_fake_tasks_submitted(DLASHIM_FAKE_ALL_ENGINES), -1));
}
