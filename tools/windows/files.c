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

int
system_make_folder(const char *path)
{
    wchar_t wide[DLS_PATH_MAX];

    if (!dls_widen(path, wide))
        return EINVAL;
    return _wmkdir(wide) == 0 || errno == EEXIST ? 0 : errno;
}

int
system_make_temporary(char path[DLS_PATH_MAX])
{
    wchar_t folder[DLS_PATH_MAX], file[DLS_PATH_MAX];

    return dls_fits(GetTempPathW(DLS_PATH_MAX, folder)) &&
                   GetTempFileNameW(folder, L"dls", 0, file) && dls_narrow(file, path)
               ? 0
               : EACCES;
}

void
system_remove(const char *path)
{
    wchar_t wide[DLS_PATH_MAX];

    if (dls_widen(path, wide))
        DeleteFileW(wide);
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
