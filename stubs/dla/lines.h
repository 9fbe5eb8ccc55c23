/* A tensor line by line, for checks that must skip its padding. */
#pragma once

#include "dla.h"
#include "layout/geometry.h"

/* One line of a tensor: the pixels of one y, in one group of channels. */
struct line {
    struct dlf_bytes bytes; /* counted from the tensor's start */
    size_t pixel;           /* bytes for each pixel, */
    size_t used;            /* of which so many, at its start, are values */
};

static inline size_t
lines_in_item(const cudlaModuleTensorDescriptor *tensor, const struct dls_geometry *geometry)
{
    return ((tensor->c + geometry->lanes - 1) / geometry->lanes) * tensor->h;
}

static inline struct line
line_at(const cudlaModuleTensorDescriptor *tensor, const struct dls_geometry *geometry,
        size_t index)
{
    size_t groups = (tensor->c + geometry->lanes - 1) / geometry->lanes;
    size_t group = index / tensor->h % groups;
    size_t channels = tensor->c - group * geometry->lanes;
    size_t pixel = geometry->lanes * geometry->element;
    size_t start = index / tensor->h / groups * geometry->batch + group * geometry->surface +
                   index % tensor->h * geometry->line;

    if (channels > geometry->lanes)
        channels = geometry->lanes;
    return (struct line){{start, start + tensor->w * pixel}, pixel, channels * geometry->element};
}
