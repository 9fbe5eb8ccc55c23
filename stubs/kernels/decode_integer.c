/* Decodes arithmetic on integers, logic, and operations on bits. */
#include "decoder.h"

#define TYPES_BITS_32_64 (ONLY(B32) | ONLY(B64))
#define TYPES_INTEGER_32_64 (TYPES_INTEGER_32 | TYPES_INTEGER_64)

/* Where CC.CF, the carry flag, is kept among a function's names. No name in PTX has a dot. */
static const char carry_name[] = "CC.CF";

enum binary {
    BINARY_ADD,
    BINARY_SUB,
    BINARY_MUL,
    BINARY_AND,
    BINARY_OR,
    BINARY_XOR,
    BINARY_SHL,
    /* From here on, the bits above a 16-bit operand would affect the result. */
    BINARY_SHR,
    BINARY_MIN,
    BINARY_MAX,
    BINARY_DIV,
    BINARY_REM
};

static reg
compute_binary(struct decoder *decoder, enum binary binary, enum type type, reg a, reg b)
{
    /* For unsigned and signed values of 32 bits, then of 64, and for predicates. */
    static const enum row_operation operations[][5] = {
        [BINARY_ADD] = {ROW_ADD_32, ROW_ADD_32, ROW_ADD_64, ROW_ADD_64},
        [BINARY_SUB] = {ROW_SUB_32, ROW_SUB_32, ROW_SUB_64, ROW_SUB_64},
        [BINARY_MUL] = {ROW_MUL_32, ROW_MUL_32, ROW_MUL_64, ROW_MUL_64},
        [BINARY_AND] = {ROW_AND_32, ROW_AND_32, ROW_AND_64, ROW_AND_64, ROW_AND_PRED},
        [BINARY_OR] = {ROW_OR_32, ROW_OR_32, ROW_OR_64, ROW_OR_64, ROW_OR_PRED},
        [BINARY_XOR] = {ROW_XOR_32, ROW_XOR_32, ROW_XOR_64, ROW_XOR_64, ROW_XOR_PRED},
        [BINARY_SHL] = {ROW_SHL_32, ROW_SHL_32, ROW_SHL_64, ROW_SHL_64},
        [BINARY_SHR] = {ROW_SHR_U32, ROW_SHR_S32, ROW_SHR_U64, ROW_SHR_S64},
        [BINARY_MIN] = {ROW_MIN_U32, ROW_MIN_S32, ROW_MIN_U64, ROW_MIN_S64},
        [BINARY_MAX] = {ROW_MAX_U32, ROW_MAX_S32, ROW_MAX_U64, ROW_MAX_S64},
        [BINARY_DIV] = {ROW_DIV_U32, ROW_DIV_S32},
        [BINARY_REM] = {ROW_REM_U32, ROW_REM_S32},
    };
    size_t column = type == TYPE_PRED ? 4 : 2 * (type_bits(type) == 64) + type_is_signed(type);

    if (binary >= BINARY_SHR)
        a = extend(decoder, type, a);
    if (binary > BINARY_SHR)
        b = extend(decoder, type, b);
    if (operations[binary][column] != ROW_NONE)
        return compute_2(decoder, operations[binary][column], a, b);

    struct instruction division = {.type = type, .from = {a, b}};

    division.scalar = binary == BINARY_DIV ? scalar_divide : scalar_remainder;
    return compute_scalar(decoder, division);
}

static void
decode_binary(struct decoder *decoder, int binary)
{
    bool is_logic = binary >= BINARY_AND && binary <= BINARY_XOR;
    enum type type = expect_type(decoder, is_logic ? TYPES_BITS | ONLY(PRED) : TYPES_INTEGER);
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg b = source(decoder, type);

    assign(decoder, to, compute_binary(decoder, binary, type, a, b));
}

static void
decode_shift(struct decoder *decoder, int binary)
{
    enum type type = expect_type(decoder, TYPES_BITS | TYPES_INTEGER);
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg count = source(decoder, TYPE_U32);

    if (type_bits(type) == 64)
        count = widen(decoder, TYPE_U32, count);
    assign(decoder, to, compute_binary(decoder, binary, type, a, count));
}

static reg
carry_register(struct decoder *decoder)
{
    const struct scope *outermost = decoder->scope;

    while (outermost->outer)
        outermost = outermost->outer;

    const struct binding *binding = binding_find(decoder, outermost, slice_of(carry_name));

    if (binding)
        return binding->value;

    struct binding carry = {.kind = BINDING_REGISTER};

    carry.value = register_new(decoder, NARROW_ROW, false);
    binding_add(decoder, outermost, slice_of(carry_name), carry);
    return carry.value;
}

/* How a sum treats overflow. */
struct sum {
    enum binary binary;
    enum type type;
    bool takes_carry;
    bool gives_carry;
    bool saturates;
};

static struct sum
take_sum(struct decoder *decoder, enum binary binary, enum type type, bool takes_carry)
{
    struct sum sum = {binary, type, takes_carry, false, false};

    if (type_bits(type) >= 32)
        sum.gives_carry = take_modifier(decoder, "cc");
    if (type == TYPE_S32 && !takes_carry && !sum.gives_carry)
        sum.saturates = take_modifier(decoder, "sat");
    return sum;
}

static reg
compute_sum(struct decoder *decoder, struct sum sum, reg a, reg b)
{
    struct instruction add = {
        .scalar = scalar_add_saturating,
        .type = sum.type,
        .source_type = sum.type,
        .variant = sum.binary == BINARY_SUB,
        .from = {a, b},
    };

    if (sum.saturates)
        return compute_scalar(decoder, add);
    if (!sum.takes_carry && !sum.gives_carry)
        return compute_binary(decoder, sum.binary, sum.type, a, b);
    add.scalar = scalar_add_with_carry;
    /* A chain of subtractions starts with the flag set, which means no borrow. */
    add.from[2] =
        sum.takes_carry ? carry_register(decoder) : number(decoder, TYPE_U32, add.variant);

    reg result = compute_scalar(decoder, add);

    if (sum.gives_carry) {
        reg carry = carry_register(decoder);

        add.type = TYPE_U32;
        add.flags = FLAG_CARRY_OUT;
        assign(decoder, carry, compute_scalar(decoder, add));
    }
    return result;
}

enum {
    WITH_CARRY = 1 << 4,
    WITH_ADDEND = 1 << 5,
    OF_24_BITS = 1 << 6
};

static void
decode_sum(struct decoder *decoder, int variant)
{
    enum type type = expect_type(decoder, TYPES_INTEGER);
    struct sum sum = take_sum(decoder, variant & ~WITH_CARRY, type, variant & WITH_CARRY);
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg b = source(decoder, type);

    assign(decoder, to, compute_sum(decoder, sum, a, b));
}

/* The part of a product, in the order of the modifiers' names. */
enum part {
    PART_LOW,
    PART_HIGH,
    PART_WIDE
};

static reg
compute_product(struct decoder *decoder, enum part part, enum type type, reg a, reg b)
{
    if (part == PART_LOW)
        return compute_binary(decoder, BINARY_MUL, type, a, b);
    if (type_bits(type) == 64) {
        struct instruction high = {.scalar = scalar_multiply_high, .type = type, .from = {a, b}};

        return compute_scalar(decoder, high);
    }
    if (type_bits(type) == 32) {
        reg whole =
            compute_2(decoder, type == TYPE_S32 ? ROW_MUL_WIDE_S32 : ROW_MUL_WIDE_U32, a, b);

        return part == PART_WIDE ? whole : compute_1(decoder, ROW_HIGH_HALF, whole);
    }
    a = extend(decoder, type, a);
    b = extend(decoder, type, b);

    reg whole = compute_2(decoder, ROW_MUL_32, a, b);

    if (part == PART_WIDE)
        return whole;
    return compute_2(decoder, ROW_SHR_U32, whole, number(decoder, TYPE_U32, 16));
}

static void
decode_multiply(struct decoder *decoder, int variant)
{
    bool is_24 = variant & OF_24_BITS;
    enum type type = expect_type(decoder, is_24 ? TYPES_INTEGER_32 : TYPES_INTEGER);
    enum part part =
        expect_choice(decoder, is_24 || type_bits(type) == 64 ? "lo hi" : "lo hi wide");
    enum type result_type = part == PART_WIDE ? type + 1 : type;
    reg to = target(decoder, result_type);
    reg a = source(decoder, type);
    reg b = source(decoder, type);
    struct sum sum = {0};
    reg addend = NO_REGISTER;
    reg value;

    if (variant & WITH_ADDEND) {
        sum = take_sum(decoder, BINARY_ADD, result_type, variant & WITH_CARRY);
        addend = source(decoder, result_type);
        if (sum.saturates && part != PART_HIGH)
            refuse_form(decoder);
    }
    if (variant == WITH_ADDEND && part == PART_LOW && type_bits(type) < 64 && !sum.gives_carry) {
        assign(decoder, to, compute_3(decoder, ROW_MAD_32, a, b, addend));
        return;
    }
    if (is_24) {
        struct instruction product = {.scalar = scalar_multiply_24, .type = type, .from = {a, b}};

        product.flags = part == PART_HIGH ? FLAG_HIGH : 0;
        value = compute_scalar(decoder, product);
    } else {
        value = compute_product(decoder, part, type, a, b);
    }
    if (variant & WITH_ADDEND)
        value = compute_sum(decoder, sum, value, addend);
    assign(decoder, to, value);
}

static void
decode_negate(struct decoder *decoder, int is_absolute)
{
    enum type type = expect_type(decoder, TYPES_SIGNED);
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg value = compute_binary(decoder, BINARY_SUB, type, number(decoder, type, 0), a);

    if (is_absolute)
        value = compute_binary(decoder, BINARY_MAX, type, a, value);
    assign(decoder, to, value);
}

static void
decode_not(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_BITS | ONLY(PRED));
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg ones = number(decoder, type, UINT64_MAX);

    (void)unused;
    assign(decoder, to, compute_binary(decoder, BINARY_XOR, type, a, ones));
}

enum rare {
    RARE_SAD,
    RARE_POPC,
    RARE_CLZ,
    RARE_BFIND,
    RARE_FNS,
    RARE_BREV,
    RARE_BFE,
    RARE_BFI,
    RARE_BMSK,
    RARE_SZEXT,
    RARE_SHF,
    RARE_PRMT,
    RARE_LOP3,
    RARE_DP4A,
    RARE_DP2A
};

static void
take_rare_modifiers(struct decoder *decoder, enum rare rare, struct instruction *instruction)
{
    if (rare == RARE_BFIND)
        instruction->flags = take_flag(decoder, "shiftamt", FLAG_SHIFT_AMOUNT);
    if (rare >= RARE_BMSK && rare <= RARE_SHF && expect_choice(decoder, "wrap clamp") == 1)
        instruction->flags = FLAG_CLAMP;
    if (rare == RARE_SHF && expect_choice(decoder, "r l") == 1)
        instruction->flags |= FLAG_LEFT;
    if (rare == RARE_PRMT)
        instruction->variant = take_choice(decoder, "f4e b4e rc8 ecl ecr rc16") + PERMUTE_FORWARD;
    if (rare == RARE_DP2A && expect_choice(decoder, "lo hi") == 1)
        instruction->flags = FLAG_HIGH;
    if (rare == RARE_DP2A || rare == RARE_DP4A) {
        instruction->source_type = expect_type(decoder, TYPES_INTEGER_32);
        instruction->variant = rare == RARE_DP2A ? 2 : 4;
    }
}

static void
decode_rare(struct decoder *decoder, int rare)
{
    /* The result and then each operand is of the instruction's type, t, or is a u32, u. */
    static const struct {
        scalar_fn scalar;
        uint32_t types;
        const char *operands;
    } forms[] = {
        [RARE_SAD] = {scalar_distance, TYPES_INTEGER, "tttt"},
        [RARE_POPC] = {scalar_count_ones, TYPES_BITS_32_64, "ut"},
        [RARE_CLZ] = {scalar_count_leading_zeros, TYPES_BITS_32_64, "ut"},
        [RARE_BFIND] = {scalar_find_highest_bit, TYPES_INTEGER_32_64, "ut"},
        [RARE_FNS] = {scalar_find_nth_bit, ONLY(B32), "tttt"},
        [RARE_BREV] = {scalar_reverse_bits, TYPES_BITS_32_64, "tt"},
        [RARE_BFE] = {scalar_extract_bits, TYPES_INTEGER_32_64, "ttuu"},
        [RARE_BFI] = {scalar_insert_bits, TYPES_BITS_32_64, "tttuu"},
        [RARE_BMSK] = {scalar_make_mask, ONLY(B32), "ttt"},
        [RARE_SZEXT] = {scalar_extend_bits, TYPES_INTEGER_32, "ttu"},
        [RARE_SHF] = {scalar_funnel_shift, ONLY(B32), "tttu"},
        [RARE_PRMT] = {scalar_permute, ONLY(B32), "tttt"},
        [RARE_LOP3] = {scalar_look_up_logic, ONLY(B32), "ttttu"},
        [RARE_DP4A] = {scalar_dot_product, TYPES_INTEGER_32, "tttt"},
        [RARE_DP2A] = {scalar_dot_product, TYPES_INTEGER_32, "tttt"},
    };
    const char *operands = forms[rare].operands;
    enum type type = expect_type(decoder, forms[rare].types);
    struct instruction instruction = {
        .scalar = forms[rare].scalar,
        .type = operands[0] == 't' ? type : TYPE_U32,
        .source_type = type,
    };

    take_rare_modifiers(decoder, rare, &instruction);

    reg to = target(decoder, instruction.type);

    for (size_t i = 0; operands[i + 1]; i++)
        instruction.from[i] = source(decoder, operands[i + 1] == 't' ? type : TYPE_U32);
    assign(decoder, to, compute_scalar(decoder, instruction));
}

const struct opcode integer_opcodes[] = {
    {"add", decode_sum, BINARY_ADD},
    {"sub", decode_sum, BINARY_SUB},
    {"addc", decode_sum, BINARY_ADD | WITH_CARRY},
    {"subc", decode_sum, BINARY_SUB | WITH_CARRY},
    {"mul", decode_multiply, 0},
    {"mad", decode_multiply, WITH_ADDEND},
    {"madc", decode_multiply, WITH_ADDEND | WITH_CARRY},
    {"mul24", decode_multiply, OF_24_BITS},
    {"mad24", decode_multiply, OF_24_BITS | WITH_ADDEND},
    {"div", decode_binary, BINARY_DIV},
    {"rem", decode_binary, BINARY_REM},
    {"min", decode_binary, BINARY_MIN},
    {"max", decode_binary, BINARY_MAX},
    {"and", decode_binary, BINARY_AND},
    {"or", decode_binary, BINARY_OR},
    {"xor", decode_binary, BINARY_XOR},
    {"shl", decode_shift, BINARY_SHL},
    {"shr", decode_shift, BINARY_SHR},
    {"neg", decode_negate, false},
    {"abs", decode_negate, true},
    {"not", decode_not, 0},
    {"sad", decode_rare, RARE_SAD},
    {"popc", decode_rare, RARE_POPC},
    {"clz", decode_rare, RARE_CLZ},
    {"bfind", decode_rare, RARE_BFIND},
    {"fns", decode_rare, RARE_FNS},
    {"brev", decode_rare, RARE_BREV},
    {"bfe", decode_rare, RARE_BFE},
    {"bfi", decode_rare, RARE_BFI},
    {"bmsk", decode_rare, RARE_BMSK},
    {"szext", decode_rare, RARE_SZEXT},
    {"shf", decode_rare, RARE_SHF},
    {"prmt", decode_rare, RARE_PRMT},
    {"lop3", decode_rare, RARE_LOP3},
    {"dp4a", decode_rare, RARE_DP4A},
    {"dp2a", decode_rare, RARE_DP2A},
    {NULL, NULL, 0},
};
