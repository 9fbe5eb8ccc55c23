/* The cut: the last tensors that the DLA can produce, before the model needs a refused node. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

static bool
is_off_dla(const struct check *check, const struct net_tensor *tensor)
{
    return tensor && tensor->producer && result_of(check, tensor->producer)->is_off_dla;
}

/* A node that is sound only as part of the next one cannot be the last. */
static bool
leans_on_refused_reader(const struct check *check, const struct net_node *node)
{
    if (!is_one_of(node, " Flatten Squeeze Reshape Pad ") ||
        result_of(check, node)->verdict != DOUBTFUL)
        return false;
    for (size_t i = 0; i < node->outputs[0]->reader_count; i++)
        if (result_of(check, node->outputs[0]->readers[i])->verdict == REFUSED)
            return true;
    return false;
}

static bool
is_cut(const struct check *check, const struct net_tensor *tensor)
{
    if (!tensor->producer || !result_of(check, tensor->producer)->is_needed ||
        is_off_dla(check, tensor))
        return false;
    for (size_t i = 0; i < tensor->reader_count; i++)
        if (result_of(check, tensor->readers[i])->is_off_dla)
            return true;
    return state_of(check, tensor)->plan;
}

void
find_cut(struct check *check)
{
    const struct net *net = &check->net;

    if (!check->counts[REFUSED])
        return;
    for (const struct net_node *node = net->nodes; node < net->nodes + net->node_count; node++) {
        struct node_result *result = result_of(check, node);

        if (!result->is_needed)
            continue;
        result->is_off_dla =
            result->verdict == REFUSED ||
            (node->output_count && node->outputs[0] && leans_on_refused_reader(check, node));
        for (size_t i = 0; i < node->input_count; i++)
            result->is_off_dla |= is_off_dla(check, node->inputs[i]);
    }
    for (size_t i = net->node_count; i-- > 0;) {
        const struct net_node *node = &net->nodes[i];
        bool feeds_cut = false;

        for (size_t j = 0; j < node->output_count; j++) {
            struct tensor_result *output =
                node->outputs[j] ? state_of(check, node->outputs[j]) : NULL;

            if (output)
                output->is_cut = is_cut(check, node->outputs[j]);
            feeds_cut |= output && (output->is_cut || output->feeds_cut);
        }
        for (size_t j = 0; feeds_cut && j < node->input_count; j++)
            if (node->inputs[j])
                state_of(check, node->inputs[j])->feeds_cut = true;
    }
}

size_t
list_cut(const struct check *check, struct dls_json *json, const char *key, enum side side)
{
    const struct net *net = &check->net;
    size_t count = 0;

    dls_json_open(json, key, '[');
    for (size_t i = 0; side == SIDE_INPUTS && i < net->input_count; i++) {
        if (state_of(check, net->ends[i])->feeds_cut) {
            dls_json_string(json, NULL, net->ends[i]->name);
            count++;
        }
    }
    for (size_t i = 0; side == SIDE_OUTPUTS && i < net->node_count; i++) {
        for (size_t j = 0; j < net->nodes[i].output_count; j++) {
            const struct net_tensor *tensor = net->nodes[i].outputs[j];

            if (tensor && state_of(check, tensor)->is_cut) {
                dls_json_string(json, NULL, tensor->name);
                count++;
            }
        }
    }
    dls_json_close(json, ']');
    return count;
}

/* Python reads JSON's strings and lists as they are, so no name can break out of the line. */
char *
cut_line(const struct check *check)
{
    const char *ending = strrchr(dls_base_name(check->path), '.');
    size_t stem = ending ? (size_t)(ending - check->path) : strlen(check->path);
    struct dls_json arguments = {0};
    struct text part = {0}, line = {0};

    text_add(&part, "%.*s-dla.onnx", (int)stem, check->path);
    dls_json_string(&arguments, NULL, check->path);
    dls_json_string(&arguments, NULL, part.bytes);
    list_cut(check, &arguments, NULL, SIDE_INPUTS);
    if (list_cut(check, &arguments, NULL, SIDE_OUTPUTS) && !arguments.failed)
        text_add(&line, "onnx.utils.extract_model(%s)", arguments.text);
    dls_json_free(&arguments);
    free(part.bytes);
    return line.bytes;
}
