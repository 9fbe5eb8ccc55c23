#include "identify.h"

#include <string.h>

#include "base/text.h"
#include "schema.h"

#define HEADER_MAX 4096 /* of a header that does not state its length */

static const struct {
    const char *what;
    const char *cure; /* NULL if it depends on what was wanted */
} kinds[] = {
    [FILE_EMPTY] = {"empty", NULL},
    [FILE_LOADABLE] = {"a DLA loadable", NULL},
    [FILE_ENGINE] = {"a TensorRT engine", NULL},
    [FILE_ONNX] = {"an ONNX model", NULL},
    [FILE_CACHE] = {"a calibration cache", NULL},
    [FILE_NPY] = {"a NumPy array", NULL},
    [FILE_RECORDING] = {"an MCAP file, such as a recording", NULL},
    [FILE_ZIP] = {"a ZIP archive, such as a .npz archive or a PyTorch checkpoint", NULL},
    [FILE_GZIP] = {"compressed with gzip", "unpack it first"},
    [FILE_PICTURE] = {"a PNG or JPEG picture", NULL},
    [FILE_LFS_POINTER] = {"a Git LFS pointer", "run `git lfs pull` to fetch the file itself"},
    [FILE_WEB_PAGE] = {"a web page", "download the raw file, not the page that shows it"},
};

static const struct {
    enum file_kind kind;
    size_t at;
    const char *text;
} signatures[] = {
    {FILE_LOADABLE, 4, IDENTIFIER},    {FILE_ENGINE, 0, "ptrt"},
    {FILE_ENGINE, 0, "ftrt"},          {FILE_CACHE, 0, "TRT-"},
    {FILE_NPY, 0, "\x93NUMPY"},        {FILE_ZIP, 0, "PK\3\4"},
    {FILE_GZIP, 0, "\x1f\x8b\x08"},    {FILE_PICTURE, 0, "\x89PNG"},
    {FILE_PICTURE, 0, "\xff\xd8\xff"}, {FILE_LFS_POINTER, 0, "version https://git-lfs"},
    {FILE_RECORDING, 0, "\x89MCAP"},
};

/* A protocol buffer: a small IR version, then a producer's name or version, or the graph. */
static bool
is_onnx(const uint8_t *bytes, size_t size)
{
    if (size <= 3 || bytes[0] != 0x08 || bytes[1] == 0 || bytes[1] >= 32)
        return false;
    return bytes[2] && strchr("\x12\x1a\x22\x28\x32\x3a\x42", bytes[2]);
}

static bool
is_web_page(const uint8_t *bytes, size_t size)
{
    static const char *const openings[] = {"<!doc", "<html"};
    char opening[sizeof("<html")] = "";
    size_t at = 0;

    while (at < size && (bytes[at] == '\n' || bytes[at] == '\r' || bytes[at] == ' '))
        at++;
    if (size - at >= sizeof(opening))
        memcpy(opening, bytes + at, sizeof(opening) - 1);
    return dls_find_keyword(opening, openings, DLS_COUNT(openings)) >= 0;
}

static enum file_kind
kind_of(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return FILE_EMPTY;
    for (size_t i = 0; i < DLS_COUNT(signatures); i++) {
        size_t at = signatures[i].at, length = strlen(signatures[i].text);

        if (size >= at + length && memcmp(bytes + at, signatures[i].text, length) == 0)
            return signatures[i].kind;
    }
    if (is_onnx(bytes, size))
        return FILE_ONNX;
    return is_web_page(bytes, size) ? FILE_WEB_PAGE : FILE_UNKNOWN;
}

struct file_start
peek_at_file(const char *path)
{
    struct file_start start = {0};
    /* To open a named pipe and close it again would end its writer. */
    FILE *file = dls_is_regular_file(path) ? dls_fopen(path, 'r') : NULL;

    if (file) {
        start.size = fread(start.bytes, 1, sizeof(start.bytes), file);
        fclose(file);
    }
    if (start.size)
        start.kind = kind_of(start.bytes, start.size);
    return start;
}

/* The size of a header that an exporter has put before an engine or a loadable, or 0. */
static size_t
header_size(const uint8_t *bytes, size_t size)
{
    uint32_t length = 0;

    if (size < 8)
        return 0;
    /* The common one is a length and so many bytes of JSON. */
    memcpy(&length, bytes, sizeof(length));
    if (bytes[4] == '{' && length < size - 4)
        return 4 + (size_t)length;
    /* After any other, an engine is known by its signature and the zeros that follow it. */
    for (size_t at = 1; at < HEADER_MAX && at + 8 <= size; at++)
        if ((bytes[at] == 'p' || bytes[at] == 'f') && memcmp(bytes + at + 1, "trt\0\0\0", 7) == 0)
            return at;
    return 0;
}

static bool
explain_header(const uint8_t *bytes, size_t size, enum file_kind wanted, const char *cure,
               char reason[DLS_REASON_MAX])
{
    size_t header = header_size(bytes, size);
    enum file_kind kind = kind_of(bytes + header, size - header);

    if (kind != FILE_ENGINE && kind != FILE_LOADABLE)
        return false;
    dls_because(reason, "it is %s behind an exporter's header of %zu bytes; ", kinds[kind].what,
                header);
    if (kind == wanted)
        dls_append(reason, DLS_REASON_MAX, "skip those bytes, as `tail -c +%zu` does", header + 1);
    else
        dls_append(reason, DLS_REASON_MAX, "%s", cure);
    return true;
}

bool
explain_wrong_file(const void *bytes, size_t size, enum file_kind wanted, const char *cure,
                   char reason[DLS_REASON_MAX])
{
    enum file_kind kind = kind_of(bytes, size);

    if (kind == FILE_UNKNOWN)
        return explain_header(bytes, size, wanted, cure, reason);
    if (kind == wanted)
        return false;
    dls_because(reason, "it is %s; %s", kinds[kind].what,
                kinds[kind].cure ? kinds[kind].cure : cure);
    return true;
}
