/* SPDX-License-Identifier: MIT */
#include "wide.h"

#define MILLION UINT64_C(1000000)
#define BILLION UINT64_C(1000000000)

_Static_assert(sizeof(dls_mutex) == sizeof(SRWLOCK), "dls_mutex is an SRWLOCK");
_Static_assert(sizeof(dls_cond) == sizeof(CONDITION_VARIABLE), "dls_cond is a condition variable");

typedef BOOLEAN(NTAPI *shutdown_query)(void);

static shutdown_query is_shutting_down;

/* It is looked up, so that those who build the shim in need not link another library. */
static __attribute__((constructor)) void
find_shutdown_query(void)
{
    HMODULE system = GetModuleHandleW(L"ntdll.dll");

    is_shutting_down =
        (shutdown_query)(dls_function)GetProcAddress(system, "RtlDllShutdownInProgress");
}

/*
 * Windows kills the other threads before it runs a DLL's destructors. There is then no one to wake,
 * and under Wine a try would spin for ever if one of them died while it was waking another.
 */
static bool
is_last_thread(void)
{
    return is_shutting_down && is_shutting_down();
}

static DWORD
to_milliseconds(uint64_t nanoseconds)
{
    uint64_t milliseconds = nanoseconds / MILLION + (nanoseconds % MILLION != 0);

    return milliseconds < INFINITE ? (DWORD)milliseconds : INFINITE - 1;
}

void
dls_mutex_init(dls_mutex *mutex)
{
    InitializeSRWLock((SRWLOCK *)mutex);
}
void
dls_mutex_lock(dls_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}
bool
dls_mutex_trylock(dls_mutex *mutex)
{
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}
void
dls_mutex_unlock(dls_mutex *mutex)
{
    if (is_last_thread())
        dls_mutex_init(mutex);
    else
        ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}
void
dls_cond_init(dls_cond *cond)
{
    InitializeConditionVariable((CONDITION_VARIABLE *)cond);
}

void
dls_cond_wait(dls_cond *cond, dls_mutex *mutex, uint64_t deadline)
{
    uint64_t now = dls_now();
    DWORD timeout =
        deadline == DLS_NEVER ? INFINITE : to_milliseconds(deadline > now ? deadline - now : 0);

    SleepConditionVariableSRW((CONDITION_VARIABLE *)cond, (SRWLOCK *)mutex, timeout, 0);
}

/* Windows cancels no threads. */
void
dls_cond_wait_cancellable(dls_cond *cond, dls_mutex *mutex, uint64_t deadline,
                          void (*undo)(void *data), void *data)
{
    (void)undo, (void)data;
    dls_cond_wait(cond, mutex, deadline);
}

bool
dls_allow_cancellation(bool allowed)
{
    (void)allowed;
    return false;
}

void
dls_cond_signal(dls_cond *cond)
{
    if (!is_last_thread())
        WakeConditionVariable((CONDITION_VARIABLE *)cond);
}

static DWORD WINAPI
thread_main(void *function)
{
    ((dls_function)(uintptr_t)function)();
    return 0;
}

bool
dls_thread_start(void (*function)(void))
{
    HANDLE thread = CreateThread(NULL, 0, thread_main, (void *)(uintptr_t)function, 0, NULL);

    return thread && CloseHandle(thread);
}

/* Any thread can be waited for by its ID. */
bool
dls_thread_start_joinable(void (*function)(void))
{
    return dls_thread_start(function);
}

dls_thread
dls_thread_self(void)
{
    return GetCurrentThreadId();
}

void
dls_thread_join(dls_thread thread)
{
    HANDLE handle = OpenThread(SYNCHRONIZE, FALSE, thread);

    if (handle) {
        WaitForSingleObject(handle, INFINITE);
        CloseHandle(handle);
    }
}

void
dls_thread_detach(dls_thread thread)
{
    (void)thread; /* Its handle was closed when it started. */
}

char *
dls_thread_buffer(size_t size)
{
    static _Thread_local char buffer[DLS_PATH_MAX];

    return size <= sizeof(buffer) ? buffer : NULL;
}

uint64_t
dls_thread_id(void)
{
    return GetCurrentThreadId();
}

uint64_t
dls_now(void)
{
    LARGE_INTEGER count, frequency;

    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart, rate = (uint64_t)frequency.QuadPart;
    return ticks / rate * BILLION + ticks % rate * BILLION / rate;
}

void
dls_sleep(uint64_t nanoseconds)
{
    Sleep(to_milliseconds(nanoseconds));
}
