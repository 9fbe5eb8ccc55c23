/*
 * The CPU's accesses that come before a kernel has shown its bytes.
 *
 * A block is SUSPECT while an open step has a pointer into it. The CPU's accesses to it cannot be
 * judged in full then, so they are kept as EARLY ACCESSES, exactly to the byte. Each kernel that
 * was open at the time is judged against them once it has run, however long that takes.
 */
#include "internal.h"

/* An early access has a bit for each of so many bytes. A loop then makes one for each page. */
#define PIECE 4096

/* All that one instruction did to one piece of a block, beside the same open steps. */
struct early_access {
    struct dlf_span piece; /* in `*set` */
    struct dlf_span **set;
    struct dlf_link age; /* among all, oldest first */
    uint64_t newest_open;
    enum dlf_cpu_kind kind;
    bool is_by_page;
    struct dlf_site *site;
    uint8_t touched[PIECE / 8];
};

static struct dlf_list all;

static bool
is_touched(const struct early_access *early, uint64_t offset)
{
    return early->touched[offset % PIECE / 8] >> offset % 8 & 1;
}

static void
mark(struct early_access *early, struct dlf_bytes bytes)
{
    if (bytes.end - bytes.begin == PIECE) {
        memset(early->touched, UINT8_MAX, sizeof(early->touched));
        return;
    }
    for (uint64_t offset = bytes.begin; offset < bytes.end; offset++)
        early->touched[offset % PIECE / 8] |= (uint8_t)(1U << offset % 8);
}

/* NULL if out of memory. */
static struct early_access *
find_or_make(struct dlf_span **set, uint64_t begin, struct dlf_cpu_access *cpu)
{
    uint64_t rank = dlf_mix(dlf_mix(dlf_mix(1, cpu->caller), cpu->kind), dlf_newest_open());
    struct dlf_span *found = dlf_spans_find(*set, begin, rank);

    if (found)
        return DLF_OWNER(found, struct early_access, piece);

    struct early_access *early = dlf_races_allocate(sizeof(*early));

    if (!early)
        return NULL;
    early->piece = (struct dlf_span){.begin = begin, .end = begin + PIECE, .rank = rank};
    early->set = set;
    early->newest_open = dlf_newest_open();
    early->kind = cpu->kind;
    early->is_by_page = cpu->is_by_page;
    early->site = dlf_cpu_site(cpu);
    dlf_spans_add(set, &early->piece);
    dlf_append(&all, &early->age);
    return early;
}

void
dlf_early_add(struct dlf_block *block, struct dlf_bytes bytes, struct dlf_cpu_access *cpu)
{
    struct dlf_access_history *history = dlf_access_history_of(&block->object);

    if (!history)
        return;
    for (uint64_t begin = bytes.begin / PIECE * PIECE; begin < bytes.end; begin += PIECE) {
        struct early_access *early = find_or_make(&history->early, begin, cpu);

        if (early)
            mark(early, dlf_intersect(bytes, (struct dlf_bytes){begin, begin + PIECE}));
    }
}

static bool
next_run(const void *footprint, uint64_t from, struct dlf_bytes *run)
{
    const struct early_access *early = footprint;

    while (from < early->piece.end && !is_touched(early, from))
        from++;
    run->begin = from;
    while (from < early->piece.end && is_touched(early, from))
        from++;
    run->end = from;
    return run->begin < run->end;
}

static bool
judge_against(struct dlf_span *piece, void *data)
{
    static const struct dlf_footprint_type type = {.next_run = next_run};
    const struct dlf_past_access *entering = data;
    struct early_access *early = DLF_OWNER(piece, struct early_access, piece);
    const struct dlf_access access = {
        .offset = piece->begin, .size = PIECE, .type = &type, .footprint = early};

    /* The kernel could not have begun when the CPU came. */
    if (early->newest_open < entering->step->serial)
        return true;

    struct dlf_hazard hazard =
        dlf_find_cpu_hazard(&access, early->kind, early->is_by_page, entering);

    if (hazard.past)
        dlf_report_cpu_race(&hazard, early->kind, early->site);
    return true;
}

void
dlf_early_judge(const struct dlf_past_access *entering)
{
    dlf_spans_visit(entering->object->history->early, entering->bytes.begin, entering->bytes.end,
                    judge_against, (void *)entering);
}

static void
drop(struct early_access *early)
{
    dlf_spans_remove(early->set, &early->piece);
    dlf_unlink(&early->age);
    free(early);
}

void
dlf_early_sweep(void)
{
    while (all.first) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): drop() changes the list. */
        struct early_access *oldest = DLF_OWNER(all.first, struct early_access, age);

        if (oldest->newest_open >= dlf_oldest_open())
            return;
        drop(oldest);
    }
}

void
dlf_early_free(struct dlf_span **set)
{
    while (*set)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): drop() changes the set. */
        drop(DLF_OWNER(*set, struct early_access, piece));
}

bool
dlf_has_early_accesses(void)
{
    return all.first != NULL;
}
