/* SPDX-License-Identifier: MIT */
/*
 * Showing a message, which is the last step of its route. It has been counted by now, so nothing
 * that an embedder or DLASHIM_LOG hides here can change the verdict of a run.
 */
#pragma once

#include "base/message.h"

/* Gives it to the trace, the message file, and the callback or standard error. It may abort. */
void dls_show(const struct dls_report *report);
bool dls_shows_level(dlashim_log_level level);
/* Writes it on standard error, whatever the settings. */
void dls_print_report(const struct dls_report *report);
/* Adds its first line to a file, unless `path` is NULL. */
void dls_add_to_message_file(const char *path, const struct dls_report *report);
/* Whether standard error is a terminal with colours, and NO_COLOR is not set. */
bool dls_wants_colour(void);

/* Returns false if out of memory. */
bool dls_show_through(dlashim_log_fn callback, void *data);
void dls_show_up_to(dlashim_log_level level);
