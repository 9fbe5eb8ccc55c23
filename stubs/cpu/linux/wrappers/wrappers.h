/*
 * libdlashim-cpu stands in front of the C library, and tells the fakes what the program has it do.
 *
 * It is in every process of a run, shells and compilers too, and may be called before any
 * constructor has run. So until a buffer is involved, a wrapper takes no lock and allocates
 * nothing.
 */
#pragma once

#include <dlfcn.h>

#include "cpu/entry.h"

static inline dls_function
find_next(_Atomic(dls_function) *known, const char *name)
{
    dls_function next = atomic_load_explicit(known, memory_order_relaxed);

    if (__builtin_expect(next != NULL, true))
        return next;
    next = (dls_function)(uintptr_t)dlsym(RTLD_NEXT, name);
    atomic_store_explicit(known, next, memory_order_relaxed);
    return next;
}

/*
 * Starts the definition of a wrapper. It has another name in C, since the C library's headers may
 * redirect or inline the real one. Its constructor spares a signal handler the call of dlsym().
 */
#define WRAPPER(result, name, parameters)                                                          \
    static _Atomic(dls_function) next_##name;                                                      \
    static __attribute__((constructor)) void prepare_##name(void)                                  \
    {                                                                                              \
        find_next(&next_##name, #name);                                                            \
    }                                                                                              \
    DLS_EXPORT result wrap_##name parameters __asm__(#name);                                       \
    result wrap_##name parameters

/* The function that the program would have called without us: a sanitizer's, or the C library's. */
#define NEXT(name) ((__typeof__(&wrap_##name))find_next(&next_##name, #name))

#define CALLER __builtin_return_address(0)

/* False if none of the bytes is watched. True says only that they need a closer look. */
static inline bool
may_be_watched(const void *address, size_t size)
{
    uintptr_t start = (uintptr_t)address;
    uintptr_t last = (start + size - 1) >> DLF_GRANULE_BITS;

    /* The C library or the system will refuse a size that wraps round. */
    if (start + size <= start)
        return false;
    if (size >> DLF_GRANULE_BITS >= DLF_GRANULES)
        return true;
    for (uintptr_t granule = start >> DLF_GRANULE_BITS; granule <= last; granule++)
        if (atomic_load_explicit(&dlf_cpu_map.granules[granule % DLF_GRANULES],
                                 memory_order_relaxed))
            return true;
    return false;
}

static inline struct dlf_cpu_access
access_of(const void *address, size_t size, enum dlf_cpu_kind kind, const void *caller)
{
    return (struct dlf_cpu_access){
        .address = (uintptr_t)address, .size = size, .kind = kind, .caller = (uintptr_t)caller};
}

/* ---- rulings.c: the program is about to read or write these bytes ---- */

void see_read(const void *address, size_t size, const void *caller);
void see_write(const void *address, size_t size, const void *caller);
