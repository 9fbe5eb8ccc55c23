/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* These take any number. */
const char *dls_status_name(int status);
const char *dls_status_description(int status);
/* Takes "cudlaErrorUmd" or "Umd". */
bool dls_status_by_name(const char *name, int *status);
