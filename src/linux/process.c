/* SPDX-License-Identifier: MIT */
#include "base/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

uint64_t
dls_process_id(void)
{
    return (uint64_t)getpid();
}

void
dls_command_line(char *text, size_t size)
{
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size);

    if (file >= 0)
        close(file);
    if (length <= 0) {
        snprintf(text, size, "%s", program_invocation_name);
        return;
    }
    for (ssize_t i = 0; i < length; i++)
        if (text[i] == '\0')
            text[i] = ' ';
    text[length - 1] = '\0';
}

void
dls_on_fork(void (*before)(void), void (*parent)(void), void (*child)(void))
{
    pthread_atfork(before, parent, child);
}

void
dls_on_exit(void (*handler)(void))
{
    atexit(handler);
}

bool
dls_is_privileged(void)
{
    return getauxval(AT_SECURE) != 0;
}

const char *
dls_getenv(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

FILE *
dls_fopen(const char *path, char mode)
{
    if (mode != 'u')
        return fopen(path, (char[]){mode, 'e', '\0'});

    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r+");

    if (descriptor >= 0 && !file)
        close(descriptor);
    return file;
}

bool
dls_real_path(const char *path, char real[DLS_PATH_MAX])
{
    return realpath(path, real) != NULL;
}

bool
dls_stderr_takes_colour(void)
{
    const char *terminal = dls_getenv("TERM");

    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}
