/*
 * IEEE arithmetic in software, for the formats and roundings that the CPU lacks. Values are the
 * bits of TYPE_F16, TYPE_BF16, TYPE_F32 or TYPE_F64. Bits above the format's are ignored.
 */
#pragma once

#include <string.h>

#include "types.h"

enum rounding {
    ROUND_NEAREST,
    ROUND_ZERO,
    ROUND_DOWN,
    ROUND_UP,
    /*
     * May be added to any of those. The result is rounded as if exponents had no lower limit, and
     * then becomes zero if it is below the normal numbers. That is what `.ftz` does on a GPU.
     */
    ROUND_AND_FLUSH = 4
};

uint64_t float_add(enum type type, uint64_t a, uint64_t b, enum rounding rounding);
uint64_t float_multiply(enum type type, uint64_t a, uint64_t b, enum rounding rounding);
uint64_t float_fma(enum type type, uint64_t a, uint64_t b, uint64_t c, enum rounding rounding);
uint64_t float_divide(enum type type, uint64_t a, uint64_t b, enum rounding rounding);
uint64_t float_sqrt(enum type type, uint64_t a, enum rounding rounding);
uint64_t float_convert(enum type to, enum type from, uint64_t a, enum rounding rounding);
uint64_t float_from_integer(enum type to, bool negative, uint64_t size, enum rounding rounding);
/* Exact, since a double holds every value of every format. */
double float_value(enum type type, uint64_t a);

/* The NaN that a GPU makes. */
uint64_t float_nan(enum type type);
bool float_is_nan(enum type type, uint64_t a);
/* Turns a subnormal into a zero of the same sign. */
uint64_t float_flush(enum type type, uint64_t a);

static inline uint64_t
float_sign(enum type type)
{
    return UINT64_C(1) << (type_bits(type) - 1);
}

static inline uint32_t
bits_of_float(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static inline float
float_of_bits(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

static inline uint64_t
bits_of_double(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static inline double
double_of_bits(uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}
