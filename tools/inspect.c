/* `dlashim inspect`: prints what a loadable says of itself and its tensors. */
#include "inspect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "formats/identify.h"
#include "formats/loadable.h"
#include "layout/geometry.h"
#include "recording/walk.h"

#define VERSION_TEXT sizeof("255.255.255")

/* Returns `text`, or NULL if the file has no such version. */
static const char *
spell_version(struct loadable_version version, char text[VERSION_TEXT])
{
    dls_format(text, VERSION_TEXT, "%u.%u.%u", version.number[0], version.number[1],
               version.number[2]);
    return version.present ? text : NULL;
}

static void
print_strides(const cudlaModuleTensorDescriptor *tensor, const struct dls_geometry *geometry)
{
    printf("  strides in bytes: element %zu", geometry->element);
    if (geometry->lanes > 1)
        printf(", pixel %zu", geometry->lanes * geometry->element);
    printf(", row %zu", geometry->line);
    if (geometry->surface && geometry->lanes == 1)
        printf(", channel %zu", geometry->surface);
    else if (geometry->surface)
        printf(", group of %zu channels %zu", geometry->lanes, geometry->surface);
    if (tensor->n > 1)
        printf(", batch item %zu", geometry->batch);
    printf("\n");
}

/* A buffer that is filled as if it were dense gives wrong results and no error. */
static void
print_padding(const cudlaModuleTensorDescriptor *tensor, const struct dls_geometry *geometry)
{
    uint64_t padding = tensor->size - geometry->count * geometry->element;
    uint64_t row = tensor->w * geometry->lanes * geometry->element;
    uint64_t channels = (tensor->c + geometry->lanes - 1) / geometry->lanes * geometry->lanes;

    if (padding == 0) {
        printf("  no padding\n");
        return;
    }
    printf("  padding: %" PRIu64 " of the bytes", padding);
    if (channels > tensor->c)
        printf("; channels are padded from %" PRIu64 " to %" PRIu64, tensor->c, channels);
    if (geometry->line > row)
        printf("; rows are padded from %" PRIu64 " bytes to %zu", row, geometry->line);
    printf("\n");
}

static void
print_unknown_strides(const cudlaModuleTensorDescriptor *tensor)
{
    printf("  its layout is unknown; stride[] holds");
    for (size_t i = 0; i < DLS_COUNT(tensor->stride); i++)
        printf("%s %" PRIu32, i ? "," : "", tensor->stride[i]);
    printf("\n");
}

void
tensors_as_text(const cudlaModuleTensorDescriptor *tensors, size_t inputs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct dls_geometry geometry;

        print_tensor(i < inputs ? "input" : "output", i < inputs ? i : i - inputs, &tensors[i]);
        if (dls_geometry_of(&tensors[i], &geometry)) {
            print_strides(&tensors[i], &geometry);
            print_padding(&tensors[i], &geometry);
        } else {
            print_unknown_strides(&tensors[i]);
        }
    }
}

static void
loadable_as_text(const char *path, const struct loadable *loadable)
{
    char version[VERSION_TEXT];

    print_text(path);
    printf(": %s", loadable->is_stand_in ? "stand-in loadable, for the fake DLA only" : "loadable");
    if (spell_version(loadable->version, version))
        printf(", version %s", version);
    if (spell_version(loadable->target, version))
        printf(", for DLA %s", version);
    if (spell_version(loadable->program, version))
        printf(", program %s", version);
    if (loadable->layer_count)
        printf(", %" PRIu32 " layers", loadable->layer_count);
    printf("\n");
    tensors_as_text(loadable->tensors, loadable->input_count,
                    loadable->input_count + loadable->output_count);
}

void
tensors_as_json(struct dls_json *json, const cudlaModuleTensorDescriptor *tensors, size_t inputs,
                size_t count)
{
    dls_json_open(json, "inputs", '[');
    for (size_t i = 0; i < inputs; i++)
        loadable_tensor_as_json(json, i, &tensors[i]);
    dls_json_close(json, ']');
    dls_json_open(json, "outputs", '[');
    for (size_t i = inputs; i < count; i++)
        loadable_tensor_as_json(json, i - inputs, &tensors[i]);
    dls_json_close(json, ']');
}

static void
loadable_as_json(const char *path, const struct loadable *loadable)
{
    const char *layer = loadable->layer_names;
    struct dls_json json = {.lines = 2};
    char version[VERSION_TEXT];

    dls_json_open(&json, NULL, '{');
    dls_json_string(&json, "file", path);
    dls_json_bool(&json, "stand_in", loadable->is_stand_in);
    dls_json_string(&json, "identifier", loadable->has_identifier ? "NVDA" : NULL);
    dls_json_string(&json, "version", spell_version(loadable->version, version));
    dls_json_string(&json, "target_version", spell_version(loadable->target, version));
    dls_json_string(&json, "program_version", spell_version(loadable->program, version));
    dls_json_unsigned(&json, "tasks", loadable->task_count);
    tensors_as_json(&json, loadable->tensors, loadable->input_count,
                    loadable->input_count + loadable->output_count);
    dls_json_open(&json, "layers", '[');
    for (uint32_t i = 0; i < loadable->layer_count; i++, layer += strlen(layer) + 1)
        dls_json_string(&json, NULL, layer);
    dls_json_close(&json, ']');
    dls_json_close(&json, '}');
    print_json_document(&json);
}

static bool
read_loadable(const char *path, struct loadable *loadable)
{
    char reason[DLS_REASON_MAX];
    size_t size;
    void *bytes = dls_read_file(path, DLS_LOADABLE_MAX, &size, reason);

    if (!bytes)
        return fail(MSG_FILE_ERROR, "%s; give the path of a loadable", reason);

    bool sound = loadable_read(bytes, size, loadable, reason);

    free(bytes);
    return sound || fail(MSG_BAD_LOADABLE, "%s: %s", path, reason);
}

static int
inspect(const struct arguments *arguments)
{
    const char *path = arguments->operands[0];
    struct loadable loadable = {0};

    if (peek_at_file(path).kind == FILE_RECORDING)
        return list_recording(path, last_value(arguments, 0));
    if (!read_loadable(path, &loadable))
        return STATUS_FAILED;
    if (last_value(arguments, 0))
        loadable_as_json(path, &loadable);
    else
        loadable_as_text(path, &loadable);
    loadable_free(&loadable);
    return 0;
}

static const struct option options[] = {
    {"json", NULL, "Print JSON, with every descriptor field and every task"}};

const struct command inspect_command = {
    .name = "inspect",
    .usage = "[--json] FILE",
    .summary = "Show a loadable's inputs and outputs, or list a recording",
    .details = "It needs no backend. Sizes and strides are in bytes.\n",
    .examples = "  dlashim inspect model.dla\n"
                "  dlashim inspect --json model.dla | jq -e '.outputs[0].c == 255'\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_FILE,
    .usage_status = STATUS_USAGE,
    .run = inspect,
};
