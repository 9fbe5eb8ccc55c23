/*
 * A calling thread may round in another way, flush subnormals or trap, as a program built with
 * -ffast-math does. None of that may reach a kernel, and the kernel's flags may not reach it.
 */
#pragma once

#include <fenv.h>

struct float_state {
    fenv_t environment;
    unsigned vector_control; /* MXCSR on x86-64, which MinGW's fesetenv() does not restore */
};

/* Saves the thread's state, and sets the default one. */
void float_state_reset(struct float_state *saved);
void float_state_restore(const struct float_state *saved);
