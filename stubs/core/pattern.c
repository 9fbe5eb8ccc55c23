#include "pattern.h"

#include <string.h>

/* Returns what follows the pattern's first element if that matches `byte`, or else NULL. */
static const char *
match_one(const char *pattern, char byte)
{
    const char *end = pattern[0] == '[' && pattern[1] ? strchr(pattern + 2, ']') : NULL;

    if (!end)
        return *pattern == '?' || *pattern == byte ? pattern + 1 : NULL;

    bool negates = pattern[1] == '!';
    bool is_member = false;

    for (const char *at = pattern + 1 + negates; at < end; at++) {
        char first = *at;

        if (at[1] == '-' && at + 2 < end)
            at += 2;
        is_member |= byte >= first && byte <= *at;
    }
    return is_member != negates ? end + 1 : NULL;
}

bool
dlf_glob_matches(const char *pattern, const char *text)
{
    /* Only the last star is ever tried again, so the time is never exponential. */
    const char *after_star = NULL;
    const char *retry = NULL;

    while (*text) {
        const char *rest = match_one(pattern, *text);

        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (rest) {
            pattern = rest;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
