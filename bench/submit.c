/*
 * For Callgrind: submits one input and three outputs on the fake, in steady state.
 * Usage: submit plain|owned hybrid|standalone REGISTRATIONS FRAMES
 */
#include <stdlib.h>

#include <dlashim/task.h>

#include "fixture.h"

#define SIZE 64
#define TENSORS 4

static dlashim_task *task;
static dlashim_job *job;
static struct rig rig;
static bool owned;

/* An owned frame also lets go of the frame before. */
static int
submit(void)
{
    if (!owned)
        return (int)rig_submit(&rig, 0);
    dlashim_job_unref(job);
    return (int)dlashim_task_submit(task, rig.stream, 0, &job);
}

static __attribute__((noinline)) void
measured_submit(void)
{
    assert_ok(submit());
}

static void
wait_for_it(void)
{
    assert_ok(owned ? (int)dlashim_job_wait(job, DLASHIM_FOREVER) : rig_wait(&rig));
}

static void
open_owned(cudlaMode mode, struct stand_in loadable, long registrations)
{
    dlashim_device *device;
    dlashim_module *module;
    dlashim_buffer *buffer;

    assert_ok(dlashim_device_new(0, mode, &device));
    assert_ok(dlashim_module_load(device, loadable.bytes, loadable.size, 0, &module));
    assert_ok(dlashim_task_new(module, &task));
    for (long i = registrations - 1; i >= 0; i--) {
        assert_ok(dlashim_buffer_new(device, SIZE, 0, &buffer));
        if (i < TENSORS)
            assert_ok(i ? dlashim_task_set_output(task, (uint32_t)i - 1, buffer)
                        : dlashim_task_set_input(task, 0, buffer));
    }
    if (mode == CUDLA_CUDA_DLA)
        assert_ok(cudaStreamCreate(&rig.stream));
}

/* The task uses the newest registrations, which in a hash table are the worst placed. */
static void
open_plain(cudlaMode mode, struct stand_in loadable, long registrations)
{
    rig_open(&rig, mode, 0, loadable.bytes, loadable.size);
    for (long i = TENSORS; i < registrations; i++) {
        rig.buffer_count = TENSORS;
        *(i % TENSORS ? &rig.outputs[i % TENSORS - 1] : rig.inputs) =
            rig_add_buffer(&rig, SIZE, 0)->address;
    }
}

int
main(int argc, char **argv)
{
    if (argc != 5)
        return 2;

    cudlaMode mode = strcmp(argv[2], "hybrid") == 0 ? CUDLA_CUDA_DLA : CUDLA_STANDALONE;
    struct stand_in loadable = stand_in_of(
        "a:int8:dla_linear:1x1x1x64",
        "b:int8:dla_linear:1x1x1x64 c:int8:dla_linear:1x1x1x64 d:int8:dla_linear:1x1x1x64");

    owned = strcmp(argv[1], "owned") == 0;
    (owned ? open_owned : open_plain)(mode, loadable, strtol(argv[3], NULL, 10));
    for (int i = 0; i < 8; i++) {
        assert_ok(submit());
        wait_for_it();
    }
    for (long i = strtol(argv[4], NULL, 10); i > 0; i--) {
        measured_submit();
        wait_for_it();
    }
    return 0;
}
