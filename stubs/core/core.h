/*
 * What all the fakes share. One lock guards everything in them, and every function here expects the
 * caller to hold it, unless its comment says otherwise.
 */
#pragma once

#include <inttypes.h>

#include <dlashim/fake.h>

#include "base/hook.h"
#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "formats/hash.h"
#include "object.h"
#include "options.h"
#include "site.h"

/* ---- call.c: entering and leaving the fakes ---- */

enum dlf_api {
    DLF_CUDLA,
    DLF_NVSCI,
    DLF_CUDA,
    DLF_CONTROL
};

/*
 * Takes the lock, and returns the status with which the call must fail at once, or 0. Calls nest;
 * only the outermost counts towards a fault. Keep the result in a DLF_SCOPE variable.
 */
int dlf_begin(const char *call, enum dlf_api api);
/* dlf_begin() for use at exit too, when on Windows the lock's holder may be gone. */
bool dlf_try_begin(void);
void dlf_end(const int *scope);
#define DLF_SCOPE __attribute__((cleanup(dlf_end), unused))

/* Gives up the lock around slow or foreign code. Whatever is not held may be gone afterwards. */
struct dlf_pause {
    unsigned depth;
    const char *call;
    bool cancellable;
};
struct dlf_pause dlf_pause(void);
void dlf_resume(struct dlf_pause pause);

/* Sleeps without the lock. May return early. */
void dlf_sleep(dls_cond *cond, uint64_t deadline);
/*
 * The same, for a wait of the program's, which it may cancel. Each dlf_undo then runs under the
 * lock, and the thread leaves the fakes without returning through its callers.
 */
void dlf_sleep_cancellable(dls_cond *cond, uint64_t deadline);

/*
 * What must be let go of if the thread is cancelled in a wait. It lives on the caller's stack, from
 * dlf_undo_begin() until dlf_undo_now(), which lets go in the ordinary way.
 */
struct dlf_undo {
    void (*function)(void *data);
    void *data;
    struct dlf_undo *outer;
};
void dlf_undo_begin(struct dlf_undo *undo, void (*function)(void *data), void *data);
void dlf_undo_now(struct dlf_undo *undo);

/* Keeps a reference to `object`, which may be NULL, across a wait. */
void dlf_hold(struct dlf_undo *undo, void *object);

/* Signals `cond`, which is never freed, once the lock is free: the sleeper will want it at once. */
void dlf_wake(dls_cond *cond);

/* What the fakes know about the calling thread. Needs no lock. */
struct dlf_thread {
    const char *call; /* the outermost one */
    unsigned depth;
    unsigned internal;  /* see dls_hook */
    unsigned observing; /* likewise */
    unsigned recording; /* likewise */
    bool explained;
    bool cancellable; /* outside the fakes; inside, only the wait of dlf_sleep_cancellable() is */
    bool is_api_call; /* the outermost call is one of cuDLA, NvSci or CUDA */
    bool in_host_function;
    unsigned pauses; /* how many of its calls have given up the lock, by dlf_pause() */
    uint64_t last_submitted;
    struct dlf_site *captured_at; /* while a graph queues work: where that was captured */
    struct dlf_undo *undo;        /* the innermost, or NULL */
};
/* An inline function below calls it, after which Clang for Windows cannot make it an export. */
DLS_EXPORT struct dlf_thread *dlf_thread(void);

/* Whether what this thread does now is the fakes' doing, and not the program's. Needs no lock. */
static inline bool
dlf_is_in_fakes(void)
{
    const struct dlf_thread *thread = dlf_thread();

    return thread->depth || thread->recording || (thread->pauses && !thread->in_host_function);
}

/* ---- say.c: messages, which are counted at once and shown when the lock is free ---- */

/* Says something at its usual level. DLASHIM_CHECK applies if it is a misuse. */
void dlf_say(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
/* For a message that has another level here than its usual one. */
void dlf_say_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
    DLS_PRINTF(3, 4);
/* Explains a refusal of the current call, and returns `status`. */
int dlf_refuse(int status, enum dls_message id, const char *format, ...) DLS_PRINTF(3, 4);
int dlf_no_memory(int status);
/* Reports a misuse in the current call, which could go ahead. Returns whether to refuse it. */
bool dlf_misuse(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);

/*
 * These give the next message a stack, under a heading such as "task 3 was submitted by". A site
 * may be NULL. A message that is given none is about the present call.
 */
void dlf_add_side(struct dlf_site *site, const char *format, ...) DLS_PRINTF(2, 3);
void dlf_add_context(struct dlf_site *site, const char *heading);
#define DLF_CALLER_HEADING "the call was made by"
/* Hands those stacks over, for a message of the shim's. */
void dlf_take_stacks(char stacks[DLS_STACKS_MAX]);

/* ---- tally.c: counting messages, the shims' too. These need no lock. ---- */

struct dls_ledger;

/* Returns whether the test has allowed the message. */
bool dlf_count_message(const struct dls_report *report);
uint64_t dlf_message_count(enum dls_message id);
/* The warnings and errors among them. */
uint64_t dlf_problem_count(void);
/* What the test has allowed. Only the lock's holder may add to it. */
struct dlf_allow_list *dlf_allowed(void);
/* Whether a pattern of the test's or of the run's names a frame of the site. Needs the lock. */
bool dlf_is_site_allowed(enum dls_message id, struct dlf_site *site);
/* From now on, messages go to this ledger's journal too. It is borrowed, and may be NULL. */
void dlf_journal_in(struct dls_ledger *ledger);
/* From now on, this process keeps its findings, for a summary of its own. Needs the lock. */
void dlf_keep_findings(void);
/* Those findings, borrowed, or NULL. */
const struct dls_ledger *dlf_kept_findings(void);
void dlf_forget_findings(void);
/* Forgets the counts, the findings, and what was allowed. */
void dlf_reset_tally(void);
/* From now on, `handler` runs after each message has been counted, with or without the lock. */
void dlf_after_each_message(void (*handler)(void));

/* ---- hosts.c: the shims that have chosen this fake ---- */

/* `embedded` says that the shim is inside a plug-in, and so does not speak for the process. */
void dlf_attach(const struct dls_host *host, bool embedded);
/* The shim that shows the fakes' messages and writes their trace, or NULL. It is never freed. */
const struct dls_host *dlf_host(void);
dlashim_check_mode dlf_check_mode(void);
/* Whether the shim that speaks for the process has asked to ignore the environment. */
bool dlf_ignores_environment(void);
/* Tells every shim that its handles are about to go. The caller does not hold the lock. */
void dlf_hosts_forget_handles(void);

/* Whether there is a timeline to add to. */
bool dlf_is_tracing(void);
/* Ends an event that dls_trace_begin() started, writes it and frees it. */
void dlf_trace(struct dls_json *event);

/* ---- state.c: the options in force, and faults ---- */

struct dlf_state {
    struct dlf_options options;
    char complaint[DLS_REASON_MAX]; /* about DLASHIM_FAKE; empty if that is sound */
    uint64_t epoch;                 /* counts resets */
    bool used;                      /* by this process, and not only by the one that forked it */
    bool forked_while_busy;         /* so every call is refused */
    bool lost_buffers;              /* it was forked, and could not be given a copy of them */
    bool exiting;
};

struct dlf_state *dlf_state(void);
/* Reads DLASHIM_FAKE, forgetting all other options. */
void dlf_load_options(void);
/* Puts options in force, or says what is wrong with them. `value` may be NULL: see options.h. */
bool dlf_apply_options(const char *text, const char *value, char reason[DLS_REASON_MAX]);
/* Counts a call of `what`, and returns the status that it is to fail with, or 0. */
int dlf_next_fault(const char *what);
