/* Calibration caches as people save them, and text that has to stay text. */
#include "formats.h"

#include "formats/abridge.h"
#include "formats/scales.h"

#define PARSE(literal) parse(literal, sizeof(literal) - 1)

static char reason[DLS_REASON_MAX];
static cudlaModuleTensorDescriptor tensors[3];
static struct scale found[3];
static struct scales scales = {tensors, found, 3};

static bool
add(const char *path, const char *text, size_t size)
{
    char *copy = exact_copy(text, size + 1);
    bool sound = scales_add_text(&scales, path, copy, size, reason);

    free(copy);
    return sound;
}

static bool
parse(const char *text, size_t size)
{
    tensors[0] = tensor_of("images':int8:dla_hwc4:1x3x2x2");
    tensors[1] = tensor_of("/head/é 😀::out:0':int8:chw32:1x1x1x1");
    tensors[2] = tensor_of("half:fp16:chw16:1x1x1x1");
    memset(found, 0, sizeof(found));
    return add("first", text, size);
}

static void
assert_scales(void)
{
    assert_true(found[0].value == 0x1.01f3e8p-7F && found[1].value == 0.5F && found[2].value == 0);
}

TEST(a_cache_reads_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        "TRT-8600-EntropyCalibration2\nimages: 3c00f9f4\nx: 3f800000\n/head/é 😀::out:0: 3f000000\n",
        "TRT-8600-EntropyCalibration2\r\nimages: 3c00f9f4\r\n/head/é 😀::out:0: 3f000000\r\n",
        "TRT-8600-EntropyCalibration2\rimages: 3c00f9f4\r/head/é 😀::out:0: 3f000000",
        "\xef\xbb\xbfTRT-100300-MinMaxCalibration\nimages: 3C00F9F4\n/head/é 😀::out:0: 3F000000",
        "\xef\xbb\xbfimages: 3c00f9f4\n\n \t\n/head/é 😀::out:0: 3f000000\n\n\n",
        "# by hand\n  images :\t0x3c00f9f4  \n/head/é 😀::out:0':3f000000\n",
        "TRT-1\nimages: 3c00f9f4\n\xef\xbb\xbfTRT-1\nimages: 3c00f9f4\n/head/é 😀::out:0: 3f000000",
        "1\n(Unnamed ITensor* 5): 3d9452d4\nimages: 3c00f9f4\n/head/é 😀::out:0: 3f000000\n",
        "half: 0\nodd: 0.5\nimages: 3c00f9f4\n/head/é 😀::out:0: 3f000000\ncut: 3f",
        "dead: 0\nwild: 7f800000\nimages: 3c00f9f4\n/head/é 😀::out:0: 3f000000",
    };

    for (size_t i = 0; i < DLS_COUNT(texts); i++) {
        if (!parse(texts[i], strlen(texts[i])))
            fail_msg("text %zu: %s", i, reason);
        assert_scales();
    }
}

TEST(a_cache_may_be_utf16_of_either_order)
{
    static const uint_least16_t wide[] =
        u"\ufeffTRT-1\r\nimages: 3c00f9f4\r\n/head/é 😀::out:0: 3f000000\r\n";
    char swapped[sizeof(wide)];

    assert_true(parse((const char *)wide, sizeof(wide) - 2));
    assert_scales();
    for (size_t i = 0; i < sizeof(wide); i++)
        swapped[i] = ((const char *)wide)[i ^ 1];
    assert_true(parse(swapped, sizeof(wide) - 2));
    assert_scales();
}

TEST(a_file_that_is_no_cache_is_refused)
{
    static const char *const cases[][2] = {
        {"TRT-1\r\n\r\nimages 3c00f9f4", "line 3"},
        {"\nname: yolo\nclasses: 80", "line 2"},
        {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"},
        {"\x08\x08\x12\x07pytorch", "an ONNX model"},
        {"", "it is empty"},
    };

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        assert_false(parse(cases[i][0], strlen(cases[i][0])));
        assert_contains(reason, cases[i][1]);
    }
    assert_false(PARSE("images: 3c00f9f4\0\n"));
    assert_contains(reason, "not a text file");
    assert_true(PARSE("images: 3c00f9f4\n\0"));
}

TEST(a_bad_value_waits_until_it_is_needed)
{
    static const char *const cases[][2] = {
        {"3c00f9", "eight hexadecimal digits"},
        {"0.00787", "eight hexadecimal digits"},
        {"3c00f9f4a", "eight hexadecimal digits"},
        {"", "eight hexadecimal digits"},
        {"0", "above zero"},
        {"bf800000", "above zero"},
        {"7fc00000", "above zero"},
        {"7f800000", "above zero"},
        {"3f800000\nimages: 3f000000", "already"},
        {"0\nimages: 3f000000", "above zero"},
    };

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        char text[64];

        dls_format(text, sizeof(text), "TRT-1\nimages: %s", cases[i][0]);
        assert_true(parse(text, strlen(text)));
        assert_true(found[0].value == 0);
        assert_false(scale_check(&found[0], "images", reason));
        assert_contains(reason, strstr(cases[i][1], "already") ? "first: line 3" : "first: line 2");
        assert_contains(reason, cases[i][1]);
        assert_true(add("second", "images: 3f000000", 16));
        assert_true(scale_check(&found[0], "images", reason) && found[0].value == 0.5F);
    }
}

TEST(an_option_gives_one_scale_and_wins_over_a_later_cache)
{
    static const char *const bad[] = {"images",     "images:",     "images:0", "images:-1",
                                      "images:1,5", "images:1e99", "image:1",  ":1"};
    static const char later[] = "/head/é 😀::out:0: 7fc00000\nhalf: 0";

    assert_true(PARSE("images: 3c00f9f4"));
    for (size_t i = 0; i < DLS_COUNT(bad); i++)
        assert_false(scales_add_option(&scales, bad[i]));
    assert_true(scales_add_option(&scales, "/head/é 😀::out:0:5e-1"));
    assert_true(add("second", later, strlen(later)));
    assert_scales();
}

TEST(an_exact_name_wins_in_a_cache_and_in_an_option)
{
    for (size_t exact = 0; exact < 2; exact++) {
        tensors[exact] = tensor_of("x:int8:chw32:1x1x1x1");
        tensors[!exact] = tensor_of("x':int8:chw32:1x1x1x1");
        tensors[2] = tensor_of("xy:int8:chw32:1x1x1x1");
        memset(found, 0, sizeof(found));
        assert_true(add("first", "x: 3f000000", 11));
        assert_true(found[exact].value == 0.5F && found[!exact].value == 0 && found[2].value == 0);
        assert_true(scales_add_option(&scales, "x:2"));
        assert_true(found[exact].value == 2 && found[!exact].value == 0 && found[2].value == 0);
    }
}

TEST(a_name_that_was_cut_takes_its_scale_unless_that_is_ambiguous)
{
    char text[300];

    assert_true(PARSE("TRT-1"));
    dls_format(tensors[0].name, sizeof(tensors[0].name), "%080d", 0);
    dls_format(text, sizeof(text), "%080d/a: 3f000000", 0);
    assert_true(add("second", text, strlen(text)));
    assert_true(found[0].value == 0.5F);
    dls_append(text, sizeof(text), "\n%080d/b: 3f800000", 0);
    assert_true(add("third", text, strlen(text)));
    assert_false(scale_check(&found[0], tensors[0].name, reason));
    dls_append(text, sizeof(text), "\n%080d: 40000000", 0);
    assert_true(add("fourth", text, strlen(text)));
    assert_true(found[0].value == 2);
}

TEST(abridging_keeps_both_ends_and_whole_characters)
{
    assert_string_equal(ABRIDGED("just fits", 10), "just fits");
    assert_string_equal(ABRIDGED("just too long", 13), "jus...o long");
    assert_string_equal(ABRIDGED("éééééééééé", 13), "é...ééé");
    assert_string_equal(ABRIDGED("😀😀😀😀😀", 13), "...😀");
}

TEST(escaping_spells_out_what_is_not_text)
{
    static const char *const cases[][3] = {
        /* The text, then on a terminal, then in JSON. */
        {"é😀 a", "é😀 a", "é😀 a"},
        {"\"\\", "\"\\", "\\\"\\\\"},
        {"\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f", "\\u001b[2J\\u000a\\u007f"},
        {"\xc2\x9b", "\\u009b", "\\u009b"},
        {"\xe2\x80\xa8", "\\u2028", "\\u2028"},
        {"\xff", "\\xff", "\\\\xff"},
        {"\xc0\x80", "\\xc0\\x80", "\\\\xc0\\\\x80"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80", "\\\\xed\\\\xa0\\\\x80"},
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\\\xf4\\\\x90\\\\x80\\\\x80"},
        {"a\xe2\x82", "a\\xe2\\x82", "a\\\\xe2\\\\x82"},
    };
    char to[64];

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        size_t room = DLS_ESCAPED(strlen(cases[i][0]));

        assert_string_equal(dls_escape(to, room, cases[i][0], DLS_FOR_TERMINAL), cases[i][1]);
        assert_string_equal(dls_escape(to, room, cases[i][0], DLS_FOR_JSON), cases[i][2]);
    }
}

TEST(escaping_cuts_between_characters)
{
    for (size_t size = 1; size < 32; size++) {
        char *to = exact_copy("................................", size);
        size_t length = strlen(dls_escape(to, size, "😀😀😀😀😀😀😀😀😀", DLS_FOR_JSON));

        assert_int_equal(length % 4, 0);
        assert_true(length < size && length + 7 > size);
        free(to);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cache_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_cache_may_be_utf16_of_either_order),
        cmocka_unit_test(a_file_that_is_no_cache_is_refused),
        cmocka_unit_test(a_bad_value_waits_until_it_is_needed),
        cmocka_unit_test(an_option_gives_one_scale_and_wins_over_a_later_cache),
        cmocka_unit_test(a_name_that_was_cut_takes_its_scale_unless_that_is_ambiguous),
        cmocka_unit_test(abridging_keeps_both_ends_and_whole_characters),
        cmocka_unit_test(an_exact_name_wins_in_a_cache_and_in_an_option),
        cmocka_unit_test(escaping_spells_out_what_is_not_text),
        cmocka_unit_test(escaping_cuts_between_characters),
    };

    return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
