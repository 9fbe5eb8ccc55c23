/* SPDX-License-Identifier: MIT */
/*
 * All that the shim and the fake DLA know of each other.
 *
 * The fake exports DLS_HOOK_SYMBOL, which returns its `struct dls_hook`. Each shim that chooses the
 * fake then attaches a `struct dls_host`. A program may carry the static shim of an older release,
 * so both structs only ever grow at the end, and the fake keeps the symbol that 1.0 looks for.
 */
#pragma once

#include <cudlaExternalEtbl.hpp>
#include <dlashim/dlashim.h>

#include "message.h"

#define DLS_HOOK_SYMBOL "dlashim_fake_hook_1_1"

/* A task that has ended, as a shim of release 1.0 takes it for its trace. */
struct dls_task_span {
    uint64_t number;
    uint64_t start, end; /* on the clock of dls_now() */
    unsigned engine;
    cudlaStatus status;
    const char *output; /* the name of its first output; borrowed */
};

/* What a shim offers. The fake copies it. */
struct dls_host {
    dlashim_check_mode check_mode;
    bool ignore_environment;

    /* Only a shim of release 1.0 sets these three, and it has none of those after them. */
    void (*message)(dlashim_log_level level, const char *id, const char *text);
    bool (*may_note_leaks)(void);
    void (*task_ended)(const struct dls_task_span *span);

    /* Takes a message that has been counted already. */
    void (*show)(const struct dls_report *report);
    /* Takes the text for this thread's dlashim_last_error(). */
    void (*set_last_error)(const char *text);
    /* Takes one event of the timeline, as a JSON object. NULL unless tracing. */
    void (*trace)(const char *event);
    /* The fake is about to destroy every handle. */
    void (*forget_handles)(void);
};

struct dls_hook {
    const cudlaExternalEtbl *export_table; /* recognises the fake beneath another front end */
    void (*attach_1_0)(const struct dls_host *host);
    void (*count_1_0)(dlashim_log_level level, const char *id);

    /* Bracket this thread's calls that count towards no fault and advance no lazy task. */
    void (*set_internal)(bool internal);
    /* Bracket a call that the checks have reported, so that its refusal needs no second message. */
    void (*set_explained)(bool explained);

    /* The number of the last task that this thread submitted, and of a handle's last to end. */
    uint64_t (*last_submitted)(void);
    uint64_t (*last_ended)(cudlaDevHandle device);

    /* A new reference to the CUDA driver or NvSci library that goes with the fake, or NULL. */
    void *(*open_companion)(const char *name);

    /* Release 1.0 ends here. */

    void (*attach)(const struct dls_host *host, size_t size);
    /* Counts a message of the shim's, and returns whether the test has allowed it. */
    bool (*count)(const struct dls_report *report);
    /* Bracket internal calls whose answers the program never acts on: the checks' own polls. */
    void (*set_observing)(bool observing);
    /* Whether a handle, module or registered address is live, and `device`'s unless that is NULL.
     */
    bool (*is_live)(const void *object, cudlaDevHandle device);
    /* Writes where the program made this thread's present call, or returns false. */
    bool (*describe_caller)(char *text, size_t size);
    /* DLASHIM_CHECK, as it was before the program cleared its environment; borrowed, or NULL. */
    const char *(*check_variable)(void);
};

typedef const struct dls_hook *(*dls_hook_fn)(void);
