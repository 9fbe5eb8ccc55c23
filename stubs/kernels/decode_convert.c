/* Decodes moves, conversions between types, and conversions between kinds of address. */
#include "decoder.h"

#define TYPES_CONVERTIBLE                                                                          \
    (TYPES_INTEGER | ONLY(U8) | ONLY(S8) | TYPES_FLOAT | ONLY(F16) | ONLY(BF16))

/* Counts the elements of the list in braces at the lexer, and returns their type. */
static enum type
peek_elements(struct decoder *decoder, enum type whole, unsigned *count)
{
    struct lexer ahead = decoder->lexer;

    *count = 1;
    for (; ahead.token != TOKEN_END && !lexer_at_mark(&ahead, '}'); lexer_next(&ahead))
        *count += lexer_at_mark(&ahead, ',');
    if (!type_in(whole, TYPES_BITS) || (*count != 2 && *count != 4) ||
        type_bits(whole) / *count < 8) {
        refuse_form(decoder);
        *count = 2;
        return TYPE_B8;
    }
    return whole - *count / 2;
}

static reg
read_packed(struct decoder *decoder, enum type whole)
{
    static const enum row_operation packers[] = {ROW_PACK_8, ROW_PACK_16, ROW_PACK_32};
    unsigned count;
    enum type type = peek_elements(decoder, whole, &count);
    reg parts[4] = {0};

    for (unsigned i = 0; i < count; i++) {
        lexer_expect_mark(&decoder->lexer, i == 0 ? '{' : ',');
        parts[i] = read_value(decoder, type, false);
    }
    lexer_expect_mark(&decoder->lexer, '}');
    if (count == 4) {
        parts[0] = compute_2(decoder, packers[type - TYPE_B8], parts[0], parts[1]);
        parts[1] = compute_2(decoder, packers[type - TYPE_B8], parts[2], parts[3]);
        type++;
    }
    return compute_2(decoder, packers[type - TYPE_B8], parts[0], parts[1]);
}

static void
decode_unpack(struct decoder *decoder, enum type whole)
{
    unsigned count;
    enum type type = peek_elements(decoder, whole, &count);
    reg parts[4] = {0};

    next_operand(decoder);
    for (unsigned i = 0; i < count; i++) {
        lexer_expect_mark(&decoder->lexer, i == 0 ? '{' : ',');
        parts[i] = read_register(decoder, type, false);
    }
    lexer_expect_mark(&decoder->lexer, '}');

    reg value = source(decoder, whole);

    /* The lowest part comes last, since only it could take a temporary `value` over. */
    for (unsigned i = count; i-- > 0;) {
        unsigned shift = i * type_bits(type);
        reg part = value;

        if (whole == TYPE_B64)
            part = compute_1(decoder, shift < 32 ? ROW_LOW_HALF : ROW_HIGH_HALF, value);
        if (shift % 32 != 0)
            part = compute_2(decoder, ROW_SHR_U32, part, number(decoder, TYPE_U32, shift % 32));
        assign(decoder, parts[i], part);
    }
}

static void
decode_mov(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_PLAIN | ONLY(PRED));

    (void)unused;
    if (lexer_at_mark(&decoder->lexer, '{')) {
        decode_unpack(decoder, type);
        return;
    }

    reg to = target(decoder, type);

    next_operand(decoder);
    if (lexer_at_mark(&decoder->lexer, '{'))
        assign(decoder, to, read_packed(decoder, type));
    else
        assign(decoder, to, read_value(decoder, type, false));
}

static reg
convert_integer(struct decoder *decoder, enum type to, enum type from, reg value)
{
    if (type_bits(to) == 64)
        return widen(decoder, from, value);
    if (type_bits(from) == 64)
        return compute_1(decoder, ROW_LOW_HALF, value);
    if (type_bits(to) > type_bits(from))
        return extend(decoder, from, value);
    return value;
}

/* From a float that is already whole, or is to be cut towards zero, to at most 32 bits. */
static reg
convert_float_to_integer(struct decoder *decoder, enum type to, reg value)
{
    uint64_t most = low_bits(type_bits(to) - type_is_signed(to));

    if (to == TYPE_U32)
        return compute_1(decoder, ROW_U32_FROM_F32, value);
    value = compute_1(decoder, ROW_S32_FROM_F32, value);
    if (to == TYPE_S32)
        return value;
    value = compute_2(decoder, ROW_MIN_S32, value, number(decoder, TYPE_S32, most));
    return compute_2(decoder, ROW_MAX_S32, value,
                     number(decoder, TYPE_S32, type_is_signed(to) ? ~most : 0));
}

/* Returns NO_REGISTER if rows cannot do it. */
static reg
convert_from_float(struct decoder *decoder, const struct instruction *conversion, reg value)
{
    static const enum row_operation to_whole[] = {ROW_RINT_F32, ROW_TRUNC_F32, ROW_FLOOR_F32,
                                                  ROW_CEIL_F32};
    enum type to = conversion->type;

    if (to == TYPE_F32) {
        if (conversion->flags & FLAG_INTEGRAL)
            value = compute_1(decoder, to_whole[conversion->rounding], value);
        if (conversion->flags & FLAG_SAT)
            value = compute_1(decoder, ROW_SATURATE_F32, value);
        return value;
    }
    if (!type_is_float(to) && type_bits(to) <= 32) {
        if (conversion->rounding != ROUND_ZERO)
            value = compute_1(decoder, to_whole[conversion->rounding], value);
        return convert_float_to_integer(decoder, to, value);
    }
    if (conversion->flags & FLAG_SAT || conversion->rounding != ROUND_NEAREST)
        return NO_REGISTER;
    if (to == TYPE_F64)
        return compute_1(decoder, ROW_F64_FROM_F32, value);
    if (to == TYPE_F16)
        return compute_1(decoder, ROW_F16_FROM_F32, value);
    return NO_REGISTER;
}

/* Returns NO_REGISTER if rows cannot do it. */
static reg
convert_in_rows(struct decoder *decoder, const struct instruction *conversion, reg value)
{
    enum type to = conversion->type;
    enum type from = conversion->source_type;

    if (conversion->flags & FLAG_RELU)
        return NO_REGISTER;
    if (from == TYPE_F32)
        return convert_from_float(decoder, conversion, value);
    if (conversion->flags & (FLAG_SAT | FLAG_INTEGRAL) || conversion->rounding != ROUND_NEAREST)
        return NO_REGISTER;
    if (!type_is_float(to) && !type_is_float(from))
        return convert_integer(decoder, to, from, value);
    if (from == TYPE_F16 && to == TYPE_F32)
        return compute_1(decoder, ROW_F32_FROM_F16, value);
    if (from == TYPE_F64 && to == TYPE_F32 && !(conversion->flags & FLAG_FTZ))
        return compute_1(decoder, ROW_F32_FROM_F64, value);
    if (type_is_float(from) || type_bits(from) == 64 || (to != TYPE_F32 && to != TYPE_F16))
        return NO_REGISTER;

    /* An integer that a float must round is far beyond the halves, so none is rounded twice. */
    value = extend(decoder, from, value);
    value = compute_1(decoder, from == TYPE_U32 ? ROW_F32_FROM_U32 : ROW_F32_FROM_S32, value);
    return to == TYPE_F16 ? compute_1(decoder, ROW_F16_FROM_F32, value) : value;
}

/* Reads one operand and converts it. In a conversion, `.ftz` is only about floats. */
static reg
read_converted(struct decoder *decoder, struct instruction conversion)
{
    bool flushes = conversion.flags & FLAG_FTZ;

    next_operand(decoder);

    reg value = read_value(decoder, conversion.source_type, true);

    /* A GPU does not flush what becomes a half, which shows only when rounding up or down. */
    if (flushes && conversion.source_type == TYPE_F32 && conversion.type != TYPE_F16)
        value = compute_1(decoder, ROW_FLUSH_F32, value);
    conversion.from[0] = value;
    value = convert_in_rows(decoder, &conversion, value);
    if (value == NO_REGISTER)
        value = compute_scalar(decoder, conversion);
    return value;
}

static void
take_conversion_modifiers(struct decoder *decoder, struct instruction *conversion)
{
    enum type to = conversion->type;
    enum type from = conversion->source_type;
    int rounding = -1;

    if (type_is_float(from) && (!type_is_float(to) || to == from))
        rounding = take_choice(decoder, "rni rzi rmi rpi");
    if (rounding >= 0)
        conversion->flags = FLAG_INTEGRAL;
    else if (type_is_float(to))
        rounding = take_choice(decoder, "rn rz rm rp");
    else if (type_is_float(from))
        refuse_form(decoder);
    if (rounding >= 0)
        conversion->rounding = (uint8_t)rounding;
    conversion->flags |= take_flag(decoder, "ftz", FLAG_FTZ);
    conversion->flags |= take_flag(decoder, "sat", FLAG_SAT);
    if (type_in(to, TYPES_HALF))
        conversion->flags |= take_flag(decoder, "relu", FLAG_RELU);
}

/* Gives the value, held within the range of a narrow type, in that type's bits. */
static reg
saturate_to(struct decoder *decoder, reg value, unsigned bits, bool is_signed)
{
    uint32_t mask = (uint32_t)low_bits(bits);
    uint32_t highest = is_signed ? mask / 2 : mask;

    value = compute_2(decoder, ROW_MIN_S32, value, number(decoder, TYPE_U32, highest));
    value = compute_2(decoder, ROW_MAX_S32, value, number(decoder, TYPE_U32, highest - mask));
    return compute_2(decoder, ROW_AND_32, value, number(decoder, TYPE_U32, mask));
}

static reg
shift_in(struct decoder *decoder, reg high, reg low, unsigned bits)
{
    high = compute_2(decoder, ROW_SHL_32, high, number(decoder, TYPE_U32, bits));
    return compute_2(decoder, ROW_OR_32, high, low);
}

/* The result has a above b. Where those leave room, it has the low bits of c above both. */
static void
decode_pack(struct decoder *decoder)
{
    int choice = expect_choice(decoder, "u2 s2 u4 s4 u8 s8 u16 s16");
    unsigned bits = 2U << (unsigned)choice / 2 % 4;
    bool is_signed = choice % 2 == 1;

    expect_choice(decoder, "sat");
    expect_choice(decoder, "s32");
    if (bits < 16)
        expect_choice(decoder, "b32");

    reg to = target(decoder, TYPE_B32);
    reg a = saturate_to(decoder, source(decoder, TYPE_S32), bits, is_signed);
    reg b = saturate_to(decoder, source(decoder, TYPE_S32), bits, is_signed);

    if (bits < 16)
        a = shift_in(decoder, source(decoder, TYPE_B32), a, bits);
    assign(decoder, to, shift_in(decoder, a, b, bits));
}

static void
decode_cvt(struct decoder *decoder, int unused)
{
    if (take_modifier(decoder, "pack")) {
        decode_pack(decoder);
        return;
    }

    enum type type = expect_type(decoder, TYPES_CONVERTIBLE | ONLY(F16X2) | ONLY(BF16X2));
    struct instruction conversion = {
        .scalar = scalar_convert,
        .type = type_element(type),
        .source_type = expect_type(decoder, type_is_pair(type) ? ONLY(F32) : TYPES_CONVERTIBLE),
    };

    (void)unused;
    take_conversion_modifiers(decoder, &conversion);
    next_operand(decoder);

    reg to = read_register(decoder, type, true);
    reg value = read_converted(decoder, conversion);

    if (type_is_pair(type))
        value = compute_2(decoder, ROW_PACK_16, read_converted(decoder, conversion), value);
    assign_extended(decoder, to, type, value);
}

static enum space
expect_space(struct decoder *decoder)
{
    if (take_modifier(decoder, "shared::cta"))
        return SPACE_SHARED;
    return SPACE_GLOBAL + expect_choice(decoder, "global const shared local param");
}

static void
decode_cvta(struct decoder *decoder, int unused)
{
    enum row_operation operation = take_modifier(decoder, "to") ? ROW_SUB_64 : ROW_ADD_64;
    uint64_t window = space_window(expect_space(decoder));
    enum type type = expect_type(decoder, ONLY(U64));
    reg to = target(decoder, type);
    reg address = source(decoder, type);

    (void)unused;
    if (window != 0)
        address = compute_2(decoder, operation, address, number(decoder, type, window));
    assign(decoder, to, address);
}

static void
decode_isspacep(struct decoder *decoder, int unused)
{
    enum space space = expect_space(decoder);
    reg to = target(decoder, TYPE_PRED);
    reg address = source(decoder, TYPE_U64);

    (void)unused;
    /* Constant variables are allocations like any other, so their addresses do not show it. */
    if (space == SPACE_CONST)
        refuse_form(decoder);
    if (space == SPACE_GLOBAL) {
        reg lowest_window = number(decoder, TYPE_U64, WINDOW_FUNCTION);

        assign(decoder, to, compute_test(decoder, ROW_LT_U64, address, lowest_window, false));
        return;
    }

    reg window = compute_2(decoder, ROW_AND_64, address, number(decoder, TYPE_U64, WINDOW_MASK));
    reg wanted = number(decoder, TYPE_U64, space_window(space));

    assign(decoder, to, compute_test(decoder, ROW_EQ_64, window, wanted, false));
}

const struct opcode convert_opcodes[] = {
    {"mov", decode_mov, 0},           {"cvt", decode_cvt, 0}, {"cvta", decode_cvta, 0},
    {"isspacep", decode_isspacep, 0}, {NULL, NULL, 0},
};
