/* Races between pieces of work, releases by order, and what a report says. */
#include <dlashim/task.h>

#include "base/text.h"
#include "kernel.h"

/* Asserts that a message holds this file's name and `line`, where there are lines. */
static void
assert_has_line(const char *text, int line)
{
    char place[32];

    dls_format(place, sizeof(place), "order.c:%d", line);
    if (!strstr(text, scene_has_lines() ? place : "races-order"))
        fail_msg("%s lacks %s", text, place);
}

struct pipeline {
    struct engine engine;
    cudaStream_t first, second;
    uint8_t *input, *output, *pinned;
    uint64_t *input_address, *output_address;
};

static struct pipeline
open_pipeline(void)
{
    struct pipeline made = {.engine = scene_engine(CUDLA_CUDA_DLA, 0),
                            .first = scene_stream(),
                            .second = scene_stream(),
                            .input = scene_device_memory(TENSOR),
                            .output = scene_device_memory(TENSOR),
                            .pinned = scene_pinned_memory(TENSOR)};

    made.input_address = scene_register(made.engine, made.input, TENSOR);
    made.output_address = scene_register(made.engine, made.output, TENSOR);
    return made;
}

#define submit_frame(p, stream)                                                                    \
    submit_hybrid((p).engine, (p).input_address, (p).output_address, stream)

TEST(a_report_names_both_lines_the_tensor_the_bytes_and_the_wait)
{
    struct pipeline p = open_pipeline();

    const int line = __LINE__;
    copy_async(p.input + 64, p.pinned, 128, p.first);
    submit_frame(p, p.second);

    const char *text = assert_message("race", "reads bytes 64 to 191 of the 4096-byte device");

    assert_has_line(text, line + 1);
    assert_has_line(text, line + 2);
    assert_non_null(strstr(text, "as input \"images'\""));
    assert_non_null(strstr(text, "record an event on stream"));
}

TEST(a_race_is_one_even_if_the_first_side_ended_long_before)
{
    struct pipeline p = open_pipeline();

    submit_frame(p, p.first);
    scene_let_end(1);
    copy_async(p.pinned, p.output, TENSOR, p.second);
    assert_message("race", "boxes'");
}

TEST(an_event_orders_work_even_if_it_had_been_reached)
{
    struct pipeline p = open_pipeline();

    submit_frame(p, p.first);
    scene_let_end(1);
    scene_order(p.first, p.second);
    copy_async(p.pinned, p.output, TENSOR, p.second);
}

TEST(a_pair_of_lines_is_reported_once_until_a_reset)
{
    struct pipeline p = open_pipeline();

    for (volatile int frame = 0; frame < 6; frame++) {
        if (frame == 3) {
            assert_message("race", "");
            dlashim_fake_reset();
        }
        submit_frame(p, p.first);
        submit_frame(p, p.second);
        assert_ok(cudaDeviceSynchronize());
    }
    assert_message("race", "");
}

TEST(interleaved_rows_do_not_race)
{
    uint8_t *image = scene_device_memory(PAGE);

    assert_ok(cudaMemset2DAsync(image, 64, 1, 32, 64, scene_stream()));
    assert_ok(cudaMemset2DAsync(image + 32, 64, 2, 32, 32, scene_stream()));
    assert_no_message();
    assert_ok(cudaMemsetAsync(image + 4063, 3, 2, scene_stream()));
    assert_message("race", "byte 4063 of");
}

TEST(a_task_that_does_nothing_touches_nothing)
{
    struct pipeline p = open_pipeline();
    struct scene_task task;

    scene_task(&task, p.engine, p.input_address, p.output_address);
    assert_ok(cudlaSubmitTask(p.engine.device, &task.task, 1, p.first, CUDLA_SUBMIT_NOOP));
    submit_frame(p, p.second);
}

TEST(the_branches_of_a_graph_can_race)
{
    struct pipeline p = open_pipeline();
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    assert_ok(cudaStreamBeginCapture(p.first, cudaStreamCaptureModeGlobal));
    scene_order(p.first, p.second);

    const int line = __LINE__;
    assert_ok(cudaMemsetAsync(p.input, 1, TENSOR, p.first));
    copy_async(p.output, p.input, TENSOR, p.second);
    scene_order(p.second, p.first);
    assert_ok(cudaStreamEndCapture(p.first, &graph));
    assert_ok(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    assert_no_message();
    assert_ok(cudaGraphLaunch(executable, p.first));
    assert_has_line(assert_message("race", "when capturing"), line + 1);
    submit_frame(p, p.first);
}

TEST(a_kernel_is_judged_against_work_that_was_forgotten_before_it_ran)
{
    struct pipeline p = open_pipeline();
    uint8_t *scratch = scene_device_memory(PAGE);

    assert_ok(dlashim_fake_hold(0));
    submit_frame(p, p.first);
    assert_ok(dlashim_test_launch((struct kernel_access){scratch, 2, true, false}, p.first));
    assert_ok(cudaMemsetAsync(scratch, 0, PAGE, p.second));
    assert_ok(cudaStreamSynchronize(p.second));
    assert_no_message();
    assert_ok(dlashim_fake_release(0));
    assert_ok(cudaStreamSynchronize(p.first));
    assert_message("race", "bytes 512 to 1023");
}

TEST(many_streams_that_join_are_all_ordered)
{
    enum {
        COUNT = 600
    };
    uint8_t *slices = scene_device_memory(COUNT);
    cudaStream_t last = scene_stream();

    for (size_t i = 0; i < COUNT; i++) {
        cudaStream_t stream = scene_stream();

        assert_ok(cudaMemsetAsync(slices + i, 1, 1, stream));
        if (i != 527)
            scene_order(stream, last);
    }
    assert_ok(cudaMemsetAsync(slices, 0, COUNT, last));
    assert_message("race", "byte 527 of");
}

/* ---- Releases ---- */

TEST(a_release_needs_a_wait_even_if_the_task_has_ended)
{
    struct pipeline p = open_pipeline();

    const int line = __LINE__;
    submit_frame(p, p.first);
    scene_let_end(1);
    assert_ok(cudlaMemUnregister(p.engine.device, p.input_address));

    const char *text = assert_message("release-in-flight", "has not waited for");

    assert_has_line(text, line + 1);
    assert_has_line(text, line + 3);
    assert_ok(cudlaModuleUnload(p.engine.module, 0));
    assert_message("release-in-flight", "this module");
    assert_ok(cudlaDestroyDevice(p.engine.device));
    assert_message("release-in-flight", "this handle");
    assert_ok(cudaFree(p.output));
    assert_message("release-in-flight", "this memory");
    /* That call has waited for the device. */
    assert_ok(cudaFree(p.input));
}

TEST(a_free_in_stream_order_is_judged_by_order)
{
    struct pipeline p = open_pipeline();

    submit_frame(p, p.first);
    assert_ok(cudaFreeAsync(p.input, p.first));
    assert_no_message();
    assert_ok(cudaFreeAsync(p.output, p.second));
    assert_message("release-in-flight", "releases bytes 0 to 4095");
}

TEST(the_tests_own_wait_counts_as_one)
{
    struct pipeline p = open_pipeline();

    submit_frame(p, p.first);
    assert_ok(dlashim_fake_wait_ended(0, 1, -1));
    assert_ok(cudlaMemUnregister(p.engine.device, p.input_address));
}

TEST(a_tasks_error_tells_of_its_end)
{
    struct pipeline p = open_pipeline();

    assert_ok(dlashim_fake_fail("task", 1, cudlaErrorDlaErrNoMem));
    submit_frame(p, p.first);
    scene_let_end(1);
    assert_int_equal(cudlaGetLastError(p.engine.device), cudlaErrorDlaErrNoMem);
    assert_int_equal(cudlaModuleUnload(p.engine.module, 0), cudlaErrorDlaErrNoMem);
}

TEST(other_misuses_name_their_line_too)
{
    struct pipeline p = open_pipeline();

    /* The shim finds the first, and the fake driver the second. */
    const int line = __LINE__;
    assert_int_not_equal(cudlaMemUnregister(p.engine.device, (uint64_t *)p.input), 0);
    assert_has_line(assert_message("unknown-pointer", "called at"), line + 1);
    assert_int_not_equal(cudaMemsetAsync(p.input, 0, TENSOR + 1, p.first), 0);
    assert_has_line(assert_message("buffer-too-small", "called at"), line + 3);
    cudaGetLastError();
}

/* ---- The owned API, and the option ---- */

struct owned {
    dlashim_task *task;
    dlashim_buffer *input, *output;
};

static struct owned
open_owned(cudlaMode mode)
{
    struct stand_in loadable = usual_stand_in();
    dlashim_device *device;
    dlashim_module *module;
    struct owned made;

    assert_ok(dlashim_device_new(0, mode, &device));
    assert_ok(dlashim_module_load(device, loadable.bytes, loadable.size, 0, &module));
    assert_ok(dlashim_task_new(module, &made.task));
    assert_ok(dlashim_buffer_new(device, TENSOR, 0, &made.input));
    assert_ok(dlashim_buffer_new(device, TENSOR, 0, &made.output));
    assert_ok(dlashim_task_set_input(made.task, 0, made.input));
    assert_ok(dlashim_task_set_output(made.task, 0, made.output));
    dlashim_module_unref(module);
    dlashim_device_unref(device);
    return made;
}

static void
close_owned(struct owned owned)
{
    dlashim_task_unref(owned.task);
    dlashim_buffer_unref(owned.input);
    dlashim_buffer_unref(owned.output);
}

static void
read_an_owned_output_early(cudlaMode mode, int64_t timeout_us)
{
    struct owned owned = open_owned(mode);
    cudaStream_t stream = mode == CUDLA_CUDA_DLA ? scene_stream() : NULL;
    uint8_t result[TENSOR];
    dlashim_job *job;

    assert_ok(dlashim_fake_configure("complete=lazy"));

    const int line = __LINE__;
    assert_ok(dlashim_task_submit(owned.task, stream, 0, &job));
    assert_int_equal(dlashim_job_wait(job, timeout_us), DLASHIM_PENDING);
    assert_ok(dlashim_buffer_read(owned.output, result, sizeof(result)));

    const char *text = assert_message("race", "boxes'");

    assert_has_line(text, line + 1);
    assert_has_line(text, line + 3);
    assert_ok(dlashim_job_wait(job, DLASHIM_FOREVER));
    assert_ok(dlashim_buffer_read(owned.output, result, sizeof(result)));
    dlashim_job_unref(job);
    close_owned(owned);
    assert_no_message();
    dlashim_fake_reset();
}

TEST(an_owned_jobs_first_short_wait_finds_it_unfinished)
{
    for (int i = 0; i < 10; i++) {
        read_an_owned_output_early(CUDLA_STANDALONE, i * 100);
        read_an_owned_output_early(CUDLA_CUDA_DLA, i * 100);
    }
}

TEST(races_can_be_turned_off_and_on_again)
{
    struct pipeline p = open_pipeline();

    assert_ok(dlashim_fake_configure("races=off"));
    submit_frame(p, p.first);
    submit_frame(p, p.second);
    assert_ok(cudaDeviceSynchronize());
    assert_no_message();
    assert_ok(dlashim_fake_configure("races=streams"));
    copy_async(p.pinned, p.output, TENSOR, p.first);
    cpu_read(p.pinned);
    assert_no_message();
    submit_frame(p, p.second);
    assert_message("race", "");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        RACE_TEST(a_report_names_both_lines_the_tensor_the_bytes_and_the_wait),
        RACE_TEST(a_race_is_one_even_if_the_first_side_ended_long_before),
        RACE_TEST(an_event_orders_work_even_if_it_had_been_reached),
        RACE_TEST(a_pair_of_lines_is_reported_once_until_a_reset),
        RACE_TEST(interleaved_rows_do_not_race),
        RACE_TEST(a_task_that_does_nothing_touches_nothing),
        RACE_TEST(the_branches_of_a_graph_can_race),
        RACE_TEST(a_kernel_is_judged_against_work_that_was_forgotten_before_it_ran),
        RACE_TEST(many_streams_that_join_are_all_ordered),
        RACE_TEST(a_release_needs_a_wait_even_if_the_task_has_ended),
        RACE_TEST(a_free_in_stream_order_is_judged_by_order),
        RACE_TEST(the_tests_own_wait_counts_as_one),
        RACE_TEST(a_tasks_error_tells_of_its_end),
        RACE_TEST(other_misuses_name_their_line_too),
        RACE_TEST(an_owned_jobs_first_short_wait_finds_it_unfinished),
        RACE_TEST(races_can_be_turned_off_and_on_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
