/* Decodes comparisons, and instructions that choose between two values. */
#include "decoder.h"

/* Every comparison is one of these, perhaps with its operands swapped or its result negated. */
enum test {
    TEST_EQ,
    TEST_LT,
    TEST_LE,
    TEST_NE, /* false if either is NaN */
    TEST_ORDERED
};

struct comparison {
    enum test test;
    bool swapped;
    bool negated;
    bool is_unsigned;
    bool flushes;
};

static struct comparison
take_comparison(struct decoder *decoder, enum type type)
{
    /* A bit for swapping and one for negating stand above the test. */
    enum {
        SWAP = 8,
        NOT = 16
    };
    static const uint8_t for_integers[] = {
        TEST_EQ,              /* eq */
        TEST_EQ | NOT,        /* ne */
        TEST_LT,              /* lt */
        TEST_LT | SWAP | NOT, /* le */
        TEST_LT | SWAP,       /* gt */
        TEST_LT | NOT,        /* ge */
        TEST_LT,              /* lo */
        TEST_LT | SWAP | NOT, /* ls */
        TEST_LT | SWAP,       /* hi */
        TEST_LT | NOT,        /* hs */
    };
    static const uint8_t for_floats[] = {
        TEST_EQ,              /* eq */
        TEST_NE,              /* ne */
        TEST_LT,              /* lt */
        TEST_LE,              /* le */
        TEST_LT | SWAP,       /* gt */
        TEST_LE | SWAP,       /* ge */
        TEST_NE | NOT,        /* equ */
        TEST_EQ | NOT,        /* neu */
        TEST_LE | SWAP | NOT, /* ltu */
        TEST_LT | SWAP | NOT, /* leu */
        TEST_LE | NOT,        /* gtu */
        TEST_LT | NOT,        /* geu */
        TEST_ORDERED,         /* num */
        TEST_ORDERED | NOT,   /* nan */
    };
    struct comparison comparison = {0};
    unsigned code;

    if (type_is_float(type)) {
        code =
            for_floats[expect_choice(decoder, "eq ne lt le gt ge equ neu ltu leu gtu geu num nan")];
        if (type == TYPE_F32 || type_element(type) == TYPE_F16)
            comparison.flushes = take_modifier(decoder, "ftz");
    } else {
        int choice = expect_choice(decoder, "eq ne lt le gt ge lo ls hi hs");

        code = for_integers[choice];
        comparison.is_unsigned = !type_is_signed(type) || choice >= 6;
    }
    comparison.test = code % SWAP;
    comparison.swapped = code & SWAP;
    comparison.negated = code & NOT;
    return comparison;
}

/* Turns an operand into one of 32 or 64 bits that compares in the same way. */
static reg
comparable(struct decoder *decoder, enum type type, bool flushes, reg value)
{
    if (type == TYPE_BF16)
        return compute_2(decoder, ROW_SHL_32, value, number(decoder, TYPE_U32, 16));
    if (type == TYPE_F16 && flushes) {
        reg exponent = compute_2(decoder, ROW_AND_32, value, number(decoder, TYPE_U32, 0x7c00));
        reg zero = number(decoder, TYPE_U32, 0);
        reg is_tiny = compute_test(decoder, ROW_EQ_32, exponent, zero, false);

        value = compute_select(decoder, is_tiny, zero, value);
    }
    if (type == TYPE_F16)
        return compute_1(decoder, ROW_F32_FROM_F16, value);
    if (flushes)
        return compute_1(decoder, ROW_FLUSH_F32, value);
    return extend(decoder, type, value);
}

static reg
compute_comparison(struct decoder *decoder, struct comparison comparison, enum type type, reg a,
                   reg b)
{
    /* For floats, signed and unsigned integers; each narrow and then wide. */
    static const enum row_operation tests[][6] = {
        [TEST_EQ] = {ROW_EQ_F32, ROW_EQ_F64, ROW_EQ_32, ROW_EQ_64, ROW_EQ_32, ROW_EQ_64},
        [TEST_LT] = {ROW_LT_F32, ROW_LT_F64, ROW_LT_S32, ROW_LT_S64, ROW_LT_U32, ROW_LT_U64},
        [TEST_LE] = {ROW_LE_F32, ROW_LE_F64},
        [TEST_NE] = {ROW_NE_F32, ROW_NE_F64},
        [TEST_ORDERED] = {ROW_ORDERED_F32, ROW_ORDERED_F64},
    };
    size_t column = type_bits(type) == 64;

    if (!type_is_float(type))
        column += comparison.is_unsigned ? 4 : 2;
    a = comparable(decoder, type, comparison.flushes, a);
    b = comparable(decoder, type, comparison.flushes, b);
    if (comparison.swapped)
        return compute_test(decoder, tests[comparison.test][column], b, a, comparison.negated);
    return compute_test(decoder, tests[comparison.test][column], a, b, comparison.negated);
}

/*
 * Reads the operands of `set` or `setp`. The second result is that for the upper halves of a pair,
 * or else the opposite of the first; it is made only if it is wanted.
 */
static void
read_comparison(struct decoder *decoder, enum type type, size_t wanted, reg results[2])
{
    static const enum row_operation logic[] = {ROW_AND_PRED, ROW_OR_PRED, ROW_XOR_PRED};
    struct comparison comparison = take_comparison(decoder, type);
    int combination = take_choice(decoder, "and or xor");
    reg a = source(decoder, type);
    reg b = source(decoder, type);
    reg other = combination >= 0 ? source(decoder, TYPE_PRED) : NO_REGISTER;

    for (size_t i = 0; i < wanted; i++) {
        if (i == 1 && type_is_pair(type)) {
            a = compute_2(decoder, ROW_SHR_U32, a, number(decoder, TYPE_U32, 16));
            b = compute_2(decoder, ROW_SHR_U32, b, number(decoder, TYPE_U32, 16));
        } else if (i == 1) {
            comparison.negated = !comparison.negated;
        }
        results[i] = compute_comparison(decoder, comparison, type_element(type), a, b);
        if (combination >= 0)
            results[i] = compute_2(decoder, logic[combination], results[i], other);
    }
}

static void
decode_setp(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_PLAIN | TYPES_HALF);
    reg first = target(decoder, TYPE_PRED);
    reg second = second_target(decoder);
    reg results[2] = {0};

    (void)unused;
    read_comparison(decoder, type, second ? 2 : 1, results);
    if (second)
        assign(decoder, second, results[1]);
    assign(decoder, first, results[0]);
}

static void
decode_set(struct decoder *decoder, int unused)
{
    enum type to_type =
        expect_type(decoder, TYPES_INTEGER_32 | ONLY(U16) | ONLY(S16) | ONLY(F32) | TYPES_HALF);
    enum type type = expect_type(decoder, TYPES_PLAIN | TYPES_HALF);
    reg to = target(decoder, to_type);
    uint64_t truth = UINT32_MAX;
    reg results[2] = {0};

    (void)unused;
    if (type_is_float(to_type))
        truth = float_from_integer(type_element(to_type), false, 1, ROUND_NEAREST);
    read_comparison(decoder, type, type_is_pair(type) ? 2 : 1, results);

    reg yes = number(decoder, TYPE_U32, truth);
    reg no = number(decoder, TYPE_U32, 0);
    reg value = compute_select(decoder, results[0], yes, no);

    if (type_is_pair(type))
        value =
            compute_2(decoder, ROW_PACK_16, value, compute_select(decoder, results[1], yes, no));
    assign(decoder, to, value);
}

static void
decode_selp(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_PLAIN);
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg b = source(decoder, type);
    reg predicate = source(decoder, TYPE_PRED);

    (void)unused;
    assign(decoder, to, compute_select(decoder, predicate, a, b));
}

static void
decode_slct(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_PLAIN);
    enum type tested_type = expect_type(decoder, ONLY(S32) | ONLY(F32));
    struct comparison at_least = {.test = TEST_LT, .negated = true};
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg b = source(decoder, type);
    reg tested = source(decoder, tested_type);
    reg zero = number(decoder, TYPE_U32, 0);

    (void)unused;
    if (tested_type == TYPE_F32) {
        at_least = (struct comparison){.test = TEST_LE, .swapped = true};
        at_least.flushes = take_modifier(decoder, "ftz");
    }

    reg predicate = compute_comparison(decoder, at_least, tested_type, tested, zero);

    assign(decoder, to, compute_select(decoder, predicate, a, b));
}

static void
decode_cnot(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_BITS);
    reg to = target(decoder, type);
    reg a = source(decoder, type);
    reg zero = number(decoder, type, 0);
    reg one = number(decoder, type, 1);
    reg is_zero = compute_comparison(decoder, (struct comparison){.test = TEST_EQ}, type, a, zero);

    (void)unused;
    assign(decoder, to, compute_select(decoder, is_zero, one, zero));
}

/* Without its sign, each class of numbers is one range of bit patterns. */
static void
decode_testp(struct decoder *decoder, int unused)
{
    enum type type = expect_type(decoder, TYPES_FLOAT);
    bool is_double = type == TYPE_F64;
    uint64_t sign = float_sign(type);
    uint64_t normal = UINT64_C(1) << (is_double ? 52 : 23);
    uint64_t infinity = sign - normal;
    const uint64_t ranges[][2] = {
        {0, infinity},        {infinity, infinity + 1}, {0, infinity + 1},
        {infinity + 1, sign}, {normal, infinity},       {1, normal},
    };
    int class = expect_choice(decoder, "finite infinite number notanumber normal subnormal");
    reg to = target(decoder, TYPE_PRED);
    reg value = source(decoder, type);
    reg size = compute_2(decoder, is_double ? ROW_AND_64 : ROW_AND_32, value,
                         number(decoder, type, sign - 1));
    reg above = compute_2(decoder, is_double ? ROW_SUB_64 : ROW_SUB_32, size,
                          number(decoder, type, ranges[class][0]));
    reg length = number(decoder, type, ranges[class][1] - ranges[class][0]);
    reg result = compute_test(decoder, is_double ? ROW_LT_U64 : ROW_LT_U32, above, length, false);

    (void)unused;
    if (ranges[class][0] == normal) {
        /* PTX counts zero as a normal number. */
        reg zero = number(decoder, type, 0);
        reg is_zero = compute_test(decoder, is_double ? ROW_EQ_64 : ROW_EQ_32, size, zero, false);

        result = compute_2(decoder, ROW_OR_PRED, result, is_zero);
    }
    assign(decoder, to, result);
}

const struct opcode compare_opcodes[] = {
    {"setp", decode_setp, 0}, {"selp", decode_selp, 0}, {"set", decode_set, 0},
    {"slct", decode_slct, 0}, {"cnot", decode_cnot, 0}, {"testp", decode_testp, 0},
    {NULL, NULL, 0},
};
