#include "system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* Closes `file` either way. */
static int
write_and_close(int file, const char *bytes, size_t size)
{
    int error = 0;

    while (size > 0 && !error) {
        ssize_t written = write(file, bytes, size);

        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            error = errno;
        }
    }
    return close(file) == 0 || error ? error : errno;
}

/* Returns a descriptor, or -1 with errno set. */
static int
open_draft(const char *path, char draft[DLS_PATH_MAX])
{
    int folder_length = (int)(dls_base_name(path) - path);

    if (dls_format(draft, DLS_PATH_MAX, "%.*s.dlashim-XXXXXX", folder_length, path))
        return mkostemp(draft, O_CLOEXEC);
    errno = ENAMETOOLONG;
    return -1;
}

static int
replace(const char *path, mode_t mode, const void *bytes, size_t size)
{
    char draft[DLS_PATH_MAX];
    int file = open_draft(path, draft);

    if (file < 0)
        return errno;
    fchmod(file, mode);

    int error = write_and_close(file, bytes, size);

    if (!error && rename(draft, path) != 0)
        error = errno;
    if (error)
        unlink(draft);
    return error;
}

int
system_write_file(const char *path, const void *bytes, size_t size)
{
    char real[DLS_PATH_MAX];
    struct stat status;

    /* A limit on the size of files is then an error, and the draft is cleared away. */
    signal(SIGXFSZ, SIG_IGN);
    if (stat(path, &status) != 0) {
        mode_t mask = umask(0);

        umask(mask);
        return replace(path, 0666 & ~mask, bytes, size);
    }
    if (S_ISREG(status.st_mode))
        return access(path, W_OK) == 0 && dls_real_path(path, real)
                   ? replace(real, status.st_mode & 0777, bytes, size)
                   : errno;

    /* A pipe or a device must stay what it is. */
    int file = open(path, O_WRONLY | O_CLOEXEC);

    return file < 0 ? errno : write_and_close(file, bytes, size);
}

int
system_make_draft(const char *path, char draft[DLS_PATH_MAX])
{
    int file = open_draft(path, draft);

    return file >= 0 && close(file) == 0 ? 0 : errno;
}

void
system_keep_files_private(void)
{
    umask(S_IRWXG | S_IRWXO);
}

int
system_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
}

/* Makes a folder from a pattern, which others may pass through but not list. */
static int
make_unlisted_folder(char *pattern)
{
    return mkdtemp(pattern) && chmod(pattern, 0711) == 0 ? 0 : errno;
}

int
system_make_temporary(char path[DLS_PATH_MAX])
{
    const char *folder = dls_getenv("TMPDIR");
    char pattern[DLS_PATH_MAX];

    if (!dls_format(pattern, sizeof(pattern), "%s/dlashim-XXXXXX", folder ? folder : "/tmp") ||
        !system_absolute_path(pattern, path))
        return ENAMETOOLONG;

    int error = make_unlisted_folder(path);

    if (error)
        return error;
    error =
        dls_append(path, DLS_PATH_MAX, "/run-XXXXXX") ? make_unlisted_folder(path) : ENAMETOOLONG;
    if (error)
        system_remove_temporary(path);
    return error;
}

void
system_remove_temporary(const char *path)
{
    DIR *folder = opendir(path);
    char parent[DLS_PATH_MAX];

    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
    }
    rmdir(path);
    dls_format(parent, sizeof(parent), "%.*s", (int)(dls_base_name(path) - path), path);
    rmdir(parent);
}

int
system_make_shared_file(const char *path, const void *bytes, size_t size)
{
    sighandler_t inherited = signal(SIGXFSZ, SIG_IGN);
    int error = system_write_file(path, bytes, size);

    signal(SIGXFSZ, inherited); /* The program inherits it in turn. */
    return error || chmod(path, 0666) == 0 ? error : errno;
}

bool
system_absolute_path(const char *path, char absolute[DLS_PATH_MAX])
{
    if (path[0] == '/')
        return dls_format(absolute, DLS_PATH_MAX, "%s", path);
    return getcwd(absolute, DLS_PATH_MAX) && dls_append(absolute, DLS_PATH_MAX, "/%s", path);
}

bool
system_is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}
