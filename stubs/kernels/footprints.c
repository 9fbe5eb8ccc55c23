/*
 * Records exactly which bytes a launch touches.
 *
 * The lowest and highest byte would not do, since two kernels that fill interleaved channels of
 * one image do not race. So there is a bit for each byte. Source lines are kept more cheaply, as
 * one span for each line.
 *
 * A launch sets its bits in a scratch array that is as long as the allocation, since that is the
 * quickest. But it must cost only what it touches. So the array is borrowed, the chunks that have
 * any bit are copied out at the end, and it is given back as zeros.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "machine.h"

/* A chunk stands for 1 KiB, which is about a row of a crop. */
#define CHUNK_WORDS 16
#define CHUNK_BITS ((uint64_t)CHUNK_WORDS * 64)

/* More than the large allocations that the launches of a few threads touch at once. */
#define SPARES 32
/* A shorter array is cheap to make anew. */
#define CHUNKS_WORTH_KEEPING 64

struct chunk {
    uint64_t words[CHUNK_WORDS];
};

struct scratch {
    size_t count;
    struct chunk chunks[];
};

/* Every footprint's `chunks` starts with these two, which stand for all that are like them. */
enum {
    EMPTY,
    FULL,
    SHARED_CHUNKS
};

static _Atomic(struct scratch *) spares[SPARES]; /* owned, or NULL */

/* It is all zeros. NULL if out of memory. */
static struct scratch *
scratch_take(size_t count)
{
    for (size_t i = 0; count >= CHUNKS_WORTH_KEEPING && i < SPARES; i++) {
        struct scratch *spare = spares[i] ? atomic_exchange(&spares[i], NULL) : NULL;

        if (spare && spare->count >= count)
            return spare;
        free(spare);
    }

    struct scratch *scratch = calloc(1, sizeof(*scratch) + count * sizeof(struct chunk));

    if (scratch)
        scratch->count = count;
    return scratch;
}

static void
scratch_give_back(struct scratch *scratch)
{
    for (size_t i = 0; scratch->count >= CHUNKS_WORTH_KEEPING && i < SPARES; i++) {
        struct scratch *none = NULL;

        if (atomic_compare_exchange_strong(&spares[i], &none, scratch))
            return;
    }
    free(scratch);
}

static struct footprint *
footprint_new(const struct kernels_allocation *allocation, enum kernels_access access)
{
    struct footprint *footprint = calloc(1, sizeof(*footprint));

    if (!footprint)
        return NULL;
    footprint->facts = (struct kernels_footprint){*allocation, access, UINT64_MAX, 0};
    footprint->scratch = scratch_take(allocation->size / CHUNK_BITS + 2);
    if (footprint->scratch)
        return footprint;
    free(footprint);
    return NULL;
}

static struct span *
span_find(struct footprint *footprint, const struct instruction *instruction)
{
    for (struct span *span = footprint->spans; span; span = span->next) {
        if (span->source == instruction->file && span->line == instruction->line)
            return span;
    }

    const char *file = instruction->file ? instruction->file->path : "";
    size_t size = strlen(file) + 1;
    struct span *span = malloc(sizeof(*span) + size);

    if (!span)
        return NULL;
    *span = (struct span){footprint->spans, UINT64_MAX, 0, instruction->file, instruction->line};
    memcpy(span->file, file, size);
    footprint->spans = span;
    return span;
}

bool
footprint_attach(struct region *region, const struct instruction *instruction, struct site *site)
{
    struct footprint **footprint = &region->footprints[instruction->access];

    if (!*footprint)
        *footprint = footprint_new(&region->allocation, instruction->access);
    if (!*footprint)
        return false;
    site->marks = (uint8_t *)(*footprint)->scratch->chunks;
    site->span = span_find(*footprint, instruction);
    return site->span != NULL;
}

/* Gives EMPTY or FULL, or else SHARED_CHUNKS. */
static uint32_t
classify(const struct chunk *chunk)
{
    uint64_t any = 0;
    uint64_t all = UINT64_MAX;

    for (size_t i = 0; i < CHUNK_WORDS; i++) {
        any |= chunk->words[i];
        all &= chunk->words[i];
    }
    if (any == 0)
        return EMPTY;
    return all == UINT64_MAX ? FULL : SHARED_CHUNKS;
}

/* Moves the bits out of the scratch array, which is left as zeros. False if out of memory. */
static bool
compact(struct footprint *footprint)
{
    uint64_t skew = marks_skew(footprint->facts.allocation.base);
    uint64_t first = (footprint->facts.begin + skew) / CHUNK_BITS;
    size_t count = (footprint->facts.end + skew - 1) / CHUNK_BITS - first + 1;
    struct chunk *chunks = footprint->scratch->chunks + first;
    uint32_t *places = malloc(count * sizeof(*places));
    uint32_t kept = SHARED_CHUNKS;

    if (!places)
        return false;
    footprint->first_chunk = first;
    footprint->places = places;
    for (size_t i = 0; i < count; i++) {
        places[i] = classify(&chunks[i]);
        if (places[i] == SHARED_CHUNKS)
            places[i] = kept++;
    }
    footprint->chunks = malloc(kept * sizeof(*chunks));
    if (!footprint->chunks)
        return false;
    memset(&footprint->chunks[EMPTY], 0, sizeof(*chunks));
    memset(&footprint->chunks[FULL], UINT8_MAX, sizeof(*chunks));
    for (size_t i = 0; i < count; i++) {
        if (places[i] >= SHARED_CHUNKS)
            footprint->chunks[places[i]] = chunks[i];
        if (places[i] != EMPTY)
            memset(&chunks[i], 0, sizeof(*chunks));
    }
    return true;
}

/* Takes over the footprint. */
static bool
hand_over(struct footprint *footprint, const struct kernels_host *host)
{
    struct span whole = {.begin = UINT64_MAX};

    for (const struct span *span = footprint->spans; span; span = span->next)
        span_widen(&whole, span->begin, span->end);
    footprint->facts.begin = whole.begin;
    footprint->facts.end = whole.end;
    if (whole.end > 0 && !compact(footprint)) {
        footprint_free(&footprint->facts);
        return false;
    }
    scratch_give_back(footprint->scratch);
    footprint->scratch = NULL;
    if (whole.end > 0)
        host->touched(host->data, &footprint->facts);
    else
        footprint_free(&footprint->facts);
    return true;
}

bool
footprints_hand_over(struct region *region, const struct kernels_host *host)
{
    bool is_whole = true;

    for (size_t access = 0; access < KERNELS_ACCESS_COUNT; access++) {
        if (region->footprints[access] && !hand_over(region->footprints[access], host))
            is_whole = false;
        region->footprints[access] = NULL;
    }
    return is_whole;
}

/* The first mark from `at` on that is set, or that is clear; or `end` if there is none before. */
static uint64_t
next_mark(const struct footprint *footprint, uint64_t at, uint64_t end, bool set)
{
    uint64_t flip = set ? 0 : UINT64_MAX;

    while (at < end) {
        uint32_t place = footprint->places[at / CHUNK_BITS - footprint->first_chunk];
        uint64_t bits = (footprint->chunks[place].words[at / 64 % CHUNK_WORDS] ^ flip) >> at % 64;

        if (bits != 0)
            return at + (uint64_t)__builtin_ctzll(bits);
        at = (at | (place < SHARED_CHUNKS ? CHUNK_BITS - 1 : 63)) + 1;
    }
    return end;
}

size_t
footprint_runs(const struct kernels_footprint *facts, uint64_t from, struct kernels_run *runs,
               size_t capacity)
{
    const struct footprint *footprint = (const struct footprint *)facts;
    uint64_t skew = marks_skew(facts->allocation.base);
    uint64_t end = facts->end + skew;
    size_t count = 0;

    if (from >= facts->end)
        return 0;
    if (from < facts->begin)
        from = facts->begin;
    for (uint64_t at = from + skew; at < end && count < capacity; count++) {
        uint64_t start = next_mark(footprint, at, end, true);

        at = next_mark(footprint, start, end, false);
        runs[count] = (struct kernels_run){start - skew, at - start};
    }
    return count;
}

bool
footprint_source(const struct kernels_footprint *facts, uint64_t offset, const char **file,
                 uint32_t *line)
{
    const struct span *best = NULL;

    for (const struct span *span = ((const struct footprint *)facts)->spans; span;
         span = span->next) {
        if (!span->file[0] || offset < span->begin || offset >= span->end)
            continue;
        if (!best || span->end - span->begin <= best->end - best->begin)
            best = span;
    }
    if (!best)
        return false;
    *file = best->file;
    *line = best->line;
    return true;
}

void
footprint_free(struct kernels_footprint *facts)
{
    struct footprint *footprint = (struct footprint *)facts;

    if (!footprint)
        return;
    while (footprint->spans) {
        struct span *span = footprint->spans;

        footprint->spans = span->next;
        free(span);
    }
    free(footprint->scratch);
    free(footprint->places);
    free(footprint->chunks);
    free(footprint);
}
