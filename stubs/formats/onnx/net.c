/*
 * Reading takes three steps. The first lists the names that the graph defines, and sorts them, so
 * that the second can link each node to its tensors. The third puts the nodes in an order in which
 * they could run, which ONNX asks of a file but not every exporter gives.
 */
#include "net.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "fields.h"
#include "formats/abridge.h"

#define DAMAGED "it is damaged or cut short; export or download it again"
#define MAX_FUNCTIONS 4096

struct net_block {
    struct net_block *next;
    max_align_t bytes[];
};

struct reader {
    struct net *net;
    struct pb_bytes graph;
    struct pb_bytes functions[MAX_FUNCTIONS]; /* their names */
    size_t function_count;
    size_t link_count;
    char *reason;
};

/* Zeroed, and the net's own. If there is no memory it says so, and gives NULL. */
static void *
take(struct reader *reader, size_t count, size_t size)
{
    struct net_block *block = calloc(1, sizeof(*block) + count * size);

    if (!block) {
        dls_because(reader->reason, "there is no memory to read it; free some");
        return NULL;
    }
    block->next = reader->net->blocks;
    reader->net->blocks = block;
    return block->bytes;
}

static const char *
take_text(struct reader *reader, const char *prefix, struct pb_bytes bytes)
{
    size_t start = strlen(prefix);
    char *text = take(reader, start + bytes.size + 1, 1);

    if (!text)
        return NULL;
    memcpy(text, prefix, start + 1);
    for (size_t i = 0; i < bytes.size; i++)
        text[start + i] = (char)(bytes.start[i] ? bytes.start[i] : '?');
    return text;
}

static size_t
count_fields(struct pb_bytes message, uint64_t number)
{
    struct pb_field field;
    size_t count = 0;

    while (pb_take_field(&message, &field))
        count += field.number == number;
    return count;
}

/* ---- The model ---- */

static bool
is_onnx_domain(struct pb_bytes domain)
{
    return !domain.size || pb_is(domain, "ai.onnx");
}

static bool
read_model(struct reader *reader)
{
    struct pb_bytes rest = reader->net->file;
    struct pb_field field;

    if (!pb_is_whole(rest))
        return dls_because(reader->reason, DAMAGED);
    while (pb_take_field(&rest, &field)) {
        if (field.number == MODEL_GRAPH && reader->graph.size)
            return dls_because(reader->reason, "it has two graphs; save it again with onnx.save");
        if (field.number == MODEL_GRAPH)
            reader->graph = field.bytes;
        if (field.number == MODEL_OPSET && is_onnx_domain(bytes_of(field.bytes, OPSET_DOMAIN)))
            reader->net->opset = (int64_t)pb_find(field.bytes, OPSET_VERSION, 0).integer;
        if (field.number == MODEL_FUNCTION && reader->function_count < MAX_FUNCTIONS)
            reader->functions[reader->function_count++] = bytes_of(field.bytes, FUNCTION_NAME);
    }
    if (!reader->graph.size)
        return dls_because(reader->reason, "it has no graph; name an ONNX model");
    return pb_is_whole(reader->graph) || dls_because(reader->reason, DAMAGED);
}

/* ---- Tensors ---- */

static int
by_key(const void *one, const void *other)
{
    return pb_compare(((const struct net_tensor *)one)->key,
                      ((const struct net_tensor *)other)->key);
}

static struct net_tensor *
find_tensor(const struct net *net, struct pb_bytes key)
{
    const struct net_tensor wanted = {.key = key};

    return bsearch(&wanted, net->tensors, net->tensor_count, sizeof(wanted), by_key);
}

/* With no `tensors`, it only counts. */
static void
define(struct net *net, struct pb_bytes key)
{
    if (!key.size)
        return;
    if (net->tensors)
        net->tensors[net->tensor_count].key = key;
    net->tensor_count++;
}

static void
define_all(struct net *net, struct pb_bytes graph)
{
    struct pb_field field, inner;

    net->tensor_count = 0;
    while (pb_take_field(&graph, &field)) {
        if (field.number == GRAPH_INPUT)
            define(net, bytes_of(field.bytes, VALUE_NAME));
        if (field.number == GRAPH_INITIALIZER)
            define(net, bytes_of(field.bytes, TENSOR_NAME));
        while (field.number == GRAPH_NODE && pb_take_field(&field.bytes, &inner))
            if (inner.number == NODE_OUTPUT)
                define(net, inner.bytes);
    }
}

static bool
refuse_size(struct reader *reader)
{
    return dls_because(reader->reason,
                       "it is over the limit of %d nodes, with %d inputs and outputs among them; "
                       "check a part of it",
                       NET_MAX_NODES, NET_MAX_LINKS);
}

static bool
list_tensors(struct reader *reader)
{
    struct net *net = reader->net;
    size_t kept = 0;

    net->node_count = count_fields(reader->graph, GRAPH_NODE);
    define_all(net, reader->graph);
    if (net->node_count > NET_MAX_NODES || net->tensor_count > NET_MAX_LINKS)
        return refuse_size(reader);
    net->tensors = take(reader, net->tensor_count, sizeof(*net->tensors));
    if (!net->tensors)
        return false;
    define_all(net, reader->graph);
    qsort(net->tensors, net->tensor_count, sizeof(*net->tensors), by_key);
    /* An initializer may be listed as an input too. */
    for (size_t i = 0; i < net->tensor_count; i++)
        if (!kept || by_key(&net->tensors[kept - 1], &net->tensors[i]) != 0)
            net->tensors[kept++] = net->tensors[i];
    net->tensor_count = kept;
    for (size_t i = 0; i < kept; i++) {
        net->tensors[i].name = take_text(reader, "", net->tensors[i].key);
        if (!net->tensors[i].name)
            return false;
    }
    return true;
}

static struct net_tensor *
require_tensor(struct reader *reader, struct pb_bytes key)
{
    struct net_tensor *tensor = find_tensor(reader->net, key);

    if (!tensor)
        dls_because(reader->reason, "nothing in it makes the tensor \"%.*s\"; export it again",
                    key.size < 200 ? (int)key.size : 200, key.size ? (const char *)key.start : "");
    return tensor;
}

static bool
read_initializers(struct reader *reader)
{
    struct pb_bytes rest = reader->graph;
    struct pb_field field;

    while (pb_take_field(&rest, &field)) {
        if (field.number != GRAPH_INITIALIZER)
            continue;
        if (!pb_is_whole(field.bytes))
            return dls_because(reader->reason, DAMAGED);

        struct net_tensor *tensor = require_tensor(reader, bytes_of(field.bytes, TENSOR_NAME));

        if (!tensor)
            return false;
        tensor->is_constant = true;
        net_read_value(tensor, field.bytes);
    }
    return true;
}

/* `side` is GRAPH_INPUT or GRAPH_OUTPUT. */
static bool
read_ends(struct reader *reader, uint64_t side)
{
    struct net *net = reader->net;
    struct pb_bytes rest = reader->graph;
    struct pb_field field;

    while (pb_take_field(&rest, &field)) {
        if (field.number != side)
            continue;

        struct net_tensor *tensor = require_tensor(reader, bytes_of(field.bytes, VALUE_NAME));

        if (!tensor)
            return false;
        if (side == GRAPH_INPUT && (tensor->is_constant || tensor->is_input))
            continue;
        if (!tensor->type)
            net_read_declaration(tensor, field.bytes);
        net->ends[net->input_count + net->output_count] = tensor;
        tensor->is_input |= side == GRAPH_INPUT;
        tensor->is_output |= side == GRAPH_OUTPUT;
        net->input_count += side == GRAPH_INPUT;
        net->output_count += side == GRAPH_OUTPUT;
    }
    return true;
}

/* ---- Nodes ---- */

/* While the node has no `inputs`, it only counts. */
static void
add_input(struct net_node *node, struct net_tensor *tensor)
{
    if (node->inputs)
        node->inputs[node->input_count] = tensor;
    node->input_count++;
}

static bool add_captures(struct reader *reader, struct net_node *node, struct pb_bytes message,
                         unsigned depth);

static void
add_if_outer(struct reader *reader, struct net_node *node, struct pb_bytes key)
{
    struct net_tensor *tensor = find_tensor(reader->net, key);

    if (tensor && tensor->producer != node)
        add_input(node, tensor);
}

static bool
add_subgraph(struct reader *reader, struct net_node *node, struct pb_bytes graph, unsigned depth)
{
    struct pb_field field, input;

    if (depth > DEEPEST_SUBGRAPH)
        return dls_because(reader->reason, "its subgraphs are nested over %d deep; simplify it",
                           DEEPEST_SUBGRAPH);
    while (pb_take_field(&graph, &field)) {
        if (field.number == GRAPH_OUTPUT)
            add_if_outer(reader, node, bytes_of(field.bytes, VALUE_NAME));
        if (field.number != GRAPH_NODE)
            continue;
        if (!add_captures(reader, node, field.bytes, depth))
            return false;
        while (pb_take_field(&field.bytes, &input))
            if (input.number == NODE_INPUT)
                add_if_outer(reader, node, input.bytes);
    }
    return true;
}

/* Gives `node` the main graph's tensors that the subgraphs of the node in `message` use. */
static bool
add_captures(struct reader *reader, struct net_node *node, struct pb_bytes message, unsigned depth)
{
    struct pb_field attribute, field;

    while (pb_take_field(&message, &attribute)) {
        if (attribute.number == NODE_ATTRIBUTE && !pb_is_whole(attribute.bytes))
            return dls_because(reader->reason, DAMAGED);
        while (attribute.number == NODE_ATTRIBUTE && pb_take_field(&attribute.bytes, &field))
            if ((field.number == ATTRIBUTE_GRAPH || field.number == ATTRIBUTE_GRAPHS) &&
                !add_subgraph(reader, node, field.bytes, depth + 1))
                return false;
    }
    return true;
}

static bool
add_inputs(struct reader *reader, struct net_node *node)
{
    struct pb_bytes rest = node->message;
    struct pb_field field;

    node->input_count = 0;
    while (pb_take_field(&rest, &field)) {
        if (field.number != NODE_INPUT)
            continue;

        struct net_tensor *tensor = field.bytes.size ? require_tensor(reader, field.bytes) : NULL;

        if (field.bytes.size && !tensor)
            return false;
        add_input(node, tensor);
    }
    return add_captures(reader, node, node->message, 0);
}

static bool
add_outputs(struct reader *reader, struct net_node *node)
{
    struct pb_bytes rest = node->message;
    struct pb_field field;

    while (pb_take_field(&rest, &field)) {
        if (field.number != NODE_OUTPUT)
            continue;

        struct net_tensor *tensor = find_tensor(reader->net, field.bytes);

        if (tensor && (tensor->producer || tensor->is_input || tensor->is_constant))
            return dls_because(reader->reason, "it makes the tensor \"%s\" twice; export it again",
                               ABRIDGED(tensor->name, 200));
        if (tensor)
            tensor->producer = node;
        node->outputs[node->output_count++] = tensor;
    }
    return true;
}

static bool
name_node(struct reader *reader, struct net_node *node)
{
    struct pb_bytes name = bytes_of(node->message, NODE_NAME);
    struct pb_bytes kind = bytes_of(node->message, NODE_OPERATOR);
    bool is_onnx = is_onnx_domain(bytes_of(node->message, NODE_DOMAIN));

    node->kind = take_text(reader, "", kind);
    node->name = name.size ? take_text(reader, "", name)
                           : take_text(reader, "node_of_", bytes_of(node->message, NODE_OUTPUT));
    if (!node->kind || !node->name)
        return false;
    for (size_t i = 0; !is_onnx && i < reader->function_count; i++)
        node->is_function |= pb_compare(reader->functions[i], kind) == 0;
    /* TensorRT's plug-ins, such as EfficientNMS_TRT, are often put in ONNX's own domain. */
    node->is_foreign = !node->is_function && (!is_onnx || strchr(node->kind, '_'));
    return true;
}

static bool
read_node(struct reader *reader, struct net_node *node)
{
    size_t outputs = count_fields(node->message, NODE_OUTPUT);

    if (!pb_is_whole(node->message))
        return dls_because(reader->reason, DAMAGED);
    reader->link_count += outputs;
    if (reader->link_count > NET_MAX_LINKS)
        return refuse_size(reader);
    node->outputs = (struct net_tensor **)take(reader, outputs, sizeof(void *));
    if (!node->outputs || !name_node(reader, node) || !add_outputs(reader, node) ||
        !add_inputs(reader, node))
        return false;
    reader->link_count += node->input_count;
    if (reader->link_count > NET_MAX_LINKS)
        return refuse_size(reader);
    node->inputs = (struct net_tensor **)take(reader, node->input_count, sizeof(void *));
    return node->inputs && add_inputs(reader, node);
}

static bool
read_nodes(struct reader *reader)
{
    struct pb_bytes rest = reader->graph;
    struct pb_field field;
    struct net_node *node = take(reader, reader->net->node_count, sizeof(*node));

    reader->net->nodes = node;
    while (node && pb_take_field(&rest, &field)) {
        if (field.number != GRAPH_NODE)
            continue;
        node->message = field.bytes;
        if (!read_node(reader, node++))
            return false;
    }
    return node;
}

/* ---- Order ---- */

/* While the tensors have no `readers`, it only counts. */
static void
add_readers(struct net *net)
{
    for (size_t i = 0; i < net->tensor_count; i++)
        net->tensors[i].reader_count = 0;
    for (struct net_node *node = net->nodes; node < net->nodes + net->node_count; node++) {
        for (size_t i = 0; i < node->input_count; i++) {
            struct net_tensor *tensor = node->inputs[i];

            if (tensor && tensor->readers)
                tensor->readers[tensor->reader_count] = node;
            if (tensor)
                tensor->reader_count++;
        }
    }
}

static bool
link_readers(struct reader *reader)
{
    struct net *net = reader->net;
    struct net_node **room = (struct net_node **)take(reader, reader->link_count, sizeof(void *));

    if (!room)
        return false;
    add_readers(net);
    for (size_t i = 0; i < net->tensor_count; i++) {
        net->tensors[i].readers = room;
        room += net->tensors[i].reader_count;
    }
    add_readers(net);
    return true;
}

/* A walk from a node to those that it depends on, which keeps the file's order where it can. */
struct visit {
    enum {
        UNSEEN,
        OPEN,
        PLACED
    } state;
    size_t next_input;
    struct net_node *wanted_by;
};

/* The next of the node's producers that has no place yet, or NULL. */
static struct net_node *
next_producer(const struct net *net, struct visit *visits, const struct net_node *node)
{
    struct visit *visit = &visits[node - net->nodes];

    while (visit->next_input < node->input_count) {
        const struct net_tensor *input = node->inputs[visit->next_input++];

        if (input && input->producer && visits[input->producer - net->nodes].state != PLACED)
            return input->producer;
    }
    return NULL;
}

static bool
sort_nodes(struct reader *reader)
{
    struct net *net = reader->net;
    struct visit *visits = take(reader, net->node_count, sizeof(*visits));
    struct net_node *sorted = take(reader, net->node_count, sizeof(*sorted));
    size_t placed = 0;

    for (size_t first = 0; visits && sorted && first < net->node_count; first++) {
        struct net_node *node = visits[first].state == UNSEEN ? &net->nodes[first] : NULL;

        while (node) {
            struct visit *visit = &visits[node - net->nodes];
            struct net_node *producer = next_producer(net, visits, node);

            visit->state = producer ? OPEN : PLACED;
            if (producer && visits[producer - net->nodes].state == OPEN)
                return dls_because(reader->reason,
                                   "the node \"%s\" depends on itself; export it again",
                                   ABRIDGED(node->name, 200));
            if (producer)
                visits[producer - net->nodes].wanted_by = node;
            else
                sorted[placed++] = *node;
            node = producer ? producer : visit->wanted_by;
        }
    }
    net->nodes = sorted;
    return visits && sorted;
}

static void
settle_node(struct net_node *node)
{
    bool reads_shape = strcmp(node->kind, "Shape") == 0 || strcmp(node->kind, "Size") == 0;
    struct pb_bytes value = bytes_of(attribute_of(node->message, "value"), ATTRIBUTE_TENSOR);

    node->is_constant = !node->is_foreign && strncmp(node->kind, "Random", strlen("Random")) != 0;
    for (size_t i = 0; !reads_shape && i < node->input_count; i++)
        node->is_constant &= !node->inputs[i] || node->inputs[i]->is_constant;
    for (size_t i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        node->outputs[i]->producer = node;
        node->outputs[i]->is_constant = node->is_constant;
        if (strcmp(node->kind, "Constant") == 0 && value.size)
            net_read_value(node->outputs[i], value);
    }
}

static bool
read_net(struct reader *reader)
{
    struct net *net = reader->net;

    if (!read_model(reader) || !list_tensors(reader) || !read_initializers(reader))
        return false;

    size_t ends =
        count_fields(reader->graph, GRAPH_INPUT) + count_fields(reader->graph, GRAPH_OUTPUT);

    if (ends > NET_MAX_LINKS)
        return refuse_size(reader);
    net->ends = (struct net_tensor **)take(reader, ends, sizeof(void *));
    if (!net->ends || !read_ends(reader, GRAPH_INPUT) || !read_ends(reader, GRAPH_OUTPUT))
        return false;
    if (!net->output_count)
        return dls_because(reader->reason, "it has no outputs; export it again");
    if (!read_nodes(reader) || !sort_nodes(reader) || !link_readers(reader))
        return false;
    for (size_t i = 0; i < net->node_count; i++)
        settle_node(&net->nodes[i]);
    return true;
}

bool
net_read(struct net *net, const void *bytes, size_t size, char reason[DLS_REASON_MAX])
{
    struct reader *reader = calloc(1, sizeof(*reader));

    *net = (struct net){.file = {bytes, size}};
    if (!reader)
        return dls_because(reason, "there is no memory to read it; free some");
    reader->net = net;
    reader->reason = reason;

    bool sound = read_net(reader);

    free(reader);
    return sound;
}

void
net_free(struct net *net)
{
    for (struct net_block *next; net->blocks; net->blocks = next) {
        next = net->blocks->next;
        free(net->blocks);
    }
}
