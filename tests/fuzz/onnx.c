/* The reader of an ONNX model's graph. It refuses nothing, so "sound" means that it found a step.
 */
#include <float.h>

#include "formats/onnx/graph.h"
#include "target.h"

static bool
run(const uint8_t *bytes, size_t size)
{
    struct onnx_graph *graph = onnx_graph_read(bytes, size);

    REQUIRE(graph);

    float input = onnx_graph_step(graph, "x", true), output = onnx_graph_step(graph, "y", false);
    bool halves = onnx_graph_quantises_halves(graph);

    REQUIRE(input >= 0 && input <= FLT_MAX && output >= 0 && output <= FLT_MAX);
    for (size_t i = 0; i < onnx_graph_end_count(graph); i++)
        REQUIRE(onnx_graph_end_scale(graph, i) >= 0 && onnx_graph_end_name(graph, i).size <= size);
    onnx_graph_free(graph);
    return halves || input == 0.25F;
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    /* y = DequantizeLinear(x, s) with a float of 0.25, and y = QuantizeLinear(x, s) with an FP16.
     */
    SEED(sound, "\x3a\x2a\x0a\x1b\x0a\1x\x0a\1s\x12\1y\x22\x10"
                "DequantizeLinear\x2a\x0b\x10\1\x42\1s\x4a\4\0\0\x80\x3e");
    SEED(sound, "\x3a\x26\x0a\x19\x0a\1x\x0a\1s\x12\1y\x22\x0e"
                "QuantizeLinear\x2a\x09\x10\x0a\x42\1s\x2a\2\x80\x68");
    SEED(unsound, "\x3a\x08\x0a\x06\x2a\x04\x32\x02\x0a\0");
    SEED(unsound, "\x3a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01");
}

const struct target onnx_target = {"onnx", run, seeds};
