/* SPDX-License-Identifier: MIT */
/* Files that several processes use at once. The locks lie far past the end, and stop no reader. */
#include "wide.h"

#include <errno.h>
#include <io.h>

enum {
    TURN_BYTE,
    USERS_BYTE
};

void *
dls_map_shared(const char *path, size_t *size)
{
    const DWORD with_anyone = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    wchar_t wide[DLS_PATH_MAX];
    HANDLE file = INVALID_HANDLE_VALUE;
    void *bytes = NULL;

    if (dls_widen(path, wide))
        file = CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, with_anyone, NULL, OPEN_EXISTING, 0,
                           NULL);
    if (file == INVALID_HANDLE_VALUE) {
        errno = ENOENT;
        return NULL;
    }

    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, 0, 0, NULL);

    if (mapping) {
        bytes = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0);
        CloseHandle(mapping);
    }
    *size = GetFileSize(file, NULL);
    CloseHandle(file);
    if (!bytes)
        errno = ENOMEM;
    return bytes;
}

void
dls_unmap_shared(void *bytes, size_t size)
{
    (void)size;
    UnmapViewOfFile(bytes);
}

static HANDLE
system_handle(FILE *file)
{
    return (HANDLE)_get_osfhandle(_fileno(file));
}

static bool
lock_byte(FILE *file, DWORD flags, DWORD byte)
{
    OVERLAPPED place = {.Offset = byte, .OffsetHigh = 1U << 30};

    return LockFileEx(system_handle(file), flags, 0, 1, 0, &place);
}

static void
unlock_byte(FILE *file, DWORD byte)
{
    OVERLAPPED place = {.Offset = byte, .OffsetHigh = 1U << 30};

    UnlockFileEx(system_handle(file), 0, 1, 0, &place);
}

void
dls_file_take_turn(FILE *file)
{
    lock_byte(file, LOCKFILE_EXCLUSIVE_LOCK, TURN_BYTE);
}

void
dls_file_end_turn(FILE *file)
{
    unlock_byte(file, TURN_BYTE);
}

bool
dls_file_join(FILE *file)
{
    bool alone = lock_byte(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, USERS_BYTE);

    if (alone)
        unlock_byte(file, USERS_BYTE);
    lock_byte(file, LOCKFILE_FAIL_IMMEDIATELY, USERS_BYTE);
    return alone;
}

bool
dls_file_cut(FILE *file, long size)
{
    return _chsize(_fileno(file), size) == 0;
}

int
dls_file_write(FILE *file, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) == size && fflush(file) == 0 ? 0 : errno;
}

uint64_t
dls_file_size(FILE *file)
{
    LARGE_INTEGER size;

    return GetFileSizeEx(system_handle(file), &size) ? (uint64_t)size.QuadPart : 0;
}

bool
dls_file_read_at(FILE *file, uint64_t offset, void *to, size_t size)
{
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD length = 0;

    return size == 0 ||
           (ReadFile(system_handle(file), to, (DWORD)size, &length, &place) && length == size);
}

struct dls_file_id
dls_file_identify(FILE *file)
{
    BY_HANDLE_FILE_INFORMATION facts;

    if (!GetFileInformationByHandle(system_handle(file), &facts))
        return (struct dls_file_id){0};
    return (struct dls_file_id){facts.dwVolumeSerialNumber,
                                (uint64_t)facts.nFileIndexHigh << 32 | facts.nFileIndexLow};
}
