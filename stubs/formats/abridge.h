/* Fitting a long path, name or foreign message into one of ours, whose room is limited. */
#pragma once

#include <stddef.h>

/*
 * Returns `text` if it has fewer than `size` bytes. Otherwise returns `to`, which then holds its
 * start, "..." and its end. The end gets more of the room, since that is the part that tells.
 */
const char *abridge(char *to, size_t size, const char *text);

/* The result lives to the end of the enclosing block. */
#define ABRIDGED(text, size) abridge((char[size]){0}, size, text)
#define ABRIDGED_PATH(path) ABRIDGED(path, 240)
