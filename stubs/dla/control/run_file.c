/* Reading a run's file once its processes have ended. The command and the pytest plugin do so. */
#include "totals.h"

#include <stdlib.h>
#include <string.h>

static int
by_order(const void *one, const void *other)
{
    uint64_t first = (*(const struct dls_problem *const *)one)->order;
    uint64_t second = (*(const struct dls_problem *const *)other)->order;

    return (first > second) - (first < second);
}

/* Any process of the run can write to the ledger, so nothing in it is taken on trust. */
static bool
is_whole(const struct dls_problem *problem)
{
    return problem->order && problem->id < DLS_MESSAGE_COUNT &&
           problem->level <= DLASHIM_LOG_NOTE && !problem->program[DLS_PROGRAM_MAX - 1] &&
           !problem->text[DLS_MESSAGE_MAX - 1] && !problem->stacks[DLS_STACKS_MAX - 1];
}

void
dla_list_problems(const struct dls_ledger *ledger, struct dla_problems *problems)
{
    for (size_t i = 0; i < DLS_LEDGER_SLOTS; i++) {
        const struct dls_problem *problem = &ledger->problems[i];

        if (problem->key && is_whole(problem))
            problems->list[problems->count++] = problem;
        else if (problem->key)
            problems->cut_short = true;
    }
    qsort((void *)problems->list, problems->count, sizeof(void *), by_order);
}

static struct dls_report
report_of(const struct dls_problem *problem)
{
    return (struct dls_report){
        .level = problem->level,
        .id = dls_messages[problem->id].id,
        .text = problem->text,
        .stacks = problem->stacks,
    };
}

uint64_t
dla_finding_key(const struct dls_problem *problem)
{
    struct dls_report report = report_of(problem);

    return dls_problem_key(&report, "");
}

bool
dla_is_finding(const struct dls_problem *problem)
{
    return problem->id != MSG_FAKE && problem->id != MSG_FAULT;
}

void
dla_suggest_entry(const struct dla_problems *problems, const struct dls_problem *problem,
                  char entry[DLF_ENTRY_MAX])
{
    const char *others[DLS_LEDGER_SLOTS];
    size_t count = 0;

    /* The same finding in another program is no other. */
    for (size_t i = 0; i < problems->count; i++)
        if (problems->list[i]->id == problem->id &&
            dla_finding_key(problems->list[i]) != dla_finding_key(problem))
            others[count++] = problems->list[i]->stacks;
    dlf_allow_suggest(problem->id, problem->stacks, others, count, entry);
}

bool
dla_inherit_entries(struct dlf_run *run, const struct dlf_run *outer)
{
    for (unsigned i = 0; i < outer->allowed.count && i < DLF_ALLOW_ENTRIES; i++)
        if (!dlf_allow_copy(&run->allowed, &outer->allowed.entries[i]))
            return false;
    return true;
}

/* An entry that has matched in an inner run has matched in the outer one. */
static void
pass_matches(const struct dlf_run *run, struct dlf_run *outer)
{
    for (unsigned i = 0; i < run->allowed.count && i < DLF_ALLOW_ENTRIES; i++) {
        const struct dlf_allow_entry *entry = &run->allowed.entries[i];
        struct dlf_allow_entry *outers = dlf_allow_find(&outer->allowed, entry);

        if (outers && entry->has_matched)
            outers->has_matched = true;
    }
    for (size_t id = 0; id < DLS_MESSAGE_COUNT; id++)
        outer->ledger.accepted[id] += run->ledger.accepted[id];
}

void
dla_pass_outwards(const struct dlf_run *run, const struct dla_problems *problems,
                  struct dlf_run *outer)
{
    for (size_t i = 0; i < problems->count; i++) {
        const struct dls_problem *problem = problems->list[i];
        const struct dls_report report = report_of(problem);

        if (dlf_allow_accepts(&outer->allowed, problem->id, problem->stacks))
            outer->ledger.accepted[problem->id] += problem->count;
        else
            dls_ledger_add(&outer->ledger, &report, problem->program, problem->count);
    }
    pass_matches(run, outer);
    outer->tasks_ended += run->tasks_ended;
    outer->transfers_ended += run->transfers_ended;
    outer->kernels_ended += run->kernels_ended;
    outer->kernels_checked += run->kernels_checked;
    outer->coverage |= run->coverage;
    if (run->reached)
        outer->reached = true;
}

/* One that keeps them for a whole second has died with them. */
void
dla_take_totals(struct dla_totals *totals)
{
    for (int tries = 0; tries < 1000 && atomic_exchange(&totals->being_written, true); tries++)
        dls_sleep(1000000);
}

void
dla_add_range(struct dla_totals *totals, const struct dla_range *range)
{
    if (!range->tasks)
        return;
    for (uint32_t i = 0; i < totals->range_count; i++) {
        struct dla_range *known = &totals->ranges[i];

        if (known->loadable == range->loadable && known->index == range->index) {
            dla_widen_range(known, range);
            return;
        }
    }
    if (totals->range_count < DLS_COUNT(totals->ranges))
        totals->ranges[totals->range_count++] = *range;
}

void
dla_add_totals(struct dla_totals *to, const struct dla_totals *from)
{
    for (size_t i = 0; i < DLA_TOTALS; i++)
        to->counts[i] += from->counts[i];
    dla_take_totals(to);
    for (uint32_t i = 0; i < from->range_count; i++)
        dla_add_range(to, &from->ranges[i]);
    memcpy(to->profile, from->profile, sizeof(to->profile));
    memcpy(to->inputs, from->inputs, sizeof(to->inputs));
    to->engines = from->engines;
    to->input_count = from->input_count;
    to->being_written = false;
}
