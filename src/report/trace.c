/*
 * Each event overwrites the closing bracket and ends with a new one, in one write. So
 * the file is strict JSON at every moment, and needs no help at exit or after a crash.
 */
#include "trace.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/status.h"
#include "loader/backend.h"
#include "log.h"
#include "settings.h"

#define TAIL "\n]\n"
#define ENGINE_TRACK 1000000000U /* above any thread's number */

static dls_mutex lock = DLS_MUTEX_INIT;
static _Atomic uint64_t owner; /* the process that opened the file; a forked child keeps off it */
static FILE *file;             /* NULL again after a failed write */
static uint64_t origin;

/* `members` continues the event's object. Times are split by hand: %f would obey the locale. */
static void DLS_PRINTF(4, 5)
    emit(char phase, uint64_t track, uint64_t time, const char *members, ...)
{
    char rest[2 * DLS_MESSAGE_MAX + 256], event[sizeof(rest) + 256];
    uint64_t process = owner;
    va_list arguments;

    if (!process || process != dls_process_id())
        return;
    va_start(arguments, members);
    vsnprintf(rest, sizeof(rest), members, arguments);
    va_end(arguments);
    time = time > origin ? time - origin : 0;
    dls_format(event, sizeof(event),
               ",\n{\"ph\":\"%c\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64 ",\"ts\":%" PRIu64
               ".%03u,%s}" TAIL,
               phase, process, track, time / 1000, (unsigned)(time % 1000), rest);

    dls_mutex_lock(&lock);
    bool failed = file && (fseek(file, -(long)strlen(TAIL), SEEK_END) != 0 ||
                           fputs(event, file) < 0 || fflush(file) != 0);
    int error = errno;

    if (failed) {
        fclose(file);
        file = NULL;
    }
    dls_mutex_unlock(&lock);
    if (failed)
        dls_log_as(DLASHIM_LOG_WARNING, MSG_FILE_ERROR,
                   "the trace ends here: %s; name another file in DLASHIM_TRACE", strerror(error));
}

static bool
open_file(const char *pattern)
{
    static char buffer[4 * DLS_MESSAGE_MAX];

    file = dls_create_for_process(pattern);
    if (!file)
        return false;
    setvbuf(file, buffer, _IOFBF, sizeof(buffer));
    fprintf(file,
            "[{\"ph\":\"M\",\"pid\":%" PRIu64
            ",\"name\":\"process_name\",\"args\":{\"name\":\"dlashim\"}}" TAIL,
            dls_process_id());
    fflush(file);
    origin = dls_now();
    owner = dls_process_id();
    return true;
}

bool
dls_trace_start(void)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const char *pattern = dls_trusted_variable("DLASHIM_TRACE", &said);

    if (!pattern || owner)
        return pattern != NULL;
    dls_mutex_lock(&lock);
    bool opened = owner || open_file(pattern);
    int error = errno;
    dls_mutex_unlock(&lock);
    if (!opened && !atomic_flag_test_and_set(&said))
        dls_log_as(DLASHIM_LOG_WARNING, MSG_FILE_ERROR,
                   "cannot write the trace %s: %s; name another file in DLASHIM_TRACE", pattern,
                   strerror(error));
    return opened;
}

void
dls_trace_message(dlashim_log_level level, const char *id, const char *text)
{
    char escaped[2 * DLS_MESSAGE_MAX];

    if (owner)
        emit('i', dls_thread_id(), dls_now(),
             "\"cat\":\"message\",\"name\":\"%s\",\"s\":\"t\",\"args\":{\"level\":\"%s\",\"text\":"
             "\"%s\"}",
             id, dls_level_name(level), dls_escape(escaped, sizeof(escaped), text, DLS_FOR_JSON));
}

void
dls_trace_task(const struct dls_task_span *span)
{
    static atomic_uint named; /* a bit for each engine */
    char output[DLS_ESCAPED(CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN)];
    uint64_t length = span->end - span->start;

    if (!(atomic_fetch_or(&named, 1U << span->engine) & 1U << span->engine))
        emit('M', ENGINE_TRACK + span->engine, 0,
             "\"name\":\"thread_name\",\"args\":{\"name\":\"DLA %u (fake)\"}", span->engine);
    emit('X', ENGINE_TRACK + span->engine, span->start,
         "\"dur\":%" PRIu64 ".%03u,\"cat\":\"task\",\"name\":\"task %" PRIu64
         "\",\"args\":{\"output\":\"%s\",\"status\":%d,\"meaning\":\"%s\"}",
         length / 1000, (unsigned)(length % 1000), span->number,
         dls_escape(output, sizeof(output), span->output, DLS_FOR_JSON), (int)span->status,
         dls_status_name((int)span->status));
}

/* Entry and exit are separate events, so that a call that never returned is in the file. */
static const struct dls_functions *
enter(const char *call)
{
    emit('B', dls_thread_id(), dls_now(), "\"cat\":\"call\",\"name\":\"%s\"", call);
    return &dls_backend()->direct;
}

static cudlaStatus
leave(cudlaStatus status)
{
    emit('E', dls_thread_id(), dls_now(), "\"args\":{\"status\":%d,\"meaning\":\"%s\"}",
         (int)status, dls_status_name((int)status));
    return status;
}

void
dls_trace_refusal(const char *call, cudlaStatus status)
{
    enter(call);
    leave(status);
}

#define X(name, parameters, arguments)                                                             \
    static cudlaStatus traced_##name parameters                                                    \
    {                                                                                              \
        return leave(enter("cudla" #name)->name arguments);                                        \
    }
DLS_FUNCTIONS(X)
#undef X

/* On hardware only a task's submission can be seen. */
static cudlaStatus
traced_submission(cudlaDevHandle device, const cudlaTask *tasks, uint32_t count, void *stream,
                  uint32_t flags)
{
    cudlaStatus status = traced_SubmitTask(device, tasks, count, stream, flags);

    for (uint32_t i = 0; status == cudlaSuccess && tasks && i < count; i++)
        emit('i', dls_thread_id(), dls_now(),
             "\"cat\":\"submit\",\"name\":\"%s\",\"s\":\"t\",\"args\":{\"device\":\"%p\","
             "\"stream\":\"%p\",\"inputs\":%" PRIu32 ",\"outputs\":%" PRIu32 ",\"flags\":%" PRIu32
             "}",
             tasks[i].outputTensor ? "task submitted" : "events stored", (void *)device, stream,
             tasks[i].numInputTensors, tasks[i].numOutputTensors, flags);
    return status;
}

#define traced_SubmitTask traced_submission
#define X(name, parameters, arguments) traced_##name,
const struct dls_functions dls_traced_functions = {DLS_FUNCTIONS(X)};
#undef X
