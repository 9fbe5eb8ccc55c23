/*
 * The optional module, which is the only code that calls ONNX Runtime.
 *
 * A model here is a session of ONNX Runtime's, with a description of its inputs and outputs. A
 * session owns a pool of threads, and a forked child inherits the session but not the threads. So a
 * child neither runs nor releases its parent's session: it opens one of its own if it needs to.
 */
#include "module.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/abridge.h"
#include "formats/identify.h"
#include "graph.h"
#include "layout/geometry.h"
#include "runtime.h"

#define ERROR_MAX 560 /* leaves room in a reason for a path and a cure */

DLS_EXPORT const struct onnx_module *dlashim_onnx_module(void);

struct model {
    struct onnx_model base;
    struct runtime ort;
    struct OrtEnv *environment;
    struct OrtSessionOptions *options;
    struct OrtMemoryInfo *memory;
    struct OrtAllocator *allocator; /* borrowed */
    char error[ERROR_MAX];          /* why the last call failed */

    ort_path_char path[DLS_PATH_MAX];
    struct OrtSession *session;
    uint64_t process;             /* that made the session */
    struct OrtSession *inherited; /* from a parent process; never released */
    struct model *next_kept;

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

    /* Its messages open with a source file and a C++ signature, and end with the cause. */
    const char *message = model->ort.GetErrorMessage(status);

    dls_format(model->error, ERROR_MAX, "%s", ABRIDGED(message, ERROR_MAX));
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
disown_inherited_session(struct model *model)
{
    if (model->session && model->process != dls_process_id()) {
        model->inherited = model->session;
        model->session = NULL;
    }
}

static void
close_model(struct onnx_model *base)
{
    static _Atomic(struct model *) kept; /* only so that leak checkers stay quiet */
    struct model *model = (struct model *)base;

    release_values(model);
    disown_inherited_session(model);
    model->ort.ReleaseSession(model->session);
    if (model->inherited) {
        model->next_kept = atomic_exchange(&kept, model);
        return;
    }
    for (size_t i = 0; model->tensors && i < tensor_count(model); i++)
        if (model->tensors[i].name)
            CALL(model, AllocatorFree, model->allocator, (void *)model->tensors[i].name);
    model->ort.ReleaseMemoryInfo(model->memory);
    model->ort.ReleaseSessionOptions(model->options);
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
    if (!model->tensors || !model->names || !model->values) {
        dls_format(model->error, ERROR_MAX, "there is no memory");
        return false;
    }
    model->base.inputs = model->tensors;
    model->base.outputs = model->tensors + model->base.input_count;
    for (size_t i = 0; i < count; i++)
        if (!describe_tensor(model, i))
            return false;
    return true;
}

/*
 * By default its threads go on spinning long after a frame, on the program's processors. But to
 * wake them for each frame costs some 200 microseconds, so they may spin across a short gap.
 */
static bool
limit_spinning(struct model *model)
{
    if (model->ort.can_bound_spinning)
        return CALL(model, AddSessionConfigEntry, model->options,
                    "session.intra_op.spin_duration_us", "1000");
    return CALL(model, AddSessionConfigEntry, model->options, "session.force_spinning_stop", "1");
}

static bool
prepare_session(struct model *model, const struct onnx_request *request)
{
    char real[DLS_PATH_MAX], folder[DLS_PATH_MAX], absolute[DLS_PATH_MAX];
    const char *name = dls_base_name(request->path);
    /* ThreadSanitizer cannot see how ONNX Runtime's threads keep order, and would report them. */
    int threads = runtime_is_under_tsan() ? 1 : (int)request->threads;

    /*
     * The program may change its folder before a child opens the model again. A link is left as it
     * is, since a file of weights lies beside the link.
     */
    dls_format(folder, sizeof(folder), "%.*s.", (int)(name - request->path), request->path);
    if (!dls_real_path(folder, real) ||
        !dls_format(absolute, sizeof(absolute), "%s%c%s", real, DLS_SEPARATORS[0], name) ||
        !runtime_path(absolute, model->path)) {
        dls_format(model->error, ERROR_MAX, "its path cannot be resolved");
        return false;
    }
    return CALL(model, CreateEnv, ORT_FATAL_ONLY, "dlashim", &model->environment) &&
           (model->ort.may_report || CALL(model, DisableTelemetryEvents, model->environment)) &&
           CALL(model, GetAllocatorWithDefaultOptions, &model->allocator) &&
           CALL(model, CreateCpuMemoryInfo, ORT_DEVICE_ALLOCATOR, ORT_DEFAULT_MEMORY,
                &model->memory) &&
           CALL(model, CreateSessionOptions, &model->options) &&
           CALL(model, SetSessionLogSeverityLevel, model->options, ORT_FATAL_ONLY) &&
           CALL(model, SetIntraOpNumThreads, model->options, threads) && limit_spinning(model);
}

/* Given only bytes, releases before 1.21 would look for weights in the working directory. */
static bool
ensure_session(struct model *model)
{
    disown_inherited_session(model);
    if (model->session)
        return true;
    model->process = dls_process_id();
    return CALL(model, CreateSession, model->environment, model->path, model->options,
                &model->session);
}

static bool
open_session(struct model *model, const struct onnx_request *request)
{
    if (!request->bytes)
        return ensure_session(model);
    model->process = dls_process_id();
    return CALL(model, CreateSessionFromArray, model->environment, request->bytes, request->size,
                model->options, &model->session);
}

/* The part of an error that says that the model is newer than ONNX Runtime, or NULL. */
static const char *
words_on_age(const char *error)
{
    const char *words = strstr(error, "Unsupported model IR version");

    return words ? words : strstr(error, "Current official support for domain");
}

static void
explain_failure(const struct model *model, const char *path, char reason[DLS_REASON_MAX])
{
    const char *shown = ABRIDGED_PATH(path);
    const char *too_new = words_on_age(model->error);
    char why[DLS_REASON_MAX];
    size_t size;

    if (too_new) {
        dls_because(reason,
                    "%s is too new for ONNX Runtime %s (%s); export it with an older opset and IR "
                    "version, or name a newer ONNX Runtime with --onnxruntime",
                    shown, model->ort.version, too_new);
        return;
    }

    void *bytes = dls_read_file(path, ONNX_MAX_SIZE, &size, why);

    if (!bytes)
        dls_because(reason, "%s; name an ONNX model", why);
    else if (explain_wrong_file(bytes, size, FILE_ONNX, "name an ONNX model", why))
        dls_because(reason, "ONNX Runtime cannot open %s: %s", shown, why);
    else
        dls_because(reason,
                    "ONNX Runtime cannot open %s: %s; name a whole ONNX model, with any file of "
                    "weights beside it, and run `git lfs pull` if either is kept in Git LFS",
                    shown, model->error);
    free(bytes);
}

static bool
is_8_bit(const struct onnx_tensor *tensor)
{
    return tensor->type == ONNX_INT8 || tensor->type == ONNX_UINT8;
}

static bool
needs_graph(const struct model *model)
{
    for (size_t i = 0; i < tensor_count(model); i++)
        if (is_8_bit(&model->tensors[i]))
            return true;
    return model->ort.truncates_halves;
}

static bool
use_graph(struct model *model, const struct onnx_graph *graph, const char *path,
          char reason[DLS_REASON_MAX])
{
    if (model->ort.truncates_halves && onnx_graph_quantises_halves(graph))
        return dls_because(reason,
                           "%s has a QuantizeLinear node on FP16 values, which ONNX Runtime %s "
                           "truncates instead of rounding; use release 1.%d or later, from `pip "
                           "install --upgrade onnxruntime` or named with --onnxruntime",
                           ABRIDGED_PATH(path), model->ort.version, ORT_FIRST_TO_ROUND_HALVES);
    for (size_t i = 0; i < tensor_count(model); i++) {
        struct onnx_tensor *tensor = &model->tensors[i];

        if (is_8_bit(tensor))
            tensor->step = onnx_graph_step(graph, tensor->name, i < model->base.input_count);
    }
    return true;
}

/* Finds the steps of the 8-bit tensors, and refuses a model that this ONNX Runtime gets wrong. */
static bool
read_quantisation(struct model *model, const char *path, char reason[DLS_REASON_MAX])
{
    size_t size;
    void *bytes = dls_read_file(path, ONNX_MAX_SIZE, &size, reason);

    if (!bytes)
        return false;

    struct onnx_graph *graph = onnx_graph_read(bytes, size);
    bool sound = graph ? use_graph(model, graph, path, reason)
                       : dls_because(reason, "there is no memory to open %s", path);

    onnx_graph_free(graph);
    free(bytes);
    return sound;
}

static struct onnx_model *
open_model(const struct onnx_request *request, char reason[DLS_REASON_MAX])
{
    struct runtime ort;

    if (!runtime_load(&ort, request->runtime, reason))
        return NULL;

    struct model *model = calloc(1, sizeof(*model));

    if (!model) {
        dls_because(reason, "there is no memory to open %s", request->path);
        return NULL;
    }
    model->base.module = dlashim_onnx_module();
    model->ort = ort;
    if (!prepare_session(model, request) || !open_session(model, request) || !describe_model(model))
        explain_failure(model, request->path, reason);
    else if (request->bytes || !needs_graph(model) ||
             read_quantisation(model, request->path, reason))
        return &model->base;
    close_model(&model->base);
    return NULL;
}

static bool
wrap_input(struct model *model, const struct onnx_value *input, struct OrtValue **value)
{
    size_t size = dls_element_size(onnx_dla_type(input->tensor->type));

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

    if (output_count > base->output_count)
        return dls_because(reason, "the model has only %zu outputs", base->output_count);
    release_values(model);

    bool sound = ensure_session(model);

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
