/*
 * How the hooks in an instrumented binary find the fakes. Binaries outlast releases, so a change to
 * any of this needs a new number in the function's name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DLF_HOOK_GRANULE_BITS 20

struct dlf_cpu_runtime {
    /* An access needs a check only if `flags[address >> DLF_HOOK_GRANULE_BITS & mask]` is set. */
    const volatile unsigned char *flags;
    uintptr_t mask;
    /* `caller` is the address to which the hook returns. */
    void (*read)(const void *address, size_t size, const void *caller);
    void (*write)(const void *address, size_t size, const void *caller);
    /* The same for any size. These look at the flags themselves. */
    void (*read_range)(const void *address, size_t size, const void *caller);
    void (*write_range)(const void *address, size_t size, const void *caller);
};

/* The result is static. Only a process that has the fakes has this function. */
const struct dlf_cpu_runtime *dlashim_cpu_runtime_1(void);
