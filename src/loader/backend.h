/* SPDX-License-Identifier: MIT */
/* The library that cuDLA calls go to, chosen once for the life of the process. */
#pragma once

#include <stdatomic.h>

#include "base/functions.h"
#include "base/hook.h"
#include "base/search.h"

enum dls_backend_kind {
    DLS_BACKEND_ABSENT,
    DLS_BACKEND_NONE, /* asked for: zero devices */
    DLS_BACKEND_FOUND,
    DLS_BACKEND_UNSETTLED, /* for this call alone: loading is under way, or ran out of memory */
};

struct dls_backend {
    enum dls_backend_kind kind;
    struct dls_functions
        direct; /* the backend's own or the recorder's, with stubs for what it lacks */
    const struct dls_hook *hook; /* NULL unless it is our fake */
    dlashim_check_mode check_mode;
    bool tracing;
    struct dls_search search;
};

/* NULL until loading has finished. Never freed. */
extern _Atomic(const struct dls_backend *) dls_loaded_backend;

/* Loads the backend if no call has yet. Never NULL. */
const struct dls_backend *dls_backend(void);

/* What to call if the fake destroys every handle. Whoever keeps records of handles sets it. */
extern _Atomic(void (*)(void)) dls_on_handles_destroyed;

/* Hides this thread's calls from the fake, or stops doing so. track/scope.h pairs these up. */
static inline void
dls_set_internal(const struct dls_backend *backend, bool internal)
{
    if (backend->hook)
        backend->hook->set_internal(internal);
}

/* ---- choose.c: the search order ---- */

/* Fills in `kind`, `hook`, `search`, and the entries of `direct` that the backend has. */
void dls_choose_backend(struct dls_backend *backend);
/* Counts the calls that came back into the shim while this thread was loading. */
extern DLS_THREAD_LOCAL unsigned dls_reentries;

/* ---- recording.c ---- */

void dls_start_recording(struct dls_backend *backend);

/* ---- fallback.c: what answers when no backend does ---- */

extern const struct dls_functions dls_absent_functions;  /* 15 */
extern const struct dls_functions dls_lacking_functions; /* 13 */
void dls_use_no_devices(struct dls_functions *functions);
