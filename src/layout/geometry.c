/* SPDX-License-Identifier: MIT */
#include "geometry.h"

#include <dlashim/layout.h>

#include "base/platform.h"

#define FEATURE_X8 37 /* in loadables; cuDLA calls it UNKNOWN */

static const struct {
    const char *name;
    size_t size;
} types[] = {{"unknown", 0}, {"fp32", 4},  {"fp16", 2},  {"int16", 2},
             {"int8", 1},    {"uint8", 1}, {"uint16", 2}};

size_t
dls_element_size(uint8_t type)
{
    return type < DLS_COUNT(types) ? types[type].size : 0;
}

const char *
dlashim_tensor_type_name(const cudlaModuleTensorDescriptor *tensor)
{
    return types[tensor && tensor->dataType < DLS_COUNT(types) ? tensor->dataType : 0].name;
}

/* 0 if the layout is unknown. */
static size_t
lanes_of(const cudlaModuleTensorDescriptor *tensor)
{
    size_t element = dls_element_size(tensor->dataType);
    uint8_t pixel = tensor->pixelFormat;

    if (!element || tensor->pixelMapping != CUDLA_PIXEL_MAPPING_PITCH_LINEAR)
        return 0;
    if (tensor->dataFormat == CUDLA_DATA_FORMAT_NHWC) {
        if (pixel == CUDLA_PIXEL_FORMAT_A8B8G8R8 || pixel == CUDLA_PIXEL_FORMAT_A16B16G16R16_F)
            return tensor->c <= 4 ? 4 : 0;
        return pixel <= CUDLA_PIXEL_FORMAT_R16_F && tensor->c == 1;
    }
    if (tensor->dataFormat == CUDLA_DATA_FORMAT_NCxHWx)
        return (pixel == FEATURE_X8 ? 8 : 32) / element;
    /* The open compiler's unit tests call blocked data NCHW, without saying how it is blocked. */
    return tensor->dataFormat == CUDLA_DATA_FORMAT_NCHW &&
           (pixel < CUDLA_PIXEL_FORMAT_FEATURE ||
            tensor->dataCategory != CUDLA_DATA_CATEGORY_FEATURE);
}

const char *
dlashim_tensor_format_name(const cudlaModuleTensorDescriptor *tensor)
{
    size_t lanes = tensor ? lanes_of(tensor) : 0;

    if (!lanes)
        return "unknown";
    if (tensor->dataFormat != CUDLA_DATA_FORMAT_NCxHWx)
        return tensor->dataFormat == CUDLA_DATA_FORMAT_NHWC ? "dla_hwc4" : "dla_linear";
    return lanes == 32   ? "chw32"
           : lanes == 16 ? "chw16"
           : lanes == 8  ? "chw8"
           : lanes == 4  ? "chw4"
                         : "chw2";
}

/* Grows `*extent`, the bytes that one item covers, to cover `count` of them `stride` apart. */
static bool
repeat(uint64_t *extent, uint64_t count, uint64_t stride)
{
    uint64_t before;

    return count == 1 ||
           (count > 1 && stride >= *extent && !__builtin_mul_overflow(count - 1, stride, &before) &&
            !__builtin_add_overflow(before, *extent, extent));
}

bool
dls_geometry_of(const cudlaModuleTensorDescriptor *tensor, struct dls_geometry *geometry)
{
    size_t lanes = lanes_of(tensor), element = dls_element_size(tensor->dataType);
    uint64_t extent = lanes * element;

    if (!lanes || !tensor->n || tensor->c > UINT32_MAX)
        return false;
    *geometry = (struct dls_geometry){
        .element = element,
        .lanes = lanes,
        .line = tensor->stride[1],
        .surface = tensor->stride[2],
        .batch = tensor->size / tensor->n,
        .count = dls_count_values(tensor),
    };
    /* Elements that neither overlap nor overrun cannot have overflowed the count either. */
    return repeat(&extent, tensor->w, extent) && repeat(&extent, tensor->h, geometry->line) &&
           repeat(&extent, (tensor->c + lanes - 1) / lanes, geometry->surface) &&
           repeat(&extent, tensor->n, geometry->batch) && extent <= tensor->size;
}
