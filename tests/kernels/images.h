/* Makes fat binaries, with no help from a compressor or from nvcc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum packing {
    PACKING_PLAIN = 0,
    PACKING_LZ4 = 0x2000,
    PACKING_ZSTD = 0x8000
};

enum entry_kind {
    ENTRY_PTX = 1,
    ENTRY_ELF = 2
};

/* All zeros is one that has not been begun. */
struct image {
    _Alignas(8) uint8_t bytes[4096];
    size_t size;
};

void image_add(struct image *image, enum entry_kind kind, uint32_t architecture,
               enum packing packing, const char *text);
