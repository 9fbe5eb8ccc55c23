/* The shim's messages: filtered, then printed or handed to the embedder. */
#pragma once

#include "base/message.h"
#include "base/text.h"

void dls_log(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
void dls_log_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
    DLS_PRINTF(3, 4);
/* Logs an error, and returns `status` for the caller to pass on. */
cudlaStatus dls_fail(cudlaStatus status, enum dls_message id, const char *format, ...)
    DLS_PRINTF(3, 4);
cudlaStatus dls_out_of_memory(const char *call);
/* Takes a finished message, such as one of the fake's. */
void dls_log_deliver(dlashim_log_level level, const char *id, const char *text);
bool dls_log_shows(dlashim_log_level level);
/* At exit the embedder's callback may be gone, so nothing is said to it then. */
bool dls_may_note_leaks_at_exit(void);
