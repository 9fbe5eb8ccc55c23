#include "allow.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "formats/abridge.h"
#include "formats/text_file.h"
#include "frames.h"
#include "pattern.h"

#define FILE_MAX ((size_t)1 << 20)

/* ---- Reading entries ---- */

struct dlf_allow_entry *
dlf_allow_find(struct dlf_allow_list *list, const struct dlf_allow_entry *entry)
{
    for (unsigned i = 0; i < list->count && i < DLF_ALLOW_ENTRIES; i++)
        if (list->entries[i].id == entry->id &&
            strncmp(list->entries[i].pattern, entry->pattern, DLF_PATTERN_MAX) == 0)
            return &list->entries[i];
    return NULL;
}

bool
dlf_allow_copy(struct dlf_allow_list *list, const struct dlf_allow_entry *entry)
{
    unsigned count = list->count;

    if (dlf_allow_find(list, entry))
        return true;
    if (count >= DLF_ALLOW_ENTRIES)
        return false;
    list->entries[count].id = entry->id;
    list->entries[count].has_matched = false;
    memcpy(list->entries[count].pattern, entry->pattern, DLF_PATTERN_MAX);
    list->count++;
    return true;
}

bool
dlf_allow_add(struct dlf_allow_list *list, const char *text, char reason[DLS_REASON_MAX])
{
    struct dlf_allow_entry entry = {0};
    char copy[DLS_REASON_MAX];
    bool fits = dls_format(copy, sizeof(copy), "%s", text);
    char *colon = strchr(copy, ':');

    if (colon) {
        *colon = '\0';
        fits &= dls_format(entry.pattern, DLF_PATTERN_MAX, "%s", dls_trim(colon + 1));
    }
    if (!dls_find_message(dls_trim(copy), &entry.id))
        return dls_because(reason,
                           "no message has the ID \"%.200s\"; use one from docs/messages.md, such "
                           "as race, or race:PATTERN",
                           dls_trim(copy));
    if (!fits)
        return dls_because(reason, "the pattern is over the limit of %d bytes; shorten it",
                           DLF_PATTERN_MAX - 1);
    if (colon && !entry.pattern[0])
        return dls_because(reason, "\"%.200s\" has no pattern; name a file or a function", text);
    if (!dlf_allow_copy(list, &entry))
        return dls_because(reason, "there are over %d entries; cover several with one pattern",
                           DLF_ALLOW_ENTRIES);
    return true;
}

/* A line may be pasted as the closing report prints it: after --allow, and in quotes. */
static char *
entry_in(char *line)
{
    static const char option[] = "--allow";

    for (char *at = line; (at = strchr(at, '#')); at++)
        if (at == line || at[-1] == ' ' || at[-1] == '\t')
            *at = '\0';
    if (strncmp(line, option, strlen(option)) == 0)
        line += strlen(option) + (line[strlen(option)] == '=');
    line = dls_trim(line);

    size_t length = strlen(line);

    if (length < 2 || !strchr("'\"", line[0]) || line[length - 1] != line[0])
        return line;
    line[length - 1] = '\0';
    return line + 1;
}

static bool
add_lines(struct dlf_allow_list *list, const char *path, char *text, char reason[DLS_REASON_MAX])
{
    char why[DLS_REASON_MAX];

    for (size_t number = 1; *text; number++) {
        const char *entry = entry_in(text_next_line(&text));

        if (*entry && !dlf_allow_add(list, entry, why))
            return dls_because(reason, "%s, line %zu: %s", ABRIDGED_PATH(path), number, why);
    }
    return true;
}

bool
dlf_allow_add_file(struct dlf_allow_list *list, const char *path, char reason[DLS_REASON_MAX])
{
    unsigned before = list->count;
    size_t size;
    char *bytes = dls_read_file(path, FILE_MAX, &size, reason);

    if (!bytes)
        return false;

    char *text = text_decode(bytes, size);
    bool sound = text ? add_lines(list, path, text, reason)
                      : dls_because(reason, "%s is not a text file; write an entry on each line",
                                    ABRIDGED_PATH(path));

    if (!sound)
        list->count = before;
    free(text);
    free(bytes);
    return sound;
}

/* ---- Matching ---- */

/* Whether the pattern matches all of `name`, or all that follows one of `separators` in it. */
static bool
matches_end(const char *pattern, const char *name, const char *separators)
{
    while (*name && !dlf_glob_matches(pattern, name)) {
        name += strcspn(name, separators);
        name += strspn(name, separators);
    }
    return *name;
}

static bool
matches_frame(const char *pattern, const struct dlf_frame *frame)
{
    char place[DLF_FILE_MAX + 16];

    if (strncmp(pattern, "./", 2) == 0)
        pattern += 2;
    dls_format(place, sizeof(place), "%s:%" PRIu32, frame->file, frame->line);
    return matches_end(pattern, frame->function, ":") ||
           matches_end(pattern, frame->file, DLS_SEPARATORS) ||
           (strchr(pattern, ':') && matches_end(pattern, place, DLS_SEPARATORS));
}

static bool
matches_stack(const char *pattern, const char *frames)
{
    for (struct dlf_frame frame; dlf_next_frame(&frames, &frame);)
        if (matches_frame(pattern, &frame))
            return true;
    return false;
}

static size_t
count_matching_sides(const char *pattern, const char *stacks)
{
    size_t count = 0;

    for (struct dlf_heading heading; stacks && dlf_next_stack(&stacks, &heading);)
        count += heading.is_side && matches_stack(pattern, stacks);
    return count;
}

bool
dlf_allow_accepts(struct dlf_allow_list *list, enum dls_message id, const char *stacks)
{
    bool accepts = false;

    for (unsigned i = 0; i < list->count && i < DLF_ALLOW_ENTRIES; i++) {
        struct dlf_allow_entry *entry = &list->entries[i];

        if (entry->id == id &&
            (!entry->pattern[0] || count_matching_sides(entry->pattern, stacks))) {
            entry->has_matched = true;
            accepts = true;
        }
    }
    return accepts;
}

bool
dlf_allow_names(const struct dlf_allow_list *list, enum dls_message id, const char *frames)
{
    for (unsigned i = 0; i < list->count && i < DLF_ALLOW_ENTRIES; i++)
        if (list->entries[i].id == id && matches_stack(list->entries[i].pattern, frames))
            return true;
    return false;
}

/* ---- Suggesting ---- */

/* From the most lasting to the narrowest. */
enum pattern_kind {
    BY_FUNCTION,
    BY_LINE
};

static void
write_pattern(const struct dlf_frame *frame, enum pattern_kind kind, char pattern[DLF_PATTERN_MAX])
{
    const char *file = dls_base_name(frame->file);

    if (kind == BY_FUNCTION)
        dls_format(pattern, DLF_PATTERN_MAX, "%s", frame->function);
    else if (frame->line)
        dls_format(pattern, DLF_PATTERN_MAX, "%s:%" PRIu32, file, frame->line);
    else
        dls_format(pattern, DLF_PATTERN_MAX, "%s", file);
    for (char *at = pattern; *at; at++)
        if (strchr(" !\"#$%&'()*;<>[\\]^`{|}", *at))
            *at = '?';
}

/* A function that is on two sides, as main() often is, would accept much else in time. */
static bool
is_too_wide(const char *function, const char *stacks)
{
    return !function[0] || strcmp(function, "main") == 0 || strchr(function, '?') ||
           count_matching_sides(function, stacks) > 1;
}

static bool
find_pattern(const char *stacks, enum pattern_kind kind, const char *const *others, size_t count,
             char pattern[DLF_PATTERN_MAX])
{
    struct dlf_heading heading;
    struct dlf_frame frame;

    for (const char *at = stacks; dlf_next_stack(&at, &heading);) {
        size_t other = 0;

        if (!heading.is_side || !dlf_nearest_frame(at, &frame))
            continue;
        write_pattern(&frame, kind, pattern);
        if (kind == BY_FUNCTION && is_too_wide(pattern, stacks))
            continue;
        while (other < count && !count_matching_sides(pattern, others[other]))
            other++;
        if (other == count)
            return true;
    }
    return false;
}

void
dlf_allow_suggest(enum dls_message id, const char *stacks, const char *const *others, size_t count,
                  char entry[DLF_ENTRY_MAX])
{
    char pattern[DLF_PATTERN_MAX];

    dls_format(entry, DLF_ENTRY_MAX, "%s", dls_messages[id].id);
    if (find_pattern(stacks, BY_FUNCTION, others, count, pattern) ||
        find_pattern(stacks, BY_LINE, others, count, pattern) ||
        find_pattern(stacks, BY_LINE, NULL, 0, pattern))
        dls_append(entry, DLF_ENTRY_MAX, ":%s", pattern);
}
