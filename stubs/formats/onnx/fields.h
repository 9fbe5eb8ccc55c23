/* The fields of ONNX's messages, by their numbers in onnx.proto, and ways to reach them. */
#pragma once

#include "protobuf.h"

/* Protocol Buffers' own readers stop at 100 messages, and each subgraph takes three. */
#define DEEPEST_SUBGRAPH 40

enum {
    MODEL_IR_VERSION = 1,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_FUNCTION = 25,
    OPSET_DOMAIN = 1,
    OPSET_VERSION = 2,
    FUNCTION_NAME = 1,
    FUNCTION_NODE = 7,
    GRAPH_NODE = 1,
    GRAPH_NAME = 2,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OPERATOR = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_INTEGER = 3,
    ATTRIBUTE_STRING = 4,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_INTEGERS = 8,
    ATTRIBUTE_GRAPHS = 11,
    TENSOR_DIMENSIONS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INTEGERS = 5,
    TENSOR_LONGS = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_LOCATION = 14,
    VALUE_NAME = 1,
    VALUE_TYPE = 2,
    TYPE_TENSOR = 1,
    TENSOR_TYPE_ELEMENT = 1,
    TENSOR_TYPE_SHAPE = 2,
    SHAPE_DIMENSION = 1,
    DIMENSION_VALUE = 1
};

static inline struct pb_bytes
bytes_of(struct pb_bytes message, uint64_t number)
{
    return pb_find(message, number, 0).bytes;
}

static inline uint64_t
type_of(struct pb_bytes tensor)
{
    return pb_find(tensor, TENSOR_TYPE, 0).integer;
}

/* The node's attribute of this name, which is empty if it has none. */
static inline struct pb_bytes
attribute_of(struct pb_bytes node, const char *name)
{
    struct pb_field field;

    while (pb_take_field(&node, &field))
        if (field.number == NODE_ATTRIBUTE && pb_is(bytes_of(field.bytes, ATTRIBUTE_NAME), name))
            return field.bytes;
    return (struct pb_bytes){0};
}

static inline uint64_t
integer_attribute_of(struct pb_bytes node, const char *name)
{
    return pb_find(attribute_of(node, name), ATTRIBUTE_INTEGER, 0).integer;
}
