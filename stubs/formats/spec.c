#include "loadable.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

#define ROW_ALIGNMENT 64
#define ATOM 32

enum format {
    LINEAR,
    HWC4,
    CHW16,
    CHW32,
    CHW8
};

static const char *const formats[] = {"dla_linear", "dla_hwc4", "chw16", "chw32", "chw8"};

/* Saturates, so that one check at the end finds any size that is too large. */
static uint64_t
times(uint64_t a, uint64_t b)
{
    return a > LOADABLE_MAX_TENSOR_SIZE || a * b > LOADABLE_MAX_TENSOR_SIZE
               ? LOADABLE_MAX_TENSOR_SIZE + 1
               : a * b;
}

static uint64_t
blocks(uint64_t count, uint64_t size)
{
    return (count + size - 1) / size;
}

static void
set_codes(cudlaModuleTensorDescriptor *tensor, unsigned format, unsigned category, unsigned pixel)
{
    tensor->dataFormat = (uint8_t)format;
    tensor->dataCategory = (uint8_t)category;
    tensor->pixelFormat = (uint8_t)pixel;
}

static void
lay_out(cudlaModuleTensorDescriptor *tensor, enum format format)
{
    bool half = tensor->dataType == CUDLA_DATA_TYPE_HALF;
    unsigned element = half ? 2 : 1,
             plain = half ? CUDLA_PIXEL_FORMAT_R16_F : CUDLA_PIXEL_FORMAT_R8;
    uint64_t lanes = format == LINEAR ? 1
                     : format == HWC4 ? (tensor->c == 1 ? 1 : 4)
                     : format == CHW8 ? 8
                                      : ATOM / element;
    uint64_t line = times(tensor->w, lanes * element);

    if (format == LINEAR)
        set_codes(tensor, CUDLA_DATA_FORMAT_NCHW, CUDLA_DATA_CATEGORY_PLANAR, plain);
    else if (format == HWC4)
        set_codes(tensor, CUDLA_DATA_FORMAT_NHWC, CUDLA_DATA_CATEGORY_IMAGE,
                  lanes == 1 ? plain
                  : half     ? CUDLA_PIXEL_FORMAT_A16B16G16R16_F
                             : CUDLA_PIXEL_FORMAT_A8B8G8R8);
    else
        set_codes(tensor, CUDLA_DATA_FORMAT_NCxHWx, CUDLA_DATA_CATEGORY_FEATURE,
                  CUDLA_PIXEL_FORMAT_FEATURE + (format == CHW8));
    if (format == LINEAR || format == HWC4)
        line = blocks(line, ROW_ALIGNMENT) * ROW_ALIGNMENT;

    uint64_t surface = times(line, tensor->h), batch = times(surface, blocks(tensor->c, lanes));

    tensor->size = times(batch, tensor->n);
    tensor->stride[0] = element;
    tensor->stride[1] = (uint32_t)line;
    tensor->stride[2] = format == HWC4 ? 0 : (uint32_t)surface;
    tensor->stride[3] = format == LINEAR ? (uint32_t)surface : 0;
    tensor->stride[4] = format == CHW8 ? 0 : (uint32_t)batch;
}

static bool
parse_shape(const char *text, cudlaModuleTensorDescriptor *tensor)
{
    uint64_t *shape[] = {&tensor->n, &tensor->c, &tensor->h, &tensor->w};

    for (size_t i = 0; i < DLS_COUNT(shape); i++) {
        text = dls_parse_digits(text, 10, INT32_MAX, shape[i]);
        if (!text || !*shape[i] || *text++ != (i < 3 ? 'x' : '\0'))
            return false;
    }
    return true;
}

bool
loadable_parse_spec(const char *spec, cudlaModuleTensorDescriptor *tensor,
                    char reason[DLS_REASON_MAX])
{
    char text[256], *parts[3];

    *tensor = (cudlaModuleTensorDescriptor){0};
    if (!dls_format(text, sizeof(text), "%s", spec))
        return dls_because(reason, "\"%.40s...\" is too long; a name has at most %u bytes", spec,
                           CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN);
    /* From the right, since a name may hold colons. */
    for (size_t i = DLS_COUNT(parts); i-- > 0;) {
        if (!(parts[i] = strrchr(text, ':')))
            return dls_because(reason,
                               "\"%s\" is not NAME:TYPE:FORMAT:NxCxHxW; write, say, "
                               "images:int8:dla_hwc4:1x3x672x672",
                               spec);
        *parts[i]++ = '\0';
    }

    int type = dls_find_word(parts[0], (const char *[]){"fp16", "int8"}, 2),
        format = dls_find_word(parts[1], formats, DLS_COUNT(formats));

    if (!text[0] || !dls_format(tensor->name, sizeof(tensor->name), "%s", text))
        return dls_because(reason, "the name in \"%s\" is empty or too long; give it 1 to %u bytes",
                           spec, CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN);
    if (type < 0)
        return dls_because(reason, "the type in \"%s\" is unknown; use fp16 or int8", spec);
    if (format < 0 || (format >= CHW16 && (format == CHW16) != (type == 0)))
        return dls_because(reason,
                           "the DLA has no %s tensors in format %s; use dla_linear, dla_hwc4 or %s",
                           parts[0], parts[1], type == 0 ? "chw16" : "chw32");
    if (!parse_shape(parts[2], tensor))
        return dls_because(
            reason, "the shape in \"%s\" is not NxCxHxW; give four numbers above zero", spec);
    if (format == HWC4 && tensor->c != 1 && tensor->c != 3 && tensor->c != 4)
        return dls_because(reason, "\"%s\" has %" PRIu64 " channels; dla_hwc4 holds 1, 3 or 4",
                           spec, tensor->c);
    tensor->dataType = type == 0 ? CUDLA_DATA_TYPE_HALF : CUDLA_DATA_TYPE_INT8;
    lay_out(tensor, (enum format)format);
    if (tensor->size > LOADABLE_MAX_TENSOR_SIZE)
        return dls_because(reason, "\"%s\" is over the limit of %" PRIu64 " bytes; make it smaller",
                           spec, LOADABLE_MAX_TENSOR_SIZE);
    return true;
}
