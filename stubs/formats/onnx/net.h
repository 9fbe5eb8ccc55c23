/*
 * A model's main graph, as nodes and the tensors between them. Unlike graph.h, this takes only a
 * sound file. It reads no weights, and needs no ONNX Runtime.
 */
#pragma once

#include "onnx.h"
#include "protobuf.h"

#define NET_MAX_NODES 100000
#define NET_MAX_LINKS 1000000 /* the inputs and outputs of all the nodes together */

struct net_tensor {
    const char *name;          /* with any zero byte replaced */
    struct pb_bytes key;       /* the name as the file has it */
    struct net_node *producer; /* NULL for an input or an initializer */
    struct pb_bytes value;     /* the TensorProto of an initializer or a Constant node, or empty */
    struct net_node **readers;
    size_t reader_count;
    bool is_input, is_output;
    bool is_constant; /* it depends only on constants and shapes */

    /* As the file declares them, until a caller fills them in. The type is 0 if they are unknown.
     */
    int type;
    struct onnx_shape shape;
};

struct net_node {
    const char *name; /* one without is called node_of_OUTPUT, as in TensorRT's logs */
    const char *kind; /* its operator, such as Conv */
    struct pb_bytes message;
    /* An entry is NULL where an optional one is left out. What a subgraph uses is an input too. */
    struct net_tensor **inputs, **outputs;
    size_t input_count, output_count;
    bool is_foreign;  /* its operator is neither ONNX's nor a function of the model's */
    bool is_function; /* its operator is a function of the model's */
    bool is_constant;
};

/* It owns all that it points to, but for the file's bytes, which it borrows. */
struct net {
    struct pb_bytes file;
    int64_t opset;
    struct net_node *nodes; /* each comes after those that it depends on */
    size_t node_count;
    struct net_tensor *tensors; /* sorted by name */
    size_t tensor_count;
    struct net_tensor **ends; /* the inputs and then the outputs, in the file's order */
    size_t input_count, output_count;
    struct net_block *blocks;
};

/* The caller frees the net either way. `reason` says what is wrong, without naming the file. */
bool net_read(struct net *net, const void *bytes, size_t size, char reason[DLS_REASON_MAX]);
void net_free(struct net *net);

/* The node's input `index`, or NULL. */
static inline struct net_tensor *
net_input(const struct net_node *node, size_t index)
{
    return index < node->input_count ? node->inputs[index] : NULL;
}

/* ---- net_values.c ---- */

/* Reads a tensor's type and shape from a ValueInfoProto, or from a TensorProto. */
void net_read_declaration(struct net_tensor *tensor, struct pb_bytes declaration);
void net_read_value(struct net_tensor *tensor, struct pb_bytes value);

int64_t net_integer(const struct net_node *node, const char *attribute, int64_t usual);
/* These read up to ONNX_MAX_RANK * 2 values, and return how many they read. */
#define NET_LIST_MAX ((size_t)2 * ONNX_MAX_RANK)
size_t net_integers(const struct net_node *node, const char *attribute, int64_t to[NET_LIST_MAX]);
size_t net_constant_integers(const struct net_tensor *tensor, int64_t to[NET_LIST_MAX]);
/* Writes a string attribute, or `usual` if there is none. */
#define NET_WORD_MAX 32
const char *net_word(const struct net_node *node, const char *attribute, const char *usual,
                     char to[NET_WORD_MAX]);

/* ---- net_shapes.c ---- */

/*
 * Writes a model from which ONNX Runtime can tell every tensor's type and shape without running
 * anything. Its outputs are those of net->tensors for which `is_output` is set, in their order.
 * `is_output` has room for each tensor. The caller frees the result, which is NULL without memory.
 */
void *net_write_probe(const struct net *net, bool *is_output, size_t *size);
