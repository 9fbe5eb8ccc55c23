/*
 * `dlashim run`: sets up the environment in which a program gets the fakes, and starts it.
 *
 * If there is nothing to do afterwards, the program takes the command's place. Otherwise the
 * command waits, and verdict.c judges what the program and its children have recorded.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "core/options.h"
#include "formats/onnx/onnx.h"
#include "libraries.h"
#include "linked_in.h"
#include "system.h"
#include "verdict.h"

#define OPTIONS_MAX 64
#define HELP_MAX 256

enum {
    STRICT,
    FAIL_ON,
    ALLOW,
    ALLOW_FROM,
    SARIF,
    JUNIT,
    EXPECT_TASKS,
    STOP_AFTER_TASKS,
    DELAYS,
    CHECK,
    LOG,
    TRACE,
    FIRST_KEY /* From here on, each is a key of DLASHIM_FAKE. */
};

static const struct option own_options[FIRST_KEY] = {
    [STRICT] = {"strict", NULL, "The verdict\nFail after any warning or error"},
    [FAIL_ON] = {"fail-on", "ID", "Fail after this message, even a note (may repeat)"},
    [ALLOW] =
        {"allow", "ID[:PATTERN]",
         "Accept this message, or its findings in a file or function that matches (may repeat)"},
    [ALLOW_FROM] = {"allow-from", "FILE", "The same for each line of a file (may repeat)"},
    [SARIF] = {"sarif", "FILE", "Write the findings as SARIF, for code scanning"},
    [JUNIT] = {"junit", "FILE", "Write the findings as JUnit XML"},
    [EXPECT_TASKS] = {"expect-tasks", "N",
                      "Fail unless the program and its children end at least N tasks"},
    [STOP_AFTER_TASKS] = {"stop-after-tasks", "N",
                          "End the program after N tasks; what it still holds is no leak"},
    [DELAYS] = {"delays", NULL,
                "Delay threads, to show those that rely on timing. It implies --strict, and the "
                "program's own status does not count"},
    [CHECK] =
        {"check", "MODE",
         "Checks and messages\nWhat a misuse leads to: off, warn, strict or abort (default warn)"},
    [LOG] = {"log", "LEVEL", "What is shown: off, error, warn, info or debug (default warn)"},
    [TRACE] = {"trace", "FILE", "Write a timeline for Perfetto"},
};

static void
write_help(const struct dlf_option *key, char help[HELP_MAX])
{
    if (key->heading)
        dls_append(help, HELP_MAX, "%s\n", key->heading);
    dls_append(help, HELP_MAX, "%s", key->meaning);
    for (size_t i = 0; key->choices && key->choices[i]; i++) {
        const char *before = key->choices[i + 1] ? ", " : " or ";

        dls_append(help, HELP_MAX, "%s%s", i == 0 ? ": " : before, key->choices[i]);
    }
    if (key->usual)
        dls_append(help, HELP_MAX, " (default %s)", key->usual);
    if (key->repeats)
        dls_append(help, HELP_MAX, " (may repeat)");
}

static const struct option *
list_options(size_t *count)
{
    static struct option options[OPTIONS_MAX];
    static char helps[OPTIONS_MAX][HELP_MAX];
    size_t at = FIRST_KEY;

    memcpy(options, own_options, sizeof(own_options));
    for (const struct dlf_option *key = dlf_option_table; key->key && at < OPTIONS_MAX; key++) {
        if (key->is_switch)
            continue;
        write_help(key, helps[at]);
        options[at] = (struct option){key->key, key->value, helps[at]};
        at++;
    }
    *count = at;
    return options;
}

static bool
is_path(const struct option *option)
{
    static const char *const paths[] = {"FILE", "DIR", "LOADABLE"};

    return option->value && dls_find_word(option->value, paths, DLS_COUNT(paths)) >= 0;
}

/* Paths are made absolute, since the program may change its folder before it uses them. */
static const char *
value_of(const struct option *option, const char *value, char absolute[DLS_PATH_MAX])
{
    return is_path(option) && system_absolute_path(value, absolute) ? absolute : value;
}

/* Adds the options to DLASHIM_FAKE, having put them through the fake's own parser. */
static bool
set_fake_options(const struct arguments *arguments, struct dlf_options *parsed)
{
    const char *before = dls_getenv("DLASHIM_FAKE");
    char reason[DLS_REASON_MAX], absolute[DLS_PATH_MAX];

    if (before && !dlf_parse_options(parsed, before, NULL, reason))
        return fail(MSG_BAD_OPTION, "DLASHIM_FAKE: %s", reason);
    for (size_t i = 0; i < arguments->count; i++) {
        const struct given *given = &arguments->given[i];
        const struct option *option = &arguments->command->options[given->option];

        if (given->option < FIRST_KEY)
            continue;

        const char *value = value_of(option, given->value, absolute);

        if (!dlf_parse_options(parsed, option->name, value, reason))
            return fail(MSG_BAD_OPTION, "--%s: %s", option->name, reason);
        if (!add_fake_option(option->name, value))
            return false;
    }
    return true;
}

static bool
mark_message(const struct given *given, bool marks[DLS_MESSAGE_COUNT])
{
    char list[DLS_MESSAGE_MAX] = "";
    enum dls_message id;

    if (dls_find_message(given->value, &id)) {
        marks[id] = true;
        return true;
    }
    for (size_t i = 0; i < DLS_MESSAGE_COUNT; i++)
        dls_append(list, sizeof(list), "%s%s", i ? ", " : "", dls_messages[i].id);
    return fail(MSG_BAD_OPTION, "--%s cannot be \"%.200s\"; use one of %s",
                own_options[given->option].name, given->value, list);
}

/* A folder that is missing should not be found out only after a long run. */
static bool
name_report(const struct given *given, char path[DLS_PATH_MAX])
{
    const char *mark = strstr(given->value, "%p");
    char folder[DLS_PATH_MAX], real[DLS_PATH_MAX];

    if (mark)
        dls_format(path, DLS_PATH_MAX, "%.*s%" PRIu64 "%s", (int)(mark - given->value),
                   given->value, dls_process_id(), mark + strlen("%p"));
    else
        dls_format(path, DLS_PATH_MAX, "%s", given->value);
    dls_format(folder, sizeof(folder), "%.*s.", (int)(dls_base_name(path) - path), path);
    return dls_real_path(folder, real) ||
           fail(MSG_FILE_ERROR,
                "--%s cannot be written, since the folder of %s is missing; make it",
                own_options[given->option].name, path);
}

static bool
apply_option(const struct given *given, struct rules *rules)
{
    char absolute[DLS_PATH_MAX], reason[DLS_REASON_MAX];
    dlashim_check_mode mode;
    dlashim_log_level level;

    rules->judged |= given->option <= DELAYS;
    switch (given->option) {
    case STRICT:
        rules->strict = true;
        return true;
    case DELAYS:
        rules->strict = true;
        rules->ignores_status = true;
        return add_fake_option("delays", "on");
    case FAIL_ON:
        return mark_message(given, rules->fails_on);
    case ALLOW:
        return dlf_allow_add(&rules->allowed, given->value, reason) ||
               fail(MSG_BAD_OPTION, "--allow: %s", reason);
    case ALLOW_FROM:
        return dlf_allow_add_file(&rules->allowed, given->value, reason) ||
               fail(MSG_BAD_OPTION, "--allow-from: %s", reason);
    case SARIF:
        return name_report(given, rules->sarif);
    case JUNIT:
        return name_report(given, rules->junit);
    case CHECK:
        rules->chose_check_mode = true;
        if (!dls_parse_check_mode(given->value, &mode))
            return fail(MSG_BAD_OPTION, "--check cannot be \"%s\"; use off, warn, strict or abort",
                        given->value);
        return set_variable("DLASHIM_CHECK", given->value);
    case LOG:
        if (!dls_parse_log_level(given->value, &level))
            return fail(MSG_BAD_OPTION,
                        "--log cannot be \"%s\"; use off, error, warn, info or debug",
                        given->value);
        return set_variable("DLASHIM_LOG", given->value);
    case TRACE:
        return set_variable("DLASHIM_TRACE", value_of(&own_options[TRACE], given->value, absolute));
    default:
        return true;
    }
}

/* A report replaces its file, which must therefore be none that the run is given. */
static bool
check_report(const struct arguments *arguments, int option)
{
    const char *path = last_value(arguments, option);

    for (size_t i = 0; path && i < arguments->count; i++) {
        const struct given *given = &arguments->given[i];
        const struct option *other = &arguments->command->options[given->option];

        if (given->option != option && is_path(other) &&
            (strcmp(path, given->value) == 0 || is_same_file(path, given->value)))
            return fail(MSG_BAD_OPTION, "--%s and --%s both name %s; give each its own file",
                        own_options[option].name, other->name, path);
    }
    for (char **word = arguments->operands; *word; word++)
        if (is_same_file(path, *word))
            return fail(MSG_BAD_OPTION,
                        "--%s would replace %s, which the program uses; name another file",
                        own_options[option].name, path);
    return true;
}

static bool
apply_options(const struct arguments *arguments, struct rules *rules, bool *real_cuda)
{
    struct dlf_options parsed = dlf_default_options();
    const char *message_file = dls_getenv("DLASHIM_MESSAGE_FILE");
    char absolute[DLS_PATH_MAX];

    if (message_file && system_absolute_path(message_file, absolute) &&
        !set_variable("DLASHIM_MESSAGE_FILE", absolute))
        return false;
    for (size_t i = 0; i < arguments->count; i++)
        if (!apply_option(&arguments->given[i], rules))
            return false;
    if (!check_report(arguments, SARIF) || !check_report(arguments, JUNIT))
        return false;
    if (!whole_value(arguments, EXPECT_TASKS, 0, UINT64_MAX, &rules->expected_tasks) ||
        !whole_value(arguments, STOP_AFTER_TASKS, 1, UINT64_MAX, &rules->stop_after))
        return false;

    bool sound = set_fake_options(arguments, &parsed);
    const char *summary = dlf_last_setting(parsed.settings, DLF_KEY_SUMMARY);

    if (summary)
        dls_format(rules->summary, sizeof(rules->summary), "%s", summary);
    *real_cuda = parsed.real_cuda;
    dlf_free_settings(parsed.settings);
    return sound && (dls_getenv("DLASHIM_BACKEND") || set_variable("DLASHIM_BACKEND", "fake"));
}

/* `temporary` may be NULL if the system does not need one. */
static bool
prepare_start(char **program, const struct system_folders *folders, const char *temporary)
{
    char reason[DLS_REASON_MAX];

    if (!system_prefer_libraries(folders, temporary, reason))
        return fail(MSG_NO_BACKEND, "%s", reason);
    /* The fakes would set this themselves, but later, when other threads may be reading variables.
     */
    if (!dls_getenv(ONNX_NO_TELEMETRY_VARIABLE) && !set_variable(ONNX_NO_TELEMETRY_VARIABLE, "1"))
        return false;
    return check_linked_in(program[0], folders->cuda != NULL);
}

static int
start_in_our_place(char **program, const struct system_folders *folders)
{
    struct system_outcome outcome = {.status = STATUS_OWN_FAILURE};
    char reason[DLS_REASON_MAX];

    if (prepare_start(program, folders, NULL) && !system_run(program, false, &outcome, reason))
        fail(MSG_FILE_ERROR, "%s", reason);
    return outcome.status;
}

/* `error` says why there is none. A trace or a summary can do without, but a verdict cannot. */
static int
start_without_ledger(char **program, const struct system_folders *folders,
                     const struct rules *rules, int error)
{
    if (rules->judged || system_needs_temporary(folders)) {
        fail(MSG_FILE_ERROR, "cannot make a temporary file: %s; check TMPDIR", strerror(error));
        return STATUS_OWN_FAILURE;
    }
    note(MSG_FILE_ERROR,
         "cannot make a temporary file: %s, so each process starts the trace and the summary "
         "afresh; "
         "check TMPDIR",
         strerror(error));
    return start_in_our_place(program, folders);
}

static struct system_outcome
start_and_judge(char **program, const struct verdict *verdict)
{
    const atomic_bool *stop = verdict->file->run.stop_after ? &verdict->file->run.stopped : NULL;
    struct system_outcome outcome;
    char reason[DLS_REASON_MAX];

    if (!system_run_until(program, stop, &outcome, reason)) {
        fail(MSG_FILE_ERROR, "%s", reason);
        verdict_give_up(verdict->rules, program[0], reason);
        return outcome;
    }
    /* Delays trip watchdogs. But a run that someone has interrupted has not passed. */
    if (verdict->rules->ignores_status && outcome.status != 0 && !outcome.was_interrupted) {
        fprintf(
            stderr,
            "dlashim run: the program ended with status %d, which does not count with --delays\n",
            outcome.status);
        outcome = (struct system_outcome){0};
    }
    reason[0] = '\0';
    if (outcome.signal)
        dls_because(reason, "the program was ended by signal %d", outcome.signal);
    else if (outcome.status)
        dls_because(reason, "the program ended with status %d", outcome.status);
    if (!verdict_give(verdict, program[0], reason) && outcome.status == 0)
        outcome.status = STATUS_FAILED;
    return outcome;
}

static int
start_and_wait(char **program, const struct system_folders *folders, const struct rules *rules)
{
    struct system_outcome outcome = {.status = STATUS_OWN_FAILURE};
    struct verdict verdict;
    char temporary[DLS_PATH_MAX];
    int error = system_make_temporary(temporary);

    if (error)
        return start_without_ledger(program, folders, rules, error);
    error = verdict_open(&verdict, rules, temporary);
    if (!error && prepare_start(program, folders, temporary))
        outcome = start_and_judge(program, &verdict);
    else
        verdict_give_up(rules, program[0], "dlashim could not prepare the run; its log says why");
    verdict_close(&verdict);
    system_remove_temporary(temporary);
    verdict_stop_outer(&verdict);
    if (error)
        return start_without_ledger(program, folders, rules, error);
    return system_end_like(outcome);
}

static int
run(const struct arguments *arguments)
{
    struct system_folders folders;
    static struct rules rules; /* It is too large for some stacks. */
    bool real_cuda = false;

    if (!apply_options(arguments, &rules, &real_cuda) || !find_fakes(real_cuda, &folders))
        return STATUS_OWN_FAILURE;
    /* The processes of a run share a trace or a summary through its ledger too. */
    if (rules.judged || rules.summary[0] || dls_getenv("DLASHIM_TRACE") ||
        system_needs_temporary(&folders))
        return start_and_wait(arguments->operands, &folders, &rules);
    return start_in_our_place(arguments->operands, &folders);
}

const struct command run_command = {
    .name = "run",
    .usage = "[OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Run a program on the fake DLA, NvSci and CUDA",
    .details =
        "Options from --outputs on are also the keys of DLASHIM_FAKE, and add to that variable.\n"
        "The exit status is the program's, except that a verdict that fails turns 0 into 1.\n"
        "It is 125 if dlashim fails, 126 if the program cannot start, and 127 if it is not "
        "found.\n",
    .examples = "  dlashim run --strict --onnx model.onnx -- ./app model.dla\n"
                "  dlashim run --strict --complete lazy --expect-tasks 1 -- ctest -j8\n"
                "  dlashim run --strict --allow-from known.txt --sarif dla.sarif -- ./app\n"
                "  dlashim run --delays -- ./pipeline\n"
                "  dlashim run --strict --stop-after-tasks 100 -- ./service\n",
    .list_options = list_options,
    .takes = TAKES_PROGRAM,
    .usage_status = STATUS_OWN_FAILURE,
    .run = run,
};
