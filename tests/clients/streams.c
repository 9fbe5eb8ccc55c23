/* What hybrid programs do with CUDA. */
#include "clients.h"

/* This comes first, while nothing has started CUDA. */
TEST(driver_is_called_without_cuinit_after_the_runtime)
{
    CUuuid gpu = {{0}}, none = {{0}};
    CUcontext context = NULL;

    assert_ok(cudaSetDevice(0));
    assert_ok(cuDeviceGetUuid(&gpu, 0));
    assert_memory_not_equal(&gpu, &none, sizeof(gpu));
    assert_ok(cuCtxGetCurrent(&context));
    assert_non_null(context);
}

static void
open_pair(struct rig rigs[2])
{
    const struct stand_in loadable = usual_stand_in();

    for (uint64_t engine = 0; engine < 2; engine++)
        rig_open(&rigs[engine], CUDLA_CUDA_DLA, engine, loadable.bytes, loadable.size);
}

static void
use_as_input(struct rig *rig, const struct rig_buffer *buffer)
{
    assert_ok(cudlaMemRegister(rig->device, buffer->memory, buffer->size, &rig->inputs[0], 0));
}

static void
close_pair(struct rig rigs[2])
{
    assert_ok(cudlaMemUnregister(rigs[1].device, rigs[1].inputs[0]));
    rig_close(&rigs[1]);
    rig_close(&rigs[0]);
}

TEST(one_allocation_is_read_by_both_engines_at_once)
{
    struct rig rigs[2];

    open_pair(rigs);
    use_as_input(&rigs[1], rigs[0].input);
    rig_fill(rigs[0].input, 19);
    assert_ok(dlashim_fake_hold(ALL));
    assert_ok(rig_submit(&rigs[0], 0));
    assert_ok(rig_submit(&rigs[1], 0));
    assert_ok(dlashim_fake_release(ALL));
    assert_echoed(&rigs[0], 19);
    assert_echoed(&rigs[1], 19);
    close_pair(rigs);
}

TEST(one_handle_feeds_another_ordered_only_by_a_stream_or_events)
{
    enum {
        FRAMES = 20
    };
    struct rig rigs[2];
    cudaEvent_t event;
    uint8_t *results;

    open_pair(rigs);
    use_as_input(&rigs[1], rigs[0].output);
    assert_ok(cudaEventCreate(&event));
    assert_ok(cudaMallocHost((void **)&results, FRAMES));
    assert_ok(dlashim_fake_hold(ALL));
    for (int frame = 0; frame < FRAMES; frame++) {
        cudaStream_t first = rigs[0].stream, second = rigs[frame % 2].stream;

        assert_ok(cudaMemsetAsync(rigs[0].input->memory, frame + 1, SIZE, first));
        assert_ok(rig_submit(&rigs[0], 0));
        assert_ok(cudaEventRecord(event, first));
        assert_ok(cudaStreamWaitEvent(second, event, 0));
        assert_ok(cudlaSubmitTask(rigs[1].device, &rigs[1].task, 1, second, 0));
        assert_ok(cudaMemcpyAsync(results + frame, rigs[1].output->memory, 1,
                                  cudaMemcpyDeviceToHost, second));
        assert_ok(cudaEventRecord(event, second));
        assert_ok(cudaStreamWaitEvent(first, event, 0));
    }
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(cudaEventSynchronize(event));
    for (int frame = 0; frame < FRAMES; frame++)
        assert_int_equal(results[frame], frame + 1);
    assert_ok(cudaFreeHost(results));
    assert_ok(cudaEventDestroy(event));
    close_pair(rigs);
}

TEST(only_an_unrelated_blocking_copy_orders_the_default_stream_before_a_task)
{
    struct rig rigs[2];
    uint8_t unrelated = 0;

    /* With no kernels to run, it is a task on the default stream that writes the input. */
    open_pair(rigs);
    use_as_input(&rigs[1], rigs[0].output);
    rig_fill(rigs[0].input, 21);
    assert_ok(cudlaSubmitTask(rigs[0].device, &rigs[0].task, 1, NULL, 0));
    assert_ok(cudaMemcpy(rigs[1].input->memory, &unrelated, 1, cudaMemcpyHostToDevice));
    assert_int_equal(dlashim_fake_tasks_ended(0), 1);
    assert_ok(rig_submit(&rigs[1], 0));
    assert_echoed(&rigs[1], 21);
    close_pair(rigs);
}

TEST(cuda_pointer_is_unregistered_and_the_status_ignored)
{
    struct rig rig;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    run_frame(&rig, 27);
    assert_int_equal(cudlaMemUnregister(rig.device, rig.input->memory), cudlaErrorInvalidAddress);
    assert_message("unknown-pointer", "CUDA pointer");
    assert_ok(cudaFree(rig.input->memory));
    rig.input->memory = rig.input->address = NULL;
    rig_close(&rig);
}

TEST(gpu_work_is_captured_while_the_dla_runs)
{
    struct rig rig;
    cudaStream_t gpu;
    cudaGraph_t graph;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    rig_fill(rig.input, 29);
    assert_ok(cudaStreamCreateWithFlags(&gpu, cudaStreamNonBlocking));
    assert_ok(cudaStreamBeginCapture(gpu, cudaStreamCaptureModeGlobal));
    assert_ok(cudaMemsetAsync(rig.input->memory, 0, SIZE, gpu));
    for (int frame = 0; frame < 3; frame++)
        assert_ok(rig_submit(&rig, 0));
    /* This fails if the checks have spoiled the capture with calls of their own. */
    assert_ok(cudaStreamEndCapture(gpu, &graph));
    assert_echoed(&rig, 29);
    assert_ok(cudaGraphDestroy(graph));
    assert_ok(cudaStreamDestroy(gpu));
    rig_close(&rig);
}

TEST(asynchronous_copies_use_pageable_memory)
{
    uint8_t frame[SIZE], expected[SIZE];
    struct rig rig;

    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    for (size_t i = 0; i < SIZE; i++)
        frame[i] = expected[i] = (uint8_t)(i % 251);
    assert_ok(dlashim_fake_hold(ALL));
    assert_ok(rig_submit(&rig, 0));
    assert_ok(cudaMemcpyAsync(rig.input->memory, frame, SIZE, cudaMemcpyHostToDevice, rig.stream));
    memset(frame, 0, SIZE);
    assert_ok(rig_submit(&rig, 0));
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(cudaMemcpyAsync(frame, rig.output->memory, SIZE, cudaMemcpyDeviceToHost, rig.stream));
    assert_ok(rig_wait(&rig));
    assert_memory_equal(frame, expected, SIZE);
    rig_close(&rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(driver_is_called_without_cuinit_after_the_runtime),
        FAKE_TEST(one_allocation_is_read_by_both_engines_at_once),
        FAKE_TEST(one_handle_feeds_another_ordered_only_by_a_stream_or_events),
        FAKE_TEST(only_an_unrelated_blocking_copy_orders_the_default_stream_before_a_task),
        FAKE_TEST(cuda_pointer_is_unregistered_and_the_status_ignored),
        FAKE_TEST(gpu_work_is_captured_while_the_dla_runs),
        FAKE_TEST(asynchronous_copies_use_pageable_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
