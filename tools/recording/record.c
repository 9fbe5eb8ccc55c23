/* `dlashim record`: starts a program with the recorder, and finishes the file after it. */
#include "walk.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/recorder.h"
#include "libraries.h"
#include "recorder/shared.h"

/* The start and the end of a file need about half of this. */
#define SMALLEST_LIMIT 512

enum {
    OUTPUT,
    TASKS,
    MAX_SIZE
};

static const struct option options[] = {
    [OUTPUT] = {"o", "FILE", "The recording to write"},
    [TASKS] = TASKS_OPTION,
    [MAX_SIZE] = {"max-size", "SIZE", "End the recording at this size, such as 500M or 2G"},
};

static bool
read_max_size(const char *text, uint64_t *size)
{
    static const char *const units[] = {"",    "K",   "M", "G",  "T",  "B",  "KiB", "MiB",
                                        "GiB", "TiB", "B", "kB", "MB", "GB", "TB"};
    const int powers = 5, first_decimal = 10;
    double number = 0;
    const char *rest = text ? dls_parse_decimal(text, &number) : NULL;
    int unit = rest ? dls_find_keyword(rest, units, DLS_COUNT(units)) : -1;

    for (int i = 0; i < unit % powers; i++)
        number *= unit >= first_decimal ? 1000 : 1024;
    *size = text && number < (double)INT64_MAX ? (uint64_t)number : UINT64_MAX;
    return !text || (unit >= 0 && *size >= SMALLEST_LIMIT) ||
           fail(MSG_BAD_OPTION,
                "--max-size cannot be \"%.200s\"; give at least %d bytes, such as 500M or 2G", text,
                SMALLEST_LIMIT);
}

/* The recording replaces a file, and so must not be given a device, or one that the program needs.
 */
static bool
read_path(const struct arguments *arguments, char path[DLS_PATH_MAX])
{
    const char *given = last_value(arguments, OUTPUT);

    if (!given || !given[0])
        return fail(MSG_BAD_OPTION, "there is no file to write; add -o FILE");
    for (char **word = arguments->operands; *word; word++)
        if (is_same_file(given, *word))
            return fail(MSG_BAD_OPTION,
                        "-o would replace %s, which the program uses; name another file", given);
    if (!dls_real_path(given, path))
        return system_absolute_path(given, path) ||
               fail(MSG_FILE_ERROR, "the path of %s is too long; shorten it", given);
    return dls_is_regular_file(path) ||
           fail(MSG_FILE_ERROR, "%s is not a plain file; name one", given);
}

static bool
read_options(const struct arguments *arguments, struct recorder_shared *shared)
{
    struct task_range range;

    if (!read_path(arguments, shared->path) || !read_task_range(arguments, TASKS, &range))
        return false;
    shared->first_task = range.first;
    shared->last_task = range.last;
    return read_max_size(last_value(arguments, MAX_SIZE), &shared->max_size);
}

/* Gives a recording of nothing, for the caller to close. NULL after a report. */
static FILE *
start_draft(struct recorder_shared *shared)
{
    struct recording_piece start = {0};
    int error = system_make_draft(shared->path, shared->draft);
    FILE *file = error ? NULL : dls_fopen(shared->draft, 'u');

    recording_put_start(&start);
    shared->size = start.size;
    if (!error)
        error = file ? dls_file_write(file, (const char *)start.bytes, start.size) : errno;
    if (!error)
        error = recorder_close_file(shared, file);
    free(start.bytes);
    if (!error) {
        shared->file = dls_file_identify(file);
        return file;
    }
    fail(MSG_FILE_ERROR, "cannot write beside %s: %s; name another file", shared->path,
         strerror(error));
    if (file) {
        fclose(file);
        remove(shared->draft);
    }
    return NULL;
}

/* Gives the processes' view of `plan`, which stays mapped. NULL after a report. */
static struct recorder_shared *
share(const struct recorder_shared *plan, const char *temporary)
{
    char path[DLS_PATH_MAX];
    size_t size;

    dls_format(path, sizeof(path), "%s/recording", temporary);

    int error = system_make_shared_file(path, plan, sizeof(*plan));
    struct recorder_shared *shared = error ? NULL : dls_map_shared(path, &size);

    if (!shared)
        fail(MSG_FILE_ERROR, "cannot make %s: %s; check TMPDIR", path,
             strerror(error ? error : errno));
    return shared && set_variable(RECORDER_SHARED_VARIABLE, path) ? shared : NULL;
}

static bool
prefer_recorder(const char *temporary)
{
    struct system_folders folders;
    char recorder[DLS_PATH_MAX], reason[DLS_REASON_MAX];

    if (!find_recorder(&folders, recorder))
        return false;
    /* So a program that was linked to NVIDIA's library gets the shim, and that finds NVIDIA's. */
    if (!system_prefer_libraries(&folders, temporary, reason))
        return fail(MSG_NO_BACKEND, "%s", reason);
    return set_variable(DLS_RECORDER_VARIABLE, recorder);
}

/* A process that is still running may add nothing after this. Returns whether the file is kept. */
static bool
finish_file(struct recorder_shared *shared, FILE *file)
{
    dls_file_take_turn(file);
    if (!shared->ended_by)
        shared->ended_by = DROP_UNKNOWN_END;
    recorder_close_file(shared, file);
    /* A recording of no tasks replaces nothing. */
    if (!shared->is_at_path &&
        (shared->written || (shared->numbered && !dls_is_regular_file(shared->path))))
        shared->is_at_path = rename(shared->draft, shared->path) == 0;
    dls_file_end_turn(file);
    return shared->is_at_path || shared->written;
}

static void
print_totals(const struct recorder_shared *shared, FILE *file)
{
    uint64_t unexplained = shared->wanted - shared->written;
    char name[DLS_PATH_MAX];

    for (size_t i = 0; i < DROP_CAUSES; i++)
        unexplained -= shared->dropped[i];
    if (unexplained)
        warn(MSG_RECORD_DROPPED,
             "%" PRIu64
             " task%s in flight or unwritten when the program ended; let it wait for its "
             "tasks, and return from main()",
             unexplained, unexplained == 1 ? " was" : "s were");
    dls_escape(name, sizeof(name),
               shared->is_at_path || !shared->written ? shared->path : shared->draft,
               DLS_FOR_TERMINAL);
    fprintf(stderr, "dlashim record: %" PRIu64 " of %" PRIu64 " task%s recorded",
            (uint64_t)shared->written, (uint64_t)shared->numbered, plural(shared->numbered));
    if (shared->is_at_path || shared->written)
        fprintf(stderr, " in %s, which has %" PRIu64 " bytes\n", name, dls_file_size(file));
    else
        fprintf(stderr, ", so %s is left as it was\n", name);
    for (size_t i = 0; i < DROP_CAUSES; i++)
        if (shared->dropped[i])
            fprintf(stderr, "  %" PRIu64 " dropped, because %s\n", (uint64_t)shared->dropped[i],
                    drop_words[i][0]);
}

static struct system_outcome
run_program(char **program, const struct recorder_shared *plan, FILE *file, const char *temporary)
{
    struct system_outcome outcome = {.status = STATUS_OWN_FAILURE};
    struct recorder_shared *shared = share(plan, temporary);
    char reason[DLS_REASON_MAX];
    bool has_run =
        shared && prefer_recorder(temporary) &&
        (system_run(program, true, &outcome, reason) || fail(MSG_FILE_ERROR, "%s", reason));

    if (!has_run || !finish_file(shared, file))
        remove(plan->draft);
    if (has_run && shared->numbered)
        print_totals(shared, file);
    if (has_run && !shared->numbered) {
        fail(MSG_RECORD_DROPPED, "no task reached the recorder, so nothing is written; the program "
                                 "must submit one, keep "
                                 "its environment, and not be setuid");
        outcome.status = outcome.status ? outcome.status : STATUS_FAILED;
    }
    return outcome;
}

static int
record(const struct arguments *arguments)
{
    static struct recorder_shared plan = {.mark = RECORDER_MARK,
                                          .next_channel = RECORDING_TASK_CHANNEL + 1};
    char temporary[DLS_PATH_MAX];

    if (!read_options(arguments, &plan))
        return STATUS_OWN_FAILURE;

    int error = system_make_temporary(temporary);

    if (error) {
        fail(MSG_FILE_ERROR, "cannot make a temporary file: %s; check TMPDIR", strerror(error));
        return STATUS_OWN_FAILURE;
    }

    FILE *file = start_draft(&plan);
    struct system_outcome outcome = {.status = STATUS_OWN_FAILURE};

    if (file) {
        outcome = run_program(arguments->operands, &plan, file, temporary);
        fclose(file);
    }
    system_remove_temporary(temporary);
    return system_end_like(outcome);
}

const struct command record_command = {
    .name = "record",
    .usage = "-o FILE [OPTION...] -- PROGRAM [ARGUMENT...]",
    .summary = "Record a program's tasks, on a board or inside `dlashim run`",
    .details =
        "The exit status is the program's, except that it is 1 if the program submits no task.\n"
        "It is 125 if dlashim fails, 126 if the program cannot start, and 127 if it is not "
        "found.\n",
    .examples = "  dlashim record -o drive.mcap --max-size 10G -- ./app model.dla\n"
                "  dlashim run --strict --replay drive.mcap -- ./app model.dla\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_PROGRAM,
    .usage_status = STATUS_OWN_FAILURE,
    .run = record,
};
