/* `dlashim synth`: writes a stand-in loadable from SPECs, or from a model. */
#include <stdlib.h>

#include "check/check.h"
#include "model.h"

enum {
    FILE_NAME = PLAN_OPTIONS,
    ONNX
};

static const struct option options[] = {
    PLAN_OPTION_TABLE,
    [FILE_NAME] = {"o", "FILE", "Files\nThe file to write"},
    [ONNX] = {"onnx", "MODEL", "Take the names and shapes from this model"},
};

static bool
check_options(const struct arguments *arguments)
{
    const char *path = last_value(arguments, FILE_NAME), *model = last_value(arguments, ONNX);

    if (!path)
        return fail(MSG_BAD_OPTION, "synth needs a file to write; give -o FILE");
    for (int option = PLAN_INPUT_FORMAT; !model && option < PLAN_OPTIONS; option++)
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
    const char **specs = allocate(arguments->count, sizeof(*specs));
    size_t inputs = 0;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == PLAN_INPUT)
            specs[inputs++] = arguments->given[i].value;

    size_t count = inputs;

    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == PLAN_OUTPUT)
            specs[count++] = arguments->given[i].value;

    int status = write_stand_in(last_value(arguments, FILE_NAME), specs, inputs, count);

    free((void *)specs);
    return status;
}

static int
synth_from_model(const struct arguments *arguments)
{
    struct model_specs model;
    uint64_t batch = 1;

    if (!whole_value(arguments, PLAN_BATCH, 1, INT32_MAX, &batch))
        return STATUS_USAGE;
    if (!model_describe(arguments, last_value(arguments, ONNX), batch, &model))
        return STATUS_FAILED;

    size_t inputs = model.counts[SIDE_INPUTS], count = inputs + model.counts[SIDE_OUTPUTS];
    const char **specs = allocate(count, sizeof(*specs));

    for (size_t i = 0; i < count; i++)
        specs[i] = model.text[i];

    int status = write_stand_in(last_value(arguments, FILE_NAME), specs, inputs, count);

    if (status == 0)
        check_note_obstacles(arguments, last_value(arguments, ONNX), batch);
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
