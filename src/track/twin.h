/* SPDX-License-Identifier: MIT */
/*
 * libcudla and libdlashim are one library under two names, and a process may load both. A handle
 * that was made through one can then be used through the other, so each looks in its twin's records
 * for whatever its own lack. A static shim looks in those of either.
 *
 * Looking for the twin takes the system loader's lock, so the caller holds no record's.
 */
#pragma once

#include "record.h"

/* The first of the twin's records, or NULL. */
struct dls_record *dls_twin_records(void);
/* Whether there is a twin whose handles cannot be known, as when its checks are off. */
bool dls_twin_is_unrecorded(void);
