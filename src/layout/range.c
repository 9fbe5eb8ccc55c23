/* SPDX-License-Identifier: MIT */
#include "range.h"

#include <float.h>

#include "base/float_state.h"
#include "geometry.h"

/* The largest float that rounds to a finite FP16. */
#define HALF_LIMIT 65519.998F
/* A loop of a fixed length is one that compilers vectorise at -O2. */
#define RANGE_BLOCK 256

struct limits {
    float least, most;
};

static struct limits
limits_of(uint8_t type, float scale)
{
    if (type == CUDLA_DATA_TYPE_HALF)
        return (struct limits){-HALF_LIMIT, HALF_LIMIT};

    bool is_signed = type == CUDLA_DATA_TYPE_INT8 || type == CUDLA_DATA_TYPE_INT16;
    float steps = dls_element_size(type) == 1 ? 256 : 65536;
    float lowest = is_signed ? -steps / 2 : 0;

    /* One step is let pass, since a symmetric scale puts the largest value just past the last. */
    return (struct limits){(lowest - 1) * scale, (lowest + steps) * scale};
}

static inline bool
is_within(struct limits limits, float value)
{
    return (value >= limits.least) & (value <= limits.most);
}

static bool
block_is_within(struct limits limits, const float *block)
{
    unsigned within = 0;

    for (size_t i = 0; i < RANGE_BLOCK; i++)
        within += is_within(limits, block[i]);
    return within == RANGE_BLOCK;
}

static void
count_unfit(uint8_t type, struct limits limits, float value, struct dls_unfit *unfit)
{
    bool is_finite = value >= -FLT_MAX && value <= FLT_MAX;

    if (is_within(limits, value) || (type == CUDLA_DATA_TYPE_HALF && !is_finite))
        return;
    if (value < limits.least || value > limits.most)
        unfit->clipped++;
    else
        unfit->nans++;
}

struct dls_unfit
dls_find_unfit(uint8_t type, float scale, const float *dense, size_t count)
{
    struct dls_unfit unfit = {0};

    if (type == CUDLA_DATA_TYPE_FLOAT)
        return unfit;

    struct dls_float_state callers = dls_float_state_reset();
    struct limits limits = limits_of(type, scale);

    for (size_t start = 0; start < count; start += RANGE_BLOCK) {
        size_t end = count - start < RANGE_BLOCK ? count : start + RANGE_BLOCK;

        if (end - start == RANGE_BLOCK && block_is_within(limits, dense + start))
            continue;
        for (size_t i = start; i < end; i++)
            count_unfit(type, limits, dense[i], &unfit);
    }
    dls_float_state_restore(&callers);
    return unfit;
}
