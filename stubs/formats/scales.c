#include "scales.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "abridge.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "identify.h"
#include "layout/geometry.h"
#include "onnx/graph.h"
#include "onnx/onnx.h"
#include "text_file.h"

#define GIVE_A_CACHE "give the calibration cache that TensorRT wrote"

/* A value is the bits of a float, in hexadecimal. */
static enum scale_fault
parse_value(const char *digits, float *value)
{
    uint64_t number = 0;
    float scale;

    if (digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X'))
        digits += 2;

    const char *rest = dls_parse_digits(digits, 16, UINT32_MAX, &number);
    uint32_t bits = (uint32_t)number;

    /* Fewer than eight digits, zero apart, is a line cut short: no real scale is that small. */
    if (!rest || *rest || (bits && rest - digits != 8))
        return SCALE_MALFORMED;
    memcpy(&scale, &bits, sizeof(scale));
    if (!(scale >= FLT_MIN && scale <= FLT_MAX))
        return SCALE_NOT_POSITIVE;
    *value = scale;
    return SCALE_SOUND;
}

/* Among the lines of one cache, the better name wins, and equally good ones must agree. */
static void
merge_line(struct scale *scale, const struct scale *line)
{
    if (scale->from_option)
        return;
    if (scale->cache != line->cache || line->match > scale->match) {
        *scale = *line;
        return;
    }

    bool differs = line->value < scale->value || line->value > scale->value;

    if (line->match == scale->match && !scale->fault && differs) {
        *scale = *line;
        scale->value = 0;
        if (!line->fault)
            scale->fault = SCALE_CONTRADICTED;
    }
}

/* Takes a line that has a colon. Returns whether its value has the form of one. */
static bool
add_line(struct scales *scales, const char *path, size_t number, char *text)
{
    struct scale line = {.cache = path, .line = number};
    char *colon = strrchr(text, ':'); /* a name may hold colons too */

    *colon = '\0';
    line.fault = parse_value(dls_trim(colon + 1), &line.value);

    const char *name = dls_trim(text);
    int index = dls_find_tensor(name, scales->tensors, scales->count);

    if (index >= 0) {
        line.match = dls_match_name(name, scales->tensors[index].name);
        merge_line(&scales->of[index], &line);
    }
    return line.fault != SCALE_MALFORMED;
}

/* A cache opens with a line such as TRT-8600-EntropyCalibration2, or in old releases a number. */
static bool
is_heading(const char *line)
{
    size_t digits = strspn(line, "0123456789");

    return strncmp(line, "TRT-", 4) == 0 || (digits <= 2 && !line[digits]);
}

static bool
refuse_line(size_t number, char reason[DLS_REASON_MAX])
{
    return dls_because(
        reason, "line %zu is not a name, a colon and eight hexadecimal digits; " GIVE_A_CACHE,
        number);
}

static bool
add_lines(struct scales *scales, const char *path, char *text, char reason[DLS_REASON_MAX])
{
    size_t first_malformed = 0;
    bool is_cache = false;

    for (size_t number = 1; *text; number++) {
        char *line = text_next_line(&text);

        if (!*line || *line == '#')
            continue;
        if (!strchr(line, ':') && !is_heading(line))
            return refuse_line(number, reason);
        if (!strchr(line, ':') || add_line(scales, path, number, line))
            is_cache = true;
        else if (!first_malformed)
            first_malformed = number;
    }
    /* With no heading and not one value, this is some other text that happens to have colons. */
    if (!is_cache && first_malformed)
        return refuse_line(first_malformed, reason);
    return true;
}

bool
scales_add_text(struct scales *scales, const char *path, const char *bytes, size_t size,
                char reason[DLS_REASON_MAX])
{
    char *text = size ? text_decode(bytes, size) : NULL;
    bool sound = text ? add_lines(scales, path, text, reason)
                      : dls_because(reason, "it is not a text file; " GIVE_A_CACHE);

    if (!sound)
        explain_wrong_file(bytes, size, FILE_CACHE, GIVE_A_CACHE, reason);
    free(text);
    return sound;
}

/* One byte more than a descriptor holds is enough to tell a name that it has cut. */
static int
find_tensor(const struct scales *scales, const char *name, size_t length)
{
    char start[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN + 2];

    dls_format(start, sizeof(start), "%.*s", (int)length, name);
    return dls_find_tensor(start, scales->tensors, scales->count);
}

static void
take_model_scales(struct scales *scales, const struct onnx_graph *graph)
{
    for (size_t i = 0; i < onnx_graph_end_count(graph); i++) {
        struct pb_bytes name = onnx_graph_end_name(graph, i);
        int index = name.size ? find_tensor(scales, (const char *)name.start, name.size) : -1;

        if (index < 0 || !dls_is_quantised(&scales->tensors[index]))
            continue;

        struct scale *scale = &scales->of[index];

        scale->own = onnx_graph_end_scale(graph, i);
        if (!(scale->value > 0) && !scale->fault)
            scale->value = scale->own;
    }
}

static bool
needs_scales(const struct scales *scales)
{
    for (size_t i = 0; i < scales->count; i++)
        if (dls_is_quantised(&scales->tensors[i]))
            return true;
    return false;
}

bool
scales_add_model(struct scales *scales, const char *path, char reason[DLS_REASON_MAX])
{
    char why[DLS_REASON_MAX];
    size_t size;

    if (!needs_scales(scales))
        return true;

    void *bytes = dls_read_file(path, ONNX_MAX_SIZE, &size, why);

    if (!bytes)
        return dls_because(reason, "%s; name an ONNX model", why);

    struct onnx_graph *graph = onnx_graph_read(bytes, size);
    bool sound = graph || dls_because(reason, "there is no memory to read %s", path);

    if (sound)
        take_model_scales(scales, graph);
    onnx_graph_free(graph);
    free(bytes);
    return sound;
}

static bool
add_model_for_its_scales(struct scales *scales, const char *path, char reason[DLS_REASON_MAX])
{
    if (!scales_add_model(scales, path, reason))
        return false;
    for (size_t i = 0; i < scales->count; i++)
        if (scales->of[i].own > 0)
            return true;
    return !needs_scales(scales) ||
           dls_because(
               reason,
               "%s is an ONNX model with no INT8 Q/DQ node at any of these tensors; " GIVE_A_CACHE,
               ABRIDGED_PATH(path));
}

bool
scales_add_file(struct scales *scales, const char *path, char reason[DLS_REASON_MAX])
{
    char why[DLS_REASON_MAX];
    size_t size;

    if (peek_at_file(path).kind == FILE_ONNX)
        return add_model_for_its_scales(scales, path, reason);

    char *text = dls_read_file(path, SCALES_MAX_FILE, &size, why);

    if (!text)
        return dls_because(reason, "%s; " GIVE_A_CACHE, why);

    bool sound = scales_add_text(scales, path, text, size, why);

    free(text);
    return sound || dls_because(reason, "calibration cache %s: %s", ABRIDGED_PATH(path), why);
}

bool
scales_add_option(struct scales *scales, const char *option)
{
    float value = 0;
    size_t length = dlf_split_scale(option, &value);
    int index = length ? find_tensor(scales, option, length) : -1;

    if (index < 0)
        return false;
    scales->of[index] = (struct scale){.value = value, .from_option = true};
    return true;
}

void
scale_origin(const struct scale *scale, char words[SCALE_ORIGIN_MAX])
{
    if (scale->cache)
        dls_format(words, SCALE_ORIGIN_MAX, "line %zu of %s", scale->line,
                   ABRIDGED(scale->cache, 200));
    else
        dls_format(words, SCALE_ORIGIN_MAX, "%s", scale->from_option ? "--scale" : "the model");
}

bool
scale_check(const struct scale *scale, const char *tensor, char reason[DLS_REASON_MAX])
{
    static const char *const faults[] = {
        [SCALE_MALFORMED] = "that is not eight hexadecimal digits",
        [SCALE_NOT_POSITIVE] = "that is not a finite number above zero",
        [SCALE_CONTRADICTED] = "other than the one that it has already",
    };

    if (!scale->fault)
        return true;
    return dls_because(reason,
                       "calibration cache %s: line %zu gives \"%s\" a scale %s; correct the line, "
                       "or override it with --scale TENSOR:NUMBER",
                       ABRIDGED_PATH(scale->cache), scale->line, tensor, faults[scale->fault]);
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
