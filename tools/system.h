/* The command's own platform seam: tools/linux/ and tools/windows/ each implement this. */
#pragma once

#include <stdatomic.h>

#include "base/platform.h"

/* The platform's entry point calls this, with arguments in UTF-8. */
int tool_main(int count, char **arguments);

/* ---- files.c. Functions that return an int give 0 or an errno value. ---- */

/* Afterwards `path` holds either all of the bytes or what it held before. */
int system_write_file(const char *path, const void *bytes, size_t size);
/* Makes an empty file beside `path`, under a new name, that only its owner may read. Linux only. */
int system_make_draft(const char *path, char draft[DLS_PATH_MAX]);
/* From now on, only their owner may read new files and folders. */
void system_keep_files_private(void);
/* Makes one folder. It may be there already. */
int system_make_folder(const char *path);
/*
 * Makes a folder among the temporary files, whose last name is new and cannot be guessed. Other
 * users cannot list it or its parent, but whoever is told the path can use it.
 */
int system_make_temporary(char path[DLS_PATH_MAX]);
/* Removes such a folder, with what lies directly in it. */
void system_remove_temporary(const char *path);
/* Makes a file that every user may read and write, since a program may drop its privileges. */
int system_make_shared_file(const char *path, const void *bytes, size_t size);
/* The file need not exist. */
bool system_absolute_path(const char *path, char absolute[DLS_PATH_MAX]);
bool system_is_terminal(FILE *stream);

/* ---- program.c ---- */

enum {
    STATUS_OWN_FAILURE = 125, /* as with env and timeout */
    STATUS_CANNOT_START = 126,
    STATUS_NOT_FOUND = 127
};

/* Where our libraries are. Either of the last two is NULL if it is to stay out of the way. */
struct system_folders {
    const char *shim, *fakes, *cuda;
};

struct system_outcome {
    int status;
    int signal;           /* that ended the program, or 0 */
    bool was_interrupted; /* this process was sent a signal for it */
};

bool system_set_variable(const char *name, const char *value);
/* Whether system_prefer_libraries() must have a temporary folder. */
bool system_needs_temporary(const struct system_folders *folders);
/* Sets the variables by which programs started from now on get our libraries. */
bool system_prefer_libraries(const struct system_folders *folders, const char *temporary,
                             char reason[DLS_REASON_MAX]);
/* The file that would be started for `name`. */
bool system_find_program(const char *name, char path[DLS_PATH_MAX]);
/*
 * Runs a program to its end. Unless `must_return`, it may take this process's place. False if it
 * could not be started; the status is then a shell's.
 */
bool system_run(char **arguments, bool must_return, struct system_outcome *outcome,
                char reason[DLS_REASON_MAX]);
/* The same, but once `*stop` is set it ends the program and all that it started, with status 0. */
bool system_run_until(char **arguments, const atomic_bool *stop, struct system_outcome *outcome,
                      char reason[DLS_REASON_MAX]);
/* Ends this process by the program's signal, if it had one. Otherwise returns its status. */
int system_end_like(struct system_outcome outcome);
