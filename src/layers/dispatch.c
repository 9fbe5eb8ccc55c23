/* The exported cuDLA functions. Each is one load and one jump. */
#include "check.h"
#include "loader/backend.h"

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

static const struct dls_functions *
settle(void)
{
    const struct dls_backend *backend = dls_backend();
    const struct dls_functions *functions =
        backend->check_mode == DLASHIM_CHECK_OFF ? backend->calls : &dls_checked_functions;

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
