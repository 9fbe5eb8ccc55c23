#include "cuda/static_runtime.h"

bool
find_program_file(char path[DLS_PATH_MAX])
{
    return dls_real_path("/proc/self/exe", path);
}
