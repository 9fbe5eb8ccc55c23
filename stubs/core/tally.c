/* Counting messages: for dlashim_fake_messages(), the summary, and the verdict of a run. */
#include "internal.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "run.h"

static _Atomic uint64_t counts[DLS_MESSAGE_COUNT], problems;
static struct dlf_allow_list allowed;
static _Atomic(struct dls_ledger *) findings; /* owned; never freed */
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

static void
keep_finding(const struct dls_report *report)
{
    char program[DLS_PROGRAM_MAX];

    dls_command_line(program, sizeof(program));
    dls_ledger_add(findings, report, program, 1);
}

void
dlf_keep_findings(void)
{
    if (!findings)
        findings = calloc(1, sizeof(struct dls_ledger));
}

const struct dls_ledger *
dlf_kept_findings(void)
{
    return findings;
}

void
dlf_forget_findings(void)
{
    struct dls_ledger *ledger = findings;

    if (ledger && ledger->problem_count)
        memset(ledger, 0, sizeof(*ledger));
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

    bool is_allowed = dlf_allow_accepts(&allowed, id, report->stacks) || dlf_run_count(id, report);

    if (findings && !is_allowed && report->level <= DLASHIM_LOG_NOTE)
        keep_finding(report);
    if (handler)
        handler();
    return is_allowed;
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

struct dlf_allow_list *
dlf_allowed(void)
{
    return &allowed;
}

DLS_EXPORT bool
dlf_is_site_allowed(enum dls_message id, struct dlf_site *site)
{
    const char *frames = dlf_site_frames(site);

    return dlf_allow_names(&allowed, id, frames) ||
           (dlf_run() && dlf_allow_names(&dlf_run()->allowed, id, frames));
}

void
dlf_reset_tally(void)
{
    for (size_t i = 0; i < DLS_MESSAGE_COUNT; i++)
        counts[i] = 0;
    allowed.count = 0;
    dlf_forget_findings();
    problems = 0;
}

void
dlf_after_each_message(void (*handler)(void))
{
    after_each = handler;
}
