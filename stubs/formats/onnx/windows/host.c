#include <stdlib.h>

#include "formats/onnx/runtime.h"
#include "windows/wide.h"

bool
runtime_path(const char *path, ort_path_char native[DLS_PATH_MAX])
{
    return dls_widen(path, native);
}

/* This sets the process's own variable too, and not only the C runtime's copy. */
bool
runtime_set_variable(const char *name, const char *value)
{
    return _putenv_s(name, value) == 0;
}

/* There is no ThreadSanitizer for Windows. */
bool
runtime_is_under_tsan(void)
{
    return false;
}
