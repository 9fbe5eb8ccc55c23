#include "static_runtime.h"

#include <string.h>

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

/*
 * NVIDIA's runtime asks the driver for private tables by name, and names its own errors. Both
 * strings survive stripping. They are put together here so that this program does not hold them.
 */
static bool
has_static_runtime(const char *path)
{
    enum {
        OVERLAP = 32
    };
    static const char *const marks[][2] = {{"cuGetExport", "Table"},
                                           {"cudaErrorInsufficient", "Driver"}};
    static char block[1 << 16];
    FILE *file = dls_fopen(path, 'r');
    bool found[DLS_COUNT(marks)] = {false};
    size_t size;

    if (!file)
        return false;
    for (bool first = true; (size = fread(block + OVERLAP, 1, sizeof(block) - OVERLAP, file));
         first = false) {
        if (first && memcmp(block + OVERLAP, "#!", 2) == 0)
            break;
        for (size_t i = 0; i < DLS_COUNT(marks); i++) {
            char mark[OVERLAP];

            dls_format(mark, sizeof(mark), "%s%s", marks[i][0], marks[i][1]);
            found[i] = found[i] || contains(block, OVERLAP + size, mark);
        }
        memmove(block, block + size, OVERLAP);
    }
    fclose(file);
    return found[0] && found[1];
}

/* Only a note, since a standalone program never calls the runtime. The fake driver sees the rest.
 */
void
note_static_runtime(const char *name)
{
    char path[DLS_PATH_MAX];

    if (system_find_program(name, path) && has_static_runtime(path))
        note(MSG_STATIC_RUNTIME,
             "%s has NVIDIA's static CUDA runtime inside, whose calls cannot run on the "
             "fakes; " DLF_STATIC_RUNTIME_CURE,
             name);
}
