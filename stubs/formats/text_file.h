/* Files of lines, which read the same however an editor saved them. */
#pragma once

#include <stddef.h>

/*
 * `bytes` has a zero after its `size` bytes. Returns UTF-8 for the caller to free, or NULL if they
 * are not text or there is no memory.
 */
char *text_decode(const char *bytes, size_t size);
/* Ends the line at `*at` in place, and moves on to the next. Returns it without white space. */
char *text_next_line(char **at);
