/* What the optional module exports. Only the same release of dlashim may call it. */
#pragma once

#include "onnx.h"

#define ONNX_MODULE_ENTRY "dlashim_onnx_module"

struct onnx_module {
    const char *version; /* stays first in every release */
    struct onnx_model *(*open)(const struct onnx_request *request, char reason[DLS_REASON_MAX]);
    bool (*run)(struct onnx_model *model, const struct onnx_value *inputs,
                struct onnx_value *outputs, size_t output_count, char reason[DLS_REASON_MAX]);
    void (*close)(struct onnx_model *model);
};

typedef const struct onnx_module *(*onnx_module_entry)(void);
