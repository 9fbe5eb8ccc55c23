/* The fake CUDA driver's insides. The caller holds the lock. Statuses are CUresults. */
#pragma once

#include <cuda.h>

#include "core/registry.h"
#include "core/scheduler.h"

struct context {
    struct dlf_object object;
    bool active;
    unsigned retains; /* of the primary context */
    int hybrid_handles;
    int error;              /* sticky, */
    uint64_t error_epoch;   /* until the fakes are reset */
    struct stream *legacy;  /* held while active */
    struct stream *streams; /* borrowed: each unlinks itself */
    struct event *events;   /* likewise */
};

struct stream {
    struct dlf_queue queue;
    struct context *context; /* held */
    struct stream *next;
    bool blocking;           /* it synchronises with the legacy stream */
    struct capture *capture; /* held; NULL unless capturing */
};

struct event {
    struct dlf_object object;
    struct context *context; /* held */
    struct event *next;
    bool timed;
    struct dlf_point point; /* of its last record; holds the timeline */
    uint64_t time;
    struct capture *capture; /* held; set if its last record was captured */
};

struct capture {
    struct dlf_object object;
    struct capture *next;
    const struct stream *origin; /* only ever compared; NULL once the capture has ended */
    const void *thread;          /* likewise */
    CUstreamCaptureMode mode;
    bool spoiled;
};

/* ---- context.c ---- */

/* dlf_begin() for a call that needs cuInit, and needs `arguments` to be true. */
int driver_begin(const char *call, bool arguments);
/* These refuse like dlf_require(). */
struct context *require_context(int *status);
void require_device(CUdevice device, int *status);
/* The context's sticky error, or 0. */
int context_error(const struct context *context);
/* Waits for all the work that is queued now, and returns the sticky error. */
int context_synchronise(struct context *context);

/* ---- stream.c ---- */

struct stream *stream_new(struct context *context, bool blocking);
struct stream *require_stream(CUstream handle, int *status);
/*
 * A stream that is ready for more work. NULL with a status of 0 means that it is capturing, and the
 * work is to be dropped.
 */
struct stream *stream_for_work(CUstream handle, int *status);
/* Orders the stream's next work with the legacy stream's. */
int stream_order(struct stream *stream);
/* Waits, or polls, and returns the context's sticky error once `point` is reached. */
int wait_in(struct context *context, struct dlf_point point, bool block);

/* ---- capture.c ---- */

/* Refuses a call that a capture forbids, and spoils the capture. */
int refuse_during(struct capture *capture, const char *why);
/* Returns 0 unless a capture forbids this thread any call that could synchronise. */
int check_capture_mode(void);
void capture_end(struct capture *capture, struct context *context);
