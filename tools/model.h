/* Describes an ONNX model's inputs and outputs as the SPECs of a stand-in. */
#pragma once

#include "formats/loadable.h"

enum side {
    SIDE_INPUTS,
    SIDE_OUTPUTS,
    SIDE_COUNT
};

/* Everything is borrowed. Each list ends with NULL. */
struct model_request {
    const char *path;
    const char *runtime;             /* or NULL */
    uint64_t batch;                  /* for a symbolic first dimension */
    const char *formats[SIDE_COUNT]; /* as trtexec's --inputIOFormats takes them */
    const char **specs[SIDE_COUNT];  /* NAME:TYPE:FORMAT[:NxCxHxW], for single tensors */
    const char **order;              /* the names of tensors that are to come first */
    const char **omit;               /* the names of outputs that are to be left out */
};

struct model_specs {
    char (*text)[LOADABLE_SPEC_MAX]; /* the inputs, then the outputs; the caller frees it */
    size_t counts[SIDE_COUNT];
};

/* Reports a failure, after which there is nothing to free. */
bool model_describe(const struct model_request *request, struct model_specs *specs);
