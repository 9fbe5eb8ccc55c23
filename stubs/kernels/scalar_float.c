#include <math.h>

#include "scalars.h"

static uint64_t
nearest(enum type type, double value)
{
    if (type == TYPE_F32)
        return bits_of_float((float)value);
    return float_convert(type, TYPE_F64, bits_of_double(value), ROUND_NEAREST);
}

static uint64_t
prepare(const struct instruction *instruction, enum type type, uint64_t value)
{
    value &= low_bits(type_bits(type));
    return instruction->flags & FLAG_FTZ ? float_flush(type, value) : value;
}

/* Applies `.sat` and `.relu`. */
static uint64_t
limit(const struct instruction *instruction, enum type type, uint64_t value)
{
    if (!(instruction->flags & (FLAG_SAT | FLAG_RELU)))
        return value;
    if (float_is_nan(type, value))
        return instruction->flags & FLAG_SAT ? 0 : float_nan(type);
    if (value & float_sign(type))
        return 0;
    if (instruction->flags & FLAG_SAT && float_value(type, value) > 1)
        return nearest(type, 1);
    return value;
}

static uint64_t
choose_extreme(const struct instruction *instruction, enum type type, uint64_t a, uint64_t b)
{
    uint64_t sign = float_sign(type);
    uint64_t new_sign = 0;
    int nans = float_is_nan(type, a) + float_is_nan(type, b);

    if (nans == 2 || (nans == 1 && instruction->flags & FLAG_NAN))
        return float_nan(type);
    if (instruction->flags & FLAG_XORSIGN) {
        new_sign = (a ^ b) & sign;
        a &= ~sign;
        b &= ~sign;
    }
    if (nans == 1)
        return new_sign | (float_is_nan(type, a) ? b : a);

    double x = float_value(type, a);
    double y = float_value(type, b);
    bool a_is_less = x < y || (x == y && a & sign);

    return new_sign | (a_is_less == (instruction->variant == FLOAT_MIN) ? a : b);
}

/* A GPU only approximates these. The nearest value is within every bound that PTX gives. */
static double
approximate(enum float_operation operation, double x)
{
    switch (operation) {
    case FLOAT_RSQRT:
        return 1 / sqrt(x);
    case FLOAT_EX2:
        return exp2(x);
    case FLOAT_LG2:
        return log2(x);
    case FLOAT_SIN:
        return sin(x);
    case FLOAT_COS:
        return cos(x);
    default:
        return tanh(x);
    }
}

static enum rounding
rounding_for(const struct instruction *instruction, bool flushes)
{
    return flushes ? instruction->rounding + ROUND_AND_FLUSH : instruction->rounding;
}

static uint64_t
calculate(const struct instruction *instruction, enum type type, uint64_t a, uint64_t b, uint64_t c)
{
    enum rounding rounding = rounding_for(instruction, instruction->flags & FLAG_FTZ);

    switch (instruction->variant) {
    case FLOAT_ADD:
        return float_add(type, a, b, rounding);
    case FLOAT_SUB:
        return float_add(type, a, b ^ float_sign(type), rounding);
    case FLOAT_MUL:
        return float_multiply(type, a, b, rounding);
    case FLOAT_FMA:
        return float_fma(type, a, b, c, rounding);
    case FLOAT_DIV:
        return float_divide(type, a, b, rounding);
    case FLOAT_MIN:
    case FLOAT_MAX:
        return choose_extreme(instruction, type, a, b);
    case FLOAT_ABS:
        return a & ~float_sign(type);
    case FLOAT_NEG:
        return a ^ float_sign(type);
    case FLOAT_RCP:
        return float_divide(type, nearest(type, 1), a, rounding);
    case FLOAT_SQRT:
        return float_sqrt(type, a, rounding);
    default:
        return nearest(type, approximate(instruction->variant, float_value(type, a)));
    }
}

/* Works on the element that starts at bit `shift` of each operand. */
static uint64_t
calculate_element(const struct instruction *instruction, const uint64_t operands[4], unsigned shift)
{
    enum type type = type_element(instruction->type);
    uint64_t a = prepare(instruction, type, operands[0] >> shift);
    uint64_t b = prepare(instruction, type, operands[1] >> shift);
    uint64_t c = prepare(instruction, type, operands[2] >> shift);
    uint64_t result = prepare(instruction, type, calculate(instruction, type, a, b, c));

    return limit(instruction, type, result) << shift;
}

uint64_t
scalar_float(const struct instruction *instruction, const uint64_t operands[4])
{
    uint64_t result = calculate_element(instruction, operands, 0);

    if (type_is_pair(instruction->type))
        result |= calculate_element(instruction, operands, 16);
    return result;
}

static double
round_to_whole(double value, enum rounding rounding)
{
    switch (rounding) {
    case ROUND_NEAREST:
        return rint(value);
    case ROUND_ZERO:
        return trunc(value);
    case ROUND_DOWN:
        return floor(value);
    default:
        return ceil(value);
    }
}

/* The integer of the type that is nearest to the one with this sign and size. */
static uint64_t
clamp_integer(enum type type, bool negative, uint64_t size)
{
    uint64_t most = low_bits(type_bits(type) - type_is_signed(type));

    if (!negative)
        return size < most ? size : most;
    if (!type_is_signed(type))
        return 0;
    return size <= most ? 0 - size : ~most;
}

static uint64_t
integer_of_float(const struct instruction *instruction, double value)
{
    enum type type = instruction->type;

    if (isnan(value)) {
        if (instruction->source_type == TYPE_F64 || type_bits(type) == 64)
            return UINT64_C(1) << (type_bits(type) - 1);
        return 0;
    }
    value = round_to_whole(value, instruction->rounding);
    if (fabs(value) >= 0x1p64)
        return clamp_integer(type, value < 0, UINT64_MAX);
    return clamp_integer(type, value < 0, (uint64_t)fabs(value));
}

uint64_t
scalar_convert(const struct instruction *instruction, const uint64_t operands[4])
{
    enum type to = instruction->type;
    enum type from = instruction->source_type;
    uint64_t value = type_extend(from, operands[0]);

    if (!type_is_float(from)) {
        bool negative = type_is_signed(from) && value >> 63;
        uint64_t size = negative ? 0 - value : value;

        if (!type_is_float(to))
            return clamp_integer(to, negative, size);
        value = float_from_integer(to, negative, size, instruction->rounding);
    } else if (!type_is_float(to)) {
        return integer_of_float(instruction, float_value(from, value));
    } else if (instruction->flags & FLAG_INTEGRAL) {
        value = nearest(to, round_to_whole(float_value(from, value), instruction->rounding));
    } else {
        bool flushes = instruction->flags & FLAG_FTZ && to == TYPE_F32;

        value = float_convert(to, from, value, rounding_for(instruction, flushes));
    }
    return limit(instruction, to, value);
}
