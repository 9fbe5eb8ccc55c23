/* Captures: how streams join and leave them, and the calls that they forbid. */
#include "graph.h"

struct capture {
    struct dlf_object object;
    struct graph *graph;   /* borrowed from its handle; NULL once the capture has ended */
    struct stream *origin; /* borrowed */
    struct list streams;   /* those that are capturing, the origin among them */
    struct list in_captures;
    const void *thread; /* the one that began it; only ever compared */
    CUstreamCaptureMode mode;
    bool spoiled;
};

static struct list captures; /* those under way, each held */
static _Thread_local CUstreamCaptureMode thread_mode;

int
refuse_during(struct capture *capture, int status, const char *why)
{
    capture->spoiled = true;
    return dlf_refuse(status, MSG_CAPTURE,
                      "%s, and this call spoils the capture; make it before or after", why);
}

static bool
forbids_waits_here(const struct capture *capture)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (capture->thread == dlf_thread())
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

int
check_capture_mode(void)
{
    for (struct capture *capture = list_next(&captures); capture;
         capture = list_next(&capture->in_captures))
        if (forbids_waits_here(capture))
            return refuse_during(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                                 "a graph capture is under way");
    return 0;
}

/* The capture that one of the context's streams is in, or NULL. */
static struct capture *
find_capture(const struct context *context, bool only_blocking)
{
    for (struct capture *capture = list_next(&captures); capture;
         capture = list_next(&capture->in_captures))
        for (const struct stream *stream = list_next(&capture->streams); stream;
             stream = list_next(&stream->in_capture))
            if (stream->context == context && (stream->blocking || !only_blocking))
                return capture;
    return NULL;
}

int
check_no_capture(const struct context *context)
{
    struct capture *capture = find_capture(context, false);

    if (!capture)
        return 0;
    return refuse_during(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                         "a stream of this context is capturing");
}

int
check_no_blocking_capture(const struct context *context)
{
    struct capture *capture = find_capture(context, true);

    if (!capture)
        return 0;
    return refuse_during(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                         "the legacy stream would wait for a blocking stream that is capturing");
}

int
capture_error(const struct capture *capture)
{
    return capture->spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : 0;
}

bool
capture_has_ended(const struct capture *capture)
{
    return !capture->graph;
}

const void *
capture_graph(const struct capture *capture)
{
    return capture->graph;
}

void
capture_spoil(struct capture *capture)
{
    capture->spoiled = true;
}

static void
join(struct capture *capture, struct stream *stream, size_t lane)
{
    stream->capture = capture;
    stream->lane = lane;
    list_add(&capture->streams, &stream->in_capture, stream);
}

static void
part(struct stream *stream)
{
    stream->capture = NULL;
    list_remove(&stream->in_capture);
}

/* Returns its graph, which is now the caller's to hand out or close. */
static struct graph *
end(struct capture *capture)
{
    struct graph *graph = capture->graph;

    while (list_next(&capture->streams))
        part(list_next(&capture->streams));
    graph->is_capturing = false;
    capture->graph = NULL;
    list_remove(&capture->in_captures);
    dlf_unref(capture);
    return graph;
}

void
capture_leave(struct stream *stream)
{
    if (stream->capture && stream->capture->origin == stream)
        graph_close(end(stream->capture));
    else
        part(stream);
}

static int
add_step(struct stream *stream, struct step step)
{
    step.lane = stream->lane;

    int status = graph_add(stream->capture->graph, step);

    if (status)
        stream->capture->spoiled = true;
    return status;
}

int
capture_operation(struct stream *stream, struct operation *operation)
{
    return add_step(stream, (struct step){.kind = STEP_OPERATION, .operation = operation});
}

int
capture_mark(struct stream *stream, size_t *step)
{
    *step = stream->capture->graph->step_count;
    return add_step(stream, (struct step){.kind = STEP_MARK});
}

int
capture_wait(struct stream *stream, struct capture *capture, size_t step)
{
    if (stream == stream->context->legacy)
        return refuse_during(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                             "the legacy stream cannot join the event's capture");
    if (stream->capture && stream->capture != capture) {
        capture->spoiled = true;
        return refuse_during(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE,
                             "the event belongs to another capture than the stream");
    }
    if (!stream->capture)
        join(capture, stream, capture->graph->lane_count++);
    return add_step(stream, (struct step){.kind = STEP_WAIT, .mark = step});
}

DLS_EXPORT CUresult
cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    DLF_SCOPE int status = driver_begin(__func__, (unsigned)mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    struct stream *found = require_stream(stream, &status);

    if (found)
        status = context_error(found->context);
    if (!found || status)
        return status;
    if (found == found->context->legacy)
        return dlf_refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, MSG_CAPTURE,
                          "the legacy stream cannot be captured; use a stream of your own");
    if (found->capture)
        return dlf_refuse(CUDA_ERROR_ILLEGAL_STATE, MSG_CAPTURE,
                          "the stream is capturing already; end that capture first");

    struct capture *capture = dlf_create(DLF_PRIVATE, sizeof(*capture), NULL);

    if (capture)
        capture->graph = graph_new();
    if (!capture || !capture->graph) {
        dlf_unref(capture);
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    }
    capture->graph->is_capturing = true;
    capture->origin = found;
    capture->thread = dlf_thread();
    capture->mode = mode;
    list_add(&captures, &capture->in_captures, capture);
    join(capture, found, 0);
    return CUDA_SUCCESS;
}

static int
check_ending(const struct capture *capture)
{
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != dlf_thread())
        return dlf_refuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, MSG_CAPTURE,
                          "another thread began this capture, which is now lost; end it on that "
                          "thread, or begin it in the relaxed mode");
    return capture->spoiled ? capture_error(capture) : graph_check_joined(capture->graph);
}

DLS_EXPORT CUresult
cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct stream *found = require_stream(stream, &status);

    if (!found)
        return status;
    if (graph)
        *graph = NULL;
    if (!found->capture)
        return dlf_refuse(CUDA_ERROR_ILLEGAL_STATE, MSG_CAPTURE,
                          "the stream is not capturing; end a capture once, where it began");
    if (found->capture->origin != found)
        return refuse_during(found->capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
                             "the capture began on another stream");
    status = check_ending(found->capture);

    struct graph *made = end(found->capture);

    if (graph && !status)
        *graph = made->object.handle;
    else
        graph_close(made);
    return status;
}

/* Sets `*state`, and gives the stream's capture if that is active. */
static const struct capture *
look_at_stream(CUstream handle, CUstreamCaptureStatus *state, int *status)
{
    const struct stream *stream = require_stream(handle, status);

    if (!stream)
        return NULL;
    /* This is how a program asks whether it may use the legacy stream, so it draws no message. */
    if (stream == stream->context->legacy && find_capture(stream->context, true))
        *status = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    else if (!stream->capture)
        *state = CU_STREAM_CAPTURE_STATUS_NONE;
    else if (stream->capture->spoiled)
        *state = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    else
        *state = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return stream->capture && !stream->capture->spoiled ? stream->capture : NULL;
}

DLS_EXPORT CUresult
cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    DLF_SCOPE int result = driver_begin(__func__, status);

    look_at_stream(stream, status, &result);
    return result;
}

DLS_EXPORT CUresult
cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                          CUgraph *graph, const CUgraphNode **nodes, const CUgraphEdgeData **edges,
                          size_t *count)
{
    DLF_SCOPE int result = driver_begin(__func__, status);
    const struct capture *capture = look_at_stream(stream, status, &result);

    if (!capture)
        return result;
    if (nodes || edges || count)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_UNSUPPORTED,
                          "the fake CUDA does not list a capture's last nodes; pass NULL for "
                          "them, or use cuda=real on a GPU");
    if (id)
        *id = capture->graph->object.number;
    if (graph)
        *graph = capture->graph->object.handle;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    DLF_SCOPE int status =
        driver_begin(__func__, mode && (unsigned)*mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode before = thread_mode;

    if (!status && mode) {
        thread_mode = *mode;
        *mode = before;
    }
    return status;
}
