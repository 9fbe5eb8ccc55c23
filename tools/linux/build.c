/*
 * The environment in which an unedited project builds against dlashim.
 *
 * It uses only variables that compilers, linkers and find modules read for themselves, such as
 * CPATH. CFLAGS, LDFLAGS and the toolchain file are left alone: a project may replace them, and
 * may behave differently merely because they are set.
 *
 * The rest lies in one folder for each CUDA version, made from tools/toolkit/:
 *
 *   linker/    a script in front of the real linker, which turns the static runtime, however it is
 *              named, into the shared one in lib64/
 *   version/   a header that tells our CUDA headers which release to be
 *   bin/, include/, version.txt
 *              enough of a toolkit for CMake and Meson to find, on a machine that has none
 */
#include "build.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/number.h"
#include "command.h"
#include "system.h"
#include "toolkit/build_config.h"

#define NEWEST_CUDA 13
/* PTX for an Orin, which the fake CUDA runs, and the lines by which messages name a kernel's code.
 */
#define NVCC_FLAGS "-gencode arch=compute_87,code=compute_87 -lineinfo"

enum root {
    INCLUDE,
    LIB,
    TOOLKIT,
    ROOTS
};

/* Ends with an entry whose `below` is NULL. */
struct folder {
    enum root root;
    const char *below;
};

struct environment {
    char roots[ROOTS][DLS_PATH_MAX];
    void (*tell)(const char *name);
};

struct nvcc {
    char path[DLS_PATH_MAX];
    uint64_t major, minor;
};

static bool
has_file(const char *folder, const char *name)
{
    char path[DLS_PATH_MAX];

    return folder && dls_format(path, sizeof(path), "%s/%s", folder, name) &&
           access(path, F_OK) == 0;
}

static bool
find_root(const char *own, const char *relative, const char *needed, char root[DLS_PATH_MAX])
{
    char path[DLS_PATH_MAX];

    /* An includedir may be absolute. */
    if (relative[0] == '/')
        own = "";
    return dls_format(path, sizeof(path), "%s/%s", own, relative) && dls_real_path(path, root) &&
           has_file(root, needed);
}

static bool
find_installed_tree(struct environment *environment)
{
    char own[DLS_PATH_MAX] = "";

    if (!dls_own_folder(own) ||
        !find_root(own, TOOL_INCLUDE_FOLDER, "dlashim/cudla/cudla.h",
                   environment->roots[INCLUDE]) ||
        !find_root(own, TOOL_LIB_FOLDER, "dlashim/fake/toolkit-13", environment->roots[LIB]))
        return fail(MSG_FILE_ERROR,
                    "`dlashim build` needs dlashim's installed headers and libraries, and they are "
                    "not beside %s; run `meson install`, and use the installed command",
                    own);
    if (strpbrk(environment->roots[LIB], ":;") || strpbrk(environment->roots[INCLUDE], ":;"))
        return fail(MSG_FILE_ERROR,
                    "a search path cannot hold %s; move dlashim to a folder with no colon or "
                    "semicolon in its path",
                    environment->roots[LIB]);
    return true;
}

/* Gives as much of what `program --version` prints as fits, which is nothing if it cannot start. */
static void
read_version_text(char *program, char *text, size_t size)
{
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t child;
    size_t length = 0;

    text[0] = '\0';
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

    int error = posix_spawn(&child, program, &actions, NULL, (char *[]){program, "--version", NULL},
                            environ);

    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    for (ssize_t got; (got = read(ends[0], text + length, size - 1 - length)) > 0;)
        length += (size_t)got;
    text[length] = '\0';
    close(ends[0]);
    if (!error)
        waitpid(child, NULL, 0);
}

/* Whether `folder` + `name` is a real nvcc. The stand-in of an outer `dlashim build` is not. */
static bool
try_nvcc(const char *folder, const char *name, struct nvcc *nvcc)
{
    char wanted[DLS_PATH_MAX], text[1024];

    if (!folder || !dls_format(wanted, sizeof(wanted), "%s%s", folder, name) ||
        !system_find_program(wanted, nvcc->path))
        return false;
    read_version_text(nvcc->path, text, sizeof(text));

    const char *at = strstr(text, ", release ");

    if (!at || strstr(text, "dlashim"))
        return false;
    at = dls_parse_digits(at + strlen(", release "), 10, 999, &nvcc->major);
    return at && *at == '.' && dls_parse_digits(at + 1, 10, 999, &nvcc->minor);
}

static bool
find_nvcc(struct nvcc *nvcc)
{
    return try_nvcc(dls_getenv("CUDACXX"), "", nvcc) || try_nvcc("", "nvcc", nvcc) ||
           try_nvcc(dls_getenv("CUDA_PATH"), "/bin/nvcc", nvcc) ||
           try_nvcc(dls_getenv("CUDA_HOME"), "/bin/nvcc", nvcc) ||
           try_nvcc("/usr/local/cuda", "/bin/nvcc", nvcc);
}

/* Gives the version to link, or 0 after a failure that it has reported. */
static int
settle_version(const struct nvcc *nvcc, int asked)
{
    int major = (int)nvcc->major;

    if (!asked && (major < 11 || major > NEWEST_CUDA)) {
        fail(MSG_UNSUPPORTED,
             "%s is of CUDA %d, and the fakes have 11, 12 and 13; put one of those on PATH, or "
             "give --cuda-version",
             nvcc->path, major);
        return 0;
    }
    if (asked && asked != major)
        note(MSG_WRONG_CUDA,
             "linking CUDA %d, but %s is of CUDA %d. What is compiled with that toolkit runs on "
             "the fakes, yet may not on a board; for the board, use a toolkit of CUDA %d",
             asked, nvcc->path, major, asked);
    if (major == 11 && nvcc->minor < 5)
        note(MSG_KERNEL,
             "%s is too old to take flags from the environment, and the fake CUDA runs only "
             "kernels that have PTX; compile them with " NVCC_FLAGS,
             nvcc->path);
    return asked ? asked : major;
}

/* Sets a variable to `first` and `second`, with `separator` between them if both are there. */
static bool
set_joined(const char *name, const char *first, char separator, const char *second)
{
    if (!first || !second)
        return set_variable(name, first ? first : second);

    size_t size = strlen(first) + strlen(second) + 2;
    char *both = allocate(size, 1);

    dls_format(both, size, "%s%c%s", first, separator, second);

    bool set = set_variable(name, both);

    free(both);
    return set;
}

/* Puts folders, in their order, in front of those that a variable has. */
static bool
add_folders(const struct environment *environment, const char *name, const struct folder *folders)
{
    char path[2 * DLS_PATH_MAX];
    size_t count = 0;

    while (folders[count].below)
        count++;
    while (count--) {
        dls_format(path, sizeof(path), "%s%s", environment->roots[folders[count].root],
                   folders[count].below);
        if (!set_joined(name, path, ':', dls_getenv(name)))
            return false;
    }
    environment->tell(name);
    return true;
}

static bool
add_search_paths(const struct environment *environment, bool has_toolkit)
{
    static const struct folder headers[] = {
        {TOOLKIT, "/version"},
        {INCLUDE, "/dlashim/cudla"},
        {INCLUDE, "/dlashim/fake"},
        {INCLUDE, "/dlashim/fake/cuda"},
        {INCLUDE, ""},
        {0},
    };
    /* What find_path() finds hides all else, so a toolkit's CUDA headers get no rival there. */
    static const struct folder headers_but_cuda[] = {
        {INCLUDE, "/dlashim/cudla"},
        {INCLUDE, "/dlashim/fake"},
        {0},
    };
    static const struct folder libraries[] = {
        {TOOLKIT, "/lib64"},
        {LIB, "/dlashim"},
        {LIB, "/dlashim/fake"},
        {LIB, "/dlashim/fake/cuda"},
        {0},
    };
    static const struct folder linker[] = {{TOOLKIT, "/linker"}, {0}};
    static const struct folder pkg_config[] = {{LIB, "/pkgconfig"}, {0}};
    static const struct folder cmake[] = {{LIB, "/cmake/dlashim"}, {0}};

    /* Builds run what they link, to test the compiler or to list tests. So the loader gets a path.
     */
    return add_folders(environment, "CPATH", headers) &&
           add_folders(environment, "LIBRARY_PATH", libraries) &&
           add_folders(environment, "LD_LIBRARY_PATH", libraries + 1) &&
           add_folders(environment, "COMPILER_PATH", linker) &&
           add_folders(environment, "CMAKE_INCLUDE_PATH",
                       has_toolkit ? headers_but_cuda : headers + 1) &&
           add_folders(environment, "CMAKE_LIBRARY_PATH", libraries) &&
           add_folders(environment, "dlashim_DIR", cmake) &&
           add_folders(environment, "PKG_CONFIG_PATH", pkg_config);
}

static bool
add_nvcc_flags(const struct environment *environment)
{
    const char *name = "NVCC_APPEND_FLAGS";

    if (!set_joined(name, dls_getenv(name), ' ', NVCC_FLAGS))
        return false;
    environment->tell(name);
    return true;
}

static bool
stand_in_for_toolkit(const struct environment *environment)
{
    static const char *const names[] = {"CUDA_PATH", "CUDA_HOME"};

    for (size_t i = 0; i < DLS_COUNT(names); i++) {
        if (!set_variable(names[i], environment->roots[TOOLKIT]))
            return false;
        environment->tell(names[i]);
    }
    return true;
}

/* A toolkit may be installed without its compiler. Only ours have a linker/ folder. */
static bool
names_toolkit(const char *variable)
{
    const char *root = dls_getenv(variable);

    return has_file(root, "include/cuda_runtime.h") && !has_file(root, "linker/ld");
}

bool
build_set_environment(int cuda_version, void (*tell)(const char *name))
{
    struct environment environment = {.tell = tell};
    struct nvcc nvcc;

    if (!find_installed_tree(&environment))
        return false;

    bool has_nvcc = find_nvcc(&nvcc);
    bool has_toolkit = has_nvcc || names_toolkit("CUDA_PATH") || names_toolkit("CUDA_HOME");

    if (has_nvcc)
        cuda_version = settle_version(&nvcc, cuda_version);
    else if (!cuda_version)
        cuda_version = NEWEST_CUDA;
    if (!cuda_version)
        return false;
    dls_format(environment.roots[TOOLKIT], DLS_PATH_MAX, "%s/dlashim/fake/toolkit-%d",
               environment.roots[LIB], cuda_version);
    if (!add_search_paths(&environment, has_toolkit) || !add_nvcc_flags(&environment))
        return false;
    return has_toolkit || stand_in_for_toolkit(&environment);
}
