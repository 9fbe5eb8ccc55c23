/* The memory of __device__, __constant__ and __managed__ variables. */
#include "module.h"

#include <stdlib.h>
#include <string.h>

static void
drop(struct storage *storage)
{
    const struct module *module = storage->module;

    for (size_t i = 0; i < module->variable_count; i++)
        if (storage->addresses[i] && !module->variables[i].is_managed)
            memory_release(dlf_range_at(storage->addresses[i]));
    list_remove(&storage->in_module);
    list_remove(&storage->in_context);
    free(storage);
}

void
storages_drop(struct context *context)
{
    while (list_next(&context->storages))
        drop(list_next(&context->storages));
}

void
release_variables(struct module *module)
{
    while (list_next(&module->storages))
        drop(list_next(&module->storages));
    for (size_t i = 0; i < module->variable_count; i++) {
        if (module->variables[i].managed)
            memory_release(module->variables[i].managed);
        module->variables[i].managed = NULL;
    }
}

static uint64_t
allocate(struct variable *variable, const struct context *context, int *status)
{
    if (variable->managed)
        return dlf_range_start(variable->managed);

    /* Even an empty variable needs an address of its own. */
    size_t size = variable->size ? variable->size : 1;
    struct dlf_range *range = variable->is_managed
                                  ? memory_allocate(NULL, size, DLF_MANAGED, status)
                                  : memory_allocate(context, size, DLF_DEVICE_MEMORY, status);

    if (!range)
        return 0;
    dlf_exempt(range);
    range->is_variable = true;
    range->is_constant = variable->is_constant;
    if (variable->is_managed)
        variable->managed = range;
    return dlf_range_start(range);
}

const struct storage *
require_storage(struct module *module, struct context *context, int *status)
{
    struct storage *storage = list_next(&module->storages);

    while (storage && storage->context != context)
        storage = list_next(&storage->in_module);
    if (*status || storage)
        return *status ? NULL : storage;
    storage = calloc(1, sizeof(*storage) + module->variable_count * sizeof(uint64_t));
    if (!storage) {
        *status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        return NULL;
    }
    storage->module = module;
    storage->context = context;
    list_add(&module->storages, &storage->in_module, storage);
    list_add(&context->storages, &storage->in_context, storage);
    for (size_t i = 0; i < module->variable_count && !*status; i++)
        storage->addresses[i] = allocate(&module->variables[i], context, status);
    if (!*status)
        return storage;
    drop(storage);
    return NULL;
}

const struct dlf_range *
find_variable(struct module *module, struct context *context, const char *name, int *status)
{
    const struct storage *storage = require_storage(module, context, status);

    for (size_t i = 0; storage && i < module->variable_count; i++)
        if (strcmp(module->variables[i].name, name) == 0)
            return dlf_range_at(storage->addresses[i]);
    return NULL;
}
