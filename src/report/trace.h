/* DLASHIM_TRACE: a timeline in Trace Event JSON. */
#pragma once

#include "base/functions.h"
#include "base/hook.h"

/* Opens the file if one is asked for. Returns whether to trace. */
bool dls_trace_start(void);

/* These record each call and pass it on to the loaded backend. */
extern const struct dls_functions dls_traced_functions;

/* These do nothing unless tracing. */
void dls_trace_message(dlashim_log_level level, const char *id, const char *text);
void dls_trace_refusal(const char *call, cudlaStatus status);
void dls_trace_task(const struct dls_task_span *span);
