/* A task's way through the recorder, in either mode. */
#include "internal.h"

#include <time.h>

/* In nanoseconds since 1970. */
static uint64_t
time_of_day(void)
{
    struct timespec now = {0};

    timespec_get(&now, TIME_UTC);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* ---- Slots ---- */

static struct slot *
take_slot(struct handle *handle)
{
    dls_mutex_lock(&recorder.lock);

    struct slot *slot = handle->free;

    if (slot) {
        handle->free = slot->next;
        handle->refs++;
    }
    dls_mutex_unlock(&recorder.lock);
    return slot;
}

void
free_slot(struct slot *slot)
{
    struct handle *handle = slot->handle;

    release_buffers(slot);
    dls_mutex_lock(&recorder.lock);
    slot->next = handle->free;
    handle->free = slot;
    dls_mutex_unlock(&recorder.lock);
    release_handle(handle);
}

void
make_pending(struct slot *slot)
{
    dls_mutex_lock(&recorder.lock);
    queue_add(&slot->handle->pending, slot);
    dls_cond_signal(&slot->handle->changed);
    dls_mutex_unlock(&recorder.lock);
}

struct slot *
oldest_pending(struct handle *handle)
{
    dls_mutex_lock(&recorder.lock);

    struct slot *slot = handle->pending.first;

    dls_mutex_unlock(&recorder.lock);
    return slot;
}

void
end_oldest(struct handle *handle, enum drop_cause cause)
{
    dls_mutex_lock(&recorder.lock);

    struct slot *slot = queue_take(&handle->pending);

    dls_mutex_unlock(&recorder.lock);
    release_buffers(slot);
    if (cause && !slot->is_void)
        drop_task(cause);
    if (cause || slot->is_void) {
        free_slot(slot);
        return;
    }
    slot->task.ended = time_of_day();
    write_later(slot);
}

/* ---- Submitting ---- */

/* If it has not, the backend will refuse it. */
static bool
has_modules_tensors(const struct handle *handle, const cudlaTask *task)
{
    const struct recorded_loadable *facts = &handle->network->facts;

    return task->moduleHandle == handle->module && task->numInputTensors == facts->input_count &&
           task->numOutputTensors >= facts->count - facts->input_count;
}

/* Gives a slot that holds the task's buffers, or else says why there is none. */
static enum drop_cause
prepare_slot(struct handle *handle, const cudlaTask *task, uint64_t number, struct slot **prepared)
{
    if (recorder.shared->ended_by)
        return recorder.shared->ended_by;
    if (!handle || !handle->is_ready || !has_modules_tensors(handle, task))
        return DROP_NO_MEANS;
    if (handle->is_standalone && (handle->relay.has_stored_signals || !can_relay(task)))
        return DROP_ODD_FORM;

    struct slot *slot = take_slot(handle);
    enum drop_cause cause = slot ? hold_buffers(slot, task) : DROP_BEHIND;

    if (cause && slot)
        free_slot(slot);
    if (cause)
        return cause;
    slot->is_void = false;
    slot->task = (struct recorded_task){
        .number = number,
        .process = dls_process_id(),
        .engine = handle->engine,
        .is_standalone = handle->is_standalone,
        .submitted = time_of_day(),
    };
    *prepared = slot;
    return NOT_DROPPED;
}

/* Submits `count` tasks in one call. They can be recorded only if that is 1. */
static cudlaStatus
submit_together(struct handle *handle, cudlaDevHandle device, const cudlaTask *tasks,
                uint32_t count, void *stream, uint32_t flags)
{
    struct recorder_shared *shared = recorder.shared;
    uint64_t last = atomic_fetch_add(&shared->numbered, count) + count;
    uint64_t wanted = 0;
    struct slot *slot = NULL;
    enum drop_cause cause = DROP_ODD_FORM;
    cudlaStatus status;

    for (uint64_t number = last - count + 1; number <= last; number++)
        wanted += number >= shared->first_task && number <= shared->last_task;
    shared->wanted += wanted;
    if (handle)
        handle->latest_task = last;
    if (wanted && count == 1)
        cause = prepare_slot(handle, tasks, last, &slot);
    if (!slot || !handle)
        status = recorder.backend.SubmitTask(device, tasks, count, stream, flags);
    else if (handle->is_standalone)
        status = submit_standalone(slot, tasks, stream, flags);
    else
        status = submit_hybrid(slot, tasks, stream, flags);

    /* What was refused is no task, and gives its number back unless another has been given since.
     */
    if (status != cudlaSuccess) {
        shared->wanted -= wanted;
        atomic_compare_exchange_strong(&shared->numbered, &last, last - count);
    }
    while (status == cudlaSuccess && !slot && wanted--)
        drop_task(cause);
    return status;
}

static bool
are_networks(const cudlaTask *tasks, uint32_t count, uint32_t flags)
{
    for (uint32_t i = 0; tasks && i < count; i++)
        if (!tasks[i].inputTensor || !tasks[i].outputTensor)
            return false;
    return tasks && count && !(flags & (CUDLA_SUBMIT_NOOP | CUDLA_SUBMIT_DIAGNOSTICS_TASK));
}

static cudlaStatus
submit_to_handle(struct handle *handle, const cudlaTask *tasks, uint32_t count, void *stream,
                 uint32_t flags)
{
    cudlaStatus status = cudlaSuccess;

    if (!are_networks(tasks, count, flags))
        return recorder.backend.SubmitTask(handle->device, tasks, count, stream, flags);
    /* Stored signals belong to the call's last task, so such a call must stay whole. */
    if (handle->relay.has_stored_signals)
        return submit_together(handle, handle->device, tasks, count, stream, flags);
    /* One task's output may be the next one's input, so each needs its copies around it. */
    for (uint32_t i = 0; i < count && status == cudlaSuccess; i++)
        status = submit_together(handle, handle->device, &tasks[i], 1, stream, flags);
    return status;
}

/* A call with only events stores them for the next that has a task. */
static void
note_stored_signals(struct relay *relay, const cudlaTask *task)
{
    if (task->outputTensor)
        relay->has_stored_signals = false;
    else if (task->signalEvents)
        relay->has_stored_signals = task->signalEvents->numEvents > 0;
}

cudlaStatus
submit_tasks(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count, void *stream,
             uint32_t flags)
{
    struct handle *handle = find_handle(device);

    if (!handle)
        return are_networks(tasks, count, flags)
                   ? submit_together(NULL, device, tasks, count, stream, flags)
                   : recorder.backend.SubmitTask(device, tasks, count, stream, flags);

    bool could_be_cancelled = dls_allow_cancellation(false);

    /*
     * A failure spoils the events of every handle. So the tasks that the program has waited for are
     * settled first, even if this one is not to be recorded.
     */
    if (!handle->is_standalone)
        collect_hybrid_handles();
    /* The watcher calls cuDLA too, so the program's promise that no other thread does is void. */
    flags &= ~(uint32_t)CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE;
    dls_mutex_lock(&handle->submitting);

    cudlaStatus status = submit_to_handle(handle, tasks, count, stream, flags);

    if (status == cudlaSuccess && tasks)
        note_stored_signals(&handle->relay, tasks);
    dls_mutex_unlock(&handle->submitting);
    dls_allow_cancellation(could_be_cancelled);
    release_handle(handle);
    return status;
}
