/* Describes an ONNX model's inputs and outputs as the SPECs of a stand-in. */
#pragma once

#include "plans.h"

struct model_specs {
    char (*text)[LOADABLE_SPEC_MAX]; /* the inputs, then the outputs; the caller frees it */
    size_t counts[SIDE_COUNT];
};

/* Reports a failure, after which there is nothing to free. */
bool model_describe(const struct arguments *arguments, const char *path, uint64_t batch,
                    struct model_specs *specs);
