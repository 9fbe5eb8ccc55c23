/* SPDX-License-Identifier: MIT */
/*
 * Convert between dense float NCHW and a DLA tensor's padded layout. These need no backend.
 * docs/layouts.md has a picture of each layout.
 *
 * `dense` holds n * c * h * w floats and `buffer` holds `tensor->size` bytes. For integer tensors a
 * real value is the stored one times `scale`, which must be finite and above zero; other types
 * ignore it.
 */
#ifndef DLASHIM_LAYOUT_H
#define DLASHIM_LAYOUT_H

#include <stddef.h>

#include <cudla.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Rounds to nearest, ties to even. Integers saturate, and NaN becomes 0; FP16 overflows to
 * infinity. Padding is written as zeros.
 *
 * Both return cudlaErrorInvalidParam for a count, size or scale that does not fit the tensor, and
 * cudlaErrorUnsupportedOperation for a descriptor whose layout is unknown or inconsistent.
 */
cudlaStatus dlashim_layout_pack(const cudlaModuleTensorDescriptor *tensor, float scale,
                                const float *dense, size_t count, void *buffer, size_t size);
cudlaStatus dlashim_layout_unpack(const cudlaModuleTensorDescriptor *tensor, float scale,
                                  const void *buffer, size_t size, float *dense, size_t count);

/* trtexec's names, such as "fp16" and "chw16", or "unknown". */
const char *dlashim_tensor_type_name(const cudlaModuleTensorDescriptor *tensor);
const char *dlashim_tensor_format_name(const cudlaModuleTensorDescriptor *tensor);

#ifdef __cplusplus
}
#endif

#endif
