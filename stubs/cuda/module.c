/* Opening modules, and preparing their kernels. Each is done once, at the first need. */
#include "module.h"

#include "core/room.h"

#include <stdlib.h>
#include <string.h>

static void
destroy_module(void *object)
{
    struct module *module = object;

    if (module->code)
        interpreter->close(module->code);
    free(module->refusal);
    free(module->variables);
}

struct module *
module_new(const void *image, size_t image_size)
{
    struct module *module = dlf_create(DLF_CUDA_MODULE, sizeof(*module), destroy_module);

    if (module) {
        module->image = image;
        module->image_size = image_size;
    }
    return module;
}

struct reading {
    const struct module *module;
    struct kernels_result *result;
    struct kernels_module *code;
};

/* Gives up the lock. It may search for libraries, which takes much of the stack. */
static void
read_image(void *data)
{
    struct reading *reading = data;
    const struct module *module = reading->module;

    if (!load_interpreter(reading->result))
        return;

    uint32_t gpu = (uint32_t)dlf_state()->options.profile->capability;
    struct dlf_pause pause = dlf_pause();

    reading->code = interpreter->open(module->image, module->image_size, gpu, 0, reading->result);
    dlf_resume(pause);
}

/* Gives up the lock. */
static struct kernels_module *
read_code(const struct module *module, struct kernels_result *result)
{
    struct reading reading = {.module = module, .result = result};

    if (!module->image) {
        *result = (struct kernels_result){.status = KERNELS_NO_PTX,
                                          .reason = "it came with no device code",
                                          .cure = "compile it with nvcc, or set kernels=skip"};
        return NULL;
    }
    dlf_call_with_room(read_image, &reading);
    return reading.code;
}

static bool
list_variables(struct module *module, const struct kernels_module *code)
{
    size_t in_code = code ? interpreter->variable_count(code) : 0, room = in_code + 1, index;

    for (const struct list *link = &module->symbols; list_next(link); link = link->next)
        room++;
    module->variables = calloc(room, sizeof(*module->variables));
    if (!module->variables)
        return false;
    for (size_t i = 0; i < in_code; i++) {
        const struct kernels_variable *each = interpreter->variable(code, i);

        module->variables[module->variable_count++] =
            (struct variable){.name = each->name,
                              .size = each->size,
                              .is_constant = each->is_constant,
                              .is_managed = each->is_managed};
    }
    for (const struct symbol *symbol = list_next(&module->symbols); symbol;
         symbol = list_next(&symbol->in_module)) {
        if (symbol->kind == DLF_SYMBOL_KERNEL ||
            (code && interpreter->find_variable(code, symbol->name, &index)))
            continue;
        module->variables[module->variable_count++] =
            (struct variable){.name = symbol->name,
                              .size = symbol->size,
                              .is_constant = symbol->kind == DLF_SYMBOL_CONSTANT,
                              .is_managed = symbol->kind == DLF_SYMBOL_MANAGED};
    }
    return true;
}

int
module_open(struct module *module)
{
    if (module->is_open)
        return 0;

    struct kernels_result *result = malloc(sizeof(*result));

    if (!result)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);

    struct kernels_module *code = read_code(module, result);

    /* Another thread may have opened it meanwhile. */
    if (module->is_open || result->status == KERNELS_NO_MEMORY || !list_variables(module, code)) {
        if (code)
            interpreter->close(code);
        free(result);
        return module->is_open ? 0 : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    }
    module->is_open = true;
    module->code = code;
    if (code)
        free(result);
    else
        module->refusal = result;
    return 0;
}

int
module_check_gpu(const struct module *module, const char *name)
{
    if (module->code || module->refusal->status != KERNELS_OTHER_GPU)
        return 0;
    return dlf_refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, MSG_KERNEL, "%s cannot be loaded: %s; %s", name,
                      module->refusal->reason, module->refusal->cure);
}

void
module_close(struct module *module)
{
    while (list_next(&module->functions)) {
        struct function *function = list_next(&module->functions);

        list_remove(&function->in_module);
        dlf_close(function);
    }
    release_variables(module);
    dlf_close(module);
}

static void
destroy_function(void *object)
{
    struct function *function = object;

    free(function->title);
    free(function->refusal);
    dls_map_clear(&function->launch_counts);
    dls_map_clear(&function->findings);
    dlf_unref(function->module);
}

struct function *
function_new(struct module *module, const char *name, int *status)
{
    size_t size = strlen(name) + 1;
    struct function *function =
        dlf_create(DLF_CUDA_FUNCTION, sizeof(*function) + size, destroy_function);

    if (!function) {
        *status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        return NULL;
    }
    dlf_exempt(function);
    function->module = dlf_ref(module);
    memcpy(function->name, name, size);
    list_add(&module->functions, &function->in_module, function);
    return function;
}

/* What the interpreter makes of a kernel. */
struct description {
    const struct function *function;
    const struct kernels_api *api; /* NULL if there is no interpreter */
    struct kernels_kernel *kernel; /* NULL if it cannot run */
    struct kernels_attributes attributes;
    struct kernels_result result;
    char title[sizeof(((struct kernels_result *)0)->kernel)];
};

/* Called without the lock: decoding takes time, and demangling loads a library. */
static void
describe(void *data)
{
    struct description *found = data;
    const struct function *function = found->function;
    const struct kernels_api *api = found->api;
    const struct module *module = function->module;

    if (api)
        api->demangle(function->name, found->title, sizeof(found->title));
    else
        dls_format(found->title, sizeof(found->title), "%s", function->name);
    if (!api || !module->code) {
        found->result = *module->refusal;
        return;
    }
    found->kernel = api->find_kernel(module->code, function->name);
    if (!found->kernel)
        found->result = (struct kernels_result){.status = KERNELS_NO_PTX,
                                                .reason = "its file was built without PTX",
                                                .cure = "build every file with `dlashim build`"};
    else if (!api->describe(found->kernel, &found->attributes, &found->result))
        found->kernel = NULL;
}

static int
keep_description(struct function *function, const struct description *found)
{
    const struct kernels_result *result = &found->result;
    char refusal[DLS_MESSAGE_MAX] = "";

    if (!found->kernel)
        dls_format(refusal, sizeof(refusal), "%s%s%s", result->reason, *result->cure ? "; " : "",
                   result->cure);
    free(function->title);
    free(function->refusal);
    function->title = dls_copy_text(found->title);
    function->refusal = dls_copy_text(refusal);
    if (!function->title || !function->refusal || result->status == KERNELS_NO_MEMORY)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    function->kernel = found->kernel;
    function->attributes = found->attributes;
    if (!found->kernel) {
        function->attributes.max_threads = KERNELS_THREADS_MAX;
        function->attributes.shared_size = 0;
    }
    function->most_dynamic_shared =
        device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK) -
        (int)function->attributes.shared_size;
    function->carveout = -1;
    function->is_prepared = true;
    return 0;
}

/* Gives up the lock. */
static int
prepare(struct function *function)
{
    struct description found = {.function = function};
    int status = module_open(function->module);

    if (status)
        return status;

    found.api = interpreter;

    struct dlf_pause pause = dlf_pause();

    dlf_call_with_room(describe, &found);
    dlf_resume(pause);
    status = module_check_gpu(function->module, found.title);
    if (status)
        return status;
    return function->is_prepared ? 0 : keep_description(function, &found);
}

struct function *
require_function(CUfunction handle, int *status)
{
    struct function *function =
        dlf_require(handle, DLF_CUDA_FUNCTION, CUDA_ERROR_INVALID_HANDLE, status);

    if (!function || function->is_prepared)
        return function;
    dlf_ref(function);
    *status = prepare(function);
    dlf_unref(function);
    return dlf_require(handle, DLF_CUDA_FUNCTION, CUDA_ERROR_INVALID_HANDLE, status);
}
