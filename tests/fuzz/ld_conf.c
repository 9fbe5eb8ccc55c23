/* ld.so.conf. It is read from memory, and its includes lead only back to itself. */
#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "linux/folders.h"
#include "target.h"

static char path[32];
static unsigned matches_left;

/* These two stand in for the C library's, so that no input can lead to a file of the machine. */
int
glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *matches)
{
    static char *paths[] = {path, NULL};

    (void)flags, (void)on_error;
    if (!strchr(pattern, '*') || matches_left == 0)
        return GLOB_NOMATCH;
    matches_left--;
    *matches = (glob_t){.gl_pathc = 1, .gl_pathv = paths};
    return 0;
}

void
globfree(glob_t *matches)
{
    (void)matches;
}

static bool
visit(void *any, const char *folder, const char *origin)
{
    REQUIRE(origin && folder[0] == '/' && strlen(folder) < DLS_PATH_MAX && !strpbrk(folder, "#\n"));
    *(bool *)any = true;
    return false;
}

static bool
run(const uint8_t *bytes, size_t size)
{
    int file = memfd_create("ld.so.conf", MFD_CLOEXEC);
    bool any = false;

    REQUIRE(file >= 0 && write(file, bytes, size) == (ssize_t)size);
    dls_format(path, sizeof(path), "/proc/self/fd/%d", file);
    matches_left = 4;
    REQUIRE(!dls_configured_folders(path, 3, visit, &any));
    close(file);
    return any;
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    SEED(sound, "# comment\r\n  /opt/lib # why\r\ninclude\tconf.d/*.conf /etc/other\n/last");
    SEED(unsound, "hwcap 0 nosegneg\nrelative\ninclude *\n");
}

const struct target ld_conf_target = {"ld_conf", run, seeds};
