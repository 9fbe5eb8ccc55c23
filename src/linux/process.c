#include "base/platform.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

uint64_t
dls_process_id(void)
{
    return (uint64_t)getpid();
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
    return fopen(path, (char[]){mode, 'e', '\0'});
}

bool
dls_real_path(const char *path, char real[DLS_PATH_MAX])
{
    return realpath(path, real) != NULL;
}
