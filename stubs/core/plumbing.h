/* Tells the program's own frames from those of dlashim, the system and the CUDA toolkit. */
#pragma once

#include <stdbool.h>

bool dlf_is_plumbing_module(const char *path);
/* These may lie in the program's own file: inlined, generated, or linked statically. */
bool dlf_is_plumbing_source(const char *file);
bool dlf_is_plumbing_function(const char *function);
bool dlf_is_header(const char *file);
