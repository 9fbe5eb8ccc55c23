/* `dlashim extract`: a recording's loadables, arrays and pictures, as files. */
#include "walk.h"

#include <inttypes.h>
#include <stdlib.h>

#include "layout/geometry.h"
#include "system.h"
#include "tensor.h"

enum {
    OUTPUT,
    TASKS,
    SCALES,
    SCALE
};

static const struct option options[] = {
    [OUTPUT] = {"o", "DIR", "The folder to write in"},
    [TASKS] = TASKS_OPTION,
    SCALE_OPTIONS(SCALES),
};

struct extraction {
    const struct arguments *arguments;
    const char *folder;
    struct scale *scales[RECORDING_MAX_LOADABLES]; /* owned: for each tensor of each loadable */
    uint64_t tasks;
};

static bool
extract_loadable(void *data, const struct recording *recording, size_t number)
{
    struct extraction *it = data;
    const struct recorded_loadable *loadable = &recording->loadables[number];
    char path[2 * DLS_PATH_MAX];

    it->scales[number] = allocate(loadable->count, sizeof(struct scale));
    if (!take_scales(it->arguments, SCALES,
                     &(struct scales){loadable->tensors, it->scales[number], loadable->count},
                     false) ||
        !make_folder(it->folder))
        return false;
    dls_format(path, sizeof(path), "%s/loadable%zu.dla", it->folder, number);

    uint8_t *bytes = read_bytes(recording, loadable->offset, loadable->size);
    bool is_written = bytes && write_file(path, bytes, loadable->size);

    free(bytes);
    return is_written;
}

/* Files are named by numbers alone, since a tensor's name may be anything. */
static bool
write_tensor(const struct extraction *it, const struct recording *recording, size_t index,
             struct tensor *tensor)
{
    size_t inputs = recording->loadables[recording->task.loadable].input_count;
    char stem[2 * DLS_PATH_MAX], path[2 * DLS_PATH_MAX];
    struct dls_geometry geometry;

    dls_format(stem, sizeof(stem), "%s/task%06" PRIu64 "-%s%zu", it->folder, recording->task.number,
               index < inputs ? "input" : "output", index < inputs ? index : index - inputs);
    dls_format(path, sizeof(path), "%s.%s", stem,
               dls_geometry_of(tensor->descriptor, &geometry) ? "npy" : "bin");
    if (!tensor_can_write(tensor, path) || !tensor_write(tensor, path))
        return false;
    dls_format(path, sizeof(path), "%s.png", stem);
    return index >= inputs || write_picture(path, tensor->descriptor, tensor->bytes);
}

static bool
extract_task(void *data, const struct recording *recording)
{
    struct extraction *it = data;
    const struct recorded_loadable *loadable = &recording->loadables[recording->task.loadable];
    bool is_written = true;

    for (size_t i = 0; is_written && i < recorded_tensor_count(loadable, recording->task.status);
         i++) {
        struct tensor tensor = {
            .descriptor = &loadable->tensors[i],
            .scale = &it->scales[recording->task.loadable][i],
            .bytes = read_tensor(recording, i),
        };

        is_written = tensor.bytes && write_tensor(it, recording, i, &tensor);
        tensor_free(&tensor);
    }
    it->tasks++;
    return is_written;
}

static int
extract(const struct arguments *arguments)
{
    struct extraction it = {.arguments = arguments, .folder = last_value(arguments, OUTPUT)};
    struct task_range range;

    if (!it.folder || !it.folder[0]) {
        fail(MSG_BAD_OPTION, "there is no folder to write in; add -o DIR");
        return STATUS_USAGE;
    }
    if (!read_task_range(arguments, TASKS, &range))
        return STATUS_USAGE;
    system_keep_files_private();

    struct recording *recording = walk_recording(
        arguments->operands[0], range, &(struct visitor){extract_loadable, extract_task, &it});
    bool is_sound = recording && check_scale_names(arguments, SCALE, recording);

    if (is_sound) {
        printf("Wrote %zu loadable%s and %" PRIu64 " task%s in ", recording->loadable_count,
               plural(recording->loadable_count), it.tasks, plural(it.tasks));
        print_text(it.folder);
        printf(".\n");
        print_caveats(recording);
    }
    recording_close(recording);
    for (size_t i = 0; i < RECORDING_MAX_LOADABLES; i++)
        free(it.scales[i]);
    return is_sound ? 0 : STATUS_FAILED;
}

const struct command extract_command = {
    .name = "extract",
    .usage = "FILE -o DIR [OPTION...]",
    .summary = "Write out a recording's loadables, arrays and pictures",
    .details =
        "Arrays are dense NCHW floats, or the stored integers of a tensor that has no scale.\n",
    .examples = "  dlashim extract drive.mcap -o frames --tasks 100-110\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_FILE,
    .usage_status = STATUS_USAGE,
    .run = extract,
};
