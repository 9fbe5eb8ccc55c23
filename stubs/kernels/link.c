/*
 * Makes a kernel ready to launch.
 *
 * That means decoding it and every function that it names, and giving each shared variable that
 * they use an address. Decoded functions belong to the module, so kernels share them.
 */
#include <stdlib.h>

#include "code.h"

/* The bounds of the gap after a shared array, which is otherwise as large as the array. */
#define GAP_MIN 128
#define GAP_MAX 4096
#define SHARED_ARRAYS_MAX 4096

/* The caller holds the lock. A refusal is kept too, so that nothing is decoded twice. */
static bool
prepare_locked(struct kernels_module *module, struct function *function,
               struct kernels_result *result)
{
    if (function->refusal) {
        *result = *function->refusal;
        return false;
    }
    if (function->code || function_decode(module, function, result))
        return true;
    if (result->status != KERNELS_NO_MEMORY)
        function->refusal = arena_copy(&module->arena, result, sizeof(*result));
    return false;
}

bool
function_prepare(struct kernels_module *module, struct function *function,
                 struct kernels_result *result)
{
    dls_mutex_lock(&module->lock);

    bool prepared = prepare_locked(module, function, result);

    dls_mutex_unlock(&module->lock);
    return prepared;
}

static const struct shared_place *
find_shared(const struct kernels_kernel *kernel, const struct variable *variable)
{
    for (uint32_t i = 0; i < kernel->shared_count; i++) {
        if (kernel->shared[i].variable == variable)
            return &kernel->shared[i];
    }
    return NULL;
}

bool
kernel_shared_address(const struct kernels_kernel *kernel, const struct variable *variable,
                      uint64_t *address, struct kernels_result *result)
{
    const struct shared_place *place = find_shared(kernel, variable);

    if (variable->is_dynamic)
        *address = kernel->dynamic_address;
    else if (place)
        *address = place->address;
    else
        return result_fail(
            result, KERNELS_UNSUPPORTED,
            "a function that it calls through a pointer has shared memory of its own");
    return true;
}

/* An overrun of an array lands in the gap after it, where the checks can see it. */
static uint32_t
next_shared_address(const struct kernels_kernel *kernel, uint32_t alignment)
{
    uint64_t gap = 0;

    if (kernel->shared_count > 0) {
        gap = kernel->shared[kernel->shared_count - 1].variable->facts.size;
        gap = gap < GAP_MIN ? GAP_MIN : gap;
        gap = gap > GAP_MAX ? GAP_MAX : gap;
    }
    return (uint32_t)align_up(kernel->static_end + gap, alignment);
}

static bool
place_shared(struct kernels_kernel *kernel, const struct variable *variable,
             struct kernels_result *result)
{
    uint64_t packed = align_up(SHARED_RESERVED + kernel->shared_size, variable->facts.alignment);
    uint64_t size = packed + variable->facts.size - SHARED_RESERVED;
    uint32_t address = next_shared_address(kernel, variable->facts.alignment);

    if (size > KERNELS_SHARED_MAX || kernel->shared_count == SHARED_ARRAYS_MAX)
        return result_fail(result, KERNELS_BAD_IMAGE,
                           "it declares more than %u bytes or %u variables of shared memory",
                           KERNELS_SHARED_MAX, SHARED_ARRAYS_MAX);

    struct shared_place *places =
        arena_grow(&kernel->module->arena, kernel->shared, kernel->shared_count, sizeof(*places));

    if (!places)
        return result_no_memory(result);
    places[kernel->shared_count++] = (struct shared_place){variable, address};
    kernel->shared = places;
    kernel->shared_size = (uint32_t)size;
    kernel->static_end = address + (uint32_t)variable->facts.size;
    return true;
}

/* Raises `*dynamic_alignment` to what the code needs. */
static bool
place_variables(struct kernels_kernel *kernel, const struct code *code, uint32_t *dynamic_alignment,
                struct kernels_result *result)
{
    kernel->uses_reserved_shared |= code->uses_reserved_shared;
    kernel->uses_grid_workspace |= code->uses_grid_workspace;
    for (uint32_t i = 0; i < code->constant_count; i++) {
        const struct variable *variable = code->constants[i].variable;

        if (!variable || variable->space != SPACE_SHARED || find_shared(kernel, variable))
            continue;
        if (variable->is_dynamic && variable->facts.alignment > *dynamic_alignment)
            *dynamic_alignment = variable->facts.alignment;
        if (!variable->is_dynamic && !place_shared(kernel, variable, result))
            return false;
    }
    return true;
}

/* `queue` and `queued` have room for each of the module's functions. */
static bool
link_functions(struct kernels_kernel *kernel, struct function **queue, bool *queued,
               struct kernels_result *result)
{
    uint32_t dynamic_alignment = 16;
    size_t count = 1;

    queue[0] = kernel->function;
    if (kernel->shared_count == 0)
        kernel->static_end = SHARED_RESERVED;
    for (size_t next = 0; next < count; next++) {
        if (!prepare_locked(kernel->module, queue[next], result))
            return false;

        const struct code *code = queue[next]->code;

        if (!place_variables(kernel, code, &dynamic_alignment, result))
            return false;
        for (uint32_t i = 0; i < code->callee_count; i++) {
            struct function *callee = code->callees[i];

            if (!queued[callee->index])
                queue[count++] = callee;
            queued[callee->index] = true;
        }
    }
    kernel->dynamic_address = next_shared_address(kernel, dynamic_alignment);
    return true;
}

bool
kernel_link(struct kernels_kernel *kernel, struct kernels_result *result)
{
    struct kernels_module *module = kernel->module;

    dls_mutex_lock(&module->lock);
    if (!kernel->is_linked) {
        struct function **queue = calloc(module->function_count, sizeof(void *));
        bool *queued = calloc(module->function_count, sizeof(*queued));

        if (queue && queued)
            kernel->is_linked = link_functions(kernel, queue, queued, result);
        else
            result_no_memory(result);
        free(queue);
        free(queued);
    }

    bool is_linked = kernel->is_linked;

    dls_mutex_unlock(&module->lock);
    return is_linked;
}

/* A GPU's compiler allocates the real ones. This only grows with the kernel, as those do. */
static uint32_t
estimate_registers(const struct function *function)
{
    uint32_t registers = (uint32_t)align_up(16 + function->code->registers / 2, 8);
    uint32_t most = function->signature.max_registers;

    if (most < 16 || most > 64)
        most = 64;
    return registers < most ? registers : most;
}

bool
kernel_describe(struct kernels_kernel *kernel, struct kernels_attributes *attributes,
                struct kernels_result *result)
{
    const struct function *function = kernel->function;
    bool is_linked = kernel_link(kernel, result);

    *attributes = (struct kernels_attributes){
        .parameters = function->signature.parameters,
        .parameter_count = function->signature.count,
        .parameter_size = function->signature.size,
        .constant_size = kernel->module->constant_size,
        .registers = kernel->registers,
        .max_threads = function->signature.max_threads,
        .ptx_version = function->unit->ptx_version,
        .architecture = function->unit->architecture,
    };
    if (is_linked) {
        attributes->shared_size = kernel->shared_size;
        attributes->local_size = function->code->local_size;
        attributes->uses_grid_workspace = kernel->uses_grid_workspace;
        if (!kernel->registers)
            attributes->registers = estimate_registers(function);
    }
    return is_linked;
}
