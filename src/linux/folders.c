/* SPDX-License-Identifier: MIT */
#include "base/platform.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "folders.h"

const struct dls_place dls_toolkit_places[] = {
    {"CUDA_HOME", "/lib64"},
    {"CUDA_HOME", "/lib"},
    {"CUDA_HOME", "/targets/*/lib"},
    {"CUDA_PATH", "/lib64"},
    {"CUDA_PATH", "/lib"},
    {"CUDA_PATH", "/targets/*/lib"},
    {NULL, "/usr/local/cuda/lib64"},
    {NULL, "/usr/local/cuda/targets/*/lib"},
    {NULL, "/usr/local/cuda-*/targets/*/lib"},
    {"CONDA_PREFIX", "/lib"},
    {"CONDA_PREFIX", "/targets/*/lib"},
    {"CONDA_PREFIX", "/lib/python*/site-packages/nvidia/cu*/lib"},
    {"VIRTUAL_ENV", "/lib/python*/site-packages/nvidia/cu*/lib"},
    {NULL, NULL},
};

const struct dls_place dls_driver_places[] = {
    {NULL, "/opt/nvidia/l4t-gpu-libs/nvgpu"}, /* JetPack 7.2 */
    {NULL, "/opt/nvidia/l4t-gpu-libs/openrm"},
    {NULL, "/usr/lib/aarch64-linux-gnu/nvidia"}, /* JetPack 6 */
    {NULL, "/usr/lib/aarch64-linux-gnu/tegra"},  /* JetPack 5 */
    {NULL, "/usr/lib/wsl/lib"},
    {NULL, "/usr/local/nvidia/lib64"}, /* containers */
    {NULL, "/run/opengl-driver/lib"},  /* NixOS */
    {NULL, NULL},
};

/* `root` is taken literally, whatever it holds. The caller frees `matches` on success. */
static bool
expand(const char *root, const char *pattern, glob_t *matches)
{
    char escaped[2 * DLS_PATH_MAX];
    size_t length = 0;

    if (strlen(root) >= DLS_PATH_MAX)
        return false;
    for (; *root; root++) {
        if (strchr("\\*?[", *root))
            escaped[length++] = '\\';
        escaped[length++] = *root;
    }
    return dls_format(escaped + length, sizeof(escaped) - length, "%s", pattern) &&
           glob(escaped, 0, NULL, matches) == 0;
}

static int
newest_first(const void *a, const void *b)
{
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

bool
dls_expand_folder(const char *root, const char *folder, const char *origin, dls_folder_fn visit,
                  void *data)
{
    char path[DLS_PATH_MAX];
    bool stopped = false;
    glob_t matches;

    if (!strchr(folder, '*'))
        return dls_format(path, sizeof(path), "%s%s", root, folder) && visit(data, path, origin);
    if (!expand(root, folder, &matches))
        return false;
    qsort(matches.gl_pathv, matches.gl_pathc, sizeof(char *), newest_first);
    for (size_t i = 0; i < matches.gl_pathc && !stopped; i++)
        stopped = visit(data, matches.gl_pathv[i], origin);
    globfree(&matches);
    return stopped;
}

static bool
visit_included(const char *from, char *patterns, int depth, dls_folder_fn visit, void *data)
{
    char folder[DLS_PATH_MAX], *rest = NULL;
    bool stopped = false;
    glob_t matches;

    dls_format(folder, sizeof(folder), "%.*s", (int)(dls_base_name(from) - from), from);
    for (char *word = strtok_r(patterns, " \t", &rest); word && !stopped;
         word = strtok_r(NULL, " \t", &rest)) {
        if (!expand(word[0] == '/' ? "" : folder, word, &matches))
            continue;
        for (size_t i = 0; i < matches.gl_pathc && !stopped; i++)
            stopped = dls_configured_folders(matches.gl_pathv[i], depth - 1, visit, data);
        globfree(&matches);
    }
    return stopped;
}

bool
dls_configured_folders(const char *path, int depth, dls_folder_fn visit, void *data)
{
    FILE *file = depth > 0 ? dls_fopen(path, 'r') : NULL;
    char line[DLS_PATH_MAX];
    bool stopped = false;

    if (!file)
        return false;
    while (!stopped && fgets(line, sizeof(line), file)) {
        line[strcspn(line, "#")] = '\0';
        char *text = dls_trim(line);

        if (strncmp(text, "include", 7) == 0 && (text[7] == ' ' || text[7] == '\t'))
            stopped = visit_included(path, text + 7, depth, visit, data);
        else if (text[0] == '/')
            stopped = visit(data, text, "ld.so.conf");
    }
    fclose(file);
    return stopped;
}

/* Whether ld.so lists `folder` by default: /lib, /usr/lib64, /usr/lib/aarch64-linux-gnu... */
static bool
is_system_folder(const char *folder)
{
    if (strncmp(folder, "/usr/", 5) == 0)
        folder += 4;
    if (strcmp(folder, "/lib") == 0 || strcmp(folder, "/lib64") == 0)
        return true;
    return strncmp(folder, "/lib/", 5) == 0 && !strchr(folder + 5, '/') &&
           strstr(folder, "-linux-");
}

/* Where the system's folders begin. One that is listed twice was the user's the first time. */
static unsigned
first_system_folder(const Dl_serinfo *list)
{
    const Dl_serpath *paths = list->dls_serpath;
    unsigned first = list->dls_cnt;

    for (; first > 0 && is_system_folder(paths[first - 1].dls_name); first--)
        for (unsigned i = first; i < list->dls_cnt; i++)
            if (strcmp(paths[i].dls_name, paths[first - 1].dls_name) == 0)
                return first;
    return first;
}

/* ld.so shows an empty entry as ".", and that is nearly always a stray colon. */
static bool
names_working_directory(void)
{
    for (const char *at = dls_getenv("LD_LIBRARY_PATH"); at && *at; at += *at != '\0') {
        size_t length = strcspn(at, ":;");

        if (length > 0 && length <= 2 && strncmp(at, "./", length) == 0)
            return true;
        at += length;
    }
    return false;
}

/* The folders that ld.so searches for an object, or the program if NULL. The caller frees. */
static Dl_serinfo *
search_path_of(const char *object)
{
    void *handle = dlopen(object, RTLD_LAZY | RTLD_NOLOAD);
    Dl_serinfo size, *list = NULL;

    if (!handle)
        return NULL;
    if (dlinfo(handle, RTLD_DI_SERINFOSIZE, &size) == 0)
        list = calloc(1, size.dls_size + sizeof(size));
    if (list) {
        *list = size;
        if (dlinfo(handle, RTLD_DI_SERINFO, list) != 0)
            list->dls_cnt = 0;
    }
    dlclose(handle);
    return list;
}

bool
dls_loader_searches_working_directory(void)
{
    Dl_serinfo *list = search_path_of(NULL);
    bool searches = false;

    if (!list)
        return true;

    const Dl_serpath *paths = list->dls_serpath;

    for (unsigned i = 0; i < list->dls_cnt; i++)
        searches |= strcmp(paths[i].dls_name, ".") == 0;
    free(list);
    return searches;
}

/* Visits either the system's folders, which end the list, or all that come before them. */
static bool
visit_search_path(const char *object, bool system, dls_folder_fn visit, void *data)
{
    Dl_serinfo *list = search_path_of(object);
    bool stopped = false;

    if (!list)
        return false;
    const Dl_serpath *paths = list->dls_serpath;
    unsigned split = first_system_folder(list);

    for (unsigned i = system ? split : 0; i < (system ? list->dls_cnt : split) && !stopped; i++)
        if (strcmp(paths[i].dls_name, ".") != 0 || names_working_directory())
            stopped = visit(data, paths[i].dls_name,
                            system ? "system folder" : "run path or LD_LIBRARY_PATH");
    free(list);
    return stopped;
}

bool
dls_object_names(const struct dl_phdr_info *object, int64_t tag, const char *name)
{
    const Elf64_Dyn *dynamic = NULL;
    uintptr_t strings = 0;

    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            dynamic = (const Elf64_Dyn *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    for (const Elf64_Dyn *entry = dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
    /* ld.so relocates this entry, unless the section is read-only. */
    if (strings < object->dlpi_addr)
        strings += object->dlpi_addr;
    for (const Elf64_Dyn *entry = dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag && strcmp((const char *)(strings + entry->d_un.d_val), name) == 0)
            return true;
    return false;
}

struct user {
    const char *name;        /* the library being sought; borrowed */
    char path[DLS_PATH_MAX]; /* the first loaded object that needs it */
};

static int
find_user(struct dl_phdr_info *object, size_t size, void *data)
{
    struct user *user = data;

    (void)size;
    /* The program's name is empty, and stands for it. */
    return dls_object_names(object, DT_NEEDED, user->name) &&
           (dls_copy_loaded_name(object->dlpi_name, user->path) || !user->path[0]);
}

bool
dls_program_folders(const char *name, dls_folder_fn visit, void *data)
{
    struct user user = {.name = name};

    /*
     * Without us, ld.so would have used the run path of whatever asked first, such as TensorRT.
     * A library that links to dlashim, or embeds it, would have asked.
     */
    if (!dl_iterate_phdr(find_user, &user)) {
        user.name = "libdlashim.so.1";
        if (!dl_iterate_phdr(find_user, &user))
            dls_own_name(user.path);
    }
    return (user.path[0] && visit_search_path(user.path, false, visit, data)) ||
           visit_search_path(NULL, false, visit, data);
}

bool
dls_machine_folders(dls_folder_fn visit, void *data)
{
    return dls_configured_folders("/etc/ld.so.conf", 8, visit, data) ||
           visit_search_path(NULL, true, visit, data);
}
