/*
 * Finds the CPU's writes after the event, where no page can be protected. The bytes that work reads
 * are summed when it is cleared, and again when the program has waited for it. That cannot tell
 * which line wrote.
 */
#include "internal.h"

/* The past accesses that have a sum, or a change to report. Each is in its history's set too. */
static struct dlf_list summed;

static uint64_t
add_bytes(uint64_t sum, const struct dlf_block *block, struct dlf_bytes run)
{
    const uint8_t *bytes = dlf_block_view(block, (uintptr_t)block->bytes);
    uint64_t at = run.begin;

    for (uint64_t word; at + sizeof(word) <= run.end; at += sizeof(word)) {
        memcpy(&word, bytes + at, sizeof(word));
        sum = dlf_mix(sum, word);
    }
    for (; at < run.end; at++)
        sum = dlf_mix(sum, bytes[at]);
    return sum;
}

/* Adds a run that no guard of its own covers. */
static uint64_t
add_run(uint64_t sum, struct dlf_block *block, struct dlf_bytes run)
{
    struct dlf_bytes addresses = dlf_addresses_in(block, run);
    /* Registered memory has no second view, and other work may have closed these pages. */
    bool needs_pass = block->pages && dlf_block_is_programs(block);

    if (needs_pass)
        dlf_protection_claim(block, addresses, DLF_READS_PASS, 1);
    sum = add_bytes(sum, block, run);
    if (needs_pass)
        dlf_protection_claim(block, addresses, DLF_READS_PASS, -1);
    return sum;
}

static uint64_t
sum_of(const struct dlf_past_access *past)
{
    struct dlf_block *block = past->access.block;
    struct dlf_bytes run = {0};
    uint64_t sum = 0;

    while (dlf_next_run(&past->access, run.end, &run)) {
        struct dlf_bytes guarded = {run.end, run.end};

        if (past->guards == DLF_GUARDS_PAGES)
            guarded = dlf_whole_pages(block, run);
        sum = add_run(sum, block, (struct dlf_bytes){run.begin, guarded.begin});
        sum = add_run(sum, block, (struct dlf_bytes){guarded.end, run.end});
    }
    return sum;
}

static uint64_t
last_ended(uint32_t chain, void *unused)
{
    (void)unused;
    return dlf_chain_ended(chain);
}

static bool
lies_apart(struct dlf_span *span, void *data)
{
    const struct dlf_past_access *write = DLF_OWNER(span, struct dlf_past_access, bytes);
    struct dlf_bytes bytes;

    return !dlf_first_overlap(data, &write->access, &bytes);
}

/* Whether work has yet to write to the bytes. */
static bool
may_change(struct dlf_past_access *past)
{
    return !dlf_spans_visit_newer(past->object->history->writes, past->bytes.begin, past->bytes.end,
                                  last_ended, lies_apart, &past->access);
}

void
dlf_checksum_begin(struct dlf_past_access *past)
{
    const struct dlf_access *access = &past->access;

    /* A footprint comes too late: its kernel has read the bytes already. */
    if (past->has_sum || past->lifted.list || access->mode != DLF_READ || access->type ||
        access->block->on_device || access->block->released || may_change(past))
        return;
    past->sum = sum_of(past);
    past->has_sum = true;
    if (past->summed.list)
        return;
    past->summed_bytes = (struct dlf_span){.begin = past->bytes.begin, .end = past->bytes.end};
    dlf_spans_add(&past->object->history->summed, &past->summed_bytes);
    dlf_append(&summed, &past->summed);
}

void
dlf_checksum_end(struct dlf_past_access *past)
{
    if (past->has_sum && past->sum != sum_of(past)) {
        past->was_changed = true;
        past->noticed = dlf_site_here();
    }
    past->has_sum = false;
}

void
dlf_checksum_drop(struct dlf_past_access *past)
{
    if (!past->summed.list)
        return;
    dlf_spans_remove(&past->object->history->summed, &past->summed_bytes);
    dlf_unlink(&past->summed);
}

static void
report_any_change(struct dlf_past_access *past)
{
    if (past->was_changed)
        dlf_report_change(past);
    past->was_changed = false;
}

void
dlf_checksum_settle(struct dlf_past_access *past)
{
    report_any_change(past);
    dlf_checksum_drop(past);
}

/* ---- Writes that the sums must make way for ---- */

struct search {
    const struct dlf_access *write;
    void (*act)(struct dlf_past_access *read);
    struct dlf_deque spent; /* of pointers to the past accesses that are to leave the set */
};

static bool
act_if_overlapping(struct dlf_span *span, void *data)
{
    struct search *search = data;
    struct dlf_past_access *read = DLF_OWNER(span, struct dlf_past_access, summed_bytes);
    struct dlf_bytes bytes;

    if (dlf_first_overlap(search->write, &read->access, &bytes))
        search->act(read);
    if (read->has_sum || read->was_changed)
        return true;

    void **spent = dlf_deque_push(&search->spent, sizeof(void *));

    if (spent)
        *spent = read;
    return true;
}

/* Those that are done with leave the set, or each later write would meet them again. */
static void
act_on_sums(const struct dlf_access *write, void (*act)(struct dlf_past_access *read))
{
    const struct dlf_access_history *history = write->block->object.history;
    struct search search = {.write = write, .act = act};

    if (!history)
        return;
    dlf_spans_visit(history->summed, write->offset, write->offset + write->size, act_if_overlapping,
                    &search);
    for (size_t i = 0; i < search.spent.count; i++)
        dlf_checksum_drop(*(void **)dlf_deque_at(&search.spent, i, sizeof(void *)));
    free(search.spent.items);
}

static void
forget(struct dlf_past_access *read)
{
    read->has_sum = false;
    read->was_changed = false;
}

void
dlf_checksum_expect(const struct dlf_past_access *write)
{
    /* A kernel has written already, so a change may be its own. */
    act_on_sums(&write->access, write->step->late ? forget : dlf_checksum_end);
}

void
dlf_checksum_forget(struct dlf_block *block, struct dlf_bytes bytes)
{
    const struct dlf_access write = {
        .block = block, .offset = bytes.begin, .size = bytes.end - bytes.begin};

    act_on_sums(&write, forget);
}

void
dlf_checksum_end_block(struct dlf_block *block)
{
    act_on_sums(&(struct dlf_access){.block = block, .size = block->size}, dlf_checksum_end);
}

void
dlf_checksum_check_all(void)
{
    /* A kernel that has yet to say what it touched may have made the change. */
    if (dlf_newest_open())
        return;
    for (struct dlf_link *link = summed.first; link; link = link->next) {
        struct dlf_past_access *past = DLF_OWNER(link, struct dlf_past_access, summed);

        /* The program's own memory may be gone by now. */
        if (!dlf_block_is_programs(past->access.block) && past->has_sum &&
            past->sum != sum_of(past))
            dlf_checksum_end(past);
        report_any_change(past);
    }
}
