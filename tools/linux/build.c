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
 *              named, into the shared one in lib64/; and one in front of GCC's C++ compiler, which
 *              only has nvcc's flags checked
 *   version/   a header that tells our CUDA headers which release to be
 *   bin/, include/, targets/, version.txt
 *              enough of a toolkit for CMake and Meson to find, on a machine that has none
 *
 * Beside those, instrument/ has a script in front of GCC's compiler proper, and the hooks that the
 * linker's script adds. scons/ has a script that makes SCons pass the variables on.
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
#define USUAL_TOOLKIT "/usr/local/cuda"
/* PTX for an Orin, which the fake CUDA runs, and the lines by which messages name a kernel's code.
 */
#define NVCC_FLAGS "-gencode arch=compute_87,code=compute_87 -lineinfo"
/* Clang's driver would also link ThreadSanitizer, so only its compiler proper is given the flag. */
#define CLANG_EDITS "+-Xclang +-fsanitize=thread +-Qunused-arguments"

enum root {
    INCLUDE,
    LIB,
    STAND_IN, /* Our folder for the chosen CUDA version. */
    TOOLKIT,  /* NVIDIA's. It is empty if there is none, or its headers were not found. */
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
           try_nvcc(USUAL_TOOLKIT, "/bin/nvcc", nvcc);
}

/* Only our stand-ins have a linker/ folder. */
static bool
try_toolkit(const char *folder, char root[DLS_PATH_MAX])
{
    return has_file(folder, "include/cuda_runtime.h") && !has_file(folder, "linker/ld") &&
           dls_real_path(folder, root);
}

/* `nvcc` is NULL if there is none: a toolkit may be installed without its compiler. */
static bool
find_toolkit(const struct nvcc *nvcc, char root[DLS_PATH_MAX])
{
    char real[DLS_PATH_MAX], above[DLS_PATH_MAX];

    if (nvcc && dls_real_path(nvcc->path, real)) {
        dls_format(above, sizeof(above), "%.*s..", (int)(dls_base_name(real) - real), real);
        if (try_toolkit(above, root))
            return true;
    }
    return try_toolkit(dls_getenv("CUDA_PATH"), root) ||
           try_toolkit(dls_getenv("CUDA_HOME"), root) || try_toolkit(USUAL_TOOLKIT, root);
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
        const char *root = environment->roots[folders[count].root];

        dls_format(path, sizeof(path), "%s%s", root, folders[count].below);
        if (root[0] && !set_joined(name, path, ':', dls_getenv(name)))
            return false;
    }
    environment->tell(name);
    return true;
}

static bool
add_search_paths(const struct environment *environment)
{
    static const struct {
        const char *name;
        struct folder folders[6];
    } paths[] = {
        {"CPATH",
         {{STAND_IN, "/version"},
          {INCLUDE, "/dlashim/cudla"},
          {INCLUDE, "/dlashim/fake"},
          {INCLUDE, "/dlashim/fake/cuda"},
          {INCLUDE, ""}}},
        {"LIBRARY_PATH", {{LIB, "/dlashim"}, {LIB, "/dlashim/fake"}, {LIB, "/dlashim/fake/cuda"}}},
        /* Builds run what they link, to test the compiler or to list tests. */
        {"LD_LIBRARY_PATH",
         {{LIB, "/dlashim"}, {LIB, "/dlashim/fake"}, {LIB, "/dlashim/fake/cuda"}}},
        /* A project uses only the folder that find_path() gives, so a toolkit's is the better one.
         */
        {"CMAKE_INCLUDE_PATH",
         {{INCLUDE, "/dlashim/cudla"},
          {INCLUDE, "/dlashim/fake"},
          {TOOLKIT, "/include"},
          {INCLUDE, "/dlashim/fake/cuda"}}},
        {"CMAKE_LIBRARY_PATH",
         {{STAND_IN, "/lib64"},
          {LIB, "/dlashim"},
          {LIB, "/dlashim/fake"},
          {LIB, "/dlashim/fake/cuda"}}},
        {"dlashim_DIR", {{LIB, "/cmake/dlashim"}}},
        {"PKG_CONFIG_PATH", {{LIB, "/pkgconfig"}}},
    };

    for (size_t i = 0; i < DLS_COUNT(paths); i++)
        if (!add_folders(environment, paths[i].name, paths[i].folders))
            return false;
    return true;
}

/* Takes `piece` out of a variable, where an outer `dlashim build` may have put it. */
static bool
remove_from_variable(const char *name, const char *piece)
{
    const char *value = dls_getenv(name);
    const char *found = value ? strstr(value, piece) : NULL;

    if (!found)
        return true;

    size_t size = strlen(value);
    char *rest = allocate(size, 1);

    dls_format(rest, size, "%.*s%s", (int)(found - value), value, found + strlen(piece));

    bool set = set_variable(name, rest);

    free(rest);
    return set;
}

static bool
add_gcc_scripts(const struct environment *environment, bool instruments)
{
    static const struct folder folders[] = {
        {LIB, "/dlashim/fake/instrument"}, {STAND_IN, "/linker"}, {0}};
    char entry[2 * DLS_PATH_MAX];

    dls_format(entry, sizeof(entry), "%s%s:", environment->roots[LIB], folders[0].below);
    return remove_from_variable("COMPILER_PATH", entry) &&
           add_folders(environment, "COMPILER_PATH", instruments ? folders : folders + 1);
}

static bool
add_clang_edits(const struct environment *environment, bool instruments)
{
    const char *name = "CCC_OVERRIDE_OPTIONS";

    if (!remove_from_variable(name, " " CLANG_EDITS))
        return false;

    const char *before = dls_getenv(name);

    /* With a # in front, Clang does not print each edit. */
    if (instruments && !set_joined(name, before ? before : "#", ' ', CLANG_EDITS))
        return false;
    if (instruments || before)
        environment->tell(name);
    return true;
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
add_scons_flags(const struct environment *environment)
{
    const char *name = "SCONSFLAGS";
    const char *before = dls_getenv(name);
    char flag[2 * DLS_PATH_MAX];

    dls_format(flag, sizeof(flag), "--site-dir=%s/dlashim/fake/scons", environment->roots[LIB]);
    /* SCons splits this variable at spaces. */
    if (strchr(flag, ' '))
        return true;
    if (!(before && strstr(before, flag)) && !set_joined(name, flag, ' ', before))
        return false;
    environment->tell(name);
    return true;
}

static bool
name_toolkit(const struct environment *environment, enum root root)
{
    static const char *const names[] = {"CUDA_PATH", "CUDA_HOME"};

    for (size_t i = 0; i < DLS_COUNT(names); i++) {
        if (!set_variable(names[i], environment->roots[root]))
            return false;
        environment->tell(names[i]);
    }
    return true;
}

/* Makefiles and Meson look only in these places, and so miss a toolkit from pip. */
static bool
projects_find_toolkit(void)
{
    return dls_getenv("CUDA_PATH") || dls_getenv("CUDA_HOME") || has_file(USUAL_TOOLKIT, "bin");
}

bool
build_set_environment(const struct build_request *request)
{
    struct environment environment = {.tell = request->tell};
    int cuda_version = request->cuda_version;
    struct nvcc nvcc;

    if (!find_installed_tree(&environment))
        return false;

    bool has_nvcc = find_nvcc(&nvcc);
    bool has_toolkit = find_toolkit(has_nvcc ? &nvcc : NULL, environment.roots[TOOLKIT]);

    if (has_nvcc)
        cuda_version = settle_version(&nvcc, cuda_version);
    else if (!cuda_version)
        cuda_version = NEWEST_CUDA;
    if (!cuda_version)
        return false;
    dls_format(environment.roots[STAND_IN], DLS_PATH_MAX, "%s/dlashim/fake/toolkit-%d",
               environment.roots[LIB], cuda_version);
    if (!add_search_paths(&environment) || !add_nvcc_flags(&environment) ||
        !add_scons_flags(&environment))
        return false;
    if (!add_gcc_scripts(&environment, request->instruments) ||
        !add_clang_edits(&environment, request->instruments))
        return false;
    if (!has_nvcc && !has_toolkit)
        return name_toolkit(&environment, STAND_IN);
    if (has_toolkit && !projects_find_toolkit())
        return name_toolkit(&environment, TOOLKIT);
    return true;
}
