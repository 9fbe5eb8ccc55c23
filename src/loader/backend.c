/* SPDX-License-Identifier: MIT */
/*
 * Loading holds no lock, because the system's loader has its own: a constructor that calls us from
 * another thread would deadlock against it. Racing threads each load, and one result is kept.
 */
#include "backend.h"

#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/status.h"
#include "report/log.h"
#include "report/settings.h"
#include "report/show.h"
#include "report/trace.h"

_Atomic(const struct dls_backend *) dls_loaded_backend;
_Atomic(void (*)(void)) dls_on_handles_destroyed;
DLS_THREAD_LOCAL unsigned dls_reentries;
static DLS_THREAD_LOCAL bool loading;

static const struct dls_backend unsettled = {.kind = DLS_BACKEND_UNSETTLED};

static void
report_end_of_trace(int error)
{
    dls_log_as(DLASHIM_LOG_WARNING, MSG_FILE_ERROR,
               "the trace ends here: %s; name another file in DLASHIM_TRACE", strerror(error));
}

/* Opens the trace if one is asked for, and returns whether it is open. */
static bool
start_trace(void)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const char *pattern = dls_trusted_variable("DLASHIM_TRACE", &said);

    if (!pattern)
        return false;

    int error = dls_trace_open(pattern, report_end_of_trace);

    if (error && !atomic_flag_test_and_set(&said))
        dls_log_as(DLASHIM_LOG_WARNING, MSG_FILE_ERROR,
                   "cannot write the trace %s: %s; name another file in DLASHIM_TRACE", pattern,
                   strerror(error));
    return !error;
}

static void
forget_handles(void)
{
    void (*handler)(void) = dls_on_handles_destroyed;

    if (handler)
        handler();
}

static void
attach_to_fake(const struct dls_backend *backend)
{
    const struct dls_host host = {
        .check_mode = backend->check_mode,
        .ignore_environment = !dls_trusts_environment(),
        .show = dls_show,
        .set_last_error = dls_set_last_error,
        .trace = backend->tracing ? dls_trace_write : NULL,
        .forget_handles = forget_handles,
    };

    backend->hook->attach(&host);
}

static void
prepare(struct dls_backend *backend)
{
    backend->direct = dls_absent_functions;
    dls_choose_backend(backend);
    dls_log_count_with(backend->hook);
    if (backend->kind == DLS_BACKEND_FOUND)
        backend->check_mode = dls_choose_check_mode(backend->hook);
    dls_log_set_check_mode(backend->check_mode);
    backend->tracing = start_trace();
    /* A host that closes and opens us again must find the same backend, handles and records. */
    dls_pin_self();
    if (backend->hook)
        attach_to_fake(backend);
    dls_start_recording(backend);
}

static void
announce(const struct dls_backend *backend)
{
    const char *wanted = dls_variable("DLASHIM_LOG");
    dlashim_log_level level;

    if (!dls_parse_log_level(wanted, &level))
        dls_log_as(
            DLASHIM_LOG_WARNING, MSG_BAD_OPTION,
            "DLASHIM_LOG is \"%s\", so it is taken as warn; use off, error, warn, info or debug",
            wanted);
    if (!dls_shows_level(DLASHIM_LOG_INFO))
        return;
    for (const dlashim_candidate *at = backend->search.result.candidates; at; at = at->next) {
        bool chosen = at->fate == DLASHIM_FATE_CHOSEN;

        dls_log_as(chosen ? DLASHIM_LOG_INFO : DLASHIM_LOG_DEBUG,
                   chosen ? MSG_BACKEND : MSG_CANDIDATE, "%s (from %s): %s", at->path, at->origin,
                   at->reason);
    }
}

const struct dls_backend *
dls_backend(void)
{
    const struct dls_backend *known =
        atomic_load_explicit(&dls_loaded_backend, memory_order_acquire);

    if (known)
        return known;
    if (loading) {
        dls_reentries++;
        return &unsettled;
    }

    struct dls_backend *backend = calloc(1, sizeof(*backend));

    if (!backend)
        return &unsettled;
    loading = true;
    prepare(backend);
    loading = false;
    if (!backend->search.out_of_memory &&
        atomic_compare_exchange_strong(&dls_loaded_backend, &known, backend)) {
        announce(backend);
        return backend;
    }
    dls_search_discard(&backend->search);
    free(backend);
    return known ? known : &unsettled;
}

bool
dlashim_backend_available(void)
{
    return dls_backend()->kind == DLS_BACKEND_FOUND;
}

bool
dlashim_backend_is_fake(void)
{
    const struct dls_backend *backend = dls_backend();
    const cudlaExternalEtbl *table = NULL;

    if (backend->hook)
        return true;
    /* NVIDIA's front end may have our fake beneath it, and then hands out the fake's table. */
    if (backend->kind != DLS_BACKEND_FOUND ||
        backend->direct.GetExternalExportTable == dls_lacking_functions.GetExternalExportTable ||
        backend->direct.GetExternalExportTable(&table, 0) != cudlaSuccess)
        return false;

    void *driver = dls_library_loaded(DLS_DLA_DRIVER_NAME);
    dls_hook_fn hook = driver ? (dls_hook_fn)dls_library_symbol(driver, DLS_HOOK_SYMBOL) : NULL;
    bool fake = hook && hook()->revision == DLS_HOOK_REVISION && hook()->export_table == table;

    if (driver)
        dls_library_close(driver);
    return fake;
}

const char *
dlashim_version(void)
{
    return DLS_VERSION;
}
const char *
dlashim_status_name(int status)
{
    return dls_status_name(status);
}
const char *
dlashim_status_description(int status)
{
    return dls_status_description(status);
}
