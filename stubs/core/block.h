/* The memory behind CUDA's allocations and NvSci's buffers, which several fakes may share. */
#pragma once

#include "core.h"

#define DLF_MEMORY_TOTAL (UINT64_C(32) << 30)

/* Work and imports hold a block, so a program that frees too early never corrupts the fakes. */
struct dlf_block {
    struct dlf_object object;
    uint8_t *bytes;
    size_t size;
    void *allocation; /* owned; NULL if the bytes are the program's */
};

/* Zeroed. `alignment` is a power of two. NULL if out of memory. */
struct dlf_block *dlf_block_new(uint64_t size, uint64_t alignment);

static inline bool
dlf_block_holds(const struct dlf_block *block, uintptr_t address, uint64_t size)
{
    uintptr_t offset = address - (uintptr_t)block->bytes;

    return offset <= block->size && size <= block->size - offset;
}
