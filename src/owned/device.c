#include "object.h"

#include <stdlib.h>

#include "track/job_semaphore.h"

cudlaStatus
dls_cudla_result(cudlaStatus status, const char *call, const char *function)
{
    if (status == cudlaSuccess || dls_backend()->hook)
        return status;
    return dls_fail(status, MSG_CALL_FAILED,
                    "%s: %s gave %s (%d): %s; `dlashim run` can often tell more", call, function,
                    dlashim_status_name((int)status), (int)status,
                    dlashim_status_description((int)status));
}

/* Does as the CUDA runtime would. `*entered` tells whether the context is new to this thread. */
static cudlaStatus
ensure_context(bool *entered)
{
    struct CUctx_st *context = NULL;
    int result = dlashim_cuInit(0);

    if (result == 0)
        result = dlashim_cuCtxGetCurrent(&context);
    if (result == 0 && !context) {
        result = dlashim_cuDevicePrimaryCtxRetain(&context, 0);
        *entered = result == 0;
        if (*entered)
            result = dlashim_cuCtxSetCurrent(context);
    }
    if (result == 0)
        return cudlaSuccess;
    if (!dlashim_cuda_available())
        return cudlaErrorCuda;
    return dls_fail(cudlaErrorCuda, MSG_CALL_FAILED,
                    "dlashim_device_new: hybrid mode needs a CUDA context, but CUDA gave error %d; "
                    "check the GPU, or use standalone mode",
                    result);
}

static cudlaStatus
open_handle(dlashim_device *device, uint64_t engine, uint32_t flags)
{
    struct dls_semaphore *semaphore = NULL;
    cudlaStatus status = dls_checked_functions.CreateDevice(engine, &device->handle, flags);

    if (status != cudlaSuccess)
        return dls_cudla_result(status, "dlashim_device_new", "cudlaCreateDevice");
    if (flags & CUDLA_STANDALONE)
        status = dls_semaphore_new(device->handle, &semaphore);
    if (status == cudlaSuccess && !(device->record = dls_record_lock(device->handle)))
        status = dls_fail(
            cudlaErrorCreationFailed, MSG_CALL_FAILED,
            "dlashim_device_new: it was called from inside a cuDLA call; call it from outside");
    if (!device->record) {
        if (semaphore)
            dls_semaphore_free(device->handle, semaphore);
        dls_checked_functions.DestroyDevice(device->handle);
        return status;
    }
    device->nvsci = semaphore ? semaphore->nvsci : NULL;
    device->record->semaphore = semaphore;
    device->record->owned = true;
    dls_mutex_unlock(&device->record->lock);
    return cudlaSuccess;
}

cudlaStatus
dlashim_device_new(uint64_t engine, uint32_t flags, dlashim_device **device)
{
    bool entered = false;
    cudlaDevHandle none;

    if (!device)
        return dls_missing_argument(__func__);
    if (!dlashim_backend_available())
        return cudlaCreateDevice(engine, &none, flags); /* which says why */

    dlashim_device *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory(__func__);

    cudlaStatus status = flags & CUDLA_STANDALONE ? cudlaSuccess : ensure_context(&entered);

    if (status == cudlaSuccess)
        status = open_handle(made, engine, flags);
    if (made->record) {
        made->holds = 1;
        *device = made;
        return cudlaSuccess;
    }
    if (entered) {
        dlashim_cuCtxSetCurrent(NULL);
        dlashim_cuDevicePrimaryCtxRelease(0);
    }
    free(made);
    return status;
}

static struct dls_flight *
oldest_dropped(const struct dls_record *record)
{
    struct dls_flight *flight = record->oldest;

    while (flight && !flight->dropped)
        flight = flight->newer;
    return flight;
}

/* Waits for the jobs, all of them dropped by now. Returns false if one cannot be waited for. */
static bool
drain(dlashim_device *device)
{
    struct dls_record *record = device->record;
    struct dls_flight *flight = NULL;
    bool waited = true;

    do {
        dls_mutex_lock(&record->lock);

        bool stuck = flight && !dls_flight_poll(record, flight) && !waited;

        dls_flights_reap(record);
        flight = oldest_dropped(record);
        dls_unlock_and_release(device);
        if (stuck)
            return false;
        /* Unlocked, since calls on other handles search this record. Only we recycle the flight. */
        waited = !flight || dls_flight_block(record, flight, DLASHIM_FOREVER);
    } while (flight);
    return true;
}

static void
destroy(dlashim_device *device)
{
    struct dls_record *record = device->record;

    if (!drain(device)) {
        dls_log(MSG_CALL_FAILED,
                "the wait for a dropped job failed, so its device is kept rather than freed under "
                "the DLA; signal every fence that a job waits for");
        return;
    }
    for (dlashim_job *next; device->spare_jobs; device->spare_jobs = next) {
        next = device->spare_jobs->next_spare;
        free(device->spare_jobs);
    }
    dls_mutex_lock(&record->lock);
    struct dls_semaphore *semaphore = record->semaphore;

    record->semaphore = NULL;
    record->owned = false;
    dls_mutex_unlock(&record->lock);
    if (semaphore)
        dls_semaphore_free(device->handle, semaphore);
    dls_checked_functions.DestroyDevice(device->handle);
    free(device);
}

void
dls_device_reap(dlashim_device *device)
{
    dls_mutex_lock(&device->record->lock);
    dls_flights_reap(device->record);
    dls_unlock_and_release(device);
}

void
dlashim_device_reap(dlashim_device *device)
{
    if (!device || device->record->inherited)
        return;
    dls_mutex_lock(&device->record->lock);

    const struct dls_flight *flight = oldest_dropped(device->record);

    /* This is the program's own poll, which a lazy fake must see. */
    if (flight)
        dls_flight_block(device->record, flight, 0);
    dls_flights_reap(device->record);
    dls_unlock_and_release(device);
}

dlashim_device *
dlashim_device_ref(dlashim_device *device)
{
    if (device)
        atomic_fetch_add_explicit(&device->holds, 1, memory_order_relaxed);
    return device;
}

void
dls_device_drop_hold(dlashim_device *device)
{
    if (atomic_fetch_sub_explicit(&device->holds, 1, memory_order_acq_rel) == 1)
        destroy(device);
}

/* In a forked child, nothing of the parent's can be released safely. */
void
dlashim_device_unref(dlashim_device *device)
{
    if (!device || device->record->inherited)
        return;
    dls_device_reap(device);
    dls_device_drop_hold(device);
}

cudlaDevHandle
dlashim_device_handle(const dlashim_device *device)
{
    return device ? device->handle : NULL;
}

void *
dls_ref(void *object)
{
    if (object)
        dlashim_device_ref(((struct dls_object *)dls_hold(object))->device);
    return object;
}

void
dls_unref(void *object)
{
    dlashim_device *device = object ? ((struct dls_object *)object)->device : NULL;

    if (!device || device->record->inherited)
        return;
    dls_let_go(object);
    dlashim_device_unref(device);
}
