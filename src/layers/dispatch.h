/* SPDX-License-Identifier: MIT */
/* The chain of layers between the exports and the backend. */
#pragma once

#include "loader/backend.h"

/* The chain from below the checks: the trace if it is on, and then the backend. Never freed. */
const struct dls_functions *dls_unchecked_functions(const struct dls_backend *backend);
