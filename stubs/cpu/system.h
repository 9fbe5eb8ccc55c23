/* What watching the CPU needs of the system. linux/ and windows/ each implement this. */
#pragma once

#include "races/cpu_access.h"

/* ---- fault.c ---- */

struct dlf_fault_handler {
    /* Runs in the thread that faulted. Gives NULL for an address that is none of ours. */
    void *(*claim)(uintptr_t address);
    /* Returns whether the access can be done again. The faulting thread waits for the answer. */
    bool (*judge)(const struct dlf_fault *fault);
    /* Follows judge() on its thread. It may need a lock that the faulting thread holds. */
    void (*deliver)(void);
};

/* Puts `handler` ahead of the program's own, which gets every other fault. Cheap to repeat. */
void dlf_faults_catch(const struct dlf_fault_handler *handler);
