/* SPDX-License-Identifier: MIT */
/* The layer that checks a program's use of the plain API. */
#pragma once

#include "base/functions.h"

/* Returns the layer's functions, which pass each call on to `next`. That must never be freed. */
const struct dls_functions *dls_check_layer(const struct dls_functions *next);
