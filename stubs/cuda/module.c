/* Modules and their kernels. */
#include "module.h"

#include <stdlib.h>
#include <string.h>

static void
destroy_module(void *object)
{
    free(((struct module *)object)->variables);
}

struct module *
module_new(const void *image)
{
    struct module *module = dlf_create(DLF_CUDA_MODULE, sizeof(*module), destroy_module);

    if (module)
        module->image = image;
    return module;
}

int
module_open(struct module *module)
{
    size_t count = 0;

    if (module->is_open)
        return 0;
    for (const struct list *link = &module->symbols; list_next(link); link = link->next)
        count++;
    module->variables = calloc(count + 1, sizeof(*module->variables));
    if (!module->variables)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    for (const struct symbol *symbol = list_next(&module->symbols); symbol;
         symbol = list_next(&symbol->in_module))
        if (symbol->kind != DLF_SYMBOL_KERNEL)
            module->variables[module->variable_count++] =
                (struct variable){.name = symbol->name,
                                  .size = symbol->size,
                                  .is_constant = symbol->kind == DLF_SYMBOL_CONSTANT,
                                  .is_managed = symbol->kind == DLF_SYMBOL_MANAGED};
    module->is_open = true;
    return 0;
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
    dlf_unref(((struct function *)object)->module);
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
