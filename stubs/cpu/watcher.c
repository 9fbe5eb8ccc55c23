/* What this layer does at each thing that the race checks and the core tell it. */
#include "internal.h"

/* The process that has blocks. The child of a vfork() shares our memory, and must leave it alone.
 */
static _Atomic uint64_t owner;

static void
outdate_rulings(void)
{
    dlf_cpu_map.generation++;
}

/* ---- Blocks ---- */

static struct dlf_bytes
addresses_of(const struct dlf_block *block)
{
    return dlf_addresses_in(block, (struct dlf_bytes){0, block->size});
}

static void
list(struct dlf_block *block)
{
    struct dlf_bytes gap;

    if (dlf_regions_overlap(addresses_of(block), &gap) || !dlf_region_add(addresses_of(block)))
        return;
    block->is_listed = true;
    dlf_cpu_map.registered++;
}

void
dlf_cpu_unlist(struct dlf_block *block)
{
    if (!block->is_listed)
        return;
    dlf_protection_stop(block);
    dlf_region_remove(addresses_of(block));
    block->is_listed = false;
    dlf_cpu_map.registered--;
}

DLS_EXPORT void
dlf_cpu_process_ends(void)
{
    if (owner != dls_process_id() || dlf_is_in_fakes() || !dlf_try_begin())
        return;
    /* After a signal the time is short, so what needs no wait is said first. */
    dlf_cpu_look_back();
    dlf_cpu_await_kernels();
    dlf_cpu_look_back();
    dlf_end(NULL);
}

static void
on_block_made(struct dlf_block *block)
{
    dlf_note_coverage();
    if (!dlf_watching())
        return;
    if (!owner)
        owner = dls_process_id();
    dlf_endings_catch(dlf_cpu_process_ends);
    dlf_slack_begin(block);
    if (block->slot) {
        dlf_region_add(dlf_arena_extent(block->slot));
        dlf_watch_faults();
    } else if (dlf_block_is_programs(block)) {
        list(block);
    }
    outdate_rulings();
}

static void
on_block_released(struct dlf_block *block)
{
    dlf_slack_end(block);
    /* The program's own memory may be gone as soon as it has been unregistered. */
    dlf_checksum_end_block(block);
    dlf_protection_stop(block);
    dlf_cpu_unlist(block);
    if (block->slot)
        dlf_watch_close(block->slot);
    outdate_rulings();
}

static void
on_block_destroyed(struct dlf_block *block)
{
    free(block->pages);
}

static void
on_block_suspected(struct dlf_block *block, int change)
{
    if (dlf_protection_prepare(block)) {
        dlf_watch_faults();
        dlf_protection_doubt(block, change);
    }
    outdate_rulings();
    if (change > 0)
        dlf_delays_spring();
}

static void
on_work_touches(struct dlf_block *block, struct dlf_bytes bytes, bool writes, int change)
{
    if (dlf_protection_prepare(block))
        dlf_protection_claim(block, dlf_addresses_in(block, bytes),
                             writes ? DLF_WRITES_PASS : DLF_READS_PASS, change);
}

static void
on_page_is_stale(struct dlf_block *block, struct dlf_bytes page, int change)
{
    if (dlf_protection_prepare(block))
        dlf_protection_claim(block, dlf_addresses_in(block, page), DLF_WORK_WRITES, change);
    outdate_rulings();
}

/* ---- Accesses ---- */

static void
on_access_enters(const struct dlf_past_access *past)
{
    dlf_slack_check(past->access.block);
    if (dlf_mode_writes(past->access.mode))
        dlf_checksum_expect(past);
}

static void
on_access_begins(struct dlf_past_access *past)
{
    if (!dlf_watching() || past->access.block->is_hidden)
        return;
    dlf_watch_begin(past);
    dlf_checksum_begin(past);
    outdate_rulings();
    dlf_delays_spring();
}

static void
on_access_ends(struct dlf_past_access *past)
{
    dlf_checksum_end(past);
    dlf_watch_end(past);
    outdate_rulings();
}

static void
on_access_dropped(struct dlf_past_access *past)
{
    dlf_watch_end(past);
    dlf_checksum_drop(past);
}

/* ---- The end of a process or a test ---- */

void
dlf_cpu_look_back(void)
{
    dlf_checksum_check_all();
    dlf_slack_check_all();
}

void
dlf_cpu_await_kernels(void)
{
    uint64_t patience = dlf_state()->options.patience;
    uint64_t start = dls_now();

    if (!dlf_has_early_accesses())
        return;
    dlf_want_everything();
    while (dlf_has_early_accesses() && dlf_is_advancing(true)) {
        if (patience && dls_now() - start > patience) {
            dlf_report_limit("beside a kernel that the program left running for longer than "
                             "patience= allows");
            return;
        }
        dlf_doze();
    }
}

static void
on_fork_in_child(void)
{
    if (owner)
        owner = dls_process_id();
    dlf_delays_after_fork();
}

static __attribute__((constructor)) void
watch(void)
{
    static struct dlf_observer observer = {
        .call_begins = dlf_watch_resume,
        .in_child = on_fork_in_child,
    };
    static const struct dlf_watcher watcher = {
        .block_made = on_block_made,
        .block_released = on_block_released,
        .block_destroyed = on_block_destroyed,
        .block_remapped = dlf_protection_restore,
        .block_suspected = on_block_suspected,
        .work_touches = on_work_touches,
        .page_is_stale = on_page_is_stale,
        .cache_changes = dlf_checksum_forget,
        .access_enters = on_access_enters,
        .access_begins = on_access_begins,
        .access_ends = on_access_ends,
        .access_settled = dlf_checksum_settle,
        .access_dropped = on_access_dropped,
        .wait_teaches = dlf_delay_wait,
        .host_function_starts = dlf_delay_host_function,
    };

    dlf_watcher = &watcher;
    dlf_observe(&observer);
}
