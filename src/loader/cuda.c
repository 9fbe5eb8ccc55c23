/* SPDX-License-Identifier: MIT */
/* dlashim/cuda.h */
#include "base/cuda_functions.h"

#include "companion.h"
#include "report/log.h"
#include "report/settings.h"

struct driver {
    struct dls_search search;
    struct dls_cuda functions; /* NULL where there is none */
};

static const char *
named_path(const char **origin)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const char *path = dls_freeze_settings()->cuda_path;

    *origin = path ? "the program" : "DLASHIM_CUDA_DRIVER";
    return path ? path : dls_trusted_variable(*origin, &said);
}

static void
resolve(struct dls_search *search)
{
    dls_cuda_resolve(search, &((struct driver *)search)->functions);
}

struct dls_companion dls_cuda_companion = {
    .size = sizeof(struct driver),
    .name = DLS_CUDA_NAME,
    .judge = dls_cuda_judge,
    .named_path = named_path,
    .resolve = resolve,
};

bool
dlashim_cuda_available(void)
{
    const struct dls_search *search = dls_companion_get(&dls_cuda_companion);

    return search && search->library;
}

static int
unavailable(const struct driver *driver, const char *symbol)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    char why[DLS_REASON_MAX];

    if (driver && driver->search.library) {
        dls_log(MSG_MISSING_FUNCTION, "%s: the CUDA driver %s lacks this function; use a newer one",
                symbol, driver->search.result.path);
        return DLASHIM_CUDA_NO_FUNCTION;
    }
    if (driver && !atomic_flag_test_and_set(&said)) {
        dls_search_explain(&driver->search, why);
        dls_log(MSG_NO_CUDA,
                "%s: no CUDA driver is usable: %s; install NVIDIA's driver, or use standalone mode",
                symbol, why);
    }
    return DLASHIM_CUDA_NO_DRIVER;
}

#define X(name, symbol, parameters, arguments)                                                     \
    int dlashim_##name parameters                                                                  \
    {                                                                                              \
        const struct driver *driver = (const void *)dls_companion_get(&dls_cuda_companion);        \
                                                                                                   \
        return driver && driver->functions.name ? driver->functions.name arguments                 \
                                                : unavailable(driver, symbol);                     \
    }
DLS_CUDA_FUNCTIONS(X)
#undef X
