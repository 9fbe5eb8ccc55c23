/* SPDX-License-Identifier: MIT */
/*
 * Task submission that owns what it uses. docs/ownership.md is the guide.
 *
 * Every object is a counted reference. A constructor gives you one; _ref() adds one and returns its
 * argument; _unref() drops one and accepts NULL. Drop them in any order, from any thread. Each of
 * your references keeps the device alive, and dropping the last of them all waits for its jobs.
 *
 * Objects are thread safe, except that a task must not be changed while another thread uses it.
 * Like CUDA's own calls, these must not be made from a CUDA host function.
 * A call that fails changes nothing, and says why in a message.
 */
#ifndef DLASHIM_TASK_H
#define DLASHIM_TASK_H

#include <stddef.h>
#include <stdint.h>

#include <cudla.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dlashim_device dlashim_device;
typedef struct dlashim_module dlashim_module;
typedef struct dlashim_buffer dlashim_buffer;
typedef struct dlashim_sync dlashim_sync;
typedef struct dlashim_task dlashim_task;
typedef struct dlashim_job dlashim_job;

/* NvSci's own types, so that this header needs none of NvSci's. */
struct NvSciBufObjRefRec;
struct NvSciSyncObjRec;
struct NvSciSyncFence;

/* The status of a job that has not ended. No cuDLA status has this value. */
#define DLASHIM_PENDING ((cudlaStatus)0x44530001)
#define DLASHIM_FOREVER (-1)

#define DLASHIM_MAX_WAITS 29   /* waits and start-of-frame signals together */
#define DLASHIM_MAX_SIGNALS 28 /* the job keeps cuDLA's 29th for itself */

/*
 * Runs exactly once, after the object has been unregistered, with no lock held. It runs inside
 * whichever call lets go of the object last: an _unref(), or a call on the same device that finds
 * a dropped job ended. It never runs on a thread of dlashim's, nor after a failed constructor.
 */
typedef void (*dlashim_release_fn)(void *data);

/* ---- Devices ---- */

/*
 * `flags` are those of cudlaCreateDevice(). A hybrid device uses the current CUDA context or, if
 * there is none, the primary context of GPU 0.
 */
cudlaStatus dlashim_device_new(uint64_t engine, uint32_t flags, dlashim_device **device);
dlashim_device *dlashim_device_ref(dlashim_device *device);
void dlashim_device_unref(dlashim_device *device);
cudlaDevHandle dlashim_device_handle(const dlashim_device *device);
/* Releases what dropped jobs no longer need. Most other calls on the device do so too. */
void dlashim_device_reap(dlashim_device *device);

/* ---- Modules ---- */

typedef enum dlashim_tensor_kind {
    DLASHIM_INPUT = 0,
    DLASHIM_OUTPUT = 1,
    DLASHIM_STATISTICS = 2
} dlashim_tensor_kind;

/* The arguments are those of cudlaModuleLoadFromMemory(). The bytes are borrowed for the call. */
cudlaStatus dlashim_module_load(dlashim_device *device, const void *bytes, size_t size,
                                uint32_t flags, dlashim_module **module);
cudlaStatus dlashim_module_load_file(dlashim_device *device, const char *path,
                                     dlashim_module **module);
dlashim_module *dlashim_module_ref(dlashim_module *module);
void dlashim_module_unref(dlashim_module *module);
cudlaModule dlashim_module_handle(const dlashim_module *module);
uint32_t dlashim_module_count(const dlashim_module *module, dlashim_tensor_kind kind);
/* The module owns the descriptor. NULL if there is no such tensor. */
const cudlaModuleTensorDescriptor *dlashim_module_tensor(const dlashim_module *module,
                                                         dlashim_tensor_kind kind, uint32_t index);

/* ---- Buffers. `flags` is a cudlaAccessPermissionFlags value; `release` may be NULL. ---- */

/* Allocates device memory (hybrid) or an NvSciBuf that the CPU can reach (standalone). */
cudlaStatus dlashim_buffer_new(dlashim_device *device, size_t size, uint32_t flags,
                               dlashim_buffer **buffer);
/* Hybrid. The CUDA memory stays yours: free it in `release`. */
cudlaStatus dlashim_buffer_register(dlashim_device *device, void *memory, size_t size,
                                    uint32_t flags, dlashim_release_fn release, void *data,
                                    dlashim_buffer **buffer);
/* Standalone. The buffer takes its own reference to `object`, so you may free yours at once. */
cudlaStatus dlashim_buffer_import(dlashim_device *device, struct NvSciBufObjRefRec *object,
                                  size_t size, uint32_t flags, dlashim_release_fn release,
                                  void *data, dlashim_buffer **buffer);
/*
 * Registers the memory of `buffer` with another device in the same mode. The two buffers may be
 * dropped in either order: the memory, and its `release`, go with the last. Since 1.1.
 */
cudlaStatus dlashim_buffer_share(dlashim_buffer *buffer, dlashim_device *device, uint32_t flags,
                                 dlashim_buffer **shared);
dlashim_buffer *dlashim_buffer_ref(dlashim_buffer *buffer);
void dlashim_buffer_unref(dlashim_buffer *buffer);
size_t dlashim_buffer_size(const dlashim_buffer *buffer);
/* The registered address, as a cudlaTask takes it. */
uint64_t *dlashim_buffer_handle(const dlashim_buffer *buffer);
/* The CUDA pointer (hybrid), or the CPU's (standalone; NULL without writable CPU access). */
void *dlashim_buffer_memory(const dlashim_buffer *buffer);
/* The NvSciBufObj, borrowed; NULL in hybrid mode. */
struct NvSciBufObjRefRec *dlashim_buffer_object(const dlashim_buffer *buffer);
/*
 * Copy to or from the start of the buffer, in either mode. Wait for its jobs first. In hybrid mode
 * these use the legacy default stream, so jobs on a non-blocking stream do not hold them up.
 */
cudlaStatus dlashim_buffer_write(dlashim_buffer *buffer, const void *from, size_t size);
cudlaStatus dlashim_buffer_read(dlashim_buffer *buffer, void *to, size_t size);

/* ---- Sync objects (standalone) ---- */

/* Takes its own reference to `object`, so you may free yours at once. */
cudlaStatus dlashim_sync_import(dlashim_device *device, struct NvSciSyncObjRec *object,
                                dlashim_release_fn release, void *data, dlashim_sync **sync);
dlashim_sync *dlashim_sync_ref(dlashim_sync *sync);
void dlashim_sync_unref(dlashim_sync *sync);
uint64_t *dlashim_sync_handle(const dlashim_sync *sync);
/* Borrowed. */
struct NvSciSyncObjRec *dlashim_sync_object(const dlashim_sync *sync);

/* ---- Tasks ---- */

cudlaStatus dlashim_task_new(dlashim_module *module, dlashim_task **task);
dlashim_task *dlashim_task_ref(dlashim_task *task);
void dlashim_task_unref(dlashim_task *task);

/* The task holds the buffer; NULL unbinds. Bind every statistics buffer, or none. */
cudlaStatus dlashim_task_set_input(dlashim_task *task, uint32_t index, dlashim_buffer *buffer);
cudlaStatus dlashim_task_set_output(dlashim_task *task, uint32_t index, dlashim_buffer *buffer);
cudlaStatus dlashim_task_set_statistics(dlashim_task *task, uint32_t index, dlashim_buffer *buffer);
/* Binds by name, with or without the apostrophe that TensorRT appends. */
cudlaStatus dlashim_task_bind(dlashim_task *task, const char *name, dlashim_buffer *buffer);

/* Copies `fence`, which must come from `sync`'s object, and holds `sync`. */
cudlaStatus dlashim_task_add_wait(dlashim_task *task, dlashim_sync *sync,
                                  const struct NvSciSyncFence *fence);
/* Each submission signals `sync`. Fences are numbered in the order of these calls. */
cudlaStatus dlashim_task_add_signal(dlashim_task *task, dlashim_sync *sync, cudlaFenceType type);
/* Waits and signals last over submissions, until they are cleared. */
void dlashim_task_clear_waits(dlashim_task *task);
void dlashim_task_clear_signals(dlashim_task *task);

/*
 * `stream` and `flags` are those of cudlaSubmitTask(). The task may be changed or dropped straight
 * afterwards. With a NULL `job`, the job is dropped for you.
 */
cudlaStatus dlashim_task_submit(dlashim_task *task, void *stream, uint32_t flags,
                                dlashim_job **job);
/*
 * The same, but the task starts only when the `count` jobs of `after` have ended, well or badly.
 * The CPU does not wait. They may be on any device in the same mode, and may be dropped at once.
 * Since 1.1.
 */
cudlaStatus dlashim_task_submit_after(dlashim_task *task, void *stream, uint32_t flags,
                                      dlashim_job *const *after, size_t count, dlashim_job **job);

/* ---- Jobs. One holds all that its task held, until it has both ended and been dropped. ---- */

dlashim_job *dlashim_job_ref(dlashim_job *job);
void dlashim_job_unref(dlashim_job *job);

/*
 * Return DLASHIM_PENDING, or the job's status. cuDLA keeps one error for a whole handle, so that
 * status is the device's at the moment the job's end was first seen: it may be another job's fault.
 * cudlaErrorCuda means that the CUDA context has failed, or else that the wait itself did, as does
 * cudlaErrorNvSci. After a failed wait the job is still pending.
 */
cudlaStatus dlashim_job_poll(dlashim_job *job);
cudlaStatus dlashim_job_wait(dlashim_job *job, int64_t timeout_us);

/* Duplicates the fence of signal `index` into `fence`, which starts as zeros. You clear it. */
cudlaStatus dlashim_job_get_fence(dlashim_job *job, uint32_t index, struct NvSciSyncFence *fence);

#ifdef __cplusplus
}
#endif

#endif
