/* SPDX-License-Identifier: MIT */
#include "backend.h"

#include "report/log.h"

static cudlaStatus
absent(const char *call)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const struct dls_backend *backend = dls_loaded_backend;
    char why[DLS_REASON_MAX];

    if (backend && backend->kind == DLS_BACKEND_ABSENT && !atomic_flag_test_and_set(&said)) {
        dls_search_explain(&backend->search, why);
        dls_log(MSG_NO_BACKEND,
                "%s: no cuDLA library is usable: %s; run `dlashim doctor`, or set DLASHIM_BACKEND "
                "to a path, fake or none",
                call, why);
    } else {
        dls_set_last_error("no cuDLA library is usable; run `dlashim doctor`");
    }
    return cudlaErrorDriverNotFound;
}

static cudlaStatus
lacking(const char *call)
{
    return dls_refuse(MSG_MISSING_FUNCTION,
                      "%s: the backend %s lacks this function; use a newer one", call,
                      dls_backend()->search.result.path);
}

#define X(name, parameters, arguments)                                                             \
    static cudlaStatus absent_##name parameters                                                    \
    {                                                                                              \
        dls_ignore(0, DLS_SPREAD arguments);                                                       \
        return absent("cudla" #name);                                                              \
    }                                                                                              \
    static cudlaStatus lacking_##name parameters                                                   \
    {                                                                                              \
        dls_ignore(0, DLS_SPREAD arguments);                                                       \
        return lacking("cudla" #name);                                                             \
    }
DLS_FUNCTIONS(X)
#undef X

#define X(name, parameters, arguments) absent_##name,
const struct dls_functions dls_absent_functions = {DLS_FUNCTIONS(X)};
#undef X

#define X(name, parameters, arguments) lacking_##name,
const struct dls_functions dls_lacking_functions = {DLS_FUNCTIONS(X)};
#undef X

#define X(name, parameters, arguments)                                                             \
    static cudlaStatus none_##name parameters                                                      \
    {                                                                                              \
        dls_ignore(0, DLS_SPREAD arguments);                                                       \
        return cudlaErrorInvalidDevice;                                                            \
    }
DLS_FUNCTIONS(X)
#undef X

static cudlaStatus
give_version(uint64_t *version)
{
    if (!version)
        return cudlaErrorInvalidParam;
    *version = DLS_API_VERSION;
    return cudlaSuccess;
}

static cudlaStatus
give_zero(uint64_t *count)
{
    if (!count)
        return cudlaErrorInvalidParam;
    *count = 0;
    return cudlaSuccess;
}

void
dls_use_no_devices(struct dls_functions *functions)
{
#define X(name, parameters, arguments) functions->name = none_##name;
    DLS_FUNCTIONS(X)
#undef X
    functions->GetVersion = give_version;
    functions->DeviceGetCount = give_zero;
}
