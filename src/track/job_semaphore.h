/*
 * The semaphore that every owned standalone task signals. It is deterministic, because a task may
 * signal only one sync point and that one is the program's. So task N ends at value N.
 */
#pragma once

#include "loader/nvsci.h"

struct dls_semaphore {
    const struct dls_nvscisync *nvsci;
    void *module, *object; /* owned */
    uint64_t *address;     /* its import */
    uint64_t promised;     /* guarded by the record's lock, as is `poll_context` */
    void *poll_context;
    _Atomic(void *) wait_context; /* a context serves one wait at a time; NULL while on loan */
};

cudlaStatus dls_semaphore_new(cudlaDevHandle device, struct dls_semaphore **semaphore);
void dls_semaphore_free(cudlaDevHandle device, struct dls_semaphore *semaphore);

/* The caller holds the record's lock. */
bool dls_semaphore_reached(struct dls_semaphore *semaphore, uint64_t value);
/* Needs no lock. Returns false if the wait failed, and true if it merely ran out of time. */
bool dls_semaphore_wait(struct dls_semaphore *semaphore, uint64_t value, int64_t timeout_us);
