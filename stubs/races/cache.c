/*
 * A buffer that the CPU caches, and that engines reach behind that cache.
 *
 * The block's own bytes are the cache, and engines get a second copy: the memory. Only a flush
 * moves bytes between the two. A third copy tells which of them the CPU has written since.
 *
 * Bytes are STALE from when the program learns that work wrote them until it flushes them. A page
 * that is wholly stale is closed, so that any read shows. Any other page is brought up to date at
 * once, though its marks stay: a write that we did not see could not be told from an old byte.
 */
#include "internal.h"

#define LINE 64
/* The copies of a larger buffer would commit too much memory, so it stays coherent. */
#define SIZE_MOST ((size_t)64 << 20)

struct dlf_cache {
    struct dlf_step *writer; /* held: the last to make bytes stale */
    /* These four are one allocation with this. */
    uint8_t *memory;
    uint8_t *flushed;  /* the cache, but for what the CPU has written */
    uint8_t *is_stale; /* 0 or 1, for each byte */
    bool *is_closed;   /* for each page */
};

static uint8_t *
cached_bytes(const struct dlf_block *block)
{
    return dlf_block_view(block, (uintptr_t)block->bytes);
}

DLS_EXPORT void
dlf_block_add_cache(struct dlf_block *block)
{
    if (!block->slot || block->size > SIZE_MOST)
        return;

    size_t pages = block->size / dlf_page_size() + 2;
    struct dlf_cache *cache = dlf_races_allocate(sizeof(*cache) + LINE + 3 * block->size + pages);

    if (!cache)
        return;
    cache->memory = (uint8_t *)(cache + 1) + -(uintptr_t)(cache + 1) % LINE;
    cache->flushed = cache->memory + block->size;
    cache->is_stale = cache->flushed + block->size;
    cache->is_closed = (bool *)(cache->is_stale + block->size);
    memcpy(cache->memory, cached_bytes(block), block->size);
    memcpy(cache->flushed, cached_bytes(block), block->size);
    block->cache = cache;
}

void
dlf_cache_end(struct dlf_block *block)
{
    if (block->cache)
        dlf_step_unref(block->cache->writer);
    free(block->cache);
}

DLS_EXPORT uint8_t *
dlf_block_memory(const struct dlf_block *block)
{
    return block->cache ? block->cache->memory : cached_bytes(block);
}

/* ---- Pages ---- */

/* The block's bytes in the page that has the one at `offset`. */
static struct dlf_bytes
page_around(const struct dlf_block *block, uint64_t offset)
{
    uintptr_t start = (uintptr_t)block->bytes;
    uintptr_t page = dlf_page_down(start + offset);
    struct dlf_bytes bytes = {page > start ? page - start : 0, page + dlf_page_size() - start};

    return dlf_intersect(bytes, (struct dlf_bytes){0, block->size});
}

static bool
has_mark(const struct dlf_cache *cache, struct dlf_bytes bytes, bool is_stale)
{
    return memchr(cache->is_stale + bytes.begin, is_stale, bytes.end - bytes.begin) != NULL;
}

static bool *
closed_flag(const struct dlf_block *block, struct dlf_bytes page)
{
    /* Only the first page can start at an offset that is not a whole number of pages away. */
    return &block->cache->is_closed[dlf_page_up(page.begin) / dlf_page_size()];
}

static void
set_closed(struct dlf_block *block, struct dlf_bytes page, bool is_closed)
{
    if (*closed_flag(block, page) == is_closed)
        return;
    *closed_flag(block, page) = is_closed;
    dlf_watcher->page_is_stale(block, page, is_closed ? 1 : -1);
}

static void
fetch_stale_bytes(struct dlf_block *block, struct dlf_bytes page)
{
    struct dlf_cache *cache = block->cache;
    uint8_t *cached = cached_bytes(block);

    if (!has_mark(cache, page, true))
        return;
    for (uint64_t at = page.begin; at < page.end; at++)
        if (cache->is_stale[at])
            cached[at] = cache->flushed[at] = cache->memory[at];
    dlf_watcher->cache_changes(block, page);
}

/* After a change of marks, closes or updates each page that has any of the bytes. */
static void
settle_pages(struct dlf_block *block, struct dlf_bytes bytes)
{
    for (uint64_t at = bytes.begin; at < bytes.end; at = page_around(block, at).end) {
        struct dlf_bytes page = page_around(block, at);
        bool is_all_stale = !has_mark(block->cache, page, false);

        set_closed(block, page, is_all_stale);
        if (!is_all_stale)
            fetch_stale_bytes(block, page);
    }
}

/* ---- The CPU ---- */

/* Returns whether the cache changed. */
static bool
flush_line(const struct dlf_cache *cache, uint8_t *cached, uint64_t begin, size_t size)
{
    uint8_t *memory = cache->memory + begin;
    uint8_t *flushed = cache->flushed + begin;

    cached += begin;
    if (memcmp(flushed, memory, size) == 0) {
        /* No engine has changed the line, and one may be reading it now. */
        if (memcmp(cached, flushed, size) != 0) {
            memcpy(memory, cached, size);
            memcpy(flushed, cached, size);
        }
        return false;
    }
    if (memcmp(cached, flushed, size) != 0)
        for (size_t i = 0; i < size; i++)
            if (cached[i] != flushed[i])
                memory[i] = cached[i];
    memcpy(cached, memory, size);
    memcpy(flushed, cached, size);
    return true;
}

DLS_EXPORT void
dlf_block_flush(struct dlf_block *block, struct dlf_bytes bytes)
{
    struct dlf_bytes lines = {bytes.begin / LINE * LINE, (bytes.end + LINE - 1) / LINE * LINE};
    bool has_changed = false;

    if (!block->cache)
        return;
    lines = dlf_intersect(lines, (struct dlf_bytes){0, block->size});
    for (uint64_t at = lines.begin; at < lines.end; at += LINE) {
        size_t size = lines.end - at < LINE ? lines.end - at : LINE;

        has_changed |= flush_line(block->cache, cached_bytes(block), at, size);
    }
    if (has_changed)
        dlf_watcher->cache_changes(block, lines);
    memset(block->cache->is_stale + lines.begin, false, lines.end - lines.begin);
    settle_pages(block, lines);
}

/* A write fetches its pages, so that it needs no flush before it. */
static void
admit_write(struct dlf_block *block, struct dlf_bytes bytes)
{
    for (uint64_t at = bytes.begin; at < bytes.end; at = page_around(block, at).end) {
        struct dlf_bytes page = page_around(block, at);

        fetch_stale_bytes(block, page);
        memset(block->cache->is_stale + page.begin, false, page.end - page.begin);
        set_closed(block, page, false);
    }
}

/* Returns whether it was wrong. It gets the stale bytes. */
static bool
admit_read(struct dlf_block *block, struct dlf_bytes bytes, struct dlf_cpu_access *cpu)
{
    const struct dlf_cache *cache = block->cache;
    const uint8_t *stale = memchr(cache->is_stale + bytes.begin, true, bytes.end - bytes.begin);

    if (!stale || (cpu->is_by_page && !*closed_flag(block, page_around(block, bytes.begin))))
        return false;
    dlf_report_stale_read(block, (uint64_t)(stale - cache->is_stale), cache->writer,
                          dlf_cpu_site(cpu));
    for (uint64_t at = bytes.begin; at < bytes.end; at = page_around(block, at).end)
        set_closed(block, page_around(block, at), false);
    return true;
}

bool
dlf_cache_forbids(struct dlf_block *block, struct dlf_bytes *bytes, struct dlf_cpu_access *cpu)
{
    struct dlf_bytes page = page_around(block, bytes->begin);
    bool is_wrong = false;

    /* An access of unknown kind may be a write, which is no mistake. */
    if (cpu->kind != DLF_CPU_READS)
        admit_write(block, *bytes);
    else
        is_wrong = admit_read(block, *bytes, cpu);
    if (is_wrong || !has_mark(block->cache, page, true))
        *bytes = page;
    return is_wrong;
}

/* ---- Work ---- */

void
dlf_cache_judge(const struct dlf_past_access *entering)
{
    const struct dlf_access *access = &entering->access;
    struct dlf_block *block = access->block;
    const uint8_t *cached = cached_bytes(block);
    struct dlf_bytes run = {0};

    if (!block->cache || block->released)
        return;
    if (access->is_by_cpu) {
        struct dlf_bytes bytes = {access->offset, access->offset + access->size};
        struct dlf_cpu_access cpu = {.site = entering->step->site};

        cpu.kind = dlf_mode_writes(access->mode) ? DLF_CPU_WRITES : DLF_CPU_READS;
        dlf_cache_forbids(block, &bytes, &cpu);
        return;
    }
    while (dlf_next_run(access, run.end, &run)) {
        const uint8_t *flushed = block->cache->flushed;

        if (memcmp(cached + run.begin, flushed + run.begin, run.end - run.begin) == 0)
            continue;
        while (run.begin + 1 < run.end && cached[run.begin] == flushed[run.begin])
            run.begin++;
        dlf_report_unflushed_write(entering, run.begin);
        return;
    }
}

void
dlf_cache_outdate(const struct dlf_past_access *learnt)
{
    const struct dlf_access *access = &learnt->access;
    struct dlf_block *block = access->block;
    struct dlf_bytes run = {0};

    /* The CPU may have flushed and read a flag that was raised for it long before it waits. */
    if (!block || !block->cache || block->released || access->is_by_cpu ||
        !dlf_mode_writes(access->mode) || access->mode == DLF_SYSTEM_WRITE)
        return;
    while (dlf_next_run(access, run.end, &run))
        memset(block->cache->is_stale + run.begin, true, run.end - run.begin);
    dlf_step_ref(learnt->step);
    dlf_step_unref(block->cache->writer);
    block->cache->writer = learnt->step;
    settle_pages(block, (struct dlf_bytes){access->offset, access->offset + access->size});
}
