/*
 * recorded-frame hybrid|standalone LOADABLE
 *
 * Prints two medians in microseconds: of a task from its submission to its end, and of a copy of
 * its tensors. run.py starts it plainly, under the recorder, and with a replay.
 */
#include <string.h>

#include <dlashim/task.h>

#include "figure.h"

#define FRAMES 60

int
main(int argc, char **argv)
{
    dlashim_device *device;
    dlashim_module *module;
    dlashim_task *task;
    dlashim_buffer *buffers[2];
    size_t sizes[2];
    double frames[FRAMES], copies[FRAMES];

    REQUIRE(argc != 3);
    REQUIRE(dlashim_device_new(0, strcmp(argv[1], "hybrid") ? CUDLA_STANDALONE : CUDLA_CUDA_DLA,
                               &device));
    REQUIRE(dlashim_module_load_file(device, argv[2], &module));
    REQUIRE(dlashim_task_new(module, &task));
    for (int i = 0; i < 2; i++) {
        const cudlaModuleTensorDescriptor *tensor =
            dlashim_module_tensor(module, i ? DLASHIM_OUTPUT : DLASHIM_INPUT, 0);

        sizes[i] = tensor->size;
        REQUIRE(dlashim_buffer_new(device, sizes[i], 0, &buffers[i]));
        REQUIRE(dlashim_task_bind(task, tensor->name, buffers[i]));
    }

    size_t size = sizes[0] + sizes[1];
    char *bytes = calloc(2, size);

    REQUIRE(!bytes);
    for (int frame = 0; frame < FRAMES; frame++) {
        dlashim_job *job;

        memset(bytes, frame, size);
        REQUIRE(dlashim_buffer_write(buffers[0], bytes, sizes[0]));

        uint64_t start = dls_now();

        REQUIRE(dlashim_task_submit(task, NULL, 0, &job));
        REQUIRE(dlashim_job_wait(job, DLASHIM_FOREVER));
        frames[frame] = (double)(dls_now() - start) / 1e3;
        dlashim_job_unref(job);
        start = dls_now();
        memcpy(bytes + size, bytes, size);
        copies[frame] = (double)(dls_now() - start) / 1e3;
        REQUIRE(dlashim_buffer_read(buffers[1], bytes + size, sizes[1]));
    }
    printf("%.1f %.1f\n", median_of(frames, FRAMES), median_of(copies, FRAMES));
    free(bytes);
    dlashim_buffer_unref(buffers[0]);
    dlashim_buffer_unref(buffers[1]);
    dlashim_task_unref(task);
    dlashim_module_unref(module);
    dlashim_device_unref(device);
    return 0;
}
