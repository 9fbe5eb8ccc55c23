/* What the embedding program and the environment ask for. */
#pragma once

#include <stdatomic.h>

#include <dlashim/dlashim.h>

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

/* A variable's value, borrowed; NULL if it is unset, empty or to be ignored. */
const char *dls_variable(const char *name);
/* Whether variables may name files or select a fake. */
bool dls_trusts_environment(void);
/* dls_variable() for those that do. Racing threads say once, by `said`, that it was ignored. */
const char *dls_trusted_variable(const char *name, atomic_flag *said);

dlashim_check_mode dls_choose_check_mode(bool over_fake);
