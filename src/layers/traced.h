/* SPDX-License-Identifier: MIT */
/* The layer that adds each cuDLA call to the timeline. */
#pragma once

#include "base/functions.h"

/* Returns the layer's functions, which pass each call on to `next`. That must never be freed. */
const struct dls_functions *dls_trace_layer(const struct dls_functions *next);
/* Adds a call that the checks refused, and that so never reached this layer. */
void dls_trace_refusal(const char *call, cudlaStatus status);
