/* SPDX-License-Identifier: MIT */
#include "convert.h"

#include <immintrin.h>

#include <cudla.h>

#include "base/x86_64.h"

#define WIDE __attribute__((target("avx2,f16c")))

static inline WIDE __m256i
quantise_vector(const float *from, __m256 scale)
{
    __m256 value = _mm256_div_ps(_mm256_loadu_ps(from), scale);

    /* Only the top needs a clamp: whatever is too low converts to INT_MIN, and then saturates. */
    value = _mm256_and_ps(value, _mm256_cmp_ps(value, value, _CMP_ORD_Q));
    return _mm256_cvtps_epi32(_mm256_min_ps(value, _mm256_set1_ps(127)));
}

static WIDE size_t
encode(uint8_t type, float scale, const float *from, uint8_t *to, size_t count)
{
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    const __m256 scales = _mm256_set1_ps(scale);
    size_t i = 0, halves = type == CUDLA_DATA_TYPE_HALF ? count / 8 * 8 : 0;

#pragma GCC unroll 4
    for (; i < halves; i += 8)
        _mm_storeu_si128((void *)(to + 2 * i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
    for (; type == CUDLA_DATA_TYPE_INT8 && i + 32 <= count; i += 32) {
        __m256i low = _mm256_packs_epi32(quantise_vector(from + i, scales),
                                         quantise_vector(from + i + 8, scales));
        __m256i high = _mm256_packs_epi32(quantise_vector(from + i + 16, scales),
                                          quantise_vector(from + i + 24, scales));

        _mm256_storeu_si256((void *)(to + i),
                            _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order));
    }
    return i;
}

static WIDE size_t
decode(uint8_t type, float scale, const uint8_t *from, float *to, size_t count)
{
    size_t i = 0, halves = type == CUDLA_DATA_TYPE_HALF ? count / 8 * 8 : 0;

#pragma GCC unroll 4
    for (; i < halves; i += 8)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + 2 * i))));
    for (; type == CUDLA_DATA_TYPE_INT8 && i + 8 <= count; i += 8) {
        __m256i whole = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)(from + i)));

        _mm256_storeu_ps(to + i, _mm256_mul_ps(_mm256_cvtepi32_ps(whole), _mm256_set1_ps(scale)));
    }
    return i;
}

/* Transposes two squares of 8 by 8 words, one in each half of the registers. */
static inline WIDE void
transpose(__m256i rows[8])
{
#pragma GCC unroll 3
    for (int round = 0; round < 3; round++) {
        __m256i zipped[8];

#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            zipped[2 * i] = _mm256_unpacklo_epi16(rows[i], rows[i + 4]);
            zipped[2 * i + 1] = _mm256_unpackhi_epi16(rows[i], rows[i + 4]);
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++)
            rows[i] = zipped[i];
    }
}

/* These two move 8 channels of 16 pixels. A pixel is two __m128i wide. */
static inline WIDE void
join_channels(const uint8_t *apart, size_t row, __m128i_u *together)
{
    __m256i rows[8];

#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        rows[i] = _mm256_loadu_si256((const void *)(apart + i * row));
    transpose(rows);
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        _mm_storeu_si128(together + 2 * i, _mm256_castsi256_si128(rows[i]));
        _mm_storeu_si128(together + 2 * (i + 8), _mm256_extracti128_si256(rows[i], 1));
    }
}

static inline WIDE void
split_channels(uint8_t *apart, size_t row, const __m128i_u *together)
{
    __m256i rows[8];

#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        rows[i] = _mm256_setr_m128i(_mm_loadu_si128(together + 2 * i),
                                    _mm_loadu_si128(together + 2 * (i + 8)));
    transpose(rows);
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        _mm256_storeu_si256((void *)(apart + i * row), rows[i]);
}

static WIDE size_t
move_chw16(uint8_t *tile, uint8_t *pixels, size_t count, bool packing)
{
    const size_t row = 2 * DLS_TILE_PIXELS;
    size_t x = 0;

    for (; x + 16 <= count; x += 16) {
        for (size_t channel = 0; channel < 16; channel += 8) {
            uint8_t *apart = tile + channel * row + 2 * x;
            void *together = pixels + 32 * x + 2 * channel;

            if (packing)
                join_channels(apart, row, together);
            else
                split_channels(apart, row, together);
        }
    }
    return x;
}

size_t
dls_move_chw16_quickly(uint8_t *tile, uint8_t *pixels, size_t count, bool packing)
{
    return dls_has_avx2() ? move_chw16(tile, pixels, count, packing) : 0;
}

size_t
dls_encode_quickly(uint8_t type, float scale, const float *from, void *to, size_t count)
{
    return dls_has_avx2() ? encode(type, scale, from, to, count) : 0;
}

size_t
dls_decode_quickly(uint8_t type, float scale, const void *from, float *to, size_t count)
{
    return dls_has_avx2() ? decode(type, scale, from, to, count) : 0;
}
