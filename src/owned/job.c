#include "object.h"

#include <inttypes.h>
#include <stdlib.h>

#include "track/job_semaphore.h"

/* The module comes first in `held`, and so is let go of last. */
static void
let_go_of_all(dlashim_job *job)
{
    while (job->fence_count)
        job->object.device->nvsci->FenceClear(&job->fences[--job->fence_count]);
    while (job->held_count)
        dls_let_go(job->held[--job->held_count]);
}

static void
recycle(dlashim_device *device, dlashim_job *job)
{
    if (job->flight)
        dls_flight_recycle(device->record, job->flight);
    job->next_spare = device->spare_jobs;
    device->spare_jobs = job;
}

void
dls_unlock_and_release(dlashim_device *device)
{
    struct dls_record *record = device->record;
    struct dls_flight *landed = record->landed;

    record->landed = NULL;
    dls_mutex_unlock(&record->lock);
    if (!landed)
        return;
    /* Unlocked, because this unregisters, and runs the program's callbacks. */
    for (struct dls_flight *flight = landed; flight; flight = flight->newer)
        let_go_of_all(flight->job);
    dls_mutex_lock(&record->lock);
    for (struct dls_flight *next; landed; landed = next) {
        next = landed->newer;
        recycle(device, landed->job);
    }
    dls_mutex_unlock(&record->lock);
}

/* The caller holds the record's lock. */
static void
mark_dropped(struct dls_record *record, struct dls_flight *flight)
{
    flight->dropped = true;
    if (flight->ended) {
        flight->newer = record->landed;
        record->landed = flight;
    }
}

static void
drop(struct dls_object *object)
{
    struct dls_record *record = object->device->record;

    dls_mutex_lock(&record->lock);
    mark_dropped(record, ((dlashim_job *)object)->flight);
    dls_flights_reap(record);
    dls_unlock_and_release(object->device);
}

static dlashim_job *
take_job(dlashim_device *device, const dlashim_task *task)
{
    size_t capacity = 1 + task->module->tensor_count + DLASHIM_MAX_WAITS + DLASHIM_MAX_SIGNALS;
    dlashim_job *job = device->spare_jobs;

    if (job)
        device->spare_jobs = job->next_spare;
    if (job && job->capacity >= capacity)
        return job;
    free(job);
    job = calloc(1, sizeof(*job) + capacity * sizeof(void *));
    if (job) {
        job->capacity = capacity;
        job->object.device = device;
        job->object.destroy = drop;
    }
    return job;
}

static void
hold_all(dlashim_job *job, const dlashim_task *task, size_t tensors)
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

/* The caller holds the record's lock, which keeps the semaphore's values in the tasks' order. */
static cudlaStatus
launch(dlashim_job *job, const dlashim_task *task, void *stream, uint32_t flags)
{
    dlashim_device *device = task->object.device;
    struct dls_semaphore *semaphore = device->record->semaphore;
    uint64_t *objects[DLASHIM_MAX_SIGNALS + 1];
    CudlaFence fences[DLASHIM_MAX_SIGNALS + 1];
    const cudlaWaitEvents waits = {task->wait_events, task->wait_count};
    cudlaSignalEvents signals = {objects, fences, task->signal_count + 1};
    const cudlaTask plain = {
        .moduleHandle = task->module->facts->handle,
        .inputTensor =
            flags & CUDLA_SUBMIT_DIAGNOSTICS_TASK ? NULL : (const uint64_t *const *)task->addresses,
        .numInputTensors = (uint32_t)task->bound[DLASHIM_INPUT],
        .outputTensor = task->addresses + task->bound[DLASHIM_INPUT],
        .numOutputTensors =
            (uint32_t)(task->bound[DLASHIM_OUTPUT] + task->bound[DLASHIM_STATISTICS]),
        .waitEvents = task->wait_count ? &waits : NULL,
        .signalEvents = semaphore ? &signals : NULL,
    };

    for (uint32_t i = 0; i < task->signal_count; i++) {
        objects[i] = task->signals[i]->base.address;
        fences[i] = (CudlaFence){&job->fences[i], task->signal_types[i]};
    }
    objects[task->signal_count] = semaphore ? semaphore->address : NULL;
    fences[task->signal_count] = (CudlaFence){NULL, CUDLA_NVSCISYNC_FENCE};
    job->flight = dls_flight_prepare(device->record, &plain);
    if (!job->flight)
        return dls_fail(cudlaErrorOutOfResources, MSG_OUT_OF_MEMORY,
                        "dlashim_task_submit: there is no memory or CUDA event to follow the job "
                        "with; free some, and check earlier CUDA errors");
    job->fence_count = task->signal_count;

    dls_call_depth++;
    cudlaStatus status =
        dls_loaded_backend->calls->SubmitTask(device->handle, &plain, 1, stream, flags);
    dls_call_depth--;
    if (status != cudlaSuccess)
        return dls_cudla_result(status, "dlashim_task_submit", "cudlaSubmitTask");
    hold_all(job, task, (size_t)plain.numInputTensors + plain.numOutputTensors);
    job->flight->job = job;
    job->flight->semaphore_value = semaphore ? ++semaphore->promised : 0;
    dls_flight_launch(device->record, job->flight, stream, 0);
    return cudlaSuccess;
}

static cudlaStatus
check_bound(const dlashim_task *task)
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
    return dls_fail(cudlaErrorInvalidParam, MSG_WRONG_COUNT,
                    "dlashim_task_submit: %s has no buffer; bind one",
                    dls_tensor_role(role, facts, at));
}

cudlaStatus
dlashim_task_submit(dlashim_task *task, void *stream, uint32_t flags, dlashim_job **job)
{
    dlashim_device *device = task ? task->object.device : NULL;
    cudlaStatus status = dls_device_usable(device, __func__);

    if (!device || status != cudlaSuccess || (status = check_bound(task)) != cudlaSuccess)
        return status;
    dls_mutex_lock(&device->record->lock);
    dls_flights_reap(device->record);

    dlashim_job *made = take_job(device, task);

    status = made ? launch(made, task, stream, flags) : dls_out_of_memory(__func__);
    if (made && status != cudlaSuccess) {
        let_go_of_all(made); /* only fences */
        recycle(device, made);
    } else if (made && job) {
        dls_object_init(&made->object, device, drop);
        *job = made;
    } else if (made) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): its flight points to it */
        mark_dropped(device->record, made->flight);
    }
    dls_unlock_and_release(device);
    return status;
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

    if (!device || device->record->inherited)
        return;
    dls_let_go(job);
    dls_device_drop_hold(device);
}

static cudlaStatus
wait_for(const char *call, dlashim_job *job, int64_t timeout_us)
{
    dlashim_device *device = job ? job->object.device : NULL;
    cudlaStatus status = dls_device_usable(device, call);

    if (!device || status != cudlaSuccess)
        return status;

    struct dls_record *record = device->record;
    bool waited = dls_flight_block(record, job->flight, timeout_us);

    dls_mutex_lock(&record->lock);
    bool ended = dls_flight_poll(record, job->flight);

    dls_flights_reap(record);
    ended |= job->flight->ended;
    status = ended ? job->flight->status : DLASHIM_PENDING;
    dls_unlock_and_release(device);
    /* The shim's own question is hidden from the fake, which must learn that the program knows. */
    if (ended && status != cudlaSuccess && dls_loaded_backend->hook)
        dls_loaded_backend->direct.GetLastError(device->handle);
    if (ended || waited)
        return status;
    return dls_fail(device->nvsci ? cudlaErrorNvSci : cudlaErrorCuda, MSG_CALL_FAILED,
                    "%s: the wait for task %" PRIu64
                    " failed, and the job is still pending; see the messages before this",
                    call, job->flight->number);
}

cudlaStatus
dlashim_job_poll(dlashim_job *job)
{
    return wait_for(__func__, job, 0);
}
cudlaStatus
dlashim_job_wait(dlashim_job *job, int64_t timeout_us)
{
    return wait_for(__func__, job, timeout_us);
}

cudlaStatus
dlashim_job_get_fence(dlashim_job *job, uint32_t index, struct NvSciSyncFence *fence)
{
    if (!job || !fence)
        return dls_missing_argument(__func__);
    if (index >= job->fence_count)
        return dls_fail(cudlaErrorInvalidParam, MSG_WRONG_COUNT,
                        "%s: the index is %" PRIu32 ", but the task had %" PRIu32
                        " signals; count from 0",
                        __func__, index, job->fence_count);

    int error = job->object.device->nvsci->FenceDup(&job->fences[index], fence);

    return error ? dls_fail(cudlaErrorNvSci, MSG_CALL_FAILED,
                            "%s: NvSciSync gave error %#x; start from a fence of zeros", __func__,
                            (unsigned)error)
                 : cudlaSuccess;
}
