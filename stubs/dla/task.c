/* A task's life on an engine: it begins, is let run, computes, and ends. */
#include "dla.h"

#include <stdlib.h>

#include "status.h"

static size_t
size_of(const struct task *task, size_t index)
{
    return task->facts.inputs[index].descriptor->size;
}

bool
dla_overlaps_input(const struct task *task, size_t index)
{
    const struct registration *output = task->held[index];
    uintptr_t start = output->staged ? output->staged : (uintptr_t)output->bytes;

    for (size_t i = 0; i < task->facts.input_count; i++) {
        uintptr_t input =
            task->held[i]->staged ? task->held[i]->staged : (uintptr_t)task->held[i]->bytes;

        if (input < start + size_of(task, index) && start < input + size_of(task, i))
            return true;
    }
    return false;
}

static uint64_t
checksum_of_inputs(const struct task *task)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < task->facts.input_count; i++) {
        for (size_t at = 0, size = size_of(task, i); at < size; at += sizeof(sum)) {
            uint64_t word = 0;

            memcpy(&word, task->held[i]->bytes + at,
                   size - at < sizeof(word) ? size - at : sizeof(word));
            sum = (sum ^ sum >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        }
    }
    return sum;
}

static void
poison(const struct task *task, bool staged)
{
    for (size_t i = task->facts.input_count; i < task->tensor_count; i++)
        if ((task->held[i]->staged != 0) == staged && !dla_overlaps_input(task, i))
            memset(task->held[i]->bytes, DLASHIM_FAKE_POISON, size_of(task, i));
}

static void
begin(struct dlf_work *work)
{
    struct task *task = (struct task *)work;

    if (task->noop)
        return;
    poison(task, false); /* staged outputs are poisoned on the GPU */
    task->has_checksum = dlf_state()->options.lazy;
    if (task->has_checksum)
        task->checksum = checksum_of_inputs(task);
}

static bool
wait_until(struct task *task, uint64_t time, const char *obstacle)
{
    task->work.retry_at = time;
    task->work.obstacle = obstacle;
    return false;
}

static void
time_out(struct task *task)
{
    if (task->status != cudlaSuccess)
        return;
    task->status = cudlaErrorDlaErrEngineTimeout;
    dls_because(task->failure,
                "it ran past its timeout of %" PRIu64
                " ms; raise that with cudlaSetTaskTimeoutInMs",
                task->timeout / 1000000);
}

/* Only the latency and holds count towards a timeout: the host's speed says nothing of a DLA's. */
static bool
may_run(struct dlf_work *work)
{
    struct task *task = (struct task *)work;
    const struct dlf_state *state = dlf_state();
    struct dlf_engine *engine = &dlf_state()->engines[task->facts.engine];

    if (!task->has_engine) {
        if (state->options.lazy && work->queue->timeline.wanted < work->place)
            return wait_until(task, 0, "nothing waits for");
        if (engine->task)
            return wait_until(task, 0, "is behind a task that the test holds on its engine");
        engine->task = task;
        task->has_engine = true;
        task->started = dls_now();
    }

    uint64_t now = dls_now(), deadline = task->started + task->timeout,
             due = task->started + task->latency;

    if (!task->passed_hold && (!engine->held || engine->allowance)) {
        task->passed_hold = true;
        engine->allowance -= engine->held;
    }
    if (!task->passed_hold && now < deadline)
        return wait_until(task, deadline, "the test is holding");
    if (now < due && now < deadline)
        return wait_until(task, due < deadline ? due : deadline, NULL);
    if (!task->passed_hold || due > deadline)
        time_out(task);
    task->callback = state->callback;
    task->callback_data = state->callback_data;
    task->echo = state->options.echo;
    task->keep_inputs = state->options.inputs == DLF_INPUTS_AUTO
                            ? !state->options.real_cuda
                            : state->options.inputs == DLF_INPUTS_KEEP;
    return true;
}

static struct dlf_snapshot *
snapshot_of(const dlashim_fake_task *facts)
{
    size_t size =
        sizeof(struct dlf_snapshot) +
        facts->input_count * (sizeof(dlashim_fake_tensor) + sizeof(cudlaModuleTensorDescriptor));

    for (size_t i = 0; i < facts->input_count; i++)
        size += facts->inputs[i].descriptor->size;

    struct dlf_snapshot *snapshot = malloc(size);

    if (!snapshot)
        return NULL;
    snapshot->count = facts->input_count;

    cudlaModuleTensorDescriptor *descriptors =
        (cudlaModuleTensorDescriptor *)(snapshot->inputs + snapshot->count);
    uint8_t *bytes = (uint8_t *)(descriptors + snapshot->count);

    for (size_t i = 0; i < snapshot->count; bytes += descriptors[i++].size) {
        descriptors[i] = *facts->inputs[i].descriptor;
        snapshot->inputs[i] = (dlashim_fake_tensor){
            &descriptors[i], memcpy(bytes, facts->inputs[i].bytes, descriptors[i].size)};
    }
    return snapshot;
}

static void
fill_outputs(const dlashim_fake_task *facts, bool echo)
{
    size_t period = echo && facts->input_count ? facts->inputs[0].descriptor->size : 0;

    for (size_t i = 0; i < facts->output_count; i++) {
        uint8_t *bytes = facts->outputs[i].bytes;
        size_t size = facts->outputs[i].descriptor->size;

        if (!period)
            memset(bytes, 0, size);
        for (size_t at = 0; period && at < size; at += period)
            memmove(bytes + at, facts->inputs[0].bytes, size - at < period ? size - at : period);
    }
}

static void
compute(struct task *task)
{
    const struct module *module = task->module;

    if (task->keep_inputs && !module->is_diagnostic)
        task->snapshot = snapshot_of(&task->facts);
    if (task->callback)
        task->status = task->callback(task->callback_data, &task->facts);
    else if (!module->source)
        fill_outputs(&task->facts, task->echo);
    else if (!module->source->compute(module->source, &task->facts, task->failure))
        task->status = cudlaErrorDlaErrInvalidInput;
    if (task->tensor_count > (size_t)task->facts.input_count + task->facts.output_count)
        dla_write_statistics(module, task->held[task->tensor_count - 1]->bytes);
}

static void
run(struct dlf_work *work)
{
    struct task *task = (struct task *)work;

    task->input_changed = task->has_checksum && task->checksum != checksum_of_inputs(task);
    if (!task->noop && task->status == cudlaSuccess)
        compute(task);
    /* Pinned copies go back to the GPU whatever happens, and would bring an old frame with them. */
    if (!task->noop && task->status != cudlaSuccess)
        poison(task, true);
}

static void
report(const struct dlf_work *work)
{
    const struct task *task = (const struct task *)work;

    if (task->failure[0])
        dlf_say(DLASHIM_LOG_ERROR, MSG_TASK_FAILED, "task %" PRIu64 " on DLA %u failed with %s: %s",
                work->number, task->device->engine, dls_status_name(task->status), task->failure);
    if (task->input_changed) {
        dlf_thread()->call = "the fake DLA";
        dlf_misuse(MSG_INPUT_OVERWRITTEN,
                   "an input of task %" PRIu64
                   " (its first is \"%s\") was written to before the task ended; wait for the "
                   "task, or use a second buffer",
                   work->number, task->facts.inputs[0].descriptor->name);
    }
}

static void
release(struct task *task)
{
    while (task->held_count)
        dlf_unref(task->held[--task->held_count]);
    dlf_unref(task->module);
    dlf_unref(task->device);
}

void
dla_discard_task(struct task *task)
{
    for (size_t i = 0; i < task->work.wait_count + task->work.signal_count; i++)
        dlf_unref(task->work.waits[i].timeline); /* the signals follow the waits */
    release(task);
    free(task);
}

static void
record_failure(const struct task *task)
{
    struct device *device = task->device;

    dlf_state()->engines[device->engine].failed++;
    if (device->error == cudlaSuccess)
        device->error = task->status;
    if (device->cuda && device->cuda->channel)
        device->cuda->channel->fail(device->context);
}

static void
end(struct dlf_work *work)
{
    struct task *task = (struct task *)work;
    struct dlf_state *state = dlf_state();

    state->engines[task->facts.engine].task = NULL;
    state->engines[task->facts.engine].ended++;
    task->device->last_ended = work->number;
    if (task->status != cudlaSuccess)
        record_failure(task);
    if (task->snapshot) {
        free(state->snapshot);
        state->snapshot = task->snapshot;
    }
    if (state->host.task_ended)
        state->host.task_ended(&(struct dls_task_span){work->number, task->started, dls_now(),
                                                       task->facts.engine, task->status,
                                                       task->facts.outputs[0].descriptor->name});
    release(task);
}

static bool
uses(const struct dlf_work *work, const void *object)
{
    const struct task *task = (const struct task *)work;

    for (size_t i = 0; i < task->held_count; i++)
        if (task->held[i] == object || task->held[i]->block == object)
            return true;
    return task->device == object || task->module == object;
}

const struct dlf_work_type dla_task_type = {"task", begin, may_run, run, report, end, uses};
