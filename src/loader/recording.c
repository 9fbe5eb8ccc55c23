/* SPDX-License-Identifier: MIT */
/* Puts the recorder before the backend, under `dlashim record`. */
#include "backend.h"

#include <string.h>

#include "base/config.h"
#include "base/recorder.h"
#include "companion.h"
#include "report/log.h"
#include "report/settings.h"

static void *
companion_for_recorder(const char *name)
{
    struct dls_companion *const companions[] = {&dls_cuda_companion, &dls_nvscibuf_companion,
                                                &dls_nvscisync_companion};
    const struct dls_search *search = NULL;

    for (size_t i = 0; i < DLS_COUNT(companions); i++)
        if (strcmp(name, companions[i]->name) == 0)
            search = dls_companion_get(companions[i]);
    return search ? search->library : NULL;
}

static bool
attach_recorder(struct dls_backend *backend, const char *path, char reason[DLS_REASON_MAX])
{
    const struct dls_recorder_host host = {
        .release = DLS_VERSION,
        .hook = backend->hook,
        .is_fake = dlashim_backend_is_fake,
        .companion = companion_for_recorder,
        .say = dls_log,
    };
    void *library; /* It is never closed. */

    if (dls_library_open(path, &library, reason) != DLASHIM_FATE_CHOSEN)
        return false;

    dls_recorder_fn attach = (dls_recorder_fn)dls_library_symbol(library, DLS_RECORDER_SYMBOL);

    if (!attach)
        return dls_because(reason, "it is not dlashim's recorder");
    return attach(&host, &backend->direct, reason);
}

void
dls_start_recording(struct dls_backend *backend)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const char *path = dls_trusted_variable(DLS_RECORDER_VARIABLE, &said);
    char reason[DLS_REASON_MAX];

    if (path && backend->kind == DLS_BACKEND_FOUND && !attach_recorder(backend, path, reason))
        dls_log(MSG_RECORD_DROPPED, "no task of this process is recorded, as %s cannot be used: %s",
                path, reason);
}
