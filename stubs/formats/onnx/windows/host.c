#include "formats/onnx/runtime.h"
#include "windows/wide.h"

bool
runtime_path(const char *path, ort_path_char native[DLS_PATH_MAX])
{
    return dls_widen(path, native);
}

/* There is no ThreadSanitizer for Windows. */
bool
runtime_is_under_tsan(void)
{
    return false;
}
