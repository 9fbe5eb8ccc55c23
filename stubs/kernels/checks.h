/*
 * The checks inside a launch. A launch without them never comes here.
 *
 * Threads run one after another, so one counter, the TIME, orders all that a launch does. It moves
 * on at each synchronisation. What a thread is ordered after is kept as three FLOORS: the times
 * before which all accesses of its warp, of its block and of the whole launch count as earlier. A
 * floor covers more threads than a synchronisation may have joined. That can miss a race, and
 * cannot invent one (order.c, races.c).
 *
 * A register that was loaded from what nothing wrote has a TAINT. That is no fault, since padding
 * is copied and spare lanes compute with rubbish. It is one once it has an effect (taint.c).
 */
#pragma once

#include "machine.h"

#define PLACES_MAX (1 << 14)
#define FINDINGS_MAX 16

enum byte_state {
    BYTE_UNWRITTEN,
    BYTE_WRITTEN,
    BYTE_COMPUTED, /* from what was unwritten */
    BYTE_PENDING,  /* an asynchronous copy has yet to be waited for */
    BYTE_GAP       /* between two shared arrays */
};

enum manner {
    MANNER_PLAIN,
    MANNER_VOLATILE,
    MANNER_RELAXED,
    MANNER_ATOMIC
};

/* The last read or write of some bytes of a word. */
struct cell {
    uint32_t time; /* 0 if there has been none */
    unsigned thread : 10;
    unsigned bytes : 4;
    unsigned manner : 2;
    unsigned is_release : 1;
    unsigned is_common : 1; /* several threads wrote the one value, so no reader can tell which */
    unsigned place : 14;
};

/* The cells of a piece of global memory. A piece gets them at its first write. */
#define PIECE_WORDS 4096

struct piece {
    struct cell *writes, *reads; /* owned; each NULL until there is one */
};

struct shadow {
    bool is_written;
    bool is_searched, has_fresh; /* for the pattern of fresh memory, and with what result */
    uint64_t loads;
    size_t piece_count;
    struct piece pieces[];
};

/* An instruction that accesses memory, or the call in the program's own source that leads to one.
 */
struct source_place {
    const struct instruction *instruction; /* NULL in the first place, which stands for any */
    bool is_reported;
    /* What it was reading when it first found something unwritten. */
    enum origin {
        ORIGIN_NONE,
        ORIGIN_GLOBAL,
        ORIGIN_SHARED,
        ORIGIN_GAP,
        ORIGIN_LOCAL
    } origin;
    struct site memory;
    uint64_t offset;
};

struct taint {
    uint32_t lanes;
    uint32_t computed; /* those of the lanes whose value is no mere copy */
    uint16_t place;    /* of a load */
};

struct pending_copy {
    uint32_t thread, group, offset, size;
};

struct checks {
    uint32_t time;
    uint32_t block_start;
    uint32_t *block_starts; /* owned: the time of each block so far */
    size_t block_count;
    bool has_fenced, has_acquired; /* in this block */
    uint32_t block_floors[WARPS_MAX];
    uint32_t warp_floors[KERNELS_THREADS_MAX];
    uint32_t launch_floors[KERNELS_THREADS_MAX];

    /* These are owned, and are for shared memory. */
    struct cell *shared_writes, *shared_reads;
    uint8_t *shared_states;
    struct pending_copy *copies;
    size_t copy_count, copy_capacity;
    uint32_t groups[KERNELS_THREADS_MAX]; /* how many each thread has committed */

    uint8_t fresh_places[UINT8_MAX + 1]; /* for each byte, 1 more than its place in the pattern */
    size_t fresh_size;

    struct source_place *places; /* owned */
    uint32_t place_count;
    uint64_t findings[FINDINGS_MAX]; /* their keys */
    uint32_t finding_count;
};

/* One lane's part in a load, a store or an atomic operation. */
struct access {
    struct warp *warp;
    const struct instruction *instruction;
    const struct site *site;
    uint32_t lanes; /* all that run it */
    unsigned lane;
    uint64_t offset;  /* in the site */
    struct cell cell; /* what is recorded of it, but for the bytes */
};

/* ---- checks.c ---- */

/* Whether it is one that check_access() takes. */
static inline bool
is_plain_access(const struct instruction *instruction)
{
    return instruction->kind == KIND_EFFECT && instruction->size != 0 &&
           instruction->effect != effect_surface && instruction->effect != effect_load_part;
}

bool checks_begin(struct machine *machine);
void checks_end(struct machine *machine);
bool checks_begin_block(struct machine *machine);
/* NULL if out of memory. The other accepts NULL. */
struct shadow *shadow_new(uint64_t size);
void shadow_free(struct shadow *shadow);
/* Checks a load, a store or an atomic operation that is about to run. False if out of memory. */
bool check_access(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
/* Ends the asynchronous copies of the lanes, but for their newest groups. */
void checks_await_copies(struct warp *warp, uint32_t lanes, uint32_t groups_left);

/* ---- order.c ---- */

static inline uint32_t
time_advance(struct checks *checks)
{
    /* Past the last time everything counts as ordered, so nothing false is found. */
    checks->time += checks->time < UINT32_MAX;
    return checks->time;
}

void order_warp(struct warp *warp, uint32_t lanes);
/* The barrier is about to open. */
void order_barrier(struct machine *machine, unsigned number);

/* ---- races.c ---- */

/* These take the bytes that a store has. They return false if out of memory. */
bool race_check_shared(const struct access *access, const uint8_t *value);
bool race_check_global(const struct access *access, const uint8_t *value);

/* ---- quick.c ---- */

/*
 * Does the checks of the first lanes for which they are simple and find nothing, and returns the
 * lanes that are left. The frame has no taints.
 */
uint32_t check_quickly(const struct access *access);

/* ---- taint.c ---- */

static inline struct taint
taint_of(const struct frame *frame, uint32_t row)
{
    return frame->has_taint ? frame->taints[row / sizeof(uint32_t)] : (struct taint){0};
}

/* Gives the lanes of a row their part of `taint`. False if out of memory. */
bool taint_set(struct frame *frame, uint32_t row, uint32_t lanes, struct taint taint);
/* Follows an instruction that the lanes of a path with taints are about to run. */
void taint_follow(struct warp *warp, const struct instruction *instruction, uint32_t path_lanes);
/* Whether these bytes of global memory are proven to have the pattern of fresh memory. */
bool is_fresh_memory(const struct machine *machine, const struct site *site, uint64_t offset,
                     uint64_t size);

/* ---- findings.c ---- */

/* The number of the instruction among `places`. */
uint16_t place_number(struct machine *machine, const struct frame *frame,
                      const struct instruction *instruction);
void report_race(const struct access *access, struct cell other, bool other_writes);
void report_pending(const struct access *access);
void report_overrun(const struct access *access);

enum use {
    USE_BRANCH,
    USE_ADDRESS,
    USE_ATOMIC,
    USE_RESULT, /* It goes into a value that is stored in global memory. */
    USE_COPY
};

/* `target` is the memory that a store writes, or NULL. */
void report_unwritten(struct warp *warp, const struct instruction *instruction, unsigned lane,
                      uint16_t origin, enum use use, const struct site *target);
/* `other` is another path at the barrier, or NULL if some threads have left. */
void report_barrier(struct warp *warp, const struct path *path, const struct path *other);
