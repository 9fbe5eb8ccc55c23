/*
 * Whoever changes something moves every queue on as far as it can, under the lock. Only work with
 * a run() goes to a worker. Workers are made on demand, so a host function that blocks stalls only
 * its own stream, and they end when there has been nothing to do for a while.
 */
#include "internal.h"

#include <stdlib.h>

/* Clang cannot export from a DLL what it has already seen called. */
DLS_EXPORT void dlf_update(void);

#define MILLISECOND UINT64_C(1000000)
/* After this long, an idle thread ends. So pthread_exit() in main() still ends the process. */
#define IDLE_LIMIT (250 * MILLISECOND)
#define LONGEST_GLANCE (20 * MILLISECOND) /* between an endless wait's looks at its patience */

/* A sleeping thread. These are pooled, never freed, since they are signalled after unlocking. */
struct sleeper {
    struct sleeper *next;
    dls_cond cond;
    struct dlf_point point;      /* wake when this is reached, */
    const struct dlf_work *work; /* or when this is ready, unless it is NULL */
    bool woken;

    /* For a thread of ours. */
    dls_thread thread;
    bool dismissed; /* it is to end, and will be joined */
};

static struct {
    struct dlf_queue *busy;
    struct dlf_work *ready; /* waiting for a worker, newest first */
    size_t ready_count, running;
    size_t looking; /* workers that are awake and about to take from `ready` */
    struct sleeper *idle, *waiting, *spare;
    uint64_t progress; /* counts every step that anything takes */
    uint64_t finished; /* counts the work that has ended */
    size_t foreign;

    struct sleeper *timer; /* the thread that sleeps until `alarm`, once there is one */
    uint64_t alarm;
} sched;

struct dlf_queue *
dlf_busy_queues(void)
{
    return sched.busy;
}

bool
dlf_sched_after_fork(void)
{
    static struct sleeper *inherited[4]; /* kept only so that leak checkers stay quiet */
    struct sleeper **lists[] = {&sched.idle, &sched.waiting, &sched.spare, &sched.timer};

    for (size_t i = 0; i < DLS_COUNT(lists); i++) {
        while (*lists[i]) {
            struct sleeper *sleeper = *lists[i];

            *lists[i] = sleeper->next;
            sleeper->next = inherited[i];
            inherited[i] = sleeper;
        }
    }
    sched.looking = 0;
    return sched.busy != NULL;
}

static struct sleeper *
take_sleeper(void)
{
    struct sleeper *sleeper = sched.spare;

    if (sleeper)
        sched.spare = sleeper->next;
    else if ((sleeper = calloc(1, sizeof(*sleeper))))
        dls_cond_init(&sleeper->cond);
    if (!sleeper)
        return NULL;
    sleeper->next = NULL;
    sleeper->woken = false;
    sleeper->dismissed = false;
    return sleeper;
}

static void
unlink_sleeper(struct sleeper **list, const struct sleeper *sleeper)
{
    while (*list != sleeper)
        list = &(*list)->next;
    *list = sleeper->next;
}

static void
give_back(struct sleeper *sleeper)
{
    sleeper->next = sched.spare;
    sched.spare = sleeper;
}

static void
advance(struct dlf_timeline *timeline)
{
    timeline->value++;
    if (timeline->timestamps)
        timeline->timestamps[timeline->value % DLF_TIMESTAMPS] = dls_now() / 1000;
    sched.progress++;
}

/* A queue with more work goes to the back, so that handles take turns on an engine. */
static void
requeue(struct dlf_queue *queue)
{
    struct dlf_queue **link = &sched.busy;

    while (*link) {
        if (*link == queue)
            *link = queue->next_busy;
        else
            link = &(*link)->next_busy;
    }
    queue->next_busy = NULL;
    if (queue->head)
        *link = queue;
}

static void
finish(struct dlf_work *work)
{
    struct dlf_queue *queue = work->queue;

    queue->head = work->next;
    if (!queue->head)
        queue->tail = NULL;
    requeue(queue);
    if (work->type->end)
        work->type->end(work);
    for (size_t i = work->start_count; i < work->signal_count; i++)
        advance(work->signals[i].timeline);
    advance(&queue->timeline);
    for (size_t i = 0; i < work->wait_count; i++)
        dlf_unref(work->waits[i].timeline);
    for (size_t i = 0; i < work->signal_count; i++)
        dlf_unref(work->signals[i].timeline);
    dlf_unref(queue);
    free(work);
    sched.finished++;
}

/* Returns whether it changed anything that other work could be waiting for. */
static bool
step(struct dlf_work *work)
{
    const struct dlf_work_type *type = work->type;

    if (work->abandoned && work->state < DLF_READY) {
        finish(work);
        return true;
    }
    if (work->state == DLF_QUEUED) {
        for (size_t i = 0; i < work->wait_count; i++)
            if (!dlf_reached(work->waits[i]))
                return false;
        work->state = DLF_BEGUN;
        if (type->begin)
            type->begin(work);
        for (size_t i = 0; i < work->start_count; i++)
            advance(work->signals[i].timeline);
        return true;
    }
    if (work->state != DLF_BEGUN || (type->may_run && !type->may_run(work)))
        return false;
    if (!type->run) {
        finish(work);
        return true;
    }
    work->state = DLF_READY;
    if (!work->runs_on_caller) {
        work->next_ready = sched.ready;
        sched.ready = work;
        sched.ready_count++;
    }
    return false;
}

static void
run(struct dlf_work *work)
{
    work->state = DLF_RUNNING;
    sched.running++;

    struct dlf_pause pause = dlf_pause();

    work->type->run(work);
    dlf_resume(pause);
    if (work->type->report)
        work->type->report(work);
    if (dlf_has_messages())
        dlf_resume(dlf_pause());
    sched.running--;
    finish(work);
}

/* Returns whether there is work again. If not, the worker is to end. */
static bool
rest(struct sleeper *self)
{
    uint64_t deadline = dls_now() + IDLE_LIMIT;

    self->woken = false;
    self->next = sched.idle;
    sched.idle = self;
    while (!self->woken && dls_now() < deadline)
        dlf_sleep(&self->cond, deadline);
    if (!self->woken)
        unlink_sleeper(&sched.idle, self);
    return self->woken && !self->dismissed;
}

/* `self` is NULL if there was no memory for one. */
static void
end_thread(struct sleeper *self)
{
    if (!self || !self->dismissed)
        dls_thread_detach(dls_thread_self());
    if (self)
        give_back(self);
}

static void
worker_main(void)
{
    DLF_SCOPE int scope = dlf_begin("a worker", DLF_CONTROL);
    struct sleeper *self = take_sleeper();

    if (self)
        self->thread = dls_thread_self();
    for (;;) {
        struct dlf_work *work = sched.ready;

        sched.looking--;
        if (work) {
            sched.ready = work->next_ready;
            sched.ready_count--;
            run(work);
            sched.looking++;
            dlf_update();
        } else if (!self || !rest(self)) {
            break;
        }
    }
    end_thread(self);
}

static void
timer_main(void)
{
    DLF_SCOPE int scope = dlf_begin("the timer", DLF_CONTROL);
    struct sleeper *self = sched.timer;
    uint64_t last_needed = dls_now();

    self->thread = dls_thread_self();
    self->woken = true; /* Its `thread` can be used from here on. */
    while (!self->dismissed) {
        dlf_update();
        if (sched.alarm != DLS_NEVER) {
            dlf_sleep(&self->cond, sched.alarm);
            last_needed = dls_now();
        } else if (dls_now() < last_needed + IDLE_LIMIT) {
            dlf_sleep(&self->cond, last_needed + IDLE_LIMIT);
        } else {
            break;
        }
    }
    sched.timer = NULL;
    end_thread(self);
}

static bool
start_thread(void (*function)(void))
{
    if (dls_thread_start(function))
        return true;
    dlf_say(MSG_OUT_OF_MEMORY,
            "the fakes cannot start a thread, so work is delayed; raise the limit on threads");
    return false;
}

static void
find_workers(void)
{
    for (; sched.looking < sched.ready_count; sched.looking++) {
        struct sleeper *worker = sched.idle;

        if (worker) {
            sched.idle = worker->next;
            worker->woken = true;
            dlf_wake(&worker->cond);
        } else if (!start_thread(worker_main)) {
            return;
        }
    }
}

static void
start_timer_thread(void)
{
    sched.timer = take_sleeper();
    if (sched.timer && !start_thread(timer_main)) {
        give_back(sched.timer);
        sched.timer = NULL;
    }
}

static void
set_alarm(void)
{
    uint64_t before = sched.alarm;

    sched.alarm = DLS_NEVER;
    for (const struct dlf_queue *queue = sched.busy; queue; queue = queue->next_busy)
        if (queue->head->state == DLF_BEGUN && queue->head->retry_at &&
            queue->head->retry_at < sched.alarm)
            sched.alarm = queue->head->retry_at;
    /* The timer also hears when it is no longer needed, so that it can end in good time. */
    if (sched.timer && (sched.alarm < before || (sched.alarm == DLS_NEVER && before != DLS_NEVER)))
        dlf_wake(&sched.timer->cond);
    if (!sched.timer && sched.alarm != DLS_NEVER)
        start_timer_thread();
}

DLS_EXPORT void
dlf_update(void)
{
    for (struct dlf_queue *queue = sched.busy; queue;)
        queue = step(queue->head) ? sched.busy : queue->next_busy;
    for (struct sleeper *sleeper = sched.waiting; sleeper; sleeper = sleeper->next) {
        if (!sleeper->woken &&
            (sleeper->work ? sleeper->work->state == DLF_READY : dlf_reached(sleeper->point))) {
            sleeper->woken = true;
            dlf_wake(&sleeper->cond);
        }
    }
    find_workers();
    set_alarm();
}

DLS_EXPORT void
dlf_signal(struct dlf_timeline *timeline)
{
    advance(timeline);
    dlf_update();
}

DLS_EXPORT void
dlf_push(struct dlf_queue *queue, struct dlf_work *work)
{
    work->queue = dlf_ref(queue);
    work->place = ++queue->timeline.promised;
    *(queue->tail ? &queue->tail->next : &queue->head) = work;
    queue->tail = work;
    if (queue->head == work)
        requeue(queue);
    sched.progress++;
    /* The program may have been waiting for one of its signals since before it was queued. */
    for (size_t i = 0; i < work->signal_count; i++)
        if (work->signals[i].value <= work->signals[i].timeline->wanted)
            dlf_spread_wants();
    dlf_update();
}

static void
stop_waiting(struct sleeper *self)
{
    unlink_sleeper(&sched.waiting, self);
    give_back(self);
}

static void
stop_cancelled_wait(void *data)
{
    struct sleeper *self = data;

    dlf_unref(self->point.timeline); /* The waiter held it, and will never return to let go. */
    stop_waiting(self);
}

/* Sleeps until woken or `deadline`. Short of memory, it dozes instead. */
static void
sleep_for(struct dlf_point point, const struct dlf_work *work, uint64_t deadline)
{
    struct sleeper *self = take_sleeper();

    if (!self) {
        struct dlf_pause pause = dlf_pause();

        dls_sleep(100000);
        dlf_resume(pause);
        return;
    }
    self->point = point;
    self->work = work;
    self->next = sched.waiting;
    sched.waiting = self;
    if (point.timeline)
        dlf_sleep_cancellable(&self->cond, deadline, stop_cancelled_wait, self);
    else
        dlf_sleep(&self->cond, deadline);
    stop_waiting(self);
}

static void
doze(void)
{
    sleep_for((struct dlf_point){0}, NULL, dls_now() + MILLISECOND);
}

DLS_EXPORT void
dlf_run_here(struct dlf_queue *queue, struct dlf_work *work)
{
    work->runs_on_caller = true;
    dlf_push(queue, work);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): work with a run() cannot end before it has run */
    while (work->state != DLF_READY)
        sleep_for((struct dlf_point){0}, work, DLS_NEVER);
    run(work);
    dlf_update();
}

/* A busy machine may take long to run a thread that has been woken, but it will. */
static bool
needs_only_time(const struct dlf_work *work)
{
    return work->state == DLF_READY ? work->runs_on_caller || sched.looking > 0
                                    : work->state == DLF_BEGUN && !work->obstacle;
}

static bool
is_advancing(void)
{
    for (const struct dlf_queue *queue = sched.busy; queue; queue = queue->next_busy)
        if (needs_only_time(queue->head))
            return true;
    return sched.running > 0;
}

static bool
is_needed_for(const struct dlf_work *work, struct dlf_point point)
{
    for (size_t i = work->start_count; i < work->signal_count; i++)
        if (work->signals[i].timeline == point.timeline && work->signals[i].value <= point.value)
            return true;
    return &work->queue->timeline == point.timeline;
}

/* A thread that would only wait for some work does it, if no worker has yet. */
static bool
lend_a_hand(struct dlf_point point)
{
    struct dlf_work **link = &sched.ready, *work;

    while ((work = *link) && !(work->any_thread && is_needed_for(work, point)))
        link = &work->next_ready;
    if (!work || dlf_thread()->internal)
        return false;
    *link = work->next_ready;
    sched.ready_count--;

    const char *call = dlf_thread()->call;

    run(work);
    dlf_thread()->call = call;
    dlf_update();
    return true;
}

/*
 * Progress elsewhere wakes no one, so the waiter looks now and then. Returns how much of the time
 * between two looks counts towards its patience.
 */
static uint64_t
sleep_until_next_look(struct dlf_point point, uint64_t patience)
{
    uint64_t glance = patience / 8 < LONGEST_GLANCE ? patience / 8 + 1 : LONGEST_GLANCE;
    uint64_t start = dls_now();

    sleep_for(point, NULL, patience ? start + glance : DLS_NEVER);

    uint64_t slept = dls_now() - start;

    /* One that overslept this much was stopped, as at a breakpoint, and so was the program. */
    return slept > 4 * LONGEST_GLANCE ? 0 : slept;
}

static enum dlf_waited
wait_patiently(struct dlf_point point)
{
    uint64_t progress = sched.progress, stuck_for = 0;

    while (!dlf_reached(point)) {
        uint64_t patience = dlf_state()->options.patience;

        if (lend_a_hand(point))
            continue;
        if (progress != sched.progress || is_advancing()) {
            progress = sched.progress;
            stuck_for = 0;
        } else if (patience && stuck_for >= patience) {
            dlf_report_deadlock(point);
            return DLF_STUCK;
        }
        stuck_for += sleep_until_next_look(point, patience);
    }
    return DLF_REACHED;
}

DLS_EXPORT enum dlf_waited
dlf_wait(struct dlf_point point, int64_t timeout_us)
{
    const int64_t century_us = INT64_C(100) * 365 * 24 * 3600 * 1000000;
    enum dlf_waited outcome;

    if (dlf_reached(point))
        return DLF_REACHED;
    if (timeout_us != 0 || !dlf_thread()->internal)
        dlf_want(point);
    dlf_ref(point.timeline);
    if (timeout_us < 0 || timeout_us > century_us) {
        outcome = wait_patiently(point);
    } else {
        uint64_t deadline = dls_now() + (uint64_t)timeout_us * 1000;

        while (!dlf_reached(point) && dls_now() < deadline)
            sleep_for(point, NULL, deadline);
        outcome = dlf_reached(point) ? DLF_REACHED : DLF_TIMED_OUT;
    }
    dlf_unref(point.timeline);
    return outcome;
}

DLS_EXPORT bool
dlf_wait_unless_blocked(struct dlf_point point)
{
    if (dlf_reached(point))
        return true;
    dlf_ref(point.timeline);
    dlf_want(point);
    /* Becoming blocked wakes no one, so look again every millisecond. */
    while (!dlf_reached(point) && !dlf_is_blocked(point))
        if (!lend_a_hand(point))
            sleep_for(point, NULL, dls_now() + MILLISECOND);

    bool reached = dlf_reached(point);

    dlf_unref(point.timeline);
    return reached;
}

DLS_EXPORT void
dlf_count_foreign_work(int change)
{
    sched.foreign += (size_t)change;
}

DLS_EXPORT void
dlf_finish_work(uint64_t deadline)
{
    /* Other threads may go on adding work, so only as much as there is now is waited for. */
    uint64_t target = sched.finished + sched.foreign;

    for (struct dlf_queue *queue = sched.busy; queue; queue = queue->next_busy) {
        queue->timeline.wanted = queue->timeline.promised;
        target += queue->timeline.promised - queue->timeline.value;
    }
    dlf_spread_wants();
    dlf_update();
    while (sched.finished < target && dls_now() < deadline &&
           (is_advancing() || sched.ready_count || sched.foreign))
        doze();
}

void
dlf_abandon_work(void)
{
    uint64_t deadline = dls_now() + dlf_default_options().patience;

    for (struct dlf_queue *queue = sched.busy; queue; queue = queue->next_busy)
        for (struct dlf_work *work = queue->head; work; work = work->next)
            work->abandoned = !work->runs_on_caller;
    dlf_update();
    /* A host function may never return, so this wait has a limit. */
    while (sched.busy && dls_now() < deadline)
        doze();
}

static void
dismiss(struct sleeper *sleeper)
{
    dls_thread thread = sleeper->thread;

    sleeper->dismissed = true;
    sleeper->woken = true;
    dlf_wake(&sleeper->cond);

    struct dlf_pause pause = dlf_pause();

    dls_thread_join(thread);
    dlf_resume(pause);
}

void
dlf_join_idle_threads(void)
{
    uint64_t deadline = dls_now() + IDLE_LIMIT;

    if (!DLS_THREADS_LIVE_AT_EXIT)
        return;
    /* A thread that has only just been started or woken is about to be idle. */
    while ((sched.looking || (sched.timer && !sched.timer->woken)) && dls_now() < deadline)
        doze();
    while (sched.idle) {
        struct sleeper *worker = sched.idle;

        sched.idle = worker->next;
        dismiss(worker);
    }
    if (sched.timer && sched.timer->woken && sched.alarm == DLS_NEVER)
        dismiss(sched.timer);
}
