/*
 * The functions that a compiler calls under -fsanitize=thread, in place of ThreadSanitizer's own.
 *
 * `dlashim build` adds them to each program and library that it links, as hidden symbols. They use
 * no other library, so such a binary starts anywhere, and without the fakes they do nothing.
 */
#pragma once

#include "runtime.h"

/* Starts the definition of a hook. The compiler declares these only for its own use. */
#define HOOK(result, name, parameters)                                                             \
    result name parameters;                                                                        \
    result name parameters

#define CALLER __builtin_return_address(0)

/* This binary's copy. Its name must clash with none of the program's. */
extern __attribute__((visibility("hidden"))) struct dlf_cpu_runtime dlashim_hooks_runtime;

static inline bool
is_flagged(const volatile void *address)
{
    uintptr_t granule = (uintptr_t)address >> DLF_HOOK_GRANULE_BITS;

    return __builtin_expect(dlashim_hooks_runtime.flags[granule & dlashim_hooks_runtime.mask], 0);
}

static inline void
see_read(const volatile void *address, size_t size, const void *caller)
{
    if (is_flagged(address))
        dlashim_hooks_runtime.read((const void *)address, size, caller);
}

static inline void
see_write(const volatile void *address, size_t size, const void *caller)
{
    if (is_flagged(address))
        dlashim_hooks_runtime.write((const void *)address, size, caller);
}
