/* Calibration caches as people save them, and text that has to stay text. */
#include "formats.h"

#include "formats/scales.h"

#define PARSE(literal) parse(literal, sizeof(literal) - 1)

static char reason[DLS_REASON_MAX];
static cudlaModuleTensorDescriptor tensors[3];
static float values[3];
static struct scales scales = {tensors, values, 3};

static bool
parse(const char *text, size_t size)
{
    char *copy = exact_copy(text, size + 1);

    tensors[0] = tensor_of("images':int8:dla_hwc4:1x3x2x2");
    tensors[1] = tensor_of("/head/é 😀::out:0':int8:chw32:1x1x1x1");
    tensors[2] = tensor_of("half:fp16:chw16:1x1x1x1");
    memset(values, 0, sizeof(values));

    bool sound = scales_parse(&scales, copy, size, reason);

    free(copy);
    return sound;
}

static void
assert_scales(void)
{
    assert_true(values[0] == 0x1.01f3e8p-7F && values[1] == 0.5F && values[2] == 0);
    assert_int_equal(scales_first_missing(&scales), 3);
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

TEST(a_bad_cache_names_its_line)
{
    static const char *const cases[][2] = {
        {"TRT-1\r\n\r\nimages 3c00f9f4", "line 3"},
        {"images: 3c00f9", "eight hexadecimal digits"},
        {"images: 0.00787", "eight hexadecimal digits"},
        {"images: 3c00f9f4a", "eight hexadecimal digits"},
        {"images:", "eight hexadecimal digits"},
        {"images: 0", "above zero"},
        {"images: bf800000", "above zero"},
        {"images: 7fc00000", "above zero"},
        {"images: 7f800000", "above zero"},
        {"images: 3f800000\nimages: 3f000000", "already"},
    };

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        assert_false(parse(cases[i][0], strlen(cases[i][0])));
        assert_contains(reason, cases[i][1]);
    }
    assert_false(PARSE(""));
    assert_contains(reason, "it is empty");
    assert_false(PARSE("images: 3c00f9f4\0"));
    assert_contains(reason, "not a text file");
}

TEST(an_option_gives_one_scale)
{
    static const char *const bad[] = {"images",     "images:",     "images:0", "images:-1",
                                      "images:1,5", "images:1e99", "image:1",  ":1"};

    assert_true(PARSE("images: 3c00f9f4"));
    assert_int_equal(scales_first_missing(&scales), 1);
    for (size_t i = 0; i < DLS_COUNT(bad); i++)
        assert_false(scales_set(&scales, bad[i]));
    assert_true(scales_set(&scales, "/head/é 😀::out:0:5e-1"));
    assert_scales();
}

TEST(an_exact_name_wins_in_a_cache_and_in_an_option)
{
    for (size_t exact = 0; exact < 2; exact++) {
        char cache[] = "x: 3f000000";

        tensors[exact] = tensor_of("x:int8:chw32:1x1x1x1");
        tensors[!exact] = tensor_of("x':int8:chw32:1x1x1x1");
        tensors[2] = tensor_of("xy:int8:chw32:1x1x1x1");
        memset(values, 0, sizeof(values));
        assert_true(scales_parse(&scales, cache, strlen(cache), reason));
        assert_true(values[exact] == 0.5F && values[!exact] == 0 && values[2] == 0);
        assert_true(scales_set(&scales, "x:2"));
        assert_true(values[exact] == 2 && values[!exact] == 0 && values[2] == 0);
    }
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
        cmocka_unit_test(a_bad_cache_names_its_line),
        cmocka_unit_test(an_option_gives_one_scale),
        cmocka_unit_test(an_exact_name_wins_in_a_cache_and_in_an_option),
        cmocka_unit_test(escaping_spells_out_what_is_not_text),
        cmocka_unit_test(escaping_cuts_between_characters),
    };

    return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
