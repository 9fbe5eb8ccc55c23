#include "libraries.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/search.h"
#include "kernels_config.h"

/* One function of a library that stays loaded once it has been found. */
#define LONG_NAME 120

struct import {
    const char *files[3]; /* the names to try, up to a NULL */
    const char *symbol;
    bool tried;
    dls_function function;
};

static dls_mutex import_lock = DLS_MUTEX_INIT;
static struct import lz4 = {.files = {LZ4_NAMES}, .symbol = "LZ4_decompress_safe"};
static struct import zstd = {.files = {ZSTD_NAMES}, .symbol = "ZSTD_decompress"};
static struct import demangler = {.files = {CXX_NAMES}, .symbol = "__cxa_demangle"};

static dlashim_fate
accept_library(struct dls_search *search, void *library, const char **reason)
{
    struct import *import = search->data;

    import->function = dls_library_symbol(library, import->symbol);
    if (import->function)
        return DLASHIM_FATE_CHOSEN;
    *reason = "it lacks the function";
    return DLASHIM_FATE_UNUSABLE;
}

static void
search_for(struct import *import, const char *file)
{
    struct dls_search search;
    char own[DLS_PATH_MAX];

    dls_search_init(&search, file, accept_library, import);

    bool found = dls_search_loaded(&search, dls_library_loaded(file), "loaded already");

    if (!found && dls_own_folder(own))
        found = dls_search_folder(&search, own, "beside dlashim");
    if (!found)
        dls_loader_folders(file, dls_search_folder, &search);
    search.library = NULL; /* so that it stays loaded */
    dls_search_discard(&search);
}

static dls_function
import_function(struct import *import)
{
    dls_mutex_lock(&import_lock);
    for (size_t i = 0; !import->tried && !import->function && import->files[i]; i++)
        search_for(import, import->files[i]);
    import->tried = true;

    dls_function function = import->function;

    dls_mutex_unlock(&import_lock);
    return function;
}

static bool
refuse_missing(const struct import *import, const char *cure, struct kernels_result *result)
{
    result_fail(result, KERNELS_UNSUPPORTED, "its PTX is compressed, and %s cannot be loaded",
                import->files[0]);
    result->cure = cure;
    return false;
}

bool
unpack_lz4(const void *packed, size_t packed_size, char *to, size_t size,
           struct kernels_result *result)
{
    int (*unpack)(const char *, char *, int, int) =
        (int (*)(const char *, char *, int, int))import_function(&lz4);

    if (!unpack)
        return refuse_missing(&lz4, "install liblz4, or give nvcc --no-compress", result);
    if (packed_size > INT_MAX || unpack(packed, to, (int)packed_size, (int)size) != (int)size)
        return result_fail(result, KERNELS_BAD_IMAGE, "the LZ4 block of its PTX is damaged");
    return true;
}

bool
unpack_zstd(const void *packed, size_t packed_size, char *to, size_t size,
            struct kernels_result *result)
{
    size_t (*unpack)(void *, size_t, const void *, size_t) =
        (size_t(*)(void *, size_t, const void *, size_t))import_function(&zstd);

    if (!unpack)
        return refuse_missing(&zstd, "install libzstd, or give nvcc --no-compress", result);
    if (unpack(to, size, packed, packed_size) != size)
        return result_fail(result, KERNELS_BAD_IMAGE, "the zstd frame of its PTX is damaged");
    return true;
}

/* Libraries of templates make names of thousands of bytes, which would bury a message. */
static void
drop_template_arguments(char *name)
{
    char *to = name;
    size_t depth = 0;

    for (const char *from = name; *from; from++) {
        if (*from == '>' && depth > 0)
            depth--;
        if (depth == 0)
            *to++ = *from;
        if (*from == '<')
            depth++;
    }
    *to = '\0';
}

void
demangle_name(const char *name, char *to, size_t size)
{
    char *plain = NULL;

    /* The demangler would read a C name such as "f" as the name of a type. */
    if (strncmp(name, "_Z", 2) == 0) {
        char *(*demangle)(const char *, char *, size_t *, int *) =
            (char *(*)(const char *, char *, size_t *, int *))import_function(&demangler);
        int status;

        if (demangle)
            plain = demangle(name, NULL, NULL, &status);
    }
    if (plain && strlen(plain) > LONG_NAME)
        drop_template_arguments(plain);
    dls_format(to, size, "%s", plain ? plain : name);
    free(plain);
}
