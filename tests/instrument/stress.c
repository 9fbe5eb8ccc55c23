/* 32 handles in both modes, 16 threads that roam over them, and random faults. Meant for TSan. */
#include "fixture.h"

#include <stdatomic.h>

#include "base/platform.h"

#define HANDLES 32
#define THREADS 16
#define FRAMES 300

static struct rig rigs[HANDLES];
static atomic_flag taken[HANDLES];
static atomic_int good, refused, violations;
static atomic_bool tasks_may_fail;

/* Returns whether the frame came through. Nothing here asserts, since this is not the main thread.
 */
static bool
run_frame(struct rig *rig, uint8_t value)
{
    uint8_t result = 0;
    int status = 0;

    if (rig->hybrid)
        status = cudaMemsetAsync(rig->input->memory, value, rig->input->size, rig->stream);
    else
        memset(rig->input->memory, value, rig->input->size);
    if (status || rig_submit(rig, value % 2 ? CUDLA_SUBMIT_SKIP_LOCK_ACQUIRE : 0) != cudlaSuccess)
        return false;
    /* An injected fault is no end of the task. */
    while ((status = rig_wait(rig)) == 999)
        continue;
    if (status || cudlaGetLastError(rig->device) != cudlaSuccess) {
        violations += !tasks_may_fail;
        return false;
    }
    if (!rig->hybrid)
        result = *(uint8_t *)rig->output->memory;
    else if (cudaMemcpyAsync(&result, rig->output->memory, 1, cudaMemcpyDeviceToHost, rig->stream))
        return false;
    violations += result != value;
    return true;
}

static void
roam(void *data)
{
    static const char *const calls[] = {"cudlaSubmitTask", "cudaStreamSynchronize",
                                        "NvSciSyncFenceWait", "cudaMemcpyAsync"};
    uint64_t seed = (uintptr_t)data;

    for (int frame = 0; frame < FRAMES; frame++) {
        unsigned at = test_random(&seed, HANDLES);

        while (atomic_flag_test_and_set(&taken[at]))
            at = (at + 1) % HANDLES;
        if (frame == FRAMES * 3 / 4) {
            tasks_may_fail = true;
            dlashim_fake_fail("task", 1 + test_random(&seed, 200), cudlaErrorDlaErrDataMismatch);
        } else if (test_random(&seed, 25) == 0) {
            dlashim_fake_fail(calls[test_random(&seed, 4)], 1 + test_random(&seed, 8), 999);
        }
        *(run_frame(&rigs[at], (uint8_t)test_random(&seed, 100)) ? &good : &refused) += 1;
        atomic_flag_clear(&taken[at]);
    }
}

TEST(many_handles_and_threads_with_faults)
{
    struct stand_in loadable = usual_stand_in();
    struct test_thread *threads[THREADS];

    for (size_t i = 0; i < HANDLES; i++)
        rig_open(&rigs[i], i % 2 ? CUDLA_STANDALONE : CUDLA_CUDA_DLA, i / 16, loadable.bytes,
                 loadable.size);
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = test_thread_start(roam, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        test_thread_join(threads[i]);
    assert_int_equal(violations, 0);
    assert_int_equal(good + refused, THREADS * FRAMES);
    assert_true(good > FRAMES / 2 && refused > 0);
    assert_int_equal(dlashim_fake_messages(NULL), dlashim_fake_messages("task-failed"));
    assert_int_equal(dlashim_fake_tasks_ended(DLASHIM_FAKE_ALL_ENGINES),
                     dlashim_fake_tasks_submitted(DLASHIM_FAKE_ALL_ENGINES));
    fixture_forgive();
    for (size_t i = 0; i < HANDLES; i++)
        rig_close(&rigs[i]);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {FAKE_TEST(many_handles_and_threads_with_faults)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
