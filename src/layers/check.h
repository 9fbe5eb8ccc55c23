/* The checks on the plain API. They keep the records even when they are told to say nothing. */
#pragma once

#include "report/log.h"
#include "track/flight.h"

extern const struct dls_functions dls_checked_functions;

/* One checked call. */
struct dls_call {
    const char *name;
    const struct dls_backend *backend;
    struct dls_record *record; /* locked; NULL if the handle is unknown */
    bool checking;             /* false in a nested call, or on a handle from before a fork */
    bool reported;
    cudlaStatus refusal; /* cudlaSuccess unless strict mode refuses the call */
};

/* A backend that calls its own exports comes back through the shim, and is passed straight on. */
extern DLS_THREAD_LOCAL unsigned dls_call_depth;

static inline struct dls_call
dls_call_begin(const char *name)
{
    return (struct dls_call){
        .name = name, .backend = dls_loaded_backend, .checking = dls_call_depth++ == 0};
}

/* Lock the handle's record, or report that it has none. */
void dls_call_lock(struct dls_call *call, cudlaDevHandle device);
void dls_call_lock_module(struct dls_call *call, cudlaModule module);

static inline void
dls_call_unlock(struct dls_call *call)
{
    if (call->record)
        dls_mutex_unlock(&call->record->lock);
    call->record = NULL;
}

void dls_call_end_reported(const struct dls_call *call);

static inline cudlaStatus
dls_call_end(struct dls_call *call, cudlaStatus status)
{
    dls_call_unlock(call);
    if (call->reported)
        dls_call_end_reported(call);
    dls_call_depth--;
    return status;
}

/* Passes the call on to the backend, unless it has been refused. */
#define DLS_PASS_ON(call, function, ...)                                                           \
    ((call)->refusal != cudlaSuccess ? (call)->refusal                                             \
                                     : (call)->backend->calls->function(__VA_ARGS__))

/* Reports the call's first misuse, and acts on it as DLASHIM_CHECK says. */
void dls_misuse(struct dls_call *call, cudlaStatus refusal, enum dls_message id, const char *format,
                ...) DLS_PRINTF(4, 5);

#define DLS_ROLE_MAX 128

/* Names entry `index` of a task's tensors, inputs first. `module` may be NULL. */
const char *dls_tensor_role(char role[DLS_ROLE_MAX], const struct dls_module *module, size_t index);
/* Reports an address that the locked record lacks. May drop the lock for a moment. */
void dls_report_unknown(struct dls_call *call, const void *address, const char *role);

cudlaStatus dls_checked_submit(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count,
                               void *stream, uint32_t flags);
