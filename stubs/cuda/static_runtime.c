/*
 * NVIDIA's own CUDA runtime needs private tables of the real driver, and so cannot run on the fake.
 * The address of the call that asks for them tells which file it is in.
 */
#include "static_runtime.h"

#include <string.h>

#include "driver.h"

/* NVRTC asks for this table, and compiles just as well without it. */
static bool
is_compilers_table(const CUuuid *id)
{
    static const uint8_t table[16] = {0xda, 0x91, 0x51, 0xd3, 0x3a, 0xe6, 0xcc, 0x41,
                                      0xa5, 0xc0, 0x4f, 0x26, 0xd5, 0x33, 0xe3, 0x28};

    return id && memcmp(id, table, sizeof(table)) == 0;
}

static bool
is_shared_runtime(const char *name)
{
    return strstr(name, "libcudart") == name || strstr(name, "cudart64_") == name;
}

static bool
is_python_module(const char *name)
{
    return strstr(name, ".cpython-") || strstr(name, ".abi3.") || strstr(name, ".pyd");
}

static void
explain(const char *path, bool is_library)
{
    const char *name = dls_base_name(path);

    if (!is_library)
        dlf_refuse(0, MSG_STATIC_RUNTIME,
                   "the program %s has NVIDIA's static CUDA runtime inside, which cannot run on "
                   "the fake driver; " DLF_STATIC_RUNTIME_CURE,
                   path);
    else if (is_shared_runtime(name))
        dlf_refuse(0, MSG_STATIC_RUNTIME,
                   "%s is NVIDIA's shared CUDA runtime, which cannot run on the fake driver; open "
                   "it by its bare name, such as libcudart.so.12, so that the fake one is found, "
                   "or give the path of the one in dlashim's folder fake/cuda",
                   path);
    else if (is_python_module(name))
        dlf_refuse(0, MSG_STATIC_RUNTIME,
                   "the Python module %s has NVIDIA's static CUDA runtime inside, which cannot run "
                   "on the fake driver; use a package that calls the driver, such as "
                   "cuda.bindings.driver, cuda.core or Numba, or use cuda=real on a GPU",
                   path);
    else
        dlf_refuse(
            0, MSG_STATIC_RUNTIME,
            "the library %s has NVIDIA's static CUDA runtime inside, which cannot run on the "
            "fake driver, and relinking the program will not change that; if the library is "
            "yours, " DLF_STATIC_RUNTIME_CURE,
            path);
}

DLS_EXPORT CUresult
cuGetExportTable(const void **table, const CUuuid *id)
{
    static char explained[DLS_PATH_MAX]; /* a runtime asks several times before it gives up */
    char path[DLS_PATH_MAX];
    /* This asks the system's loader, whose lock must not be taken inside ours. */
    bool is_library = dls_library_holding((uintptr_t)__builtin_return_address(0), path);

    if (!is_library && !find_program_file(path))
        dls_format(path, sizeof(path), "that is running");

    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    if (table)
        *table = NULL;
    if (is_compilers_table(id))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (strcmp(explained, path) != 0)
        explain(path, is_library);
    dls_format(explained, sizeof(explained), "%s", path);
    return CUDA_ERROR_NOT_SUPPORTED;
}
