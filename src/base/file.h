/* SPDX-License-Identifier: MIT */
#pragma once

#include "platform.h"

/* The most that a loadable may hold. Real ones hold megabytes. */
#define DLS_LOADABLE_MAX ((size_t)1 << 30)

/* dls_fopen(), with any %p in the name replaced by the process's number. */
FILE *dls_open_for_process(const char *pattern, char mode);

/*
 * Reads a whole file or pipe of at most `limit` bytes, and adds a zero byte that `*size` does not
 * count. The caller frees the result. On failure it is NULL, and `reason` names the file.
 */
void *dls_read_file(const char *path, size_t limit, size_t *size, char reason[DLS_REASON_MAX]);
