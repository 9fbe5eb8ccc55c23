/* Tasks: their order, their flags, and what is refused. */
#include "../conformance.h"

#include "fixture.h" /* for its threads alone */

BEHAVIOUR(DOCUMENTED, BOTH, "A task writes its outputs, alike each time, and leaves its inputs")
{
    uint64_t first = run_once(&rig, 1);

    assert_true(rig_is_filled(rig.input, 1));
    run_once(&rig, 0x31);
    assert_true(run_once(&rig, 1) == first);
}

BEHAVIOUR(DOCUMENTED, BOTH, "Submitting and asking for the last error do not wait for the task")
{
    prepare(&rig, 1);
    close_gate();
    expect_ok(rig_submit(&rig, 0));
    expect_ok(cudlaGetLastError(rig.device));
    expect(rig_poll(&rig), rig.hybrid ? cudaErrorNotReady : (int)NvSciError_Timeout);
    open_gate();
    finish(&rig);
    assert_false(outputs_are_untouched(&rig));
}

BEHAVIOUR(OBSERVED, BOTH, "The task and its arrays are copied during the call")
{
    uint64_t expected = run_once(&rig, 1);

    prepare(&rig, 1);
    close_gate();
    expect_ok(rig_submit(&rig, 0));
    memset(&rig.task, 0, sizeof(rig.task));
    memset(&rig.signals, 0, sizeof(rig.signals));
    memset(rig.inputs, 0, sizeof(rig.inputs));
    memset(rig.outputs, 0, sizeof(rig.outputs));
    open_gate();
    finish(&rig);
    assert_true(digest_of_outputs(&rig) == expected);
}

/* Three tasks write the same outputs from different inputs, so the last one's must remain. */
static void
run_three(bool in_one_call)
{
    uint64_t *other_inputs[RIG_MAX_TENSORS], other = run_once(&rig, 0x31), last = run_once(&rig, 1);
    cudlaTask tasks[3] = {rig.task, rig.task, rig.task};

    if (other == last)
        cannot_tell("the loadable gives the same outputs for different inputs");
    for (uint32_t i = 0; i < rig.input_count; i++) {
        const struct rig_buffer *buffer = rig_add_buffer(&rig, rig.input[i].size, 0);

        rig_fill(buffer, 0x31);
        other_inputs[i] = buffer->address;
    }
    prepare(&rig, 1);
    close_gate();
    tasks[0].waitEvents = rig.task.waitEvents;
    tasks[0].inputTensor = tasks[1].inputTensor = (const uint64_t *const *)other_inputs;
    tasks[0].signalEvents = tasks[1].signalEvents = NULL;
    for (size_t i = 0; i < (in_one_call ? 1 : 3); i++)
        expect_ok(cudlaSubmitTask(rig.device, tasks + i, in_one_call ? 3 : 1, rig.stream, 0));
    expect(rig_poll(&rig), rig.hybrid ? cudaErrorNotReady : (int)NvSciError_Timeout);
    open_gate();
    finish(&rig);
    assert_true(digest_of_outputs(&rig) == last);
}

BEHAVIOUR(DOCUMENTED, BOTH, "The tasks of one call run in array order")
{
    run_three(true);
}

BEHAVIOUR(DOCUMENTED, BOTH, "The tasks of successive calls run first in, first out")
{
    run_three(false);
}

BEHAVIOUR(DOCUMENTED, HYBRID, "A task sees its stream's earlier writes")
{
    uint64_t expected = run_once(&rig, 0x31);

    prepare(&rig, 1);
    close_gate();
    for (uint32_t i = 0; i < rig.input_count; i++)
        expect_ok(cudaMemsetAsync(rig.input[i].memory, 0x31, rig.input[i].size, rig.stream));
    expect_ok(rig_submit(&rig, 0));
    open_gate();
    finish(&rig);
    assert_true(digest_of_outputs(&rig) == expected);
}

BEHAVIOUR(DOCUMENTED, HYBRID, "Event and device synchronisation cover a task")
{
    uint64_t expected = run_once(&rig, 1);
    cudaEvent_t event;

    expect_ok(cudaEventCreate(&event));
    for (int by_event = 0; by_event < 2; by_event++) {
        prepare(&rig, 1);
        expect_ok(rig_submit(&rig, 0));
        expect_ok(cudaEventRecord(event, rig.stream));
        expect_ok(by_event ? cudaEventSynchronize(event) : cudaDeviceSynchronize());
        assert_true(digest_of_outputs(&rig) == expected);
    }
    expect_ok(cudaEventDestroy(event));
}

BEHAVIOUR(ASSUMED, HYBRID, "A NULL stream is the default stream")
{
    prepare(&rig, 1);
    expect_ok(cudlaSubmitTask(rig.device, &rig.task, 1, NULL, 0));
    expect_ok(cudaStreamSynchronize(NULL));
    assert_false(outputs_are_untouched(&rig));
}

BEHAVIOUR(DOCUMENTED, HYBRID, "A capturing stream gives UnsupportedOperation")
{
    cudaGraph_t graph = NULL;

    expect_ok(cudaStreamBeginCapture(rig.stream, cudaStreamCaptureModeRelaxed));
    expect(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation);
    if (cudaStreamEndCapture(rig.stream, &graph) == cudaSuccess)
        cudaGraphDestroy(graph);
}

BEHAVIOUR(ASSUMED, HYBRID, "The per-thread default stream gives UnsupportedOperation")
{
    expect(cudlaSubmitTask(rig.device, &rig.task, 1, cudaStreamPerThread, 0),
           cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, HYBRID, "Wait or signal events give UnsupportedOperation")
{
    rig.task.waitEvents = &(cudlaWaitEvents){0};
    expect(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation);
    rig.task.waitEvents = NULL;
    rig.task.signalEvents = &(cudlaSignalEvents){0};
    expect(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A stream gives InvalidParam")
{
    expect(cudlaSubmitTask(rig.device, &rig.task, 1, &rig, 0), cudlaErrorInvalidParam);
}

BEHAVIOUR(DOCUMENTED, BOTH, "One NULL tensor array gives UnsupportedOperation")
{
    cudlaTask no_inputs = rig.task, no_outputs = rig.task;

    no_inputs.inputTensor = NULL;
    no_outputs.outputTensor = NULL;
    expect(cudlaSubmitTask(rig.device, &no_inputs, 1, rig.stream, 0),
           cudlaErrorUnsupportedOperation);
    expect(cudlaSubmitTask(rig.device, &no_outputs, 1, rig.stream, 0),
           cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, HYBRID, "Two NULL tensor arrays give UnsupportedOperation")
{
    rig.task = (cudlaTask){.moduleHandle = rig.module};
    expect(rig_submit(&rig, 0), cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, BOTH, "A tensor that is not registered gives InvalidAddress")
{
    static uint64_t stranger;

    rig.inputs[0] = &stranger;
    expect(rig_submit(&rig, 0), cudlaErrorInvalidAddress);
    rig.inputs[0] = rig.input->address;
    rig.outputs[0] = &stranger;
    expect(rig_submit(&rig, 0), cudlaErrorInvalidAddress);
}

/* These carry NOOP, so that a library which accepts them still touches no memory. */
BEHAVIOUR(ASSUMED, BOTH, "An address inside a registration gives InvalidAddress")
{
    rig.inputs[0] = rig_add_buffer(&rig, rig.input->size + 4096, 0)->address + 4096 / 8;
    expect(rig_submit(&rig, CUDLA_SUBMIT_NOOP), cudlaErrorInvalidAddress);
}

BEHAVIOUR(ASSUMED, BOTH, "A buffer smaller than its tensor gives InvalidParam")
{
    rig.inputs[0] = rig_add_buffer(&rig, rig.input->size / 2, 0)->address;
    expect(rig_submit(&rig, CUDLA_SUBMIT_NOOP), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, STANDALONE, "A read-only output gives InvalidParam")
{
    rig.outputs[0] = rig_add_buffer(&rig, rig.output->size, CUDLA_READ_ONLY_PERM)->address;
    expect(rig_submit(&rig, CUDLA_SUBMIT_NOOP), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, BOTH, "A wrong count of tensors gives InvalidParam")
{
    rig.task.numInputTensors--;
    expect(rig_submit(&rig, CUDLA_SUBMIT_NOOP), cudlaErrorInvalidParam);
    rig.task.numInputTensors++;
    rig.task.numOutputTensors--;
    expect(rig_submit(&rig, CUDLA_SUBMIT_NOOP), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, BOTH, "No tasks, or unknown flags, give InvalidParam")
{
    expect(cudlaSubmitTask(rig.device, NULL, 1, rig.stream, 0), cudlaErrorInvalidParam);
    expect(cudlaSubmitTask(rig.device, &rig.task, 0, rig.stream, 0), cudlaErrorInvalidParam);
    expect(rig_submit(&rig, 0x80), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, BOTH, "A task with no module loaded, even a NOOP, gives InvalidModule")
{
    expect_ok(cudlaModuleUnload(rig.module, 0));
    rig.task.moduleHandle = rig.module = NULL;
    expect(rig_submit(&rig, 0), cudlaErrorInvalidModule);
    expect(rig_submit(&rig, CUDLA_SUBMIT_NOOP), cudlaErrorInvalidModule);
}

BEHAVIOUR(ASSUMED, BOTH, "If one task of a call is refused, none runs, and the handle goes on")
{
    static uint64_t stranger;
    uint64_t *strangers[RIG_MAX_TENSORS] = {&stranger};
    cudlaTask tasks[2] = {rig.task, rig.task};

    prepare(&rig, 1);
    tasks[1].outputTensor = strangers;
    expect(cudlaSubmitTask(rig.device, tasks, 2, rig.stream, 0), cudlaErrorInvalidAddress);
    expect_ok(rig_submit(&rig, CUDLA_SUBMIT_NOOP));
    finish(&rig);
    assert_true(outputs_are_untouched(&rig));
}

BEHAVIOUR(DOCUMENTED, BOTH, "A NOOP keeps its place in the order, and computes nothing")
{
    prepare(&rig, 1);
    close_gate();
    expect_ok(rig_submit(&rig, CUDLA_SUBMIT_NOOP));
    expect(rig_poll(&rig), rig.hybrid ? cudaErrorNotReady : (int)NvSciError_Timeout);
    open_gate();
    finish(&rig);
    assert_true(outputs_are_untouched(&rig));
}

BEHAVIOUR(DOCUMENTED, BOTH, "A task may skip the lock, and flags may be combined")
{
    prepare(&rig, 1);
    expect_ok(rig_submit(&rig, CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE | CUDLA_SUBMIT_NOOP));
    finish(&rig);
    assert_true(outputs_are_untouched(&rig));
    expect_ok(rig_submit(&rig, CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE));
    finish(&rig);
    assert_false(outputs_are_untouched(&rig));
}

/* The first rig's task waits meanwhile. */
static void
run_beside(uint64_t engine)
{
    static struct rig other;
    uint64_t expected = run_once(&rig, 1);

    rig_open(&other, rig_mode(), engine, loadable, loadable_size);
    prepare(&other, 1);
    close_gate();
    expect_ok(rig_submit(&rig, 0));
    expect_ok(rig_submit(&other, 0));
    finish(&other);
    open_gate();
    finish(&rig);
    assert_true(digest_of_outputs(&other) == expected);
    rig_close(&other);
}

BEHAVIOUR(ASSUMED, BOTH, "The second engine gives the same outputs while the first one waits")
{
    uint64_t count;

    expect_ok(cudlaDeviceGetCount(&count));
    if (count < 2)
        cannot_tell("there is one engine");
    run_beside(1);
}

BEHAVIOUR(ASSUMED, BOTH, "A waiting task does not hold up another handle on its engine")
{
    run_beside(0);
}

static void
submit_many(void *status)
{
    cudlaTask task = rig.task;

    task.signalEvents = NULL;
    if (rig.hybrid)
        *(int *)status = cudaSetDevice(0);
    for (int i = 0; i < 8 && !*(int *)status; i++)
        *(int *)status = cudlaSubmitTask(rig.device, &task, 1, rig.stream, 0);
}

BEHAVIOUR(DOCUMENTED, BOTH, "Threads may submit to one handle at once")
{
    uint64_t expected = run_once(&rig, 1);
    struct test_thread *threads[3];
    int statuses[3] = {0};

    prepare(&rig, 1);
    for (size_t i = 0; i < 3; i++)
        threads[i] = test_thread_start(submit_many, &statuses[i]);
    for (size_t i = 0; i < 3; i++)
        test_thread_join(threads[i]);
    for (size_t i = 0; i < 3; i++)
        expect_ok(statuses[i]);
    expect_ok(rig_submit(&rig, CUDLA_SUBMIT_NOOP));
    finish(&rig);
    assert_true(digest_of_outputs(&rig) == expected);
}
