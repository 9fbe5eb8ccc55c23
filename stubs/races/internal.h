/*
 * The race checks judge by order, and never by what happened to run first.
 *
 * Work is CLEARED once nothing more is needed from the program for it to run: it has been
 * submitted, and so has all that it waits for, with no fence of the CPU's or host function still in
 * the way. From that moment a board could run it at any time, so that is when it is judged. It
 * becomes a STEP, with a vector clock of the steps that are ordered before it (order.c, clock.c).
 *
 * The program LEARNS that a step has ended from a wait that succeeds. All its threads count as one.
 * Whatever clears a step is an act of the program's, so each new step is ordered after all that the
 * program has learnt. What has been learnt can therefore be forgotten, which keeps memory flat.
 *
 * Until then each of a step's accesses is a PAST ACCESS in the HISTORY of its block (accesses.c). A
 * new access races with the past ones that overlap it and are not in its clock (hazard.c). The CPU
 * races with them all, so the layer that sees the CPU is told of each (watcher.h).
 *
 * A kernel knows its bytes only once it has run, and is OPEN until then. It is judged when it ends,
 * against earlier and later steps alike, so past accesses linger for as long as an open step needs
 * them.
 *
 * The caller holds the lock.
 */
#pragma once

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "core/internal.h"
#include "cpu_access.h"
#include "deque.h"
#include "fresh.h"
#include "pages.h"
#include "races.h"
#include "watcher.h"

/* An access with so many races is neither judged further nor kept, or they would cost their square.
 */
#define DLF_MOST_RACES 64

struct dlf_step {
    unsigned refs;
    struct dlf_site *site;            /* where it was submitted, or NULL */
    struct dlf_past_access *declared; /* owned, until it is cleared */
    struct dlf_deque uses;            /* likewise: the objects that it uses, borrowed */
    bool late;                        /* it declares its accesses once it has run */
    bool captured;                    /* its site is in a graph's capture */
    bool ended;
    bool has_raced; /* so what it has read is a matter of luck */

    /* reach.c's. They hold their blocks until the work is freed. */
    struct dlf_deque suspects, registered;
    bool is_touching;

    /* For messages. */
    const char *noun; /* static */
    uint64_t number;
    struct dlf_timeline_name queue;
    uint64_t submission; /* its work's serial */

    /* Set when it is cleared. */
    uint64_t serial; /* its place among all steps, in order of clearing; from 1 */
    uint32_t chain;
    uint64_t tick;
    struct dlf_clock *clock; /* held; it has the step's own tick */
    uint64_t barriers;       /* how many had been cleared: see sharing.c */

    /* While it is open. */
    struct dlf_link open;
    struct dlf_clock *learnt; /* held: the program's clock when it was cleared */
};

/*
 * One access by a step, or a task's use of an object. When a loop repeats an access, each time
 * after the last, one past access stands for them all: whatever races with an earlier one, and
 * comes later, races with the last too.
 */
struct dlf_past_access {
    struct dlf_access access;
    struct dlf_object *object;    /* borrowed: the history goes with it */
    struct dlf_step *step;        /* held */
    struct dlf_deque earlier;     /* held steps that it stood for, which an open step may need */
    struct dlf_past_access *next; /* among a step's `declared` */

    struct dlf_span bytes; /* in `*history_set` */
    struct dlf_span **history_set;
    struct dlf_span time; /* by its tick among its chain's; once learnt, among those that linger */
    bool learnt;

    /* The watcher's, for protecting pages. */
    enum {
        DLF_GUARDS_NOTHING,
        DLF_GUARDS_PAGES, /* those that it wholly covers */
        DLF_GUARDS_BLOCK  /* it has too many runs for that, so its block is in doubt */
    } guards;
    struct dlf_link lifted; /* it has been reported, and protects nothing until `lifter` calls */
    const void *lifter;
    /* The watcher's, for its checksum. */
    struct dlf_span summed_bytes; /* among its history's `summed`, while `summed` is in a list */
    struct dlf_link summed;
    bool has_sum, was_changed;
    uint64_t sum;
    struct dlf_site *noticed; /* where the program was when the change was found */

    char name[];
};

/* What the checks remember about an object. */
struct dlf_access_history {
    struct dlf_span *reads, *writes; /* past accesses, of a block */
    struct dlf_span *summed;         /* the watcher's: those of the reads that have a checksum */
    struct dlf_span *early;          /* of a block: see early.c */
    struct dlf_span *uses;           /* past accesses */
    struct dlf_deque moments;        /* of a timeline: see history.c */
};

static inline bool
dlf_mode_writes(enum dlf_mode mode)
{
    return mode == DLF_WRITE || mode == DLF_ATOMIC_WRITE || mode == DLF_SYSTEM_WRITE;
}

static inline bool
dlf_mode_is_atomic(enum dlf_mode mode)
{
    return mode != DLF_READ && mode != DLF_WRITE;
}

/* ---- races.c ---- */

/* Whether new work is to be judged, and whether the CPU's accesses are too. */
bool dlf_judging(void);
bool dlf_watching(void);
/* Zeroed. On failure it says so, and the checks stop: with a gap they would raise false alarms. */
void *dlf_races_allocate(size_t size);
/* NULL if out of memory. */
struct dlf_access_history *dlf_access_history_of(struct dlf_object *object);

/* ---- shape.c ---- */

/* Gives the access's bytes that come first at or after `from`. False if there are none. */
bool dlf_next_run(const struct dlf_access *access, uint64_t from, struct dlf_bytes *run);
/* Gives the first bytes that both touch. False if there are none. */
bool dlf_first_overlap(const struct dlf_access *one, const struct dlf_access *other,
                       struct dlf_bytes *run);
bool dlf_same_bytes(const struct dlf_access *one, const struct dlf_access *other);
/* The part of `run` that lies in pages which hold no other byte that the CPU may touch. */
struct dlf_bytes dlf_whole_pages(const struct dlf_block *block, struct dlf_bytes run);
/* Whether the page that has the byte at `offset` is among the access's whole ones. */
bool dlf_covers_page(const struct dlf_access *access, uint64_t offset);

/* ---- order.c ---- */

/* The work's step, which is made on first need. NULL if the work is not to be judged. */
struct dlf_step *dlf_step_of(struct dlf_work *work);
struct dlf_step *dlf_step_ref(struct dlf_step *step);
void dlf_step_unref(struct dlf_step *step);
bool dlf_step_is_learnt(const struct dlf_step *step);
/* The chain's last tick that is ordered before `later`, which is being cleared now or is open. */
uint64_t dlf_chain_before(uint32_t chain, const struct dlf_step *later);
/* Its last tick that the program has learnt of, and its last that has ended. */
uint64_t dlf_chain_learnt(uint32_t chain);
uint64_t dlf_chain_ended(uint32_t chain);
/* Whether there is a step in both clocks that the program has yet to learn of. */
bool dlf_clocks_share_news(const struct dlf_clock *one, const struct dlf_clock *other);

/* The serials of the oldest and newest open steps, or else UINT64_MAX and 0. */
uint64_t dlf_oldest_open(void);
uint64_t dlf_newest_open(void);
uint64_t dlf_last_serial(void);
/* The past accesses of a chain that the program has yet to learn of. The address does not last. */
struct dlf_span **dlf_chain_accesses(uint32_t chain);

/* Counts all work that has been cleared as waited for. */
void dlf_learn_everything(void);

/* ---- history.c: the clocks of a timeline's values ---- */

struct dlf_moment {
    uint64_t value;          /* it holds from this value on */
    struct dlf_clock *clock; /* held */
    uint32_t chain;          /* that of a late step in the clock, which a waiter might continue */
};

/* Notes that `moment.value`, the timeline's newest, implies `moment.clock`, which is borrowed. */
void dlf_history_add(struct dlf_timeline *timeline, struct dlf_moment moment,
                     const struct dlf_clock *learnt);
/* Its clock is borrowed, and is NULL if `point` implies nothing that is still to be learnt. */
struct dlf_moment dlf_history_at(struct dlf_point point);
void dlf_history_free(struct dlf_deque *history);

/* ---- accesses.c ---- */

/* Judges the accesses that `step` has declared, and past accesses them. */
void dlf_accesses_enter(struct dlf_step *step);
/* The program has learnt of a chain up to `tick`. */
void dlf_accesses_learnt(uint32_t chain, uint64_t tick);
/* Drops the past accesses that no open step needs any more. */
void dlf_accesses_sweep(void);
/* For one that is in no history. */
void dlf_past_access_free(struct dlf_past_access *past);
/* For an object that is being destroyed. */
void dlf_access_history_free(struct dlf_access_history *history);
/* One of the past access's steps that is neither before nor after `step`, or NULL. */
struct dlf_step *dlf_find_unordered(const struct dlf_past_access *past,
                                    const struct dlf_step *step);

/* ---- hazard.c: finding what is wrong with an access. It reports and changes nothing. ---- */

struct dlf_hazard {
    const struct dlf_past_access *past; /* borrowed; NULL if there is no hazard */
    struct dlf_step *step;              /* borrowed: the one of its steps that is in the way */
    struct dlf_bytes bytes;             /* the first that both sides touch */
};

/* `access` belongs to `step`, which is being judged now. */
struct dlf_hazard dlf_find_hazard(const struct dlf_access *access, const struct dlf_step *step,
                                  const struct dlf_past_access *past);
/* Whether the CPU would race with the past access, if it came to the same bytes. */
bool dlf_cpu_conflicts(enum dlf_cpu_kind kind, const struct dlf_past_access *past);
/* Whether any access by the CPU could. */
bool dlf_cpu_may_conflict(const struct dlf_past_access *past);
/* `access` gives only the CPU's bytes. */
struct dlf_hazard dlf_find_cpu_hazard(const struct dlf_access *access, enum dlf_cpu_kind kind,
                                      bool is_by_page, const struct dlf_past_access *past);

/* ---- early.c ---- */

void dlf_early_add(struct dlf_block *block, struct dlf_bytes bytes, struct dlf_cpu_access *cpu);
/* Reports the early accesses that race with this one, which is an open step's. */
void dlf_early_judge(const struct dlf_past_access *entering);
/* Drops those that no open step needs any more. */
void dlf_early_sweep(void);
void dlf_early_free(struct dlf_span **set);
bool dlf_has_early_accesses(void);

/* ---- reach.c ---- */

void dlf_reach_add(struct dlf_step *step, const struct dlf_access *access);
/* `change` is 1 when the step opens, and -1 when it has run. */
void dlf_reach_suspect(const struct dlf_step *step, int change);
/* Says whether the step's work is touching its memory now. `step` may be NULL. */
void dlf_reach_touch(struct dlf_step *step, bool is_touching);
void dlf_reach_free(struct dlf_step *step);

/* ---- arena.c ---- */

/* Room for one block, between closed pages. It remembers its last block until it is used again. */
struct dlf_slot {
    struct dlf_arena *arena;
    struct dlf_block *block; /* borrowed; NULL once that has been destroyed */
    uint8_t *bytes;          /* the block's; NULL if never used */
    uint8_t *pages;          /* the start of the page that `bytes` is in */
    size_t size;
    bool on_device, released;
    bool is_lost; /* this process was forked, and got zeros in place of a copy */
    bool dirty;   /* the program has written where it should not have */
    struct dlf_site *site, *release_site;
    struct dlf_link free;
    struct dlf_link lifted; /* as in a past access */
    const void *lifter;
};

/* Gives the block its bytes. Returns NULL, or a static reason why not. */
const char *dlf_slot_take(struct dlf_block *block, uint64_t alignment);
void dlf_slot_give_back(struct dlf_slot *slot);
/* Its addresses in the program's view, with the closed pages on both sides. */
struct dlf_bytes dlf_slot_extent(const struct dlf_slot *slot);
/* Those of its whole arena. */
struct dlf_bytes dlf_arena_extent(const struct dlf_slot *slot);
/* NULL if the address is in no arena. Needs no lock. */
struct dlf_slot *dlf_slot_at(uintptr_t address);
void dlf_arenas_before_fork(void);
void dlf_arenas_in_parent(void);
void dlf_arenas_in_child(void);
/* Whether the step is a parent process's, and so used the parent's copy of the memory. */
bool dlf_step_is_inherited(const struct dlf_step *step);

/* ---- fresh.c ---- */

void dlf_fresh_begin(struct dlf_block *block);
void dlf_fresh_end(struct dlf_block *block);

/* ---- managed.c. These accept any block, and any work that has a step. ---- */

/* The work's step has just been cleared. */
void dlf_managed_clear(struct dlf_work *work);
/* The program has learnt of more. */
void dlf_managed_learnt(void);
/* These two report an access that the block's attachment does not allow. */
bool dlf_managed_forbids(const struct dlf_block *block, struct dlf_cpu_access *cpu);
void dlf_managed_judge(const struct dlf_past_access *entering);
void dlf_managed_end(struct dlf_block *block);

/* ---- cache.c ---- */

/*
 * Reports the CPU's read of stale `bytes` in a block that has a cache. It widens those to bytes for
 * which the answer would be the same.
 */
bool dlf_cache_forbids(struct dlf_block *block, struct dlf_bytes *bytes,
                       struct dlf_cpu_access *cpu);
/* These three accept any block. The first reports work that meets bytes which were not flushed. */
void dlf_cache_judge(const struct dlf_past_access *entering);
void dlf_cache_outdate(const struct dlf_past_access *learnt);
void dlf_cache_end(struct dlf_block *block);

/* ---- sharing.c. These accept any block, and any work that has a step. ---- */

void dlf_sharing_begin(struct dlf_block *block);
void dlf_sharing_clear(struct dlf_work *work);
void dlf_sharing_judge(const struct dlf_past_access *entering);
void dlf_sharing_end(struct dlf_block *block);

/* ---- report_rules.c ---- */

void dlf_report_busy(const struct dlf_block *block, const struct dlf_step *kernel,
                     struct dlf_cpu_access *cpu);
/* `stream` is the one that the memory is attached to, or NULL for the host. */
void dlf_report_unattached(const struct dlf_past_access *past,
                           const struct dlf_timeline_name *stream);
void dlf_report_unflushed_write(const struct dlf_past_access *past, uint64_t offset);
void dlf_report_stale_read(const struct dlf_block *block, uint64_t offset,
                           const struct dlf_step *writer, struct dlf_site *site);
void dlf_report_no_barrier(const struct dlf_block *block, const struct dlf_step *writer,
                           const struct dlf_step *reader);

/* ---- report.c ---- */

/* `entering` is the access that the hazard was found for. */
void dlf_report_race(const struct dlf_past_access *entering, const struct dlf_hazard *hazard);
void dlf_report_cpu_race(const struct dlf_hazard *hazard, enum dlf_cpu_kind kind,
                         struct dlf_site *site);
void dlf_report_change(const struct dlf_past_access *past);
/* For `address`, which is in device memory, in memory that has been freed, or outside a block. */
void dlf_report_stray(const struct dlf_slot *slot, struct dlf_cpu_access *cpu, uintptr_t address);
/* For an access to a slot that is lost. */
void dlf_report_lost(const struct dlf_slot *slot, struct dlf_cpu_access *cpu);
/* Warns once, for each `reason`, that a limit keeps the CPU from being watched. */
void dlf_report_limit(const char *reason);
/* `bytes` are counted from the block's end. */
void dlf_report_overrun(const struct dlf_block *block, struct dlf_bytes bytes);
/* The CPU wrote the byte that lies `distance` before the block. */
void dlf_report_underrun(const struct dlf_block *block, size_t distance);
/* Returns whether to refuse the release. */
bool dlf_report_release(const struct dlf_step *task, const char *noun);
void dlf_forget_reports(void);
