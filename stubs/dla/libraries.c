/* The CUDA driver and NvSci libraries that go with the fake DLA, loaded on first need. */
#include "dla.h"

#include <stdlib.h>

#define MIXED_UP                                                                                   \
    "; `dlashim run` sets the paths for either, and by hand the folder fake/cuda must be in use "  \
    "only with cuda=fake"

static dlashim_fate
judge_driver(struct dls_search *search, void *library, const char **reason)
{
    bool wants_real = *(bool *)search->data,
         is_fake = dls_library_symbol(library, DLS_FAKE_CUDA_MARKER) != NULL;

    if (wants_real != is_fake)
        return dls_cuda_judge(search, library, reason);
    *reason = is_fake ? "it is the fake driver, but cuda=real is set"
                      : "it is not the fake driver, and cuda=real is not set";
    return DLASHIM_FATE_WRONG_LIBRARY;
}

static dlashim_fate
judge_nvsci(struct dls_search *search, void *library, const char **reason)
{
    (void)search, (void)library, (void)reason;
    return DLASHIM_FATE_CHOSEN; /* a real one's objects are refused when they are imported */
}

/* Called without the lock. One that the program has loaded is the only one that would do. */
static void
find(struct dls_search *search, const char *folder, bool real, bool trusting)
{
    const char *named = real && trusting ? dls_getenv("DLASHIM_CUDA_DRIVER") : NULL;
    void *loaded = named ? NULL : dls_library_loaded(search->name);
    char own[DLS_PATH_MAX];

    if (named)
        dls_search_file(search, named, "DLASHIM_CUDA_DRIVER");
    else if (loaded)
        dls_search_loaded(search, loaded, "loaded already");
    else if (real)
        dls_search_system(search, dls_driver_places, trusting);
    else if (dls_own_folder(own))
        dls_expand_folder(own, folder, "beside the fake DLA", dls_search_folder, search);
}

struct driver {
    struct cuda cuda;
    struct dls_search search;
    bool real;
};

static struct driver *drivers[2]; /* the fake one and the real one, once found */

/* Gives up the lock. Racing threads each load, and the first result is kept. */
static const struct driver *
load_driver(int *status)
{
    bool real = dlf_state()->options.real_cuda, trusting = !dlf_ignores_environment();
    char why[DLS_REASON_MAX];

    if (drivers[real])
        return drivers[real];

    struct driver *driver = calloc(1, sizeof(*driver));

    if (!driver) {
        *status = dlf_no_memory(cudlaErrorOutOfResources);
        return NULL;
    }
    struct dlf_pause pause = dlf_pause();

    driver->real = real;
    dls_search_init(&driver->search, DLS_CUDA_NAME, judge_driver, &driver->real);
    find(&driver->search, "/cuda", real, trusting && !dls_is_privileged());
    dls_cuda_resolve(&driver->search, &driver->cuda.call);
    if (driver->search.library && !real)
        driver->cuda.channel =
            ((dlf_channel_fn)dls_library_symbol(driver->search.library, DLS_FAKE_CUDA_MARKER))();
    dlf_resume(pause);

    const struct dls_search *search = &driver->search;

    if (search->library && !search->missing_count && !search->out_of_memory && !drivers[real])
        return drivers[real] = driver;
    if (search->missing_count)
        dls_because(why, "%s lacks %s", search->result.path, search->missing[0]);
    else
        dls_search_explain(search, why);
    if (!drivers[real])
        *status = search->last && search->last->fate == DLASHIM_FATE_WRONG_LIBRARY
                      ? dlf_refuse(cudlaErrorCuda, MSG_WRONG_CUDA,
                                   "hybrid mode cannot use %s" MIXED_UP, why)
                      : dlf_refuse(cudlaErrorCuda, MSG_NO_CUDA,
                                   "hybrid mode has no CUDA driver: %s; %s", why,
                                   real ? "install NVIDIA's driver, or drop cuda=real"
                                        : "install all of the fakes");
    pause = dlf_pause();
    dls_search_discard(&driver->search);
    free(driver);
    dlf_resume(pause);
    return drivers[real];
}

const struct cuda *
dla_require_cuda(int *status)
{
    const struct driver *driver = load_driver(status);

    if (driver)
        *status = 0;
    return driver ? &driver->cuda : NULL;
}

void *
dla_open_companion(const char *name)
{
    bool is_cuda = strcmp(name, DLS_CUDA_NAME) == 0;
    struct dls_search search;
    char reason[DLS_REASON_MAX];
    void *library = NULL;

    if (is_cuda) {
        int status = dlf_begin("dlashim", DLF_CONTROL);
        const struct driver *driver = load_driver(&status);

        dlf_end(NULL);
        if (driver)
            dls_library_open(driver->search.result.path, &library, reason);
        return library;
    }
    dls_search_init(&search, name, judge_nvsci, NULL);
    find(&search, "", false, false);
    library = search.library;
    search.library = NULL;
    dls_search_discard(&search);
    return library;
}

struct excursion
dla_enter_cuda(const struct cuda *cuda, struct CUctx_st *context)
{
    struct excursion excursion = {.cuda = cuda, .pause = dlf_pause()};

    dlf_thread()->internal++;
    excursion.pushed = context && cuda->call.cuCtxPushCurrent(context) == 0;
    return excursion;
}

void
dla_leave_cuda(struct excursion excursion)
{
    struct CUctx_st *popped;

    if (excursion.pushed)
        excursion.cuda->call.cuCtxPopCurrent(&popped);
    dlf_thread()->internal--;
    dlf_resume(excursion.pause);
}
