/* SPDX-License-Identifier: MIT */
/**
 * @file
 * The owned API: task submission that owns what it uses. docs/ownership.md is the guide.
 *
 * Every object is a counted reference. A constructor gives you one. Drop them in any order, from
 * any thread. Each of your references keeps the device alive, and dropping the last of them all
 * waits for its jobs.
 *
 * Objects are thread safe, except that a task must not be changed while another thread uses it.
 * Like CUDA's own calls, these must not be made from a CUDA host function.
 *
 * A call that fails changes nothing, and says why in a message and in dlashim_last_error(). Beside
 * the errors that are listed with it, any function that returns a status may give:
 *
 * - cudlaErrorInvalidParam, for a NULL argument that may not be NULL;
 * - cudlaErrorOutOfResources, when out of memory;
 * - cudlaErrorOs, for an object from before a fork;
 * - cudlaErrorCuda or cudlaErrorNvSci, if a call of dlashim's to that library fails;
 * - the status of the cuDLA function that it calls.
 *
 * A function that returns anything else gives NULL or 0 for a NULL object.
 */
#ifndef DLASHIM_TASK_H
#define DLASHIM_TASK_H

#include <stddef.h>
#include <stdint.h>

#include <cudla.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dlashim_device dlashim_device; /**< A handle of one engine, in one mode. */
typedef struct dlashim_module dlashim_module; /**< A loadable that a device has loaded. */
typedef struct dlashim_buffer dlashim_buffer; /**< Memory that is registered with a device. */
typedef struct dlashim_sync dlashim_sync;     /**< A sync object that a device has imported. */
typedef struct dlashim_task dlashim_task;     /**< A module with its buffers, waits and signals. */
typedef struct dlashim_job dlashim_job;       /**< One submission of a task. */

/* NvSci's own types, so that this header needs none of NvSci's. */
struct NvSciBufObjRefRec;
struct NvSciSyncObjRec;
struct NvSciSyncFence;

/** The status of a job that has not ended. No cuDLA status has this value. */
#define DLASHIM_PENDING ((cudlaStatus)0x44530001)
/**
 * The status of a standalone job that has ended, and may have failed unseen: a later job had ended
 * too before cuDLA was asked, and cuDLA tells only of the last. No cuDLA status has this value.
 * @since 2.0
 */
#define DLASHIM_UNCONFIRMED ((cudlaStatus)0x44530002)
/** A timeout that never expires. */
#define DLASHIM_FOREVER (-1)

/** The most waits and start-of-frame signals that a task takes, together. */
#define DLASHIM_MAX_WAITS 29
/** The most signals that a task takes. The job keeps cuDLA's 29th for itself. */
#define DLASHIM_MAX_SIGNALS 28

/**
 * Runs exactly once, after the object has been unregistered, with no lock held. It runs inside
 * whichever call lets go of the object last: an _unref(), or a call on the same device that finds a
 * dropped job ended. That may be a poll or a timed wait, so do not block here, as cudaFree does. It
 * never runs on a thread of dlashim's, after a failed constructor, or for a job that CUDA has lost.
 * @param data what was given with the callback
 * @since 1.0
 */
typedef void (*dlashim_release_fn)(void *data);

/**
 * @name Devices
 * @{
 */

/**
 * Opens an engine. A hybrid device uses the current CUDA context or, if there is none, the primary
 * context of GPU 0.
 * @param engine the engine's number, from 0
 * @param flags CUDLA_CUDA_DLA for hybrid mode, or CUDLA_STANDALONE
 * @param[out] device the new reference, which the caller drops
 * @retval cudlaSuccess on success
 * @retval cudlaErrorDriverNotFound if there is no backend
 * @return Otherwise, the status of cudlaCreateDevice().
 * @since 1.0
 */
cudlaStatus dlashim_device_new(uint64_t engine, uint32_t flags, dlashim_device **device);

/**
 * Adds a reference.
 * @param device the device, or NULL
 * @return its argument
 * @since 1.0
 */
dlashim_device *dlashim_device_ref(dlashim_device *device);

/**
 * Drops a reference. The last reference to the device and all its objects waits for its jobs.
 * @param device the device, or NULL
 * @since 1.0
 */
void dlashim_device_unref(dlashim_device *device);

/**
 * Gives the handle for the plain API.
 * @param device the device
 * @return the handle, borrowed: do not destroy it
 * @since 1.0
 */
cudlaDevHandle dlashim_device_handle(const dlashim_device *device);

/**
 * Releases what dropped jobs no longer need. Most other calls on the device do so too. If no task
 * is pending, this also frees the CUDA memory of buffers that are gone, which waits for the GPU.
 * @param device the device, or NULL
 * @since 1.0
 */
void dlashim_device_reap(dlashim_device *device);

/** @} */

/**
 * @name Modules
 * @{
 */

/** The kinds of a module's tensors. Each kind is counted from 0. */
typedef enum dlashim_tensor_kind {
    DLASHIM_INPUT = 0,     /**< The DLA reads it. */
    DLASHIM_OUTPUT = 1,    /**< The DLA writes it. */
    DLASHIM_STATISTICS = 2 /**< The DLA writes its layers' statistics there. */
} dlashim_tensor_kind;

/**
 * Loads a loadable from memory. A device has one module at a time.
 * @param device the device
 * @param bytes the loadable, borrowed for the call
 * @param size its size in bytes
 * @param flags those of cudlaModuleLoadFromMemory(), usually CUDLA_MODULE_DEFAULT
 * @param[out] module the new reference, which the caller drops
 * @retval cudlaSuccess on success
 * @retval cudlaErrorUmd if the backend does not describe the module's tensors
 * @return Otherwise, the status of cudlaModuleLoadFromMemory().
 * @since 1.0
 */
cudlaStatus dlashim_module_load(dlashim_device *device, const void *bytes, size_t size,
                                uint32_t flags, dlashim_module **module);

/**
 * Loads a loadable from a file.
 * @param device the device
 * @param path the file's name, in UTF-8
 * @param[out] module the new reference, which the caller drops
 * @retval cudlaErrorOs if the file cannot be read
 * @return Otherwise, the status of dlashim_module_load().
 * @since 1.0
 */
cudlaStatus dlashim_module_load_file(dlashim_device *device, const char *path,
                                     dlashim_module **module);

/**
 * Adds a reference.
 * @param module the module, or NULL
 * @return its argument
 * @since 1.0
 */
dlashim_module *dlashim_module_ref(dlashim_module *module);

/**
 * Drops a reference.
 * @param module the module, or NULL
 * @since 1.0
 */
void dlashim_module_unref(dlashim_module *module);

/**
 * Gives the handle for the plain API.
 * @param module the module
 * @return the handle, borrowed: do not unload it
 * @since 1.0
 */
cudlaModule dlashim_module_handle(const dlashim_module *module);

/**
 * Counts tensors.
 * @param module the module
 * @param kind which of them
 * @return their number
 * @since 1.0
 */
uint32_t dlashim_module_count(const dlashim_module *module, dlashim_tensor_kind kind);

/**
 * Describes a tensor.
 * @param module the module
 * @param kind the tensor's kind
 * @param index its number, from 0
 * @return its descriptor, which the module owns, or NULL if there is no such tensor
 * @since 1.0
 */
const cudlaModuleTensorDescriptor *dlashim_module_tensor(const dlashim_module *module,
                                                         dlashim_tensor_kind kind, uint32_t index);

/** @} */

/**
 * @name Buffers
 * A read-only buffer can only be an input. In hybrid mode dlashim enforces that, and not the DLA.
 * @{
 */

/**
 * Allocates a buffer: device memory in hybrid mode, or an NvSciBuf that the CPU can reach in
 * standalone mode. It is not cleared. If the device has 64 MiB of CUDA memory still to free, this
 * frees it first, which waits for every stream.
 * @param device the device
 * @param size in bytes; a descriptor's `size` includes the padding
 * @param flags CUDLA_READ_WRITE_PERM or CUDLA_READ_ONLY_PERM
 * @param[out] buffer the new reference, which the caller drops
 * @retval cudlaSuccess on success
 * @retval cudlaErrorCuda, cudlaErrorNvSci if the allocation fails
 * @since 1.0
 */
cudlaStatus dlashim_buffer_new(dlashim_device *device, size_t size, uint32_t flags,
                               dlashim_buffer **buffer);

/**
 * Makes a buffer of your CUDA memory, in hybrid mode. The memory stays yours: free it in `release`.
 * @param device the device
 * @param memory device or pinned memory, on a multiple of 32
 * @param size in bytes
 * @param flags CUDLA_READ_WRITE_PERM or CUDLA_READ_ONLY_PERM
 * @param release runs once the DLA is done with it; may be NULL
 * @param data is passed to `release`
 * @param[out] buffer the new reference, which the caller drops
 * @retval cudlaSuccess on success
 * @retval cudlaErrorUnsupportedOperation in standalone mode
 * @return Otherwise, the status of cudlaMemRegister().
 * @since 1.0
 */
cudlaStatus dlashim_buffer_register(dlashim_device *device, void *memory, size_t size,
                                    uint32_t flags, dlashim_release_fn release, void *data,
                                    dlashim_buffer **buffer);

/**
 * Makes a buffer of your NvSciBufObj, in standalone mode.
 * @param device the device
 * @param object the buffer takes its own reference to it, so you may free yours at once
 * @param size in bytes
 * @param flags CUDLA_READ_WRITE_PERM or CUDLA_READ_ONLY_PERM
 * @param release runs once the DLA is done with it; may be NULL
 * @param data is passed to `release`
 * @param[out] buffer the new reference, which the caller drops
 * @retval cudlaSuccess on success
 * @retval cudlaErrorUnsupportedOperation in hybrid mode
 * @return Otherwise, the status of cudlaImportExternalMemory().
 * @since 1.0
 */
cudlaStatus dlashim_buffer_import(dlashim_device *device, struct NvSciBufObjRefRec *object,
                                  size_t size, uint32_t flags, dlashim_release_fn release,
                                  void *data, dlashim_buffer **buffer);

/**
 * Registers a buffer's memory with another device. The two buffers may be dropped in either order:
 * the memory, and its `release`, go with the last.
 * @param buffer the buffer
 * @param device another device, in the same mode
 * @param flags CUDLA_READ_WRITE_PERM or CUDLA_READ_ONLY_PERM
 * @param[out] shared the new reference, which the caller drops
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if the buffer is this device's already
 * @retval cudlaErrorUnsupportedOperation if the modes differ
 * @since 1.1
 */
cudlaStatus dlashim_buffer_share(dlashim_buffer *buffer, dlashim_device *device, uint32_t flags,
                                 dlashim_buffer **shared);

/**
 * Adds a reference.
 * @param buffer the buffer, or NULL
 * @return its argument
 * @since 1.0
 */
dlashim_buffer *dlashim_buffer_ref(dlashim_buffer *buffer);

/**
 * Drops a reference. If no task is pending, this frees CUDA memory as dlashim_device_reap() does.
 * @param buffer the buffer, or NULL
 * @since 1.0
 */
void dlashim_buffer_unref(dlashim_buffer *buffer);

/**
 * Gives the size.
 * @param buffer the buffer
 * @return its size in bytes
 * @since 1.0
 */
size_t dlashim_buffer_size(const dlashim_buffer *buffer);

/**
 * Gives the registered address, as a cudlaTask takes it.
 * @param buffer the buffer
 * @return the address, borrowed: do not unregister it
 * @since 1.0
 */
uint64_t *dlashim_buffer_handle(const dlashim_buffer *buffer);

/**
 * Gives the memory itself.
 * @param buffer the buffer
 * @return the CUDA pointer in hybrid mode. In standalone mode the CPU's, or NULL if the CPU may not
 *     write there.
 * @since 1.0
 */
void *dlashim_buffer_memory(const dlashim_buffer *buffer);

/**
 * Gives the NvSciBufObj.
 * @param buffer the buffer
 * @return the object, borrowed, or NULL in hybrid mode
 * @since 1.0
 */
struct NvSciBufObjRefRec *dlashim_buffer_object(const dlashim_buffer *buffer);

/**
 * Copies to the start of a buffer, in either mode. Wait for its jobs first. In hybrid mode this
 * uses the legacy default stream, so jobs on a non-blocking stream do not hold it up.
 * @param buffer the buffer
 * @param from the bytes, in the CPU's memory
 * @param size their number
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if the buffer is smaller
 * @since 1.0
 */
cudlaStatus dlashim_buffer_write(dlashim_buffer *buffer, const void *from, size_t size);

/**
 * Copies from the start of a buffer, by the rules of dlashim_buffer_write().
 * @param buffer the buffer
 * @param[out] to room for the bytes, in the CPU's memory
 * @param size their number
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if the buffer is smaller
 * @since 1.0
 */
cudlaStatus dlashim_buffer_read(dlashim_buffer *buffer, void *to, size_t size);

/** @} */

/**
 * @name Sync objects
 * These are for standalone mode.
 * @{
 */

/**
 * Imports your NvSciSyncObj.
 * @param device the device
 * @param object the result takes its own reference to it, so you may free yours at once
 * @param release runs once the DLA is done with it; may be NULL
 * @param data is passed to `release`
 * @param[out] sync the new reference, which the caller drops
 * @retval cudlaSuccess on success
 * @retval cudlaErrorUnsupportedOperation in hybrid mode
 * @return Otherwise, the status of cudlaImportExternalSemaphore().
 * @since 1.0
 */
cudlaStatus dlashim_sync_import(dlashim_device *device, struct NvSciSyncObjRec *object,
                                dlashim_release_fn release, void *data, dlashim_sync **sync);

/**
 * Adds a reference.
 * @param sync the sync object, or NULL
 * @return its argument
 * @since 1.0
 */
dlashim_sync *dlashim_sync_ref(dlashim_sync *sync);

/**
 * Drops a reference.
 * @param sync the sync object, or NULL
 * @since 1.0
 */
void dlashim_sync_unref(dlashim_sync *sync);

/**
 * Gives the imported address, as the plain API takes it.
 * @param sync the sync object
 * @return the address, borrowed: do not unregister it
 * @since 1.0
 */
uint64_t *dlashim_sync_handle(const dlashim_sync *sync);

/**
 * Gives the NvSciSyncObj.
 * @param sync the sync object
 * @return the object, borrowed
 * @since 1.0
 */
struct NvSciSyncObjRec *dlashim_sync_object(const dlashim_sync *sync);

/** @} */

/**
 * @name Tasks
 * @{
 */

/**
 * Makes a task with nothing bound.
 * @param module the module, which the task holds
 * @param[out] task the new reference, which the caller drops
 * @return cudlaSuccess, or one of the common errors
 * @since 1.0
 */
cudlaStatus dlashim_task_new(dlashim_module *module, dlashim_task **task);

/**
 * Adds a reference.
 * @param task the task, or NULL
 * @return its argument
 * @since 1.0
 */
dlashim_task *dlashim_task_ref(dlashim_task *task);

/**
 * Drops a reference.
 * @param task the task, or NULL
 * @since 1.0
 */
void dlashim_task_unref(dlashim_task *task);

/**
 * Binds an input. The task holds the buffer until it is replaced.
 * @param task the task
 * @param index the tensor's number, from 0
 * @param buffer a buffer of the task's device, or NULL to unbind
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such tensor, or the buffer is too small
 * @retval cudlaErrorInvalidAddress if the buffer is another device's
 * @since 1.0
 */
cudlaStatus dlashim_task_set_input(dlashim_task *task, uint32_t index, dlashim_buffer *buffer);

/**
 * Binds an output. The task holds the buffer until it is replaced.
 * @param task the task
 * @param index the tensor's number, from 0
 * @param buffer a buffer of the task's device, or NULL to unbind
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such tensor, or the buffer is too small or is
 *     read-only
 * @retval cudlaErrorInvalidAddress if the buffer is another device's
 * @since 1.0
 */
cudlaStatus dlashim_task_set_output(dlashim_task *task, uint32_t index, dlashim_buffer *buffer);

/**
 * Binds a statistics buffer. Bind all of them, or none. The task holds the buffer until it is
 * replaced.
 * @param task the task
 * @param index the tensor's number, from 0
 * @param buffer a buffer of the task's device, or NULL to unbind
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such tensor, or the buffer is too small or is
 *     read-only
 * @retval cudlaErrorInvalidAddress if the buffer is another device's
 * @since 1.0
 */
cudlaStatus dlashim_task_set_statistics(dlashim_task *task, uint32_t index, dlashim_buffer *buffer);

/**
 * Binds a tensor by its name.
 * @param task the task
 * @param name with or without the apostrophe that TensorRT appends
 * @param buffer a buffer of the task's device, or NULL to unbind
 * @return as dlashim_task_set_output() does
 * @since 1.0
 */
cudlaStatus dlashim_task_bind(dlashim_task *task, const char *name, dlashim_buffer *buffer);

/**
 * Makes each submission wait for a fence, until the waits are cleared. A fence that the task has
 * already is not added again.
 * @param task the task
 * @param sync the fence's sync object, which the task holds
 * @param fence it is copied
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidAddress if `sync` is another device's
 * @retval cudlaErrorUnsupportedOperation past #DLASHIM_MAX_WAITS
 * @since 1.0
 */
cudlaStatus dlashim_task_add_wait(dlashim_task *task, dlashim_sync *sync,
                                  const struct NvSciSyncFence *fence);

/**
 * Makes each submission signal a sync object, until the signals are cleared.
 * dlashim_job_get_fence() numbers the fences in the order of these calls.
 * @param task the task
 * @param sync the sync object, which the task holds
 * @param type CUDLA_NVSCISYNC_FENCE for the task's end, or CUDLA_NVSCISYNC_FENCE_SOF for its start
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam for another type
 * @retval cudlaErrorInvalidAddress if `sync` is another device's
 * @retval cudlaErrorUnsupportedOperation past #DLASHIM_MAX_SIGNALS or #DLASHIM_MAX_WAITS
 * @since 1.0
 */
cudlaStatus dlashim_task_add_signal(dlashim_task *task, dlashim_sync *sync, cudlaFenceType type);

/**
 * Removes the waits.
 * @param task the task, or NULL
 * @since 1.0
 */
void dlashim_task_clear_waits(dlashim_task *task);

/**
 * Removes the signals.
 * @param task the task, or NULL
 * @since 1.0
 */
void dlashim_task_clear_signals(dlashim_task *task);

/**
 * Submits a task, and returns at once. The task may be changed or dropped straight afterwards.
 * @param task the task
 * @param stream a CUDA stream in hybrid mode, and NULL in standalone mode
 * @param flags those of cudlaSubmitTask(), usually 0
 * @param[out] job the new reference, which the caller drops; with NULL, it is dropped for you
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if a tensor has no buffer
 * @return Otherwise, the status of cudlaSubmitTask().
 * @since 1.0
 */
cudlaStatus dlashim_task_submit(dlashim_task *task, void *stream, uint32_t flags,
                                dlashim_job **job);

/**
 * Submits a task that starts only when other jobs have ended, well or badly. The CPU does not wait.
 * @param task, stream, flags as for dlashim_task_submit()
 * @param after jobs of any devices in the same mode, which may be dropped at once
 * @param count their number
 * @param[out] job as for dlashim_task_submit()
 * @retval cudlaErrorUnsupportedOperation if a job is in the other mode, or past #DLASHIM_MAX_WAITS.
 *     In standalone mode, each other device takes one wait.
 * @return Otherwise, as dlashim_task_submit() does.
 * @since 1.1
 */
cudlaStatus dlashim_task_submit_after(dlashim_task *task, void *stream, uint32_t flags,
                                      dlashim_job *const *after, size_t count, dlashim_job **job);

/** @} */

/**
 * @name Jobs
 * A job holds all that its task held, until it has both ended and been dropped. If CUDA fails
 * first, as it does after a failed hybrid task, the end can never be seen, and the job holds them
 * for good.
 * @{
 */

/**
 * Adds a reference.
 * @param job the job, or NULL
 * @return its argument
 * @since 1.0
 */
dlashim_job *dlashim_job_ref(dlashim_job *job);

/**
 * Drops a reference. The task runs on, and a later call on its device releases what it used.
 * @param job the job, or NULL
 * @since 1.0
 */
void dlashim_job_unref(dlashim_job *job);

/**
 * Asks whether a job has ended, and never waits for other work.
 * @param job the job
 * @return as dlashim_job_wait() does
 * @since 1.0
 */
cudlaStatus dlashim_job_poll(dlashim_job *job);

/**
 * Waits for a job to end. cuDLA keeps one error for a whole handle, so a job's status is the first
 * error that had been seen on its device when its end was: it may be another job's fault.
 * @param job the job
 * @param timeout_us in microseconds, or #DLASHIM_FOREVER
 * @retval cudlaSuccess if the job has ended well
 * @retval DLASHIM_PENDING if it has not ended
 * @retval DLASHIM_UNCONFIRMED if it has ended, but not for certain well
 * @retval cudlaErrorCuda, cudlaErrorNvSci if the CUDA context or the wait itself has failed.
 * Neither shows that the job has ended.
 * @return Otherwise, the DLA's error.
 * @since 1.0
 */
cudlaStatus dlashim_job_wait(dlashim_job *job, int64_t timeout_us);

/**
 * Gives the fence of one of a job's signals.
 * @param job the job
 * @param index the signal's number, from 0
 * @param[out] fence it must start as zeros, and the caller clears it
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such signal
 * @since 1.0
 */
cudlaStatus dlashim_job_get_fence(dlashim_job *job, uint32_t index, struct NvSciSyncFence *fence);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
