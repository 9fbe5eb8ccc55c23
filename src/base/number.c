/* SPDX-License-Identifier: MIT */
#include "number.h"

#include <float.h>
#include <string.h>

static unsigned
digit_value(char digit)
{
    unsigned lower = (unsigned char)digit | 0x20U;

    return digit >= '0' && digit <= '9'   ? (unsigned)(digit - '0')
           : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10
                                          : 16;
}

const char *
dls_parse_digits(const char *text, unsigned base, uint64_t most, uint64_t *number)
{
    const char *at = text;
    uint64_t value = 0;

    for (unsigned digit; (digit = digit_value(*at)) < base; at++) {
        if (digit > most || value > (most - digit) / base)
            return NULL;
        value = value * base + digit;
    }
    *number = value;
    return at > text ? at : NULL;
}

const char *
dls_parse_whole(const char *text, uint64_t most, uint64_t *number)
{
    bool hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');

    return dls_parse_digits(text + (hexadecimal ? 2 : 0), hexadecimal ? 16 : 10, most, number);
}

const char *
dls_parse_decimal(const char *text, double *number)
{
    double value = 0, divisor = 1;
    bool in_fraction = false, any = false;
    uint64_t exponent = 0;

    for (; digit_value(*text) < 10 || (*text == '.' && !in_fraction); text++) {
        if (*text == '.') {
            in_fraction = true;
            continue;
        }
        value = value * 10 + digit_value(*text);
        divisor *= in_fraction ? 10 : 1;
        any = true;
    }
    if (*text == 'e' || *text == 'E') {
        bool negative = text[1] == '-';

        text = dls_parse_digits(text + 1 + (negative || text[1] == '+'), 10, 300, &exponent);
        while (exponent--)
            *(negative ? &divisor : &value) *= 10;
    }
    *number = value / divisor;
    return any && *number <= DBL_MAX ? text : NULL;
}
