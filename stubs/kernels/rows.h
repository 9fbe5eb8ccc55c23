/*
 * The operations that work on all 32 lanes at once, with the CPU's vector instructions.
 *
 * They are the common ones, and the pieces that the decoder makes others from. Each may be given
 * any bits in lanes that are not running, so none may trap. rows.c has the functions named here.
 */
#pragma once

#include <stdint.h>

/* Name, type of the result, type of a, b and c, and the value of one lane. */
#define ROW_VALUES(X)                                                                              \
    X(MOVE_32, uint32_t, uint32_t, a)                                                              \
    X(MOVE_64, uint64_t, uint64_t, a)                                                              \
    X(EXTEND_U8, uint32_t, uint32_t, (uint8_t)a)                                                   \
    X(EXTEND_S8, int32_t, uint32_t, (int32_t)(a << 24) >> 24)                                      \
    X(EXTEND_U16, uint32_t, uint32_t, (uint16_t)a)                                                 \
    X(EXTEND_S16, int32_t, uint32_t, (int32_t)(a << 16) >> 16)                                     \
    X(WIDEN_U32, uint64_t, uint32_t, a)                                                            \
    X(WIDEN_S32, int64_t, int32_t, a)                                                              \
    X(LOW_HALF, uint32_t, uint64_t, (uint32_t)a)                                                   \
    X(HIGH_HALF, uint32_t, uint64_t, (uint32_t)(a >> 32))                                          \
    X(PACK_8, uint32_t, uint32_t, (uint8_t)a | b << 8)                                             \
    X(PACK_16, uint32_t, uint32_t, (uint16_t)a | b << 16)                                          \
    X(PACK_32, uint64_t, uint32_t, a | (uint64_t)b << 32)                                          \
    X(AND_32, uint32_t, uint32_t, (a & b))                                                         \
    X(AND_64, uint64_t, uint64_t, (a & b))                                                         \
    X(OR_32, uint32_t, uint32_t, a | b)                                                            \
    X(OR_64, uint64_t, uint64_t, a | b)                                                            \
    X(XOR_32, uint32_t, uint32_t, a ^ b)                                                           \
    X(XOR_64, uint64_t, uint64_t, a ^ b)                                                           \
    X(SHL_32, uint32_t, uint32_t, b < 32 ? a << b : 0)                                             \
    X(SHL_64, uint64_t, uint64_t, b < 64 ? a << b : 0)                                             \
    X(SHR_U32, uint32_t, uint32_t, b < 32 ? a >> b : 0)                                            \
    X(SHR_U64, uint64_t, uint64_t, b < 64 ? a >> b : 0)                                            \
    X(SHR_S32, int32_t, uint32_t, (int32_t)a >> SMALLER(b, 31))                                    \
    X(SHR_S64, uint64_t, uint64_t, shift_right_signed(a, b))                                       \
    X(ADD_32, uint32_t, uint32_t, a + b)                                                           \
    X(ADD_64, uint64_t, uint64_t, a + b)                                                           \
    X(SUB_32, uint32_t, uint32_t, a - b)                                                           \
    X(SUB_64, uint64_t, uint64_t, a - b)                                                           \
    X(MUL_32, uint32_t, uint32_t, (a * b))                                                         \
    X(MUL_64, uint64_t, uint64_t, (a * b))                                                         \
    X(MAD_32, uint32_t, uint32_t, (a * b) + c)                                                     \
    X(MUL_WIDE_U32, uint64_t, uint32_t, (uint64_t)a *b)                                            \
    X(MUL_WIDE_S32, int64_t, int32_t, (int64_t)a *b)                                               \
    X(DIV_U32, uint32_t, uint32_t, divide_unsigned(a, b))                                          \
    X(DIV_S32, int32_t, int32_t, divide_signed(a, b))                                              \
    X(REM_U32, uint32_t, uint32_t, remainder_of(a, b, divide_unsigned(a, b)))                      \
    X(REM_S32, uint32_t, int32_t, remainder_of(a, b, divide_signed(a, b)))                         \
    X(MIN_U32, uint32_t, uint32_t, SMALLER(a, b))                                                  \
    X(MIN_S32, int32_t, int32_t, SMALLER(a, b))                                                    \
    X(MIN_U64, uint64_t, uint64_t, SMALLER(a, b))                                                  \
    X(MIN_S64, int64_t, int64_t, SMALLER(a, b))                                                    \
    X(MAX_U32, uint32_t, uint32_t, LARGER(a, b))                                                   \
    X(MAX_S32, int32_t, int32_t, LARGER(a, b))                                                     \
    X(MAX_U64, uint64_t, uint64_t, LARGER(a, b))                                                   \
    X(MAX_S64, int64_t, int64_t, LARGER(a, b))                                                     \
    X(FLUSH_F32, uint32_t, uint32_t, flush(a))                                                     \
    X(SATURATE_F32, float, float, saturate(a))                                                     \
    X(ADD_F32, float, float, a + b)                                                                \
    X(ADD_F64, double, double, a + b)                                                              \
    X(SUB_F32, float, float, a - b)                                                                \
    X(SUB_F64, double, double, a - b)                                                              \
    X(MUL_F32, float, float, (a * b))                                                              \
    X(MUL_F64, double, double, (a * b))                                                            \
    X(FMA_F32, float, float, fma_nearest(a, b, c))                                                 \
    X(FMA_DOWN_F32, float, float, -fma_up(-a, b, -c))                                              \
    X(FMA_F64, double, double, fma_double(a, b, c))                                                \
    X(DIV_F32, float, float, a / b)                                                                \
    X(DIV_F64, double, double, a / b)                                                              \
    X(DIV_APPROX_F32, float, float, divide_approximately(a, b))                                    \
    X(MUL_FTZ_F32, float, float, flush_tiny((a * b), (a + a) * b))                                 \
    X(FMA_FTZ_F32, float, float, flush_tiny(fma_nearest(a, b, c), fma_nearest(a + a, b, c + c)))   \
    X(DIV_FTZ_F32, float, float, flush_tiny(a / b, (a + a) / b))                                   \
    X(SQRT_F32, float, float, sqrtf(a))                                                            \
    X(SQRT_F64, double, double, sqrt(a))                                                           \
    X(MIN_F32, float, float, minimum(a, b))                                                        \
    X(MAX_F32, float, float, -minimum(-a, -b))                                                     \
    X(RINT_F32, float, float, rintf(a))                                                            \
    X(TRUNC_F32, float, float, truncf(a))                                                          \
    X(FLOOR_F32, float, float, floorf(a))                                                          \
    X(CEIL_F32, float, float, ceilf(a))                                                            \
    X(F32_FROM_U32, float, uint32_t, (float)a)                                                     \
    X(F32_FROM_S32, float, int32_t, (float)a)                                                      \
    X(F32_FROM_F16, float, uint32_t, float_of_half(a))                                             \
    X(F32_FROM_F64, float, double, (float)a)                                                       \
    X(F64_FROM_F32, double, float, a)                                                              \
    X(F16_FROM_F32, uint32_t, uint32_t, half_of_float(a))                                          \
    X(U32_FROM_F32, uint32_t, float, unsigned_of_float(a))                                         \
    X(S32_FROM_F32, int32_t, float, signed_of_float(a))

/* Name, type of a and b, and the test. The result is a predicate, which the predicate c inverts. */
#define ROW_TESTS(X)                                                                               \
    X(EQ_32, uint32_t, a == b)                                                                     \
    X(EQ_64, uint64_t, a == b)                                                                     \
    X(LT_U32, uint32_t, a < b)                                                                     \
    X(LT_S32, int32_t, a < b)                                                                      \
    X(LT_U64, uint64_t, a < b)                                                                     \
    X(LT_S64, int64_t, a < b)                                                                      \
    X(EQ_F32, float, a == b)                                                                       \
    X(EQ_F64, double, a == b)                                                                      \
    X(LT_F32, float, a < b)                                                                        \
    X(LT_F64, double, a < b)                                                                       \
    X(LE_F32, float, a <= b)                                                                       \
    X(LE_F64, double, a <= b)                                                                      \
    X(NE_F32, float, (a < b) | (a > b))                                                            \
    X(NE_F64, double, (a < b) | (a > b))                                                           \
    X(ORDERED_F32, float, (a <= b) | (a > b))                                                      \
    X(ORDERED_F64, double, (a <= b) | (a > b))

enum row_operation {
    ROW_NONE,
#define X(name, ...) ROW_##name,
    ROW_VALUES(X)
    ROW_TESTS(X)
#undef X
        /* These give a where the predicate c is true, and b elsewhere. */
        ROW_SELECT_32,
    ROW_SELECT_64,
    /* These take and give predicates. */
    ROW_MOVE_PRED,
    ROW_AND_PRED,
    ROW_OR_PRED,
    ROW_XOR_PRED,
    ROW_COUNT
};

/* `to` may be the same row as an operand, but never overlaps one in any other way. */
typedef void (*row_fn)(void *to, const void *a, const void *b, const void *c);
