/*
 * A function for each operation in rows.h.
 *
 * They are plain loops, which the compiler turns into vector code; tests/kernels/vectorised.py
 * checks that it has. So the helpers here compute every case and then choose, and never branch
 * around work.
 */
#include <math.h>

#include "vector.h"

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

#define SIGN_32 UINT32_C(0x80000000)
#define INFINITY_32 UINT32_C(0x7f800000)

static inline uint64_t
shift_right_signed(uint64_t a, uint64_t count)
{
    uint64_t sign = 0 - (a >> 63);

    return ((a ^ sign) >> SMALLER(count, 63)) ^ sign;
}

/* CPUs have no vector division of integers, but that of doubles is exact enough for 32 bits. */
static inline int32_t
divide_signed(int32_t a, int32_t b)
{
    int32_t overflows = (a == INT32_MIN) & (b == -1);
    int32_t divisor = b + (b == 0) + 2 * overflows;
    int32_t quotient = (int32_t)((double)a / divisor);

    return quotient | -(b == 0);
}

static inline double
double_of_unsigned(uint32_t a)
{
    return (int32_t)(a ^ SIGN_32) + 0x1p31;
}

static inline uint32_t
divide_unsigned(uint32_t a, uint32_t b)
{
    /* From 2 up, the quotient fits the signed conversion, which is the one that vectors have. */
    uint32_t divisor = LARGER(b, 2);
    uint32_t quotient = (uint32_t)(int32_t)(double_of_unsigned(a) / double_of_unsigned(divisor));
    uint32_t by_small = a | (0 - (uint32_t)(b == 0));

    return b < 2 ? by_small : quotient;
}

static inline uint32_t
remainder_of(uint32_t a, uint32_t b, uint32_t quotient)
{
    return (a - quotient * b) | (0 - (uint32_t)(b == 0));
}

static inline uint32_t
flush(uint32_t a)
{
    return (a & INFINITY_32) != 0 ? a : a & SIGN_32;
}

/*
 * Flushes a result as ROUND_AND_FLUSH does. One that is just below the normal numbers may have been
 * rounded up to them, but twice that result is normal, and still has all its digits.
 */
static inline float
flush_tiny(float result, float twice)
{
    return fabsf(twice) < 0x1p-125f ? copysignf(0, result) : result;
}

/* NaN and -0 become 0. */
static inline float
saturate(float a)
{
    float positive = a > 0 ? a : 0;

    return SMALLER(positive, 1);
}

/* NaN loses to any number, and -0 is less than 0. */
static inline float
minimum(float a, float b)
{
    float smaller = ((b < a) | (a != a)) ? b : a;
    uint32_t zero_sign = a == b ? bits_of_float(b) : 0;

    return float_of_bits(bits_of_float(smaller) | zero_sign);
}

/*
 * a * b + c, rounded to the neighbouring double that is odd if it is not exact. Rounding that to a
 * float, in any direction, gives what rounding the exact value would.
 */
static inline double
fma_odd(float a, float b, float c)
{
    double product = (double)a * b;
    double sum = product + c;
    double part_of_c = sum - product;
    double error = (product - (sum - part_of_c)) + (c - part_of_c);
    uint64_t bits = bits_of_double(sum);
    uint64_t was_rounded_out = (bits ^ bits_of_double(error)) >> 63;
    double odd = double_of_bits((bits - was_rounded_out) | 1);

    return fabs(error) > 0 ? odd : sum;
}

static inline float
fma_nearest(float a, float b, float c)
{
    if (HAS_FMA)
        return fmaf(a, b, c);
    return (float)fma_odd(a, b, c);
}

/* Every expf() rounds one fma downwards. */
static inline float
fma_up(float a, float b, float c)
{
    double value = fma_odd(a, b, c);
    float nearest = (float)value;
    uint32_t bits = bits_of_float(nearest);
    uint32_t step_up = 1 - 2 * (bits >> 31);

    return float_of_bits(bits + (nearest < value ? step_up : 0));
}

/* Without the instruction, not every C library's fma() rounds only once. */
static inline double
fma_double(double a, double b, double c)
{
    if (HAS_FMA)
        return fma(a, b, c);
    return double_of_bits(float_fma(TYPE_F64, bits_of_double(a), bits_of_double(b),
                                    bits_of_double(c), ROUND_NEAREST));
}

/* A GPU multiplies by the reciprocal, which is flushed to zero for a very large divisor. */
static inline float
divide_approximately(float a, float b)
{
    float quotient = a / b;
    float by_zero = a * copysignf(0, b);

    return fabsf(b) > 0x1p126f ? by_zero : quotient;
}

static inline float
float_of_half(uint32_t half)
{
    uint32_t size = half & 0x7fff;
    uint32_t normal = (size << 13) + ((127 - 15) << 23);
    uint32_t subnormal = bits_of_float((float)(int32_t)size * 0x1p-24f);
    uint32_t bits = size < 0x400 ? subnormal : normal;

    bits |= size >= 0x7c00 ? INFINITY_32 : 0;
    return float_of_bits(bits | (half & 0x8000) << 16);
}

static inline uint32_t
half_of_float(uint32_t bits)
{
    uint32_t size = bits & ~SIGN_32;
    uint32_t rounded = size + 0xfff + (size >> 13 & 1);
    uint32_t normal = (rounded - ((127 - 15) << 23)) >> 13;
    /* The last place of 0.5 is that of a subnormal half, so adding it does the rounding. */
    uint32_t subnormal = bits_of_float(float_of_bits(size) + 0.5f) - bits_of_float(0.5f);
    uint32_t half = size < bits_of_float(0x1p-14f) ? subnormal : normal;

    half = SMALLER(half, 0x7c00) | (bits & SIGN_32) >> 16;
    return size > INFINITY_32 ? 0x7fff : half;
}

/* These two round towards zero, stop at the type's ends, and turn NaN into 0. */
static inline int32_t
signed_of_float(float a)
{
    float inside = fabsf(a) < 0x1p31f ? a : 0;
    int32_t above = a >= 0x1p31f ? INT32_MAX : 0;
    int32_t below = a <= -0x1p31f ? INT32_MIN : 0;

    return (int32_t)inside | above | below;
}

static inline uint32_t
unsigned_of_float(float a)
{
    float positive = a > 0 ? a : 0;
    uint32_t low = (uint32_t)signed_of_float(positive);
    uint32_t high = (uint32_t)signed_of_float(positive - 0x1p31f) | SIGN_32;

    return positive < 0x1p31f ? low : high;
}

#define X(name, result_type, type, value)                                                          \
    static void row_##name(void *to, const void *row_a, const void *row_b, const void *row_c)      \
    {                                                                                              \
        INDEPENDENT                                                                                \
        for (unsigned lane = 0; lane < LANES; lane++) {                                            \
            type a = ((const type *)row_a)[lane];                                                  \
            type b = ((const type *)row_b)[lane];                                                  \
            type c = ((const type *)row_c)[lane];                                                  \
                                                                                                   \
            (void)b;                                                                               \
            (void)c;                                                                               \
            ((result_type *)to)[lane] = value;                                                     \
        }                                                                                          \
    }
ROW_VALUES(X)
#undef X

#define X(name, type, test)                                                                        \
    static void row_##name(void *to, const void *row_a, const void *row_b, const void *flip)       \
    {                                                                                              \
        uint32_t bits = 0;                                                                         \
                                                                                                   \
        INDEPENDENT                                                                                \
        for (unsigned lane = 0; lane < LANES; lane++) {                                            \
            type a = ((const type *)row_a)[lane];                                                  \
            type b = ((const type *)row_b)[lane];                                                  \
                                                                                                   \
            bits |= lane_bits[lane] & (0 - (uint32_t)(test));                                      \
        }                                                                                          \
        *(uint32_t *)to = bits ^ *(const uint32_t *)flip;                                          \
    }
ROW_TESTS(X)
#undef X

static void
row_SELECT_32(void *to, const void *a, const void *b, const void *predicate)
{
    uint32_t lanes = *(const uint32_t *)predicate;

    INDEPENDENT
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint32_t chosen = ((const uint32_t *)a)[lane];
        uint32_t other = ((const uint32_t *)b)[lane];

        ((uint32_t *)to)[lane] = other ^ ((chosen ^ other) & lane_mask(lanes, lane));
    }
}

static void
row_SELECT_64(void *to, const void *a, const void *b, const void *predicate)
{
    uint32_t lanes = *(const uint32_t *)predicate;

    INDEPENDENT
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint64_t chosen = ((const uint64_t *)a)[lane];
        uint64_t other = ((const uint64_t *)b)[lane];

        ((uint64_t *)to)[lane] = other ^ ((chosen ^ other) & wide_lane_mask(lanes, lane));
    }
}

#define PREDICATE_OPERATION(name, value)                                                           \
    static void row_##name(void *to, const void *word_a, const void *word_b, const void *unused)   \
    {                                                                                              \
        uint32_t a = *(const uint32_t *)word_a;                                                    \
        uint32_t b = *(const uint32_t *)word_b;                                                    \
                                                                                                   \
        (void)b;                                                                                   \
        (void)unused;                                                                              \
        *(uint32_t *)to = value;                                                                   \
    }
PREDICATE_OPERATION(MOVE_PRED, a)
PREDICATE_OPERATION(AND_PRED, (a & b))
PREDICATE_OPERATION(OR_PRED, a | b)
PREDICATE_OPERATION(XOR_PRED, a ^ b)

#define ENTRY(name) [ROW_##name] = row_##name
#define X(name, ...) ENTRY(name),
const struct handlers VECTOR_NAME(handlers) = {
    .rows = {ROW_VALUES(X) ROW_TESTS(X) ENTRY(SELECT_32), ENTRY(SELECT_64), ENTRY(MOVE_PRED),
             ENTRY(AND_PRED), ENTRY(OR_PRED), ENTRY(XOR_PRED)},
    .load = VECTOR_NAME(load),
    .store = VECTOR_NAME(store),
};
