/* Counting messages: for dlashim_fake_messages(), the summary, and the verdict of a run. */
#include "internal.h"

#include <stdatomic.h>

#include "run.h"

static _Atomic uint64_t counts[DLS_MESSAGE_COUNT], problems;
static atomic_bool allowed[DLS_MESSAGE_COUNT];
static _Atomic(void (*)(void)) after_each;
static _Atomic(struct dls_ledger *) test_ledger; /* borrowed */
static atomic_uint journallers;                  /* threads that may be writing to it */

void
dlf_journal_in(struct dls_ledger *ledger)
{
    test_ledger = ledger;
    /* The caller may unmap the last one next. */
    while (journallers)
        dls_sleep(1000);
}

static void
add_to_journal(const struct dls_report *report)
{
    journallers++;

    struct dls_ledger *ledger = test_ledger;

    if (ledger && report->level <= DLASHIM_LOG_NOTE)
        dls_ledger_journal(ledger, report);
    journallers--;
}

DLS_EXPORT bool
dlf_count_message(const struct dls_report *report)
{
    void (*handler)(void) = after_each;
    enum dls_message id;

    if (!dls_find_message(report->id, &id))
        return false;
    add_to_journal(report);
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

bool
dlf_is_allowed(enum dls_message id)
{
    return allowed[id];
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
