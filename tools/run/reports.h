/* The files in which a run's findings go to a CI system. */
#pragma once

#include "verdict.h"

/* All of it is borrowed. */
struct run_result {
    const struct rules *rules;
    const struct dla_problems *problems;
    const char *program; /* as the command line named it */
    const char *trouble; /* what failed apart from the findings; empty if nothing did */
};

/* Whether it is a warning, an error, or a message that --fail-on names. */
static inline bool
is_failure(const struct rules *rules, const struct dls_problem *problem)
{
    return problem->level <= DLASHIM_LOG_WARNING || rules->fails_on[problem->id];
}

/* These report a failure. */
bool write_sarif(const struct run_result *result);
bool write_junit(const struct run_result *result);

/* Gives the path from the working directory, and true; or, if it lies outside, as it is. */
bool path_from_here(const char *path, char relative[DLS_PATH_MAX]);
