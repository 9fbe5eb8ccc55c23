/* The fake DLA's insides. The caller holds the lock, unless a comment says otherwise. */
#pragma once

#include "base/cuda_functions.h"
#include "base/functions.h"
#include "base/map.h"
#include "control/engines.h"
#include "control/history.h"
#include "cuda/channel.h"
#include "nvsci/objects.h"
#include "outputs/source.h"

#define DLA_MAX_FENCES 29
/* The unfinished tasks that a queue holds in the kernel driver of Jetson Linux 36.4. */
#define DLA_QUEUE_DEPTH 32

/* dla_X() is the body of cudlaDrvX(), and returns a cudlaStatus. */
#define X(name, parameters, arguments) int dla_##name parameters;
DLS_FUNCTIONS(X)
#undef X

/* The CUDA driver that hybrid mode uses. Never freed. */
struct cuda {
    struct dls_cuda call;
    const struct dlf_channel *channel; /* NULL if the driver is a real one */
};

/* A wait or a signal. */
struct event {
    struct registration *import; /* held by whatever holds the event; NULL for a cleared fence */
    uint64_t value;              /* of a wait, or what a stored signal's fence was given */
    bool at_start;               /* of a signal */
    NvSciSyncFence *fence;       /* to fill in; the program's, borrowed for the call */
};

struct events {
    size_t count;
    struct event list[2 * DLA_MAX_FENCES];
};

struct device {
    struct dlf_queue queue; /* of standalone tasks, and of those that a real driver hands over */
    unsigned engine;
    const struct cuda *cuda; /* NULL in standalone mode */
    struct CUctx_st *context;
    uint32_t timeout_ms;

    bool has_loaded;
    struct module *module;        /* borrowed; NULL once unloaded */
    struct dls_map registrations; /* the CUDA pointer, block or sync behind each -> it, borrowed */
    struct events stored_waits, stored_signals; /* from event-only submissions */

    uint64_t submitted, ended;
    struct dlf_clock *ends[DLA_QUEUE_DEPTH]; /* held: a ring, of the last tasks that ended */

    uint64_t last_ended;
    struct dlf_clock *failures; /* held: of failed tasks, of whose end their error tells */
    cudlaStatus error;          /* of the first task that failed */
    cudlaStatus last_status;    /* of the last task to end */
    bool error_given;           /* cudlaGetLastError has given an error, if only to the shim */
    bool error_seen;            /* the program has asked since */
    uint64_t tasks_since_error;
};

struct module {
    struct dlf_object object;
    struct device *device; /* held */
    bool is_diagnostic;
    struct loadable loadable;
    cudlaModuleTensorDescriptor statistics;
    struct known_tensor *tensors; /* owned; one for each of the loadable's */
    struct source *source;        /* owned; may be NULL */
    struct dla_history *history;  /* borrowed */
    uint64_t frames;
};

struct registration {
    struct dlf_object object;
    struct device *device; /* held */
    uint64_t key;          /* in the device's `registrations` */
    uint32_t flags;
    uint64_t size;
    uint8_t *bytes;  /* where the fake reads and writes */
    uint64_t offset; /* of those in `block` */

    /* What is behind it, each held if set. Pinned memory of a real driver has none. */
    struct nvsci_sync *sync;
    struct dlf_block *block;
    struct dlf_range *range;
    dlashim_deviceptr staged;  /* GPU memory, of which `bytes` is a pinned copy */
    struct CUstream_st *aside; /* owned, if staged: where it is poisoned */
    struct CUevent_st *mark;   /* likewise; it orders that against the task's stream */
};

/* What shows that the program did not write all of an input. */
struct flaw {
    /* From the least certain to the most. */
    enum flaw_kind {
        FLAW_NONE,
        FLAW_UNWRITTEN,
        FLAW_UNWRITTEN_ITEM,
        FLAW_NEARLY_DENSE,
        FLAW_PARTLY_WRITTEN,
        FLAW_DENSE
    } kind;
    size_t input;
    size_t place; /* the batch item, or the byte, that the kind speaks of */
};

/* What a task found in one of its tensors. */
struct sight {
    bool is_looked_at; /* for `look`; this is chosen before the task runs */
    enum dla_look look;
    size_t non_finite, poisoned; /* how many of an input's values are so */
    size_t first;                /* the byte at which the first of those lies */
    struct dla_range range;      /* only for a summary */
};

struct task {
    struct dlf_work work;
    struct device *device; /* held, as are the module, buffers and imports */
    struct module *module;
    bool noop;
    cudlaStatus status;
    struct task_failure failure;
    uint64_t turn; /* among its loadable's tasks, from 0 */

    bool passed_hold;
    uint64_t started; /* when it got its engine; 0 until then */
    uint64_t latency, timeout;
    struct flaw flaw;     /* the worst that its inputs have */
    struct sight *sights; /* one for each of its inputs and outputs */

    /* What it will run with, fixed when it is let run. */
    dlashim_fake_output_fn callback;
    void *callback_data;
    bool echo, keep_inputs, inspects_inputs, checks_values, measures_values;
    struct dla_snapshot *snapshot; /* owned */

    dlashim_fake_task facts;
    struct registration **held; /* inputs, outputs, statistics, then the events' imports */
    size_t tensor_count, held_count;
    NvSciSyncFence **fences; /* one for each signal; the program's, borrowed for the submission */
};

/* ---- device.c ---- */

/* Refuse like dlf_require(). */
struct device *dla_require_device(cudlaDevHandle handle, int *status);
void dla_require_mode(const struct device *device, bool hybrid, int *status);
/* After the program has seen a task's error, the handle is good only for tearing down. */
void dla_require_healthy(const struct device *device, int *status);
/* What cudlaGetLastError would give. */
cudlaStatus dla_last_error(const struct device *device);
/* Takes the status of a task that has ended. */
void dla_record_status(struct device *device, cudlaStatus status);
int dla_null_argument(void);

/* ---- module.c ---- */

/* Unloads the module, if any, of a device that is being destroyed. */
void dla_orphan_module(struct device *device);

/* ---- memory.c ---- */

/* Looks up one of the device's addresses, which `role` names. Refuses like dlf_require(). */
struct registration *dla_require_address(const struct device *device, const void *address,
                                         const char *role, int *status);
void dla_close_registrations(struct device *device);

/* ---- events.c ---- */

/* These append to `events`, borrowing. They return a status. */
int dla_read_waits(const struct device *device, const cudlaWaitEvents *waits,
                   struct events *events);
int dla_read_signals(const struct device *device, const cudlaSignalEvents *signals,
                     struct events *events);
int dla_merge_stored(const struct events *stored, struct events *events);
int dla_check_limits(const struct events *waits, const struct events *signals);
int dla_store_events(struct device *device, const cudlaTask *task);
/* Refuses a list of tasks, not yet accepted, that would pass a stored signal's fence early. */
int dla_check_foretold(const struct device *device, const struct dlf_work *tasks);
void dla_clear_events(struct events *stored);

/* ---- task.c ---- */

extern const struct dlf_work_type dla_task_type, dla_relay_type;
/* Adds `change` to the uses of all that the task holds. */
void dla_count_uses(const struct task *task, int change);
/* Tells the race checks what the task touches and uses. It must be queued next. */
void dla_declare(struct task *task);
/* Makes the task's submission a side of the next message. */
void dla_add_task_side(const struct task *task);
/* Releases what a task holds, without its ever having been queued, and frees it. */
void dla_discard_task(struct task *task);
/* Whether the task's tensor `index` shares bytes with one of its inputs. Needs no lock. */
bool dla_overlaps_input(const struct task *task, size_t index);

/* ---- inputs.c ---- */

/* Needs no lock. */
struct flaw dla_inspect_inputs(const struct task *task);
void dla_report_flaw(const struct task *task);

/* ---- values.c ---- */

/* Sets `tensors`, from the loadable. Returns false if out of memory. Needs no lock. */
bool dla_describe_tensors(struct module *module);
void dla_report_scales(const struct module *module);
/* In this order: before a task runs, on each side of its computing without the lock, and after. */
void dla_plan_values(struct task *task);
void dla_see_inputs(struct task *task);
void dla_see_outputs(struct task *task);
void dla_report_values(const struct task *task);

/* ---- looks.c ---- */

bool dla_may_be_picture(const cudlaModuleTensorDescriptor *tensor);
/* For such a tensor. Needs no lock. */
enum dla_look dla_look_at(const struct known_tensor *tensor, const int8_t *bytes);

/* ---- statistics.c ---- */

extern const cudlaExternalEtbl dla_export_table;
void dla_describe_statistics(struct module *module);
/* Needs no lock. */
void dla_write_statistics(const struct module *module, uint8_t *bytes);

/* ---- libraries.c ---- */

/* Loads the driver that the options ask for, giving up the lock. Refuses like dlf_require(). */
const struct cuda *dla_require_cuda(int *status);
/* For the hook. Called without the lock. */
void *dla_open_companion(const char *name);

/* Bracket calls into the driver, which are made without the lock and in the device's context. */
struct excursion {
    struct dlf_pause pause;
    const struct cuda *cuda;
    bool pushed;
};
struct excursion dla_enter_cuda(const struct cuda *cuda, struct CUctx_st *context);
void dla_leave_cuda(struct excursion excursion);

/* ---- staging.c: with a real driver. All of these give up the lock. ---- */

/* Sets `bytes`, and `staged` for memory that the host cannot reach. Returns a status. */
int dla_stage(struct registration *registration, dlashim_deviceptr memory);
void dla_unstage(struct registration *registration);
/* Takes over the task. Returns a status. */
int dla_launch_on_stream(struct task *task, struct CUstream_st *stream);
