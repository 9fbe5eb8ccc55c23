/*
 * `dlashim synth --onnx`: from a model to the SPECs of its stand-in.
 *
 * The inputs' shapes come from the model, --batch or a SPEC. An output's shape may depend on those,
 * and is then found by running the model once.
 */
#include "model.h"

#include <inttypes.h>
#include <stdlib.h>

/* A network on a DLA often ends before the model does, so such an output is no reason to stop. */
static bool
check_type(struct plan *plan)
{
    const struct onnx_tensor *tensor = plan->tensor;

    if (plan->omitted || onnx_dla_type(tensor->type) != CUDLA_DATA_TYPE_UNKNOWN)
        return true;
    if (plan->side == SIDE_INPUTS || plan->format[0])
        return fail(MSG_BAD_ARGUMENT,
                    "the model's %s \"%s\" is of type %s; export it as " ONNX_DLA_TYPES,
                    side_names[plan->side], tensor->name, onnx_type_name(tensor->type));
    note(MSG_UNBUILDABLE,
         "the model's output \"%s\" is left out, since a DLA has no %s tensors; say so with "
         "--omit, or export it as " ONNX_DLA_TYPES,
         tensor->name, onnx_type_name(tensor->type));
    plan->omitted = true;
    return true;
}

static bool
has_open_dimension(const struct onnx_shape *shape)
{
    for (size_t i = 0; i < shape->rank && i < ONNX_MAX_RANK; i++)
        if (shape->dims[i] == ONNX_SYMBOLIC)
            return true;
    return shape->rank == 0;
}

static bool
is_open(const struct plan *plan)
{
    return !plan->given_shape && has_open_dimension(&plan->shape);
}

/* Writes the tensor's SPEC, and settles its shape by that. */
static bool
describe(struct plan *plan, char spec[LOADABLE_SPEC_MAX], cudlaModuleTensorDescriptor *tensor)
{
    const char *name = plan->tensor->name, *side = side_names[plan->side];
    char shape[ONNX_SHAPE_TEXT_MAX], reason[DLS_REASON_MAX];

    onnx_shape_text(&plan->shape, shape);
    if (plan->shape.rank > DLS_RANK)
        return fail(MSG_BAD_ARGUMENT,
                    "the model's %s \"%s\" is %s, but a DLA tensor has at most four dimensions; %s",
                    side, name, shape,
                    plan->side == SIDE_INPUTS
                        ? "export it with four"
                        : "end the model before the reshape that adds more, or use --omit");
    if (plan->side == SIDE_INPUTS && is_open(plan))
        return fail(MSG_BAD_ARGUMENT,
                    "the shape of the model's input \"%s\" is open (%s); give it with --input "
                    "NAME:TYPE:FORMAT:NxCxHxW",
                    name, shape);
    plan_spell(plan, spec);
    if (!loadable_parse_spec(spec, tensor, reason))
        return fail(MSG_BAD_OPTION, "the model's %s \"%s\": %s", side, name, reason);
    if (!onnx_match_shape(&plan->shape, tensor))
        return fail(MSG_BAD_ARGUMENT,
                    "the model's %s \"%s\" is %s, which %s does not fit; correct it", side, name,
                    shape, spec);
    return true;
}

static bool
describe_inputs(struct plans *plans, uint64_t batch, struct model_specs *specs)
{
    bool has_batch = batch == 1;

    for (size_t i = 0; i < plans->inputs; i++) {
        struct plan *plan = &plans->of[i];
        cudlaModuleTensorDescriptor tensor = {0};

        if (!plan->given_shape && plan->shape.dims[0] == ONNX_SYMBOLIC)
            plan->shape.dims[0] = (int64_t)batch;
        if (!describe(plan, specs->text[i], &tensor))
            return false;
        has_batch |= tensor.n == batch;
    }
    if (!has_batch)
        return fail(MSG_BAD_OPTION,
                    "--batch is %" PRIu64 ", but the batch size of the inputs is fixed otherwise; "
                    "leave it out",
                    batch);
    return true;
}

/* Only a run shows what an output's symbolic dimensions come to. The inputs are settled. */
static bool
measure_outputs(struct onnx_model *model, struct plans *plans)
{
    struct onnx_value *values = allocate(plans->count, sizeof(*values));
    size_t inputs = plans->inputs;
    char reason[DLS_REASON_MAX];

    for (size_t i = 0; i < plans->count; i++)
        values[i] = (struct onnx_value){plans->of[i].tensor, plans->of[i].shape, NULL};
    for (size_t i = 0; i < inputs; i++) {
        size_t count = 1;

        for (size_t axis = 0; axis < values[i].shape.rank; axis++)
            count *= (size_t)values[i].shape.dims[axis];
        values[i].data = allocate(count, sizeof(float));
    }

    bool ran = onnx_run(model, values, values + inputs, plans->count - inputs, reason);

    for (size_t i = 0; i < inputs; i++)
        free(values[i].data);
    for (size_t i = inputs; i < plans->count; i++)
        plans->of[i].shape = values[i].shape;
    free(values);
    return ran || fail(MSG_BAD_ARGUMENT, "%s; check the shapes of the inputs", reason);
}

/* The fake holds a loadable to the shape that the model declares, as well as to what it gives. */
static bool
check_declared_shape(const struct plan *plan, cudlaModuleTensorDescriptor *tensor)
{
    struct onnx_shape declared = plan->tensor->shape;
    char said[ONNX_SHAPE_TEXT_MAX], given[ONNX_SHAPE_TEXT_MAX];

    onnx_shape_text(&declared, said);
    onnx_shape_text(&plan->shape, given);
    return onnx_match_shape(&declared, tensor) ||
           fail(MSG_BAD_ARGUMENT,
                "the model declares its output \"%s\" as %s, but gives %s; export it with that "
                "output's dimensions dynamic too",
                plan->tensor->name, said, given);
}

static bool
describe_outputs(struct onnx_model *model, struct plans *plans, struct model_specs *specs)
{
    cudlaModuleTensorDescriptor tensor;
    bool any_open = false;

    for (size_t i = plans->inputs; i < plans->count; i++)
        any_open |= is_open(&plans->of[i]);
    /* A model whose inputs were made dynamic by hand often keeps its outputs' old shapes. */
    for (size_t i = 0; i < plans->inputs; i++)
        any_open |= has_open_dimension(&plans->of[i].tensor->shape);
    if (any_open && !measure_outputs(model, plans))
        return false;
    for (size_t i = plans->inputs; i < plans->count; i++)
        if (!describe(&plans->of[i], specs->text[i], &tensor) ||
            !check_declared_shape(&plans->of[i], &tensor))
            return false;
    return true;
}

bool
model_describe(const struct arguments *arguments, const char *path, uint64_t batch,
               struct model_specs *specs)
{
    const char *runtime = last_value(arguments, PLAN_ONNXRUNTIME);
    char reason[DLS_REASON_MAX];
    struct onnx_model *model =
        onnx_open(&(struct onnx_request){.path = path, .runtime = runtime}, reason);

    if (!model)
        return fail(MSG_FILE_ERROR, "%s", reason);

    size_t count = model->input_count + model->output_count;
    struct plans plans;
    bool sound = plans_read(&plans, arguments, model->inputs, model->input_count, count);

    for (size_t i = 0; sound && i < count; i++)
        sound = check_type(&plans.of[i]);
    specs->text = allocate(count, sizeof(*specs->text));
    sound = sound && plans_settle(&plans, arguments) && describe_inputs(&plans, batch, specs) &&
            describe_outputs(model, &plans, specs);
    specs->counts[SIDE_INPUTS] = plans.inputs;
    specs->counts[SIDE_OUTPUTS] = plans.count - plans.inputs;
    if (!sound)
        free(specs->text);
    free(plans.of);
    onnx_close(model);
    return sound;
}
