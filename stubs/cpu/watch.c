/*
 * Sees the CPU's own accesses, by protecting the pages that it must not touch.
 *
 * A page is closed while a record writes all of it, and read-only while one reads all of it. A page
 * that also holds bytes which the CPU may touch stays open, because a system call would fail on it
 * and not fault. So a correct program never faults, and every fault is something to report.
 *
 * After the report the protection is LIFTED and the instruction is done again. It comes back at the
 * faulting thread's next call of the fakes. If any thread's call brought it back, a thread that
 * polls could keep the instruction from ever getting through.
 */
#include "internal.h"

#include <errno.h>

/* Each record that protects pages may cost two of the process's mappings. */
#define PROTECTING_MAX 8000

/* How many records protect a page. */
struct dlf_page {
    uint32_t readers, writers;
};

static struct dlf_list lifted_records, lifted_slots;
static struct dlf_list protecting;
static size_t protecting_count;

static void catch_faults(void);

/* ---- Pages ---- */

static size_t
page_count(size_t size)
{
    return (size + dlf_page_size() - 1) / dlf_page_size();
}

struct dlf_bytes
dlf_whole_pages(const struct dlf_block *block, struct dlf_bytes run)
{
    size_t page = dlf_page_size();
    struct dlf_bytes whole = {page_count(run.begin) * page, run.end / page * page};

    /* The rest of the last page is slack, which the CPU may not touch either. */
    if (run.end == block->size)
        whole.end = run.end;
    if (whole.begin >= whole.end)
        return (struct dlf_bytes){run.end, run.end};
    return whole;
}

static enum dlf_protection
protection_of(const struct dlf_block *block, size_t page)
{
    if (!block->pages)
        return DLF_OPEN;
    if (block->pages[page].writers)
        return DLF_CLOSED;
    return block->pages[page].readers ? DLF_READ_ONLY : DLF_OPEN;
}

/* Gives pages the protection that their records ask for. */
static void
apply(const struct dlf_block *block, size_t first, size_t end)
{
    size_t page = dlf_page_size();

    while (first < end && !block->slot->released) {
        enum dlf_protection protection = protection_of(block, first);
        size_t next = first + 1;

        while (next < end && protection_of(block, next) == protection)
            next++;
        /* With no mappings left, to open the whole block needs no new one. */
        if (!dlf_pages_protect(block->slot->pages + first * page, (next - first) * page,
                               protection)) {
            dlf_pages_protect(block->slot->pages, page_count(block->size) * page, DLF_OPEN);
            dlf_report_unwatched("in a process that has run out of mappings");
            return;
        }
        first = next;
    }
}

/* Adds `change` to the counts of the pages that the record covers. Returns whether there are any.
 */
static bool
count_pages(const struct dlf_past_access *record, int change)
{
    const struct dlf_block *block = record->access.block;
    size_t page = dlf_page_size();
    bool covers = false;
    struct dlf_bytes run;

    for (uint64_t from = 0; dlf_next_run(&record->access, from, &run);
         from = page_count(run.end) * page) {
        struct dlf_bytes whole = dlf_whole_pages(block, run);
        bool changed = false;

        for (size_t i = whole.begin / page; whole.begin < whole.end && i * page < whole.end; i++) {
            enum dlf_protection before = protection_of(block, i);

            if (dlf_mode_writes(record->access.mode))
                block->pages[i].writers += (uint32_t)change;
            else
                block->pages[i].readers += (uint32_t)change;
            changed |= protection_of(block, i) != before;
            covers = true;
        }
        if (changed)
            apply(block, whole.begin / page, page_count(whole.end));
    }
    return covers;
}

void
dlf_watch_begin(struct dlf_past_access *record)
{
    struct dlf_block *block = record->access.block;

    if (!block->slot)
        return;
    catch_faults();
    if (block->on_device || record->protecting.list)
        return;
    /* The CPU may raise a flag that a kernel polls, and poll one that a kernel raises for it. */
    if (record->access.mode == DLF_ATOMIC_READ || record->access.mode == DLF_SYSTEM_WRITE)
        return;
    if (protecting_count == PROTECTING_MAX) {
        dlf_report_unwatched("in more than 8,000 buffers or slices that are in use at once");
        return;
    }
    if (!block->pages)
        block->pages = dlf_races_allocate(page_count(block->size) * sizeof(*block->pages));
    if (block->pages && count_pages(record, 1)) {
        dlf_append(&protecting, &record->protecting);
        protecting_count++;
    }
}

void
dlf_watch_end(struct dlf_past_access *record)
{
    if (!record->protecting.list)
        return;
    if (!record->lifted.list)
        count_pages(record, -1);
    dlf_unlink(&record->lifted);
    dlf_unlink(&record->protecting);
    protecting_count--;
}

/* ---- Slots ---- */

static bool
is_forbidden(const struct dlf_slot *slot)
{
    return slot->on_device || slot->released;
}

static void
protect_run(struct dlf_bytes addresses, enum dlf_protection protection)
{
    dlf_pages_protect((uint8_t *)addresses.begin, addresses.end - addresses.begin, protection);
}

/* Sets the protection of all in a slot that the CPU may never touch. */
static void
protect_forbidden(const struct dlf_slot *slot, enum dlf_protection protection)
{
    struct dlf_bytes extent = dlf_slot_extent(slot);
    uintptr_t begin = (uintptr_t)slot->pages;
    uintptr_t end = begin + page_count(slot->size) * dlf_page_size();

    if (is_forbidden(slot)) {
        protect_run(extent, protection);
        return;
    }
    protect_run((struct dlf_bytes){extent.begin, begin}, protection);
    protect_run((struct dlf_bytes){end, extent.end}, protection);
}

static void
reopen(struct dlf_block *block)
{
    if (!is_forbidden(block->slot))
        apply(block, 0, page_count(block->size));
}

static bool
end_checksum(struct dlf_span *span, void *data)
{
    (void)data;
    dlf_checksum_end(DLF_OWNER(span, struct dlf_past_access, bytes));
    return true;
}

static void
on_block_released(struct dlf_block *block)
{
    dlf_slack_end(block);
    /* The program's own memory may be gone as soon as it has been unregistered. */
    if (block->object.history)
        dlf_spans_visit(block->object.history->reads, 0, block->size, end_checksum, NULL);
    if (!block->slot)
        return;
    catch_faults();
    if (!block->on_device)
        protect_forbidden(block->slot, DLF_CLOSED);
}

/* ---- Faults ---- */

static void
dlf_watch_resume(void)
{
    struct dlf_link *next;

    for (struct dlf_link *link = lifted_records.first; link; link = next) {
        struct dlf_past_access *record = DLF_OWNER(link, struct dlf_past_access, lifted);

        next = link->next;
        if (record->lifter == dlf_thread()) {
            dlf_unlink(link);
            count_pages(record, 1);
        }
    }
    for (struct dlf_link *link = lifted_slots.first; link; link = next) {
        struct dlf_slot *slot = DLF_OWNER(link, struct dlf_slot, lifted);

        next = link->next;
        if (slot->lifter == dlf_thread()) {
            dlf_unlink(link);
            protect_forbidden(slot, DLF_CLOSED);
        }
    }
}

static void
dlf_watch_errno(void)
{
    bool failed = errno == EFAULT;

    /* A failure that the last call saw already says nothing of what has been protected since. */
    if (failed && !dlf_thread()->saw_efault && protecting.last)
        dlf_report_failed_system_call(
            DLF_OWNER(protecting.last, struct dlf_past_access, protecting));
    dlf_thread()->saw_efault = failed;
}

static void
lift_slot(struct dlf_slot *slot, const struct dlf_fault *fault)
{
    dlf_report_stray(slot, fault);
    protect_forbidden(slot, DLF_OPEN);
    slot->dirty = true;
    /* With the watch turned off, there is no more to learn from this slot. */
    slot->lifter = dlf_watching() ? fault->thread : NULL;
    if (slot->lifter)
        dlf_append(&lifted_slots, &slot->lifted);
    if (slot->block && is_forbidden(slot) && fault->kind != DLF_FAULT_READ)
        dlf_written_add(&(struct dlf_access){.block = slot->block, .size = slot->size});
}

struct collision {
    const struct dlf_fault *fault;
    struct dlf_bytes page; /* without any slack */
};

static bool
lift_record(struct dlf_span *span, void *data)
{
    const struct collision *collision = data;
    struct dlf_past_access *record = DLF_OWNER(span, struct dlf_past_access, bytes);
    struct dlf_bytes run;

    if (!record->protecting.list || record->lifted.list ||
        !dlf_next_run(&record->access, collision->page.begin, &run) ||
        run.begin != collision->page.begin || run.end < collision->page.end)
        return true;
    dlf_report_cpu_race(record, collision->fault);
    count_pages(record, -1);
    record->has_sum = false;
    record->lifter = collision->fault->thread;
    dlf_append(&lifted_records, &record->lifted);
    return true;
}

/* Finds nothing if another thread has meanwhile learnt of the work. */
static void
lift_records(const struct dlf_block *block, size_t index, struct dlf_fault fault)
{
    const struct dlf_access_history *history = block->object.history;
    struct dlf_bytes page = {index * dlf_page_size(), (index + 1) * dlf_page_size()};

    if (!history)
        return;
    if (page.end > block->size)
        page.end = block->size;
    if (fault.kind == DLF_FAULT_UNKNOWN && protection_of(block, index) == DLF_READ_ONLY)
        fault.kind = DLF_FAULT_WRITE;

    struct collision collision = {&fault, page};

    dlf_spans_visit(history->writes, page.begin, page.end, lift_record, &collision);
    if (fault.kind == DLF_FAULT_WRITE)
        dlf_spans_visit(history->reads, page.begin, page.end, lift_record, &collision);
}

static void *
claim(uintptr_t address)
{
    return dlf_slot_at(address) ? dlf_thread() : NULL;
}

static bool
judge_locked(const struct dlf_fault *fault)
{
    struct dlf_slot *slot = dlf_slot_at(fault->address);

    if (!slot->bytes)
        return false;
    if (is_forbidden(slot) ||
        fault->address - (uintptr_t)slot->pages >= page_count(slot->size) * dlf_page_size()) {
        lift_slot(slot, fault);
        return true;
    }

    size_t page = (fault->address - (uintptr_t)slot->pages) / dlf_page_size();

    if (slot->is_lost) {
        dlf_report_lost(slot, fault);
        slot->is_lost = false;
        reopen(slot->block);
    }
    lift_records(slot->block, page, *fault);
    /* The program may have protected the page itself, and must not fault on it for ever. */
    apply(slot->block, page, page + 1);
    return true;
}

/*
 * If a fake faulted on a pointer that the program gave it, that thread has the lock and is waiting
 * for this one, which then acts in its name. Its messages go out when that call returns.
 */
static bool
judge(const struct dlf_fault *fault)
{
    const struct dlf_thread *faulted = fault->thread;

    dlf_thread()->depth = faulted->depth;
    dlf_begin("the CPU", DLF_CONTROL);
    return judge_locked(fault);
}

static void
deliver(void)
{
    dlf_end(NULL);
}

static void
catch_faults(void)
{
    static const struct dlf_fault_handler handler = {claim, judge, deliver};

    dlf_faults_catch(&handler);
}

static void
on_block_made(struct dlf_block *block)
{
    dlf_slack_begin(block);
    if (block->slot)
        catch_faults();
}

static void
on_block_destroyed(struct dlf_block *block)
{
    free(block->pages);
}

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
    if (!dlf_watching())
        return;
    dlf_watch_begin(past);
    dlf_checksum_begin(past);
}

static void
on_access_ends(struct dlf_past_access *past)
{
    dlf_checksum_end(past);
    dlf_watch_end(past);
}

static void
on_access_dropped(struct dlf_past_access *past)
{
    dlf_watch_end(past);
    dlf_unlink(&past->summed);
}

static void
on_call_begins(void)
{
    dlf_watch_errno();
    dlf_watch_resume();
}

void
dlf_cpu_look_back(void)
{
    dlf_watch_errno();
    dlf_checksum_check_all();
    dlf_slack_check_all();
}

static __attribute__((constructor)) void
watch(void)
{
    static struct dlf_observer observer = {.call_begins = on_call_begins};
    static const struct dlf_watcher watcher = {
        .block_made = on_block_made,
        .block_released = on_block_released,
        .block_destroyed = on_block_destroyed,
        .block_remapped = reopen,
        .access_enters = on_access_enters,
        .access_begins = on_access_begins,
        .access_ends = on_access_ends,
        .access_settled = dlf_checksum_report,
        .access_dropped = on_access_dropped,
    };

    dlf_observe(&observer);
    dlf_watcher = &watcher;
}
