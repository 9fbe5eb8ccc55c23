/* The command's side of a run's ledger: making it, and judging what the processes have put in it.
 */
#pragma once

#include "dla/control/totals.h"

/* What the options of `dlashim run` ask of a run. */
struct rules {
    bool judged; /* any of the options of a verdict was given */
    bool strict;
    bool ignores_status; /* the program's own */
    bool fails_on[DLS_MESSAGE_COUNT];
    struct dlf_allow_list allowed;
    uint64_t expected_tasks, stop_after;
    bool chose_check_mode;
    /* Each of these is empty if it is not wanted. */
    char summary[DLS_PATH_MAX], sarif[DLS_PATH_MAX], junit[DLS_PATH_MAX];
};

struct verdict {
    const struct rules *rules;  /* borrowed */
    struct dla_run_file *file;  /* mapped */
    struct dla_run_file *outer; /* of a run that this one is inside, or NULL */
    char path[DLS_PATH_MAX];
};

/* Makes the ledger in `folder`, for programs that are started from now on. Gives 0 or an errno
 * value. */
int verdict_open(struct verdict *verdict, const struct rules *rules, const char *folder);
/*
 * Writes the files that were asked for, and the closing report. `trouble` says how the program
 * itself failed, or is empty. Returns whether dlashim has no objection to the run.
 */
bool verdict_give(const struct verdict *verdict, const char *program, const char *trouble);
/* For a run that never began: writes the files all the same, so that no old one is taken for it. */
void verdict_give_up(const struct rules *rules, const char *program, const char *trouble);
/* Has a run that this one is inside end, if that has had all its tasks. It kills this process. */
void verdict_stop_outer(const struct verdict *verdict);
void verdict_close(const struct verdict *verdict);
