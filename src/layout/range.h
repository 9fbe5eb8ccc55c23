/* SPDX-License-Identifier: MIT */
/* Finds the real values that a tensor's type cannot hold. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct dls_unfit {
    size_t clipped; /* over a step beyond an integer's limits, or finite and too large for FP16 */
    size_t nans;    /* only for an integer type, which has none */
};

/* `type` is cuDLA's, and `scale` is as for dlashim_layout_pack(). */
struct dls_unfit dls_find_unfit(uint8_t type, float scale, const float *dense, size_t count);

/* Takes the number that are clipped, the number of all, and the tensor's name. */
#define DLS_CLIPPED_FORMAT                                                                         \
    "%zu of %zu values are beyond what \"%s\" can hold; normalise them as the model expects, and " \
    "check any scale"
