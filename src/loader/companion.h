/* SPDX-License-Identifier: MIT */
/* The libraries that go with a backend, each loaded on first need: the CUDA driver and NvSci. */
#pragma once

#include <stdatomic.h>

#include "base/search.h"

struct dls_companion {
    _Atomic(struct dls_search *) loaded; /* the start of `size` bytes; never freed */
    size_t size;
    const char *name;
    dls_judge_fn judge;
    const char *(*named_path)(const char **origin); /* may be NULL, and may give NULL */
    void (*resolve)(struct dls_search *search);     /* runs whether or not a library was found */
};

/* NULL only if the outcome is not settled: out of memory, or called while loading. */
const struct dls_search *dls_companion_load(struct dls_companion *companion);

static inline const struct dls_search *
dls_companion_get(struct dls_companion *companion)
{
    const struct dls_search *known = atomic_load_explicit(&companion->loaded, memory_order_acquire);

    return known ? known : dls_companion_load(companion);
}

extern struct dls_companion dls_cuda_companion, dls_nvscibuf_companion, dls_nvscisync_companion;
