/* SPDX-License-Identifier: MIT */
#include "pending.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "marker.h"

#define LANES_PER_POLL 8

/* ---- Lanes ---- */

static uint64_t
lane_key(const void *stream)
{
    return (uintptr_t)stream + 1; /* A map cannot hold the key 0. */
}

static void
lane_remove(struct dls_record *record, struct dls_lane *lane)
{
    lane->previous->next = lane->next;
    lane->next->previous = lane->previous;
    if (record->next_to_poll == lane)
        record->next_to_poll = lane->next;
    dls_map_remove(&record->lanes, lane_key(lane->stream));
    lane->next = record->spare_lanes;
    record->spare_lanes = lane;
}

static struct dls_lane *
lane_add(struct dls_record *record, void *stream)
{
    struct dls_lane *lane = record->spare_lanes;

    if (!dls_map_reserve(&record->lanes))
        return NULL;
    if (lane)
        record->spare_lanes = lane->next;
    else
        lane = malloc(sizeof(*lane));
    if (!lane)
        return NULL;
    *lane = (struct dls_lane){.previous = lane, .next = lane, .stream = stream};
    if (record->lane) {
        lane->previous = record->lane;
        lane->next = record->lane->next;
        lane->previous->next = lane;
        lane->next->previous = lane;
    }
    dls_map_put(&record->lanes, lane_key(stream), lane);
    return lane;
}

/* Only the lane that was used last is kept while empty, since it is likely to be used next. */
static bool
lane_select(struct dls_record *record, void *stream)
{
    struct dls_lane *before = record->lane;

    if (before && before->stream == stream)
        return true;

    struct dls_lane *lane = dls_map_get(&record->lanes, lane_key(stream));

    if (!lane)
        lane = lane_add(record, stream);
    if (!lane)
        return false;
    record->lane = lane;
    if (before && !before->oldest)
        lane_remove(record, before);
    return true;
}

/* ---- Starting ---- */

static bool
pending_reserve(struct dls_pending *pending, size_t count)
{
    if (count <= pending->capacity)
        return true;

    const void **grown = realloc((void *)pending->addresses, count * sizeof(*grown));

    if (!grown)
        return false;
    pending->addresses = grown;
    pending->capacity = count;
    return true;
}

static inline void
pending_add_addresses(struct dls_pending *pending, const void *addresses, size_t count)
{
    const uint64_t *const *from = addresses;

    for (size_t i = 0; i < count; i++)
        pending->addresses[pending->count++] = from[i];
}

struct dls_pending *
dls_pending_prepare(struct dls_record *record, const cudlaTask *task, void *stream)
{
    const cudlaSignalEvents *signals = task->signalEvents;
    size_t inputs = task->inputTensor ? task->numInputTensors : 0;
    size_t outputs = task->outputTensor ? task->numOutputTensors : 0;
    size_t events = signals && signals->devPtrs ? signals->numEvents : 0;
    struct dls_pending *pending = record->spare_tasks;

    if (pending)
        record->spare_tasks = pending->newer;
    else
        pending = calloc(1, sizeof(*pending));
    if (!pending)
        return NULL;
    if (!pending_reserve(pending, inputs + outputs + events) || !lane_select(record, stream) ||
        !dls_marker_prepare(record, pending)) {
        dls_pending_recycle(record, pending);
        return NULL;
    }
    pending->count = 0;
    pending_add_addresses(pending, task->inputTensor, inputs);
    pending_add_addresses(pending, task->outputTensor, outputs);
    pending->tensor_count = pending->count;
    if (events)
        pending_add_addresses(pending, signals->devPtrs, events);
    pending->module = task->moduleHandle;
    pending->semaphore_value = 0;
    pending->owner = NULL;
    pending->dropped = false;
    pending->settled = false;
    return pending;
}

void
dls_pending_recycle(struct dls_record *record, struct dls_pending *pending)
{
    pending->newer = record->spare_tasks;
    record->spare_tasks = pending;
}

static void
pending_offer_to_owner(struct dls_record *record, struct dls_pending *pending)
{
    pending->newer = record->unwanted;
    record->unwanted = pending;
}

void
dls_pending_drop(struct dls_record *record, struct dls_pending *pending)
{
    pending->dropped = true;
    if (pending->settled && !pending->lost)
        pending_offer_to_owner(record, pending);
}

/* Whether a later standalone task has ended too, and so may have wiped out this one's error. */
static bool
pending_is_overtaken(const struct dls_record *record, const struct dls_pending *pending)
{
    const struct dls_hook *hook = dls_loaded_backend->hook;

    if (record->hybrid || !pending->newer || (hook && hook->keeps_errors()))
        return false;
    return dls_marker_poll(record, pending->newer) != DLS_MARKER_PENDING;
}

/* cuDLA may give only the latest task's status, so this asks at every end and keeps the first
 * error.
 */
static cudlaStatus
pending_find_status(struct dls_record *record, const struct dls_pending *pending)
{
    if (record->first_error == cudlaSuccess)
        record->first_error = dls_loaded_backend->direct.GetLastError(record->handle);
    if (record->first_error != cudlaSuccess)
        return record->first_error;
    if (pending->lost)
        return cudlaErrorCuda;
    /* This look comes after the question, or the next task could end between the two. */
    return pending_is_overtaken(record, pending) ? DLASHIM_UNCONFIRMED : cudlaSuccess;
}

/* The caller is in a hidden scope. The task's lane may go with it. */
static void
pending_retire(struct dls_record *record, struct dls_pending *pending, enum dls_marker_state state)
{
    struct dls_lane *lane = pending->lane;

    if (pending->older)
        pending->older->newer = pending->newer;
    else
        lane->oldest = pending->newer;
    if (pending->newer)
        pending->newer->older = pending->older;
    else
        lane->newest = pending->older;
    if (!lane->oldest && lane != record->lane)
        lane_remove(record, lane);
    pending->settled = true;
    if (!pending->owner) {
        dls_pending_recycle(record, pending);
        return;
    }
    pending->lost = state == DLS_MARKER_FAILED;
    pending->status = pending_find_status(record, pending);
    if (pending->lost) {
        pending->newer = record->lost;
        record->lost = pending;
    } else if (pending->dropped) {
        pending_offer_to_owner(record, pending);
    }
}

void
dls_pending_start(struct dls_record *record, struct dls_pending *pending, uint32_t later)
{
    static _Atomic uint64_t submitted;
    const struct dls_hook *hook = dls_loaded_backend->hook;
    struct dls_lane *lane = record->lane;

    pending->number = hook ? hook->last_submitted() - later : ++submitted;
    pending->lane = lane;
    pending->older = lane->newest;
    pending->newer = NULL;
    if (lane->newest)
        lane->newest->newer = pending;
    else
        lane->oldest = pending;
    lane->newest = pending;
    if (!record->hybrid)
        return;

    struct CUctx_st *context = dls_context_for_stream(record->context, lane->stream);
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(context, DLS_HIDDEN);

    pending->unmarked = dlashim_cuEventRecord(pending->event, lane->stream) != 0;
    if (pending->unmarked)
        pending_retire(record, pending, DLS_MARKER_FAILED);
}

/* ---- Polling ---- */

/* An owned task's end is followed by a question to cuDLA, which may need the handle's context. */
static inline struct dls_scope
enter_poll(const struct dls_record *record)
{
    unsigned needs = DLS_HIDDEN | DLS_OBSERVING | (record->hybrid ? DLS_RELAXED : 0);

    return dls_scope_enter(record->owned ? record->context : NULL, needs);
}

static bool
pending_retire_if_ended(struct dls_record *record, struct dls_pending *pending)
{
    enum dls_marker_state state = dls_marker_poll(record, pending);

    if (state != DLS_MARKER_PENDING)
        pending_retire(record, pending, state);
    return state != DLS_MARKER_PENDING;
}

static inline void
lane_poll(struct dls_record *record, struct dls_lane *lane)
{
    while (lane->oldest && pending_retire_if_ended(record, lane->oldest))
        continue;
}

/* Polls the lane that was used last, and then at most `others` more. */
static void
poll_lanes(struct dls_record *record, size_t others)
{
    if (!record->lane || (!record->lane->oldest && record->lanes.count == 1))
        return;

    DLS_SCOPED struct dls_scope scope = enter_poll(record);

    lane_poll(record, record->lane);
    if (others > record->lanes.count - 1)
        others = record->lanes.count - 1;
    for (; others > 0; others--) {
        struct dls_lane *lane = record->next_to_poll;

        if (!lane || lane == record->lane)
            lane = record->lane->next;
        record->next_to_poll = lane->next;
        lane_poll(record, lane);
    }
}

void
dls_pending_poll_some(struct dls_record *record)
{
    poll_lanes(record, LANES_PER_POLL - 1);
}

void
dls_pending_poll_all(struct dls_record *record)
{
    poll_lanes(record, SIZE_MAX);
}

/* A new stream may have the address of one that is gone, so a task may end ahead of its lane. */
static bool
pending_poll(struct dls_record *record, struct dls_pending *pending)
{
    DLS_SCOPED struct dls_scope scope = enter_poll(record);

    return pending_retire_if_ended(record, pending);
}

bool
dls_pending_settle(struct dls_record *record, struct dls_pending *pending)
{
    return pending->settled || pending_poll(record, pending);
}

bool
dls_pending_any(struct dls_record *record)
{
    dls_pending_poll_all(record);
    /* Only the lane that was used last is kept while it is empty. */
    return record->lanes.count > 1 || (record->lane && record->lane->oldest);
}

/* ---- Searching ---- */

struct use {
    const void *address;
    cudlaModule module;
    bool dropped_only;
};

/* The index of `address` among the task's, or else their count. */
static size_t
pending_index_of(const struct dls_pending *pending, const void *address)
{
    size_t index = 0;

    while (index < pending->count && pending->addresses[index] != address)
        index++;
    return index;
}

static bool
pending_matches(const struct dls_pending *pending, struct use use)
{
    if (use.address)
        return pending_index_of(pending, use.address) < pending->count;
    if (use.module)
        return pending->module == use.module;
    return pending->dropped || !use.dropped_only;
}

static struct dls_pending *
lane_find(const struct dls_lane *lane, struct use use)
{
    struct dls_pending *pending = lane->oldest;

    while (pending && !pending_matches(pending, use))
        pending = pending->newer;
    return pending;
}

struct dls_pending *
dls_pending_any_dropped(const struct dls_record *record)
{
    const struct dls_lane *lane = record->lane;
    struct dls_pending *found = NULL;

    for (size_t i = 0; !found && i < record->lanes.count; i++, lane = lane->next)
        found = lane_find(lane, (struct use){.dropped_only = true});
    return found;
}

static struct dls_pending *
pending_find_earliest(const struct dls_record *record, struct use use)
{
    const struct dls_lane *lane = record->lane;
    struct dls_pending *earliest = NULL;

    for (size_t i = 0; i < record->lanes.count; i++, lane = lane->next) {
        struct dls_pending *pending = lane_find(lane, use);

        if (pending && (!earliest || pending->number < earliest->number))
            earliest = pending;
    }
    return earliest;
}

struct dls_pending *
dls_pending_oldest_dropped(const struct dls_record *record)
{
    return pending_find_earliest(record, (struct use){.dropped_only = true});
}

static void
describe_use(const struct dls_record *record, const struct dls_pending *pending, struct use use,
             char text[DLS_REASON_MAX])
{
    size_t index = pending_index_of(pending, use.address);
    char role[DLS_ROLE_MAX];

    if (!use.address)
        dls_format(role, sizeof(role), "this %s", use.module ? "module" : "handle");
    else if (index >= pending->tensor_count)
        dls_format(role, sizeof(role), "signal event %zu", index - pending->tensor_count);
    else
        dls_tensor_role(role, dls_module_find(record, pending->module), index);
    dls_format(text, DLS_REASON_MAX,
               "%s is in use by task %" PRIu64 " on DLA %" PRIu64 ", which has not ended; %s first",
               role, pending->number, record->engine,
               record->hybrid ? "synchronise its stream" : "wait for its fence");
}

bool
dls_pending_find_use(struct dls_record *record, const void *address, cudlaModule module,
                     char text[DLS_REASON_MAX])
{
    const struct use use = {.address = address, .module = module};
    struct dls_pending *pending;

    dls_pending_poll_all(record);
    do
        pending = pending_find_earliest(record, use);
    while (pending && pending_poll(record, pending));
    if (pending)
        describe_use(record, pending, use, text);
    return pending != NULL;
}

/* ---- Discarding ---- */

static void
pending_free_list(struct dls_pending *pending)
{
    for (struct dls_pending *next; pending; pending = next) {
        next = pending->newer;
        dls_marker_destroy(pending);
        free((void *)pending->addresses);
        free(pending);
    }
}

void
dls_pending_discard_all(struct dls_record *record)
{
    for (size_t i = 0; i < record->lanes.capacity; i++) {
        struct dls_lane *lane = record->lanes.slots[i].value;

        if (lane)
            pending_free_list(lane->oldest);
        free(lane);
    }
    dls_map_clear(&record->lanes);
    for (struct dls_lane *next; record->spare_lanes; record->spare_lanes = next) {
        next = record->spare_lanes->next;
        free(record->spare_lanes);
    }
    pending_free_list(record->spare_tasks);
    record->spare_tasks = NULL;
    record->lane = NULL;
    record->next_to_poll = NULL;
}
