#include "npy.h"

#include <inttypes.h>
#include <string.h>

#include <cudla.h>

#include "base/text.h"
#include "identify.h"
#include "layout/convert.h"

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE 6
#define WORD_MAX 32
#define SAVE_IT "save one array with numpy.save()"

/* What is left of the header, which is a Python dictionary. */
struct cursor {
    const char *at, *end;
};

static void
skip_space(struct cursor *cursor)
{
    while (cursor->at < cursor->end && *cursor->at && strchr(" \t\r\n", *cursor->at))
        cursor->at++;
}

static bool
take(struct cursor *cursor, const char *token)
{
    size_t length = strlen(token);

    skip_space(cursor);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, token, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

static bool
take_string(struct cursor *cursor, char word[WORD_MAX])
{
    if (!take(cursor, "'") && !take(cursor, "\""))
        return false;

    const char *close = memchr(cursor->at, cursor->at[-1], (size_t)(cursor->end - cursor->at));

    if (!close || close - cursor->at >= WORD_MAX)
        return false;
    memset(word, 0, WORD_MAX);
    memcpy(word, cursor->at, (size_t)(close - cursor->at));
    cursor->at = close + 1;
    return true;
}

static bool
take_number(struct cursor *cursor, uint64_t *number)
{
    skip_space(cursor);

    const char *start = cursor->at;

    for (*number = 0; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';
         cursor->at++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *cursor->at - '0', number))
            return false;
    if (cursor->at == start)
        return false;
    take(cursor, "L"); /* as Python 2 wrote them */
    return true;
}

/* A rank over the limit is left in `array->rank`. */
static bool
take_shape(struct cursor *cursor, struct npy *array)
{
    if (!take(cursor, "("))
        return false;
    for (array->rank = 0; !take(cursor, ")");) {
        if (++array->rank > NPY_MAX_RANK || !take_number(cursor, &array->shape[array->rank - 1]))
            return false;
        if (!take(cursor, ","))
            return take(cursor, ")");
    }
    return true;
}

static bool
take_dictionary(struct cursor *cursor, struct npy *array, char type[WORD_MAX])
{
    static const char *const keys[] = {"descr", "fortran_order", "shape"};
    unsigned seen = 0;
    char key[WORD_MAX];

    if (!take(cursor, "{"))
        return false;
    while (take_string(cursor, key)) {
        int which = dls_find_word(key, keys, DLS_COUNT(keys));

        if (which < 0 || seen >> which & 1 || !take(cursor, ":"))
            return false;
        seen |= 1U << which;
        if (which == 0 && take(cursor, "[")) {
            dls_format(type, WORD_MAX, "structured");
            return true;
        }
        if (which == 0 && !take_string(cursor, type))
            return false;
        if (which == 1 && !(array->fortran_order = take(cursor, "True")) && !take(cursor, "False"))
            return false;
        if (which == 2 && !take_shape(cursor, array))
            return false;
        if (!take(cursor, ","))
            break;
    }
    if (seen != 7 || !take(cursor, "}"))
        return false;
    skip_space(cursor);
    return cursor->at == cursor->end;
}

static bool
parse_type(const char *type, struct npy *array)
{
    static const char *const known[] = {"f2", "f4", "f8", "i1", "i2", "i4",
                                        "i8", "u1", "u2", "u4", "u8", "b1"};

    array->big_endian = *type == '>';
    type += *type && strchr("<>|=", *type);
    if (dls_find_word(type, known, DLS_COUNT(known)) < 0)
        return false;
    array->kind = type[0];
    array->element = (size_t)(type[1] - '0');
    return true;
}

bool
npy_has_magic(const void *bytes, size_t size)
{
    return size >= MAGIC_SIZE && memcmp(bytes, MAGIC, MAGIC_SIZE) == 0;
}

/* Finds the header's text. The data follows it. */
static bool
find_header(const uint8_t *bytes, size_t size, struct cursor *header, char reason[DLS_REASON_MAX])
{
    uint32_t length = 0;

    if (!npy_has_magic(bytes, size)) {
        if (!explain_wrong_file(bytes, size, FILE_NPY, SAVE_IT, reason))
            dls_because(reason, "it is not a .npy file; " SAVE_IT);
        return false;
    }
    if (size < 12)
        return dls_because(reason, "it is cut short; copy it again");
    if (bytes[6] < 1 || bytes[6] > 3)
        return dls_because(reason, "its format is version %u; save it as version 1, 2 or 3",
                           bytes[6]);

    size_t start = bytes[6] == 1 ? 10 : 12;

    memcpy(&length, bytes + 8, start - 8);
    if (length > NPY_MAX_HEADER)
        return dls_because(reason, "its header is over the limit of %d bytes; save it again",
                           NPY_MAX_HEADER);
    if (length > size - start)
        return dls_because(reason, "it is cut short; copy it again");
    *header = (struct cursor){(const char *)bytes + start, (const char *)bytes + start + length};
    return true;
}

bool
npy_parse(const void *bytes, size_t size, struct npy *array, char reason[DLS_REASON_MAX])
{
    struct cursor header = {bytes, bytes};
    char type[WORD_MAX] = "";

    *array = (struct npy){0};
    if (!find_header(bytes, size, &header, reason))
        return false;
    if (!take_dictionary(&header, array, type))
        return array->rank > NPY_MAX_RANK
                   ? dls_because(reason, "it is over the limit of %d dimensions; reshape it",
                                 NPY_MAX_RANK)
                   : dls_because(reason, "its header is broken; save it again with numpy.save()");
    if (!parse_type(type, array))
        return dls_because(reason, "its dtype is %s; save floats or integers", type);

    size_t needed = array->element, held = size - (size_t)(header.end - (const char *)bytes);

    for (size_t i = 0; i < array->rank; i++)
        if (__builtin_mul_overflow(needed, array->shape[i], &needed))
            return dls_because(reason, "its shape is impossibly large; save it again");
    if (needed != held)
        return dls_because(reason, "its shape needs %zu bytes of data, but it holds %zu; %s",
                           needed, held,
                           held < needed ? "copy it again" : "save one array in each file");
    array->count = needed / array->element;
    array->data = (const uint8_t *)header.end;
    return true;
}

static float
element_at(const struct npy *array, size_t index)
{
    const uint8_t *at = array->data + index * array->element;
    uint64_t sign = UINT64_C(1) << (8 * array->element - 1) % 64;
    union {
        uint64_t bits;
        float single;
        double twice;
    } value = {0};
    float half;

    for (size_t i = 0; i < array->element; i++)
        value.bits = value.bits << 8 | at[array->big_endian ? i : array->element - 1 - i];
    if (array->kind == 'i')
        return (float)(int64_t)((value.bits ^ sign) - sign);
    if (array->kind != 'f')
        return (float)value.bits;
    if (array->element > 2)
        return array->element == 4 ? value.single : (float)value.twice;
    dls_decode(CUDLA_DATA_TYPE_HALF, 1, &value, &half, 1);
    return half;
}

void
npy_to_floats(const struct npy *array, float *to)
{
    for (size_t i = 0; i < array->count; i++) {
        size_t from = array->fortran_order ? 0 : i, rest = i;

        /* The same digits, read in the other direction. */
        for (size_t axis = array->rank; array->fortran_order && axis-- > 0;) {
            from = from * array->shape[axis] + rest % array->shape[axis];
            rest /= array->shape[axis];
        }
        to[i] = element_at(array, from);
    }
}

void
npy_write_header(char header[NPY_WRITTEN_HEADER], char kind, size_t element,
                 const uint64_t shape[4])
{
    char text[NPY_WRITTEN_HEADER];

    dls_format(text, sizeof(text),
               "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (%" PRIu64 ", %" PRIu64
               ", %" PRIu64 ", %" PRIu64 "), }",
               element == 1 ? '|' : '<', kind, element, shape[0], shape[1], shape[2], shape[3]);
    dls_format(header, NPY_WRITTEN_HEADER, MAGIC "%c%c%c%c%-*s", 1, 0, NPY_WRITTEN_HEADER - 10, 0,
               NPY_WRITTEN_HEADER - 11, text);
    header[NPY_WRITTEN_HEADER - 1] = '\n';
}
