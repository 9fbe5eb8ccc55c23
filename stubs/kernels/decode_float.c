/*
 * Decodes arithmetic on floating-point numbers.
 *
 * Floats and doubles that round to nearest become row operations, with `.ftz` and `.sat` as steps
 * before and after. Other roundings, halves and the approximate functions go to scalar_float().
 */
#include "decoder.h"

#define TYPES_ANY_FLOAT (TYPES_FLOAT | TYPES_HALF)

static unsigned
operand_count(enum float_operation operation)
{
    if (operation == FLOAT_FMA)
        return 3;
    return operation < FLOAT_ABS ? 2 : 1;
}

/* ROW_NONE if there is none. */
static enum row_operation
row_operation_for(const struct instruction *instruction)
{
    /* For a float, for a double, and for a float where `.ftz` needs an operation of its own. */
    static const enum row_operation operations[FLOAT_TANH + 1][3] = {
        [FLOAT_ADD] = {ROW_ADD_F32, ROW_ADD_F64},
        [FLOAT_SUB] = {ROW_SUB_F32, ROW_SUB_F64},
        [FLOAT_MUL] = {ROW_MUL_F32, ROW_MUL_F64, ROW_MUL_FTZ_F32},
        [FLOAT_FMA] = {ROW_FMA_F32, ROW_FMA_F64, ROW_FMA_FTZ_F32},
        [FLOAT_DIV] = {ROW_DIV_F32, ROW_DIV_F64, ROW_DIV_FTZ_F32},
        [FLOAT_MIN] = {ROW_MIN_F32},
        [FLOAT_MAX] = {ROW_MAX_F32},
        [FLOAT_ABS] = {ROW_AND_32, ROW_AND_64},
        [FLOAT_NEG] = {ROW_XOR_32, ROW_XOR_64},
        [FLOAT_RCP] = {ROW_DIV_F32, ROW_DIV_F64, ROW_DIV_FTZ_F32},
        [FLOAT_SQRT] = {ROW_SQRT_F32, ROW_SQRT_F64},
    };
    const enum row_operation *choices = operations[instruction->variant];
    bool is_double = instruction->type == TYPE_F64;
    bool flushes = instruction->flags & FLAG_FTZ;
    unsigned steps_around = is_double ? 0 : FLAG_FTZ | FLAG_SAT;

    if (!type_in(instruction->type, TYPES_FLOAT) || instruction->flags & ~steps_around)
        return ROW_NONE;
    if (instruction->rounding == ROUND_DOWN && instruction->variant == FLOAT_FMA && !is_double &&
        !flushes)
        return ROW_FMA_DOWN_F32;
    if (instruction->rounding != ROUND_NEAREST)
        return ROW_NONE;
    if (flushes && choices[2] != ROW_NONE)
        return choices[2];
    return choices[is_double];
}

static reg
compute_rows(struct decoder *decoder, enum row_operation operation, struct instruction instruction)
{
    enum type type = instruction.type;
    reg *from = instruction.from;

    for (unsigned i = 0; instruction.flags & FLAG_FTZ && i < operand_count(instruction.variant);
         i++)
        from[i] = compute_1(decoder, ROW_FLUSH_F32, from[i]);
    if (instruction.variant == FLOAT_ABS) {
        from[1] = number(decoder, type, float_sign(type) - 1);
    } else if (instruction.variant == FLOAT_NEG) {
        from[1] = number(decoder, type, float_sign(type));
    } else if (instruction.variant == FLOAT_RCP) {
        from[1] = from[0];
        from[0] = number(decoder, type, float_from_integer(type, false, 1, ROUND_NEAREST));
    }

    reg value = compute_3(decoder, operation, from[0], from[1], from[2]);

    if (instruction.flags & FLAG_FTZ)
        value = compute_1(decoder, ROW_FLUSH_F32, value);
    if (instruction.flags & FLAG_SAT)
        value = compute_1(decoder, ROW_SATURATE_F32, value);
    return value;
}

/* Reads the operands into `instruction`, and returns the register for the result. */
static reg
read_operands(struct decoder *decoder, struct instruction *instruction)
{
    reg to = target(decoder, instruction->type);

    for (unsigned i = 0; i < operand_count(instruction->variant); i++)
        instruction->from[i] = source(decoder, instruction->type);
    return to;
}

static reg
compute_float(struct decoder *decoder, struct instruction instruction)
{
    enum row_operation operation = row_operation_for(&instruction);

    if (operation != ROW_NONE)
        return compute_rows(decoder, operation, instruction);
    instruction.scalar = scalar_float;
    return compute_scalar(decoder, instruction);
}

static void
finish(struct decoder *decoder, struct instruction instruction)
{
    reg to = read_operands(decoder, &instruction);

    assign(decoder, to, compute_float(decoder, instruction));
}

static struct instruction
begin(struct decoder *decoder, enum float_operation operation, uint32_t types)
{
    struct instruction instruction = {.variant = operation, .type = expect_type(decoder, types)};

    instruction.flags = take_flag(decoder, "ftz", FLAG_FTZ);
    return instruction;
}

static void
decode_arithmetic(struct decoder *decoder, int operation)
{
    struct instruction instruction = begin(decoder, operation, TYPES_ANY_FLOAT);
    int rounding = take_choice(decoder, "rn rz rm rp");

    if (rounding >= 0)
        instruction.rounding = (uint8_t)rounding;
    else if (operation == FLOAT_FMA)
        refuse_form(decoder);
    instruction.flags |= take_flag(decoder, "sat", FLAG_SAT);
    instruction.flags |= take_flag(decoder, "relu", FLAG_RELU);
    finish(decoder, instruction);
}

static void
decode_extreme(struct decoder *decoder, int operation)
{
    struct instruction instruction = begin(decoder, operation, TYPES_ANY_FLOAT);

    instruction.flags |= take_flag(decoder, "NaN", FLAG_NAN);
    if (take_modifier(decoder, "xorsign")) {
        expect_choice(decoder, "abs");
        instruction.flags |= FLAG_XORSIGN;
    }
    finish(decoder, instruction);
}

static void
decode_sign(struct decoder *decoder, int operation)
{
    finish(decoder, begin(decoder, operation, TYPES_ANY_FLOAT));
}

/* The approximate forms for doubles with `.ftz` read and write only the upper 32 bits. */
static void
finish_coarse(struct decoder *decoder, struct instruction instruction)
{
    reg to = read_operands(decoder, &instruction);
    reg upper = number(decoder, TYPE_B64, ~low_bits(32));

    instruction.from[0] = compute_2(decoder, ROW_AND_64, instruction.from[0], upper);
    assign(decoder, to, compute_2(decoder, ROW_AND_64, compute_float(decoder, instruction), upper));
}

static void
decode_division(struct decoder *decoder, int operation)
{
    struct instruction instruction = begin(decoder, operation, TYPES_FLOAT);
    bool is_float = instruction.type == TYPE_F32;

    if (!take_modifier(decoder, "approx")) {
        if (!is_float || operation != FLOAT_DIV || !take_modifier(decoder, "full"))
            instruction.rounding = (uint8_t)expect_choice(decoder, "rn rz rm rp");
        finish(decoder, instruction);
    } else if (!is_float) {
        if (operation != FLOAT_RCP || !instruction.flags)
            refuse_form(decoder);
        finish_coarse(decoder, instruction);
    } else if (operation == FLOAT_DIV) {
        reg to = read_operands(decoder, &instruction);

        assign(decoder, to, compute_rows(decoder, ROW_DIV_APPROX_F32, instruction));
    } else {
        finish(decoder, instruction);
    }
}

static void
decode_approximate(struct decoder *decoder, int operation)
{
    uint32_t types = ONLY(F32);

    if (operation == FLOAT_RSQRT)
        types |= ONLY(F64);
    if (operation == FLOAT_EX2 || operation == FLOAT_TANH)
        types |= TYPES_HALF;

    struct instruction instruction = begin(decoder, operation, types);

    expect_choice(decoder, "approx");
    if (instruction.type == TYPE_F64 && instruction.flags & FLAG_FTZ)
        finish_coarse(decoder, instruction);
    else
        finish(decoder, instruction);
}

static void
decode_copysign(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_FLOAT);
    enum row_operation keep = type == TYPE_F64 ? ROW_AND_64 : ROW_AND_32;
    reg to = target(decoder, type);
    reg sign = source(decoder, type);
    reg size = source(decoder, type);

    (void)unused;
    sign = compute_2(decoder, keep, sign, number(decoder, type, float_sign(type)));
    size = compute_2(decoder, keep, size, number(decoder, type, float_sign(type) - 1));
    assign(decoder, to, compute_2(decoder, type == TYPE_F64 ? ROW_OR_64 : ROW_OR_32, sign, size));
}

const struct opcode float_opcodes[] = {
    {"add", decode_arithmetic, FLOAT_ADD},
    {"sub", decode_arithmetic, FLOAT_SUB},
    {"mul", decode_arithmetic, FLOAT_MUL},
    {"fma", decode_arithmetic, FLOAT_FMA},
    {"mad", decode_arithmetic, FLOAT_FMA},
    {"min", decode_extreme, FLOAT_MIN},
    {"max", decode_extreme, FLOAT_MAX},
    {"abs", decode_sign, FLOAT_ABS},
    {"neg", decode_sign, FLOAT_NEG},
    {"div", decode_division, FLOAT_DIV},
    {"rcp", decode_division, FLOAT_RCP},
    {"sqrt", decode_division, FLOAT_SQRT},
    {"rsqrt", decode_approximate, FLOAT_RSQRT},
    {"ex2", decode_approximate, FLOAT_EX2},
    {"lg2", decode_approximate, FLOAT_LG2},
    {"sin", decode_approximate, FLOAT_SIN},
    {"cos", decode_approximate, FLOAT_COS},
    {"tanh", decode_approximate, FLOAT_TANH},
    {"copysign", decode_copysign, 0},
    {NULL, NULL, 0},
};
