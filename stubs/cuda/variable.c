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
    while (list_next(&context->storages)) {
        struct storage *storage = list_next(&context->storages);

        if (storage->owns_module)
            module_close(storage->module);
        else
            drop(storage);
    }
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
    if (variable->is_managed) {
        variable->managed = range;
        dlf_block_manage(range->block, DLF_ATTACHED_GLOBALLY);
    }
    /* Unlike an allocation, a variable starts as zeros. */
    dlf_fresh_undo(range->block);
    return dlf_range_start(range);
}

static void
write_first_value(struct storage *storage, size_t index)
{
    const struct module *module = storage->module;
    struct variable *variable = &module->variables[index];
    struct dlf_range *range = dlf_range_at(storage->addresses[index]);
    struct kernels_result result;

    if (variable->is_managed && variable->has_value)
        return;
    if (!module->code || index >= interpreter->variable_count(module->code)) {
        if (!variable->has_value)
            dlf_say_as(DLASHIM_LOG_NOTE, MSG_KERNEL,
                       "variable %s starts as zeros, since no PTX gives its first value; build "
                       "with `dlashim build` if it has another",
                       variable->name);
        variable->has_value = true;
        return;
    }
    variable->has_value =
        interpreter->initialize(module->code, index, storage->addresses,
                                dlf_block_view(range->block, dlf_range_start(range)), &result);
    if (variable->has_value)
        return;
    /* Only what uses the variable is refused. */
    memory_release(range);
    variable->managed = NULL;
    storage->addresses[index] = 0;
}

struct storage *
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
    for (size_t i = 0; i < module->variable_count && !*status; i++)
        write_first_value(storage, i);
    if (!*status)
        return storage;
    drop(storage);
    return NULL;
}

const struct dlf_range *
find_variable(struct module *module, struct context *context, const char *name, int *status)
{
    if (!*status)
        *status = module_check_gpu(module, name);

    const struct storage *storage = require_storage(module, context, status);

    for (size_t i = 0; storage && i < module->variable_count; i++) {
        if (strcmp(module->variables[i].name, name) != 0)
            continue;
        if (!storage->addresses[i])
            *status = dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_KERNEL,
                                 "the fake CUDA cannot work out the first value of variable %s; "
                                 "use cuda=real on a GPU",
                                 name);
        return dlf_range_at(storage->addresses[i]);
    }
    return NULL;
}
