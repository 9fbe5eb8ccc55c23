/* The attributes of nodes, and the types, shapes and small values of tensors. */
#include "net.h"

#include <string.h>

#include "base/text.h"
#include "fields.h"

/* How many nodes that change no value may lie between a constant and its use. */
#define MOST_MOVES 8

void
net_read_declaration(struct net_tensor *tensor, struct pb_bytes declaration)
{
    struct pb_bytes type = bytes_of(bytes_of(declaration, VALUE_TYPE), TYPE_TENSOR);
    struct pb_bytes shape = bytes_of(type, TENSOR_TYPE_SHAPE);
    struct pb_field field;

    tensor->type = (int)(pb_find(type, TENSOR_TYPE_ELEMENT, 0).integer & INT16_MAX);
    tensor->shape.rank = 0;
    while (pb_take_field(&shape, &field)) {
        int64_t size = (int64_t)pb_find(field.bytes, DIMENSION_VALUE, 0).integer;

        if (field.number != SHAPE_DIMENSION)
            continue;
        if (tensor->shape.rank < ONNX_MAX_RANK)
            tensor->shape.dims[tensor->shape.rank] = size > 0 ? size : ONNX_SYMBOLIC;
        tensor->shape.rank++;
    }
}

void
net_read_value(struct net_tensor *tensor, struct pb_bytes value)
{
    tensor->value = value;
    tensor->type = (int)(type_of(value) & INT16_MAX);
    tensor->shape.rank = pb_integers(value, TENSOR_DIMENSIONS, tensor->shape.dims, ONNX_MAX_RANK);
}

int64_t
net_integer(const struct net_node *node, const char *attribute, int64_t usual)
{
    if (!attribute_of(node->message, attribute).size)
        return usual;
    return (int64_t)integer_attribute_of(node->message, attribute);
}

static size_t
read_list(struct pb_bytes message, uint64_t number, int64_t to[NET_LIST_MAX])
{
    size_t count = pb_integers(message, number, to, NET_LIST_MAX);

    return count < NET_LIST_MAX ? count : NET_LIST_MAX;
}

size_t
net_integers(const struct net_node *node, const char *attribute, int64_t to[NET_LIST_MAX])
{
    return read_list(attribute_of(node->message, attribute), ATTRIBUTE_INTEGERS, to);
}

static size_t
read_raw_integers(struct pb_bytes raw, int type, int64_t to[NET_LIST_MAX])
{
    size_t element = type == ONNX_INT64 ? sizeof(int64_t) : sizeof(int32_t);
    size_t count = 0;

    for (; count < NET_LIST_MAX && (count + 1) * element <= raw.size; count++) {
        int32_t narrow;

        memcpy(&narrow, raw.start + count * element, sizeof(narrow));
        to[count] = narrow;
        if (type == ONNX_INT64)
            memcpy(&to[count], raw.start + count * element, element);
    }
    return count;
}

size_t
net_constant_integers(const struct net_tensor *tensor, int64_t to[NET_LIST_MAX])
{
    static const char *const movers[] = {"Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze"};

    for (unsigned moves = 0; tensor && tensor->producer && moves < MOST_MOVES; moves++)
        if (dls_find_word(tensor->producer->kind, movers, DLS_COUNT(movers)) >= 0)
            tensor = net_input(tensor->producer, 0);
    if (!tensor)
        return 0;
    if (tensor->producer && !tensor->value.size)
        return net_integers(tensor->producer, "value_ints", to);
    if (tensor->type != ONNX_INT64 && tensor->type != ONNX_INT32)
        return 0;

    struct pb_bytes raw = bytes_of(tensor->value, TENSOR_RAW);

    if (raw.size)
        return read_raw_integers(raw, tensor->type, to);
    return read_list(tensor->value, tensor->type == ONNX_INT64 ? TENSOR_LONGS : TENSOR_INTEGERS,
                     to);
}

const char *
net_word(const struct net_node *node, const char *attribute, const char *usual,
         char to[NET_WORD_MAX])
{
    struct pb_bytes word = bytes_of(attribute_of(node->message, attribute), ATTRIBUTE_STRING);

    if (word.size && word.size < NET_WORD_MAX)
        dls_format(to, NET_WORD_MAX, "%.*s", (int)word.size, (const char *)word.start);
    else
        dls_format(to, NET_WORD_MAX, "%s", usual);
    return to;
}
