/* Code that is built as by `nvcc --default-stream per-thread`. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "behaviour.h"

static void
null_is_the_threads_own_stream(void)
{
    uint8_t *device = new_device_memory(), *pageable = new_pageable_memory();
    cudaStream_t blocking = new_blocking_stream();

    MEASURED_RETURNS(blocking, cudaStreamSynchronize(NULL));
    MEASURED_RETURNS(blocking, cuStreamSynchronize(NULL));
    MEASURED_RETURNS(blocking, cudaMemcpy(device, pageable, 64, cudaMemcpyHostToDevice));
    MEASURED_RETURNS(blocking, cuMemcpyDtoH(pageable, (uintptr_t)device, 64));
    MEASURED_WAITS(cudaStreamPerThread, cudaStreamSynchronize(NULL));
    MEASURED_WAITS(cudaStreamPerThread, cudaMemcpy(pageable, device, 64, cudaMemcpyDeviceToHost));
    MEASURED_WAITS(blocking, cudaStreamSynchronize(cudaStreamLegacy));
}

static void
the_null_stream_can_be_captured(void)
{
    uint8_t *pinned = new_pinned_memory();
    cudaGraphExec_t executable = NULL;
    cudaGraph_t graph;

    OK(cudaStreamBeginCapture(NULL, cudaStreamCaptureModeGlobal));
    OK(cudaMemsetAsync(pinned, 5, 1, NULL));
    OK(cudaStreamEndCapture(NULL, &graph));
    OK(cudaGraphInstantiate(&executable, graph, 0));
    MEASURED(byte_at(pinned), 0);
    OK(cudaGraphLaunch(executable, NULL));
    MEASURED(byte_at(pinned), 5);
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

static void
a_plain_transfer_meets_the_threads_capture(void)
{
    uint8_t *device = new_device_memory(), *pinned = new_pinned_memory();

    OK(cudaStreamBeginCapture(NULL, cudaStreamCaptureModeRelaxed));
    MEASURED(cudaMemset(device, 5, 1), cudaErrorStreamCaptureUnsupported);
    cudaStreamEndCapture(NULL, NULL);
    OK(cudaStreamBeginCapture(NULL, cudaStreamCaptureModeRelaxed));
    MEASURED(cudaMemcpy(pinned, device, 1, cudaMemcpyDefault), cudaErrorStreamCaptureUnsupported);
    MEASURED(cudaStreamEndCapture(NULL, NULL), cudaErrorStreamCaptureInvalidated);
}

const struct test_case per_thread_cases[] = {
    CASE(null_is_the_threads_own_stream),
    CASE(the_null_stream_can_be_captured),
    CASE(a_plain_transfer_meets_the_threads_capture),
    {0},
};
