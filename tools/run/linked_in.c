#include "linked_in.h"

#include <string.h>

#include "base/config.h"
#include "command.h"
#include "cuda/static_runtime.h"
#include "system.h"

static bool
contains(const char *bytes, size_t size, const char *text)
{
    size_t length = strlen(text);
    const char *end = bytes + size;

    for (const char *at = bytes; (at = memchr(at, *text, (size_t)(end - at))); at++)
        if ((size_t)(end - at) >= length && memcmp(at, text, length) == 0)
            return true;
    return false;
}

enum mark {
    PRIVATE_TABLES,
    RUNTIME_ERRORS,
    UNREVISED_HOOK,
    HOOK_OF_1_1,
    REVISED_HOOK,
    MARK_COUNT
};

/*
 * NVIDIA's runtime asks the driver for private tables by name, and names its own errors. A shim
 * names the hook that it looks for. These strings survive stripping. They are kept in two parts so
 * that this program does not hold them.
 */
static const char *const marks[MARK_COUNT][2] = {
    [PRIVATE_TABLES] = {"cuGetExport", "Table"},
    [RUNTIME_ERRORS] = {"cudaErrorInsufficient", "Driver"},
    [UNREVISED_HOOK] = {"dlashim_fake", "_hook"},
    [HOOK_OF_1_1] = {"dlashim_fake", "_hook_1_1"},
    [REVISED_HOOK] = {"dlashim_fake", "_shim_hook"},
};

static void
find_marks(const char *path, bool found[MARK_COUNT])
{
    enum {
        OVERLAP = 32
    };
    static char block[1 << 16];
    FILE *file = dls_fopen(path, 'r');
    size_t size;

    if (!file)
        return;
    for (bool first = true; (size = fread(block + OVERLAP, 1, sizeof(block) - OVERLAP, file));
         first = false) {
        if (first && memcmp(block + OVERLAP, "#!", 2) == 0)
            break;
        for (size_t i = 0; i < MARK_COUNT; i++) {
            char mark[OVERLAP];

            dls_format(mark, sizeof(mark), "%s%s", marks[i][0], marks[i][1]);
            found[i] = found[i] || contains(block, OVERLAP + size, mark);
        }
        memmove(block, block + size, OVERLAP);
    }
    fclose(file);
}

bool
check_linked_in(const char *name, bool fake_cuda)
{
    bool found[MARK_COUNT] = {false};
    char path[DLS_PATH_MAX];

    if (system_find_program(name, path))
        find_marks(path, found);
    /* A shim whose hook has a revision says this for itself. */
    if (found[UNREVISED_HOOK] && !found[REVISED_HOOK])
        return fail(MSG_NO_BACKEND,
                    "%s carries the shim of dlashim %s, which does not fit these fakes of "
                    "dlashim " DLS_VERSION "; rebuild it with this release",
                    name, found[HOOK_OF_1_1] ? "1.1" : "1.0");
    /* Only a note, since a standalone program never calls the runtime. The driver sees the rest. */
    if (fake_cuda && found[PRIVATE_TABLES] && found[RUNTIME_ERRORS])
        note(MSG_STATIC_RUNTIME,
             "%s has NVIDIA's static CUDA runtime inside, whose calls cannot run on the "
             "fakes; " DLF_STATIC_RUNTIME_CURE,
             name);
    return true;
}
