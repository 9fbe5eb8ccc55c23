/*
 * What all the fakes share. One lock guards everything in them, and every function here expects the
 * caller to hold it, unless its comment says otherwise.
 */
#pragma once

#include <inttypes.h>

#include <dlashim/fake.h>

#include "base/hook.h"
#include "base/message.h"
#include "base/text.h"
#include "object.h"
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

void dlf_say(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
/* For a message that has another level here than its usual one. */
void dlf_say_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
    DLS_PRINTF(3, 4);
/* Explains a refusal of the current call, and returns `status`. */
int dlf_refuse(int status, enum dls_message id, const char *format, ...) DLS_PRINTF(3, 4);
int dlf_no_memory(int status);
/* Reports what only a fake can see, as DLASHIM_CHECK says. Returns whether to refuse the call. */
bool dlf_misuse(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
void dlf_count_message(dlashim_log_level level, const char *id);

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
