/*
 * What all the fakes share. One lock guards everything in them, and every function here expects the
 * caller to hold it, unless its comment says otherwise.
 */
#pragma once

#include <inttypes.h>

#include <dlashim/fake.h>

#include "base/hook.h"
#include "base/text.h"
#include "messages.h"
#include "options.h"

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
};
struct dlf_pause dlf_pause(void);
void dlf_resume(struct dlf_pause pause);

/* Sleeps without the lock. May return early. */
void dlf_sleep(dls_cond *cond, uint64_t deadline);
/* Signals `cond`, which is never freed, once the lock is free: the sleeper will want it at once. */
void dlf_wake(dls_cond *cond);

/* What the fakes know about the calling thread. Needs no lock. */
struct dlf_thread {
    const char *call; /* the outermost one */
    unsigned depth;
    unsigned internal; /* see dls_hook */
    bool explained;
    bool in_host_function;
    uint64_t last_submitted;
};
struct dlf_thread *dlf_thread(void);

/* ---- say.c: messages, which are delivered once the lock is free ---- */

void dlf_say(dlashim_log_level level, const char *id, const char *format, ...) DLS_PRINTF(3, 4);
/* Explains a refusal of the current call, and returns `status`. */
int dlf_refuse(int status, const char *id, const char *format, ...) DLS_PRINTF(3, 4);
int dlf_no_memory(int status);
/* Reports what only a fake can see, as DLASHIM_CHECK says. Returns whether to refuse the call. */
bool dlf_misuse(const char *id, const char *format, ...) DLS_PRINTF(2, 3);
void dlf_count_message(dlashim_log_level level, const char *id);

/* ---- object.c: counted objects, and the handles by which programs name them ---- */

enum dlf_kind {
    DLF_PRIVATE, /* it has no handle */
    DLF_DEVICE,
    DLF_MODULE,
    DLF_REGISTRATION,
    DLF_MEMORY,
    DLF_CONTEXT,
    DLF_STREAM,
    DLF_EVENT,
    DLF_GRAPH,
    DLF_GRAPH_EXEC,
    DLF_EXTERNAL_MEMORY,
    DLF_EXTERNAL_SEMAPHORE,
    DLF_BUF_MODULE,
    DLF_BUF_LIST,
    DLF_BUF_OBJECT,
    DLF_SYNC_MODULE,
    DLF_SYNC_LIST,
    DLF_SYNC_OBJECT,
    DLF_SYNC, /* what sync objects and fences refer to */
    DLF_WAIT_CONTEXT,
    DLF_KINDS
};

/* Every object starts with one of these. */
struct dlf_object {
    void *handle;    /* never reused; NULL once closed */
    uint64_t number; /* among its kind, for messages */
    unsigned refs;
    unsigned uses; /* by tasks that have not ended */
    enum dlf_kind kind;
    bool counted;                  /* as live: the program made it, and has not closed it */
    void (*destroy)(void *object); /* releases what it holds; may be NULL */
};

/* Zeroed, with one reference, which is the handle's if it has one. NULL if out of memory. */
void *dlf_create(enum dlf_kind kind, size_t size, void (*destroy)(void *object));
/* A registration, whose handle is followed by `span` addresses that belong to nothing else. */
void *dlf_create_spanning(size_t size, void (*destroy)(void *object), uint64_t span);
/* Borrowed, or NULL. */
void *dlf_lookup(const void *handle, enum dlf_kind kind);
/* Whether a handle that cannot be looked up was once good. */
bool dlf_was_issued(const void *handle, enum dlf_kind kind);
/* Whether this is in the ranges of handles and registered addresses, which lead to no memory. */
bool dlf_is_token(uintptr_t address);
/* Withdraws the handle, and drops its reference. */
void dlf_close(void *object);
/* For objects that the program cannot release, and so cannot leak. */
void dlf_exempt(void *object);
/* Both accept NULL. */
void *dlf_ref(void *object);
void dlf_unref(void *object);
/* Looks up a handle, or refuses the call with `refusal` in `*status`. Does nothing if that is set.
 */
void *dlf_require(const void *handle, enum dlf_kind kind, int refusal, int *status);
uint64_t dlf_live(dlashim_fake_object group);

/* ---- state.c: options in force, faults and counts ---- */

#define DLF_ENGINES 2

struct dlf_engine {
    const void *task; /* the one that occupies it */
    bool held;
    uint64_t allowance; /* how many may pass the hold */
    uint64_t submitted, ended, failed;
};

/* The inputs of a task, as it read them. One allocation. */
struct dlf_snapshot {
    uint32_t count;
    dlashim_fake_tensor inputs[];
};

struct dlf_tally {
    char id[32];
    uint64_t count;
};

struct dlf_state {
    struct dlf_options options;
    char complaint[DLS_REASON_MAX]; /* about DLASHIM_FAKE; empty if that is sound */
    struct dls_host host;           /* `message` is NULL until a shim attaches */
    bool from_environment;          /* whether `options` has any of its values */
    bool announced;
    uint64_t epoch; /* counts resets */

    dlashim_fake_output_fn callback;
    void *callback_data; /* the program's */
    struct dlf_engine engines[DLF_ENGINES];
    unsigned unasked_errors; /* standalone handles with an error that the program has not seen */
    struct dlf_snapshot *snapshot; /* owned */

    struct dlf_tally tallies[64];
    uint64_t problems; /* warnings and errors */
};

struct dlf_state *dlf_state(void);
void dlf_attach(const struct dls_host *host);
/* Counts a call of `what`, and returns the status that it is to fail with, or 0. */
int dlf_next_fault(const char *what);
