/*
 * The shims that have chosen this fake, and which of them the fakes obey.
 *
 * A process may hold several: libcudla, libdlashim, one inside the program, and one inside each
 * plug-in. The first that is not in a plug-in speaks for the process. Its check mode is the fakes',
 * and it shows their messages. A plug-in's shim does so only while it is the only one, and even
 * then it cannot make the fakes check less than DLASHIM_CHECK asks.
 */
#include "internal.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "report/trace.h"
#include "run.h"

/* These are never changed or freed, so they can be read without the lock. */
struct attachment {
    const struct attachment *older;
    struct dls_host host;
    bool embedded;
};

static _Atomic(const struct attachment *) attachments;
static const struct attachment *speaker;

static const struct attachment *
choose_speaker(void)
{
    const struct attachment *newest = attachments, *chosen = NULL;

    for (const struct attachment *each = newest; each; each = each->older)
        if (!each->embedded)
            chosen = each;
    if (!chosen && newest && !newest->older)
        return newest;
    return chosen;
}

/* Threads that race through a shim's first call each attach it. */
static bool
is_attached(const struct dls_host *host)
{
    for (const struct attachment *each = attachments; each; each = each->older)
        if (each->host.show == host->show)
            return true;
    return false;
}

DLS_EXPORT const struct dls_host *
dlf_host(void)
{
    return speaker ? &speaker->host : NULL;
}

DLS_EXPORT bool
dlf_ignores_environment(void)
{
    return speaker && speaker->host.ignore_environment;
}

DLS_EXPORT dlashim_check_mode
dlf_check_mode(void)
{
    dlashim_check_mode mode;

    if (speaker && !speaker->embedded)
        return speaker->host.check_mode;
    dls_parse_check_mode(dlf_ignores_environment() ? NULL : dlf_check_variable(), &mode);
    if (speaker && speaker->host.check_mode > mode)
        return speaker->host.check_mode;
    return mode;
}

DLS_EXPORT void
dlf_attach(const struct dls_host *host, bool embedded)
{
    struct attachment *attachment = is_attached(host) ? NULL : calloc(1, sizeof(*attachment));
    bool ignored_before = dlf_ignores_environment();

    if (!attachment)
        return;
    attachment->host = *host;
    attachment->embedded = embedded;
    attachment->older = attachments;
    attachments = attachment;
    speaker = choose_speaker();
    if (ignored_before != dlf_ignores_environment() && dlf_options_variable())
        dlf_load_options();
    if (dlf_run() && dlf_check_mode() == DLASHIM_CHECK_OFF)
        dlf_run()->unchecked = true;
}

void
dlf_hosts_set_last_error(const char *text)
{
    for (const struct attachment *each = attachments; each; each = each->older)
        each->host.set_last_error(text);
}

void
dlf_hosts_forget_handles(void)
{
    for (const struct attachment *each = attachments; each; each = each->older)
        each->host.forget_handles();
}

static const struct dls_host *
tracing_host(void)
{
    for (const struct attachment *each = attachments; each; each = each->older)
        if (each->host.trace)
            return &each->host;
    return NULL;
}

DLS_EXPORT bool
dlf_is_tracing(void)
{
    return tracing_host() != NULL;
}

DLS_EXPORT void
dlf_trace(struct dls_json *event)
{
    const struct dls_host *host = tracing_host();

    if (host)
        dls_trace_end(event, host->trace);
    else
        dls_json_free(event);
}
