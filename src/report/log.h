/* SPDX-License-Identifier: MIT */
/*
 * The route of the shim's messages: the policy rules on each, it is counted, and then it is shown.
 */
#pragma once

#include "base/hook.h"
#include "base/text.h"
#include "policy.h"

/* Says something at its usual level, or at another. */
void dls_log(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
void dls_log_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
    DLS_PRINTF(3, 4);
/* Asks the fake, as `locate` of struct dls_hook does. The caller frees the result. May give NULL.
 */
struct dls_origin *dls_locate(cudlaDevHandle device);
/* Notes what was left on a handle. `origin` is borrowed, and may be NULL. */
void dls_log_leak(const struct dls_origin *origin, bool at_exit, const char *text);
/*
 * Reports a misuse in `call`, which could go ahead, and returns whether to refuse it. Until
 * dls_end_explanation(), the fake says no more about this thread's call.
 */
bool dls_misuse_refuses(const char *call, enum dls_message id, const char *text);
void dls_end_explanation(void);

/* These explain why a call fails, and return its status, which is the table's unless one is given.
 */
cudlaStatus dls_refuse(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
cudlaStatus dls_fail(cudlaStatus status, enum dls_message id, const char *format, ...)
    DLS_PRINTF(3, 4);
cudlaStatus dls_out_of_memory(const char *call);

/* Until these are called, the checks are off and no fake counts the messages. */
void dls_log_set_check_mode(dlashim_check_mode mode);
void dls_log_count_with(const struct dls_hook *hook);

/* This thread's text for dlashim_last_error(). The result is borrowed, and never NULL. */
void dls_set_last_error(const char *text);
const char *dls_last_error(void);
