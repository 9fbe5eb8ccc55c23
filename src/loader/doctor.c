/* SPDX-License-Identifier: MIT */
/* dlashim/doctor.h */
#include <dlashim/doctor.h>

#include <stdlib.h>
#include <string.h>

#include <dlashim/cuda.h>

#include "backend.h"
#include "base/text.h"
#include "companion.h"

#define TRY_THE_FAKE "To run without a DLA, use `dlashim run -- PROGRAM`."
#define INSTALL_THE_DRIVER                                                                         \
    "The DLA driver (" DLS_DLA_DRIVER_NAME                                                         \
    ") comes with JetPack, DRIVE OS or the display driver. "                                       \
    "A container needs NVIDIA's runtime, and an image that matches its host. " TRY_THE_FAKE

/* Older releases of cuDLA link to the driver, and so do not even load without one. */
static bool
lacks_only_the_driver(const dlashim_candidate *candidate)
{
    bool unloadable = candidate->fate == DLASHIM_FATE_MISSING_DEPENDENCY ||
                      candidate->fate == DLASHIM_FATE_LOAD_FAILED;

    return unloadable &&
           (strstr(candidate->reason, "nvcudla") || strstr(candidate->reason, "nvdla"));
}

static void
conclude(dlashim_report *report, dlashim_verdict verdict, const char *advice)
{
    report->verdict = verdict;
    report->advice = advice;
}

static void
conclude_absent(dlashim_report *report)
{
    conclude(report, DLASHIM_VERDICT_NO_LIBRARY,
             "Install NVIDIA's cuDLA library, or name it in DLASHIM_BACKEND. " TRY_THE_FAKE);
    for (const dlashim_candidate *at = report->cudla->candidates; at; at = at->next) {
        if (lacks_only_the_driver(at)) {
            conclude(report, DLASHIM_VERDICT_NO_DRIVER, INSTALL_THE_DRIVER);
            return;
        }
        if (at->fate != DLASHIM_FATE_ABSENT && at->fate != DLASHIM_FATE_SHIM)
            report->advice = "A file was found but turned down, for the reason given. Repair it, "
                             "or name another in DLASHIM_BACKEND. " TRY_THE_FAKE;
    }
}

static void
conclude_found(dlashim_report *report, const struct dls_backend *backend)
{
    if (report->status == cudlaErrorDriverNotFound)
        conclude(report, DLASHIM_VERDICT_NO_DRIVER, INSTALL_THE_DRIVER);
    else if (report->status != cudlaSuccess && report->is_fake)
        conclude(report, DLASHIM_VERDICT_FAILING, "Correct DLASHIM_FAKE, as the message says.");
    else if (report->status != cudlaSuccess)
        conclude(report, DLASHIM_VERDICT_FAILING,
                 "The driver fails. Check that it and cuDLA come from one release, and that this "
                 "user may open the DLA's device files.");
    else if (backend->kind == DLS_BACKEND_NONE)
        conclude(report, DLASHIM_VERDICT_NO_DLA,
                 "The backend is set to none. Unset it to look for a DLA.");
    else if (report->engines == 0)
        conclude(report, DLASHIM_VERDICT_NO_DLA,
                 "The driver counts no engines. Orin Nano and Thor have none; in a container, "
                 "check that the DLA's device files are passed in. " TRY_THE_FAKE);
    else if (report->is_fake)
        conclude(report, DLASHIM_VERDICT_USABLE,
                 "Nothing, but mind that this DLA is dlashim's fake.");
    else if (!report->cuda->path)
        conclude(report, DLASHIM_VERDICT_USABLE,
                 "Nothing, unless you use hybrid mode, which needs the CUDA driver.");
    else
        conclude(report, DLASHIM_VERDICT_USABLE, "Nothing.");
}

dlashim_report *
dlashim_diagnose(void)
{
    const struct dls_backend *backend = dls_backend();
    const struct dls_search *cuda = dls_companion_get(&dls_cuda_companion);
    const struct dls_search *buf = dls_companion_get(&dls_nvscibuf_companion);
    const struct dls_search *sync = dls_companion_get(&dls_nvscisync_companion);
    dlashim_report *report = cuda && buf && sync ? malloc(sizeof(*report)) : NULL;

    if (!report)
        return NULL;
    *report = (dlashim_report){
        .is_fake = dlashim_backend_is_fake(),
        .status = cudlaErrorDriverNotFound,
        .cudla = &backend->search.result,
        .cuda = &cuda->result,
        .nvscibuf = &buf->result,
        .nvscisync = &sync->result,
    };
    dls_set_internal(backend, true);
    if (cuda->library && dlashim_cuDriverGetVersion(&report->cuda_version) != 0)
        report->cuda_version = 0;
    if (backend->kind == DLS_BACKEND_ABSENT) {
        conclude_absent(report);
    } else {
        if (backend->direct.GetVersion(&report->cudla_version) != cudlaSuccess)
            report->cudla_version = 0;
        report->status = backend->direct.DeviceGetCount(&report->engines);
        if (report->status != cudlaSuccess)
            report->engines = 0;
        conclude_found(report, backend);
    }
    dls_set_internal(backend, false);
    return report;
}

void
dlashim_report_free(dlashim_report *report)
{
    free(report);
}
