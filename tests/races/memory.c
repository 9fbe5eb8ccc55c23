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

TEST(memory_that_is_used_again_is_watched_afresh)
{
    uint8_t *stale = scene_pinned_memory(PAGE);
    uint8_t *fresh = NULL;

    assert_ok(cudaFreeHost(stale));
    cpu_write(stale, 1);
    assert_message("stale-pointer", "");
    for (int i = 0; i < 1000 && fresh != stale; i++) {
        assert_ok(cudaFreeHost(fresh));
        assert_ok(cudaMallocHost((void **)&fresh, PAGE));
        assert_int_not_equal(fresh[0], 1);
        fresh[0] = 1;
    }
    assert_ptr_equal(fresh, stale);
    cpu_write(fresh + PAGE, 1);
    assert_message("out-of-bounds", "");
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
        RACE_TEST(memory_that_is_used_again_is_watched_afresh),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
