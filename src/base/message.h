/* The form of a message, and its IDs. The fakes share this. docs/messages.md explains each ID. */
#pragma once

#include <stdio.h>

#include <dlashim/dlashim.h>

#define DLS_MESSAGE_MAX 2048

/* Loading */
#define MSG_BACKEND "backend"
#define MSG_BAD_OPTION "bad-option"
#define MSG_CANDIDATE "candidate"
#define MSG_FORKED "forked"
#define MSG_IGNORED_VARIABLE "ignored-variable"
#define MSG_MISSING_FUNCTION "missing-function"
#define MSG_NO_BACKEND "no-backend"
#define MSG_NO_CUDA "no-cuda"
#define MSG_NO_NVSCI "no-nvsci"

/* Checks */
#define MSG_BUFFER_TOO_SMALL "buffer-too-small"
#define MSG_DEAD_HANDLE "dead-handle"
#define MSG_FOREIGN_POINTER "foreign-pointer"
#define MSG_LEAK "leak"
#define MSG_MISALIGNED "misaligned"
#define MSG_READ_ONLY_OUTPUT "read-only-output"
#define MSG_RELEASE_IN_FLIGHT "release-in-flight"
#define MSG_SKIP_LOCK "skip-lock"
#define MSG_STALE_POINTER "stale-pointer"
#define MSG_UNKNOWN_POINTER "unknown-pointer"
#define MSG_UNTRACKED "untracked"
#define MSG_WRONG_COUNT "wrong-count"

/* Refusals */
#define MSG_BAD_ARGUMENT "bad-argument"
#define MSG_BAD_LOADABLE "bad-loadable"
#define MSG_CALL_FAILED "call-failed"
#define MSG_FILE_ERROR "file-error"
#define MSG_LIMIT "limit"
#define MSG_OUT_OF_MEMORY "out-of-memory"
#define MSG_OUT_OF_RANGE "out-of-range"
#define MSG_WRONG_MODE "wrong-mode"

/* Read values of DLASHIM_LOG and DLASHIM_CHECK. NULL means warn. So does a bad one, with false. */
bool dls_parse_check_mode(const char *text, dlashim_check_mode *mode);
bool dls_parse_log_level(const char *text, dlashim_log_level *level);
const char *dls_level_name(dlashim_log_level level);
/* Adds a note or worse to the file at `path`, the value of DLASHIM_MESSAGE_FILE, unless NULL. */
void dls_file_message(const char *path, dlashim_log_level level, const char *id, const char *text);
/* Writes one line. `text` is escaped already. */
void dls_print_message(FILE *to, dlashim_log_level level, const char *id, const char *text);
