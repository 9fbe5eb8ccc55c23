/* A standalone task's waits and signals: reading them, their limits, and event-only submissions. */
#include "dla.h"

static int
too_many(void)
{
    return dlf_refuse(cudlaErrorUnsupportedOperation, MSG_LIMIT,
                      "a task takes at most %d waits and start-of-frame fences together, and %d "
                      "end-of-frame fences, stored ones included; use fewer",
                      DLA_MAX_FENCES, DLA_MAX_FENCES);
}

static int
append(struct events *events, struct event event)
{
    if (events->count == DLS_COUNT(events->list))
        return too_many();
    events->list[events->count++] = event;
    return 0;
}

static int
bad_type(const char *list, uint32_t index, cudlaFenceType type)
{
    return dlf_refuse(
        cudlaErrorUnsupportedOperation, MSG_BAD_FENCE,
        "%s event %" PRIu32
        " has fence type %d; use CUDLA_NVSCISYNC_FENCE, or for a signal CUDLA_NVSCISYNC_FENCE_SOF",
        list, index, (int)type);
}

static bool
has_wait(const struct events *waits, struct event wait)
{
    for (size_t i = 0; wait.import && i < waits->count; i++)
        if (waits->list[i].import == wait.import && waits->list[i].value == wait.value)
            return true;
    return false;
}

int
dla_read_waits(const struct device *device, const cudlaWaitEvents *waits, struct events *events)
{
    int status = 0;

    if (waits && waits->numEvents > DLA_MAX_FENCES)
        return too_many();
    if (waits && waits->numEvents && !waits->preFences)
        return dla_null_argument();
    for (uint32_t i = 0; waits && i < waits->numEvents && !status; i++) {
        struct dlf_point point;

        if (waits->preFences[i].type != CUDLA_NVSCISYNC_FENCE)
            return bad_type("wait", i, waits->preFences[i].type);
        if ((status = nvsci_read_fence(waits->preFences[i].fence, &point, cudlaErrorInvalidParam)))
            return status;

        struct registration *import =
            dls_map_get(&device->registrations, (uintptr_t)point.timeline);

        if (point.timeline && !import)
            return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_FENCE,
                              "wait event %" PRIu32 " is on sync object %" PRIu64
                              ", which this handle has not imported; import even objects that are "
                              "only waited for",
                              i, point.timeline->object.number);
        if (import && nvsci_check_role(import->sync, NVSCI_DLA, false))
            return cudlaErrorInvalidAttribute;

        struct event wait = {.import = import, .value = point.value};

        if (has_wait(events, wait) &&
            dlf_misuse(MSG_BAD_FENCE,
                       "wait event %" PRIu32 " repeats an earlier one, which cuDLA forbids; give "
                       "each fence once",
                       i))
            return cudlaErrorInvalidParam;
        status = append(events, wait);
    }
    return status;
}

static bool
has_two_sync_points(const struct events *signals)
{
    const struct nvsci_sync *first = NULL;

    for (size_t i = 0; i < signals->count; i++) {
        const struct nvsci_sync *sync = signals->list[i].import->sync;

        if (sync->is_sync_point && first && sync != first)
            return true;
        first = sync->is_sync_point ? sync : first;
    }
    return false;
}

static int
refuse_sync_points(cudlaStatus status)
{
    return dlf_refuse(status, MSG_LIMIT,
                      "a task signals at most one sync point, stored events included; set "
                      "RequireDeterministicFences on the other objects");
}

static int
read_signal(const struct device *device, const cudlaSignalEvents *signals, uint32_t index,
            struct events *events)
{
    const CudlaFence *fence = &signals->eofFences[index];
    int status = 0;
    struct registration *import =
        dla_require_address(device, signals->devPtrs[index], "a signal event's object", &status);

    if (!import)
        return status;
    if (!import->sync)
        return dlf_refuse(cudlaErrorInvalidAddress, MSG_UNKNOWN_POINTER,
                          "signal event %" PRIu32 " names a buffer; pass an imported sync object",
                          index);
    if (fence->type != CUDLA_NVSCISYNC_FENCE && fence->type != CUDLA_NVSCISYNC_FENCE_SOF)
        return bad_type("signal", index, fence->type);
    if (!fence->fence && !import->sync->is_deterministic)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_FENCE,
                          "signal event %" PRIu32
                          " has a NULL fence; only a deterministic semaphore needs none",
                          index);
    if (nvsci_check_role(import->sync, NVSCI_DLA, true))
        return cudlaErrorInvalidAttribute;
    return append(events, (struct event){.import = import,
                                         .at_start = fence->type == CUDLA_NVSCISYNC_FENCE_SOF,
                                         .fence = fence->fence});
}

int
dla_read_signals(const struct device *device, const cudlaSignalEvents *signals,
                 struct events *events)
{
    int status = 0;

    if (signals && signals->numEvents > 2 * DLA_MAX_FENCES)
        return too_many();
    if (signals && signals->numEvents && (!signals->devPtrs || !signals->eofFences))
        return dla_null_argument();
    for (uint32_t i = 0; signals && i < signals->numEvents && !status; i++)
        status = read_signal(device, signals, i, events);
    return !status && has_two_sync_points(events) ? refuse_sync_points(cudlaErrorInvalidParam)
                                                  : status;
}

int
dla_merge_stored(const struct events *stored, struct events *events)
{
    int status = 0;

    for (size_t i = 0; i < stored->count && !status; i++) {
        if (stored->list[i].import && !stored->list[i].import->object.handle)
            return dlf_refuse(cudlaErrorInvalidAddress, MSG_STALE_POINTER,
                              "an event-only submission stored a sync object that has since been "
                              "unregistered; replace the stored events");
        status = append(events, stored->list[i]);
    }
    return status;
}

int
dla_check_limits(const struct events *waits, const struct events *signals)
{
    size_t starts = 0;

    for (size_t i = 0; i < signals->count; i++)
        starts += signals->list[i].at_start;
    if (waits->count + starts > DLA_MAX_FENCES || signals->count - starts > DLA_MAX_FENCES)
        return too_many();
    return has_two_sync_points(signals) ? refuse_sync_points(cudlaErrorUnsupportedOperation) : 0;
}

void
dla_clear_events(struct events *stored)
{
    while (stored->count)
        dlf_unref(stored->list[--stored->count].import);
}

/*
 * The program's fences are borrowed only for this call, so they are filled in now, with the values
 * that these signals will have if they are their objects' next.
 */
static void
foretell(struct events *signals)
{
    for (size_t i = 0; i < signals->count; i++) {
        struct event *signal = &signals->list[i];
        struct dlf_point point = {&signal->import->sync->timeline,
                                  signal->import->sync->timeline.promised};

        for (size_t other = 0; other < signals->count; other++)
            if (signals->list[other].import == signal->import)
                point.value += signals->list[other].at_start == signal->at_start
                                   ? other <= i
                                   : signals->list[other].at_start;
        if (signal->fence) {
            nvsci_write_fence(signal->fence, point);
            signal->value = point.value;
        }
    }
}

/* The value that a stored signal's object will have just before the moment of that signal. */
static uint64_t
value_before(const struct event *stored, const struct dlf_work *tasks)
{
    const struct dlf_timeline *timeline = &stored->import->sync->timeline;
    uint64_t value = timeline->promised;

    for (const struct dlf_work *work = tasks; work; work = work->next) {
        size_t earlier = work->next ? work->signal_count : stored->at_start ? 0 : work->start_count;

        for (size_t i = 0; i < earlier; i++)
            value += work->signals[i].timeline == timeline;
    }
    return value;
}

int
dla_check_foretold(const struct device *device, const struct dlf_work *tasks)
{
    for (size_t i = 0; i < device->stored_signals.count; i++) {
        const struct event *stored = &device->stored_signals.list[i];

        if (stored->value && value_before(stored, tasks) >= stored->value)
            return dlf_refuse(cudlaErrorUnsupportedOperation, MSG_BAD_FENCE,
                              "the fence of stored signal %zu would pass early, since something "
                              "else signals its object first; give it an object of its own",
                              i);
    }
    return 0;
}

static void
replace(struct events *stored, const struct events *events)
{
    dla_clear_events(stored);
    for (; stored->count < events->count; stored->count++) {
        stored->list[stored->count] = events->list[stored->count];
        stored->list[stored->count].fence = NULL;
        dlf_ref(stored->list[stored->count].import);
    }
}

int
dla_store_events(struct device *device, const cudlaTask *task)
{
    struct events waits = {0}, signals = {0};
    int status = dla_read_waits(device, task->waitEvents, &waits);

    if (status || (status = dla_read_signals(device, task->signalEvents, &signals)) ||
        (status = dla_check_limits(&waits, &signals)))
        return status;
    foretell(&signals);
    if (task->waitEvents)
        replace(&device->stored_waits, &waits);
    if (task->signalEvents)
        replace(&device->stored_signals, &signals);
    return cudlaSuccess;
}
