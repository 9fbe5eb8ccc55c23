/* Makes registers and instructions for the decoder. */
#include "decoder.h"

/* The scope, among a function's names, in which constants are found by their bytes. */
#define SCOPE_CONSTANTS UINT32_MAX

uint32_t
row_size_of(enum type type)
{
    if (type == TYPE_PRED)
        return PREDICATE_ROW;
    return type_bits(type) == 64 ? WIDE_ROW : NARROW_ROW;
}

static bool
has_room(struct decoder *decoder, uint32_t count)
{
    if (count >= KERNELS_INSTRUCTIONS_MAX)
        lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE,
                   "a function has more than %u instructions or registers",
                   KERNELS_INSTRUCTIONS_MAX);
    return lexer_ok(&decoder->lexer);
}

reg
register_new(struct decoder *decoder, uint32_t row_size, bool is_temporary)
{
    if (!has_room(decoder, decoder->register_count))
        return NO_REGISTER;

    struct register_facts *registers = arena_grow(&decoder->scratch, decoder->registers,
                                                  decoder->register_count, sizeof(*registers));

    if (!registers) {
        lexer_no_memory(&decoder->lexer);
        return NO_REGISTER;
    }
    decoder->registers = registers;
    registers[decoder->register_count].row_size = row_size;
    registers[decoder->register_count].is_temporary = is_temporary;
    return decoder->register_count++;
}

reg
temporary(struct decoder *decoder, enum type type)
{
    return register_new(decoder, row_size_of(type), true);
}

bool
is_wide(const struct decoder *decoder, reg value)
{
    return decoder->registers[value].row_size == WIDE_ROW;
}

reg
constant_row(struct decoder *decoder, struct constant constant)
{
    const uint64_t key[] = {
        constant.kind | constant.size << 8 | constant.row_size << 16,
        constant.value,
        (uintptr_t)constant.variable,
    };
    struct slice name = {(const char *)key, sizeof(key)};
    const void *known = names_get(&decoder->names, SCOPE_CONSTANTS, name);

    if (known)
        return (reg)(uintptr_t)known;
    constant.row = register_new(decoder, constant.row_size, false);
    if (constant.row == NO_REGISTER)
        return NO_REGISTER;

    struct constant *constants = arena_grow(&decoder->scratch, decoder->constants,
                                            decoder->code.constant_count, sizeof(*constants));

    name.start = arena_copy(&decoder->scratch, key, sizeof(key));
    if (!constants || !name.start ||
        !names_put(&decoder->names, &decoder->scratch, SCOPE_CONSTANTS, name,
                   (void *)(uintptr_t)constant.row)) {
        lexer_no_memory(&decoder->lexer);
        return NO_REGISTER;
    }
    decoder->constants = constants;
    constants[decoder->code.constant_count++] = constant;
    return constant.row;
}

reg
number(struct decoder *decoder, enum type type, uint64_t value)
{
    if (type == TYPE_PRED && value != 0)
        value = ALL_LANES;
    if (row_size_of(type) != WIDE_ROW)
        value = (uint32_t)value;
    return constant_row(decoder, (struct constant){.row_size = row_size_of(type), .value = value});
}

static void
apply_guard(const struct decoder *decoder, struct instruction *instruction)
{
    instruction->guard = decoder->guard;
    instruction->guard_flip = decoder->guard_is_negated ? ALL_LANES : 0;
}

struct instruction *
emit(struct decoder *decoder, struct instruction instruction)
{
    if (!has_room(decoder, decoder->code.instruction_count))
        return &decoder->spare;

    struct instruction *all = arena_grow(&decoder->scratch, decoder->instructions,
                                         decoder->code.instruction_count, sizeof(*all));

    if (!all) {
        lexer_no_memory(&decoder->lexer);
        return &decoder->spare;
    }
    for (unsigned i = 0; i < DLS_COUNT(instruction.from); i++)
        instruction.wide |= is_wide(decoder, instruction.from[i]) << i;
    if (is_wide(decoder, instruction.to[0]))
        instruction.flags |= FLAG_WIDE_RESULT;
    apply_guard(decoder, &instruction);
    instruction.file = decoder->source.file;
    instruction.line = decoder->source.line;
    decoder->instructions = all;
    all[decoder->code.instruction_count] = instruction;
    return &all[decoder->code.instruction_count++];
}

static uint32_t
result_row_size(enum row_operation operation)
{
    static const uint16_t sizes[ROW_COUNT] = {
#define X(name, result_type, ...) [ROW_##name] = LANES * sizeof(result_type),
        ROW_VALUES(X)
#undef X
            [ROW_SELECT_32] = NARROW_ROW,
        [ROW_SELECT_64] = WIDE_ROW,
    };

    return sizes[operation] ? sizes[operation] : PREDICATE_ROW;
}

reg
compute_3(struct decoder *decoder, enum row_operation operation, reg a, reg b, reg c)
{
    uint32_t size = result_row_size(operation);
    reg result = register_new(decoder, size, true);
    struct instruction instruction = {
        .row = decoder->module->handlers->rows[operation],
        .kind = KIND_ROW_PREDICATE,
        .variant = (uint8_t)operation,
        .to = {result},
        .from = {a, b, c},
    };

    if (size == NARROW_ROW)
        instruction.kind = KIND_ROW_NARROW;
    else if (size == WIDE_ROW)
        instruction.kind = KIND_ROW_WIDE;

    /* It has no effect but on a temporary, so it needs no guard. */
    struct instruction *added = emit(decoder, instruction);

    added->guard = NO_REGISTER;
    added->guard_flip = 0;
    return result;
}

reg
compute_2(struct decoder *decoder, enum row_operation operation, reg a, reg b)
{
    return compute_3(decoder, operation, a, b, NO_REGISTER);
}

reg
compute_1(struct decoder *decoder, enum row_operation operation, reg a)
{
    return compute_2(decoder, operation, a, NO_REGISTER);
}

reg
compute_scalar(struct decoder *decoder, struct instruction instruction)
{
    instruction.kind = KIND_SCALAR;
    instruction.to[0] = temporary(decoder, instruction.type);
    emit(decoder, instruction);
    return instruction.to[0];
}

reg
compute_test(struct decoder *decoder, enum row_operation test, reg a, reg b, bool negated)
{
    return compute_3(decoder, test, a, b, number(decoder, TYPE_PRED, negated));
}

reg
compute_not(struct decoder *decoder, reg predicate)
{
    return compute_2(decoder, ROW_XOR_PRED, predicate, number(decoder, TYPE_PRED, true));
}

reg
compute_select(struct decoder *decoder, reg predicate, reg if_true, reg if_false)
{
    enum row_operation operation = is_wide(decoder, if_true) ? ROW_SELECT_64 : ROW_SELECT_32;

    return compute_3(decoder, operation, if_true, if_false, predicate);
}

reg
extend(struct decoder *decoder, enum type type, reg value)
{
    if (type_bits(type) == 8)
        return compute_1(decoder, type == TYPE_S8 ? ROW_EXTEND_S8 : ROW_EXTEND_U8, value);
    if (type_bits(type) == 16)
        return compute_1(decoder, type == TYPE_S16 ? ROW_EXTEND_S16 : ROW_EXTEND_U16, value);
    return value;
}

reg
widen(struct decoder *decoder, enum type type, reg value)
{
    if (type_bits(type) == 64)
        return value;
    value = extend(decoder, type, value);
    return compute_1(decoder, type_is_signed(type) ? ROW_WIDEN_S32 : ROW_WIDEN_U32, value);
}

/* Whether the last instruction made this temporary, and so could as well write somewhere else. */
static bool
is_fresh(const struct decoder *decoder, reg value)
{
    uint32_t count = decoder->code.instruction_count;

    return decoder->registers[value].is_temporary && count > 0 &&
           decoder->instructions[count - 1].to[0] == value;
}

void
assign(struct decoder *decoder, reg to, reg value)
{
    uint32_t size = decoder->registers[to].row_size;

    if (decoder->registers[value].row_size != size)
        lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE, "the operands of `%.*s` differ in size",
                   SLICE(decoder->spelling));
    if (!is_fresh(decoder, value)) {
        enum row_operation move = size == WIDE_ROW ? ROW_MOVE_64 : ROW_MOVE_32;

        compute_1(decoder, size == PREDICATE_ROW ? ROW_MOVE_PRED : move, value);
    }
    if (!lexer_ok(&decoder->lexer))
        return;

    struct instruction *last = &decoder->instructions[decoder->code.instruction_count - 1];

    last->to[0] = to;
    apply_guard(decoder, last);
}

void
assign_extended(struct decoder *decoder, reg to, enum type type, reg value)
{
    if (is_wide(decoder, to))
        assign(decoder, to, widen(decoder, type, value));
    else
        assign(decoder, to, extend(decoder, type, value));
}
