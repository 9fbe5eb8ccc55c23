/* Fences, and event-only submissions. */
#include "../conformance.h"

#define LIMIT 29
#define EOF_FENCE CUDLA_NVSCISYNC_FENCE
#define SOF_FENCE CUDLA_NVSCISYNC_FENCE_SOF
#define SEMAPHORE (RIG_DLA_SIGNALS | RIG_DETERMINISTIC)
#define SYNC_POINT RIG_DLA_SIGNALS

/* A task with only events. It points into itself. */
struct events {
    cudlaTask task;
    cudlaWaitEvents waits;
    cudlaSignalEvents signals;
    CudlaFence wait_fences[LIMIT + 1], signal_fences[2 * LIMIT + 1];
    uint64_t *objects[2 * LIMIT + 1];
};

static struct rig_sync *
add_wait(struct events *events)
{
    struct rig_sync *sync = rig_add_sync(&rig, RIG_CPU_SIGNALS | RIG_DETERMINISTIC);

    expect_ok(NvSciSyncObjGenerateFence(sync->object, &sync->fence));
    events->wait_fences[events->waits.numEvents++] = (CudlaFence){&sync->fence, EOF_FENCE};
    events->waits.preFences = events->wait_fences;
    events->task.waitEvents = &events->waits;
    return sync;
}

static struct rig_sync *
add_signal(struct events *events, unsigned flags, cudlaFenceType type)
{
    struct rig_sync *sync = rig_add_sync(&rig, flags);

    events->objects[events->signals.numEvents] = sync->address;
    events->signal_fences[events->signals.numEvents++] = (CudlaFence){&sync->fence, type};
    events->signals.devPtrs = events->objects;
    events->signals.eofFences = events->signal_fences;
    events->task.signalEvents = &events->signals;
    return sync;
}

static void
add_many(struct events *events, int waits, int starts, int ends)
{
    while (waits--)
        expect_ok(NvSciSyncObjSignal(add_wait(events)->object));
    while (starts--)
        add_signal(events, SEMAPHORE, SOF_FENCE);
    while (ends--)
        add_signal(events, SEMAPHORE, EOF_FENCE);
}

static cudlaTask
task_with(const struct events *events)
{
    cudlaTask task = rig.task;

    task.waitEvents = events->task.waitEvents;
    task.signalEvents = events->task.signalEvents;
    return task;
}

static cudlaStatus
submit(const struct events *events)
{
    const cudlaTask task = task_with(events);

    return cudlaSubmitTask(rig.device, &task, 1, NULL, 0);
}

static cudlaStatus
store(const struct events *events)
{
    return cudlaSubmitTask(rig.device, &events->task, 1, NULL, 0);
}

/* Points a deterministic semaphore's fence at its `nth` signal. */
static NvSciSyncFence *
foresee(struct rig_sync *sync, uint64_t nth)
{
    expect_ok(NvSciSyncFenceUpdateFence(sync->object, 0, nth, &sync->fence));
    return &sync->fence;
}

static uint64_t
value_of(const NvSciSyncFence *fence)
{
    uint64_t id, value;

    expect_ok(NvSciSyncFenceExtractFence(fence, &id, &value));
    return value;
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A task starts only when all of 29 wait fences are signalled")
{
    struct events events = {0};
    struct rig_sync *waits[LIMIT], *end = add_signal(&events, SEMAPHORE, EOF_FENCE);

    for (int i = 0; i < LIMIT; i++)
        waits[i] = add_wait(&events);
    prepare(&rig, 1);
    expect_ok(submit(&events));
    for (int i = 0; i < LIMIT; i++)
        if (i != LIMIT / 2)
            expect_ok(NvSciSyncObjSignal(waits[i]->object));
    expect_pending(&end->fence);
    assert_true(outputs_are_untouched(&rig));
    expect_ok(NvSciSyncObjSignal(waits[LIMIT / 2]->object));
    expect_reached(&end->fence);
    assert_false(outputs_are_untouched(&rig));
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "SOF and EOF fences are filled in at once, and signalled in turn")
{
    struct events events = {0};
    struct rig_sync *wait = add_wait(&events), *end = add_signal(&events, SYNC_POINT, EOF_FENCE),
                    *start = add_signal(&events, SEMAPHORE, SOF_FENCE);

    expect_ok(submit(&events));
    expect_pending(&start->fence);
    expect_pending(&end->fence);
    expect_ok(NvSciSyncObjSignal(wait->object));
    expect_reached(&end->fence);
    expect_ok(NvSciSyncFenceWait(&start->fence, rig.waiter, 0));
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A task takes 29 waits and SOF fences together, and 29 EOF")
{
    struct events events = {0};

    add_many(&events, 15, 14, LIMIT - 1);
    add_signal(&events, SYNC_POINT, EOF_FENCE);
    expect_ok(submit(&events));
    for (uint32_t i = 0; i < events.signals.numEvents; i++) {
        assert_int_not_equal(value_of(events.signal_fences[i].fence), 0);
        expect_reached(events.signal_fences[i].fence);
    }
}

static cudlaStatus
submit_many(int waits, int starts, int ends)
{
    struct events events = {0};

    add_many(&events, waits, starts, ends);
    return submit(&events);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "30 waits give UnsupportedOperation")
{
    expect(submit_many(LIMIT + 1, 0, 1), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "30 waits and SOF fences together give UnsupportedOperation")
{
    expect(submit_many(15, 15, 1), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "30 EOF fences give UnsupportedOperation")
{
    expect(submit_many(0, 0, LIMIT + 1), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "Two sync points in one signal list give InvalidParam")
{
    struct events events = {0};

    add_signal(&events, SYNC_POINT, EOF_FENCE);
    add_signal(&events, SYNC_POINT, EOF_FENCE);
    expect(submit(&events), cudlaErrorInvalidParam);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A wrong fence type gives UnsupportedOperation")
{
    struct events signalling = {0}, waiting = {0};

    add_signal(&signalling, SEMAPHORE, 3);
    expect(submit(&signalling), cudlaErrorUnsupportedOperation);
    add_many(&waiting, 1, 0, 0);
    waiting.wait_fences[0].type = SOF_FENCE;
    expect(submit(&waiting), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(ASSUMED, STANDALONE, "A wait on an object that is not imported gives InvalidParam")
{
    struct events events = {0};
    struct rig_sync *wait = add_wait(&events);

    expect_ok(NvSciSyncObjSignal(wait->object));
    expect_ok(cudlaMemUnregister(rig.device, wait->address));
    wait->address = NULL;
    expect(submit(&events), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, STANDALONE, "A signal of an object that is not imported gives InvalidAddress")
{
    static uint64_t stranger;

    rig.signals.devPtrs = (uint64_t *[]){&stranger};
    expect(rig_submit(&rig, 0), cudlaErrorInvalidAddress);
}

BEHAVIOUR(ASSUMED, STANDALONE, "A sync point with a NULL fence gives InvalidParam")
{
    struct events events = {0};

    add_signal(&events, SYNC_POINT, EOF_FENCE);
    events.signal_fences[0].fence = NULL;
    expect(submit(&events), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, STANDALONE, "A cleared wait fence, or an empty list, holds nothing back")
{
    struct events events = {0};

    NvSciSyncFenceClear(&add_wait(&events)->fence);
    rig.task.waitEvents = &events.waits;
    run_once(&rig, 1);
    events.waits = (cudlaWaitEvents){0};
    run_once(&rig, 1);
}

BEHAVIOUR(OBSERVED, STANDALONE, "A wait fence's value is copied during the call")
{
    struct events events = {0};
    struct rig_sync *wait = add_wait(&events), *end = add_signal(&events, SEMAPHORE, EOF_FENCE);

    expect_ok(submit(&events));
    foresee(wait, 2);
    expect_ok(NvSciSyncObjSignal(wait->object));
    expect_reached(&end->fence);
}

BEHAVIOUR(OBSERVED, STANDALONE, "An output fence can be reused without clearing it")
{
    struct events events = {0};
    const struct rig_sync *end = add_signal(&events, SYNC_POINT, EOF_FENCE);
    uint64_t before = 0;

    for (int frame = 0; frame < 3; frame++) {
        expect_ok(submit(&events));
        expect_reached(&end->fence);
        assert_true(value_of(&end->fence) != before);
        before = value_of(&end->fence);
    }
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A deterministic semaphore needs no fence, and counts up by 1")
{
    rig.done_fence.fence = NULL;
    for (uint64_t nth = 1; nth <= 3; nth++) {
        expect_pending(foresee(rig.done, nth));
        expect_ok(rig_submit(&rig, 0));
        expect_reached(&rig.done->fence);
    }
}

static uint64_t
timestamp_of(const NvSciSyncFence *fence)
{
    uint64_t timestamp = 0;

    expect_reached(fence);
    expect_ok(NvSciSyncFenceGetTimestamp(fence, &timestamp));
    assert_true(timestamp != 0);
    return timestamp;
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "Timestamps are not 0, and SOF's is not after EOF's")
{
    struct events events = {0};
    const struct rig_sync *start = add_signal(&events, SEMAPHORE | RIG_TIMESTAMPS, SOF_FENCE),
                          *end = add_signal(&events, SYNC_POINT | RIG_TIMESTAMPS, EOF_FENCE);

    expect_ok(submit(&events));
    assert_true(timestamp_of(&start->fence) <= timestamp_of(&end->fence));
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "The 513th fence of an object takes the first one's timestamp")
{
    NvSciSyncFence first = NvSciSyncFenceInitializer;
    struct events events = {0};
    const struct rig_sync *end = add_signal(&events, SYNC_POINT | RIG_TIMESTAMPS, EOF_FENCE);
    const cudlaTask task = task_with(&events);

    expect_ok(submit(&events));
    expect_ok(NvSciSyncFenceDup(&end->fence, &first));

    uint64_t original = timestamp_of(&first);

    for (int nth = 2; nth <= 512; nth++) {
        expect_ok(cudlaSubmitTask(rig.device, &task, 1, NULL, CUDLA_SUBMIT_NOOP));
        expect_reached(&end->fence);
    }
    assert_true(timestamp_of(&first) == original);
    expect_ok(submit(&events));

    uint64_t latest = timestamp_of(&end->fence);

    assert_true(timestamp_of(&first) == latest);
    NvSciSyncFenceClear(&first);
}

BEHAVIOUR(ASSUMED, STANDALONE, "Time spent on wait fences does not count towards the timeout")
{
    expect_ok(cudlaSetTaskTimeoutInMs(rig.device, 50));
    close_gate();
    expect_ok(rig_submit(&rig, CUDLA_SUBMIT_NOOP));
    expect(NvSciSyncFenceWait(&rig.done->fence, rig.waiter, 100000), NvSciError_Timeout);
    open_gate();
    finish(&rig);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "An event-only submission runs nothing, even with NOOP")
{
    struct events stored = {0};
    struct rig_sync *end = add_signal(&stored, SEMAPHORE, EOF_FENCE);

    expect_ok(cudlaSubmitTask(rig.device, &stored.task, 1, NULL, CUDLA_SUBMIT_NOOP));
    expect_pending(foresee(end, 1));
    run_once(&rig, 1);
    expect_reached(&end->fence);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "An event-only submission needs no module")
{
    struct events stored = {0};

    expect_ok(cudlaModuleUnload(rig.module, 0));
    rig.module = NULL;
    add_many(&stored, 1, 0, 0);
    expect_ok(store(&stored));
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "An event-only task among others gives UnsupportedOperation")
{
    struct events stored = {0};

    add_many(&stored, 1, 0, 0);

    const cudlaTask tasks[] = {stored.task, rig.task};

    expect(cudlaSubmitTask(rig.device, tasks, 2, NULL, 0), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, STANDALONE,
          "Stored waits hold the first task; stored signals follow the last")
{
    struct events stored = {0}, first = {0}, last = {0};
    struct rig_sync *stored_wait = add_wait(&stored), *last_wait = add_wait(&last),
                    *stored_end = add_signal(&stored, SEMAPHORE, EOF_FENCE),
                    *first_end = add_signal(&first, SEMAPHORE, EOF_FENCE);
    const cudlaTask tasks[] = {task_with(&first), task_with(&last)};

    expect_ok(store(&stored));
    expect_ok(cudlaSubmitTask(rig.device, tasks, 2, NULL, 0));
    expect_pending(&first_end->fence);
    expect_ok(NvSciSyncObjSignal(stored_wait->object));
    expect_reached(&first_end->fence);
    expect_pending(foresee(stored_end, 1));
    expect_ok(NvSciSyncObjSignal(last_wait->object));
    expect_reached(&stored_end->fence);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A later event-only submission replaces only the lists it has")
{
    struct events older = {0}, newer = {0};
    struct rig_sync *end = add_signal(&older, SEMAPHORE, EOF_FENCE), *wait = add_wait(&newer);

    add_wait(&older); /* never signalled */
    expect_ok(store(&older));
    expect_ok(store(&newer));
    expect_ok(rig_submit(&rig, 0));
    expect_pending(&rig.done->fence);
    expect_ok(NvSciSyncObjSignal(wait->object));
    finish(&rig);
    expect_reached(foresee(end, 1));
}

BEHAVIOUR(ASSUMED, STANDALONE, "Stored events serve one submission")
{
    struct events stored = {0};
    struct rig_sync *end = add_signal(&stored, SEMAPHORE, EOF_FENCE);

    expect_ok(store(&stored));
    run_once(&rig, 1);
    run_once(&rig, 1);
    expect_reached(foresee(end, 1));
    expect_pending(foresee(end, 2));
}

BEHAVIOUR(ASSUMED, STANDALONE, "An event-only submission fills in its fences at once")
{
    struct events stored = {0};
    const struct rig_sync *end = add_signal(&stored, SYNC_POINT, EOF_FENCE);

    expect_ok(store(&stored));
    expect_pending(&end->fence);
    run_once(&rig, 1);
    expect_reached(&end->fence);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "Two sync points after merging give UnsupportedOperation")
{
    struct events stored = {0}, own = {0};

    add_signal(&stored, SYNC_POINT, EOF_FENCE);
    add_signal(&own, SYNC_POINT, EOF_FENCE);
    expect_ok(store(&stored));
    expect(submit(&own), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "30 waits after merging give UnsupportedOperation")
{
    struct events stored = {0};

    add_many(&stored, 15, 0, 0);
    expect_ok(store(&stored));
    expect(submit_many(15, 0, 0), cudlaErrorUnsupportedOperation);
}
