/* SPDX-License-Identifier: MIT */
/*
 * Each event overwrites the closing bracket and ends with a new one, in one write. So the file is
 * strict JSON at every moment, and needs no help at exit or after a crash. A write that runs out of
 * room is taken back.
 *
 * Processes may share the file, and then write in turns. A process starts it afresh only if no
 * other has it open and it is not from this `dlashim run`. The first line tells which run it is
 * from.
 *
 * The program may close our descriptor, and then open a file of its own under the same number. So
 * each write first checks that the descriptor still leads to the trace.
 */
#include "trace.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "environment.h"
#include "ledger.h"

#define TRACE_TAIL "\n]\n"

static dls_mutex trace_lock = DLS_MUTEX_INIT;
static struct {
    atomic_bool started;
    FILE *file;            /* NULL again after a failed write */
    struct dls_file_id id; /* of `file`, when it was opened */
    uint64_t process;      /* that opened `file`; a forked child opens its own */
    dls_trace_failure_fn on_failure;
    char pattern[DLS_PATH_MAX];
    char run[DLS_PATH_MAX]; /* empty outside `dlashim run` */
} trace;

struct dls_json
dls_trace_begin(char phase, uint64_t track, uint64_t time, const char *name)
{
    struct dls_json event = {0};

    dls_json_open(&event, NULL, '{');
    dls_json_string(&event, "ph", (char[]){phase, '\0'});
    dls_json_unsigned(&event, "pid", dls_process_id());
    dls_json_unsigned(&event, "tid", track);
    dls_json_thousandths(&event, "ts", time);
    if (name)
        dls_json_string(&event, "name", name);
    return event;
}

void
dls_trace_end(struct dls_json *event, void (*write)(const char *event))
{
    dls_json_close(event, '}');
    if (!event->failed)
        write(event->text);
    dls_json_free(event);
}

/* Writes the event after `opening`, and then the tail. Returns 0 or an errno value. */
static int
write_event(const char *opening, const char *event)
{
    size_t size = strlen(opening) + strlen(event) + sizeof(TRACE_TAIL);
    char *text = malloc(size);

    if (!text)
        return ENOMEM;
    dls_format(text, size, "%s%s" TRACE_TAIL, opening, event);

    int error = dls_file_write(trace.file, text, size - 1);

    free(text);
    return error;
}

static int
append_event(const char *event)
{
    if (fseek(trace.file, -(long)strlen(TRACE_TAIL), SEEK_END) != 0)
        return errno;

    long tail = ftell(trace.file);
    int error = write_event(",\n", event);

    /* The old tail's bytes are the file's already, so writing them again needs no room. */
    if (error && dls_file_cut(trace.file, tail + (long)strlen(TRACE_TAIL)) &&
        fseek(trace.file, tail, SEEK_SET) == 0)
        dls_file_write(trace.file, TRACE_TAIL, strlen(TRACE_TAIL));
    return error;
}

/* Whether the file holds a trace that this process should add to. */
static bool
continues_trace(bool alone)
{
    char first_line[2 * DLS_PATH_MAX] = "";
    size_t size = fread(first_line, 1, sizeof(first_line) - 1, trace.file);

    first_line[strcspn(first_line, "\n")] = '\0';
    return size > 0 && (!alone || (trace.run[0] && strstr(first_line, trace.run)));
}

static int
write_first_event(const char *event)
{
    if (continues_trace(dls_file_join(trace.file)))
        return append_event(event);
    if (!dls_file_cut(trace.file, 0) || fseek(trace.file, 0, SEEK_SET) != 0)
        return errno;

    int error = write_event("[", event);

    if (error)
        dls_file_cut(trace.file, 0);
    return error;
}

/* For a file that this process has written to before. */
static int
rejoin_and_append(const char *event)
{
    dls_file_join(trace.file);
    return append_event(event);
}

/* Writes one event during a turn. Returns 0, or an errno value once the file has been closed. */
static int
write_in_turn(int (*write)(const char *event), const char *event)
{
    dls_file_take_turn(trace.file);

    int error = write(event);

    dls_file_end_turn(trace.file);
    if (error) {
        fclose(trace.file);
        trace.file = NULL;
    }
    return error;
}

static bool
file_is_ours(void)
{
    struct dls_file_id id = dls_file_identify(trace.file);

    return id.volume == trace.id.volume && id.index == trace.id.index;
}

/* A descriptor that is no longer ours must not even be closed. */
static int
open_file(void)
{
    if (trace.file && file_is_ours())
        fclose(trace.file);
    trace.process = dls_process_id();
    trace.file = dls_open_for_process(trace.pattern, 'u');
    if (!trace.file)
        return errno;
    trace.id = dls_file_identify(trace.file);
    return 0;
}

static int
open_for_this_process(void)
{
    char program[DLS_PROGRAM_MAX];
    int error = open_file();

    if (error)
        return error;
    dls_command_line(program, sizeof(program));

    struct dls_json event = dls_trace_begin('M', 0, 0, "process_name");

    dls_json_open(&event, "args", '{');
    dls_json_string(&event, "name", program);
    dls_json_string(&event, "run", trace.run);
    dls_json_close(&event, '}');
    dls_json_close(&event, '}');
    error = event.failed ? ENOMEM : write_in_turn(write_first_event, event.text);
    dls_json_free(&event);
    return error;
}

/* Another thread of the parent's may have held the lock. */
static void
reset_trace_lock(void)
{
    dls_mutex_init(&trace_lock);
}

/* The file may be opened again after the program has changed its folder. */
static void
keep_pattern(const char *pattern)
{
    const char *name = dls_base_name(pattern);
    char folder[DLS_PATH_MAX], real[DLS_PATH_MAX];

    dls_format(folder, sizeof(folder), "%.*s.", (int)(name - pattern), pattern);
    if (!dls_real_path(folder, real) || strstr(real, "%p") ||
        !dls_format(trace.pattern, sizeof(trace.pattern), "%s%c%s", real, DLS_SEPARATORS[0], name))
        dls_format(trace.pattern, sizeof(trace.pattern), "%s", pattern);
}

int
dls_trace_open(const char *pattern, dls_trace_failure_fn on_failure)
{
    const char *run = dls_file_variable(DLS_LEDGER_VARIABLE);
    bool cancellable = dls_allow_cancellation(false);
    int error = 0;

    dls_mutex_lock(&trace_lock);
    if (!trace.started) {
        keep_pattern(pattern);
        dls_format(trace.run, sizeof(trace.run), "%s", run ? dls_base_name(run) : "");
        trace.on_failure = on_failure;
        error = open_for_this_process();
        trace.started = !error;
        if (!error)
            dls_on_fork(NULL, NULL, reset_trace_lock);
    }
    dls_mutex_unlock(&trace_lock);
    dls_allow_cancellation(cancellable);
    return error;
}

/* The caller holds the lock, and the file is open. */
static int
add_event(const char *event)
{
    int error = 0;

    if (trace.process != dls_process_id()) {
        error = open_for_this_process();
    } else if (!file_is_ours()) {
        error = open_file();
        return error ? error : write_in_turn(rejoin_and_append, event);
    }
    return error ? error : write_in_turn(append_event, event);
}

void
dls_trace_write(const char *event)
{
    if (!trace.started)
        return;

    bool cancellable = dls_allow_cancellation(false);
    int error = 0;

    dls_mutex_lock(&trace_lock);
    if (trace.file)
        error = add_event(event);
    dls_mutex_unlock(&trace_lock);
    if (error)
        trace.on_failure(error);
    dls_allow_cancellation(cancellable);
}

void
dls_trace_message(const struct dls_report *report)
{
    if (!trace.started)
        return;

    struct dls_json event = dls_trace_begin('i', dls_thread_id(), dls_now(), report->id);

    dls_json_string(&event, "cat", "message");
    dls_json_string(&event, "s", "t");
    dls_json_open(&event, "args", '{');
    dls_json_string(&event, "level", dls_level_name(report->level));
    dls_json_string(&event, "text", report->text);
    dls_json_close(&event, '}');
    dls_trace_end(&event, dls_trace_write);
}
