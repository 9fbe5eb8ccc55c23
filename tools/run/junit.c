/*
 * The findings as JUnit XML, in the form that GitLab, Jenkins and GitHub's actions read. Each
 * finding is a test that has failed, and one more test stands for the program itself.
 */
#include "reports.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "core/frames.h"

/* XML has no way to hold U+FFFE and U+FFFF, which are otherwise sound UTF-8. */
static bool
is_noncharacter(const char *at)
{
    return strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0;
}

/* For an attribute, or for one line of an element's text. */
static void
add_escaped(struct text *xml, const char *raw)
{
    size_t size = DLS_ESCAPED(strlen(raw));
    char *printable = allocate(size, 1);

    for (const char *at = dls_escape(printable, size, raw, DLS_FOR_TERMINAL); *at;) {
        size_t plain = strcspn(at + 1, "&<>\"\xef") + 1;

        if (strchr("&<>\"", *at)) {
            text_add(xml, "&#%d;", *at++);
        } else if (is_noncharacter(at)) {
            text_add(xml, "&#65533;");
            at += 3;
        } else {
            text_add(xml, "%.*s", (int)plain, at);
            at += plain;
        }
    }
    free(printable);
}

static void
add_attribute(struct text *xml, const char *name, const char *value)
{
    text_add(xml, " %s=\"", name);
    add_escaped(xml, value);
    text_add(xml, "\"");
}

/* Takes `lines` apart. */
static void
add_lines(struct text *xml, char *lines)
{
    for (char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        *end = '\0';
        add_escaped(xml, lines);
        text_add(xml, "\n");
    }
}

/* CI systems show only one of the tests that have the same name. */
static size_t
count_same_names(char *const *names, size_t index)
{
    size_t count = 0;

    for (size_t i = 0; i < index; i++)
        count += names[i] && strcmp(names[i], names[index]) == 0;
    return count;
}

static bool
find_place(const struct dls_problem *problem, struct dlf_frame *frame)
{
    const char *at = problem->stacks;
    struct dlf_heading heading;

    return dlf_next_stack(&at, &heading) && dlf_nearest_frame(at, frame) && frame->line;
}

/* The caller frees it. */
static char *
name_of(const struct dls_problem *problem)
{
    struct text name = {0};
    struct dlf_frame frame;

    text_add(&name, "%s", dls_messages[problem->id].id);
    if (find_place(problem, &frame))
        text_add(&name, " at %s:%" PRIu32, dls_base_name(frame.file), frame.line);
    return name.bytes;
}

static void
add_failure(struct text *xml, const struct run_result *result, const struct dls_problem *problem)
{
    static char lines[DLS_MESSAGE_MAX + DLS_SHOWN_STACKS_MAX + DLS_REASON_MAX];
    char entry[DLF_ENTRY_MAX];

    dla_suggest_entry(result->problems, problem, entry);
    dls_format(lines, sizeof(lines), "%" PRIu64 " x %s [%s] in %s\n%s\n", (uint64_t)problem->count,
               dls_level_name(problem->level), dls_messages[problem->id].id, problem->program,
               problem->text);
    dls_append_stacks(lines, sizeof(lines), problem->stacks);
    dls_append(lines, sizeof(lines), "to accept it: --allow %s\n", entry);
    text_add(xml, "      <failure");
    add_attribute(xml, "type", dls_messages[problem->id].id);
    add_attribute(xml, "message", problem->text);
    text_add(xml, ">");
    add_lines(xml, lines);
    text_add(xml, "</failure>\n");
}

static void
add_finding(struct text *xml, const struct run_result *result, size_t index, char **names)
{
    const struct dls_problem *problem = result->problems->list[index];
    size_t earlier = count_same_names(names, index);
    struct dlf_frame frame;
    char path[DLS_PATH_MAX];

    text_add(xml, "    <testcase");
    add_attribute(xml, "classname", problem->program);
    text_add(xml, " name=\"");
    add_escaped(xml, names[index]);
    if (earlier)
        text_add(xml, " (%zu)", earlier + 1);
    text_add(xml, "\"");
    if (find_place(problem, &frame)) {
        path_from_here(frame.file, path);
        add_attribute(xml, "file", path);
        text_add(xml, " line=\"%" PRIu32 "\"", frame.line);
    }
    text_add(xml, ">\n");
    add_failure(xml, result, problem);
    text_add(xml, "    </testcase>\n");
}

static void
add_program(struct text *xml, const struct run_result *result)
{
    text_add(xml, "    <testcase");
    add_attribute(xml, "classname", result->program);
    text_add(xml, " name=\"the run\">\n");
    if (result->trouble[0]) {
        text_add(xml, "      <error");
        add_attribute(xml, "message", result->trouble);
        text_add(xml, "/>\n");
    }
    text_add(xml, "    </testcase>\n");
}

bool
write_junit(const struct run_result *result)
{
    const struct dla_problems *problems = result->problems;
    char *names[DLS_LEDGER_SLOTS] = {NULL};
    struct text xml = {0};
    char counts[128];
    size_t failures = 0;

    for (size_t i = 0; i < problems->count; i++) {
        if (is_failure(result->rules, problems->list[i])) {
            names[i] = name_of(problems->list[i]);
            failures++;
        }
    }
    dls_format(counts, sizeof(counts), "tests=\"%zu\" failures=\"%zu\" errors=\"%d\"", failures + 1,
               failures, result->trouble[0] != '\0');
    text_add(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text_add(&xml, "<testsuites %s>\n  <testsuite name=\"dlashim\" %s>\n", counts, counts);
    add_program(&xml, result);
    for (size_t i = 0; i < problems->count; i++)
        if (names[i])
            add_finding(&xml, result, i, names);
    text_add(&xml, "  </testsuite>\n</testsuites>\n");

    bool written = write_file(result->rules->junit, xml.bytes, xml.length);

    for (size_t i = 0; i < problems->count; i++)
        free(names[i]);
    free(xml.bytes);
    return written;
}
