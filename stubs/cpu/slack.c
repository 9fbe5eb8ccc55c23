/*
 * Finds the CPU's small overruns after the event. The slack, which is the rest of a block's pages,
 * cannot be protected, so it holds a pattern. That cannot tell which line wrote.
 */
#include "internal.h"

static struct dlf_list blocks_with_slack;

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

    if (!before.end && !after.end)
        return;
    if (block->overrun_is_known)
        block->overrun_is_known = false;
    else if (after.end)
        dlf_report_overrun(block, after);
    else
        dlf_report_underrun(block, block->lead - before.begin);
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
