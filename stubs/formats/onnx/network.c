/*
 * A loadable, computed by the ONNX model that it was built from.
 *
 * At load, each tensor of the loadable is paired with the model's tensor of the same name, and the
 * pair is called a port. For each task, the inputs are unpacked from the DLA's layout into dense
 * values of the model's type, the model runs, and its outputs are packed the other way. Dense
 * floats are the common ground between the two types, and hold every 8-bit integer exactly.
 */
#include "network.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "base/text.h"
#include "formats/abridge.h"
#include "layout/convert.h"
#include "layout/geometry.h"
#include "layout/match.h"
#include "layout/range.h"

struct port {
    /* The loadable's descriptor, with the channels and the signedness that the model sees. */
    cudlaModuleTensorDescriptor tensor;
    float scale;
    uint8_t model_type; /* as cuDLA numbers types */
    size_t count;       /* of elements */
    float *dense;       /* owned; NULL for an output that the model gives as floats */
    void *narrow;       /* owned; only for an input that the model does not take as floats */
};

struct network {
    struct onnx_model *model; /* owned */
    size_t input_count, count;
    struct known_tensor *known; /* borrowed; one for each port */
    struct onnx_value *values;  /* owned; one for each port */
    struct port ports[];        /* the loadable's inputs, then its outputs */
};

static bool
shapes_differ(const struct onnx_value *value, const cudlaModuleTensorDescriptor *tensor,
              char reason[DLS_REASON_MAX])
{
    char its[ONNX_SHAPE_TEXT_MAX], ours[DLS_SHAPE_TEXT_MAX];

    return dls_because(reason, "its \"%s\" is %s, not %s", ABRIDGED(value->tensor->name, 120),
                       onnx_shape_text(&value->shape, its), dls_shape_text(tensor, ours));
}

/* Runs the model on the ports' inputs. Only that shows the shapes that a model really gives. */
static bool
run_model(struct network *network, char reason[DLS_REASON_MAX])
{
    if (!onnx_run(network->model, network->values, network->values + network->input_count,
                  network->count - network->input_count, reason))
        return false;
    for (size_t i = network->input_count; i < network->count; i++) {
        struct onnx_value *value = &network->values[i];
        struct port *port = &network->ports[i];
        cudlaModuleTensorDescriptor matched = port->tensor;

        if (!dls_match_shape(value->shape.dims, value->shape.rank, &matched) ||
            matched.c != port->tensor.c)
            return shapes_differ(value, &port->tensor, reason);
    }
    return true;
}

/* The load checked the layouts and scales, so neither conversion can fail. */
static void
unpack_input(const struct port *port, const void *buffer)
{
    dlashim_layout_unpack(&port->tensor, port->scale, buffer, port->tensor.size, port->dense,
                          port->count);
    if (port->narrow)
        dls_encode(port->model_type, 1, port->dense, port->narrow, port->count);
}

/* The real value of a 1 that the model gives, which is 1 unless the model is 8-bit. */
static float
step_of(const struct port *port, const struct known_tensor *known)
{
    return known->scale > 0 ? known->scale / port->scale : 1;
}

static void
measure_clipping(const struct port *port, const float *values, struct known_tensor *known)
{
    float largest = 0;

    known->clipped =
        dls_find_unfit(port->tensor.dataType, port->scale, values, port->count).clipped;
    for (size_t i = 0; known->clipped && i < port->count; i++)
        if (fabsf(values[i]) > fabsf(largest))
            largest = values[i];
    known->largest = largest * step_of(port, known);
}

bool
network_run(struct network *network, const void *const *inputs, char reason[DLS_REASON_MAX])
{
    for (size_t i = 0; i < network->input_count; i++)
        unpack_input(&network->ports[i], inputs[i]);
    if (run_model(network, reason))
        return true;
    dls_append(reason, DLS_REASON_MAX, "; check the model on this input");
    return false;
}

/* As floats. An 8-bit model's are counted in its own steps. */
static float *
output_of(struct network *network, size_t index)
{
    const struct port *port = &network->ports[index];

    if (!port->dense)
        return network->values[index].data;
    dls_decode(port->model_type, 1, network->values[index].data, port->dense, port->count);
    return port->dense;
}

void
network_pack(struct network *network, size_t index, void *buffer)
{
    const struct port *port = &network->ports[index];
    const float *values = output_of(network, index);

    dlashim_layout_pack(&port->tensor, port->scale, values, port->count, buffer, port->tensor.size);
    measure_clipping(port, values, &network->known[index]);
}

const float *
network_values(struct network *network, size_t index)
{
    const struct port *port = &network->ports[index];
    float *values = output_of(network, index);
    float step = step_of(port, &network->known[index]);

    for (size_t i = 0; step != 1 && i < port->count; i++)
        values[i] *= step;
    return values;
}

void
network_close(struct network *network)
{
    if (!network)
        return;
    onnx_close(network->model);
    for (size_t i = 0; i < network->count; i++) {
        free(network->ports[i].dense);
        free(network->ports[i].narrow);
    }
    free(network->values);
    free(network);
}

static bool
is_taken(const struct network *network, const struct onnx_tensor *tensor)
{
    for (size_t i = 0; i < network->count; i++)
        if (network->values[i].tensor == tensor)
            return true;
    return false;
}

static bool
has_shape_of(const struct onnx_tensor *tensor, const cudlaModuleTensorDescriptor *wanted)
{
    struct onnx_shape shape = tensor->shape;
    cudlaModuleTensorDescriptor matched = *wanted;

    return dls_match_shape(shape.dims, shape.rank, &matched);
}

/* Names that were cut alike are told apart by their shapes, and else taken in order. */
static const struct onnx_tensor *
find_partner(const struct network *network, size_t index)
{
    const cudlaModuleTensorDescriptor *wanted = &network->ports[index].tensor;
    const struct onnx_model *model = network->model;
    bool is_input = index < network->input_count;
    const struct onnx_tensor *tensors = is_input ? model->inputs : model->outputs;
    size_t count = is_input ? model->input_count : model->output_count;
    const struct onnx_tensor *found = NULL;
    int best = 0;

    for (size_t i = 0; i < count; i++) {
        enum dls_name_match match = dls_match_name(tensors[i].name, wanted->name);

        if (match == DLS_NAME_DIFFERS || is_taken(network, &tensors[i]))
            continue;

        int score = 2 * (int)match + has_shape_of(&tensors[i], wanted);

        if (score > best) {
            best = score;
            found = &tensors[i];
        }
    }
    return found;
}

static bool
match_port(struct network *network, size_t index, char reason[DLS_REASON_MAX])
{
    struct port *port = &network->ports[index];
    struct onnx_value *value = &network->values[index];
    const struct onnx_tensor *partner = find_partner(network, index);

    if (!partner) {
        dls_because(reason, "it has no %s for \"%s\"",
                    index < network->input_count ? "input" : "output", port->tensor.name);
        return false;
    }
    *value = (struct onnx_value){partner, partner->shape, NULL};
    port->model_type = onnx_dla_type(partner->type);
    if (port->model_type == CUDLA_DATA_TYPE_UNKNOWN)
        return dls_because(reason, "its \"%s\" is %s, not " ONNX_DLA_TYPES,
                           ABRIDGED(partner->name, 120), onnx_type_name(partner->type));
    if (!onnx_match_shape(&value->shape, &port->tensor))
        return shapes_differ(value, &port->tensor, reason);
    return true;
}

static bool
match_ports(struct network *network, char reason[DLS_REASON_MAX])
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

/*
 * A real value is always the stored integer times its scale, and the model gets that real value. So
 * a tensor that is 8-bit in the model too is counted in the model's own steps: those of its Q/DQ
 * node, or else ones. With no scale, or with that very step, its bytes pass unchanged.
 */
static void
choose_scale(struct port *port, const struct onnx_tensor *partner, struct scale *scale)
{
    port->scale = scale->value;
    if (dls_element_size(port->model_type) != 1)
        return;
    if (scale->value > 0 && partner->step > 0)
        port->scale = scale->value / partner->step;
    else
        port->scale = 1;
    if (port->scale == 1 && dls_element_size(port->tensor.dataType) == 1)
        port->tensor.dataType = port->model_type;
    if (!(scale->value > 0))
        *scale = (struct scale){.value = 1};
}

static void
describe_port(const struct port *port, const struct scale *scale, struct known_tensor *known)
{
    known->descriptor = port->tensor;
    if (!dls_is_quantised(&port->tensor))
        return;
    known->scale = scale->value;
    known->own_scale = scale->own;
    scale_origin(scale, known->origin);
}

static bool
allocate_port(struct network *network, size_t index, char reason[DLS_REASON_MAX])
{
    struct port *port = &network->ports[index];
    struct onnx_value *value = &network->values[index];
    bool is_input = index < network->input_count;
    bool is_float = port->model_type == CUDLA_DATA_TYPE_FLOAT;
    struct dls_geometry geometry;

    if (!dls_geometry_of(&port->tensor, &geometry))
        return dls_because(reason,
                           "the layout of the tensor \"%s\" is unknown, so no model can compute "
                           "it; use files= or a callback",
                           port->tensor.name);
    port->count = geometry.count;
    if (!is_input && is_float)
        return true;
    port->dense = calloc(port->count, sizeof(*port->dense));
    value->data = port->dense;
    if (is_input && !is_float) {
        port->narrow = calloc(port->count, dls_element_size(port->model_type));
        value->data = port->narrow;
    }
    if (!port->dense || !value->data)
        return dls_because(reason, "there is no memory for the tensor \"%s\"", port->tensor.name);
    return true;
}

void
list_tensor(char list[TENSOR_LIST_MAX], size_t index, size_t input_count, const char *name,
            const char *type, const char *shape)
{
    static const char more[] = " ...";
    size_t length = strlen(list);

    if (length && list[length - 1] == '.')
        return;
    if (!dls_append(list, TENSOR_LIST_MAX - strlen(more), "%s\"%s\" %s %s",
                    index == input_count ? " -> " : (index ? ", " : ""), name, type, shape))
        memcpy(list + length, more, sizeof(more));
}

static enum fit
misfit(const struct onnx_model *model, char reason[DLS_REASON_MAX])
{
    char list[TENSOR_LIST_MAX] = "", shape[ONNX_SHAPE_TEXT_MAX];

    for (size_t i = 0; i < model->input_count + model->output_count; i++)
        list_tensor(list, i, model->input_count, model->inputs[i].name,
                    onnx_type_name(model->inputs[i].type),
                    onnx_shape_text(&model->inputs[i].shape, shape));
    dls_append(reason, DLS_REASON_MAX, " (the model is %s)", list);
    return MISFITS;
}

static enum fit
set_up(struct network *network, const struct onnx_request *request, struct scales *scales,
       char reason[DLS_REASON_MAX])
{
    network->model = onnx_open(request, reason);
    if (!network->model)
        return BROKEN;
    if (!match_ports(network, reason))
        return misfit(network->model, reason);
    if (!scales_add_model(scales, request->path, reason))
        return BROKEN;
    for (size_t i = 0; i < network->count; i++) {
        choose_scale(&network->ports[i], network->values[i].tensor, &scales->of[i]);
        if (!allocate_port(network, i, reason))
            return BROKEN;
    }
    /* A trial on zeros shows the real shapes, and has ONNX Runtime make the last of its statics. */
    if (!run_model(network, reason))
        return misfit(network->model, reason);
    for (size_t i = 0; i < network->count; i++)
        describe_port(&network->ports[i], &scales->of[i], &network->known[i]);
    return FITS;
}

enum fit
network_open(const struct onnx_request *request, struct scales *scales, size_t input_count,
             struct known_tensor *known, struct network **opened, char reason[DLS_REASON_MAX])
{
    size_t count = scales->count;
    struct network *network = calloc(1, sizeof(*network) + count * sizeof(*network->ports));

    if (!network || !(network->values = calloc(count, sizeof(*network->values)))) {
        free(network);
        dls_because(reason, "there is no memory to open %s", request->path);
        return BROKEN;
    }
    network->input_count = input_count;
    network->count = count;
    network->known = known;
    for (size_t i = 0; i < count; i++)
        network->ports[i].tensor = scales->tensors[i];

    enum fit fit = set_up(network, request, scales, reason);

    if (fit == FITS)
        *opened = network;
    else
        network_close(network);
    return fit;
}
