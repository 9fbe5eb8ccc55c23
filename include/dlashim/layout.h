/* SPDX-License-Identifier: MIT */
/**
 * @file
 * Convert between dense float NCHW and a DLA tensor's padded layout. These need no backend.
 * docs/layouts.md describes each layout.
 */
#ifndef DLASHIM_LAYOUT_H
#define DLASHIM_LAYOUT_H

#include <stddef.h>

#include <cudla.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Writes dense values in a tensor's layout. It rounds to nearest, ties to even. Integers saturate,
 * and NaN becomes 0; FP16 overflows to infinity. Padding is written as zeros.
 * @param tensor the descriptor
 * @param scale for an integer tensor, the real value of 1, which is finite and above zero; other
 *     types ignore it
 * @param dense the values, in NCHW order
 * @param count their number, which is n * c * h * w
 * @param[out] buffer room for the tensor
 * @param size its size in bytes, at least `tensor->size`
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam for a count, size or scale that does not fit the tensor
 * @retval cudlaErrorUnsupportedOperation for a descriptor whose layout is unknown or inconsistent
 * @since 1.0
 */
cudlaStatus dlashim_layout_pack(const cudlaModuleTensorDescriptor *tensor, float scale,
                                const float *dense, size_t count, void *buffer, size_t size);

/**
 * Reads a tensor as dense values.
 * @param tensor the descriptor
 * @param scale for an integer tensor, the real value of 1, which is finite and above zero; other
 *     types ignore it
 * @param buffer the tensor
 * @param size its size in bytes, at least `tensor->size`
 * @param[out] dense room for the values, in NCHW order
 * @param count their number, which is n * c * h * w
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam for a count, size or scale that does not fit the tensor
 * @retval cudlaErrorUnsupportedOperation for a descriptor whose layout is unknown or inconsistent
 * @since 1.0
 */
cudlaStatus dlashim_layout_unpack(const cudlaModuleTensorDescriptor *tensor, float scale,
                                  const void *buffer, size_t size, float *dense, size_t count);

/**
 * Names a tensor's type as trtexec does.
 * @param tensor the descriptor
 * @return a constant such as "fp16", or "unknown"
 * @since 1.0
 */
const char *dlashim_tensor_type_name(const cudlaModuleTensorDescriptor *tensor);

/**
 * Names a tensor's layout as trtexec does.
 * @param tensor the descriptor
 * @return a constant such as "chw16", or "unknown"
 * @since 1.0
 */
const char *dlashim_tensor_format_name(const cudlaModuleTensorDescriptor *tensor);

#ifdef __cplusplus
}
#endif

#endif
