/* SPDX-License-Identifier: MIT */
/* Where a tensor's elements lie. The fakes and the command share this. */
#pragma once

#include <stdbool.h>

#include <cudla.h>

/*
 * Every layout stores `lanes` channels side by side for each pixel. Element (n, c, y, x) is at
 * n * batch + c / lanes * surface + y * line + (x * lanes + c % lanes) * element.
 */
struct dls_geometry {
    size_t element, lanes, line, surface, batch;
    size_t count; /* of dense elements */
};

/* False unless the layout is known and every element lies inside `tensor->size`. */
bool dls_geometry_of(const cudlaModuleTensorDescriptor *tensor, struct dls_geometry *geometry);
/* 0 for an unknown type. */
size_t dls_element_size(uint8_t type);

/* The elements without their padding. This cannot overflow if dls_geometry_of() accepts the tensor.
 */
static inline size_t
dls_count_values(const cudlaModuleTensorDescriptor *tensor)
{
    return tensor->n * tensor->c * tensor->h * tensor->w;
}

static inline bool
dls_is_quantised(const cudlaModuleTensorDescriptor *tensor)
{
    return tensor->dataType > CUDLA_DATA_TYPE_HALF;
}
