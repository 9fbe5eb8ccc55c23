/*
 * Making programs use our libraries.
 *
 * Each is preloaded by its full path. The loader then takes it for any library of that name,
 * whatever the program's run path says, and even after a Makefile has replaced LD_LIBRARY_PATH. The
 * user's own preloads stay in front, where sanitizers and tracers need to be.
 */
#include "system.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tool_config.h"

/* Adds to a list, and leaves no empty entry: on a path that would mean the working directory. */
static bool
add_to_variable(const char *name, const char *ours, bool in_front)
{
    const char *theirs = dls_getenv(name);
    char *both;

    if (!theirs)
        return system_set_variable(name, ours);
    if (asprintf(&both, "%s:%s", in_front ? ours : theirs, in_front ? theirs : ours) < 0)
        return false;

    bool set = system_set_variable(name, both);

    free(both);
    return set;
}

/* LD_PRELOAD takes a space for a separator. */
bool
system_needs_temporary(const struct system_folders *folders)
{
    return strchr(folders->shim, ' ') != NULL;
}

/* `names` has a space after each. A folder with a space in its path is reached through `link`. */
static bool
prefer_folder(const char *folder, const char *names, const char *temporary, const char *link)
{
    char route[DLS_PATH_MAX], path[DLS_PATH_MAX];

    if (!add_to_variable("LD_LIBRARY_PATH", folder, true))
        return false;
    if (!strchr(folder, ' '))
        dls_format(route, sizeof(route), "%s", folder);
    else if (!dls_format(route, sizeof(route), "%s/%s", temporary, link) ||
             symlink(folder, route) != 0)
        return false;
    for (const char *end; (end = strchr(names, ' ')); names = end + 1)
        if (!dls_format(path, sizeof(path), "%s/%.*s", route, (int)(end - names), names) ||
            !add_to_variable("LD_PRELOAD", path, false))
            return false;
    return true;
}

/* The folder holds a sitecustomize.py, which leads cuda.bindings.runtime to the fake runtime. */
static bool
prepare_python(const char *cuda_folder)
{
    char path[DLS_PATH_MAX];

    return dls_format(path, sizeof(path), "%s/python", cuda_folder) &&
           add_to_variable("PYTHONPATH", path, true);
}

bool
system_prefer_libraries(const struct system_folders *folders, const char *temporary,
                        char reason[DLS_REASON_MAX])
{
    if (strpbrk(folders->shim, ":;"))
        return dls_because(reason,
                           "LD_LIBRARY_PATH cannot hold %s; move dlashim to a folder with no colon "
                           "or semicolon in its path",
                           folders->shim);
    if (system_needs_temporary(folders) && strpbrk(temporary, " :"))
        return dls_because(reason,
                           "LD_PRELOAD can hold neither %s nor a link to it in %s; set TMPDIR to a "
                           "folder with no space or colon in its path",
                           folders->shim, temporary);

    bool set = prefer_folder(folders->shim, TOOL_SHIMS, temporary, "shim") &&
               (!folders->fakes || prefer_folder(folders->fakes, TOOL_FAKES, temporary, "fake")) &&
               (!folders->cuda || prefer_folder(folders->cuda, TOOL_FAKE_CUDA, temporary, "cuda"));

    set = set && (!folders->cuda || prepare_python(folders->cuda));
    /* GCC's AddressSanitizer refuses to start behind a preload. Our wrappers call its own. */
    set = set && add_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    return set || dls_because(reason, "the environment cannot be set; free some memory");
}
