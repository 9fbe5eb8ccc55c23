#pragma once

#include "ptx.h"

struct container_contents {
    bool is_bare_ptx;
    uint8_t *cubin; /* the caller's, even after a failure: machine code for the GPU, or NULL */
    size_t cubin_size;
};

/* Gives the module a unit for each piece of PTX that its GPU could run. */
bool container_unpack(struct kernels_module *module, const void *image, size_t size,
                      struct container_contents *contents, struct kernels_result *result);
