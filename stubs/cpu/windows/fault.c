/*
 * A vectored handler sees an exception before any handler of the program's frames, and declines
 * those that are not ours. It runs on the faulting thread's own stack.
 */
#include "cpu/seam.h"

#include <windows.h>

static const struct dlf_fault_handler *handler;

static LONG CALLBACK
on_exception(EXCEPTION_POINTERS *pointers)
{
    const EXCEPTION_RECORD *exception = pointers->ExceptionRecord;

    if (exception->ExceptionCode != EXCEPTION_ACCESS_VIOLATION ||
        exception->ExceptionInformation[0] == EXCEPTION_EXECUTE_FAULT)
        return EXCEPTION_CONTINUE_SEARCH;

    DWORD error = GetLastError();
    struct dlf_fault fault = {.address = exception->ExceptionInformation[1]};
    bool may_repeat = false;

    fault.thread = handler->claim(fault.address);
    if (fault.thread) {
        if (exception->ExceptionInformation[0] == EXCEPTION_WRITE_FAULT)
            fault.kind = DLF_CPU_WRITES;
        dlf_stack_capture(&fault.stack);
        dlf_stack_start_at(&fault.stack, (uintptr_t)exception->ExceptionAddress);
        may_repeat = handler->judge(&fault);
        handler->deliver();
    }
    SetLastError(error);
    return may_repeat ? EXCEPTION_CONTINUE_EXECUTION : EXCEPTION_CONTINUE_SEARCH;
}

void
dlf_faults_catch(const struct dlf_fault_handler *wanted)
{
    if (handler)
        return;
    handler = wanted;
    AddVectoredExceptionHandler(1, on_exception);
}
