/*
 * Records exactly which bytes a launch touches.
 *
 * The lowest and highest byte would not do, since two kernels that fill interleaved channels of
 * one image do not race. So there is a bit for each byte. Source lines are kept more cheaply, as
 * one span for each line.
 */
#include <stdlib.h>

#include "machine.h"

static struct footprint *
footprint_new(const struct kernels_allocation *allocation, enum kernels_access access)
{
    struct footprint *footprint = calloc(1, sizeof(*footprint));
    uint64_t *marks = calloc(allocation->size / 64 + 2, sizeof(uint64_t));

    if (!footprint || !marks) {
        free(footprint);
        free(marks);
        return NULL;
    }
    footprint->facts = (struct kernels_footprint){*allocation, access, UINT64_MAX, 0};
    footprint->marks = (uint8_t *)marks;
    return footprint;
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
    site->marks = (*footprint)->marks;
    site->span = span_find(*footprint, instruction);
    return site->span != NULL;
}

void
footprints_hand_over(struct region *region, const struct kernels_host *host)
{
    for (size_t access = 0; access < KERNELS_ACCESS_COUNT; access++) {
        struct footprint *footprint = region->footprints[access];
        struct span whole = {.begin = UINT64_MAX};

        if (!footprint)
            continue;
        for (const struct span *span = footprint->spans; span; span = span->next)
            span_widen(&whole, span->begin, span->end);
        footprint->facts.begin = whole.begin;
        footprint->facts.end = whole.end;
        region->footprints[access] = NULL;
        if (whole.end > 0)
            host->touched(host->data, &footprint->facts);
        else
            footprint_free(&footprint->facts);
    }
}

/* The first mark from `at` on that is set, or that is clear; or `end` if there is none before. */
static uint64_t
next_mark(const uint64_t *words, uint64_t at, uint64_t end, bool set)
{
    uint64_t flip = set ? 0 : UINT64_MAX;

    while (at < end) {
        uint64_t bits = (words[at / 64] ^ flip) >> at % 64;

        if (bits != 0)
            return at + (uint64_t)__builtin_ctzll(bits);
        at = (at | 63) + 1;
    }
    return end;
}

size_t
footprint_runs(const struct kernels_footprint *facts, uint64_t from, struct kernels_run *runs,
               size_t capacity)
{
    const uint64_t *words = (const uint64_t *)((const struct footprint *)facts)->marks;
    uint64_t skew = marks_skew(facts->allocation.base);
    uint64_t end = facts->end + skew;
    size_t count = 0;

    if (from >= facts->end)
        return 0;
    if (from < facts->begin)
        from = facts->begin;
    for (uint64_t at = from + skew; at < end && count < capacity; count++) {
        uint64_t start = next_mark(words, at, end, true);

        at = next_mark(words, start, end, false);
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
    free(footprint->marks);
    free(footprint);
}
