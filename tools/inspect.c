#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "command.h"
#include "formats/loadable.h"

static void
print_version(const char *before, struct loadable_version version, const char *after)
{
    printf("%s%u.%u.%u%s", before, version.number[0], version.number[1], version.number[2], after);
}

static void
print_strides(const cudlaModuleTensorDescriptor *tensor, size_t count)
{
    for (size_t i = 0; i < count; i++)
        printf("%s%" PRIu32, i ? ", " : "", tensor->stride[i]);
}

static void
tensors_as_text(const char *kind, const cudlaModuleTensorDescriptor *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t strides = DLS_COUNT(tensors[i].stride);

        while (strides > 4 && !tensors[i].stride[strides - 1])
            strides--;
        print_tensor(kind, i, &tensors[i]);
        printf("  strides ");
        print_strides(&tensors[i], strides);
        printf("\n");
    }
}

static void
as_text(const char *path, const struct loadable *loadable)
{
    print_text(path);
    printf(": %s", loadable->is_stand_in ? "stand-in loadable, for the fake DLA only" : "loadable");
    print_version(", version ", loadable->version, "");
    if (loadable->target.present)
        print_version(", for DLA ", loadable->target, "");
    if (loadable->program.present)
        print_version(", program ", loadable->program, "");
    if (loadable->layer_count)
        printf(", %" PRIu32 " layers", loadable->layer_count);
    printf("\n");
    tensors_as_text("input", loadable->tensors, loadable->input_count);
    tensors_as_text("output", loadable->tensors + loadable->input_count, loadable->output_count);
}

static void
version_as_json(const char *key, struct loadable_version version)
{
    printf("  \"%s\": ", key);
    if (version.present)
        print_version("\"", version, "\",\n");
    else
        printf("null,\n");
}

static void
tensors_as_json(const char *key, const cudlaModuleTensorDescriptor *tensors, size_t count)
{
    printf("  \"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        const cudlaModuleTensorDescriptor *tensor = &tensors[i];

        printf("\n    {\"index\": %zu, \"name\": ", i);
        print_json(tensor->name);
        printf(", \"type\": \"%s\", \"format\": \"%s\", \"size\": %" PRIu64
               ",\n     \"n\": %" PRIu64 ", \"c\": %" PRIu64 ", \"h\": %" PRIu64 ", \"w\": %" PRIu64
               ", \"stride\": [",
               dlashim_tensor_type_name(tensor), dlashim_tensor_format_name(tensor), tensor->size,
               tensor->n, tensor->c, tensor->h, tensor->w);
        print_strides(tensor, DLS_COUNT(tensor->stride));
        printf("],\n     \"dataFormat\": %u, \"dataType\": %u, \"dataCategory\": %u, "
               "\"pixelFormat\": %u, \"pixelMapping\": %u}%s",
               tensor->dataFormat, tensor->dataType, tensor->dataCategory, tensor->pixelFormat,
               tensor->pixelMapping, i + 1 < count ? "," : "\n  ");
    }
    printf("],\n");
}

static void
as_json(const char *path, const struct loadable *loadable)
{
    const char *layer = loadable->layer_names;

    printf("{\n  \"file\": ");
    print_json(path);
    printf(",\n  \"stand_in\": %s,\n  \"identifier\": %s,\n",
           loadable->is_stand_in ? "true" : "false",
           loadable->has_identifier ? "\"NVDA\"" : "null");
    version_as_json("version", loadable->version);
    version_as_json("target_version", loadable->target);
    version_as_json("program_version", loadable->program);
    printf("  \"tasks\": %" PRIu32 ",\n", loadable->task_count);
    tensors_as_json("inputs", loadable->tensors, loadable->input_count);
    tensors_as_json("outputs", loadable->tensors + loadable->input_count, loadable->output_count);
    printf("  \"layers\": [");
    for (uint32_t i = 0; i < loadable->layer_count; i++, layer += strlen(layer) + 1) {
        printf("\n    ");
        print_json(layer);
        printf("%s", i + 1 < loadable->layer_count ? "," : "\n  ");
    }
    printf("]\n}\n");
}

static int
inspect(const struct arguments *arguments)
{
    const char *path = arguments->operands[0];
    char reason[DLS_REASON_MAX];
    struct loadable loadable;
    size_t size;
    void *bytes = dls_read_file(path, DLS_LOADABLE_MAX, &size, reason);
    bool sound = bytes && loadable_read(bytes, size, &loadable, reason);

    if (sound) {
        (last_value(arguments, 0) ? as_json : as_text)(path, &loadable);
        loadable_free(&loadable);
    } else if (bytes) {
        fail(MSG_BAD_LOADABLE, "%s: %s", path, reason);
    } else {
        fail(MSG_FILE_ERROR, "%s; give the path of a loadable", reason);
    }
    free(bytes);
    return sound ? 0 : STATUS_FAILED;
}

static const struct option options[] = {{"json", NULL, "Print JSON, with every descriptor field"}};

const struct command inspect_command = {
    .name = "inspect",
    .usage = "[--json] FILE",
    .summary = "Show a loadable's inputs and outputs",
    .details = "It needs no backend. Sizes and strides are in bytes.\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_FILE,
    .usage_status = STATUS_USAGE,
    .run = inspect,
};
