/* SPDX-License-Identifier: MIT */
/*
 * The objects of dlashim/task.h.
 *
 * An object's `refs` counts the program's references and those of tasks and jobs. A device's
 * `holds` counts only the program's, but to any of its objects. So pending jobs never keep a device
 * alive: when the last hold goes, the device waits for them and then releases everything.
 */
#pragma once

#include "report/log.h"
#include "track/handles.h"
#include "track/memory.h"
#include "track/pending.h"
#include "track/scope.h"
#include "track/semaphore.h"

struct dls_object {
    atomic_uint refs;
    dlashim_device *device; /* borrowed; it outlives its objects */
    void (*destroy)(struct dls_object *object);
};

struct dlashim_device {
    atomic_uint holds;
    cudlaDevHandle handle;
    struct dls_record *record;         /* borrowed */
    const struct dls_functions *calls; /* the trace or the backend, but never the checks */
    struct dls_semaphore *semaphore;   /* owned; NULL in hybrid mode */

    /* The record's lock guards these, which are all owned. */
    dlashim_job *spare_jobs;
    struct dls_shared_memory *unfreed; /* buffer.c explains these two */
    size_t unfreed_size;
    struct CUstream_st *job_stream, *copy_stream; /* the Python package's, or NULL */
};

struct dlashim_module {
    struct dls_object object;
    struct dls_module *facts; /* owned */
    size_t tensor_count;
};

/* Memory that buffers on several devices may share. It is released with the last of them. */
struct dls_shared_memory {
    atomic_uint refs;
    struct dls_memory memory;
    dlashim_release_fn release;
    void *data;                     /* the program's */
    struct dls_shared_memory *next; /* among a device's `unfreed` */
};

struct dlashim_buffer {
    struct dls_object object;
    uint64_t *address;
    struct dls_shared_memory *shared; /* held */
    size_t size;
    uint32_t flags;
};

struct dlashim_sync {
    struct dls_object object;
    uint64_t *address;
    void *source; /* our own reference to the NvSci object */
    dlashim_release_fn release;
    void *data; /* the program's */
};

/* Its arrays are kept in the form that cuDLA takes, so that a submission has little to do. */
struct dlashim_task {
    struct dls_object object;
    dlashim_module *module; /* held, as are the sync objects and buffers */

    uint32_t wait_count, signal_count, start_count;
    dlashim_sync *waits[DLASHIM_MAX_WAITS];
    struct NvSciSyncFence wait_fences[DLASHIM_MAX_WAITS]; /* our own duplicates */
    CudlaFence wait_events[DLASHIM_MAX_WAITS];
    dlashim_sync *signals[DLASHIM_MAX_SIGNALS];
    cudlaFenceType signal_types[DLASHIM_MAX_SIGNALS];

    size_t bound[DLS_KINDS];
    uint64_t **addresses;      /* one for each of `buffers`, and stored after them */
    dlashim_buffer *buffers[]; /* one for each of the module's tensors */
};

struct dlashim_job {
    struct dls_object object;
    dlashim_job *next_spare;
    struct dls_pending *pending; /* recycled with the job */
    bool seen_to_end; /* by a wait, so that the last reference needs no lock to know it */
    uint32_t fence_count;
    struct NvSciSyncFence fences[DLASHIM_MAX_SIGNALS];
    size_t held_count, capacity;
    struct dls_object *held[];
};

/* Gives the program its first reference. */
static inline void
dls_object_init(struct dls_object *object, dlashim_device *device,
                void (*destroy)(struct dls_object *))
{
    atomic_init(&object->refs, 1);
    object->device = dlashim_device_ref(device);
    object->destroy = destroy;
}

/* The references of tasks and jobs. Every object starts with its dls_object. */
static inline void *
dls_hold(void *object)
{
    atomic_fetch_add_explicit(&((struct dls_object *)object)->refs, 1, memory_order_relaxed);
    return object;
}

static inline void
dls_let_go(void *pointer)
{
    struct dls_object *object = pointer;

    if (object && atomic_fetch_sub_explicit(&object->refs, 1, memory_order_acq_rel) == 1)
        object->destroy(object);
}

/* The program's references. Both accept NULL. */
void *dls_ref(void *object);
void dls_unref(void *object);

/* Releases what ended jobs held, without letting a lazy fake finish any. */
void dls_device_reap(dlashim_device *device);
/* dlashim_device_unref() without the reaping. */
void dls_device_drop_hold(dlashim_device *device);
/* Releases the jobs that have ended unwatched, and unlocks the device's record. */
void dls_unlock_and_release(dlashim_device *device);

/*
 * These release something of the device's, unless a plain task uses it and the policy refuses.
 * `told` says that the program will hear of it, by a release callback.
 */
void dls_device_unregister(dlashim_device *device, const uint64_t *address, bool told);
void dls_device_unload(dlashim_device *device, cudlaModule module);
/* Frees the CUDA memory of the buffers that are gone, which waits for every stream. */
void dls_device_free_memory(dlashim_device *device);
/* The same, but only if no task could hold it up. */
void dls_device_free_memory_if_idle(dlashim_device *device);

static inline cudlaStatus
dls_missing_argument(const char *call)
{
    dls_log(MSG_BAD_ARGUMENT, "%s: an argument is NULL; see dlashim/task.h", call);
    return cudlaErrorInvalidParam;
}

/* Explains why nothing can be done with a device that has been cut off. */
cudlaStatus dls_device_cut_off(const dlashim_device *device, const char *call);

/* Fails, with a message, if the device is NULL or has been cut off. */
static inline cudlaStatus
dls_device_usable(const dlashim_device *device, const char *call)
{
    if (!device)
        return dls_missing_argument(call);
    return device->record->cut_off ? dls_device_cut_off(device, call) : cudlaSuccess;
}

/* Passes a cuDLA status through, with a message unless the fake has given one. */
cudlaStatus dls_cudla_result(cudlaStatus status, const char *call, const char *function);

/*
 * Marks a call into the backend, so that the checks pass on whatever that calls in turn. The call
 * may come from any thread, so `context` is made current, unless it is NULL. The result says
 * whether it was pushed, and belongs in a DLS_IN_BACKEND variable.
 */
DLS_SCOPE_INLINE bool
dls_enter_backend(struct CUctx_st *context)
{
    dls_call_depth++;
    if (!context)
        return false;
    dls_set_internal(dls_loaded_backend, true);

    bool pushed = dls_context_push(context);

    dls_set_internal(dls_loaded_backend, false);
    return pushed;
}

static inline void
dls_leave_backend(const bool *pushed)
{
    dls_call_depth--;
    if (*pushed)
        dls_scope_leave(&(struct dls_scope){.pushed = true});
}

#define DLS_IN_BACKEND __attribute__((cleanup(dls_leave_backend), unused))
