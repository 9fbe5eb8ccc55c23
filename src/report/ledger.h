/* SPDX-License-Identifier: MIT */
/*
 * The ledger: where every process under `dlashim run` counts its messages.
 *
 * It is a file that the command or the pytest plugin makes, and names in DLASHIM_RUN. A process
 * maps it once, and from then on needs no descriptor, variable or permission to add to it. Nothing
 * is ever locked, so a process that is killed holds up no other.
 */
#pragma once

#include <stdatomic.h>

#include "base/config.h"
#include "base/message.h"

#define DLS_LEDGER_VARIABLE "DLASHIM_RUN"
/* The layout is private, so only this very release may use a ledger. */
#define DLS_LEDGER_MARK "dlashim ledger " DLS_VERSION
#define DLS_PROGRAM_MAX 256

/* After this many distinct problems, others are counted by ID and level alone. */
#define DLS_LEDGER_PROBLEMS 256
#define DLS_LEDGER_SLOTS 512

/* The one record of a finding, from which every report of a run is made. */
struct dls_problem {
    _Atomic uint64_t key; /* 0 while the slot is free */
    _Atomic uint64_t count;
    uint64_t order; /* among the problems, from 1; 0 until the rest has been written */
    enum dls_message id;
    dlashim_log_level level;
    char program[DLS_PROGRAM_MAX];
    char text[DLS_MESSAGE_MAX]; /* of its first time, as the stacks are */
    char stacks[DLS_STACKS_MAX];
};

struct dls_ledger {
    char mark[32];
    bool allowed[DLS_MESSAGE_COUNT];              /* by an --allow that has no pattern */
    _Atomic uint64_t accepted[DLS_MESSAGE_COUNT]; /* by any --allow */
    _Atomic uint64_t problem_count;
    struct dls_problem problems[DLS_LEDGER_SLOTS];

    /*
     * The pytest plugin's ledger also has a journal, with a line for every message, followed by its
     * stacks. Its bytes start as zeros, so a line that was never finished can be told.
     */
    uint64_t journal_offset, journal_size; /* from the ledger's start; 0 if there is none */
    _Atomic uint64_t journal_used;
    atomic_bool journal_overflowed; /* so a warning or an error is missing from it */
};

/*
 * The ledger of the run that this process is part of, which is mapped at the first call and stays
 * so. NULL if there is no run, or if its ledger cannot be reached.
 */
struct dls_ledger *dls_ledger(void);
/* An errno value if there is a run whose ledger cannot be reached, and otherwise 0. */
int dls_ledger_error(void);

/* Counts a message of this process's, if there is a ledger. Returns whether --allow names it. */
bool dls_ledger_count(const struct dls_report *report);
/* Counts `count` messages of another program's. */
void dls_ledger_add(struct dls_ledger *ledger, const struct dls_report *report, const char *program,
                    uint64_t count);
/* Only adds it to the journal, if the ledger has one. */
void dls_ledger_journal(struct dls_ledger *ledger, const struct dls_report *report);
/* This process, as the ledger names it. Borrowed, and empty unless there is a ledger. */
const char *dls_ledger_program(void);
