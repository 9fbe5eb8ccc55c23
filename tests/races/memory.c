/* Device memory, overruns, stale pointers, and inputs that nothing wrote. */
#include "races/races.h"
#include "scene.h"

TEST(the_cpu_touches_device_memory_and_the_access_goes_through)
{
    uint8_t *device = scene_device_memory(100);
    uint8_t copied;

    cpu_write(device + 5, 9);
    assert_message("device-memory", "byte 5 of the 100-byte device buffer");
    assert_ok(cudaMemcpy(&copied, device + 5, 1, cudaMemcpyDeviceToHost));
    assert_int_equal(copied, 9);
    cpu_read(device);
    assert_message("device-memory", "byte 0 of");
}

TEST(an_access_just_outside_a_buffer_is_named)
{
    uint8_t *pinned = scene_pinned_memory(PAGE);

    cpu_write(pinned + PAGE - 1, 1);
    assert_no_message();
    cpu_write(pinned + PAGE, 1);
    assert_message("out-of-bounds", "byte 4096 of the 4096-byte buffer");
    cpu_read(scene_shared_buffer(PAGE).bytes - 1);
    assert_message("out-of-bounds", "byte -1 of");
}

TEST(an_index_that_is_a_whole_buffer_too_high_is_named)
{
    const size_t size = 62 * PAGE;
    uint8_t *first = scene_pinned_memory(size);

    scene_pinned_memory(size);
    cpu_write(first + 2 * size - 1, 1);
    assert_message("out-of-bounds", "byte 507903 of");
}

TEST(a_write_into_the_slack_is_found_at_the_next_use_or_the_release)
{
    struct shared_buffer buffer = scene_shared_buffer(100);
    uint8_t *pinned = scene_pinned_memory(PAGE - 1);

    memset(buffer.bytes, 0, 103);
    assert_ok(cudaMemset(buffer.mapped, 0, 100));
    assert_message("out-of-bounds", "bytes 100 to 102");
    cpu_write(pinned + PAGE - 1, 0);
    assert_ok(cudaFreeHost(pinned));
    assert_message("out-of-bounds", "byte 4095");
}

TEST(a_write_before_a_small_buffer_is_found_too)
{
    uint8_t *pinned = scene_pinned_memory(100);

    cpu_write(pinned - 2, 0);
    assert_ok(cudaFreeHost(pinned));
    assert_message("out-of-bounds", "byte -2 of the 100-byte buffer");
}

TEST(memory_is_used_after_its_release)
{
    uint8_t *pinned = scene_pinned_memory(100);
    NvSciBufModule module;
    uint8_t *bytes;

    assert_ok(cudaFreeHost(pinned));
    assert_ptr_not_equal(scene_pinned_memory(100), pinned);
    cpu_write(pinned, 1);
    assert_message("stale-pointer", "which was freed at");

    assert_ok(NvSciBufModuleOpen(&module));

    NvSciBufObj object = rig_new_buffer_object(module, 100);

    assert_ok(NvSciBufObjGetCpuPtr(object, (void **)&bytes));
    NvSciBufObjFree(object);
    cpu_read(bytes);
    assert_message("stale-pointer", "100-byte buffer");
}

TEST(memory_that_is_used_again_is_zeros_and_is_watched_afresh)
{
    uint8_t *stale = scene_pinned_memory(PAGE);
    uint8_t *fresh = NULL;

    assert_ok(cudaFreeHost(stale));
    cpu_write(stale, 1);
    assert_message("stale-pointer", "");
    for (int i = 0; i < 1000 && fresh != stale; i++) {
        assert_ok(cudaFreeHost(fresh));
        fresh = scene_pinned_memory(PAGE);
        assert_int_equal(fresh[0], 0);
        fresh[0] = 1;
    }
    assert_ptr_equal(fresh, stale);
    cpu_write(fresh + PAGE, 1);
    assert_message("out-of-bounds", "");
}

/* ---- Inputs that nothing wrote ---- */

/* Three channels of ten rows, each of which has 10 values and 54 bytes of padding. */
#define ROWS ((size_t)30)
#define WIDTH ((size_t)10)
#define PITCH ((size_t)64)
#define PADDED (ROWS * PITCH)

/* Runs a task on `input`, and returns whether it drew the note. */
static bool
draws_note(uint8_t *input, const char *tensor, size_t size)
{
    struct engine engine =
        scene_engine_for(CUDLA_CUDA_DLA, stand_in_of(tensor, "out:int8:dla_linear:1x1x1x64"));

    uint64_t *output = scene_register(engine, scene_device_memory(64), 64);

    dlashim_fake_reset(); /* so that the same lines are reported again */
    submit_hybrid(engine, scene_register(engine, input, size), output, NULL);
    assert_ok(cudaDeviceSynchronize());
    return dlashim_fake_messages("unwritten-input");
}

static bool
padded_draws_note(uint8_t *input)
{
    return draws_note(input, "in:int8:dla_linear:1x3x10x10", PADDED);
}

TEST(values_must_be_written_but_padding_need_not)
{
    uint8_t *rows = scene_device_memory(PADDED), *short_of_one = scene_device_memory(PADDED);

    assert_true(padded_draws_note(scene_device_memory(PADDED)));
    assert_ok(cudaMemset2D(rows, PITCH, 1, WIDTH, ROWS));
    assert_false(padded_draws_note(rows));
    assert_ok(cudaMemset(short_of_one, 1, PADDED - PITCH + WIDTH - 1));
    assert_true(padded_draws_note(short_of_one));
}

TEST(a_padded_channel_need_not_be_written)
{
    const size_t pixels = 32;
    uint8_t *three = scene_device_memory(4 * pixels), *two = scene_device_memory(4 * pixels);

    assert_ok(cudaMemset2D(three, 4, 1, 3, pixels));
    assert_false(draws_note(three, "in:int8:dla_hwc4:1x3x2x16", 4 * pixels));
    assert_ok(cudaMemset2D(two, 4, 1, 2, pixels));
    assert_true(draws_note(two, "in:int8:dla_hwc4:1x3x2x16", 4 * pixels));
}

TEST(dense_data_in_a_padded_tensor_is_noted_however_it_got_there)
{
    uint8_t *pinned = scene_pinned_memory(PADDED), *device = scene_device_memory(PADDED);
    uint8_t *packed = scene_pinned_memory(PADDED);

    memset(pinned, 1, ROWS * WIDTH);
    assert_true(padded_draws_note(pinned));
    assert_ok(cudaMemcpy(device, pinned, PADDED, cudaMemcpyHostToDevice));
    assert_true(padded_draws_note(device));
    /* An image that is black but for its first row is right. */
    memset(packed, 1, WIDTH);
    assert_false(padded_draws_note(packed));
}

TEST(skipped_work_may_have_written_anything)
{
    uint8_t *before = scene_device_memory(PADDED);

    dlf_begin(__func__, DLF_CONTROL);
    dlf_declare_unknown_writes();
    dlf_end(NULL);
    assert_false(padded_draws_note(before));
    assert_true(padded_draws_note(scene_device_memory(PADDED)));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACE_TEST(the_cpu_touches_device_memory_and_the_access_goes_through),
        RACE_TEST(an_access_just_outside_a_buffer_is_named),
        RACE_TEST(an_index_that_is_a_whole_buffer_too_high_is_named),
        RACE_TEST(a_write_into_the_slack_is_found_at_the_next_use_or_the_release),
        RACE_TEST(a_write_before_a_small_buffer_is_found_too),
        RACE_TEST(memory_is_used_after_its_release),
        RACE_TEST(memory_that_is_used_again_is_zeros_and_is_watched_afresh),
        RACE_TEST(values_must_be_written_but_padding_need_not),
        RACE_TEST(a_padded_channel_need_not_be_written),
        RACE_TEST(dense_data_in_a_padded_tensor_is_noted_however_it_got_there),
        RACE_TEST(skipped_work_may_have_written_anything),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
