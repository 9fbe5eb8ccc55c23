/*
 * The signals that end a process.
 *
 * Some findings need a last look, which the exit handlers take. So each of these signals that the
 * program leaves at its default gets a handler, which takes that look and then lets the signal do
 * what it would have done.
 */
#include "cpu/seam.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

/* The dying thread may hold a lock that the look needs. */
#define PATIENCE_SECONDS 2

/* The C library's own sigaction(), for the reason that fault.c gives. */
int __sigaction(int signal, const struct sigaction *action, struct sigaction *previous);

static void (*say)(void);

static void *
speak(void *unused)
{
    say();
    return unused;
}

static void
restore_default(int signal)
{
    const struct sigaction by_default = {.sa_handler = SIG_DFL};

    __sigaction(signal, &by_default, NULL);
}

/* Starting a thread hangs if the signal came in the middle of malloc(). The process must still end.
 */
static void
set_last_alarm(void)
{
    sigset_t alarm_only;

    restore_default(SIGALRM);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
    alarm(2 * PATIENCE_SECONDS);
}

void
dlf_say_last_words(void)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    struct timespec deadline;
    pthread_t speaker;

    if (!say || atomic_flag_test_and_set(&has_begun))
        return;
    set_last_alarm();
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    dlf_thread()->pauses++; /* The new thread is not the program's. */
    if (pthread_create(&speaker, NULL, speak, NULL) == 0)
        pthread_timedjoin_np(speaker, NULL, &deadline);
    alarm(0);
}

static void
on_fatal_signal(int signal)
{
    struct sigaction current;

    /* A later handler of the program's may call the one that it displaced, but never the default.
     */
    __sigaction(signal, NULL, &current);
    if (current.sa_handler != on_fatal_signal)
        return;
    dlf_say_last_words();
    restore_default(signal);
    raise(signal);
}

void
dlf_endings_catch(void (*last_words)(void))
{
    static const int signals[] = {SIGABRT, SIGALRM, SIGBUS,  SIGFPE,  SIGHUP,
                                  SIGILL,  SIGINT,  SIGPIPE, SIGQUIT, SIGTERM};
    const struct sigaction ours = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};

    if (say)
        return;
    say = last_words;
    for (size_t i = 0; i < DLS_COUNT(signals); i++) {
        struct sigaction current;

        __sigaction(signals[i], NULL, &current);
        if (current.sa_handler == SIG_DFL)
            __sigaction(signals[i], &ours, NULL);
    }
}

uint64_t
dlf_process_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
