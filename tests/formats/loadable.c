/* Specs, and the stand-ins that are written from them and read back. */
#include "formats.h"

#include "formats/flat.h"
#include "formats/schema.h"

static char reason[DLS_REASON_MAX];

/* Public reports from Orins give the sizes of the first six, and the strides of the first two. */
static const struct {
    const char *spec, *fields;
} layouts[] = {
    {"a:int8:dla_linear:1x64x32x60", "131072 1 64 32 60 1 4 3 0 0 1 64 2048 2048"},
    {"b:int8:dla_hwc4:1x4x512x960", "1966080 1 4 512 960 2 4 0 12 0 1 3840 0 0"},
    {"c:int8:dla_hwc4:1x3x672x672", "1806336 1 3 672 672 2 4 0 12 0 1 2688 0 0"},
    {"d:fp16:chw16:1x255x84x84", "3612672 1 255 84 84 3 2 2 36 0 2 2688 225792"},
    {"e:fp16:chw16:1x255x42x42", "903168 1 255 42 42 3 2 2 36 0 2 1344 56448"},
    {"f:fp16:chw16:1x255x21x21", "225792 1 255 21 21 3 2 2 36 0 2 672 14112"},
    {"g:fp16:dla_linear:1x1x3x33", "384 1 1 3 33 1 2 3 5 0 2 128 384 384 384 0 0 0"},
    {"h:fp16:dla_hwc4:1x3x5x9", "640 1 3 5 9 2 2 0 8 0 2 128 0 0"},
    {"i:int8:dla_hwc4:1x1x5x65", "640 1 1 5 65 2 4 0 0 0 1 128 0 0"},
    {"j:int8:chw32:1x33x2x3", "384 1 33 2 3 3 4 2 36 0 1 96 192"},
    {"k:int8:chw8:1x10x1x1", "16 1 10 1 1 3 4 2 37 0 1 8 8 0 0"},
    {"l:fp16:chw16:3x17x2x2", "768 3 17 2 2 3 2 2 36 0 2 64 128 0 256"},
};

/* The caller frees the result. */
static uint8_t *
small_stand_in(size_t *size)
{
    const cudlaModuleTensorDescriptor tensors[] = {tensor_of("in':int8:dla_hwc4:1x3x4x5"),
                                                   tensor_of("out':fp16:chw16:2x17x3x2")};
    uint8_t *bytes = loadable_write(tensors, 1, 1, size, reason);

    assert_non_null(bytes);
    return bytes;
}

static void
assert_refused(const void *bytes, size_t size, const char *words)
{
    struct loadable loadable;

    assert_false(loadable_read(bytes, size, &loadable, reason));
    assert_contains(reason, words);
}

/* Returns the size of the file. */
static size_t
round_trip(const cudlaModuleTensorDescriptor *tensors, size_t inputs, size_t outputs)
{
    struct loadable loadable;
    size_t size;
    void *bytes = loadable_write(tensors, inputs, outputs, &size, reason);

    assert_non_null(bytes);
    assert_true(loadable_read(bytes, size, &loadable, reason));
    free(bytes);
    assert_true(loadable.is_stand_in && loadable.has_identifier);
    assert_int_equal(loadable.input_count, inputs);
    assert_int_equal(loadable.output_count, outputs);
    assert_same_tensors(loadable.tensors, tensors, inputs + outputs);
    loadable_free(&loadable);
    return size;
}

TEST(every_layout_has_its_figures_and_survives_a_file)
{
    cudlaModuleTensorDescriptor tensors[DLS_COUNT(layouts)];

    for (size_t i = 0; i < DLS_COUNT(layouts); i++) {
        char text[DLS_REASON_MAX];

        tensors[i] = tensor_of(layouts[i].spec);
        spell_tensor(text, &tensors[i]);
        for (char *tab; (tab = strchr(text, '\t'));)
            *tab = ' ';
        assert_int_equal(text[2 + strlen(layouts[i].fields)] & ~' ', 0);
        text[2 + strlen(layouts[i].fields)] = '\0';
        assert_string_equal(text + 2, layouts[i].fields);
    }
    for (size_t inputs = 0; inputs < DLS_COUNT(layouts); inputs++)
        round_trip(tensors, inputs, DLS_COUNT(layouts) - inputs);
}

TEST(a_name_may_hold_anything)
{
    assert_string_equal(tensor_of("onnx::Conv_0:0:fp16:chw16:1x1x1x1").name, "onnx::Conv_0:0");
    assert_string_equal(tensor_of("(layer 1) [é]':fp16:chw16:1x1x1x1").name, "(layer 1) [é]'");
}

TEST(other_spellings_give_the_same_tensor)
{
    static const char *const pairs[][2] = {
        {"x:FP16:CHW16:1X3X2X5", "x:fp16:chw16:1x3x2x5"},
        {"x:float16:Dla_Linear:1x3x2x5", "x:fp16:dla_linear:1x3x2x5"},
        {"x:int8:chw:1x3x2x5", "x:int8:dla_linear:1x3x2x5"},
        {"x:int8:chw4:1x3x2x5", "x:int8:dla_hwc4:1x3x2x5"},
        {"x:int8:hwc8+chw16+chw32+chw:1x3x2x5", "x:int8:chw32:1x3x2x5"},
        {"x:fp16:dla_hwc4+chw16:1x5x2x5", "x:fp16:chw16:1x5x2x5"},
    };

    for (size_t i = 0; i < DLS_COUNT(pairs); i++) {
        cudlaModuleTensorDescriptor one = tensor_of(pairs[i][0]), other = tensor_of(pairs[i][1]);

        assert_same_tensors(&one, &other, 1);
    }
    /* Unlike dla_hwc4, chw4 pads a single channel too. */
    assert_int_equal(tensor_of("x:int8:chw4:1x1x2x32").size, 256);
}

/* The rules are read from TensorRT's developer guide, and were not tried on a board. */
TEST(what_tensorrt_could_not_build_is_known)
{
    static const struct {
        const char *spec;
        bool is_output;
        const char *words; /* NULL if it can be built */
    } cases[] = {
        {"x:int8:dla_hwc4:4096x3x2x5", false, NULL},
        {"x:fp16:chw16:1x8192x1x8192", true, NULL},
        {"x:fp16:chw:1x3x2x32", true, NULL},
        {"x:int8:chw4:1x3x2x16", false, NULL},
        {"x:int8:dla_hwc4:1x3x2x5", true, "for inputs only"},
        {"x:fp16:chw16:4097x1x1x1", false, "at most 4096"},
        {"x:fp16:chw16:1x1x8193x1", false, "at most 8192"},
        {"x:fp16:chw:1x3x2x33", true, "rows of 66 bytes padded to 128"},
        {"x:int8:chw4:1x3x2x5", false, "use dla_hwc4"},
        {"x:int8:chw8:1x3x2x5", false, "use chw32"},
        {"x:uint8:chw32:1x3x2x5", false, "no uint8"},
        {"x:fp32:chw:1x3x2x16", false, "no fp32"},
    };

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        tensor_of(cases[i].spec);
        assert_int_equal(loadable_spec_is_buildable(cases[i].spec, cases[i].is_output, reason),
                         !cases[i].words);
        if (cases[i].words)
            assert_contains(reason, cases[i].words);
    }
}

TEST(a_bad_spec_says_which_part_is_wrong)
{
    static const char *const cases[][2] = {
        {"", "NAME:TYPE:FORMAT"},
        {"x:fp16:1x1x1x1", "NAME:TYPE:FORMAT"},
        {":fp16:chw16:1x1x1x1", "the name"},
        {"x:fp32:chw16:1x1x1x1", "fp16 or int8"},
        {"x:int8:chw16:1x1x1x1", "chw32"},
        {"x:fp16:chw32:1x1x1x1", "chw16"},
        {"x:fp16:linear:1x1x1x1", "dla_linear"},
        {"x:fp16:chw16:1x1x1", "four numbers"},
        {"x:fp16:chw16:1x1x1x1x1", "four numbers"},
        {"x:fp16:chw16:1x0x1x1", "four numbers"},
        {"x:fp16:chw16:1x-1x1x1", "four numbers"},
        {"x:fp16:chw16:1x1x1x4294967297", "four numbers"},
        {"x:int8:dla_hwc4:1x2x1x1", "1, 3 or 4"},
        {"x:int8:dla_linear:1x1x32769x65536", "over the limit"},
        {"x:int8:chw32:2147483647x2147483647x2147483647x2147483647", "over the limit"},
    };
    cudlaModuleTensorDescriptor tensor;
    char spec[400];

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        assert_false(loadable_parse_spec(cases[i][0], &tensor, reason));
        assert_contains(reason, cases[i][1]);
    }
    for (int length = 81; length < 320; length += 100) {
        dls_format(spec, sizeof(spec), "%0*d:fp16:chw16:1x1x1x1", length, 0);
        assert_false(loadable_parse_spec(spec, &tensor, reason));
        assert_contains(reason, "too long");
    }
    assert_int_equal(tensor_of("x:int8:dla_linear:1x1x32768x65536").size, LOADABLE_MAX_TENSOR_SIZE);
}

TEST(the_file_grows_in_step_with_its_tensors_up_to_the_limit)
{
    static cudlaModuleTensorDescriptor tensors[LOADABLE_MAX_TENSORS + 1];
    char spec[128];
    size_t size;

    for (int i = 0; i <= LOADABLE_MAX_TENSORS; i++) {
        dls_format(spec, sizeof(spec), "%080d:fp16:chw16:1x%dx2x3", i, i + 1);
        tensors[i] = tensor_of(spec);
    }

    size_t quarter = round_trip(tensors, 128, 128), half = round_trip(tensors, 1, 511);

    assert_int_equal(round_trip(tensors, 1023, 1) - half, 2 * (half - quarter));
    assert_null(loadable_write(tensors, 1024, 1, &size, reason));
    assert_contains(reason, "limit of 1024");
    assert_null(loadable_write(tensors, 1, 0, &size, reason));
    assert_contains(reason, "needs an output");
    tensors[2] = tensors[0];
    assert_null(loadable_write(tensors, 2, 1, &size, reason));
    assert_contains(reason, "two tensors");
}

TEST(other_files_are_named_for_what_they_are)
{
    static const char onnx[] = "\x08\x08\x12\x07pytorch", lfs[] = "version https://git-lfs.github";

    assert_refused("", 0, "it is empty");
    assert_refused(onnx, sizeof(onnx), "an ONNX model");
    assert_refused(lfs, sizeof(lfs), "git lfs pull");
    assert_refused("some text of no use", 19, "not a DLA loadable");
    assert_refused("ptrt\0\0\0\0\0\0\0", 12, "a TensorRT engine");
    assert_contains(reason, "--buildDLAStandalone");
    assert_refused("\2\0\0\0{}ftrt", 10, "a TensorRT engine behind an exporter's header of 6");
    assert_contains(reason, "--buildDLAStandalone");
    assert_refused("model 3\nptrt\0\0\0\0\0", 17, "a TensorRT engine behind");
    assert_refused("\2\0\0\0{}0123NVDA", 14, "tail -c +7");
    assert_refused("\n\n<!DOCTYPE html>", 17, "download the raw file");
    assert_refused("TRT-8600-EntropyCalibration2", 28, "a calibration cache");
    /* Refused by its size alone: only its first bytes exist. */
    assert_refused("0123NVDA", DLS_LOADABLE_MAX + 1, "over the limit");
}

TEST(every_cut_of_a_stand_in_is_noticed)
{
    struct loadable whole;
    size_t size;
    uint8_t *bytes = small_stand_in(&size);

    assert_true(loadable_read(bytes, size, &whole, reason));
    for (size_t cut = 0; cut < size; cut++) {
        void *copy = exact_copy(bytes, cut);

        /* The last byte is only the zero after a name. */
        assert_int_equal(check_cut(copy, cut, &whole), cut == size - 1);
        free(copy);
    }
    loadable_free(&whole);
    free(bytes);
}

TEST(a_changed_byte_is_refused_or_gives_sane_tensors)
{
    size_t size, refused = 0;
    uint8_t *original = small_stand_in(&size);

    for (size_t i = 0; i < 8 * size; i++) {
        uint8_t *bytes = exact_copy(original, size);
        struct loadable loadable;

        bytes[i / 8] ^= 1U << i % 8;
        if (loadable_read(bytes, size, &loadable, reason)) {
            for (uint32_t k = 0; k < loadable.input_count + loadable.output_count; k++)
                assert_in_range(loadable.tensors[k].size, 1, LOADABLE_MAX_TENSOR_SIZE);
            loadable_free(&loadable);
        } else {
            refused++;
        }
        free(bytes);
    }
    assert_true(refused > size);
    free(original);
}

TEST(an_inconsistent_file_says_what_is_wrong)
{
    static const struct {
        unsigned list, slot;
        uint32_t value;
        const char *words;
    } cases[] = {
        {ROOT_MEMORIES, MEMORY_BIND, 1, "without gaps"},
        {ROOT_MEMORIES, MEMORY_TENSOR, 2, "names tensor 2 of 2"},
        {ROOT_MEMORIES, MEMORY_FLAGS, FLAG_ALLOCATE, "no output"},
        {ROOT_MEMORIES, MEMORY_SIZE, 1, "does not match its memory"},
        {ROOT_TENSORS, TENSOR_OFFSET, 32, "does not match its memory"},
        {ROOT_TENSORS, TENSOR_SHAPE + 2, 0, "not above zero"},
        {ROOT_TENSORS, TENSOR_SHAPE + 1, UINT32_MAX, "not above zero"},
        {ROOT_TENSORS, TENSOR_SIZE, LOADABLE_MAX_TENSOR_SIZE + 1, "outside the limits"},
    };

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        size_t size;
        uint8_t *bytes = small_stand_in(&size);
        struct flat flat = {.bytes = bytes, .size = size};
        struct flat_table output = flat_element(flat_vector(flat_root(&flat), cases[i].list, 4), 1);

        memcpy((void *)flat_field(output, cases[i].slot, 4), &cases[i].value, 4);
        assert_refused(bytes, size, cases[i].words);
        free(bytes);
    }
}

/* A list whose entries all lead to one table costs four bytes each, so its count needs a limit. */
static void
assert_list_refused(uint32_t count, const char *words)
{
    static const uint16_t root[] = {20, 0, 0x564e, 0x4144, 10,    12, 4, 0,
                                    8,  0, 12,     0,      0x900, 0,  4, 0};
    static const uint16_t memory[] = {10, 8, 0, 0, 4, 0, 12, 0, FLAG_OUTPUT, 0};
    size_t list = sizeof(root) + 4, end = list + 4 * (size_t)count, size = end + sizeof(memory);
    uint8_t *bytes = malloc(size);

    if (!bytes)
        abort();
    memcpy(bytes, root, sizeof(root));
    memcpy(bytes + sizeof(root), &count, 4);
    for (size_t at = list; at < end; at += 4)
        memcpy(bytes + at, &(uint32_t){(uint32_t)(end + 12 - at)}, 4);
    memcpy(bytes + end, memory, sizeof(memory));
    assert_refused(bytes, size, words);
    free(bytes);
}

TEST(long_lists_are_refused_by_their_count)
{
    assert_list_refused(LOADABLE_MAX_TENSORS + 1, "1025 inputs and outputs, over the limit");
    assert_list_refused(65537, "limit of 65536 entries");
}

/* Users keep stand-ins in their repositories, so these bytes must never be regenerated. */
TEST(format_1_opens_for_ever)
{
    static const char frozen[] =
#include "format_1.inc"
        ;
    char text[DLS_REASON_MAX];
    struct loadable loadable;

    assert_true(loadable_read(frozen, sizeof(frozen) - 1, &loadable, reason));
    assert_true(loadable.is_stand_in);
    assert_int_equal(loadable.input_count, 1);
    assert_int_equal(loadable.output_count, 1);
    assert_string_equal(spell_tensor(text, &loadable.tensors[0]),
                        "in'\t256\t1\t3\t4\t5\t2\t4\t0\t12\t0\t1\t64\t0\t0\t256\t0\t0\t0");
    assert_string_equal(spell_tensor(text, &loadable.tensors[1]),
                        "out'\t768\t2\t17\t3\t2\t3\t2\t2\t36\t0\t2\t64\t192\t0\t384\t0\t0\t0");
    loadable_free(&loadable);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_has_its_figures_and_survives_a_file),
        cmocka_unit_test(a_name_may_hold_anything),
        cmocka_unit_test(other_spellings_give_the_same_tensor),
        cmocka_unit_test(what_tensorrt_could_not_build_is_known),
        cmocka_unit_test(a_bad_spec_says_which_part_is_wrong),
        cmocka_unit_test(the_file_grows_in_step_with_its_tensors_up_to_the_limit),
        cmocka_unit_test(other_files_are_named_for_what_they_are),
        cmocka_unit_test(every_cut_of_a_stand_in_is_noticed),
        cmocka_unit_test(a_changed_byte_is_refused_or_gives_sane_tensors),
        cmocka_unit_test(an_inconsistent_file_says_what_is_wrong),
        cmocka_unit_test(long_lists_are_refused_by_their_count),
        cmocka_unit_test(format_1_opens_for_ever),
    };

    return cmocka_run_group_tests_name("loadable", tests, NULL, NULL);
}
