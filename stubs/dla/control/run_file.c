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

void
dla_list_problems(const struct dls_ledger *ledger, struct dla_problems *problems)
{
    for (size_t i = 0; i < DLS_LEDGER_SLOTS; i++) {
        const struct dls_problem *problem = &ledger->problems[i];

        if (problem->key && problem->order && problem->id < DLS_MESSAGE_COUNT)
            problems->list[problems->count++] = problem;
        else if (problem->key)
            problems->cut_short = true;
    }
    qsort((void *)problems->list, problems->count, sizeof(void *), by_order);
}

void
dla_pass_outwards(const struct dlf_run *run, const struct dla_problems *problems,
                  struct dlf_run *outer)
{
    for (size_t i = 0; i < problems->count; i++) {
        const struct dls_problem *problem = problems->list[i];
        const struct dls_report report = {
            .level = problem->level, .id = dls_messages[problem->id].id, .text = problem->text};

        if (!outer->ledger.allowed[problem->id])
            dls_ledger_add(&outer->ledger, &report, problem->program, problem->count);
    }
    outer->tasks_ended += run->tasks_ended;
    outer->transfers_ended += run->transfers_ended;
    outer->kernels_ended += run->kernels_ended;
    outer->coverage |= run->coverage;
    if (run->reached)
        outer->reached = true;
}

void
dla_add_totals(struct dla_totals *to, const struct dla_totals *from)
{
    for (size_t i = 0; i < DLA_TOTALS; i++)
        to->counts[i] += from->counts[i];
    if (atomic_exchange(&to->being_written, true))
        return;
    memcpy(to->profile, from->profile, sizeof(to->profile));
    memcpy(to->inputs, from->inputs, sizeof(to->inputs));
    to->engines = from->engines;
    to->input_count = from->input_count;
    to->being_written = false;
}
