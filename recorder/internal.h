/*
 * The recorder stands between a shim and its backend, and copies each task's tensors.
 *
 * A handle has a fixed number of SLOTS, each with room for one task. A submission takes a free one,
 * or else drops its task. The slot is then PENDING until the handle's WATCHER thread sees the task
 * end. The process's WRITER thread puts it in the file and frees it. So no call waits for the disk.
 *
 * One lock guards the lists and the counts of references. It is never held across a call of CUDA,
 * NvSci or the backend, and no function here expects it unless its comment says so.
 */
#pragma once

#include <cuda.h>
#include <nvscibuf.h>
#include <nvscisync.h>

#include "base/map.h"
#include "base/recorder.h"
#include "shared.h"

/* A distinct loadable of this process. It is never freed. */
struct network {
    struct network *next;
    uint64_t hash;
    struct recorded_loadable facts;
    size_t task_size; /* of all its tensors, each on a boundary */

    /* The writer's. */
    void *bytes; /* owned; NULL once they have been dealt with */
    bool is_in_file;
    uint32_t number;
    uint16_t channel;
};

/* Memory that the program has registered or imported. */
struct buffer {
    unsigned refs;
    uint64_t size;
    CUdeviceptr on_gpu; /* or 0 */

    /* Only in standalone mode. All of these are owned, or NULL. */
    NvSciBufObj object;
    const void *on_cpu;
    CUexternalMemory import;
};

struct slot {
    struct slot *next;
    struct handle *handle; /* held while the slot is not free */
    struct recorded_task task;
    bool is_void;            /* it has no task, but must wait for copies that were begun */
    uint8_t *bytes;          /* within the handle's `memory` */
    struct buffer **buffers; /* each held until the task has ended; within the handle's `places` */
    bool is_unmarked;        /* in hybrid mode: CUDA refused its last copies or its event */
    CUevent event;           /* in hybrid mode; owned, or NULL */
    NvSciSyncFence ended;    /* in standalone mode */
};

struct slot_queue {
    struct slot *first, *last;
};

/* What a standalone handle needs. All of it is owned. */
struct relay {
    NvSciSyncModule module;
    NvSciSyncCpuWaitContext waiter;
    NvSciSyncObj ended, copied; /* The DLA signals the first, and the watcher the second. */
    uint64_t *ended_address, *copied_address;
    bool has_stored_signals;

    /* Only for buffers that are closed to the CPU. */
    CUdevice gpu;
    CUstream stream;
    NvSciSyncObj readable; /* The watcher signals it, and CUDA waits. */
    CUexternalSemaphore readable_in_cuda;
};

struct handle {
    unsigned refs;
    cudlaDevHandle device;
    uint64_t engine;
    bool is_standalone;
    _Atomic(CUcontext) context;   /* borrowed in hybrid mode; else retained, or NULL */
    _Atomic cudlaStatus status;   /* of the last task that was seen to end */
    _Atomic uint64_t latest_task; /* the number of the last submitted, even if it is not recorded */
    struct dls_map buffers;       /* a registered address -> its buffer, held */
    dls_mutex submitting;         /* keeps a task and its copies together */
    dls_mutex collecting;         /* lets one thread at a time end slots */

    /* These are set when the module is loaded. */
    cudlaModule module;
    bool is_ready;           /* to record its tasks */
    struct network *network; /* borrowed */
    uint8_t *memory;         /* owned, as are the next two */
    struct slot *slots;
    struct buffer **places;
    size_t memory_size, slot_count;
    bool is_pinned, has_failed; /* in hybrid mode */
    struct relay relay;

    struct slot *free;
    struct slot_queue pending;
    dls_cond changed;
    struct handle *next_unwatched;
    bool is_watched;
    atomic_bool is_closing;
    bool was_left_busy; /* It was destroyed with a task in flight, which may yet use all of this. */
};

/* ---- recorder.c ---- */

extern struct recorder {
    struct dls_recorder_host host;
    struct dls_functions backend;
    struct recorder_shared *shared; /* mapped for good */
    dls_mutex lock;
    struct dls_map handles; /* a device -> its handle, held */
} recorder;

/* Counts a task that was wanted, and explains each cause once. */
void drop_task(enum drop_cause cause);

/* The caller holds the lock. */
void queue_add(struct slot_queue *queue, struct slot *slot);
struct slot *queue_take(struct slot_queue *queue);

/* ---- libraries.c ---- */

/* clang-format off */
#define CUDA_FUNCTIONS(X) \
    X(cuInit) X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
    X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuThreadExchangeStreamCaptureMode) \
    X(cuMemHostRegister) X(cuMemHostUnregister) X(cuMemcpyAsync) X(cuMemcpyDtoHAsync) X(cuMemFree) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamIsCapturing) X(cuStreamSynchronize)
/* A driver for a machine without NvSci may lack these, so they are looked for apart. */
#define INTEROP_FUNCTIONS(X) \
    X(cuImportExternalMemory) X(cuExternalMemoryGetMappedBuffer) X(cuDestroyExternalMemory) \
    X(cuDeviceGetNvSciSyncAttributes) X(cuImportExternalSemaphore) X(cuDestroyExternalSemaphore) \
    X(cuWaitExternalSemaphoresAsync)
#define NVSCIBUF_FUNCTIONS(X) \
    X(NvSciBufObjDup) X(NvSciBufObjFree) X(NvSciBufObjGetConstCpuPtr) X(NvSciBufObjFlushCpuCacheRange)
#define NVSCISYNC_FUNCTIONS(X) \
    X(NvSciSyncModuleOpen) X(NvSciSyncModuleClose) X(NvSciSyncCpuWaitContextAlloc) \
    X(NvSciSyncCpuWaitContextFree) X(NvSciSyncAttrListCreate) X(NvSciSyncAttrListFree) \
    X(NvSciSyncAttrListSetAttrs) X(NvSciSyncAttrListReconcile) X(NvSciSyncObjAlloc) \
    X(NvSciSyncObjFree) X(NvSciSyncObjGenerateFence) X(NvSciSyncObjSignal) X(NvSciSyncFenceWait) \
    X(NvSciSyncFenceClear)
/* clang-format on */

/* A group's functions may be called once its loading has returned true. */
extern struct functions {
#define X(name) _Atomic(__typeof__(name) *) name;
    CUDA_FUNCTIONS(X)
    INTEROP_FUNCTIONS(X)
    NVSCIBUF_FUNCTIONS(X)
    NVSCISYNC_FUNCTIONS(X)
#undef X
} call;

bool load_cuda(void);
bool load_interop(void);
bool load_nvsci(void);

/*
 * The setting for the recorder's own calls. The fakes neither judge nor count them. If the handle
 * has a context, that is current, and another thread's graph capture is not disturbed.
 */
struct aside {
    bool has_context;
    CUstreamCaptureMode capture_mode;
};
struct aside begin_aside(const struct handle *handle);
void end_aside(struct aside *aside);
#define ASIDE(handle)                                                                              \
    __attribute__((cleanup(end_aside), unused)) struct aside aside = begin_aside(handle)

/* ---- handles.c ---- */

void add_handle(cudlaDevHandle device, uint64_t engine, bool is_standalone);
/* A new reference, or NULL. */
struct handle *find_handle(cudlaDevHandle device);
/* Takes NULL. */
void release_handle(struct handle *handle);
/* Ends the slots of every hybrid task that has ended, and waits for none. */
void collect_hybrid_handles(void);
void add_module(struct handle *handle, cudlaModule module, const void *bytes, size_t size);
/* Ends its watcher, and gives back what it has of CUDA, NvSci and the backend. */
void close_handle(struct handle *handle);

/* ---- buffers.c ---- */

void add_cuda_buffer(struct handle *handle, const void *address, const void *memory, uint64_t size);
void add_nvsci_buffer(struct handle *handle, const void *address,
                      const cudlaExternalMemoryHandleDesc *from);
void remove_buffer(struct handle *handle, const void *address);
void remove_buffers(struct handle *handle);
/* Fills in a slot's `buffers`, which start as NULL, or says why it cannot. */
enum drop_cause hold_buffers(struct slot *slot, const cudlaTask *task);
void release_buffers(struct slot *slot);
/* Copies a standalone task's first `count` tensors into its slot. */
bool copy_buffers(struct slot *slot, uint32_t count);
void close_gpu_reader(struct handle *handle);

/* ---- tasks.c ---- */

/* Tensors lie in a slot on boundaries that suit any copy. */
static inline size_t
padded_size(const cudlaModuleTensorDescriptor *tensor)
{
    const size_t boundary = 256;

    return (tensor->size + boundary - 1) / boundary * boundary;
}

cudlaStatus submit_tasks(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count,
                         void *stream, uint32_t flags);
void make_pending(struct slot *slot);
/* Borrowed, or NULL. */
struct slot *oldest_pending(struct handle *handle);
/* Hands the oldest pending slot to the writer, or drops its task. */
void end_oldest(struct handle *handle, enum drop_cause cause);
void free_slot(struct slot *slot);

/*
 * ---- hybrid.c and standalone.c ----
 *
 * A submission takes over its slot, and returns the backend's status. To collect ends the slots
 * whose tasks have ended, and `patiently` it may first wait a little. Once the handle is closing,
 * it ends them all.
 */

bool open_hybrid(struct handle *handle);
cudlaStatus submit_hybrid(struct slot *slot, const cudlaTask *task, void *stream, uint32_t flags);
void collect_hybrid(struct handle *handle, bool patiently);
void close_hybrid(struct handle *handle);

bool open_standalone(struct handle *handle);
bool can_relay(const cudlaTask *task);
cudlaStatus submit_standalone(struct slot *slot, const cudlaTask *task, void *stream,
                              uint32_t flags);
void collect_standalone(struct handle *handle);
void close_standalone(struct handle *handle);

enum party {
    THE_CPU,
    THE_DLA,
    THE_GPU
};
/* The caller frees `*object`. */
bool make_sync_object(struct relay *relay, enum party signaller, enum party waiter,
                      NvSciSyncObj *object);

/* ---- writer.c ---- */

/* Finds a loadable, or adds it with a copy of its bytes for the writer. NULL on failure. */
struct network *find_network(cudlaModule module, const void *bytes, size_t size);
/* Takes over the slot. */
void write_later(struct slot *slot);
void wait_for_writer(uint64_t deadline);
/* For a forked child, which has no writer. */
void forget_writer(void);
