/*
 * What libdlashim-cpu, which stands in front of the C library, tells the fakes. Any thread may call
 * these at any time, without the lock. None changes errno.
 */
#pragma once

#include <stdatomic.h>

#include "races/cpu_access.h"

/*
 * Nearly all accesses are to memory that is not watched, and must learn that in a few instructions.
 * So there is a flag for each mebibyte of addresses. The flags repeat every 256 GiB, which keeps
 * the table small, and one that is set only means that a closer look is needed.
 */
#define DLF_GRANULE_BITS 20
#define DLF_GRANULES ((size_t)1 << 18)

struct dlf_cpu_map {
    _Atomic uint64_t generation; /* It rises whenever an earlier ruling may have ceased to hold. */
    atomic_size_t registered;    /* how many pieces of the program's own memory are watched */
    atomic_uchar granules[DLF_GRANULES];
};

extern struct dlf_cpu_map dlf_cpu_map;

/* The program is about to make this access. */
struct dlf_cpu_ruling dlf_cpu_sees(struct dlf_cpu_access *access);

/*
 * The system is about to make it on the program's behalf, and would fail on a protected page. So
 * the pages stay open until dlf_cpu_take_back(), which is due if this returns true. Unless
 * `is_judged`, the system only needs them open.
 */
bool dlf_cpu_lend(struct dlf_cpu_access *access, bool is_judged);
void dlf_cpu_take_back(const struct dlf_cpu_access *access);

/* The program frees these bytes. Returns false if work may still use them, so that they must stay.
 */
bool dlf_cpu_may_free(struct dlf_cpu_access *access);

/* The process is about to end or be replaced, without its exit handlers. */
void dlf_cpu_process_ends(void);

/* The C library's functions are wrapped in this process. */
void dlf_cpu_is_wrapped(void);
/* Some of its code is instrumented. */
void dlf_cpu_is_instrumented(void);
/* This thread is about to start another, or to sleep. */
void dlf_cpu_starts_thread(void);
void dlf_cpu_sleeps(uint64_t nanoseconds);
