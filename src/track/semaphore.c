/* SPDX-License-Identifier: MIT */
#include "semaphore.h"

#include <stdlib.h>

#include "report/log.h"
#include "scope.h"

#define LONGEST_TIMEOUT (INT64_MAX / 1000)

static bool
allocate_object(struct dls_semaphore *semaphore)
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
        nvsci->ObjAlloc(lists[MERGED], &semaphore->object) == 0;
    for (size_t i = 0; i < DLS_COUNT(lists); i++)
        if (lists[i])
            nvsci->AttrListFree(lists[i]);
    return made;
}

static cudlaStatus
semaphore_set_up(cudlaDevHandle device, struct dls_semaphore *semaphore)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);
    const struct dls_nvscisync *nvsci = semaphore->nvsci;
    void *context = NULL;

    if (nvsci->ModuleOpen(&semaphore->module) != 0 || !allocate_object(semaphore) ||
        nvsci->CpuWaitContextAlloc(semaphore->module, &semaphore->poll_context) != 0 ||
        nvsci->CpuWaitContextAlloc(semaphore->module, &context) != 0)
        return cudlaErrorNvSci;
    semaphore->wait_context = context;
    return dls_backend()->direct.ImportExternalSemaphore(
        device, &(cudlaExternalSemaphoreHandleDesc){semaphore->object}, &semaphore->address, 0);
}

cudlaStatus
dls_semaphore_new(cudlaDevHandle device, struct dls_semaphore **semaphore)
{
    static _Atomic uint64_t serials;
    const struct dls_nvscisync *nvsci = dls_nvscisync("dlashim_device_new");

    if (!nvsci)
        return cudlaErrorUnsupportedOperation;

    struct dls_semaphore *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory("dlashim_device_new");
    made->nvsci = nvsci;
    made->serial = ++serials;

    cudlaStatus status = semaphore_set_up(device, made);

    if (status != cudlaSuccess) {
        dls_semaphore_free(device, made);
        return dls_fail(status, MSG_CALL_FAILED,
                        "dlashim_device_new: cannot make the deterministic semaphore that tells "
                        "when jobs end (%s); use hybrid mode, or the plain API",
                        dlashim_status_name((int)status));
    }
    *semaphore = made;
    return cudlaSuccess;
}

void
dls_semaphore_free(cudlaDevHandle device, struct dls_semaphore *semaphore)
{
    const struct dls_nvscisync *nvsci = semaphore->nvsci;
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);

    for (struct dls_followed *next, *each = semaphore->followed; each; each = next) {
        next = each->next;
        dls_backend()->direct.MemUnregister(device, each->address);
        nvsci->ObjFree(each->object);
        free(each);
    }
    if (semaphore->address)
        dls_backend()->direct.MemUnregister(device, semaphore->address);
    if (semaphore->wait_context)
        nvsci->CpuWaitContextFree(semaphore->wait_context);
    if (semaphore->poll_context)
        nvsci->CpuWaitContextFree(semaphore->poll_context);
    if (semaphore->object)
        nvsci->ObjFree(semaphore->object);
    if (semaphore->module)
        nvsci->ModuleClose(semaphore->module);
    free(semaphore);
}

static int
wait_with(const struct dls_semaphore *semaphore, void *context, uint64_t value, int64_t timeout_us)
{
    const struct dls_nvscisync *nvsci = semaphore->nvsci;
    struct NvSciSyncFence fence = {0};
    int error = nvsci->FenceUpdateFence(semaphore->object, 0, value, &fence);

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

bool
dls_semaphore_wait(struct dls_semaphore *semaphore, uint64_t value, int64_t timeout_us)
{
    void *context = atomic_exchange(&semaphore->wait_context, NULL);

    if (!context && semaphore->nvsci->CpuWaitContextAlloc(semaphore->module, &context) != 0)
        return false;

    if (timeout_us < 0)
        timeout_us = -1;
    if (timeout_us > LONGEST_TIMEOUT)
        timeout_us = LONGEST_TIMEOUT;

    int error = wait_with(semaphore, context, value, timeout_us);

    context = atomic_exchange(&semaphore->wait_context, context);
    if (context)
        semaphore->nvsci->CpuWaitContextFree(context);
    return error == 0 || (error == DLS_NVSCI_TIMEOUT && timeout_us >= 0);
}

static cudlaStatus
nvscisync_result(const char *call, int error, const char *cure)
{
    if (error == 0)
        return cudlaSuccess;
    return dls_fail(cudlaErrorNvSci, MSG_CALL_FAILED, "%s: NvSciSync gave error %#x; %s", call,
                    (unsigned)error, cure);
}

static cudlaStatus
import_followed(cudlaDevHandle device, const struct dls_semaphore *other,
                struct dls_followed *followed)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);

    if (other->nvsci->ObjDup(other->object, &followed->object) != 0)
        return cudlaErrorNvSci;

    const cudlaExternalSemaphoreHandleDesc desc = {followed->object};
    cudlaStatus status =
        dls_backend()->direct.ImportExternalSemaphore(device, &desc, &followed->address, 0);

    if (status != cudlaSuccess)
        other->nvsci->ObjFree(followed->object);
    return status;
}

cudlaStatus
dls_semaphore_follow(const char *call, cudlaDevHandle device, struct dls_semaphore *semaphore,
                     const struct dls_semaphore *other, uint64_t value,
                     struct NvSciSyncFence *fence)
{
    struct dls_followed *followed = semaphore->followed;

    while (followed && followed->serial != other->serial)
        followed = followed->next;
    if (!followed) {
        followed = calloc(1, sizeof(*followed));
        if (!followed)
            return dls_out_of_memory(call);

        cudlaStatus status = import_followed(device, other, followed);

        if (status != cudlaSuccess) {
            free(followed);
            return dls_fail(status, MSG_CALL_FAILED,
                            "%s: cannot import the other device's semaphore (%s); wait for its job "
                            "on the CPU instead",
                            call, dlashim_status_name((int)status));
        }
        followed->serial = other->serial;
        followed->next = semaphore->followed;
        semaphore->followed = followed;
    }

    int error = semaphore->nvsci->FenceUpdateFence(followed->object, 0, value, fence);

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
