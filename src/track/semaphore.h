/* SPDX-License-Identifier: MIT */
/*
 * NvSciSync for owned standalone devices.
 *
 * Every task of such a device signals the device's own semaphore. That is a deterministic one,
 * because a task may signal only one sync point and that one is the program's. So the device's Nth
 * task ends at the value N.
 *
 * The hardware counts in 32 bits, and NVIDIA does not say what a wait does when that wraps round.
 * So the semaphore is a series of sync objects, its COUNTERS, and each is replaced long before.
 */
#pragma once

#include "loader/nvsci.h"

/* These are never changed, and last as long as their semaphore, so any thread may read them. */
struct dls_counter {
    struct dls_counter *next;
    uint64_t serial;   /* never reused, unlike the object's address */
    uint64_t base;     /* the semaphore's value when this stood at 0 */
    void *object;      /* our own reference */
    uint64_t *address; /* its import */
};

struct dls_semaphore {
    const struct dls_nvscisync *nvsci;
    void *module;                           /* owned */
    _Atomic(struct dls_counter *) counters; /* owned; the newest is first */
    _Atomic(void *) wait_context; /* a context serves one wait at a time; NULL while on loan */

    /* The record's lock guards these. */
    uint64_t promised;
    void *poll_context;
    struct dls_counter *followed; /* owned: other devices' counters, which our tasks wait for */
};

/* How many tasks a counter serves: half of what fits, as a comparison may be signed. */
#ifndef DLS_COUNTER_SPAN
#define DLS_COUNTER_SPAN INT32_MAX
#endif

cudlaStatus dls_semaphore_new(cudlaDevHandle device, struct dls_semaphore **semaphore);
void dls_semaphore_free(cudlaDevHandle device, struct dls_semaphore *semaphore);

/* Adds a counter, or says why it cannot. */
cudlaStatus dls_semaphore_renew(const char *call, cudlaDevHandle device,
                                struct dls_semaphore *semaphore);

/* Whether the next task needs a new counter. For this and the next, the caller holds the lock. */
static inline bool
dls_semaphore_is_spent(const struct dls_semaphore *semaphore)
{
    return semaphore->promised - semaphore->counters->base == DLS_COUNTER_SPAN;
}

bool dls_semaphore_reached(struct dls_semaphore *semaphore, uint64_t value);
/* Needs no lock. Returns NvSci's error, which is DLS_NVSCI_TIMEOUT if the time runs out. */
int dls_semaphore_wait(struct dls_semaphore *semaphore, uint64_t value, int64_t timeout_us);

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
