/* SPDX-License-Identifier: MIT */
/*
 * What the shim remembers about each device handle: its modules, its registrations and its pending
 * tasks. The checks and the owned API share these records.
 *
 * Records are reused but never freed, so a call finds its own without a lock, and threads on
 * different handles share none.
 */
#pragma once

#include <dlashim/cuda.h>
#include <dlashim/task.h>

#include "base/map.h"
#include "loader/backend.h"

#define DLS_KINDS 3     /* of dlashim_tensor_kind */
#define DLS_RETIRED 256 /* how many unregistered addresses a handle remembers */
#define DLS_ROLE_MAX 128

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

/* Why a record may no longer be locked or changed. */
enum dls_cut_off {
    DLS_NOT_CUT_OFF,
    DLS_CUT_OFF_BY_FORK, /* A thread of the parent's may have held its lock. */
    DLS_CUT_OFF_BY_FAKE  /* dlashim_fake_destroy_all() took the handle from a dlashim_device. */
};

struct dls_record {
    struct dls_record *next;
    atomic_bool taken;
    _Atomic(cudlaDevHandle) handle; /* NULL unless live; changes only under `lock` */
    enum dls_cut_off cut_off;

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

    /* pending.c keeps these. */
    struct dls_lane *lane;         /* the one used last, in a ring with the others; owned */
    struct dls_map lanes;          /* stream + 1 -> its lane */
    struct dls_lane *next_to_poll; /* borrowed; NULL to start after `lane` */
    struct dls_lane *spare_lanes;
    struct dls_pending *spare_tasks;
    struct dls_pending *unwanted; /* ended, and dropped by owners who have yet to collect them */
    struct dls_pending *lost;     /* owned tasks whose end cannot be seen; they are kept for good */
    cudlaStatus first_error;      /* of a task; it is kept, since the backend may forget it */
    unsigned submissions;
    struct dls_semaphore *semaphore; /* the dlashim_device's; NULL on the plain API */
};

/* The records of this copy of the shim. */
extern _Atomic(struct dls_record *) dls_records;

/* A blank record, which the caller publishes by setting `handle`. NULL if out of memory. */
struct dls_record *dls_record_take(void);
/* Frees what the record holds and offers it for reuse. The caller holds `lock`, if published. */
void dls_record_retire(struct dls_record *record);

/* These return a locked record, or NULL. One that a fork has cut off is returned unlocked. */
struct dls_record *dls_record_lock(cudlaDevHandle handle);
struct dls_record *dls_record_lock_module(cudlaModule handle);
/* The handle that has this registration, or NULL. The caller holds no record's lock. */
cudlaDevHandle dls_record_owner_of(const void *address);

/* Whether no hybrid handle is known to have an unfinished task. The caller holds no record's lock.
 */
bool dls_records_are_idle(void);

static inline struct dls_record *
dls_record_find(struct dls_record *records, cudlaDevHandle handle)
{
    struct dls_record *record = handle ? records : NULL;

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

static inline struct dls_module *
dls_module_find(const struct dls_record *record, cudlaModule handle)
{
    struct dls_module *module = record->modules;

    while (module && module->handle != handle)
        module = module->next;
    return module;
}

/* Names entry `index` of a task's tensors, inputs first. `module` may be NULL. Returns `role`. */
const char *dls_tensor_role(char role[DLS_ROLE_MAX], const struct dls_module *module, size_t index);
