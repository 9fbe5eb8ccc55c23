#include "block.h"

#include <stdlib.h>

static void
destroy_block(void *block)
{
    free(((struct dlf_block *)block)->allocation);
}

DLS_EXPORT struct dlf_block *
dlf_block_new(uint64_t size, uint64_t alignment)
{
    uint8_t *allocation = size <= DLF_MEMORY_TOTAL && alignment <= DLF_MEMORY_TOTAL
                              ? calloc(1, size + alignment - 1)
                              : NULL;
    struct dlf_block *block =
        allocation ? dlf_create(DLF_PRIVATE, sizeof(*block), destroy_block) : NULL;

    if (!block) {
        free(allocation);
        return NULL;
    }
    block->allocation = allocation;
    block->bytes = allocation + (-(uintptr_t)allocation & (alignment - 1));
    block->size = size;
    return block;
}
