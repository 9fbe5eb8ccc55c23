/* What the benchmarks of results, layouts and the GPU share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/platform.h"

/* cuDLA and CUDA return 0 for success. */
#define REQUIRE(call) require((int)(call), #call)

static inline void
require(int status, const char *call)
{
    if (status != 0) {
        fprintf(stderr, "%s gave %d\n", call, status);
        exit(1);
    }
}

static inline int
ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct contest {
    const char *name;
    void (*sides[2])(void *data); /* what is measured, and its baseline */
    void *data;
    size_t turns, calls; /* each side has so many turns, of so many calls */
    uint64_t rest;       /* nanoseconds before a turn, for the other side's threads to settle */
    double limit;
};

/* Prints the name, the two medians, the unit and the limit on their ratio. */
static inline void
hold_contest(const struct contest *contest)
{
    size_t count = contest->turns * contest->calls;
    double *times = malloc(2 * count * sizeof(*times));

    REQUIRE(!times);
    for (size_t turn = 0; turn < 2 * contest->turns; turn++) {
        size_t side = turn % 2;

        if (contest->rest)
            dls_sleep(contest->rest);
        contest->sides[side](contest->data); /* to warm up */
        for (size_t i = 0; i < contest->calls; i++) {
            uint64_t start = dls_now();

            contest->sides[side](contest->data);
            times[side * count + turn / 2 * contest->calls + i] = (double)(dls_now() - start) / 1e3;
        }
    }
    qsort(times, count, sizeof(*times), ascending);
    qsort(times + count, count, sizeof(*times), ascending);
    printf("%s\t%.1f\t%.1f\tus\t%.2f\n", contest->name, times[count / 2], times[count + count / 2],
           contest->limit);
    fflush(stdout);
    free(times);
}
