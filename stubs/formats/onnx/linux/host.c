#include <dlfcn.h>
#include <stdlib.h>

#include "base/text.h"
#include "formats/onnx/runtime.h"

bool
runtime_path(const char *path, ort_path_char native[DLS_PATH_MAX])
{
    return dls_format(native, DLS_PATH_MAX, "%s", path);
}

bool
runtime_set_variable(const char *name, const char *value)
{
    return setenv(name, value, true) == 0;
}

bool
runtime_is_under_tsan(void)
{
    bool found = dlsym(RTLD_DEFAULT, "__tsan_init") != NULL;

    dlerror(); /* or the program would see our miss */
    return found;
}
