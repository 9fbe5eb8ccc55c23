/*
 * ONNX Runtime tells the type and shape of a model's outputs once it has folded the constants, and
 * without running it. So the probe is the model with every tensor as an output.
 *
 * Its weights become inputs, so that they are never copied, and need not be there if they are in
 * another file. Nodes that ONNX Runtime cannot know are left out, with all that depends on them.
 */
#include "net.h"

#include <stdlib.h>
#include <string.h>

#include "fields.h"

/* A constant that decides a shape has a few numbers. One with more bytes than this is a weight. */
#define WEIGHT_SIZE 1024
/* From this version on, an initializer need not be listed as an input. */
#define LEAST_IR_VERSION 4
#define COUNTED 2

/* A message that is being written. */
struct draft {
    uint8_t *bytes; /* owned */
    size_t size, capacity;
    bool failed;
};

static void
put(struct draft *draft, const void *bytes, size_t size)
{
    if (!draft->failed && draft->size + size > draft->capacity) {
        uint8_t *grown = realloc(draft->bytes, 2 * (draft->size + size));

        draft->failed = !grown;
        if (grown) {
            draft->bytes = grown;
            draft->capacity = 2 * (draft->size + size);
        }
    }
    if (draft->failed || !size)
        return;
    memcpy(draft->bytes + draft->size, bytes, size);
    draft->size += size;
}

static void
put_varint(struct draft *draft, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put(draft, &(uint8_t){(uint8_t)(value | 0x80)}, 1);
    put(draft, &(uint8_t){(uint8_t)value}, 1);
}

static void
put_integer(struct draft *draft, uint64_t number, uint64_t value)
{
    put_varint(draft, number << 3);
    put_varint(draft, value);
}

static void
put_bytes(struct draft *draft, uint64_t number, struct pb_bytes bytes)
{
    put_varint(draft, number << 3 | COUNTED);
    put_varint(draft, bytes.size);
    put(draft, bytes.start, bytes.size);
}

/* Frees `inner`. */
static void
put_message(struct draft *draft, uint64_t number, struct draft *inner)
{
    put_bytes(draft, number, (struct pb_bytes){inner->bytes, inner->size});
    draft->failed |= inner->failed;
    free(inner->bytes);
}

static void
put_input(struct draft *graph, const struct net_tensor *tensor)
{
    struct draft shape = {0}, tensor_type = {0}, type = {0}, value = {0};

    for (size_t i = 0; i < tensor->shape.rank; i++) {
        struct draft dimension = {0};

        if (i < ONNX_MAX_RANK && tensor->shape.dims[i] != ONNX_SYMBOLIC)
            put_integer(&dimension, DIMENSION_VALUE, (uint64_t)tensor->shape.dims[i]);
        put_message(&shape, SHAPE_DIMENSION, &dimension);
    }
    put_integer(&tensor_type, TENSOR_TYPE_ELEMENT, (uint64_t)tensor->type);
    put_message(&tensor_type, TENSOR_TYPE_SHAPE, &shape);
    put_message(&type, TYPE_TENSOR, &tensor_type);
    put_bytes(&value, VALUE_NAME, tensor->key);
    put_message(&value, VALUE_TYPE, &type);
    put_message(graph, GRAPH_INPUT, &value);
}

static void
put_output(struct draft *graph, const struct net_tensor *tensor)
{
    struct draft value = {0};

    put_bytes(&value, VALUE_NAME, tensor->key);
    put_message(graph, GRAPH_OUTPUT, &value);
}

static bool
is_weight(const struct net_tensor *tensor)
{
    return tensor && (tensor->value.size > WEIGHT_SIZE ||
                      pb_find(tensor->value, TENSOR_LOCATION, 0).integer != 0);
}

/* `is_made` says, for each tensor, whether the probe has it. */
static void
put_node(struct draft *graph, const struct net *net, const struct net_node *node, bool *is_made)
{
    if (node->is_foreign)
        return;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !is_made[node->inputs[i] - net->tensors])
            return;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            is_made[node->outputs[i] - net->tensors] = true;
    if (!node->output_count || !is_weight(node->outputs[0]))
        put_bytes(graph, GRAPH_NODE, node->message);
}

/* The check needs the shape of a constant only if that is a convolution's computed weights. */
static bool
is_wanted(const struct net_tensor *tensor)
{
    if (!tensor->producer || tensor->value.size)
        return false;
    for (size_t i = 0; tensor->is_constant && i < tensor->reader_count; i++)
        if (strncmp(tensor->readers[i]->kind, "Conv", strlen("Conv")) == 0)
            return true;
    return !tensor->is_constant;
}

static void
put_graph(struct draft *model, const struct net *net, bool *is_output)
{
    struct draft graph = {0};

    put_bytes(&graph, GRAPH_NAME, (struct pb_bytes){(const uint8_t *)"probe", strlen("probe")});
    for (size_t i = 0; i < net->tensor_count; i++)
        is_output[i] = !net->tensors[i].producer;
    for (size_t i = 0; i < net->node_count; i++)
        put_node(&graph, net, &net->nodes[i], is_output);
    for (size_t i = 0; i < net->tensor_count; i++) {
        const struct net_tensor *tensor = &net->tensors[i];

        if (tensor->is_input || is_weight(tensor))
            put_input(&graph, tensor);
        else if (!tensor->producer)
            put_bytes(&graph, GRAPH_INITIALIZER, tensor->value);
        is_output[i] &= is_wanted(tensor);
        if (is_output[i])
            put_output(&graph, tensor);
    }
    put_message(model, MODEL_GRAPH, &graph);
}

void *
net_write_probe(const struct net *net, bool *is_output, size_t *size)
{
    uint64_t version = pb_find(net->file, MODEL_IR_VERSION, 0).integer;
    struct pb_bytes rest = net->file;
    struct draft model = {0};
    struct pb_field field;

    put_integer(&model, MODEL_IR_VERSION, version < LEAST_IR_VERSION ? LEAST_IR_VERSION : version);
    while (pb_take_field(&rest, &field))
        if (field.number == MODEL_OPSET || field.number == MODEL_FUNCTION)
            put_bytes(&model, field.number, field.bytes);
    put_graph(&model, net, is_output);
    *size = model.size;
    if (!model.failed)
        return model.bytes;
    free(model.bytes);
    return NULL;
}
