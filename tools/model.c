#include "model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "formats/loadable.h"
#include "formats/onnx/onnx.h"

#define RANK 4
#define SPEC_MAX 256

static const char *const sides[] = {"input", "output"};

struct plan {
    const struct onnx_tensor *tensor; /* borrowed from the model */
    bool is_output;
    const char *choice;      /* TYPE:FORMAT[:NxCxHxW], borrowed */
    struct onnx_shape shape; /* the model's, as far as it is settled */
};

/* What follows the tensor's name in `spec`, or NULL if `spec` is another's. */
static const char *
after_name(const char *spec, const char *name)
{
    if (strncmp(spec, name, strlen(name)) != 0)
        return NULL;
    spec += strlen(name);
    spec += *spec == '\'';
    return strncmp(spec, ":fp16:", 6) == 0 || strncmp(spec, ":int8:", 6) == 0 ? spec + 1 : NULL;
}

static bool
has_shape(const char *choice)
{
    return strchr(choice, ':') != strrchr(choice, ':');
}

static bool
apply_spec(struct plan *plans, size_t count, bool is_output, const char *spec)
{
    char list[DLS_REASON_MAX] = "";

    for (struct plan *plan = plans; plan < plans + count; plan++) {
        if (plan->is_output != is_output)
            continue;
        if (after_name(spec, plan->tensor->name)) {
            plan->choice = after_name(spec, plan->tensor->name);
            return true;
        }
        dls_append(list, sizeof(list), "%s\"%s\"", *list ? ", " : "", plan->tensor->name);
    }
    return fail(MSG_BAD_OPTION,
                "--%s cannot be \"%s\"; write NAME:TYPE:FORMAT, with fp16 or int8 and one of the "
                "model's names: %s",
                sides[is_output], spec, list);
}

static bool
is_settled(const struct onnx_shape *shape)
{
    for (size_t i = 0; i < shape->rank && i < ONNX_MAX_RANK; i++)
        if (shape->dims[i] == ONNX_SYMBOLIC)
            return false;
    return shape->rank > 0;
}

/* Pairs the dimensions in order. Those that are left over must be 1. */
static bool
settle(struct onnx_shape *shape, size_t at, const uint64_t *dims, size_t count)
{
    if (!count)
        return at == shape->rank;
    if (at < shape->rank &&
        (shape->dims[at] == ONNX_SYMBOLIC || (uint64_t)shape->dims[at] == *dims) &&
        settle(shape, at + 1, dims + 1, count - 1)) {
        shape->dims[at] = (int64_t)*dims;
        return true;
    }
    return *dims == 1 && settle(shape, at, dims + 1, count - 1);
}

static bool
describe(struct plan *plan, cudlaModuleTensorDescriptor *tensor)
{
    const char *name = plan->tensor->name, *side = sides[plan->is_output];
    char spec[SPEC_MAX], text[ONNX_SHAPE_TEXT_MAX], reason[DLS_REASON_MAX], marked[SPEC_MAX];
    struct onnx_shape *shape = &plan->shape;

    onnx_shape_text(shape, text);
    if (shape->rank > RANK)
        return fail(MSG_BAD_ARGUMENT,
                    "the model's %s \"%s\" is %s, but a DLA tensor has at most four dimensions; "
                    "end the model before the reshape that adds more",
                    side, name, text);
    if (!has_shape(plan->choice) && !plan->is_output && !is_settled(shape))
        return fail(MSG_BAD_ARGUMENT,
                    "the shape of the model's input \"%s\" is open (%s); give it with --input "
                    "NAME:TYPE:FORMAT:NxCxHxW",
                    name, text);
    /* TensorRT appends an apostrophe, and cuDLA cuts what is too long. */
    dls_format(marked, sizeof(tensor->name), "%s'", name);
    dls_format(spec, sizeof(spec), "%s:%s", marked, plan->choice);
    for (size_t i = 0; !has_shape(plan->choice) && i < RANK; i++) {
        size_t axis = i - (shape->rank == 1); /* a lone dimension counts channels */

        dls_append(spec, sizeof(spec), "%c%" PRId64, i ? 'x' : ':',
                   axis < shape->rank ? shape->dims[axis] : 1);
    }
    if (!loadable_parse_spec(spec, tensor, reason))
        return fail(MSG_BAD_OPTION, "the model's %s \"%s\": %s", side, name, reason);
    if (!shape->rank)
        *shape = (struct onnx_shape){RANK, {tensor->n, tensor->c, tensor->h, tensor->w}};
    return settle(shape, 0, (uint64_t[RANK]){tensor->n, tensor->c, tensor->h, tensor->w}, RANK) ||
           fail(MSG_BAD_ARGUMENT, "the model's %s \"%s\" is %s, which %s does not fit; correct it",
                side, name, text, spec);
}

/* Only a run shows what an output's symbolic dimensions come to. The inputs are settled. */
static bool
measure_outputs(struct onnx_model *model, struct plan *plans,
                const cudlaModuleTensorDescriptor *tensors)
{
    size_t inputs = model->input_count, count = inputs + model->output_count;
    char reason[DLS_REASON_MAX];
    bool open = false;

    for (size_t i = inputs; i < count; i++)
        open |= !is_settled(&plans[i].shape) && !has_shape(plans[i].choice);
    if (!open)
        return true;

    struct onnx_value *values = allocate(count, sizeof(*values));

    for (size_t i = 0; i < count; i++) {
        const cudlaModuleTensorDescriptor *tensor = &tensors[i];

        values[i] = (struct onnx_value){plans[i].tensor, plans[i].shape, NULL};
        if (i < inputs)
            values[i].data = allocate(tensor->n * tensor->c * tensor->h * tensor->w, sizeof(float));
    }

    bool ran = onnx_run(model, values, values + inputs, count - inputs, reason);

    for (size_t i = 0; i < count; i++) {
        if (i < inputs)
            free(values[i].data);
        else
            plans[i].shape = values[i].shape;
    }
    free(values);
    return ran || fail(MSG_BAD_ARGUMENT, "%s; check the shapes of the inputs", reason);
}

static bool
lay_out(const struct model_request *request, struct onnx_model *model, struct plan *plans,
        cudlaModuleTensorDescriptor *tensors)
{
    size_t inputs = model->input_count, count = inputs + model->output_count;
    bool batched = request->batch == 1;

    for (size_t i = 0; i < count; i++) {
        const struct onnx_tensor *tensor = &model->inputs[i];

        if (tensor->type != ONNX_FLOAT && tensor->type != ONNX_FLOAT16)
            return fail(MSG_BAD_ARGUMENT,
                        "the model's %s \"%s\" is of type %s; export it with float or float16",
                        sides[i >= inputs], tensor->name, onnx_type_name(tensor->type));
        plans[i] = (struct plan){tensor, i >= inputs, request->formats[i >= inputs], tensor->shape};
    }
    for (size_t side = 0; side < 2; side++)
        for (const char **spec = request->specs[side]; *spec; spec++)
            if (!apply_spec(plans, count, side, *spec))
                return false;
    for (size_t i = 0; i < inputs; i++) {
        if (!has_shape(plans[i].choice) && plans[i].shape.dims[0] == ONNX_SYMBOLIC)
            plans[i].shape.dims[0] = (int64_t)request->batch;
        if (!describe(&plans[i], &tensors[i]))
            return false;
        batched |= tensors[i].n == request->batch;
    }
    if (!batched)
        return fail(MSG_BAD_OPTION,
                    "--batch is %" PRIu64 ", but the batch size of the inputs is fixed otherwise; "
                    "leave it out",
                    request->batch);
    if (!measure_outputs(model, plans, tensors))
        return false;
    for (size_t i = inputs; i < count; i++)
        if (!describe(&plans[i], &tensors[i]))
            return false;
    return true;
}

cudlaModuleTensorDescriptor *
model_tensors(const struct model_request *request, size_t counts[2])
{
    char reason[DLS_REASON_MAX];
    struct onnx_model *model =
        onnx_open(&(struct onnx_request){request->path, request->runtime, 0}, reason);

    if (!model) {
        fail(MSG_FILE_ERROR, "%s", reason);
        return NULL;
    }
    counts[0] = model->input_count;
    counts[1] = model->output_count;

    struct plan *plans = allocate(counts[0] + counts[1], sizeof(*plans));
    cudlaModuleTensorDescriptor *tensors = allocate(counts[0] + counts[1], sizeof(*tensors));

    if (!lay_out(request, model, plans, tensors)) {
        free(tensors);
        tensors = NULL;
    }
    free(plans);
    onnx_close(model);
    return tensors;
}
