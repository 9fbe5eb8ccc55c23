/*
 * Clears work, and keeps what the program has learnt. internal.h defines the terms.
 *
 * This runs ahead of the scheduler, over the same queues and timelines, as if all work took no
 * time. Each queue has a frontier: its first work that has not been cleared. Each timeline has a
 * cleared value: the one that it will reach with no more help from the program.
 *
 * A clock has an entry for each chain, not for each queue. A step continues any chain whose last
 * step it is ordered after, and a chain that the program has wholly learnt is used again. So clocks
 * grow with the work that is concurrent, and not with the streams that have ever been made.
 */
#include "internal.h"

struct chain {
    uint64_t last;   /* the tick of its last step */
    uint64_t learnt; /* the tick up to which the program knows it to have ended */
    uint64_t ended;  /* the tick up to which it has */
    struct dlf_span *accesses;
    uint32_t next_free;
};

static struct {
    struct dlf_deque chains;
    uint32_t free_count, first_free; /* the chains that have been wholly learnt */
    struct dlf_clock *learnt;        /* the program's clock */
    uint64_t serials;

    struct dlf_list movable; /* queues whose frontier may be able to move */
    struct dlf_list open;    /* steps, oldest first */
} order;

/* ---- Chains, and what the program learns ---- */

static struct chain *
chain_at(uint32_t index)
{
    return dlf_deque_at(&order.chains, index, sizeof(struct chain));
}

struct dlf_span **
dlf_chain_accesses(uint32_t chain)
{
    return &chain_at(chain)->accesses;
}

uint64_t
dlf_chain_learnt(uint32_t chain)
{
    return chain_at(chain)->learnt;
}

uint64_t
dlf_chain_ended(uint32_t chain)
{
    return chain_at(chain)->ended;
}

bool
dlf_clocks_share_news(const struct dlf_clock *one, const struct dlf_clock *other)
{
    for (uint32_t i = 0; i < order.chains.count; i++) {
        uint64_t learnt = chain_at(i)->learnt;

        if (dlf_clock_tick(one, i) > learnt && dlf_clock_tick(other, i) > learnt)
            return true;
    }
    return false;
}

static void
learn_tick(uint32_t index, uint64_t tick)
{
    struct chain *chain = chain_at(index);

    if (tick <= chain->learnt)
        return;
    chain->learnt = tick;
    dlf_clock_set(&order.learnt, index, tick);
    if (tick == chain->last) {
        chain->next_free = order.first_free;
        order.first_free = index;
        order.free_count++;
    }
    dlf_accesses_learnt(index, tick);
    dlf_managed_learnt();
}

DLS_EXPORT void
dlf_learn(struct dlf_point point)
{
    if (dlf_thread()->observing)
        return;

    struct dlf_clock *clock = dlf_clock_ref(dlf_history_at(point).clock);

    dlf_watcher->wait_teaches(clock);
    dlf_clock_learn(clock, learn_tick);
    dlf_clock_unref(clock);
}

DLS_EXPORT void
dlf_note_end(struct dlf_clock **clock, const struct dlf_work *work)
{
    if (work->step)
        dlf_clock_join(clock, work->step->clock);
}

DLS_EXPORT bool
dlf_has_learnt(struct dlf_clock *clock)
{
    return dlf_clock_is_learnt(clock, order.learnt);
}

DLS_EXPORT void
dlf_drop_clock(struct dlf_clock **clock)
{
    dlf_clock_unref(*clock);
    *clock = NULL;
}

DLS_EXPORT void
dlf_learn_clock(struct dlf_clock **clock)
{
    dlf_clock_learn(*clock, learn_tick);
    dlf_drop_clock(clock);
}

void
dlf_learn_everything(void)
{
    for (uint32_t i = 0; i < order.chains.count; i++)
        learn_tick(i, chain_at(i)->last);
}

DLS_EXPORT bool
dlf_order_after(struct dlf_queue *queue, struct dlf_point point)
{
    /* A point that has been reached still orders the work, unless the program knows of it. */
    if (dlf_reached(point) && dlf_clock_is_learnt(dlf_history_at(point).clock, order.learnt))
        return true;
    return dlf_push_wait(queue, point);
}

/* Whether the queue's next step would follow the last step of the queue's chain. */
static bool
may_continue_chain(const struct dlf_queue *queue)
{
    if (!queue->order.clock)
        return false;

    const struct chain *chain = chain_at(queue->order.chain);

    return chain->learnt < chain->last &&
           dlf_clock_tick(queue->order.clock, queue->order.chain) == chain->last;
}

/* Returns false if out of memory. */
static bool
choose_chain(struct dlf_queue *queue)
{
    if (may_continue_chain(queue))
        return true;
    if (order.free_count) {
        queue->order.chain = order.first_free;
        order.first_free = chain_at(order.first_free)->next_free;
        order.free_count--;
        return true;
    }
    if (!dlf_deque_push(&order.chains, sizeof(struct chain)))
        return false;
    queue->order.chain = (uint32_t)order.chains.count - 1;
    return true;
}

/* ---- Steps ---- */

struct dlf_step *
dlf_step_of(struct dlf_work *work)
{
    /* Work that was queued while the checks were off stays unjudged, as the recorder's does. */
    if (work->step || work->queue || !dlf_judging() || dlf_thread()->recording)
        return work->step;

    struct dlf_step *step = dlf_races_allocate(sizeof(*step));

    if (!step)
        return NULL;
    step->refs = 1;
    step->site = dlf_place_work(work);
    step->captured = dlf_thread()->captured_at;
    work->step = step;
    return step;
}

struct dlf_step *
dlf_step_ref(struct dlf_step *step)
{
    step->refs++;
    return step;
}

void
dlf_step_unref(struct dlf_step *step)
{
    if (!step || --step->refs)
        return;
    while (step->declared) {
        struct dlf_past_access *past = step->declared;

        step->declared = past->next;
        dlf_past_access_free(past);
    }
    free(step->uses.items);
    dlf_clock_unref(step->clock);
    free(step);
}

bool
dlf_step_is_learnt(const struct dlf_step *step)
{
    return chain_at(step->chain)->learnt >= step->tick;
}

uint64_t
dlf_chain_before(uint32_t chain, const struct dlf_step *later)
{
    uint64_t ordered = dlf_clock_tick(later->clock, chain);
    uint64_t learnt = later->late ? dlf_clock_tick(later->learnt, chain) : chain_at(chain)->learnt;

    return ordered > learnt ? ordered : learnt;
}

uint64_t
dlf_oldest_open(void)
{
    if (!order.open.first)
        return UINT64_MAX;
    return DLF_OWNER(order.open.first, struct dlf_step, open)->serial;
}

uint64_t
dlf_newest_open(void)
{
    if (!order.open.last)
        return 0;
    return DLF_OWNER(order.open.last, struct dlf_step, open)->serial;
}

uint64_t
dlf_last_serial(void)
{
    return order.serials;
}

static void
open_step(struct dlf_step *step)
{
    step->learnt = dlf_clock_ref(order.learnt);
    dlf_append(&order.open, &step->open);
    dlf_reach_suspect(step, 1);
}

static void
clear_step(struct dlf_work *work)
{
    struct dlf_queue *queue = work->queue;
    struct dlf_step *step = work->step;

    if (!choose_chain(queue))
        return;
    step->serial = ++order.serials;
    step->chain = queue->order.chain;
    step->tick = ++chain_at(step->chain)->last;
    dlf_clock_set(&queue->order.clock, step->chain, step->tick);
    step->clock = dlf_clock_ref(queue->order.clock);
    dlf_managed_clear(work);
    dlf_sharing_clear(work);
    if (step->late)
        open_step(step);
    dlf_accesses_enter(step);
}

/* ---- Moving the frontiers ---- */

/* Adds 1 to the cleared value. `by` is the queue that brings it about, or NULL for the CPU. */
static void
raise_cleared(struct dlf_timeline *timeline, const struct dlf_queue *by)
{
    struct dlf_span *waiter;

    timeline->order.cleared++;
    if (by)
        dlf_history_add(
            timeline,
            (struct dlf_moment){timeline->order.cleared, by->order.clock, by->order.chain},
            order.learnt);
    while ((waiter = dlf_spans_take(&timeline->order.waiters, timeline->order.cleared))) {
        struct dlf_queue *queue = DLF_OWNER(waiter, struct dlf_queue, order.waiting);

        queue->order.waits_on = NULL;
        dlf_append(&order.movable, &queue->order.movable);
    }
}

/* Takes the clocks of the frontier's waits, or else leaves the queue with the first that is open.
 */
static bool
clear_waits(struct dlf_queue *queue)
{
    const struct dlf_work *work = queue->order.frontier;

    for (size_t i = 0; i < work->wait_count; i++) {
        struct dlf_point point = work->waits[i];

        if (point.timeline && point.timeline->order.cleared < point.value) {
            queue->order.waiting = (struct dlf_span){.begin = point.value, .rank = work->serial};
            queue->order.waits_on = point.timeline;
            dlf_spans_add(&point.timeline->order.waiters, &queue->order.waiting);
            return false;
        }

        struct dlf_moment moment = dlf_history_at(point);

        if (moment.clock && !may_continue_chain(queue))
            queue->order.chain = moment.chain;
        dlf_clock_join(&queue->order.clock, moment.clock);
    }
    return true;
}

static void
pass_frontier(struct dlf_queue *queue)
{
    const struct dlf_work *work = queue->order.frontier;

    for (size_t i = work->start_count; i < work->signal_count; i++)
        raise_cleared(work->signals[i].timeline, queue);
    raise_cleared(&queue->timeline, queue);
    queue->order.frontier = work->next;
}

static void
move_frontier(struct dlf_queue *queue)
{
    while (queue->order.frontier && clear_waits(queue)) {
        struct dlf_work *work = queue->order.frontier;

        for (size_t i = 0; i < work->start_count; i++)
            raise_cleared(work->signals[i].timeline, queue);
        /* A host function is the program's: what follows is cleared only when it returns. */
        if (work->type->is_program)
            return;
        if (work->step)
            clear_step(work);
        pass_frontier(queue);
    }
}

static void
move_frontiers(void)
{
    while (order.movable.first) {
        struct dlf_queue *queue = DLF_OWNER(order.movable.first, struct dlf_queue, order.movable);

        dlf_unlink(&queue->order.movable);
        move_frontier(queue);
    }
}

static void
on_pushed(struct dlf_work *work)
{
    struct dlf_queue *queue = work->queue;
    struct dlf_step *step = work->step;

    if (step) {
        step->noun = work->type->noun;
        step->number = work->number;
        step->queue = dlf_name_timeline(&queue->timeline);
        step->submission = work->serial;
    }
    if (queue->order.frontier)
        return;
    /* An idle queue keeps no clock, since nothing would free it. Its history has the last one. */
    if (!queue->order.clock) {
        struct dlf_moment last = dlf_history_at((struct dlf_point){&queue->timeline, work->place});

        queue->order.clock = dlf_clock_ref(last.clock);
        queue->order.chain = last.chain;
    }
    queue->order.frontier = work;
    move_frontier(queue);
    move_frontiers();
}

static void
on_signalled(struct dlf_timeline *timeline)
{
    raise_cleared(timeline, NULL);
    move_frontiers();
}

static void
on_prepares(struct dlf_work *work)
{
    dlf_reach_touch(work->step, true);
}

static void
on_has_prepared(struct dlf_work *work)
{
    dlf_reach_touch(work->step, false);
}

static void
on_runs(struct dlf_work *work)
{
    struct dlf_clock *clock = work->queue->order.clock; /* It stays until the work has ended. */

    dlf_reach_touch(work->step, true);
    if (!work->type->is_program)
        return;
    dlf_watcher->host_function_starts(clock, work->step ? work->step->site : NULL);
    dlf_clock_learn(clock, learn_tick);
}

static void
close_step(struct dlf_step *step)
{
    dlf_accesses_enter(step);
    dlf_reach_suspect(step, -1);
    dlf_unlink(&step->open);
    dlf_drop_clock(&step->learnt);
    dlf_accesses_sweep();
}

static void
on_has_run(struct dlf_work *work)
{
    struct dlf_step *step = work->step;

    if (!step)
        return;
    step->ended = true;
    if (step->serial && step->tick > chain_at(step->chain)->ended)
        chain_at(step->chain)->ended = step->tick;
    if (step->open.list)
        close_step(step);
    dlf_reach_touch(step, false);
}

static void
on_ends(struct dlf_work *work)
{
    struct dlf_queue *queue = work->queue;

    on_has_run(work); /* It may have had nothing to run. */
    /* Only now have its reports been shown, so only now may an exit that waits for them go on. */
    dlf_early_sweep();
    if (queue->order.frontier == work) {
        /* Only a host function gets here, or work that is abandoned while it waits. */
        if (queue->order.waits_on) {
            dlf_spans_remove(&queue->order.waits_on->order.waiters, &queue->order.waiting);
            queue->order.waits_on = NULL;
            for (size_t i = 0; i < work->start_count; i++)
                raise_cleared(work->signals[i].timeline, queue);
        }
        pass_frontier(queue);
        move_frontier(queue);
        move_frontiers();
    }
    if (!work->next)
        dlf_drop_clock(&queue->order.clock);
}

static void
on_free(struct dlf_work *work)
{
    if (work->step)
        dlf_reach_free(work->step);
    dlf_step_unref(work->step);
}

static void
on_waited(struct dlf_point point, uint64_t since)
{
    (void)since;
    dlf_learn(point);
}

static void
on_destroyed(struct dlf_object *object)
{
    if (object->history)
        dlf_access_history_free(object->history);
    object->history = NULL;
}

static __attribute__((constructor)) void
observe(void)
{
    static struct dlf_observer checker = {
        .pushed = on_pushed,
        .prepares = on_prepares,
        .has_prepared = on_has_prepared,
        .runs = on_runs,
        .has_run = on_has_run,
        .ends = on_ends,
        .is_freed = on_free,
        .abandoned = dlf_learn_everything,
        .signals = on_signalled,
        .waited = on_waited,
        .is_destroyed = on_destroyed,
        .before_fork = dlf_arenas_before_fork,
        .in_parent = dlf_arenas_in_parent,
        .in_child = dlf_arenas_in_child,
    };

    dlf_observe(&checker);
}
