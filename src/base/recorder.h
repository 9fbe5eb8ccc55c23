/* SPDX-License-Identifier: MIT */
/*
 * All that the shim and the recorder know of each other.
 *
 * `dlashim record` names the recorder's library in a variable. A shim loads it once it has chosen a
 * backend, and from then on calls the functions that the recorder gives in the backend's place.
 */
#pragma once

#include "functions.h"
#include "hook.h"

#define DLS_RECORDER_VARIABLE "DLASHIM_RECORDER"
#define DLS_RECORDER_SYMBOL "dlashim_recorder_attach"

/* What a shim offers. The recorder copies it. */
struct dls_recorder_host {
    const char *release; /* This comes first in every release, and must be the recorder's own. */
    const struct dls_hook *hook; /* NULL unless the backend is our fake */
    bool (*is_fake)(void);
    /* The CUDA driver or an NvSci library, by its name. It is borrowed for good, or NULL. */
    void *(*companion)(const char *name);
    void (*say)(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
};

/* Replaces the backend's `functions`, or says why it cannot. It makes no call of them. */
typedef bool (*dls_recorder_fn)(const struct dls_recorder_host *host,
                                struct dls_functions *functions, char reason[DLS_REASON_MAX]);
