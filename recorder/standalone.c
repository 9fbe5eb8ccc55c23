/*
 * Standalone mode. The program may reuse a task's buffers as soon as its signals come, so the
 * copies must come first. One submission therefore becomes two:
 *
 *     the task    waits as the program asked, and signals `ended`
 *     a no-op     waits for `copied`, and gives the program's signals
 *
 * Between them the watcher takes the status and copies the tensors. A handle runs its tasks in
 * order, so the next one waits too.
 */
#include "internal.h"

#define MOST_SIGNALS 58
/* How long the watcher waits before it looks whether the handle is closing. */
#define GLANCE_US 20000

/* ---- Sync objects ---- */

static bool
describe_party(const struct relay *relay, enum party party, bool signals, NvSciSyncAttrList list)
{
    const bool yes = true;
    const NvSciSyncAccessPerm role =
        signals ? NvSciSyncAccessPerm_SignalOnly : NvSciSyncAccessPerm_WaitOnly;
    /* A task may signal only one sync point, which is the program's. The last key asks for none. */
    const NvSciSyncAttrKeyValuePair pairs[] = {
        {NvSciSyncAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciSyncAttrKey_RequiredPerm, &role, sizeof(role)},
        {NvSciSyncAttrKey_RequireDeterministicFences, &yes, sizeof(yes)},
    };

    if (party == THE_CPU)
        return call.NvSciSyncAttrListSetAttrs(list, pairs, DLS_COUNT(pairs) - signals) ==
               NvSciError_Success;
    if (party == THE_GPU)
        return call.cuDeviceGetNvSciSyncAttributes(list, relay->gpu, CUDA_NVSCISYNC_ATTR_WAIT) ==
               CUDA_SUCCESS;
    return recorder.backend.GetNvSciSyncAttributes(
               (uint64_t *)list,
               signals ? CUDLA_NVSCISYNC_ATTR_SIGNAL : CUDLA_NVSCISYNC_ATTR_WAIT) == cudlaSuccess;
}

bool
make_sync_object(struct relay *relay, enum party signaller, enum party waiter, NvSciSyncObj *object)
{
    enum {
        SIGNALLER,
        WAITER,
        MERGED,
        CONFLICTS,
        LISTS
    };
    NvSciSyncAttrList lists[LISTS] = {0};
    bool is_made =
        (relay->module || call.NvSciSyncModuleOpen(&relay->module) == NvSciError_Success) &&
        call.NvSciSyncAttrListCreate(relay->module, &lists[SIGNALLER]) == NvSciError_Success &&
        call.NvSciSyncAttrListCreate(relay->module, &lists[WAITER]) == NvSciError_Success &&
        describe_party(relay, signaller, true, lists[SIGNALLER]) &&
        describe_party(relay, waiter, false, lists[WAITER]) &&
        call.NvSciSyncAttrListReconcile(lists, MERGED, &lists[MERGED], &lists[CONFLICTS]) ==
            NvSciError_Success &&
        call.NvSciSyncObjAlloc(lists[MERGED], object) == NvSciError_Success;

    for (size_t i = 0; i < LISTS; i++)
        if (lists[i])
            call.NvSciSyncAttrListFree(lists[i]);
    return is_made;
}

static bool
import_sync_object(const struct handle *handle, NvSciSyncObj object, uint64_t **address)
{
    const cudlaExternalSemaphoreHandleDesc desc = {object};

    return recorder.backend.ImportExternalSemaphore(handle->device, &desc, address, 0) ==
           cudlaSuccess;
}

bool
open_standalone(struct handle *handle)
{
    struct relay *relay = &handle->relay;

    dls_mutex_lock(&handle->submitting);

    bool is_open =
        make_sync_object(relay, THE_DLA, THE_CPU, &relay->ended) &&
        make_sync_object(relay, THE_CPU, THE_DLA, &relay->copied) &&
        import_sync_object(handle, relay->ended, &relay->ended_address) &&
        import_sync_object(handle, relay->copied, &relay->copied_address) &&
        call.NvSciSyncCpuWaitContextAlloc(relay->module, &relay->waiter) == NvSciError_Success;

    dls_mutex_unlock(&handle->submitting);
    return is_open;
}

void
close_standalone(struct handle *handle)
{
    ASIDE(NULL);
    struct relay *relay = &handle->relay;

    close_gpu_reader(handle);
    if (relay->ended_address)
        recorder.backend.MemUnregister(handle->device, relay->ended_address);
    if (relay->copied_address)
        recorder.backend.MemUnregister(handle->device, relay->copied_address);
    if (relay->ended)
        call.NvSciSyncObjFree(relay->ended);
    if (relay->copied)
        call.NvSciSyncObjFree(relay->copied);
    if (relay->waiter)
        call.NvSciSyncCpuWaitContextFree(relay->waiter);
    if (relay->module)
        call.NvSciSyncModuleClose(relay->module);
}

/* ---- Submitting ---- */

struct signals {
    cudlaSignalEvents events;
    uint64_t *addresses[MOST_SIGNALS + 1];
    CudlaFence fences[MOST_SIGNALS + 1];
};

static void
add_signal(struct signals *signals, uint64_t *address, CudlaFence fence)
{
    signals->addresses[signals->events.numEvents] = address;
    signals->fences[signals->events.numEvents++] = fence;
    signals->events.devPtrs = signals->addresses;
    signals->events.eofFences = signals->fences;
}

/* If it cannot, the backend will refuse it. */
bool
can_relay(const cudlaTask *task)
{
    const cudlaSignalEvents *signals = task->signalEvents;

    return !signals || !signals->numEvents ||
           (signals->numEvents <= MOST_SIGNALS && signals->devPtrs && signals->eofFences);
}

/* The fakes do not count it as a task, but they do explain what is wrong with its signals. */
static cudlaStatus
submit_no_op(const struct handle *handle, cudlaTask task, NvSciSyncFence *copied,
             struct signals *at_end)
{
    const CudlaFence fence = {copied, CUDLA_NVSCISYNC_FENCE};
    const cudlaWaitEvents waits = {&fence, 1};

    task.waitEvents = &waits;
    task.signalEvents = at_end->events.numEvents ? &at_end->events : NULL;
    if (recorder.host.hook)
        recorder.host.hook->set_recording(true);

    cudlaStatus status =
        recorder.backend.SubmitTask(handle->device, &task, 1, NULL, CUDLA_SUBMIT_NOOP);

    if (recorder.host.hook)
        recorder.host.hook->set_recording(false);
    return status;
}

/* The watcher signals once for each slot, so each needs the next fence. */
static void
promise_copies(const struct handle *handle, NvSciSyncFence *copied)
{
    ASIDE(NULL);

    call.NvSciSyncObjGenerateFence(handle->relay.copied, copied);
}

static void
clear_fence(NvSciSyncFence *fence)
{
    ASIDE(NULL);

    call.NvSciSyncFenceClear(fence);
}

cudlaStatus
submit_standalone(struct slot *slot, const cudlaTask *task, void *stream, uint32_t flags)
{
    const struct handle *handle = slot->handle;
    const cudlaSignalEvents *theirs = task->signalEvents;
    struct signals of_task = {0}, at_end = {0};
    NvSciSyncFence copied = NvSciSyncFenceInitializer;
    cudlaTask ours = *task;

    for (uint32_t i = 0; theirs && i < theirs->numEvents; i++)
        add_signal(theirs->eofFences[i].type == CUDLA_NVSCISYNC_FENCE ? &at_end : &of_task,
                   theirs->devPtrs[i], theirs->eofFences[i]);
    add_signal(&of_task, handle->relay.ended_address,
               (CudlaFence){&slot->ended, CUDLA_NVSCISYNC_FENCE});
    ours.signalEvents = &of_task.events;

    cudlaStatus status = recorder.backend.SubmitTask(handle->device, &ours, 1, stream, flags);

    if (status != cudlaSuccess) {
        clear_fence(&slot->ended);
        free_slot(slot);
        return status;
    }
    promise_copies(handle, &copied);
    status = submit_no_op(handle, *task, &copied, &at_end);
    clear_fence(&copied);
    slot->is_void = status != cudlaSuccess;
    make_pending(slot);
    return status;
}

/* ---- The watcher's part ---- */

static enum drop_cause
take_results(struct slot *slot)
{
    struct handle *handle = slot->handle;

    slot->task.status = recorder.backend.GetLastError(handle->device);
    handle->status = slot->task.status;
    if (copy_buffers(slot, recorded_tensor_count(&handle->network->facts, slot->task.status)))
        return NOT_DROPPED;
    return DROP_CLOSED_BUFFER;
}

void
collect_standalone(struct handle *handle)
{
    bool is_closing = handle->is_closing;
    struct slot *slot = oldest_pending(handle);
    NvSciError waited =
        call.NvSciSyncFenceWait(&slot->ended, handle->relay.waiter, is_closing ? 0 : GLANCE_US);

    if (waited == NvSciError_Timeout && !is_closing)
        return;
    handle->was_left_busy |= waited == NvSciError_Timeout;
    call.NvSciSyncFenceClear(&slot->ended);
    end_oldest(handle, waited == NvSciError_Success ? take_results(slot) : DROP_UNKNOWN_END);
    call.NvSciSyncObjSignal(handle->relay.copied);
}
