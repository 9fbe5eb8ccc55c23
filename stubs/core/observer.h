/*
 * The core tells observers what happens, and asks them nothing. So it behaves the same with the
 * race checks and the timeline as without them.
 *
 * Each function may be NULL. It is called with the lock held, and keeps it unless its comment says
 * otherwise. All that it is given is borrowed.
 */
#pragma once

#include "scheduler.h"

struct dlf_observer {
    /* The program has entered a function of cuDLA, NvSci or CUDA. */
    void (*call_begins)(void);

    /* The life of a piece of work, in order. The two pairs are around its prepare() and its run().
     */
    void (*pushed)(struct dlf_work *work);
    void (*begins)(struct dlf_work *work);
    void (*prepares)(struct dlf_work *work);
    void (*has_prepared)(struct dlf_work *work);
    void (*runs)(struct dlf_work *work); /* It may give up the lock. */
    void (*has_run)(struct dlf_work *work);
    void (*ends)(struct dlf_work *work); /* No timeline shows that yet. */
    void (*is_freed)(struct dlf_work *work);
    /* All work that could be has been ended unrun. */
    void (*abandoned)(void);

    /* The CPU is about to add 1 to a timeline. */
    void (*signals)(struct dlf_timeline *timeline);
    /* `by` has added 1 to it. It is NULL for the CPU. */
    void (*advanced)(struct dlf_timeline *timeline, const struct dlf_work *by);
    /*
     * This thread's wait or poll has succeeded. If there is a trace, it began at `since`. The
     * observer may give up the lock.
     */
    void (*waited)(struct dlf_point point, uint64_t since);

    void (*is_destroyed)(struct dlf_object *object);

    void (*before_fork)(void);
    void (*in_parent)(void);
    void (*in_child)(void);

    struct dlf_observer *next; /* the core's */
};

/* Call this from a constructor. The observer is static. */
void dlf_observe(struct dlf_observer *observer);

extern struct dlf_observer *dlf_observers;

/* Calls one function of every observer, as in DLF_TELL(pushed, (work)). */
#define DLF_TELL(event, arguments)                                                                 \
    for (const struct dlf_observer *told = dlf_observers; told; told = told->next)                 \
        if (told->event)                                                                           \
    told->event arguments
