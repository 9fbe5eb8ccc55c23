/* What the race checks need of the system. linux/ and windows/ each implement this. */
#pragma once

#include <string.h>

#include "base/platform.h"

/* ---- memory.c ---- */

/* One piece of memory at two addresses. */
struct dlf_views {
    uint8_t *outer; /* the program's, which starts out closed */
    uint8_t *inner; /* the fakes', which is always open */
    size_t size;
    int copy; /* a descriptor, during a fork */
};

/* From the least protection to the most. */
enum dlf_protection {
    DLF_OPEN,
    DLF_READ_ONLY,
    DLF_CLOSED
};

size_t dlf_page_size(void);
/* Why the CPU's accesses cannot be watched in this process, or NULL if they can. */
const char *dlf_why_unwatchable(void);
/* Maps `views->size` zeros, for good. */
bool dlf_views_map(struct dlf_views *views);
/* These three take whole pages. */
bool dlf_pages_protect(uint8_t *outer, size_t size, enum dlf_protection protection);
void dlf_pages_erase(uint8_t *inner, size_t size);
/* Clears the flag of each page that the program is known never to have touched. */
void dlf_pages_find_untouched(const uint8_t *outer, size_t count, bool *touched);

/*
 * Both views are of shared memory, which a forked child would share too. So the parent copies the
 * memory before the fork, and afterwards the child moves its views, closed, on to the copy.
 */
void dlf_views_before_fork(struct dlf_views *views);
void dlf_views_in_parent(struct dlf_views *views);
/* Returns false if there was no memory for the copy. The views are then of zeros. */
bool dlf_views_in_child(struct dlf_views *views);

/* ---- stack.c ---- */

#define DLF_STACK_DEPTH 32

/* Each address is just past an instruction, as a return address is. The innermost is first. */
struct dlf_stack {
    size_t depth;
    void *addresses[DLF_STACK_DEPTH];
};

void dlf_stack_capture(struct dlf_stack *stack);
/* In site.c. If a script has named this thread's caller, gives that and returns true. */
bool dlf_stack_of_script(struct dlf_stack *stack);

/* Drops the frames of a fault's handler, which are those inside the faulting `instruction`. */
static inline void
dlf_stack_start_at(struct dlf_stack *stack, uintptr_t instruction)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if ((uintptr_t)stack->addresses[i] == instruction) {
            stack->depth -= i;
            memmove(stack->addresses, stack->addresses + i, stack->depth * sizeof(void *));
            stack->addresses[0] = (void *)(instruction + 1);
            return;
        }
    }
}

/* Finds the program or library that holds `address`, and the address as that file gives it. */
bool dlf_module_at(const void *address, char path[DLS_PATH_MAX], uintptr_t *offset);

/* ---- lines.c ---- */

/* `file` is NULL if the module has no lines, and `function` if it has no names. Borrowed. */
typedef void (*dlf_line_fn)(void *data, size_t index, const char *function, const char *file,
                            unsigned long line);

/* Visits the source line of each offset, and then those of the calls that it was inlined into. */
void dlf_find_lines(const char *path, const uintptr_t *offsets, size_t count, dlf_line_fn visit,
                    void *data);

/* ---- fault.c ---- */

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
