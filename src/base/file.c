/* SPDX-License-Identifier: MIT */
#include "file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

/* Returns 0 or an errno value. The caller frees `*bytes` either way. */
static int
read_all(FILE *file, size_t limit, char **bytes, size_t *size)
{
    bool seeks = fseek(file, 0, SEEK_END) == 0; /* a pipe does not, and has no size */
    long known = seeks ? ftell(file) : 0;
    size_t capacity = known > 0 ? (size_t)known + 1 : 4096;

    if (seeks && fseek(file, 0, SEEK_SET) != 0)
        return errno;
    clearerr(file);
    /* A folder opens, claims a huge size, and fails only when it is read. */
    if (ungetc(getc(file), file) == EOF && ferror(file))
        return errno;
    if (known > 0 && (size_t)known > limit)
        return EFBIG;
    for (*size = 0;; capacity = capacity <= limit / 2 ? 2 * capacity : limit + 1) {
        char *grown = realloc(*bytes, capacity);

        if (!grown)
            return ENOMEM;
        *bytes = grown;
        *size += fread(grown + *size, 1, capacity - *size, file);
        if (*size > limit)
            return EFBIG;
        if (*size < capacity)
            return ferror(file) ? EIO : 0;
    }
}

void *
dls_read_file(const char *path, size_t limit, size_t *size, char reason[DLS_REASON_MAX])
{
    FILE *file = dls_fopen(path, 'r');
    char *bytes = NULL;
    int error = file ? read_all(file, limit, &bytes, size) : errno;

    if (file)
        fclose(file);
    if (bytes && !error) {
        bytes[*size] = '\0';
        return bytes;
    }
    free(bytes);
    if (error == EFBIG)
        dls_because(reason, "%s is over the limit of %zu bytes", path, limit);
    else
        dls_because(reason, "cannot read %s: %s", path, strerror(error));
    return NULL;
}

FILE *
dls_open_for_process(const char *pattern, char mode)
{
    const char *mark = strstr(pattern, "%p");
    char path[DLS_PATH_MAX];

    if (mark && dls_format(path, sizeof(path), "%.*s%" PRIu64 "%s", (int)(mark - pattern), pattern,
                           dls_process_id(), mark + 2))
        pattern = path;
    return dls_fopen(pattern, mode);
}
