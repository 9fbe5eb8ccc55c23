#include "base/platform.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BILLION UINT64_C(1000000000)

static struct timespec
to_timespec(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / BILLION), (long)(nanoseconds % BILLION)};
}

void
dls_mutex_init(dls_mutex *mutex)
{
    pthread_mutex_init(mutex, NULL);
}
void
dls_mutex_lock(dls_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}
bool
dls_mutex_trylock(dls_mutex *mutex)
{
    return pthread_mutex_trylock(mutex) == 0;
}
void
dls_mutex_unlock(dls_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void
dls_cond_init(dls_cond *cond)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(cond, &attributes);
    pthread_condattr_destroy(&attributes);
}

void
dls_cond_wait(dls_cond *cond, dls_mutex *mutex, uint64_t deadline)
{
    struct timespec until = to_timespec(deadline);

    if (deadline == DLS_NEVER)
        pthread_cond_wait(cond, mutex);
    else
        pthread_cond_timedwait(cond, mutex, &until);
}

void
dls_cond_signal(dls_cond *cond)
{
    pthread_cond_signal(cond);
}

static void *
thread_main(void *function)
{
    ((dls_function)(uintptr_t)function)();
    return NULL;
}

bool
dls_thread_start(void (*function)(void))
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    sigset_t blocked, previous;
    pthread_t thread;

    /* The program's signals should reach its own threads; a crash must still reach its handler. */
    sigfillset(&blocked);
    for (size_t i = 0; i < DLS_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = pthread_create(&thread, NULL, thread_main, (void *)(uintptr_t)function) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

uint64_t
dls_thread_id(void)
{
    return (uint64_t)syscall(SYS_gettid);
}

uint64_t
dls_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * BILLION + (uint64_t)now.tv_nsec;
}

void
dls_sleep(uint64_t nanoseconds)
{
    struct timespec left = to_timespec(nanoseconds);

    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}
