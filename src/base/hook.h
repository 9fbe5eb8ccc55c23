/*
 * The one thing that the shim knows about the fake DLA, which exports DLS_HOOK_SYMBOL. A static
 * shim may meet a newer fake, so members are only ever added at the end.
 */
#pragma once

#include <cudlaExternalEtbl.hpp>
#include <dlashim/dlashim.h>

#define DLS_HOOK_SYMBOL "dlashim_fake_hook"

struct dls_task_span {
    uint64_t number;
    uint64_t start, end; /* on the clock of dls_now() */
    unsigned engine;
    cudlaStatus status;
    const char *output; /* the name of its first output; borrowed */
};

/* What the shim offers. The fake copies it. */
struct dls_host {
    dlashim_check_mode check_mode;
    bool ignore_environment;
    void (*message)(dlashim_log_level level, const char *id, const char *text);
    bool (*may_note_leaks)(void);                         /* at exit */
    void (*task_ended)(const struct dls_task_span *span); /* NULL unless tracing */
};

struct dls_hook {
    const cudlaExternalEtbl *export_table; /* recognises the fake beneath another front end */
    void (*attach)(const struct dls_host *host);
    void (*count_message)(dlashim_log_level level, const char *id);

    /* Bracket this thread's calls that count towards no fault and advance no lazy task. */
    void (*set_internal)(bool internal);
    /* Bracket a call that the checks have reported, so that its refusal needs no second message. */
    void (*set_explained)(bool explained);

    /* The number of the last task that this thread submitted, and of a handle's last to end. */
    uint64_t (*last_submitted)(void);
    uint64_t (*last_ended)(cudlaDevHandle device);

    /* A new reference to the CUDA driver or NvSci library that goes with the fake, or NULL. */
    void *(*open_companion)(const char *name);
};

typedef const struct dls_hook *(*dls_hook_fn)(void);
