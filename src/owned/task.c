/* SPDX-License-Identifier: MIT */
#include "object.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "layout/match.h"

static void
task_destroy(struct dls_object *object)
{
    dlashim_task *task = (dlashim_task *)object;

    dlashim_task_clear_waits(task);
    dlashim_task_clear_signals(task);
    for (size_t i = 0; i < task->module->tensor_count; i++)
        dls_let_go(task->buffers[i]);
    dls_let_go(task->module);
    free(task);
}

cudlaStatus
dlashim_task_new(dlashim_module *module, dlashim_task **task)
{
    if (!module || !task)
        return dls_missing_argument(__func__);

    dlashim_task *made = calloc(1, sizeof(*made) + 2 * module->tensor_count * sizeof(void *));

    if (!made)
        return dls_out_of_memory(__func__);
    made->addresses = (uint64_t **)(made->buffers + module->tensor_count);
    made->module = dls_hold(module);
    dls_object_init(&made->object, module->object.device, task_destroy);
    *task = made;
    return cudlaSuccess;
}

dlashim_task *
dlashim_task_ref(dlashim_task *task)
{
    return dls_ref(task);
}
void
dlashim_task_unref(dlashim_task *task)
{
    dls_unref(task);
}

static cudlaStatus
check_fit(const char *call, const dlashim_task *task, dlashim_tensor_kind kind, size_t at,
          const dlashim_buffer *buffer)
{
    const struct dls_module *facts = task->module->facts;
    char role[DLS_ROLE_MAX];

    if (buffer->object.device != task->object.device)
        return dls_refuse(
            MSG_FOREIGN_POINTER,
            "%s: the buffer for %s belongs to another device; register the memory with "
            "each device that uses it",
            call, dls_tensor_role(role, facts, at));
    if (buffer->size < facts->tensors[at].size)
        return dls_refuse(
            MSG_BUFFER_TOO_SMALL,
            "%s: %s needs %" PRIu64
            " bytes, but the buffer has %zu; use the descriptor's size, which includes padding",
            call, dls_tensor_role(role, facts, at), facts->tensors[at].size, buffer->size);
    if (kind != DLASHIM_INPUT && buffer->flags & CUDLA_READ_ONLY_PERM)
        return dls_refuse(MSG_READ_ONLY_OUTPUT,
                          "%s: the buffer for %s is read-only; make it with CUDLA_READ_WRITE_PERM",
                          call, dls_tensor_role(role, facts, at));
    return cudlaSuccess;
}

static cudlaStatus
set_tensor(const char *call, dlashim_task *task, dlashim_tensor_kind kind, uint32_t index,
           dlashim_buffer *buffer)
{
    cudlaStatus status = dls_device_usable(task ? task->object.device : NULL, call);

    if (!task || status != cudlaSuccess)
        return status;

    const cudlaModuleTensorDescriptor *tensor = dlashim_module_tensor(task->module, kind, index);

    if (!tensor)
        return dls_refuse(MSG_WRONG_COUNT,
                          "%s: the index is %" PRIu32 ", but the module has %" PRIu32
                          " of these; count from 0",
                          call, index, dlashim_module_count(task->module, kind));

    size_t at = (size_t)(tensor - task->module->facts->tensors);
    dlashim_buffer *replaced = task->buffers[at];

    if (buffer && (status = check_fit(call, task, kind, at, buffer)) != cudlaSuccess)
        return status;
    task->buffers[at] = buffer ? dls_hold(buffer) : NULL;
    task->addresses[at] = dlashim_buffer_handle(buffer);
    task->bound[kind] += (size_t)(buffer != NULL) - (size_t)(replaced != NULL);
    dls_let_go(replaced);
    return cudlaSuccess;
}

cudlaStatus
dlashim_task_set_input(dlashim_task *task, uint32_t index, dlashim_buffer *buffer)
{
    return set_tensor(__func__, task, DLASHIM_INPUT, index, buffer);
}
cudlaStatus
dlashim_task_set_output(dlashim_task *task, uint32_t index, dlashim_buffer *buffer)
{
    return set_tensor(__func__, task, DLASHIM_OUTPUT, index, buffer);
}
cudlaStatus
dlashim_task_set_statistics(dlashim_task *task, uint32_t index, dlashim_buffer *buffer)
{
    return set_tensor(__func__, task, DLASHIM_STATISTICS, index, buffer);
}

cudlaStatus
dlashim_task_bind(dlashim_task *task, const char *name, dlashim_buffer *buffer)
{
    char names[DLS_REASON_MAX] = "";

    if (!task || !name)
        return dls_missing_argument(__func__);

    const struct dls_module *facts = task->module->facts;
    int found = dls_find_tensor(name, facts->tensors, task->module->tensor_count);

    if (found >= 0) {
        dlashim_tensor_kind kind = DLASHIM_INPUT;
        uint32_t index = (uint32_t)found;

        while (index >= facts->count[kind])
            index -= facts->count[kind++];
        return set_tensor(__func__, task, kind, index, buffer);
    }
    for (size_t i = 0; i < task->module->tensor_count; i++)
        dls_append(names, sizeof(names), "%s\"%s\"", i ? ", " : "",
                   task->module->facts->tensors[i].name);
    return dls_refuse(MSG_BAD_ARGUMENT, "%s: the module has no tensor \"%s\"; use one of %s",
                      __func__, name, names);
}

static cudlaStatus
check_event(const char *call, const dlashim_task *task, const dlashim_sync *sync, bool before_start)
{
    cudlaStatus status = dls_device_usable(task->object.device, call);

    if (status != cudlaSuccess)
        return status;
    if (sync->object.device != task->object.device)
        return dls_refuse(
            MSG_FOREIGN_POINTER,
            "%s: the sync object belongs to another device; import it into each device "
            "that uses it",
            call);
    if (before_start && task->wait_count + task->start_count == DLASHIM_MAX_WAITS)
        return dls_fail(cudlaErrorUnsupportedOperation, MSG_LIMIT,
                        "%s: the task has %d waits and start-of-frame signals already; clear those "
                        "of earlier frames",
                        call, DLASHIM_MAX_WAITS);
    return cudlaSuccess;
}

static bool
task_has_wait(const dlashim_task *task, const dlashim_sync *sync,
              const struct NvSciSyncFence *fence)
{
    for (size_t i = 0; i < task->wait_count; i++)
        if (task->waits[i] == sync && memcmp(&task->wait_fences[i], fence, sizeof(*fence)) == 0)
            return true;
    return false;
}

cudlaStatus
dlashim_task_add_wait(dlashim_task *task, dlashim_sync *sync, const struct NvSciSyncFence *fence)
{
    if (!task || !sync || !fence)
        return dls_missing_argument(__func__);
    /* cuDLA forbids a task to wait for the same fence twice. */
    if (task_has_wait(task, sync, fence))
        return dls_device_usable(task->object.device, __func__);

    cudlaStatus status = check_event(__func__, task, sync, true);

    if (status != cudlaSuccess)
        return status;

    struct NvSciSyncFence *copy = &task->wait_fences[task->wait_count];

    status = dls_fence_duplicate(__func__, task->object.device->semaphore, fence, copy);
    if (status != cudlaSuccess)
        return status;
    task->wait_events[task->wait_count] = (CudlaFence){copy, CUDLA_NVSCISYNC_FENCE};
    task->waits[task->wait_count++] = dls_hold(sync);
    return cudlaSuccess;
}

cudlaStatus
dlashim_task_add_signal(dlashim_task *task, dlashim_sync *sync, cudlaFenceType type)
{
    bool at_start = type == CUDLA_NVSCISYNC_FENCE_SOF;

    if (!task || !sync)
        return dls_missing_argument(__func__);
    if (!at_start && type != CUDLA_NVSCISYNC_FENCE)
        return dls_refuse(MSG_BAD_ARGUMENT, "%s: the fence type is %d; pass a cudlaFenceType",
                          __func__, (int)type);
    if (task->signal_count == DLASHIM_MAX_SIGNALS)
        return dls_fail(cudlaErrorUnsupportedOperation, MSG_LIMIT,
                        "%s: the task has %d signals already; clear those of earlier frames",
                        __func__, DLASHIM_MAX_SIGNALS);

    cudlaStatus status = check_event(__func__, task, sync, at_start);

    if (status == cudlaSuccess) {
        task->start_count += at_start;
        task->signal_types[task->signal_count] = type;
        task->signals[task->signal_count++] = dls_hold(sync);
    }
    return status;
}

void
dlashim_task_clear_waits(dlashim_task *task)
{
    while (task && task->wait_count && !task->object.device->record->cut_off) {
        dls_fence_clear(task->object.device->semaphore, &task->wait_fences[--task->wait_count]);
        dls_let_go(task->waits[task->wait_count]);
    }
}

void
dlashim_task_clear_signals(dlashim_task *task)
{
    while (task && task->signal_count && !task->object.device->record->cut_off) {
        task->start_count = 0;
        dls_let_go(task->signals[--task->signal_count]);
    }
}
