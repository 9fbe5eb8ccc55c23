/* The platform seam: src/linux/ and src/windows/ each implement this. Text is UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <dlashim/doctor.h>

/* From the platform's folder: the lock types, library names, and the DLS_ attributes. */
#ifdef _WIN32
#include "windows/platform_types.h"
#else
#include "linux/platform_types.h"
#endif

#define DLS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define DLS_PATH_MAX 4096
#define DLS_REASON_MAX 1024
#define DLS_NEVER UINT64_MAX

#include "library.h"

/* ---- thread.c ---- */

void dls_mutex_init(dls_mutex *mutex);
void dls_mutex_lock(dls_mutex *mutex);
bool dls_mutex_trylock(dls_mutex *mutex);
void dls_mutex_unlock(dls_mutex *mutex);

void dls_cond_init(dls_cond *cond);
/* `deadline` is on the clock of dls_now(), or DLS_NEVER. May return early. */
void dls_cond_wait(dls_cond *cond, dls_mutex *mutex, uint64_t deadline);
void dls_cond_signal(dls_cond *cond);

/* Starts a detached thread. */
bool dls_thread_start(void (*function)(void));
uint64_t dls_thread_id(void);

/* Monotonic nanoseconds. */
uint64_t dls_now(void);
void dls_sleep(uint64_t nanoseconds);

/* ---- process.c ---- */

uint64_t dls_process_id(void);
/* Any handler may be NULL. */
void dls_on_fork(void (*before)(void), void (*parent)(void), void (*child)(void));
/*
 * Runs `handler` at exit, before the destructors of the statics made so far, and while other
 * threads live. Windows has no such moment, but there the program's destructors precede any
 * library's.
 */
void dls_on_exit(void (*handler)(void));
/* Whether the environment came from someone with fewer rights: setuid, or elevated. */
bool dls_is_privileged(void);
/* Borrowed; NULL if unset or empty. */
const char *dls_getenv(const char *name);
/*
 * Binary, and not inherited by children. `mode` is 'r', 'w' or 'a'. Sets errno. With 'a', others
 * may have to wait until it is closed, and then no write is lost.
 */
FILE *dls_fopen(const char *path, char mode);
/* Makes an existing file's path absolute and resolves its links. */
bool dls_real_path(const char *path, char real[DLS_PATH_MAX]);
