/*
 * One kind of timeline and one scheduler. A sync object is a timeline. So is a queue, which counts
 * the work that it has finished; CUDA streams and standalone handles are queues.
 */
#pragma once

#include "core.h"
#include "list.h"
#include "span.h"

#define DLF_TIMESTAMPS 512

struct dlf_timeline {
    struct dlf_object object;
    const char *noun; /* for messages */
    uint64_t value;
    uint64_t promised;    /* the last value that has been given to a signaller */
    uint64_t *timestamps; /* a ring of DLF_TIMESTAMPS in microseconds, or NULL; borrowed */

    /* The scheduler's. */
    bool is_queue;
    uint64_t wanted;           /* the highest value that the program has waited for */
    struct dlf_span *waiters;  /* queues whose first work waits for it, by value */
    struct dlf_span *promises; /* signals that queued work has yet to give, by value */

    /* The race checks': see races/order.c. */
    struct {
        uint64_t cleared;
        struct dlf_span *waiters;
    } order;
};

/* A NULL timeline is a point that has been reached. */
struct dlf_point {
    struct dlf_timeline *timeline;
    uint64_t value;
};

struct dlf_queue {
    struct dlf_timeline timeline;
    struct dlf_work *head, *tail;

    /* The scheduler's. */
    struct dlf_link busy;          /* among the queues that have work */
    struct dlf_link turn;          /* among those that `head` is to be looked at with, if any */
    struct dlf_span waiting;       /* among the waiters of `waits_on` */
    struct dlf_timeline *waits_on; /* borrowed from `head`, or NULL */
    uint64_t must_begin;           /* the place up to which its work is wanted to begin */
    struct dlf_work *unspread;     /* the first work whose waits have not been wanted */
    struct dlf_link wanting;       /* among those with wants to spread */
    bool has_track;                /* in the trace */

    /* The race checks'. */
    struct {
        struct dlf_work *frontier;
        struct dlf_clock *clock; /* held while it has work: of all before the frontier */
        uint32_t chain;
        struct dlf_link movable;
        struct dlf_span waiting;
        struct dlf_timeline *waits_on;
    } order;
};

/* Something that serves one piece of work at a time, in order of arrival, as an engine does. */
struct dlf_resource {
    struct dlf_work *holder; /* borrowed, or NULL */
    struct dlf_list line;    /* queues */
};

/* Each of the functions may be NULL. */
struct dlf_work_type {
    const char *noun;
    enum dlf_work_kind {
        DLF_OTHER_WORK,
        DLF_TRANSFER,
        DLF_KERNEL
    } kind;           /* for the verdict, which counts tasks in another way */
    bool can_be_lazy; /* with complete=lazy, it runs only once the program waits for it */
    bool is_program;  /* run() is a function of the program's */

    /* When it has reached the head of its queue, and its waits are over. */
    void (*begin)(struct dlf_work *work);
    /* After begin(), without the lock, and before anyone can see that the work has begun. */
    void (*prepare)(struct dlf_work *work);
    /* Whether it may run now. If not, it is asked again after any change, and at `retry_at`. */
    bool (*may_run)(struct dlf_work *work);
    /* Without the lock, and usually on a worker. */
    void (*run)(struct dlf_work *work);
    /* After run(). What it says is delivered before anyone can see that the work has ended. */
    void (*report)(const struct dlf_work *work);
    /* Releases what it holds. The scheduler then frees the work. */
    void (*end)(struct dlf_work *work);
    bool (*uses)(const struct dlf_work *work, const void *object);
};

struct dlf_work {
    const struct dlf_work_type *type;
    uint64_t number; /* a task's, else 0 */
    /* The arrays are the work's own. Each point holds its timeline, until the work ends. */
    struct dlf_point *waits, *signals;
    size_t wait_count, signal_count;
    size_t start_count;            /* the first signals, which are given when it begins */
    struct dlf_resource *resource; /* which it holds from may_run() on, or NULL; borrowed */

    /* For may_run() to set. */
    uint64_t retry_at;
    const char *obstacle; /* why it cannot run, if that is not simply time passing */
    bool any_thread;      /* run() calls nothing of the program's, so a waiter may do it */
    bool calls_program;   /* run() calls a callback of the test's */

    /* The scheduler's. */
    enum {
        DLF_QUEUED,
        DLF_PREPARING,
        DLF_BEGUN,
        DLF_READY,
        DLF_RUNNING
    } state;
    bool runs_on_caller, is_recorders;
    bool abandoned;               /* it ends without waiting or running */
    struct dlf_queue *queue;      /* held */
    uint64_t place;               /* the queue's value once this has ended */
    uint64_t serial;              /* its place among all work, in order of submission */
    uint64_t since, until;        /* if tracing: its time at the head of its queue */
    struct dlf_promise *promises; /* owned: one for each signal, or NULL */
    struct dlf_site *site;        /* where the program submitted it, or NULL */
    struct dlf_step *step;        /* held; NULL unless it has declared something */
    struct dlf_work *next, *next_ready;
};

static inline bool
dlf_reached(struct dlf_point point)
{
    return !point.timeline || point.timeline->value >= point.value;
}

/* The point at which all that is queued now has ended. Borrowed. */
static inline struct dlf_point
dlf_tail(struct dlf_queue *queue)
{
    return (struct dlf_point){&queue->timeline, queue->timeline.promised};
}

/* ---- scheduler.c ---- */

/* Notes where the program is now as the work's site, unless it has one, and returns that. */
struct dlf_site *dlf_place_work(struct dlf_work *work);
/* Takes over `work`, which came from malloc. Never blocks. */
void dlf_push(struct dlf_queue *queue, struct dlf_work *work);
/* Adds 1, for the CPU. */
void dlf_signal(struct dlf_timeline *timeline);
/* Lets work move on, after a change that a may_run() cares about. */
void dlf_update(void);
/* No work is lazy until `point` is reached. It is borrowed until the next call. */
void dlf_suspend_laziness(struct dlf_point point);

/* ---- dependency.c ---- */

/* Queue work that only waits for a point, or only adds 1 to a timeline. False if out of memory. */
bool dlf_push_wait(struct dlf_queue *queue, struct dlf_point point);
bool dlf_push_signal(struct dlf_queue *queue, struct dlf_timeline *timeline);
/* Lets lazy tasks finish, if `point` depends on them. */
void dlf_want(struct dlf_point point);

/* ---- wait.c. These give up the lock while they wait. ---- */

/* Like dlf_push(), but the caller lends its thread, and this returns when the work has ended. */
void dlf_run_here(struct dlf_queue *queue, struct dlf_work *work);

enum dlf_waited {
    DLF_REACHED,
    DLF_TIMED_OUT,
    DLF_STUCK
};

/*
 * A wait or poll of the program's, which learns from it if it succeeds. A negative timeout is
 * endless; DLF_STUCK has been reported.
 */
enum dlf_waited dlf_wait(struct dlf_point point, int64_t timeout_us);

/* dls_now(), less the time for which this thread has waited while the host was computing. */
uint64_t dlf_wait_clock(void);
/* Stops or starts that clock, for a thread that is polling `point`. dlf_wait() does so itself. */
void dlf_note_poll(struct dlf_point point);

/*
 * dlf_wait(), but only while `point` can be reached without the program's help. It gives up, and
 * returns false, at a task that the test holds or a fence that nothing queued will signal.
 */
bool dlf_wait_unless_blocked(struct dlf_point point);

/* Counts work that a real driver's stream holds, and that will be pushed when its turn comes. */
void dlf_count_foreign_work(int change);
/* Waits for all work so far, lazy tasks too, for as long as it advances unaided. */
void dlf_finish_work(uint64_t deadline);
/* Ends all work that has not started to run, without running it, and waits for the rest. */
void dlf_abandon_work(void);

/* ---- workers.c ---- */

/* At exit: ends the threads that have nothing to do, so that leak checkers find nothing of theirs.
 */
void dlf_join_idle_threads(void);
