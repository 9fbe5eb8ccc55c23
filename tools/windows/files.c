#include "system.h"

#include <direct.h>
#include <errno.h>
#include <inttypes.h>
#include <io.h>

#include "base/text.h"
#include "windows/wide.h"

int
system_write_file(const char *path, const void *bytes, size_t size)
{
    wchar_t wide[DLS_PATH_MAX], wide_draft[DLS_PATH_MAX];
    char draft[DLS_PATH_MAX];

    if (!dls_format(draft, sizeof(draft), "%s.dlashim-%" PRIu64, path, dls_process_id()) ||
        !dls_widen(path, wide) || !dls_widen(draft, wide_draft))
        return EINVAL;

    FILE *file = dls_fopen(draft, 'w');

    if (!file)
        return errno;

    int error = fwrite(bytes, 1, size, file) == size ? 0 : ENOSPC;

    if (fclose(file) != 0)
        error = ENOSPC;
    if (!error && !MoveFileExW(wide_draft, wide, MOVEFILE_REPLACE_EXISTING))
        error = EACCES;
    if (error)
        DeleteFileW(wide_draft);
    return error;
}

/* New files take the permissions of their folder. */
void
system_keep_files_private(void)
{
}

int
system_make_folder(const char *path)
{
    wchar_t wide[DLS_PATH_MAX];

    if (!dls_widen(path, wide))
        return EINVAL;
    return _wmkdir(wide) == 0 || errno == EEXIST ? 0 : errno;
}

/* Each user has a temporary folder of their own here. */
int
system_make_temporary(char path[DLS_PATH_MAX])
{
    wchar_t folder[DLS_PATH_MAX];

    if (!dls_fits(GetTempPathW(DLS_PATH_MAX, folder)) || !dls_narrow(folder, path) ||
        !dls_append(path, DLS_PATH_MAX, "dlashim-%" PRIu64 "-%" PRIx64, dls_process_id(),
                    dls_now()))
        return ENAMETOOLONG;
    return system_make_folder(path);
}

void
system_remove_temporary(const char *path)
{
    wchar_t folder[DLS_PATH_MAX], file[DLS_PATH_MAX];
    WIN32_FIND_DATAW entry;

    if (!dls_widen(path, folder) || swprintf(file, DLS_PATH_MAX, L"%ls\\*", folder) < 0)
        return;

    HANDLE search = FindFirstFileW(file, &entry);

    if (search == INVALID_HANDLE_VALUE)
        return;
    do {
        if (swprintf(file, DLS_PATH_MAX, L"%ls\\%ls", folder, entry.cFileName) > 0)
            DeleteFileW(file);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    RemoveDirectoryW(folder);
}

int
system_make_shared_file(const char *path, const void *bytes, size_t size)
{
    return system_write_file(path, bytes, size);
}

bool
system_absolute_path(const char *path, char absolute[DLS_PATH_MAX])
{
    wchar_t wide[DLS_PATH_MAX], full[DLS_PATH_MAX];

    return dls_widen(path, wide) && dls_fits(GetFullPathNameW(wide, DLS_PATH_MAX, full, NULL)) &&
           dls_narrow(full, absolute);
}

bool
system_is_terminal(FILE *stream)
{
    return _isatty(_fileno(stream));
}
