/* SPDX-License-Identifier: MIT */
#include "convert.h"

#include <arm_neon.h>

#include <cudla.h>

/* The conversion rounds to even, saturates, and turns NaN into 0. */
static int16x4_t
quantise_vector(const float *from, float scale)
{
    return vqmovn_s32(vcvtnq_s32_f32(vdivq_f32(vld1q_f32(from), vdupq_n_f32(scale))));
}

size_t
dls_encode_quickly(uint8_t type, float scale, const float *from, void *to, size_t count)
{
    size_t i = 0;

    for (; type == CUDLA_DATA_TYPE_HALF && i + 4 <= count; i += 4)
        vst1_u8((uint8_t *)to + 2 * i, vreinterpret_u8_f16(vcvt_f16_f32(vld1q_f32(from + i))));
    for (; type == CUDLA_DATA_TYPE_INT8 && i + 8 <= count; i += 8)
        vst1_s8((int8_t *)to + i, vqmovn_s16(vcombine_s16(quantise_vector(from + i, scale),
                                                          quantise_vector(from + i + 4, scale))));
    return i;
}

size_t
dls_decode_quickly(uint8_t type, float scale, const void *from, float *to, size_t count)
{
    size_t i = 0;

    for (; type == CUDLA_DATA_TYPE_HALF && i + 4 <= count; i += 4)
        vst1q_f32(to + i,
                  vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8((const uint8_t *)from + 2 * i))));
    for (; type == CUDLA_DATA_TYPE_INT8 && i + 8 <= count; i += 8) {
        int16x8_t whole = vmovl_s8(vld1_s8((const int8_t *)from + i));

        vst1q_f32(to + i, vmulq_n_f32(vcvtq_f32_s32(vmovl_s16(vget_low_s16(whole))), scale));
        vst1q_f32(to + i + 4, vmulq_n_f32(vcvtq_f32_s32(vmovl_high_s16(whole)), scale));
    }
    return i;
}

/* NEON has nothing wider than the portable shuffles use. */
size_t
dls_move_chw16_quickly(uint8_t *tile, uint8_t *pixels, size_t count, bool packing)
{
    (void)tile, (void)pixels, (void)count, (void)packing;
    return 0;
}
