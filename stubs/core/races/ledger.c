/* Declares accesses, judges them against the records, and drops those once they are learnt. */
#include "internal.h"

#include "core/registry.h"

/* An access with so many races is neither judged further nor kept, or they would cost their square.
 */
#define MOST_RACES 64

/* Records that have been learnt, by the last serial that had been given out at that time. */
static struct dlf_span *lingering;

static struct dlf_record *
record_of(struct dlf_span *bytes)
{
    return DLF_OWNER(bytes, struct dlf_record, bytes);
}

/* ---- Declaring ---- */

static void
free_footprint(const struct dlf_access *access)
{
    if (access->type)
        access->type->free(access->footprint);
}

/* Takes over the access's footprint. NULL if out of memory. */
static struct dlf_record *
record_new(struct dlf_object *object, const struct dlf_access *access)
{
    const char *name = access->name ? access->name : "";
    struct dlf_record *record = NULL;

    if (dlf_ledger_of(object))
        record = dlf_races_allocate(sizeof(*record) + strlen(name) + 1);
    if (!record) {
        free_footprint(access);
        return NULL;
    }
    record->access = *access;
    record->access.name = memcpy(record->name, name, strlen(name) + 1);
    record->object = object;
    return record;
}

static void
declare(struct dlf_work *work, const struct dlf_access *access)
{
    struct dlf_step *step = dlf_step_of(work);

    if (!step) {
        /* What unjudged work writes must not seem unwritten once the checks are on again. */
        if (dlf_mode_writes(access->mode))
            dlf_written_add(access);
        free_footprint(access);
        return;
    }

    struct dlf_record *record = record_new(&access->block->object, access);

    if (record) {
        record->next = step->declared;
        step->declared = record;
    }
}

DLS_EXPORT void
dlf_declare(struct dlf_work *work, const struct dlf_access *given)
{
    struct dlf_access access = *given;

    if (!access.block || !access.size)
        return;
    assert(access.offset + access.size <= access.block->size);
    /* Bytes have one ledger, under whichever name they are reached. */
    if (access.block->whole) {
        assert(!access.type);
        access.offset += (uint64_t)(access.block->bytes - access.block->whole->bytes);
        access.block = access.block->whole;
    }
    declare(work, &access);
}

DLS_EXPORT void
dlf_declare_use(struct dlf_work *work, void *object)
{
    struct dlf_step *step = object ? dlf_step_of(work) : NULL;
    void **use = step ? dlf_deque_push(&step->uses, sizeof(*use)) : NULL;

    if (use)
        *use = object;
}

DLS_EXPORT void
dlf_declare_later(struct dlf_work *work, const void *parameters, size_t size)
{
    struct dlf_step *step = dlf_step_of(work);
    uintptr_t word;

    if (!step)
        return;
    step->late = true;
    for (size_t at = 0; at + sizeof(word) <= size && dlf_watching(); at += sizeof(word)) {
        memcpy(&word, (const char *)parameters + at, sizeof(word));

        const struct dlf_range *range = dlf_range_at(word);

        if (range && dlf_block_around(word, 1))
            step->reaches_cpu = true;
    }
}

/* ---- The steps that one record stands for, oldest first ---- */

static size_t
step_count(const struct dlf_record *record)
{
    return record->earlier.count + 1;
}

static struct dlf_step *
step_at(const struct dlf_record *record, size_t index)
{
    if (index == record->earlier.count)
        return record->step;
    return *(struct dlf_step **)dlf_deque_at(&record->earlier, index, sizeof(struct dlf_step *));
}

static void
drop_first_step(struct dlf_record *record)
{
    dlf_step_unref(step_at(record, 0));
    dlf_deque_drop_first(&record->earlier);
}

/* An open step needs only the first of a record's steps that is not ordered before it. */
static void
add_step(struct dlf_record *record, struct dlf_step *step)
{
    size_t count = step_count(record);
    bool is_needed = count == 1 ? dlf_newest_open() != 0
                                : dlf_newest_open() > step_at(record, count - 2)->serial;
    struct dlf_step **kept =
        is_needed ? dlf_deque_push(&record->earlier, sizeof(struct dlf_step *)) : NULL;

    if (kept)
        *kept = record->step;
    else
        dlf_step_unref(record->step);
    record->step = dlf_step_ref(step);
    while (record->earlier.count && step_at(record, 1)->serial < dlf_oldest_open())
        drop_first_step(record);
}

/* One of the record's steps that is neither before nor after `step`, or NULL. */
static const struct dlf_step *
find_unordered(const struct dlf_record *record, const struct dlf_step *step)
{
    size_t low = step->late ? 0 : step_count(record) - 1;
    size_t high = step_count(record);

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (dlf_step_is_before(step_at(record, middle), step))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == step_count(record))
        return NULL;

    const struct dlf_step *other = step_at(record, low);

    if (dlf_clock_tick(other->clock, step->chain) >= step->tick)
        return NULL;
    return other;
}

/* ---- Judging ---- */

struct judgement {
    const struct dlf_record *record; /* the new one */
    unsigned races;
    bool may_change; /* other work may yet write to its bytes */
};

static bool
judge_against(struct dlf_span *span, void *data)
{
    struct judgement *judgement = data;
    const struct dlf_record *record = judgement->record;
    struct dlf_record *other = record_of(span);
    const struct dlf_step *unordered = find_unordered(other, record->step);
    bool spoils_sum =
        dlf_mode_writes(record->access.mode) && (other->has_sum || other->was_changed);
    bool is_pending = dlf_mode_writes(other->access.mode) && !other->step->ended &&
                      !record->access.block->on_device;
    struct dlf_bytes bytes;

    /* Comparing two footprints is slow, so it comes last. */
    if (!(unordered || spoils_sum || is_pending) ||
        !dlf_first_overlap(&record->access, &other->access, &bytes))
        return true;
    judgement->may_change |= is_pending;
    if (spoils_sum && record->step->late)
        other->has_sum = other->was_changed = false; /* it has written already */
    else if (spoils_sum)
        dlf_checksum_end(other);
    if (dlf_mode_is_atomic(record->access.mode) && dlf_mode_is_atomic(other->access.mode))
        return true;
    /* A reset teaches the program of work that is still open, and clocks then leave that out. */
    if (!unordered || dlf_step_is_learnt(record->step))
        return true;
    dlf_report_race(other, unordered, record, bytes);
    return ++judgement->races < MOST_RACES;
}

static struct judgement
judge(struct dlf_record *record)
{
    const struct dlf_ledger *ledger = record->object->ledger;
    struct judgement judgement = {.record = record};

    dlf_slack_check(record->access.block);
    dlf_spans_visit(ledger->writes, record->bytes.begin, record->bytes.end, judge_against,
                    &judgement);
    if (dlf_mode_writes(record->access.mode)) {
        dlf_spans_visit(ledger->reads, record->bytes.begin, record->bytes.end, judge_against,
                        &judgement);
        dlf_written_add(&record->access);
    }
    return judgement;
}

/* ---- Keeping and dropping records ---- */

static struct dlf_span **
time_set(const struct dlf_record *record)
{
    return record->learnt ? &lingering : dlf_chain_records(record->step->chain);
}

void
dlf_record_free(struct dlf_record *record)
{
    while (record->earlier.count)
        drop_first_step(record);
    free(record->earlier.items);
    dlf_unlink(&record->summed);
    dlf_step_unref(record->step);
    free_footprint(&record->access);
    free(record);
}

static void
report_any_change(struct dlf_record *record)
{
    if (record->was_changed)
        dlf_report_change(record);
    record->was_changed = false;
}

/* The record is in no set by time. */
static void
drop(struct dlf_record *record)
{
    dlf_watch_end(record);
    dlf_spans_remove(record->ledger_set, &record->bytes);
    dlf_record_free(record);
}

/* The record is in no set by time. An open step may turn out to have made a change. */
static void
retire(struct dlf_record *record)
{
    dlf_checksum_end(record);
    dlf_watch_end(record);
    record->learnt = true;
    record->time.begin = dlf_last_serial();
    if (record->access.block && dlf_newest_open()) {
        dlf_spans_add(&lingering, &record->time);
        return;
    }
    report_any_change(record);
    drop(record);
}

/* A record that a loop's last round left for the same access, or NULL. */
static struct dlf_record *
find_repeat(const struct dlf_record *record)
{
    struct dlf_span *span =
        dlf_spans_find(*record->ledger_set, record->bytes.begin, record->bytes.rank);
    struct dlf_record *found = span ? record_of(span) : NULL;

    if (found && found->step->site == record->step->site &&
        found->step->chain == record->step->chain && found->step->tick <= record->step->tick &&
        found->access.mode == record->access.mode && strcmp(found->name, record->name) == 0 &&
        dlf_same_bytes(&found->access, &record->access))
        return found;
    return NULL;
}

/* Returns the record that stands for the access from now on. It is in no set by time. */
static struct dlf_record *
keep(struct dlf_record *record)
{
    struct dlf_record *repeat = find_repeat(record);

    if (!repeat) {
        dlf_spans_add(record->ledger_set, &record->bytes);
        return record;
    }
    dlf_spans_remove(time_set(repeat), &repeat->time);
    repeat->learnt = false;
    add_step(repeat, record->step);
    dlf_record_free(record);
    return repeat;
}

/* A loop's rounds get the same rank. So do different footprints, which leaves each its own record.
 */
static uint64_t
rank_of(const struct dlf_record *record)
{
    uint64_t rank = dlf_mix((uintptr_t)record->step->site, record->step->chain);

    rank = dlf_mix(rank, record->access.size);
    rank = dlf_mix(rank, record->access.pitch);
    return dlf_mix(rank, record->access.mode);
}

static void
enter(struct dlf_record *record, struct dlf_step *step)
{
    const struct dlf_access *access = &record->access;
    struct dlf_ledger *ledger = record->object->ledger;
    struct judgement judgement = {0};

    record->step = dlf_step_ref(step);
    record->bytes = (struct dlf_span){
        .begin = access->offset, .end = access->offset + access->size, .rank = rank_of(record)};
    record->ledger_set = &ledger->uses;
    if (access->block) {
        record->ledger_set = dlf_mode_writes(access->mode) ? &ledger->writes : &ledger->reads;
        judgement = judge(record);
    }
    if (judgement.races >= MOST_RACES) {
        dlf_record_free(record);
        return;
    }
    record = keep(record);
    if (dlf_step_is_learnt(record->step)) {
        retire(record);
        return;
    }
    record->time.begin = record->step->tick;
    dlf_spans_add(time_set(record), &record->time);
    if (!record->access.block || !dlf_watching())
        return;
    dlf_watch_begin(record);
    if (!judgement.may_change)
        dlf_checksum_begin(record);
}

void
dlf_ledger_enter(struct dlf_step *step)
{
    struct dlf_record *in_order = NULL;

    while (step->declared) {
        struct dlf_record *record = step->declared;

        step->declared = record->next;
        record->next = in_order;
        in_order = record;
    }
    while (in_order) {
        struct dlf_record *record = in_order;

        in_order = record->next;
        enter(record, step);
    }
    for (size_t i = 0; i < step->uses.count; i++) {
        void **object = dlf_deque_at(&step->uses, i, sizeof(*object));
        struct dlf_record *use = record_new(*object, &(struct dlf_access){.size = 1});

        if (use)
            enter(use, step);
    }
    free(step->uses.items);
    step->uses = (struct dlf_deque){0};
}

void
dlf_ledger_learnt(uint32_t chain, uint64_t tick)
{
    struct dlf_span *span;

    while ((span = dlf_spans_take(dlf_chain_records(chain), tick)))
        retire(DLF_OWNER(span, struct dlf_record, time));
}

void
dlf_ledger_sweep(void)
{
    struct dlf_span *span;

    while ((span = dlf_spans_take(&lingering, dlf_oldest_open() - 1))) {
        struct dlf_record *record = DLF_OWNER(span, struct dlf_record, time);

        report_any_change(record);
        drop(record);
    }
}

void
dlf_ledger_free(struct dlf_ledger *ledger)
{
    struct dlf_span **sets[] = {&ledger->reads, &ledger->writes, &ledger->uses};

    for (size_t i = 0; i < DLS_COUNT(sets); i++) {
        while (*sets[i]) {
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): drop() changes the set. */
            struct dlf_record *record = record_of(*sets[i]);

            dlf_spans_remove(time_set(record), &record->time);
            drop(record);
        }
    }
    dlf_history_free(&ledger->history);
    free(ledger);
}

/* ---- Releases ---- */

static bool
find_ended_use(struct dlf_span *span, void *data)
{
    struct dlf_record **found = data;

    if (record_of(span)->step->ended)
        *found = record_of(span);
    return !*found;
}

/* A use of the object by a task that has ended, or NULL. */
static struct dlf_record *
ended_use_of(const struct dlf_object *object)
{
    struct dlf_record *found = NULL;

    if (object && object->ledger)
        dlf_spans_visit(object->ledger->uses, 0, 1, find_ended_use, (void *)&found);
    return found;
}

static void
drop_use(struct dlf_record *use)
{
    dlf_spans_remove(time_set(use), &use->time);
    drop(use);
}

DLS_EXPORT void
dlf_learn_ended_uses(void *object)
{
    for (struct dlf_record *use; (use = ended_use_of(object));) {
        struct dlf_clock *clock = dlf_clock_ref(use->step->clock);

        drop_use(use);
        dlf_learn_clock(&clock);
    }
}

DLS_EXPORT void
dlf_excuse_ended_uses(void *object)
{
    for (struct dlf_record *use; (use = ended_use_of(object));)
        drop_use(use);
}

DLS_EXPORT bool
dlf_refuses_release(const void *pointer, const char *noun)
{
    const struct dlf_object *object = pointer;
    const struct dlf_work *unfinished = dlf_work_using(object);

    if (unfinished && unfinished->step)
        return dlf_report_release(unfinished->step, noun);
    if (unfinished)
        return dlf_misuse(MSG_RELEASE_IN_FLIGHT,
                          "%s is in use by task %" PRIu64
                          ", which has not ended; wait for it first",
                          noun, unfinished->number);
    if (object->ledger && object->ledger->uses && dlf_judging())
        return dlf_report_release(record_of(object->ledger->uses)->step, noun);
    return false;
}
