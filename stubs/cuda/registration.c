/*
 * The kernels and variables that nvcc's generated code registers, by their addresses in the host.
 * That happens before main(), when the program has yet to choose the fakes' options. So registering
 * only takes notes, and a module is opened when something in it is first used.
 */
#include "module.h"

#include <stdlib.h>

/* The runtime's statuses, which the driver has no names for. */
#define INVALID_SYMBOL 13
#define INVALID_DEVICE_FUNCTION 98

static struct dls_map symbols; /* a host address -> its symbol, borrowed from the module */

/* Takes the lock, without reading the options as dlf_begin() would. */
static int
begin_early(void)
{
    while (!dlf_try_begin())
        continue;
    return 0;
}

DLS_EXPORT struct dlf_binary *
dlf_cuda_add_binary(const void *image)
{
    DLF_SCOPE int scope = begin_early();
    struct module *module = module_new(image, 0);

    if (module)
        dlf_exempt(module);
    return (struct dlf_binary *)module;
}

/* For symbols that come with no binary, as in a program that nvcc did not compile. */
static struct module *
empty_module(void)
{
    static struct module *empty;

    if (!empty)
        empty = (struct module *)dlf_cuda_add_binary(NULL);
    return empty;
}

/* Short of memory it is left out, and using it fails later. */
DLS_EXPORT void
dlf_cuda_add_symbol(struct dlf_binary *binary, enum dlf_symbol_kind kind, const void *host_address,
                    const char *name, size_t size)
{
    DLF_SCOPE int scope = begin_early();
    struct module *module = binary ? (struct module *)binary : empty_module();
    struct symbol *symbol = module && dls_map_reserve(&symbols) ? malloc(sizeof(*symbol)) : NULL;

    if (!symbol)
        return;
    *symbol = (struct symbol){
        .module = module, .kind = kind, .host_address = host_address, .name = name, .size = size};
    list_add(&module->symbols, &symbol->in_module, symbol);
    /* Each file that uses a template's kernel registers it at one address. The first will do. */
    if (!dls_map_get(&symbols, (uintptr_t)host_address))
        dls_map_put(&symbols, (uintptr_t)host_address, symbol);
}

DLS_EXPORT void
dlf_cuda_remove_binary(struct dlf_binary *binary)
{
    struct module *module = (struct module *)binary;

    if (!module || !dlf_try_begin())
        return;
    for (struct symbol *next, *symbol = list_next(&module->symbols); symbol; symbol = next) {
        next = list_next(&symbol->in_module);
        if (dls_map_get(&symbols, (uintptr_t)symbol->host_address) == symbol)
            dls_map_remove(&symbols, (uintptr_t)symbol->host_address);
        list_remove(&symbol->in_module);
        free(symbol);
    }
    module_close(module);
    dlf_end(NULL);
}

DLS_EXPORT int
dlf_cuda_find_kernel(CUfunction *function, const void *kernel)
{
    int status = 0;

    if (dlf_lookup(kernel, DLF_CUDA_FUNCTION)) {
        *function = (CUfunction)(uintptr_t)kernel;
        return 0;
    }

    enum dlf_kernels policy = dlf_state()->options.kernels;

    /* Any function can stand for a kernel that is not to run. */
    if (kernel && (policy == DLF_KERNELS_SKIP || policy == DLF_KERNELS_FAIL) &&
        !dls_map_get(&symbols, (uintptr_t)kernel))
        dlf_cuda_add_symbol(NULL, DLF_SYMBOL_KERNEL, kernel, "(unnamed)", 0);

    struct symbol *symbol = dls_map_get(&symbols, (uintptr_t)kernel);

    if (!symbol || symbol->kind != DLF_SYMBOL_KERNEL)
        return dlf_refuse(INVALID_DEVICE_FUNCTION, MSG_KERNEL,
                          "%p is not a kernel that nvcc compiled; pass a __global__ function",
                          kernel);
    if (!symbol->function)
        symbol->function = function_new(symbol->module, symbol->name, &status);
    if (symbol->function)
        *function = symbol->function->object.handle;
    return status;
}

static const struct dlf_range *
require_variable(const struct symbol *symbol, int *status)
{
    if (!*status)
        *status = module_open(symbol->module);

    struct context *context = require_healthy_context(status);
    const struct dlf_range *range = find_variable(symbol->module, context, symbol->name, status);

    if (!range && !*status)
        *status = dlf_refuse(INVALID_SYMBOL, MSG_KERNEL,
                             "the device code has no variable %s; define it, and if that is in "
                             "another file, compile with -rdc=true",
                             symbol->name);
    return range;
}

/* A managed variable's address in the host is that of its memory, once it has any. */
static const struct dlf_range *
managed_variable_at(const void *address)
{
    const struct dlf_range *range = memory_at((uintptr_t)address);

    if (!range || !range->is_variable || range->type != DLF_MANAGED)
        return NULL;
    return dlf_range_start(range) == (uintptr_t)address ? range : NULL;
}

DLS_EXPORT int
dlf_cuda_find_variable(CUdeviceptr *memory, size_t *size, const void *host_address)
{
    DLF_SCOPE int status = driver_begin(__func__, memory && size);
    const struct symbol *symbol = dls_map_get(&symbols, (uintptr_t)host_address);
    const struct dlf_range *range = managed_variable_at(host_address);

    if (status || !memory || !size)
        return status;
    if (symbol && symbol->kind != DLF_SYMBOL_KERNEL)
        range = require_variable(symbol, &status);
    else if (!range)
        return dlf_refuse(INVALID_SYMBOL, MSG_UNKNOWN_POINTER,
                          "%p is not a __device__, __constant__ or __managed__ variable; pass the "
                          "variable itself, and neither its name nor its address on the device",
                          host_address);
    if (range) {
        *memory = dlf_range_start(range);
        *size = range->block->size;
    }
    return status;
}

DLS_EXPORT int
dlf_cuda_set_managed_pointers(struct dlf_binary *binary)
{
    const struct module *module = (struct module *)binary;
    int status = 0;

    for (const struct symbol *symbol = module ? list_next(&module->symbols) : NULL;
         symbol && !status; symbol = list_next(&symbol->in_module)) {
        const struct dlf_range *range =
            symbol->kind == DLF_SYMBOL_MANAGED ? require_variable(symbol, &status) : NULL;

        if (range)
            *(void **)(uintptr_t)symbol->host_address = range->block->bytes;
    }
    return status;
}
