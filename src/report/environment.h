/* SPDX-License-Identifier: MIT */
/* The environment, as far as this copy of dlashim may believe it. */
#pragma once

#include <stdbool.h>

/* From now on, no variable is set. */
void dls_ignore_environment(void);
/* A variable's value, borrowed; NULL if it is unset, empty or to be ignored. */
const char *dls_variable(const char *name);
/* Whether variables may name files or select a fake. */
bool dls_trusts_environment(void);
/* dls_variable() for those that do. */
const char *dls_file_variable(const char *name);
