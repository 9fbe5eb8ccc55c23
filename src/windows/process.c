/* SPDX-License-Identifier: MIT */
#include "wide.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A variable's value in UTF-8. Callers borrow these, so they are kept, once each. */
struct value {
    struct value *next;
    char text[];
};

static struct value *values;
static dls_mutex values_lock = DLS_MUTEX_INIT;

uint64_t
dls_process_id(void)
{
    return GetCurrentProcessId();
}

void
dls_command_line(char *text, size_t size)
{
    char whole[DLS_PATH_MAX];

    snprintf(text, size, "%s", dls_narrow(GetCommandLineW(), whole) ? whole : GetCommandLineA());
}

void
dls_on_exit(void (*handler)(void))
{
    (void)handler;
}

void
dls_on_fork(void (*before)(void), void (*parent)(void), void (*child)(void))
{
    /* Windows has no fork. */
    (void)before, (void)parent, (void)child;
}

/* Raised by UAC, that is. An account that is always administrator crosses no boundary. */
bool
dls_token_is_elevated(HANDLE token)
{
    TOKEN_ELEVATION_TYPE type;
    DWORD size;

    return !GetTokenInformation(token, TokenElevationType, &type, sizeof(type), &size) ||
           type == TokenElevationTypeFull;
}

bool
dls_is_privileged(void)
{
    HANDLE token;

    /* Wine calls every process elevated, though each has just its user's rights. */
    if (GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version"))
        return false;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return true;
    bool elevated = dls_token_is_elevated(token);
    CloseHandle(token);
    return elevated;
}

static const char *
keep(const wchar_t *wide)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    struct value *value = malloc(sizeof(*value) + (size_t)size), *known;

    if (!value)
        return NULL;
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, value->text, size, NULL, NULL);
    dls_mutex_lock(&values_lock);
    for (known = values; known && strcmp(known->text, value->text) != 0; known = known->next)
        continue;
    if (known) {
        free(value);
    } else {
        value->next = values;
        known = values = value;
    }
    dls_mutex_unlock(&values_lock);
    return known->text;
}

const char *
dls_getenv(const char *name)
{
    wchar_t wide_name[DLS_PATH_MAX];
    DWORD size = dls_widen(name, wide_name) ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = size > 1 ? calloc(size, sizeof(*wide)) : NULL;
    const char *text = NULL;

    if (wide && GetEnvironmentVariableW(wide_name, wide, size) == size - 1)
        text = keep(wide);
    free(wide);
    return text;
}

/* Takes over the descriptor, and returns a copy that is not a standard stream's, or -1. */
static int
move_past_standard_streams(int descriptor)
{
    if (descriptor < 0 || descriptor > 2)
        return descriptor;

    int copy = move_past_standard_streams(_dup(descriptor));

    _close(descriptor);
    if (copy >= 0)
        SetHandleInformation((HANDLE)_get_osfhandle(copy), HANDLE_FLAG_INHERIT, 0);
    return copy;
}

static FILE *
open_to_write(const wchar_t *path, int flags, const char *mode)
{
    int descriptor = move_past_standard_streams(
        _wopen(path, flags | _O_CREAT | _O_BINARY | _O_NOINHERIT, _S_IREAD | _S_IWRITE));
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, mode);

    if (descriptor >= 0 && !file)
        _close(descriptor);
    return file;
}

static FILE *
open_for_update(const wchar_t *path)
{
    FILE *file = open_to_write(path, _O_RDWR, "r+b");

    if (!file)
        return NULL;
    if (GetFileType((HANDLE)_get_osfhandle(_fileno(file))) == FILE_TYPE_PIPE) {
        fclose(file);
        errno = ESPIPE;
        return NULL;
    }
    setvbuf(file, NULL, _IONBF, 0);
    return file;
}

FILE *
dls_fopen(const char *path, char mode)
{
    wchar_t wide[DLS_PATH_MAX];

    if (!dls_widen(path, wide)) {
        errno = EINVAL;
        return NULL;
    }

    if (mode == 'r')
        return _wfopen(wide, L"rbN");
    if (mode == 'w')
        return open_to_write(wide, _O_WRONLY | _O_TRUNC, "wb");
    if (mode == 'u')
        return open_for_update(wide);

    FILE *file = open_to_write(wide, _O_WRONLY | _O_APPEND, "ab");

    /* The C runtime appends by a seek and a write, so two writers could overwrite each other. */
    if (file)
        dls_file_take_turn(file);
    return file;
}

bool
dls_is_regular_file(const char *path)
{
    wchar_t wide[DLS_PATH_MAX];
    struct _stat64 facts;

    return dls_widen(path, wide) && _wstat64(wide, &facts) == 0 &&
           (facts.st_mode & _S_IFMT) == _S_IFREG;
}

bool
dls_real_path(const char *path, char real[DLS_PATH_MAX])
{
    wchar_t wide[DLS_PATH_MAX], full[DLS_PATH_MAX];

    return dls_widen(path, wide) && dls_fits(GetFullPathNameW(wide, DLS_PATH_MAX, full, NULL)) &&
           GetFileAttributesW(full) != INVALID_FILE_ATTRIBUTES && dls_narrow(full, real);
}

bool
dls_stderr_takes_colour(void)
{
    DWORD mode;

    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) &&
           mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}
