/* SPDX-License-Identifier: MIT */
/*
 * All that the shim and the fake DLA know of each other.
 *
 * The fake exports DLS_HOOK_SYMBOL, which returns its `struct dls_hook`. Each shim that chooses the
 * fake then attaches a `struct dls_host`. A program may carry the static shim of another release,
 * so a shim uses only a hook of its own revision.
 */
#pragma once

#include <cudlaExternalEtbl.hpp>
#include <dlashim/dlashim.h>

#include "message.h"
#include "platform.h"

#define DLS_HOOK_SYMBOL "dlashim_fake_shim_hook"
/* Raise this with any change to the structs here, or to `struct dls_report`. */
#define DLS_HOOK_REVISION 2
/* Releases 1.0 and 1.1 have this symbol in place of ours, and no revision. */
#define DLS_UNREVISED_HOOK_SYMBOL "dlashim_fake_hook"

/* What a shim offers. The fake copies it. */
struct dls_host {
    dlashim_check_mode check_mode;
    bool ignore_environment;

    /* Takes a message that has been counted already. */
    void (*show)(const struct dls_report *report);
    /* Takes the text for this thread's dlashim_last_error(). */
    void (*set_last_error)(const char *text);
    /* Takes one event of the timeline, as a JSON object. NULL unless tracing. */
    void (*trace)(const char *event);
    /* The fake is about to destroy every handle. */
    void (*forget_handles)(void);
};

/* Where the program did what a message of the shim's is about. */
struct dls_origin {
    char phrase[DLS_REASON_MAX]; /* such as "called at main.c:7" */
    char stacks[DLS_STACKS_MAX];
};

struct dls_hook {
    /* These two come first in every revision. The text is static. */
    unsigned revision;
    const char *release;

    const cudlaExternalEtbl *export_table; /* recognises the fake beneath another front end */
    void (*attach)(const struct dls_host *host);
    /* A new reference to the CUDA driver or NvSci library that goes with the fake, or NULL. */
    void *(*open_companion)(const char *name);
    /* DLASHIM_CHECK, as it was before the program cleared its environment; borrowed, or NULL. */
    const char *(*check_variable)(void);

    /* Counts a message of the shim's, and returns whether the test has allowed it. */
    bool (*count)(const struct dls_report *report);
    /*
     * Tells where the program opened a handle and made what is on it, or, for NULL, where it made
     * this thread's present call. Returns false if that is not known.
     */
    bool (*locate)(cudlaDevHandle device, struct dls_origin *origin);

    /* Bracket this thread's calls that count towards no fault and advance no lazy task. */
    void (*set_internal)(bool internal);
    /* Bracket internal calls whose answers the program is not told of. */
    void (*set_observing)(bool observing);
    /* Bracket the recorder's own calls and work, which no check judges and nothing counts. */
    void (*set_recording)(bool recording);
    /* Bracket a call that the checks have reported, so that its refusal needs no second message. */
    void (*set_explained)(bool explained);

    /* The number of the last task that this thread submitted, and of a handle's last to end. */
    uint64_t (*last_submitted)(void);
    uint64_t (*last_ended)(cudlaDevHandle device);
    /* Whether a handle, module or address is live, and is `device`'s unless that is NULL. */
    bool (*is_live)(const void *object, cudlaDevHandle device);
    /* Whether a handle's error outlasts later tasks. NVIDIA does not promise that. */
    bool (*keeps_errors)(void);
    /*
     * The owned API is about to release a handle, module or address whose jobs it has seen end. If
     * the program is `told` of that, it counts as the program's wait for those jobs.
     */
    void (*hand_back)(const void *object, bool told);
    /* Says that the program has no pointer to the memory at this address, which needs no watch. */
    void (*hide)(const uint64_t *address);
    /* dls_now(), less the time for which this thread's timed waits have stood still. */
    uint64_t (*wait_clock)(cudlaDevHandle device);
};

typedef const struct dls_hook *(*dls_hook_fn)(void);
