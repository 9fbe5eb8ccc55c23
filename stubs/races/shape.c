/* The bytes of an access: one run, the rows of a 2D copy, or a footprint. */
#include "internal.h"

bool
dlf_next_run(const struct dlf_access *access, uint64_t from, struct dlf_bytes *run)
{
    uint64_t end = access->offset + access->size;

    if (from < access->offset)
        from = access->offset;
    if (from >= end)
        return false;
    if (access->type)
        return access->type->next_run(access->footprint, from, run);
    if (access->pitch <= access->width) {
        *run = (struct dlf_bytes){from, end};
        return true;
    }

    uint64_t row = from - (from - access->offset) % access->pitch;

    if (from >= row + access->width) {
        row += access->pitch;
        from = row;
    }
    *run = (struct dlf_bytes){from, row + access->width};
    return from < end;
}

bool
dlf_first_overlap(const struct dlf_access *one, const struct dlf_access *other,
                  struct dlf_bytes *run)
{
    struct dlf_bytes mine, theirs;
    uint64_t from = other->offset;

    /* Each leaps to where the other goes on, so a gap costs nothing. */
    while (dlf_next_run(one, from, &mine) && dlf_next_run(other, mine.begin, &theirs)) {
        if (theirs.begin < mine.end) {
            *run = (struct dlf_bytes){theirs.begin, theirs.end < mine.end ? theirs.end : mine.end};
            return true;
        }
        from = theirs.begin;
    }
    return false;
}

bool
dlf_same_bytes(const struct dlf_access *one, const struct dlf_access *other)
{
    struct dlf_bytes mine = {0}, theirs;

    if (one->offset != other->offset || one->size != other->size || one->type != other->type)
        return false;
    if (!one->type)
        return one->width == other->width && one->pitch == other->pitch;
    /* Both end at the same byte, so neither can have a run left over. */
    for (uint64_t from = 0; dlf_next_run(one, from, &mine); from = mine.end)
        if (!dlf_next_run(other, from, &theirs) || mine.begin != theirs.begin ||
            mine.end != theirs.end)
            return false;
    return true;
}

struct dlf_bytes
dlf_whole_pages(const struct dlf_block *block, struct dlf_bytes run)
{
    uintptr_t start = (uintptr_t)block->bytes;
    uintptr_t begin = dlf_page_up(start + run.begin);
    uintptr_t end = dlf_page_down(start + run.end);

    if (block->slot && run.begin == 0)
        begin = start;
    if (block->slot && run.end == block->size)
        end = start + run.end;
    if (begin >= end)
        return (struct dlf_bytes){run.end, run.end};
    return (struct dlf_bytes){begin - start, end - start};
}

bool
dlf_covers_page(const struct dlf_access *access, uint64_t offset)
{
    const struct dlf_block *block = access->block;
    uintptr_t start = (uintptr_t)block->bytes;
    uintptr_t page = dlf_page_down(start + offset);
    struct dlf_bytes run;

    if (!dlf_next_run(access, page > start ? page - start : 0, &run))
        return false;
    run = dlf_whole_pages(block, run);
    return run.begin <= offset && offset < run.end;
}
