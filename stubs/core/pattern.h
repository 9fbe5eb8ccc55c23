/* Windows has no fnmatch(), and a pattern must mean the same on every platform. */
#pragma once

#include <stdbool.h>

/* `*` is any text, `?` any byte, and `[a-z]` or `[!a-z]` one of a set. Nothing else is special. */
bool dlf_glob_matches(const char *pattern, const char *text);
