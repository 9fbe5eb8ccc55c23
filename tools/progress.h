/* Shows how far a long job has got, on standard error. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool is_terminal; /* where it is one line that the next overwrites */
    uint64_t shown;   /* when it last was */
    int width;
};

struct progress progress_begin(void);
/* Such as "3 of 10 runs". It shows nothing if it has just done so. */
void progress_show(struct progress *progress, uint64_t done, uint64_t total, const char *unit);
/* Clears the line. It may be shown again afterwards. */
void progress_clear(struct progress *progress);
