/*
 * The operations that are done one lane at a time: those that are rare, and those that vectors
 * cannot do. Each takes its type, rounding and flags from the instruction. Bits of an operand above
 * its type's hold anything.
 */
#pragma once

#include "code.h"

enum float_operation {
    FLOAT_ADD,
    FLOAT_SUB,
    FLOAT_MUL,
    FLOAT_FMA,
    FLOAT_DIV,
    FLOAT_MIN,
    FLOAT_MAX,
    FLOAT_ABS,
    FLOAT_NEG,
    FLOAT_RCP,
    FLOAT_SQRT,
    FLOAT_RSQRT,
    FLOAT_EX2,
    FLOAT_LG2,
    FLOAT_SIN,
    FLOAT_COS,
    FLOAT_TANH
};

enum permute_mode {
    PERMUTE_SELECTORS,
    PERMUTE_FORWARD,
    PERMUTE_BACKWARD,
    PERMUTE_REPLICATE_8,
    PERMUTE_CLAMP_LEFT,
    PERMUTE_CLAMP_RIGHT,
    PERMUTE_REPLICATE_16
};

/* ---- scalar_float.c ---- */

/* The variant is an enum float_operation. */
uint64_t scalar_float(const struct instruction *instruction, const uint64_t operands[4]);
/* From `source_type` to `type`, either of which may be an integer. */
uint64_t scalar_convert(const struct instruction *instruction, const uint64_t operands[4]);

/* ---- scalar_integer.c ---- */

uint64_t scalar_multiply_high(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_multiply_24(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_divide(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_remainder(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_add_saturating(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_add_with_carry(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_distance(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_dot_product(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_count_ones(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_count_leading_zeros(const struct instruction *instruction,
                                    const uint64_t operands[4]);
uint64_t scalar_find_highest_bit(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_find_nth_bit(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_reverse_bits(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_extract_bits(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_insert_bits(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_make_mask(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_extend_bits(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_funnel_shift(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_permute(const struct instruction *instruction, const uint64_t operands[4]);
uint64_t scalar_look_up_logic(const struct instruction *instruction, const uint64_t operands[4]);
