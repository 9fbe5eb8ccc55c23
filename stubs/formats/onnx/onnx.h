/*
 * Runs an ONNX model. The first onnx_open() loads the optional module, which loads ONNX Runtime.
 * A `reason` says what happened and what to do. One thread at a time may use a model.
 */
#pragma once

#include "base/platform.h"
#include "layout/match.h"

/* ONNX Runtime reports to its maker as soon as it starts, unless this is set to 1. */
#define ONNX_NO_TELEMETRY_VARIABLE "ORT_DISABLE_TELEMETRY"

#define ONNX_MAX_SIZE ((size_t)INT32_MAX - 1) /* of a model's file: that of Protocol Buffers */
#define ONNX_MAX_RANK 8
#define ONNX_SYMBOLIC DLS_OPEN_DIM

/* ONNX's own numbers, of which there are more. 0 is for what is not a tensor. */
enum {
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT8 = 3,
    ONNX_INT32 = 6,
    ONNX_INT64 = 7,
    ONNX_BOOL = 9,
    ONNX_FLOAT16 = 10
};

struct onnx_shape {
    size_t rank;                 /* 0 also if the model does not say; may exceed ONNX_MAX_RANK */
    int64_t dims[ONNX_MAX_RANK]; /* the first of them; each a size, or ONNX_SYMBOLIC */
};

struct onnx_tensor {
    const char *name; /* the model owns it */
    int type;
    struct onnx_shape shape;
    float step; /* of an 8-bit tensor: see onnx_graph_step() */
};

struct onnx_model {
    size_t input_count, output_count;
    const struct onnx_tensor *inputs, *outputs; /* the outputs follow the inputs in one array */
    const struct onnx_module *module;
};

/* Borrowed for the call. */
struct onnx_request {
    const char *path;
    const char *runtime; /* ONNX Runtime's library, or NULL to search for it */
    unsigned threads;    /* 0 leaves it to choose */
    /* If these are given, they are the model, which can then be described but not run. */
    const void *bytes;
    size_t size;
};

/* Dense elements of the tensor's own type, which must be one that a DLA has too. */
struct onnx_value {
    const struct onnx_tensor *tensor; /* one of the model's */
    struct onnx_shape shape;          /* with nothing symbolic */
    void *data;
};

/* NULL on failure. */
struct onnx_model *onnx_open(const struct onnx_request *request, char reason[DLS_REASON_MAX]);
/* Takes NULL. */
void onnx_close(struct onnx_model *model);

/*
 * `inputs` has a value for each of the model's inputs, in any order. The caller sets the `tensor`
 * of each output that it wants, and gets its shape and data. The model owns that data until it is
 * next run or closed.
 */
bool onnx_run(struct onnx_model *model, const struct onnx_value *inputs, struct onnx_value *outputs,
              size_t output_count, char reason[DLS_REASON_MAX]);

/* ---- These need no module. ---- */

#define ONNX_SHAPE_TEXT_MAX 176

#define ONNX_DLA_TYPES "float32, float16, int8 or uint8"

/* cuDLA's code for one of those types, and CUDLA_DATA_TYPE_UNKNOWN for any other. */
static inline uint8_t
onnx_dla_type(int type)
{
    switch (type) {
    case ONNX_FLOAT:
        return CUDLA_DATA_TYPE_FLOAT;
    case ONNX_FLOAT16:
        return CUDLA_DATA_TYPE_HALF;
    case ONNX_INT8:
        return CUDLA_DATA_TYPE_INT8;
    case ONNX_UINT8:
        return CUDLA_DATA_TYPE_UINT8;
    default:
        return CUDLA_DATA_TYPE_UNKNOWN;
    }
}

/* As dls_match_shape(), but a shape that the model leaves unsaid takes the tensor's. */
bool onnx_match_shape(struct onnx_shape *shape, cudlaModuleTensorDescriptor *tensor);
/* Such as "float16". */
const char *onnx_type_name(int type);
/* Such as "?x3x224x224". Returns `text`. */
const char *onnx_shape_text(const struct onnx_shape *shape, char text[ONNX_SHAPE_TEXT_MAX]);
