/* SPDX-License-Identifier: MIT */
#include "companion.h"

#include <stdlib.h>

#include "backend.h"
#include "report/settings.h"

static void
find_companion(const struct dls_companion *companion, const struct dls_backend *backend,
               struct dls_search *search)
{
    const char *origin = NULL,
               *path = companion->named_path ? companion->named_path(&origin) : NULL;

    if (backend->hook) {
        /* The fake has to share state with the program, so it alone decides. */
        if (!dls_search_loaded(search, backend->hook->open_companion(search->name), "the fake DLA"))
            dls_search_record(search, search->name, "the fake DLA", DLASHIM_FATE_ABSENT,
                              "it has none to offer");
    } else if (path) {
        dls_search_file(search, path, origin);
    } else if (!dls_search_process(search, NULL)) {
        dls_search_system(search, dls_driver_places, dls_trusts_environment());
    }
}

const struct dls_search *
dls_companion_load(struct dls_companion *companion)
{
    static DLS_THREAD_LOCAL bool loading_companion;
    const struct dls_backend *backend = dls_backend();
    struct dls_search *known = NULL;
    struct dls_search *search = loading_companion || backend->kind == DLS_BACKEND_UNSETTLED
                                    ? NULL
                                    : calloc(1, companion->size);

    if (!search)
        return NULL;
    /* As with the backend: no lock, and one racing thread's result is kept. */
    loading_companion = true;
    dls_search_init(search, companion->name, companion->judge, NULL);
    find_companion(companion, backend, search);
    companion->resolve(search);
    loading_companion = false;
    if (!search->out_of_memory &&
        atomic_compare_exchange_strong(&companion->loaded, &known, search))
        return search;
    dls_search_discard(search);
    free(search);
    return known;
}
