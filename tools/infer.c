/* `dlashim infer`: runs a loadable through the owned API, on whichever backend the shim has. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/task.h>

#include "command.h"
#include "formats/scales.h"
#include "layout/match.h"
#include "progress.h"
#include "tensor.h"

#define MAX_RUNS 10000000

enum {
    ONNX,
    MODE,
    ENGINE,
    INPUT,
    OUTPUT,
    SCALES,
    SCALE,
    REFERENCE,
    ATOL,
    RTOL,
    REPEAT,
    OUTPUT_DIR,
    FIRST_FRAME
};

static const struct option options[] = {
    [ONNX] = {"onnx", "MODEL", "Where it runs\nUse the fake DLA, which computes with this model"},
    [MODE] = {"mode", "MODE", "hybrid (default) or standalone"},
    [ENGINE] = {"engine", "N", "Which DLA to use (default 0)"},
    [INPUT] = {"input", "[NAME=]FILE",
               "Inputs and outputs\nRead an input. Give all of them, or none for zeros"},
    [OUTPUT] = {"output", "[NAME=]FILE", "Write an output of the last run"},
    SCALE_OPTIONS(SCALES),
    [REFERENCE] = {"reference", "[NAME=]FILE",
                   "Comparing\nCompare an output of the last run with this file"},
    TOLERANCE_OPTIONS(ATOL),
    [REPEAT] = {"repeat", "N",
                "Timing and recording\nRun N times on the same inputs, and show the times"},
    [OUTPUT_DIR] = {"output-dir", "DIR", "Write every run's outputs as DIR/frame<N>-output<I>.bin"},
    [FIRST_FRAME] = {"first-frame", "N", "Number those frames from N (default 0)"},
};

struct port {
    struct tensor tensor;
    dlashim_buffer *buffer;              /* a reference */
    const char *source, *target, *truth; /* from --input, --output and --reference */
};

struct inference {
    const struct arguments *arguments;
    bool standalone;
    uint64_t engine, runs, first_frame;
    struct tolerance tolerance;

    /* All of these are owned. */
    dlashim_device *device;
    dlashim_module *module;
    dlashim_task *task;
    size_t inputs, count;
    struct port *ports; /* the inputs, then the outputs, as in the next two */
    cudlaModuleTensorDescriptor *descriptors;
    struct scale *scales;
    uint64_t *times; /* of each run, in nanoseconds */
};

static bool
succeeded(cudlaStatus status, const char *what)
{
    return status == cudlaSuccess ||
           fail(MSG_CALL_FAILED, "%s: %s (%d); see any message above, or run `dlashim doctor`",
                what, dlashim_status_name(status), (int)status);
}

static bool
read_settings(struct inference *it)
{
    const struct arguments *arguments = it->arguments;
    const char *mode = last_value(arguments, MODE);

    it->standalone = mode && dls_same_keyword(mode, "standalone");
    if (mode && !it->standalone && !dls_same_keyword(mode, "hybrid"))
        return fail(MSG_BAD_OPTION, "--mode cannot be \"%s\"; use hybrid or standalone", mode);
    return whole_value(arguments, ENGINE, 0, UINT32_MAX, &it->engine) &&
           whole_value(arguments, REPEAT, 1, MAX_RUNS, &it->runs) &&
           whole_value(arguments, FIRST_FRAME, 0, UINT32_MAX, &it->first_frame) &&
           decimal_value(arguments, ATOL, &it->tolerance.absolute) &&
           decimal_value(arguments, RTOL, &it->tolerance.relative);
}

/* The model needs the scales too. They follow its option, and so belong to it. */
static bool
choose_model(const struct arguments *arguments)
{
    const char *model = last_value(arguments, ONNX);

    if (!model)
        return true;
    if (!add_fake_option("onnx", model))
        return false;
    for (size_t i = 0; i < arguments->count; i++) {
        const struct given *given = &arguments->given[i];
        bool is_scale = given->option == SCALES || given->option == SCALE;

        if (is_scale && !add_fake_option(options[given->option].name, given->value))
            return false;
    }
    if (!succeeded(dlashim_set_backend_path("fake"), "cannot choose the fake DLA"))
        return false;
    if (!dlashim_backend_available())
        return fail(MSG_NO_BACKEND, "--onnx needs the fake DLA, which is not installed; install "
                                    "it, or leave the option out to run on a real one");
    return true;
}

static const cudlaModuleTensorDescriptor *
module_tensor(const struct inference *it, size_t index)
{
    if (index < it->inputs)
        return dlashim_module_tensor(it->module, DLASHIM_INPUT, index);
    return dlashim_module_tensor(it->module, DLASHIM_OUTPUT, index - it->inputs);
}

static bool
open_module(struct inference *it)
{
    if (!dlashim_backend_available())
        return fail(MSG_NO_BACKEND,
                    "there is no usable cuDLA library, and `dlashim doctor` says why; to use the "
                    "fake DLA, add --onnx MODEL or write `dlashim run -- dlashim infer ...`");
    if (!succeeded(dlashim_device_new(
                       it->engine, it->standalone ? CUDLA_STANDALONE : CUDLA_CUDA_DLA, &it->device),
                   "cannot open the DLA") ||
        !succeeded(dlashim_module_load_file(it->device, it->arguments->operands[0], &it->module),
                   "cannot load the loadable") ||
        !succeeded(dlashim_task_new(it->module, &it->task), "cannot make a task"))
        return false;
    it->inputs = dlashim_module_count(it->module, DLASHIM_INPUT);
    it->count = it->inputs + dlashim_module_count(it->module, DLASHIM_OUTPUT);
    it->ports = allocate(it->count, sizeof(*it->ports));
    it->descriptors = allocate(it->count, sizeof(*it->descriptors));
    it->scales = allocate(it->count, sizeof(*it->scales));
    for (size_t i = 0; i < it->count; i++) {
        it->descriptors[i] = *module_tensor(it, i);
        it->ports[i].tensor = (struct tensor){
            .descriptor = &it->descriptors[i],
            .scale = &it->scales[i],
            .bytes = allocate(it->descriptors[i].size, 1),
        };
    }
    return true;
}

static bool
read_scales(struct inference *it)
{
    const char *model = last_value(it->arguments, ONNX);
    struct scales scales = {it->descriptors, it->scales, it->count};
    char reason[DLS_REASON_MAX];

    if (!take_scales(it->arguments, SCALES, &scales, true))
        return false;
    return !model || scales_add_model(&scales, model, reason) || fail(MSG_FILE_ERROR, "%s", reason);
}

/* The port that "NAME=FILE" names, or NULL. Either part may hold a "=" itself. */
static struct port *
find_named(struct port *ports, size_t count, const char *value, const char **path)
{
    enum dls_name_match best = DLS_NAME_DIFFERS;
    struct port *found = NULL;
    char name[DLS_PATH_MAX];

    for (const char *equals = strchr(value, '='); equals; equals = strchr(equals + 1, '=')) {
        dls_format(name, sizeof(name), "%.*s", (int)(equals - value), value);

        /* The ports' descriptors lie in one array. */
        int index = dls_find_tensor(name, ports->tensor.descriptor, count);

        if (index < 0)
            continue;

        enum dls_name_match match = dls_match_name(name, ports[index].tensor.descriptor->name);

        /* Any longer text matches a name that was cut, so there the first "=" ends the name. */
        if (match > best || match == DLS_NAME_EXACT) {
            best = match;
            found = &ports[index];
            *path = equals + 1;
        }
    }
    return found;
}

static const char **
file_slot(struct port *port, int option)
{
    return option == INPUT ? &port->source : option == OUTPUT ? &port->target : &port->truth;
}

/* What comes before a "=" is taken for a mistyped name, unless it has a folder or the file exists.
 */
static bool
is_plain_path(const char *value)
{
    const char *equals = strchr(value, '=');
    char real[DLS_PATH_MAX];

    return !equals || strcspn(value, DLS_SEPARATORS) < (size_t)(equals - value) ||
           dls_real_path(value, real);
}

/* Files with a name go first. The others then take the tensors that are left, in order. */
static bool
assign_files(struct inference *it, int option, bool by_name)
{
    struct port *ports = it->ports + (option == INPUT ? 0 : it->inputs);
    size_t count = option == INPUT ? it->inputs : it->count - it->inputs, next = 0;
    const char *flag = options[option].name;
    char list[DLS_REASON_MAX];

    for (size_t i = 0; i < it->arguments->count; i++) {
        const char *path = it->arguments->given[i].value;

        if (it->arguments->given[i].option != option)
            continue;

        struct port *port = find_named(ports, count, path, &path);

        if ((port != NULL) != by_name)
            continue;
        if (port && *file_slot(port, option))
            return fail(MSG_BAD_OPTION, "--%s names \"%s\" twice; give it one file", flag,
                        port->tensor.descriptor->name);
        if (!port && !is_plain_path(path))
            return fail(MSG_BAD_OPTION, "--%s %s names no such tensor; use one of %s", flag, path,
                        list_names(list, ports->tensor.descriptor, count));
        while (!port && next < count && *file_slot(&ports[next], option))
            next++;
        if (!port && next == count)
            return fail(MSG_BAD_OPTION, "--%s %s is one too many; the loadable has %s", flag, path,
                        list_names(list, ports->tensor.descriptor, count));
        *file_slot(port ? port : &ports[next], option) = path;
    }
    return true;
}

static bool
spares_other_files(const struct inference *it, const struct port *port)
{
    const char *path = port->target;
    bool clash = is_same_file(path, it->arguments->operands[0]);

    for (size_t i = 0; i < it->arguments->count; i++) {
        const struct given *given = &it->arguments->given[i];

        if (given->option == SCALES || given->option == ONNX)
            clash = clash || is_same_file(path, given->value);
    }
    for (const struct port *other = it->ports; other < it->ports + it->count; other++)
        clash = clash || is_same_file(path, other->source) || is_same_file(path, other->truth) ||
                (other != port && other->target && strcmp(path, other->target) == 0);
    return !clash || fail(MSG_BAD_OPTION,
                          "--output %s would overwrite another file of this run; rename it", path);
}

static bool
read_files(struct inference *it)
{
    static const int with_files[] = {INPUT, OUTPUT, REFERENCE};

    for (size_t i = 0; i < DLS_COUNT(with_files); i++)
        if (!assign_files(it, with_files[i], true) || !assign_files(it, with_files[i], false))
            return false;
    for (size_t i = 0; i < it->count; i++) {
        struct port *port = &it->ports[i];

        if (i < it->inputs && !port->source && last_value(it->arguments, INPUT))
            return fail(MSG_BAD_OPTION, "input \"%s\" has no file; give every input one, or none",
                        port->tensor.descriptor->name);
        if ((port->source && !tensor_read(&port->tensor, port->source)) ||
            (port->truth && !tensor_read_reference(&port->tensor, port->truth)) ||
            (port->target &&
             (!tensor_can_write(&port->tensor, port->target) || !spares_other_files(it, port))))
            return false;
    }
    return true;
}

static bool
bind_buffers(struct inference *it)
{
    cudlaStatus status = cudlaSuccess;

    for (size_t i = 0; i < it->count && status == cudlaSuccess; i++) {
        struct port *port = &it->ports[i];
        size_t size = port->tensor.descriptor->size;

        status = dlashim_buffer_new(it->device, size, CUDLA_READ_WRITE_PERM, &port->buffer);
        /* Outputs too, so that padding that the DLA leaves alone is the same in every run. */
        if (status == cudlaSuccess)
            status = dlashim_buffer_write(port->buffer, port->tensor.bytes, size);
        if (status == cudlaSuccess)
            status = i < it->inputs
                         ? dlashim_task_set_input(it->task, i, port->buffer)
                         : dlashim_task_set_output(it->task, i - it->inputs, port->buffer);
    }
    return succeeded(status, "cannot set up the buffers");
}

/* With a `folder`, it also writes them there. */
static bool
fetch_outputs(struct inference *it, const char *folder, uint64_t frame)
{
    for (size_t i = it->inputs; i < it->count; i++) {
        struct tensor *tensor = &it->ports[i].tensor;
        char path[2 * DLS_PATH_MAX];

        if (!succeeded(
                dlashim_buffer_read(it->ports[i].buffer, tensor->bytes, tensor->descriptor->size),
                "cannot read an output"))
            return false;
        if (!folder)
            continue;
        dls_format(path, sizeof(path), "%s/frame%" PRIu64 "-output%zu.bin", folder, frame,
                   i - it->inputs);
        if (!tensor_write(tensor, path))
            return false;
    }
    return true;
}

static bool
run_once(struct inference *it, uint64_t run)
{
    uint64_t start = dls_now();
    dlashim_job *job = NULL;
    cudlaStatus status = dlashim_task_submit(it->task, NULL, 0, &job);
    char what[64];

    if (status == cudlaSuccess)
        status = dlashim_job_wait(job, DLASHIM_FOREVER);
    it->times[run] = dls_now() - start;
    dlashim_job_unref(job);
    dls_format(what, sizeof(what), "run %" PRIu64 " of %" PRIu64 " failed", run + 1, it->runs);
    return succeeded(status, what);
}

static bool
run_all(struct inference *it)
{
    const char *folder = last_value(it->arguments, OUTPUT_DIR);
    bool sound = !folder || make_folder(folder);
    struct progress progress = progress_begin();

    it->times = allocate(it->runs, sizeof(*it->times));
    for (uint64_t run = 0; sound && run < it->runs; run++) {
        progress_show(&progress, run, it->runs, "runs");
        sound = run_once(it, run);
        if (sound && (folder || run + 1 == it->runs))
            sound = fetch_outputs(it, folder, it->first_frame + run);
    }
    progress_clear(&progress);
    return sound;
}

static int
by_time(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one, b = *(const uint64_t *)other;

    return (a > b) - (a < b);
}

static void
print_times(struct inference *it)
{
    uint64_t *times = it->times, last = it->runs - 1, middle;

    qsort(times, it->runs, sizeof(*times), by_time);
    middle = (times[last / 2] + times[(last + 1) / 2]) / 2;
    printf("%" PRIu64 " run%s in %s mode on engine %" PRIu64 ": ", it->runs, last ? "s" : "",
           it->standalone ? "standalone" : "hybrid", it->engine);
    if (last)
        printf("min %.3f ms, median %.3f ms, max ", (double)times[0] / 1e6, (double)middle / 1e6);
    printf("%.3f ms%s\n", (double)times[last] / 1e6,
           dlashim_backend_is_fake() ? " (the fake's time, not a DLA's)" : "");
}

static int
report(struct inference *it)
{
    bool written = true, agree = true;

    for (size_t i = 0; i < it->count; i++) {
        const struct port *port = &it->ports[i];

        if (i < it->inputs) {
            print_tensor("input", i, module_tensor(it, i));
            printf("  %s", port->source ? "from " : "zeros");
            print_text(port->source ? port->source : "");
            printf("\n");
            continue;
        }
        print_tensor("output", i - it->inputs, module_tensor(it, i));
        tensor_print_summary(&port->tensor);
        agree &= tensor_compare(&port->tensor, it->tolerance);
        written &= !port->target || tensor_write(&port->tensor, port->target);
    }
    print_times(it);
    return !written ? STATUS_FAILED : agree ? 0 : STATUS_MISMATCH;
}

static int
infer(const struct arguments *arguments)
{
    struct inference it = {.arguments = arguments, .runs = 1, .tolerance = DEFAULT_TOLERANCES};
    int status = STATUS_FAILED;

    if (!read_settings(&it))
        return STATUS_USAGE;
    if (choose_model(arguments) && open_module(&it) && read_scales(&it) && read_files(&it) &&
        bind_buffers(&it) && run_all(&it))
        status = report(&it);
    for (size_t i = 0; i < it.count; i++) {
        dlashim_buffer_unref(it.ports[i].buffer);
        tensor_free(&it.ports[i].tensor);
    }
    free(it.ports);
    free(it.descriptors);
    free(it.scales);
    free(it.times);
    dlashim_task_unref(it.task);
    dlashim_module_unref(it.module);
    dlashim_device_unref(it.device);
    return status;
}

const struct command infer_command = {
    .name = "infer",
    .usage = "FILE [OPTION...]",
    .summary = "Run a loadable on any backend, real or fake",
    .details =
        "A FILE of values is a .npy (dense NCHW), a .f32 (dense floats), or else the raw buffer.\n"
        "Files without a NAME take the tensors in order.\n"
        "The exit status is 3 if an output differs from its reference, and 1 if the run fails.\n",
    .examples =
        "  dlashim infer model.dla --input frame.npy --output boxes=dla.npy --repeat 100\n"
        "  dlashim infer model.dla --onnx model.onnx --input frame.npy --reference dla.npy\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_FILE,
    .usage_status = STATUS_USAGE,
    .run = infer,
};
