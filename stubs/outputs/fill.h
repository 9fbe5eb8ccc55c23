/* The outputs of a module that no model, files or callback serve. */
#pragma once

#include <stdbool.h>

#include <dlashim/fake.h>

/* Writes zeros, or with `echo` repeats input 0 through every output. Needs no lock. */
void outputs_fill(const dlashim_fake_task *facts, bool echo);
