/*
 * Sees the accesses of code that is not instrumented, by protecting the pages that it must not
 * touch.
 *
 * Each past access GUARDS the pages that it wholly covers. After a report its guard is LIFTED, and
 * the instruction is done again. The guard comes back at the faulting thread's next call of the
 * fakes. If any thread's call brought it back, a thread that polls could keep the instruction from
 * ever getting through.
 */
#include "internal.h"

static struct dlf_list lifted_guards, lifted_slots;

/* ---- Guards ---- */

/* Gives the next of the access's runs of whole pages after `pages`, which starts as zeros. */
static bool
next_whole_pages(const struct dlf_access *access, struct dlf_bytes *pages)
{
    uintptr_t start = (uintptr_t)access->block->bytes;
    uint64_t from = pages->end;
    struct dlf_bytes run;

    while (dlf_next_run(access, from, &run)) {
        *pages = dlf_whole_pages(access->block, run);
        if (pages->begin < pages->end)
            return true;
        /* A footprint may have a run for each pixel, so this leaps to the next page. */
        from = dlf_page_up(start + run.end) - start;
    }
    return false;
}

static void
claim_pages(const struct dlf_past_access *past, int change)
{
    const struct dlf_access *access = &past->access;
    enum dlf_claim claim = dlf_mode_writes(access->mode) ? DLF_WORK_WRITES : DLF_WORK_READS;
    struct dlf_bytes pages = {0};

    while (next_whole_pages(access, &pages))
        dlf_protection_claim(access->block, dlf_addresses_in(access->block, pages), claim, change);
}

void
dlf_watch_begin(struct dlf_past_access *past)
{
    struct dlf_block *block = past->access.block;
    struct dlf_bytes pages = {0};
    size_t runs = 0;

    if (block->slot || block->is_listed)
        dlf_watch_faults();
    if (past->guards != DLF_GUARDS_NOTHING || !dlf_cpu_may_conflict(past) ||
        !dlf_protection_prepare(block))
        return;
    while (next_whole_pages(&past->access, &pages))
        runs++;
    if (runs > 1 && !dlf_protection_has_room(runs)) {
        past->guards = DLF_GUARDS_BLOCK;
        dlf_protection_doubt(block, 1);
    } else if (runs > 0) {
        past->guards = DLF_GUARDS_PAGES;
        claim_pages(past, 1);
    }
}

void
dlf_watch_end(struct dlf_past_access *past)
{
    if (past->guards == DLF_GUARDS_BLOCK)
        dlf_protection_doubt(past->access.block, -1);
    else if (past->guards == DLF_GUARDS_PAGES && !past->lifted.list)
        claim_pages(past, -1);
    dlf_unlink(&past->lifted);
    past->guards = DLF_GUARDS_NOTHING;
}

/* ---- Slots ---- */

static bool
is_forbidden(const struct dlf_slot *slot)
{
    return slot->on_device || slot->released;
}

/* The addresses of the pages that hold the slot's block. */
static struct dlf_bytes
pages_of(const struct dlf_slot *slot)
{
    return (struct dlf_bytes){(uintptr_t)slot->pages,
                              dlf_page_up((uintptr_t)slot->bytes + slot->size)};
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

    if (is_forbidden(slot)) {
        protect_run(extent, protection);
        return;
    }
    protect_run((struct dlf_bytes){extent.begin, pages_of(slot).begin}, protection);
    protect_run((struct dlf_bytes){pages_of(slot).end, extent.end}, protection);
}

void
dlf_watch_close(const struct dlf_slot *slot)
{
    dlf_watch_faults();
    if (!slot->on_device)
        protect_forbidden(slot, DLF_CLOSED);
}

/* ---- Letting an access through ---- */

/* The thread on whose behalf this one judges a fault, or NULL. */
static _Thread_local const struct dlf_thread *faulted;

static const void *
accessing_thread(void)
{
    return faulted ? faulted : dlf_thread();
}

static void
lift_slot(struct dlf_slot *slot)
{
    protect_forbidden(slot, DLF_OPEN);
    slot->dirty = true;
    /* With the watch turned off, there is no more to learn from this slot. */
    slot->lifter = dlf_watching() ? accessing_thread() : NULL;
    if (slot->lifter)
        dlf_append(&lifted_slots, &slot->lifted);
    if (slot->block && is_forbidden(slot))
        dlf_fresh_prepare_near(slot->block, 0);
}

static bool
lift_guard(struct dlf_span *span, void *data)
{
    const uint64_t *offset = data;
    struct dlf_past_access *past = DLF_OWNER(span, struct dlf_past_access, bytes);

    if (past->guards != DLF_GUARDS_PAGES || past->lifted.list ||
        !dlf_covers_page(&past->access, *offset))
        return true;
    claim_pages(past, -1);
    /* The CPU's writes go unseen from now on, and must not be reported again for the sum. */
    past->has_sum = false;
    past->lifter = accessing_thread();
    dlf_append(&lifted_guards, &past->lifted);
    return true;
}

/* The block's own byte that is nearest to an address in one of its pages. */
static uint64_t
offset_near(const struct dlf_block *block, uintptr_t address)
{
    uintptr_t start = (uintptr_t)block->bytes;

    if (address < start)
        return 0;
    return address - start < block->size ? address - start : block->size - 1;
}

static void
lift_guards(const struct dlf_block *block, uintptr_t page, bool writes)
{
    const struct dlf_access_history *history = block->object.history;
    uint64_t offset = offset_near(block, page);

    if (!history)
        return;
    dlf_spans_visit(history->writes, offset, offset + 1, lift_guard, &offset);
    if (writes)
        dlf_spans_visit(history->reads, offset, offset + 1, lift_guard, &offset);
}

static void
open_pages(struct dlf_block *block, struct dlf_bytes addresses, bool writes)
{
    enum dlf_protection bearable = writes ? DLF_OPEN : DLF_READ_ONLY;
    size_t size = dlf_page_size();

    if (!block->pages)
        return;
    dlf_protection_excuse(block, addresses, writes, accessing_thread());
    for (uintptr_t page = dlf_page_down(addresses.begin); page < addresses.end; page += size)
        if (dlf_protection_at(block, page) > bearable)
            lift_guards(block, page, writes);
}

void
dlf_watch_let_through(const struct dlf_cpu_access *access)
{
    struct dlf_slot *slot = dlf_slot_at(access->address);
    struct dlf_bytes addresses = dlf_addresses_of(access);
    bool writes = dlf_cpu_writes(access->kind);
    struct dlf_block *block;
    struct dlf_bytes bytes;

    if (!slot) {
        while ((block = dlf_next_block(&addresses, &bytes)))
            open_pages(block, dlf_addresses_in(block, bytes), writes);
        return;
    }
    if (!slot->bytes)
        return;

    struct dlf_bytes own = pages_of(slot);

    if (is_forbidden(slot) || addresses.begin < own.begin || addresses.end > own.end)
        lift_slot(slot);
    if (!is_forbidden(slot))
        open_pages(slot->block, dlf_intersect(addresses, own), writes);
}

void
dlf_watch_resume(void)
{
    struct dlf_link *next;

    dlf_protection_end_excuses(dlf_thread());
    for (struct dlf_link *link = lifted_guards.first; link; link = next) {
        struct dlf_past_access *past = DLF_OWNER(link, struct dlf_past_access, lifted);

        next = link->next;
        if (past->lifter == dlf_thread()) {
            dlf_unlink(link);
            claim_pages(past, 1);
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

/* ---- Faults ---- */

static void *
claim(uintptr_t address)
{
    struct dlf_bytes gap;

    return dlf_regions_overlap((struct dlf_bytes){address, address + 1}, &gap) ? dlf_thread()
                                                                               : NULL;
}

/* The live block of the CPU's that has the page at `address`, or NULL. */
static struct dlf_block *
block_at(uintptr_t address)
{
    const struct dlf_slot *slot = dlf_slot_at(address);
    struct dlf_bytes addresses = {address, address + 1};
    struct dlf_bytes bytes;

    if (!slot)
        return dlf_next_block(&addresses, &bytes);
    if (is_forbidden(slot) || address < pages_of(slot).begin || address >= pages_of(slot).end)
        return NULL;
    return slot->block;
}

/*
 * Whether the instruction has faulted again, with nothing changed. One fault alone proves little,
 * since another thread may have opened the page before it was judged.
 */
static bool
is_repeated(const struct dlf_fault *fault)
{
    static struct {
        uintptr_t address;
        const void *thread;
        uint64_t generation;
    } last;
    bool repeats = last.address == fault->address && last.thread == fault->thread &&
                   last.generation == dlf_cpu_map.generation;

    last.address = fault->address;
    last.thread = fault->thread;
    last.generation = dlf_cpu_map.generation;
    return repeats;
}

static bool
judge_locked(const struct dlf_fault *fault)
{
    struct dlf_slot *slot = dlf_slot_at(fault->address);
    struct dlf_block *block = block_at(fault->address);
    enum dlf_protection protection = block ? dlf_protection_at(block, fault->address) : DLF_OPEN;
    struct dlf_cpu_access access = {
        .address = fault->address,
        .size = 1,
        .kind = fault->kind,
        .caller = fault->stack.depth ? (uintptr_t)fault->stack.addresses[0] : 0,
        .site = dlf_site_of(&fault->stack),
        .is_by_page = true,
    };

    if (slot && !slot->bytes)
        return false;
    /* A string function may start or end its reading in the slack, where only the pattern counts.
     */
    if (block)
        access.address = (uintptr_t)block->bytes + offset_near(block, fault->address);

    bool repeats = is_repeated(fault);

    if (access.kind == DLF_CPU_TOUCHES && protection == DLF_READ_ONLY && repeats)
        access.kind = DLF_CPU_WRITES;

    bool is_ours = protection > (dlf_cpu_writes(access.kind) ? DLF_OPEN : DLF_READ_ONLY);

    /* The program has protected its own memory. */
    if (!slot && !is_ours && repeats)
        return false;
    if (slot && block && slot->is_lost) {
        dlf_report_lost(slot, &access);
        slot->is_lost = false;
        is_ours = false;
    }
    /* The program must not fault for ever on a buffer of ours that it has protected itself. */
    if (slot && block && !is_ours)
        dlf_protection_restore(block);
    dlf_cpu_admit(&access);
    return true;
}

/*
 * If a fake faulted on a pointer that the program gave it, that thread has the lock and is waiting
 * for this one, which then acts in its name. Its messages go out when that call returns.
 */
static bool
judge(const struct dlf_fault *fault)
{
    faulted = fault->thread;
    dlf_thread()->depth = faulted->depth;
    dlf_begin("the CPU", DLF_CONTROL);

    bool may_repeat = judge_locked(fault);

    faulted = NULL;
    return may_repeat;
}

static void
deliver(void)
{
    dlf_end(NULL);
}

void
dlf_watch_faults(void)
{
    static const struct dlf_fault_handler handler = {claim, judge, deliver};

    dlf_faults_catch(&handler);
}
