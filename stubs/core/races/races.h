/*
 * The race checks, as the rest of the fakes see them. access.h has the calls by which work says
 * what it touches, and internal.h explains how it is judged. The caller holds the lock.
 */
#pragma once

#include "access.h"
#include "core/scheduler.h"

/* ---- For the fakes ---- */

/* Says, before dlf_push(), that the program must not release `object` until it has waited. */
void dlf_declare_use(struct dlf_work *work, void *object);
/*
 * Reports the release of `object`, which `noun` names, if a task uses it that the program has not
 * waited for. Returns whether to refuse the call.
 */
bool dlf_refuses_release(const void *object, const char *noun);

/*
 * These are for tasks that used `object` and have ended. The first says that the program knows
 * that. The second lets the object be released though it does not. Both accept NULL.
 */
void dlf_learn_ended_uses(void *object);
void dlf_excuse_ended_uses(void *object);

/* The program has found, other than by dlf_wait(), that `point` has been reached. */
void dlf_learn(struct dlf_point point);
/* Adds to `*clock` that `work` has ended, for a later dlf_learn_clock(). */
void dlf_note_end(struct dlf_clock **clock, const struct dlf_work *work);
/* The program has found that all the work in `*clock` has ended. Clears it. */
void dlf_learn_clock(struct dlf_clock **clock);
/* Clears `*clock`, and teaches the program nothing. */
void dlf_drop_clock(struct dlf_clock **clock);

/* Counts the pages of `within` that the CPU has touched as written. It asks the system. */
void dlf_find_cpu_writes(struct dlf_block *block, struct dlf_bytes within);
/* Gives the first bytes within `within` that nothing has written. False if there are none. */
bool dlf_next_unwritten(struct dlf_block *block, struct dlf_bytes within, struct dlf_bytes *run);
/* Notes that a task's input has values that nothing wrote. `name` is its tensor's. */
void dlf_report_unwritten(const struct dlf_work *task, const struct dlf_block *block,
                          const char *name, const char *problem);
/* Says once, for each `reason`, which is static, that the CPU's accesses are not watched. */
void dlf_report_unwatched(const char *reason);

/* If the program has freed the memory at `address`, gives the line that did so, borrowed. */
const char *dlf_line_of_release(uintptr_t address);
/* Whether it has. This looks up no line. */
bool dlf_is_released(uintptr_t address);

/* Where the program is now, for dlf_thread()->captured_at. NULL if the checks are off. */
struct dlf_site *dlf_capture_site(void);
/* Writes the file and line at which the program made this thread's present call. */
bool dlf_describe_caller(char *text, size_t size);
/* The file and line at which the program submitted `work`, borrowed; NULL if they are unknown. */
const char *dlf_line_of_work(const struct dlf_work *work);

/* ---- For the scheduler ---- */

void dlf_order_pushed(struct dlf_work *work);
void dlf_order_begins(struct dlf_work *work);
void dlf_order_runs(struct dlf_work *work);
void dlf_order_has_run(struct dlf_work *work);
/* Before any timeline shows it. */
void dlf_order_ends(struct dlf_work *work);
void dlf_order_free(struct dlf_work *work);
/* The CPU is about to add 1. */
void dlf_order_signalled(struct dlf_timeline *timeline);
/* Whether a wait for `point`, which has been reached, would order nothing new. */
bool dlf_order_is_learnt(struct dlf_point point);

/* ---- For the rest of the core ---- */

/* Around each of the program's calls. The second may give up the lock. */
void dlf_races_enter(void);
void dlf_races_leave(void);
/* Counts all work that has been cleared as waited for. */
void dlf_learn_everything(void);
/* The same, and forgets what has been reported. */
void dlf_races_reset(void);
/* Only forgets what has been reported. It takes the lock itself. */
void dlf_report_afresh(void);
/* Reports the writes of the CPU's that only a checksum or a pattern shows. */
void dlf_races_look_back(void);
void dlf_races_at_exit(void);
/* For an object that is being destroyed. */
void dlf_ledger_free(struct dlf_ledger *ledger);

void dlf_races_before_fork(void);
void dlf_races_in_parent(void);
/* Returns false if the child could not be given its own copy of the fakes' memory. */
bool dlf_races_in_child(void);
