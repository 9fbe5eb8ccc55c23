/* SPDX-License-Identifier: MIT */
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
/* The same, but the program may cancel the thread here. `undo` then runs, with the mutex held. */
void dls_cond_wait_cancellable(dls_cond *cond, dls_mutex *mutex, uint64_t deadline,
                               void (*undo)(void *data), void *data);
void dls_cond_signal(dls_cond *cond);

/* Says whether the program may cancel this thread, and returns whether it could before. */
bool dls_allow_cancellation(bool allowed);

/* Starts a thread that nobody will join. */
bool dls_thread_start(void (*function)(void));
/*
 * Starts one that must be joined or detached, if it ends before the process does. To wake it does
 * not interrupt the caller.
 */
bool dls_thread_start_joinable(void (*function)(void));
dls_thread dls_thread_self(void);
void dls_thread_join(dls_thread thread);
void dls_thread_detach(dls_thread thread);
uint64_t dls_thread_id(void);

/* A buffer that is freed when this thread ends. `size` never varies. NULL if out of memory. */
char *dls_thread_buffer(size_t size);

/* Monotonic nanoseconds. */
uint64_t dls_now(void);
void dls_sleep(uint64_t nanoseconds);

/* ---- process.c ---- */

uint64_t dls_process_id(void);
/* The program's name and arguments, for people, cut to fit. */
void dls_command_line(char *text, size_t size);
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
 * Binary, and not inherited by children. `mode` is 'r', 'w' or 'a', or 'u' to read and write a file
 * that is made if need be. Sets errno. With 'a', others may have to wait until it is closed, and
 * then no write is lost.
 *
 * A file to write never takes the place of a closed standard stream, and opening it never waits for
 * a reader. With 'u' it is unbuffered, and a pipe or a terminal is refused with ESPIPE.
 */
FILE *dls_fopen(const char *path, char mode);
/* False for a folder, a pipe or a device, and for what is not there. */
bool dls_is_regular_file(const char *path);
/* Makes an existing file's path absolute and resolves its links. */
bool dls_real_path(const char *path, char real[DLS_PATH_MAX]);
/* Whether standard error is a terminal that understands colours. */
bool dls_stderr_takes_colour(void);

/* ---- sharing.c: files that several processes use at once ---- */

/* Maps a whole file, and keeps no descriptor. NULL, with errno set, on failure. */
void *dls_map_shared(const char *path, size_t *size);
void dls_unmap_shared(void *bytes, size_t size);
/* Those who share a file write it in turns. */
void dls_file_take_turn(FILE *file);
void dls_file_end_turn(FILE *file);
/* During a turn: counts the caller as a user until it closes the file. True if it is the only one.
 */
bool dls_file_join(FILE *file);
/* Cuts the file to `size` bytes. */
bool dls_file_cut(FILE *file, long size);
/*
 * Writes at once. Returns 0 or an errno value, and never raises a signal, as a write to a pipe with
 * no reader or past the process's limit would. Some of the bytes may be written though it fails.
 */
int dls_file_write(FILE *file, const char *bytes, size_t size);

/* These leave the file's position to others, and take files of any size. */
uint64_t dls_file_size(FILE *file);
bool dls_file_read_at(FILE *file, uint64_t offset, void *to, size_t size);

/* Tells files apart. It is all zeros for a descriptor that is closed. */
struct dls_file_id {
    uint64_t volume, index;
};
struct dls_file_id dls_file_identify(FILE *file);
