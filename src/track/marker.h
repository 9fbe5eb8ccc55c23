/* SPDX-License-Identifier: MIT */
/* The marker by which the end of one pending task is seen. pending.h tells what markers are. */
#pragma once

#include "pending.h"
#include "scope.h"
#include "semaphore.h"

enum dls_marker_state {
    DLS_MARKER_PENDING,
    DLS_MARKER_PASSED,
    DLS_MARKER_FAILED /* It cannot be asked, as when its CUDA context has failed. */
};

bool dls_marker_create_event(const struct dls_record *record, struct dls_pending *pending);
void dls_marker_destroy(struct dls_pending *pending);

/* Returns false if the task could not be followed. */
static inline bool
dls_marker_prepare(const struct dls_record *record, struct dls_pending *pending)
{
    return !record->hybrid || pending->event || dls_marker_create_event(record, pending);
}

/* The caller is in a hidden scope. */
enum dls_marker_state dls_marker_poll(const struct dls_record *record,
                                      const struct dls_pending *pending);

/*
 * Waits for an owned task as the program itself would, without the record's lock. A negative
 * timeout is endless.
 */
enum dls_marker_state dls_marker_wait(struct dls_record *record, const struct dls_pending *pending,
                                      int64_t timeout_us);
/* Lets a lazy fake finish an owned task, though the program is told nothing. */
void dls_marker_want(const struct dls_record *record, const struct dls_pending *pending);
/* Makes later work on `stream` wait for an owned hybrid task. Returns CUDA's result. */
int dls_marker_hold_stream(const struct dls_record *record, void *stream,
                           const struct dls_pending *pending);
