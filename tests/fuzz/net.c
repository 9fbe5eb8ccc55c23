/* The reader of a model's nodes for `dlashim check`, and the model that it writes in turn. */
#include "formats/onnx/net.h"
#include "target.h"

static void
read_attributes(const struct net_node *node)
{
    int64_t list[NET_LIST_MAX];
    char word[NET_WORD_MAX];

    net_integer(node, "axis", 0);
    REQUIRE(net_integers(node, "pads", list) <= NET_LIST_MAX);
    REQUIRE(strlen(net_word(node, "mode", "", word)) < NET_WORD_MAX);
    for (size_t i = 0; i < node->input_count; i++) {
        REQUIRE(net_constant_integers(node->inputs[i], list) <= NET_LIST_MAX);
        REQUIRE(!node->inputs[i] || !node->inputs[i]->producer || node->inputs[i]->producer < node);
    }
}

static bool
run(const uint8_t *bytes, size_t size)
{
    char reason[DLS_REASON_MAX] = "";
    struct net net;
    bool sound = explained(net_read(&net, bytes, size, reason), reason);

    if (sound) {
        bool *is_output = calloc(net.tensor_count + 1, sizeof(*is_output));
        void *probe = is_output ? net_write_probe(&net, is_output, &size) : NULL;

        REQUIRE(probe);
        for (size_t i = 0; i < net.node_count; i++)
            read_attributes(&net.nodes[i]);
        free(probe);
        free(is_output);
    }
    net_free(&net);
    return sound;
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    /* y = Conv<pads, mode>(x, w), with x as an input of 2 floats, and w as a constant. */
    SEED(sound,
         "\x08\x08\x3a\x4e\x0a\x24\x0a\1x\x0a\1w\x12\1y\x22\4Conv\x2a\x08\x0a\4pads\x40\1"
         "\x2a\x09\x0a\4mode\x22\1n\x2a\x10\x08\1\x10\7\x42\1w\x3a\1\5\x62\4none"
         "\x5a\x0f\x0a\1x\x12\x0a\x0a\x08\x08\1\x12\4\x0a\2\x08\2\x62\3\x0a\1y\x42\2\x10\x11");
    SEED(unsound, "\x08\x08\x3a\x08\x0a\x06\x2a\x04\x32\x02\x0a\0");
    SEED(unsound, "\x3a\xff\xff\xff\xff\xff\xff\xff\xff\x01");
}

const struct target net_target = {"net", run, seeds};
