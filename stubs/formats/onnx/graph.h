/*
 * What ONNX Runtime's API does not tell of a model: how it quantises. A damaged file reads as far
 * as it is whole, since ONNX Runtime itself is the judge of that.
 */
#pragma once

#include "protobuf.h"

struct onnx_graph;

/* Borrows the file's bytes for the graph's life. NULL if out of memory. */
struct onnx_graph *onnx_graph_read(const void *bytes, size_t size);
/* Takes NULL. */
void onnx_graph_free(struct onnx_graph *graph);

/* Whether a QuantizeLinear node with one scale, or one for each channel, may be given FP16. */
bool onnx_graph_quantises_halves(const struct onnx_graph *graph);

/*
 * The real value of 1 in an 8-bit input or output. That is the scale of the DequantizeLinear node
 * which reads it or the QuantizeLinear node which writes it, and 1 if there is no such node. It is
 * 0 if that node's scale is not one constant number.
 */
float onnx_graph_step(const struct onnx_graph *graph, const char *name, bool is_input);

/* The main graph's inputs and outputs are its ends. A name is borrowed from the file. */
size_t onnx_graph_end_count(const struct onnx_graph *graph);
struct pb_bytes onnx_graph_end_name(const struct onnx_graph *graph, size_t index);
/* The scale that a Q/DQ node gives to an end, or 0 if it has none that a DLA could use. */
float onnx_graph_end_scale(const struct onnx_graph *graph, size_t index);
