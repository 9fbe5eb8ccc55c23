/* The CPU's own accesses to memory that work may be using. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/platform.h"
#include "kernel.h"

struct board {
    struct engine engine;
    struct shared_buffer input, output;
    uint64_t *done;
    NvSciSyncFence fence;
    NvSciSyncCpuWaitContext waiter;
    struct scene_task task;
};

static struct board board;

static void
open_board(void)
{
    board = (struct board){.engine = scene_engine(CUDLA_STANDALONE, 0),
                           .input = scene_shared_buffer(TENSOR),
                           .output = scene_shared_buffer(TENSOR),
                           .waiter = scene_waiter()};
    board.done = scene_import_sync(board.engine, scene_shared_sync(BY_DLA));
    scene_task(&board.task, board.engine, scene_import(board.engine, board.input, TENSOR),
               scene_import(board.engine, board.output, TENSOR));
    scene_task_signals(&board.task, board.done, &board.fence, CUDLA_NVSCISYNC_FENCE);
}

static NvSciError
wait_for_task(int64_t timeout_us)
{
    return NvSciSyncFenceWait(&board.fence, board.waiter, timeout_us);
}

TEST(an_output_is_read_before_its_wait_and_the_program_goes_on)
{
    open_board();
    board.input.bytes[9] = 42;
    submit_standalone(board.engine, board.task);
    scene_let_end(1);
    assert_int_equal(((volatile uint8_t *)board.output.bytes)[9], 42);
    assert_message("race", "byte 9 of the 4096-byte buffer");
}

TEST(an_input_may_be_read_but_not_refilled)
{
    open_board();
    submit_standalone(board.engine, board.task);
    cpu_read(board.input.bytes);
    assert_no_message();
    cpu_write(board.input.bytes + 1, 7);
    assert_message("input-overwritten", "writes byte 1");
    assert_ok(wait_for_task(-1));
    assert_int_equal(board.input.bytes[1], 7);
    cpu_write(board.output.bytes, 1);
}

TEST(a_task_behind_the_cpus_fence_has_not_begun)
{
    struct shared_sync gate = scene_shared_sync(BY_CPU);
    NvSciSyncFence opened = NvSciSyncFenceInitializer;

    open_board();
    scene_import_sync(board.engine, gate);
    assert_ok(NvSciSyncObjGenerateFence(gate.object, &opened));
    scene_task_waits(&board.task, &opened);
    submit_standalone(board.engine, board.task);
    cpu_write(board.input.bytes, 1);
    assert_no_message();
    assert_ok(NvSciSyncObjSignal(gate.object));
    cpu_write(board.input.bytes, 2);
    assert_message("input-overwritten", "wait for the fence");
}

TEST(a_tasks_start_tells_of_the_end_of_the_one_before)
{
    struct shared_buffer second = scene_shared_buffer(TENSOR);

    open_board();
    submit_standalone(board.engine, board.task);
    board.task.output = scene_import(board.engine, second, TENSOR);
    scene_task_signals(&board.task, board.done, &board.fence, CUDLA_NVSCISYNC_FENCE_SOF);
    submit_standalone(board.engine, board.task);
    assert_ok(wait_for_task(-1));
    cpu_read(board.output.bytes);
    assert_no_message();
    cpu_read(second.bytes);
    assert_message("race", "");
}

TEST(a_lazy_task_outlasts_its_first_poll_or_short_wait)
{
    assert_ok(dlashim_fake_configure("complete=lazy"));
    open_board();
    for (int64_t timeout_us = 0; timeout_us < 1000; timeout_us += 111) {
        submit_standalone(board.engine, board.task);
        assert_int_equal(wait_for_task(timeout_us), NvSciError_Timeout);
        while (wait_for_task(0) == NvSciError_Timeout)
            dls_sleep(10000);
        cpu_read(board.output.bytes);
    }
}

TEST(a_wait_for_the_wrong_stream_teaches_nothing)
{
    uint8_t *pinned = scene_pinned_memory(100), *device = scene_device_memory(100);
    cudaStream_t right = scene_stream(), wrong = scene_stream();

    copy_async(pinned, device, 100, right);
    assert_ok(cudaStreamSynchronize(wrong));
    cpu_read(pinned + 99);
    assert_message("race", "synchronise stream");
    assert_ok(cudaStreamSynchronize(right));
    cpu_write(pinned, 1);
}

TEST(one_instruction_may_race_twice)
{
    uint8_t *to = scene_pinned_memory(16 * PAGE), *from = scene_pinned_memory(16 * PAGE);
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;

    copy_async(scene_device_memory(16 * PAGE), to, 16 * PAGE, scene_stream());
    assert_ok(cudaMemsetAsync(from, 1, 16 * PAGE, scene_stream()));
    copy(to, from, 16 * PAGE);
    assert_int_equal(dlashim_fake_messages("race"), 2);
    fixture_forgive();
}

TEST(a_slice_that_shares_a_page_is_checked_by_its_sum)
{
    uint8_t *pinned = scene_pinned_memory(2 * PAGE), *device = scene_device_memory(2 * PAGE);
    cudaStream_t stream = scene_stream();

    copy_async(device, pinned, PAGE + 100, stream);
    pinned[PAGE + 100] = 1;
    assert_ok(cudaStreamSynchronize(stream));
    assert_no_message();
    copy_async(device, pinned, PAGE + 100, stream);
    pinned[PAGE + 99] = 1;
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("race", "at some line before");
}

TEST(registered_memory_is_checked_by_its_sum)
{
    struct engine engine = scene_engine(CUDLA_CUDA_DLA, 0);
    static _Alignas(64) uint8_t memory[TENSOR];
    cudaStream_t stream = scene_stream();

    assert_ok(cudaHostRegister(memory, sizeof(memory), 0));

    uint64_t *input = scene_register(engine, memory, TENSOR);
    uint64_t *output = scene_register(engine, scene_device_memory(TENSOR), TENSOR);

    /* Work may change the bytes, before the task or after it. */
    assert_ok(cudaMemsetAsync(memory, 1, TENSOR, stream));
    submit_hybrid(engine, input, output, stream);
    assert_ok(cudaStreamSynchronize(stream));
    submit_hybrid(engine, input, output, stream);
    assert_ok(cudaMemsetAsync(memory, 2, TENSOR, stream));
    assert_ok(cudaStreamSynchronize(stream));
    assert_no_message();
    submit_hybrid(engine, input, output, stream);
    scene_let_end(3);
    cpu_write(memory + TENSOR - 1, 3);
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("input-overwritten", "images'");
}

/* The stream waits for the task, and then copies its output by the CPU's pointer. */
static void
copy_output_behind_its_fence(bool registers, bool waits)
{
    struct shared_sync done = scene_shared_sync(BY_DLA);
    struct cudaExternalSemaphoreWaitParams wait = {.params.nvSciSync.fence = &board.fence};
    uint8_t *target = registers ? scene_device_memory(TENSOR) : scene_pinned_memory(TENSOR);
    cudaStream_t stream = scene_stream();

    open_board();
    assert_ok(cudaFree(board.output.mapped));
    if (registers)
        assert_ok(cudaHostRegister(board.output.bytes + 64, TENSOR - 64, 0));
    scene_task_signals(&board.task, scene_import_sync(board.engine, done), &board.fence,
                       CUDLA_NVSCISYNC_FENCE);
    board.input.bytes[64] = 42;
    submit_standalone(board.engine, board.task);
    if (waits)
        assert_ok(cudaWaitExternalSemaphoresAsync(&done.semaphore, &wait, 1, stream));
    copy_async(target, board.output.bytes + 64, TENSOR - 64, stream);
    assert_ok(cudaStreamSynchronize(stream));
    assert_ok(wait_for_task(-1));
    if (registers)
        assert_ok(cudaHostUnregister(board.output.bytes + 64));
}

TEST(cuda_may_copy_an_nvsci_buffer_as_pageable_memory)
{
    copy_output_behind_its_fence(false, true);
    assert_no_message();
    copy_output_behind_its_fence(false, false);
    assert_message("race", "a copy on stream");
}

TEST(cuda_may_copy_an_nvsci_buffer_as_registered_memory)
{
    copy_output_behind_its_fence(true, true);
    assert_no_message();
    copy_output_behind_its_fence(true, false);
    assert_message("race", "a copy on stream");
}

TEST(a_kernels_output_is_watched_as_soon_as_the_launch_returns)
{
    struct engine engine = scene_engine(CUDLA_CUDA_DLA, 0);
    uint64_t *tensor = scene_register(engine, scene_device_memory(TENSOR), TENSOR);
    cudaStream_t stream = scene_stream();
    uint8_t *pinned = scene_pinned_memory(2 * PAGE);

    submit_hybrid(engine, tensor, tensor, stream);
    assert_ok(dlashim_test_launch((struct kernel_access){pinned, 0xff, true, false}, stream));
    cpu_read(pinned + PAGE);
    cpu_read(pinned + 1);
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("race", "s byte 1 of");
}

TEST(a_launch_leaves_a_lazy_task_unfinished)
{
    struct engine engine = scene_engine(CUDLA_CUDA_DLA, 0);
    uint64_t *tensor = scene_register(engine, scene_device_memory(TENSOR), TENSOR);
    struct kernel_access access = {scene_pinned_memory(PAGE), 0xff, true, false};
    cudaStream_t stream = scene_stream();

    assert_ok(dlashim_fake_configure("complete=lazy"));
    submit_hybrid(engine, tensor, tensor, stream);
    assert_ok(dlashim_test_launch(access, stream));
    assert_int_equal(cudaStreamQuery(stream), cudaErrorNotReady);
}

TEST(the_whole_pages_of_registered_memory_are_watched)
{
    /* On Windows a static array's pages are copied on write, and so are left alone. */
    uint8_t *allocation = calloc(4, PAGE);
    uint8_t *memory = allocation + (-(uintptr_t)allocation % PAGE);
    uint8_t *device = scene_device_memory(2 * PAGE);
    cudaStream_t stream = scene_stream();

    assert_ok(cudaMemset(device, 7, 2 * PAGE));
    assert_ok(cudaHostRegister(memory + 100, 2 * PAGE, 0));
    scene_order(NULL, stream);
    copy_async(memory + 100, device, 2 * PAGE, stream);
    /* This one sums bytes of the page that the first has closed. */
    copy_async(device, memory + PAGE, 100, stream);
    kernel_observe_stream(stream, kernel_stream_place(stream));
    cpu_write(memory + 99, 1);
    cpu_write(memory + 2 * PAGE + 100, 1);
    assert_no_message();
    assert_int_equal(((volatile uint8_t *)memory)[PAGE + 5], 7);
    assert_message("race", "s byte 4001 of");
    assert_ok(cudaHostUnregister(memory + 100));
    cpu_write(memory + PAGE, 1);
    free(allocation);
}

TEST(a_registered_part_of_a_buffer_keeps_its_place_in_it)
{
    struct shared_buffer buffer = scene_shared_buffer(2 * PAGE);
    uint8_t *device = scene_device_memory(PAGE);

    assert_ok(cudaFree(buffer.mapped));
    assert_ok(cudaHostRegister(buffer.bytes + PAGE, PAGE, 0));
    copy_async(buffer.bytes + PAGE, device, PAGE, scene_stream());
    cpu_read(buffer.bytes);
    assert_no_message();
    cpu_read(buffer.bytes + PAGE);
    assert_message("race", "byte 4096 of the 8192-byte buffer");
    assert_ok(cudaHostUnregister(buffer.bytes + PAGE));
}

TEST(a_fence_tells_of_every_signaller_before_it)
{
    struct shared_sync sync = scene_shared_sync(BY_CUDA);
    NvSciSyncFence fences[2] = {NvSciSyncFenceInitializer, NvSciSyncFenceInitializer};
    uint8_t *pinned[2] = {scene_pinned_memory(PAGE), scene_pinned_memory(PAGE)};

    for (size_t i = 0; i < 2; i++) {
        struct cudaExternalSemaphoreSignalParams signal = {.params.nvSciSync.fence = &fences[i]};
        cudaStream_t stream = scene_stream();

        assert_ok(cudaMemsetAsync(pinned[i], 1, PAGE, stream));
        assert_ok(cudaSignalExternalSemaphoresAsync(&sync.semaphore, &signal, 1, stream));
    }
    assert_ok(NvSciSyncFenceWait(&fences[1], scene_waiter(), -1));
    cpu_read(pinned[0]);
    cpu_read(pinned[1]);
    assert_no_message();
}

TEST(an_access_with_too_many_rows_to_guard_is_still_watched)
{
    const size_t rows = 4500;
    uint8_t *pinned = scene_pinned_memory(2 * PAGE * rows);

    assert_ok(cudaMemset2DAsync(pinned, 2 * PAGE, 1, PAGE, rows, scene_stream()));
    cpu_write(pinned + PAGE, 1);
    assert_no_message();
    cpu_read(pinned + 2 * PAGE * (rows - 1));
    assert_message("race", "a fill");
}

static void
call_the_fakes(void *unused)
{
    int version;

    (void)unused;
    cudaDriverGetVersion(&version);
}

TEST(a_guard_comes_back_only_at_a_call_of_the_thread_that_it_stopped)
{
    uint8_t *pinned = scene_pinned_memory(PAGE);

    assert_ok(cudaMemsetAsync(pinned, 1, PAGE, scene_stream()));
    cpu_read(pinned);
    assert_message("race", "byte 0 of");
    test_thread_join(test_thread_start(call_the_fakes, NULL));
    cpu_read(pinned + 1);
    assert_no_message();
    call_the_fakes(NULL);
    cpu_read(pinned + 2);
    assert_message("race", "byte 2 of");
}

TEST(a_fake_may_be_the_one_that_touches_the_memory)
{
    int *pinned = (int *)scene_pinned_memory(PAGE);

    assert_ok(cudaMemsetAsync(pinned, 0, PAGE, scene_stream()));
    assert_ok(cudaDriverGetVersion(pinned));
    assert_message("race", "the CPU");
}

static void
read_first_byte(void *bytes)
{
    cpu_read(bytes);
}

TEST(a_host_function_knows_only_what_precedes_it)
{
    uint8_t *earlier = scene_pinned_memory(PAGE), *elsewhere = scene_pinned_memory(PAGE);
    cudaStream_t stream = scene_stream();

    assert_ok(cudaMemsetAsync(elsewhere, 1, PAGE, scene_stream()));
    assert_ok(cudaMemsetAsync(earlier, 1, PAGE, stream));
    assert_ok(cudaLaunchHostFunc(stream, read_first_byte, earlier));
    assert_ok(cudaMemsetAsync(earlier, 2, PAGE, stream));
    assert_ok(cudaStreamSynchronize(stream));
    assert_no_message();
    assert_ok(cudaLaunchHostFunc(stream, read_first_byte, elsewhere));
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("race", "");
}

static atomic_bool stop_polling;

static void
poll_without_rest(void *stream)
{
    while (!stop_polling)
        cudaStreamQuery(stream);
}

TEST(threads_that_race_at_once_get_through_beside_one_that_polls)
{
    uint8_t *pinned = scene_pinned_memory(PAGE);
    struct test_thread *readers[4];

    stop_polling = false;
    assert_ok(cudaMemsetAsync(pinned, 1, PAGE, scene_stream()));

    struct test_thread *poller = test_thread_start(poll_without_rest, scene_stream());

    for (size_t i = 0; i < DLS_COUNT(readers); i++)
        readers[i] = test_thread_start(read_first_byte, pinned);
    for (size_t i = 0; i < DLS_COUNT(readers); i++)
        test_thread_join(readers[i]);
    stop_polling = true;
    test_thread_join(poller);
    assert_message("race", "");
}

static void
wait_for_release(void *released)
{
    while (!*(atomic_bool *)released)
        dls_sleep(100000);
}

TEST(a_free_gives_up_on_a_host_function_that_waits_for_the_program)
{
    static atomic_bool released;

    released = false;
    assert_ok(dlashim_fake_configure("patience=20ms"));
    assert_ok(cudaLaunchHostFunc(scene_stream(), wait_for_release, &released));
    assert_ok(cudaFree(scene_device_memory(1)));
    assert_int_equal(dlashim_fake_messages("deadlock"), 1);
    released = true;
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACE_TEST(an_output_is_read_before_its_wait_and_the_program_goes_on),
        RACE_TEST(an_input_may_be_read_but_not_refilled),
        RACE_TEST(a_task_behind_the_cpus_fence_has_not_begun),
        RACE_TEST(a_tasks_start_tells_of_the_end_of_the_one_before),
        RACE_TEST(a_lazy_task_outlasts_its_first_poll_or_short_wait),
        RACE_TEST(a_wait_for_the_wrong_stream_teaches_nothing),
        RACE_TEST(one_instruction_may_race_twice),
        RACE_TEST(a_slice_that_shares_a_page_is_checked_by_its_sum),
        RACE_TEST(registered_memory_is_checked_by_its_sum),
        RACE_TEST(cuda_may_copy_an_nvsci_buffer_as_pageable_memory),
        RACE_TEST(cuda_may_copy_an_nvsci_buffer_as_registered_memory),
        RACE_TEST(a_kernels_output_is_watched_as_soon_as_the_launch_returns),
        RACE_TEST(a_launch_leaves_a_lazy_task_unfinished),
        RACE_TEST(the_whole_pages_of_registered_memory_are_watched),
        RACE_TEST(a_registered_part_of_a_buffer_keeps_its_place_in_it),
        RACE_TEST(a_fence_tells_of_every_signaller_before_it),
        RACE_TEST(an_access_with_too_many_rows_to_guard_is_still_watched),
        RACE_TEST(a_guard_comes_back_only_at_a_call_of_the_thread_that_it_stopped),
        RACE_TEST(a_fake_may_be_the_one_that_touches_the_memory),
        RACE_TEST(a_host_function_knows_only_what_precedes_it),
        RACE_TEST(threads_that_race_at_once_get_through_beside_one_that_polls),
        RACE_TEST(a_free_gives_up_on_a_host_function_that_waits_for_the_program),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
