/*
 * Reads a SPEC, which describes one tensor of a stand-in as NAME:TYPE:FORMAT:NxCxHxW.
 *
 * TYPE and FORMAT are the words of trtexec's --inputIOFormats, so that users can paste their own.
 * Every format stores some channels side by side for each pixel, and we call those its lanes. From
 * the lanes follow the strides and the size, as docs/layouts.md gives them.
 */
#include "loadable.h"

#include <inttypes.h>
#include <string.h>

#include <dlashim/layout.h>

#include "abridge.h"
#include "base/number.h"
#include "base/text.h"
#include "layout/geometry.h"
#include "layout/match.h"

#define ROW_ALIGNMENT 64
#define ATOM 32 /* bytes in a pixel of a blocked format */

/* TensorRT's limits for a DLA. */
#define MAX_BATCH 4096
#define MAX_DIMENSION 8192

struct format {
    const char *word;
    enum {
        PLANAR,
        IMAGE,
        BLOCKED
    } family;
    unsigned lanes;
    bool has_bare_rows; /* TensorRT pads no row, so it takes only rows that are aligned already */
};

enum {
    DLA_LINEAR,
    DLA_HWC4
};

static const struct format formats[] = {
    [DLA_LINEAR] = {"dla_linear", PLANAR, 1, false},
    [DLA_HWC4] = {"dla_hwc4", IMAGE, 4, false},
    {"chw", PLANAR, 1, true},
    {"chw4", IMAGE, 4, true},
    {"chw8", BLOCKED, 8, false},
    {"chw16", BLOCKED, 16, false},
    {"chw32", BLOCKED, 32, false},
};

/* Saturates, so that one check at the end finds any size that is too large. */
static uint64_t
times(uint64_t a, uint64_t b)
{
    if (a > LOADABLE_MAX_TENSOR_SIZE || a * b > LOADABLE_MAX_TENSOR_SIZE)
        return LOADABLE_MAX_TENSOR_SIZE + 1;
    return a * b;
}

static uint64_t
blocks(uint64_t count, uint64_t size)
{
    return (count + size - 1) / size;
}

/* The open compiler's nv_small has pixels of 8 bytes, in place of 32. */
static bool
has_small_atom(const cudlaModuleTensorDescriptor *tensor, const struct format *format)
{
    return format->lanes == 8 && dls_element_size(tensor->dataType) == 1;
}

/* In dla_hwc4 a single channel stays single. */
static uint64_t
lanes_of(const cudlaModuleTensorDescriptor *tensor, const struct format *format)
{
    return format == &formats[DLA_HWC4] && tensor->c == 1 ? 1 : format->lanes;
}

static uint8_t
pixel_format_of(const cudlaModuleTensorDescriptor *tensor, const struct format *format)
{
    bool is_byte = dls_element_size(tensor->dataType) == 1;

    if (format->family == BLOCKED)
        return CUDLA_PIXEL_FORMAT_FEATURE + has_small_atom(tensor, format);
    if (lanes_of(tensor, format) > 1)
        return is_byte ? CUDLA_PIXEL_FORMAT_A8B8G8R8 : CUDLA_PIXEL_FORMAT_A16B16G16R16_F;
    return is_byte ? CUDLA_PIXEL_FORMAT_R8 : CUDLA_PIXEL_FORMAT_R16_F;
}

static void
lay_out(cudlaModuleTensorDescriptor *tensor, const struct format *format)
{
    static const uint8_t codes[][2] = {
        [PLANAR] = {CUDLA_DATA_FORMAT_NCHW, CUDLA_DATA_CATEGORY_PLANAR},
        [IMAGE] = {CUDLA_DATA_FORMAT_NHWC, CUDLA_DATA_CATEGORY_IMAGE},
        [BLOCKED] = {CUDLA_DATA_FORMAT_NCxHWx, CUDLA_DATA_CATEGORY_FEATURE},
    };
    uint64_t element = dls_element_size(tensor->dataType);
    uint64_t lanes = lanes_of(tensor, format);
    uint64_t line = times(tensor->w, lanes * element);

    if (format->family != BLOCKED)
        line = blocks(line, ROW_ALIGNMENT) * ROW_ALIGNMENT;

    uint64_t surface = times(line, tensor->h);
    uint64_t batch = times(surface, blocks(tensor->c, lanes));

    tensor->dataFormat = codes[format->family][0];
    tensor->dataCategory = codes[format->family][1];
    tensor->pixelFormat = pixel_format_of(tensor, format);
    tensor->size = times(batch, tensor->n);
    tensor->stride[0] = (uint32_t)element;
    tensor->stride[1] = (uint32_t)line;
    if (format->family != IMAGE)
        tensor->stride[2] = (uint32_t)surface;
    if (format->family == PLANAR)
        tensor->stride[3] = (uint32_t)surface;
    if (!has_small_atom(tensor, format))
        tensor->stride[4] = (uint32_t)batch;
}

/* Takes the names that `dlashim inspect` prints, and those that we print for a model's types. */
static bool
parse_type(const char *word, cudlaModuleTensorDescriptor *tensor)
{
    if (dls_same_keyword(word, "float16"))
        word = "fp16";
    if (dls_same_keyword(word, "float32"))
        word = "fp32";
    for (tensor->dataType = 1; dls_element_size(tensor->dataType); tensor->dataType++)
        if (dls_same_keyword(word, dlashim_tensor_type_name(tensor)))
            return true;
    return false;
}

static bool
parse_shape(const char *text, cudlaModuleTensorDescriptor *tensor)
{
    uint64_t *shape[] = {&tensor->n, &tensor->c, &tensor->h, &tensor->w};

    for (size_t i = 0; i < DLS_RANK; i++) {
        if (i > 0 && *text != 'x' && *text != 'X')
            return false;
        text = dls_parse_digits(text + (i > 0), 10, INT32_MAX, shape[i]);
        if (!text || *shape[i] == 0)
            return false;
    }
    return *text == '\0';
}

static bool
holds_type(const struct format *format, const cudlaModuleTensorDescriptor *tensor)
{
    size_t element = dls_element_size(tensor->dataType);

    if (format->family == BLOCKED)
        return format->lanes * element == ATOM || has_small_atom(tensor, format);
    return format->family == PLANAR || element == 1 || tensor->dataType == CUDLA_DATA_TYPE_HALF;
}

static bool
holds_channels(const struct format *format, const cudlaModuleTensorDescriptor *tensor)
{
    if (format == &formats[DLA_HWC4] && tensor->c == 2)
        return false;
    return format->family != IMAGE || tensor->c <= 4;
}

static const struct format *
find_format(const char *word)
{
    for (size_t i = 0; i < DLS_COUNT(formats); i++)
        if (dls_same_keyword(word, formats[i].word))
            return &formats[i];
    return NULL;
}

/* trtexec joins formats with "+" to let TensorRT choose. We take the first that can be laid out. */
static const struct format *
choose_format(const char *words, const cudlaModuleTensorDescriptor *tensor,
              char reason[DLS_REASON_MAX])
{
    dls_because(reason,
                "the DLA has no %s tensors in format \"%s\"; use fp16 or int8, with dla_linear, "
                "dla_hwc4, chw16 (fp16) or chw32 (int8)",
                dlashim_tensor_type_name(tensor), words);
    while (*words) {
        size_t length = strcspn(words, "+");
        char word[LOADABLE_SPEC_MAX];

        dls_format(word, sizeof(word), "%.*s", (int)length, words);
        words += length + (words[length] == '+');

        const struct format *format = find_format(word);

        if (!format || !holds_type(format, tensor))
            continue;
        if (holds_channels(format, tensor))
            return format;
        dls_because(reason,
                    "\"%s\" has %" PRIu64 " channels, but an image in %s has 1, 3 or 4; use "
                    "dla_linear",
                    tensor->name, tensor->c, format->word);
    }
    return NULL;
}

/* Returns the format that the tensor was laid out in, or NULL. */
static const struct format *
parse_spec(const char *spec, cudlaModuleTensorDescriptor *tensor, char reason[DLS_REASON_MAX])
{
    enum {
        TYPE,
        FORMAT,
        SHAPE,
        FIELDS
    };
    char name[LOADABLE_SPEC_MAX], *fields[FIELDS];
    const char *fault = NULL;

    *tensor = (cudlaModuleTensorDescriptor){0};
    if (!dls_format(name, sizeof(name), "%s", spec))
        fault = "it is too long; a name has at most 80 bytes";
    /* From the right, since a name may hold colons. */
    for (size_t i = FIELDS; !fault && i-- > 0;) {
        fields[i] = strrchr(name, ':');
        if (fields[i])
            *fields[i]++ = '\0';
        else
            fault = "it is not NAME:TYPE:FORMAT:NxCxHxW; write, say, x:int8:dla_hwc4:1x3x672x672";
    }
    if (!fault && (!name[0] || !dls_format(tensor->name, sizeof(tensor->name), "%s", name)))
        fault = "the name is empty or too long; give it 1 to 80 bytes";
    if (!fault && !parse_type(fields[TYPE], tensor))
        fault = "a DLA has no such type; use fp16 or int8";
    if (!fault && !parse_shape(fields[SHAPE], tensor))
        fault = "the shape is not NxCxHxW; give four numbers above zero";
    if (fault) {
        dls_because(reason, "\"%s\": %s", ABRIDGED(spec, 160), fault);
        return NULL;
    }

    const struct format *format = choose_format(fields[FORMAT], tensor, reason);

    if (!format)
        return NULL;
    lay_out(tensor, format);
    if (tensor->size <= LOADABLE_MAX_TENSOR_SIZE)
        return format;
    dls_because(reason, "\"%s\" is over the limit of %" PRIu64 " bytes; make it smaller", spec,
                LOADABLE_MAX_TENSOR_SIZE);
    return NULL;
}

bool
loadable_parse_spec(const char *spec, cudlaModuleTensorDescriptor *tensor,
                    char reason[DLS_REASON_MAX])
{
    return parse_spec(spec, tensor, reason) != NULL;
}

bool
loadable_spec_is_buildable(const char *spec, bool is_output, char reason[DLS_REASON_MAX])
{
    cudlaModuleTensorDescriptor tensor;
    const struct format *format = parse_spec(spec, &tensor, reason);

    if (!format)
        return false;
    if (tensor.dataType != CUDLA_DATA_TYPE_HALF && tensor.dataType != CUDLA_DATA_TYPE_INT8)
        return dls_because(reason, "it gives a DLA no %s tensors; use fp16 or int8",
                           dlashim_tensor_type_name(&tensor));
    if (has_small_atom(&tensor, format))
        return dls_because(reason, "only the open NVDLA compiler writes chw8; use chw32");
    if (is_output && format->family == IMAGE)
        return dls_because(reason, "%s is for inputs only; use dla_linear, chw16 or chw32",
                           format->word);
    if (tensor.n > MAX_BATCH)
        return dls_because(reason, "a DLA's batch is at most %d; use a smaller one", MAX_BATCH);
    if (tensor.c > MAX_DIMENSION || tensor.h > MAX_DIMENSION || tensor.w > MAX_DIMENSION)
        return dls_because(reason, "C, H and W are at most %d on a DLA; reshape it", MAX_DIMENSION);

    uint64_t bare_row = tensor.w * format->lanes * tensor.stride[0];

    if (format->has_bare_rows && bare_row != tensor.stride[1])
        return dls_because(reason,
                           "%s has no padding, but a DLA needs these rows of %" PRIu64
                           " bytes padded to %" PRIu32 ", as they are here; use %s",
                           format->word, bare_row, tensor.stride[1],
                           formats[format->family == IMAGE ? DLA_HWC4 : DLA_LINEAR].word);
    return true;
}
