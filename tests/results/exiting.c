/*
 * Returns from main() with a task pending, and waits for it in an exit handler, as a global
 * object's destructor would. Usage: exiting LOADABLE, with one FP16 input and one output of 128
 * bytes.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <dlashim/task.h>

static dlashim_task *task;
static dlashim_buffer *buffer;
static dlashim_job *job;

static void
finish(void)
{
    uint16_t first = 0;
    cudlaStatus status = dlashim_job_wait(job, DLASHIM_FOREVER);

    dlashim_job_unref(job);
    job = NULL;
    dlashim_buffer_read(buffer, &first, sizeof(first));
    printf("status %#x, value %#x\n", (unsigned)status, first);
}

static void
tear_down(void)
{
    finish();
    if (dlashim_task_submit(task, NULL, 0, &job) == cudlaSuccess)
        finish();
    dlashim_task_unref(task);
    dlashim_buffer_unref(buffer);
}

int
main(int argc, char **argv)
{
    const uint16_t one = 0x3c00;
    dlashim_device *device = NULL;
    dlashim_module *module = NULL;
    bool failed =
        argc != 2 || atexit(tear_down) || dlashim_device_new(0, CUDLA_STANDALONE, &device) ||
        dlashim_module_load_file(device, argv[1], &module) || dlashim_task_new(module, &task) ||
        dlashim_buffer_new(device, 128, 0, &buffer) ||
        dlashim_buffer_write(buffer, &one, sizeof(one)) ||
        dlashim_task_set_input(task, 0, buffer) || dlashim_task_set_output(task, 0, buffer) ||
        dlashim_task_submit(task, NULL, 0, &job);

    dlashim_module_unref(module);
    dlashim_device_unref(device);
    return failed;
}
