/* SPDX-License-Identifier: MIT */
/* Small text helpers. */
#pragma once

#include <stdarg.h>

#include "platform.h"

/* The most bytes that a variable of options, such as DLASHIM_FAKE, may hold. */
#define DLS_OPTIONS_MAX 65536

/* Always terminates. Returns false if the text did not fit. */
bool dls_format(char *to, size_t size, const char *format, ...) DLS_PRINTF(3, 4);
bool dls_append(char *to, size_t size, const char *format, ...) DLS_PRINTF(3, 4);
/* Writes why something failed, and returns false for the caller to pass on. */
bool dls_because(char reason[DLS_REASON_MAX], const char *format, ...) DLS_PRINTF(2, 3);

/* The caller frees the copy. */
char *dls_copy_text(const char *text);
/* Cuts white space off the end, and returns the start of what is left. */
char *dls_trim(char *text);
const char *dls_base_name(const char *path);
/* The index of `text` in `words`, or -1. NULL entries match nothing. */
int dls_find_word(const char *text, const char *const *words, size_t count);
/* Like the above, for words that people type, and so in any case of ASCII's letters. */
bool dls_same_keyword(const char *text, const char *keyword);
int dls_find_keyword(const char *text, const char *const *keywords, size_t count);

enum dls_escape {
    DLS_FOR_TERMINAL,
    DLS_FOR_JSON
};

/* Room for the escaped form of this many bytes. */
#define DLS_ESCAPED(size) (6 * (size) + 8)

/*
 * Copies text from a file or a user, so that it stays text: control characters and bytes that are
 * not UTF-8 are spelled out. Cuts between characters if it must. Returns `to`.
 */
const char *dls_escape(char *to, size_t size, const char *text, enum dls_escape style);
