/* SPDX-License-Identifier: MIT */
#include "nvsci.h"

#include "companion.h"
#include "report/log.h"

struct buf_library {
    struct dls_search search;
    struct dls_nvscibuf functions;
};

struct sync_library {
    struct dls_search search;
    struct dls_nvscisync functions;
};

static dlashim_fate
judge_nvsci(struct dls_search *search, void *library, const char **reason)
{
    (void)search;
    if (dls_library_symbol(library, "NvSciBufModuleOpen") ||
        dls_library_symbol(library, "NvSciSyncModuleOpen"))
        return DLASHIM_FATE_CHOSEN;
    *reason = "it is not an NvSci library";
    return DLASHIM_FATE_WRONG_LIBRARY;
}

static void
resolve_buf(struct dls_search *search)
{
#define X(result, name, parameters)                                                                \
    ((struct buf_library *)search)->functions.name =                                               \
        (result(*) parameters)dls_search_symbol(search, "NvSciBuf" #name);
    DLS_NVSCIBUF_FUNCTIONS(X)
#undef X
}

static void
resolve_sync(struct dls_search *search)
{
#define X(result, name, parameters)                                                                \
    ((struct sync_library *)search)->functions.name =                                              \
        (result(*) parameters)dls_search_symbol(search, "NvSciSync" #name);
    DLS_NVSCISYNC_FUNCTIONS(X)
#undef X
}

struct dls_companion dls_nvscibuf_companion = {
    .size = sizeof(struct buf_library),
    .name = DLS_NVSCIBUF_NAME,
    .judge = judge_nvsci,
    .resolve = resolve_buf,
};

struct dls_companion dls_nvscisync_companion = {
    .size = sizeof(struct sync_library),
    .name = DLS_NVSCISYNC_NAME,
    .judge = judge_nvsci,
    .resolve = resolve_sync,
};

static const void *
whole(struct dls_companion *companion, const char *call)
{
    const struct dls_search *search = dls_companion_get(companion);
    char why[DLS_REASON_MAX];

    if (search && search->library && !search->missing_count)
        return search;
    if (!search)
        dls_because(why, "%s could not be loaded just now", companion->name);
    else if (search->library)
        dls_because(why, "%s lacks %s", search->result.path, search->missing[0]);
    else
        dls_search_explain(search, why);
    dls_log(MSG_NO_NVSCI,
            "%s: standalone mode needs NvSci, but %s; run `dlashim doctor`, or use hybrid mode",
            call, why);
    return NULL;
}

const struct dls_nvscibuf *
dls_nvscibuf(const char *call)
{
    const struct buf_library *library = whole(&dls_nvscibuf_companion, call);

    return library ? &library->functions : NULL;
}

const struct dls_nvscisync *
dls_nvscisync(const char *call)
{
    const struct sync_library *library = whole(&dls_nvscisync_companion, call);

    return library ? &library->functions : NULL;
}
