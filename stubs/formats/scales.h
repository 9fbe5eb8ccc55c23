/* INT8 scales, from a TensorRT calibration cache and from options. */
#pragma once

#include <cudla.h>

#include "base/platform.h"

#define SCALES_MAX_FILE ((size_t)64 << 20)

/* The scale of each of `count` tensors; 0 where it is not known. Both arrays are borrowed. */
struct scales {
    const cudlaModuleTensorDescriptor *tensors;
    float *values;
    size_t count;
};

/* `text` has a zero after its `size` bytes, and is overwritten. Other tensors' lines are skipped.
 */
bool scales_parse(struct scales *scales, char *text, size_t size, char reason[DLS_REASON_MAX]);
bool scales_read(struct scales *scales, const char *path, char reason[DLS_REASON_MAX]);
/* Takes TENSOR:NUMBER. Returns false if it is not that, or names none of the tensors. */
bool scales_set(struct scales *scales, const char *option);
/* The index of the first integer tensor that has no scale, or `count`. */
size_t scales_first_missing(const struct scales *scales);

/* Splits "TENSOR:NUMBER" at its last colon. Returns the name's length, or 0 if it is not that. */
size_t dlf_split_scale(const char *text, float *scale);
