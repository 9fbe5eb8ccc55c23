/* What a summary says, for one process or added up over a run, and its form as JSON. */
#pragma once

#include <dlashim/fake.h>

#include "base/json.h"
#include "core/run.h"
#include "formats/loadable.h"

enum {
    DLA_SUBMITTED,
    DLA_ENDED,
    DLA_FAILED,
    DLA_TASK_COUNTS
};

/* Where each count lies. They form one array so that they can be added in a loop. */
enum {
    DLA_TOTAL_TASKS = 0, /* DLA_TASK_COUNTS of them for each of two engines */
    DLA_TOTAL_LIVE = DLA_TOTAL_TASKS + 2 * DLA_TASK_COUNTS,
    DLA_TOTAL_MESSAGES = DLA_TOTAL_LIVE + DLASHIM_FAKE_NVSCI_OTHER + 1,
    DLA_TOTAL_PROBLEMS = DLA_TOTAL_MESSAGES + DLS_MESSAGE_COUNT,
    DLA_TOTALS
};

/* The values that one tensor of one loadable has held. */
struct dla_range {
    uint64_t loadable; /* a hash of its bytes */
    uint32_t index;
    char name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN + 1];
    bool is_input, has_finite;
    float scale;       /* 0 if it has none, or none is known */
    float least, most; /* of the finite values */
    uint64_t tasks, values, clipped;
};

/* Widens `range` by one that is of the same tensor. */
static inline void
dla_widen_range(struct dla_range *range, const struct dla_range *by)
{
    if (by->has_finite && (!range->has_finite || by->least < range->least))
        range->least = by->least;
    if (by->has_finite && (!range->has_finite || by->most > range->most))
        range->most = by->most;
    range->has_finite |= by->has_finite;
    range->tasks += by->tasks;
    range->values += by->values;
    range->clipped += by->clipped;
}

struct dla_totals {
    _Atomic uint64_t counts[DLA_TOTALS];

    atomic_bool being_written; /* guards all that follows: see dla_take_totals() */
    uint32_t range_count;
    struct dla_range ranges[LOADABLE_MAX_TENSORS];

    /* These cannot be added, so in a run they are those of the last process to end. */
    char profile[32]; /* empty if no process has told its totals */
    unsigned engines;
    uint32_t input_count;
    struct {
        char name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN + 1];
        uint64_t size;
        uint32_t crc32;
    } inputs[LOADABLE_MAX_TENSORS];
};

/* The whole of the file that `dlashim run` shares with its processes. */
struct dla_run_file {
    struct dlf_run run;
    char summary[DLS_PATH_MAX]; /* which the command will write from `totals`; may be empty */
    struct dla_totals totals;
};

/* The problems of a run, in the order in which they first came. They are borrowed. */
struct dla_problems {
    const struct dls_problem *list[DLS_LEDGER_SLOTS];
    size_t count;
    bool cut_short; /* a process died while it was adding one */
};

/* ---- run_file.c ---- */

/* Adds to `problems`, which starts as zeros. */
void dla_list_problems(const struct dls_ledger *ledger, struct dla_problems *problems);
/* Whether it may be a fault, and does not just tell what the fakes were asked to do. */
bool dla_is_finding(const struct dls_problem *problem);
/* A number that is the same for one finding in different programs. */
uint64_t dla_finding_key(const struct dls_problem *problem);
/* Writes the entry for --allow that would accept `problem`, and if possible no other of the list.
 */
void dla_suggest_entry(const struct dla_problems *problems, const struct dls_problem *problem,
                       char entry[DLF_ENTRY_MAX]);
/* Starts `run` with the entries of one that it is inside. Returns false if there is no room. */
bool dla_inherit_entries(struct dlf_run *run, const struct dlf_run *outer);
/* A run hides nothing from one that it is inside. This leaves the totals to dla_add_totals(). */
void dla_pass_outwards(const struct dlf_run *run, const struct dla_problems *problems,
                       struct dlf_run *outer);
/* Waits for another process to have done with them. The caller then clears `being_written`. */
void dla_take_totals(struct dla_totals *totals);
/* Ignores a range of no tasks, and any for which there is no room. */
void dla_add_range(struct dla_totals *totals, const struct dla_range *range);
void dla_add_totals(struct dla_totals *to, const struct dla_totals *from);

/* What is said of a process that had a task's error, and ended without its exit handlers. */
#define DLA_UNASKED_IN_RUN                                                                         \
    "a task failed, and its process ended by _exit, exec or a signal without asking; call "        \
    "cudlaGetLastError after each wait"

/* ---- totals.c ---- */

/*
 * Any %p in the name stands for this process's number. `findings` may be NULL. Returns 0 or an
 * errno value.
 */
int dla_write_summary(const char *pattern, const struct dla_totals *totals,
                      const struct dls_ledger *findings);
