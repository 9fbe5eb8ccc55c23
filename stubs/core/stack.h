/* What source lines need of the system. linux/ and windows/ each implement this. */
#pragma once

#include <string.h>

#include "base/platform.h"

/* ---- stack.c ---- */

/* Unoptimised, a call of Thrust's lies some 50 frames beneath the program's own line. */
#define DLF_STACK_DEPTH 256

/* Each address is just past an instruction, as a return address is. The innermost is first. */
struct dlf_stack {
    size_t depth;
    void *addresses[DLF_STACK_DEPTH];
};

void dlf_stack_capture(struct dlf_stack *stack);
/* In site.c. If a script has named this thread's caller, gives that and returns true. */
bool dlf_stack_of_script(struct dlf_stack *stack);

/* Drops the frames that lie inside the one at `address`. Returns whether there is such a frame. */
static inline bool
dlf_stack_cut(struct dlf_stack *stack, uintptr_t address)
{
    for (size_t i = 0; i < stack->depth; i++) {
        if ((uintptr_t)stack->addresses[i] == address) {
            stack->depth -= i;
            memmove(stack->addresses, stack->addresses + i, stack->depth * sizeof(void *));
            return true;
        }
    }
    return false;
}

/* Drops the frames of a fault's handler, which are those inside the faulting `instruction`. */
static inline void
dlf_stack_start_at(struct dlf_stack *stack, uintptr_t instruction)
{
    if (dlf_stack_cut(stack, instruction))
        stack->addresses[0] = (void *)(instruction + 1);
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
