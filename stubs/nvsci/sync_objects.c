/* NvSciSync's objects, fences and waits. */
#include "objects.h"

#include <assert.h>

#define BAD NvSciError_BadParameter

struct wait_context {
    struct dlf_object object;
    struct dlf_object *module; /* held */
    unsigned waits;
};

static void
end_wait(void *context)
{
    ((struct wait_context *)context)->waits--;
    dlf_unref(context);
}

static void
destroy_sync(void *sync)
{
    dlf_close(((struct nvsci_sync *)sync)->list);
}
static void
destroy_object(void *object)
{
    nvsci_let_go(((struct nvsci_sync_object *)object)->sync);
}
static void
destroy_context(void *context)
{
    dlf_unref(((struct wait_context *)context)->module);
}

static int
give_object(NvSciSyncObj *handle, struct nvsci_sync *sync)
{
    struct nvsci_sync_object *object = dlf_create(DLF_SYNC_OBJECT, sizeof(*object), destroy_object);

    if (object)
        object->sync = nvsci_hold(sync);
    return nvsci_give(handle, object);
}

static struct nvsci_sync *
require_sync(NvSciSyncObj handle, int *status)
{
    const struct nvsci_sync_object *object = dlf_require(handle, DLF_SYNC_OBJECT, BAD, status);

    return object ? object->sync : NULL;
}

DLS_EXPORT NvSciError
NvSciSyncObjAlloc(NvSciSyncAttrList reconciledList, NvSciSyncObj *syncObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncObj);
    const struct nvsci_list *list =
        nvsci_require_reconciled(reconciledList, DLF_SYNC_LIST, &status);

    if (!list)
        return status;

    size_t slots = nvsci_number(list->slots, NvSciSyncAttrKey_NumTimestampSlots, 0);
    struct nvsci_sync *sync =
        dlf_create(DLF_SYNC, sizeof(*sync) + slots * sizeof(uint64_t), destroy_sync);

    if (!sync)
        return dlf_no_memory(NvSciError_InsufficientMemory);
    sync->timeline.noun = "sync object";
    sync->timeline.timestamps = slots ? sync->timestamps : NULL;
    sync->is_sync_point = nvsci_number(list->slots, NvSciSyncAttrKey_PrimitiveInfo, 0) ==
                          NvSciSyncAttrValPrimitiveType_Syncpoint;
    sync->is_deterministic =
        nvsci_number(list->slots, NvSciSyncAttrKey_RequireDeterministicFences, 0);
    sync->cpu_access = nvsci_number(list->slots, NvSciSyncAttrKey_NeedCpuAccess, 0);
    sync->list = nvsci_list_keep(list);
    if (sync->list) {
        sync->attributes = sync->list->slots;
        status = give_object(syncObj, sync);
    } else {
        status = dlf_no_memory(NvSciError_InsufficientMemory);
    }
    if (status)
        dlf_close(sync);
    return status;
}

DLS_EXPORT NvSciError
NvSciSyncObjDup(NvSciSyncObj syncObj, NvSciSyncObj *dupObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, dupObj);
    struct nvsci_sync *sync = require_sync(syncObj, &status);

    return sync ? give_object(dupObj, sync) : status;
}

DLS_EXPORT void
NvSciSyncObjFree(NvSciSyncObj syncObj)
{
    nvsci_free(__func__, syncObj, DLF_SYNC_OBJECT);
}

DLS_EXPORT NvSciError
NvSciSyncObjGetAttrList(NvSciSyncObj syncObj, NvSciSyncAttrList *syncAttrList)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncAttrList);
    const struct nvsci_sync *sync = require_sync(syncObj, &status);

    return sync ? nvsci_give(syncAttrList, sync->list) : status;
}

DLS_EXPORT NvSciError
NvSciSyncObjValidate(NvSciSyncObj syncObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, true);

    require_sync(syncObj, &status);
    return status;
}

/* Within one process there is nobody to admit, so only the check remains. */
DLS_EXPORT NvSciError
NvSciSyncObjAttachPeer(NvSciSyncObj syncObj, const NvSciSyncAttrList inputArray[],
                       size_t inputCount)
{
    DLF_SCOPE int status = nvsci_begin(__func__, inputArray && inputCount);
    const struct nvsci_sync *sync = require_sync(syncObj, &status);

    return sync ? nvsci_check_lists(sync->list, inputArray, inputCount) : status;
}

static struct dlf_timeline *
require_cpu_signaller(NvSciSyncObj handle, int *status)
{
    struct nvsci_sync *sync = require_sync(handle, status);

    if (sync && sync->attributes->signallers & NVSCI_CPU)
        return &sync->timeline;
    if (sync)
        *status = dlf_refuse(BAD, MSG_WRONG_ROLE,
                             "the CPU is not the signaller of sync object %" PRIu64
                             "; reconcile it with a list that has NeedCpuAccess and SignalOnly",
                             sync->timeline.object.number);
    return NULL;
}

DLS_EXPORT NvSciError
NvSciSyncObjGenerateFence(NvSciSyncObj syncObj, NvSciSyncFence *syncFence)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence);
    struct dlf_timeline *timeline = require_cpu_signaller(syncObj, &status);

    if (timeline)
        nvsci_write_fence(syncFence, (struct dlf_point){timeline, ++timeline->promised});
    return status;
}

DLS_EXPORT NvSciError
NvSciSyncObjSignal(NvSciSyncObj syncObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, true);
    struct dlf_timeline *timeline = require_cpu_signaller(syncObj, &status);

    if (timeline)
        dlf_signal(timeline);
    return status;
}

DLS_EXPORT NvSciError
NvSciSyncCpuWaitContextAlloc(NvSciSyncModule module, NvSciSyncCpuWaitContext *newContext)
{
    DLF_SCOPE int status = nvsci_begin(__func__, newContext);
    struct dlf_object *found = dlf_require(module, DLF_SYNC_MODULE, BAD, &status);

    if (!found)
        return status;

    struct wait_context *context = dlf_create(DLF_WAIT_CONTEXT, sizeof(*context), destroy_context);

    if (context)
        context->module = dlf_ref(found);
    return nvsci_give(newContext, context);
}

DLS_EXPORT void
NvSciSyncCpuWaitContextFree(NvSciSyncCpuWaitContext context)
{
    nvsci_free(__func__, context, DLF_WAIT_CONTEXT);
}

/* The fence's object, or NULL if it is cleared or refused. */
static struct nvsci_sync *
read_fence(const NvSciSyncFence *fence, struct dlf_point *point, int *status)
{
    assert(fence || *status);
    *point = (struct dlf_point){0};
    if (!*status)
        *status = nvsci_read_fence(fence, point, BAD);
    return (struct nvsci_sync *)point->timeline;
}

/* Like read_fence(), for the calls that give ClearedFence. */
static struct nvsci_sync *
require_filled_fence(const NvSciSyncFence *fence, struct dlf_point *point, int *status)
{
    struct nvsci_sync *sync = read_fence(fence, point, status);

    if (!sync && !*status)
        *status = NvSciError_ClearedFence;
    return sync;
}

static bool
can_wait_in_mode(const struct nvsci_sync *sync, NvSciSyncWaitMode mode)
{
    if (mode == NvSciSyncWaitMode_Default)
        return true;
    if (sync->is_sync_point)
        return mode == NvSciSyncWaitMode_Blocking;
    return mode == NvSciSyncWaitMode_BusyWithYield || mode == NvSciSyncWaitMode_BusyNoYield;
}

static int
wait_for_fence(const char *call, const NvSciSyncFence *syncFence, NvSciSyncCpuWaitContext context,
               int64_t timeoutUs, NvSciSyncWaitMode mode)
{
    DLF_SCOPE int status = nvsci_begin(call, syncFence);
    struct wait_context *waiter = dlf_require(context, DLF_WAIT_CONTEXT, BAD, &status);
    struct dlf_point point;
    const struct nvsci_sync *sync = read_fence(syncFence, &point, &status);

    if (!status && (timeoutUs < -1 || timeoutUs > NvSciSyncFenceMaxTimeout))
        return dlf_refuse(BAD, MSG_BAD_ARGUMENT,
                          "the timeout is %" PRId64 "; give microseconds, or -1", timeoutUs);
    if (!sync || !waiter)
        return status;
    if (sync->list->module != waiter->module)
        return dlf_refuse(
            BAD, MSG_BAD_ARGUMENT,
            "the context and the fence are from different modules; use one module for both");
    if (!sync->cpu_access)
        return dlf_refuse(BAD, MSG_WRONG_ROLE,
                          "the CPU may not wait for sync object %" PRIu64
                          "; reconcile it with a list that has NeedCpuAccess and WaitOnly",
                          sync->timeline.object.number);
    if (!can_wait_in_mode(sync, mode))
        return dlf_refuse(NvSciError_UnsupportedConfig, MSG_BAD_ARGUMENT,
                          "a %s cannot be waited for in mode %d; use NvSciSyncWaitMode_Default",
                          sync->is_sync_point ? "sync point" : "semaphore", (int)mode);
    if (waiter->waits &&
        dlf_misuse(MSG_BAD_ARGUMENT,
                   "another thread is waiting with this context; give each thread its own"))
        return BAD;

    struct dlf_undo undo;

    waiter->waits++;
    dlf_undo_begin(&undo, end_wait, dlf_ref(waiter));

    enum dlf_waited outcome = dlf_wait(point, timeoutUs);

    dlf_undo_now(&undo);
    return outcome == DLF_REACHED ? NvSciError_Success : NvSciError_Timeout;
}

DLS_EXPORT NvSciError
NvSciSyncFenceWait(const NvSciSyncFence *syncFence, NvSciSyncCpuWaitContext context,
                   int64_t timeoutUs)
{
    return wait_for_fence(__func__, syncFence, context, timeoutUs, NvSciSyncWaitMode_Default);
}

DLS_EXPORT NvSciError
NvSciSyncFenceWaitWithMode(const NvSciSyncFence *syncFence, NvSciSyncCpuWaitContext context,
                           int64_t timeoutUs, NvSciSyncWaitMode waitMode)
{
    return wait_for_fence(__func__, syncFence, context, timeoutUs, waitMode);
}

DLS_EXPORT void
NvSciSyncFenceClear(NvSciSyncFence *syncFence)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    if (syncFence)
        nvsci_write_fence(syncFence, (struct dlf_point){0});
}

DLS_EXPORT NvSciError
NvSciSyncFenceDup(const NvSciSyncFence *srcSyncFence, NvSciSyncFence *dstSyncFence)
{
    DLF_SCOPE int status = nvsci_begin(__func__, srcSyncFence && dstSyncFence);
    struct dlf_point point;

    read_fence(srcSyncFence, &point, &status);
    if (!status && srcSyncFence == dstSyncFence)
        return dlf_refuse(BAD, MSG_BAD_FENCE, "the two fences are the same one; pass two");
    if (status)
        return status;
    /* The first step moves the references, and the second brings the id and the slot along. */
    nvsci_write_fence(dstSyncFence, point);
    *dstSyncFence = *srcSyncFence;
    return NvSciError_Success;
}

DLS_EXPORT NvSciError
NvSciSyncFenceExtractFence(const NvSciSyncFence *syncFence, uint64_t *id, uint64_t *value)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence && id && value);
    struct dlf_point point;

    if (!require_filled_fence(syncFence, &point, &status) || !id || !value)
        return status;
    *id = syncFence->payload[NVSCI_FENCE_ID];
    *value = point.value;
    return NvSciError_Success;
}

DLS_EXPORT NvSciError
NvSciSyncFenceUpdateFence(NvSciSyncObj syncObj, uint64_t id, uint64_t value,
                          NvSciSyncFence *syncFence)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence);
    struct nvsci_sync *sync = require_sync(syncObj, &status);

    if (!sync)
        return status;

    /* A sync point's id is a number of the hardware's. An object has just one semaphore. */
    uint64_t max_id = sync->is_sync_point ? UINT32_MAX - 1 : 0;
    uint64_t max_value = nvsci_number(sync->attributes, NvSciSyncAttrKey_MaxPrimitiveValue, 0);

    if (id > max_id || value > max_value)
        return dlf_refuse(NvSciError_Overflow, MSG_BAD_FENCE,
                          "id %" PRIu64 " or value %" PRIu64
                          " is out of range; use an id up to %" PRIu64
                          ", and a value up to %" PRIu64,
                          id, value, max_id, max_value);
    nvsci_write_fence(syncFence, (struct dlf_point){&sync->timeline, value});
    syncFence->payload[NVSCI_FENCE_ID] = id;
    return NvSciError_Success;
}

/* Like require_filled_fence(), and the object must have timestamps. */
static bool
require_timestamps(const NvSciSyncFence *fence, struct dlf_point *point, int *status)
{
    const struct nvsci_sync *sync = require_filled_fence(fence, point, status);

    if (sync && !sync->timeline.timestamps)
        *status = dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                             "this sync object has no timestamps; set WaiterRequireTimestamps in "
                             "the list of a CPU waiter before reconciling");
    return sync && sync->timeline.timestamps;
}

static uint32_t
timestamp_slot(const NvSciSyncFence *fence)
{
    uint64_t given = fence->payload[NVSCI_FENCE_TIMESTAMP_SLOT];
    uint64_t slot = given ? given - 1 : fence->payload[NVSCI_FENCE_VALUE];

    return (uint32_t)(slot % DLF_TIMESTAMPS);
}

static int
check_slot(uint32_t slot, uint32_t count)
{
    if (slot < count)
        return 0;
    return dlf_refuse(BAD, MSG_BAD_ARGUMENT, "there is no slot %" PRIu32 "; use one below %" PRIu32,
                      slot, count);
}

DLS_EXPORT NvSciError
NvSciSyncFenceGetTimestamp(const NvSciSyncFence *syncFence, uint64_t *timestampUS)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence && timestampUS);
    struct dlf_point point;

    if (!require_timestamps(syncFence, &point, &status) || !timestampUS)
        return status;
    *timestampUS = 0;
    if (dlf_reached(point)) {
        *timestampUS = point.timeline->timestamps[timestamp_slot(syncFence)];
        dlf_learn(point);
    }
    return NvSciError_Success;
}

DLS_EXPORT NvSciError
NvSciSyncFenceAddTimestampSlot(NvSciSyncFence *syncFence, uint32_t timestampSlot)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence);
    struct dlf_point point;

    if (!require_timestamps(syncFence, &point, &status))
        return status;
    status = check_slot(timestampSlot, DLF_TIMESTAMPS);
    if (!status)
        syncFence->payload[NVSCI_FENCE_TIMESTAMP_SLOT] = timestampSlot + 1;
    return status;
}

DLS_EXPORT NvSciError
NvSciSyncFenceExtractTimestampSlot(NvSciSyncFence *syncFence, uint32_t *timestampSlot)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence && timestampSlot);
    struct dlf_point point;

    if (require_timestamps(syncFence, &point, &status) && timestampSlot)
        *timestampSlot = timestamp_slot(syncFence);
    return status;
}

/* No fake writes a task status, so every slot reads alike and the fence need not remember one. */
DLS_EXPORT NvSciError
NvSciSyncFenceAddTaskStatusSlot(NvSciSyncFence *syncFence, uint32_t taskStatusSlot)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence);
    struct dlf_point point;

    if (!require_filled_fence(syncFence, &point, &status))
        return status;
    return check_slot(taskStatusSlot, NVSCI_TASK_STATUS_SLOTS);
}

DLS_EXPORT NvSciError
NvSciSyncFenceGetTaskStatus(const NvSciSyncFence *syncFence, NvSciSyncTaskStatus *taskStatus)
{
    DLF_SCOPE int status = nvsci_begin(__func__, syncFence && taskStatus);
    struct dlf_point point;

    if (require_filled_fence(syncFence, &point, &status) && taskStatus)
        *taskStatus = (NvSciSyncTaskStatus){.status = NvSciSyncTaskStatus_Invalid};
    return status;
}
