#include "scalars.h"

__extension__ typedef unsigned __int128 unsigned_128;
__extension__ typedef __int128 signed_128;

static uint64_t
operand(const struct instruction *instruction, const uint64_t operands[4], unsigned index)
{
    return type_extend(instruction->type, operands[index]);
}

uint64_t
scalar_multiply_high(const struct instruction *instruction, const uint64_t operands[4])
{
    if (type_is_signed(instruction->type))
        return (uint64_t)((signed_128)(int64_t)operands[0] * (int64_t)operands[1] >> 64);
    return (uint64_t)((unsigned_128)operands[0] * operands[1] >> 64);
}

static uint64_t
extend_from(unsigned bits, bool is_signed, uint64_t value)
{
    value &= low_bits(bits);
    if (is_signed && bits > 0 && value >> (bits - 1))
        value |= ~low_bits(bits);
    return value;
}

uint64_t
scalar_multiply_24(const struct instruction *instruction, const uint64_t operands[4])
{
    bool is_signed = type_is_signed(instruction->type);
    uint64_t a = extend_from(24, is_signed, operands[0]);
    uint64_t b = extend_from(24, is_signed, operands[1]);

    return instruction->flags & FLAG_HIGH ? a * b >> 16 : a * b;
}

/* PTX does not say what division by zero gives. A GPU gives all ones. */
uint64_t
scalar_divide(const struct instruction *instruction, const uint64_t operands[4])
{
    uint64_t a = operands[0];
    uint64_t b = operands[1];

    if (b == 0)
        return UINT64_MAX;
    if (!type_is_signed(instruction->type))
        return a / b;
    if (b == UINT64_MAX)
        return 0 - a; /* The CPU would trap on the lowest number. */
    return (uint64_t)((int64_t)a / (int64_t)b);
}

uint64_t
scalar_remainder(const struct instruction *instruction, const uint64_t operands[4])
{
    if (operands[1] == 0)
        return UINT64_MAX;
    return operands[0] - scalar_divide(instruction, operands) * operands[1];
}

/* For both of these, the variant is 1 to subtract. */
uint64_t
scalar_add_saturating(const struct instruction *instruction, const uint64_t operands[4])
{
    int64_t b = (int32_t)operands[1];
    int64_t sum = (int32_t)operands[0] + (instruction->variant ? -b : b);

    if (sum > INT32_MAX)
        return INT32_MAX;
    return (uint64_t)(sum < INT32_MIN ? INT32_MIN : sum);
}

/*
 * A GPU subtracts by adding the complement, so its flag is 1 when nothing was borrowed. That shows
 * where a subtraction and an addition share one chain, as they do in the division of __int128.
 */
uint64_t
scalar_add_with_carry(const struct instruction *instruction, const uint64_t operands[4])
{
    unsigned bits = type_bits(instruction->source_type);
    uint64_t a = operands[0] & low_bits(bits);
    uint64_t b = (instruction->variant ? ~operands[1] : operands[1]) & low_bits(bits);
    unsigned_128 sum = (unsigned_128)a + b + (operands[2] & 1);

    if (instruction->flags & FLAG_CARRY_OUT)
        return (uint64_t)(sum >> bits) & 1;
    return (uint64_t)sum;
}

uint64_t
scalar_distance(const struct instruction *instruction, const uint64_t operands[4])
{
    uint64_t a = operand(instruction, operands, 0);
    uint64_t b = operand(instruction, operands, 1);
    bool is_less = type_is_signed(instruction->type) ? (int64_t)a < (int64_t)b : a < b;

    return operands[2] + (is_less ? b - a : a - b);
}

/* The variant is the number of elements: those of a are 32 bits in all, and b's are bytes. */
uint64_t
scalar_dot_product(const struct instruction *instruction, const uint64_t operands[4])
{
    unsigned bits = 32 / instruction->variant;
    uint64_t bytes = instruction->flags & FLAG_HIGH ? operands[1] >> 16 : operands[1];
    uint64_t sum = operands[2];

    for (unsigned i = 0; i < instruction->variant; i++) {
        uint64_t a = extend_from(bits, type_is_signed(instruction->type), operands[0] >> bits * i);
        uint64_t b = extend_from(8, type_is_signed(instruction->source_type), bytes >> 8 * i);

        sum += a * b;
    }
    return sum;
}

uint64_t
scalar_count_ones(const struct instruction *instruction, const uint64_t operands[4])
{
    (void)instruction;
    return (uint64_t)__builtin_popcountll(operands[0]);
}

static unsigned
bit_length(uint64_t value)
{
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
}

uint64_t
scalar_count_leading_zeros(const struct instruction *instruction, const uint64_t operands[4])
{
    return type_bits(instruction->source_type) - bit_length(operands[0]);
}

uint64_t
scalar_find_highest_bit(const struct instruction *instruction, const uint64_t operands[4])
{
    enum type type = instruction->source_type;
    uint64_t value = type_extend(type, operands[0]);

    if (type_is_signed(type) && value >> 63)
        value = ~value;
    if (value == 0)
        return UINT32_MAX;
    if (instruction->flags & FLAG_SHIFT_AMOUNT)
        return type_bits(type) - bit_length(value);
    return bit_length(value) - 1;
}

/* The operands are a mask, the bit to start at, and how many ones to count up or down from it. */
uint64_t
scalar_find_nth_bit(const struct instruction *instruction, const uint64_t operands[4])
{
    uint32_t mask = (uint32_t)operands[0];
    uint32_t at = (uint32_t)operands[1];
    int64_t offset = (int32_t)operands[2];
    int64_t left = offset < 0 ? -offset : offset;

    (void)instruction;
    if (offset == 0)
        return at < 32 && mask >> at & 1 ? at : UINT32_MAX;
    for (; at < 32; at += offset < 0 ? UINT32_MAX : 1) {
        left -= mask >> at & 1;
        if (left == 0)
            return at;
    }
    return UINT32_MAX;
}

uint64_t
scalar_reverse_bits(const struct instruction *instruction, const uint64_t operands[4])
{
    static const uint64_t masks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
    uint64_t value = __builtin_bswap64(operands[0]);

    for (unsigned i = 0; i < DLS_COUNT(masks); i++)
        value = (value & masks[i]) << (1 << i) | (value >> (1 << i) & masks[i]);
    return value >> (64 - type_bits(instruction->type));
}

uint64_t
scalar_extract_bits(const struct instruction *instruction, const uint64_t operands[4])
{
    bool is_signed = type_is_signed(instruction->type);
    uint64_t value = operand(instruction, operands, 0);
    uint64_t fill = is_signed && value >> 63 ? UINT64_MAX : 0;
    unsigned start = operands[1] & 0xff;
    unsigned length = operands[2] & 0xff;
    uint64_t shifted = start < 64 ? ((value ^ fill) >> start) ^ fill : fill;

    return length < 64 ? extend_from(length, is_signed, shifted) : shifted;
}

uint64_t
scalar_insert_bits(const struct instruction *instruction, const uint64_t operands[4])
{
    unsigned start = operands[2] & 0xff;

    if (start >= type_bits(instruction->type))
        return operands[1];

    uint64_t mask = low_bits(operands[3] & 0xff) << start;

    return (operands[1] & ~mask) | (operands[0] << start & mask);
}

/* A count of bits either stops at 32 or wraps there. */
static unsigned
bit_count(const struct instruction *instruction, uint64_t count)
{
    if (instruction->flags & FLAG_CLAMP && count > 31)
        return 32;
    return count & 31;
}

uint64_t
scalar_make_mask(const struct instruction *instruction, const uint64_t operands[4])
{
    return low_bits(bit_count(instruction, operands[1])) << bit_count(instruction, operands[0]);
}

uint64_t
scalar_extend_bits(const struct instruction *instruction, const uint64_t operands[4])
{
    return extend_from(bit_count(instruction, operands[1]), type_is_signed(instruction->type),
                       operands[0]);
}

uint64_t
scalar_funnel_shift(const struct instruction *instruction, const uint64_t operands[4])
{
    uint64_t both = operands[1] << 32 | operands[0];
    unsigned count = bit_count(instruction, operands[2]);

    return instruction->flags & FLAG_LEFT ? both << count >> 32 : both >> count;
}

/* Which of the eight source bytes goes to byte `at`. A 1 in bit 3 asks for its sign instead. */
static unsigned
byte_selector(enum permute_mode mode, unsigned control, unsigned at)
{
    unsigned choice = control & 3;

    switch (mode) {
    case PERMUTE_SELECTORS:
        return control >> 4 * at & 15;
    case PERMUTE_FORWARD:
        return choice + at;
    case PERMUTE_BACKWARD:
        return (choice - at) & 7;
    case PERMUTE_REPLICATE_8:
        return choice;
    case PERMUTE_CLAMP_LEFT:
        return at > choice ? at : choice;
    case PERMUTE_CLAMP_RIGHT:
        return at < choice ? at : choice;
    default:
        return 2 * (choice & 1) + (at & 1);
    }
}

uint64_t
scalar_permute(const struct instruction *instruction, const uint64_t operands[4])
{
    uint64_t bytes = operands[1] << 32 | operands[0];
    uint64_t result = 0;

    for (unsigned at = 0; at < 4; at++) {
        unsigned selector = byte_selector(instruction->variant, (unsigned)operands[2], at);
        uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;

        if (selector & 8)
            byte = (byte >> 7) * 0xff;
        result |= byte << 8 * at;
    }
    return result;
}

/* The fourth operand is the truth table of a function of the other three. */
uint64_t
scalar_look_up_logic(const struct instruction *instruction, const uint64_t operands[4])
{
    uint64_t result = 0;

    (void)instruction;
    for (unsigned row = 0; row < 8; row++) {
        uint64_t matches = 0 - (operands[3] >> row & 1);

        for (unsigned i = 0; i < 3; i++)
            matches &= row >> (2 - i) & 1 ? operands[i] : ~operands[i];
        result |= matches;
    }
    return result;
}
