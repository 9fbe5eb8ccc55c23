/* What the shim remembers about a device handle. The checks and the owned API share it. */
#pragma once

#include <dlashim/cuda.h>
#include <dlashim/task.h>

#include "base/map.h"
#include "loader/backend.h"

#define DLS_KINDS 3     /* of dlashim_tensor_kind */
#define DLS_RETIRED 256 /* how many unregistered addresses a handle remembers */

struct dls_mapping {
    const void *source; /* the CUDA pointer or NvSci object; only ever compared */
    uint64_t size;
    uint32_t flags;
    bool is_sync;
};

struct dls_module {
    struct dls_module *next; /* in the record's `modules` */
    cudlaModule handle;
    bool described; /* if not, the counts are all zero */
    uint32_t count[DLS_KINDS];
    cudlaModuleTensorDescriptor tensors[]; /* inputs, outputs, then statistics */
};

/* Records are reused but never freed, so they can be searched without a lock. */
struct dls_record {
    struct dls_record *next;
    atomic_bool taken;
    _Atomic(cudlaDevHandle) handle; /* NULL unless live; changes only under `lock` */
    bool inherited;                 /* from before a fork: `lock` may be held for ever */

    /* Who is inside cudlaSubmitTask, for the skip-lock check. */
    atomic_uint submitters;
    _Atomic(void *) stream;

    dls_mutex lock; /* guards all that follows, and is never held with another record's */
    uint64_t engine;
    bool hybrid;
    bool owned;               /* by a dlashim_device */
    struct CUctx_st *context; /* borrowed; NULL in standalone mode, or if it is unknown */
    struct dls_module *modules;
    struct dls_map mappings; /* registered address -> an owned dls_mapping */
    uint64_t retired[DLS_RETIRED];
    size_t retired_count;

    struct dls_flight *oldest, *newest; /* in flight */
    struct dls_flight *landed;          /* ended, with dropped jobs that are yet to be released */
    struct dls_flight *spare;
    bool streams_differ;
    unsigned submissions;
    struct dls_semaphore *semaphore; /* the dlashim_device's; NULL on the plain API */
};

extern _Atomic(struct dls_record *) dls_records;

/* A blank record, which the caller publishes by setting `handle`. NULL if out of memory. */
struct dls_record *dls_record_take(void);
/* Frees what the record holds and offers it for reuse. The caller holds `lock`, if published. */
void dls_record_retire(struct dls_record *record);

/* These return a locked record, or NULL. An inherited one is returned unlocked. */
struct dls_record *dls_record_lock(cudlaDevHandle handle);
struct dls_record *dls_record_lock_module(cudlaModule handle);

static inline struct dls_record *
dls_record_find(cudlaDevHandle handle)
{
    struct dls_record *record = handle ? dls_records : NULL;

    while (record && record->handle != handle)
        record = record->next;
    return record;
}

/* Locks a record that was found by `handle`, unless it has been retired since. */
static inline bool
dls_record_lock_if(struct dls_record *record, cudlaDevHandle handle)
{
    dls_mutex_lock(&record->lock);
    if (record->handle == handle)
        return true;
    dls_mutex_unlock(&record->lock);
    return false;
}

/* Asks the backend for a module's tensors. The caller frees the result; NULL if out of memory. */
struct dls_module *dls_module_describe(cudlaModule handle);

static inline struct dls_module *
dls_module_find(const struct dls_record *record, cudlaModule handle)
{
    struct dls_module *module = record->modules;

    while (module && module->handle != handle)
        module = module->next;
    return module;
}

/* Makes the record's CUDA context current for a while. Pop only if the push returned true. */
bool dls_context_push(const struct dls_record *record);
void dls_context_pop(void);
