/* SPDX-License-Identifier: MIT */
/* What the embedding program and the environment ask for. */
#pragma once

#include <stdatomic.h>

#include "base/hook.h"
#include "environment.h"

struct dls_settings {
    char *backend_path; /* owned; NULL if not set */
    char *cuda_path;    /* likewise */
    dlashim_resolver_fn resolver;
    void *resolver_data; /* the embedder's */
    bool has_check_mode;
    dlashim_check_mode check_mode;
    bool ignore_environment;
};

/* After this, the settings refuse to change. */
const struct dls_settings *dls_freeze_settings(void);

/* dls_file_variable(), with a note if it is ignored. Racing threads say that once, by `said`. */
const char *dls_trusted_variable(const char *name, atomic_flag *said);

/* `fake` is NULL on any other backend. */
dlashim_check_mode dls_choose_check_mode(const struct dls_hook *fake);
