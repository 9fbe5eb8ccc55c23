#include "build.h"

#include "command.h"

/* On Windows nvcc needs Microsoft's compiler, which dlashim does not build with. */
bool
build_set_environment(int cuda_version, void (*tell)(const char *name))
{
    (void)cuda_version, (void)tell;
    return fail(
        MSG_UNSUPPORTED,
        "`dlashim build` is for Linux; on Windows, use dlashim's files for pkg-config or CMake");
}
