/*
 * The rules that hold for every node and for the whole model, and the telling of causes from
 * echoes.
 *
 * A refused node may give a tensor of a shape or type that the DLA has no use for. Most nodes that
 * work on such a tensor are then refused for its sake, and would be sound if the first were mended.
 * So the tensor remembers that first node, and hands it on for as long as the oddness lasts.
 */
#include "internal.h"

#include <inttypes.h>
#include <string.h>

#define MEBIBYTE 1048576.0

/* The words of each source, under names that a rule can be made of. */
#define RULE(name, id, verdicts, kind, source, most, limit, cure)
#define SOURCE(name, basis, words)                                                                 \
    static const char basis_of_##name[] = basis;                                                   \
    static const char words_of_##name[] = words;
#include "rules.def"
#undef SOURCE
#undef RULE

enum {
    OWN,
    SHAPE
};

const struct rule rules[RULE_COUNT] = {
#define SOURCE(name, basis, words)
#define RULE(name, id, verdicts, kind, source, most, limit, cure)                                  \
    {id, verdicts, (kind) == SHAPE, basis_of_##source, words_of_##source, most, limit, cure},
#include "rules.def"
#undef RULE
#undef SOURCE
};

bool
is_one_of(const struct net_node *node, const char *kinds)
{
    char word[NET_WORD_MAX + 2];

    return node && !node->is_foreign && !node->is_function && node->kind[0] &&
           !strchr(node->kind, ' ') && dls_format(word, sizeof(word), " %s ", node->kind) &&
           strstr(kinds, word);
}

struct obstacle *
add_obstacle(struct check *check, enum rule_id rule, const struct net_node *node,
             const char *format, ...)
{
    char letter = rules[rule].verdicts[check->release];
    size_t count = check->obstacle_count;
    va_list arguments;

    if (letter == '-' || check->allowed[rule])
        return NULL;
    /* A node breaks each rule once, on whichever of its tensors or axes. */
    for (size_t i = count; node && i-- > 0 && check->obstacles[i].node == node;)
        if (check->obstacles[i].rule == rule)
            return NULL;
    if ((count & (count - 1)) == 0)
        check->obstacles = reallocate(check->obstacles, 2 * count + 1, sizeof(*check->obstacles));

    struct obstacle *obstacle = &check->obstacles[check->obstacle_count++];

    *obstacle = (struct obstacle){
        .rule = rule,
        .verdict = letter == 'R' ? REFUSED : DOUBTFUL,
        .node = node,
        .cure = rules[rule].cure,
    };
    va_start(arguments, format);
    vsnprintf(obstacle->value, sizeof(obstacle->value), format, arguments);
    va_end(arguments);
    if (obstacle->verdict > check->verdict)
        check->verdict = obstacle->verdict;
    return obstacle;
}

/* ---- What any tensor must be ---- */

static bool
is_open(const struct net_tensor *tensor)
{
    for (size_t i = 0; tensor->type && i < tensor->shape.rank && i < ONNX_MAX_RANK; i++)
        if (tensor->shape.dims[i] == ONNX_SYMBOLIC)
            return true;
    return false;
}

static bool
has_odd_type(const struct net_tensor *tensor)
{
    return tensor->type && onnx_dla_type(tensor->type) == CUDLA_DATA_TYPE_UNKNOWN;
}

/* The product of the dimensions before the last three. A flat tensor's is its first. */
static double
batch_of(const struct onnx_shape *shape)
{
    double batch = shape->rank == 2 ? (double)shape->dims[0] : 1;

    for (size_t i = 0; i + 3 < shape->rank && i < ONNX_MAX_RANK; i++)
        batch *= (double)shape->dims[i];
    return batch;
}

static int64_t
widest_of(const struct onnx_shape *shape)
{
    int64_t widest = 0;

    for (size_t i = shape->rank > 3 ? shape->rank - 3 : 0; i < shape->rank && i < ONNX_MAX_RANK;
         i++)
        if (shape->dims[i] > widest)
            widest = shape->dims[i];
    return widest;
}

static bool
is_odd(const struct net_tensor *tensor)
{
    return !has_shape(tensor) || has_odd_type(tensor) || tensor->shape.rank != DLS_RANK ||
           batch_of(&tensor->shape) > rules[RULE_BATCH].most ||
           widest_of(&tensor->shape) > rules[RULE_DIMENSION].most;
}

/* A comparison's result is good if it is cast at once, and its own rule speaks of that. */
static bool
is_comparison(const struct net_tensor *tensor)
{
    return is_one_of(tensor->producer, " Equal Greater Less ");
}

/* An input that is open has its own obstacle, of which those of the nodes would be echoes. */
static void
judge_tensor(struct check *check, const struct net_node *node, const struct net_tensor *tensor,
             bool inputs_are_fixed)
{
    char shape[ONNX_SHAPE_TEXT_MAX];

    if (!tensor || tensor->is_constant || !tensor->type)
        return;
    onnx_shape_text(&tensor->shape, shape);
    if (has_odd_type(tensor) && !is_comparison(tensor))
        add_obstacle(check, RULE_TYPE, node, "it has a tensor of %s", onnx_type_name(tensor->type));
    if (is_open(tensor) && inputs_are_fixed)
        add_obstacle(check, RULE_DYNAMIC, node, "it has a tensor of %s", shape);
    if (batch_of(&tensor->shape) > rules[RULE_BATCH].most)
        add_obstacle(check, RULE_BATCH, node, "%.0f, in %s", batch_of(&tensor->shape), shape);
    if (widest_of(&tensor->shape) > rules[RULE_DIMENSION].most)
        add_obstacle(check, RULE_DIMENSION, node, "%" PRId64 ", in %s", widest_of(&tensor->shape),
                     shape);
}

/* ---- Nodes ---- */

static bool
follows_refusal(const struct check *check, const struct net_tensor *tensor)
{
    if (!tensor || !tensor->producer)
        return false;

    const struct node_result *before = result_of(check, tensor->producer);

    for (size_t i = 0; i < before->obstacle_count; i++)
        if (check->obstacles[before->first_obstacle + i].rule == RULE_STRAY_SCALE)
            return true;
    return before->verdict == REFUSED;
}

/* These are said only of a node that has nothing worse. */
static void
judge_doubts(struct check *check, const struct net_node *node)
{
    const struct net_tensor *input = net_input(node, 0), *other = net_input(node, 1);
    const struct net_tensor *output = node->output_count ? node->outputs[0] : NULL;
    char shape[ONNX_SHAPE_TEXT_MAX];

    if (output && has_shape(output) && output->shape.rank != DLS_RANK && output->shape.rank != 2)
        add_obstacle(check, RULE_RANK, node, "it gives %s", onnx_shape_text(&output->shape, shape));
    else if (is_one_of(node, " Add Mul ") && other && other->is_constant &&
             follows_refusal(check, input))
        add_obstacle(check, RULE_STRAY_SCALE, node, "it follows \"%.200s\"", input->producer->name);
}

static const struct net_node *
cause_before(const struct check *check, const struct net_node *node)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && state_of(check, node->inputs[i])->cause)
            return state_of(check, node->inputs[i])->cause;
    return NULL;
}

static void
settle_verdict(struct check *check, const struct net_node *node)
{
    struct node_result *result = result_of(check, node);
    const struct net_node *cause = cause_before(check, node);
    enum verdict own = NO_OBSTACLE;

    result->verdict = NO_OBSTACLE;
    result->obstacle_count = check->obstacle_count - result->first_obstacle;
    for (size_t i = result->first_obstacle; i < check->obstacle_count; i++) {
        struct obstacle *obstacle = &check->obstacles[i];

        if (rules[obstacle->rule].may_echo)
            obstacle->cause = cause;
        if (obstacle->verdict > result->verdict)
            result->verdict = obstacle->verdict;
        if (!obstacle->cause && obstacle->verdict > own)
            own = obstacle->verdict;
    }
    if (own < result->verdict) {
        result->cause = cause;
        result_of(check, cause)->echoes++;
    }
    if (!cause && result->verdict == REFUSED)
        cause = node;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && is_odd(node->outputs[i]))
            state_of(check, node->outputs[i])->cause = cause;
}

static bool
has_obstacle(const struct check *check, size_t first, enum rule_id rule)
{
    for (size_t i = first; i < check->obstacle_count; i++)
        if (check->obstacles[i].rule == rule)
            return true;
    return false;
}

static void
judge_node(struct check *check, const struct net_node *node, bool inputs_are_fixed)
{
    size_t first = check->obstacle_count;

    result_of(check, node)->first_obstacle = first;
    judge_operator(check, node);
    /* To say more of an operator that the DLA lacks would be no help. */
    if (!has_obstacle(check, first, RULE_OPERATOR)) {
        for (size_t i = 0; i < node->input_count; i++)
            judge_tensor(check, node, node->inputs[i], inputs_are_fixed);
        for (size_t i = 0; i < node->output_count; i++)
            judge_tensor(check, node, node->outputs[i], inputs_are_fixed);
    }
    if (check->obstacle_count == first)
        judge_doubts(check, node);
    settle_verdict(check, node);
}

static void
find_needed_nodes(struct check *check)
{
    for (size_t i = check->net.node_count; i-- > 0;) {
        const struct net_node *node = &check->net.nodes[i];
        struct node_result *result = &check->nodes[i];

        for (size_t j = 0; j < node->output_count; j++)
            result->is_needed |= node->outputs[j] && state_of(check, node->outputs[j])->plan;
        result->is_needed &= !node->is_constant;
        for (size_t j = 0; result->is_needed && j < node->input_count; j++)
            if (node->inputs[j] && node->inputs[j]->producer)
                result_of(check, node->inputs[j]->producer)->is_needed = true;
    }
}

/* ---- The model's inputs and outputs ---- */

static void
name_tensor(struct obstacle *obstacle, const struct check *check, const struct net_tensor *tensor)
{
    if (!obstacle)
        return;
    obstacle->tensor = tensor;
    obstacle->cause = state_of(check, tensor)->cause;
}

static void
judge_format(struct check *check, const struct net_tensor *tensor)
{
    struct plan plan = *state_of(check, tensor)->plan;
    char spec[LOADABLE_SPEC_MAX], reason[DLS_REASON_MAX], shape[ONNX_SHAPE_TEXT_MAX];

    plan.shape = tensor->shape;
    plan.given_shape = NULL;
    if (has_odd_type(tensor)) {
        dls_because(reason, "it is of %s", onnx_type_name(tensor->type));
    } else if (tensor->type && tensor->shape.rank > DLS_RANK) {
        dls_because(reason, "%s has over four dimensions", onnx_shape_text(&tensor->shape, shape));
    } else {
        /* The nodes at the model's ends have been held to the limits on sizes. */
        if (!has_shape(tensor) || batch_of(&plan.shape) > rules[RULE_BATCH].most ||
            widest_of(&plan.shape) > rules[RULE_DIMENSION].most)
            return;
        plan_spell(&plan, spec);
        if (loadable_spec_is_buildable(spec, plan.side == SIDE_OUTPUTS, reason))
            return;
    }
    name_tensor(add_obstacle(check, RULE_FORMAT, NULL, "%.250s", reason), check, tensor);
}

/* Returns whether their shapes are all fixed. */
static bool
judge_inputs(struct check *check)
{
    bool are_fixed = true;
    char shape[ONNX_SHAPE_TEXT_MAX];

    for (size_t i = 0; i < check->net.input_count; i++) {
        const struct net_tensor *input = check->net.ends[i];

        judge_format(check, input);
        if (!is_open(input))
            continue;
        onnx_shape_text(&input->shape, shape);
        name_tensor(add_obstacle(check, RULE_DYNAMIC, NULL, "it is %s", shape), check, input);
        are_fixed = false;
    }
    return are_fixed;
}

/* ---- The whole model ---- */

static double
elements_in(const struct net_tensor *tensor)
{
    double count = has_shape(tensor);

    for (size_t i = 0; count && i < tensor->shape.rank; i++)
        count *= (double)tensor->shape.dims[i];
    return count;
}

static void
judge_whole(struct check *check)
{
    double bytes = 0;
    size_t floats = 0;
    bool is_quantised = false;

    for (size_t i = 0; i < check->net.tensor_count; i++) {
        const struct net_tensor *tensor = &check->net.tensors[i];

        if (!tensor->producer || !result_of(check, tensor->producer)->is_needed)
            continue;
        if (!tensor->is_output)
            bytes += elements_in(tensor) * (check->is_int8 ? 1 : 2);
        is_quantised |= is_one_of(tensor->producer, " DequantizeLinear ");
        floats += tensor->type == ONNX_FLOAT && !is_one_of(tensor->producer, " Cast ");
    }
    if (bytes >= rules[RULE_MEMORY].most * MEBIBYTE)
        add_obstacle(check, RULE_MEMORY, NULL, "%.0f MiB", bytes / MEBIBYTE);
    if (floats && !is_quantised)
        add_obstacle(check, RULE_FLOAT32, NULL, "%zu of its tensors are float32", floats);
}

void
judge(struct check *check)
{
    const struct net *net = &check->net;
    bool inputs_are_fixed = judge_inputs(check);

    find_needed_nodes(check);
    for (size_t i = 0; i < net->node_count; i++)
        check->is_int8 |= is_one_of(&net->nodes[i], " QuantizeLinear ");
    for (size_t i = 0; i < net->node_count; i++) {
        if (check->nodes[i].is_needed)
            judge_node(check, &net->nodes[i], inputs_are_fixed);
        check->counts[check->nodes[i].verdict]++;
    }
    for (size_t i = net->input_count; i < net->input_count + net->output_count; i++)
        if (state_of(check, net->ends[i])->plan)
            judge_format(check, net->ends[i]);
    judge_whole(check);
}
