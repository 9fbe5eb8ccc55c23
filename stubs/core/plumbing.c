#include "plumbing.h"

#include <string.h>

#include "base/text.h"
#include "core/shim_files.h"

static bool
starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool
ends_with_any(const char *text, const char *const *endings, size_t count)
{
    size_t length = strlen(text);

    for (size_t i = 0; i < count; i++)
        if (length >= strlen(endings[i]) &&
            strcmp(text + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

bool
dlf_is_plumbing_module(const char *path)
{
    /* These are followed by .so or .dll, since a program may well be called cuda.test. */
    static const char *const libraries[] = {
        /* Ours. */
        "cuda", "cudart", "cudla", "dlashim", "dlashim-cpu", "dlashim-fake", "dlashim-kernels",
        "dlashim-onnx", "dlashim-record", "dlashim-cuda", "dlashim-cudart", "nvcuda", "nvcudla",
        "nvscibuf", "nvscisync",
        /* The system's and the sanitizers'. */
        "c", "gcc_s", "pthread", "stdc++", "kernel32", "KERNEL32", "msvcrt", "ntdll", "ucrtbase",
        "asan", "tsan"};
    static const char *const families[] = {"cudart64_",  "stdc++-",   "ld-linux",
                                           "linux-vdso", "clang_rt.", "vgpreload_"};
    static const char *const endings[] = {".so", ".dll", ".DLL"};
    const char *name = dls_base_name(path);

    if (strncmp(name, "lib", 3) == 0)
        name += 3;
    for (size_t i = 0; i < DLS_COUNT(libraries); i++)
        if (starts_with_any(name, &libraries[i], 1) &&
            starts_with_any(name + strlen(libraries[i]), endings, DLS_COUNT(endings)))
            return true;
    return starts_with_any(name, families, DLS_COUNT(families));
}

static bool
contains_any(const char *text, const char *const *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, pieces[i]))
            return true;
    return false;
}

bool
dlf_is_plumbing_source(const char *file)
{
    static const char *const files[] = {"/cuda_runtime.h", "/cuda_runtime_api.h",
                                        "dlashim/task.hpp", SHIM_FILES};
    static const char *const folders[] = {"/usr/include/", "/include/c++/", "/include/crt/",
                                          "/include/cccl/", "/cuda/std/"};
    /* A project may carry a copy of these libraries, or have a folder of its own with such a name.
     */
    static const char *const libraries[] = {"/thrust/", "/cub/", "/cuda/__"};

    return ends_with_any(file, files, DLS_COUNT(files)) ||
           contains_any(file, folders, DLS_COUNT(folders)) ||
           (dlf_is_header(file) && contains_any(file, libraries, DLS_COUNT(libraries)));
}

bool
dlf_is_plumbing_function(const char *function)
{
    /* A program without lines has only mangled names. */
    static const char *const prefixes[] = {"__",          "dls_",    "dlashim_", "std::",
                                           "thrust::",    "cub::",   "cuda::",   "_ZN6thrust",
                                           "_ZNK6thrust", "_ZN3cub", "_ZNK3cub", "_ZN4cuda",
                                           "_ZNSt",       "_ZNKSt",  "_ZSt"};

    return strcmp(function, "_start") == 0 || strstr(function, "::__") ||
           starts_with_any(function, prefixes, DLS_COUNT(prefixes));
}

bool
dlf_is_header(const char *file)
{
    static const char *const endings[] = {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl"};
    const char *ending = strrchr(file, '.');

    return ending && dls_find_word(ending, endings, DLS_COUNT(endings)) >= 0;
}
