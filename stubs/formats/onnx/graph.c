/* The nodes and constants of all of a model's graphs and functions, in two flat lists. */
#include "graph.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "layout/convert.h"
#include "onnx.h"
#include "protobuf.h"

/* Protocol Buffers' own readers stop at 100 messages, and each subgraph takes three. */
#define DEEPEST_SUBGRAPH 40
/* How many nodes that only move values may lie between a tensor and its Q/DQ node. */
#define MOST_MOVES 16

/* The numbers of fields, from onnx.proto. */
enum {
    MODEL_GRAPH = 7,
    MODEL_FUNCTION = 25,
    FUNCTION_NODE = 7,
    GRAPH_NODE = 1,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_OPERATOR = 4,
    NODE_ATTRIBUTE = 5,
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_INTEGER = 3,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_GRAPHS = 11,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INTEGERS = 5,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TENSOR_TYPE_ELEMENT = 1
};

/* A node under its operator's name, or a constant's tensor under its own. */
struct entry {
    struct pb_bytes name, message;
};

struct list {
    struct entry *entries; /* owned */
    size_t count, capacity;
};

struct onnx_graph {
    struct list nodes;
    struct list constants; /* sorted by name */
    bool has_halves;       /* in an input, a constant or a cast */
    bool out_of_memory;
};

static void
add_entry(struct onnx_graph *graph, struct list *list, struct entry entry)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 64;
        struct entry *grown = realloc(list->entries, capacity * sizeof(*grown));

        if (!grown) {
            graph->out_of_memory = true;
            return;
        }
        list->entries = grown;
        list->capacity = capacity;
    }
    list->entries[list->count++] = entry;
}

static struct pb_bytes
bytes_of(struct pb_bytes message, uint64_t number)
{
    return pb_find(message, number, 0).bytes;
}

static uint64_t
type_of(struct pb_bytes tensor)
{
    return pb_find(tensor, TENSOR_TYPE, 0).integer;
}

/* The node's attribute of this name, which is empty if it has none. */
static struct pb_bytes
attribute_of(struct pb_bytes node, const char *name)
{
    struct pb_field field;

    while (pb_take_field(&node, &field))
        if (field.number == NODE_ATTRIBUTE && pb_is(bytes_of(field.bytes, ATTRIBUTE_NAME), name))
            return field.bytes;
    return (struct pb_bytes){0};
}

static uint64_t
integer_attribute_of(struct pb_bytes node, const char *name)
{
    return pb_find(attribute_of(node, name), ATTRIBUTE_INTEGER, 0).integer;
}

/* ---- Reading ---- */

static void read_graph(struct onnx_graph *graph, struct pb_bytes message, unsigned depth);

static void
add_constant(struct onnx_graph *graph, struct pb_bytes name, struct pb_bytes tensor)
{
    graph->has_halves |= type_of(tensor) == ONNX_FLOAT16;
    add_entry(graph, &graph->constants, (struct entry){name, tensor});
}

static void
read_subgraphs(struct onnx_graph *graph, struct pb_bytes attribute, unsigned depth)
{
    struct pb_field field;

    while (depth < DEEPEST_SUBGRAPH && pb_take_field(&attribute, &field))
        if (field.number == ATTRIBUTE_GRAPH || field.number == ATTRIBUTE_GRAPHS)
            read_graph(graph, field.bytes, depth + 1);
}

static void
read_node(struct onnx_graph *graph, struct pb_bytes node, unsigned depth)
{
    struct pb_bytes kind = bytes_of(node, NODE_OPERATOR);
    struct pb_bytes value = bytes_of(attribute_of(node, "value"), ATTRIBUTE_TENSOR);
    struct pb_field field;

    if (pb_is(kind, "Constant") && value.size)
        add_constant(graph, bytes_of(node, NODE_OUTPUT), value);
    if (pb_is(kind, "Cast") && integer_attribute_of(node, "to") == ONNX_FLOAT16)
        graph->has_halves = true;
    add_entry(graph, &graph->nodes, (struct entry){kind, node});
    while (pb_take_field(&node, &field))
        if (field.number == NODE_ATTRIBUTE)
            read_subgraphs(graph, field.bytes, depth);
}

static bool
is_half_input(struct pb_bytes input)
{
    struct pb_bytes type = bytes_of(bytes_of(input, VALUE_TYPE), TYPE_TENSOR);

    return pb_find(type, TENSOR_TYPE_ELEMENT, 0).integer == ONNX_FLOAT16;
}

static void
read_graph(struct onnx_graph *graph, struct pb_bytes message, unsigned depth)
{
    struct pb_field field;

    while (pb_take_field(&message, &field)) {
        if (field.number == GRAPH_NODE)
            read_node(graph, field.bytes, depth);
        else if (field.number == GRAPH_INITIALIZER)
            add_constant(graph, bytes_of(field.bytes, TENSOR_NAME), field.bytes);
        else if (field.number == GRAPH_INPUT)
            graph->has_halves |= is_half_input(field.bytes);
    }
}

static void
read_function(struct onnx_graph *graph, struct pb_bytes function)
{
    struct pb_field field;

    while (pb_take_field(&function, &field))
        if (field.number == FUNCTION_NODE)
            read_node(graph, field.bytes, 0);
}

static int
by_name(const void *one, const void *other)
{
    return pb_compare(((const struct entry *)one)->name, ((const struct entry *)other)->name);
}

struct onnx_graph *
onnx_graph_read(const void *bytes, size_t size)
{
    struct onnx_graph *graph = calloc(1, sizeof(*graph));
    struct pb_bytes model = {bytes, size};
    struct pb_field field;

    if (!graph)
        return NULL;
    while (pb_take_field(&model, &field)) {
        if (field.number == MODEL_GRAPH)
            read_graph(graph, field.bytes, 0);
        else if (field.number == MODEL_FUNCTION)
            read_function(graph, field.bytes);
    }
    if (graph->out_of_memory) {
        onnx_graph_free(graph);
        return NULL;
    }
    if (graph->constants.count)
        qsort(graph->constants.entries, graph->constants.count, sizeof(struct entry), by_name);
    return graph;
}

void
onnx_graph_free(struct onnx_graph *graph)
{
    if (!graph)
        return;
    free(graph->nodes.entries);
    free(graph->constants.entries);
    free(graph);
}

/* ---- Questions ---- */

/* The tensor that is a Q/DQ node's scale, or NULL if that is no constant. Borrowed. */
static const struct pb_bytes *
scale_of(const struct onnx_graph *graph, struct pb_bytes node)
{
    const struct entry wanted = {.name = pb_find(node, NODE_INPUT, 1).bytes};
    const struct entry *found = NULL;

    if (graph->constants.count)
        found = bsearch(&wanted, graph->constants.entries, graph->constants.count, sizeof(wanted),
                        by_name);
    return found ? &found->message : NULL;
}

bool
onnx_graph_quantises_halves(const struct onnx_graph *graph)
{
    for (size_t i = 0; graph->has_halves && i < graph->nodes.count; i++) {
        const struct entry *node = &graph->nodes.entries[i];

        if (!pb_is(node->name, "QuantizeLinear") ||
            integer_attribute_of(node->message, "block_size"))
            continue;

        /* A scale has the type of the values that it divides. */
        const struct pb_bytes *scale = scale_of(graph, node->message);

        if (!scale || type_of(*scale) == ONNX_FLOAT16)
            return true;
    }
    return false;
}

/* The value of a tensor that holds one float, or else 0. */
static float
number_in(struct pb_bytes tensor)
{
    struct pb_bytes raw = bytes_of(tensor, TENSOR_RAW);
    struct pb_bytes listed = bytes_of(tensor, TENSOR_FLOATS);
    struct pb_bytes integers = bytes_of(tensor, TENSOR_INTEGERS);
    uint64_t half_bits;
    float number = 0;

    if (type_of(tensor) == ONNX_FLOAT && raw.size + listed.size == sizeof(number))
        memcpy(&number, raw.size ? raw.start : listed.start, raw.size ? raw.size : listed.size);
    if (type_of(tensor) != ONNX_FLOAT16)
        return number;
    if (raw.size == sizeof(uint16_t))
        dls_decode(CUDLA_DATA_TYPE_HALF, 1, raw.start, &number, 1);
    else if (pb_take_varint(&integers, &half_bits) && !integers.size)
        dls_decode(CUDLA_DATA_TYPE_HALF, 1, &(uint16_t){(uint16_t)half_bits}, &number, 1);
    return number;
}

/* The first node that has `name` as the first of its inputs, or of its outputs. Borrowed. */
static const struct entry *
node_with(const struct onnx_graph *graph, uint64_t side, struct pb_bytes name)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct entry *node = &graph->nodes.entries[i];

        if (!pb_is(node->name, "Shape") && pb_compare(bytes_of(node->message, side), name) == 0)
            return node;
    }
    return NULL;
}

static bool
only_moves_values(struct pb_bytes kind)
{
    static const char *const kinds[] = {"Concat",  "Flatten", "Identity", "MaxPool",   "Pad",
                                        "Reshape", "Slice",   "Squeeze",  "Transpose", "Unsqueeze"};

    for (size_t i = 0; i < DLS_COUNT(kinds); i++)
        if (pb_is(kind, kinds[i]))
            return true;
    return false;
}

float
onnx_graph_step(const struct onnx_graph *graph, const char *name, bool is_input)
{
    uint64_t near_side = is_input ? NODE_INPUT : NODE_OUTPUT;
    uint64_t far_side = is_input ? NODE_OUTPUT : NODE_INPUT;
    const struct entry *node =
        node_with(graph, near_side, (struct pb_bytes){(const uint8_t *)name, strlen(name)});

    for (unsigned moves = 0; node && moves < MOST_MOVES && only_moves_values(node->name); moves++)
        node = node_with(graph, near_side, bytes_of(node->message, far_side));
    if (!node || !pb_is(node->name, is_input ? "DequantizeLinear" : "QuantizeLinear"))
        return 1;

    const struct pb_bytes *scale = scale_of(graph, node->message);
    float step = scale ? number_in(*scale) : 0;

    return step > 0 && step <= FLT_MAX ? step : 0;
}
