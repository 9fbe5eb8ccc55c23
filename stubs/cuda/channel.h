/*
 * What the fake DLA needs of the fake driver that the public API cannot say. The driver exports
 * DLS_FAKE_CUDA_MARKER, which returns this. The caller holds the lock.
 */
#pragma once

#include "core/scheduler.h"

struct CUctx_st;
struct CUstream_st;

struct dlf_channel {
    /* The stream's queue, ready for more work: a task on it can be lazy, and be named. Or NULL. */
    struct dlf_queue *(*queue_of)(struct CUctx_st *context, struct CUstream_st *stream);
    /* Raises error 911. */
    void (*fail)(struct CUctx_st *context);
    /* Counts the hybrid handles that the context must outlive. */
    void (*count_handle)(struct CUctx_st *context, int change);
};

typedef const struct dlf_channel *(*dlf_channel_fn)(void);
