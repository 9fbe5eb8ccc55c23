/* SPDX-License-Identifier: MIT */
/*
 * Jobs. A job holds all that its task used, until it has both ended and been dropped. The shim has
 * no thread, so a dropped job is released by whichever later call on its device finds it ended.
 */
#include "job.h"

#include <inttypes.h>
#include <stdlib.h>

#include "track/marker.h"

/* The module comes first in `held`, and so is let go of last. */
static void
job_let_go_of_all(dlashim_job *job)
{
    while (job->fence_count)
        dls_fence_clear(job->object.device->semaphore, &job->fences[--job->fence_count]);
    while (job->held_count)
        dls_let_go(job->held[--job->held_count]);
}

static void
job_recycle(dlashim_device *device, dlashim_job *job)
{
    if (job->pending)
        dls_pending_recycle(device->record, job->pending);
    job->next_spare = device->spare_jobs;
    device->spare_jobs = job;
}

void
dls_job_give_back(dlashim_job *job)
{
    job_let_go_of_all(job); /* It has only fences so far. */
    job_recycle(job->object.device, job);
}

void
dls_unlock_and_release(dlashim_device *device)
{
    struct dls_record *record = device->record;
    struct dls_pending *unwanted = record->unwanted;

    record->unwanted = NULL;
    dls_mutex_unlock(&record->lock);
    if (!unwanted)
        return;
    /* Unlocked, because this unregisters, and runs the program's callbacks. */
    for (struct dls_pending *each = unwanted; each; each = each->newer)
        job_let_go_of_all(each->owner);
    dls_mutex_lock(&record->lock);
    for (struct dls_pending *next; unwanted; unwanted = next) {
        next = unwanted->newer;
        job_recycle(device, unwanted->owner);
    }
    dls_mutex_unlock(&record->lock);
}

static void
job_drop(struct dls_object *object)
{
    dlashim_job *job = (dlashim_job *)object;
    dlashim_device *device = object->device;
    struct dls_record *record = device->record;

    if (job->seen_to_end)
        job_let_go_of_all(job);
    dls_mutex_lock(&record->lock);
    if (job->seen_to_end)
        job_recycle(device, job);
    else
        dls_pending_drop(record, job->pending);
    dls_pending_poll_some(record);
    dls_unlock_and_release(device);
}

dlashim_job *
dls_job_take(dlashim_device *device, const dlashim_task *task)
{
    size_t capacity = 1 + task->module->tensor_count + DLASHIM_MAX_WAITS + DLASHIM_MAX_SIGNALS;
    dlashim_job *job = device->spare_jobs;

    if (job)
        device->spare_jobs = job->next_spare;
    if (job && job->capacity >= capacity) {
        job->pending = NULL;
        job->seen_to_end = false;
        return job;
    }
    free(job);
    job = calloc(1, sizeof(*job) + capacity * sizeof(void *));
    if (job) {
        job->capacity = capacity;
        job->object.device = device;
        job->object.destroy = job_drop;
    }
    return job;
}

dlashim_job *
dlashim_job_ref(dlashim_job *job)
{
    return dls_ref(job);
}

void
dlashim_job_unref(dlashim_job *job)
{
    dlashim_device *device = job ? job->object.device : NULL;

    if (!device || device->record->cut_off)
        return;
    dls_let_go(job);
    dls_device_drop_hold(device);
}

/* The shim's own question was hidden from the fake, which must learn that the program knows. */
static void
ask_for_error_openly(const dlashim_device *device)
{
    if (!dls_loaded_backend->hook)
        return;

    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);

    dls_loaded_backend->direct.GetLastError(device->handle);
}

/* A job's failure is the answer to a wait, and not a mistake in it, so it draws no message. */
static void
job_hand_over_failure(const char *call, const dlashim_job *job, cudlaStatus status)
{
    const dlashim_device *device = job->object.device;
    /* A hybrid failure leaves an error in CUDA that no new handle or context escapes. */
    const char *cure = device->semaphore
                           ? "drop the device, and make a new one"
                           : "CUDA does not recover from that, so restart the process";
    char text[DLS_REASON_MAX];

    if (status == DLASHIM_UNCONFIRMED) {
        dls_format(text, sizeof(text),
                   "%s: task %" PRIu64 " has ended, but so has a later one, and cuDLA tells only "
                   "how the last one went; wait for each job before the next one ends",
                   call, job->pending->number);
    } else {
        ask_for_error_openly(device);
        dls_format(text, sizeof(text),
                   "%s: task %" PRIu64 ", or other work beside it, failed with %s (%d): %s; %s",
                   call, job->pending->number, dlashim_status_name((int)status), (int)status,
                   dlashim_status_description((int)status), cure);
    }
    dls_set_last_error(text);
}

/* The wait itself has failed, though the job has ended. The program is about to be told so. */
static void
job_tell_of_end(const dlashim_job *job)
{
    const struct dls_record *record = job->object.device->record;
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);

    dls_marker_poll(record, job->pending);
}

static cudlaStatus
job_wait(const char *call, dlashim_job *job, int64_t timeout_us)
{
    dlashim_device *device = job ? job->object.device : NULL;
    cudlaStatus status = dls_device_usable(device, call);

    if (!device || status != cudlaSuccess)
        return status;

    struct dls_record *record = device->record;
    enum dls_marker_state state = dls_marker_wait(record, job->pending, timeout_us);

    if (state == DLS_MARKER_PENDING) {
        /* Another thread's submission may hold the lock for as long as the DLA hangs. */
        if (dls_mutex_trylock(&record->lock)) {
            dls_pending_poll_some(record);
            dls_unlock_and_release(device);
        }
        return DLASHIM_PENDING;
    }
    dls_mutex_lock(&record->lock);
    dls_pending_poll_some(record);

    bool settled = dls_pending_settle(record, job->pending);

    job->seen_to_end = settled && !job->pending->lost;
    if (job->seen_to_end && state == DLS_MARKER_FAILED)
        job_tell_of_end(job);
    if (settled)
        status = job->pending->status;
    dls_unlock_and_release(device);
    if (!settled)
        return dls_fail(device->semaphore ? cudlaErrorNvSci : cudlaErrorCuda, MSG_CALL_FAILED,
                        "%s: the wait for task %" PRIu64
                        " failed, and the job is still pending; see the messages before this",
                        call, job->pending->number);
    if (status != cudlaSuccess)
        job_hand_over_failure(call, job, status);
    return status;
}

cudlaStatus
dlashim_job_poll(dlashim_job *job)
{
    return job_wait(__func__, job, 0);
}

cudlaStatus
dlashim_job_wait(dlashim_job *job, int64_t timeout_us)
{
    return job_wait(__func__, job, timeout_us);
}

cudlaStatus
dlashim_job_get_fence(dlashim_job *job, uint32_t index, struct NvSciSyncFence *fence)
{
    if (!job || !fence)
        return dls_missing_argument(__func__);
    if (index >= job->fence_count)
        return dls_refuse(MSG_WRONG_COUNT,
                          "%s: the index is %" PRIu32 ", but the task had %" PRIu32
                          " signals; count from 0",
                          __func__, index, job->fence_count);
    return dls_fence_duplicate(__func__, job->object.device->semaphore, &job->fences[index], fence);
}
