/* Threads that rely on one another's timing. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "program.h"

static sem_t done;
static atomic_bool may_end;

static pthread_t
start(void *(*run)(void *unused))
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, run, NULL));
    return thread;
}

static void
nap(void)
{
    usleep(30000);
}

static void
sleep_long(void)
{
    CHECK(nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL));
}

static void
compute(void)
{
    struct timespec time = {0};

    while (time.tv_sec == 0 && time.tv_nsec < 200000000)
        CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
}

/* With the bug, the thread only passes the time. */
static void
await_other_thread(void (*pass_time)(void))
{
    if (has_bug)
        pass_time();
    else
        CHECK(sem_wait(&done));
}

static void *
infer(void *unused)
{
    download(pinned, SIZE);
    wait_for_stream();
    CHECK(sem_post(&done));
    return unused;
}

static void
consume(void (*pass_time)(void))
{
    pthread_t worker = start(infer);

    await_other_thread(pass_time);
    peek(pinned);
    CHECK(pthread_join(worker, NULL));
}

static void
consumer_naps(void)
{
    consume(nap);
}

static void
consumer_sleeps(void)
{
    consume(sleep_long);
}

static void
consumer_computes(void)
{
    consume(compute);
}

static void *
poll_stream(void *unused)
{
    for (; !may_end; usleep(500))
        cudaStreamQuery(stream);
    return unused;
}

static void
third_thread_polls(void)
{
    pthread_t poller = start(poll_stream);

    consume(nap);
    may_end = true;
    CHECK(pthread_join(poller, NULL));
}

static void *
fill(void *unused)
{
    *(volatile unsigned char *)pinned = 1;
    CHECK(sem_post(&done));
    return unused;
}

/* The work has come and gone before the delayed write is made, so only a trap can tell. */
static void
submitter_naps(void)
{
    pthread_t filler = start(fill);

    await_other_thread(nap);
    upload(pinned, SIZE);
    wait_for_stream();
    CHECK(pthread_join(filler, NULL));
}

static void
post(void *unused)
{
    (void)unused;
    CHECK(sem_post(&done));
}

static void
host_function(void)
{
    download(pinned, SIZE);
    CHECK(cudaLaunchHostFunc(stream, post, NULL));
    await_other_thread(nap);
    peek(pinned);
    wait_for_stream();
}

/* It is right either way, and fails if it is made to wait. */
static void
watchdog(void)
{
    struct timespec began, end;

    CHECK(clock_gettime(CLOCK_MONOTONIC, &began));
    CHECK(pthread_join(start(infer), NULL));
    CHECK(clock_gettime(CLOCK_MONOTONIC, &end));
    if ((end.tv_sec - began.tv_sec) * 1000 + (end.tv_nsec - began.tv_nsec) / 1000000 > 20)
        abort();
}

/* It is right either way. */
static void
one_thread(void)
{
    infer(NULL);
    peek(pinned);
}

int
main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"consumer_naps", consumer_naps},
        {"consumer_sleeps", consumer_sleeps},
        {"consumer_computes", consumer_computes},
        {"third_thread_polls", third_thread_polls},
        {"submitter_naps", submitter_naps},
        {"host_function", host_function},
        {"watchdog", watchdog},
        {"one_thread", one_thread},
        {NULL, NULL},
    };

    CHECK(sem_init(&done, 0, 0));
    return play(scenes, argc, argv);
}
