/* SPDX-License-Identifier: MIT */
/* The platform seam's part that loads libraries, and knows where they are. platform.h includes it.
 */
#pragma once

#include "platform.h"

/* ---- library.c ---- */

typedef void (*dls_function)(void);

/*
 * Looks at the file, then loads it. Returns DLASHIM_FATE_CHOSEN with `*library`, or why not.
 * A path without a folder names a file in the working directory: it starts no search.
 */
dlashim_fate dls_library_open(const char *path, void **library, char reason[DLS_REASON_MAX]);
/*
 * Lets the system's loader choose the file for a bare name. Returns as dls_library_open() does, and
 * DLASHIM_FATE_ABSENT also where the loader cannot safely be asked.
 */
dlashim_fate dls_library_open_by_name(const char *name, void **library,
                                      char reason[DLS_REASON_MAX]);
/* A new reference to the Nth library, from 0, that the process has loaded under this name, or NULL.
 */
void *dls_library_loaded_nth(const char *name, size_t index);

static inline void *
dls_library_loaded(const char *name)
{
    return dls_library_loaded_nth(name, 0);
}

/* A new reference to the first library in the global scope that exports `symbol`, or NULL. */
void *dls_library_preloaded(const char *symbol, bool after_this_one);
void dls_library_close(void *library);
/* Only what `library` itself defines, not what it inherits from its dependencies. */
dls_function dls_library_symbol(void *library, const char *name);
/* Whether `library`, or one that it is linked to, defines `name`. */
bool dls_library_reaches(void *library, const char *name);
bool dls_library_path(void *library, char path[DLS_PATH_MAX]);
/* The file of the library that holds `address`. False if that is the program itself. */
bool dls_library_holding(uintptr_t address, char path[DLS_PATH_MAX]);
/* The folder of the library or program that holds this code. */
bool dls_own_folder(char folder[DLS_PATH_MAX]);
/* Keeps this code loaded for good, since others are about to hold pointers into it. */
void dls_pin_self(void);

/* ---- folders.c ---- */

/* Returns true to stop the walk. */
typedef bool (*dls_folder_fn)(void *data, const char *folder, const char *origin);

/*
 * Where the system's loader would look for `name`, in its order: first the folders that come with
 * the program, and then the machine's. Each returns true if stopped.
 */
bool dls_program_folders(const char *name, dls_folder_fn visit, void *data);
bool dls_machine_folders(dls_folder_fn visit, void *data);

static inline bool
dls_loader_folders(const char *name, dls_folder_fn visit, void *data)
{
    return dls_program_folders(name, visit, data) || dls_machine_folders(visit, data);
}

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
