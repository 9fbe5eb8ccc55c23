/*
 * Which bytes of a block have ever been written. Work declares its writes, so those are exact. The
 * CPU's are known only by the page: the system tells which pages the program has never touched.
 */
#include "internal.h"

#define WORD_BITS 64

/* Footprints can have a run for every pixel, so after so many a block's are taken without gaps. */
#define EXACT_FOOTPRINTS 8

struct dlf_written {
    uint64_t era;   /* see dlf_declare_unknown_writes() */
    uint64_t *bits; /* owned: one for each byte; NULL until there is a write */
    unsigned footprints;
};

static uint64_t era;

DLS_EXPORT void
dlf_declare_unknown_writes(void)
{
    era++;
}

void
dlf_written_begin(struct dlf_block *block)
{
    if (!dlf_judging() || !(block->on_device || block->slot))
        return;
    block->written = calloc(1, sizeof(*block->written));
    if (block->written)
        block->written->era = era;
}

void
dlf_written_free(struct dlf_written *written)
{
    if (written)
        free(written->bits);
    free(written);
}

static void
set_all(struct dlf_block *block)
{
    dlf_written_free(block->written);
    block->written = NULL;
}

/* Returns whether any of the block may be unwritten. */
static bool
is_tracked(struct dlf_block *block)
{
    if (block->written && block->written->era != era)
        set_all(block);
    return block->written;
}

static void
set_run(struct dlf_block *block, struct dlf_bytes run)
{
    struct dlf_written *written = block->written;
    bool is_whole = run.end - run.begin == block->size;

    if (!is_whole && !written->bits)
        written->bits = calloc(block->size / WORD_BITS + 1, sizeof(*written->bits));
    if (is_whole || !written->bits) {
        set_all(block);
        return;
    }
    for (uint64_t at = run.begin; at < run.end; at += WORD_BITS - at % WORD_BITS) {
        uint64_t mask = UINT64_MAX;

        if (run.end - at < WORD_BITS)
            mask >>= WORD_BITS - (run.end - at);
        written->bits[at / WORD_BITS] |= mask << at % WORD_BITS;
    }
}

void
dlf_written_add(const struct dlf_access *access)
{
    struct dlf_block *block = access->block;
    struct dlf_bytes run = {0};

    if (!is_tracked(block))
        return;
    if (access->type && ++block->written->footprints > EXACT_FOOTPRINTS) {
        set_run(block, (struct dlf_bytes){access->offset, access->offset + access->size});
        return;
    }
    while (block->written && dlf_next_run(access, run.end, &run))
        set_run(block, run);
}

/* The first byte of `within` that has, or has not, been written; or else its end. */
static uint64_t
find(const struct dlf_written *written, struct dlf_bytes within, bool is_written)
{
    if (!written->bits)
        return is_written ? within.end : within.begin;
    for (uint64_t at = within.begin; at < within.end; at += WORD_BITS - at % WORD_BITS) {
        uint64_t word = written->bits[at / WORD_BITS];

        if (!is_written)
            word = ~word;
        word >>= at % WORD_BITS;
        if (word) {
            at += (uint64_t)__builtin_ctzll(word);
            return at < within.end ? at : within.end;
        }
    }
    return within.end;
}

static bool
is_zeros(const uint8_t *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

DLS_EXPORT void
dlf_find_cpu_writes(struct dlf_block *block, struct dlf_bytes within)
{
    if (block->on_device || !is_tracked(block))
        return;

    size_t page = dlf_page_size();
    size_t first = within.begin / page;
    size_t count = (within.end + page - 1) / page - first;
    bool *touched = malloc(count);

    if (!touched) {
        set_all(block);
        return;
    }
    memset(touched, true, count);
    dlf_pages_find_untouched(block->bytes + first * page, count, touched);
    for (size_t i = 0; i < count && block->written; i++) {
        struct dlf_bytes run = {(first + i) * page, (first + i + 1) * page};

        if (run.end > block->size)
            run.end = block->size;
        /* A page that the system has swapped out looks untouched too. */
        if (touched[i] || (find(block->written, run, true) == run.end &&
                           !is_zeros(dlf_block_view(block, (uintptr_t)block->bytes + run.begin),
                                     run.end - run.begin)))
            set_run(block, run);
    }
    free(touched);
}

DLS_EXPORT bool
dlf_next_unwritten(struct dlf_block *block, struct dlf_bytes within, struct dlf_bytes *run)
{
    if (!is_tracked(block))
        return false;
    run->begin = find(block->written, within, false);
    run->end = find(block->written, (struct dlf_bytes){run->begin, within.end}, true);
    return run->begin < run->end;
}
