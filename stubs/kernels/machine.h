/*
 * The state of one launch.
 *
 * Blocks run one after another in rising order, so a run repeats exactly. The warps of a block
 * take turns, each until it must wait. The lanes of a warp that are at the same instruction of the
 * same call form a path, and run together.
 */
#pragma once

#include <assert.h>

#include "code.h"

#define WARPS_MAX (KERNELS_THREADS_MAX / LANES)
#define BARRIER_COUNT 16

/* What a kernel gets where nothing has been written, so that counting on zeros goes visibly wrong.
 */
#define POISON_BYTE 0xcd
#define POISON_WORD UINT32_C(0xcdcdcdcd)

/* Takes the lowest lane out of a set that is not empty. */
static inline unsigned
lanes_take(uint32_t *lanes)
{
    unsigned lane = (unsigned)__builtin_ctz(*lanes);

    *lanes &= *lanes - 1;
    return lane;
}

static inline unsigned
lanes_first(uint32_t lanes)
{
    return (unsigned)__builtin_ctz(lanes);
}

/* The lowest and highest byte that one source line touched in a footprint. */
struct span {
    struct span *next;
    uint64_t begin;
    uint64_t end;
    const struct source_file *source; /* only compared; the module may be gone */
    uint32_t line;
    char file[];
};

struct footprint {
    struct kernels_footprint facts; /* stays first */
    struct span *spans;             /* owned */

    /* Owned, while the launch runs: a bit for each byte, from `base` rounded down to 64. */
    struct scratch *scratch;
    /* Owned, afterwards: the same bits in chunks, of which only those that have any are kept. */
    uint64_t first_chunk;
    uint32_t *places; /* for each chunk from the first on, where it is in `chunks` */
    struct chunk *chunks;
};

/* An allocation that the launch has met. */
struct region {
    struct kernels_allocation allocation;
    struct footprint *footprints[KERNELS_ACCESS_COUNT]; /* owned until the host takes them */
    struct shadow *shadow; /* owned; NULL unless the launch is checked */
};

/* The memory that an instruction last touched, and will very likely touch next. All is borrowed. */
struct site {
    uint64_t base;
    uint64_t size;
    uint8_t *bytes;
    uint32_t lane_stride; /* for local memory, where each lane has bytes of its own */
    uint8_t *marks;       /* NULL if nothing is recorded */
    struct span *span;

    /* These are for a checked launch. */
    struct shadow *shadow; /* of global memory */
    uint8_t *states;       /* of shared or local memory: an enum byte_state for each byte */
};

/* One call of a function, by some lanes of a warp. */
struct frame {
    uint8_t *rows;  /* inside this frame's own allocation */
    uint8_t *local; /* likewise: each lane's bytes in turn */
    const struct function *function;
    struct site *sites; /* borrowed from the function's pool */
    uint32_t lanes;     /* those that have not returned */
    uint32_t depth;
    uint32_t local_base; /* the local address of its first byte */
    struct frame *caller;
    const struct instruction *call; /* in the caller */
    struct frame *next_free;
    struct frame *next_made;

    /* These are for a checked launch. */
    uint8_t *local_states; /* inside the allocation too, and laid out like `local` */
    struct taint *taints;  /* owned, or NULL: one for each four bytes of `rows` */
    bool has_taint;
};

/* A frame is used again once it is free, which saves filling in its constants. */
struct pool {
    struct frame *free;
    struct site *sites; /* owned */
    uint16_t *places;   /* owned: for a checked launch, the place of each site, or 0 */
};

enum path_state {
    PATH_READY,
    PATH_PARKED,     /* it seems to be spinning, so others go first */
    PATH_AT_BARRIER, /* these two stand at the instruction that they wait in */
    PATH_AT_COLLECTIVE
};

struct path {
    struct frame *frame;
    const struct instruction *at;
    uint32_t lanes;
    uint8_t state;
    uint8_t barrier;
};

struct warp {
    struct machine *machine;
    struct frame *frame; /* of the running path */
    uint32_t number;
    uint32_t lanes; /* those that have not exited */
    uint32_t path_count;
    uint32_t turns; /* backward branches left before it looks up from a loop */
    bool started;
    bool polled; /* it has read memory in a way that could be a wait */
    uint32_t thread[3][LANES];
    struct path paths[LANES];
};

struct barrier {
    uint32_t lanes[WARPS_MAX]; /* those that have arrived */
    uint32_t warps;            /* a bit for each warp that has wholly arrived */
    uint32_t expected;         /* how many warps, or 0 for all that are left */
    uint32_t trues;            /* for a reduction */
    uint32_t falses;
};

struct machine {
    struct kernels_kernel *kernel;
    const struct kernels_launch *launch;
    struct kernels_result *result;

    uint8_t *parameters; /* owned: a copy, which unlike the launch's is aligned */

    uint64_t steps;       /* warp instructions in the whole launch */
    uint64_t block_start; /* `steps` when this block began */
    uint64_t next_check;
    uint64_t idle_time; /* what sleeping has added to the clock */

    uint32_t block[3];
    struct warp *warps; /* owned */
    uint32_t warp_count;
    uint32_t live_warps; /* a bit for each */
    uint32_t busy_barriers;
    struct barrier barriers[BARRIER_COUNT];
    uint8_t *shared;     /* owned */
    uint32_t shared_end; /* the address after the last byte */

    struct pool *pools;   /* owned: one for each of the module's functions */
    struct frame *frames; /* owned: all that were made */
    size_t frame_bytes;
    struct region *regions; /* owned: sorted by address */
    size_t region_count;
    size_t region_capacity;

    struct checks *checks;   /* owned; NULL unless the launch is checked */
    uint64_t texture_handle; /* of the last that was used, or 0 */
    struct kernels_texture texture;
};

static inline uint32_t *
narrow_row(const struct frame *frame, uint32_t offset)
{
    return (uint32_t *)(frame->rows + offset);
}

static inline uint64_t *
wide_row(const struct frame *frame, uint32_t offset)
{
    return (uint64_t *)(frame->rows + offset);
}

static inline uint64_t
operand_read(const struct frame *frame, const struct instruction *instruction, unsigned operand,
             unsigned lane)
{
    if (instruction->wide >> operand & 1)
        return wide_row(frame, instruction->from[operand])[lane];
    return narrow_row(frame, instruction->from[operand])[lane];
}

static inline uint64_t
operand_address(const struct frame *frame, const struct instruction *instruction, unsigned lane)
{
    uint64_t address = operand_read(frame, instruction, 0, lane) + instruction->offset;

    return instruction->wide & 1 ? address : (uint32_t)address;
}

static inline void
result_write(const struct frame *frame, const struct instruction *instruction, unsigned lane,
             uint64_t value)
{
    if (instruction->flags & FLAG_WIDE_RESULT)
        wide_row(frame, instruction->to[0])[lane] = value;
    else
        narrow_row(frame, instruction->to[0])[lane] = (uint32_t)value;
}

static inline void
predicate_write(const struct frame *frame, uint32_t offset, uint32_t lanes, uint32_t value)
{
    uint32_t *predicate = narrow_row(frame, offset);

    *predicate = (*predicate & ~lanes) | (value & lanes);
}

/* ---- launch.c ---- */

bool launch_check(struct kernels_kernel *kernel, const struct kernels_launch *launch,
                  struct kernels_result *result);
bool launch_run(struct kernels_kernel *kernel, const struct kernels_launch *launch,
                struct kernels_result *result);
/* Records a fault of one lane of the running path. Returns false. */
bool warp_fault(struct warp *warp, const struct instruction *instruction, unsigned lane,
                enum kernels_status status, const char *format, ...) DLS_PRINTF(5, 6);
/* The instruction, or else the nearest call that led to it, which is in the program's own source.
 */
const struct instruction *own_instruction(const struct frame *frame,
                                          const struct instruction *instruction);
/* Tells the host of progress, and applies the step limit. `path` is about to run. */
bool warp_check_progress(struct warp *warp, const struct path *path);

/* ---- warp.c ---- */

/* Runs until no lane can go on, or other warps deserve a turn. Sets `*ran` if any lane ran. */
bool warp_run(struct warp *warp, bool *ran);

static inline struct path *
path_add(struct warp *warp, struct frame *frame, const struct instruction *at, uint32_t lanes,
         enum path_state state)
{
    assert(lanes != 0 && warp->path_count < LANES);

    struct path *path = &warp->paths[warp->path_count++];

    path->frame = frame;
    path->at = at;
    path->lanes = lanes;
    path->state = (uint8_t)state;
    return path;
}

/* Moves the last path into its place. */
void path_remove(struct warp *warp, struct path *path);

/* ---- frames.c ---- */

bool warp_start(struct warp *warp);
/* These take lanes of the running path, and add whatever path they go on in. */
bool frame_call(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
void frame_return(struct warp *warp, uint32_t lanes);
void frame_exit(struct warp *warp, uint32_t lanes);
void frames_free(struct machine *machine);

/* ---- barriers.c ---- */

enum barrier_variant {
    BARRIER_SYNC,
    BARRIER_ARRIVE,
    BARRIER_COUNT_TRUE,
    BARRIER_ALL,
    BARRIER_ANY
};

/* The operands are the barrier's number, the count of threads or 0, and a predicate. */
bool barrier_arrive(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
/* Lanes that have exited no longer hold any barrier up. */
void barriers_note_exit(struct warp *warp);

/* ---- collectives.c ---- */

enum collective {
    COLLECTIVE_SYNC,
    COLLECTIVE_SHUFFLE_UP,
    COLLECTIVE_SHUFFLE_DOWN,
    COLLECTIVE_SHUFFLE_XOR,
    COLLECTIVE_SHUFFLE_INDEX,
    COLLECTIVE_VOTE_ALL,
    COLLECTIVE_VOTE_ANY,
    COLLECTIVE_VOTE_UNIFORM,
    COLLECTIVE_VOTE_BALLOT,
    COLLECTIVE_MATCH_ANY,
    COLLECTIVE_MATCH_ALL,
    COLLECTIVE_REDUCE /* plus an enum atomic */
};

/* The mask of members is this operand. to[0] is a value, and to[1] a predicate; either may be 0. */
#define MEMBERS_OPERAND 3

/* Does the operation and returns true, if all of its members are among `lanes`. */
bool collective_try(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
/* Makes the lanes wait for the other members. Returns false on a fault. */
bool collective_wait(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
/* Finishes each operation whose members have all arrived or exited. */
void collectives_release(struct warp *warp);

/* ---- addresses.c ---- */

/*
 * Points `site` at the memory that holds an address of the instruction's state space. Returns
 * false, and records nothing, if there is none that the instruction may use.
 */
bool site_find(struct warp *warp, const struct instruction *instruction, uint64_t address,
               struct site *site);
/* Checks and records one lane's access. Returns its bytes, or NULL after a fault. */
uint8_t *site_reach(struct warp *warp, const struct instruction *instruction, unsigned lane,
                    uint64_t address, struct site *site);

/* ---- footprints.c ---- */

/* Gives the site the marks and the span of the region's footprint for this instruction. */
bool footprint_attach(struct region *region, const struct instruction *instruction,
                      struct site *site);
/* Gives each footprint of the region to the host, or frees it if it is empty. False if out of
 * memory. */
bool footprints_hand_over(struct region *region, const struct kernels_host *host);
size_t footprint_runs(const struct kernels_footprint *facts, uint64_t from,
                      struct kernels_run *runs, size_t capacity);
bool footprint_source(const struct kernels_footprint *facts, uint64_t offset, const char **file,
                      uint32_t *line);
void footprint_free(struct kernels_footprint *facts);

static inline void
span_widen(struct span *span, uint64_t begin, uint64_t end)
{
    if (begin < span->begin)
        span->begin = begin;
    if (end > span->end)
        span->end = end;
}

/* Marks are counted from an aligned address, so that an aligned access has aligned marks. */
static inline uint64_t
marks_skew(uint64_t base)
{
    return base % 64;
}

/* `offset` is from the site's base. */
static inline void
marks_set(const struct site *site, uint64_t offset, uint64_t size)
{
    uint64_t *words = (uint64_t *)site->marks;
    uint64_t first = offset + marks_skew(site->base);
    uint64_t last = first + size - 1;
    uint64_t mask = UINT64_MAX << first % 64;

    for (uint64_t word = first / 64; word < last / 64; word++) {
        words[word] |= mask;
        mask = UINT64_MAX;
    }
    words[last / 64] |= mask & UINT64_MAX >> (63 - last % 64);
}

/* Records that a range of bytes was touched. */
static inline void
site_mark(const struct site *site, uint64_t offset, uint64_t size)
{
    marks_set(site, offset, size);
    span_widen(site->span, offset, offset + size);
}

/* ---- effects.c ---- */

enum atomic {
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_INC,
    ATOMIC_DEC,
    ATOMIC_EXCHANGE,
    ATOMIC_COMPARE_AND_SWAP
};

enum special {
    SPECIAL_THREAD, /* plus the dimension */
    SPECIAL_BLOCK = SPECIAL_THREAD + 3,
    SPECIAL_WARP = SPECIAL_BLOCK + 3,
    SPECIAL_ACTIVE_LANES,
    SPECIAL_CLOCK
};

/* What memory holds after the operation; `c` is only for a swap. */
uint64_t atomic_apply(enum atomic operation, enum type type, uint64_t old, uint64_t b, uint64_t c);
bool effect_atomic(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool effect_load_part(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool effect_special(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool effect_fence(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool effect_sleep(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
/* These end a group of asynchronous copies, and wait until from[0] groups are left. */
bool effect_commit(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool effect_await(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool effect_trap(struct warp *warp, const struct instruction *instruction, uint32_t lanes);

/* ---- textures.c: from[0] is the object, and from[1] has x in its low half and y in its high ----
 */

enum boundary {
    BOUNDARY_TRAP,
    BOUNDARY_CLAMP,
    BOUNDARY_ZERO
};

/* `source_type` is that of the coordinates, and `variant` says whether there are two. */
bool effect_sample(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
/* `variant` is the boundary. A store's values start at from[2], and go `offset` bytes after x. */
bool effect_surface(struct warp *warp, const struct instruction *instruction, uint32_t lanes);

/* ---- system_calls.c ---- */

bool system_call(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
