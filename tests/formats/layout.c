/* dlashim/layout.h. Long runs take the processor's conversions, and single elements our own. */
#include "formats.h"

#include <float.h>
#include <math.h>

#include <dlashim/layout.h>

#define HALVES 65536
#define LONG_RUN 67

static void
pack(const cudlaModuleTensorDescriptor *tensor, float scale, const float *dense, void *buffer)
{
    assert_int_equal(dlashim_layout_pack(tensor, scale, dense,
                                         tensor->n * tensor->c * tensor->h * tensor->w, buffer,
                                         tensor->size),
                     cudlaSuccess);
}

static void
unpack(const cudlaModuleTensorDescriptor *tensor, float scale, const void *buffer, float *dense)
{
    assert_int_equal(dlashim_layout_unpack(tensor, scale, buffer, tensor->size, dense,
                                           tensor->n * tensor->c * tensor->h * tensor->w),
                     cudlaSuccess);
}

/* By the definition of binary16. 0x7c00 gives 65536, the step after the largest. */
static float
magnitude_of(unsigned half)
{
    unsigned exponent = half >> 10 & 31, fraction = half & 1023;

    return exponent ? (float)(1024 + fraction) * 0x1p-25F * (float)(1U << exponent)
                    : (float)fraction * 0x1p-24F;
}

static float
neighbour(float value, int direction)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    bits += (uint32_t)direction;
    memcpy(&value, &bits, sizeof(bits));
    return value;
}

/* Rows of one element, and then one long row. */
static const struct {
    const char *spec;
    size_t step;
} rows[] = {{"x:fp16:dla_linear:1x1x65536x1", 32}, {"x:fp16:dla_linear:1x1x1x65536", 1}};

static uint16_t halves[HALVES * 32];
static float floats[HALVES];

TEST(every_half_converts_both_ways)
{
    for (size_t r = 0; r < DLS_COUNT(rows); r++) {
        cudlaModuleTensorDescriptor tensor = tensor_of(rows[r].spec);

        for (unsigned i = 0; i < HALVES; i++)
            halves[i * rows[r].step] = (uint16_t)i;
        unpack(&tensor, 0, halves, floats);
        memset(halves, 0x55, sizeof(halves));
        pack(&tensor, 0, floats, halves);
        for (unsigned i = 0; i < HALVES; i++) {
            unsigned size = i & 0x7fff;
            float expected = size == 0x7c00 ? INFINITY : magnitude_of(size);

            assert_int_equal(signbit(floats[i]) != 0, i >> 15);
            assert_true(size > 0x7c00 ? isnan(floats[i]) : fabsf(floats[i]) == expected);
            assert_int_equal(halves[i * rows[r].step], size > 0x7c00 ? i | 0x200 : i);
        }
    }
}

TEST(every_tie_between_halves_goes_to_the_even_one)
{
    for (size_t r = 0; r < DLS_COUNT(rows); r++) {
        cudlaModuleTensorDescriptor tensor = tensor_of(rows[r].spec);

        for (int side = -1; side <= 1; side++) {
            for (unsigned i = 0; i < HALVES; i++) {
                unsigned low = (i & 0x7fff) % 0x7c00;
                float tie = (magnitude_of(low) + magnitude_of(low + 1)) / 2;

                floats[i] = neighbour(i >> 15 ? -tie : tie, side);
            }
            pack(&tensor, 0, floats, halves);
            for (unsigned i = 0; i < HALVES; i++) {
                unsigned low = (i & 0x7fff) % 0x7c00;

                assert_int_equal(halves[i * rows[r].step],
                                 (i & 0x8000) | (low + (side ? side > 0 : low & 1)));
            }
        }
    }
}

TEST(integers_round_to_even_and_saturate)
{
    static const struct {
        float value; /* in steps */
        int stored[4];
    } cases[] = {
        {0.5F, {0, 0, 0, 0}},
        {1.5F, {2, 2, 2, 2}},
        {2.5F, {2, 2, 2, 2}},
        {2.5001F, {3, 3, 3, 3}},
        {-2.5F, {-2, 0, -2, 0}},
        {-3.5F, {-4, 0, -4, 0}},
        {127.5F, {127, 128, 128, 128}},
        {-128.6F, {-128, 0, -129, 0}},
        {40000, {127, 255, 32767, 40000}},
        {3e9F, {127, 255, 32767, 65535}},
        {-FLT_MAX, {-128, 0, -32768, 0}},
        {INFINITY, {127, 255, 32767, 65535}},
        {-INFINITY, {-128, 0, -32768, 0}},
        {NAN, {0, 0, 0, 0}},
    };
    static const uint8_t types[] = {CUDLA_DATA_TYPE_INT8, CUDLA_DATA_TYPE_UINT8,
                                    CUDLA_DATA_TYPE_INT16, CUDLA_DATA_TYPE_UINT16};
    cudlaModuleTensorDescriptor tensor = tensor_of("x:fp16:dla_linear:1x1x1x67");

    for (size_t t = 0; t < DLS_COUNT(types); t++) {
        size_t element = 1 + t / 2;

        tensor.dataType = types[t];
        for (size_t k = 0; k < DLS_COUNT(cases); k++) {
            for (size_t i = 0; i < LONG_RUN; i++)
                floats[i] = cases[k].value * 0.25F;
            pack(&tensor, 0.25F, floats, halves);
            unpack(&tensor, 0.25F, halves, floats);
            for (size_t i = 0; i < LONG_RUN; i++) {
                assert_memory_equal((uint8_t *)halves + i * element, &cases[k].stored[t], element);
                assert_true(floats[i] == (float)cases[k].stored[t] * 0.25F);
            }
        }
    }
}

/* `lanes` channels lie side by side in each pixel. */
static void
check_places(const char *spec, size_t lanes)
{
    const cudlaModuleTensorDescriptor tensor = tensor_of(spec);
    size_t count = tensor.n * tensor.c * tensor.h * tensor.w, element = tensor.stride[0];
    /* One byte more, to start at an odd address. */
    uint8_t *buffer = malloc(tensor.size + 1), *expected = calloc(tensor.size, 1);
    float *dense = malloc(count * sizeof(float)), *back = malloc(count * sizeof(float));

    if (!buffer || !expected || !dense || !back)
        abort();
    for (size_t i = 0; i < count; i++) {
        size_t x = i % tensor.w, y = i / tensor.w % tensor.h,
               c = i / tensor.w / tensor.h % tensor.c;
        size_t n = i / tensor.w / tensor.h / tensor.c;
        uint16_t bits = (uint16_t)(element == 2 ? 1 + i % 30011 : 1 + i % 127);

        dense[i] = element == 2 ? magnitude_of(bits) : (float)bits * 2;
        memcpy(expected + n * (tensor.size / tensor.n) + c / lanes * tensor.stride[2] +
                   y * tensor.stride[1] + (x * lanes + c % lanes) * element,
               &bits, element);
    }
    memset(buffer, 0xaa, tensor.size + 1);
    pack(&tensor, 2, dense, buffer + 1);
    if (memcmp(buffer + 1, expected, tensor.size) != 0 || buffer[0] != 0xaa)
        fail_msg("%s is packed wrongly", spec);
    /* What the DLA leaves in the padding must not show. */
    for (size_t at = 0; at < tensor.size; at += element)
        if (memcmp(expected + at, "\0", element) == 0)
            memset(buffer + 1 + at, 0xff, element);
    unpack(&tensor, 2, buffer + 1, back);
    if (memcmp(back, dense, count * sizeof(float)) != 0)
        fail_msg("%s is unpacked wrongly", spec);
    free(buffer);
    free(expected);
    free(dense);
    free(back);
}

TEST(every_element_has_its_place_and_padding_is_zero)
{
    static const struct {
        const char *format;
        size_t lanes;
        int channels[3];
    } formats[] = {
        {"fp16:dla_linear", 1, {1, 2, 5}}, {"int8:dla_linear", 1, {1, 2, 5}},
        {"fp16:dla_hwc4", 4, {3, 4}},      {"int8:dla_hwc4", 4, {3, 4}},
        {"fp16:dla_hwc4", 1, {1}},         {"int8:dla_hwc4", 1, {1}},
        {"fp16:chw16", 16, {1, 16, 35}},   {"int8:chw32", 32, {1, 32, 67}},
        {"int8:chw8", 8, {1, 8, 19}},
    };
    static const int widths[] = {1, 7, 16, 33, 64, 300};
    char spec[64];

    for (size_t f = 0; f < DLS_COUNT(formats); f++) {
        for (size_t c = 0; c < 3 && formats[f].channels[c]; c++) {
            for (size_t w = 0; w < 2 * DLS_COUNT(widths); w++) {
                dls_format(spec, sizeof(spec), "x:%s:%dx%dx3x%d", formats[f].format, w % 2 ? 3 : 1,
                           formats[f].channels[c], widths[w / 2]);
                check_places(spec, formats[f].lanes);
            }
        }
    }
}

static void
assert_both_give(cudlaStatus status, cudlaModuleTensorDescriptor tensor, float scale, size_t count,
                 size_t size)
{
    halves[0] = 7;
    floats[0] = 7;
    assert_int_equal(dlashim_layout_pack(&tensor, scale, floats, count, halves, size), status);
    assert_int_equal(dlashim_layout_unpack(&tensor, scale, halves, size, floats, count), status);
    assert_true(halves[0] == 7 && floats[0] == 7);
}

TEST(bad_arguments_are_refused_and_nothing_is_written)
{
    static const float bad_scales[] = {0, -1, NAN, INFINITY};
    const cudlaModuleTensorDescriptor tensor = tensor_of("x:int8:chw32:1x2x3x4");

    assert_both_give(cudlaErrorInvalidParam, tensor, 1, 23, 384);
    assert_both_give(cudlaErrorInvalidParam, tensor, 1, 25, 384);
    assert_both_give(cudlaErrorInvalidParam, tensor, 1, 24, 383);
    for (size_t i = 0; i < DLS_COUNT(bad_scales); i++)
        assert_both_give(cudlaErrorInvalidParam, tensor, bad_scales[i], 24, 384);
    assert_int_equal(dlashim_layout_pack(NULL, 1, floats, 24, halves, 384), cudlaErrorInvalidParam);
    assert_int_equal(dlashim_layout_pack(&tensor, 1, NULL, 24, halves, 384),
                     cudlaErrorInvalidParam);
    assert_int_equal(dlashim_layout_unpack(&tensor, 1, NULL, 384, floats, 24),
                     cudlaErrorInvalidParam);
}

TEST(bad_descriptors_are_refused)
{
    cudlaModuleTensorDescriptor bad[13];

    for (size_t i = 0; i < DLS_COUNT(bad); i++)
        bad[i] = tensor_of("x:int8:chw32:2x33x3x4");
    bad[0].dataType = CUDLA_DATA_TYPE_UNKNOWN;
    bad[1].dataType = 200;
    bad[2].dataFormat = 5;
    bad[3].pixelMapping = CUDLA_PIXEL_MAPPING_BLOCK_LINEAR;
    bad[4].stride[1]--;
    bad[5].stride[2]--;
    bad[6].stride[2]++;
    bad[7].size--;
    bad[8].n = 0;
    bad[9].c = 0;
    bad[10].w = UINT64_C(1) << 59;
    bad[11].h = UINT64_MAX;
    bad[12].dataFormat = CUDLA_DATA_FORMAT_NCHW; /* blocked data that does not say how */
    for (size_t i = 0; i < DLS_COUNT(bad); i++)
        assert_both_give(cudlaErrorUnsupportedOperation, bad[i], 1,
                         bad[i].n * bad[i].c * bad[i].h * bad[i].w, sizeof(halves));
    assert_string_equal(dlashim_tensor_type_name(&bad[1]), "unknown");
    assert_string_equal(dlashim_tensor_format_name(&bad[2]), "unknown");
    assert_string_equal(dlashim_tensor_type_name(NULL), "unknown");
    assert_string_equal(dlashim_tensor_format_name(NULL), "unknown");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_converts_both_ways),
        cmocka_unit_test(every_tie_between_halves_goes_to_the_even_one),
        cmocka_unit_test(integers_round_to_even_and_saturate),
        cmocka_unit_test(every_element_has_its_place_and_padding_is_zero),
        cmocka_unit_test(bad_arguments_are_refused_and_nothing_is_written),
        cmocka_unit_test(bad_descriptors_are_refused),
    };

    return cmocka_run_group_tests_name("layout", tests, NULL, NULL);
}
