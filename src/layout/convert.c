/* SPDX-License-Identifier: MIT */
#include "convert.h"

#include <string.h>

#include "geometry.h"

union word {
    float real;
    uint32_t bits;
};

static uint16_t
to_half(float value)
{
    union word word = {value};
    uint32_t sign = word.bits >> 16 & 0x8000;

    word.bits &= 0x7fffffff;
    if (word.bits > 0x7f800000) /* NaN */
        return (uint16_t)(sign | 0x7e00 | (word.bits >> 13 & 0x3ff));
    if (word.real >= 65520.0F)
        return (uint16_t)(sign | 0x7c00);
    if (word.real < 0x1p-14F) {
        word.real += 0.5F; /* whose last place is worth the smallest subnormal half */
        return (uint16_t)(sign | (word.bits & 0x7ff));
    }
    word.bits += 0xfff + (word.bits >> 13 & 1);
    return (uint16_t)(sign | ((word.bits >> 13) - ((127 - 15) << 10)));
}

static float
from_half(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU;
    union word word = {.bits = (magnitude << 13) + ((127 - 15) << 23)};

    if (magnitude >= 0x7c00)
        word.bits |= 0x7f800000;
    else if (magnitude < 0x400)
        word.real = (float)magnitude * 0x1p-24F;
    word.bits |= (half & 0x8000U) << 16;
    return word.real;
}

/* Adding 1.5 * 2^23 leaves no room for a fraction, so it rounds without needing libm. */
static int32_t
quantise(float value, float least, float most)
{
    value = value >= most ? most : value <= least ? least : value > least ? value : 0;
    return (int32_t)(float)(value + 0x1.8p23F) - 0xc00000;
}

void
dls_encode(uint8_t type, float scale, const float *from, void *to, size_t count)
{
    size_t size = dls_element_size(type);
    bool is_signed = type == CUDLA_DATA_TYPE_INT8 || type == CUDLA_DATA_TYPE_INT16;
    float range = size == 1 ? 256 : 65536, least = is_signed ? -range / 2 : 0;

    if (type == CUDLA_DATA_TYPE_FLOAT) {
        memcpy(to, from, count * size);
        return;
    }
    for (size_t i = dls_encode_quickly(type, scale, from, to, count); i < count; i++) {
        uint16_t bits = type == CUDLA_DATA_TYPE_HALF
                            ? to_half(from[i])
                            : (uint16_t)quantise(from[i] / scale, least, least + range - 1);

        if (size == 1)
            ((uint8_t *)to)[i] = (uint8_t)bits;
        else
            memcpy((uint8_t *)to + 2 * i, &bits, 2);
    }
}

void
dls_decode(uint8_t type, float scale, const void *from, float *to, size_t count)
{
    size_t size = dls_element_size(type);
    int32_t sign = type == CUDLA_DATA_TYPE_INT8 ? 0x80 : type == CUDLA_DATA_TYPE_INT16 ? 0x8000 : 0;

    if (type == CUDLA_DATA_TYPE_FLOAT) {
        memcpy(to, from, count * size);
        return;
    }
    for (size_t i = dls_decode_quickly(type, scale, from, to, count); i < count; i++) {
        const uint8_t *at = (const uint8_t *)from + size * i;
        uint16_t bits = size == 1 ? at[0] : (uint16_t)(at[0] | at[1] << 8);

        to[i] =
            type == CUDLA_DATA_TYPE_HALF ? from_half(bits) : (float)((bits ^ sign) - sign) * scale;
    }
}
