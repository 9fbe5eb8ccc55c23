/* The calls that block signals, start threads, sleep, or end the process. */
#include "wrappers.h"

#include <signal.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)
/* No delay lasts this long, and the nanoseconds of much more would not fit. */
#define LONGEST_SLEEP_SECONDS 3600

/* ---- Signals. Linux ends the process in silence if a thread that blocks SIGSEGV has a fault. ----
 */

#define MASK(name)                                                                                 \
    WRAPPER(int, name, (int how, const sigset_t *signals, sigset_t *previous))                     \
    {                                                                                              \
        if (!signals || how == SIG_UNBLOCK)                                                        \
            return NEXT(name)(how, signals, previous);                                             \
                                                                                                   \
        sigset_t others = *signals;                                                                \
                                                                                                   \
        sigdelset(&others, SIGSEGV);                                                               \
        return NEXT(name)(how, &others, previous);                                                 \
    }

MASK(pthread_sigmask)
MASK(sigprocmask)

/* ---- Threads ---- */

WRAPPER(int, pthread_create,
        (void *thread, const void *attributes, void *(*run)(void *), void *data))
{
    dlf_cpu_starts_thread();
    return NEXT(pthread_create)(thread, attributes, run, data);
}

WRAPPER(int, thrd_create, (void *thread, int (*run)(void *), void *data))
{
    dlf_cpu_starts_thread();
    return NEXT(thrd_create)(thread, run, data);
}

/* `now` is NULL if `time` is a duration. */
static void
tell_of_sleep(const struct timespec *time, const struct timespec *now)
{
    struct timespec left = time ? *time : (struct timespec){0};

    if (now) {
        left.tv_sec -= now->tv_sec;
        left.tv_nsec -= now->tv_nsec;
    }
    if (left.tv_sec < 0 || left.tv_sec > LONGEST_SLEEP_SECONDS)
        return;

    int64_t nanoseconds = left.tv_sec * (int64_t)SECOND + left.tv_nsec;

    if (nanoseconds > 0)
        dlf_cpu_sleeps((uint64_t)nanoseconds);
}

WRAPPER(int, usleep, (useconds_t microseconds))
{
    dlf_cpu_sleeps(microseconds * UINT64_C(1000));
    return NEXT(usleep)(microseconds);
}

WRAPPER(int, nanosleep, (const struct timespec *time, struct timespec *left))
{
    tell_of_sleep(time, NULL);
    return NEXT(nanosleep)(time, left);
}

WRAPPER(int, clock_nanosleep,
        (clockid_t clock, int flags, const struct timespec *time, struct timespec *left))
{
    struct timespec now;

    if (!(flags & TIMER_ABSTIME))
        tell_of_sleep(time, NULL);
    else if (clock_gettime(clock, &now) == 0)
        tell_of_sleep(time, &now);
    return NEXT(clock_nanosleep)(clock, flags, time, left);
}

/* ---- Ends that run no exit handler ---- */

#define EXIT(name)                                                                                 \
    WRAPPER(void, name, (int status))                                                              \
    {                                                                                              \
        dlf_cpu_process_ends();                                                                    \
        NEXT(name)(status);                                                                        \
    }

EXIT(_exit)
EXIT(_Exit)
EXIT(quick_exit)

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` is a list that has its own. */
#define EXEC(name, parameters, arguments)                                                          \
    WRAPPER(int, name, parameters)                                                                 \
    {                                                                                              \
        dlf_cpu_process_ends();                                                                    \
        return NEXT(name) arguments;                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

EXEC(execv, (const char *path, char *const *words), (path, words))
EXEC(execvp, (const char *name, char *const *words), (name, words))
EXEC(execve, (const char *path, char *const *words, char *const *variables),
     (path, words, variables))
EXEC(execvpe, (const char *name, char *const *words, char *const *variables),
     (name, words, variables))
EXEC(fexecve, (int file, char *const *words, char *const *variables), (file, words, variables))

typedef int (*exec_fn)(const char *path, char *const *words, char *const *variables);

/* A list of arguments cannot be passed on, so it becomes an array. The child of a vfork() has no
 * heap. */
static int
exec_list(exec_fn exec, const char *path, char *first, va_list rest, bool has_variables)
{
    size_t count = 1;
    va_list counted;

    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);

    char **words = __builtin_alloca(count * sizeof(*words));

    words[0] = first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, has_variables ? va_arg(rest, char *const *) : environ);
}

#define EXEC_LIST(name, exec, has_variables)                                                       \
    DLS_EXPORT int wrap_##name(const char *path, char *first, ...) __asm__(#name);                 \
    int wrap_##name(const char *path, char *first, ...)                                            \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, first);                                                                     \
                                                                                                   \
        int result = exec_list(exec, path, first, rest, has_variables);                            \
                                                                                                   \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, wrap_execve, false)
EXEC_LIST(execle, wrap_execve, true)
EXEC_LIST(execlp, wrap_execvpe, false)

static __attribute__((constructor)) void
start(void)
{
    sigset_t fault;

    /* A library that is opened later stands behind the C library, and its wrappers are never
     * called. */
    if ((uintptr_t)dlsym(RTLD_DEFAULT, "execlp") != (uintptr_t)wrap_execlp)
        return;
    dlf_cpu_is_wrapped();
    /* The process may have inherited a mask. */
    sigemptyset(&fault);
    sigaddset(&fault, SIGSEGV);
    NEXT(pthread_sigmask)(SIG_UNBLOCK, &fault, NULL);
}
