#pragma once

#include "ptx.h"

/* Gives the module a unit, with its text, for each piece of PTX in an image. */
bool container_unpack(struct kernels_module *module, const void *image, size_t size,
                      struct kernels_result *result);
