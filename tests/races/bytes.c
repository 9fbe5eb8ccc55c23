/* The CPU's accesses as a hook or a wrapper shows them: beforehand, and to the byte. */
#include "cpu/entry.h"
#include "kernel.h"

/* A macro, so that a report names the test's own line. */
#define see(how, start, length)                                                                    \
    dlf_cpu_sees(                                                                                  \
        &(struct dlf_cpu_access){.address = (uintptr_t)(start), .size = (length), .kind = (how)})

static void
assert_ruling(struct dlf_cpu_ruling ruling, unsigned outcome, const void *begin, const void *end)
{
    assert_int_equal(ruling.outcome, outcome);
    assert_int_equal(ruling.alike.begin, (uintptr_t)begin);
    assert_int_equal(ruling.alike.end, (uintptr_t)end);
}

TEST(a_slice_is_judged_to_the_byte)
{
    uint8_t *pool = scene_pinned_memory(PAGE);

    assert_ok(cudaMemsetAsync(pool + 100, 1, 50, scene_stream()));
    assert_ruling(see(DLF_CPU_WRITES, pool + 92, 8), DLF_CPU_SAFE, pool, pool + 100);
    assert_ruling(see(DLF_CPU_READS, pool + 150, 8), DLF_CPU_SAFE, pool + 150, pool + PAGE);
    assert_no_message();
    assert_ruling(see(DLF_CPU_READS, pool + 93, 8), DLF_CPU_WRONG, pool + 100, pool + 150);
    assert_message("race", "reads byte 100 of");
}

TEST(the_gaps_between_rows_are_the_cpus)
{
    uint8_t *image = scene_pinned_memory(PAGE);

    assert_ok(cudaMemset2DAsync(image, 64, 1, 16, 10, scene_stream()));
    assert_ruling(see(DLF_CPU_WRITES, image + 80, 4), DLF_CPU_SAFE, image + 80, image + 128);
    assert_int_equal(see(DLF_CPU_WRITES, image + 80, 49).outcome, DLF_CPU_WRONG);
    assert_message("race", "writes byte 128 of");
}

TEST(a_write_is_not_reported_again_for_its_checksum_or_the_pattern)
{
    uint8_t *pinned = scene_pinned_memory(1000);
    cudaStream_t stream = scene_stream();

    copy_async(scene_device_memory(100), pinned, 100, stream);
    kernel_observe_stream(stream, kernel_stream_place(stream));
    see(DLF_CPU_WRITES, pinned, 1);
    cpu_write(pinned, 1);
    assert_message("race", "writes byte 0 of");
    see(DLF_CPU_WRITES, pinned + 999, 2);
    cpu_write(pinned + 1000, 0);
    assert_message("out-of-bounds", "writes byte 1000 of the 1000-byte buffer");
    assert_ok(cudaFreeHost(pinned));
    assert_no_message();
}

/* The kernel is behind a task that the test holds. */
static cudaStream_t
launch_late(struct kernel_access access)
{
    struct engine engine = scene_engine(CUDLA_CUDA_DLA, 0);
    uint64_t *tensor = scene_register(engine, scene_device_memory(TENSOR), TENSOR);
    cudaStream_t stream = scene_stream();

    assert_ok(dlashim_fake_hold(0));
    submit_hybrid(engine, tensor, tensor, stream);
    assert_ok(dlashim_test_launch(access, stream));
    return stream;
}

TEST(an_access_beside_a_kernel_is_judged_once_that_has_run)
{
    uint8_t *pinned = scene_pinned_memory(2 * PAGE);
    cudaStream_t stream = launch_late((struct kernel_access){pinned, 0x2, true, false});

    assert_int_equal(see(DLF_CPU_WRITES, pinned, GRAIN).outcome, DLF_CPU_UNDECIDED);
    see(DLF_CPU_WRITES, pinned + 2 * GRAIN, PAGE);
    see(DLF_CPU_READS, pinned + 2 * GRAIN - 1, 2);
    assert_no_message();
    assert_ok(dlashim_fake_release(0));
    assert_ok(cudaStreamSynchronize(stream));
    assert_message("race", "reads byte 1023 of");
    assert_int_equal(see(DLF_CPU_WRITES, pinned, PAGE).outcome, DLF_CPU_SAFE);
}

TEST(an_access_is_not_held_against_a_kernel_that_came_after_it)
{
    uint8_t *pinned = scene_pinned_memory(PAGE);
    cudaStream_t stream = launch_late((struct kernel_access){pinned, 0x1, true, false});

    see(DLF_CPU_WRITES, pinned + GRAIN, GRAIN);
    assert_ok(dlashim_test_launch((struct kernel_access){pinned, 0x2, false, false}, stream));
    assert_ok(dlashim_fake_release(0));
    assert_ok(cudaStreamSynchronize(stream));
    assert_no_message();
}

TEST(registered_memory_may_be_freed_only_after_the_wait)
{
    static uint8_t memory[256];
    struct dlf_cpu_access all = {.address = (uintptr_t)memory, .size = 256, .kind = DLF_CPU_FREES};
    cudaStream_t stream = scene_stream();

    assert_ok(cudaHostRegister(memory + 64, 64, 0));
    copy_async(scene_device_memory(64), memory + 64, 64, stream);
    assert_false(dlf_cpu_may_free(&all));
    assert_message("release-in-flight", "frees bytes 0 to 63 of");
    assert_ok(cudaStreamSynchronize(stream));
    assert_true(dlf_cpu_may_free(&all));
    assert_ok(cudaHostUnregister(memory + 64));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACE_TEST(a_slice_is_judged_to_the_byte),
        RACE_TEST(the_gaps_between_rows_are_the_cpus),
        RACE_TEST(a_write_is_not_reported_again_for_its_checksum_or_the_pattern),
        RACE_TEST(an_access_beside_a_kernel_is_judged_once_that_has_run),
        RACE_TEST(an_access_is_not_held_against_a_kernel_that_came_after_it),
        RACE_TEST(registered_memory_may_be_freed_only_after_the_wait),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
