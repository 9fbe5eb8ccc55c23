#include "tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "base/file.h"
#include "command.h"
#include "formats/identify.h"
#include "formats/npy.h"
#include "layout/convert.h"
#include "layout/geometry.h"
#include "layout/range.h"

#define SLACK ((size_t)1 << 20) /* a file this much too large is still read, to say what it is */
#define SHAPE_TEXT (NPY_MAX_RANK * 21 + 1)

const char *
list_names(char list[DLS_REASON_MAX], const cudlaModuleTensorDescriptor *tensors, size_t count)
{
    dls_format(list, DLS_REASON_MAX, "%s", count ? "" : "none");
    for (size_t i = 0; i < count; i++)
        dls_append(list, DLS_REASON_MAX, "%s\"%s\"", i ? ", " : "", tensors[i].name);
    return list;
}

bool
take_scales(const struct arguments *arguments, int first, struct scales *scales, bool are_all)
{
    char reason[DLS_REASON_MAX];
    float value;

    for (size_t i = 0; i < arguments->count; i++) {
        const struct given *given = &arguments->given[i];

        if (given->option == first && !scales_add_file(scales, given->value, reason))
            return fail(MSG_FILE_ERROR, "%s", reason);
        if (given->option == first + 1 && !scales_add_option(scales, given->value) &&
            (are_all || !dlf_split_scale(given->value, &value)))
            return fail(MSG_BAD_OPTION,
                        "--scale cannot be \"%s\"; use TENSOR:NUMBER, with a number above 0 and "
                        "one of %s",
                        given->value, list_names(reason, scales->tensors, scales->count));
    }
    return true;
}

/* Of dense elements; 0 if the layout is unknown. */
static size_t
count_of(const struct tensor *tensor)
{
    struct dls_geometry geometry;

    return dls_geometry_of(tensor->descriptor, &geometry) ? geometry.count : 0;
}

static bool
lacks_scale(const struct tensor *tensor)
{
    return dls_is_quantised(tensor->descriptor) && !(tensor->scale->value > 0);
}

/* Without a scale, the stored integers stand in for real values. */
static float
scale_of(const struct tensor *tensor)
{
    if (!dls_is_quantised(tensor->descriptor) || lacks_scale(tensor))
        return 1;
    return tensor->scale->value;
}

/* NumPy's letter for the tensor's own type. */
static char
kind_of(const struct tensor *tensor)
{
    return dlashim_tensor_type_name(tensor->descriptor)[0];
}

/* The layout must be known. The caller frees the result. */
static float *
unpack(const struct tensor *tensor, const void *bytes)
{
    float *dense = allocate(count_of(tensor), sizeof(*dense));

    dlashim_layout_unpack(tensor->descriptor, scale_of(tensor), bytes, tensor->descriptor->size,
                          dense, count_of(tensor));
    return dense;
}

static bool
ends_with(const char *path, const char *suffix)
{
    const char *dot = strrchr(path, '.');

    return dot && dls_same_keyword(dot, suffix);
}

static bool
needs_layout(const struct tensor *tensor, const char *path)
{
    return count_of(tensor) ||
           fail(MSG_BAD_ARGUMENT, "%s: the layout of \"%s\" is unknown; use a raw buffer", path,
                tensor->descriptor->name);
}

static bool
refuses_bad_scale(const struct tensor *tensor)
{
    char reason[DLS_REASON_MAX];

    if (!lacks_scale(tensor) || scale_check(tensor->scale, tensor->descriptor->name, reason))
        return false;
    fail(MSG_FILE_ERROR, "%s", reason);
    return true;
}

static bool
needs_scale(const struct tensor *tensor, const char *path)
{
    if (refuses_bad_scale(tensor))
        return false;
    return !lacks_scale(tensor) ||
           fail(MSG_BAD_ARGUMENT,
                "%s is for real values, but the %s tensor \"%s\" has no scale; give infer "
                "--scales with a cache or a Q/DQ model that has one, or --scale TENSOR:NUMBER, or "
                "save the values "
                "to store as a .npy of that very type",
                path, dlashim_tensor_type_name(tensor->descriptor), tensor->descriptor->name);
}

static const char *
spell_array_shape(const struct npy *array, char text[SHAPE_TEXT])
{
    dls_format(text, SHAPE_TEXT, "%s", array->rank ? "" : "1");
    for (size_t i = 0; i < array->rank; i++)
        dls_append(text, SHAPE_TEXT, "%s%" PRIu64, i ? "x" : "", array->shape[i]);
    return text;
}

static bool
shape_fits(const struct tensor *tensor, const struct npy *array, const char *path)
{
    cudlaModuleTensorDescriptor *descriptor = tensor->descriptor, flat = *descriptor;
    char ours[DLS_SHAPE_TEXT_MAX], theirs[SHAPE_TEXT];
    bool same_count = dls_match_count(array->count, &flat);
    int64_t dims[NPY_MAX_RANK];
    size_t rank = 0;

    /* Dimensions of 1 do not change the order of the elements. */
    for (size_t i = 0; i < array->rank; i++)
        if (array->shape[i] != 1)
            dims[rank++] = (int64_t)array->shape[i];
    if (same_count && array->rank == 1)
        return dls_match_count(array->count, descriptor);
    if (same_count && dls_match_shape(dims, rank, descriptor))
        return true;
    return fail(MSG_BAD_ARGUMENT, "%s has the shape %s, but \"%s\" has %s; %s", path,
                spell_array_shape(array, theirs), descriptor->name,
                dls_shape_text(descriptor, ours),
                same_count ? "transpose it to NCHW" : "save an array of that shape");
}

/* What a file holds: dense values, or else the raw buffer. Both are owned. */
struct contents {
    float *dense;
    bool stored; /* the values are the tensor's own integers, which no scale applies to */
    uint8_t *raw;
};

static bool
take_npy(const struct tensor *tensor, const char *path, const void *bytes, size_t size,
         struct contents *contents)
{
    char reason[DLS_REASON_MAX];
    struct npy array;

    if (!npy_parse(bytes, size, &array, reason))
        return fail(MSG_FILE_ERROR, "%s: %s", path, reason);
    contents->stored = dls_is_quantised(tensor->descriptor) && array.kind == kind_of(tensor) &&
                       array.element == dls_element_size(tensor->descriptor->dataType);
    if (!needs_layout(tensor, path) || !shape_fits(tensor, &array, path) ||
        (!contents->stored && !needs_scale(tensor, path)))
        return false;
    contents->dense = allocate(array.count, sizeof(float));
    npy_to_floats(&array, contents->dense);
    return true;
}

/* A file with no header can have any bytes, so only one of the wrong size is taken for another. */
static bool
refuse_size(const struct tensor *tensor, const char *path, const void *bytes, size_t size)
{
    const cudlaModuleTensorDescriptor *descriptor = tensor->descriptor;
    char reason[DLS_REASON_MAX];

    if (explain_wrong_file(bytes, size, FILE_NPY, "give values as .npy, .f32 or the raw buffer",
                           reason))
        return fail(MSG_FILE_ERROR, "%s: %s", path, reason);
    if (ends_with(path, ".f32"))
        return fail(MSG_BAD_ARGUMENT,
                    "%s has %zu bytes, but \"%s\" as dense floats has %zu; check the file", path,
                    size, descriptor->name, count_of(tensor) * sizeof(float));
    return fail(MSG_BAD_ARGUMENT,
                "%s has %zu bytes, but the buffer of \"%s\" has %" PRIu64
                ", padding included; give dense values as .npy or .f32",
                path, size, descriptor->name, descriptor->size);
}

static bool
read_contents(const struct tensor *tensor, const char *path, struct contents *contents)
{
    const cudlaModuleTensorDescriptor *descriptor = tensor->descriptor;
    size_t size, count = count_of(tensor), widest = count * sizeof(double);
    char reason[DLS_REASON_MAX];
    void *bytes = dls_read_file(
        path, (widest > descriptor->size ? widest : descriptor->size) + SLACK, &size, reason);
    bool sound;

    if (!bytes)
        return fail(MSG_FILE_ERROR,
                    "%s; give a file for \"%s\", whose buffer has %" PRIu64 " bytes", reason,
                    descriptor->name, descriptor->size);
    if (npy_has_magic(bytes, size) || ends_with(path, ".npy") || ends_with(path, ".npz")) {
        sound = take_npy(tensor, path, bytes, size, contents);
        free(bytes);
        return sound;
    }
    if (ends_with(path, ".f32")) {
        contents->dense = bytes;
        if (!needs_layout(tensor, path))
            return false;
        if (size % sizeof(float) || !dls_match_count(size / sizeof(float), tensor->descriptor))
            return refuse_size(tensor, path, bytes, size);
        return needs_scale(tensor, path);
    }
    contents->raw = bytes;
    return size == descriptor->size || refuse_size(tensor, path, bytes, size);
}

/* Mostly, values are clipped because an image was not normalised. */
static bool
check_range(const struct tensor *tensor, const float *dense, const char *path)
{
    const cudlaModuleTensorDescriptor *descriptor = tensor->descriptor;
    size_t count = count_of(tensor);
    struct dls_unfit unfit = dls_find_unfit(descriptor->dataType, scale_of(tensor), dense, count);

    if (unfit.nans)
        return fail(MSG_BAD_ARGUMENT,
                    "%s: %zu of %zu values are NaN, which the %s tensor \"%s\" cannot hold; "
                    "replace them",
                    path, unfit.nans, count, dlashim_tensor_type_name(descriptor),
                    descriptor->name);
    if (unfit.clipped)
        note(MSG_OUT_OF_RANGE, "%s: " DLS_CLIPPED_FORMAT, path, unfit.clipped, count,
             descriptor->name);
    return true;
}

bool
tensor_read(struct tensor *tensor, const char *path)
{
    struct contents contents = {0};
    bool sound = read_contents(tensor, path, &contents);

    if (sound && contents.raw)
        memcpy(tensor->bytes, contents.raw, tensor->descriptor->size);
    else if (sound)
        dlashim_layout_pack(tensor->descriptor, contents.stored ? 1 : scale_of(tensor),
                            contents.dense, count_of(tensor), tensor->bytes,
                            tensor->descriptor->size);
    if (sound && contents.dense && !contents.stored)
        sound = check_range(tensor, contents.dense, path);
    free(contents.dense);
    free(contents.raw);
    return sound;
}

bool
tensor_read_reference(struct tensor *tensor, const char *path)
{
    struct contents contents = {0};
    bool sound = read_contents(tensor, path, &contents);
    size_t count = count_of(tensor);

    for (size_t i = 0; sound && contents.dense && contents.stored && i < count; i++)
        contents.dense[i] *= scale_of(tensor);
    tensor->expected =
        sound && contents.raw && count ? unpack(tensor, contents.raw) : contents.dense;
    tensor->expected_bytes = contents.raw;
    return sound;
}

bool
tensor_can_write(const struct tensor *tensor, const char *path)
{
    if (ends_with(path, ".f32"))
        return needs_layout(tensor, path) && needs_scale(tensor, path);
    if (ends_with(path, ".npy"))
        return needs_layout(tensor, path) && !refuses_bad_scale(tensor);
    return true;
}

bool
tensor_write(const struct tensor *tensor, const char *path)
{
    const cudlaModuleTensorDescriptor *descriptor = tensor->descriptor;

    if (!ends_with(path, ".npy") && !ends_with(path, ".f32"))
        return write_file(path, tensor->bytes, descriptor->size);

    uint8_t type = lacks_scale(tensor) ? descriptor->dataType : CUDLA_DATA_TYPE_FLOAT;
    size_t header = ends_with(path, ".npy") ? NPY_WRITTEN_HEADER : 0;
    size_t size = header + count_of(tensor) * dls_element_size(type);
    float *dense = unpack(tensor, tensor->bytes);
    char *file = allocate(size, 1);

    if (header)
        npy_write_header(file, lacks_scale(tensor) ? kind_of(tensor) : 'f', dls_element_size(type),
                         (uint64_t[]){descriptor->n, descriptor->c, descriptor->h, descriptor->w});
    dls_encode(type, 1, dense, file + header, count_of(tensor));

    bool written = write_file(path, file, size);

    free(dense);
    free(file);
    return written;
}

void
tensor_print_summary(const struct tensor *tensor)
{
    size_t count = count_of(tensor), finite = 0, least = 0, most = 0;
    double sum = 0;
    char place[PLACE_TEXT_MAX];

    if (!count) {
        printf("  no summary, since its layout is unknown\n");
        return;
    }

    float *dense = unpack(tensor, tensor->bytes);

    for (size_t i = 0; i < count; i++) {
        if (!isfinite(dense[i]))
            continue;
        least = !finite || dense[i] < dense[least] ? i : least;
        most = !finite || dense[i] > dense[most] ? i : most;
        sum += dense[i];
        finite++;
    }
    printf("  ");
    if (finite)
        printf("min %g, mean %g, max %g at %s", dense[least], sum / (double)finite, dense[most],
               place_text(tensor->descriptor, most, place));
    if (finite < count)
        printf("%s%zu of %zu are NaN or infinite", finite ? "; " : "", count - finite, count);
    if (lacks_scale(tensor))
        printf(" (stored integers: %s)",
               tensor->scale->fault ? "its scale in the cache is bad" : "no scale was given");
    printf("\n");
    free(dense);
}

/* Half a step is what rounding to an integer costs. */
struct tolerance
tolerance_for(const cudlaModuleTensorDescriptor *tensor, float scale, struct tolerance given)
{
    if (given.absolute < 0)
        given.absolute = dls_is_quantised(tensor) ? scale / 2 : USUAL_TOLERANCE;
    return given;
}

static bool
compare_values(const struct tensor *tensor, struct tolerance given)
{
    struct tolerance tolerance = tolerance_for(tensor->descriptor, scale_of(tensor), given);
    float *actual = unpack(tensor, tensor->bytes);
    size_t count = count_of(tensor);
    struct difference difference = find_difference(actual, tensor->expected, count, tolerance);
    char place[PLACE_TEXT_MAX];

    if (difference.wrong)
        printf(
            "  MISMATCH: %zu of %zu values are outside --atol %g --rtol %g; the worst, at %s, is "
            "%g and should be %g\n",
            difference.wrong, count, tolerance.absolute, tolerance.relative,
            place_text(tensor->descriptor, difference.worst, place), actual[difference.worst],
            tensor->expected[difference.worst]);
    else
        printf("  matches the reference: the largest difference is %g\n", difference.largest);
    free(actual);
    return !difference.wrong;
}

bool
tensor_compare(const struct tensor *tensor, struct tolerance tolerance)
{
    if (tensor->expected)
        return compare_values(tensor, tolerance);
    if (!tensor->expected_bytes)
        return true;

    bool same = memcmp(tensor->bytes, tensor->expected_bytes, tensor->descriptor->size) == 0;

    printf("  %s\n", same ? "matches the reference, byte for byte"
                          : "MISMATCH: its bytes are not the reference's");
    return same;
}

void
tensor_free(struct tensor *tensor)
{
    free(tensor->bytes);
    free(tensor->expected);
    free(tensor->expected_bytes);
}
