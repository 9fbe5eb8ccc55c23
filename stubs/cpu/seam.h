/* What watching the CPU needs of the system. linux/ and windows/ each implement this. */
#pragma once

#include "core/stack.h"
#include "races/cpu_access.h"

/* ---- fault.c ---- */

struct dlf_fault {
    uintptr_t address;
    enum dlf_cpu_kind kind;
    struct dlf_stack stack;
    void *thread; /* what `claim` gave */
};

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

/* ---- process.c ---- */

/* Has `last_words` run, on a thread of its own, before a signal ends the process. */
void dlf_endings_catch(void (*last_words)(void));
/* On Linux, runs them now, for a signal handler that is about to let the process die. */
void dlf_say_last_words(void);

/* The nanoseconds for which all the process's threads have run. */
uint64_t dlf_process_time(void);
