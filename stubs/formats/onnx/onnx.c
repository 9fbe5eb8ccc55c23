#include "onnx.h"

#include <inttypes.h>
#include <string.h>

#include "base/config.h"
#include "base/search.h"
#include "base/text.h"
#include "module.h"

static dlashim_fate
accept_module(struct dls_search *search, void *library, const char **reason)
{
    onnx_module_entry entry = (onnx_module_entry)dls_library_symbol(library, ONNX_MODULE_ENTRY);

    if (!entry || strcmp(entry()->version, DLS_VERSION) != 0) {
        *reason = "it is not that of dlashim " DLS_VERSION;
        return DLASHIM_FATE_UNUSABLE;
    }
    *(const struct onnx_module **)search->data = entry();
    return DLASHIM_FATE_CHOSEN;
}

/* The module stays loaded for good. */
static const struct onnx_module *
load_module(char reason[DLS_REASON_MAX])
{
    /* From the fake and from the command when installed, then likewise in a build tree. */
    static const char *const folders[] = {"", ("/" DLS_FAKES_FROM_BINDIR), "/formats/onnx",
                                          "/../stubs/formats/onnx"};
    const struct onnx_module *module = NULL;
    struct dls_search search;
    char own[DLS_PATH_MAX], folder[DLS_PATH_MAX], why[DLS_REASON_MAX];
    bool placed = dls_own_folder(own);

    dls_search_init(&search, DLS_ONNX_MODULE_NAME, accept_module, (void *)&module);
    for (size_t i = 0; placed && !module && i < DLS_COUNT(folders); i++)
        if (dls_format(folder, sizeof(folder), "%s%s", own, folders[i]))
            dls_search_folder(&search, folder, "dlashim's own folders");
    if (!module) {
        dls_search_explain(&search, why);
        dls_because(reason, "dlashim's ONNX module cannot be loaded: %s; install dlashim again",
                    why);
    }
    search.library = NULL;
    dls_search_discard(&search);
    return module;
}

struct onnx_model *
onnx_open(const struct onnx_request *request, char reason[DLS_REASON_MAX])
{
    const struct onnx_module *module = load_module(reason);

    return module ? module->open(request, reason) : NULL;
}

void
onnx_close(struct onnx_model *model)
{
    if (model)
        model->module->close(model);
}

bool
onnx_run(struct onnx_model *model, const struct onnx_value *inputs, struct onnx_value *outputs,
         size_t output_count, char reason[DLS_REASON_MAX])
{
    return model->module->run(model, inputs, outputs, output_count, reason);
}

bool
onnx_match_shape(struct onnx_shape *shape, cudlaModuleTensorDescriptor *tensor)
{
    if (dls_match_shape(shape->dims, shape->rank, tensor))
        return true;
    if (shape->rank > 0)
        return false;
    *shape = (struct onnx_shape){DLS_RANK, {tensor->n, tensor->c, tensor->h, tensor->w}};
    return true;
}

const char *
onnx_type_name(int type)
{
    static const char *const names[] = {
        "non-tensor", "float32", "uint8",     "int8",       "uint16",   "int16",
        "int32",      "int64",   "string",    "bool",       "float16",  "float64",
        "uint32",     "uint64",  "complex64", "complex128", "bfloat16",
    };

    return (size_t)type < DLS_COUNT(names) ? names[type] : "unknown";
}

const char *
onnx_shape_text(const struct onnx_shape *shape, char text[ONNX_SHAPE_TEXT_MAX])
{
    dls_format(text, ONNX_SHAPE_TEXT_MAX, "%s", shape->rank ? "" : "scalar or shapeless");
    for (size_t i = 0; i < shape->rank && i < ONNX_MAX_RANK; i++) {
        if (shape->dims[i] == ONNX_SYMBOLIC)
            dls_append(text, ONNX_SHAPE_TEXT_MAX, "%s?", i ? "x" : "");
        else
            dls_append(text, ONNX_SHAPE_TEXT_MAX, "%s%" PRId64, i ? "x" : "", shape->dims[i]);
    }
    if (shape->rank > ONNX_MAX_RANK)
        dls_append(text, ONNX_SHAPE_TEXT_MAX, "x...");
    return text;
}
