/* Replaces this process with a program, as execvp() does, but for what it makes of binaries. */
#pragma once

#include "base/platform.h"

/* Returns only if it fails, with an errno value. */
int start_program(char **arguments);
/* Writes what that value means for this program, and what to do. */
void explain_start(const char *name, int error, char reason[DLS_REASON_MAX]);
