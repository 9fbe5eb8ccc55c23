/* Checks on the values at a task's boundary. docs/models.md says what each of them proves. */
#include "dla.h"

#include <math.h>
#include <stdlib.h>

#include <dlashim/layout.h>

#include "base/float_state.h"
#include "lines.h"

/* A scale that was typed with three digits, or kept as an FP16, is still the model's. */
#define SCALE_TOLERANCE 0.005F
/* So many pictures of an input are looked at, and more only while all look wrong. */
#define FIRST_PICTURES 3
/* While every frame has been blank, so many are looked at, and then one in so many. */
#define BLANK_STRIDE 16

#define HALF_EXPONENT 0x7c00
#define HALF_POISON (DLASHIM_FAKE_POISON * 0x101)
/* Compilers vectorise a loop of this fixed length. Every layout's lanes divide it. */
#define BLOCK 64

static size_t
count_tensors(const struct module *module)
{
    return (size_t)module->loadable.input_count + module->loadable.output_count;
}

bool
dla_describe_tensors(struct module *module)
{
    module->tensors = calloc(count_tensors(module), sizeof(*module->tensors));
    for (size_t i = 0; module->tensors && i < count_tensors(module); i++) {
        cudlaModuleTensorDescriptor *tensor = &module->tensors[i].descriptor;

        *tensor = module->loadable.tensors[i];
        /* TensorRT gives an image four channels even if the last is padding. Only a model can tell.
         */
        if (!module->loadable.is_stand_in && tensor->dataFormat == CUDLA_DATA_FORMAT_NHWC &&
            tensor->c == 4)
            tensor->c = 3;
    }
    return module->tensors != NULL;
}

void
dla_report_scales(const struct module *module)
{
    for (size_t i = 0; dlf_check_mode() != DLASHIM_CHECK_OFF && i < count_tensors(module); i++) {
        const struct known_tensor *tensor = &module->tensors[i];

        if (tensor->own_scale > 0 &&
            fabsf(tensor->scale - tensor->own_scale) > SCALE_TOLERANCE * tensor->own_scale)
            dlf_say(
                MSG_SCALE_CONFLICT,
                "\"%s\" has the scale %g, from %s, but the model's Q/DQ node gives it %g; leave "
                "yours out, and use the model's in the program",
                tensor->descriptor.name, tensor->scale, tensor->origin, tensor->own_scale);
    }
}

/* ---- While the task runs ---- */

static bool
is_worth_a_look(const struct dla_tensor_history *past, uint64_t turn)
{
    if (!past->pictures)
        return turn < BLANK_STRIDE || turn % BLANK_STRIDE == 0;
    return !past->told_look && (past->pictures < FIRST_PICTURES || past->look != DLA_LOOKS_SOUND);
}

void
dla_plan_values(struct task *task)
{
    const struct module *module = task->module;
    const struct dlf_options *options = &dlf_state()->options;
    bool computes = !task->noop && !module->is_diagnostic && task->status == cudlaSuccess;

    /* A kernel that is skipped leaves other values than the program meant. */
    task->checks_values =
        computes && dlf_check_mode() != DLASHIM_CHECK_OFF && options->kernels != DLF_KERNELS_SKIP;
    task->measures_values = computes && dlf_last_setting(options->settings, DLF_KEY_SUMMARY);
    for (size_t i = 0; task->checks_values && i < task->facts.input_count; i++)
        task->sights[i].is_looked_at = is_worth_a_look(&module->history->tensors[i], task->turn) &&
                                       dla_may_be_picture(&module->tensors[i].descriptor);
}

/* `masks` has the exponent's bits for each value of a block, and none for its padding. */
static bool
is_finite_block(const uint8_t *bytes, const uint16_t masks[BLOCK])
{
    uint16_t halves[BLOCK], carries = 0;

    memcpy(halves, bytes, sizeof(halves));
    /* Only an exponent that is all ones carries into the sign's bit. */
    for (size_t i = 0; i < BLOCK; i++)
        carries |= (uint16_t)((halves[i] & masks[i]) + 0x400);
    return carries < 0x8000;
}

static void
count_non_finite(const uint8_t *bytes, struct line line, const uint16_t masks[BLOCK],
                 struct sight *sight)
{
    const size_t block = BLOCK * sizeof(uint16_t);

    for (size_t start = line.bytes.begin; start < line.bytes.end; start += block) {
        if (start + block <= line.bytes.end && is_finite_block(bytes + start, masks))
            continue;
        for (size_t i = 0, at = start; i < BLOCK && at < line.bytes.end;
             i++, at += sizeof(uint16_t)) {
            uint16_t half;

            memcpy(&half, bytes + at, sizeof(half));
            if ((half & masks[i]) != HALF_EXPONENT)
                continue;
            if (sight->non_finite++ == 0)
                sight->first = at;
            sight->poisoned += half == HALF_POISON;
        }
    }
}

static void
find_non_finite(const cudlaModuleTensorDescriptor *tensor, const uint8_t *bytes,
                struct sight *sight)
{
    struct dls_geometry geometry;
    uint16_t masks[BLOCK] = {0};
    size_t masked = 0; /* the bytes of a pixel that `masks` cover */

    if (tensor->dataType != CUDLA_DATA_TYPE_HALF || !dls_geometry_of(tensor, &geometry))
        return;
    for (size_t i = 0; i < tensor->n * lines_in_item(tensor, &geometry); i++) {
        struct line line = line_at(tensor, &geometry, i);

        for (size_t j = 0; masked != line.used && j < BLOCK; j++)
            masks[j] = j % geometry.lanes * sizeof(uint16_t) < line.used ? HALF_EXPONENT : 0;
        masked = line.used;
        count_non_finite(bytes, line, masks, sight);
    }
}

/* How many of an input's values were clipped cannot be known, so those at a limit stand in. */
static void
measure(const struct known_tensor *tensor, const void *bytes, bool is_input,
        struct dla_range *range)
{
    const cudlaModuleTensorDescriptor *descriptor = &tensor->descriptor;
    bool counts_limits = is_input && descriptor->dataType == CUDLA_DATA_TYPE_INT8;
    struct dls_geometry geometry;
    float *dense =
        dls_geometry_of(descriptor, &geometry) ? malloc(geometry.count * sizeof(float)) : NULL;
    float scale = tensor->scale > 0 ? tensor->scale : 1, least = INFINITY, most = -INFINITY;

    if (!dense)
        return;
    dlashim_layout_unpack(descriptor, 1, bytes, descriptor->size, dense, geometry.count);
    *range = (struct dla_range){.tasks = 1, .values = geometry.count, .clipped = tensor->clipped};
    for (size_t i = 0; i < geometry.count; i++) {
        if (!isfinite(dense[i]))
            continue;
        least = dense[i] < least ? dense[i] : least;
        most = dense[i] > most ? dense[i] : most;
        range->clipped += counts_limits && fabsf(dense[i]) >= INT8_MAX;
    }
    range->has_finite = least <= most;
    range->least = least * scale;
    range->most = most * scale;
    free(dense);
}

void
dla_see_inputs(struct task *task)
{
    struct dls_float_state callers = dls_float_state_reset();

    for (size_t i = 0; i < task->facts.input_count; i++) {
        const struct known_tensor *tensor = &task->module->tensors[i];
        const void *bytes = task->facts.inputs[i].bytes;
        struct sight *sight = &task->sights[i];

        if (task->checks_values)
            find_non_finite(&tensor->descriptor, bytes, sight);
        /* What the program has not written says nothing of how it writes. */
        if (sight->is_looked_at && task->flaw.kind == FLAW_NONE)
            sight->look = dla_look_at(tensor, bytes);
        if (task->measures_values)
            measure(tensor, bytes, true, &sight->range);
    }
    dls_float_state_restore(&callers);
}

void
dla_see_outputs(struct task *task)
{
    struct dls_float_state callers = dls_float_state_reset();

    for (size_t i = task->facts.input_count; i < count_tensors(task->module); i++) {
        struct known_tensor *tensor = &task->module->tensors[i];

        if (task->callback || task->status != cudlaSuccess)
            tensor->clipped = 0;
        if (task->measures_values && task->status == cudlaSuccess)
            measure(tensor, task->facts.inputs[i].bytes, false, &task->sights[i].range);
    }
    dls_float_state_restore(&callers);
}

/* ---- Afterwards ---- */

static void
report_non_finite(const struct task *task, size_t index)
{
    const cudlaModuleTensorDescriptor *tensor = &task->module->tensors[index].descriptor;
    struct dla_tensor_history *past = &task->module->history->tensors[index];
    const struct sight *sight = &task->sights[index];

    if (!sight->non_finite || past->told_bad)
        return;
    past->told_bad = true;
    dla_add_task_side(task);
    dlf_say(
        MSG_BAD_INPUT,
        "task %" PRIu64 "'s input \"%s\" has NaN or infinity in %zu of its %zu values, the first "
        "at byte %zu; %s",
        task->work.number, tensor->name, sight->non_finite, dls_count_values(tensor), sight->first,
        sight->poisoned == sight->non_finite
            ? "they are what the fake leaves in an unfinished output, so wait for the task that "
              "writes it, and check its status"
            : "look for a division by zero, a value over 65504, or bytes of another type");
}

static void
report_look(const struct task *task, size_t index)
{
    struct dla_tensor_history *past = &task->module->history->tensors[index];
    enum dla_look look = task->sights[index].look;
    char whose[32];

    if (look == DLA_LOOKS_BLANK)
        return;
    if (past->pictures++ == 0 || look >= DLA_LOOKS_UNSIGNED) {
        past->look = look;
        past->site = task->work.site;
    } else if (look != past->look) {
        past->look = DLA_LOOKS_SOUND;
    }
    dls_format(whose, sizeof(whose), "task %" PRIu64 "'s", task->work.number);
    if (look >= DLA_LOOKS_UNSIGNED)
        dla_tell_look(past, whose);
}

/* Calibration clips a few values on purpose. */
static void
report_clipping(const struct task *task, size_t index)
{
    const struct known_tensor *tensor = &task->module->tensors[index];
    struct dla_tensor_history *past = &task->module->history->tensors[index];
    size_t count = dls_count_values(&tensor->descriptor);
    dlashim_log_level level = tensor->clipped > count / 2 ? DLASHIM_LOG_WARNING : DLASHIM_LOG_NOTE;
    char limit[SCALE_ORIGIN_MAX + 128] =
        "FP16 ends at 65504; check the input, or rescale the model";

    if (tensor->clipped <= count / 100 || (past->told_clipping && past->told_clipping <= level))
        return;
    past->told_clipping = level;
    if (tensor->scale > 0)
        dls_format(limit, sizeof(limit),
                   "its scale of %g, from %s, ends at %g; check that scale, and the input",
                   tensor->scale, tensor->origin, INT8_MAX * tensor->scale);
    dla_add_task_side(task);
    dlf_say_as(level, MSG_CLIPPED_OUTPUT,
               "task %" PRIu64 "'s output \"%s\" has %zu of its %zu values clipped (%.0f%%): the "
               "model gives as much as %g, and %s",
               task->work.number, tensor->descriptor.name, tensor->clipped, count,
               100.0 * (double)tensor->clipped / (double)count, tensor->largest, limit);
}

void
dla_report_values(const struct task *task)
{
    const struct module *module = task->module;
    bool has_sound_inputs = task->flaw.kind == FLAW_NONE;

    for (size_t i = 0; !module->is_diagnostic && i < count_tensors(module); i++) {
        struct dla_range *range = &module->history->tensors[i].range;

        range->scale = module->tensors[i].scale;
        dla_widen_range(range, &task->sights[i].range);
        if (task->checks_values && i < task->facts.input_count) {
            report_non_finite(task, i);
            report_look(task, i);
            has_sound_inputs &= !task->sights[i].non_finite;
        } else if (task->checks_values && has_sound_inputs) {
            report_clipping(task, i);
        }
    }
}
