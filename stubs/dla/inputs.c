/*
 * Finds the values of a task's input that nothing wrote, by the pattern of fresh memory. Padding
 * may be left as it is.
 */
#include "dla.h"

#include "lines.h"
#include "races/fresh.h"

/* So many bytes of values must follow the pattern before they count as unwritten. */
#define PROOF 8

/* ---- The pattern ---- */

/* For each byte, 1 more than its place in the pattern, or 0. */
struct places {
    uint8_t of[UINT8_MAX + 1];
};

static struct places
find_places(void)
{
    struct places places = {0};

    for (size_t i = 0; i < DLF_FRESH_SIZE; i++)
        places.of[(uint8_t)DLF_FRESH[i]] = (uint8_t)(i + 1);
    return places;
}

/* A search through one batch item. A copy may have moved the pattern, so any phase will do. */
struct search {
    const uint8_t *bytes; /* the tensor's */
    struct places places;
    size_t start, length, phase; /* of the run that it is in */
    bool has_met_other;          /* a byte that is not of the pattern */
    bool has_found;
    size_t found; /* where the first long run starts */
};

static void
visit(struct search *search, size_t offset)
{
    size_t place = search->places.of[search->bytes[offset]];

    if (!place) {
        search->has_met_other = true;
        search->length = 0;
        return;
    }

    size_t phase = (offset + DLF_FRESH_SIZE - place) % DLF_FRESH_SIZE;

    if (search->length == 0 || phase != search->phase) {
        search->start = offset;
        search->length = 0;
        search->phase = phase;
    }
    if (++search->length == PROOF && !search->has_found) {
        search->has_found = true;
        search->found = search->start;
    }
}

static void
search_series(struct search *search, size_t offset, size_t end, size_t stride)
{
    while (offset < end) {
        size_t last = offset + (PROOF - 1) * stride;

        /* Any run that starts within the next bytes would have to include the last of them. */
        if (search->length == 0 && last < end && !search->places.of[search->bytes[last]]) {
            search->has_met_other = true;
            offset = last;
        } else {
            visit(search, offset);
        }
        offset += stride;
    }
}

static void
search_line(struct search *search, struct line line)
{
    if (line.used == line.pixel) {
        search_series(search, line.bytes.begin, line.bytes.end, 1);
        return;
    }
    for (size_t lane = 0; lane < line.used; lane++)
        search_series(search, line.bytes.begin + lane, line.bytes.end, line.pixel);
}

static struct flaw
find_unwritten(const dlashim_fake_tensor *input, const struct dls_geometry *geometry)
{
    const cudlaModuleTensorDescriptor *tensor = input->descriptor;
    size_t lines = lines_in_item(tensor, geometry);
    struct flaw flaw = {0};
    size_t unwritten = 0;

    for (size_t item = 0; item < tensor->n; item++) {
        struct search search = {.bytes = input->bytes, .places = find_places()};

        for (size_t i = 0; i < lines; i++)
            search_line(&search, line_at(tensor, geometry, item * lines + i));
        if (search.has_found && search.has_met_other)
            return (struct flaw){.kind = FLAW_PARTLY_WRITTEN, .place = search.found};
        if (search.has_found && unwritten++ == 0)
            flaw = (struct flaw){.kind = FLAW_UNWRITTEN_ITEM, .place = item};
    }
    if (unwritten == tensor->n)
        flaw.kind = FLAW_UNWRITTEN;
    return flaw;
}

/* ---- Dense data in a padded tensor: it runs through the padding, and stops short ---- */

/* Whether the bytes are all zeros, or all of the pattern. */
static bool
is_blank(const uint8_t *bytes, size_t size)
{
    bool is_zeros = size > 0 && bytes[0] == 0;

    for (size_t i = 0; i < size; i++)
        if (is_zeros ? bytes[i] != 0 : !memchr(DLF_FRESH, bytes[i], DLF_FRESH_SIZE))
            return false;
    return true;
}

/* Whether padding before `end` has data. With `may_repeat`, copies of an edge are not data. */
static bool
spills_into_padding(const dlashim_fake_tensor *input, const struct dls_geometry *geometry,
                    size_t end, bool may_repeat)
{
    const cudlaModuleTensorDescriptor *tensor = input->descriptor;
    const uint8_t *bytes = input->bytes;
    size_t count = tensor->n * lines_in_item(tensor, geometry);
    size_t at = 0;

    for (size_t i = 0; i < count && at < end; i++) {
        struct line line = line_at(tensor, geometry, i);

        for (size_t pixel = line.bytes.begin; pixel < line.bytes.end; pixel += line.pixel) {
            if (!is_blank(bytes + at, pixel - at) &&
                !(may_repeat &&
                  memcmp(bytes + at - geometry->element, bytes + at, pixel - at) == 0))
                return true;
            at = pixel + line.used;
        }
    }
    return false;
}

static enum flaw_kind
find_dense(const dlashim_fake_tensor *input, const struct dls_geometry *geometry)
{
    const cudlaModuleTensorDescriptor *tensor = input->descriptor;
    const uint8_t *bytes = input->bytes;
    size_t dense = geometry->count * geometry->element;
    struct line last = line_at(tensor, geometry, tensor->n * lines_in_item(tensor, geometry) - 1);
    size_t near = dense < geometry->line ? dense : geometry->line;

    if (last.bytes.begin < dense || is_blank(bytes + dense - near, near) ||
        !is_blank(bytes + dense, tensor->size - dense) ||
        !spills_into_padding(input, geometry, dense, false))
        return FLAW_NONE;
    /* The data may stop there by chance, as that of an image with a black bottom does. */
    if (memcmp(bytes + dense - geometry->element, bytes + dense, geometry->element) == 0)
        return FLAW_NEARLY_DENSE;
    if (geometry->lanes == 1 && dense % geometry->line == 0 &&
        !spills_into_padding(input, geometry, dense, true))
        return FLAW_NEARLY_DENSE;
    return FLAW_DENSE;
}

/* ---- Tasks ---- */

struct flaw
dla_inspect_inputs(const struct task *task)
{
    struct flaw worst = {0};

    for (size_t i = 0; i < task->facts.input_count; i++) {
        const dlashim_fake_tensor *input = &task->facts.inputs[i];
        struct dls_geometry geometry;

        if (!dls_geometry_of(input->descriptor, &geometry) || !geometry.count)
            continue;

        struct flaw flaw = find_unwritten(input, &geometry);
        enum flaw_kind dense = find_dense(input, &geometry);

        /* Padding may hold anything, and the items after the first may be left unused. */
        if (dense > flaw.kind && flaw.kind != FLAW_UNWRITTEN_ITEM)
            flaw.kind = dense;
        flaw.input = i;
        if (flaw.kind > worst.kind)
            worst = flaw;
    }
    return worst;
}

void
dla_report_flaw(const struct task *task)
{
    const struct flaw *flaw = &task->flaw;
    char problem[DLS_REASON_MAX];

    switch (flaw->kind) {
    case FLAW_NONE:
        return;
    case FLAW_UNWRITTEN:
        dls_because(problem, "nothing has written to it; fill it first, unless this is a warm-up");
        break;
    case FLAW_UNWRITTEN_ITEM:
        dls_because(problem,
                    "nothing has written batch item %zu; fill it, unless its result is not used",
                    flaw->place);
        break;
    case FLAW_PARTLY_WRITTEN:
        dls_because(problem,
                    "nothing has written the value at byte %zu, and new memory is not zeros; fill "
                    "all of it, in the DLA's layout",
                    flaw->place);
        break;
    case FLAW_NEARLY_DENSE:
    case FLAW_DENSE:
        dls_because(problem, "its data runs through the padding and stops at the dense size; fill "
                             "it in the DLA's layout");
        break;
    }
    dlf_report_unwritten(&task->work, task->held[flaw->input]->block,
                         task->facts.inputs[flaw->input].descriptor->name, problem,
                         flaw->kind >= FLAW_PARTLY_WRITTEN);
}
