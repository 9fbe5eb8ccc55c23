/* SPDX-License-Identifier: MIT */
#include "wide.h"

#include <string.h>

#include "base/text.h"

const struct dls_place dls_toolkit_places[] = {
    {"CUDA_HOME", "\\bin\\arm64"},
    {"CUDA_HOME", "\\bin"},
    {"CUDA_PATH", "\\bin\\arm64"},
    {"CUDA_PATH", "\\bin"},
    {"ProgramFiles", "\\NVIDIA GPU Computing Toolkit\\CUDA\\v*\\bin\\arm64"},
    {"CONDA_PREFIX", "\\Library\\bin\\arm64"},
    {"CONDA_PREFIX", "\\Library\\bin"},
    {"VIRTUAL_ENV", "\\Lib\\site-packages\\nvidia\\cu*\\bin\\arm64"},
    {NULL, NULL},
};

/* The display driver puts nvcuda.dll in the system's folder. */
const struct dls_place dls_driver_places[] = {{NULL, NULL}};

/* v9.0 is older than v13.2, and that than v13.10. */
static bool
is_older(const wchar_t *a, const wchar_t *b)
{
    return CompareStringEx(LOCALE_NAME_INVARIANT, SORT_DIGITSASNUMBERS, a, -1, b, -1, NULL, NULL,
                           0) == CSTR_LESS_THAN;
}

/* Finds the newest name that matches `pattern` and comes before `name`, unless that is empty. */
static bool
next_older(const wchar_t *pattern, wchar_t name[MAX_PATH])
{
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(pattern, &entry);
    wchar_t best[MAX_PATH] = L"";

    if (search == INVALID_HANDLE_VALUE)
        return false;
    do {
        if ((!name[0] || is_older(entry.cFileName, name)) && is_older(best, entry.cFileName))
            memcpy(best, entry.cFileName, sizeof(best));
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    memcpy(name, best, sizeof(best));
    return name[0] != L'\0';
}

bool
dls_expand_folder(const char *root, const char *folder, const char *origin, dls_folder_fn visit,
                  void *data)
{
    char pattern[DLS_PATH_MAX], path[DLS_PATH_MAX], match[DLS_PATH_MAX];
    wchar_t wide[DLS_PATH_MAX], name[MAX_PATH] = L"";
    const char *star = strchr(folder, '*');

    if (!star)
        return dls_format(path, sizeof(path), "%s%s", root, folder) && visit(data, path, origin);
    if (!dls_format(pattern, sizeof(pattern), "%s%.*s", root, (int)(star + 1 - folder), folder) ||
        !dls_widen(pattern, wide))
        return false;
    int parent = (int)(dls_base_name(pattern) - pattern);

    while (next_older(wide, name))
        if (dls_narrow(name, match) &&
            dls_format(path, sizeof(path), "%.*s%s%s", parent, pattern, match, star + 1) &&
            visit(data, path, origin))
            return true;
    return false;
}

static bool
visit_path_variable(dls_folder_fn visit, void *data)
{
    char folder[DLS_PATH_MAX];

    for (const char *at = dls_getenv("PATH"); at && *at; at += *at != '\0') {
        size_t length = strcspn(at, ";"), quoted = length >= 2 && at[0] == '"';

        /* A relative entry would lead to the working directory. */
        if (dls_format(folder, sizeof(folder), "%.*s", (int)(length - 2 * quoted), at + quoted) &&
            strlen(folder) > 2 &&
            (strncmp(folder, "\\\\", 2) == 0 ||
             (folder[1] == ':' && strchr(DLS_SEPARATORS, folder[2]))) &&
            visit(data, folder, "PATH"))
            return true;
        at += length;
    }
    return false;
}

bool
dls_program_folders(const char *name, dls_folder_fn visit, void *data)
{
    char folder[DLS_PATH_MAX];

    (void)name;
    if (!dls_library_path(NULL, folder))
        return false;
    folder[dls_base_name(folder) - folder - 1] = '\0';
    return visit(data, folder, "the program's folder");
}

bool
dls_machine_folders(dls_folder_fn visit, void *data)
{
    wchar_t wide[DLS_PATH_MAX];
    char folder[DLS_PATH_MAX];

    if (dls_fits(GetSystemDirectoryW(wide, DLS_PATH_MAX)) && dls_narrow(wide, folder) &&
        visit(data, folder, "system folder"))
        return true;
    return !dls_is_privileged() && visit_path_variable(visit, data);
}
