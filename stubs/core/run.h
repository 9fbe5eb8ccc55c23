/*
 * The fakes' part in `dlashim run`. The command preloads them, so they reach its ledger before the
 * program can close, clear or drop anything. None of these functions needs the lock.
 */
#pragma once

#include "allow.h"
#include "report/ledger.h"

/* As env and timeout do, so that our failures can be told from the program's. */
#define DLF_STATUS_RUN_FAILED 125

/* How the processes of a run were checked. Each adds its own. */
enum dlf_coverage {
    DLF_CPU_BY_BYTE = 1,
    DLF_CPU_BY_PAGE = 2,
    DLF_CPU_UNSEEN = 4,
    DLF_RACES_UNSOUGHT = 8,
    DLF_THREADS_DELAYED = 16,
    DLF_THREADS_UNDELAYED = 32
};

/* The start of the command's file. */
struct dlf_run {
    struct dls_ledger ledger;
    struct dlf_allow_list allowed;
    uint64_t stop_after; /* tasks; 0 for no limit */

    atomic_bool reached;   /* some process has called a fake */
    atomic_bool unchecked; /* some process had its checks off */
    atomic_bool stopped;   /* `stop_after` has been reached, so the command may end the program */
    _Atomic uint64_t tasks_ended, transfers_ended, kernels_ended, kernels_checked;
    atomic_uint coverage;       /* a set of dlf_coverage */
    atomic_uint unasked_errors; /* of failed tasks, in processes that have not reported them */
};

/* NULL outside a run that has a ledger. */
struct dlf_run *dlf_run(void);
/* Counts a message towards the verdict, and returns whether --allow names it. */
bool dlf_run_count(enum dls_message id, const struct dls_report *report);
void dlf_run_count_checked_kernel(void);
/* At exit: ends the process with a failure if a message could not be counted. */
void dlf_run_finish(void);

/*
 * DLASHIM_CHECK and DLASHIM_FAKE, borrowed, or NULL. A program that clears its environment during a
 * run keeps the values with which it was started.
 */
const char *dlf_check_variable(void);
const char *dlf_options_variable(void);
