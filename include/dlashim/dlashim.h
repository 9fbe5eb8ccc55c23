/* SPDX-License-Identifier: MIT */
/*
 * Ask about the backend, and set the shim up from an embedding program.
 * Strings that these functions return belong to the library and last as long as the process.
 */
#ifndef DLASHIM_DLASHIM_H
#define DLASHIM_DLASHIM_H

#include <stdbool.h>
#include <stdint.h>

#include <cudla.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release that these headers are from. Since 1.1. */
#define DLASHIM_VERSION_MAJOR 1
#define DLASHIM_VERSION_MINOR 1
#define DLASHIM_VERSION_PATCH 0

/* The release of the library, as "MAJOR.MINOR.PATCH". */
const char *dlashim_version(void);

/* These take any number and never return NULL. */
const char *dlashim_status_name(int status);
const char *dlashim_status_description(int status);

/*
 * These two look for the backend if no call has yet, and print nothing when there is none.
 * A backend is a library: cudlaDeviceGetCount() tells whether a DLA is behind it.
 */
bool dlashim_backend_available(void);
bool dlashim_backend_is_fake(void);

/*
 * The text of the last warning or error that a call on this thread drew, whether or not it was
 * shown. Ask straight after a call has failed: a call that succeeds leaves the text as it is.
 * It is empty if there has been none, and lasts until the thread's next call. Since 1.1.
 */
const char *dlashim_last_error(void);

/* ---- Messages. These settings may change at any time. ---- */

typedef enum dlashim_log_level {
    DLASHIM_LOG_OFF = 0,
    DLASHIM_LOG_ERROR = 1,
    DLASHIM_LOG_WARNING = 2,
    DLASHIM_LOG_NOTE = 3, /* the default */
    DLASHIM_LOG_INFO = 4,
    DLASHIM_LOG_DEBUG = 5
} dlashim_log_level;

/*
 * Runs on the thread that met the problem, possibly several at once, and must not call dlashim or
 * cuDLA. `text` is one line, without control characters. Both strings are borrowed for the call.
 */
typedef void (*dlashim_log_fn)(void *data, dlashim_log_level level, const char *id,
                               const char *text);

/* Sends messages to `callback` instead of standard error; NULL sends them back. */
cudlaStatus dlashim_set_log_callback(dlashim_log_fn callback, void *data);
cudlaStatus dlashim_set_log_level(dlashim_log_level level);

/*
 * ---- Loading. These settings override the environment. Make them from one thread, before the
 * first call that needs a backend: afterwards they return cudlaErrorUnsupportedOperation. ----
 */

typedef enum dlashim_check_mode {
    DLASHIM_CHECK_OFF = 0,
    DLASHIM_CHECK_WARN = 1,   /* report, and pass the call on */
    DLASHIM_CHECK_STRICT = 2, /* report, and refuse the call */
    DLASHIM_CHECK_ABORT = 3   /* report, and abort() */
} dlashim_check_mode;

typedef void (*dlashim_function)(void);
/* Returns the function called `name`, such as "cudlaSubmitTask", or NULL. */
typedef dlashim_function (*dlashim_resolver_fn)(void *data, const char *name);

/* Takes what DLASHIM_BACKEND takes: a path in UTF-8, "fake" or "none". The text is copied. */
cudlaStatus dlashim_set_backend_path(const char *path);
/* Wins over a path. `data` is borrowed until the first call has returned. */
cudlaStatus dlashim_set_backend_resolver(dlashim_resolver_fn resolver, void *data);
cudlaStatus dlashim_set_cuda_driver_path(const char *path);
cudlaStatus dlashim_set_check_mode(dlashim_check_mode mode);
/* Ignores DLASHIM_*, preloaded backends, and variables that name toolkits or environments. */
cudlaStatus dlashim_ignore_environment(void);

#ifdef __cplusplus
}
#endif

#endif
