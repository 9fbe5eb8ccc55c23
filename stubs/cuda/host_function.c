/* Functions of the program's that a stream calls in their turn. */
#include "driver.h"

#include <stdlib.h>

struct host_call {
    CUhostFn function; /* one of these two is NULL */
    CUstreamCallback callback;
    void *data; /* the program's */
    CUstream stream;
};

struct host_operation {
    struct operation operation;
    struct host_call call;
};

struct host_work {
    struct dlf_work work;
    struct host_call call;
    CUresult error;
};

static void
begin(struct dlf_work *work)
{
    ((struct host_work *)work)->error = context_error(((struct stream *)work->queue)->context);
}

static void
run(struct dlf_work *work)
{
    const struct host_call *call = &((struct host_work *)work)->call;
    CUresult error = ((struct host_work *)work)->error;

    dlf_thread()->in_host_function = true;
    /* After an error, CUDA skips host functions but still tells callbacks. */
    if (call->callback)
        call->callback(call->stream, error, call->data);
    else if (!error)
        call->function(call->data);
    dlf_thread()->in_host_function = false;
}

static int
queue(struct operation *operation, struct stream *stream)
{
    static const struct dlf_work_type type = {
        .noun = "a host function", .is_program = true, .begin = begin, .run = run};
    struct host_work *work = malloc(sizeof(*work));

    if (!work)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    *work =
        (struct host_work){.work.type = &type, .call = ((struct host_operation *)operation)->call};
    dlf_declare_origin(&work->work);
    dlf_push(&stream->queue, &work->work);
    /* The program may learn of the end in this way alone. */
    dlf_want(dlf_tail(&stream->queue));
    return 0;
}

static int
launch(const char *name, struct host_call call, bool arguments)
{
    static const struct operation_type type = {CU_GRAPH_NODE_TYPE_HOST, NULL, queue};
    DLF_SCOPE int status = driver_begin(name, arguments);
    struct stream *stream = require_working_stream(call.stream, &status);

    if (stream && stream->capture && call.callback)
        return refuse_during(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                             "a graph can hold a host function but not a callback");

    struct host_operation *made = operation_new(&type, sizeof(*made), NULL, &status);

    if (!made)
        return status;
    made->call = call;
    return stream_submit(stream, &made->operation);
}

DLS_EXPORT CUresult
cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    struct host_call call = {.function = function, .data = data, .stream = stream};

    return launch(__func__, call, function);
}

DLS_EXPORT CUresult
cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned int flags)
{
    struct host_call call = {.callback = callback, .data = data, .stream = stream};

    return launch(__func__, call, callback && !flags);
}
