/* What rows.c and transfer.c share. Both are built once for each instruction set. */
#pragma once

#include "kernels_config.h"
#include "machine.h"

/* The build names the instruction set: VECTOR_NAME(load) is load_baseline or load_avx2. */
#define VECTOR_JOIN(name, set) name##_##set
#define VECTOR_EXPAND(name, set) VECTOR_JOIN(name, set)
#define VECTOR_NAME(name) VECTOR_EXPAND(name, VECTOR_SET)

/*
 * Marks a loop over lanes, none of which depends on another. Left to itself, a compiler fears that
 * rows overlap, or unrolls the loop before it thinks of vectors.
 */
#ifndef KERNELS_VECTORISED
#define INDEPENDENT
#define UNROLLED
#elif defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#define UNROLLED _Pragma("unroll 8")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#define UNROLLED _Pragma("GCC unroll 8")
#endif

#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

/* A table, since SSE2 cannot shift each lane by a count of its own. */
#define FOUR_BITS(first) 1u << (first), 2u << (first), 4u << (first), 8u << (first)
#define EACH_BIT                                                                                   \
    FOUR_BITS(0), FOUR_BITS(4), FOUR_BITS(8), FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),         \
        FOUR_BITS(24), FOUR_BITS(28)
static const uint32_t lane_bits[LANES] = {EACH_BIT};
#ifdef __AVX2__
static const uint64_t wide_lane_bits[LANES] = {EACH_BIT};
#endif

/* All ones if the lane is in the set, and otherwise zero. */
static inline uint32_t
lane_mask(uint32_t lanes, unsigned lane)
{
    if (__builtin_constant_p(lanes) && lanes == ALL_LANES)
        return UINT32_MAX;
    return 0 - (uint32_t)((lanes & lane_bits[lane]) == lane_bits[lane]);
}

static inline uint64_t
wide_lane_mask(uint32_t lanes, unsigned lane)
{
    if (__builtin_constant_p(lanes) && lanes == ALL_LANES)
        return UINT64_MAX;
#ifdef __AVX2__
    return 0 - (uint64_t)((lanes & wide_lane_bits[lane]) == wide_lane_bits[lane]);
#else
    return (uint64_t)(int32_t)lane_mask(lanes, lane); /* SSE2 cannot compare 64 bits. */
#endif
}

bool VECTOR_NAME(load)(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
bool VECTOR_NAME(store)(struct warp *warp, const struct instruction *instruction, uint32_t lanes);
