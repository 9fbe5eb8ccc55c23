/* Counting messages: for dlashim_fake_messages(), the summary, and the verdict of a run. */
#include "internal.h"

#include <stdatomic.h>
#include <string.h>

#include "report/show.h"
#include "run.h"

static _Atomic uint64_t counts[DLS_MESSAGE_COUNT], problems;
static atomic_bool allowed[DLS_MESSAGE_COUNT];
static _Atomic(void (*)(void)) after_each;
static _Atomic(const char *) kept_file; /* borrowed */

void dlf_keep_message_file(const char *path);

/*
 * For the pytest plugin: this file gets the messages even if a test changes DLASHIM_MESSAGE_FILE or
 * clears its environment. `path` is borrowed until the next call, and may be NULL.
 */
DLS_EXPORT void
dlf_keep_message_file(const char *path)
{
    kept_file = path;
}

static void
add_to_kept_file(const struct dls_report *report)
{
    const char *path = kept_file;

    if (!path || report->level > DLASHIM_LOG_NOTE)
        return;

    const char *named = dls_getenv("DLASHIM_MESSAGE_FILE");

    if (!named || strcmp(named, path) != 0)
        dls_add_to_message_file(path, report);
}

DLS_EXPORT bool
dlf_count_message(const struct dls_report *report)
{
    void (*handler)(void) = after_each;
    enum dls_message id;

    if (!dls_find_message(report->id, &id))
        return false;
    add_to_kept_file(report);
    counts[id]++;
    if (report->level <= DLASHIM_LOG_WARNING)
        problems++;
    if (handler)
        handler();
    return allowed[id] || dlf_run_count(id, report);
}

uint64_t
dlf_message_count(enum dls_message id)
{
    return counts[id];
}

uint64_t
dlf_problem_count(void)
{
    return problems;
}

void
dlf_allow_message(enum dls_message id)
{
    allowed[id] = true;
}

void
dlf_reset_tally(void)
{
    for (size_t i = 0; i < DLS_MESSAGE_COUNT; i++) {
        counts[i] = 0;
        allowed[i] = false;
    }
    problems = 0;
}

void
dlf_after_each_message(void (*handler)(void))
{
    after_each = handler;
}
