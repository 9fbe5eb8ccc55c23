/*
 * Keeps each page of a block at the protection that it needs.
 *
 * A page is closed while work writes all of it, and read-only while work reads all of it. A page
 * that also holds bytes which the CPU may touch stays open, because a system call would fail on it
 * and not fault.
 *
 * A block is IN DOUBT when it is not known which of its pages to protect, as before a kernel has
 * run. Then all are closed, and each is EXCUSED once the CPU has been seen to touch it, until that
 * thread next calls the fakes.
 */
#include "internal.h"

/*
 * Each edge between pages of different protection costs the process a mapping. Linux gives it
 * 65,530, and the slots may take 32,000. The first figure keeps half for accesses that have only
 * one run.
 */
#define EDGES_FOR_MANY_RUNS 8000
#define EDGES_MAX 16000

struct page {
    uint32_t claims[DLF_CLAIMS];
    uint8_t excused; /* by how many levels a doubt's protection is lowered */
    uint8_t applied; /* a dlf_protection */
};

struct dlf_pages {
    uintptr_t start;
    size_t count;
    unsigned doubts;
    uint64_t closings;
    struct dlf_block *block; /* borrowed: the one that owns this */
    struct dlf_link excused; /* among those that have excuses, if it is one */
    const void *excuser;     /* the thread that got the last */
    bool has_stopped;
    struct page each[];
};

/* Pages of one block, by their indices. */
struct range {
    size_t first, end;
};

static size_t edges;
static struct dlf_list with_excuses;

/* The addresses of the pages that may be protected. They may be empty. */
static struct dlf_bytes
find_own_pages(const struct dlf_block *block)
{
    uintptr_t start = (uintptr_t)block->bytes;

    /* The rest of a slot's pages is slack. The rest of the program's may hold locks, or a stack. */
    if (block->slot)
        return (struct dlf_bytes){dlf_page_down(start), dlf_page_up(start + block->size)};

    struct dlf_bytes whole = {dlf_page_up(start), dlf_page_down(start + block->size)};

    if (whole.begin >= whole.end || dlf_why_unwatchable() ||
        !dlf_pages_are_plain((uint8_t *)whole.begin, whole.end - whole.begin))
        return (struct dlf_bytes){0};
    return whole;
}

bool
dlf_protection_prepare(struct dlf_block *block)
{
    if (!block->pages) {
        if (block->on_device || block->released || !(block->slot || block->is_listed))
            return false;

        struct dlf_bytes own = find_own_pages(block);
        size_t count = (own.end - own.begin) / dlf_page_size();

        block->pages = dlf_races_allocate(sizeof(*block->pages) + count * sizeof(struct page));
        if (!block->pages)
            return false;
        block->pages->block = block;
        block->pages->start = own.begin;
        block->pages->count = count;
    }
    return block->pages->count > 0 && !block->pages->has_stopped;
}

static struct range
range_of(const struct dlf_pages *pages, struct dlf_bytes addresses)
{
    struct dlf_bytes own = {pages->start, pages->start + pages->count * dlf_page_size()};
    struct dlf_bytes shared = dlf_intersect(own, addresses);

    if (shared.begin >= shared.end)
        return (struct range){0};
    return (struct range){(shared.begin - own.begin) / dlf_page_size(),
                          (dlf_page_up(shared.end) - own.begin) / dlf_page_size()};
}

static enum dlf_protection
needed_by(const struct dlf_pages *pages, size_t index)
{
    const struct page *page = &pages->each[index];
    enum dlf_protection protection = DLF_OPEN;

    if (pages->has_stopped || page->claims[DLF_WRITES_PASS])
        return DLF_OPEN;
    if (pages->doubts)
        protection = (enum dlf_protection)(DLF_CLOSED - page->excused);
    if (page->claims[DLF_WORK_READS] && protection == DLF_OPEN)
        protection = DLF_READ_ONLY;
    if (page->claims[DLF_WORK_WRITES])
        protection = DLF_CLOSED;
    if (page->claims[DLF_READS_PASS] && protection == DLF_CLOSED)
        protection = DLF_READ_ONLY;
    return protection;
}

/* Counts the edges on both sides of each page in the range. */
static size_t
count_edges(const struct dlf_pages *pages, struct range range)
{
    uint8_t before = range.first > 0 ? pages->each[range.first - 1].applied : DLF_OPEN;
    size_t count = 0;

    for (size_t i = range.first; i <= range.end; i++) {
        uint8_t here = i < pages->count ? pages->each[i].applied : DLF_OPEN;

        count += here != before;
        before = here;
    }
    return count;
}

static bool
protect(const struct dlf_pages *pages, struct range range, enum dlf_protection protection)
{
    uint8_t *start = (uint8_t *)pages->start + range.first * dlf_page_size();

    return dlf_pages_protect(start, (range.end - range.first) * dlf_page_size(), protection);
}

/* Returns false if that took too many mappings. */
static bool
try_to_apply(struct dlf_pages *pages, struct range range)
{
    while (range.first < range.end) {
        enum dlf_protection protection = needed_by(pages, range.first);
        struct range run = {range.first, range.first};
        bool differs = false;

        for (; run.end < range.end && needed_by(pages, run.end) == protection; run.end++)
            differs |= pages->each[run.end].applied != protection;
        range.first = run.end;
        if (!differs)
            continue;
        edges -= count_edges(pages, run);
        for (size_t i = run.first; i < run.end; i++)
            pages->each[i].applied = (uint8_t)protection;
        edges += count_edges(pages, run);
        if (!protect(pages, run, protection) || edges > EDGES_MAX)
            return false;
    }
    return true;
}

void
dlf_protection_stop(struct dlf_block *block)
{
    struct dlf_pages *pages = block->pages;

    if (!pages || pages->has_stopped)
        return;
    pages->has_stopped = true;
    dlf_unlink(&pages->excused);
    try_to_apply(pages, (struct range){0, pages->count});
}

static void
apply(struct dlf_block *block, struct range range)
{
    struct dlf_pages *pages = block->pages;

    if (pages->has_stopped || try_to_apply(pages, range))
        return;
    /* To open the whole block needs no new mapping. */
    dlf_protection_stop(block);
    protect(pages, (struct range){0, pages->count}, DLF_OPEN);
    dlf_report_limit("in more than 8,000 separate runs of pages at once, or in a process that has "
                     "run out of mappings");
}

bool
dlf_protection_has_room(size_t runs)
{
    return edges + 2 * runs <= EDGES_FOR_MANY_RUNS;
}

void
dlf_protection_claim(struct dlf_block *block, struct dlf_bytes addresses, enum dlf_claim claim,
                     int change)
{
    struct range range = range_of(block->pages, addresses);

    for (size_t i = range.first; i < range.end; i++) {
        uint32_t *count = &block->pages->each[i].claims[claim];

        /* A system call may outlast its buffer, and end its claim on the next at that address. */
        if (change > 0 || *count > 0)
            *count += (uint32_t)change;
    }
    apply(block, range);
}

static void
end_excuses(struct dlf_pages *pages)
{
    for (size_t i = 0; i < pages->count; i++)
        pages->each[i].excused = 0;
    dlf_unlink(&pages->excused);
    apply(pages->block, (struct range){0, pages->count});
}

void
dlf_protection_doubt(struct dlf_block *block, int change)
{
    struct dlf_pages *pages = block->pages;
    bool was_in_doubt = pages->doubts > 0;

    pages->doubts += (unsigned)change;
    /*
     * Every launch closes all managed memory, and most of that the CPU seldom touches. The
     * intervals double, so that the faults which this brings on the rest come to nothing.
     */
    if (!was_in_doubt && block->managed && !dlf_state()->lost_buffers && ++pages->closings >= 4 &&
        (pages->closings & (pages->closings - 1)) == 0)
        dlf_pages_unload((uint8_t *)pages->start, pages->count * dlf_page_size());
    /* What the CPU did before says nothing of its races with new work. */
    if (pages->excused.list && (change > 0 || pages->doubts == 0))
        end_excuses(pages);
    else if (was_in_doubt != (pages->doubts > 0))
        apply(block, (struct range){0, pages->count});
}

void
dlf_protection_end_excuses(const void *thread)
{
    for (struct dlf_link *next, *link = with_excuses.first; link; link = next) {
        struct dlf_pages *pages = DLF_OWNER(link, struct dlf_pages, excused);

        next = link->next;
        if (pages->excuser == thread)
            end_excuses(pages);
    }
}

void
dlf_protection_excuse(struct dlf_block *block, struct dlf_bytes addresses, bool writes,
                      const void *thread)
{
    struct dlf_pages *pages = block->pages;
    uint8_t levels = writes ? DLF_CLOSED - DLF_OPEN : DLF_CLOSED - DLF_READ_ONLY;

    if (!pages->doubts || pages->has_stopped)
        return;

    struct range range = range_of(pages, addresses);

    for (size_t i = range.first; i < range.end; i++)
        if (pages->each[i].excused < levels)
            pages->each[i].excused = levels;
    pages->excuser = thread;
    dlf_append(&with_excuses, &pages->excused);
    apply(block, range);
}

enum dlf_protection
dlf_protection_at(const struct dlf_block *block, uintptr_t address)
{
    if (!block->pages)
        return DLF_OPEN;

    struct range range = range_of(block->pages, (struct dlf_bytes){address, address + 1});

    if (range.first == range.end)
        return DLF_OPEN;
    return (enum dlf_protection)block->pages->each[range.first].applied;
}

void
dlf_protection_restore(struct dlf_block *block)
{
    struct dlf_bytes own = find_own_pages(block);
    struct dlf_pages *pages = block->pages;

    assert(block->slot);
    if (block->on_device || block->released)
        return;
    dlf_pages_protect((uint8_t *)own.begin, own.end - own.begin, DLF_OPEN);
    if (!pages)
        return;

    struct range all = {0, pages->count};

    edges -= count_edges(pages, all);
    for (size_t i = 0; i < pages->count; i++)
        pages->each[i].applied = DLF_OPEN;
    apply(block, all);
}
