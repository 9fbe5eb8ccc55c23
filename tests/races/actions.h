/* The actions of a random program. Each is done on the fakes, and is added to the graph. */
#pragma once

#include "kernel.h"

#define STREAMS 14 /* the legacy stream, a blocking one, and then non-blocking ones */
#define EVENTS 3
#define FENCES 3
#define SHARED_BUFFERS 2 /* the first of the buffers; the others are device memory */
#define BUFFERS 4
#define BUFFER_PAGES 2
#define BUFFER_GRAINS (BUFFER_PAGES * PAGE / GRAIN)
#define ACTIONS_MAX 24

enum action_kind {
    COPY,
    FILL_ROWS,
    KERNEL,
    HYBRID_TASK,
    STANDALONE_TASK,
    CPU_READ,
    CPU_WRITE,
    RECORD_EVENT,
    STREAM_WAITS_FOR_EVENT,
    STREAM_SIGNALS_FENCE,
    STREAM_WAITS_FOR_FENCE,
    PROMISE_FENCE,
    KEEP_PROMISE,
    LAUNCH_HOST_FUNCTION,
    END_HOST_FUNCTION,
    SYNCHRONISE_STREAM,
    SYNCHRONISE_EVENT,
    POLL_EVENT,
    WAIT_FOR_FENCE,
    ACTION_KINDS
};

/* Each kind uses the members that it needs. */
struct action {
    enum action_kind kind;
    unsigned stream, event, engine;
    unsigned fence, other_fence;
    unsigned buffer, other_buffer;
    unsigned grain, other_grain; /* where it starts in each */
    unsigned length;             /* in grains; cut short at a buffer's end */
    unsigned choices;            /* random bits */
};

/* An access that an action has made. */
struct access {
    int node;
    size_t action; /* its index in the program */
    enum action_kind kind;
    unsigned buffer;
    uint64_t grains;
    bool writes, is_atomic;
    bool is_exact; /* It is the CPU's, and is seen as instrumented code's is. */
};

/* Makes the streams, buffers and so on, and starts the graph. */
void actions_begin(void);
/* Does action number `index`, from a source line of its own, unless it would hang. */
void actions_do(const struct action *action, size_t index);
/* Opens every gate, and waits for all the work. */
void actions_end(void);

/* The line of actions.c from which an action number is done. */
int actions_line(size_t index);
const struct access *actions_accesses(size_t *count);

/* Whether an access to `grains` takes in all of the page that holds the CPU's `grain`. */
static inline bool
covers_page(uint64_t grains, uint64_t grain)
{
    const uint64_t page = (1U << PAGE / GRAIN) - 1;
    uint64_t mask = page << (unsigned)__builtin_ctzll(grain) / (PAGE / GRAIN) * (PAGE / GRAIN);

    return (grains & mask) == mask;
}
