/* What rows.c and transfer.c share. Both are built once for each instruction set. */
#pragma once

#include "machine.h"

/* The build names the instruction set: VECTOR_NAME(load) is load_baseline or load_avx2. */
#define VECTOR_JOIN(name, set) name##_##set
#define VECTOR_EXPAND(name, set) VECTOR_JOIN(name, set)
#define VECTOR_NAME(name) VECTOR_EXPAND(name, VECTOR_SET)

/*
 * A loop over all lanes, none of which depends on another. Left to itself, a compiler fears that
 * rows overlap, or unrolls the loop before it thinks of vectors.
 */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define FOR_EACH_LANE(lane) INDEPENDENT for (unsigned lane = 0; lane < LANES; lane++)

#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* A table, since SSE2 cannot shift each lane by a count of its own. */
#define FOUR_BITS(first) 1u << (first), 2u << (first), 4u << (first), 8u << (first)
static const uint32_t lane_bits[LANES] = {
    FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
    FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28),
};

/* All ones if the lane is in the set, and otherwise zero. */
static inline uint32_t
lane_mask(uint32_t lanes, unsigned lane)
{
    return 0 - (uint32_t)((lanes & lane_bits[lane]) != 0);
}

bool VECTOR_NAME(load)(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool VECTOR_NAME(store)(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
