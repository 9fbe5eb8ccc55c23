/* SPDX-License-Identifier: MIT */
#include "semaphore.h"

#include <stdlib.h>

#include "report/log.h"
#include "scope.h"

#define LONGEST_TIMEOUT (INT64_MAX / 1000)

static bool
allocate_object(const struct dls_semaphore *semaphore, void **object)
{
    const struct dls_nvscisync *nvsci = semaphore->nvsci;
    const bool yes = true;
    const uint64_t wait_only = DLS_SYNC_WAIT_ONLY;
    struct dls_nvsci_pair waiter[] = {
        {DLS_SYNC_KEY_CPU_ACCESS, &yes, sizeof(yes)},
        {DLS_SYNC_KEY_PERMISSION, &wait_only, sizeof(wait_only)},
        {DLS_SYNC_KEY_DETERMINISTIC, &yes, sizeof(yes)},
    };
    enum {
        SIGNALLING_DLA,
        WAITING_DLA,
        WAITING_CPU,
        MERGED,
        CONFLICTS,
        LISTS
    };
    const struct dls_functions *backend = &dls_backend()->direct;
    void *lists[LISTS] = {0};
    bool made = true;

    for (size_t i = 0; made && i < MERGED; i++)
        made = nvsci->AttrListCreate(semaphore->module, &lists[i]) == 0;
    made =
        made &&
        backend->GetNvSciSyncAttributes(lists[SIGNALLING_DLA], CUDLA_NVSCISYNC_ATTR_SIGNAL) == 0 &&
        backend->GetNvSciSyncAttributes(lists[WAITING_DLA], CUDLA_NVSCISYNC_ATTR_WAIT) == 0 &&
        nvsci->AttrListSetAttrs(lists[WAITING_CPU], waiter, DLS_COUNT(waiter)) == 0 &&
        nvsci->AttrListReconcile(lists, MERGED, &lists[MERGED], &lists[CONFLICTS]) == 0 &&
        nvsci->ObjAlloc(lists[MERGED], object) == 0;
    for (size_t i = 0; i < DLS_COUNT(lists); i++)
        if (lists[i])
            nvsci->AttrListFree(lists[i]);
    return made;
}

/* Takes over `object`, and imports it. On success `*counter` is new, and the caller's. */
static cudlaStatus
counter_new(cudlaDevHandle device, const struct dls_nvscisync *nvsci, void *object,
            struct dls_counter **counter)
{
    const cudlaExternalSemaphoreHandleDesc desc = {object};
    struct dls_counter *made = calloc(1, sizeof(*made));
    cudlaStatus status = cudlaErrorOutOfResources;

    if (made)
        status = dls_backend()->direct.ImportExternalSemaphore(device, &desc, &made->address, 0);
    if (status != cudlaSuccess) {
        nvsci->ObjFree(object);
        free(made);
        return status;
    }
    made->object = object;
    *counter = made;
    return cudlaSuccess;
}

static void
counters_free(cudlaDevHandle device, const struct dls_nvscisync *nvsci, struct dls_counter *first)
{
    for (struct dls_counter *next; first; first = next) {
        next = first->next;
        dls_backend()->direct.MemUnregister(device, first->address);
        nvsci->ObjFree(first->object);
        free(first);
    }
}

/* The counter that gives `value`, which has been promised. */
static const struct dls_counter *
counter_for(const struct dls_semaphore *semaphore, uint64_t value)
{
    const struct dls_counter *counter = semaphore->counters;

    while (counter->base >= value)
        counter = counter->next;
    return counter;
}

static cudlaStatus
add_counter(cudlaDevHandle device, struct dls_semaphore *semaphore)
{
    static _Atomic uint64_t serials;
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);
    struct dls_counter *counter;
    void *object;

    if (!allocate_object(semaphore, &object))
        return cudlaErrorNvSci;

    cudlaStatus status = counter_new(device, semaphore->nvsci, object, &counter);

    if (status != cudlaSuccess)
        return status;
    counter->next = semaphore->counters;
    counter->serial = ++serials;
    counter->base = semaphore->promised;
    semaphore->counters = counter;
    return cudlaSuccess;
}

static cudlaStatus
explain_no_semaphore(const char *call, cudlaStatus status)
{
    if (status == cudlaErrorOutOfResources)
        return dls_out_of_memory(call);
    return dls_fail(status, MSG_CALL_FAILED,
                    "%s: cannot make the deterministic semaphore that tells when jobs end (%s); "
                    "use hybrid mode, or the plain API",
                    call, dlashim_status_name((int)status));
}

cudlaStatus
dls_semaphore_renew(const char *call, cudlaDevHandle device, struct dls_semaphore *semaphore)
{
    cudlaStatus status = add_counter(device, semaphore);

    return status == cudlaSuccess ? status : explain_no_semaphore(call, status);
}

static cudlaStatus
semaphore_set_up(cudlaDevHandle device, struct dls_semaphore *semaphore)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);
    const struct dls_nvscisync *nvsci = semaphore->nvsci;
    void *context = NULL;

    if (nvsci->ModuleOpen(&semaphore->module) != 0 ||
        nvsci->CpuWaitContextAlloc(semaphore->module, &semaphore->poll_context) != 0 ||
        nvsci->CpuWaitContextAlloc(semaphore->module, &context) != 0)
        return cudlaErrorNvSci;
    semaphore->wait_context = context;
    return add_counter(device, semaphore);
}

cudlaStatus
dls_semaphore_new(cudlaDevHandle device, struct dls_semaphore **semaphore)
{
    const struct dls_nvscisync *nvsci = dls_nvscisync("dlashim_device_new");

    if (!nvsci)
        return cudlaErrorUnsupportedOperation;

    struct dls_semaphore *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory("dlashim_device_new");
    made->nvsci = nvsci;

    cudlaStatus status = semaphore_set_up(device, made);

    if (status != cudlaSuccess) {
        dls_semaphore_free(device, made);
        return explain_no_semaphore("dlashim_device_new", status);
    }
    *semaphore = made;
    return cudlaSuccess;
}

void
dls_semaphore_free(cudlaDevHandle device, struct dls_semaphore *semaphore)
{
    const struct dls_nvscisync *nvsci = semaphore->nvsci;
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);

    counters_free(device, nvsci, semaphore->followed);
    counters_free(device, nvsci, semaphore->counters);
    if (semaphore->wait_context)
        nvsci->CpuWaitContextFree(semaphore->wait_context);
    if (semaphore->poll_context)
        nvsci->CpuWaitContextFree(semaphore->poll_context);
    if (semaphore->module)
        nvsci->ModuleClose(semaphore->module);
    free(semaphore);
}

static int
wait_with(const struct dls_semaphore *semaphore, void *context, uint64_t value, int64_t timeout_us)
{
    const struct dls_nvscisync *nvsci = semaphore->nvsci;
    const struct dls_counter *counter = counter_for(semaphore, value);
    struct NvSciSyncFence fence = {0};
    int error = nvsci->FenceUpdateFence(counter->object, 0, value - counter->base, &fence);

    if (error == 0) {
        error = nvsci->FenceWait(&fence, context, timeout_us);
        nvsci->FenceClear(&fence);
    }
    return error;
}

bool
dls_semaphore_reached(struct dls_semaphore *semaphore, uint64_t value)
{
    return wait_with(semaphore, semaphore->poll_context, value, 0) == 0;
}

int
dls_semaphore_wait(struct dls_semaphore *semaphore, uint64_t value, int64_t timeout_us)
{
    void *context = atomic_exchange(&semaphore->wait_context, NULL);
    int error = context ? 0 : semaphore->nvsci->CpuWaitContextAlloc(semaphore->module, &context);

    if (error)
        return error;
    if (timeout_us < 0)
        timeout_us = -1;
    if (timeout_us > LONGEST_TIMEOUT)
        timeout_us = LONGEST_TIMEOUT;
    error = wait_with(semaphore, context, value, timeout_us);
    context = atomic_exchange(&semaphore->wait_context, context);
    if (context)
        semaphore->nvsci->CpuWaitContextFree(context);
    return error;
}

static cudlaStatus
nvscisync_result(const char *call, int error, const char *cure)
{
    if (error == 0)
        return cudlaSuccess;
    return dls_fail(cudlaErrorNvSci, MSG_CALL_FAILED, "%s: NvSciSync gave error %#x; %s", call,
                    (unsigned)error, cure);
}

/* Adds another device's counter to those that this one follows. */
static cudlaStatus
import_followed(cudlaDevHandle device, struct dls_semaphore *semaphore,
                const struct dls_counter *theirs)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);
    struct dls_counter *followed;
    void *object;

    if (semaphore->nvsci->ObjDup(theirs->object, &object) != 0)
        return cudlaErrorNvSci;

    cudlaStatus status = counter_new(device, semaphore->nvsci, object, &followed);

    if (status != cudlaSuccess)
        return status;
    followed->next = semaphore->followed;
    followed->serial = theirs->serial;
    semaphore->followed = followed;
    return cudlaSuccess;
}

cudlaStatus
dls_semaphore_follow(const char *call, cudlaDevHandle device, struct dls_semaphore *semaphore,
                     const struct dls_semaphore *other, uint64_t value,
                     struct NvSciSyncFence *fence)
{
    const struct dls_counter *theirs = counter_for(other, value);
    const struct dls_counter *followed = semaphore->followed;

    while (followed && followed->serial != theirs->serial)
        followed = followed->next;
    if (!followed) {
        cudlaStatus status = import_followed(device, semaphore, theirs);

        if (status != cudlaSuccess)
            return dls_fail(status, MSG_CALL_FAILED,
                            "%s: cannot import the other device's semaphore (%s); wait for its job "
                            "on the CPU instead",
                            call, dlashim_status_name((int)status));
        followed = semaphore->followed;
    }

    int error =
        semaphore->nvsci->FenceUpdateFence(followed->object, 0, value - theirs->base, fence);

    return nvscisync_result(call, error, "wait for the other job on the CPU instead");
}

cudlaStatus
dls_sync_duplicate(const char *call, const struct dls_semaphore *semaphore, void *object,
                   void **copy)
{
    return nvscisync_result(call, semaphore->nvsci->ObjDup(object, copy), "check the object");
}

void
dls_sync_free(const struct dls_semaphore *semaphore, void *object)
{
    semaphore->nvsci->ObjFree(object);
}

cudlaStatus
dls_fence_duplicate(const char *call, const struct dls_semaphore *semaphore,
                    const struct NvSciSyncFence *from, struct NvSciSyncFence *to)
{
    return nvscisync_result(call, semaphore->nvsci->FenceDup(from, to),
                            "check the fence, and that one to be filled in starts as zeros");
}

void
dls_fence_clear(const struct dls_semaphore *semaphore, struct NvSciSyncFence *fence)
{
    semaphore->nvsci->FenceClear(fence);
}
