/*
 * The race checks, as the rest of the fakes see them. access.h has the calls by which work says
 * what it touches, and internal.h explains how it is judged. The caller holds the lock.
 */
#pragma once

#include "access.h"
#include "core/scheduler.h"
#include "core/site.h"

/* dlf_push_wait(), but it queues nothing if the wait would neither delay nor order anything. */
bool dlf_order_after(struct dlf_queue *queue, struct dlf_point point);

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
/* Whether the program knows that all the work in `clock` has ended. */
bool dlf_has_learnt(struct dlf_clock *clock);
/* Clears `*clock`, and teaches the program nothing. */
void dlf_drop_clock(struct dlf_clock **clock);

/* How a managed block is attached. */
enum dlf_attachment {
    DLF_ATTACHED_GLOBALLY,
    DLF_ATTACHED_TO_HOST,
    DLF_ATTACHED_TO_STREAM
};

/* Makes a new block managed memory. It starts with the `usual` attachment. */
void dlf_block_manage(struct dlf_block *block, enum dlf_attachment usual);
/* Queues a change of attachment. The stream that it may name is `queue`. False if out of memory. */
bool dlf_push_attachment(struct dlf_queue *queue, struct dlf_block *block,
                         enum dlf_attachment kind);
/* For a stream that is being destroyed: what is attached to it gets its usual attachment back. */
void dlf_detach_from(struct dlf_queue *queue);

/* From now on the CPU caches this new block, if its accesses are watched. */
void dlf_block_add_cache(struct dlf_block *block);
/* Makes the CPU's cache and the memory agree in these bytes. It accepts any block. */
void dlf_block_flush(struct dlf_block *block, struct dlf_bytes bytes);
/* Queues what makes CUDA coherent with an NvSciBuf's other users. False if out of memory. */
bool dlf_push_barrier(struct dlf_queue *queue);

/* Reports a task's input that has values which nothing wrote. `name` is its tensor's. */
void dlf_report_unwritten(const struct dlf_work *task, const struct dlf_block *block,
                          const char *name, const char *problem, bool is_certain);
/* Says once, for each `reason`, that the CPU is not watched, because of a choice of the user's. */
void dlf_report_unwatched(const char *reason);

/* If the program has freed the memory at `address`, gives the line that did so, borrowed. */
const char *dlf_line_of_release(uintptr_t address);
/* Whether it has. This looks up no line. */
bool dlf_is_released(uintptr_t address);

/* Counts all work that has been cleared as waited for, and forgets what has been reported. */
void dlf_races_reset(void);
/* Only forgets what has been reported. It takes the lock itself. */
void dlf_report_afresh(void);
