#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "command.h"
#include "core/options.h"
#include "static_runtime.h"
#include "system.h"
#include "tool_config.h"

/* As env and timeout do, so that our failures can be told from the program's. */
#define STATUS_NOT_RUN 125

enum {
    STRICT,
    FAIL_ON,
    CHECK,
    LOG,
    TRACE,
    FIRST_KEY /* from here on, each is the key of DLASHIM_FAKE that has its name */
};

static const struct option options[] = {
    [STRICT] = {"strict", NULL, "Fail after any warning or error"},
    [FAIL_ON] = {"fail-on", "ID", "Fail after this message, even a note (may repeat)"},
    [CHECK] = {"check", "MODE", "Ownership checks: off, warn (default), strict or abort"},
    [LOG] = {"log", "LEVEL", "Messages: off, error, warn (default), info or debug"},
    [TRACE] = {"trace", "FILE", "Write a timeline for Perfetto"},
    {"outputs", "KIND", "Outputs are zeros (default), or an echo of input 0"},
    {"onnx", "FILE", "Compute outputs with this model (may repeat)"},
    {"files", "DIR", "Read outputs from DIR/frame<N>-output<I>.bin (may repeat)"},
    {"for", "LOADABLE", "Tie the --onnx or --files before it to one loadable"},
    {"scales", "FILE", "INT8 scales, from a TensorRT calibration cache"},
    {"scale", "TENSOR:NUMBER", "One INT8 scale (may repeat)"},
    {"onnxruntime", "FILE", "The ONNX Runtime library to use"},
    {"threads", "N", "Threads for ONNX Runtime; 0 lets it choose"},
    {"profile", "NAME", "agx-orin (default), orin-nx, orin-nano, rtx-spark or drive-os-6.0.6"},
    {"cuda", "WHICH", "The CUDA driver: fake (default) or real"},
    {"kernels", "WHAT", "A kernel launch on the fake CUDA: fail (default) or skip"},
    {"errors", "WHICH", "What cudlaGetLastError gives: sticky (default) or last"},
    {"races", "WHICH", "on (default), streams or off"},
    {"complete", "WHEN", "Tasks end at once (eager, default) or when waited for (lazy)"},
    {"fail", "WHAT@N:STATUS", "Fail the Nth call of a function, or the Nth task (may repeat)"},
    {"latency", "TIME", "How long each task takes, such as 5ms"},
    {"hold", "ENGINE", "Start with engine 0, 1 or all held"},
    {"patience", "TIME", "When a stuck wait is a deadlock: 10s (default), or off"},
    {"inputs", "WHAT", "keep or drop a copy of the last task's inputs"},
    {"summary", "FILE", "Write a JSON summary at exit"},
};

static const char *const message_ids[] = {
#define MESSAGE(name, id, group, level, status, cause, cure) id,
#include "base/messages.def"
#undef MESSAGE
};

/* Paths are made absolute, since the program may change its folder before it uses them. */
static const char *
value_of(const struct given *given, char absolute[DLS_PATH_MAX])
{
    static const char *const paths[] = {"FILE", "DIR", "LOADABLE"};

    return dls_find_word(options[given->option].value, paths, DLS_COUNT(paths)) >= 0 &&
                   system_absolute_path(given->value, absolute)
               ? absolute
               : given->value;
}

/* Adds the options to DLASHIM_FAKE, having put them through the fake's own parser. */
static bool
set_fake_options(const struct arguments *arguments, bool *real_cuda)
{
    const char *before = dls_getenv("DLASHIM_FAKE");
    struct dlf_options parsed = dlf_default_options();
    char reason[DLS_REASON_MAX], absolute[DLS_PATH_MAX];
    bool sound = !before || dlf_parse_options(&parsed, before, NULL, reason) ||
                 fail(MSG_BAD_OPTION, "DLASHIM_FAKE: %s", reason);

    for (size_t i = 0; sound && i < arguments->count; i++) {
        const struct given *given = &arguments->given[i];

        if (given->option < FIRST_KEY)
            continue;

        const char *key = options[given->option].name, *value = value_of(given, absolute);

        if (!dlf_parse_options(&parsed, key, value, reason))
            sound = fail(MSG_BAD_OPTION, "--%s: %s", key, reason);
        else
            sound = add_fake_option(key, value);
    }
    *real_cuda = parsed.real_cuda;
    dlf_free_settings(parsed.settings);
    return sound;
}

static bool
apply_option(const struct given *given)
{
    char absolute[DLS_PATH_MAX], list[DLS_REASON_MAX] = "";
    dlashim_check_mode mode;
    dlashim_log_level level;

    switch (given->option) {
    case CHECK:
        return dls_parse_check_mode(given->value, &mode)
                   ? set_variable("DLASHIM_CHECK", given->value)
                   : fail(MSG_BAD_OPTION,
                          "--check cannot be \"%s\"; use off, warn, strict or abort", given->value);
    case LOG:
        return dls_parse_log_level(given->value, &level)
                   ? set_variable("DLASHIM_LOG", given->value)
                   : fail(MSG_BAD_OPTION,
                          "--log cannot be \"%s\"; use off, error, warn, info or debug",
                          given->value);
    case TRACE:
        return set_variable("DLASHIM_TRACE", value_of(given, absolute));
    case FAIL_ON:
        for (size_t i = 0; i < DLS_COUNT(message_ids); i++)
            dls_append(list, sizeof(list), "%s%s", i ? ", " : "", message_ids[i]);
        return dls_find_word(given->value, message_ids, DLS_COUNT(message_ids)) >= 0 ||
               fail(MSG_BAD_OPTION, "--fail-on cannot be \"%s\"; use one of %s", given->value,
                    list);
    default:
        return true;
    }
}

/* Whether `own`/`relative` holds `library`. If so, `folder` is its real path. */
static bool
holds(const char *own, const char *relative, const char *library, char folder[DLS_PATH_MAX])
{
    char path[DLS_PATH_MAX];

    return dls_format(path, sizeof(path), "%s/%s/%s", own, relative, library) &&
           dls_real_path(path, folder) && dls_format(path, sizeof(path), "%s/%s", own, relative) &&
           dls_real_path(path, folder);
}

static bool
prefer_our_libraries(bool real_cuda)
{
    static const struct system_folders trees[] = {
        {TOOL_SHIM_FOLDER, TOOL_FAKES_FOLDER, TOOL_CUDA_FOLDER},
        {"../src", "../stubs", "../stubs/cuda"}, /* the build tree */
    };
    char own[DLS_PATH_MAX] = "", shim[DLS_PATH_MAX], fakes[DLS_PATH_MAX], cuda[DLS_PATH_MAX];
    char reason[DLS_REASON_MAX];
    bool placed = dls_own_folder(own);

    for (size_t i = 0; placed && i < DLS_COUNT(trees); i++)
        if (holds(own, trees[i].shim, DLS_CUDLA_NAME, shim) &&
            holds(own, trees[i].fakes, DLS_DLA_DRIVER_NAME, fakes) &&
            (real_cuda || holds(own, trees[i].cuda, DLS_CUDA_NAME, cuda)))
            return system_prefer_libraries(
                       &(struct system_folders){shim, fakes, real_cuda ? NULL : cuda}, reason) ||
                   fail(MSG_NO_BACKEND, "%s", reason);
    return fail(MSG_NO_BACKEND,
                "the fakes are not installed, or not all of them: they belong in %s/%s; install or "
                "build the whole of dlashim, and move its folders only together",
                own, TOOL_FAKES_FOLDER);
}

static bool
fails_the_run(const struct arguments *arguments, const char *line)
{
    char level[16], id[64];

    if (sscanf(line, "dlashim: %15s [%63[^]]", level, id) != 2)
        return false;
    for (size_t i = 0; i < arguments->count; i++)
        if ((arguments->given[i].option == STRICT && strcmp(level, "note") != 0) ||
            (arguments->given[i].option == FAIL_ON && strcmp(id, arguments->given[i].value) == 0))
            return true;
    return false;
}

/* Returns whether the run passes. Every line is passed on to `theirs`, unless that is NULL. */
static bool
judge_messages(const struct arguments *arguments, const char *path, const char *theirs)
{
    char line[2 * DLS_MESSAGE_MAX], first[sizeof(line)] = "";
    FILE *file = dls_fopen(path, 'r'), *copy = file && theirs ? dls_fopen(theirs, 'a') : NULL;
    size_t count = 0;

    if (!file)
        return fail(MSG_FILE_ERROR, "the run's messages are lost, since %s is gone; leave it be",
                    path);
    while (fgets(line, sizeof(line), file)) {
        if (copy && fputs(line, copy) >= 0)
            fflush(copy); /* whole lines, since other runs may add to the same file */
        if (fails_the_run(arguments, line) && count++ == 0)
            dls_escape(first, sizeof(first), dls_trim(line + strlen("dlashim:")), DLS_FOR_TERMINAL);
    }
    fclose(file);
    if (copy)
        fclose(copy);
    if (count)
        fprintf(stderr, "dlashim run: failed by %zu message%s %s\n", count,
                count > 1 ? "s, the first being:" : ":", first);
    return count == 0;
}

static struct system_outcome
start(const struct arguments *arguments, bool real_cuda, bool must_return)
{
    struct system_outcome outcome;
    char reason[DLS_REASON_MAX];

    if (!real_cuda)
        note_static_runtime(arguments->operands[0]);
    if (!system_run(arguments->operands, must_return, &outcome, reason))
        fail(MSG_FILE_ERROR, "%s", reason);
    return outcome;
}

/* Every process beneath us adds its messages to one file, whatever becomes of standard error. */
static int
start_and_judge(const struct arguments *arguments, bool real_cuda)
{
    const char *named = dls_getenv("DLASHIM_MESSAGE_FILE");
    char path[DLS_PATH_MAX], theirs[DLS_PATH_MAX];
    struct system_outcome outcome = {STATUS_NOT_RUN, 0};
    int error = system_make_temporary(path);

    if (error) {
        fail(MSG_FILE_ERROR, "cannot make a temporary file: %s; check TMPDIR", strerror(error));
        return STATUS_NOT_RUN;
    }
    dls_format(theirs, sizeof(theirs), "%s", named ? named : "");
    if (set_variable("DLASHIM_MESSAGE_FILE", path)) {
        outcome = start(arguments, real_cuda, true);
        if (!judge_messages(arguments, path, *theirs ? theirs : NULL) && outcome.status == 0)
            outcome.status = STATUS_FAILED;
    }
    system_remove(path);
    return system_end_like(outcome);
}

static int
run(const struct arguments *arguments)
{
    bool real_cuda;

    for (size_t i = 0; i < arguments->count; i++)
        if (!apply_option(&arguments->given[i]))
            return STATUS_NOT_RUN;
    if (!set_fake_options(arguments, &real_cuda) || !prefer_our_libraries(real_cuda) ||
        (!dls_getenv("DLASHIM_BACKEND") && !set_variable("DLASHIM_BACKEND", "fake")))
        return STATUS_NOT_RUN;
    if (last_value(arguments, STRICT) || last_value(arguments, FAIL_ON))
        return start_and_judge(arguments, real_cuda);
    return start(arguments, real_cuda, false).status;
}

const struct command run_command = {
    .name = "run",
    .usage = "[OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a program on the fake DLA, NvSci and CUDA",
    .details =
        "Options from --outputs on are the keys of DLASHIM_FAKE, and add to that variable.\n"
        "The exit status is the program's, except that --strict and --fail-on turn 0 into 1.\n"
        "It is 125 if dlashim fails, 126 if the program cannot start, and 127 if it is not "
        "found.\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_PROGRAM,
    .usage_status = STATUS_NOT_RUN,
    .run = run,
};
