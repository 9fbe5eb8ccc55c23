/* Lays out an ONNX model's inputs and outputs as a loadable's. */
#pragma once

#include <cudla.h>

#include "base/platform.h"

/* Pairs are for the inputs and for the outputs. Everything is borrowed. */
struct model_request {
    const char *path;
    const char *runtime; /* or NULL */
    uint64_t batch;      /* for a symbolic first dimension */
    const char *formats[2];
    const char **specs[2]; /* NAME:TYPE:FORMAT[:NxCxHxW], for single tensors; each ends with NULL */
};

/* The inputs, then the outputs, for the caller to free. On failure it reports why, and is NULL. */
cudlaModuleTensorDescriptor *model_tensors(const struct model_request *request, size_t counts[2]);
