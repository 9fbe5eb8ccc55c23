/* Outputs computed by the ONNX model that a loadable was built from. */
#include "source_kinds.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "base/text.h"
#include "formats/onnx/onnx.h"
#include "layout/convert.h"
#include "layout/geometry.h"
#include "layout/match.h"
#include "onnx_exit.h"

#define RANK 4 /* of every tensor of a loadable */

struct port {
    const cudlaModuleTensorDescriptor *tensor;
    float scale;
    size_t count;     /* of elements */
    float *dense;     /* owned; NULL for an output that the model gives as floats */
    uint16_t *halves; /* owned; only for an input that the model takes as FP16 */
};

struct network {
    struct source source;
    struct onnx_model *model; /* owned */
    struct network *next_abandoned;
    size_t input_count, count;
    struct onnx_value *values; /* owned; one for each port */
    struct port ports[];       /* the loadable's inputs, then its outputs */
};

/*
 * Pairs the model's dimensions, from `at` on, with the loadable's `dims`, in order. Those left over
 * must be 1, so the elements are in the same order on both sides. Settles symbolic ones.
 */
static bool
pair_dims(struct onnx_shape *shape, size_t at, const uint64_t *dims, size_t count)
{
    if (!count)
        return at == shape->rank;
    if (at < shape->rank &&
        (shape->dims[at] == ONNX_SYMBOLIC || (uint64_t)shape->dims[at] == dims[0]) &&
        pair_dims(shape, at + 1, dims + 1, count - 1)) {
        shape->dims[at] = (int64_t)dims[0];
        return true;
    }
    return dims[0] == 1 && pair_dims(shape, at, dims + 1, count - 1);
}

static bool
settle_shape(struct onnx_shape *shape, const cudlaModuleTensorDescriptor *tensor)
{
    return pair_dims(shape, 0, (uint64_t[RANK]){tensor->n, tensor->c, tensor->h, tensor->w}, RANK);
}

static bool
shapes_differ(const struct onnx_value *value, const cudlaModuleTensorDescriptor *tensor,
              char reason[DLS_REASON_MAX])
{
    char its[ONNX_SHAPE_TEXT_MAX], ours[ONNX_SHAPE_TEXT_MAX];

    return dls_because(reason, "its \"%s\" is %s, not %s", value->tensor->name,
                       onnx_shape_text(&value->shape, its),
                       source_shape_text(tensor, ours, sizeof(ours)));
}

/* Runs the model on the ports' inputs. Only that shows the shapes that a model really gives. */
static bool
run(struct network *network, char reason[DLS_REASON_MAX])
{
    if (!onnx_run(network->model, network->values, network->values + network->input_count,
                  network->count - network->input_count, reason))
        return false;
    for (size_t i = network->input_count; i < network->count; i++)
        if (!settle_shape(&network->values[i].shape, network->ports[i].tensor))
            return shapes_differ(&network->values[i], network->ports[i].tensor, reason);
    return true;
}

/* Every input is read before any output is written, so they may share a buffer. */
static bool
infer(struct network *network, const dlashim_fake_task *task, char reason[DLS_REASON_MAX])
{
    /* The load checked the layouts and scales, so the conversions cannot fail. */
    for (size_t i = 0; i < network->input_count; i++) {
        const struct port *port = &network->ports[i];

        dlashim_layout_unpack(port->tensor, port->scale, task->inputs[i].bytes, port->tensor->size,
                              port->dense, port->count);
        if (port->halves)
            dls_encode(CUDLA_DATA_TYPE_HALF, 1, port->dense, port->halves, port->count);
    }
    if (!run(network, reason)) {
        dls_append(reason, DLS_REASON_MAX, "; check the model on this input");
        return false;
    }
    for (size_t i = network->input_count; i < network->count; i++) {
        const struct port *port = &network->ports[i];
        const void *data = network->values[i].data;

        if (port->dense)
            dls_decode(CUDLA_DATA_TYPE_HALF, 1, data, port->dense, port->count);
        dlashim_layout_pack(port->tensor, port->scale, port->dense ? port->dense : data,
                            port->count, task->outputs[i - network->input_count].bytes,
                            port->tensor->size);
    }
    return true;
}

static bool
enter(char reason[DLS_REASON_MAX])
{
    return dla_enter_onnx() ||
           dls_because(reason, "the process is exiting, and ONNX Runtime has shut down; do this "
                               "before main() returns");
}

static bool
compute(struct source *source, const dlashim_fake_task *task, char reason[DLS_REASON_MAX])
{
    if (!enter(reason))
        return false;

    bool computed = infer((struct network *)source, task, reason);

    dla_leave_onnx();
    return computed;
}

static void
destroy(struct source *source)
{
    static _Atomic(struct network *) abandoned; /* kept only so that leak checkers stay quiet */
    struct network *network = (struct network *)source;

    if (!dla_enter_onnx()) {
        network->next_abandoned = atomic_exchange(&abandoned, network);
        return;
    }
    onnx_close(network->model);
    dla_leave_onnx();
    for (size_t i = 0; i < network->count; i++) {
        free(network->ports[i].dense);
        free(network->ports[i].halves);
    }
    free(network->values);
    free(network);
}

/* How well the model's `name` answers to the loadable's: 0 for not at all, and more is better. */
static int
likeness(const char *name, const char *tensor)
{
    const size_t most = CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN;

    if (dls_names_tensor(name, tensor))
        return strcmp(name, tensor) == 0 ? 3 : 2;
    return strlen(tensor) == most && strncmp(name, tensor, most) == 0;
}

static bool
is_taken(const struct network *network, const struct onnx_tensor *tensor)
{
    for (size_t i = 0; i < network->count; i++)
        if (network->values[i].tensor == tensor)
            return true;
    return false;
}

/* Names that were cut alike are told apart by their shapes, and else taken in order. */
static const struct onnx_tensor *
find_tensor(const struct network *network, size_t index)
{
    const cudlaModuleTensorDescriptor *wanted = network->ports[index].tensor;
    const struct onnx_model *model = network->model;
    bool is_input = index < network->input_count;
    const struct onnx_tensor *tensors = is_input ? model->inputs : model->outputs, *found = NULL;
    int best = 0;

    for (size_t i = 0; i < (is_input ? model->input_count : model->output_count); i++) {
        struct onnx_shape shape = tensors[i].shape;
        int score = 2 * likeness(tensors[i].name, wanted->name);

        score += score && settle_shape(&shape, wanted);
        if (score > best && !is_taken(network, &tensors[i])) {
            best = score;
            found = &tensors[i];
        }
    }
    return found;
}

static bool
match_port(struct network *network, size_t index, char reason[DLS_REASON_MAX])
{
    const cudlaModuleTensorDescriptor *wanted = network->ports[index].tensor;
    const struct onnx_tensor *tensor = find_tensor(network, index);
    struct onnx_value *value = &network->values[index];

    if (!tensor) {
        dls_because(reason, "it has no %s for \"%s\"",
                    index < network->input_count ? "input" : "output", wanted->name);
        return false;
    }
    *value = (struct onnx_value){tensor, tensor->shape, NULL};
    if (tensor->type != ONNX_FLOAT && tensor->type != ONNX_FLOAT16)
        return dls_because(reason, "its \"%s\" is %s, not float32 or float16", tensor->name,
                           onnx_type_name(tensor->type));
    if (settle_shape(&value->shape, wanted))
        return true;
    if (tensor->shape.rank)
        return shapes_differ(value, wanted, reason);
    /* The model may have left the shape unsaid; a trial will tell. */
    value->shape =
        (struct onnx_shape){RANK, {ONNX_SYMBOLIC, ONNX_SYMBOLIC, ONNX_SYMBOLIC, ONNX_SYMBOLIC}};
    return settle_shape(&value->shape, wanted);
}

static bool
match(struct network *network, char reason[DLS_REASON_MAX])
{
    const struct onnx_model *model = network->model;

    for (size_t i = 0; i < network->count; i++)
        if (!match_port(network, i, reason))
            return false;
    for (size_t i = 0; i < model->input_count; i++)
        if (!is_taken(network, &model->inputs[i]))
            return dls_because(reason, "it needs the input \"%s\" too", model->inputs[i].name);
    return true;
}

static bool
equip_port(struct network *network, size_t index, char reason[DLS_REASON_MAX])
{
    struct port *port = &network->ports[index];
    struct onnx_value *value = &network->values[index];
    bool is_input = index < network->input_count, is_half = value->tensor->type == ONNX_FLOAT16;
    struct dls_geometry geometry;

    if (!dls_geometry_of(port->tensor, &geometry))
        return dls_because(reason,
                           "the layout of the tensor \"%s\" is unknown, so no model can compute "
                           "it; use files= or a callback",
                           port->tensor->name);
    port->count = geometry.count;
    if (!is_input && !is_half)
        return true;
    port->dense = calloc(port->count, sizeof(*port->dense));
    value->data = port->dense;
    if (is_input && is_half)
        value->data = port->halves = calloc(port->count, sizeof(*port->halves));
    return (port->dense && value->data) ||
           dls_because(reason, "there is no memory for the tensor \"%s\"", port->tensor->name);
}

static enum source_fit
misfit(const struct onnx_model *model, char reason[DLS_REASON_MAX])
{
    char list[SOURCE_LIST_MAX] = "", shape[ONNX_SHAPE_TEXT_MAX];

    for (size_t i = 0; i < model->input_count + model->output_count; i++)
        source_list_tensor(list, i, model->input_count, model->inputs[i].name,
                           onnx_type_name(model->inputs[i].type),
                           onnx_shape_text(&model->inputs[i].shape, shape));
    dls_append(reason, DLS_REASON_MAX, " (the model is %s)", list);
    return SOURCE_MISFITS;
}

static enum source_fit
set_up(struct network *network, const struct dlf_options *options, const char *path,
       char reason[DLS_REASON_MAX])
{
    const char *runtime = dlf_last_setting(options->settings, DLF_KEY_ONNXRUNTIME);

    network->model = onnx_open(&(struct onnx_request){path, runtime, options->threads}, reason);
    if (!network->model)
        return SOURCE_BROKEN;
    if (!match(network, reason))
        return misfit(network->model, reason);
    for (size_t i = 0; i < network->count; i++)
        if (!equip_port(network, i, reason))
            return SOURCE_BROKEN;
    /* A trial on zeros shows the real shapes, and has ONNX Runtime make the last of its statics. */
    if (!run(network, reason))
        return misfit(network->model, reason);
    dla_guard_onnx_exit();
    return SOURCE_FITS;
}

enum source_fit
source_open_onnx(const struct source_request *request, const char *path, const float *scales,
                 struct source **source, char reason[DLS_REASON_MAX])
{
    const struct loadable *loadable = request->loadable;
    size_t count = loadable->input_count + loadable->output_count;
    struct network *network = calloc(1, sizeof(*network) + count * sizeof(*network->ports));

    if (!network || !(network->values = calloc(count, sizeof(*network->values)))) {
        free(network);
        dls_because(reason, "there is no memory to open %s", path);
        return SOURCE_BROKEN;
    }
    network->source = (struct source){compute, destroy};
    network->input_count = loadable->input_count;
    network->count = count;
    for (size_t i = 0; i < count; i++)
        network->ports[i] = (struct port){.tensor = &loadable->tensors[i], .scale = scales[i]};

    enum source_fit fit = SOURCE_BROKEN;

    if (enter(reason)) {
        fit = set_up(network, request->options, path, reason);
        dla_leave_onnx();
    }
    if (fit == SOURCE_FITS)
        *source = &network->source;
    else
        destroy(&network->source);
    return fit;
}
