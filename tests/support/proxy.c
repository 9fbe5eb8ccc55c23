#include "proxy.h"

#include <stdlib.h>
#include <string.h>

#include <dlashim/dlashim.h>

#include "base/functions.h"
#include "base/text.h"

_Atomic(proxy_fn) proxy_before;
static void *fake;

#define X(name, parameters, arguments)                                                             \
    static cudlaStatus proxy_##name parameters                                                     \
    {                                                                                              \
        void (*before)(const char *) = proxy_before;                                               \
                                                                                                   \
        if (before)                                                                                \
            before(#name);                                                                         \
        return ((cudlaStatus(*) parameters)dls_library_symbol(fake, "cudlaDrv" #name))arguments;   \
    }
DLS_FUNCTIONS(X)
#undef X

static dlashim_function
resolve(void *data, const char *wanted)
{
    (void)data;
#define X(name, parameters, arguments)                                                             \
    if (strcmp(wanted, "cudla" #name) == 0)                                                        \
        return (dlashim_function)proxy_##name;
    DLS_FUNCTIONS(X)
#undef X
    return NULL;
}

void
proxy_install(void)
{
    static const char *const libraries[] = {DLS_NVSCIBUF_NAME, DLS_NVSCISYNC_NAME,
                                            ("cuda/" DLS_CUDA_NAME), DLS_DLA_DRIVER_NAME};
    char path[DLS_PATH_MAX], reason[DLS_REASON_MAX] = "no such file";

    for (size_t i = 0; i < DLS_COUNT(libraries); i++) {
        dls_format(path, sizeof(path), "%s/stubs/%s", dls_getenv("DLASHIM_TEST_BUILD"),
                   libraries[i]);
        if (dls_library_open(path, &fake, reason) != DLASHIM_FATE_CHOSEN) {
            fprintf(stderr, "%s: %s\n", path, reason);
            exit(1);
        }
    }
    dlashim_set_backend_resolver(resolve, NULL);
}
