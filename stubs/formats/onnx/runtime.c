/* Finds ONNX Runtime. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

#include "base/search.h"
#include "base/text.h"
#include "formats/abridge.h"
#include "onnx.h"

struct api_base {
    const dls_function *(*GetApi)(uint32_t version);
    const char *(*GetVersionString)(void);
};

/* Whether `version` is older than release 1.`minor`. */
static bool
is_older(const char *version, long minor)
{
    return strncmp(version, "1.", 2) == 0 && strtol(version + 2, NULL, 10) < minor;
}

static dlashim_fate
accept_runtime(struct dls_search *search, void *library, const char **reason)
{
    struct runtime *runtime = search->data;
    const struct api_base *(*get_base)(void) =
        (const struct api_base *(*)(void))dls_library_symbol(library, "OrtGetApiBase");
    const dls_function *table = get_base ? get_base()->GetApi(ORT_OLDEST_API) : NULL;

    if (!table) {
        *reason = get_base ? "it is older than release 1.11" : "it is not ONNX Runtime";
        return DLASHIM_FATE_UNUSABLE;
    }
    runtime->version = get_base()->GetVersionString();
    runtime->truncates_halves = is_older(runtime->version, ORT_FIRST_TO_ROUND_HALVES);
    runtime->can_bound_spinning = !is_older(runtime->version, ORT_FIRST_TO_BOUND_SPINNING);
#define X(slot, result, name, parameters) runtime->name = (result(*) parameters)table[slot];
    ORT_FUNCTIONS(X)
#undef X
    return DLASHIM_FATE_CHOSEN;
}

static bool
visit_file(void *search, const char *path, const char *origin)
{
    return dls_search_file(search, path, origin);
}

/* Debian's library has its release in its name, and no link without it. */
static bool
visit_folder(void *search, const char *folder, const char *origin)
{
    return dls_search_folder(search, folder, origin) ||
           dls_expand_folder(folder, "/" DLS_ONNXRUNTIME_NAME ".*", origin, visit_file, search);
}

static bool
search_environment(struct dls_search *search, const char *variable)
{
    /* A wheel's library has its whole version in its name. */
    static const char *const files[] = {
        "/lib/" DLS_ONNXRUNTIME_NAME,
        "/lib/python*/site-packages/onnxruntime/capi/" DLS_ONNXRUNTIME_NAME "*",
        "/Library/bin/" DLS_ONNXRUNTIME_NAME,
        "/Lib/site-packages/onnxruntime/capi/" DLS_ONNXRUNTIME_NAME,
    };
    const char *root = dls_is_privileged() ? NULL : dls_getenv(variable);

    for (size_t i = 0; root && i < DLS_COUNT(files); i++)
        if (dls_expand_folder(root, files[i], variable, visit_file, search))
            return true;
    return false;
}

static bool
search_nearby(struct dls_search *search)
{
    /* In our wheel, this code is in site-packages/dlashim/lib/dlashim/fake/. */
    static const char wheel[] = "/../../../../onnxruntime/capi/" DLS_ONNXRUNTIME_NAME "*";
    char own[DLS_PATH_MAX];

    if (!dls_own_folder(own))
        return false;
    return dls_search_folder(search, own, "beside dlashim") ||
           dls_expand_folder(own, wheel, "beside the dlashim package", visit_file, search);
}

static bool
search_everywhere(struct dls_search *search)
{
    return dls_search_loaded(search, dls_library_loaded(search->name), "loaded already") ||
           search_nearby(search) || dls_loader_folders(search->name, visit_folder, search) ||
           search_environment(search, "VIRTUAL_ENV") || search_environment(search, "CONDA_PREFIX");
}

bool
runtime_load(struct runtime *runtime, const char *path, char reason[DLS_REASON_MAX])
{
    struct dls_search search;
    char why[DLS_REASON_MAX];
    const char *choice = dls_getenv(ONNX_NO_TELEMETRY_VARIABLE);

    /* Its API can switch the telemetry off too, but only after the first event has been sent. */
    if (!choice && !runtime_set_variable(ONNX_NO_TELEMETRY_VARIABLE, "1"))
        return dls_because(reason, "there is no memory to load ONNX Runtime; free some");
    runtime->may_report = choice && strcmp(choice, "0") == 0;
    dls_search_init(&search, DLS_ONNXRUNTIME_NAME, accept_runtime, runtime);

    bool found = path ? dls_search_file(&search, path, "onnxruntime=") : search_everywhere(&search);

    if (!found) {
        dls_search_explain(&search, why);
        dls_because(reason, "ONNX Runtime cannot be loaded: %s; %s", ABRIDGED(why, 700),
                    path ? "name its library, or leave that option out"
                         : "run `pip install onnxruntime` in the active virtual environment, or "
                           "scripts/get-onnxruntime before you set up dlashim's build");
    }
    search.library = NULL;
    dls_search_discard(&search);
    return found;
}
