/* SPDX-License-Identifier: MIT */
/* The writer of DLASHIM_TRACE, which is a timeline in Trace Event JSON. */
#pragma once

#include "base/json.h"
#include "base/message.h"

/* Takes an errno value when the file cannot be written any more. No lock is held. */
typedef void (*dls_trace_failure_fn)(int error);

/* Opens the file, unless that has been done. Returns 0 or an errno value. */
int dls_trace_open(const char *pattern, dls_trace_failure_fn on_failure);

/* Starts an event's object, for the caller to add to. `time` is on the clock of dls_now(). */
struct dls_json dls_trace_begin(char phase, uint64_t track, uint64_t time, const char *name);
/* Closes the object, gives it to `write`, and frees it. */
void dls_trace_end(struct dls_json *event, void (*write)(const char *event));

/* These do nothing unless the file is open. */
void dls_trace_write(const char *event);
void dls_trace_message(const struct dls_report *report);
