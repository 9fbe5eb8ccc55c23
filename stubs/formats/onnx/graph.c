/* The nodes and constants of all of a model's graphs and functions, in two flat lists. */
#include "graph.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"
#include "layout/convert.h"
#include "onnx.h"

/* How many nodes that only move values may lie between a tensor and its Q/DQ node. */
#define MOST_MOVES 16

/* A node under its operator's name, or a tensor under its own. */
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
    struct list ends[2];   /* the main graph's outputs, then its inputs */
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

static uint64_t
declared_type(struct pb_bytes declaration)
{
    struct pb_bytes type = bytes_of(bytes_of(declaration, VALUE_TYPE), TYPE_TENSOR);

    return pb_find(type, TENSOR_TYPE_ELEMENT, 0).integer;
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
            graph->has_halves |= declared_type(field.bytes) == ONNX_FLOAT16;
        if (depth == 0 && (field.number == GRAPH_INPUT || field.number == GRAPH_OUTPUT))
            add_entry(graph, &graph->ends[field.number == GRAPH_INPUT],
                      (struct entry){bytes_of(field.bytes, VALUE_NAME), field.bytes});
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
    free(graph->ends[0].entries);
    free(graph->ends[1].entries);
    free(graph);
}

/* ---- Questions ---- */

/* The inputs of a Q/DQ node that follow its values. */
enum operand {
    SCALE = 1,
    ZERO_POINT
};

/* The tensor that is a node's operand, or NULL if that is no constant. Borrowed. */
static const struct pb_bytes *
constant_of(const struct onnx_graph *graph, struct pb_bytes node, enum operand operand)
{
    const struct entry wanted = {.name = pb_find(node, NODE_INPUT, operand).bytes};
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
        const struct pb_bytes *scale = constant_of(graph, node->message, SCALE);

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

/* From a model's input or output, the nearest node that does more than move values, or NULL. */
static const struct entry *
nearest_node(const struct onnx_graph *graph, struct pb_bytes name, bool is_input, bool is_float)
{
    uint64_t near_side = is_input ? NODE_INPUT : NODE_OUTPUT;
    uint64_t far_side = is_input ? NODE_OUTPUT : NODE_INPUT;
    const struct entry *node = node_with(graph, near_side, name);

    for (unsigned moves = 0; node && moves < MOST_MOVES; moves++) {
        /* Each of the real values that are joined into an output may have had its own scale. */
        if (is_float && !is_input && pb_is(node->name, "Concat"))
            break;
        if (!only_moves_values(node->name) && !(is_float && pb_is(node->name, "Cast")))
            break;
        node = node_with(graph, near_side, bytes_of(node->message, far_side));
    }
    return node;
}

static float
scale_of(const struct onnx_graph *graph, const struct entry *node)
{
    const struct pb_bytes *scale = constant_of(graph, node->message, SCALE);
    float value = scale ? number_in(*scale) : 0;

    return value >= FLT_MIN && value <= FLT_MAX ? value : 0;
}

float
onnx_graph_step(const struct onnx_graph *graph, const char *name, bool is_input)
{
    struct pb_bytes key = {(const uint8_t *)name, strlen(name)};
    const struct entry *node = nearest_node(graph, key, is_input, false);

    if (!node || !pb_is(node->name, is_input ? "DequantizeLinear" : "QuantizeLinear"))
        return 1;
    return scale_of(graph, node);
}

static bool
is_all_zeros(struct pb_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.start[i])
            return false;
    return true;
}

/* Whether a Q/DQ node's integers are signed bytes whose 0 stands for 0, as a DLA's are. */
static bool
is_symmetric(const struct onnx_graph *graph, const struct entry *node)
{
    const struct pb_bytes *zero = constant_of(graph, node->message, ZERO_POINT);

    if (pb_find(node->message, NODE_INPUT, ZERO_POINT).bytes.size)
        return zero && type_of(*zero) == ONNX_INT8 && is_all_zeros(bytes_of(*zero, TENSOR_RAW)) &&
               is_all_zeros(bytes_of(*zero, TENSOR_INTEGERS));
    return pb_is(node->name, "DequantizeLinear") ||
           integer_attribute_of(node->message, "output_dtype") == ONNX_INT8;
}

size_t
onnx_graph_end_count(const struct onnx_graph *graph)
{
    return graph->ends[0].count + graph->ends[1].count;
}

static const struct entry *
end_at(const struct onnx_graph *graph, size_t index)
{
    size_t outputs = graph->ends[0].count;

    return index < outputs ? &graph->ends[0].entries[index]
                           : &graph->ends[1].entries[index - outputs];
}

struct pb_bytes
onnx_graph_end_name(const struct onnx_graph *graph, size_t index)
{
    return end_at(graph, index)->name;
}

float
onnx_graph_end_scale(const struct onnx_graph *graph, size_t index)
{
    const struct entry *end = end_at(graph, index);
    uint64_t type = declared_type(end->message);
    bool is_input = index >= graph->ends[0].count;
    bool is_float = type == ONNX_FLOAT || type == ONNX_FLOAT16;
    const struct entry *node = nearest_node(graph, end->name, is_input, is_float);

    /* Floats go into a Q node and come out of a DQ node. Integers do the opposite. */
    if (!node || !pb_is(node->name, is_input == is_float ? "QuantizeLinear" : "DequantizeLinear"))
        return 0;
    return (is_float || type == ONNX_INT8) && is_symmetric(graph, node) ? scale_of(graph, node) : 0;
}
