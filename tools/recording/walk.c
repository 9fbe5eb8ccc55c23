#include "walk.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/number.h"
#include "formats/scales.h"
#include "progress.h"

bool
read_task_range(const struct arguments *arguments, int option, struct task_range *range)
{
    const char *text = last_value(arguments, option), *rest = text;

    *range = (struct task_range){1, UINT64_MAX};
    if (!text)
        return true;
    if (*rest != '-')
        rest = dls_parse_digits(rest, 10, UINT64_MAX, &range->first);
    if (rest && *rest != '-')
        range->last = range->first;
    else if (rest && *++rest)
        rest = dls_parse_digits(rest, 10, UINT64_MAX, &range->last);
    return (rest && !*rest && range->first >= 1 && range->first <= range->last) ||
           fail(MSG_BAD_OPTION,
                "--tasks cannot be \"%.200s\"; count from 1, as in 100-200, 100- or 7", text);
}

static bool
visit(const struct recording *recording, enum recording_step step, struct task_range range,
      const struct visitor *visitor)
{
    if (step == RECORDING_LOADABLE)
        return !visitor->on_loadable ||
               visitor->on_loadable(visitor->data, recording, recording->loadable_count - 1);
    if (recording->task.number < range.first || recording->task.number > range.last)
        return true;
    return !visitor->on_task || visitor->on_task(visitor->data, recording);
}

struct recording *
walk_recording(const char *path, struct task_range range, const struct visitor *visitor)
{
    char reason[DLS_REASON_MAX];
    struct recording *recording = recording_open(path, reason);
    struct progress progress = progress_begin();
    enum recording_step step = RECORDING_BROKEN;

    while (recording && (step = recording_next(recording, reason)) <= RECORDING_TASK &&
           visit(recording, step, range, visitor))
        if (progress.is_terminal)
            progress_show(&progress, recording->at >> 20, recording->size >> 20, "MiB");
    progress_clear(&progress);
    if (step == RECORDING_END)
        return recording;
    if (step == RECORDING_BROKEN)
        fail(MSG_FILE_ERROR, "cannot read the recording %s: %s", path, reason);
    recording_close(recording);
    return NULL;
}

void
print_caveats(const struct recording *recording)
{
    bool is_from_fake = false;

    for (size_t i = 0; i < recording->loadable_count; i++)
        is_from_fake |= recording->loadables[i].is_from_fake;
    if (is_from_fake)
        printf("It was made over the fakes, so its numbers are not a DLA's.\n");
    if (recording->dropped)
        printf("The recorder dropped %" PRIu64 " task%s.\n", recording->dropped,
               plural(recording->dropped));
    if (!recording->is_whole)
        printf("It is cut short, so later tasks may be missing.\n");
}

uint8_t *
read_bytes(const struct recording *recording, uint64_t offset, size_t size)
{
    uint8_t *bytes = allocate(size, 1);
    char reason[DLS_REASON_MAX];

    if (recording_read(recording, offset, bytes, size, reason))
        return bytes;
    fail(MSG_FILE_ERROR, "cannot read the recording: %s", reason);
    free(bytes);
    return NULL;
}

uint8_t *
read_tensor(const struct recording *recording, size_t index)
{
    size_t size = recording->loadables[recording->task.loadable].tensors[index].size;

    return read_bytes(recording, recording->offsets[index], size);
}

static bool
names_tensor(const struct recording *recording, const char *option)
{
    static struct scale ignored[LOADABLE_MAX_TENSORS];

    for (size_t i = 0; i < recording->loadable_count; i++) {
        const struct recorded_loadable *loadable = &recording->loadables[i];

        if (scales_add_option(&(struct scales){loadable->tensors, ignored, loadable->count},
                              option))
            return true;
    }
    return false;
}

bool
check_scale_names(const struct arguments *arguments, int option, const struct recording *recording)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == option &&
            !names_tensor(recording, arguments->given[i].value))
            return fail(
                MSG_BAD_OPTION,
                "--scale %.200s names no tensor of the recording; `dlashim inspect` lists them",
                arguments->given[i].value);
    return true;
}
