/* `dlashim synth`: writes a stand-in loadable from SPECs, or from a model. */
#include <stdlib.h>

#include "command.h"
#include "formats/loadable.h"
#include "model.h"

enum {
    FILE_NAME,
    INPUT,
    OUTPUT,
    ONNX,
    INPUT_FORMAT, /* from here on, they need --onnx */
    OUTPUT_FORMAT,
    ORDER,
    OMIT,
    BATCH,
    ONNXRUNTIME
};

static const struct option options[] = {
    [FILE_NAME] = {"o", "FILE", "The file and its tensors\nThe file to write"},
    [INPUT] = {"input", "SPEC", "An input (may repeat)"},
    [OUTPUT] = {"output", "SPEC", "An output (may repeat)"},
    [ONNX] = {"onnx", "MODEL", "Tensors from a model\nTake the names and shapes from this model"},
    [INPUT_FORMAT] = {"input-format", "FORMATS", "The formats of its inputs (default dla_linear)"},
    [OUTPUT_FORMAT] = {"output-format", "FORMATS",
                       "The formats of its outputs (default dla_linear)"},
    [ORDER] = {"order", "NAME,...", "Put these inputs or outputs first, in this order"},
    [OMIT] = {"omit", "NAME,...", "Leave these outputs out"},
    [BATCH] = {"batch", "N", "The batch size, if the model leaves it open (default 1)"},
    [ONNXRUNTIME] = {"onnxruntime", "FILE", "The ONNX Runtime library to use"},
};

/* The values of an option, ending with NULL. The caller frees the array. */
static const char **
collect_values(const struct arguments *arguments, int option)
{
    const char **values = allocate(arguments->count + 1, sizeof(*values)), **next = values;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == option)
            *next++ = arguments->given[i].value;
    return values;
}

static bool
check_options(const struct arguments *arguments)
{
    const char *path = last_value(arguments, FILE_NAME), *model = last_value(arguments, ONNX);

    if (!path)
        return fail(MSG_BAD_OPTION, "synth needs a file to write; give -o FILE");
    for (int option = INPUT_FORMAT; !model && option <= ONNXRUNTIME; option++)
        if (last_value(arguments, option))
            return fail(MSG_BAD_OPTION, "--%s is for a model; add --onnx MODEL, or leave it out",
                        options[option].name);
    if (is_same_file(path, model))
        return fail(MSG_BAD_OPTION, "-o %s would overwrite the model; choose another name", path);
    return true;
}

static bool
write_tensors(const char *path, const cudlaModuleTensorDescriptor *tensors, size_t inputs,
              size_t count)
{
    char reason[DLS_REASON_MAX];
    size_t size;
    void *bytes = loadable_write(tensors, inputs, count - inputs, &size, reason);

    if (!bytes)
        return fail(MSG_BAD_OPTION, "%s", reason);

    bool written = write_file(path, bytes, size);

    free(bytes);
    return written;
}

/* `specs` has the inputs first. Returns the exit status. */
static int
write_stand_in(const char *path, const char *const *specs, size_t inputs, size_t count)
{
    cudlaModuleTensorDescriptor *tensors = allocate(count, sizeof(*tensors));
    char reason[DLS_REASON_MAX];
    int status = 0;

    for (size_t i = 0; status == 0 && i < count; i++) {
        if (!loadable_parse_spec(specs[i], &tensors[i], reason)) {
            fail(MSG_BAD_OPTION, "--%s: %s", i < inputs ? "input" : "output", reason);
            status = STATUS_USAGE;
        }
    }
    if (status == 0 && !write_tensors(path, tensors, inputs, count))
        status = STATUS_FAILED;
    for (size_t i = 0; status == 0 && i < count; i++)
        if (!loadable_spec_is_buildable(specs[i], i >= inputs, reason))
            note(MSG_UNBUILDABLE, "\"%s\" is written, but TensorRT could not build it: %s",
                 tensors[i].name, reason);
    free(tensors);
    return status;
}

static int
synth_from_specs(const struct arguments *arguments)
{
    const char **specs = collect_values(arguments, INPUT);
    size_t inputs = 0;

    while (specs[inputs])
        inputs++;

    size_t count = inputs;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == OUTPUT)
            specs[count++] = arguments->given[i].value;

    int status = write_stand_in(last_value(arguments, FILE_NAME), specs, inputs, count);

    free((void *)specs);
    return status;
}

static bool
describe_model(const struct arguments *arguments, uint64_t batch, struct model_specs *specs)
{
    struct model_request request = {
        .path = last_value(arguments, ONNX),
        .runtime = last_value(arguments, ONNXRUNTIME),
        .batch = batch,
        .formats = {last_value(arguments, INPUT_FORMAT), last_value(arguments, OUTPUT_FORMAT)},
        .specs = {collect_values(arguments, INPUT), collect_values(arguments, OUTPUT)},
        .order = collect_values(arguments, ORDER),
        .omit = collect_values(arguments, OMIT),
    };

    for (enum side side = SIDE_INPUTS; side < SIDE_COUNT; side++)
        if (!request.formats[side])
            request.formats[side] = "dla_linear";

    bool described = model_describe(&request, specs);

    free((void *)request.specs[SIDE_INPUTS]);
    free((void *)request.specs[SIDE_OUTPUTS]);
    free((void *)request.order);
    free((void *)request.omit);
    return described;
}

static int
synth_from_model(const struct arguments *arguments)
{
    struct model_specs model;
    uint64_t batch = 1;

    if (!whole_value(arguments, BATCH, 1, INT32_MAX, &batch))
        return STATUS_USAGE;
    if (!describe_model(arguments, batch, &model))
        return STATUS_FAILED;

    size_t inputs = model.counts[SIDE_INPUTS], count = inputs + model.counts[SIDE_OUTPUTS];
    const char **specs = allocate(count, sizeof(*specs));

    for (size_t i = 0; i < count; i++)
        specs[i] = model.text[i];

    int status = write_stand_in(last_value(arguments, FILE_NAME), specs, inputs, count);

    free((void *)specs);
    free(model.text);
    return status;
}

static int
synth(const struct arguments *arguments)
{
    if (!check_options(arguments))
        return STATUS_USAGE;
    if (last_value(arguments, ONNX))
        return synth_from_model(arguments);
    return synth_from_specs(arguments);
}

const struct command synth_command = {
    .name = "synth",
    .usage = "-o FILE [--onnx MODEL] --input SPEC... --output SPEC...",
    .summary = "Write a stand-in loadable, for the fake DLA",
    .details =
        "A SPEC is NAME:TYPE:FORMAT:NxCxHxW.\n"
        "FORMATS is one TYPE:FORMAT for all, or a list with commas, as in trtexec.\n"
        "TYPE is fp16 or int8. FORMAT is dla_linear, dla_hwc4, chw16 (fp16), or chw32 (int8).\n"
        "With --onnx, a SPEC is optional: it changes one tensor, and may leave out the shape.\n",
    .examples = "  dlashim synth -o net.dla --onnx net.onnx --input-format int8:dla_hwc4\n"
                "  dlashim synth -o net.dla --input in:int8:chw32:1x3x8x8 --output "
                "out:fp16:chw16:1x9x1x1\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_LISTS,
    .usage_status = STATUS_USAGE,
    .run = synth,
};
