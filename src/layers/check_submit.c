/* SPDX-License-Identifier: MIT */
/* The checks on cudlaSubmitTask. They never alter a submission. */
#include "call.h"

#include <inttypes.h>

enum {
    SUBMITTER = 1,
    SKIPPER = 1 << 16
};

#define POLL_EVERY 4 /* submissions */

static atomic_uint skippers; /* on all handles; only they write it */

static void
check_skip_lock(struct dls_call *call, struct dls_record *record, void *stream, unsigned mark)
{
    bool skipping = mark >= SKIPPER;

    record->stream = stream;
    unsigned others = atomic_fetch_add(&record->submitters, mark);

    if (skipping)
        skippers++;
    if (others >= SKIPPER || (others && skipping))
        dls_misuse(call, MSG_SKIP_LOCK,
                   "two threads are submitting to handle %p at once, one with "
                   "CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE; drop the flag, or give each thread a handle",
                   (void *)record->handle);
    if (!stream || !skippers)
        return;
    for (const struct dls_record *other = dls_records; other; other = other->next) {
        others = other == record || other->cut_off ? 0 : other->submitters;
        if ((others >= SKIPPER || (others && skipping)) && other->stream == stream)
            dls_misuse(
                call, MSG_SKIP_LOCK,
                "two threads are submitting to stream %p at once, one with "
                "CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE; drop the flag, or give each thread a stream",
                stream);
    }
}

static __attribute__((cold)) void
report_tensor(struct dls_call *call, const struct dls_module *module, uint32_t task, size_t index,
              const void *address)
{
    const struct dls_mapping *mapping = dls_map_get(&call->record->mappings, (uintptr_t)address);
    char tensor[DLS_ROLE_MAX], role[2 * DLS_ROLE_MAX];

    dls_format(role, sizeof(role), "%s of tasks[%" PRIu32 "]",
               dls_tensor_role(tensor, module, index), task);
    if (!mapping)
        dls_report_unknown(call, address, role);
    else if (mapping->is_sync)
        dls_misuse(call, MSG_UNKNOWN_POINTER, "%s, %p, is an imported sync object; pass a buffer",
                   role, address);
    else if (module->described && mapping->size < module->tensors[index].size)
        dls_misuse(call, MSG_BUFFER_TOO_SMALL,
                   "%s needs %" PRIu64 " bytes, but its buffer is registered with %" PRIu64
                   "; use the descriptor's size, which includes padding",
                   role, module->tensors[index].size, mapping->size);
    else
        dls_misuse(call, MSG_READ_ONLY_OUTPUT,
                   "%s is a read-only buffer; import it with CUDLA_READ_WRITE_PERM", role);
}

/* Checks the tensors from `first` on, whose buffers must have none of the `forbidden` flags. */
static inline bool
check_buffers(struct dls_call *call, const struct dls_module *module, uint32_t task,
              const uint64_t *const *addresses, size_t first, size_t count, uint32_t forbidden)
{
    const struct dls_map mappings = call->record->mappings;
    const cudlaModuleTensorDescriptor *tensors = module->described ? module->tensors + first : NULL;

    for (size_t i = 0; i < count; i++) {
        const struct dls_mapping *mapping = dls_map_get(&mappings, (uintptr_t)addresses[i]);

        /* A sync object has size 0. */
        if (!mapping || mapping->size < (tensors ? tensors[i].size : 1) ||
            mapping->flags & forbidden) {
            report_tensor(call, module, task, first + i, addresses[i]);
            return false;
        }
    }
    return true;
}

static bool
counts_fit(const struct dls_module *module, size_t inputs, size_t outputs)
{
    const uint32_t *count = module->count;

    return !module->described ||
           (inputs == count[DLASHIM_INPUT] &&
            (outputs == count[DLASHIM_OUTPUT] ||
             outputs == (size_t)count[DLASHIM_OUTPUT] + count[DLASHIM_STATISTICS]));
}

static bool
check_tensors(struct dls_call *call, const cudlaTask *task, uint32_t number)
{
    const struct dls_module *module = dls_module_find(call->record, task->moduleHandle);
    size_t inputs = task->inputTensor ? task->numInputTensors : 0, outputs = task->numOutputTensors;

    if (!module && dls_is_live_elsewhere(task->moduleHandle, call->record->handle))
        return false;
    if (!module) {
        dls_misuse(call, MSG_DEAD_HANDLE,
                   "module %p of tasks[%" PRIu32
                   "] is not loaded on handle %p; use that handle's own module",
                   (void *)task->moduleHandle, number, (void *)call->record->handle);
        dls_call_refuse_with(call, cudlaErrorInvalidModule);
        return false;
    }
    if (!counts_fit(module, inputs, outputs)) {
        dls_misuse(call, MSG_WRONG_COUNT,
                   "tasks[%" PRIu32 "] has %zu inputs and %zu outputs, but its module has %" PRIu32
                   " and %" PRIu32 " (and %" PRIu32
                   " for statistics); take the counts from cudlaModuleGetAttributes",
                   number, inputs, outputs, module->count[DLASHIM_INPUT],
                   module->count[DLASHIM_OUTPUT], module->count[DLASHIM_STATISTICS]);
        return false;
    }
    return check_buffers(call, module, number, task->inputTensor, 0, inputs, 0) &&
           check_buffers(call, module, number, (const uint64_t *const *)task->outputTensor, inputs,
                         outputs, CUDLA_READ_ONLY_PERM);
}

static bool
check_signals(struct dls_call *call, const cudlaSignalEvents *signals, uint32_t number)
{
    for (uint32_t i = 0; signals && signals->devPtrs && i < signals->numEvents; i++) {
        const void *address = signals->devPtrs[i];
        const struct dls_mapping *mapping =
            dls_map_get(&call->record->mappings, (uintptr_t)address);
        char role[DLS_ROLE_MAX];

        if (mapping && mapping->is_sync)
            continue;
        dls_format(role, sizeof(role), "signal event %" PRIu32 " of tasks[%" PRIu32 "]", i, number);
        if (mapping)
            dls_misuse(call, MSG_UNKNOWN_POINTER,
                       "%s, %p, is a buffer; pass an imported sync object", role, address);
        else
            dls_report_unknown(call, address, role);
        return false;
    }
    return true;
}

/* Whether the task has a form that cuDLA accepts. The backend names what is wrong with others. */
static bool
is_well_formed(const struct dls_record *record, const cudlaTask *task, uint32_t flags)
{
    if (record->hybrid && (task->waitEvents || task->signalEvents))
        return false;
    if (flags & CUDLA_SUBMIT_DIAGNOSTICS_TASK)
        return !task->inputTensor && task->outputTensor;
    return !task->inputTensor == !task->outputTensor;
}

static void
follow(struct dls_call *call, const cudlaTask *tasks, uint32_t count, void *stream)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!tasks[i].outputTensor)
            continue;

        struct dls_pending *pending = dls_pending_prepare(call->record, &tasks[i], stream);

        /* Short of memory, a task goes unwatched: the checks must not make a call fail. */
        if (pending)
            dls_pending_start(call->record, pending, count - 1 - i);
    }
}

cudlaStatus
dls_checked_submit(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count, void *stream,
                   uint32_t flags)
{
    struct dls_call call = dls_call_begin("cudlaSubmitTask");
    struct dls_record *entered = call.checking ? dls_record_find(dls_records, device) : NULL;
    unsigned mark = flags & CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE ? SUBMITTER + SKIPPER : SUBMITTER;

    /* Before the lock, which would hide the overlap. */
    if (entered && !entered->cut_off) {
        check_skip_lock(&call, entered, stream, mark);
        call.record = dls_record_lock_if(entered, device) ? entered : NULL;
    }
    if (!call.record)
        dls_call_lock(&call, device);
    if (call.record) {
        /* Here polling only keeps the list short, and is cheaper in batches. */
        if (call.record->submissions++ % POLL_EVERY == 0)
            dls_pending_poll_some(call.record);
        for (uint32_t i = 0; tasks && i < count && is_well_formed(call.record, &tasks[i], flags);
             i++)
            if ((tasks[i].outputTensor && !check_tensors(&call, &tasks[i], i)) ||
                !check_signals(&call, tasks[i].signalEvents, i))
                break;
    }

    cudlaStatus status = DLS_PASS_ON(&call, SubmitTask, device, tasks, count, stream, flags);

    if (status == cudlaSuccess && tasks && call.record && dls_can_track(call.record))
        follow(&call, tasks, count, stream);
    if (entered && !entered->cut_off) {
        entered->submitters -= mark;
        if (mark >= SKIPPER)
            skippers--;
    }
    return dls_call_end(&call, status);
}
