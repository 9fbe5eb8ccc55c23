/*
 * Finds the CPU's writes after the event, where no page can be protected. The bytes that work reads
 * are summed, and the slack after a block holds a pattern. Neither can tell which line wrote.
 */
#include "internal.h"

static struct dlf_list summed_records, blocks_with_slack;

/* ---- Checksums ---- */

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

static uint64_t
sum_of(const struct dlf_past_access *record)
{
    const struct dlf_block *block = record->access.block;
    struct dlf_bytes run = {0};
    uint64_t sum = 0;

    while (dlf_next_run(&record->access, run.end, &run)) {
        struct dlf_bytes watched = {run.end, run.end};

        if (record->protecting.list)
            watched = dlf_whole_pages(block, run);
        sum = add_bytes(sum, block, (struct dlf_bytes){run.begin, watched.begin});
        sum = add_bytes(sum, block, (struct dlf_bytes){watched.end, run.end});
    }
    return sum;
}

static bool
is_apart_or_done(struct dlf_span *span, void *data)
{
    const struct dlf_past_access *write = DLF_OWNER(span, struct dlf_past_access, bytes);
    struct dlf_bytes bytes;

    return write->step->ended || !dlf_first_overlap(data, &write->access, &bytes);
}

/* Whether work has yet to write to the bytes. */
static bool
may_change(struct dlf_past_access *past)
{
    return !dlf_spans_visit(past->object->history->writes, past->bytes.begin, past->bytes.end,
                            is_apart_or_done, &past->access);
}

void
dlf_checksum_begin(struct dlf_past_access *record)
{
    const struct dlf_access *access = &record->access;

    /* A footprint comes too late: its kernel has read the bytes already. */
    if (record->has_sum || record->lifted.list || access->mode != DLF_READ || access->type ||
        access->block->on_device || access->block->released || may_change(record))
        return;
    record->sum = sum_of(record);
    record->has_sum = true;
    dlf_append(&summed_records, &record->summed);
}

void
dlf_checksum_end(struct dlf_past_access *record)
{
    if (record->has_sum && record->sum != sum_of(record)) {
        record->was_changed = true;
        record->noticed = dlf_site_here();
    }
    record->has_sum = false;
}

static bool
spoil_sum(struct dlf_span *span, void *data)
{
    const struct dlf_past_access *write = data;
    struct dlf_past_access *read = DLF_OWNER(span, struct dlf_past_access, bytes);
    struct dlf_bytes bytes;

    if (!(read->has_sum || read->was_changed) ||
        !dlf_first_overlap(&write->access, &read->access, &bytes))
        return true;
    if (write->step->late)
        read->has_sum = read->was_changed = false; /* It has written already. */
    else
        dlf_checksum_end(read);
    return true;
}

void
dlf_checksum_expect(const struct dlf_past_access *write)
{
    dlf_spans_visit(write->object->history->reads, write->bytes.begin, write->bytes.end, spoil_sum,
                    (void *)write);
}

void
dlf_checksum_report(struct dlf_past_access *past)
{
    if (past->was_changed)
        dlf_report_change(past);
    past->was_changed = false;
}

void
dlf_checksum_check_all(void)
{
    /* A kernel that has yet to say what it touched may have made the change. */
    if (dlf_newest_open())
        return;
    for (struct dlf_link *link = summed_records.first; link; link = link->next) {
        struct dlf_past_access *record = DLF_OWNER(link, struct dlf_past_access, summed);
        const struct dlf_block *block = record->access.block;

        /* Registered memory is the program's own, and may be gone by now. */
        if ((block->slot || block->allocation) && record->has_sum && record->sum != sum_of(record))
            dlf_checksum_end(record);
        dlf_checksum_report(record);
    }
}

/* ---- Slack ---- */

/* No two neighbours are alike, so a fill of two bytes or more cannot go unseen. */
#define PATTERN "\xd1\xa5\xc3\xe9\x9b\xb7\x8d\xf3"
#define PATTERN_SIZE (sizeof(PATTERN) - 1)

static uint8_t *
slack_of(const struct dlf_block *block)
{
    return dlf_block_view(block, (uintptr_t)block->bytes) + block->size;
}

static uint8_t *
lead_of(const struct dlf_block *block)
{
    return dlf_block_view(block, (uintptr_t)block->bytes) - block->lead;
}

static void
write_pattern(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)PATTERN[i % PATTERN_SIZE];
}

/* From the first byte that has lost the pattern to the last. Its end is 0 if there is none. */
static struct dlf_bytes
find_spoiled(const uint8_t *bytes, size_t size)
{
    size_t head = size < PATTERN_SIZE ? size : PATTERN_SIZE;
    struct dlf_bytes spoiled = {0};

    if (memcmp(bytes, PATTERN, head) == 0 && memcmp(bytes, bytes + head, size - head) == 0)
        return spoiled;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == (uint8_t)PATTERN[i % PATTERN_SIZE])
            continue;
        if (!spoiled.end)
            spoiled.begin = i;
        spoiled.end = i + 1;
    }
    return spoiled;
}

void
dlf_slack_begin(struct dlf_block *block)
{
    write_pattern(lead_of(block), block->lead);
    write_pattern(slack_of(block), block->slack);
    if (block->slack && !block->with_slack.list)
        dlf_append(&blocks_with_slack, &block->with_slack);
}

void
dlf_slack_check(struct dlf_block *block)
{
    if (!block->slack)
        return;

    struct dlf_bytes before = find_spoiled(lead_of(block), block->lead);
    struct dlf_bytes after = find_spoiled(slack_of(block), block->slack);

    if (after.end)
        dlf_report_overrun(block, after);
    else if (before.end)
        dlf_report_underrun(block, block->lead - before.begin);
    if (before.end || after.end)
        dlf_slack_begin(block);
}

void
dlf_slack_end(struct dlf_block *block)
{
    dlf_slack_check(block);
    dlf_unlink(&block->with_slack);
    block->slack = 0;
}

void
dlf_slack_check_all(void)
{
    for (struct dlf_link *link = blocks_with_slack.first; link; link = link->next)
        dlf_slack_check(DLF_OWNER(link, struct dlf_block, with_slack));
}
