#include "scales.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "layout/geometry.h"
#include "layout/match.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Windows PowerShell and Notepad save UTF-16. Returns UTF-8 for the caller to free, or NULL. */
static char *
from_utf16(const uint8_t *bytes, size_t size, size_t *length)
{
    size_t high = bytes[0] == 0xff;
    char *text = malloc(size / 2 * 3 + 1), *to = text;

    for (size_t at = 2; text && at + 1 < size; at += 2) {
        uint32_t code = (uint32_t)bytes[at + high] << 8 | bytes[at + 1 - high];

        if ((code & 0xfc00) == 0xd800 && at + 3 < size) {
            at += 2;
            code = 0x10000 +
                   ((code & 0x3ff) << 10 | (bytes[at + high] & 3U) << 8 | bytes[at + 1 - high]);
        }

        int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

        *to++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more--)
            *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    if (text) {
        *to = '\0';
        *length = (size_t)(to - text);
    }
    return text;
}

/* The tensors in order of name, since every line of a cache is looked up among them. */
struct entry {
    const char *name;
    float *value;
};

struct index {
    size_t count;
    struct entry entries[];
};

static int
by_name(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

/* The caller frees it. NULL if out of memory. */
static struct index *
index_of(const struct scales *scales)
{
    struct index *index = malloc(sizeof(*index) + scales->count * sizeof(struct entry));

    if (!index)
        return NULL;
    index->count = scales->count;
    for (size_t i = 0; i < scales->count; i++)
        index->entries[i] = (struct entry){scales->tensors[i].name, &scales->values[i]};
    qsort(index->entries, index->count, sizeof(struct entry), by_name);
    return index;
}

static const struct entry *
find(const struct index *index, const char *name)
{
    return bsearch(&(struct entry){name, NULL}, index->entries, index->count, sizeof(struct entry),
                   by_name);
}

/* An exact match wins, in case there are both x and x'. Returns NULL if there is no match. */
static float *
value_of(const struct index *index, const char *name)
{
    char marked[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN + 1];
    const struct entry *found = find(index, name);

    if (!found && dls_format(marked, sizeof(marked), "%s'", name))
        found = find(index, marked);
    return found ? found->value : NULL;
}

static bool
parse_line(const struct index *index, char *line, size_t number, char reason[DLS_REASON_MAX])
{
    char *colon = strrchr(line, ':'), *digits = colon ? dls_trim(colon + 1) : NULL;
    uint64_t bits = 0;
    float scale;

    if (digits && digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X'))
        digits += 2;

    const char *rest = digits ? dls_parse_digits(digits, 16, UINT32_MAX, &bits) : NULL;

    /* Fewer than eight digits, zero apart, is a line cut short: no real scale is that small. */
    if (!rest || *rest || (bits && rest - digits != 8))
        return dls_because(
            reason, "line %zu, \"%.100s\", is not a name, a colon and eight hexadecimal digits",
            number, line);
    memcpy(&scale, &(uint32_t){(uint32_t)bits}, sizeof(scale));
    *colon = '\0';

    const char *name = dls_trim(line);
    float *value = value_of(index, name);

    if (value && !(scale >= FLT_MIN && scale <= FLT_MAX))
        return dls_because(reason,
                           "line %zu gives \"%s\" the scale %g, which is not a number above zero",
                           number, name, (double)scale);
    if (value && *value > 0 && (*value < scale || *value > scale))
        return dls_because(reason, "line %zu gives \"%s\" the scale %g, but it has %g already",
                           number, name, (double)scale, (double)*value);
    if (value)
        *value = scale;
    return true;
}

static bool
parse_utf8(const struct index *index, char *text, size_t size, char reason[DLS_REASON_MAX])
{
    if (strlen(text) != size)
        return dls_because(reason, "it is not a text file");
    for (size_t number = 1; *text; number++) {
        char *line = text;

        text += strcspn(text, "\r\n");
        if (*text) {
            bool pair = text[0] == '\r' && text[1] == '\n';

            *text = '\0';
            text += 1 + pair;
        }
        /* Files that were joined together have a mark, and a tag, in the middle too. */
        line = dls_trim(line + (strncmp(line, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0));

        bool is_tag = strncmp(line, "TRT-", 4) == 0 && !strchr(line, ':');

        if (*line && *line != '#' && !is_tag && !parse_line(index, line, number, reason))
            return false;
    }
    return true;
}

bool
scales_parse(struct scales *scales, char *text, size_t size, char reason[DLS_REASON_MAX])
{
    if (size == 0)
        return dls_because(reason, "it is empty");

    bool wide = size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
    char *converted = wide ? from_utf16((const uint8_t *)text, size, &size) : NULL;
    struct index *index = index_of(scales);
    bool sound = index && (converted || !wide)
                     ? parse_utf8(index, wide ? converted : text, size, reason)
                     : dls_because(reason, "there is no memory to read it");

    free(index);
    free(converted);
    return sound;
}

bool
scales_read(struct scales *scales, const char *path, char reason[DLS_REASON_MAX])
{
    char fault[DLS_REASON_MAX];
    size_t size;
    char *text = dls_read_file(path, SCALES_MAX_FILE, &size, reason);
    bool sound = text && (scales_parse(scales, text, size, fault) ||
                          dls_because(reason, "calibration cache %s: %s", path, fault));

    free(text);
    return sound;
}

/* One name is not worth an index, and without one there is no memory to run out of. */
bool
scales_set(struct scales *scales, const char *option)
{
    char name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN + 1];
    float scale = 0, *value = NULL;
    size_t length = dlf_split_scale(option, &scale);

    if (!length || !dls_format(name, sizeof(name), "%.*s", (int)length, option))
        return false;
    for (size_t i = 0; i < scales->count; i++) {
        const char *tensor = scales->tensors[i].name;

        if (dls_names_tensor(name, tensor) && (!value || strcmp(name, tensor) == 0))
            value = &scales->values[i];
    }
    if (value)
        *value = scale;
    return value != NULL;
}

size_t
scales_first_missing(const struct scales *scales)
{
    size_t i = 0;

    while (i < scales->count && (!dls_is_quantised(&scales->tensors[i]) || scales->values[i] > 0))
        i++;
    return i;
}

size_t
dlf_split_scale(const char *text, float *scale)
{
    const char *colon = strrchr(text, ':');
    double number = 0;
    const char *rest = colon ? dls_parse_decimal(colon + 1, &number) : NULL;

    if (!rest || *rest || number < FLT_MIN || number > FLT_MAX)
        return 0;
    *scale = (float)number;
    return (size_t)(colon - text);
}
