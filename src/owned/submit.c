/* SPDX-License-Identifier: MIT */
/*
 * Submitting an owned task: it becomes a plain cudlaTask, and a job that holds what it uses.
 *
 * The record's lock is held across the submission, which keeps the values of the device's semaphore
 * in the order of its tasks.
 */
#include "job.h"

#include <string.h>

#include "track/marker.h"

struct submission {
    const char *call;
    const dlashim_task *task;
    void *stream;
    uint32_t flags;
    cudlaWaitEvents waits;
};

/* The waits of a standalone task that runs after other jobs: its own, then one for each device. */
struct joined_waits {
    CudlaFence events[DLASHIM_MAX_WAITS];
    struct NvSciSyncFence fences[DLASHIM_MAX_WAITS]; /* of the jobs alone; owned */
    size_t fence_count;
};

static cudlaStatus
check_bound(const char *call, const dlashim_task *task)
{
    const struct dls_module *facts = task->module->facts;
    char role[DLS_ROLE_MAX];
    size_t at = 0;

    if (task->bound[DLASHIM_INPUT] == facts->count[DLASHIM_INPUT] &&
        task->bound[DLASHIM_OUTPUT] == facts->count[DLASHIM_OUTPUT] &&
        (!task->bound[DLASHIM_STATISTICS] ||
         task->bound[DLASHIM_STATISTICS] == facts->count[DLASHIM_STATISTICS]))
        return cudlaSuccess;
    while (task->buffers[at])
        at++;
    return dls_refuse(MSG_WRONG_COUNT, "%s: %s has no buffer; bind one", call,
                      dls_tensor_role(role, facts, at));
}

static void
job_hold_all(dlashim_job *job, const dlashim_task *task, size_t tensors)
{
    struct dls_object **held = job->held;

    *held++ = dls_hold(task->module);
    for (size_t i = 0; i < tensors; i++)
        *held++ = dls_hold(task->buffers[i]);
    for (size_t i = 0; i < task->wait_count; i++)
        *held++ = dls_hold(task->waits[i]);
    for (size_t i = 0; i < task->signal_count; i++)
        *held++ = dls_hold(task->signals[i]);
    job->held_count = (size_t)(held - job->held);
}

static cudlaStatus
submit_to_backend(const struct submission *submission, const cudlaTask *plain)
{
    const dlashim_device *device = submission->task->object.device;
    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);

    return device->calls->SubmitTask(device->handle, plain, 1, submission->stream,
                                     submission->flags);
}

static cudlaStatus
job_start(dlashim_job *job, const struct submission *submission)
{
    const dlashim_task *task = submission->task;
    dlashim_device *device = task->object.device;
    struct dls_semaphore *semaphore = device->semaphore;
    uint64_t *objects[DLASHIM_MAX_SIGNALS + 1];
    CudlaFence fences[DLASHIM_MAX_SIGNALS + 1];
    cudlaSignalEvents signals;
    cudlaTask plain = {
        .moduleHandle = task->module->facts->handle,
        .inputTensor = (const uint64_t *const *)task->addresses,
        .numInputTensors = (uint32_t)task->bound[DLASHIM_INPUT],
        .outputTensor = task->addresses + task->bound[DLASHIM_INPUT],
        .numOutputTensors =
            (uint32_t)(task->bound[DLASHIM_OUTPUT] + task->bound[DLASHIM_STATISTICS]),
        .waitEvents = submission->waits.numEvents ? &submission->waits : NULL,
    };

    if (submission->flags & CUDLA_SUBMIT_DIAGNOSTICS_TASK)
        plain.inputTensor = NULL;
    if (semaphore) {
        for (uint32_t i = 0; i < task->signal_count; i++) {
            objects[i] = task->signals[i]->address;
            fences[i] = (CudlaFence){&job->fences[i], task->signal_types[i]};
        }
        objects[task->signal_count] = semaphore->counters->address;
        fences[task->signal_count] = (CudlaFence){NULL, CUDLA_NVSCISYNC_FENCE};
        signals = (cudlaSignalEvents){objects, fences, task->signal_count + 1};
        plain.signalEvents = &signals;
    }
    job->pending = dls_pending_prepare(device->record, &plain, submission->stream);
    if (!job->pending)
        return dls_refuse(MSG_OUT_OF_MEMORY,
                          "%s: there is no memory or CUDA event to follow the job with; free some, "
                          "and check earlier CUDA errors",
                          submission->call);
    job->fence_count = task->signal_count;

    cudlaStatus status = submit_to_backend(submission, &plain);

    if (status != cudlaSuccess)
        return dls_cudla_result(status, submission->call, "cudlaSubmitTask");
    job_hold_all(job, task, (size_t)plain.numInputTensors + plain.numOutputTensors);
    job->pending->owner = job;
    if (semaphore)
        job->pending->semaphore_value = ++semaphore->promised;
    dls_pending_start(device->record, job->pending, 0);
    return cudlaSuccess;
}

/* The caller holds the record's lock. */
static cudlaStatus
submit_locked(const struct submission *submission, dlashim_job **job)
{
    dlashim_device *device = submission->task->object.device;

    dls_pending_poll_some(device->record);
    if (device->semaphore && dls_semaphore_is_spent(device->semaphore)) {
        cudlaStatus status =
            dls_semaphore_renew(submission->call, device->handle, device->semaphore);

        if (status != cudlaSuccess)
            return status;
    }

    dlashim_job *made = dls_job_take(device, submission->task);

    if (!made)
        return dls_out_of_memory(submission->call);

    cudlaStatus status = job_start(made, submission);

    if (status != cudlaSuccess) {
        dls_job_give_back(made);
    } else if (job) {
        dls_object_init(&made->object, device, made->object.destroy);
        *job = made;
    } else {
        dls_pending_drop(device->record, made->pending);
    }
    return status;
}

static cudlaStatus
check_task(const char *call, const dlashim_task *task)
{
    if (!task)
        return dls_missing_argument(call);

    cudlaStatus status = dls_device_usable(task->object.device, call);

    return status == cudlaSuccess ? check_bound(call, task) : status;
}

cudlaStatus
dlashim_task_submit(dlashim_task *task, void *stream, uint32_t flags, dlashim_job **job)
{
    cudlaStatus status = check_task(__func__, task);

    if (status != cudlaSuccess)
        return status;

    dlashim_device *device = task->object.device;
    const struct submission submission = {
        __func__, task, stream, flags, {task->wait_events, task->wait_count}};

    dls_mutex_lock(&device->record->lock);
    status = submit_locked(&submission, job);
    dls_unlock_and_release(device);
    return status;
}

/*
 * Whether a standalone task needs a wait for job `index` of `after`. A handle runs its tasks in
 * order, so only the last job of each other device does. That also keeps any fence from coming
 * twice, which cuDLA forbids.
 */
static bool
needs_wait(const dlashim_device *device, dlashim_job *const *after, size_t count, size_t index)
{
    const dlashim_job *job = after[index];

    if (job->object.device == device)
        return false;
    for (size_t i = 0; i < count; i++) {
        bool is_later = after[i]->pending->semaphore_value > job->pending->semaphore_value;
        bool is_repeat = after[i] == job && i < index;

        if (after[i]->object.device == job->object.device && (is_later || is_repeat))
            return false;
    }
    return true;
}

static cudlaStatus
check_earlier_jobs(const char *call, const dlashim_task *task, dlashim_job *const *after,
                   size_t count)
{
    const dlashim_device *device = task->object.device;
    size_t waits = (size_t)task->wait_count + task->start_count;

    for (size_t i = 0; i < count; i++) {
        const dlashim_device *other = after && after[i] ? after[i]->object.device : NULL;
        cudlaStatus status = dls_device_usable(other, call);

        if (!other || status != cudlaSuccess)
            return status;
        if (!other->semaphore != !device->semaphore)
            return dls_refuse(MSG_WRONG_MODE,
                              "%s: job %zu is on a device in the other mode; open both devices in "
                              "the same mode, or wait for the job first",
                              call, i);
    }
    for (size_t i = 0; device->semaphore && i < count; i++)
        waits += needs_wait(device, after, count, i);
    if (waits > DLASHIM_MAX_WAITS)
        return dls_fail(
            cudlaErrorUnsupportedOperation, MSG_LIMIT,
            "%s: with these jobs the task has %zu waits and start-of-frame signals, and "
            "the limit is %d; wait for some of the jobs on the CPU",
            call, waits, DLASHIM_MAX_WAITS);
    return cudlaSuccess;
}

static cudlaStatus
order_with_stream(const struct submission *submission, const dlashim_job *earlier)
{
    const struct dls_record *record = submission->task->object.device->record;
    int result = dls_marker_hold_stream(record, submission->stream, earlier->pending);

    if (result == 0)
        return cudlaSuccess;
    return dls_fail(cudlaErrorCuda, MSG_CALL_FAILED,
                    "%s: CUDA gave error %d; check the stream, and earlier CUDA errors",
                    submission->call, result);
}

static cudlaStatus
order_with_fence(struct submission *submission, const dlashim_job *earlier,
                 struct joined_waits *joined)
{
    dlashim_device *device = submission->task->object.device;
    const dlashim_device *other = earlier->object.device;
    struct NvSciSyncFence *fence = &joined->fences[joined->fence_count];
    cudlaStatus status =
        dls_semaphore_follow(submission->call, device->handle, device->semaphore, other->semaphore,
                             earlier->pending->semaphore_value, fence);

    if (status != cudlaSuccess)
        return status;
    joined->fence_count++;
    joined->events[submission->waits.numEvents++] = (CudlaFence){fence, CUDLA_NVSCISYNC_FENCE};
    return cudlaSuccess;
}

cudlaStatus
dlashim_task_submit_after(dlashim_task *task, void *stream, uint32_t flags,
                          dlashim_job *const *after, size_t count, dlashim_job **job)
{
    cudlaStatus status = check_task(__func__, task);

    if (status == cudlaSuccess)
        status = check_earlier_jobs(__func__, task, after, count);
    if (status != cudlaSuccess)
        return status;

    dlashim_device *device = task->object.device;
    struct joined_waits joined = {0};
    struct submission submission = {
        __func__, task, stream, flags, {joined.events, task->wait_count}};

    memcpy(joined.events, task->wait_events, task->wait_count * sizeof(joined.events[0]));
    dls_mutex_lock(&device->record->lock);
    for (size_t i = 0; i < count && status == cudlaSuccess; i++) {
        if (!device->semaphore)
            status = order_with_stream(&submission, after[i]);
        else if (needs_wait(device, after, count, i))
            status = order_with_fence(&submission, after[i], &joined);
    }
    if (status == cudlaSuccess)
        status = submit_locked(&submission, job);
    while (joined.fence_count)
        dls_fence_clear(device->semaphore, &joined.fences[--joined.fence_count]);
    dls_unlock_and_release(device);
    return status;
}
