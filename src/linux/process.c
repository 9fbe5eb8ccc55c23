/* SPDX-License-Identifier: MIT */
#include "base/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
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

/* Closes the descriptor, keeps errno, and returns -1. */
static int
close_after_failure(int descriptor)
{
    int error = errno;

    close(descriptor);
    errno = error;
    return -1;
}

static int
open_to_write(const char *path, int flags)
{
    int descriptor = open(path, flags | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);

    if (descriptor >= 0 && descriptor <= STDERR_FILENO) {
        int standard = descriptor;

        descriptor = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close_after_failure(standard);
    }
    if (descriptor < 0)
        return -1;
    /* Only the opening must not wait. A reader that is slow should lose nothing. */
    fcntl(descriptor, F_SETFL, flags & O_APPEND);
    if (flags & O_RDWR && lseek(descriptor, 0, SEEK_CUR) < 0)
        return close_after_failure(descriptor);
    return descriptor;
}

FILE *
dls_fopen(const char *path, char mode)
{
    if (mode == 'r')
        return fopen(path, "re");

    int flags = mode == 'a' ? O_WRONLY | O_APPEND : O_WRONLY | O_TRUNC;
    int descriptor = open_to_write(path, mode == 'u' ? O_RDWR : flags);

    if (descriptor < 0)
        return NULL;

    FILE *file = fdopen(descriptor, mode == 'u' ? "r+" : (char[]){mode, '\0'});

    if (!file)
        close_after_failure(descriptor);
    else if (mode == 'u')
        setvbuf(file, NULL, _IONBF, 0);
    return file;
}

bool
dls_is_regular_file(const char *path)
{
    struct stat facts;

    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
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
