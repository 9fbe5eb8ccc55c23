/*
 * Gives the Python package the command's reader of calibration caches. This is a library of its
 * own because the shim reads no such file, and a program on a board should load no fake.
 */
#include <stdlib.h>

#include "base/text.h"
#include "formats/scales.h"

const char *dlf_read_scales(const char *path, const cudlaModuleTensorDescriptor *tensors,
                            size_t count, float *values, char (*faults)[DLS_REASON_MAX]);

/*
 * Writes a value for each tensor, which is 0 if the cache has none, and a fault if that is bad.
 * Returns NULL, or why the file cannot be read, which lasts until this thread's next call.
 */
DLS_EXPORT const char *
dlf_read_scales(const char *path, const cudlaModuleTensorDescriptor *tensors, size_t count,
                float *values, char (*faults)[DLS_REASON_MAX])
{
    static _Thread_local char reason[DLS_REASON_MAX];
    struct scales scales = {tensors, calloc(count, sizeof(*scales.of)), count};

    if (!scales.of)
        return "there is no memory to read the calibration cache; free some";

    bool is_sound = scales_add_file(&scales, path, reason);

    for (size_t i = 0; is_sound && i < count; i++) {
        values[i] = scales.of[i].value;
        scale_check(&scales.of[i], tensors[i].name, faults[i]);
    }
    free(scales.of);
    return is_sound ? NULL : reason;
}
