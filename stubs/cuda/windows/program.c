#include "cuda/static_runtime.h"

#include <windows.h>

bool
find_program_file(char path[DLS_PATH_MAX])
{
    return dls_library_path(GetModuleHandleW(NULL), path);
}
