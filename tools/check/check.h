/* What `synth` needs of `dlashim check`. */
#pragma once

#include "command.h"

/* Gives a note if no loadable could be built from the model. `arguments` start as plans.h says. */
void check_note_obstacles(const struct arguments *arguments, const char *path, uint64_t batch);
