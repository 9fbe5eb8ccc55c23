/* The rules of capture, and what a graph does when it is launched. */
#include "behaviour.h"

#define SPOILED cudaErrorStreamCaptureInvalidated

/* In a capture of `origin`, `call` gives `status`, and then ending the capture gives `ending`. */
#define MEASURED_IN_CAPTURE(call, status, ending)                                                  \
    (begin(), MEASURED(call, status), MEASURED(cudaStreamEndCapture(origin, NULL), ending))

static cudaStream_t origin;

static void
begin(void)
{
    OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
}

/* The executable graph outlives the graph. */
static cudaGraphExec_t
end_and_instantiate(void)
{
    cudaGraphExec_t executable = NULL;
    cudaGraph_t graph = NULL;

    OK(cudaStreamEndCapture(origin, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    OK(cudaGraphDestroy(graph));
    return executable;
}

static int
follow(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event)
{
    OK(cudaEventRecord(event, earlier));
    return cudaStreamWaitEvent(later, event, 0);
}

static void
ignore(cudaStream_t stream, cudaError_t status, void *data)
{
    (void)stream, (void)status, (void)data;
}

static void
calls_that_could_wait_spoil_a_capture(void)
{
    uint8_t *device = new_device_memory(), *pinned = new_pinned_memory();
    const int refused = cudaErrorStreamCaptureUnsupported;
    cudaStream_t other = new_stream();

    origin = new_stream();
    MEASURED_IN_CAPTURE(cudaFree(device), refused, SPOILED);
    MEASURED_IN_CAPTURE(cudaFree(NULL), refused, SPOILED);
    MEASURED_IN_CAPTURE(cudaFreeHost(pinned), refused, SPOILED);
    MEASURED_IN_CAPTURE(cudaHostRegister(new_pageable_memory(), SIZE, 0), refused, SPOILED);
    MEASURED_IN_CAPTURE(cudaStreamSynchronize(other), refused, SPOILED);
    MEASURED_IN_CAPTURE(cudaStreamQuery(other), refused, SPOILED);
    MEASURED_IN_CAPTURE(cudaStreamAddCallback(origin, ignore, NULL, 0), refused, SPOILED);
    MEASURED_IN_CAPTURE(cudaMemcpy(device, pinned, 1, cudaMemcpyDefault), 0, 0);
}

static void
the_legacy_stream_cannot_be_used_beside_a_blocking_capture(void)
{
    const int implicit = cudaErrorStreamCaptureImplicit;
    uint8_t *device = new_device_memory();
    enum cudaStreamCaptureStatus state;

    origin = new_blocking_stream();
    MEASURED_IN_CAPTURE(cudaStreamIsCapturing(NULL, &state), implicit, 0);
    MEASURED_IN_CAPTURE(cudaMemsetAsync(device, 0, 1, NULL), implicit, SPOILED);
    MEASURED_IN_CAPTURE(cudaStreamSynchronize(NULL), implicit, SPOILED);
}

static void
events_do_not_cross_the_edge_of_a_capture(void)
{
    cudaEvent_t outside = new_event(), inside = new_event(), unrecorded = new_event();
    cudaStream_t other = new_stream();

    origin = new_stream();
    OK(cudaEventRecord(outside, other));
    MEASURED_IN_CAPTURE(cudaStreamWaitEvent(origin, outside, 0), cudaErrorStreamCaptureIsolation,
                        SPOILED);
    MEASURED_IN_CAPTURE(cudaStreamWaitEvent(origin, unrecorded, 0), 0, 0);
    MEASURED_IN_CAPTURE((cudaEventRecord(inside, origin), cudaEventQuery(inside)),
                        cudaErrorCapturedEvent, SPOILED);
    MEASURED_IN_CAPTURE(follow(NULL, origin, inside), cudaErrorStreamCaptureImplicit, SPOILED);
    MEASURED_IN_CAPTURE(cudaEventRecord(inside, origin), 0, 0);
    MEASURED(cudaEventQuery(inside), cudaErrorInvalidValue);
    MEASURED(cudaStreamWaitEvent(other, inside, 0), cudaErrorInvalidValue);
    OK(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
    MEASURED_IN_CAPTURE(follow(origin, other, inside), cudaErrorStreamCaptureMerge, SPOILED);
    MEASURED(cudaStreamEndCapture(other, NULL), SPOILED);
}

static void
end_capture_here(void)
{
    cudaGraph_t graph;

    MEASURED(cudaStreamEndCapture(origin, &graph), cudaErrorStreamCaptureWrongThread);
}

static void
a_capture_ends_joined_where_and_on_the_thread_that_it_began(void)
{
    uint8_t *device = new_device_memory();
    enum cudaStreamCaptureStatus state;
    cudaStream_t fork = new_stream();
    cudaEvent_t event = new_event();

    origin = new_stream();
    MEASURED_IN_CAPTURE(follow(fork, origin, event), 0, 0);
    MEASURED_IN_CAPTURE(follow(fork, origin, event) || cudaMemsetAsync(device, 0, 1, fork), 0,
                        cudaErrorStreamCaptureUnjoined);
    MEASURED_IN_CAPTURE(follow(fork, origin, event) || follow(origin, fork, event) ||
                            cudaMemsetAsync(device, 0, 1, fork),
                        0, cudaErrorStreamCaptureUnjoined);
    MEASURED_IN_CAPTURE((follow(fork, origin, event), cudaStreamEndCapture(fork, NULL)),
                        cudaErrorStreamCaptureUnmatched, SPOILED);
    begin();
    on_another_thread(end_capture_here);
    OK(cudaStreamIsCapturing(origin, &state));
    MEASURED(state, cudaStreamCaptureStatusNone);
}

static void
add_one(void *byte)
{
    ++*(uint8_t *)byte;
}

static void
a_graph_repeats_its_work_with_the_bytes_of_each_launch(void)
{
    uint8_t *device = new_device_memory(), *pinned = new_pinned_memory();
    uint8_t *pageable = new_pageable_memory();

    origin = new_stream();
    begin();
    OK(cudaMemsetAsync(device + 1, 9, 1, origin));
    OK(cudaMemcpyAsync(device, pageable, 1, cudaMemcpyHostToDevice, origin));
    OK(cudaMemcpy2DAsync(pinned, 8, device, 1, 1, 2, cudaMemcpyDeviceToHost, origin));
    OK(cudaLaunchHostFunc(origin, add_one, pinned));

    cudaGraphExec_t executable = end_and_instantiate();

    MEASURED(byte_at(pinned + 8), 0);
    OK(cudaGraphUpload(executable, origin));
    for (uint8_t frame = 10; frame < 13; frame++) {
        *pageable = frame;
        OK(cudaGraphLaunch(executable, frame % 2 ? origin : NULL));
        MEASURED(byte_at(pinned), frame + 1);
        MEASURED(pinned[8], 9);
    }
    MEASURED_IN_CAPTURE(cudaGraphLaunch(executable, origin), cudaErrorStreamCaptureUnsupported,
                        SPOILED);
    OK(cudaGraphExecDestroy(executable));
}

static void
branches_follow_the_launch_and_precede_its_end(void)
{
    uint8_t *device = new_device_memory(), *pinned = new_pinned_memory();
    cudaStream_t fork = new_stream(), other = new_stream();
    cudaEvent_t event = new_event();

    origin = new_stream();
    begin();
    OK(follow(fork, origin, event));
    OK(cudaMemcpyAsync(device + 1, device, 1, cudaMemcpyDefault, fork));
    OK(cudaMemsetAsync(device + 2, 2, 1, origin));
    OK(follow(origin, fork, event));
    OK(cudaMemcpyAsync(pinned, device + 1, 2, cudaMemcpyDefault, origin));

    cudaGraphExec_t executable = end_and_instantiate();

    stall_briefly(origin);
    OK(cudaMemsetAsync(device, 1, 1, origin));
    OK(cudaGraphLaunch(executable, origin));
    OK(cudaStreamSynchronize(origin));
    MEASURED(pinned[0] * 10 + pinned[1], 12);
    /* One launch follows another, whatever their streams. */
    MEASURED_WAITS(origin, cudaGraphLaunch(executable, origin) ||
                               cudaGraphLaunch(executable, other) || cudaStreamSynchronize(other));
    OK(cudaGraphExecDestroy(executable));
}

static void
a_graph_can_record_and_await_events_outside_it(void)
{
    cudaEvent_t before = new_event(), after = new_event();
    cudaStream_t other = new_stream();

    origin = new_stream();
    begin();
    OK(cudaStreamWaitEvent(origin, before, cudaEventWaitExternal));
    OK(cudaEventRecordWithFlags(after, origin, cudaEventRecordExternal));

    cudaGraphExec_t executable = end_and_instantiate();

    MEASURED_WAITS(other, cudaEventRecord(before, other) || cudaGraphLaunch(executable, origin) ||
                              cudaEventSynchronize(after));
    OK(cudaGraphExecDestroy(executable));
}

static void
a_graph_has_its_nodes_and_its_own_memory(void)
{
    const enum cudaGraphNodeType types[] = {cudaGraphNodeTypeMemAlloc, cudaGraphNodeTypeMemset,
                                            cudaGraphNodeTypeMemcpy, cudaGraphNodeTypeMemFree};
    uint8_t *pinned = new_pinned_memory();
    enum cudaStreamCaptureStatus state;
    cudaGraph_t graph, growing = NULL;
    cudaGraphExec_t executable = NULL;
    cudaGraphNode_t nodes[5];
    size_t count = 5;
    void *scratch;

    origin = new_stream();
    begin();
    OK(cudaMallocAsync(&scratch, SIZE, origin));
    OK(cudaMemsetAsync(scratch, 3, SIZE, origin));
    OK(cudaMemcpyAsync(pinned, scratch, 1, cudaMemcpyDeviceToHost, origin));
    OK(cudaFreeAsync(scratch, origin));
    OK(cudaStreamGetCaptureInfo(origin, &state, NULL, &growing, NULL, NULL, NULL));
    OK(cudaStreamEndCapture(origin, &graph));
    MEASURED(growing == graph, true);
    OK(cudaGraphGetNodes(graph, nodes, &count));
    MEASURED(count, 4);
    for (size_t i = 0; i < 4 && i < count; i++) {
        enum cudaGraphNodeType type;

        OK(cudaGraphNodeGetType(nodes[i], &type));
        MEASURED(type, types[i]);
    }
    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    for (int launch = 0; launch < 2; launch++) {
        *pinned = 0;
        OK(cudaGraphLaunch(executable, origin));
        MEASURED(byte_at(pinned), 3);
    }
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

/* Captures an allocation and a fill of it. */
static cudaGraph_t
capture_allocation(cudaStream_t stream, void **memory)
{
    cudaGraph_t graph = NULL;

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(memory, SIZE, stream));
    OK(cudaMemsetAsync(*memory, 7, SIZE, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void
what_a_graph_allocates_is_freed_between_launches_and_outlives_it(void)
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t executable, second;
    void *memory;
    cudaGraph_t graph = capture_allocation(stream, &memory);

    OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    MEASURED(cudaGraphInstantiateWithFlags(&second, graph, 0), cudaErrorNotSupported);
    MEASURED(cudaFreeAsync(memory, stream), cudaErrorInvalidValue);
    for (int launch = 0; launch < 3; launch++) {
        OK(cudaGraphLaunch(executable, stream));
        OK(cudaFreeAsync(memory, stream));
    }
    OK(cudaGraphLaunch(executable, stream));
    MEASURED(cudaGraphLaunch(executable, stream), cudaErrorInvalidValue);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
    MEASURED(byte_at(memory), 7);
    OK(cudaFree(memory));
}

static void
a_launch_or_another_graph_can_free_it(void)
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t allocating, freeing;
    void *memory;
    cudaGraph_t graph = capture_allocation(stream, &memory), other;

    OK(cudaGraphInstantiateWithFlags(&allocating, graph, 1)); /* It frees at each launch. */
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaFreeAsync(memory, stream));
    OK(cudaStreamEndCapture(stream, &other));
    OK(cudaGraphInstantiateWithFlags(&freeing, other, 0));
    OK(cudaGraphLaunch(allocating, stream));
    OK(cudaGraphLaunch(allocating, stream));
    OK(cudaGraphLaunch(freeing, stream));
    MEASURED(cudaGraphLaunch(freeing, stream), cudaErrorInvalidValue);
    OK(cudaStreamSynchronize(stream));
    OK(cudaGraphExecDestroy(allocating));
    OK(cudaGraphExecDestroy(freeing));
    OK(cudaGraphDestroy(graph));
    OK(cudaGraphDestroy(other));
}

static void
a_captured_event_gives_no_time(void)
{
    cudaStream_t stream = new_stream();
    cudaEvent_t inner = new_event(), outer = new_event();
    cudaGraph_t graph;
    float milliseconds;

    OK(cudaEventRecord(outer, stream));
    OK(cudaStreamSynchronize(stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaEventRecord(inner, stream));
    MEASURED(cudaEventElapsedTime(&milliseconds, inner, outer), cudaErrorCapturedEvent);
    OK(cudaStreamEndCapture(stream, &graph));
    MEASURED(cudaEventElapsedTime(&milliseconds, inner, outer), cudaErrorInvalidValue);
    OK(cudaGraphDestroy(graph));
}

const struct test_case graph_cases[] = {
    CASE(calls_that_could_wait_spoil_a_capture),
    CASE(the_legacy_stream_cannot_be_used_beside_a_blocking_capture),
    CASE(events_do_not_cross_the_edge_of_a_capture),
    CASE(a_capture_ends_joined_where_and_on_the_thread_that_it_began),
    CASE(a_graph_repeats_its_work_with_the_bytes_of_each_launch),
    CASE(branches_follow_the_launch_and_precede_its_end),
    CASE(a_graph_can_record_and_await_events_outside_it),
    CASE(a_graph_has_its_nodes_and_its_own_memory),
    CASE(what_a_graph_allocates_is_freed_between_launches_and_outlives_it),
    CASE(a_launch_or_another_graph_can_free_it),
    CASE(a_captured_event_gives_no_time),
    {0},
};
