/* The one entry by which the CPU's accesses are judged, however they were seen. */
#pragma once

#include "access.h"

enum dlf_cpu_kind {
    DLF_CPU_READS,
    DLF_CPU_WRITES,
    DLF_CPU_TOUCHES, /* Some emulators do not say which. It is judged as a read. */
    DLF_CPU_FREES
};

struct dlf_cpu_access {
    uintptr_t address;
    size_t size;
    enum dlf_cpu_kind kind;
    /* An address in the code that makes it. Unless `site` is set, it is in this thread's stack. */
    uintptr_t caller;
    struct dlf_site *site; /* NULL until dlf_cpu_site() needs it */
    /*
     * A fault showed it. That counts only against work which has the whole page: any other would be
     * found by chance, and the C library's string functions read past the bytes that they are
     * given.
     */
    bool is_by_page;
};

struct dlf_cpu_ruling {
    enum {
        DLF_CPU_SAFE,
        DLF_CPU_UNDECIDED, /* It is kept until a kernel has shown its bytes. */
        DLF_CPU_WRONG
    } outcome;
    /*
     * Addresses at which a like access needs no judging, until work is next submitted or learnt of.
     * Unless it was safe, that holds only for the same caller.
     */
    struct dlf_bytes alike;
};

static inline bool
dlf_cpu_writes(enum dlf_cpu_kind kind)
{
    return kind == DLF_CPU_WRITES || kind == DLF_CPU_FREES;
}

/* The caller of the functions below holds the lock. */

/* Reports whatever is wrong with the access. */
struct dlf_cpu_ruling dlf_judge_cpu(struct dlf_cpu_access *access);

/* Where the program makes the access. NULL if out of memory. */
struct dlf_site *dlf_cpu_site(struct dlf_cpu_access *access);

/*
 * Gives the first live block of the CPU's that has any of the `addresses`, borrowed, or NULL. It
 * sets `bytes` to that part of the block, and leaves in `addresses` those that come after it.
 */
struct dlf_block *dlf_next_block(struct dlf_bytes *addresses, struct dlf_bytes *bytes);
