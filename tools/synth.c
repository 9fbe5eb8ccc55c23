#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "formats/loadable.h"
#include "model.h"

enum {
    INPUT,
    OUTPUT,
    FILE_NAME,
    ONNX,
    INPUT_FORMAT, /* from here on, they need --onnx */
    OUTPUT_FORMAT,
    BATCH,
    ONNXRUNTIME
};

static const struct option options[] = {
    [INPUT] = {"input", "SPEC", "An input (may repeat)"},
    [OUTPUT] = {"output", "SPEC", "An output (may repeat)"},
    [FILE_NAME] = {"o", "FILE", "The file to write"},
    [ONNX] = {"onnx", "MODEL", "Take the names and shapes from this model"},
    [INPUT_FORMAT] = {"input-format", "TYPE:FORMAT", "Of its inputs (default fp16:dla_linear)"},
    [OUTPUT_FORMAT] = {"output-format", "TYPE:FORMAT", "Of its outputs (the same default)"},
    [BATCH] = {"batch", "N", "The size of its symbolic batch dimension (default 1)"},
    [ONNXRUNTIME] = {"onnxruntime", "FILE", "The ONNX Runtime library to use"},
};

/* The values of INPUT or OUTPUT, ending with NULL. The caller frees the array. */
static const char **
collect_specs(const struct arguments *arguments, int option)
{
    const char **specs = allocate(arguments->count + 1, sizeof(*specs)), **next = specs;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == option)
            *next++ = arguments->given[i].value;
    return specs;
}

/* Like model_tensors(). `most` is at least the number of specs. */
static cudlaModuleTensorDescriptor *
spec_tensors(const char **const specs[2], size_t most, size_t counts[2])
{
    cudlaModuleTensorDescriptor *tensors = allocate(most, sizeof(*tensors)), *next = tensors;
    char reason[DLS_REASON_MAX];

    for (int side = INPUT; side <= OUTPUT; side++) {
        for (counts[side] = 0; specs[side][counts[side]]; counts[side]++) {
            if (!loadable_parse_spec(specs[side][counts[side]], next++, reason)) {
                fail(MSG_BAD_OPTION, "--%s: %s", options[side].name, reason);
                free(tensors);
                return NULL;
            }
        }
    }
    return tensors;
}

static bool
read_settings(const struct arguments *arguments, struct model_request *request)
{
    const char *path = last_value(arguments, FILE_NAME);

    if (!path)
        return fail(MSG_BAD_OPTION, "synth needs a file to write; give -o FILE");
    for (int option = INPUT_FORMAT; !request->path && option <= ONNXRUNTIME; option++)
        if (last_value(arguments, option))
            return fail(MSG_BAD_OPTION, "--%s is for a model; add --onnx MODEL, or leave it out",
                        options[option].name);
    if (is_same_file(path, request->path))
        return fail(MSG_BAD_OPTION, "-o %s would overwrite the model; choose another name", path);
    for (int side = INPUT; side <= OUTPUT; side++) {
        const char *format = last_value(arguments, INPUT_FORMAT + side);

        if (format && (!strchr(format, ':') || strchr(format, ':') != strrchr(format, ':')))
            return fail(MSG_BAD_OPTION, "--%s cannot be \"%s\"; write, say, int8:dla_hwc4",
                        options[INPUT_FORMAT + side].name, format);
        request->formats[side] = format ? format : "fp16:dla_linear";
    }
    return whole_value(arguments, BATCH, 1, INT32_MAX, &request->batch);
}

static bool
write_stand_in(const char *path, const cudlaModuleTensorDescriptor *tensors, const size_t counts[2])
{
    char reason[DLS_REASON_MAX];
    size_t size;
    void *bytes = loadable_write(tensors, counts[INPUT], counts[OUTPUT], &size, reason);
    bool written = bytes ? write_file(path, bytes, size) : fail(MSG_BAD_OPTION, "%s", reason);

    free(bytes);
    return written;
}

static int
synth(const struct arguments *arguments)
{
    struct model_request request = {
        .path = last_value(arguments, ONNX),
        .runtime = last_value(arguments, ONNXRUNTIME),
        .batch = 1,
    };
    size_t counts[2] = {0};

    if (!read_settings(arguments, &request))
        return STATUS_USAGE;
    request.specs[INPUT] = collect_specs(arguments, INPUT);
    request.specs[OUTPUT] = collect_specs(arguments, OUTPUT);

    cudlaModuleTensorDescriptor *tensors =
        request.path ? model_tensors(&request, counts)
                     : spec_tensors(request.specs, arguments->count, counts);
    bool written = tensors && write_stand_in(last_value(arguments, FILE_NAME), tensors, counts);
    int failure = tensors || request.path ? STATUS_FAILED : STATUS_USAGE;

    free(tensors);
    free((void *)request.specs[INPUT]);
    free((void *)request.specs[OUTPUT]);
    return written ? 0 : failure;
}

const struct command synth_command = {
    .name = "synth",
    .usage = "-o FILE [--onnx MODEL] --input SPEC... --output SPEC...",
    .summary = "Write a stand-in loadable, for the fake DLA",
    .details =
        "A SPEC is NAME:TYPE:FORMAT:NxCxHxW, such as images:int8:dla_hwc4:1x3x672x672.\n"
        "TYPE is fp16 or int8. FORMAT is dla_linear, dla_hwc4, chw16 (fp16), or chw32 (int8).\n"
        "With --onnx, a SPEC is optional: it changes one tensor, and may leave out the shape.\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_LISTS,
    .usage_status = STATUS_USAGE,
    .run = synth,
};
