/* The functions that stand in for the backend's, and the start and end of a process. */
#include "internal.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

struct recorder recorder = {.lock = DLS_MUTEX_INIT};

/* A signal handler may call exit() while its thread has one of our locks. */
static _Thread_local bool is_submitting;

void
drop_task(enum drop_cause cause)
{
    int error = cause == DROP_DISK ? recorder.shared->disk_error : 0;
    char detail[128] = "";

    if (recorder.shared->dropped[cause]++)
        return;
    if (error)
        dls_format(detail, sizeof(detail), " (%s)", strerror(error));
    recorder.host.say(MSG_RECORD_DROPPED, "%s not recorded, because %s%s; %s",
                      cause == recorder.shared->ended_by ? "the program goes on, but its tasks are"
                                                         : "a task ran, but is",
                      drop_words[cause][0], detail, drop_words[cause][1]);
}

void
queue_add(struct slot_queue *queue, struct slot *slot)
{
    slot->next = NULL;
    if (queue->first)
        queue->last->next = slot;
    else
        queue->first = slot;
    queue->last = slot;
}

struct slot *
queue_take(struct slot_queue *queue)
{
    struct slot *slot = queue->first;

    if (slot)
        queue->first = slot->next;
    return slot;
}

/* ---- The end of a process ---- */

/* A standalone task that the program has waited for is with the writer already. */
static void
finish_writing(void)
{
    const uint64_t second = 1000000000;

    if (!is_submitting)
        collect_hybrid_handles();
    wait_for_writer(is_submitting ? dls_now() + second : DLS_NEVER);
}

/* The program's own destructors may have run more tasks. */
DLS_AT_UNLOAD(finish_at_unload)
{
    finish_writing();
}

static void
before_fork(void)
{
    dls_mutex_lock(&recorder.lock);
}

static void
in_parent(void)
{
    dls_mutex_unlock(&recorder.lock);
}

/* The threads have stayed with the parent, and so must all that they were working on. */
static void
in_child(void)
{
    recorder.handles = (struct dls_map){0};
    forget_writer();
    dls_mutex_unlock(&recorder.lock);
}

/* ---- cuDLA's functions ---- */

static cudlaStatus
create_device(uint64_t engine, cudlaDevHandle *device, uint32_t flags)
{
    static atomic_flag has_exit_handler = ATOMIC_FLAG_INIT;
    cudlaStatus status = recorder.backend.CreateDevice(engine, device, flags);

    if (status != cudlaSuccess)
        return status;
    add_handle(*device, engine, flags & CUDLA_STANDALONE);
    /* CUDA has set its own handler by now, so ours runs while events can still be asked. */
    if (!atomic_flag_test_and_set(&has_exit_handler))
        dls_on_exit(finish_writing);
    return status;
}

static cudlaStatus
destroy_device(cudlaDevHandle device)
{
    dls_mutex_lock(&recorder.lock);

    struct handle *handle = dls_map_remove(&recorder.handles, (uintptr_t)device);

    dls_mutex_unlock(&recorder.lock);
    if (handle)
        close_handle(handle);
    release_handle(handle);
    return recorder.backend.DestroyDevice(device);
}

static cudlaStatus
load_module(cudlaDevHandle device, const uint8_t *bytes, size_t size, cudlaModule *module,
            uint32_t flags)
{
    cudlaStatus status = recorder.backend.ModuleLoadFromMemory(device, bytes, size, module, flags);
    struct handle *handle = status == cudlaSuccess && bytes ? find_handle(device) : NULL;

    if (handle)
        add_module(handle, *module, bytes, size);
    release_handle(handle);
    return status;
}

static cudlaStatus
register_memory(cudlaDevHandle device, const uint64_t *memory, size_t size, uint64_t **address,
                uint32_t flags)
{
    cudlaStatus status = recorder.backend.MemRegister(device, memory, size, address, flags);
    struct handle *handle = status == cudlaSuccess ? find_handle(device) : NULL;

    if (handle)
        add_cuda_buffer(handle, *address, memory, size);
    release_handle(handle);
    return status;
}

static cudlaStatus
import_memory(cudlaDevHandle device, const cudlaExternalMemoryHandleDesc *desc, uint64_t **address,
              uint32_t flags)
{
    cudlaStatus status = recorder.backend.ImportExternalMemory(device, desc, address, flags);
    struct handle *handle = status == cudlaSuccess ? find_handle(device) : NULL;

    if (handle)
        add_nvsci_buffer(handle, *address, desc);
    release_handle(handle);
    return status;
}

static cudlaStatus
unregister_memory(cudlaDevHandle device, const uint64_t *address)
{
    struct handle *handle = find_handle(device);

    /* Afterwards, another thread might be given the same address. */
    if (handle)
        remove_buffer(handle, address);
    release_handle(handle);
    return recorder.backend.MemUnregister(device, address);
}

static cudlaStatus
submit(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count, void *stream, uint32_t flags)
{
    is_submitting = true;

    cudlaStatus status = submit_tasks(device, tasks, count, stream, flags);

    is_submitting = false;
    return status;
}

/* The backend tells of its latest task, which may be a no-op of ours, and our asking may clear it.
 */
static cudlaStatus
get_last_error(cudlaDevHandle device)
{
    cudlaStatus status = recorder.backend.GetLastError(device);
    struct handle *handle = status == cudlaSuccess ? find_handle(device) : NULL;

    if (handle)
        status = handle->status;
    release_handle(handle);
    return status;
}

/* ---- The start ---- */

/* The caller holds the lock. */
static bool
start(const struct dls_recorder_host *host, const struct dls_functions *functions,
      char reason[DLS_REASON_MAX])
{
    const char *path = dls_getenv(RECORDER_SHARED_VARIABLE);
    size_t size = 0;
    struct recorder_shared *shared = path ? dls_map_shared(path, &size) : NULL;

    if (!shared || size != sizeof(*shared) || strcmp(shared->mark, RECORDER_MARK) != 0)
        return dls_because(reason, "it cannot reach `dlashim record`; keep that running, and "
                                   "keep " RECORDER_SHARED_VARIABLE " set");
    recorder.host = *host;
    recorder.backend = *functions;
    recorder.shared = shared;
    dls_on_fork(before_fork, in_parent, in_child);
    return true;
}

DLS_EXPORT bool dlashim_recorder_attach(const struct dls_recorder_host *host,
                                        struct dls_functions *functions,
                                        char reason[DLS_REASON_MAX]);

DLS_EXPORT bool
dlashim_recorder_attach(const struct dls_recorder_host *host, struct dls_functions *functions,
                        char reason[DLS_REASON_MAX])
{
    if (strcmp(host->release, DLS_VERSION) != 0)
        return dls_because(reason, "the program has dlashim %s inside; record it with that release",
                           host->release);
    dls_mutex_lock(&recorder.lock);

    bool has_started = recorder.shared || start(host, functions, reason);

    dls_mutex_unlock(&recorder.lock);
    if (!has_started)
        return false;
    if (functions->SubmitTask != recorder.backend.SubmitTask)
        return dls_because(reason, "it is recording another backend of this process; use only one");
    functions->CreateDevice = create_device;
    functions->DestroyDevice = destroy_device;
    functions->ModuleLoadFromMemory = load_module;
    functions->MemRegister = register_memory;
    functions->ImportExternalMemory = import_memory;
    functions->MemUnregister = unregister_memory;
    functions->SubmitTask = submit;
    functions->GetLastError = get_last_error;
    return true;
}
