/*
 * Notes a task's input that has values which nothing wrote. Padding may be left as it is. Each
 * registration is looked at once, when it first serves as an input.
 */
#include "dla.h"

#include "layout/geometry.h"

/* One line of a tensor: the pixels of one y, in one group of channels. */
struct line {
    struct dlf_bytes bytes; /* counted from the tensor's start */
    size_t pixel;           /* bytes for each pixel, */
    size_t used;            /* of which so many, at its start, are values */
};

static size_t
line_count(const cudlaModuleTensorDescriptor *tensor, const struct dls_geometry *geometry)
{
    return tensor->n * ((tensor->c + geometry->lanes - 1) / geometry->lanes) * tensor->h;
}

static struct line
line_at(const cudlaModuleTensorDescriptor *tensor, const struct dls_geometry *geometry,
        size_t index)
{
    size_t groups = (tensor->c + geometry->lanes - 1) / geometry->lanes;
    size_t group = index / tensor->h % groups;
    size_t channels = tensor->c - group * geometry->lanes;
    size_t pixel = geometry->lanes * geometry->element;
    size_t start = index / tensor->h / groups * geometry->batch + group * geometry->surface +
                   index % tensor->h * geometry->line;

    if (channels > geometry->lanes)
        channels = geometry->lanes;
    return (struct line){{start, start + tensor->w * pixel}, pixel, channels * geometry->element};
}

/* Gives the first byte of a value that nothing wrote. `start` is the tensor's, in the block. */
static bool
find_unwritten_value(struct dlf_block *block, uint64_t start, struct line line, uint64_t *offset)
{
    struct dlf_bytes rest = {start + line.bytes.begin, start + line.bytes.end};
    struct dlf_bytes run;

    for (; dlf_next_unwritten(block, rest, &run); rest.begin = run.end) {
        size_t within = (run.begin - start - line.bytes.begin) % line.pixel;
        uint64_t value = within < line.used ? run.begin : run.begin - within + line.pixel;

        if (value < run.end) {
            *offset = value - start;
            return true;
        }
    }
    return false;
}

static void
inspect_input(const struct task *task, size_t index)
{
    const cudlaModuleTensorDescriptor *tensor = task->facts.inputs[index].descriptor;
    const struct registration *buffer = task->held[index];
    struct dlf_bytes whole = {buffer->offset, buffer->offset + tensor->size};
    struct dls_geometry geometry;
    struct dlf_bytes run;
    char problem[DLS_REASON_MAX];
    uint64_t offset;

    dlf_find_cpu_writes(buffer->block, whole);
    if (!dlf_next_unwritten(buffer->block, whole, &run))
        return;
    if (run.begin == whole.begin && run.end == whole.end) {
        dlf_report_unwritten(&task->work, buffer->block, tensor->name,
                             "nothing has written to it; fill it first, unless this is a warm-up");
        return;
    }
    if (!dls_geometry_of(tensor, &geometry))
        return;
    for (size_t i = 0; i < line_count(tensor, &geometry); i++) {
        if (!find_unwritten_value(buffer->block, whole.begin, line_at(tensor, &geometry, i),
                                  &offset))
            continue;
        dls_format(problem, sizeof(problem),
                   "nothing has written the value at byte %" PRIu64 " of its %" PRIu64
                   "; fill all of it, in the DLA's layout",
                   offset, tensor->size);
        dlf_report_unwritten(&task->work, buffer->block, tensor->name, problem);
        return;
    }
}

void
dla_inspect_inputs(struct dlf_work *work)
{
    struct task *task = (struct task *)work;

    for (size_t i = 0; i < task->facts.input_count && !task->noop; i++) {
        if (task->held[i]->inspected)
            continue;
        task->held[i]->inspected = true;
        task->has_new_input = true;
        inspect_input(task, i);
    }
}

static bool
is_zeros(const uint8_t *bytes, size_t size)
{
    return !size || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Whether there are values after `end`, and padding before it that is not zeros. */
static bool
spills_into_padding(const dlashim_fake_tensor *input, const struct dls_geometry *geometry,
                    size_t end)
{
    const uint8_t *bytes = input->bytes;
    size_t count = line_count(input->descriptor, geometry);
    size_t at = 0;

    if (line_at(input->descriptor, geometry, count - 1).bytes.begin < end)
        return false;
    for (size_t i = 0; i < count && at < end; i++) {
        struct line line = line_at(input->descriptor, geometry, i);

        for (size_t pixel = line.bytes.begin; pixel < line.bytes.end; pixel += line.pixel) {
            if (pixel > at && !is_zeros(bytes + at, pixel - at))
                return true;
            at = pixel + line.used;
        }
    }
    return false;
}

/*
 * The CPU's writes are known only by the page, and an upload hides what its source lacked. But
 * dense data in a padded tensor gives itself away: it runs through the padding, and stops short.
 */
const dlashim_fake_tensor *
dla_find_dense_input(const struct task *task)
{
    for (size_t i = 0; i < task->facts.input_count; i++) {
        const dlashim_fake_tensor *input = &task->facts.inputs[i];
        struct dls_geometry geometry;

        if (!dls_geometry_of(input->descriptor, &geometry) || !geometry.count)
            continue;

        size_t dense = geometry.count * geometry.element;

        if (dense < input->descriptor->size &&
            is_zeros((const uint8_t *)input->bytes + dense, input->descriptor->size - dense) &&
            spills_into_padding(input, &geometry, dense))
            return input;
    }
    return NULL;
}
