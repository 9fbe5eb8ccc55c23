/* The reader of recordings. Its sound seed is made by the writer. */
#include <unistd.h>

#include "formats/recording/recording.h"
#include "target.h"

static void
check_task(const struct recording *recording)
{
    REQUIRE(recording->task.loadable < recording->loadable_count);

    const struct recorded_loadable *loadable = &recording->loadables[recording->task.loadable];

    REQUIRE(loadable->offset + loadable->size <= recording->size);
    for (size_t i = 0; i < recorded_tensor_count(loadable, recording->task.status); i++)
        REQUIRE(recording->offsets[i] + loadable->tensors[i].size <= recording->size);
}

static bool
run(const uint8_t *bytes, size_t size)
{
    static FILE *scratch;
    char reason[DLS_REASON_MAX] = "";
    enum recording_step step = RECORDING_BROKEN;

    if (!scratch)
        scratch = tmpfile();
    REQUIRE(scratch && dls_file_cut(scratch, 0));
    REQUIRE(pwrite(fileno(scratch), bytes, size, 0) == (ssize_t)size);

    struct recording *recording = recording_open_file(fdopen(dup(fileno(scratch)), "r"), reason);

    while (recording && (step = recording_next(recording, reason)) <= RECORDING_TASK)
        if (step == RECORDING_TASK)
            check_task(recording);
    recording_close(recording);
    return explained(step == RECORDING_END, reason);
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    /* With no bytes in the loadable or its tensors, the pieces alone are a whole file. */
    cudlaModuleTensorDescriptor tensors[2] = {{.name = "x"}, {.name = "y"}};
    const struct recorded_loadable loadable = {.input_count = 1, .count = 2, .tensors = tensors};
    const struct recorded_task task = {.number = 1};
    struct recording_piece file = {0};

    recording_put_start(&file);
    recording_put_before_loadable(&file, 0, 0);
    recording_put_after_loadable(&file, 0, &loadable, 2);
    recording_put_before_tensor(&file, &task, 2, 0);
    recording_put_before_tensor(&file, &task, 3, 0);
    recording_put_task(&file, &task);
    sound(file.bytes, file.size);
    recording_put_task(&file, &task);
    recording_put_end(&file, 0);
    unsound(file.bytes, file.size);
    free(file.bytes);
}

const struct target recording_target = {"recording", run, seeds};
