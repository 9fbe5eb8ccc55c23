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

static inline double
median_of(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The median of one turn's calls, in microseconds. `times` has room for them all. */
static inline double
take_turn(const struct contest *contest, size_t side, double *times)
{
    if (contest->rest)
        dls_sleep(contest->rest);
    contest->sides[side](contest->data); /* to warm up */
    for (size_t i = 0; i < contest->calls; i++) {
        uint64_t start = dls_now();

        contest->sides[side](contest->data);
        times[i] = (double)(dls_now() - start) / 1e3;
    }
    return median_of(times, contest->calls);
}

/*
 * Prints the name, the two times, the unit and the limit on their ratio. A machine's speed drifts,
 * so each turn is compared only with the baseline's next to it, and the two go first alternately.
 * The measured time is the baseline's median, times the median of those ratios.
 */
static inline void
hold_contest(const struct contest *contest)
{
    double *ratios = malloc((2 * contest->turns + contest->calls) * sizeof(*ratios));

    REQUIRE(!ratios);

    double *baselines = ratios + contest->turns, *times = baselines + contest->turns;

    for (size_t turn = 0; turn < contest->turns; turn++) {
        size_t first = turn % 2;
        double taken[2];

        taken[first] = take_turn(contest, first, times);
        taken[!first] = take_turn(contest, !first, times);
        ratios[turn] = taken[0] / taken[1];
        baselines[turn] = taken[1];
    }

    double baseline = median_of(baselines, contest->turns);

    printf("%s\t%.1f\t%.1f\tus\t%.2f\n", contest->name,
           baseline * median_of(ratios, contest->turns), baseline, contest->limit);
    fflush(stdout);
    free(ratios);
}
