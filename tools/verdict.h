/* The command's side of a run's ledger: making it, and judging what the processes have put in it.
 */
#pragma once

#include "dla/control/totals.h"

/* What the options of `dlashim run` ask of a run. */
struct rules {
    bool judged; /* any of the options of a verdict was given */
    bool strict;
    bool ignores_status; /* the program's own */
    bool fails_on[DLS_MESSAGE_COUNT], allowed[DLS_MESSAGE_COUNT];
    uint64_t expected_tasks, stop_after;
    bool chose_check_mode;
    char summary[DLS_PATH_MAX]; /* empty if there is none */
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
/* Writes the summary and the closing report. Returns whether the run passes. */
bool verdict_give(const struct verdict *verdict);
/* Has a run that this one is inside end, if that has had all its tasks. It kills this process. */
void verdict_stop_outer(const struct verdict *verdict);
void verdict_close(const struct verdict *verdict);
