/* Judges an access by the CPU: against the bounds of its buffer, and against the work on it. */
#include "internal.h"

#include "registry.h"

struct dlf_site *
dlf_cpu_site(struct dlf_cpu_access *access)
{
    struct dlf_stack stack;

    if (access->site)
        return access->site;
    dlf_stack_capture(&stack);
    dlf_stack_cut(&stack, access->caller);
    access->site = dlf_site_of(&stack);
    return access->site;
}

struct dlf_block *
dlf_next_block(struct dlf_bytes *addresses, struct dlf_bytes *bytes)
{
    if (addresses->begin >= addresses->end)
        return NULL;

    const struct dlf_slot *slot = dlf_slot_at(addresses->begin);
    struct dlf_block *block = slot ? slot->block : NULL;

    if (!slot) {
        const struct dlf_range *range =
            dlf_range_within(addresses->begin, addresses->end - addresses->begin);

        block = range ? range->block : NULL;
    }
    if (!block || block->on_device || block->released)
        return NULL;

    uintptr_t start = (uintptr_t)block->bytes;
    struct dlf_bytes shared =
        dlf_intersect(*addresses, (struct dlf_bytes){start, start + block->size});

    if (shared.begin >= shared.end)
        return NULL;
    *bytes = (struct dlf_bytes){shared.begin - start, shared.end - start};
    addresses->begin = shared.end;
    return block;
}

/* ---- Memory that the CPU may never touch ---- */

/* The addresses of that kind which the access meets first. They are empty if it meets none. */
static struct dlf_bytes
find_forbidden(const struct dlf_slot *slot, const struct dlf_cpu_access *access)
{
    struct dlf_bytes extent = dlf_slot_extent(slot);
    uintptr_t start = (uintptr_t)slot->bytes;

    if (!start)
        return (struct dlf_bytes){0};
    if (slot->released || slot->on_device)
        return extent;
    if (access->address < start)
        return (struct dlf_bytes){extent.begin, start};
    if (access->address + access->size > start + slot->size)
        return (struct dlf_bytes){start + slot->size, extent.end};
    return (struct dlf_bytes){0};
}

static void
judge_bounds(struct dlf_cpu_access *access, struct dlf_cpu_ruling *ruling)
{
    const struct dlf_slot *slot = dlf_slot_at(access->address);

    if (!slot)
        return;

    struct dlf_bytes forbidden = find_forbidden(slot, access);

    if (!forbidden.end)
        return;
    dlf_report_stray(slot, access,
                     access->address > forbidden.begin ? access->address : forbidden.begin);
    *ruling = (struct dlf_cpu_ruling){DLF_CPU_WRONG, forbidden};
}

/* ---- Work that the program has not waited for ---- */

struct judgement {
    struct dlf_cpu_access *cpu;
    struct dlf_access access; /* its part in one block */
    unsigned races;
    struct dlf_bytes alike; /* counted from the block's start */
};

/* Keeps `alike` clear of a past access whose bounds hold the CPU's bytes, which lie in its gaps. */
static void
narrow_to_gap(struct judgement *judgement, const struct dlf_past_access *past)
{
    struct dlf_bytes gap = {judgement->access.offset, UINT64_MAX};
    struct dlf_bytes run;

    if (dlf_next_run(&past->access, gap.begin, &run))
        gap.end = run.begin;
    judgement->alike = dlf_intersect(judgement->alike, gap);
}

static bool
judge_against(struct dlf_span *span, void *data)
{
    struct judgement *judgement = data;
    const struct dlf_past_access *past = DLF_OWNER(span, struct dlf_past_access, bytes);
    enum dlf_cpu_kind kind = judgement->cpu->kind;
    struct dlf_hazard hazard =
        dlf_find_cpu_hazard(&judgement->access, kind, judgement->cpu->is_by_page, past);

    if (hazard.past) {
        dlf_report_cpu_race(&hazard, kind, dlf_cpu_site(judgement->cpu));
        if (judgement->races++ == 0)
            judgement->alike = (struct dlf_bytes){span->begin, span->end};
    } else if (!judgement->races && dlf_cpu_conflicts(kind, past)) {
        narrow_to_gap(judgement, past);
    }
    return judgement->races < DLF_MOST_RACES;
}

static uint64_t
last_learnt(uint32_t chain, void *unused)
{
    (void)unused;
    return dlf_chain_learnt(chain);
}

static void
judge_against_set(struct judgement *judgement, struct dlf_span *set)
{
    uint64_t begin = judgement->access.offset;
    uint64_t end = begin + judgement->access.size;

    dlf_spans_visit_newer(set, begin, end, last_learnt, judge_against, judgement);
    if (judgement->races)
        return;

    /* The visit has met only the past accesses that overlap this one. These are its neighbours. */
    const struct dlf_span *next = dlf_spans_first_from(set, end);
    struct dlf_bytes between = {dlf_spans_reach(set, begin), next ? next->begin : UINT64_MAX};

    if (between.begin > begin)
        between.begin = begin;
    judgement->alike = dlf_intersect(judgement->alike, between);
}

static struct dlf_cpu_ruling
judge_in_block(struct dlf_cpu_access *cpu, struct dlf_block *block, struct dlf_bytes bytes)
{
    const struct dlf_access_history *history = block->object.history;
    struct dlf_cpu_ruling ruling = {.outcome = DLF_CPU_SAFE};
    struct judgement judgement = {
        .cpu = cpu,
        .access = {.block = block, .offset = bytes.begin, .size = bytes.end - bytes.begin},
        .alike = {0, block->size},
    };

    if (history)
        judge_against_set(&judgement, history->writes);
    if (history && dlf_cpu_writes(cpu->kind))
        judge_against_set(&judgement, history->reads);
    if (block->suspicions) {
        dlf_early_add(block, bytes, cpu);
        ruling.outcome = DLF_CPU_UNDECIDED;
        judgement.alike = bytes;
    }
    if (dlf_managed_forbids(block, cpu))
        ruling.outcome = DLF_CPU_WRONG;
    if (block->cache) {
        if (dlf_cache_forbids(block, &bytes, cpu))
            ruling.outcome = DLF_CPU_WRONG;
        judgement.alike = dlf_intersect(judgement.alike, bytes);
    }
    if (judgement.races)
        ruling.outcome = DLF_CPU_WRONG;
    ruling.alike.begin = (uintptr_t)block->bytes + judgement.alike.begin;
    ruling.alike.end = (uintptr_t)block->bytes + judgement.alike.end;
    return ruling;
}

struct dlf_cpu_ruling
dlf_judge_cpu(struct dlf_cpu_access *access)
{
    struct dlf_bytes rest = {access->address, access->address + access->size};
    struct dlf_cpu_ruling ruling = {.outcome = DLF_CPU_SAFE};
    struct dlf_block *block;
    struct dlf_bytes bytes;

    assert(dlf_thread()->depth);
    judge_bounds(access, &ruling);
    while ((block = dlf_next_block(&rest, &bytes))) {
        struct dlf_cpu_ruling part = judge_in_block(access, block, bytes);

        if (part.outcome > ruling.outcome || !ruling.alike.end)
            ruling = part;
    }
    return ruling;
}
