/* Settles the shapes of a model's inputs by the options, and has ONNX Runtime work out the rest. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

bool
has_shape(const struct net_tensor *tensor)
{
    if (!tensor || !tensor->type || !tensor->shape.rank || tensor->shape.rank > ONNX_MAX_RANK)
        return false;
    /* With this bound, no product of a few dimensions can overflow a double. */
    for (size_t i = 0; i < tensor->shape.rank; i++)
        if (tensor->shape.dims[i] < 1 || tensor->shape.dims[i] > INT32_MAX)
            return false;
    return true;
}

static struct net_tensor *
tensor_of(const struct check *check, const struct plan *plan)
{
    return check->net.ends[plan->tensor - check->ends];
}

static bool
read_plans(struct check *check)
{
    const struct net *net = &check->net;
    size_t count = net->input_count + net->output_count;

    check->ends = allocate(count, sizeof(*check->ends));
    for (size_t i = 0; i < count; i++)
        check->ends[i] = (struct onnx_tensor){
            .name = net->ends[i]->name, .type = net->ends[i]->type, .shape = net->ends[i]->shape};
    if (!plans_read(&check->plans, check->arguments, check->ends, net->input_count, count))
        return false;
    for (size_t i = net->input_count; check->omits_odd_outputs && i < count; i++)
        check->plans.of[i].omitted |= onnx_dla_type(check->ends[i].type) == CUDLA_DATA_TYPE_UNKNOWN;
    if (!plans_settle(&check->plans, check->arguments))
        return false;
    for (size_t i = 0; i < check->plans.count; i++) {
        const struct plan *plan = &check->plans.of[i];

        state_of(check, tensor_of(check, plan))->plan = plan;
        check->is_int8 |= strncmp(plan->format, "int8:", strlen("int8:")) == 0;
    }
    return true;
}

/* A word that is mistyped should not pass for a format that the DLA lacks. */
static bool
check_words(const struct plan *plan)
{
    cudlaModuleTensorDescriptor descriptor;
    char spec[LOADABLE_SPEC_MAX], reason[DLS_REASON_MAX];

    dls_format(spec, sizeof(spec), "%.80s:%s:1x1x1x1", plan->tensor->name, plan->format);
    return loadable_parse_spec(spec, &descriptor, reason) || fail(MSG_BAD_OPTION, "%s", reason);
}

static bool
settle_input(const struct check *check, const struct plan *plan)
{
    struct onnx_shape *shape = &tensor_of(check, plan)->shape;
    cudlaModuleTensorDescriptor descriptor;
    char spec[LOADABLE_SPEC_MAX], reason[DLS_REASON_MAX], text[ONNX_SHAPE_TEXT_MAX];

    if (!plan->given_shape) {
        if (shape->rank && shape->dims[0] == ONNX_SYMBOLIC)
            shape->dims[0] = (int64_t)check->batch;
        return true;
    }
    /* Any format takes any shape here, so that one which does not fit is an obstacle. */
    dls_format(spec, sizeof(spec), "%.80s:int8:dla_linear:%s", plan->tensor->name,
               plan->given_shape);
    if (!loadable_parse_spec(spec, &descriptor, reason))
        return fail(MSG_BAD_OPTION, "--input: %s", reason);
    return (shape->rank <= DLS_RANK && onnx_match_shape(shape, &descriptor)) ||
           fail(MSG_BAD_OPTION, "the model's input \"%s\" is %s, which %s does not fit; correct it",
                plan->tensor->name, onnx_shape_text(shape, text), plan->given_shape);
}

static void
take_shapes(struct check *check, const struct onnx_model *probe, const bool *is_output)
{
    size_t next = 0;

    for (size_t i = 0; i < check->net.tensor_count && next < probe->output_count; i++) {
        if (!is_output[i])
            continue;
        check->net.tensors[i].type = probe->outputs[next].type;
        check->net.tensors[i].shape = probe->outputs[next++].shape;
    }
}

static void
infer_shapes(struct check *check)
{
    bool *is_output = allocate(check->net.tensor_count, sizeof(*is_output));
    struct onnx_request request = {
        .path = check->path,
        .runtime = last_value(check->arguments, PLAN_ONNXRUNTIME),
        .threads = 1,
    };
    void *bytes = net_write_probe(&check->net, is_output, &request.size);
    struct onnx_model *probe = NULL;

    /* What the file declares of an output may be stale. */
    for (size_t i = 0; i < check->net.tensor_count; i++)
        if (check->net.tensors[i].producer && !check->net.tensors[i].value.size)
            check->net.tensors[i].type = 0;
    request.bytes = bytes;
    if (!bytes)
        dls_because(check->shapeless, "there is no memory to find the shapes; free some");
    else if (memchr(is_output, true, check->net.tensor_count))
        probe = onnx_open(&request, check->shapeless);
    if (probe)
        take_shapes(check, probe, is_output);
    onnx_close(probe);
    free(bytes);
    free(is_output);
}

bool
find_shapes(struct check *check)
{
    if (!read_plans(check))
        return false;
    for (size_t i = 0; i < check->plans.count; i++)
        if (!check_words(&check->plans.of[i]))
            return false;
    for (size_t i = 0; i < check->plans.inputs; i++)
        if (!settle_input(check, &check->plans.of[i]))
            return false;
    infer_shapes(check);
    return true;
}
