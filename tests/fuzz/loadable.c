/* Loadables and specs, and layout conversion with whatever descriptors they give. */
#include "formats/loadable.h"

#include <dlashim/layout.h>

#include "layout/geometry.h"
#include "target.h"

/* Bytes converted for each input. Larger tensors take the same paths, only slowly. */
#define BUDGET 32768

/* Whole numbers below 128 are exact in every type, so they must come back unchanged. */
static void
convert(const cudlaModuleTensorDescriptor *tensor)
{
    struct dls_geometry shape;

    REQUIRE(dlashim_tensor_type_name(tensor) && dlashim_tensor_format_name(tensor));
    if (!dls_geometry_of(tensor, &shape))
        return;
    REQUIRE(shape.count > 0 && shape.count <= tensor->size / shape.element);
    if (tensor->size > BUDGET)
        return;

    float *dense = malloc(shape.count * sizeof(float)), *back = calloc(shape.count, sizeof(float));
    void *buffer = malloc(tensor->size);

    REQUIRE(dense && back && buffer);
    for (size_t i = 0; i < shape.count; i++)
        dense[i] = (float)(i % 127 + 1);
    REQUIRE(dlashim_layout_pack(tensor, 1, dense, shape.count, buffer, tensor->size) == 0);
    REQUIRE(dlashim_layout_unpack(tensor, 1, buffer, tensor->size, back, shape.count) == 0);
    for (size_t i = 0; i < shape.count; i++)
        REQUIRE(back[i] == dense[i]);
    free(dense);
    free(back);
    free(buffer);
}

static bool
run_loadable(const uint8_t *bytes, size_t size)
{
    char reason[DLS_REASON_MAX] = "";
    struct loadable loadable;
    size_t names = 0;

    if (!explained(loadable_read(bytes, size, &loadable, reason), reason))
        return false;

    uint32_t count = loadable.input_count + loadable.output_count;

    REQUIRE(loadable.output_count > 0 && count <= LOADABLE_MAX_TENSORS);
    for (uint32_t i = 0; i < count; i++) {
        const cudlaModuleTensorDescriptor *tensor = &loadable.tensors[i];

        REQUIRE(memchr(tensor->name, '\0', sizeof(tensor->name)));
        REQUIRE(tensor->size > 0 && tensor->size <= LOADABLE_MAX_TENSOR_SIZE);
        convert(tensor);
    }
    for (uint32_t i = 0; i < loadable.layer_count; i++)
        names += strlen(loadable.layer_names + names) + 1;
    REQUIRE(names == loadable.layer_names_size);
    loadable_free(&loadable);
    return true;
}

static const char *const specs[] = {
    "images:int8:dla_hwc4:1x3x4x5", "grey:fp16:dla_hwc4:2x1x3x3", "a:b':fp16:dla_linear:1x2x3x33",
    "x:int8:dla_linear:2x2x2x2",    "y:fp16:chw16:2x17x2x9",      "z:int8:chw32:1x33x1x17",
    "w:int8:chw8:1x9x2x17",
};

/* A stand-in with one input and one output. The caller frees it. */
static uint8_t *
stand_in(const cudlaModuleTensorDescriptor *tensors, size_t *size)
{
    char reason[DLS_REASON_MAX];
    uint8_t *bytes = loadable_write(tensors, 1, 1, size, reason);

    REQUIRE(bytes);
    return bytes;
}

static void
loadable_seeds(seed_fn sound, seed_fn unsound)
{
    static const uint64_t bad_sizes[] = {0, LOADABLE_MAX_TENSOR_SIZE + 1};
    cudlaModuleTensorDescriptor tensors[DLS_COUNT(specs)];
    char reason[DLS_REASON_MAX];
    uint8_t *bytes, *name;
    size_t size;

    for (size_t i = 0; i < DLS_COUNT(specs); i++)
        REQUIRE(loadable_parse_spec(specs[i], &tensors[i], reason));
    for (size_t i = 0; i + 1 < DLS_COUNT(specs); i++) {
        bytes = stand_in(&tensors[i], &size);
        sound(bytes, size);
        unsound(bytes, size / 2);
        free(bytes);
    }

    /* A name that is longer than a descriptor holds. Its length is the word before it. */
    memset(tensors[0].name, 'n', CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN);
    bytes = stand_in(tensors, &size);
    name = memmem(bytes, size, tensors[0].name, CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN);
    REQUIRE(name);
    name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN] = 'n';
    name[-4]++;
    sound(bytes, size);
    free(bytes);

    /* A size is stated twice, and mutation alone seldom makes both wrong in the same way. */
    for (size_t i = 0; i < DLS_COUNT(bad_sizes); i++) {
        tensors[0].size = bad_sizes[i];
        bytes = stand_in(tensors, &size);
        unsound(bytes, size);
        free(bytes);
    }
    SEED(unsound, "ftrt");
    SEED(unsound, "\2\0\0\0{}ptrt\0\0\0\0");
    SEED(unsound, "\n<!DOCTYPE html>");
    SEED(unsound, "\x08\x07\x12\x01x");
    SEED(unsound, "version https://git-lfs");
}

/* What a spec describes must survive being written as a stand-in and read back. */
static bool
run_spec(const uint8_t *bytes, size_t size)
{
    char *text = as_text(bytes, size), reason[DLS_REASON_MAX] = "";
    cudlaModuleTensorDescriptor tensor;
    struct dls_geometry shape, read_shape;
    struct loadable loadable;
    bool sound = loadable_parse_spec(text, &tensor, reason);

    if (sound)
        explained(loadable_spec_is_buildable(text, true, reason), reason);
    free(text);
    if (!explained(sound, reason))
        return false;
    REQUIRE(dls_geometry_of(&tensor, &shape));
    convert(&tensor);

    void *file = loadable_write(&tensor, 0, 1, &size, reason);

    REQUIRE(file && loadable_read(file, size, &loadable, reason));
    REQUIRE(strcmp(loadable.tensors->name, tensor.name) == 0);
    REQUIRE(loadable.tensors->size == tensor.size);
    REQUIRE(dls_geometry_of(loadable.tensors, &read_shape));
    REQUIRE(memcmp(&shape, &read_shape, sizeof(shape)) == 0);
    loadable_free(&loadable);
    free(file);
    return true;
}

static void
spec_seeds(seed_fn sound, seed_fn unsound)
{
    for (size_t i = 0; i < DLS_COUNT(specs); i++)
        sound(specs[i], strlen(specs[i]));
    SEED(sound, "x:UINT8:hwc8+chw4:1X2X3X4");
    SEED(sound, "x:float32:chw:1x2x3x4");
    SEED(sound, "big:int8:dla_linear:1x1x2x1073741824");
    SEED(unsound, "x:int8:chw32:2147483647x2147483647x2147483647x2147483647");
    SEED(unsound, "x:int8:chw16:1x1x1x1");
}

const struct target loadable_target = {"loadable", run_loadable, loadable_seeds};
const struct target spec_target = {"spec", run_spec, spec_seeds};
