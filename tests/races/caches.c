/* NvSciBufs that the CPU must flush or that CUDA shares, and the depth of a handle's queue. */
#include "base/platform.h"
#include "scene.h"

#define SIZE (2 * PAGE)
#define flush(buffer, offset, size)                                                                \
    assert_ok(NvSciBufObjFlushCpuCacheRange((buffer).object, offset, size))

static struct board {
    struct engine engine;
    struct shared_buffer input, output;
    NvSciSyncFence fence;
    NvSciSyncCpuWaitContext waiter;
    struct scene_task task;
} board;

static void open_board(struct shared_buffer (*allocate)(size_t size))
{
    struct stand_in loadable =
        stand_in_of("in:int8:dla_linear:1x1x2x4096", "out:int8:dla_linear:1x1x2x4096");

    board = (struct board){.engine = scene_engine_for(CUDLA_STANDALONE, loadable),
                           .input = allocate(SIZE),
                           .output = allocate(SIZE),
                           .waiter = scene_waiter()};
    scene_task(&board.task, board.engine, scene_import(board.engine, board.input, SIZE),
               scene_import(board.engine, board.output, SIZE));
    scene_task_signals(&board.task, scene_import_sync(board.engine, scene_shared_sync(BY_DLA)),
                       &board.fence, CUDLA_NVSCISYNC_FENCE);
}

static void
submit(void)
{
    submit_standalone(board.engine, board.task);
}

static void
await(void)
{
    assert_ok(NvSciSyncFenceWait(&board.fence, board.waiter, -1));
}

static void
run_frame(uint8_t value)
{
    memset(board.input.bytes, value, SIZE);
    flush(board.input, 0, SIZE);
    submit();
    await();
}

static void
need_kinds_of_fault(void)
{
    const char *wrapper = dls_getenv("MESON_EXE_WRAPPER");

    if (wrapper && strstr(wrapper, "qemu")) {
        print_message("# qemu does not say whether a fault was a read\n");
        skip();
    }
}

static uint8_t
output_at(size_t offset)
{
    return ((volatile uint8_t *)board.output.bytes)[offset];
}

TEST(a_short_flush_after_writing_leaves_the_task_old_bytes)
{
    open_board(scene_cached_buffer);
    memset(board.input.bytes, 5, SIZE);
    flush(board.input, 0, PAGE);
    submit();
    assert_message("incoherent", "reads byte 4096 of");
    await();
    flush(board.output, 0, SIZE);
    assert_int_equal(output_at(PAGE - 1), 5);
    assert_int_equal(output_at(PAGE), 0);
}

TEST(a_missing_or_short_flush_before_reading_gives_stale_bytes)
{
    need_kinds_of_fault();
    open_board(scene_cached_buffer);
    run_frame(5);
    flush(board.output, 0, PAGE);
    assert_int_equal(output_at(0), 5);
    assert_no_message();
    assert_int_equal(output_at(PAGE), 0);
    assert_message("incoherent", "s byte 4096 of");
    flush(board.output, PAGE, PAGE);
    assert_int_equal(output_at(PAGE), 5);
}

TEST(a_flush_before_the_wait_does_not_count)
{
    need_kinds_of_fault();
    open_board(scene_cached_buffer);
    submit();
    scene_let_end(1);
    flush(board.output, 0, SIZE);
    await();
    output_at(0);
    assert_message("incoherent", "after the wait");
}

TEST(writing_what_the_cache_had_before_still_reaches_the_memory)
{
    uint8_t seen[SIZE];

    open_board(scene_cached_buffer);
    run_frame(5);
    flush(board.output, 0, 64);
    /* This is no memset, since qemu 7.2 resumes one of zeros at the wrong place after a fault. */
    for (size_t i = 0; i < SIZE; i++)
        ((volatile uint8_t *)board.output.bytes)[i] = 0;
    flush(board.output, 0, SIZE);
    assert_ok(cudaMemcpy(seen, board.output.mapped, SIZE, cudaMemcpyDefault));
    assert_null(memchr(seen, 5, SIZE));
}

TEST(a_buffer_that_needs_no_flush_gets_none)
{
    open_board(scene_shared_buffer);
    memset(board.input.bytes, 5, SIZE);
    submit();
    await();
    assert_int_equal(output_at(PAGE), 5);
}

TEST(the_gpus_pointer_is_not_the_cpus)
{
    open_board(scene_shared_buffer);
    cpu_write(board.input.mapped, 1);
    assert_message("device-memory", "NvSciBufObjGetCpuPtr");
}

/* CUDA fills the input, and the program synchronises. Returns how many notes the task drew. */
static uint64_t
fill_on_gpu(bool signals, unsigned flags)
{
    struct shared_sync sync = scene_shared_sync(BY_CUDA);
    NvSciSyncFence fence = {{0}};
    struct cudaExternalSemaphoreSignalParams signal = {.params.nvSciSync.fence = &fence,
                                                       .flags = flags};
    cudaStream_t stream = scene_stream();

    dlashim_fake_reset();
    assert_ok(cudaMemsetAsync(board.input.mapped, 1, SIZE, stream));
    if (signals)
        assert_ok(cudaSignalExternalSemaphoresAsync(&sync.semaphore, &signal, 1, stream));
    assert_ok(cudaStreamSynchronize(stream));
    NvSciSyncFenceClear(&fence);
    submit();
    await();
    return dlashim_fake_messages("incoherent");
}

TEST(sharing_with_cuda_without_a_semaphore_is_a_note)
{
    uint8_t byte;

    open_board(scene_shared_buffer);
    assert_int_equal(fill_on_gpu(false, 0), 1);
    assert_int_equal(fill_on_gpu(true, 1), 1);
    assert_int_equal(fill_on_gpu(true, 0), 0);
    assert_ok(cudaMemcpy(&byte, board.output.mapped, 1, cudaMemcpyDefault));
    assert_int_equal(dlashim_fake_messages("incoherent"), 1);
}

TEST(the_33rd_task_without_a_wait_is_noted_once_however_soon_they_end)
{
    open_board(scene_shared_buffer);
    for (int i = 0; i < 32; i++)
        submit();
    await();
    for (int i = 0; i < 32; i++)
        submit();
    scene_let_end(64);
    assert_int_equal(dlashim_fake_messages("queue-depth"), 0);
    submit();
    submit();
    assert_int_equal(dlashim_fake_messages("queue-depth"), 1);
    await();
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACE_TEST(a_short_flush_after_writing_leaves_the_task_old_bytes),
        RACE_TEST(a_missing_or_short_flush_before_reading_gives_stale_bytes),
        RACE_TEST(a_flush_before_the_wait_does_not_count),
        RACE_TEST(writing_what_the_cache_had_before_still_reaches_the_memory),
        RACE_TEST(a_buffer_that_needs_no_flush_gets_none),
        RACE_TEST(the_gpus_pointer_is_not_the_cpus),
        RACE_TEST(sharing_with_cuda_without_a_semaphore_is_a_note),
        RACE_TEST(the_33rd_task_without_a_wait_is_noted_once_however_soon_they_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
