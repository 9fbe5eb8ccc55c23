/* The table that the module exports, and the functions in it that need no file of their own. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/float_state.h"
#include "container.h"
#include "cubin.h"
#include "kernels_config.h"
#include "libraries.h"
#include "machine.h"

#ifdef KERNELS_WITH_AVX2
#include "base/x86_64.h"
#endif

static const struct handlers *
choose_handlers(unsigned flags)
{
#ifdef KERNELS_WITH_AVX2
    if (!(flags & KERNELS_BASELINE) && dls_has_avx2())
        return &handlers_avx2;
#endif
    (void)flags;
    return &handlers_baseline;
}

static void
module_close(struct kernels_module *module)
{
    if (!module)
        return;
    for (uint32_t i = 0; i < module->unit_count; i++) {
        free(module->units[i].text);
        dls_map_clear(&module->units[i].files);
    }
    dls_map_clear(&module->names);
    arena_free(&module->arena);
    free(module);
}

/* Decoding a MiB takes about 15 ms, so a larger module's faults wait for their kernel's first use.
 */
static bool
is_small(const struct kernels_module *module)
{
    return module->unit_count == 1 && strlen(module->units[0].text) <= (size_t)1 << 20;
}

/* A function that is sound, but that the interpreter cannot run, is refused only at a launch. */
static bool
decode_all(struct kernels_module *module, struct kernels_result *result)
{
    struct dls_float_state callers = dls_float_state_reset();

    for (uint32_t i = 0; i < module->function_count && result->status != KERNELS_BAD_IMAGE; i++) {
        result_clear(result);
        function_prepare(module, module->functions[i], result);
    }
    dls_float_state_restore(&callers);
    if (result->status == KERNELS_BAD_IMAGE)
        return false;
    result_clear(result);
    return true;
}

static struct kernels_module *
module_open(const void *image, size_t size, uint32_t gpu, unsigned flags,
            struct kernels_result *result)
{
    struct kernels_module *module = calloc(1, sizeof(*module));

    result_clear(result);
    if (!module) {
        result_no_memory(result);
        return NULL;
    }
    dls_mutex_init(&module->lock);
    module->handlers = choose_handlers(flags);
    module->gpu = gpu;

    struct container_contents contents = {0};
    bool is_sound = container_unpack(module, image, size, &contents, result);

    for (uint32_t i = 0; is_sound && i < module->unit_count; i++)
        is_sound = index_unit(module, &module->units[i], result);
    if (is_sound && contents.is_bare_ptx && is_small(module))
        is_sound = decode_all(module, result);
    if (is_sound && contents.cubin)
        cubin_count_registers(module, contents.cubin, contents.cubin_size);
    free(contents.cubin);
    if (is_sound)
        return module;
    module_close(module);
    return NULL;
}

static size_t
variable_count(const struct kernels_module *module)
{
    return module->variable_count;
}

static const struct kernels_variable *
variable_at(const struct kernels_module *module, size_t index)
{
    assert(index < module->variable_count);
    return &module->variables[index]->facts;
}

static bool
variable_find(const struct kernels_module *module, const char *name, size_t *index)
{
    const struct symbol *symbol = symbol_find(module, NULL, slice_of(name));

    if (!symbol || !symbol->variable || symbol->variable->space == SPACE_SHARED ||
        symbol->variable->is_texture)
        return false;
    *index = symbol->variable->index;
    return true;
}

static size_t
kernel_count(const struct kernels_module *module)
{
    return module->kernel_count;
}

static struct kernels_kernel *
kernel_at(const struct kernels_module *module, size_t index)
{
    assert(index < module->kernel_count);
    return module->kernels[index];
}

static struct kernels_kernel *
kernel_find(const struct kernels_module *module, const char *name)
{
    const struct symbol *symbol = symbol_find(module, NULL, slice_of(name));

    return symbol && symbol->function ? symbol->function->kernel : NULL;
}

static const char *
kernel_name(const struct kernels_kernel *kernel)
{
    return kernel->function->name;
}

static void
call_begin(struct dls_float_state *callers, struct kernels_result *result)
{
    result_clear(result);
    *callers = dls_float_state_reset();
}

static void
name_if_failed(const struct kernels_kernel *kernel, struct kernels_result *result)
{
    if (result->status != KERNELS_OK)
        demangle_name(kernel_name(kernel), result->kernel, sizeof(result->kernel));
}

static bool
call_end(const struct dls_float_state *callers, const struct kernels_kernel *kernel,
         struct kernels_result *result)
{
    dls_float_state_restore(callers);
    name_if_failed(kernel, result);
    return result->status == KERNELS_OK;
}

static bool
describe(struct kernels_kernel *kernel, struct kernels_attributes *attributes,
         struct kernels_result *result)
{
    struct dls_float_state callers;

    call_begin(&callers, result);
    kernel_describe(kernel, attributes, result);
    return call_end(&callers, kernel, result);
}

static bool
check(struct kernels_kernel *kernel, const struct kernels_launch *launch,
      struct kernels_result *result)
{
    struct dls_float_state callers;

    call_begin(&callers, result);
    launch_check(kernel, launch, result);
    return call_end(&callers, kernel, result);
}

static bool
run(struct kernels_kernel *kernel, const struct kernels_launch *launch,
    struct kernels_result *result)
{
    struct dls_float_state callers;

    call_begin(&callers, result);
    launch_run(kernel, launch, result);
    if (launch->stray_read)
        name_if_failed(kernel, launch->stray_read);
    return call_end(&callers, kernel, result);
}

DLS_EXPORT const struct kernels_api *
dlashim_kernels_module(void)
{
    static const struct kernels_api api = {
        .version = DLS_VERSION,
        .open = module_open,
        .close = module_close,
        .variable_count = variable_count,
        .variable = variable_at,
        .find_variable = variable_find,
        .initialize = variable_initialize,
        .kernel_count = kernel_count,
        .kernel = kernel_at,
        .find_kernel = kernel_find,
        .kernel_name = kernel_name,
        .describe = describe,
        .check = check,
        .launch = run,
        .runs = footprint_runs,
        .source = footprint_source,
        .free_footprint = footprint_free,
        .demangle = demangle_name,
        .explain = result_explain,
    };

    return &api;
}
