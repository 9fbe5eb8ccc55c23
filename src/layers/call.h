/* SPDX-License-Identifier: MIT */
/*
 * One call on its way through the checks. It finds its handle's record, reports at most one misuse,
 * and is then either refused or passed on.
 */
#pragma once

#include "report/log.h"
#include "track/handles.h"
#include "track/pending.h"

/* Where the checks pass calls on to. */
extern _Atomic(const struct dls_functions *) dls_after_checks;

struct dls_call {
    const char *name;
    const struct dls_functions *next;
    struct dls_record *record; /* locked; NULL if the handle is unknown */
    bool checking; /* false in a nested call, or on a handle that has no usable record */
    bool reported;
    cudlaStatus refusal; /* cudlaSuccess unless strict mode refuses the call */
};

static inline struct dls_call
dls_call_begin(const char *name)
{
    bool nested = dls_call_depth++ > 0;

    return (struct dls_call){.name = name, .next = dls_after_checks, .checking = !nested};
}

/* Lock the handle's record, or report that it is dead. */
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

/* Passes the call on, unless it has been refused. */
#define DLS_PASS_ON(call, function, ...)                                                           \
    ((call)->refusal != cudlaSuccess ? (call)->refusal : (call)->next->function(__VA_ARGS__))

/* Reports the call's first misuse. If that refuses the call, it has the status of messages.def. */
void dls_misuse(struct dls_call *call, enum dls_message id, const char *format, ...)
    DLS_PRINTF(3, 4) __attribute__((cold));
/* Gives a call that has been refused another status. */
void dls_call_refuse_with(struct dls_call *call, cudlaStatus status);

/* Whether the fake knows `object` to be live, though it was made where no record is kept. */
bool dls_is_live_elsewhere(const void *object, cudlaDevHandle device);
/* Reports an address that the locked record lacks. May drop the lock for a moment. */
void dls_report_unknown(struct dls_call *call, const void *address, const char *role)
    __attribute__((cold));

cudlaStatus dls_checked_submit(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count,
                               void *stream, uint32_t flags);
