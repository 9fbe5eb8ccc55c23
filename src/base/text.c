/* SPDX-License-Identifier: MIT */
#include "text.h"

#include <stdlib.h>
#include <string.h>

static bool DLS_PRINTF(3, 0)
    format_list(char *to, size_t size, const char *format, va_list arguments)
{
    int length = vsnprintf(to, size, format, arguments);

    return length >= 0 && (size_t)length < size;
}

bool
dls_format(char *to, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    bool fits = format_list(to, size, format, arguments);
    va_end(arguments);
    return fits;
}

bool
dls_append(char *to, size_t size, const char *format, ...)
{
    size_t used = strlen(to);
    va_list arguments;

    va_start(arguments, format);
    bool fits = format_list(to + used, size - used, format, arguments);
    va_end(arguments);
    return fits;
}

bool
dls_because(char reason[DLS_REASON_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_list(reason, DLS_REASON_MAX, format, arguments);
    va_end(arguments);
    return false;
}

char *
dls_copy_text(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = malloc(size);

    return copy ? memcpy(copy, text, size) : NULL;
}

char *
dls_trim(char *text)
{
    static const char space[] = " \t\r\n";
    size_t length = strlen(text);

    while (length > 0 && strchr(space, text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, space);
}

const char *
dls_base_name(const char *path)
{
    const char *name = path + strlen(path);

    while (name > path && !strchr(DLS_SEPARATORS, name[-1]))
        name--;
    return name;
}

int
dls_find_word(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (words[i] && strcmp(text, words[i]) == 0)
            return (int)i;
    return -1;
}

/* Unlike tolower(), this does not depend on the locale. */
static int
lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool
dls_same_keyword(const char *text, const char *keyword)
{
    while (*text && lower_case(*text) == lower_case(*keyword)) {
        text++;
        keyword++;
    }
    return !*text && !*keyword;
}

int
dls_find_keyword(const char *text, const char *const *keywords, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keywords[i] && dls_same_keyword(text, keywords[i]))
            return (int)i;
    return -1;
}

/* The length of the UTF-8 character at `at`, or 0 if there is none. */
static size_t
decode_utf8(const unsigned char *at, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at < 0x80   ? 1
                    : *at < 0xc0 ? 0
                    : *at < 0xe0 ? 2
                    : *at < 0xf0 ? 3
                    : *at < 0xf8 ? 4
                                 : 0;

    *code = length > 1 ? *at & (0x7fU >> length) : *at;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    return *code < least[length] || *code > 0x10ffff || (*code & ~0x7ffU) == 0xd800 ? 0 : length;
}

/* C0 and C1 controls, and the marks that break a line or reorder the text around them. */
static bool
is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

const char *
dls_escape(char *to, size_t size, const char *text, enum dls_escape style)
{
    bool json = style == DLS_FOR_JSON;
    size_t used = 0;

    while (*text && used + sizeof("\\u0000") <= size) {
        uint32_t code;
        size_t length = decode_utf8((const unsigned char *)text, &code);

        if (length == 0) {
            /* JSON has no way to say "byte", so there it reads as the terminal's form. */
            used += (size_t)snprintf(to + used, size - used, json ? "\\\\x%02x" : "\\x%02x",
                                     (unsigned char)*text++);
            continue;
        }
        if (is_control(code)) {
            used += (size_t)snprintf(to + used, size - used,
                                     json || code > 0x7f ? "\\u%04x" : "\\x%02x", (unsigned)code);
        } else {
            if (json && (code == '"' || code == '\\'))
                to[used++] = '\\';
            memcpy(to + used, text, length);
            used += length;
        }
        text += length;
    }
    to[used] = '\0';
    return to;
}
