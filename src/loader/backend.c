/*
 * Loading holds no lock, because the system's loader has its own: a constructor that calls us from
 * another thread would deadlock against it. Racing threads each load, and one result is kept.
 */
#include "backend.h"

#include <stdlib.h>

#include "base/status.h"
#include "config.h"
#include "report/log.h"
#include "report/settings.h"
#include "report/trace.h"

_Atomic(const struct dls_backend *) dls_loaded_backend;
DLS_THREAD_LOCAL unsigned dls_reentries;
static DLS_THREAD_LOCAL bool loading;

static const struct dls_backend unsettled = {.kind = DLS_BACKEND_UNSETTLED,
                                             .calls = &dls_absent_functions};

static void
prepare(struct dls_backend *backend)
{
    backend->direct = dls_absent_functions;
    dls_choose_backend(backend);
    if (backend->kind == DLS_BACKEND_FOUND)
        backend->check_mode = dls_choose_check_mode(backend->hook != NULL);

    bool tracing = dls_trace_start();

    backend->calls = tracing ? &dls_traced_functions : &backend->direct;
    /* A host that closes and opens us again must find the same backend, handles and records. */
    dls_pin_self();
    if (backend->hook)
        backend->hook->attach(&(struct dls_host){
            .check_mode = backend->check_mode,
            .ignore_environment = !dls_trusts_environment(),
            .message = dls_log_deliver,
            .may_note_leaks = dls_may_note_leaks_at_exit,
            .task_ended = tracing ? dls_trace_task : NULL,
        });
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
    if (!dls_log_shows(DLASHIM_LOG_INFO))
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
    bool fake = hook && hook()->export_table == table;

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
