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

/* A job's failure is the answer to a wait, and not a mistake in it, so it draws no message. */
static void
job_hand_over_failure(const char *call, const dlashim_job *job, cudlaStatus status)
{
    const dlashim_device *device = job->object.device;
    char text[DLS_REASON_MAX];

    /* The shim's own question is hidden from the fake, which must learn that the program knows. */
    if (dls_loaded_backend->hook)
        dls_loaded_backend->direct.GetLastError(device->handle);
    dls_format(text, sizeof(text),
               "%s: task %" PRIu64 ", or another on its device, failed with %s (%d): %s; drop the "
               "device, and make a new one",
               call, job->pending->number, dlashim_status_name((int)status), (int)status,
               dlashim_status_description((int)status));
    dls_set_last_error(text);
}

static cudlaStatus
job_wait(const char *call, dlashim_job *job, int64_t timeout_us)
{
    dlashim_device *device = job ? job->object.device : NULL;
    cudlaStatus status = dls_device_usable(device, call);

    if (!device || status != cudlaSuccess)
        return status;

    struct dls_record *record = device->record;
    bool waited = dls_marker_wait(record, job->pending, timeout_us);

    dls_mutex_lock(&record->lock);
    dls_pending_poll_some(record);

    bool ended = dls_pending_has_ended(record, job->pending);

    job->seen_to_end = ended;
    status = ended ? job->pending->status : DLASHIM_PENDING;
    dls_unlock_and_release(device);
    if (ended && status != cudlaSuccess)
        job_hand_over_failure(call, job, status);
    if (ended || waited)
        return status;
    return dls_fail(device->semaphore ? cudlaErrorNvSci : cudlaErrorCuda, MSG_CALL_FAILED,
                    "%s: the wait for task %" PRIu64
                    " failed, and the job is still pending; see the messages before this",
                    call, job->pending->number);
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
