/*
 * The fake CUDA driver's insides. The caller holds the lock, and statuses are CUresults.
 *
 * A function that takes `int *status` refuses like dlf_require(): it does nothing if the status is
 * set already, and else sets it if it fails. So a call makes its checks in a row, and tests once.
 */
#pragma once

#include <cuda.h>

#include "base/map.h"
#include "list.h"
#include "other_abis.h"
#include "private.h"
#include "races/fresh.h"
#include "races/races.h"
#include "races/registry.h"

#define LIMIT_COUNT (CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1)

struct context {
    struct dlf_object object;
    bool active;
    int hybrid_handles;
    int error;            /* sticky, */
    uint64_t error_epoch; /* until the fakes are reset */

    unsigned flags;
    size_t limits[LIMIT_COUNT];
    CUfunc_cache cache_preference;
    bool has_printed; /* a kernel has, which fixes the size of its buffer */

    struct list streams, events, arrays, textures; /* those with a handle */
    struct list storages;      /* the variables of each module that has been used here */
    struct stream *legacy;     /* borrowed; NULL unless active */
    struct dls_map per_thread; /* a thread's number -> its default stream, borrowed */

    /* order.c explains these. */
    struct list unawaited, unjoined;
    struct stream *heirs[2]; /* held; of non-blocking and of blocking streams */
    uint64_t legacy_uses;
};

struct stream {
    struct dlf_queue queue;
    struct context *context; /* held */
    bool blocking;           /* it is ordered with the legacy stream */
    bool is_default;
    int priority;
    struct list in_context;

    struct capture *capture; /* borrowed; NULL unless it is capturing */
    size_t lane;             /* its place in that capture */
    struct list in_capture;

    /* order.c explains these. */
    struct list in_unawaited, in_unjoined;
    uint64_t uses, legacy_uses;
};

struct event {
    struct dlf_object object;
    struct context *context; /* held */
    struct list in_context;
    bool timed;
    struct dlf_point point; /* of its last record; holds the timeline */
    uint64_t time;
    struct capture *capture; /* held; set if its last record was captured */
    size_t step;             /* and then the step that marks it */
};

/* Something that a stream can do, kept so that a graph can have it done again and again. */
struct operation {
    struct dlf_object object; /* its handle is the graph's node */
    const struct operation_type *type;
    struct dlf_site *site; /* where it was captured, for reports of races; may be NULL */
};

struct operation_type {
    CUgraphNodeType node_type;
    /* Refuses, before any of a graph is queued, what could not be queued. May be NULL. */
    int (*check)(struct operation *operation, struct context *context);
    /* Queues it on a stream that stream_order() has made ready. Never waits. May be NULL. */
    int (*queue)(struct operation *operation, struct stream *stream);
};

/* ---- context.c ---- */

/* dlf_begin() for a call that needs cuInit, and needs `arguments` to be true. */
int driver_begin(const char *call, bool arguments);
/* The same, for a call about a device. */
int driver_begin_on(const char *call, bool arguments, CUdevice device);
/* dlf_begin() for one of the few calls that a host function may make. It needs no cuInit. */
int driver_begin_anywhere(const char *call, bool arguments);
void require_started(int *status);
void require_device(CUdevice device, int *status);
/* The calling thread's context, or NULL. */
struct context *current_context(void);
struct context *require_context(int *status);
/* Also refuses a context that has a sticky error. */
struct context *require_healthy_context(int *status);
/* The context with this handle, or the current one if that is NULL. */
struct context *require_given_context(CUcontext handle, int *status);
/* The primary context, which may be inactive. */
struct context *require_primary_context(int *status);
/* The context's sticky error, or 0. */
int context_error(const struct context *context);
/* Sets the sticky error, unless there is one. */
void context_fail(struct context *context, int error);

/* ---- settings.c ---- */

bool are_context_flags(unsigned flags);
void reset_settings(struct context *context);

/* ---- attributes.c ---- */

/* The value of an attribute that the device has. */
int device_attribute(CUdevice_attribute attribute);
/* How many bytes of memory it has. */
uint64_t device_memory(void);

/* ---- order.c ---- */

enum wait_kind {
    WAIT_POLL,
    WAIT_BLOCK,
    WAIT_UNLESS_BLOCKED /* see dlf_wait_unless_blocked(); giving up is no error */
};

/* Call this before queueing work: it makes the waits that CUDA implies. */
int stream_order(struct stream *stream);
/* Takes a stream that is being destroyed out of the order. Its work is still waited for. */
void stream_leave_order(struct stream *stream);
/* These are the only ways in which the host learns of an end. Each gives the sticky error then. */
int host_wait(struct context *context, struct dlf_point point, enum wait_kind kind);
int host_wait_for_stream(struct stream *stream, enum wait_kind kind);
int host_wait_for_context(struct context *context, enum wait_kind kind);

/* ---- stream.c ---- */

/* The highest priority. The lowest is 0. */
#define GREATEST_PRIORITY (-5)

/* With no `noun` it is a stream with a handle. With one it is the driver's own, and the caller's.
 */
struct stream *stream_new(struct context *context, bool blocking, const char *noun);
/* Withdraws its handle. Its work goes on. */
void stream_close(struct stream *stream);
struct stream *require_stream(CUstream handle, int *status);
/* A stream that may be given work, unless it is capturing: then the work goes to its graph. */
struct stream *require_working_stream(CUstream handle, int *status);
/* A new operation of `size` bytes for stream_submit(). */
void *operation_new(const struct operation_type *type, size_t size, void (*destroy)(void *object),
                    int *status);
/* Queues a captured operation, whose type has a queue(), for a launch of its graph. */
int operation_replay(struct operation *operation, struct stream *stream);
/* Takes over `operation`, and captures it, or else checks and queues it. */
int stream_submit(struct stream *stream, struct operation *operation);

/* ---- event.c ---- */

void event_close(struct event *event);

/* ---- capture.c ---- */

/* Refuses a call that a capture forbids, and spoils the capture. */
int refuse_during(struct capture *capture, int status, const char *why);
/* Each of these returns 0, or refuses as above. This is for a call that could wait. */
int check_capture_mode(void);
/* This is for a wait for all of a context's streams. */
int check_no_capture(const struct context *context);
/* This is for any use of the legacy stream. */
int check_no_blocking_capture(const struct context *context);
/* 0, or the status for a capture that has been spoiled. */
int capture_error(const struct capture *capture);
bool capture_has_ended(const struct capture *capture);
/* Its graph, for comparing. */
const void *capture_graph(const struct capture *capture);
/* For a call that has failed in its own right, and has said why. */
void capture_spoil(struct capture *capture);
/* Takes over `operation`, which a capturing stream has been given. */
int capture_operation(struct stream *stream, struct operation *operation);
/* Marks the present place of a capturing stream, for capture_wait(). */
int capture_mark(struct stream *stream, size_t *step);
/* Makes `stream` follow a mark of `capture`, which it joins if it has not yet. */
int capture_wait(struct stream *stream, struct capture *capture, size_t step);
/* Takes a stream that is being destroyed out of its capture. */
void capture_leave(struct stream *stream);

/* ---- memory.c ---- */

/* The allocation that holds `address`, borrowed. NULL if there is none, or it has been freed. */
struct dlf_range *memory_at(uintptr_t address);
/* Borrowed. `context` is NULL for memory that outlasts every context. */
struct dlf_range *memory_allocate(const struct context *context, size_t size,
                                  enum dlf_memory_type type, int *status);
/* The allocation that the program may free, with a call for the `types` that have a bit there. */
struct dlf_range *require_allocation(uintptr_t address, unsigned types, int *status);
#define DEVICE_TYPES (1 << DLF_DEVICE_MEMORY | 1 << DLF_MANAGED | 1 << DLF_MAPPED)
/* Reports a task that may still use the memory. Returns a status if freeing is to be refused. */
int memory_check_unused(const struct dlf_range *range);
/* The program has freed it, but queued work may still use it until memory_release(). */
void memory_disown(struct dlf_range *range);
/* Gives the program a graph's memory again. */
void memory_revive(struct dlf_range *range);
/* The one place where memory is released. Does nothing if it has been. */
void memory_release(struct dlf_range *range);
void memory_release_all(const struct context *context);

/* ---- managed.c ---- */

/* `flag` is one of CUmemAttach_flags. */
enum dlf_attachment attachment_for(unsigned flag);

/* ---- pool.c ---- */

/* Tells a pool that the program has freed `size` bytes of it. */
void pool_count_free(void *pool, size_t size);
/* Frees what a graph's allocation has left from the last launch. It accepts any operation. */
int pool_free_leftover(struct operation *operation, struct stream *stream);

/* ---- execution.c ---- */

/* Writes what the kernels that have ended have printed. Gives up the lock if there is any. */
void flush_kernel_output(void);

/* ---- variable.c ---- */

/* Forgets the modules' variables in a context that is losing its memory. */
void storages_drop(struct context *context);
