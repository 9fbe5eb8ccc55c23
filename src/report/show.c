/* SPDX-License-Identifier: MIT */
#include "show.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "environment.h"
#include "trace.h"

#define TIMES_SHOWN 3 /* of one problem on standard error, after which it is only counted */
#define REPEATS_MAX 256
#define LINE_MAX_SIZE (DLS_MESSAGE_MAX + 128) /* with the level, the ID and their colour */

/* Never freed: another thread may be delivering to one that has just been replaced. */
struct listener {
    struct listener *replaced;
    dlashim_log_fn callback;
    void *data; /* the embedder's */
};

struct repeat {
    _Atomic uint64_t key; /* 0 while the slot is free */
    _Atomic uint64_t count;
    _Atomic(struct held_back *) first; /* owned */
};

/* The first of a problem's messages that was not shown. */
struct held_back {
    uint64_t process; /* A forked child must not speak of its parent's. */
    dlashim_log_level level;
    char id[32];
    char text[];
};

static _Atomic(struct listener *) listener;
static atomic_int chosen_level = -1;
static struct repeat repeats[REPEATS_MAX];

bool
dls_show_through(dlashim_log_fn callback, void *data)
{
    struct listener *next = malloc(sizeof(*next));

    if (!next)
        return false;
    *next = (struct listener){.callback = callback, .data = data};
    next->replaced = atomic_exchange(&listener, next);
    return true;
}

void
dls_show_up_to(dlashim_log_level level)
{
    chosen_level = (int)level;
}

bool
dls_shows_level(dlashim_log_level level)
{
    int chosen = chosen_level;
    dlashim_log_level most = (dlashim_log_level)chosen;

    if (chosen < 0)
        dls_parse_log_level(dls_variable("DLASHIM_LOG"), &most);
    return level <= most;
}

static void
write_report(FILE *to, const struct dls_report *report, const char *colour)
{
    char line[LINE_MAX_SIZE];
    size_t size = sizeof(line) + DLS_SHOWN_STACKS_MAX;
    /* A note's own line says enough. The stacks would not fit on a small thread's. */
    char *lines = report->stacks && report->level <= DLASHIM_LOG_WARNING ? malloc(size) : NULL;

    if (!dls_format(line, sizeof(line), "dlashim: %s%s [%s]%s %s\n", colour,
                    dls_level_name(report->level), report->id, *colour ? "\033[0m" : "",
                    report->text))
        line[sizeof(line) - 2] = '\n';
    if (!lines) {
        dls_file_write(to, line, strlen(line));
        return;
    }
    /* One write, so that lines from several threads or processes do not mix. */
    dls_format(lines, size, "%s", line);
    dls_append_stacks(lines, size, report->stacks);
    dls_file_write(to, lines, strlen(lines));
    free(lines);
}

bool
dls_wants_colour(void)
{
    return !dls_getenv("NO_COLOR") && dls_stderr_takes_colour();
}

void
dls_print_report(const struct dls_report *report)
{
    const char *colour = "";

    if (report->level <= DLASHIM_LOG_WARNING && dls_wants_colour())
        colour = report->level == DLASHIM_LOG_ERROR ? "\033[1;31m" : "\033[1;35m";
    write_report(stderr, report, colour);
}

/* Programs read this file, so it gets every message, on one line each. */
void
dls_add_to_message_file(const char *path, const struct dls_report *report)
{
    FILE *file = path ? dls_fopen(path, 'a') : NULL;
    struct dls_report line = *report;

    if (!file)
        return;
    /* Closing the file must not try again what could not be written. */
    setvbuf(file, NULL, _IONBF, 0);
    line.stacks = NULL;
    write_report(file, &line, "");
    fclose(file);
}

/* NULL if there are too many problems to keep count of. */
static struct repeat *
find_repeat(const struct dls_report *report)
{
    uint64_t key = dls_problem_key(report, "") + 2 * dls_process_id();

    for (size_t step = 0; step < REPEATS_MAX; step++) {
        struct repeat *repeat = &repeats[(key / 2 + step) % REPEATS_MAX];
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&repeat->key, &found, key) || found == key)
            return repeat;
    }
    return NULL;
}

static void
hold_back(struct repeat *repeat, const struct dls_report *report)
{
    size_t size = strlen(report->text) + 1;
    struct held_back *first = malloc(sizeof(*first) + size);

    if (!first)
        return;
    first->process = dls_process_id();
    first->level = report->level;
    dls_format(first->id, sizeof(first->id), "%s", report->id);
    memcpy(first->text, report->text, size);
    repeat->first = first;
}

static void
print_unless_repeated(const struct dls_report *report)
{
    bool may_hold_back = report->level <= DLASHIM_LOG_NOTE && !report->at_exit && !report->aborts;
    struct repeat *repeat = may_hold_back ? find_repeat(report) : NULL;
    uint64_t count = repeat ? ++repeat->count : 1;

    if (count <= TIMES_SHOWN)
        dls_print_report(report);
    else if (count == TIMES_SHOWN + 1)
        hold_back(repeat, report);
}

DLS_AT_UNLOAD(print_counts_of_repeats)
{
    for (size_t i = 0; i < REPEATS_MAX; i++) {
        const struct held_back *first = repeats[i].first;
        uint64_t count = repeats[i].count - TIMES_SHOWN;
        char text[DLS_MESSAGE_MAX];

        if (!first || first->process != dls_process_id())
            continue;
        dls_format(text, sizeof(text), "%" PRIu64 " more %s, not shown: %s", count,
                   count == 1 ? "time" : "times", first->text);
        dls_print_report(
            &(struct dls_report){.level = first->level, .id = first->id, .text = text});
    }
}

static void
tell_user(const struct dls_report *report)
{
    const struct listener *current = listener;

    if (!current || !current->callback)
        print_unless_repeated(report);
    else if (!report->at_exit)
        current->callback(current->data, report->level, report->id, report->text);
}

void
dls_show(const struct dls_report *report)
{
    /* The caller may hold a lock, which a thread that was cancelled in a write would keep. */
    bool cancellable = dls_allow_cancellation(false);

    if (report->level <= DLASHIM_LOG_NOTE) {
        dls_trace_message(report);
        dls_add_to_message_file(dls_file_variable("DLASHIM_MESSAGE_FILE"), report);
    }
    if (dls_shows_level(report->level))
        tell_user(report);
    if (report->aborts)
        abort();
    dls_allow_cancellation(cancellable);
}
