/*
 * Things that public cuDLA programs do, some against the documents. The fakes must accept each, and
 * the checks must stay silent.
 */
#pragma once

#include <stdlib.h>

#include <cuda.h>
#include <cudlaExternalEtbl.hpp>

#include "fixture.h"
#include "interop.h"

#define SIZE 4096 /* of each tensor of the usual stand-in */
#define ALL DLASHIM_FAKE_ALL_ENGINES

static inline void
assert_echoed(struct rig *rig, uint8_t value)
{
    assert_ok(rig_wait(rig));
    assert_ok(cudlaGetLastError(rig->device));
    for (uint32_t i = 0; i < rig->output_count; i++)
        assert_true(rig_is_filled(&rig->output[i], value));
}

static inline void
run_frame(struct rig *rig, uint8_t value)
{
    rig_fill(rig->input, value);
    assert_ok(rig_submit(rig, 0));
    assert_echoed(rig, value);
}

/* Gives the rig's task one wait. The result lasts until the next call. */
static inline cudlaWaitEvents *
wait_for(struct rig *rig, NvSciSyncFence *fence)
{
    static CudlaFence wait;
    static cudlaWaitEvents waits;

    wait = (CudlaFence){fence, CUDLA_NVSCISYNC_FENCE};
    waits = (cudlaWaitEvents){&wait, 1};
    rig->task.waitEvents = &waits;
    return &waits;
}

/* Imports `object`, which the rig then owns. */
static inline struct rig_sync *
adopt_sync(struct rig *rig, NvSciSyncObj object)
{
    struct rig_sync *sync = &rig->syncs[rig->sync_count++];

    sync->object = object;
    assert_ok(cudlaImportExternalSemaphore(rig->device, &(cudlaExternalSemaphoreHandleDesc){object},
                                           &sync->address, 0));
    return sync;
}

static inline uint64_t
value_of(const NvSciSyncFence *fence)
{
    uint64_t id, value;

    assert_ok(NvSciSyncFenceExtractFence(fence, &id, &value));
    return value;
}
