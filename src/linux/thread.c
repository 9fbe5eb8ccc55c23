/* SPDX-License-Identifier: MIT */
#include "base/platform.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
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
dls_cond_wait_cancellable(dls_cond *cond, dls_mutex *mutex, uint64_t deadline,
                          void (*undo)(void *data), void *data)
{
    pthread_cleanup_push(undo, data);
    dls_allow_cancellation(true);
    dls_cond_wait(cond, mutex, deadline);
    dls_allow_cancellation(false);
    pthread_cleanup_pop(0);
}

bool
dls_allow_cancellation(bool allowed)
{
    int before;

    pthread_setcancelstate(allowed ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE, &before);
    return before == PTHREAD_CANCEL_ENABLE;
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

static bool
start_thread(void (*function)(void), pthread_t *thread)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    sigset_t blocked, previous;

    /* The program's signals should reach its own threads; a crash must still reach its handler. */
    sigfillset(&blocked);
    for (size_t i = 0; i < DLS_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = pthread_create(thread, NULL, thread_main, (void *)(uintptr_t)function) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

bool
dls_thread_start(void (*function)(void))
{
    pthread_t thread;

    return start_thread(function, &thread) && pthread_detach(thread) == 0;
}

bool
dls_thread_start_joinable(void (*function)(void))
{
    struct sched_param priority;
    pthread_t thread;
    int policy;

    if (!start_thread(function, &thread))
        return false;
    /* Under the usual policy, a thread that is woken takes the processor from its waker. */
    if (pthread_getschedparam(pthread_self(), &policy, &priority) == 0 && policy == SCHED_OTHER)
        pthread_setschedparam(thread, SCHED_BATCH, &priority);
    return true;
}

dls_thread
dls_thread_self(void)
{
    return pthread_self();
}

void
dls_thread_join(dls_thread thread)
{
    pthread_join(thread, NULL);
}

void
dls_thread_detach(dls_thread thread)
{
    pthread_detach(thread);
}

static pthread_key_t buffer_key;
static bool has_buffer_key;

static void
create_buffer_key(void)
{
    has_buffer_key = pthread_key_create(&buffer_key, free) == 0;
}

/* A thread-local array would use up the little static storage that dlopen has to give. */
char *
dls_thread_buffer(size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_buffer_key);
    if (!has_buffer_key)
        return NULL;

    char *buffer = pthread_getspecific(buffer_key);

    if (buffer)
        return buffer;
    buffer = calloc(1, size);
    if (buffer && pthread_setspecific(buffer_key, buffer) != 0) {
        free(buffer);
        return NULL;
    }
    return buffer;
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
