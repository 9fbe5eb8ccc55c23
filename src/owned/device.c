/* SPDX-License-Identifier: MIT */
/* Owned devices, and the counting of references to them and their objects. */
#include "object.h"

#include <stdlib.h>

#include "layers/dispatch.h"
#include "track/marker.h"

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

cudlaStatus
dls_device_cut_off(const dlashim_device *device, const char *call)
{
    if (device->record->cut_off == DLS_CUT_OFF_BY_FAKE)
        return dls_refuse(MSG_DEAD_HANDLE,
                          "%s: dlashim_fake_destroy_all has destroyed the device; make a new one",
                          call);
    return dls_refuse(
        MSG_FORKED,
        "%s: the device was made before this process was forked; fork first, or exec in the child",
        call);
}

/*
 * Jobs keep what they use, but the program may also have given an object's handle to a plain task.
 * Returns whether to release it. The caller holds the record's lock.
 */
static bool
may_release(struct dls_record *record, const char *call, const void *address, cudlaModule module)
{
    char text[DLS_REASON_MAX];

    if (!dls_pending_find_use(record, address, module, text))
        return true;
    return !dls_misuse_refuses(call, MSG_RELEASE_IN_FLIGHT, text);
}

/* Reaping is not a wait of the program's, so the fake must hear why a release is in order. */
static void
hand_back(const void *object, bool told)
{
    const struct dls_hook *hook = dls_loaded_backend->hook;

    if (hook)
        hook->hand_back(object, told);
}

static void
device_close_handle(dlashim_device *device)
{
    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);
    struct dls_record *record = device->record;

    dls_mutex_lock(&record->lock);
    record->semaphore = NULL;
    record->owned = false;
    dls_mutex_unlock(&record->lock);
    if (device->semaphore)
        dls_semaphore_free(device->handle, device->semaphore);
    dls_mutex_lock(&record->lock);
    if (may_release(record, "cudlaDestroyDevice", NULL, NULL))
        dls_track_destroy(device->calls, record);
    dls_mutex_unlock(&record->lock);
    dls_end_explanation();
}

static cudlaStatus
device_open_handle(dlashim_device *device, uint64_t engine, uint32_t flags)
{
    DLS_IN_BACKEND bool scope = dls_enter_backend(NULL);
    cudlaStatus status = dls_track_create(device->calls, engine, &device->handle, flags);

    if (status != cudlaSuccess)
        return dls_cudla_result(status, "dlashim_device_new", "cudlaCreateDevice");
    device->record = dls_record_find(dls_records, device->handle);
    if (!device->record)
        return dls_fail(cudlaErrorCreationFailed, MSG_CALL_FAILED,
                        "dlashim_device_new: the backend gave no handle; run `dlashim doctor`");
    if (flags & CUDLA_STANDALONE)
        status = dls_semaphore_new(device->handle, &device->semaphore);
    if (status != cudlaSuccess) {
        device_close_handle(device);
        return status;
    }
    dls_mutex_lock(&device->record->lock);
    device->record->semaphore = device->semaphore;
    device->record->owned = true;
    dls_mutex_unlock(&device->record->lock);
    return cudlaSuccess;
}

cudlaStatus
dlashim_device_new(uint64_t engine, uint32_t flags, dlashim_device **device)
{
    cudlaStatus status = cudlaSuccess;
    bool entered = false;
    cudlaDevHandle none;

    if (!device)
        return dls_missing_argument(__func__);
    if (!dlashim_backend_available())
        return cudlaCreateDevice(engine, &none, flags); /* which says why */
    if (dls_call_depth)
        return dls_fail(cudlaErrorCreationFailed, MSG_CALL_FAILED,
                        "%s: it was called from inside a cuDLA call; call it from outside",
                        __func__);

    dlashim_device *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory(__func__);
    made->holds = 1;
    made->calls = dls_unchecked_functions(dls_backend());
    if (!(flags & CUDLA_STANDALONE))
        status = dls_context_ensure(__func__, &entered);
    if (status == cudlaSuccess)
        status = device_open_handle(made, engine, flags);
    if (status == cudlaSuccess) {
        *device = made;
        return cudlaSuccess;
    }
    if (entered)
        dls_context_leave_primary();
    free(made);
    return status;
}

void
dls_device_unregister(dlashim_device *device, const uint64_t *address, bool told)
{
    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);

    hand_back(address, told);
    dls_mutex_lock(&device->record->lock);
    if (may_release(device->record, "cudlaMemUnregister", address, NULL))
        dls_track_unregister(device->calls, device->record, address);
    dls_mutex_unlock(&device->record->lock);
    dls_end_explanation();
}

void
dls_device_unload(dlashim_device *device, cudlaModule module)
{
    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);

    hand_back(module, false);
    dls_mutex_lock(&device->record->lock);
    if (may_release(device->record, "cudlaModuleUnload", NULL, module))
        dls_track_unload(device->calls, device->record, module, 0);
    dls_mutex_unlock(&device->record->lock);
    dls_end_explanation();
}

/* Waits for the jobs, all of them dropped by now. Returns false if one cannot be waited for. */
static bool
device_drain(dlashim_device *device)
{
    struct dls_record *record = device->record;
    struct dls_pending *pending = NULL;
    bool waited = true;

    do {
        dls_mutex_lock(&record->lock);

        bool stuck = pending && !dls_pending_settle(record, pending) && !waited;

        dls_pending_poll_some(record);
        pending = dls_pending_any_dropped(record);
        dls_unlock_and_release(device);
        if (stuck)
            return false;
        /* Unlocked, since calls on other handles search this record. Only we recycle the task. */
        waited = !pending || dls_marker_wait(record, pending, DLASHIM_FOREVER) != DLS_MARKER_FAILED;
    } while (pending);
    return true;
}

static bool
device_has_lost_job(const dlashim_device *device)
{
    dls_mutex_lock(&device->record->lock);

    bool has_lost = device->record->lost != NULL;

    dls_mutex_unlock(&device->record->lock);
    return has_lost;
}

static void
device_destroy(dlashim_device *device)
{
    if (!device_drain(device)) {
        dls_log(MSG_CALL_FAILED,
                "the wait for a dropped job failed, so its device is kept rather than freed under "
                "the DLA; signal every fence that a job waits for");
        return;
    }
    if (device_has_lost_job(device)) {
        dls_log(MSG_LEAK, "CUDA failed before a job was seen to end, so the job's device and "
                          "buffers are kept rather than freed under the DLA; restart the process");
        return;
    }
    hand_back(device->handle, true);
    dls_device_free_memory(device);
    dls_stream_free(device->record->context, device->job_stream);
    dls_stream_free(device->record->context, device->copy_stream);
    for (dlashim_job *next; device->spare_jobs; device->spare_jobs = next) {
        next = device->spare_jobs->next_spare;
        free(device->spare_jobs);
    }
    device_close_handle(device);
    free(device);
}

void
dls_device_reap(dlashim_device *device)
{
    dls_mutex_lock(&device->record->lock);
    dls_pending_poll_all(device->record);
    dls_unlock_and_release(device);
}

void
dlashim_device_reap(dlashim_device *device)
{
    if (!device || device->record->cut_off)
        return;
    dls_mutex_lock(&device->record->lock);

    const struct dls_pending *oldest = dls_pending_oldest_dropped(device->record);

    if (oldest)
        dls_marker_want(device->record, oldest);
    dls_pending_poll_all(device->record);
    dls_unlock_and_release(device);
    dls_device_free_memory_if_idle(device);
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
        device_destroy(device);
}

/* Nothing of a device that has been cut off can be released safely. */
void
dlashim_device_unref(dlashim_device *device)
{
    if (!device || device->record->cut_off)
        return;
    dls_mutex_lock(&device->record->lock);
    dls_pending_poll_some(device->record);
    dls_unlock_and_release(device);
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

    if (!device || device->record->cut_off)
        return;
    dls_let_go(object);
    dlashim_device_unref(device);
}
