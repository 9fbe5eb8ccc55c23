/*
 * The threads: workers, the timer, and the program's own while they wait.
 *
 * Workers are made on demand, so a host function that blocks stalls only its own stream, and they
 * end when there has been nothing to do for a while. Each wakes the next only when it takes work
 * itself, so a thousand streams that become ready at once do not start a thousand threads.
 */
#include "internal.h"

#include <stdlib.h>

#define MILLISECOND UINT64_C(1000000)
/* After this long, an idle thread ends. So pthread_exit() in main() still ends the process. */
#define IDLE_LIMIT (250 * MILLISECOND)
/* How much of the work that is ready a waiter looks at. */
#define NEWEST_READY 16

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
    struct dlf_work *ready; /* waiting for a worker, newest first */
    size_t looking;         /* workers that are awake and about to take from `ready` */
    struct sleeper *idle, *waiting, *spare;

    struct sleeper *timer; /* the thread that sleeps until `alarm`, once there is one */
    uint64_t alarm;
} threads;

void
dlf_workers_after_fork(void)
{
    static struct sleeper *inherited[4]; /* kept only so that leak checkers stay quiet */
    struct sleeper **lists[] = {&threads.idle, &threads.waiting, &threads.spare, &threads.timer};

    for (size_t i = 0; i < DLS_COUNT(lists); i++) {
        while (*lists[i]) {
            struct sleeper *sleeper = *lists[i];

            *lists[i] = sleeper->next;
            sleeper->next = inherited[i];
            inherited[i] = sleeper;
        }
    }
    threads.looking = 0;
}

static struct sleeper *
take_sleeper(void)
{
    struct sleeper *sleeper = threads.spare;

    if (sleeper)
        threads.spare = sleeper->next;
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
    sleeper->next = threads.spare;
    threads.spare = sleeper;
}

static bool
start_thread(void (*function)(void))
{
    if (dls_thread_start_joinable(function))
        return true;
    dlf_say(MSG_OUT_OF_MEMORY,
            "the fakes cannot start a thread, so work is delayed; raise the limit on threads");
    return false;
}

/* Returns whether there is work again. If not, the worker is to end. */
static bool
rest(struct sleeper *self)
{
    uint64_t deadline = dls_now() + IDLE_LIMIT;

    self->woken = false;
    self->next = threads.idle;
    threads.idle = self;
    while (!self->woken && dls_now() < deadline)
        dlf_sleep(&self->cond, deadline);
    if (!self->woken)
        unlink_sleeper(&threads.idle, self);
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

static void find_worker(void);

static void
worker_main(void)
{
    DLF_SCOPE int scope = dlf_begin("a worker", DLF_CONTROL);
    struct sleeper *self = take_sleeper();

    if (self)
        self->thread = dls_thread_self();
    for (;;) {
        dlf_prepare_work();

        struct dlf_work *work = threads.ready;

        threads.looking--;
        if (work) {
            threads.ready = work->next_ready;
            find_worker();
            dlf_run_work(work);
            threads.looking++;
            dlf_update();
        } else if (!self || !rest(self)) {
            break;
        }
    }
    end_thread(self);
}

static void
find_worker(void)
{
    struct sleeper *worker = threads.idle;

    if (!threads.ready || threads.looking)
        return;
    if (worker) {
        threads.idle = worker->next;
        worker->woken = true;
        dlf_wake(&worker->cond);
    }
    if (worker || start_thread(worker_main))
        threads.looking++;
}

void
dlf_offer_work(struct dlf_work *work)
{
    work->next_ready = threads.ready;
    threads.ready = work;
}

bool
dlf_workers_are_coming(void)
{
    return threads.ready && threads.looking;
}

static bool
is_needed_for(const struct dlf_work *work, struct dlf_point point)
{
    for (size_t i = work->start_count; i < work->signal_count; i++)
        if (work->signals[i].timeline == point.timeline && work->signals[i].value <= point.value)
            return true;
    return &work->queue->timeline == point.timeline;
}

struct dlf_work *
dlf_take_work_for(struct dlf_point point)
{
    struct dlf_work **link = &threads.ready;

    for (size_t i = 0; *link && i < NEWEST_READY; i++) {
        struct dlf_work *work = *link;

        if (work->any_thread && is_needed_for(work, point)) {
            *link = work->next_ready;
            return work;
        }
        link = &work->next_ready;
    }
    return NULL;
}

static void
timer_main(void)
{
    DLF_SCOPE int scope = dlf_begin("the timer", DLF_CONTROL);
    struct sleeper *self = threads.timer;
    uint64_t last_needed = dls_now();

    self->thread = dls_thread_self();
    self->woken = true; /* Its `thread` can be used from here on. */
    while (!self->dismissed) {
        dlf_update();
        if (dlf_prepare_work())
            continue;
        if (threads.alarm != DLS_NEVER) {
            dlf_sleep(&self->cond, threads.alarm);
            last_needed = dls_now();
        } else if (dls_now() < last_needed + IDLE_LIMIT) {
            dlf_sleep(&self->cond, last_needed + IDLE_LIMIT);
        } else {
            break;
        }
    }
    threads.timer = NULL;
    end_thread(self);
}

static void
start_timer_thread(void)
{
    threads.timer = take_sleeper();
    if (threads.timer && !start_thread(timer_main)) {
        give_back(threads.timer);
        threads.timer = NULL;
    }
}

static void
set_alarm(uint64_t alarm)
{
    uint64_t before = threads.alarm;

    threads.alarm = alarm;
    /* The timer also hears when it is no longer needed, so that it can end in good time. */
    if (threads.timer &&
        (threads.alarm < before || (threads.alarm == DLS_NEVER && before != DLS_NEVER)))
        dlf_wake(&threads.timer->cond);
    if (!threads.timer && threads.alarm != DLS_NEVER)
        start_timer_thread();
}

void
dlf_wake_threads(uint64_t alarm)
{
    for (struct sleeper *sleeper = threads.waiting; sleeper; sleeper = sleeper->next) {
        if (!sleeper->woken &&
            (sleeper->work ? sleeper->work->state == DLF_READY : dlf_reached(sleeper->point))) {
            sleeper->woken = true;
            dlf_wake(&sleeper->cond);
        }
    }
    find_worker();
    set_alarm(alarm);
}

static void
stop_waiting(void *self)
{
    unlink_sleeper(&threads.waiting, self);
    give_back(self);
}

/* Short of memory, it dozes instead. */
void
dlf_sleep_for(struct dlf_point point, const struct dlf_work *work, uint64_t deadline)
{
    if (dlf_prepare_work())
        return;

    struct sleeper *self = take_sleeper();
    struct dlf_undo undo;

    if (!self) {
        struct dlf_pause pause = dlf_pause();

        dls_sleep(100000);
        dlf_resume(pause);
        return;
    }
    self->point = point;
    self->work = work;
    self->next = threads.waiting;
    threads.waiting = self;
    dlf_undo_begin(&undo, stop_waiting, self);
    if (point.timeline)
        dlf_sleep_cancellable(&self->cond, deadline);
    else
        dlf_sleep(&self->cond, deadline);
    dlf_undo_now(&undo);
}

void
dlf_doze(void)
{
    dlf_sleep_for((struct dlf_point){0}, NULL, dls_now() + MILLISECOND);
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
    while ((threads.looking || (threads.timer && !threads.timer->woken)) && dls_now() < deadline)
        dlf_doze();
    while (threads.idle) {
        struct sleeper *worker = threads.idle;

        threads.idle = worker->next;
        dismiss(worker);
    }
    if (threads.timer && threads.timer->woken && threads.alarm == DLS_NEVER)
        dismiss(threads.timer);
}
