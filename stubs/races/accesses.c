/* Declares accesses, judges them against the past accesses, and drops those once they are learnt.
 */
#include "internal.h"

/* Past accesses that have been learnt, by the last serial that had been given out at that time. */
static struct dlf_span *lingering;

static struct dlf_past_access *
past_of(struct dlf_span *bytes)
{
    return DLF_OWNER(bytes, struct dlf_past_access, bytes);
}

/* ---- Declaring ---- */

static void
free_footprint(const struct dlf_access *access)
{
    if (access->type)
        access->type->free(access->footprint);
}

/* Takes over the access's footprint. NULL if out of memory. */
static struct dlf_past_access *
past_new(struct dlf_object *object, const struct dlf_access *access)
{
    const char *name = access->name ? access->name : "";
    struct dlf_past_access *past = NULL;

    if (dlf_access_history_of(object))
        past = dlf_races_allocate(sizeof(*past) + strlen(name) + 1);
    if (!past) {
        free_footprint(access);
        return NULL;
    }
    past->access = *access;
    past->access.name = memcpy(past->name, name, strlen(name) + 1);
    past->object = object;
    return past;
}

static void
declare(struct dlf_work *work, const struct dlf_access *access)
{
    struct dlf_step *step = dlf_step_of(work);

    if (!step) {
        free_footprint(access);
        return;
    }

    dlf_reach_add(step, access);

    struct dlf_past_access *past = past_new(&access->block->object, access);

    if (past) {
        past->next = step->declared;
        step->declared = past;
    }
}

DLS_EXPORT void
dlf_declare(struct dlf_work *work, const struct dlf_access *given)
{
    struct dlf_access access = *given;

    if (!access.block || !access.size)
        return;
    assert(access.offset + access.size <= access.block->size);
    /* Bytes have one history, under whichever name they are reached. */
    if (access.block->whole) {
        assert(!access.type || !access.block->offset);
        access.offset += access.block->offset;
        access.block = access.block->whole;
    }
    if (!access.frees)
        dlf_fresh_prepare(access.block,
                          (struct dlf_bytes){access.offset, access.offset + access.size});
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
dlf_declare_origin(struct dlf_work *work)
{
    dlf_step_of(work);
}

/* ---- The steps that one past access stands for, oldest first ---- */

static size_t
step_count(const struct dlf_past_access *past)
{
    return past->earlier.count + 1;
}

static struct dlf_step *
step_at(const struct dlf_past_access *past, size_t index)
{
    if (index == past->earlier.count)
        return past->step;
    return *(struct dlf_step **)dlf_deque_at(&past->earlier, index, sizeof(struct dlf_step *));
}

static void
drop_first_step(struct dlf_past_access *past)
{
    dlf_step_unref(step_at(past, 0));
    dlf_deque_drop_first(&past->earlier);
}

/* An open step needs only the first of a past access's steps that is not ordered before it. */
static void
add_step(struct dlf_past_access *past, struct dlf_step *step)
{
    size_t count = step_count(past);
    bool is_needed =
        count == 1 ? dlf_newest_open() != 0 : dlf_newest_open() > step_at(past, count - 2)->serial;
    struct dlf_step **kept =
        is_needed ? dlf_deque_push(&past->earlier, sizeof(struct dlf_step *)) : NULL;

    if (kept)
        *kept = past->step;
    else
        dlf_step_unref(past->step);
    past->step = dlf_step_ref(step);
    while (past->earlier.count && step_at(past, 1)->serial < dlf_oldest_open())
        drop_first_step(past);
}

struct dlf_step *
dlf_find_unordered(const struct dlf_past_access *past, const struct dlf_step *step)
{
    size_t low = step->late ? 0 : step_count(past) - 1;
    size_t high = step_count(past);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct dlf_step *each = step_at(past, middle);

        if (each->tick <= dlf_chain_before(each->chain, step))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == step_count(past))
        return NULL;

    struct dlf_step *other = step_at(past, low);

    if (dlf_clock_tick(other->clock, step->chain) >= step->tick)
        return NULL;
    return other;
}

/* ---- Judging ---- */

struct judgement {
    const struct dlf_past_access *entering;
    unsigned races;
};

static bool
judge_against(struct dlf_span *span, void *data)
{
    struct judgement *judgement = data;
    const struct dlf_past_access *entering = judgement->entering;
    struct dlf_hazard hazard = dlf_find_hazard(&entering->access, entering->step, past_of(span));

    if (hazard.past) {
        entering->step->has_raced = true;
        hazard.step->has_raced = true;
        dlf_report_race(entering, &hazard);
        judgement->races++;
    }
    return judgement->races < DLF_MOST_RACES;
}

static uint64_t
last_before(uint32_t chain, void *data)
{
    const struct judgement *judgement = data;

    return dlf_chain_before(chain, judgement->entering->step);
}

/* Reports the access's races, and returns their number. */
static unsigned
judge(const struct dlf_past_access *entering)
{
    const struct dlf_access_history *history = entering->object->history;
    const struct dlf_span *bytes = &entering->bytes;
    struct judgement judgement = {.entering = entering};

    /* A long queue leaves many past accesses to the same bytes, and they are all in order. */
    dlf_spans_visit_newer(history->writes, bytes->begin, bytes->end, last_before, judge_against,
                          &judgement);
    if (dlf_mode_writes(entering->access.mode))
        dlf_spans_visit_newer(history->reads, bytes->begin, bytes->end, last_before, judge_against,
                              &judgement);
    if (entering->step->late)
        dlf_early_judge(entering);
    return judgement.races;
}

/* ---- Keeping and dropping past accesses ---- */

static struct dlf_span **
time_set(const struct dlf_past_access *past)
{
    return past->learnt ? &lingering : dlf_chain_accesses(past->step->chain);
}

void
dlf_past_access_free(struct dlf_past_access *past)
{
    while (past->earlier.count)
        drop_first_step(past);
    free(past->earlier.items);
    dlf_step_unref(past->step);
    free_footprint(&past->access);
    free(past);
}

/* The past access is in no set by time. */
static void
drop(struct dlf_past_access *past)
{
    dlf_watcher->access_dropped(past);
    dlf_spans_remove(past->history_set, &past->bytes);
    dlf_past_access_free(past);
}

/* The past access is in no set by time. An open step may turn out to have made a change. */
static void
retire(struct dlf_past_access *past)
{
    dlf_watcher->access_ends(past);
    dlf_cache_outdate(past);
    past->learnt = true;
    past->time.begin = dlf_last_serial();
    if (past->access.block && dlf_newest_open()) {
        dlf_spans_add(&lingering, &past->time);
        return;
    }
    dlf_watcher->access_settled(past);
    drop(past);
}

/* A past access that a loop's last round left for the same access, or NULL. */
static struct dlf_past_access *
find_repeat(const struct dlf_past_access *past)
{
    struct dlf_span *span = dlf_spans_find(*past->history_set, past->bytes.begin, past->bytes.rank);
    struct dlf_past_access *found = span ? past_of(span) : NULL;

    if (found && found->step->site == past->step->site && found->step->chain == past->step->chain &&
        found->step->tick <= past->step->tick && found->access.mode == past->access.mode &&
        strcmp(found->name, past->name) == 0 && dlf_same_bytes(&found->access, &past->access))
        return found;
    return NULL;
}

/* Returns the past access that stands for the access from now on. It is in no set by time. */
static struct dlf_past_access *
keep(struct dlf_past_access *past)
{
    struct dlf_past_access *repeat = find_repeat(past);

    if (!repeat) {
        dlf_spans_add(past->history_set, &past->bytes);
        return past;
    }
    dlf_spans_remove(time_set(repeat), &repeat->time);
    dlf_spans_remove(repeat->history_set, &repeat->bytes);
    repeat->bytes.stamp = past->step->tick;
    dlf_spans_add(repeat->history_set, &repeat->bytes);
    repeat->learnt = false;
    add_step(repeat, past->step);
    dlf_past_access_free(past);
    return repeat;
}

/*
 * A loop's rounds get the same rank. So do different footprints, which then each stay apart. The
 * chain comes first, so that a search can pass over all of one chain's at once.
 */
static uint64_t
rank_of(const struct dlf_past_access *past)
{
    uint64_t hash = dlf_mix((uintptr_t)past->step->site, past->access.mode);

    hash = dlf_mix(hash, past->access.size);
    hash = dlf_mix(hash, past->access.pitch);
    return (uint64_t)past->step->chain << 32 | hash >> 32;
}

static void
enter(struct dlf_past_access *past, struct dlf_step *step)
{
    const struct dlf_access *access = &past->access;
    struct dlf_access_history *history = past->object->history;
    unsigned races = 0;

    past->step = dlf_step_ref(step);
    past->bytes = (struct dlf_span){
        .begin = access->offset,
        .end = access->offset + access->size,
        .rank = rank_of(past),
        .stamp = step->tick,
        .group = step->chain,
    };
    past->history_set = &history->uses;
    if (access->block) {
        past->history_set = dlf_mode_writes(access->mode) ? &history->writes : &history->reads;
        dlf_watcher->access_enters(past);
        races = judge(past);
        dlf_managed_judge(past);
        dlf_cache_judge(past);
        if (!races)
            dlf_sharing_judge(past);
    }
    if (races >= DLF_MOST_RACES) {
        dlf_past_access_free(past);
        return;
    }
    past = keep(past);
    if (dlf_step_is_learnt(past->step)) {
        retire(past);
        return;
    }
    past->time.begin = past->step->tick;
    dlf_spans_add(time_set(past), &past->time);
    if (past->access.block)
        dlf_watcher->access_begins(past);
}

void
dlf_accesses_enter(struct dlf_step *step)
{
    struct dlf_past_access *in_order = NULL;

    while (step->declared) {
        struct dlf_past_access *past = step->declared;

        step->declared = past->next;
        past->next = in_order;
        in_order = past;
    }
    while (in_order) {
        struct dlf_past_access *past = in_order;

        in_order = past->next;
        enter(past, step);
    }
    for (size_t i = 0; i < step->uses.count; i++) {
        void **object = dlf_deque_at(&step->uses, i, sizeof(*object));
        struct dlf_past_access *use = past_new(*object, &(struct dlf_access){.size = 1});

        if (use)
            enter(use, step);
    }
    free(step->uses.items);
    step->uses = (struct dlf_deque){0};
}

void
dlf_accesses_learnt(uint32_t chain, uint64_t tick)
{
    struct dlf_span *span;

    while ((span = dlf_spans_take(dlf_chain_accesses(chain), tick)))
        retire(DLF_OWNER(span, struct dlf_past_access, time));
}

void
dlf_accesses_sweep(void)
{
    struct dlf_span *span;

    while ((span = dlf_spans_take(&lingering, dlf_oldest_open() - 1))) {
        struct dlf_past_access *past = DLF_OWNER(span, struct dlf_past_access, time);

        dlf_watcher->access_settled(past);
        drop(past);
    }
}

void
dlf_access_history_free(struct dlf_access_history *history)
{
    struct dlf_span **sets[] = {&history->reads, &history->writes, &history->uses};

    for (size_t i = 0; i < DLS_COUNT(sets); i++) {
        while (*sets[i]) {
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): drop() changes the set. */
            struct dlf_past_access *past = past_of(*sets[i]);

            dlf_spans_remove(time_set(past), &past->time);
            drop(past);
        }
    }
    dlf_early_free(&history->early);
    dlf_history_free(&history->moments);
    free(history);
}

/* ---- Releases ---- */

static bool
find_ended_use(struct dlf_span *span, void *data)
{
    struct dlf_past_access **found = data;

    if (past_of(span)->step->ended)
        *found = past_of(span);
    return !*found;
}

/* A use of the object by a task that has ended, or NULL. */
static struct dlf_past_access *
ended_use_of(const struct dlf_object *object)
{
    struct dlf_past_access *found = NULL;

    if (object && object->history)
        dlf_spans_visit(object->history->uses, 0, 1, find_ended_use, (void *)&found);
    return found;
}

static void
drop_use(struct dlf_past_access *use)
{
    dlf_spans_remove(time_set(use), &use->time);
    drop(use);
}

DLS_EXPORT void
dlf_learn_ended_uses(void *object)
{
    for (struct dlf_past_access *use; (use = ended_use_of(object));) {
        struct dlf_clock *clock = dlf_clock_ref(use->step->clock);

        drop_use(use);
        dlf_learn_clock(&clock);
    }
}

DLS_EXPORT void
dlf_excuse_ended_uses(void *object)
{
    for (struct dlf_past_access *use; (use = ended_use_of(object));)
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
    if (object->history && object->history->uses && dlf_judging())
        return dlf_report_release(past_of(object->history->uses)->step, noun);
    return false;
}
