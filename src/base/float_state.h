/* SPDX-License-Identifier: MIT */
/*
 * A calling thread may round in another way, flush subnormals or trap, as a program built with
 * -ffast-math does. None of that may reach what we compute, and our flags may not reach it. These
 * use the registers directly, because <fenv.h> would add a library to the shim.
 */
#pragma once

#include <stdint.h>

#ifdef __aarch64__

struct dls_float_state {
    uint64_t control, status;
};

static inline void
dls_float_state_restore(const struct dls_float_state *saved)
{
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" ::"r"(saved->control), "r"(saved->status)
                     : "memory");
}

/* Sets the default state, and returns the thread's own. */
static inline struct dls_float_state
dls_float_state_reset(void)
{
    struct dls_float_state saved;

    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(saved.control), "=r"(saved.status));
    dls_float_state_restore(&(struct dls_float_state){0});
    return saved;
}

#else

struct dls_float_state {
    uint32_t sse;
    struct {
        uint32_t words[7];
    } x87;
};

static inline void
dls_float_state_restore(const struct dls_float_state *saved)
{
    __asm__ volatile("fldenv %0\n\tldmxcsr %1" ::"m"(saved->x87), "m"(saved->sse) : "memory");
}

/* Sets the default state, and returns the thread's own. */
static inline struct dls_float_state
dls_float_state_reset(void)
{
    /* Both mask every trap, and round to nearest. */
    static const uint32_t default_sse = 0x1f80;
    static const uint16_t default_x87 = 0x37f;
    struct dls_float_state saved;

    __asm__ volatile("fnstenv %0\n\tstmxcsr %1" : "=m"(saved.x87), "=m"(saved.sse));
    __asm__ volatile("fldcw %0\n\tldmxcsr %1" ::"m"(default_x87), "m"(default_sse) : "memory");
    return saved;
}

#endif
