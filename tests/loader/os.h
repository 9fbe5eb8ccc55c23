/* What the loader's tests need from the system. Paths are UTF-8. */
#pragma once

#include "base/platform.h"

extern const char os_program_suffix[], os_library_suffix[];
/* The file names of the shim under its own name, and of the library that all fakes need. */
extern const char os_dlashim_name[], os_fake_core_name[];
/* Where a CUDA toolkit keeps its libraries. */
extern const char os_toolkit_folder[];

/* ---- For the suites ---- */

void os_make_folder(const char *path);
void os_remove(const char *path); /* a file, or a folder with all that it holds */
void os_make_executable(const char *path);
/* Edits a library's header to say that it is 32-bit, or else for the other 64-bit processor. */
void os_make_foreign(void *library, bool narrow);

struct os_variable {
    char name[64], value[DLS_PATH_MAX]; /* an empty value removes the variable */
};

/*
 * Runs `program` in `folder`, with words split at spaces, and both of its streams in the file
 * `output`. Returns its exit status, which is not 0 if it crashed or hung.
 */
int os_run(const char *program, const char *words, const char *folder, const char *output,
           const struct os_variable *variables, size_t count);

/* Append a line for each of a library's exports, or for each library that it needs. */
void os_list_exports(const char *path, char *list, size_t size);
void os_list_needs(const char *path, char *list, size_t size);
bool os_is_c_library(const char *name);
/* False under Wine, which fills a missing import with a stub that aborts. */
bool os_checks_imports(void);

/* ---- For the probe and the fixtures ---- */

/* What a call to `name` from a library reaches when the drop-in is loaded. */
dls_function os_shim_function(const char *name);
/* What an interposer passes its calls on to. */
dls_function os_next_function(const char *name);
unsigned os_thread_count(void);
