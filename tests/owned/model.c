/*
 * Threads create, submit, signal, drop and fail in a seeded random order, and hand objects to one
 * another. The model: a job that succeeds echoes its input, nothing is released while the DLA needs
 * it (the strict checks would say), and in the end each object has been released exactly once.
 */
#include "scene.h"

#include <stdlib.h>
#include <string.h>

#include "base/platform.h"

#define THREADS 4
#define SLOTS 6
#define STEPS 400
#define SEEDS 12

struct work {
    dlashim_job *job;
    dlashim_buffer *output;
    uint8_t expected;
};

struct actor {
    uint64_t seed;
    dlashim_device *device; /* a reference of its own, as are the next two */
    dlashim_module *module;
    dlashim_sync *gate; /* NULL in hybrid mode */
    cudaStream_t stream;
    unsigned unsignalled;
    bool may_fail_tasks;
};

static _Atomic(dlashim_task *) tasks[SLOTS];
static _Atomic(struct work *) works[SLOTS];
static atomic_int created, verified, violations;

static void
drop_work(struct work *work, bool job_first)
{
    if (!work)
        return;
    dlashim_buffer_unref(job_first ? NULL : work->output);
    dlashim_job_unref(work->job);
    dlashim_buffer_unref(job_first ? work->output : NULL);
    free(work);
}

static void
add_wait(struct actor *actor, dlashim_task *task)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;

    violations += NvSciSyncObjGenerateFence(dlashim_sync_object(actor->gate), &fence) != 0;
    actor->unsignalled++;
    violations += dlashim_task_add_wait(task, actor->gate, &fence) != cudlaSuccess;
    NvSciSyncFenceClear(&fence);
}

static void
submit(struct actor *actor, unsigned slot)
{
    dlashim_task *task = atomic_exchange(&tasks[slot], NULL);
    dlashim_buffer *input = scene_buffer(actor->device, actor->stream);
    struct work *work = calloc(1, sizeof(*work));

    work->output = scene_buffer(actor->device, actor->stream);
    work->expected = (uint8_t)test_random(&actor->seed, 100);
    created += (input != NULL) + (work->output != NULL);
    if (!task)
        violations += dlashim_task_new(actor->module, &task) != cudlaSuccess;
    dlashim_task_clear_waits(task);
    if (input && work->output && buffer_fill(input, work->expected)) {
        violations += dlashim_task_set_input(task, 0, input) ||
                      dlashim_task_set_output(task, 0, work->output);
        if (actor->gate && test_random(&actor->seed, 3) == 0)
            add_wait(actor, task);
        dlashim_task_submit(task, actor->stream, 0,
                            test_random(&actor->seed, 4) ? &work->job : NULL);
    }
    dlashim_buffer_unref(input);
    dlashim_task_unref(atomic_exchange(&tasks[test_random(&actor->seed, SLOTS)], task));
    drop_work(atomic_exchange(&works[slot], work), slot % 2);
}

static void
look(struct actor *actor, unsigned slot)
{
    struct work *work = atomic_exchange(&works[slot], NULL);

    if (work && work->job &&
        dlashim_job_wait(work->job, test_random(&actor->seed, 2) * 300) == cudlaSuccess) {
        bool right = buffer_is_filled(work->output, work->expected);

        verified += right;
        /* A failed context refuses the copy. */
        violations += !right && !(actor->may_fail_tasks && actor->stream);
    }
    drop_work(atomic_exchange(&works[test_random(&actor->seed, SLOTS)], work), slot % 2);
}

static void
signal_gate(struct actor *actor)
{
    violations += NvSciSyncObjSignal(dlashim_sync_object(actor->gate)) != 0;
    actor->unsignalled--;
}

static void
act(void *data)
{
    static const char *const calls[] = {"cudlaSubmitTask", "cudlaMemRegister",
                                        "cudlaImportExternalMemory", "NvSciBufObjDup"};
    struct actor *actor = data;

    for (int step = 0; step < STEPS; step++) {
        unsigned slot = test_random(&actor->seed, SLOTS), choice = test_random(&actor->seed, 20);

        if (choice < 7)
            submit(actor, slot);
        else if (choice < 13)
            look(actor, slot);
        else if (choice < 17 && actor->unsignalled)
            signal_gate(actor);
        else if (choice == 17)
            dlashim_task_unref(atomic_exchange(&tasks[slot], NULL));
        else if (choice == 18)
            dlashim_fake_fail(actor->may_fail_tasks && step > STEPS / 2 ? "task" : calls[slot % 4],
                              1 + slot, cudlaErrorUmd);
        else
            dlashim_device_reap(actor->device);
    }
    while (actor->unsignalled)
        signal_gate(actor);
    dlashim_device_unref(actor->device);
    dlashim_module_unref(actor->module);
    dlashim_sync_unref(actor->gate);
    /* The very last reference, which waits, goes with one of these, on whichever thread. */
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        dlashim_task_unref(atomic_exchange(&tasks[slot], NULL));
        drop_work(atomic_exchange(&works[slot], NULL), slot % 2);
    }
}

static void
run_seed(uint64_t seed)
{
    static const char *const forbidden[] = {"release-in-flight", "stale-pointer", "unknown-pointer",
                                            "dead-handle",       "leak",          "deadlock",
                                            "input-overwritten"};
    struct actor actors[THREADS];
    struct test_thread *threads[THREADS];
    struct scene scene;
    bool fails_tasks = seed % 4 == 0;
    /* CUDA's error after a failed task hides the end of every job that is left. */
    bool loses_jobs = fails_tasks && fixture_mode() == CUDLA_CUDA_DLA;

    dlashim_fake_reset();
    assert_ok(dlashim_fake_configure(seed % 3 == 0   ? "outputs=echo,complete=lazy"
                                     : seed % 3 == 1 ? "outputs=echo,latency=50us"
                                                     : "outputs=echo"));
    scene_open(&scene, fixture_mode());
    created = 2;
    verified = 0;
    for (size_t i = 0; i < THREADS; i++) {
        actors[i] = (struct actor){seed * THREADS + i, dlashim_device_ref(scene.device),
                                   dlashim_module_ref(scene.module), .may_fail_tasks = fails_tasks};
        if (scene.stream)
            assert_ok(cudaStreamCreateWithFlags(&actors[i].stream, cudaStreamNonBlocking));
        else
            actors[i].gate =
                scene_sync(scene.device, rig_new_sync_object(scene.syncs, RIG_CPU_SIGNALS));
        created += actors[i].gate != NULL;
    }
    scene_close(&scene);
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = test_thread_start(act, &actors[i]);
    for (size_t i = 0; i < THREADS; i++)
        test_thread_join(threads[i]);
    for (size_t i = 0; i < THREADS && actors[i].stream; i++)
        scene_destroy_stream(actors[i].stream);
    for (size_t i = 0; i < DLS_COUNT(forbidden); i++)
        if (dlashim_fake_messages(forbidden[i]) > (loses_jobs && !strcmp(forbidden[i], "leak")))
            fail_msg("seed %u drew %s", (unsigned)seed, forbidden[i]);
    assert_int_equal(violations, 0);
    if (loses_jobs && dlashim_fake_messages("leak")) {
        assert_true(releases < created);
        scene_clear_lost();
        fixture_forgive();
        return;
    }
    assert_int_equal(releases, created);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), 0);
    assert_int_equal(dlashim_fake_tasks_ended(0), dlashim_fake_tasks_submitted(0));
    fixture_forgive(); /* the injected faults have their messages */
}

TEST(random_orders)
{
    int total = 0;

    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        run_seed(seed);
        total += verified;
    }
    assert_true(total > SEEDS);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {FAKE_TEST_BOTH(random_orders)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
