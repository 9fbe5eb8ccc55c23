/* An access by the CPU. */
#pragma once

#include "core/stack.h"

struct dlf_fault {
    uintptr_t address;
    enum dlf_fault_kind {
        DLF_FAULT_READ,
        DLF_FAULT_WRITE,
        DLF_FAULT_UNKNOWN /* some emulators do not say */
    } kind;
    struct dlf_stack stack;
    void *thread; /* what `claim` gave */
};
