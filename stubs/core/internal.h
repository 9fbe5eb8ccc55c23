/* What the files of the core share, and the other fakes do not see. */
#pragma once

#include "scheduler.h"

struct dlf_message;

/* Takes the messages that are waiting, and delivers them. Only the first needs the lock. */
struct dlf_message *dlf_take_messages(void);
void dlf_deliver_messages(struct dlf_message *messages);
bool dlf_has_messages(void);

/* Gives every shim this thread's last error. Needs no lock. */
void dlf_hosts_set_last_error(const char *text);
/* From now on, what is live counts as the parent's. */
void dlf_objects_after_fork(void);

/* The queues that have work, linked by `next_busy`. */
struct dlf_queue *dlf_busy_queues(void);
/* Forgets the parent's threads. Returns whether they had work. */
bool dlf_sched_after_fork(void);
/* Marks all that the wanted work depends on as wanted too. Does nothing unless tasks are lazy. */
void dlf_spread_wants(void);
/* Whether only the program can bring `point` about, by a signal or by ending a hold. */
bool dlf_is_blocked(struct dlf_point point);
/* Reports why `point` will never be reached. */
void dlf_report_deadlock(struct dlf_point point);
