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

/* ---- library.c ---- */

typedef void (*dls_function)(void);

/*
 * Looks at the file, then loads it. Returns DLASHIM_FATE_CHOSEN with `*library`, or why not.
 * A path without a folder names a file in the working directory: it starts no search.
 */
dlashim_fate dls_library_open(const char *path, void **library, char reason[DLS_REASON_MAX]);
/* A new reference to a library that the process has loaded under this name, or NULL. */
void *dls_library_loaded(const char *name);
/* A new reference to the first library in the global scope that exports `symbol`, or NULL. */
void *dls_library_preloaded(const char *symbol, bool after_this_one);
void dls_library_close(void *library);
/* Only what `library` itself defines, not what it inherits from its dependencies. */
dls_function dls_library_symbol(void *library, const char *name);
/* Whether `library`, or one that it is linked to, defines `name`. */
bool dls_library_reaches(void *library, const char *name);
bool dls_library_path(void *library, char path[DLS_PATH_MAX]);
/* The folder of the library or program that holds this code. */
bool dls_own_folder(char folder[DLS_PATH_MAX]);
/* Keeps this code loaded for good, since others are about to hold pointers into it. */
void dls_pin_self(void);

/* ---- folders.c ---- */

/* Returns true to stop the walk. */
typedef bool (*dls_folder_fn)(void *data, const char *folder, const char *origin);

/* Where the system's loader would look for `name`, in its order. Returns true if stopped. */
bool dls_loader_folders(const char *name, dls_folder_fn visit, void *data);

/* Where NVIDIA installs things. With a `variable`, `folder` is appended to its value. */
struct dls_place {
    const char *variable;
    const char *folder; /* may hold a `*` */
};

/* Both end with a NULL folder. Drivers are CUDA's and NvSci. */
extern const struct dls_place dls_toolkit_places[];
extern const struct dls_place dls_driver_places[];

/* Visits `root` + `folder`, or each match of it, newest version first. */
bool dls_expand_folder(const char *root, const char *folder, const char *origin,
                       dls_folder_fn visit, void *data);
