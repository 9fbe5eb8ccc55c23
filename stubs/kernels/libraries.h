/* The system's own libraries for unpacking and demangling, each loaded when first needed. */
#pragma once

#include "result.h"

/* Both fail unless the packed bytes come to exactly `size`. */
bool unpack_lz4(const void *packed, size_t packed_size, char *to, size_t size,
                struct kernels_result *result);
bool unpack_zstd(const void *packed, size_t packed_size, char *to, size_t size,
                 struct kernels_result *result);

void demangle_name(const char *name, char *to, size_t size);
