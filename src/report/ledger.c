/* SPDX-License-Identifier: MIT */
#include "ledger.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "environment.h"

_Static_assert(DLS_LEDGER_PROBLEMS + DLS_MESSAGE_COUNT * DLASHIM_LOG_NOTE < DLS_LEDGER_SLOTS,
               "every ID has a slot for each level, however many problems there are");

/* This process's part in a run. */
struct membership {
    struct dls_ledger *ledger;
    int error;
    char program[DLS_PROGRAM_MAX];
};

static void
join_run(struct membership *membership, const char *path)
{
    char program[DLS_PROGRAM_MAX];
    size_t size = 0;
    struct dls_ledger *ledger = dls_map_shared(path, &size);

    if (!ledger)
        membership->error = errno;
    else if (size < sizeof(*ledger) || strcmp(ledger->mark, DLS_LEDGER_MARK) != 0)
        membership->error = EINVAL;
    else
        membership->ledger = ledger;
    dls_command_line(program, sizeof(program));
    dls_escape(membership->program, sizeof(membership->program), program, DLS_FOR_TERMINAL);
}

static const struct membership *
own_membership(void)
{
    static const struct membership no_run = {0}, no_memory = {.error = ENOMEM};
    static _Atomic(const struct membership *) settled;
    const struct membership *known = settled;

    if (known)
        return known;

    const char *path = DLASHIM_WITH_FAKES ? dls_file_variable(DLS_LEDGER_VARIABLE) : NULL;

    if (!path)
        return &no_run;

    struct membership *membership = calloc(1, sizeof(*membership));

    if (!membership)
        return &no_memory;
    /* Racing threads each join, and one result is kept. */
    join_run(membership, path);
    if (atomic_compare_exchange_strong(&settled, &known, membership))
        return membership;
    free(membership);
    return known;
}

struct dls_ledger *
dls_ledger(void)
{
    return own_membership()->ledger;
}

int
dls_ledger_error(void)
{
    return own_membership()->error;
}

const char *
dls_ledger_program(void)
{
    return own_membership()->program;
}

/* Counts the problem in its slot. Returns false if it has none, and may not or cannot take one. */
static bool
count_in_slot(struct dls_ledger *ledger, const struct dls_report *report, const char *program,
              uint64_t count, bool may_take)
{
    uint64_t key = dls_problem_key(report, program);

    for (size_t step = 0; step < DLS_LEDGER_SLOTS; step++) {
        struct dls_problem *problem = &ledger->problems[(key / 2 + step) % DLS_LEDGER_SLOTS];
        uint64_t found = problem->key;

        if (!found && !may_take)
            return false;
        if (!found && atomic_compare_exchange_strong(&problem->key, &found, key)) {
            dls_find_message(report->id, &problem->id);
            problem->level = report->level;
            dls_format(problem->program, sizeof(problem->program), "%s", program);
            dls_format(problem->text, sizeof(problem->text), "%s", report->text);
            if (report->stacks)
                dls_format(problem->stacks, sizeof(problem->stacks), "%s", report->stacks);
            problem->order = ++ledger->problem_count;
            found = key;
        }
        if (found == key) {
            problem->count += count;
            return true;
        }
    }
    return false;
}

void
dls_ledger_journal(struct dls_ledger *ledger, const struct dls_report *report)
{
    bool is_problem = report->level <= DLASHIM_LOG_WARNING;
    /* Notes may fill only half, so that they cannot crowd out what matters more. */
    uint64_t room = is_problem ? ledger->journal_size : ledger->journal_size / 2;
    uint64_t used = ledger->journal_used;
    char line[2 * DLS_MESSAGE_MAX];

    if (!ledger->journal_size)
        return;
    dls_format(line, sizeof(line), "%s %s %s\n", dls_level_name(report->level), report->id,
               report->text);

    const char *stacks = report->stacks && is_problem ? report->stacks : "";
    size_t line_size = strlen(line);
    size_t size = line_size + strlen(stacks);

    while (used + size <= room) {
        if (atomic_compare_exchange_weak(&ledger->journal_used, &used, used + size)) {
            char *place = (char *)ledger + ledger->journal_offset + used;

            /* NOLINTNEXTLINE(bugprone-not-null-terminated-result): entries lie end to end. */
            memcpy(place, line, line_size);
            memcpy(place + line_size, stacks, size - line_size);
            return;
        }
    }
    if (is_problem)
        ledger->journal_overflowed = true;
}

void
dls_ledger_add(struct dls_ledger *ledger, const struct dls_report *report, const char *program,
               uint64_t count)
{
    bool has_room = ledger->problem_count < DLS_LEDGER_PROBLEMS;
    const struct dls_report overflow = {
        .level = report->level,
        .id = report->id,
        .text = "more problems with this ID, which there is no room to list",
    };

    dls_ledger_journal(ledger, report);
    if (!count_in_slot(ledger, report, program, count, has_room))
        count_in_slot(ledger, &overflow, "various programs", count, true);
}

bool
dls_ledger_count(const struct dls_report *report)
{
    const struct membership *membership = own_membership();
    enum dls_message id;

    if (!membership->ledger || !dls_find_message(report->id, &id))
        return false;

    bool allowed = membership->ledger->allowed[id];

    if (report->level > DLASHIM_LOG_NOTE)
        return allowed;
    if (allowed)
        membership->ledger->accepted[id]++;
    else
        dls_ledger_add(membership->ledger, report, membership->program, 1);
    return allowed;
}
