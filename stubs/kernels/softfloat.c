/*
 * Each operation unpacks its operands into whole numbers times powers of two, works in 128 bits,
 * and rounds once. Where bits must be dropped on the way, the lowest bit that is kept is set in
 * their place. It lies far below the place of rounding, so it only breaks what would look like a
 * tie or an exact result.
 */
#include "softfloat.h"

#include <assert.h>
#include <math.h>

__extension__ typedef unsigned __int128 wide;

enum {
    WORKING_BITS = 126 /* which leaves room for a carry */
};

struct format {
    int fraction_bits;
    int least_exponent; /* of the smallest subnormal */
    uint64_t infinity;
};

/* Unless it is infinite or no number, its size is digits * 2^exponent. */
struct number {
    wide digits;
    int exponent;
    bool negative;
    bool infinite;
    bool nan;
};

static const struct number not_a_number = {.nan = true};

static const struct format *
format_of(enum type type)
{
    static const struct format formats[] = {
        [TYPE_F16] = {10, -24, 0x7c00},
        [TYPE_BF16] = {7, -133, 0x7f80},
        [TYPE_F32] = {23, -149, 0x7f800000},
        [TYPE_F64] = {52, -1074, UINT64_C(0x7ff0000000000000)},
    };

    assert(formats[type].infinity != 0);
    return &formats[type];
}

uint64_t
float_nan(enum type type)
{
    if (type == TYPE_F64)
        return UINT64_C(0xfff8000000000000);
    return float_sign(type) - 1;
}

bool
float_is_nan(enum type type, uint64_t a)
{
    return (a & (float_sign(type) - 1)) > format_of(type)->infinity;
}

uint64_t
float_flush(enum type type, uint64_t a)
{
    if ((a & format_of(type)->infinity) == 0)
        return a & float_sign(type);
    return a;
}

static int
bit_length(wide digits)
{
    uint64_t high = (uint64_t)(digits >> 64);

    assert(digits != 0);
    if (high)
        return 128 - __builtin_clzll(high);
    return 64 - __builtin_clzll((uint64_t)digits);
}

static bool
is_zero(struct number x)
{
    return !x.infinite && !x.nan && x.digits == 0;
}

static inline struct number
unpack(enum type type, uint64_t bits)
{
    const struct format *format = format_of(type);
    uint64_t size = bits & (float_sign(type) - 1);
    uint64_t hidden = UINT64_C(1) << format->fraction_bits;
    struct number x = {
        .digits = size & (hidden - 1),
        .exponent = format->least_exponent,
        .negative = bits & float_sign(type),
        .infinite = size == format->infinity,
        .nan = size > format->infinity,
    };

    if (size >= hidden) {
        x.digits |= hidden;
        x.exponent += (int)(size >> format->fraction_bits) - 1;
    }
    return x;
}

static wide
shift_right_sticky(wide digits, int count)
{
    if (count >= 128)
        return digits != 0;

    wide kept = digits >> count;

    return kept | (kept << count != digits);
}

static inline uint64_t
pack(enum type type, struct number x, enum rounding rounding)
{
    const struct format *format = format_of(type);
    uint64_t sign = x.negative ? float_sign(type) : 0;
    bool flushes = rounding & ROUND_AND_FLUSH;

    rounding %= ROUND_AND_FLUSH;
    if (x.nan)
        return float_nan(type);
    if (x.infinite)
        return sign | format->infinity;
    if (x.digits == 0)
        return sign;

    /* This is the exponent of the result's last place. Two more bits decide the rounding. */
    int last = x.exponent + bit_length(x.digits) - 1 - format->fraction_bits;

    if (last < format->least_exponent && !flushes)
        last = format->least_exponent;

    int excess = last - 2 - x.exponent;
    uint64_t digits;

    if (excess > 0)
        digits = (uint64_t)shift_right_sticky(x.digits, excess);
    else
        digits = (uint64_t)(x.digits << -excess);

    bool outward = rounding == (x.negative ? ROUND_DOWN : ROUND_UP);

    if (rounding == ROUND_NEAREST)
        digits += 1 + (digits >> 2 & 1);
    else if (outward)
        digits += 3;
    digits >>= 2;
    if (last < format->least_exponent) {
        uint64_t least_normal = UINT64_C(1) << format->fraction_bits;
        bool reaches_normal = last + 1 == format->least_exponent && digits == 2 * least_normal;

        return reaches_normal ? sign | least_normal : sign;
    }

    /* The hidden bit, and any carry out of the fraction, add themselves to the exponent. */
    wide size = ((wide)(last - format->least_exponent) << format->fraction_bits) + digits;

    if (size < format->infinity)
        return sign | (uint64_t)size;
    if (rounding == ROUND_NEAREST || outward)
        return sign | format->infinity;
    return sign | (format->infinity - 1);
}

static inline struct number
normalize(struct number x)
{
    int shift = WORKING_BITS - bit_length(x.digits);

    assert(shift >= 0);
    x.digits <<= shift;
    x.exponent -= shift;
    return x;
}

static inline struct number
add(struct number x, struct number y, enum rounding rounding)
{
    bool opposite = x.negative != y.negative;
    struct number cancelled = {.negative = rounding % ROUND_AND_FLUSH == ROUND_DOWN};

    if (x.nan || y.nan || (x.infinite && y.infinite && opposite))
        return not_a_number;
    if (is_zero(x) && is_zero(y) && opposite)
        return cancelled;
    if (x.infinite || is_zero(y))
        return x;
    if (y.infinite || is_zero(x))
        return y;

    x = normalize(x);
    y = normalize(y);
    if (y.exponent > x.exponent || (y.exponent == x.exponent && y.digits > x.digits)) {
        struct number larger = y;

        y = x;
        x = larger;
    }
    y.digits = shift_right_sticky(y.digits, x.exponent - y.exponent);
    if (opposite)
        x.digits -= y.digits;
    else
        x.digits += y.digits;
    return x.digits == 0 ? cancelled : x;
}

static inline struct number
multiply(struct number x, struct number y)
{
    if (x.nan || y.nan || (x.infinite && is_zero(y)) || (y.infinite && is_zero(x)))
        return not_a_number;
    return (struct number){
        .digits = x.digits * y.digits,
        .exponent = x.exponent + y.exponent,
        .negative = x.negative != y.negative,
        .infinite = x.infinite || y.infinite,
    };
}

uint64_t
float_add(enum type type, uint64_t a, uint64_t b, enum rounding rounding)
{
    return pack(type, add(unpack(type, a), unpack(type, b), rounding), rounding);
}

uint64_t
float_multiply(enum type type, uint64_t a, uint64_t b, enum rounding rounding)
{
    return pack(type, multiply(unpack(type, a), unpack(type, b)), rounding);
}

uint64_t
float_fma(enum type type, uint64_t a, uint64_t b, uint64_t c, enum rounding rounding)
{
    struct number product = multiply(unpack(type, a), unpack(type, b));

    return pack(type, add(product, unpack(type, c), rounding), rounding);
}

uint64_t
float_divide(enum type type, uint64_t a, uint64_t b, enum rounding rounding)
{
    struct number x = unpack(type, a);
    struct number y = unpack(type, b);
    struct number quotient = {.negative = x.negative != y.negative};

    if (x.nan || y.nan || (x.infinite && y.infinite) || (is_zero(x) && is_zero(y)))
        return float_nan(type);
    if (x.infinite || is_zero(y)) {
        quotient.infinite = true;
    } else if (!y.infinite && !is_zero(x)) {
        x = normalize(x);
        quotient.digits = x.digits / y.digits;
        quotient.digits |= quotient.digits * y.digits != x.digits;
        quotient.exponent = x.exponent - y.exponent;
    }
    return pack(type, quotient, rounding);
}

uint64_t
float_sqrt(enum type type, uint64_t a, enum rounding rounding)
{
    struct number x = unpack(type, a);

    if (x.negative && !is_zero(x))
        return float_nan(type);
    if (x.nan || x.infinite || is_zero(x))
        return pack(type, x, rounding);

    x = normalize(x);
    if (x.exponent % 2 != 0) {
        x.digits >>= 1;
        x.exponent++;
    }

    /* One step of Newton's method from a double's estimate is exact, or one too high. */
    wide root = (uint64_t)sqrt((double)x.digits);

    root = (root + x.digits / root) / 2;
    if (root * root > x.digits)
        root--;
    x.digits = root | (root * root != x.digits);
    x.exponent /= 2;
    return pack(type, x, rounding);
}

uint64_t
float_convert(enum type to, enum type from, uint64_t a, enum rounding rounding)
{
    return pack(to, unpack(from, a), rounding);
}

uint64_t
float_from_integer(enum type to, bool negative, uint64_t size, enum rounding rounding)
{
    return pack(to, (struct number){.digits = size, .negative = negative}, rounding);
}

double
float_value(enum type type, uint64_t a)
{
    if (type == TYPE_F32)
        return float_of_bits((uint32_t)a);
    if (type != TYPE_F64)
        a = float_convert(TYPE_F64, type, a, ROUND_NEAREST);
    return double_of_bits(a);
}
