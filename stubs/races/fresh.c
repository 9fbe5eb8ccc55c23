/* Gives new memory its pattern, without committing gigabytes that the program never touches. */
#include "internal.h"

#define CHUNK ((size_t)64 << 10)
/* The most of one block that gets the pattern in case it is used. */
#define BLOCK_MAX ((size_t)64 << 20)
/* The same, for all the live blocks of the CPU's together. */
#define TOTAL_MAX ((size_t)256 << 20)

static size_t total;

DLS_EXPORT void
dlf_fresh_write(uint8_t *bytes, size_t size)
{
    size_t done = size < DLF_FRESH_SIZE ? size : DLF_FRESH_SIZE;

    memcpy(bytes, DLF_FRESH, done);
    for (; done < size; done *= 2)
        memcpy(bytes + done, bytes, done < size - done ? done : size - done);
}

/* The pattern runs on from one chunk into the next. */
static void
fill(const struct dlf_block *block, uint64_t begin, uint64_t size)
{
    uint8_t *bytes = dlf_block_view(block, (uintptr_t)block->bytes);
    uint64_t end = size < block->size - begin ? begin + size : block->size;

    for (; begin % DLF_FRESH_SIZE && begin < end; begin++)
        bytes[begin] = (uint8_t)DLF_FRESH[begin % DLF_FRESH_SIZE];
    dlf_fresh_write(bytes + begin, end - begin);
}

void
dlf_fresh_begin(struct dlf_block *block)
{
    if (block->size <= CHUNK) {
        fill(block, 0, CHUNK);
        return;
    }
    if (block->on_device) {
        block->is_filled = calloc(block->size / CHUNK + 1, sizeof(*block->is_filled));
        return;
    }
    /* The CPU gives no notice of its first use, so this is the only chance. */
    block->prefilled = block->size < BLOCK_MAX ? block->size : BLOCK_MAX;
    if (block->prefilled > TOTAL_MAX - total)
        block->prefilled = TOTAL_MAX - total;
    total += block->prefilled;
    fill(block, 0, block->prefilled > CHUNK ? block->prefilled : CHUNK);
}

void
dlf_fresh_end(struct dlf_block *block)
{
    total -= block->prefilled;
    free(block->is_filled);
}

DLS_EXPORT void
dlf_fresh_undo(struct dlf_block *block)
{
    size_t filled = block->prefilled > CHUNK ? block->prefilled : CHUNK;

    memset(dlf_block_memory(block), 0, filled < block->size ? filled : block->size);
    free(block->is_filled);
    block->is_filled = NULL;
}

DLS_EXPORT void
dlf_fresh_prepare(struct dlf_block *block, struct dlf_bytes bytes)
{
    if (!block->is_filled)
        return;
    bytes = dlf_intersect(bytes, (struct dlf_bytes){0, block->size});
    for (size_t chunk = bytes.begin / CHUNK; chunk * CHUNK < bytes.end; chunk++) {
        if (!block->is_filled[chunk])
            fill(block, chunk * CHUNK, CHUNK);
        block->is_filled[chunk] = true;
    }
}

DLS_EXPORT void
dlf_fresh_prepare_near(struct dlf_block *block, uint64_t offset)
{
    uint64_t begin = 0;

    if (block->size > BLOCK_MAX && offset > BLOCK_MAX / 4)
        begin = offset - BLOCK_MAX / 4;
    dlf_fresh_prepare(block, (struct dlf_bytes){begin, begin + BLOCK_MAX});
    /* A later fill could overwrite what this use writes. */
    free(block->is_filled);
    block->is_filled = NULL;
}
