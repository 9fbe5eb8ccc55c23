#include "job_semaphore.h"

#include <stdlib.h>

#include "loader/backend.h"
#include "report/log.h"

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
    void *lists[4] = {0}; /* the DLA's, ours, both merged, and their conflicts */
    bool made = nvsci->AttrListCreate(semaphore->module, &lists[0]) == 0 &&
                nvsci->AttrListCreate(semaphore->module, &lists[1]) == 0 &&
                dls_backend()->direct.GetNvSciSyncAttributes(
                    lists[0], CUDLA_NVSCISYNC_ATTR_SIGNAL) == cudlaSuccess &&
                nvsci->AttrListSetAttrs(lists[1], waiter, DLS_COUNT(waiter)) == 0 &&
                nvsci->AttrListReconcile(lists, 2, &lists[2], &lists[3]) == 0 &&
                nvsci->ObjAlloc(lists[2], &semaphore->object) == 0;

    for (size_t i = 0; i < DLS_COUNT(lists); i++)
        if (lists[i])
            nvsci->AttrListFree(lists[i]);
    return made;
}

static cudlaStatus
set_up(cudlaDevHandle device, struct dls_semaphore *semaphore)
{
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
    const struct dls_nvscisync *nvsci = dls_nvscisync("dlashim_device_new");

    if (!nvsci)
        return cudlaErrorUnsupportedOperation;

    struct dls_semaphore *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory("dlashim_device_new");
    made->nvsci = nvsci;
    dls_set_internal(dls_backend(), true);
    cudlaStatus status = set_up(device, made);
    dls_set_internal(dls_backend(), false);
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

    dls_set_internal(dls_backend(), true);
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
    dls_set_internal(dls_backend(), false);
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

    int error = wait_with(semaphore, context, value,
                          timeout_us < 0                 ? -1
                          : timeout_us > LONGEST_TIMEOUT ? LONGEST_TIMEOUT
                                                         : timeout_us);

    context = atomic_exchange(&semaphore->wait_context, context);
    if (context)
        semaphore->nvsci->CpuWaitContextFree(context);
    return error == 0 || (error == DLS_NVSCI_TIMEOUT && timeout_us >= 0);
}
