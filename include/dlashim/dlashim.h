/* SPDX-License-Identifier: MIT */
/**
 * @file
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

#define DLASHIM_VERSION_MAJOR 2 /**< The release that these headers are from. @since 1.1 */
#define DLASHIM_VERSION_MINOR 0 /**< Its second number. @since 1.1 */
#define DLASHIM_VERSION_PATCH 0 /**< Its third number. @since 1.1 */

/**
 * Gives the release of the library.
 * @return "MAJOR.MINOR.PATCH"
 * @since 1.0
 */
const char *dlashim_version(void);

/**
 * Names a status.
 * @param status any number
 * @return a name such as "cudlaErrorInvalidParam"; never NULL
 * @since 1.0
 */
const char *dlashim_status_name(int status);

/**
 * Says what a status means.
 * @param status any number
 * @return a phrase; never NULL
 * @since 1.0
 */
const char *dlashim_status_description(int status);

/**
 * Looks for the backend if no call has yet, and prints nothing when there is none. A backend is a
 * library: cudlaDeviceGetCount() tells whether a DLA is behind it.
 * @return whether there is one; false for the backend "none"
 * @since 1.0
 */
bool dlashim_backend_available(void);

/**
 * Looks for the backend as dlashim_backend_available() does.
 * @return whether the DLA is dlashim's fake, even beneath NVIDIA's library
 * @since 1.0
 */
bool dlashim_backend_is_fake(void);

/**
 * Gives the last warning or error that a call on this thread drew, whether or not it was shown. Ask
 * straight after a call has failed: a call that succeeds leaves the text as it is.
 * @return the text, which lasts until the thread's next call; empty if there has been none
 * @since 1.1
 */
const char *dlashim_last_error(void);

/**
 * @name Messages
 * These settings may change at any time.
 * @{
 */

/** How urgent a message is. */
typedef enum dlashim_log_level {
    DLASHIM_LOG_OFF = 0,     /**< No message has this level. */
    DLASHIM_LOG_ERROR = 1,   /**< A call or a task failed. */
    DLASHIM_LOG_WARNING = 2, /**< The program has a bug. */
    DLASHIM_LOG_NOTE = 3,    /**< It is worth knowing. The default shows these too. */
    DLASHIM_LOG_INFO = 4,    /**< What was chosen. */
    DLASHIM_LOG_DEBUG = 5    /**< All that was tried. */
} dlashim_log_level;

/**
 * Takes a message. It runs on the thread that met the problem, possibly several at once, and must
 * not call dlashim or cuDLA.
 * @param data what was given with the callback
 * @param level the message's level
 * @param id its stable ID, from docs/messages.md; borrowed for the call
 * @param text one line, without control characters; borrowed for the call
 * @since 1.0
 */
typedef void (*dlashim_log_fn)(void *data, dlashim_log_level level, const char *id,
                               const char *text);

/**
 * Sends messages to a callback instead of standard error, the fakes' too.
 * @param callback the function, or NULL to send them back
 * @param data is passed to it
 * @retval cudlaSuccess on success
 * @retval cudlaErrorOutOfResources when out of memory
 * @since 1.0
 */
cudlaStatus dlashim_set_log_callback(dlashim_log_fn callback, void *data);

/**
 * Chooses which messages are shown.
 * @param level the least urgent that is
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such level
 * @since 1.0
 */
cudlaStatus dlashim_set_log_level(dlashim_log_level level);

/** @} */

/**
 * @name Loading
 * These settings override the environment. Make them from one thread, before the first call that
 * needs a backend or the CUDA driver.
 * @{
 */

/** What a misuse leads to. */
typedef enum dlashim_check_mode {
    DLASHIM_CHECK_OFF = 0,    /**< Nothing. */
    DLASHIM_CHECK_WARN = 1,   /**< A warning, and the call is passed on. */
    DLASHIM_CHECK_STRICT = 2, /**< An error, and the call is refused. */
    DLASHIM_CHECK_ABORT = 3   /**< An error, and abort(). */
} dlashim_check_mode;

/** Any function, as a resolver gives it. */
typedef void (*dlashim_function)(void);

/**
 * Finds one of the backend's functions.
 * @param data what was given with the resolver
 * @param name such as "cudlaSubmitTask"
 * @return the function, or NULL
 * @since 1.0
 */
typedef dlashim_function (*dlashim_resolver_fn)(void *data, const char *name);

/**
 * Names the backend, as the variable `DLASHIM_BACKEND` does.
 * @param path a path in UTF-8, "fake" or "none"; it is copied
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if it is NULL or empty
 * @retval cudlaErrorUnsupportedOperation if it is too late
 * @since 1.0
 */
cudlaStatus dlashim_set_backend_path(const char *path);

/**
 * Has the shim ask for each of the backend's functions, and load none itself. This wins over a
 * path.
 * @param resolver the function to ask
 * @param data is passed to it, until every thread's first call has returned
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if `resolver` is NULL
 * @retval cudlaErrorUnsupportedOperation if it is too late
 * @since 1.0
 */
cudlaStatus dlashim_set_backend_resolver(dlashim_resolver_fn resolver, void *data);

/**
 * Names the CUDA driver, as the variable `DLASHIM_CUDA_DRIVER` does.
 * @param path a path in UTF-8; it is copied
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if it is NULL or empty
 * @retval cudlaErrorUnsupportedOperation if it is too late
 * @since 1.0
 */
cudlaStatus dlashim_set_cuda_driver_path(const char *path);

/**
 * Chooses what a misuse leads to, as the variable `DLASHIM_CHECK` does.
 * @param mode the mode
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such mode
 * @retval cudlaErrorUnsupportedOperation if it is too late
 * @since 1.0
 */
cudlaStatus dlashim_set_check_mode(dlashim_check_mode mode);

/**
 * Ignores dlashim's variables, preloaded backends, and the variables that name toolkits or Python
 * environments.
 * @retval cudlaSuccess on success
 * @retval cudlaErrorUnsupportedOperation if it is too late
 * @since 1.0
 */
cudlaStatus dlashim_ignore_environment(void);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
