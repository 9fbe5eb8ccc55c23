/* SPDX-License-Identifier: MIT */
#include "message.h"

#include <string.h>

#include "text.h"

const struct dls_message_facts dls_messages[DLS_MESSAGE_COUNT] = {
#define MESSAGE(name, id, group, level, status, cause, cure)                                       \
    {id, DLS_GROUP_##group, DLASHIM_LOG_##level, (cudlaStatus)(status)},
#include "messages.def"
#undef MESSAGE
};

bool
dls_find_message(const char *id, enum dls_message *message)
{
    for (enum dls_message each = 0; each < DLS_MESSAGE_COUNT; each++) {
        if (dls_same_keyword(id, dls_messages[each].id)) {
            *message = each;
            return true;
        }
    }
    return false;
}

static const char *const level_names[] = {"off", "error", "warning", "note", "info", "debug"};

bool
dls_parse_log_level(const char *text, dlashim_log_level *level)
{
    *level = DLASHIM_LOG_NOTE;
    if (!text || dls_same_keyword(text, "warn"))
        return true;

    int found = dls_find_keyword(text, level_names, DLS_COUNT(level_names));

    if (found >= 0)
        *level = (dlashim_log_level)found;
    return found >= 0;
}

bool
dls_parse_check_mode(const char *text, dlashim_check_mode *mode)
{
    static const char *const words[] = {"off", "warn", "strict", "abort"};

    *mode = DLASHIM_CHECK_WARN;
    if (!text || dls_same_keyword(text, "warning"))
        return true;

    int found = dls_find_keyword(text, words, DLS_COUNT(words));

    if (found >= 0)
        *mode = (dlashim_check_mode)found;
    return found >= 0;
}

const char *
dls_level_name(dlashim_log_level level)
{
    return level_names[level];
}

static const char *
line_after(const char *line)
{
    const char *end = strchr(line, '\n');

    return end ? end + 1 : "";
}

static void
append_frame(char *to, size_t size, const char *function)
{
    int function_length = (int)strcspn(function, "\t\n");
    const char *file = function + function_length + (function[function_length] == '\t');
    int file_length = (int)strcspn(file, "\t\n");
    const char *line = file + file_length + (file[file_length] == '\t');

    dls_append(to, size, "        %.*s%s%.*s%.*s\n", function_length, function,
               function_length ? " at " : "", file_length, file, (int)strcspn(line, "\n"), line);
}

void
dls_append_stacks(char *to, size_t size, const char *stacks)
{
    for (const char *line = stacks; line && *line; line = line_after(line)) {
        if (*line == DLS_TAG_SIDE || *line == DLS_TAG_CONTEXT)
            dls_append(to, size, "    %.*s\n", (int)strcspn(line + 1, "\n"), line + 1);
        else
            append_frame(to, size, line + 1);
    }
}

/* This is one step of the hash FNV-1a. */
static uint64_t
hash_byte(uint64_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * UINT64_C(0x100000001b3);
}

static uint64_t
hash_text(uint64_t hash, const char *text)
{
    while (*text)
        hash = hash_byte(hash, *text++);
    return hash;
}

uint64_t
dls_problem_key(const struct dls_report *report, const char *place)
{
    uint64_t hash = hash_byte(UINT64_C(0xcbf29ce484222325), (char)report->level);
    bool quoted = false;
    char previous = ' ';

    hash = hash_text(hash, report->id);
    hash = hash_text(hash, place);
    for (const char *line = report->stacks; line && *line; line = line_after(line))
        for (const char *at = line; *line == DLS_TAG_NEAREST && *at && *at != '\n'; at++)
            hash = hash_byte(hash, *at);
    for (const char *at = report->text; *at;) {
        bool starts_number = *at >= '0' && *at <= '9' && strchr(" ([", previous);

        previous = *at;
        quoted ^= *at == '"';
        if (starts_number && !quoted)
            at += strspn(at, "0123456789abcdefABCDEFx");
        else
            hash = hash_byte(hash, *at++);
    }
    return hash | 1;
}
