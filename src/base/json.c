/* SPDX-License-Identifier: MIT */
#include "json.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

#define NUMBER_MAX 32

/* Returns where `size` more bytes and a terminator can be written, or NULL. */
static char *
json_reserve(struct dls_json *json, size_t size)
{
    size_t needed = json->length + size + 1;

    if (!json->failed && needed > json->capacity) {
        size_t capacity = 2 * needed + 256;
        char *grown = realloc(json->text, capacity);

        if (grown) {
            json->text = grown;
            json->capacity = capacity;
        }
        json->failed = !grown;
    }
    return json->failed ? NULL : json->text + json->length;
}

static void
json_add(struct dls_json *json, const char *text)
{
    size_t size = strlen(text);
    char *end = json_reserve(json, size);

    if (end) {
        memcpy(end, text, size + 1);
        json->length += size;
    }
}

static void
json_add_quoted(struct dls_json *json, const char *text)
{
    size_t room = DLS_ESCAPED(strlen(text));

    json_add(json, "\"");

    char *end = json_reserve(json, room);

    if (end)
        json->length += strlen(dls_escape(end, room, text, DLS_FOR_JSON));
    json_add(json, "\"");
}

static void
json_start_line(struct dls_json *json)
{
    json_add(json, "\n");
    for (unsigned i = 0; i < json->depth; i++)
        json_add(json, "  ");
}

static void
json_start_value(struct dls_json *json, const char *key)
{
    if (json->follows_value)
        json_add(json, ",");
    if (json->depth > 0 && json->depth <= json->lines)
        json_start_line(json);
    else if (json->follows_value)
        json_add(json, " ");
    if (key) {
        json_add_quoted(json, key);
        json_add(json, ": ");
    }
    json->follows_value = true;
}

static void
json_add_word(struct dls_json *json, const char *key, const char *word)
{
    json_start_value(json, key);
    json_add(json, word);
}

void
dls_json_open(struct dls_json *json, const char *key, char bracket)
{
    json_add_word(json, key, (char[]){bracket, '\0'});
    json->depth++;
    json->follows_value = false;
}

void
dls_json_close(struct dls_json *json, char bracket)
{
    json->depth--;
    if (json->follows_value && json->depth < json->lines)
        json_start_line(json);
    json_add(json, (char[]){bracket, '\0'});
    json->follows_value = true;
}

void
dls_json_string(struct dls_json *json, const char *key, const char *text)
{
    json_start_value(json, key);
    if (text)
        json_add_quoted(json, text);
    else
        json_add(json, "null");
}

void
dls_json_bool(struct dls_json *json, const char *key, bool value)
{
    json_add_word(json, key, value ? "true" : "false");
}

void
dls_json_signed(struct dls_json *json, const char *key, int64_t value)
{
    char number[NUMBER_MAX];

    dls_format(number, sizeof(number), "%" PRId64, value);
    json_add_word(json, key, number);
}

void
dls_json_unsigned(struct dls_json *json, const char *key, uint64_t value)
{
    char number[NUMBER_MAX];

    dls_format(number, sizeof(number), "%" PRIu64, value);
    json_add_word(json, key, number);
}

void
dls_json_real(struct dls_json *json, const char *key, double value)
{
    char local[NUMBER_MAX], number[NUMBER_MAX];

    dls_format(local, sizeof(local), "%.9g", value);

    /* The locale's decimal point may take several bytes. */
    size_t whole = strspn(local, "-+e0123456789");
    const char *fraction = local + whole + strcspn(local + whole, "0123456789");

    dls_format(number, sizeof(number), "%.*s%s%s", (int)whole, local, *fraction ? "." : "",
               fraction);
    json_add_word(json, key, value >= -DBL_MAX && value <= DBL_MAX ? number : "null");
}

void
dls_json_thousandths(struct dls_json *json, const char *key, uint64_t value)
{
    char number[NUMBER_MAX];

    dls_format(number, sizeof(number), "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
    json_add_word(json, key, number);
}

void
dls_json_free(struct dls_json *json)
{
    free(json->text);
    *json = (struct dls_json){0};
}
