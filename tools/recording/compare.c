/* `dlashim compare`: how far a recording's outputs are from a model's, on the recorded inputs. */
#include "walk.h"

#include <inttypes.h>
#include <stdlib.h>

#include <dlashim/layout.h>

#include "formats/onnx/network.h"
#include "layout/geometry.h"
#include "tensor.h"

enum {
    ONNX,
    TASKS,
    SCALES,
    SCALE,
    ATOL,
    RTOL,
    ONNXRUNTIME
};

static const struct option options[] = {
    [ONNX] = {"onnx", "MODEL", "The model that a loadable was built from"},
    [TASKS] = TASKS_OPTION,
    SCALE_OPTIONS(SCALES),
    TOLERANCE_OPTIONS(ATOL),
    [ONNXRUNTIME] = {"onnxruntime", "FILE", "The ONNX Runtime library to use"},
};

/* Of one output, over all tasks. */
struct errors {
    uint64_t values, wrong, wrong_tasks;
    double sum, largest;

    /* The worst task is the one with the largest mean error. */
    uint64_t worst_task;
    struct difference worst;
    float recorded, modelled; /* at that task's worst place */
};

/* One loadable of the recording. It owns what it points to. */
struct subject {
    bool is_opened;
    struct network *network; /* NULL if the model does not fit it */
    char *misfit;
    struct known_tensor *known; /* for each tensor, as is the next */
    struct errors *errors;
    uint64_t tasks;
};

struct comparison {
    const struct arguments *arguments;
    struct tolerance tolerance;
    struct subject subjects[RECORDING_MAX_LOADABLES];
};

static bool
has_every_scale(const struct scales *scales)
{
    char reason[DLS_REASON_MAX];

    for (size_t i = 0; i < scales->count; i++) {
        if (!dls_is_quantised(&scales->tensors[i]) || scales->of[i].value > 0)
            continue;
        if (!scale_check(&scales->of[i], scales->tensors[i].name, reason))
            return fail(MSG_FILE_ERROR, "%s", reason);
        return fail(MSG_BAD_OPTION, "the INT8 tensor \"%s\" has no scale; give --scales or --scale",
                    scales->tensors[i].name);
    }
    return true;
}

/* This waits for a loadable's first task, which shows that the file has tensors of such sizes. */
static bool
open_subject(const struct comparison *it, const struct recorded_loadable *loadable,
             struct subject *subject)
{
    const struct onnx_request request = {.path = last_value(it->arguments, ONNX),
                                         .runtime = last_value(it->arguments, ONNXRUNTIME)};
    struct scales scales = {loadable->tensors, allocate(loadable->count, sizeof(struct scale)),
                            loadable->count};
    bool is_sound = take_scales(it->arguments, SCALES, &scales, false);
    char reason[DLS_REASON_MAX];

    subject->is_opened = true;
    subject->known = allocate(loadable->count, sizeof(*subject->known));
    subject->errors = allocate(loadable->count, sizeof(*subject->errors));
    if (is_sound) {
        enum fit fit = network_open(&request, &scales, loadable->input_count, subject->known,
                                    &subject->network, reason);

        if (fit == MISFITS)
            subject->misfit = dls_copy_text(reason);
        else
            is_sound = fit == FITS ? has_every_scale(&scales) : fail(MSG_FILE_ERROR, "%s", reason);
    }
    free(scales.of);
    return is_sound;
}

static bool
run_model(const struct recording *recording, struct network *network)
{
    size_t count = recording->loadables[recording->task.loadable].input_count;
    void **inputs = (void **)allocate(count, sizeof(*inputs));
    char reason[DLS_REASON_MAX];
    bool is_sound = true;

    for (size_t i = 0; is_sound && i < count; i++) {
        inputs[i] = read_tensor(recording, i);
        is_sound = inputs[i] != NULL;
    }
    if (is_sound && !network_run(network, (const void *const *)inputs, reason))
        is_sound = fail(MSG_FILE_ERROR, "task %" PRIu64 ": %s", recording->task.number, reason);
    for (size_t i = 0; i < count; i++)
        free(inputs[i]);
    free((void *)inputs);
    return is_sound;
}

static struct tolerance
tolerance_of(const struct comparison *it, const struct known_tensor *known)
{
    return tolerance_for(&known->descriptor, known->scale, it->tolerance);
}

static bool
compare_output(const struct comparison *it, const struct recording *recording,
               struct subject *subject, size_t index)
{
    const struct known_tensor *known = &subject->known[index];
    const cudlaModuleTensorDescriptor *tensor = &known->descriptor;
    struct errors *errors = &subject->errors[index];
    size_t count = dls_count_values(tensor);
    uint8_t *bytes = read_tensor(recording, index);

    if (!bytes)
        return false;

    float *recorded = allocate(count, sizeof(*recorded));
    const float *modelled = network_values(subject->network, index);

    dlashim_layout_unpack(tensor, known->scale, bytes, tensor->size, recorded, count);

    struct difference difference =
        find_difference(recorded, modelled, count, tolerance_of(it, known));

    if (!errors->values || difference.sum > errors->worst.sum) {
        errors->worst_task = recording->task.number;
        errors->worst = difference;
        errors->recorded = recorded[difference.worst];
        errors->modelled = modelled[difference.worst];
    }
    errors->values += count;
    errors->wrong += difference.wrong;
    errors->wrong_tasks += difference.wrong > 0;
    errors->sum += difference.sum;
    if (difference.largest > errors->largest)
        errors->largest = difference.largest;
    free(recorded);
    free(bytes);
    return true;
}

static bool
compare_task(void *data, const struct recording *recording)
{
    struct comparison *it = data;
    const struct recorded_loadable *loadable = &recording->loadables[recording->task.loadable];
    struct subject *subject = &it->subjects[recording->task.loadable];

    if (recording->task.status != cudlaSuccess)
        return true;
    if (!subject->is_opened && !open_subject(it, loadable, subject))
        return false;
    if (!subject->network)
        return true;
    if (!run_model(recording, subject->network))
        return false;
    for (size_t i = loadable->input_count; i < loadable->count; i++)
        if (!compare_output(it, recording, subject, i))
            return false;
    subject->tasks++;
    return true;
}

static void
print_errors(const struct comparison *it, const struct known_tensor *known,
             const struct errors *errors)
{
    struct tolerance tolerance = tolerance_of(it, known);
    char place[PLACE_TEXT_MAX];

    printf("  error: mean %g, largest %g\n", errors->sum / (double)errors->values, errors->largest);
    if (errors->wrong)
        printf("  MISMATCH: %" PRIu64 " of %" PRIu64 " values, in %" PRIu64 " task%s, are outside",
               errors->wrong, errors->values, errors->wrong_tasks, plural(errors->wrong_tasks));
    else
        printf("  every value is within");
    printf(" --atol %g --rtol %g\n", tolerance.absolute, tolerance.relative);
    if (errors->largest > 0)
        printf("  the worst is task %" PRIu64 ": at %s it has %g, and the model %g\n",
               errors->worst_task, place_text(&known->descriptor, errors->worst.worst, place),
               errors->recorded, errors->modelled);
}

/* Returns the exit status. */
static int
report(const struct comparison *it, const struct recording *recording)
{
    uint64_t tasks = 0, wrong = 0;

    for (size_t i = 0; i < recording->loadable_count; i++) {
        const struct recorded_loadable *loadable = &recording->loadables[i];
        const struct subject *subject = &it->subjects[i];

        printf("loadable %zu: %" PRIu64 " task%s compared%s", i, subject->tasks,
               plural(subject->tasks),
               subject->misfit ? ", since the model does not fit it: " : "");
        print_text(subject->misfit ? subject->misfit : "");
        printf("\n");
        for (size_t j = loadable->input_count; subject->tasks && j < loadable->count; j++) {
            print_tensor("output", j - loadable->input_count, &loadable->tensors[j]);
            print_errors(it, &subject->known[j], &subject->errors[j]);
            wrong += subject->errors[j].wrong;
        }
        tasks += subject->tasks;
    }
    print_caveats(recording);
    if (tasks)
        return wrong ? STATUS_MISMATCH : 0;
    fail(MSG_BAD_OUTPUTS, "no task was compared; give the model of a loadable that has tasks");
    return STATUS_FAILED;
}

static int
compare(const struct arguments *arguments)
{
    static struct comparison it;
    struct task_range range;
    int status = STATUS_FAILED;

    it = (struct comparison){.arguments = arguments, .tolerance = DEFAULT_TOLERANCES};
    if (!last_value(arguments, ONNX)) {
        fail(MSG_BAD_OPTION, "there is nothing to compare with; add --onnx MODEL");
        return STATUS_USAGE;
    }
    if (!read_task_range(arguments, TASKS, &range) ||
        !decimal_value(arguments, ATOL, &it.tolerance.absolute) ||
        !decimal_value(arguments, RTOL, &it.tolerance.relative))
        return STATUS_USAGE;

    struct recording *recording = walk_recording(
        arguments->operands[0], range, &(struct visitor){.on_task = compare_task, .data = &it});

    if (recording && check_scale_names(arguments, SCALE, recording))
        status = report(&it, recording);
    recording_close(recording);
    for (size_t i = 0; i < RECORDING_MAX_LOADABLES; i++) {
        network_close(it.subjects[i].network);
        free(it.subjects[i].misfit);
        free(it.subjects[i].known);
        free(it.subjects[i].errors);
    }
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .usage = "FILE --onnx MODEL [OPTION...]",
    .summary = "Say how far a recording's outputs are from a model's",
    .details = "The exit status is 3 if a value is outside the tolerances, and 1 if nothing is "
               "compared.\n",
    .examples = "  dlashim compare drive.mcap --onnx model.onnx --scales model.cache --atol 0.05\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_FILE,
    .usage_status = STATUS_USAGE,
    .run = compare,
};
