#include "build.h"

#include "command.h"

/* On Windows nvcc needs Microsoft's compiler, which dlashim does not build with. */
bool
build_set_environment(const struct build_request *request)
{
    (void)request;
    return fail(
        MSG_UNSUPPORTED,
        "`dlashim build` is for Linux; on Windows, use dlashim's files for pkg-config or CMake");
}
