/* The optional module: a model is a session of ONNX Runtime's. */
#include "module.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config.h"
#include "runtime.h"

#define MAX_MODEL_SIZE ((size_t)INT32_MAX - 1) /* that of Protocol Buffers */

DLS_EXPORT const struct onnx_module *dlashim_onnx_module(void);

struct model {
    struct onnx_model base;
    struct runtime ort;
    struct OrtEnv *environment;
    struct OrtSession *session;
    struct OrtMemoryInfo *memory;
    struct OrtAllocator *allocator; /* borrowed */
    char error[DLS_REASON_MAX];     /* why the last call failed */

    /* Owned, with a place for each input and then each output. */
    struct onnx_tensor *tensors;
    const char **names;       /* of the last run; they are the tensors' */
    struct OrtValue **values; /* of the last run */
};

/* Takes over `status`. */
static bool
succeeded(struct model *model, struct OrtStatus *status)
{
    if (!status)
        return true;
    dls_because(model->error, "%s", model->ort.GetErrorMessage(status));
    model->ort.ReleaseStatus(status);
    for (char *at = model->error; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    dls_trim(model->error);
    return false;
}

#define CALL(model, function, ...) succeeded(model, (model)->ort.function(__VA_ARGS__))

static size_t
tensor_count(const struct model *model)
{
    return model->base.input_count + model->base.output_count;
}

static void
release_values(struct model *model)
{
    for (size_t i = 0; model->values && i < tensor_count(model); i++) {
        model->ort.ReleaseValue(model->values[i]);
        model->values[i] = NULL;
    }
}

static void
close_model(struct onnx_model *base)
{
    struct model *model = (struct model *)base;

    release_values(model);
    for (size_t i = 0; model->tensors && i < tensor_count(model); i++)
        if (model->tensors[i].name)
            CALL(model, AllocatorFree, model->allocator, (void *)model->tensors[i].name);
    model->ort.ReleaseMemoryInfo(model->memory);
    model->ort.ReleaseSession(model->session);
    model->ort.ReleaseEnv(model->environment);
    free(model->tensors);
    free(model->names);
    free(model->values);
    free(model);
}

static bool
read_shape(struct model *model, ORT_INFO info, struct onnx_shape *shape)
{
    return CALL(model, GetDimensionsCount, info, &shape->rank) &&
           CALL(model, GetDimensions, info, shape->dims,
                shape->rank < ONNX_MAX_RANK ? shape->rank : ONNX_MAX_RANK);
}

static bool
describe_tensor(struct model *model, size_t index)
{
    struct onnx_tensor *tensor = &model->tensors[index];
    struct OrtTypeInfo *type_info = NULL;
    ORT_INFO info = NULL;
    char *name = NULL;
    unsigned type = 0;
    size_t output = index - model->base.input_count;
    bool named =
        index < model->base.input_count
            ? CALL(model, SessionGetInputName, model->session, index, model->allocator, &name) &&
                  CALL(model, SessionGetInputTypeInfo, model->session, index, &type_info)
            : CALL(model, SessionGetOutputName, model->session, output, model->allocator, &name) &&
                  CALL(model, SessionGetOutputTypeInfo, model->session, output, &type_info);
    bool described = named && CALL(model, CastTypeInfoToTensorInfo, type_info, &info) &&
                     (!info || (CALL(model, GetTensorElementType, info, &type) &&
                                read_shape(model, info, &tensor->shape)));

    tensor->name = name;
    tensor->type = (int)type;
    model->ort.ReleaseTypeInfo(type_info);
    return described;
}

static bool
describe_model(struct model *model)
{
    if (!CALL(model, SessionGetInputCount, model->session, &model->base.input_count) ||
        !CALL(model, SessionGetOutputCount, model->session, &model->base.output_count))
        return false;

    size_t count = tensor_count(model);

    model->tensors = calloc(count + 1, sizeof(*model->tensors));
    model->names = calloc(count + 1, sizeof(const char *));
    model->values = calloc(count + 1, sizeof(struct OrtValue *));
    if (!model->tensors || !model->names || !model->values)
        return dls_because(model->error, "there is no memory");
    model->base.inputs = model->tensors;
    model->base.outputs = model->tensors + model->base.input_count;
    for (size_t i = 0; i < count; i++)
        if (!describe_tensor(model, i))
            return false;
    return true;
}

/* The model goes in as bytes, since the type of a path differs between platforms. */
static bool
create_session(struct model *model, const struct onnx_request *request, const void *bytes,
               size_t size)
{
    struct OrtSessionOptions *options = NULL;
    char folder[DLS_PATH_MAX];

    dls_format(folder, sizeof(folder), "%.*s.", (int)(dls_base_name(request->path) - request->path),
               request->path);

    bool created =
        CALL(model, CreateEnv, ORT_FATAL_ONLY, "dlashim", &model->environment) &&
        CALL(model, DisableTelemetryEvents, model->environment) &&
        CALL(model, GetAllocatorWithDefaultOptions, &model->allocator) &&
        CALL(model, CreateCpuMemoryInfo, ORT_DEVICE_ALLOCATOR, ORT_DEFAULT_MEMORY,
             &model->memory) &&
        CALL(model, CreateSessionOptions, &options) &&
        CALL(model, SetSessionLogSeverityLevel, options, ORT_FATAL_ONLY) &&
        CALL(model, SetIntraOpNumThreads, options, (int)request->threads) &&
        /* Or its threads would go on spinning between frames, on the program's processors. */
        CALL(model, AddSessionConfigEntry, options, "session.force_spinning_stop", "1") &&
        CALL(model, AddSessionConfigEntry, options,
             "session.model_external_initializers_file_folder_path", folder) &&
        CALL(model, CreateSessionFromArray, model->environment, bytes, size, options,
             &model->session);

    model->ort.ReleaseSessionOptions(options);
    return created;
}

static struct onnx_model *
open_model(const struct onnx_request *request, char reason[DLS_REASON_MAX])
{
    struct runtime ort;
    size_t size;
    void *bytes = dls_read_file(request->path, MAX_MODEL_SIZE, &size, reason);

    if (!bytes || !runtime_load(&ort, request->runtime, reason)) {
        free(bytes);
        return NULL;
    }

    struct model *model = malloc(sizeof(*model));

    if (!model) {
        dls_because(reason, "there is no memory to open %s", request->path);
    } else {
        *model = (struct model){.base.module = dlashim_onnx_module(), .ort = ort};
        if (!create_session(model, request, bytes, size) || !describe_model(model)) {
            dls_because(reason,
                        "ONNX Runtime cannot open %s: %.600s; name a whole ONNX model, with any "
                        "file of weights beside it",
                        request->path, model->error);
            close_model(&model->base);
            model = NULL;
        }
    }
    free(bytes);
    return model ? &model->base : NULL;
}

static bool
wrap_input(struct model *model, const struct onnx_value *input, struct OrtValue **value)
{
    size_t size = input->tensor->type == ONNX_FLOAT16 ? sizeof(uint16_t) : sizeof(float);

    for (size_t i = 0; i < input->shape.rank; i++)
        size *= (size_t)input->shape.dims[i];
    return CALL(model, CreateTensorWithDataAsOrtValue, model->memory, input->data, size,
                input->shape.dims, input->shape.rank, (unsigned)input->tensor->type, value);
}

static bool
unwrap_output(struct model *model, struct OrtValue *value, struct onnx_value *output)
{
    struct OrtTensorTypeAndShapeInfo *info = NULL;
    bool unwrapped = CALL(model, GetTensorTypeAndShape, value, &info) &&
                     read_shape(model, info, &output->shape) &&
                     CALL(model, GetTensorMutableData, value, &output->data);

    model->ort.ReleaseTensorTypeAndShapeInfo(info);
    return unwrapped;
}

static bool
run_model(struct onnx_model *base, const struct onnx_value *inputs, struct onnx_value *outputs,
          size_t output_count, char reason[DLS_REASON_MAX])
{
    struct model *model = (struct model *)base;
    size_t input_count = base->input_count;
    bool sound = output_count <= base->output_count ||
                 dls_because(model->error, "it has only %zu outputs", base->output_count);

    release_values(model);
    for (size_t i = 0; sound && i < input_count; i++) {
        model->names[i] = inputs[i].tensor->name;
        sound = wrap_input(model, &inputs[i], &model->values[i]);
    }
    for (size_t i = 0; sound && i < output_count; i++)
        model->names[input_count + i] = outputs[i].tensor->name;
    sound = sound && CALL(model, Run, model->session, NULL, model->names,
                          (const struct OrtValue *const *)model->values, input_count,
                          model->names + input_count, output_count, model->values + input_count);
    for (size_t i = 0; sound && i < output_count; i++)
        sound = unwrap_output(model, model->values[input_count + i], &outputs[i]);
    return sound || dls_because(reason, "ONNX Runtime cannot run the model: %s", model->error);
}

const struct onnx_module *
dlashim_onnx_module(void)
{
    static const struct onnx_module module = {DLS_VERSION, open_model, run_model, close_model};

    return &module;
}
