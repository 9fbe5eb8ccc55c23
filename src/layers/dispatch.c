/* SPDX-License-Identifier: MIT */
/*
 * The exported cuDLA functions. Each loads one pointer and jumps through it.
 *
 * The pointer starts at a table whose entries load the backend and put the chain of layers
 * together. A layer that is off is left out of the chain, and so costs nothing.
 */
#include "dispatch.h"

#include "checks.h"
#include "traced.h"

static const struct dls_functions *settle(void);

#define X(name, parameters, arguments)                                                             \
    static cudlaStatus first_##name parameters                                                     \
    {                                                                                              \
        return settle()->name arguments;                                                           \
    }
DLS_FUNCTIONS(X)
#undef X

#define X(name, parameters, arguments) first_##name,
static const struct dls_functions first_call = {DLS_FUNCTIONS(X)};
#undef X

static _Atomic(const struct dls_functions *) in_use = &first_call;

const struct dls_functions *
dls_unchecked_functions(const struct dls_backend *backend)
{
    if (backend->kind == DLS_BACKEND_UNSETTLED)
        return &dls_absent_functions;
    return backend->tracing ? dls_trace_layer(&backend->direct) : &backend->direct;
}

static const struct dls_functions *
settle(void)
{
    const struct dls_backend *backend = dls_backend();
    const struct dls_functions *functions = dls_unchecked_functions(backend);

    if (backend->check_mode != DLASHIM_CHECK_OFF)
        functions = dls_check_layer(functions);
    if (backend->kind != DLS_BACKEND_UNSETTLED)
        atomic_store_explicit(&in_use, functions, memory_order_release);
    return functions;
}

#define X(name, parameters, arguments)                                                             \
    cudlaStatus cudla##name parameters                                                             \
    {                                                                                              \
        return atomic_load_explicit(&in_use, memory_order_acquire)->name arguments;                \
    }
DLS_FUNCTIONS(X)
#undef X
