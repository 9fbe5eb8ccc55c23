/* A double-buffered camera pipeline on the owned API. pipeline_plain.c does the same. */
#include <dlashim/task.h>

#include "example.h"

#define FRAMES 6

struct slot {
    dlashim_buffer *input, *output;
    dlashim_job *job;
};

int
main(int argc, char **argv)
{
    const char *path = loadable_argument(argc, argv);
    dlashim_device *device;
    dlashim_module *network;
    dlashim_task *task;
    struct slot slots[2];

    CHECK(dlashim_device_new(0, CUDLA_STANDALONE, &device));
    CHECK(dlashim_module_load_file(device, path, &network));
    CHECK(dlashim_task_new(network, &task));
    CHECK(dlashim_module_count(network, DLASHIM_INPUT) != 1);
    size_t input_size = dlashim_module_tensor(network, DLASHIM_INPUT, 0)->size;
    size_t output_size = dlashim_module_tensor(network, DLASHIM_OUTPUT, 0)->size;

    for (int i = 0; i < 2; i++) {
        CHECK(dlashim_buffer_new(device, input_size, 0, &slots[i].input));
        CHECK(dlashim_buffer_new(device, output_size, 0, &slots[i].output));
    }

    /* While the DLA works on one slot, the CPU empties and refills the other. */
    for (int frame = 0; frame < FRAMES + 2; frame++) {
        struct slot *slot = &slots[frame % 2];

        if (frame >= 2) {
            CHECK(dlashim_job_wait(slot->job, DLASHIM_FOREVER));
            dlashim_job_unref(slot->job);
            show(dlashim_buffer_memory(slot->output), output_size, frame - 2);
        }
        if (frame < FRAMES) {
            capture(dlashim_buffer_memory(slot->input), input_size, frame);
            CHECK(dlashim_task_set_input(task, 0, slot->input));
            CHECK(dlashim_task_set_output(task, 0, slot->output));
            CHECK(dlashim_task_submit(task, NULL, 0, &slot->job));
        }
    }

    /* Any order will do, even with jobs still running. */
    dlashim_device_unref(device);
    dlashim_module_unref(network);
    dlashim_task_unref(task);
    for (int i = 0; i < 2; i++) {
        dlashim_buffer_unref(slots[i].input);
        dlashim_buffer_unref(slots[i].output);
    }
    return 0;
}
