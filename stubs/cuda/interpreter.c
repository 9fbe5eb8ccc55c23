/* Finds the PTX interpreter, which is a library of its own so that most programs never load it. */
#include "module.h"

#include <string.h>

#include "base/config.h"
#include "base/search.h"

const struct kernels_api *interpreter;

static dlashim_fate
judge(struct dls_search *search, void *library, const char **reason)
{
    kernels_module_entry entry =
        (kernels_module_entry)dls_library_symbol(library, KERNELS_MODULE_ENTRY);

    if (!entry || strcmp(entry()->version, DLS_VERSION) != 0) {
        *reason = "it is not that of dlashim " DLS_VERSION;
        return DLASHIM_FATE_UNUSABLE;
    }
    *(const struct kernels_api **)search->data = entry();
    return DLASHIM_FATE_CHOSEN;
}

/* Called without the lock. The library stays loaded for good. */
static const struct kernels_api *
find(char why[DLS_REASON_MAX])
{
    /* From the fake driver when it is installed, and then in a build tree. */
    static const char *const folders[] = {"/..", "/../kernels"};
    const struct kernels_api *found = NULL;
    struct dls_search search;
    char own[DLS_PATH_MAX], folder[DLS_PATH_MAX];
    bool placed = dls_own_folder(own);

    dls_search_init(&search, KERNELS_LIBRARY_NAME, judge, (void *)&found);
    for (size_t i = 0; placed && !found && i < DLS_COUNT(folders); i++)
        if (dls_format(folder, sizeof(folder), "%s%s", own, folders[i]))
            dls_search_folder(&search, folder, "dlashim's own folders");
    if (!found)
        dls_search_explain(&search, why);
    search.library = NULL;
    dls_search_discard(&search);
    return found;
}

bool
load_interpreter(struct kernels_result *result)
{
    char why[DLS_REASON_MAX];

    if (interpreter)
        return true;

    struct dlf_pause pause = dlf_pause();
    const struct kernels_api *found = find(why);

    dlf_resume(pause);
    if (found) {
        /* Once it is set, workers read it without the lock. */
        if (!interpreter)
            interpreter = found;
        return true;
    }
    *result =
        (struct kernels_result){.status = KERNELS_UNSUPPORTED, .cure = "install dlashim again"};
    dls_because(result->reason, "dlashim's interpreter cannot be loaded: %s", why);
    return false;
}
