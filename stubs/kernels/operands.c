/* Reads operands: registers, numbers, the addresses of symbols, and places in memory. */
#include "decoder.h"

void
next_operand(struct decoder *decoder)
{
    if (decoder->operand_count++ > 0)
        lexer_expect_mark(&decoder->lexer, ',');
}

uint64_t
space_window(enum space space)
{
    switch (space) {
    case SPACE_SHARED:
        return WINDOW_SHARED;
    case SPACE_LOCAL:
        return WINDOW_LOCAL;
    case SPACE_PARAM:
        return WINDOW_PARAM;
    default:
        return 0;
    }
}

void
note_callee(struct decoder *decoder, struct function *callee)
{
    struct function **callees =
        arena_grow(&decoder->scratch, decoder->callees, decoder->code.callee_count, sizeof(void *));

    if (callee->kernel) {
        refuse_feature(decoder, "launches from the device");
    } else if (!callees) {
        lexer_no_memory(&decoder->lexer);
    } else {
        decoder->callees = callees;
        callees[decoder->code.callee_count++] = callee;
    }
}

/* A register, or a symbol's address in its own state space. */
struct named {
    reg base;
    uint64_t offset;
    bool is_symbol;
    enum space space;
};

static struct named
name_variable(struct decoder *decoder, const struct variable *variable)
{
    struct constant address = {
        .kind = CONSTANT_VARIABLE,
        .row_size = variable->space == SPACE_SHARED ? NARROW_ROW : WIDE_ROW,
        .variable = variable,
    };

    if (variable->is_texture)
        refuse_feature(decoder, "references to textures or surfaces, in place of objects");
    return (struct named){constant_row(decoder, address), 0, true, variable->space};
}

static struct named
name_binding(struct decoder *decoder, const struct binding *binding, struct slice name)
{
    switch (binding->kind) {
    case BINDING_REGISTER:
        return (struct named){.base = binding->value};
    case BINDING_LOCAL:
        return (struct named){STACK_REGISTER, binding->value, true, SPACE_LOCAL};
    case BINDING_PARAMETER:
        return (struct named){number(decoder, TYPE_U64, PARAMETER_BASE), binding->value, true,
                              SPACE_PARAM};
    case BINDING_VARIABLE:
        return name_variable(decoder, binding->variable);
    default:
        lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE, "the label `%.*s` is used as a value",
                   SLICE(name));
        return (struct named){0};
    }
}

static struct named
read_name(struct decoder *decoder)
{
    struct slice name = lexer_expect(&decoder->lexer, TOKEN_NAME);
    const struct binding *binding = binding_resolve(decoder, name);

    if (binding)
        return name_binding(decoder, binding, name);

    const struct symbol *symbol = symbol_find(decoder->module, decoder->function->unit, name);

    if (symbol && symbol->variable)
        return name_variable(decoder, symbol->variable);
    if (symbol) {
        uint64_t address = function_address(decoder->module, symbol->function);

        note_callee(decoder, symbol->function);
        return (struct named){number(decoder, TYPE_U64, address), 0, true, SPACE_GLOBAL};
    }

    reg special = read_special(decoder, name);

    if (special == NO_REGISTER && name.start[0] == '%')
        lexer_fail(&decoder->lexer, KERNELS_UNSUPPORTED, "it reads the unknown register `%.*s`",
                   SLICE(name));
    else if (special == NO_REGISTER)
        lexer_fail(&decoder->lexer, KERNELS_NO_PTX, "it uses `%.*s`, for which there is no PTX",
                   SLICE(name));
    return (struct named){.base = special};
}

/* The address of a symbol, with any offset that follows, in a row that suits the type. */
static reg
symbol_value(struct decoder *decoder, struct named named, enum type type)
{
    uint64_t offset = named.offset + lexer_take_offset(&decoder->lexer);
    reg address = named.base;

    if (!is_wide(decoder, address))
        address = widen(decoder, TYPE_U32, address);
    if (offset != 0)
        address = compute_2(decoder, ROW_ADD_64, address, number(decoder, TYPE_U64, offset));
    if (type_bits(type) == 64)
        return address;
    if (named.space == SPACE_GLOBAL || named.space == SPACE_CONST)
        refuse_feature(decoder, "32-bit addresses of global or constant memory");
    return compute_1(decoder, ROW_LOW_HALF, address);
}

static bool
check_size(struct decoder *decoder, reg value, enum type type, bool may_be_wider)
{
    uint32_t size = decoder->registers[value].row_size;

    if (size == row_size_of(type) || (may_be_wider && size == WIDE_ROW && type != TYPE_PRED))
        return true;
    return lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE,
                      "an operand of `%.*s` is a register of the wrong size",
                      SLICE(decoder->spelling));
}

reg
read_value(struct decoder *decoder, enum type type, bool may_be_wider)
{
    struct lexer *lexer = &decoder->lexer;
    bool is_negated = type == TYPE_PRED && lexer_take_mark(lexer, '!');
    reg value;

    if (lexer_take_name(lexer, "WARP_SZ"))
        return number(decoder, type, LANES);
    if (lexer->token == TOKEN_NAME) {
        struct named named = read_name(decoder);

        value = named.is_symbol ? symbol_value(decoder, named, type) : named.base;
    } else {
        value = number(decoder, type, lexer_expect_value(lexer, type));
    }
    if (!check_size(decoder, value, type, may_be_wider))
        return NO_REGISTER;
    if (is_negated)
        return compute_not(decoder, value);
    if (is_wide(decoder, value) && type_bits(type) < 64)
        return compute_1(decoder, ROW_LOW_HALF, value);
    return value;
}

reg
read_register(struct decoder *decoder, enum type type, bool may_be_wider)
{
    struct slice name = lexer_expect(&decoder->lexer, TOKEN_NAME);

    if (slice_is(name, "_"))
        return temporary(decoder, type);

    const struct binding *binding = binding_resolve(decoder, name);

    if (!binding || binding->kind != BINDING_REGISTER) {
        lexer_fail(&decoder->lexer, KERNELS_BAD_IMAGE, "`%.*s` is not a register", SLICE(name));
        return NO_REGISTER;
    }
    return check_size(decoder, binding->value, type, may_be_wider) ? binding->value : NO_REGISTER;
}

reg
source(struct decoder *decoder, enum type type)
{
    next_operand(decoder);
    return read_value(decoder, type, false);
}

reg
target(struct decoder *decoder, enum type type)
{
    next_operand(decoder);
    return read_register(decoder, type, false);
}

reg
second_target(struct decoder *decoder)
{
    if (!lexer_take_mark(&decoder->lexer, '|'))
        return NO_REGISTER;
    return read_register(decoder, TYPE_PRED, false);
}

void
source_address(struct decoder *decoder, struct instruction *access)
{
    struct lexer *lexer = &decoder->lexer;
    struct named named = {0};

    next_operand(decoder);
    lexer_expect_mark(lexer, '[');
    if (lexer->token == TOKEN_NAME)
        named = read_name(decoder);
    else
        named.base = number(decoder, TYPE_U64, lexer_expect_value(lexer, TYPE_U64));
    access->from[0] = named.base;
    access->offset = named.offset + lexer_take_offset(lexer);
    access->index = decoder->code.site_count++;
    lexer_expect_mark(lexer, ']');

    if (named.is_symbol && access->space == SPACE_GENERIC)
        access->space = named.space;
    if (is_wide(decoder, named.base))
        return;
    check_size(decoder, named.base, TYPE_U32, false);
    if (access->space < SPACE_SHARED)
        refuse_feature(decoder, "32-bit addresses of global or constant memory");
}
