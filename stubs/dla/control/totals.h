/* What a summary says, for one process or added up over a run, and its form as JSON. */
#pragma once

#include <dlashim/fake.h>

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

struct dla_totals {
    _Atomic uint64_t counts[DLA_TOTALS];

    /* These cannot be added, so in a run they are those of the last process to end. */
    atomic_bool being_written;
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

/* Any %p in the name stands for this process's number. Returns 0 or an errno value. */
int dla_write_summary(const char *pattern, const struct dla_totals *totals);
