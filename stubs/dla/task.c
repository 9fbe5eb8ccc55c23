/* A task's life on an engine: it begins, is let run, computes, and ends. */
#include "dla.h"

#include <stdlib.h>

#include "base/status.h"
#include "outputs/fill.h"
#include "report/trace.h"

#define ENGINE_TRACK 1000000000U /* of the timeline; above any thread's number */

static size_t
size_of(const struct task *task, size_t index)
{
    return task->facts.inputs[index].descriptor->size;
}

static uintptr_t
start_of(const struct task *task, size_t index)
{
    return task->held[index]->staged ? task->held[index]->staged
                                     : (uintptr_t)task->held[index]->bytes;
}

bool
dla_overlaps_input(const struct task *task, size_t index)
{
    uintptr_t start = start_of(task, index);

    for (size_t i = 0; i < task->facts.input_count; i++)
        if (start_of(task, i) < start + size_of(task, index) &&
            start < start_of(task, i) + size_of(task, i))
            return true;
    return false;
}

void
dla_declare(struct task *task)
{
    struct dlf_work *work = &task->work;

    dlf_declare_use(work, task->device);
    dlf_declare_use(work, task->module);
    for (size_t i = 0; i < task->held_count; i++) {
        dlf_declare_use(work, task->held[i]);
        dlf_declare_use(work, task->held[i]->block);
    }
    for (size_t i = 0; i < task->tensor_count && !task->noop; i++) {
        struct dlf_access access = {
            .block = task->held[i]->block,
            .mode = i < task->facts.input_count ? DLF_READ : DLF_WRITE,
            .offset = task->held[i]->offset,
            .size = size_of(task, i),
            .name = task->facts.inputs[i].descriptor->name,
        };

        dlf_declare(work, &access);
    }
}

static void
poison(const struct task *task, bool staged)
{
    for (size_t i = task->facts.input_count; i < task->tensor_count; i++)
        if ((task->held[i]->staged != 0) == staged && !dla_overlaps_input(task, i))
            memset(task->held[i]->bytes, DLASHIM_FAKE_POISON, size_of(task, i));
}

static void
prepare(struct dlf_work *work)
{
    const struct task *task = (struct task *)work;

    if (!task->noop)
        poison(task, false); /* staged outputs are poisoned on the GPU */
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
    dls_because(task->failure.reason,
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
    struct dla_engines *engines = dla_engines();
    struct dla_engine *engine = &engines->engine[task->facts.engine];
    bool held = dla_is_held(task->facts.engine);

    if (!task->started)
        task->started = dls_now();

    uint64_t now = dls_now(), deadline = task->started + task->timeout,
             due = task->started + task->latency;

    if (!task->passed_hold && (!held || engine->allowance)) {
        task->passed_hold = true;
        engine->allowance -= held;
    }
    if (!task->passed_hold && now < deadline)
        return wait_until(task, deadline, "the test is holding");
    if (now < due && now < deadline)
        return wait_until(task, due < deadline ? due : deadline, NULL);
    if (!task->passed_hold || due > deadline)
        time_out(task);
    task->callback = engines->callback;
    task->callback_data = engines->callback_data;
    work->calls_program = engines->callback != NULL;
    work->any_thread = !work->calls_program;
    task->echo = state->options.echo;
    /* A kernel that is skipped leaves unwritten what the program did write. */
    task->inspects_inputs = work->step && !task->noop && state->options.kernels != DLF_KERNELS_SKIP;
    dla_plan_values(task);
    task->keep_inputs = state->options.inputs == DLF_INPUTS_AUTO
                            ? !state->options.real_cuda
                            : state->options.inputs == DLF_INPUTS_KEEP;
    return true;
}

static struct dla_snapshot *
snapshot_of(const dlashim_fake_task *facts)
{
    size_t size =
        sizeof(struct dla_snapshot) +
        facts->input_count * (sizeof(dlashim_fake_tensor) + sizeof(cudlaModuleTensorDescriptor));

    for (size_t i = 0; i < facts->input_count; i++)
        size += facts->inputs[i].descriptor->size;

    struct dla_snapshot *snapshot = malloc(size);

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
compute(struct task *task)
{
    const struct module *module = task->module;

    if (task->keep_inputs && !module->is_diagnostic)
        task->snapshot = snapshot_of(&task->facts);
    if (!module->is_diagnostic)
        dla_see_inputs(task);
    if (task->callback)
        task->status = task->callback(task->callback_data, &task->facts);
    else if (!module->source)
        outputs_fill(&task->facts, task->echo);
    else if (!module->source->compute(module->source, &task->facts, task->turn, &task->failure))
        task->status = task->failure.status;
    if (!module->is_diagnostic)
        dla_see_outputs(task);
    if (task->tensor_count > (size_t)task->facts.input_count + task->facts.output_count)
        dla_write_statistics(module, task->held[task->tensor_count - 1]->bytes);
}

static void
run(struct dlf_work *work)
{
    struct task *task = (struct task *)work;

    if (task->inspects_inputs)
        task->flaw = dla_inspect_inputs(task);
    if (!task->noop && task->status == cudlaSuccess)
        compute(task);
    /* Pinned copies go back to the GPU whatever happens, and would bring an old frame with them. */
    if (!task->noop && task->status != cudlaSuccess)
        poison(task, true);
}

void
dla_add_task_side(const struct task *task)
{
    dlf_add_side(task->work.site, "task %" PRIu64 " was submitted by", task->work.number);
}

static void
report(const struct dlf_work *work)
{
    const struct task *task = (const struct task *)work;

    if (task->failure.reason[0]) {
        dla_add_task_side(task);
        dlf_say(task->failure.id, "task %" PRIu64 " on DLA %u failed with %s: %s", work->number,
                task->device->engine, dls_status_name(task->status), task->failure.reason);
    }
    dla_report_flaw(task);
    dla_report_values(task);
}

void
dla_count_uses(const struct task *task, int change)
{
    task->device->queue.timeline.object.uses += (unsigned)change;
    task->module->object.uses += (unsigned)change;
    for (size_t i = 0; i < task->held_count; i++) {
        task->held[i]->object.uses += (unsigned)change;
        if (task->held[i]->block)
            task->held[i]->block->object.uses += (unsigned)change;
    }
}

static void
release(struct task *task)
{
    if (task->work.number)
        dla_count_uses(task, -1);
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
name_track(unsigned engine)
{
    static uint64_t
        named_in[DLA_ENGINES]; /* the process, since a forked child has its own tracks */
    char name[32];

    if (named_in[engine] == dls_process_id())
        return;
    named_in[engine] = dls_process_id();
    dls_format(name, sizeof(name), "DLA %u (fake)", engine);

    struct dls_json event = dls_trace_begin('M', ENGINE_TRACK + engine, 0, "thread_name");

    dls_json_open(&event, "args", '{');
    dls_json_string(&event, "name", name);
    dls_json_close(&event, '}');
    dlf_trace(&event);
}

static void
trace_task(const struct task *task)
{
    const char *output = task->facts.outputs[0].descriptor->name;
    unsigned engine = task->facts.engine;
    char name[32];

    if (!dlf_is_tracing())
        return;
    name_track(engine);
    dls_format(name, sizeof(name), "task %" PRIu64, task->work.number);

    struct dls_json event = dls_trace_begin('X', ENGINE_TRACK + engine, task->started, name);

    dls_json_thousandths(&event, "dur", dls_now() - task->started);
    dls_json_string(&event, "cat", "task");
    dls_json_open(&event, "args", '{');
    dls_json_string(&event, "output", output);
    dls_json_signed(&event, "status", task->status);
    dls_json_string(&event, "meaning", dls_status_name((int)task->status));
    dls_json_close(&event, '}');
    dlf_trace(&event);
}

static void
record_outcome(struct task *task)
{
    struct dla_engines *engines = dla_engines();
    struct device *device = task->device;

    dla_record_status(device, task->status);
    if (task->status != cudlaSuccess) {
        engines->engine[device->engine].failed++;
        dlf_note_end(&device->failures, &task->work);
        if (device->cuda && device->cuda->channel)
            device->cuda->channel->fail(device->context);
    }
    if (task->snapshot) {
        free(engines->snapshot);
        engines->snapshot = task->snapshot;
    }
    trace_task(task);
    dlf_note_end(&engines->engine[device->engine].clock, &task->work);
    dla_count_ended(device->engine);
}

static void
end(struct dlf_work *work)
{
    struct task *task = (struct task *)work;
    struct dlf_clock **kept = &task->device->ends[task->device->ended++ % DLA_QUEUE_DEPTH];

    dlf_drop_clock(kept);
    dlf_note_end(kept, work);
    task->device->last_ended = work->number;
    if (work->state == DLF_RUNNING) /* and not abandoned before its turn */
        record_outcome(task);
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

const struct dlf_work_type dla_task_type = {
    .noun = "task",
    .can_be_lazy = true,
    .prepare = prepare,
    .may_run = may_run,
    .run = run,
    .report = report,
    .end = end,
    .uses = uses,
};

static void
end_relay(struct dlf_work *work)
{
    release((struct task *)work);
}

const struct dlf_work_type dla_relay_type = {.noun = "the recorder's no-op", .end = end_relay};
