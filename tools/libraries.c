#include "libraries.h"

#include "command.h"
#include "tool_config.h"

#define RECORDER_NAME "libdlashim-record.so"

/* Whether `own`/`relative` holds `library`. If so, `folder` is its real path. */
static bool
holds(const char *own, const char *relative, const char *library, char folder[DLS_PATH_MAX])
{
    char path[DLS_PATH_MAX];

    return dls_format(path, sizeof(path), "%s/%s/%s", own, relative, library) &&
           dls_real_path(path, folder) && dls_format(path, sizeof(path), "%s/%s", own, relative) &&
           dls_real_path(path, folder);
}

bool
find_fakes(bool real_cuda, struct system_folders *folders)
{
    static const struct system_folders trees[] = {
        {TOOL_SHIM_FOLDER, TOOL_FAKES_FOLDER, TOOL_CUDA_FOLDER},
        {"../src", "../stubs", "../stubs/cuda"}, /* the build tree */
    };
    static char shim[DLS_PATH_MAX], fakes[DLS_PATH_MAX], cuda[DLS_PATH_MAX];
    char own[DLS_PATH_MAX] = "";
    bool placed = dls_own_folder(own);

    *folders = (struct system_folders){shim, fakes, real_cuda ? NULL : cuda};
    for (size_t i = 0; placed && i < DLS_COUNT(trees); i++)
        if (holds(own, trees[i].shim, DLS_CUDLA_NAME, shim) &&
            holds(own, trees[i].fakes, DLS_DLA_DRIVER_NAME, fakes) &&
            (real_cuda || holds(own, trees[i].cuda, DLS_CUDA_NAME, cuda)))
            return true;
    return fail(
        MSG_NO_BACKEND,
        "the fakes are not installed, or not all of them: they belong in %s/%s; install or "
        "build the whole of dlashim (in Debian, add the package dlashim-fake), and move its "
        "folders only together",
        own, TOOL_FAKES_FOLDER);
}

bool
find_recorder(struct system_folders *folders, char recorder[DLS_PATH_MAX])
{
    /* The shim's folder, and the recorder's. The second pair is the build tree's. */
    static const char *const trees[][2] = {{TOOL_SHIM_FOLDER, TOOL_SHIM_FOLDER},
                                           {"../src", "../recorder"}};
    static char shim[DLS_PATH_MAX];
    char own[DLS_PATH_MAX] = "";
    bool placed = dls_own_folder(own);

    *folders = (struct system_folders){.shim = shim};
    for (size_t i = 0; placed && i < DLS_COUNT(trees); i++)
        if (holds(own, trees[i][0], DLS_CUDLA_NAME, shim) &&
            holds(own, trees[i][1], RECORDER_NAME, recorder))
            return dls_append(recorder, DLS_PATH_MAX, "/" RECORDER_NAME);
    return fail(
        MSG_NO_BACKEND,
        RECORDER_NAME
        " is not in %s/%s; install the whole of dlashim, and move its folders only together",
        own, TOOL_SHIM_FOLDER);
}
