/* SPDX-License-Identifier: MIT */
/*
 * NvSciSync for owned standalone devices.
 *
 * Every task of such a device signals the device's own semaphore. That is a deterministic one,
 * because a task may signal only one sync point and that one is the program's. So the device's Nth
 * task ends at the value N.
 */
#pragma once

#include "loader/nvsci.h"

/* Another device's semaphore, imported so that this device's tasks can wait for it. */
struct dls_followed {
    struct dls_followed *next;
    uint64_t serial;
    void *object; /* our own reference, so the other device may go first */
    uint64_t *address;
};

struct dls_semaphore {
    const struct dls_nvscisync *nvsci;
    uint64_t serial;              /* never reused, unlike the semaphore's address */
    void *module, *object;        /* owned */
    uint64_t *address;            /* its import */
    _Atomic(void *) wait_context; /* a context serves one wait at a time; NULL while on loan */

    /* The record's lock guards these. */
    uint64_t promised;
    void *poll_context;
    struct dls_followed *followed; /* owned */
};

cudlaStatus dls_semaphore_new(cudlaDevHandle device, struct dls_semaphore **semaphore);
void dls_semaphore_free(cudlaDevHandle device, struct dls_semaphore *semaphore);

/* The caller holds the record's lock. */
bool dls_semaphore_reached(struct dls_semaphore *semaphore, uint64_t value);
/* Needs no lock. Returns false if the wait failed, and true if it merely ran out of time. */
bool dls_semaphore_wait(struct dls_semaphore *semaphore, uint64_t value, int64_t timeout_us);

/*
 * Fills in a fence for `value` of `other`, which the tasks of `device` can wait for. The caller
 * holds the lock of that device's record, and clears the fence.
 */
cudlaStatus dls_semaphore_follow(const char *call, cudlaDevHandle device,
                                 struct dls_semaphore *semaphore, const struct dls_semaphore *other,
                                 uint64_t value, struct NvSciSyncFence *fence);

/* The program's own objects and fences. Those that fail have said why, naming `call`. */
cudlaStatus dls_sync_duplicate(const char *call, const struct dls_semaphore *semaphore,
                               void *object, void **copy);
void dls_sync_free(const struct dls_semaphore *semaphore, void *object);
cudlaStatus dls_fence_duplicate(const char *call, const struct dls_semaphore *semaphore,
                                const struct NvSciSyncFence *from, struct NvSciSyncFence *to);
void dls_fence_clear(const struct dls_semaphore *semaphore, struct NvSciSyncFence *fence);
