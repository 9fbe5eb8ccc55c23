/* cudlaSubmitTask. Every task of a call is checked and copied before any is queued. */
#include "dla.h"

#include <stdlib.h>

#include "base/status.h"

#define KNOWN_FLAGS                                                                                \
    (CUDLA_SUBMIT_NOOP | CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE | CUDLA_SUBMIT_DIAGNOSTICS_TASK)
#define STREAM_PER_THREAD ((void *)2)

static int
unsupported(enum dls_message id, uint32_t index, const char *what)
{
    return dlf_refuse(cudlaErrorUnsupportedOperation, id, "tasks[%" PRIu32 "] %s", index, what);
}

static int
check_form(const struct device *device, const cudlaTask *task, uint32_t index, uint32_t count,
           uint32_t flags)
{
    if (device->cuda && (task->waitEvents || task->signalEvents))
        return unsupported(MSG_WRONG_MODE, index,
                           "has wait or signal events in hybrid mode; set both to NULL, and order "
                           "it with the stream");
    if (flags & CUDLA_SUBMIT_DIAGNOSTICS_TASK)
        return !task->inputTensor && task->outputTensor
                   ? 0
                   : unsupported(MSG_BAD_ARGUMENT, index,
                                 "is for diagnostics; give it outputs, and a NULL inputTensor");
    if (task->inputTensor && task->outputTensor)
        return 0;
    if (device->cuda || task->inputTensor || task->outputTensor)
        return unsupported(MSG_BAD_ARGUMENT, index,
                           "has a NULL tensor array; give it both, even if a count is 0");
    return count == 1 ? 0
                      : unsupported(MSG_BAD_ARGUMENT, index, "has only events; submit it alone");
}

static int
check_module(const struct device *device, const cudlaTask *task, uint32_t index, uint32_t flags)
{
    const struct module *module = device->module;

    if (!module || task->moduleHandle != module->object.handle)
        return dlf_refuse(cudlaErrorInvalidModule, MSG_DEAD_HANDLE,
                          "module %p of tasks[%" PRIu32
                          "] is not loaded on this handle; use the handle's own module",
                          (void *)task->moduleHandle, index);
    if (module->is_diagnostic != !!(flags & CUDLA_SUBMIT_DIAGNOSTICS_TASK))
        return unsupported(MSG_BAD_ARGUMENT, index,
                           "mixes diagnostics with a network; use the diagnostics flags for both "
                           "the module and the task, or for neither");

    uint32_t inputs = module->loadable.input_count, outputs = module->loadable.output_count;

    if (module->is_diagnostic && task->numOutputTensors == outputs + 1)
        return unsupported(MSG_WRONG_COUNT, index,
                           "asks for statistics, which the diagnostics module has none of; pass "
                           "its outputs alone");
    if ((task->inputTensor && task->numInputTensors != inputs) ||
        (task->numOutputTensors != outputs && task->numOutputTensors != outputs + 1))
        return dlf_refuse(cudlaErrorInvalidParam, MSG_WRONG_COUNT,
                          "tasks[%" PRIu32 "] has %" PRIu32 " inputs and %" PRIu32
                          " outputs, but its module has %" PRIu32 " and %" PRIu32
                          "; take the counts from cudlaModuleGetAttributes",
                          index, task->numInputTensors, task->numOutputTensors, inputs, outputs);
    return 0;
}

static struct registration *
require_buffer(const struct task *task, const void *address, size_t index,
               const cudlaModuleTensorDescriptor *tensor, int *status)
{
    bool input = index < task->facts.input_count, statistics = tensor == &task->module->statistics;
    struct registration *buffer = dlf_lookup(address, DLF_REGISTRATION);
    char role[DLS_REASON_MAX];

    if (buffer && buffer->device == task->device && buffer->bytes &&
        (!buffer->range || buffer->range->object.handle) && buffer->size >= tensor->size &&
        (input || buffer->flags != CUDLA_READ_ONLY_PERM) &&
        (!statistics || buffer->flags == CUDLA_TASK_STATISTICS))
        return buffer;
    dls_format(role, sizeof(role), "%s %zu \"%s\"", input ? "input" : "output",
               input ? index : index - task->facts.input_count, tensor->name);
    if (!dla_require_address(task->device, address, role, status) || !buffer)
        return NULL;
    if (!buffer->bytes)
        *status = dlf_refuse(cudlaErrorInvalidAddress, MSG_UNKNOWN_POINTER,
                             "%s is an imported sync object; pass a buffer", role);
    else if (buffer->range && !buffer->range->object.handle)
        *status = dlf_refuse(
            cudlaErrorInvalidAddress, MSG_STALE_POINTER,
            "the CUDA memory behind %s has been freed; keep it until it is unregistered", role);
    else if (buffer->size < tensor->size)
        *status =
            dlf_refuse(cudlaErrorInvalidParam, MSG_BUFFER_TOO_SMALL,
                       "%s needs %" PRIu64 " bytes, but its buffer is registered with %" PRIu64
                       "; use the descriptor's size, which includes padding",
                       role, tensor->size, buffer->size);
    else if (buffer->flags == CUDLA_READ_ONLY_PERM)
        *status =
            dlf_refuse(cudlaErrorInvalidParam, MSG_READ_ONLY_OUTPUT,
                       "%s is a read-only buffer; import it with CUDLA_READ_WRITE_PERM", role);
    else
        *status = dlf_refuse(cudlaErrorInvalidAddress, MSG_BAD_ARGUMENT,
                             "%s is for statistics; register it with CUDLA_TASK_STATISTICS", role);
    return NULL;
}

static int
take_tensors(struct task *task, const cudlaTask *from, dlashim_fake_tensor *tensors)
{
    size_t inputs = task->facts.input_count;
    int status = 0;

    for (size_t i = 0; i < task->tensor_count; i++) {
        const cudlaModuleTensorDescriptor *tensor = i < inputs + task->facts.output_count
                                                        ? &task->module->loadable.tensors[i]
                                                        : &task->module->statistics;
        struct registration *buffer =
            require_buffer(task, i < inputs ? from->inputTensor[i] : from->outputTensor[i - inputs],
                           i, tensor, &status);

        if (!buffer)
            return status;
        task->held[task->held_count++] = dlf_ref(buffer);
        tensors[i] = (dlashim_fake_tensor){tensor, buffer->bytes};
    }
    return 0;
}

static struct dlf_point
take_event(struct task *task, const struct event *event)
{
    if (!event->import)
        return (struct dlf_point){0};
    task->held[task->held_count++] = dlf_ref(event->import);
    return (struct dlf_point){dlf_ref(&event->import->sync->timeline), event->value};
}

/* Signals get their values when the task is queued. Those at its start come first. */
static void
take_events(struct task *task, const struct events *waits, const struct events *signals)
{
    struct dlf_work *work = &task->work;

    for (size_t i = 0; i < waits->count; i++)
        work->waits[work->wait_count++] = take_event(task, &waits->list[i]);
    for (int at_start = 1; at_start >= 0; at_start--) {
        work->start_count = work->signal_count;
        for (size_t i = 0; i < signals->count; i++) {
            if (signals->list[i].at_start == at_start) {
                task->fences[work->signal_count] = signals->list[i].fence;
                work->signals[work->signal_count++] = take_event(task, &signals->list[i]);
            }
        }
    }
}

static int
gather_events(const struct device *device, const cudlaTask *from, bool first, bool last,
              struct events *waits, struct events *signals)
{
    int status = dla_read_waits(device, from->waitEvents, waits);

    if (!status)
        status = dla_read_signals(device, from->signalEvents, signals);
    if (!status && first)
        status = dla_merge_stored(&device->stored_waits, waits);
    if (!status && last)
        status = dla_merge_stored(&device->stored_signals, signals);
    return status ? status : dla_check_limits(waits, signals);
}

/* One allocation holds the task and its arrays. Refuses like dlf_require(). */
static struct task *
copy_task(struct device *device, const cudlaTask *from, uint32_t index, uint32_t count,
          uint32_t flags, int *status)
{
    struct events waits, signals;

    waits.count = signals.count = 0;
    if ((*status = check_module(device, from, index, flags)) ||
        (*status = gather_events(device, from, index == 0, index + 1 == count, &waits, &signals)))
        return NULL;

    const struct loadable *loadable = &device->module->loadable;
    size_t tensor_count = (size_t)loadable->input_count + from->numOutputTensors,
           event_count = waits.count + signals.count;
    struct task *task =
        calloc(1, sizeof(*task) +
                      tensor_count *
                          (sizeof(struct sight) + sizeof(dlashim_fake_tensor) + sizeof(void *)) +
                      event_count * (sizeof(struct dlf_point) + 2 * sizeof(void *)));

    if (!task) {
        *status = dlf_no_memory(cudlaErrorOutOfResources);
        return NULL;
    }
    task->sights = (struct sight *)(task + 1);

    dlashim_fake_tensor *tensors = (dlashim_fake_tensor *)(task->sights + tensor_count);

    task->work.type = &dla_task_type;
    task->work.resource = &dla_engines()->engine[device->engine].resource;
    task->work.waits = (struct dlf_point *)(tensors + tensor_count);
    task->work.signals = task->work.waits + waits.count;
    task->held = (struct registration **)(task->work.waits + event_count);
    task->fences = (NvSciSyncFence **)(task->held + tensor_count + event_count);
    task->tensor_count = tensor_count;
    task->device = dlf_ref(device);
    task->module = dlf_ref(device->module);
    task->noop = flags & CUDLA_SUBMIT_NOOP;
    task->failure.status = cudlaErrorDlaErrInvalidInput;
    task->failure.id = MSG_TASK_FAILED;
    task->facts = (dlashim_fake_task){
        .engine = device->engine,
        .input_count = loadable->input_count,
        .output_count = loadable->output_count,
        .inputs = tensors,
        .outputs = tensors + loadable->input_count,
    };
    if ((*status = take_tensors(task, from, tensors))) {
        dla_discard_task(task);
        return NULL;
    }
    take_events(task, &waits, &signals);
    return task;
}

/* A task that has ended counts until the program knows, so the host's speed makes no difference. */
static void
count_in_queue(struct device *device)
{
    static uint64_t noted_epoch = UINT64_MAX;
    uint64_t place = device->submitted++;

    if (place < DLA_QUEUE_DEPTH || noted_epoch == dlf_state()->epoch)
        return;
    if (device->ended > place - DLA_QUEUE_DEPTH &&
        dlf_has_learnt(device->ends[place % DLA_QUEUE_DEPTH]))
        return;
    noted_epoch = dlf_state()->epoch;
    dlf_say(MSG_QUEUE_DEPTH,
            "a handle on DLA %u has more than %d tasks that the program has not waited for, and a "
            "board's queue holds only so many unfinished ones; wait for the oldest first",
            device->engine, DLA_QUEUE_DEPTH);
}

/* From here on the task counts as submitted. */
static void
count_task(struct task *task)
{
    static uint64_t submitted;
    struct dlf_work *work = &task->work;

    dlf_thread()->last_submitted = work->number = task->facts.number = ++submitted;
    dla_engines()->engine[task->device->engine].submitted++;
    dla_count_uses(task, 1);
    count_in_queue(task->device);
    task->facts.frame = task->module->frames;
    task->module->frames += !task->noop;
    if (!task->noop && task->module->history)
        task->turn = task->module->history->tasks++;
    task->latency = task->noop ? 0 : dlf_state()->options.latency;
    task->timeout = task->device->timeout_ms * UINT64_C(1000000);
    task->status = (cudlaStatus)dlf_next_fault("task");
    if (task->status != cudlaSuccess)
        dlf_say(MSG_FAULT, "task %" PRIu64 " will fail with status %d (%s), as asked", work->number,
                (int)task->status, dls_status_name(task->status));
}

static void
accept(struct task *task)
{
    struct dlf_work *work = &task->work;

    /* The recorder's no-op only passes on the signals of the task before it. It needs no engine. */
    if (dlf_thread()->recording) {
        work->type = &dla_relay_type;
        work->resource = NULL;
    } else {
        count_task(task);
    }
    for (size_t i = 0; i < work->signal_count; i++) {
        work->signals[i].value = ++work->signals[i].timeline->promised;
        if (task->fences[i])
            nvsci_write_fence(task->fences[i], work->signals[i]);
    }
}

/* Gives up the lock. */
static int
check_stream(const struct device *device, struct CUstream_st *stream)
{
    int capture = 0;

    if (stream == STREAM_PER_THREAD)
        return dlf_refuse(cudlaErrorUnsupportedOperation, MSG_UNSUPPORTED,
                          "cuDLA cannot use a per-thread default stream; create a stream");

    struct excursion excursion = dla_enter_cuda(device->cuda, device->context);
    int result = excursion.cuda->call.cuStreamIsCapturing(stream, &capture);

    dla_leave_cuda(excursion);
    if (result != 0)
        return dlf_refuse(cudlaErrorCuda, MSG_DEAD_HANDLE,
                          "CUDA gives error %d for stream %p; use a live stream, in a live context",
                          result, (void *)stream);
    if (capture)
        return dlf_refuse(cudlaErrorUnsupportedOperation, MSG_CAPTURE,
                          "stream %p is being captured, and a DLA task cannot be part of a graph; "
                          "submit it between graph launches",
                          (void *)stream);
    return 0;
}

static struct device *
check_call(cudlaDevHandle handle, const cudlaTask *tasks, uint32_t count, void *stream,
           uint32_t flags, int *status)
{
    struct device *device = dla_require_device(handle, status);

    dla_require_healthy(device, status);
    if (*status)
        return NULL;
    if (!tasks || !count || flags & ~(uint32_t)KNOWN_FLAGS)
        *status = dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                             "there are %" PRIu32 " tasks at %p, with flags %#" PRIx32
                             "; pass at least one, and only cudlaSubmissionFlags",
                             count, (const void *)tasks, flags);
    else if (!device->cuda && stream)
        *status = dlf_refuse(cudlaErrorInvalidParam, MSG_WRONG_MODE,
                             "there is a stream in standalone mode; pass NULL");
    for (uint32_t i = 0; tasks && i < count && !*status; i++)
        *status = check_form(device, &tasks[i], i, count, flags);
    if (!*status && device->cuda)
        *status = check_stream(device, stream);
    return dla_require_device(handle, status);
}

int
dla_SubmitTask(cudlaDevHandle handle, const cudlaTask *tasks, uint32_t count, void *stream,
               uint32_t flags)
{
    int status = 0;
    struct device *device = check_call(handle, tasks, count, stream, flags, &status);
    struct dlf_work *copies = NULL, **end = &copies;

    if (!device)
        return status;
    if (!tasks->outputTensor)
        return dla_store_events(device, tasks);
    for (uint32_t i = 0; i < count && !status; i++) {
        *end = (struct dlf_work *)copy_task(device, &tasks[i], i, count, flags, &status);
        end = *end ? &(*end)->next : end;
    }
    if (!status)
        status = dla_check_foretold(device, copies);

    struct dlf_queue *queue = device->cuda ? NULL : &device->queue;

    if (!status && device->cuda && device->cuda->channel &&
        !(queue = device->cuda->channel->queue_of(device->context, stream)))
        status =
            dlf_refuse(cudlaErrorCuda, MSG_DEAD_HANDLE,
                       "stream %p cannot take work; use a live stream, in a live context", stream);
    for (struct dlf_work *copy = copies; copy && !status; copy = copy->next)
        accept((struct task *)copy);
    if (!status) {
        dla_clear_events(&device->stored_waits);
        dla_clear_events(&device->stored_signals);
    }
    for (struct dlf_work *next; copies; copies = next) {
        next = copies->next;
        copies->next = NULL;
        if (!status && queue)
            dla_declare((struct task *)copies);
        if (status)
            dla_discard_task((struct task *)copies);
        else if (queue)
            dlf_push(queue, copies);
        else
            status = dla_launch_on_stream((struct task *)copies, stream);
    }
    return status;
}
