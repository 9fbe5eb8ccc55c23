/* SPDX-License-Identifier: MIT */
/*
 * The one JSON writer. Start from a struct of zeros, write values in order, and use `text` unless
 * `failed` is set. In an array or at the top, the `key` of a value is NULL.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dls_json {
    unsigned lines; /* values that are nested no deeper than this each start a line */

    char *text;  /* owned, until dls_json_free(); always terminated */
    bool failed; /* memory ran out */

    size_t length, capacity;
    unsigned depth;
    bool follows_value;
};

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void dls_json_open(struct dls_json *json, const char *key, char bracket);
void dls_json_close(struct dls_json *json, char bracket);

/* Takes any bytes, and escapes them. NULL gives null. */
void dls_json_string(struct dls_json *json, const char *key, const char *text);
void dls_json_bool(struct dls_json *json, const char *key, bool value);
void dls_json_signed(struct dls_json *json, const char *key, int64_t value);
void dls_json_unsigned(struct dls_json *json, const char *key, uint64_t value);
/* As "%.9g" does in the C locale. What is not finite gives null. */
void dls_json_real(struct dls_json *json, const char *key, double value);
/* Writes `value` / 1000 with a decimal point, which "%f" would take from the locale. */
void dls_json_thousandths(struct dls_json *json, const char *key, uint64_t value);

void dls_json_free(struct dls_json *json);
