/* Filling in a result, and the ways round that results give. */
#pragma once

#include "base/text.h"
#include "kernels.h"

#define CURE_EMBED_PTX                                                                             \
    "build with `dlashim build`, or add `-gencode arch=compute_87,code=compute_87` to nvcc's "     \
    "flags, for example through NVCC_APPEND_FLAGS"
#define CURE_SKIP "run it on a GPU with cuda=real, or leave kernels out with kernels=skip"

void result_clear(struct kernels_result *result);
/* Only the first failure is kept. These return false, for the caller to pass on. */
bool result_fail(struct kernels_result *result, enum kernels_status status, const char *format, ...)
    DLS_PRINTF(3, 4);
bool result_fail_list(struct kernels_result *result, enum kernels_status status, const char *format,
                      va_list arguments) DLS_PRINTF(3, 0);
bool result_no_memory(struct kernels_result *result);
void result_explain(const struct kernels_result *result, char *to, size_t size);
