/* SPDX-License-Identifier: MIT */
#include "twin.h"

#include <string.h>

#include "base/config.h"

#define TWIN_SYMBOL "dlashim_private_records"

/* Only `version` may be read before it has been found to be ours. */
struct twin {
    const char *version;
    _Atomic(struct dls_record *) *records;
    _Atomic(const struct dls_backend *) *backend;
};

static const struct twin as_twin = {DLS_VERSION, &dls_records, &dls_loaded_backend};

const struct twin *dlashim_private_records(void);

const struct twin *
dlashim_private_records(void)
{
    return &as_twin;
}

/* The reference to a twin is never dropped, since its records are used for good. */
static const struct twin *
twin_named(const char *name)
{
    void *library = dls_library_loaded(name);

    if (!library)
        return NULL;

    dls_function function = dls_library_symbol(library, TWIN_SYMBOL);
    const struct twin *twin = function ? ((const struct twin *(*)(void))function)() : NULL;

    /* One that has made no call yet has no handles, and the other name may lead to one that has. */
    if (twin && twin != &as_twin && (strcmp(twin->version, DLS_VERSION) != 0 || *twin->backend))
        return twin;
    dls_library_close(library);
    return NULL;
}

static const struct twin *
find_twin(void)
{
    static _Atomic(const struct twin *) found;
    const struct twin *twin = found;

    if (!twin)
        twin = twin_named(DLS_CUDLA_NAME);
    if (!twin)
        twin = twin_named(DLS_DLASHIM_NAME);
    if (twin)
        found = twin;
    return twin;
}

struct dls_record *
dls_twin_records(void)
{
    const struct twin *twin = find_twin();

    return twin && strcmp(twin->version, DLS_VERSION) == 0 ? *twin->records : NULL;
}

bool
dls_twin_is_unrecorded(void)
{
    const struct twin *twin = find_twin();

    if (!twin)
        return false;
    if (strcmp(twin->version, DLS_VERSION) != 0)
        return true;

    const struct dls_backend *backend = *twin->backend;

    /* The handles of another backend would be dead to ours. */
    return backend->check_mode == DLASHIM_CHECK_OFF &&
           backend->search.library == dls_backend()->search.library;
}
