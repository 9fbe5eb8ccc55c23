/* New memory, and the inputs of tasks that nothing has written. */
#include <stdlib.h>

#include "kernel.h"

/* Three channels of ten rows, each of which has 10 values and 54 bytes of padding. */
#define ROWS ((size_t)30)
#define WIDTH ((size_t)10)
#define PITCH ((size_t)64)
#define PADDED (ROWS * PITCH)
#define PLANES "in:int8:dla_linear:1x3x10x10"

static uint8_t *
fresh_pinned(size_t size)
{
    void *memory;

    assert_ok(cudaMallocHost(&memory, size));
    return memory;
}

static uint8_t *
fresh_device(size_t size)
{
    void *memory;

    assert_ok(cudaMalloc(&memory, size));
    return memory;
}

/* Runs a task on `input`, and returns whether that drew a message. The caller claims a warning. */
static bool
draws_message(uint8_t *input, const char *tensor, size_t size)
{
    struct engine engine =
        scene_engine_for(CUDLA_CUDA_DLA, stand_in_of(tensor, "out:int8:dla_linear:1x1x1x64"));
    uint64_t *output = scene_register(engine, scene_device_memory(64), 64);
    uint64_t before = dlashim_fake_messages("unwritten-input");

    dlf_report_afresh();
    submit_hybrid(engine, scene_register(engine, input, size), output, NULL);
    assert_ok(cudaDeviceSynchronize());
    assert_ok(cudlaModuleUnload(engine.module, 0));
    assert_ok(cudlaDestroyDevice(engine.device));
    return dlashim_fake_messages("unwritten-input") > before;
}

TEST(no_kind_of_new_memory_is_zeros_however_large)
{
    const size_t large = (size_t)1 << 30;
    uint8_t *device = fresh_device(large);
    uint8_t copy[16];
    uint8_t *managed;

    assert_ok(cudaMallocManaged((void **)&managed, 100, cudaMemAttachGlobal));
    assert_null(memchr(managed, 0, 100));
    assert_null(memchr(fresh_pinned(100 * PAGE), 0, 100 * PAGE));
    assert_ok(cudaMemset(device + large - 8, 1, 8));
    assert_ok(cudaMemcpy(copy, device + large - 16, 16, cudaMemcpyDefault));
    assert_null(memchr(copy, 0, 8));
    assert_memory_equal(copy + 8, "\1\1\1\1\1\1\1\1", 8);
}

TEST(a_warm_up_and_an_unused_batch_item_are_notes)
{
    uint8_t *batch = fresh_device(2 * PADDED);

    assert_true(draws_message(fresh_device(PADDED), PLANES, PADDED));
    assert_ok(cudaMemset2D(batch, PITCH, 1, WIDTH, ROWS));
    assert_true(draws_message(batch, "in:int8:dla_linear:2x3x10x10", 2 * PADDED));
    assert_no_message();
}

TEST(values_must_be_written_but_padding_need_not)
{
    uint8_t *rows = fresh_device(PADDED);

    assert_ok(cudaMemset2D(rows, PITCH, 1, WIDTH, ROWS - 1));
    assert_true(draws_message(rows, PLANES, PADDED));
    assert_message("unwritten-input", "the value at byte 1856");
    assert_ok(cudaMemset2D(rows, PITCH, 1, WIDTH, ROWS));
    assert_false(draws_message(rows, PLANES, PADDED));
}

TEST(a_gap_is_found_after_a_copy_through_other_memory)
{
    uint8_t *pinned = fresh_pinned(PAGE + 1), *device = fresh_device(PAGE);
    uint8_t *heap = malloc(PAGE);

    memset(pinned, 1, 1001);
    memset(pinned + 1009, 1, PAGE + 1 - 1009);
    memcpy(heap, pinned + 1, PAGE);
    assert_ok(cudaMemcpy(device, heap, PAGE, cudaMemcpyDefault));
    free(heap);
    assert_true(draws_message(device, "in:int8:dla_linear:1x1x1x4096", PAGE));
    assert_message("unwritten-input", "the value at byte 1000");
}

TEST(a_padded_channel_need_not_be_written)
{
    const size_t pixels = 32;
    uint8_t *image = fresh_device(4 * pixels);

    assert_ok(cudaMemset2D(image, 4, 1, 2, pixels));
    assert_true(draws_message(image, "in:int8:dla_hwc4:1x3x2x16", 4 * pixels));
    assert_message("unwritten-input", "the value at byte 2");
    assert_ok(cudaMemset2D(image, 4, 1, 3, pixels));
    assert_false(draws_message(image, "in:int8:dla_hwc4:1x3x2x16", 4 * pixels));
}

TEST(no_flat_grey_passes_for_new_memory)
{
    uint8_t *pattern = fresh_pinned(16), *image = fresh_device(2048);

    for (size_t i = 0; i < 16; i++) {
        assert_ok(cudaMemset2D(image, 32, pattern[i], 1, 64));
        assert_false(draws_message(image, "in:int8:chw32:1x1x4x16", 2048));
    }
}

TEST(dense_data_is_a_warning_over_zeros_and_over_new_memory)
{
    uint8_t *inputs[] = {fresh_pinned(PADDED), scene_pinned_memory(PADDED)};

    for (size_t i = 0; i < DLS_COUNT(inputs); i++) {
        memset(inputs[i], 1, ROWS * WIDTH);
        assert_true(draws_message(inputs[i], PLANES, PADDED));
        assert_message("unwritten-input", "stops at the dense size");
    }
}

TEST(no_black_bottom_is_taken_for_dense_data)
{
    /* The dense size of these 32 rows is that of 5 padded ones. The padding repeats the edge. */
    uint8_t *image = scene_pinned_memory(32 * PITCH);

    for (size_t rows = 1; rows < 8; rows++) {
        memset(image, 1, rows * PITCH);
        assert_int_equal(draws_message(image, "in:int8:dla_linear:1x1x32x10", 32 * PITCH),
                         rows == 5);
        assert_no_message();
    }
}

TEST(a_skipped_kernel_may_have_written_anything)
{
    uint8_t *input = fresh_device(PADDED);

    assert_ok(cudaMemset(input, 1, 1));
    assert_ok(dlashim_fake_configure("kernels=skip"));
    assert_false(draws_message(input, PLANES, PADDED));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACE_TEST(no_kind_of_new_memory_is_zeros_however_large),
        RACE_TEST(a_warm_up_and_an_unused_batch_item_are_notes),
        RACE_TEST(values_must_be_written_but_padding_need_not),
        RACE_TEST(a_gap_is_found_after_a_copy_through_other_memory),
        RACE_TEST(a_padded_channel_need_not_be_written),
        RACE_TEST(no_flat_grey_passes_for_new_memory),
        RACE_TEST(dense_data_is_a_warning_over_zeros_and_over_new_memory),
        RACE_TEST(no_black_bottom_is_taken_for_dense_data),
        RACE_TEST(a_skipped_kernel_may_have_written_anything),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
