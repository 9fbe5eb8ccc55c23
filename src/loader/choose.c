/* SPDX-License-Identifier: MIT */
/* The order in which backends are tried. docs/loading.md describes it. */
#include "backend.h"

#include <string.h>

#include "base/config.h"
#include "base/text.h"
#include "report/settings.h"

#define SHIM_MARKER "dlashim_version"

struct choice {
    struct dls_backend *backend;
    bool must_be_fake;
    bool may_be_stub;       /* it was found by a search, not named */
    bool may_forward_to_us; /* it stands ahead of us in the global scope, or may be a wrapper */
    char mismatch[DLS_REASON_MAX]; /* why the fakes of another release were turned down */
};

static dlashim_function
from_library(void *library, const char *name)
{
    return dls_library_symbol(library, name);
}

/* Returns whether any function was found. */
static bool
resolve_all(struct dls_functions *found, dlashim_resolver_fn resolve, void *data, bool driver_names)
{
    bool any = false;

#define X(name, parameters, arguments)                                                             \
    found->name =                                                                                  \
        (cudlaStatus(*) parameters)resolve(data, driver_names ? "cudlaDrv" #name : "cudla" #name); \
    any |= found->name != NULL;
    DLS_FUNCTIONS(X)
#undef X
    return any;
}

static bool
resolve_either(struct dls_functions *found, dlashim_resolver_fn resolve, void *data)
{
    return resolve_all(found, resolve, data, false) || resolve_all(found, resolve, data, true);
}

static void
adopt(struct dls_backend *backend, const struct dls_functions *found)
{
    backend->kind = DLS_BACKEND_FOUND;
    backend->direct = *found;
#define X(name, parameters, arguments)                                                             \
    if (!found->name) {                                                                            \
        backend->direct.name = dls_lacking_functions.name;                                         \
        dls_search_note_missing(&backend->search, "cudla" #name);                                  \
    }
    DLS_FUNCTIONS(X)
#undef X
}

/* An interposer, or a resolver that found our own exports, would recurse for ever. */
static bool
leads_back_to_us(const struct dls_functions *found)
{
    unsigned before = dls_reentries;
    uint64_t ignored;

    if (found->GetVersion)
        found->GetVersion(&ignored);
    else if (found->DeviceGetCount)
        found->DeviceGetCount(&ignored);
    return dls_reentries != before;
}

static bool
is_link_stub(void *library)
{
    char path[DLS_PATH_MAX], real[DLS_PATH_MAX];

    if (!dls_library_path(library, path) || !dls_real_path(path, real))
        return false;
    real[dls_base_name(real) - real - 1] = '\0';
    return strcmp(dls_base_name(real), "stubs") == 0;
}

/* Whether the library is the fake of a release with another hook. If so, `mismatch` says so. */
static bool
is_mismatched_fake(void *library, dls_hook_fn hook, char mismatch[DLS_REASON_MAX])
{
    if (hook && hook()->revision == DLS_HOOK_REVISION)
        return false;
    if (!hook && !dls_library_symbol(library, DLS_UNREVISED_HOOK_SYMBOL))
        return false;
    dls_format(mismatch, DLS_REASON_MAX,
               "it is the fake of dlashim %s, which does not fit this shim of dlashim " DLS_VERSION
               ", so rebuild the program with the release that tests it",
               hook ? hook()->release : "1.0 or 1.1");
    return true;
}

static dlashim_fate
judge_backend(struct dls_search *search, void *library, const char **reason)
{
    struct choice *choice = search->data;
    bool knows_us = dls_library_reaches(library, SHIM_MARKER);
    struct dls_functions found;

    if (knows_us && dls_library_symbol(library, SHIM_MARKER)) {
        *reason = "it is dlashim itself, or a copy";
        return DLASHIM_FATE_SHIM;
    }
    dls_hook_fn hook = (dls_hook_fn)dls_library_symbol(library, DLS_HOOK_SYMBOL);

    if (is_mismatched_fake(library, hook, choice->mismatch))
        *reason = choice->mismatch;
    else if (!hook && choice->must_be_fake)
        *reason = "it is not dlashim's fake";
    else if (choice->may_be_stub && is_link_stub(library))
        *reason = "it is the toolkit's link stub";
    else if (!(hook ? resolve_all(&found, from_library, library, true)
                    : resolve_either(&found, from_library, library)))
        *reason = "it exports no cuDLA function";
    else if (!hook && (knows_us || choice->may_forward_to_us) && leads_back_to_us(&found))
        *reason = "it passes its calls on to dlashim";
    else {
        adopt(choice->backend, &found);
        choice->backend->hook = hook ? hook() : NULL;
        return DLASHIM_FATE_CHOSEN;
    }
    return DLASHIM_FATE_WRONG_LIBRARY;
}

static void
use_resolver(struct dls_backend *backend, const struct dls_settings *settings)
{
    struct dls_functions found;
    dlashim_fate fate = DLASHIM_FATE_WRONG_LIBRARY;
    const char *reason = "it gives no cuDLA function";

    if (resolve_either(&found, settings->resolver, settings->resolver_data)) {
        fate = leads_back_to_us(&found) ? DLASHIM_FATE_SHIM : DLASHIM_FATE_CHOSEN;
        reason = fate == DLASHIM_FATE_SHIM ? "it gives dlashim's own functions" : "chosen";
    }
    if (fate == DLASHIM_FATE_CHOSEN)
        adopt(backend, &found);
    dls_search_record(&backend->search, "(resolver)", "the program", fate, reason);
}

static void
use_fake(struct dls_search *search, const char *origin)
{
    /* From libcudla, from libdlashim, from a program in bin/, in a bundle, in the build tree. */
    static const char *const nearby[] = {"/fake", "/dlashim/fake", ("/" DLS_FAKES_FROM_BINDIR), "",
                                         "/../stubs"};
    char own[DLS_PATH_MAX];

    if (!DLASHIM_WITH_FAKES) {
        dls_search_record(search, "fake", origin, DLASHIM_FATE_ABSENT,
                          "this build of dlashim never uses a fake");
        return;
    }
    search->name = DLS_DLA_DRIVER_NAME;
    /* It may have been preloaded by another name. */
    if (dls_search_loaded(search, dls_library_loaded(search->name), origin) ||
        dls_search_loaded(search, dls_library_preloaded(DLS_HOOK_SYMBOL, false), origin))
        return;
    if (dls_own_folder(own))
        for (size_t i = 0; i < DLS_COUNT(nearby); i++)
            if (dls_expand_folder(own, nearby[i], origin, dls_search_folder, search))
                return;
    dls_search_folder(search, DLS_FAKES_FOLDER, origin);
}

static void
use_named(struct choice *choice, const char *name, const char *origin)
{
    struct dls_backend *backend = choice->backend;

    if (strcmp(name, "none") == 0) {
        backend->kind = DLS_BACKEND_NONE;
        dls_use_no_devices(&backend->direct);
    } else if (strcmp(name, "fake") == 0) {
        choice->must_be_fake = true;
        use_fake(&backend->search, origin);
    } else {
        /* NVIDIA's own is spared the trial call. */
        choice->may_forward_to_us =
            strncmp(dls_base_name(name), DLS_CUDLA_NAME, strlen(DLS_CUDLA_NAME)) != 0;
        dls_search_file(&backend->search, name, origin);
    }
}

static bool
use_preloaded(struct choice *choice)
{
    static const char *const symbols[] = {"cudlaCreateDevice", "cudlaDeviceGetCount"};
    struct dls_search *search = &choice->backend->search;
    bool chosen =
        dls_search_loaded(search, dls_library_preloaded(DLS_HOOK_SYMBOL, false), "preloaded");

    choice->may_forward_to_us = true;
    for (size_t i = 0; i < 2 * DLS_COUNT(symbols) && !chosen; i++) {
        void *library = dls_library_preloaded(symbols[i / 2], i % 2);

        /* A shared shim always meets itself here, which is not worth reporting. */
        if (library && dls_library_symbol(library, SHIM_MARKER))
            dls_library_close(library);
        else
            chosen = dls_search_loaded(search, library, "preloaded");
    }
    choice->may_forward_to_us = false;
    return chosen;
}

/* Two copies of cuDLA in one process would each think that they had the engines to themselves. */
static bool
use_loaded(struct choice *choice)
{
    choice->may_forward_to_us = true;

    bool chosen = dls_search_process(&choice->backend->search, SHIM_MARKER);

    choice->may_forward_to_us = false;
    return chosen;
}

void
dls_choose_backend(struct dls_backend *backend)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const struct dls_settings *settings = dls_freeze_settings();
    struct choice choice = {.backend = backend};
    const char *named;

    dls_search_init(&backend->search, DLS_CUDLA_NAME, judge_backend, &choice);
    if (settings->resolver) {
        use_resolver(backend, settings);
    } else if (settings->backend_path) {
        use_named(&choice, settings->backend_path, "the program");
    } else if ((named = dls_trusted_variable("DLASHIM_BACKEND", &said))) {
        use_named(&choice, named, "DLASHIM_BACKEND");
    } else if (settings->ignore_environment || !use_preloaded(&choice)) {
        choice.may_be_stub = true;
        if (!use_loaded(&choice))
            dls_search_system(&backend->search, dls_toolkit_places, dls_trusts_environment());
    }
    backend->search.data = NULL;
}
