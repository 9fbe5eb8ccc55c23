/* SPDX-License-Identifier: MIT */
/*
 * Matching a name or a shape, as a user, a model or a file gives it, with a loadable's tensor.
 *
 * The two are seldom spelled alike. TensorRT appends an apostrophe to each name, and a descriptor
 * cuts it at 80 bytes. A descriptor always has four dimensions, where a model may have fewer, and
 * that of an image may count the padding as a fourth channel. These rules are stated here alone.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cudla.h>

/* From the worst to the best, since a loadable may have both x and x'. */
enum dls_name_match {
    DLS_NAME_DIFFERS,
    DLS_NAME_CUT,    /* the tensor has only the first 80 bytes of the name */
    DLS_NAME_MARKED, /* the tensor has the name and an apostrophe */
    DLS_NAME_EXACT
};

enum dls_name_match dls_match_name(const char *name, const char *tensor);
/* The index of the first tensor that matches `name` best, or -1 if none does. */
int dls_find_tensor(const char *name, const cudlaModuleTensorDescriptor *tensors, size_t count);

#define DLS_RANK 4        /* of every descriptor */
#define DLS_OPEN_DIM (-1) /* a dimension that takes any size */

/*
 * Whether `dims` become the tensor's shape once dimensions of 1 are added, which leaves the
 * elements in the same order. If so, open dimensions get their sizes, and a tensor that counts a
 * padding channel which `dims` lack has its `c` lowered. Otherwise nothing is changed.
 */
bool dls_match_shape(int64_t *dims, size_t rank, cudlaModuleTensorDescriptor *tensor);
/* Like the above, for `count` elements that come with no shape. */
bool dls_match_count(uint64_t count, cudlaModuleTensorDescriptor *tensor);

#define DLS_SHAPE_TEXT_MAX 84

/* Such as "1x3x224x224". Returns `text`. */
const char *dls_shape_text(const cudlaModuleTensorDescriptor *tensor,
                           char text[DLS_SHAPE_TEXT_MAX]);
