#include "dla.h"

#include <stdlib.h>

static void
destroy(void *object)
{
    struct module *module = object;

    if (module->source)
        module->source->destroy(module->source);
    free(module->tensors);
    loadable_free(&module->loadable);
    dlf_unref(module->device);
}

/* What the real diagnostics module gives is not public. Ours gives 64 bytes of zeros. */
static int
describe_diagnostics(struct module *plan)
{
    char reason[DLS_REASON_MAX];

    plan->is_diagnostic = true;
    plan->loadable.output_count = 1;
    plan->loadable.tensors = malloc(sizeof(*plan->loadable.tensors));
    if (plan->loadable.tensors &&
        loadable_parse_spec("diagnostics:int8:dla_linear:1x1x1x64", plan->loadable.tensors, reason))
        return 0;
    return dlf_no_memory(cudlaErrorOutOfResources);
}

static void
note_unused_options(const struct module *module, const struct dlf_options *options)
{
    const char *stray = source_stray_option(options->settings);

    if (stray)
        dlf_say(MSG_UNUSED_OPTION, "%s; name a source first, or drop the option", stray);
    if (options->match != DLF_MATCH_ORDER && !dlf_last_setting(options->settings, DLF_KEY_REPLAY))
        dlf_say(MSG_UNUSED_OPTION, "match= has no effect without replay=; drop the option");
    if (!module->source && !dla_engines()->callback && source_next_entry(options->settings))
        dlf_say(MSG_UNUSED_OPTION,
                "no for= names the loadable with the output \"%s\", so its outputs %s; if it was "
                "rebuilt, name the new file",
                module->loadable.tensors[module->loadable.input_count].name,
                options->echo ? "echo input 0" : "are zeros");
}

/* Gives up the lock, since opening a model loads libraries and can take seconds. */
static int
read_loadable(struct module *module, const uint8_t *bytes, size_t size)
{
    struct dlf_options options;
    char reason[DLS_REASON_MAX];

    if (!dlf_copy_options(&options, &dlf_state()->options))
        return dlf_no_memory(cudlaErrorOutOfResources);

    struct dlf_pause pause = dlf_pause();
    bool readable = loadable_read(bytes, size, &module->loadable, reason);
    bool described = readable && dla_describe_tensors(module);
    struct source_request request = {&module->loadable, module->tensors, bytes, size, &options};
    bool opened = described && source_open(&request, &module->source, reason);
    uint64_t hash = opened ? loadable_hash(bytes, size) : 0;

    dlf_resume(pause);
    if (opened) {
        note_unused_options(module, &options);
        dla_report_scales(module);
        if (module->source && module->source->caveat)
            dlf_say(MSG_FAKE, "%s", module->source->caveat);
        module->history = dla_history_of(hash, &module->loadable);
    }
    dlf_free_settings(options.settings);
    if (!readable || (described && !opened))
        return dlf_refuse(cudlaErrorUmd, readable ? MSG_BAD_OUTPUTS : MSG_BAD_LOADABLE, "%s",
                          reason);
    return module->history ? 0 : dlf_no_memory(cudlaErrorOutOfResources);
}

static struct device *
require_room(cudlaDevHandle handle, int *status)
{
    struct device *device = dla_require_device(handle, status);

    dla_require_healthy(device, status);
    if (!*status && device->has_loaded)
        *status = dlf_refuse(
            cudlaErrorUnsupportedOperation, MSG_LIMIT,
            "a handle loads one module in its lifetime, and this one has; create another handle");
    return *status ? NULL : device;
}

int
dla_ModuleLoadFromMemory(cudlaDevHandle handle, const uint8_t *bytes, size_t size,
                         cudlaModule *result, uint32_t flags)
{
    bool diagnostics = flags == CUDLA_MODULE_ENABLE_FAULT_DIAGNOSTICS;
    int status = 0;

    if (!require_room(handle, &status))
        return status;
    if (flags > CUDLA_MODULE_ENABLE_FAULT_DIAGNOSTICS || (diagnostics && (bytes || size)))
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the flags are %#" PRIx32
                          "; pass 0, or the diagnostics flag with a NULL loadable of size 0",
                          flags);
    /* An empty file often arrives as NULL, and the reader has the better words for it. */
    if (!result || (!bytes && size))
        return dla_null_argument();

    struct module *module = dlf_create(DLF_MODULE, sizeof(*module), destroy);

    if (!module)
        return dlf_no_memory(cudlaErrorOutOfResources);
    dlf_ref(module);
    status = diagnostics ? describe_diagnostics(module) : read_loadable(module, bytes, size);
    module->device = dlf_ref(require_room(handle, &status));
    if (module->device) {
        module->device->has_loaded = true;
        module->device->module = module;
        dla_describe_statistics(module);
        *result = module->object.handle;
    } else {
        dlf_close(module);
    }
    dlf_unref(module);
    return status;
}

/* The handles of the last few modules that went with their devices, which cuDLA tells apart. */
static cudlaModule orphans[64];
static size_t orphan_count;

void
dla_orphan_module(struct device *device)
{
    if (device->module)
        orphans[orphan_count++ % DLS_COUNT(orphans)] = device->module->object.handle;
    dlf_close(device->module);
    device->module = NULL;
}

static struct module *
require_module(cudlaModule handle, int *status)
{
    const struct module *module = dlf_lookup(handle, DLF_MODULE);

    for (size_t i = 0; handle && !module && !*status && i < DLS_COUNT(orphans); i++)
        if (orphans[i] == handle)
            *status =
                dlf_refuse(cudlaErrorInvalidDevice, MSG_DEAD_HANDLE,
                           "the device of module %p has been destroyed; unload first, then destroy",
                           (void *)handle);
    /* One without a device is still being loaded. */
    return dlf_require(module && !module->device ? NULL : handle, DLF_MODULE,
                       cudlaErrorInvalidModule, status);
}

int
dla_ModuleGetAttributes(cudlaModule handle, cudlaModuleAttributeType type,
                        cudlaModuleAttribute *attribute)
{
    int status = 0;
    const struct module *module = require_module(handle, &status);

    if (!module)
        return status;
    dla_require_healthy(module->device, &status);
    if (status || !attribute)
        return status ? status : dla_null_argument();

    const struct loadable *loadable = &module->loadable;
    const cudlaModuleTensorDescriptor *tensors;
    uint32_t count;

    if (type == CUDLA_NUM_INPUT_TENSORS || type == CUDLA_INPUT_TENSOR_DESCRIPTORS) {
        tensors = loadable->tensors;
        count = loadable->input_count;
    } else if (type == CUDLA_NUM_OUTPUT_TENSORS || type == CUDLA_OUTPUT_TENSOR_DESCRIPTORS) {
        tensors = loadable->tensors + loadable->input_count;
        count = loadable->output_count;
    } else if (type == CUDLA_NUM_OUTPUT_TASK_STATISTICS ||
               type == CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS) {
        tensors = &module->statistics;
        count = !module->is_diagnostic;
    } else {
        return dlf_refuse(cudlaErrorInvalidAttribute, MSG_BAD_ARGUMENT,
                          "there is no module attribute %d; pass a cudlaModuleAttributeType",
                          (int)type);
    }
    if (type == CUDLA_NUM_INPUT_TENSORS || type == CUDLA_NUM_OUTPUT_TENSORS ||
        type == CUDLA_NUM_OUTPUT_TASK_STATISTICS)
        attribute->numOutputTensors = count;
    else if (count && !attribute->outputTensorDesc)
        return dlf_refuse(
            cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
            "the attribute points nowhere; point it at room for %" PRIu32 " descriptors", count);
    else if (count)
        memcpy(attribute->outputTensorDesc, tensors, count * sizeof(*tensors));
    return cudlaSuccess;
}

int
dla_ModuleUnload(cudlaModule handle, uint32_t flags)
{
    int status = 0;
    struct module *module = require_module(handle, &status);

    if (!module)
        return status;
    if (flags)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the flags are %#" PRIx32 "; pass 0", flags);
    if (dlf_refuses_release(module, "this module"))
        return cudlaErrorUnsupportedOperation;
    status = dla_last_error(module->device);
    module->device->module = NULL;
    dlf_close(module);
    return status;
}
