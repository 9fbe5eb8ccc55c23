/* The platform's part of `dlashim build`, in linux/build.c and windows/build.c. */
#pragma once

#include <stdbool.h>

/*
 * Sets the variables by which a build finds dlashim, and calls `tell` with the name of each.
 * `cuda_version` is 11, 12 or 13, or 0 for that of the toolkit. Reports a failure.
 */
bool build_set_environment(int cuda_version, void (*tell)(const char *name));
