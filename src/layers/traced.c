/* SPDX-License-Identifier: MIT */
#include "traced.h"

#include <stdatomic.h>

#include "base/status.h"
#include "base/text.h"
#include "report/trace.h"

static _Atomic(const struct dls_functions *) after_trace;

/* Entry and exit are separate events, so that a call that never returned is in the file. */
static void
trace_entry(const char *call)
{
    struct dls_json event = dls_trace_begin('B', dls_thread_id(), dls_now(), call);

    dls_json_string(&event, "cat", "call");
    dls_trace_end(&event, dls_trace_write);
}

static cudlaStatus
trace_exit(cudlaStatus status)
{
    struct dls_json event = dls_trace_begin('E', dls_thread_id(), dls_now(), NULL);

    dls_json_open(&event, "args", '{');
    dls_json_signed(&event, "status", status);
    dls_json_string(&event, "meaning", dls_status_name((int)status));
    dls_json_close(&event, '}');
    dls_trace_end(&event, dls_trace_write);
    return status;
}

void
dls_trace_refusal(const char *call, cudlaStatus status)
{
    if (!after_trace)
        return;
    trace_entry(call);
    trace_exit(status);
}

#define X(name, parameters, arguments)                                                             \
    static cudlaStatus traced_##name parameters                                                    \
    {                                                                                              \
        trace_entry("cudla" #name);                                                                \
        return trace_exit(atomic_load(&after_trace)->name arguments);                              \
    }
DLS_FUNCTIONS(X)
#undef X

static void
add_pointer(struct dls_json *event, const char *key, const void *pointer)
{
    char text[32];

    dls_format(text, sizeof(text), "%p", pointer);
    dls_json_string(event, key, text);
}

static void
trace_submitted_task(cudlaDevHandle device, const cudlaTask *task, void *stream, uint32_t flags)
{
    const char *name = task->outputTensor ? "task submitted" : "events stored";
    struct dls_json event = dls_trace_begin('i', dls_thread_id(), dls_now(), name);

    dls_json_string(&event, "cat", "submit");
    dls_json_string(&event, "s", "t");
    dls_json_open(&event, "args", '{');
    add_pointer(&event, "device", device);
    add_pointer(&event, "stream", stream);
    dls_json_unsigned(&event, "inputs", task->numInputTensors);
    dls_json_unsigned(&event, "outputs", task->numOutputTensors);
    dls_json_unsigned(&event, "flags", flags);
    dls_json_close(&event, '}');
    dls_trace_end(&event, dls_trace_write);
}

/* On hardware only a task's submission can be seen. */
static cudlaStatus
traced_submission(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count, void *stream,
                  uint32_t flags)
{
    cudlaStatus status = traced_SubmitTask(device, tasks, count, stream, flags);

    for (uint32_t i = 0; status == cudlaSuccess && tasks && i < count; i++)
        trace_submitted_task(device, &tasks[i], stream, flags);
    return status;
}

const struct dls_functions *
dls_trace_layer(const struct dls_functions *next)
{
#define traced_SubmitTask traced_submission
#define X(name, parameters, arguments) traced_##name,
    static const struct dls_functions traced = {DLS_FUNCTIONS(X)};
#undef X
#undef traced_SubmitTask

    after_trace = next;
    return &traced;
}
