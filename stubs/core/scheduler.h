/*
 * One kind of timeline and one scheduler. A sync object is a timeline. So is a queue, which counts
 * the work that it has finished; CUDA streams and standalone handles are queues.
 */
#pragma once

#include "core.h"

#define DLF_TIMESTAMPS 512

struct dlf_timeline {
    struct dlf_object object;
    const char *noun; /* for messages */
    uint64_t value;
    uint64_t promised;    /* the last value that has been given to a signaller */
    uint64_t wanted;      /* the highest value that the program has waited for */
    uint64_t *timestamps; /* a ring of DLF_TIMESTAMPS in microseconds, or NULL; borrowed */
};

/* A NULL timeline is a point that has been reached. */
struct dlf_point {
    struct dlf_timeline *timeline;
    uint64_t value;
};

struct dlf_queue {
    struct dlf_timeline timeline;
    struct dlf_work *head, *tail;
    struct dlf_queue *next_busy;
};

/* Each of these may be NULL. */
struct dlf_work_type {
    const char *noun;
    /* When it has reached the head of its queue, and its waits are over. */
    void (*begin)(struct dlf_work *work);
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
    size_t start_count; /* the first signals, which are given when it begins */

    /* For may_run() to set. */
    uint64_t retry_at;
    const char *obstacle; /* why it cannot run, if that is not simply time passing */
    bool any_thread;      /* run() calls nothing of the program's, so a waiter may do it */

    /* The scheduler's. */
    enum {
        DLF_QUEUED,
        DLF_BEGUN,
        DLF_READY,
        DLF_RUNNING
    } state;
    bool runs_on_caller;
    bool abandoned;          /* it ends without waiting or running */
    struct dlf_queue *queue; /* held */
    uint64_t place;          /* the queue's value once this has ended */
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

/* Takes over `work`, which came from malloc. Never blocks. */
void dlf_push(struct dlf_queue *queue, struct dlf_work *work);
/* Like dlf_push(), but the caller lends its thread, and this returns when the work has ended. */
void dlf_run_here(struct dlf_queue *queue, struct dlf_work *work);
/* Queue work that only waits for a point, or only adds 1 to a timeline. False if out of memory. */
bool dlf_push_wait(struct dlf_queue *queue, struct dlf_point point);
bool dlf_push_signal(struct dlf_queue *queue, struct dlf_timeline *timeline);

/* Adds 1. */
void dlf_signal(struct dlf_timeline *timeline);
/* Lets work move on, after a change that a may_run() cares about. */
void dlf_update(void);
/* Lets lazy tasks finish, if `point` depends on them. */
void dlf_want(struct dlf_point point);

enum dlf_waited {
    DLF_REACHED,
    DLF_TIMED_OUT,
    DLF_STUCK
};

/* Gives up the lock while it waits. A negative timeout is endless; DLF_STUCK has been reported. */
enum dlf_waited dlf_wait(struct dlf_point point, int64_t timeout_us);

/*
 * Waits for `point` only while it can be reached without the program's help. It gives up, and
 * returns false, at a task that the test holds or a fence that nothing queued will signal.
 */
bool dlf_wait_unless_blocked(struct dlf_point point);

/* Counts work that a real driver's stream holds, and that will be pushed when its turn comes. */
void dlf_count_foreign_work(int change);
/* Waits for all work so far, lazy tasks too, for as long as it advances unaided. */
void dlf_finish_work(uint64_t deadline);

/* Ends all work that has not started to run, without running it, and waits for the rest. */
void dlf_abandon_work(void);
/* At exit: ends the threads that have nothing to do, so that leak checkers find nothing of theirs.
 */
void dlf_join_idle_threads(void);

/* The number of an unfinished task that uses `object`, or 0. */
uint64_t dlf_task_using(const void *object);
