/*
 * What the options of `synth` and `check` make of a model's inputs and outputs. Each tensor gets a
 * plan, which the options then change: its type and format, its place in the order, or whether it
 * is left out.
 */
#pragma once

#include "command.h"
#include "formats/loadable.h"
#include "formats/onnx/onnx.h"

enum side {
    SIDE_INPUTS,
    SIDE_OUTPUTS,
    SIDE_COUNT
};

extern const char *const side_names[SIDE_COUNT];

/* Both commands' tables start with these, in this order. */
enum {
    PLAN_INPUT,
    PLAN_OUTPUT,
    PLAN_INPUT_FORMAT,
    PLAN_OUTPUT_FORMAT,
    PLAN_ORDER,
    PLAN_OMIT,
    PLAN_BATCH,
    PLAN_ONNXRUNTIME,
    PLAN_OPTIONS
};

#define PLAN_OPTION_TABLE                                                                          \
    [PLAN_INPUT] = {"input", "SPEC", "Tensors\nAn input (may repeat)"},                            \
    [PLAN_OUTPUT] = {"output", "SPEC", "An output (may repeat)"},                                  \
    [PLAN_INPUT_FORMAT] = {"input-format", "FORMATS",                                              \
                           "The formats of a model's inputs (default dla_linear)"},                \
    [PLAN_OUTPUT_FORMAT] = {"output-format", "FORMATS",                                            \
                            "The formats of its outputs (default dla_linear)"},                    \
    [PLAN_ORDER] = {"order", "NAME,...", "Put these inputs or outputs first, in this order"},      \
    [PLAN_OMIT] = {"omit", "NAME,...", "Leave these outputs out"},                                 \
    [PLAN_BATCH] = {"batch", "N", "The batch size, if the model leaves it open (default 1)"},      \
    [PLAN_ONNXRUNTIME] = {"onnxruntime", "FILE", "The ONNX Runtime library to use"}

struct plan {
    const struct onnx_tensor *tensor; /* borrowed from the model */
    enum side side;
    struct onnx_shape shape;        /* the model's, as far as it is settled */
    char format[LOADABLE_SPEC_MAX]; /* TYPE:FORMAT; empty until it is chosen */
    const char *given_shape;        /* NxCxHxW, borrowed from a SPEC; or NULL */
    size_t place;                   /* lower ones come first */
    bool omitted;
};

struct plans {
    struct plan *of; /* owned; the inputs, then the outputs */
    size_t inputs, count;
};

/*
 * `tensors` has the inputs first, and must outlive the plans. The caller frees `plans->of` either
 * way. These report a failure.
 */
bool plans_read(struct plans *plans, const struct arguments *arguments,
                const struct onnx_tensor *tensors, size_t inputs, size_t count);
/* Puts the plans in their order, drops those that are left out, and gives the rest their formats.
 */
bool plans_settle(struct plans *plans, const struct arguments *arguments);
/* Writes the tensor's SPEC. Its shape must have been given, or have at most four dimensions. */
void plan_spell(const struct plan *plan, char spec[LOADABLE_SPEC_MAX]);
