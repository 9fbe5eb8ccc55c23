/* SPDX-License-Identifier: MIT */
#include "cuda_functions.h"

enum {
    CUDA_STUB_LIBRARY = 34
};

dlashim_fate
dls_cuda_judge(struct dls_search *search, void *library, const char **reason)
{
    int (*get_version)(int *) = (int (*)(int *))dls_library_symbol(library, "cuDriverGetVersion");
    int version;

    (void)search;
    if (!get_version || !dls_library_symbol(library, "cuInit")) {
        *reason = "it is not a CUDA driver";
        return DLASHIM_FATE_WRONG_LIBRARY;
    }
    /* Unlike cuInit, this is quick. Our fake would count it towards a fault. */
    if (!dls_library_symbol(library, DLS_FAKE_CUDA_MARKER) &&
        get_version(&version) == CUDA_STUB_LIBRARY) {
        *reason = "it is the toolkit's link stub, which fails every call with error 34";
        return DLASHIM_FATE_WRONG_LIBRARY;
    }
    return DLASHIM_FATE_CHOSEN;
}

void
dls_cuda_resolve(struct dls_search *search, struct dls_cuda *table)
{
#define X(name, symbol, parameters, arguments)                                                     \
    table->name = (int(*) parameters)dls_search_symbol(search, symbol);
    DLS_CUDA_FUNCTIONS(X)
#undef X
}
