/* The rules of each operator. A rule that needs a shape which is unknown has nothing to say. */
#include "internal.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define SLICERS " Slice Split Concat "

/* The node that is being judged. Its first input and output are NULL unless their shapes are known.
 */
struct subject {
    struct check *check;
    const struct net_node *node;
    const struct onnx_shape *input, *output;
};

#define OBSTACLE(subject, rule, ...)                                                               \
    add_obstacle((subject)->check, RULE_##rule, (subject)->node, __VA_ARGS__)

static const struct onnx_shape *
shape_of(const struct net_tensor *tensor)
{
    return has_shape(tensor) ? &tensor->shape : NULL;
}

static void
hold_to(const struct subject *subject, enum rule_id rule, int64_t value)
{
    if (value > rules[rule].most)
        add_obstacle(subject->check, rule, subject->node, "it is %" PRId64, value);
}

static void
refuse_shapes(const struct subject *subject, enum rule_id rule)
{
    char from[ONNX_SHAPE_TEXT_MAX], to[ONNX_SHAPE_TEXT_MAX];

    add_obstacle(subject->check, rule, subject->node, "%s becomes %s",
                 onnx_shape_text(subject->input, from), onnx_shape_text(subject->output, to));
}

static void
require_constant(const struct subject *subject, size_t index)
{
    const struct net_tensor *operand = net_input(subject->node, index);

    if (operand && !operand->is_constant)
        OBSTACLE(subject, CONSTANT, "\"%.200s\" is computed", operand->name);
}

/* The axis from 0, if the input's shape is known and the axis lies in it; else -1. */
static int64_t
axis_of(const struct subject *subject, int64_t usual)
{
    int64_t axis = net_integer(subject->node, "axis", usual);
    int64_t rank = subject->input ? (int64_t)subject->input->rank : 0;

    if (axis < -rank || axis >= rank)
        return -1;
    return axis < 0 ? axis + rank : axis;
}

/* ---- Convolutions and pools ---- */

/* Each array has the height first. */
struct window {
    int64_t size[2], stride[2], dilation[2];
    int64_t padding[2]; /* the larger of an axis's two sides */
};

/* Values are bounded, so that no product of them overflows. */
static size_t
read_list(const struct net_node *node, const char *name, int64_t usual, int64_t to[NET_LIST_MAX])
{
    size_t count = net_integers(node, name, to);

    for (size_t i = 0; i < NET_LIST_MAX; i++) {
        if (i >= count || to[i] < 0)
            to[i] = usual;
        if (to[i] > INT16_MAX)
            to[i] = INT16_MAX;
    }
    return count;
}

/* What auto_pad comes to, which shows in the shapes. */
static int64_t
padding_for_same(const struct subject *subject, const struct window *window, size_t axis)
{
    bool is_transposed = is_one_of(subject->node, " ConvTranspose ");
    const struct onnx_shape *large = is_transposed ? subject->output : subject->input;
    const struct onnx_shape *small = is_transposed ? subject->input : subject->output;

    if (!large || !small || large->rank != DLS_RANK || small->rank != DLS_RANK)
        return 0;

    int64_t reach = (window->size[axis] - 1) * window->dilation[axis] + 1;
    int64_t total =
        (small->dims[2 + axis] - 1) * window->stride[axis] + reach - large->dims[2 + axis];

    return total > 0 ? (total + 1) / 2 : 0;
}

/* Returns false if there is no window of two axes to judge. */
static bool
read_window(const struct subject *subject, struct window *window)
{
    const struct net_node *node = subject->node;
    const struct onnx_shape *weights = shape_of(net_input(node, 1));
    int64_t size[NET_LIST_MAX], stride[NET_LIST_MAX], dilation[NET_LIST_MAX], pads[NET_LIST_MAX];
    size_t axes = read_list(node, "kernel_shape", 1, size);
    char word[NET_WORD_MAX];
    bool is_same = strncmp(net_word(node, "auto_pad", "", word), "SAME", strlen("SAME")) == 0;

    if (!axes && weights && weights->rank > 2) {
        axes = weights->rank - 2;
        memcpy(size, weights->dims + 2, axes * sizeof(*size));
    }
    if (axes && axes != 2)
        OBSTACLE(subject, AXES, "it has %zu", axes);
    if (axes != 2)
        return false;
    read_list(node, "strides", 1, stride);
    read_list(node, "dilations", 1, dilation);
    read_list(node, "pads", 0, pads);
    *window = (struct window){
        {size[0], size[1]}, {stride[0], stride[1]}, {dilation[0], dilation[1]}, {0}};
    for (size_t i = 0; i < 2; i++) {
        window->padding[i] = pads[i] > pads[2 + i] ? pads[i] : pads[2 + i];
        if (is_same || net_integers(node, "output_shape", size))
            window->padding[i] = padding_for_same(subject, window, i);
    }
    return true;
}

/* NVIDIA's formula: a bank holds 32768 bytes of weights, or 256 entries of 4 atoms of 32 bytes. */
static void
judge_banks(const struct subject *subject, const struct window *window)
{
    if (!subject->input || subject->input->rank != DLS_RANK)
        return;

    double pixel = (double)subject->input->dims[1] * (subject->check->is_int8 ? 1 : 2);
    double rows = (double)((window->size[0] - 1) * window->dilation[0] + 1);
    double weights = ceil(pixel * (double)(window->size[0] * window->size[1]) / 32768);
    double entries = ceil(ceil(pixel / 32) * (double)subject->input->dims[3] / 4);
    double banks = weights + ceil(entries * rows / 256);
    bool is_grouped = net_integer(subject->node, "group", 1) != 1;
    const char *precision = subject->check->is_int8 ? "INT8" : "FP16";

    if (banks > rules[RULE_CONV_BANKS].most && !is_grouped)
        OBSTACLE(subject, CONV_BANKS, "it needs %.0f in %s", banks, precision);
    else if (banks >= rules[RULE_CONV_BANKS].most)
        OBSTACLE(subject, CONV_FULL, "it needs %.0f in %s", banks, precision);
}

static void
judge_conv(const struct subject *subject)
{
    struct window window;

    require_constant(subject, 1);
    require_constant(subject, 2);
    if (!read_window(subject, &window))
        return;
    for (size_t i = 0; i < 2; i++) {
        hold_to(subject, RULE_CONV_KERNEL, window.size[i]);
        hold_to(subject, RULE_CONV_STRIDE, window.stride[i]);
        hold_to(subject, RULE_CONV_DILATION, window.dilation[i]);
        if (window.padding[i] > rules[RULE_CONV_PADDING].most ||
            window.padding[i] >= window.size[i])
            OBSTACLE(subject, CONV_PADDING, "it is %" PRId64 ", with a kernel of %" PRId64,
                     window.padding[i], window.size[i]);
    }
    judge_banks(subject, &window);
}

static void
judge_deconv_size(const struct subject *subject, const char *what, const int64_t pair[2])
{
    int64_t larger = pair[0] > pair[1] ? pair[0] : pair[1];
    bool is_line = pair[0] == 1 || pair[1] == 1;

    if (larger > rules[RULE_DECONV_SIZE].most &&
        !(is_line && (larger == 64 || larger == 96 || larger == 128)))
        OBSTACLE(subject, DECONV_SIZE, "its %s is %" PRId64 "x%" PRId64, what, pair[0], pair[1]);
}

static void
judge_deconv(const struct subject *subject)
{
    int64_t groups = net_integer(subject->node, "group", 1);
    struct window window;

    require_constant(subject, 1);
    if (groups != 1)
        OBSTACLE(subject, DECONV_KIND, "it has %" PRId64 " groups", groups);
    if (!read_window(subject, &window))
        return;
    judge_deconv_size(subject, "kernel", window.size);
    judge_deconv_size(subject, "stride", window.stride);
    for (size_t i = 0; i < 2; i++) {
        if (window.dilation[i] != 1)
            OBSTACLE(subject, DECONV_KIND, "its dilation is %" PRId64, window.dilation[i]);
        if (window.padding[i] && (window.stride[0] != 1 || window.stride[1] != 1))
            OBSTACLE(subject, DECONV_PADDING,
                     "it is %" PRId64 ", with a stride of %" PRId64 "x%" PRId64, window.padding[i],
                     window.stride[0], window.stride[1]);
    }
}

static void
judge_pool(const struct subject *subject)
{
    struct window window;

    if (!read_window(subject, &window))
        return;
    for (size_t i = 0; i < 2; i++) {
        hold_to(subject, RULE_POOL_WINDOW, window.size[i]);
        hold_to(subject, RULE_POOL_STRIDE, window.stride[i]);
        hold_to(subject, RULE_POOL_PADDING, window.padding[i]);
        if (window.dilation[i] != 1)
            OBSTACLE(subject, POOL_WINDOW, "its dilation is %" PRId64, window.dilation[i]);
    }
}

/* ---- Moving values ---- */

static void
judge_concat(const struct subject *subject)
{
    int64_t axis = axis_of(subject, 1);
    char shape[ONNX_SHAPE_TEXT_MAX];

    if (subject->node->input_count < 2)
        OBSTACLE(subject, CONCAT, "it has one input");
    if (axis >= 0 && axis + 3 != (int64_t)subject->input->rank)
        OBSTACLE(subject, CONCAT, "it joins axis %" PRId64 " of %s", axis,
                 onnx_shape_text(subject->input, shape));
}

static bool
keeps_rank_and_batch(const struct subject *subject)
{
    return subject->input->rank == DLS_RANK && subject->output->rank == DLS_RANK &&
           subject->input->dims[0] == subject->output->dims[0];
}

static void
judge_slice(const struct subject *subject)
{
    int64_t steps[NET_LIST_MAX];
    size_t count = net_constant_integers(net_input(subject->node, 4), steps);

    for (size_t i = 1; i < subject->node->input_count; i++)
        require_constant(subject, i);
    if (subject->input && subject->output && !keeps_rank_and_batch(subject))
        refuse_shapes(subject, RULE_SLICE_SHAPE);
    for (size_t i = 0; i < count; i++)
        if (steps[i] != rules[RULE_SLICE_STEP].most)
            OBSTACLE(subject, SLICE_STEP, "it is %" PRId64, steps[i]);
}

/* A reader of the node's first output that has one of `kinds`, or else has none; or NULL. */
static const struct net_node *
find_reader(const struct net_node *node, const char *kinds, bool has_one)
{
    const struct net_tensor *output = node->output_count ? node->outputs[0] : NULL;

    for (size_t i = 0; output && i < output->reader_count; i++)
        if (!output->readers[i]->is_constant && is_one_of(output->readers[i], kinds) == has_one)
            return output->readers[i];
    return NULL;
}

/* Adds a doubt, and returns true, if nodes of `kinds` alone read the node's output. */
static bool
is_absorbed_by(const struct subject *subject, const char *kinds)
{
    const struct net_node *reader = find_reader(subject->node, kinds, true);

    if (!reader || find_reader(subject->node, kinds, false) || subject->node->outputs[0]->is_output)
        return false;
    OBSTACLE(subject, ABSORBED, "it may become part of \"%.200s\"", reader->name);
    return true;
}

static bool
is_flattened_for_product(const struct subject *subject)
{
    return (!subject->output || subject->output->rank == 2) &&
           is_absorbed_by(subject, " Gemm MatMul ");
}

static void
judge_reshape(const struct subject *subject)
{
    const struct net_tensor *input = net_input(subject->node, 0);
    const struct net_node *neighbour = find_reader(subject->node, SLICERS, true);

    require_constant(subject, 1);
    if (!subject->input || !subject->output || is_flattened_for_product(subject))
        return;
    if (!keeps_rank_and_batch(subject)) {
        refuse_shapes(subject, RULE_SHUFFLE);
        return;
    }
    if (is_one_of(input->producer, SLICERS))
        neighbour = input->producer;
    /* Converters leave many that change nothing, which TensorRT removes. */
    if (neighbour &&
        memcmp(subject->input->dims, subject->output->dims, DLS_RANK * sizeof(int64_t)) != 0)
        OBSTACLE(subject, RESHAPE_NEIGHBOUR, "it touches \"%.200s\"", neighbour->name);
}

static void
judge_transpose(const struct subject *subject)
{
    int64_t order[NET_LIST_MAX];
    bool keeps_batch = net_integers(subject->node, "perm", order) && order[0] == 0;

    if (subject->input && subject->output && subject->input->rank != DLS_RANK)
        refuse_shapes(subject, RULE_SHUFFLE);
    else if (!keeps_batch)
        OBSTACLE(subject, SHUFFLE, "it moves the batch");
}

static void
judge_resize_mode(const struct subject *subject, const char *mode)
{
    bool is_old = subject->check->net.opset < 11;
    char origin[NET_WORD_MAX], rounding[NET_WORD_MAX];

    net_word(subject->node, "coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel",
             origin);
    net_word(subject->node, "nearest_mode", is_old ? "floor" : "round_prefer_floor", rounding);

    /* PyTorch's variant differs only for an output of one pixel. */
    bool is_half = strcmp(origin, "half_pixel") == 0 || strcmp(origin, "pytorch_half_pixel") == 0;
    bool floors = strcmp(origin, "asymmetric") == 0 && strcmp(rounding, "floor") == 0;
    bool rounds = is_half && strncmp(rounding, "round", strlen("round")) == 0;

    if (strcmp(mode, "nearest") == 0 && !floors && !rounds)
        OBSTACLE(subject, RESIZE_MODE, "it is nearest, %s, with %s", origin, rounding);
    else if (strcmp(mode, "nearest") != 0 && !(strcmp(mode, "linear") == 0 && is_half))
        OBSTACLE(subject, RESIZE_MODE, "it is %s, %s", mode, origin);
}

static void
judge_resize(const struct subject *subject)
{
    const struct onnx_shape *from = subject->input, *to = subject->output;
    char mode[NET_WORD_MAX];
    bool is_nearest = strcmp(net_word(subject->node, "mode", "nearest", mode), "nearest") == 0;

    for (size_t i = 1; i < subject->node->input_count; i++)
        require_constant(subject, i);
    judge_resize_mode(subject, mode);
    if (!from || !to)
        return;
    if (!keeps_rank_and_batch(subject) || from->dims[1] != to->dims[1] ||
        to->dims[2] % from->dims[2] || to->dims[3] % from->dims[3]) {
        refuse_shapes(subject, RULE_RESIZE_AXES);
        return;
    }
    for (size_t i = 2; i < DLS_RANK; i++)
        hold_to(subject, is_nearest ? RULE_RESIZE_NEAREST : RULE_RESIZE_LINEAR,
                to->dims[i] / from->dims[i]);
}

/* ---- The rest ---- */

static void
judge_softmax(const struct subject *subject)
{
    /* Before opset 13, a Softmax covers its axis and all that follow. */
    bool flattens = subject->check->net.opset < 13;
    int64_t axis = axis_of(subject, flattens ? 1 : -1);
    double entries = 1, others = 1;

    if (axis < 0 || subject->input->rank == 1)
        return;
    if (axis == 0)
        OBSTACLE(subject, SOFTMAX_BATCH, "its axis is 0");
    for (int64_t i = 1; i < (int64_t)subject->input->rank; i++) {
        if (i == axis || (flattens && i > axis))
            entries *= (double)subject->input->dims[i];
        else
            others *= (double)subject->input->dims[i];
    }
    if (entries > rules[RULE_SOFTMAX_SIZE].most && others > 1)
        OBSTACLE(subject, SOFTMAX_SIZE, "it has %.0f", entries);
}

static void
judge_lrn(const struct subject *subject)
{
    int64_t size = net_integer(subject->node, "size", 0);

    if (size < 3 || size > rules[RULE_LRN].most || size % 2 == 0)
        OBSTACLE(subject, LRN, "it is %" PRId64, size);
}

static void
judge_product(const struct subject *subject)
{
    const struct net_tensor *weights = net_input(subject->node, 1);
    char shape[ONNX_SHAPE_TEXT_MAX];

    require_constant(subject, 1);
    if (weights && weights->is_constant && subject->output && subject->output->rank != DLS_RANK)
        OBSTACLE(subject, FLAT_RESULT, "it gives %s", onnx_shape_text(subject->output, shape));
}

static void
judge_parameters(const struct subject *subject)
{
    for (size_t i = 1; i < subject->node->input_count; i++)
        require_constant(subject, i);
}

static const char *
cure_for(const struct net_node *node)
{
    static const char *const cures[][2] = {
        {" GlobalAveragePool ReduceMean ", "Use AveragePool, in steps if the window is over 8"},
        {" InstanceNormalization GroupNormalization LayerNormalization ", "Use BatchNormalization"},
        {" HardSwish HardSigmoid Erf Gelu Mish Softplus Elu Selu Celu ",
         "Use Relu, LeakyRelu, Sigmoid or Tanh"},
        {" Flatten Squeeze Unsqueeze ", "Keep four dimensions, or end the model before it"},
        {" Pad ", "Put the padding in the next Conv"},
        {" Gather DepthToSpace SpaceToDepth Neg Where And Or Not Xor ReduceSum CumSum GRU LSTM ",
         "Use a recipe from NVIDIA's Deep-Learning-Accelerator-SW"},
    };

    for (size_t i = 0; i < DLS_COUNT(cures); i++)
        if (is_one_of(node, cures[i][0]))
            return cures[i][1];
    return rules[RULE_OPERATOR].cure;
}

static void
judge_by_name(const struct subject *subject)
{
    const struct net_node *node = subject->node;

    if (is_one_of(node, " Div Sin Cos Greater Less GlobalMaxPool ReduceMax "))
        OBSTACLE(subject, NEW_OPERATOR, "it is %s", node->kind);
    if (is_one_of(node, " Min Pow Atan Atanh Equal Greater Less "))
        OBSTACLE(subject, DISPUTED, "it is %s", node->kind);
    if (is_one_of(node, " QuantizeLinear DequantizeLinear "))
        OBSTACLE(subject, QDQ, "it is %s", node->kind);
    if (is_one_of(node, " Cast Dropout Identity ") || node->is_function)
        OBSTACLE(subject, ABSORBED, "it is %.200s", node->kind);
}

static bool
is_known(const struct subject *subject)
{
    const struct net_node *node = subject->node;

    if (is_one_of(node, " Flatten Squeeze "))
        return is_flattened_for_product(subject);
    if (is_one_of(node, " Pad "))
        return is_absorbed_by(subject, " Conv AveragePool MaxPool ");
    return node->is_function ||
           is_one_of(node,
                     " Abs Add LeakyRelu Max Mul Relu Sigmoid Sub Sum Tanh Div Sin Cos Greater "
                     "Less GlobalMaxPool ReduceMax Min Pow Atan Atanh Equal QuantizeLinear "
                     "DequantizeLinear Cast Dropout Identity ");
}

static void
judge_images(const struct subject *subject)
{
    for (size_t i = 0; i < subject->node->input_count; i++) {
        const struct net_tensor *input = subject->node->inputs[i];
        const struct plan *plan =
            input && input->is_input ? state_of(subject->check, input)->plan : NULL;

        /* With Q/DQ nodes or a cast before it, the Conv is still the first layer. */
        if (plan && strstr(plan->format, "dla_hwc4") &&
            !is_one_of(subject->node, " Conv QuantizeLinear DequantizeLinear Cast "))
            OBSTACLE(subject, IMAGE, "it reads \"%.200s\"", input->name);
    }
}

void
judge_operator(struct check *check, const struct net_node *node)
{
    static const struct {
        const char *kinds;
        void (*judge)(const struct subject *subject);
    } judges[] = {
        {" Conv ", judge_conv},
        {" ConvTranspose ", judge_deconv},
        {" MaxPool AveragePool ", judge_pool},
        {" Concat ", judge_concat},
        {" Slice Split ", judge_slice},
        {" Reshape ", judge_reshape},
        {" Transpose ", judge_transpose},
        {" Resize Upsample ", judge_resize},
        {" Softmax ", judge_softmax},
        {" LRN ", judge_lrn},
        {" MatMul Gemm ", judge_product},
        {" PRelu Clip BatchNormalization ", judge_parameters},
    };
    const struct subject subject = {
        .check = check,
        .node = node,
        .input = shape_of(net_input(node, 0)),
        .output = shape_of(node->output_count ? node->outputs[0] : NULL),
    };

    judge_images(&subject);
    judge_by_name(&subject);
    for (size_t i = 0; i < DLS_COUNT(judges); i++) {
        if (is_one_of(node, judges[i].kinds)) {
            judges[i].judge(&subject);
            return;
        }
    }

    struct obstacle *obstacle =
        is_known(&subject) ? NULL : OBSTACLE(&subject, OPERATOR, "it is %.200s", node->kind);

    if (obstacle)
        obstacle->cure = cure_for(node);
}
