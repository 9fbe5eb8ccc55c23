/*
 * The state of the DLA's engines.
 *
 * A test may hold an engine or set a callback before the fake DLA has been loaded. So this folder
 * is built into libdlashim-fake, with the functions of dlashim/fake.h. The caller holds the lock.
 */
#pragma once

#include "races/races.h"

#define DLA_ENGINES 2

struct dla_engine {
    struct dlf_resource resource;
    uint64_t allowance; /* how many may pass the hold */
    uint64_t submitted, failed;
    struct dlf_timeline ended; /* counts its tasks */
    struct dlf_clock *clock;   /* held: of those tasks, for the race checks */
};

/* The inputs of a task, as it read them. One allocation. */
struct dla_snapshot {
    uint32_t count;
    dlashim_fake_tensor inputs[];
};

struct dla_engines {
    struct dla_engine engine[DLA_ENGINES];
    struct dlf_timeline ended; /* counts the tasks of them all */

    dlashim_fake_output_fn callback;
    void *callback_data;           /* the program's */
    struct dla_snapshot *snapshot; /* owned */

    uint64_t announced_in;   /* the process that has said that the DLA is a fake, or 0 */
    unsigned unasked_errors; /* standalone handles with an error that the program has not seen */
    unsigned stale_errors;   /* those of them that have run several tasks since */
};

struct dla_engines *dla_engines(void);

static inline bool
dla_is_held(unsigned engine)
{
    return dlf_state()->options.hold >> engine & 1;
}

/* Counts a task's end. It does not return if that was the last task of --stop-after-tasks. */
void dla_count_ended(unsigned engine);
/* After a change to `unasked_errors`. The run is told, in case the process skips its exit handlers.
 */
void dla_tell_unasked_errors(void);
