#include "core/stack.h"

#include <windows.h>

void
dlf_stack_capture(struct dlf_stack *stack)
{
    if (!dlf_stack_of_script(stack))
        stack->depth = RtlCaptureStackBackTrace(0, DLF_STACK_DEPTH, stack->addresses, NULL);
}

bool
dlf_module_at(const void *address, char path[DLS_PATH_MAX], uintptr_t *offset)
{
    void *module = NULL;

    if (!RtlPcToFileHeader((void *)address, &module))
        return false;
    *offset = (uintptr_t)address - (uintptr_t)module;
    return dls_library_path(module, path);
}
