/*
 * Moves work through its queue: it begins, is let run, runs, and ends.
 *
 * Whoever changes something moves the queues on as far as they can, under the lock. Only work with
 * a run() goes to a worker. No change looks at every queue: one that cannot move is left with
 * whatever stops it (a timeline, a resource, or the list of lazy ones), and that hands it back.
 */
#include "internal.h"

#include <assert.h>
#include <stdlib.h>

/* Clang cannot export from a DLL what it has already seen called. */
DLS_EXPORT void dlf_update(void);

static struct {
    struct dlf_list busy;

    /* A queue is in at most one of these, or in a resource's line, by its `turn`. */
    struct dlf_list movable;
    struct dlf_list preparing;
    struct dlf_list lazy;   /* nothing waits for their first work */
    struct dlf_list polled; /* its may_run() has said no */

    struct dlf_point lazy_again;
    size_t active;         /* work that is being prepared or run, or is ready for its caller */
    size_t host_functions; /* how much of that is the program's own code */
    uint64_t progress, finished, serials;
} sched;

static struct dlf_queue *
queue_of(struct dlf_link *turn)
{
    return DLF_OWNER(turn, struct dlf_queue, turn);
}

const struct dlf_list *
dlf_busy_queues(void)
{
    return &sched.busy;
}

uint64_t
dlf_progress(void)
{
    return sched.progress;
}

void
dlf_note_progress(void)
{
    sched.progress++;
}

uint64_t
dlf_finished(void)
{
    return sched.finished;
}

/* ---- Handing queues back ---- */

static void
make_movable(struct dlf_queue *queue)
{
    dlf_append(&sched.movable, &queue->turn);
}

static void
make_all_movable(struct dlf_list *queues)
{
    while (queues->first)
        make_movable(queue_of(queues->first));
}

void
dlf_reconsider(struct dlf_queue *queue)
{
    if (queue->turn.list == &sched.lazy)
        make_movable(queue);
}

void
dlf_reconsider_lazy_work(void)
{
    make_all_movable(&sched.lazy);
}

DLS_EXPORT void
dlf_suspend_laziness(struct dlf_point point)
{
    sched.lazy_again = point;
    dlf_reconsider_lazy_work();
    dlf_update();
}

static void
call_next_in_line(struct dlf_resource *resource)
{
    if (resource && !resource->holder && resource->line.first)
        make_movable(queue_of(resource->line.first));
}

/* `by` is NULL for the CPU. */
static void
advance(struct dlf_timeline *timeline, const struct dlf_work *by)
{
    struct dlf_span *waiter;

    timeline->value++;
    if (timeline->timestamps)
        timeline->timestamps[timeline->value % DLF_TIMESTAMPS] = dls_now() / 1000;
    DLF_TELL(advanced, (timeline, by));
    while ((waiter = dlf_spans_take(&timeline->waiters, timeline->value))) {
        struct dlf_queue *queue = DLF_OWNER(waiter, struct dlf_queue, waiting);

        queue->waits_on = NULL;
        make_movable(queue);
    }
    sched.progress++;
}

static void
give_signals(struct dlf_work *work, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        dlf_promise_kept(work, i);
        advance(work->signals[i].timeline, work);
    }
}

/* ---- The stages of one piece of work ---- */

static void
finish(struct dlf_work *work)
{
    struct dlf_queue *queue = work->queue;

    assert(queue->head == work && !queue->turn.list);
    if (work->resource && work->resource->holder == work)
        work->resource->holder = NULL;
    call_next_in_line(work->resource);
    DLF_TELL(ends, (work));
    queue->head = work->next;
    if (queue->head) {
        make_movable(queue); /* After the one in line, so that handles take turns on an engine. */
    } else {
        queue->tail = NULL;
        dlf_unlink(&queue->busy);
    }
    if (work->type->end)
        work->type->end(work);
    give_signals(work, work->start_count, work->signal_count);
    advance(&queue->timeline, work);
    dlf_dependencies_ended(work);
    for (size_t i = 0; i < work->wait_count; i++)
        dlf_unref(work->waits[i].timeline);
    for (size_t i = 0; i < work->signal_count; i++)
        dlf_unref(work->signals[i].timeline);
    DLF_TELL(is_freed, (work));
    dlf_unref(queue);
    free(work);
    sched.finished++;
}

/* Leaves the queue with the first of its work's waits that is not over, if there is one. */
static bool
must_wait(struct dlf_queue *queue)
{
    const struct dlf_work *work = queue->head;

    for (size_t i = 0; i < work->wait_count; i++) {
        struct dlf_point point = work->waits[i];

        if (dlf_reached(point))
            continue;
        queue->waiting = (struct dlf_span){.begin = point.value, .rank = work->serial};
        queue->waits_on = point.timeline;
        dlf_spans_add(&point.timeline->waiters, &queue->waiting);
        return true;
    }
    return false;
}

static void
show_begun(struct dlf_work *work)
{
    work->state = DLF_BEGUN;
    give_signals(work, 0, work->start_count);
    make_movable(work->queue);
}

static void
begin(struct dlf_work *work)
{
    DLF_TELL(begins, (work));
    if (work->type->begin)
        work->type->begin(work);
    if (!work->type->prepare) {
        show_begun(work);
        return;
    }
    work->state = DLF_PREPARING;
    sched.active++;
    dlf_append(&sched.preparing, &work->queue->turn);
}

static bool
is_lazy(const struct dlf_work *work)
{
    return work->type->can_be_lazy && dlf_state()->options.lazy &&
           work->queue->timeline.wanted < work->place && dlf_reached(sched.lazy_again);
}

/* Returns the list in which work that has begun must wait, or NULL if it may run. */
static struct dlf_list *
find_hindrance(struct dlf_work *work)
{
    struct dlf_resource *resource = work->resource;

    if (!resource || resource->holder != work) {
        if (is_lazy(work)) {
            call_next_in_line(resource);
            return &sched.lazy;
        }
        if (resource && resource->holder)
            return &resource->line;
        if (resource)
            resource->holder = work;
    }
    if (work->type->may_run && !work->type->may_run(work))
        return &sched.polled;
    return NULL;
}

static void
let_run(struct dlf_work *work)
{
    struct dlf_list *hindrance = find_hindrance(work);

    if (hindrance) {
        dlf_append(hindrance, &work->queue->turn);
        return;
    }
    if (!work->type->run) {
        finish(work);
        return;
    }
    work->state = DLF_READY;
    if (work->runs_on_caller)
        sched.active++;
    else
        dlf_offer_work(work);
}

static void
move(struct dlf_queue *queue)
{
    struct dlf_work *work = queue->head;

    assert(work->state == DLF_QUEUED || work->state == DLF_BEGUN);
    if (!work->since && dlf_is_tracing())
        work->since = dls_now();
    if (work->abandoned && work->state == DLF_QUEUED)
        give_signals(work, 0, work->start_count);
    if (work->abandoned)
        finish(work);
    else if (work->state == DLF_BEGUN)
        let_run(work);
    else if (!must_wait(queue))
        begin(work);
}

bool
dlf_prepare_work(void)
{
    bool found = sched.preparing.first;

    while (sched.preparing.first) {
        struct dlf_work *work = queue_of(sched.preparing.first)->head;

        dlf_unlink(&work->queue->turn);
        DLF_TELL(prepares, (work));

        struct dlf_pause pause = dlf_pause();

        work->type->prepare(work);
        dlf_resume(pause);
        DLF_TELL(has_prepared, (work));
        sched.active--;
        show_begun(work);
        dlf_update();
    }
    return found;
}

/* This thread may be in one of the program's waits, whose line is not the one to blame. */
static void
report_on(const struct dlf_work *work)
{
    bool is_api_call = dlf_thread()->is_api_call;

    dlf_thread()->is_api_call = false;
    work->type->report(work);
    dlf_thread()->is_api_call = is_api_call;
}

void
dlf_run_work(struct dlf_work *work)
{
    work->state = DLF_RUNNING;
    sched.active += !work->runs_on_caller;
    sched.host_functions += work->type->is_program;
    DLF_TELL(runs, (work));

    struct dlf_pause pause = dlf_pause();

    work->type->run(work);
    dlf_resume(pause);
    if (work->type->report)
        report_on(work);
    DLF_TELL(has_run, (work));
    if (dlf_has_messages())
        dlf_resume(dlf_pause());
    sched.active--;
    sched.host_functions -= work->type->is_program;
    finish(work);
}

/* ---- Moving everything ---- */

static uint64_t
next_retry(void)
{
    uint64_t earliest = DLS_NEVER;

    for (struct dlf_link *link = sched.polled.first; link; link = link->next) {
        uint64_t time = queue_of(link)->head->retry_at;

        if (time && time < earliest)
            earliest = time;
    }
    return earliest;
}

DLS_EXPORT void
dlf_update(void)
{
    uint64_t progress;

    do {
        progress = sched.progress;
        make_all_movable(&sched.polled);
        while (sched.movable.first) {
            struct dlf_queue *queue = queue_of(sched.movable.first);

            dlf_unlink(&queue->turn);
            move(queue);
        }
    } while (sched.polled.first && progress != sched.progress);
    dlf_wake_threads(next_retry());
}

DLS_EXPORT void
dlf_signal(struct dlf_timeline *timeline)
{
    DLF_TELL(signals, (timeline));
    advance(timeline, NULL);
    dlf_update();
}

struct dlf_site *
dlf_place_work(struct dlf_work *work)
{
    if (!work->site)
        work->site = dlf_thread()->captured_at;
    if (!work->site)
        work->site = dlf_site_here();
    return work->site;
}

DLS_EXPORT void
dlf_push(struct dlf_queue *queue, struct dlf_work *work)
{
    assert(dlf_thread()->depth && !work->next);
    work->is_recorders = dlf_thread()->recording;
    if (!work->is_recorders)
        dlf_place_work(work);
    work->queue = dlf_ref(queue);
    work->place = ++queue->timeline.promised;
    work->serial = ++sched.serials;
    queue->timeline.is_queue = true;
    if (queue->tail) {
        queue->tail->next = work;
    } else {
        queue->head = work;
        dlf_append(&sched.busy, &queue->busy);
        make_movable(queue);
    }
    queue->tail = work;
    sched.progress++;
    DLF_TELL(pushed, (work));
    dlf_dependencies_pushed(work);
    dlf_update();
}

void
dlf_mark_abandoned(void)
{
    for (struct dlf_link *link = sched.busy.first; link; link = link->next) {
        struct dlf_queue *queue = DLF_OWNER(link, struct dlf_queue, busy);
        /* A busy queue has work. */
        bool is_waiting = queue->head->state == DLF_QUEUED || queue->head->state == DLF_BEGUN;

        for (struct dlf_work *work = queue->head; work; work = work->next)
            work->abandoned = !work->runs_on_caller;
        if (queue->waits_on)
            dlf_spans_remove(&queue->waits_on->waiters, &queue->waiting);
        queue->waits_on = NULL;
        if (is_waiting)
            make_movable(queue);
    }
}

/* ---- Why nothing moves ---- */

const char *
dlf_obstacle_of(const struct dlf_work *work)
{
    const struct dlf_list *list = work->queue->turn.list;

    if (list == &sched.lazy)
        return "nothing waits for";
    if (list == &sched.polled)
        return work->obstacle;
    if (work->resource && list == &work->resource->line && work->resource->holder &&
        dlf_obstacle_of(work->resource->holder))
        return "is behind a task that the test holds on its engine";
    return NULL;
}

/* A busy machine may take long to run a thread that has been woken, but it will. */
bool
dlf_is_advancing(bool with_host_functions)
{
    for (struct dlf_link *link = sched.polled.first; link; link = link->next)
        if (!queue_of(link)->head->obstacle)
            return true;
    if (with_host_functions && sched.host_functions)
        return true;
    return sched.active > sched.host_functions || dlf_workers_are_coming();
}
