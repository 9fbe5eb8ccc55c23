/* What a test can say that it expects, and rules of the engines that tests lean on. */
#include <stdatomic.h>

#include <dlashim/task.h>

#include "base/platform.h"
#include "fixture.h"

static struct rig rig, other;

TEST(only_a_known_message_can_be_allowed)
{
    assert_ok(dlashim_fake_allow("Release-In-Flight"));
    assert_refused(dlashim_fake_allow("leaks"), cudlaErrorInvalidParam, "bad-argument");
    assert_refused(dlashim_fake_allow(NULL), cudlaErrorInvalidParam, "bad-argument");
}

TEST(a_test_can_wait_for_the_tasks_that_it_lets_through)
{
    rig_open_usual(&rig, fixture_mode());
    assert_ok(dlashim_fake_configure("hold=0,latency=2ms"));
    for (int i = 0; i < 3; i++)
        assert_ok(rig_submit(&rig, 0));
    assert_int_equal(dlashim_fake_wait_ended(0, 1, 5000), DLASHIM_PENDING);
    assert_ok(dlashim_fake_step(0, 2));
    assert_ok(dlashim_fake_wait_ended(0, 2, DLASHIM_FOREVER));
    assert_int_equal(dlashim_fake_tasks_ended(0), 2);
    assert_int_equal(dlashim_fake_wait_ended(1, 1, 0), DLASHIM_PENDING);
    assert_refused(dlashim_fake_wait_ended(2, 1, 0), cudlaErrorInvalidParam, "bad-argument");
    assert_ok(dlashim_fake_release(0));
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

TEST(that_wait_lets_just_enough_lazy_tasks_end)
{
    rig_open_usual(&rig, fixture_mode());
    assert_ok(dlashim_fake_configure("complete=lazy"));
    for (int i = 0; i < 3; i++)
        assert_ok(rig_submit(&rig, 0));
    assert_ok(dlashim_fake_wait_ended(DLASHIM_FAKE_ALL_ENGINES, 2, DLASHIM_FOREVER));
    assert_int_equal(dlashim_fake_tasks_ended(0), 2);
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

/* Leaves a held task and, in standalone mode, one behind a fence that will never come. */
static void
leave_a_mess(void)
{
    rig_open_usual(&rig, fixture_mode());
    assert_ok(dlashim_fake_hold(0));
    assert_ok(rig_submit(&rig, 0));
    if (rig.hybrid)
        return;

    struct rig_sync *gate = rig_add_sync(&rig, RIG_CPU_SIGNALS);
    CudlaFence fence = {&gate->fence, CUDLA_NVSCISYNC_FENCE};

    assert_ok(NvSciSyncObjGenerateFence(gate->object, &gate->fence));
    rig.task.waitEvents = &(cudlaWaitEvents){&fence, 1};
    assert_ok(rig_submit(&rig, 0));
    rig.task.waitEvents = NULL;
}

TEST(tests_that_leave_a_mess_do_not_break_later_ones)
{
    for (int test = 0; test < 40; test++) {
        leave_a_mess();
        dlashim_fake_destroy_all();
        assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), 0);
        assert_int_equal(dlashim_fake_messages(NULL) + dlashim_fake_messages("leak"), 0);
        dlashim_fake_reset();
    }
    assert_refused(cudlaGetLastError(rig.device), cudlaErrorInvalidDevice, "dead-handle");
    assert_ok(dlashim_fake_configure("outputs=echo"));
    rig_open_usual(&rig, fixture_mode());
    rig_fill(rig.input, 5);
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    assert_true(rig_is_filled(rig.output, 5));
    rig_close(&rig);
}

TEST(owned_objects_can_still_be_dropped_afterwards)
{
    /* They are static because they are never freed, which a leak checker would report. */
    static dlashim_device *devices[2];
    static dlashim_buffer *buffers[2];
    dlashim_device **device = &devices[fixture_mode()];
    dlashim_buffer **buffer = &buffers[fixture_mode()];

    assert_ok(dlashim_device_new(0, fixture_mode(), device));
    assert_ok(dlashim_buffer_new(*device, 64, 0, buffer));
    dlashim_fake_destroy_all();
    assert_refused(dlashim_buffer_write(*buffer, "x", 1), cudlaErrorInvalidDevice, "dead-handle");
    dlashim_buffer_unref(*buffer);
    dlashim_device_unref(*device);
}

static void
run_task(struct rig *on, uint32_t flags)
{
    assert_ok(rig_submit(on, flags));
    assert_ok(rig_wait(on));
}

TEST(with_errors_last_a_later_task_wipes_out_an_error)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_ok(dlashim_fake_configure("errors=last,fail=task@1:DlaErrNoMem"));
    run_task(&rig, 0);
    assert_int_equal(cudlaGetLastError(rig.device), cudlaErrorDlaErrNoMem);
    rig_close(&rig);

    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_ok(dlashim_fake_configure("fail=task@1:DlaErrNoMem"));
    run_task(&rig, 0);
    run_task(&rig, 0);
    assert_ok(cudlaGetLastError(rig.device));
    rig_close(&rig);
    assert_message("ignored-error", "before a later task had ended");
}

static atomic_int computing, most_at_once;
static _Atomic uint64_t last_frame;

static cudlaStatus
compute_slowly(void *data, const dlashim_fake_task *task)
{
    int now = ++computing;

    (void)data;
    if (now > most_at_once)
        most_at_once = now;
    last_frame = task->frame;
    dls_sleep(20000000);
    computing--;
    return cudlaSuccess;
}

TEST(an_engine_runs_one_task_at_a_time)
{
    most_at_once = 0;
    dlashim_fake_set_outputs(compute_slowly, NULL);
    rig_open_usual(&rig, fixture_mode());
    rig_open_usual(&other, fixture_mode());
    assert_ok(rig_submit(&rig, 0));
    run_task(&other, 0);
    assert_ok(rig_wait(&rig));
    assert_int_equal(most_at_once, 1);
    rig_close(&other);
    rig_close(&rig);
}

TEST(a_no_op_takes_no_frame_number)
{
    dlashim_fake_set_outputs(compute_slowly, NULL);
    rig_open_usual(&rig, fixture_mode());
    run_task(&rig, 0);
    run_task(&rig, CUDLA_SUBMIT_NOOP);
    run_task(&rig, 0);
    assert_int_equal(last_frame, 1);
    rig_close(&rig);
}

TEST(a_wait_for_the_start_of_a_frame_leaves_a_lazy_task_pending)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_ok(dlashim_fake_configure("complete=lazy"));

    struct rig_sync *started = rig_add_sync(&rig, RIG_DLA_SIGNALS);
    uint64_t *objects[] = {started->address, rig.done->address};
    CudlaFence fences[] = {{&started->fence, CUDLA_NVSCISYNC_FENCE_SOF}, rig.done_fence};

    /* The first task makes the second wait its turn, so that the wait below has work to do. */
    assert_ok(rig_submit(&rig, 0));
    rig.signals = (cudlaSignalEvents){objects, fences, 2};
    assert_ok(rig_submit(&rig, 0));
    assert_ok(NvSciSyncFenceWait(&started->fence, rig.waiter, -1));
    dls_sleep(20000000);
    assert_int_equal(dlashim_fake_tasks_ended(0), 1);
    assert_ok(rig_wait(&rig));
    rig_close(&rig);
}

TEST(a_new_handle_does_not_remember_an_old_ones_addresses)
{
    rig_open_usual(&rig, fixture_mode());

    const uint64_t *old = rig.input->address;

    rig_close(&rig);
    rig_open_usual(&rig, fixture_mode());
    assert_refused(cudlaMemUnregister(rig.device, old), cudlaErrorInvalidAddress,
                   "unknown-pointer");
    rig_close(&rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(only_a_known_message_can_be_allowed),
        FAKE_TEST_BOTH(a_test_can_wait_for_the_tasks_that_it_lets_through),
        FAKE_TEST_BOTH(that_wait_lets_just_enough_lazy_tasks_end),
        FAKE_TEST_BOTH(a_new_handle_does_not_remember_an_old_ones_addresses),
        FAKE_TEST_BOTH(tests_that_leave_a_mess_do_not_break_later_ones),
        FAKE_TEST_BOTH(owned_objects_can_still_be_dropped_afterwards),
        FAKE_TEST(with_errors_last_a_later_task_wipes_out_an_error),
        FAKE_TEST_BOTH(an_engine_runs_one_task_at_a_time),
        FAKE_TEST_BOTH(a_no_op_takes_no_frame_number),
        FAKE_TEST(a_wait_for_the_start_of_a_frame_leaves_a_lazy_task_pending),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
