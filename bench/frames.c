/* Frames on the fake: their cost, memory over many, and CPU when idle. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "figure.h"
#include "fixture.h"

#define ROUNDS 101
#define PER_ROUND 300

static struct rig rig;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
static int turn;

static void
await_turn(int mine)
{
    pthread_mutex_lock(&lock);
    while (turn != mine)
        pthread_cond_wait(&changed[mine], &lock);
    pthread_mutex_unlock(&lock);
}

/* Signalling after unlocking is the quicker way, and so the harder baseline. */
static void
give_turn(int theirs)
{
    pthread_mutex_lock(&lock);
    turn = theirs;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&changed[theirs]);
}

static void
answer(void)
{
    for (;;) {
        await_turn(1);
        give_turn(0);
    }
}

static void
bare_round_trip(void)
{
    give_turn(1);
    await_turn(0);
}

static void
frame(void)
{
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
}

/* The frame's stream and event are made for it alone. */
static void
frame_on_a_new_stream(void)
{
    cudaStream_t stream;
    cudaEvent_t event;

    assert_ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    assert_ok(cudaEventCreate(&event));
    assert_ok(cudlaSubmitTask(rig.device, &rig.task, 1, stream, 0));
    assert_ok(cudaEventRecord(event, stream));
    assert_ok(cudaEventSynchronize(event));
    assert_ok(cudaEventDestroy(event));
    assert_ok(cudaStreamDestroy(stream));
}

static void
open_rig(cudlaMode mode, const char *races)
{
    assert_ok(dlashim_fake_set("races", races));
    rig_open_usual(&rig, mode);
    rig_fill(rig.input, 1);
}

static double
microseconds_each(void (*work)(void), long count)
{
    uint64_t start = dls_now();

    for (long i = 0; i < count; i++)
        work();
    return (double)(dls_now() - start) / 1e3 / (double)count;
}

static void
time_round_trips(void)
{
    double ours[ROUNDS], bare[ROUNDS];

    open_rig(CUDLA_STANDALONE, "off");
    assert_true(dls_thread_start(answer));
    for (int i = 0; i < ROUNDS; i++) {
        ours[i] = microseconds_each(frame, PER_ROUND);
        bare[i] = microseconds_each(bare_round_trip, PER_ROUND);
    }
    qsort(ours, ROUNDS, sizeof(double), ascending);
    qsort(bare, ROUNDS, sizeof(double), ascending);
    printf("standalone frame with races=off, against a condition variable\t%f\t%f\tus\t1.5\n",
           ours[ROUNDS / 2], bare[ROUNDS / 2]);
    rig_close(&rig);
}

/* These have no target. */
static void
time_checks(cudlaMode mode, const char *name)
{
    static const char *const levels[] = {"off", "streams", "on"};
    double times[ROUNDS];

    printf("an empty %s frame, in us:", name);
    for (size_t level = 0; level < DLS_COUNT(levels); level++) {
        open_rig(mode, levels[level]);
        for (int i = 0; i < ROUNDS; i++)
            times[i] = microseconds_each(frame, PER_ROUND);
        qsort(times, ROUNDS, sizeof(double), ascending);
        printf("%s %.1f with races=%s", level ? "," : "", times[ROUNDS / 2], levels[level]);
        rig_close(&rig);
    }
    printf("\n");
}

static double
resident_kib(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[128] = "", *rest;
    bool was_read = file && fgets(line, sizeof(line), file);

    if (file)
        fclose(file);
    assert_true(was_read);
    strtol(line, &rest, 10);
    return (double)(strtol(rest, NULL, 10) * sysconf(_SC_PAGESIZE)) / 1024;
}

static void
soak(cudlaMode mode, void (*work)(void), const char *name)
{
    open_rig(mode, "on");
    microseconds_each(work, 1000);
    resident_kib(); /* its own first run touches pages */

    double before = resident_kib();

    microseconds_each(work, 100000);

    double midway = resident_kib();

    microseconds_each(work, 900000);

    double after = resident_kib();

    printf("memory after 100,000 %s, against before\t%f\t%f\tKiB\t1.05\n", name, midway, before);
    printf("memory after 1,000,000 %s, against before\t%f\t%f\tKiB\t1.05\n", name, after, before);
    rig_close(&rig);
}

static void
idle(void)
{
    open_rig(CUDLA_CUDA_DLA, "on");
    frame();
    dls_sleep(50000000);

    clock_t start = clock();

    dls_sleep(1000000000);
    printf("CPU time of an idle fake, against the time passed\t%f\t1000\tms\t0.001\n",
           (double)(clock() - start) * 1e3 / CLOCKS_PER_SEC);
    rig_close(&rig);
}

int
main(int argc, char **argv)
{
    time_round_trips();
    time_checks(CUDLA_STANDALONE, "standalone");
    time_checks(CUDLA_CUDA_DLA, "hybrid");
    if (argc > 1 && strcmp(argv[1], "--no-soak") == 0)
        return 0;
    soak(CUDLA_STANDALONE, frame, "standalone frames");
    soak(CUDLA_CUDA_DLA, frame, "hybrid frames");
    soak(CUDLA_CUDA_DLA, frame_on_a_new_stream, "frames on new streams");
    idle();
    return 0;
}
