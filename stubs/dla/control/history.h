/*
 * What a process has done with each loadable, on whichever engine, and however often it was loaded.
 * The caller holds the lock.
 */
#pragma once

#include "core/core.h"
#include "totals.h"

/* What an input's bytes look like. All but the first two are guesses at a mistake. */
enum dla_look {
    DLA_LOOKS_BLANK,
    DLA_LOOKS_SOUND,
    /* A picture may be so by chance, so these count only if every task's is so. */
    DLA_LOOKS_UNSCALED,
    DLA_LOOKS_SATURATED,
    /* One picture is enough for these. */
    DLA_LOOKS_UNSIGNED,
    DLA_LOOKS_UNPADDED,
    DLA_LOOKS_PACKED,
    DLA_LOOKS_PLANAR
};

struct dla_tensor_history {
    struct dla_range range; /* since the summary was last told */

    /* Of an input. */
    enum dla_look look;    /* what all its pictures have had in common */
    unsigned pictures;     /* that have been looked at */
    struct dlf_site *site; /* where the first of them was submitted, or NULL */
    bool told_look, told_bad;
    /* Of an output: the worst level at which its clipping has been told, or 0. */
    dlashim_log_level told_clipping;
};

/* Never freed. */
struct dla_history {
    struct dla_history *next;
    uint64_t hash;  /* of the loadable's bytes */
    uint64_t tasks; /* that were submitted, apart from no-ops */
    size_t count;
    struct dla_tensor_history tensors[]; /* the inputs, then the outputs */
};

/* Finds or starts a loadable's history. NULL if out of memory. */
struct dla_history *dla_history_of(uint64_t hash, const struct loadable *loadable);
/* Gives the note on an input that looks odd. `whose` is such as "task 3's". */
void dla_tell_look(struct dla_tensor_history *input, const char *whose);
/* Gives the notes that had to wait for the last task. */
void dla_tell_lasting_looks(void);
/* Moves what the histories hold for a summary into `totals`. */
void dla_move_ranges(struct dla_totals *totals);
/* For a forked child, whose parent will tell what it has seen. */
void dla_forget_ranges(void);
void dla_reset_histories(void);
