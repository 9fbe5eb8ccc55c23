/* What programs do with loadables, statistics and tearing down. */
#include "clients.h"

TEST(loadable_is_freed_straight_after_loading)
{
    const struct stand_in original = usual_stand_in();
    uint8_t *bytes = test_malloc(original.size);
    cudlaModuleTensorDescriptor tensor;
    struct rig rig;

    rig_open(&rig, fixture_mode(), 0, memcpy(bytes, original.bytes, original.size), original.size);
    assert_memory_equal(bytes, original.bytes, original.size);
    test_free(memset(bytes, 0xff, original.size));
    assert_ok(cudlaModuleGetAttributes(rig.module, CUDLA_INPUT_TENSOR_DESCRIPTORS,
                                       &(cudlaModuleAttribute){.inputTensorDesc = &tensor}));
    assert_string_equal(tensor.name, "images'");
    run_frame(&rig, 3);
    rig_close(&rig);
}

TEST(device_is_destroyed_with_buffers_still_registered)
{
    struct rig rig;

    rig_open_usual(&rig, fixture_mode());
    run_frame(&rig, 4);
    assert_ok(cudlaModuleUnload(rig.module, 0));
    assert_ok(cudlaDestroyDevice(rig.device));
    rig.device = NULL;
    assert_true(rig_is_filled(rig.output, 4));
    rig_close(&rig);
}

/* Whatever is said at exit about this must not change the status, which Meson checks. */
static void
exits_without_releasing_anything(void **state)
{
    static struct rig rigs[2];

    (void)state;
    rig_open_usual(&rigs[0], CUDLA_CUDA_DLA);
    rig_open_usual(&rigs[1], CUDLA_STANDALONE);
    run_frame(&rigs[0], 5);
    run_frame(&rigs[1], 6);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_DEVICE), 2);
    assert_no_message();
}

static void
fail_on_warning(void *data, dlashim_log_level level, const char *id, const char *text)
{
    (void)data;
    if (level <= DLASHIM_LOG_WARNING) {
        print_error("at exit: [%s] %s\n", id, text);
        _Exit(1);
    }
}

static struct rig_buffer *
add_statistics(struct rig *rig)
{
    cudlaModuleTensorDescriptor tensor = {0};

    assert_ok(cudlaModuleGetAttributes(rig->module, CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS,
                                       &(cudlaModuleAttribute){.outputTensorDesc = &tensor}));

    struct rig_buffer *buffer = rig_add_buffer(rig, tensor.size, CUDLA_TASK_STATISTICS);

    rig->outputs[rig->output_count] = buffer->address;
    return buffer;
}

TEST(output_count_is_with_or_without_statistics)
{
    struct rig rig;

    rig_open_usual(&rig, fixture_mode());

    const struct rig_buffer *statistics = add_statistics(&rig);

    rig_fill(statistics, 0);
    run_frame(&rig, 21);
    assert_true(rig_is_filled(statistics, 0));
    rig.task.numOutputTensors++;
    run_frame(&rig, 22);
    assert_false(rig_is_filled(statistics, 0));
    rig_close(&rig);
}

TEST(statistics_count_is_read_as_an_output_count_and_must_not_be_zero)
{
    cudlaModuleAttribute attribute = {0};
    struct rig rig;

    rig_open_usual(&rig, fixture_mode());
    assert_ok(cudlaModuleGetAttributes(rig.module, CUDLA_NUM_OUTPUT_TASK_STATISTICS, &attribute));
    assert_int_equal(attribute.numOutputTensors, 1);
    rig_close(&rig);
}

TEST(statistics_are_translated_from_a_copy_and_printed_as_a_string)
{
    const cudlaExternalEtbl *table;
    cudlaTranslateCsvAttribute csv;
    struct rig rig;

    rig_open_usual(&rig, fixture_mode());

    const struct rig_buffer *statistics = add_statistics(&rig);
    unsigned char *copy = test_malloc(statistics->size);

    rig.task.numOutputTensors++;
    run_frame(&rig, 24);
    rig_read(statistics, copy, statistics->size);
    rig_fill(statistics, 0xff);
    assert_ok(cudlaGetExternalExportTable(&table, 0));
    assert_ok(table->etiTranslateStats(rig.device, copy, 1600, 0, CUDLA_GET_CSV_LENGTH, &csv));

    uint64_t length = csv.csvStreamLength;
    char *text = csv.csvStreamStats = memset(test_malloc(length), 'x', length);

    assert_ok(table->etiTranslateStats(rig.device, copy, 1600, 0, CUDLA_GET_CSV_STATS, &csv));
    assert_ptr_equal(memchr(text, '\0', length), text + length - 1);
    test_free(text);
    test_free(copy);
    rig_close(&rig);
}

TEST(attribute_union_is_uninitialised_or_reused)
{
    cudlaModuleTensorDescriptor tensor;
    cudlaModuleAttribute attribute;
    struct rig rig;

    rig_open_usual(&rig, fixture_mode());
    memset(&attribute, 0xab, sizeof(attribute));
    assert_ok(cudlaModuleGetAttributes(rig.module, CUDLA_NUM_INPUT_TENSORS, &attribute));
    assert_int_equal(attribute.numInputTensors, 1);
    attribute.inputTensorDesc = &tensor;
    assert_ok(cudlaModuleGetAttributes(rig.module, CUDLA_INPUT_TENSOR_DESCRIPTORS, &attribute));
    assert_ok(cudlaModuleGetAttributes(rig.module, CUDLA_NUM_OUTPUT_TENSORS, &attribute));
    assert_int_equal(attribute.numOutputTensors, 1);
    assert_string_equal(tensor.name, "images'");
    rig_close(&rig);
}

TEST(tensor_counts_are_hard_coded)
{
    struct rig rig;

    rig_open_usual(&rig, fixture_mode());
    rig.task.numInputTensors = rig.task.numOutputTensors = 1;
    run_frame(&rig, 26);
    rig_close(&rig);

    const struct stand_in yolo =
        stand_in_of("images:int8:dla_hwc4:1x3x32x32",
                    "s8:fp16:chw16:1x255x4x4 s16:fp16:chw16:1x255x2x2 s32:fp16:chw16:1x255x1x1");

    rig_open(&rig, fixture_mode(), 0, yolo.bytes, yolo.size);
    rig.task.numInputTensors = 1;
    rig.task.numOutputTensors = 3;
    run_frame(&rig, 27);
    rig_close(&rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST_BOTH(loadable_is_freed_straight_after_loading),
        FAKE_TEST_BOTH(device_is_destroyed_with_buffers_still_registered),
        FAKE_TEST_BOTH(output_count_is_with_or_without_statistics),
        FAKE_TEST_BOTH(statistics_count_is_read_as_an_output_count_and_must_not_be_zero),
        FAKE_TEST_BOTH(statistics_are_translated_from_a_copy_and_printed_as_a_string),
        FAKE_TEST_BOTH(attribute_union_is_uninitialised_or_reused),
        FAKE_TEST_BOTH(tensor_counts_are_hard_coded),
        cmocka_unit_test_setup(exits_without_releasing_anything, fixture_setup),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    dlashim_set_log_callback(fail_on_warning, NULL);
    return failures;
}
