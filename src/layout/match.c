/* SPDX-License-Identifier: MIT */
#include "match.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

enum dls_name_match
dls_match_name(const char *name, const char *tensor)
{
    size_t same = 0;

    while (name[same] && name[same] == tensor[same])
        same++;
    if (!name[same] && !tensor[same])
        return DLS_NAME_EXACT;
    if (!name[same] && strcmp(tensor + same, "'") == 0)
        return DLS_NAME_MARKED;
    if (!tensor[same] && same == CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN)
        return DLS_NAME_CUT;
    return DLS_NAME_DIFFERS;
}

int
dls_find_tensor(const char *name, const cudlaModuleTensorDescriptor *tensors, size_t count)
{
    enum dls_name_match best = DLS_NAME_DIFFERS;
    int found = -1;

    for (size_t i = 0; i < count; i++) {
        enum dls_name_match match = dls_match_name(name, tensors[i].name);

        if (match > best) {
            best = match;
            found = (int)i;
        }
    }
    return found;
}

/* Pairs `dims` with `sizes` in order. The sizes that are left without a partner must be 1. */
static bool
pair_dims(int64_t *dims, size_t rank, const uint64_t *sizes, size_t count)
{
    if (count == 0)
        return rank == 0;

    bool pairs = rank > 0 && (dims[0] == DLS_OPEN_DIM || (uint64_t)dims[0] == sizes[0]);

    if (pairs && pair_dims(dims + 1, rank - 1, sizes + 1, count - 1)) {
        dims[0] = (int64_t)sizes[0];
        return true;
    }
    return sizes[0] == 1 && pair_dims(dims, rank, sizes + 1, count - 1);
}

/* An image of three channels has four in memory, and its descriptor may give either number. */
static bool
may_count_padding(const cudlaModuleTensorDescriptor *tensor)
{
    return tensor->dataFormat == CUDLA_DATA_FORMAT_NHWC && tensor->c == 4;
}

bool
dls_match_shape(int64_t *dims, size_t rank, cudlaModuleTensorDescriptor *tensor)
{
    uint64_t sizes[DLS_RANK] = {tensor->n, tensor->c, tensor->h, tensor->w};

    if (pair_dims(dims, rank, sizes, DLS_RANK))
        return true;
    sizes[1] = 3;
    if (!may_count_padding(tensor) || !pair_dims(dims, rank, sizes, DLS_RANK))
        return false;
    tensor->c = 3;
    return true;
}

bool
dls_match_count(uint64_t count, cudlaModuleTensorDescriptor *tensor)
{
    uint64_t pixels = tensor->n * tensor->h * tensor->w;

    if (may_count_padding(tensor) && count == 3 * pixels)
        tensor->c = 3;
    return count == tensor->c * pixels;
}

const char *
dls_shape_text(const cudlaModuleTensorDescriptor *tensor, char text[DLS_SHAPE_TEXT_MAX])
{
    dls_format(text, DLS_SHAPE_TEXT_MAX, "%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64, tensor->n,
               tensor->c, tensor->h, tensor->w);
    return text;
}
