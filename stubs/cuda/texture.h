/* Arrays, and the texture and surface objects by which kernels read them and other memory. */
#pragma once

#include "driver.h"
#include "kernels/kernels.h"

/* Its rows lie in device memory that has no address for the program. */
struct array {
    struct dlf_object object;
    struct list in_context;
    struct dlf_range *range; /* held */
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    struct kernels_texture texels; /* only their place and format */
};

/* ---- array.c ---- */

struct array *require_array(CUarray handle, int *status);
/* Sets the format of `texels`, or refuses like dlf_require(). */
void require_format(CUarray_format format, unsigned channels, struct kernels_texture *texels,
                    int *status);
/* Withdraws the handles of a context that is losing its memory. */
void arrays_drop(struct context *context);

/* ---- texture.c ---- */

/* False if the handle is no live object of that kind. */
bool texture_describe(uint64_t handle, bool is_surface, struct kernels_texture *texture);
void textures_drop(struct context *context);
