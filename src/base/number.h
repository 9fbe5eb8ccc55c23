/* SPDX-License-Identifier: MIT */
/* Numbers in options, specs and files. Unlike strtod(), these do not depend on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These return what follows the number, or NULL if there is none or it is too large. */
const char *dls_parse_digits(const char *text, unsigned base, uint64_t most, uint64_t *number);
/* Decimal, or hexadecimal after 0x. */
const char *dls_parse_whole(const char *text, uint64_t most, uint64_t *number);
/* Without a sign; a fraction and an exponent are optional. */
const char *dls_parse_decimal(const char *text, double *number);
