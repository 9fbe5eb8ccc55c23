/* Counted objects, and the handles by which programs name them. The caller holds the lock. */
#pragma once

#include <stdbool.h>

#include <dlashim/fake.h>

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
    DLF_GRAPH_NODE,
    DLF_CUDA_MODULE,
    DLF_CUDA_FUNCTION,
    DLF_MEMORY_POOL,
    DLF_ARRAY,
    DLF_TEXTURE,
    DLF_SURFACE,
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
    unsigned forks;                     /* that lay behind the process which made it */
    bool counted;                       /* as live: the program made it, and has not closed it */
    void (*destroy)(void *object);      /* releases what it holds; may be NULL */
    struct dlf_site *site;              /* where the program made it, or NULL */
    struct dlf_access_history *history; /* owned; what the race checks remember of it, or NULL */
    struct dlf_spot *spots;             /* owned; where a timeline advanced in the trace, or NULL */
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
/* Undoes that, for one that the program has been given anew. */
void dlf_count_again(void *object);
/* Both accept NULL. */
void *dlf_ref(void *object);
void dlf_unref(void *object);
/* Looks up a handle, or refuses the call with `refusal` in `*status`. Does nothing if that is set.
 */
void *dlf_require(const void *handle, enum dlf_kind kind, int refusal, int *status);
uint64_t dlf_live(dlashim_fake_object group);
/* Those that this process made, and did not inherit through a fork. */
uint64_t dlf_live_here(dlashim_fake_object group);
/* Notes, for each line of the program, the CUDA and NvSci objects from it that are still live. */
void dlf_note_leaks(void);

/* Calls `visit` for each object of this kind that has a handle. It may close any of them. */
void dlf_each_object(enum dlf_kind kind, void (*visit)(void *object));
/*
 * A fake whose objects need more than dlf_close() registers a function that releases them all.
 * Those run newest first, under the lock and with every queue empty. Adding one twice does nothing.
 */
void dlf_add_cleanup(void (*cleanup)(void));
/* Runs the cleanups, and then closes whatever the program has still left live. */
void dlf_destroy_all(void);
