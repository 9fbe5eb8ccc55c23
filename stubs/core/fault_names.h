/* The names that `fail=` takes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of a function's name without a suffix such as _v2. */
size_t dlf_unversioned_length(const char *name);
bool dlf_can_fail(const char *what);
bool dlf_is_cuda_function(const char *what);
/* Takes any number but 0, or the name of a status of the library that `what` is in. */
bool dlf_parse_status(const char *what, const char *text, int *status);
