/*
 * Vector clocks. Work is laid out on chains, each of which is a sequence of steps in which every
 * step is ordered after the one before. A step's tick is its position on its chain. A clock holds,
 * for each chain, the last tick that is known to have passed. NULL is the clock of all zeros.
 *
 * Clocks are counted, and none changes while it is shared, so keeping one is cheap. The caller
 * holds the lock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct dlf_clock;

struct dlf_clock *dlf_clock_ref(struct dlf_clock *clock);
void dlf_clock_unref(struct dlf_clock *clock);

uint64_t dlf_clock_tick(const struct dlf_clock *clock, uint32_t chain);
/* These two replace `*clock`. Short of memory they leave it behind, and the checks stop. */
void dlf_clock_set(struct dlf_clock **clock, uint32_t chain, uint64_t tick);
/* The result may lack ticks that the program has learnt: all later work is after those anyway. */
void dlf_clock_join(struct dlf_clock **clock, struct dlf_clock *other);

/* Calls `learn` for every tick of the clock that the program may not have learnt yet. */
void dlf_clock_learn(struct dlf_clock *clock, void (*learn)(uint32_t chain, uint64_t tick));
/* Whether `learnt`, the program's clock, has all the ticks of `clock`. */
bool dlf_clock_is_learnt(struct dlf_clock *clock, const struct dlf_clock *learnt);
