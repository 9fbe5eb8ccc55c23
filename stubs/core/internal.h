/* What the files of the core share, and the other fakes do not see. */
#pragma once

#include "observer.h"

struct dlf_message;

/* Takes the messages that are waiting, and delivers them. Only the first needs the lock. */
struct dlf_message *dlf_take_messages(void);
void dlf_deliver_messages(struct dlf_message *messages);
bool dlf_has_messages(void);

/* Gives every shim this thread's last error. Needs no lock. */
void dlf_hosts_set_last_error(const char *text);
/* From now on, what is live counts as the parent's. */
void dlf_objects_after_fork(void);

/* ---- scheduler.c ---- */

/* A signal that work has yet to give. */
struct dlf_promise {
    struct dlf_span span; /* among its timeline's promises */
    struct dlf_work *work;
};

/* The queues that have work, linked by `busy`. */
const struct dlf_list *dlf_busy_queues(void);
/* These count every step that anything has taken, and the work that has ended. */
uint64_t dlf_progress(void);
uint64_t dlf_finished(void);
/* Counts a step that is no work's, so that no wait takes the pause for a deadlock. */
void dlf_note_progress(void);
/* Whether some work needs only time to move on. A host function may need more, so it is optional.
 */
bool dlf_is_advancing(bool with_host_functions);
/* Why work that has begun cannot run, or NULL if it needs only time. */
const char *dlf_obstacle_of(const struct dlf_work *work);
/* Have the next dlf_update() look at a queue that has become wanted, or at every lazy one. */
void dlf_reconsider(struct dlf_queue *queue);
void dlf_reconsider_lazy_work(void);
/* Marks all work that no caller is to run as abandoned. */
void dlf_mark_abandoned(void);
/* These give up the lock. The first returns whether any work needed its prepare(). */
bool dlf_prepare_work(void);
void dlf_run_work(struct dlf_work *work);

/* ---- dependency.c ---- */

/* Keep the promises and wants in step with work that is queued, signals, and ends. */
void dlf_dependencies_pushed(struct dlf_work *work);
void dlf_promise_kept(struct dlf_work *work, size_t signal);
void dlf_dependencies_ended(struct dlf_work *work);
/* Wants all the work that is queued. */
void dlf_want_everything(void);
/* Whether `point` has not been reached, and the program has yet to wait for it. */
bool dlf_is_unwanted(struct dlf_point point);
/* Whether only the program can bring `point` about, by a signal or by ending a hold. */
bool dlf_is_blocked(struct dlf_point point);
/* Whether what keeps `point` from being reached is the host's work on a task, a copy or a kernel.
 */
bool dlf_is_being_computed(struct dlf_point point);
/* Reports why `point` will never be reached. */
void dlf_report_deadlock(struct dlf_point point);
/* Unfinished work that uses `object`, or NULL. */
const struct dlf_work *dlf_work_using(const struct dlf_object *object);

/* ---- workers.c ---- */

/* Gives a worker the work, which is ready to run. */
void dlf_offer_work(struct dlf_work *work);
/* Takes back work that a thread which waits for `point` could do itself, or gives NULL. */
struct dlf_work *dlf_take_work_for(struct dlf_point point);
/* Whether a worker is about to take work that is ready. */
bool dlf_workers_are_coming(void);
/* Wakes the workers and waiters that can go on, and has dlf_update() called again at `alarm`. */
void dlf_wake_threads(uint64_t alarm);
/* Sleeps until `point` is reached, or `work` is ready if it is not NULL. May return early. */
void dlf_sleep_for(struct dlf_point point, const struct dlf_work *work, uint64_t deadline);
/* Sleeps for a millisecond. */
void dlf_doze(void);
/* Forgets the parent's threads. */
void dlf_workers_after_fork(void);

/* ---- tracks.c: the queues in the trace. Those that write do nothing unless tracing. ---- */

/* All that messages and the trace need of a timeline, which may be gone by then. */
struct dlf_timeline_name {
    const char *noun; /* static */
    enum dlf_kind kind;
    uint64_t number;
};

struct dlf_timeline_name dlf_name_timeline(const struct dlf_timeline *timeline);
void dlf_write_timeline_name(char *text, size_t size, struct dlf_timeline_name name);
/* Marks a race on the queue's track, with the line of the other side. */
void dlf_trace_race(struct dlf_timeline_name queue, const char *other_line);
