/* SPDX-License-Identifier: MIT */
/*
 * The setting for the shim's own calls into CUDA, NvSci and the backend.
 *
 * Such calls may come from any thread, while another captures a CUDA graph, and over a fake that
 * counts calls. A scope arranges what they need, and undoes it when its variable goes:
 *
 *     DLS_SCOPED struct dls_scope scope = dls_scope_enter(context, DLS_HIDDEN | DLS_RELAXED);
 */
#pragma once

#include <dlashim/cuda.h>

#include "loader/backend.h"

enum dls_needs {
    /* Over the fake, the calls count towards no fault, advance no lazy task and draw no message. */
    DLS_HIDDEN = 1,
    /* The program is not told of their answers, so they do not count as its wait for a task. */
    DLS_OBSERVING = 2,
    /* They run in relaxed capture mode, so that another thread's graph capture stays valid. */
    DLS_RELAXED = 4
};

struct dls_scope {
    unsigned needs;
    bool pushed;      /* a context, which is to be popped */
    int capture_mode; /* the thread's own, to go back to */
};

/* Each caller's needs are constants, so inlining leaves only the steps that it asks for. */
#define DLS_SCOPE_INLINE static inline __attribute__((always_inline))

/* Makes `context` current, and returns whether that took a push. The caller's calls are hidden. */
static inline bool
dls_context_push(struct CUctx_st *context)
{
    struct CUctx_st *current = NULL;

    if (!context || (dlashim_cuCtxGetCurrent(&current) == 0 && current == context))
        return false;
    return dlashim_cuCtxPushCurrent(context) == 0;
}

/* `context` is made current, unless it is NULL. `needs` is a set of dls_needs. */
DLS_SCOPE_INLINE struct dls_scope
dls_scope_enter(struct CUctx_st *context, unsigned needs)
{
    const struct dls_backend *backend = dls_loaded_backend;
    struct dls_scope scope = {needs, false, DLASHIM_CUDA_CAPTURE_RELAXED};

    dls_set_internal(backend, true);
    scope.pushed = dls_context_push(context);
    if (needs & DLS_RELAXED)
        dlashim_cuThreadExchangeStreamCaptureMode(&scope.capture_mode);
    if (needs & DLS_OBSERVING && backend->hook)
        backend->hook->set_observing(true);
    if (!(needs & DLS_HIDDEN))
        dls_set_internal(backend, false);
    return scope;
}

DLS_SCOPE_INLINE void
dls_scope_leave(struct dls_scope *scope)
{
    const struct dls_backend *backend = dls_loaded_backend;
    struct CUctx_st *popped;

    if (!(scope->needs & DLS_HIDDEN))
        dls_set_internal(backend, true);
    if (scope->needs & DLS_OBSERVING && backend->hook)
        backend->hook->set_observing(false);
    if (scope->needs & DLS_RELAXED)
        dlashim_cuThreadExchangeStreamCaptureMode(&scope->capture_mode);
    if (scope->pushed)
        dlashim_cuCtxPopCurrent(&popped);
    dls_set_internal(backend, false);
}

#define DLS_SCOPED __attribute__((cleanup(dls_scope_leave), unused))

/* The context that a call on `stream` needs. Only the default streams depend on the current one. */
static inline struct CUctx_st *
dls_context_for_stream(struct CUctx_st *context, const void *stream)
{
    const uintptr_t last_default_stream = 2;

    return (uintptr_t)stream <= last_default_stream ? context : NULL;
}
