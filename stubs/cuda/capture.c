/* The state of graph captures, and the calls that they forbid. Captured work is not kept. */
#include "driver.h"

static struct capture *captures; /* those under way, each held */
static _Thread_local CUstreamCaptureMode thread_mode;

int
refuse_during(struct capture *capture, const char *why)
{
    capture->spoiled = true;
    return dlf_refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, MSG_CAPTURE,
                      "%s, and this call spoils the capture; make it before or after", why);
}

int
check_capture_mode(void)
{
    for (struct capture *capture = captures;
         capture && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED; capture = capture->next) {
        if (capture->thread == dlf_thread() ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                                            : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                                  thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
            return refuse_during(capture, "a graph capture is under way");
    }
    return 0;
}

void
capture_end(struct capture *capture, struct context *context)
{
    struct capture **link = &captures;

    if (!capture->origin)
        return;
    capture->origin = NULL;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    for (struct stream *stream = context->streams; stream; stream = stream->next) {
        if (stream->capture == capture) {
            stream->capture = NULL;
            dlf_unref(capture);
        }
    }
    dlf_unref(capture);
}

DLS_EXPORT CUresult
cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    DLF_SCOPE int status = driver_begin(__func__, (unsigned)mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    struct stream *found = require_stream(stream, &status);

    if (!found)
        return status;
    if (found == found->context->legacy || found->capture)
        return dlf_refuse(
            found->capture ? CUDA_ERROR_ILLEGAL_STATE : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            MSG_CAPTURE,
            "this is a default stream, or is capturing already; use a stream of your own");

    struct capture *capture = dlf_create(DLF_PRIVATE, sizeof(*capture), NULL);

    if (!capture)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    capture->origin = found;
    capture->thread = dlf_thread();
    capture->mode = mode;
    capture->next = captures;
    captures = capture;
    found->capture = dlf_ref(capture);
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    DLF_SCOPE int status = driver_begin(__func__, graph);
    struct stream *found = require_stream(stream, &status);

    if (!found)
        return status;
    if (!found->capture || found->capture->origin != found)
        return dlf_refuse(CUDA_ERROR_ILLEGAL_STATE, MSG_CAPTURE,
                          "no capture began on this stream; end one where it began");

    bool spoiled = found->capture->spoiled;
    const struct dlf_object *made = spoiled ? NULL : dlf_create(DLF_GRAPH, sizeof(*made), NULL);

    capture_end(found->capture, found->context);
    *graph = made ? made->handle : NULL;
    return made      ? CUDA_SUCCESS
           : spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                     : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
}

DLS_EXPORT CUresult
cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    DLF_SCOPE int result = driver_begin(__func__, status);
    const struct stream *found = require_stream(stream, &result);

    if (found)
        *status = !found->capture           ? CU_STREAM_CAPTURE_STATUS_NONE
                  : found->capture->spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return result;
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

DLS_EXPORT CUresult
cuGraphDestroy(CUgraph graph)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    dlf_close(dlf_require(graph, DLF_GRAPH, CUDA_ERROR_INVALID_VALUE, &status));
    return status;
}
