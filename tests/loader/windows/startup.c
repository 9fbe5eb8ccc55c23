/*
 * The start of a DLL with Microsoft's ABI. That is the job of Microsoft's static C runtime, which
 * Wine does not have. So this does the part that the shim needs: thread-local storage,
 * constructors, and atexit() for the DLL's own unloading. scripts/test-windows links it in.
 */
#define WIN32_LEAN_AND_MEAN
#include <stddef.h>
#include <windows.h>

typedef void (*handler)(void);

/* The linker sorts the sections of a group by what follows the dollar sign. */
__attribute__((section(".CRT$XCA"), used)) static const handler before_constructors;
__attribute__((section(".CRT$XCZ"), used)) static const handler after_constructors;
__attribute__((section(".tls"))) char _tls_start;
__attribute__((section(".tls$ZZZ"))) char _tls_end;

ULONG _tls_index;
const struct {
    const char *start, *end;
    ULONG *index;
    const void *callbacks;
    DWORD zeros, flags;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, NULL, 0, 0};
int _fltused;

static handler at_unload[8];
static size_t unload_count;

int atexit(handler function);

int
atexit(handler function)
{
    if (unload_count == ARRAYSIZE(at_unload))
        return -1;
    at_unload[unload_count++] = function;
    return 0;
}

BOOL WINAPI start_library(HINSTANCE library, DWORD reason, void *reserved);

BOOL WINAPI
start_library(HINSTANCE library, DWORD reason, void *reserved)
{
    const handler *volatile next = &before_constructors;

    (void)library, (void)reserved;
    for (; reason == DLL_PROCESS_ATTACH && next != &after_constructors; next++)
        if (*next)
            (*next)();
    while (reason == DLL_PROCESS_DETACH && unload_count)
        at_unload[--unload_count]();
    return TRUE;
}
