/* SPDX-License-Identifier: MIT */
#include "log.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "ledger.h"
#include "show.h"

static _Atomic(dlashim_check_mode) log_check_mode;
static _Atomic(const struct dls_hook *) log_hook;

void
dls_log_set_check_mode(dlashim_check_mode mode)
{
    log_check_mode = mode;
}

void
dls_log_count_with(const struct dls_hook *hook)
{
    log_hook = hook;
}

void
dls_set_last_error(const char *text)
{
    char *buffer = dls_thread_buffer(DLS_MESSAGE_MAX);

    if (buffer)
        dls_format(buffer, DLS_MESSAGE_MAX, "%s", text);
}

const char *
dls_last_error(void)
{
    const char *buffer = dls_thread_buffer(DLS_MESSAGE_MAX);

    return buffer ? buffer : "";
}

struct dls_origin *
dls_locate(cudlaDevHandle device)
{
    const struct dls_hook *hook = log_hook;
    struct dls_origin *origin = hook ? malloc(sizeof(*origin)) : NULL;

    if (origin && hook->locate(device, origin))
        return origin;
    free(origin);
    return NULL;
}

/* What is known of a message before the policy has ruled on it. */
struct draft {
    enum dls_message id;
    dlashim_log_level level;
    bool at_exit;
    const struct dls_origin *origin; /* borrowed; NULL if it is about the present call */
};

static struct dls_ruling DLS_PRINTF(2, 0)
    send_message(struct draft draft, const char *format, va_list arguments)
{
    struct dls_finding finding = {.id = draft.id, .level = draft.level};
    struct dls_ruling ruling = dls_apply_check_mode(log_check_mode, finding);
    const struct dls_hook *hook = log_hook;
    char raw[DLS_MESSAGE_MAX], text[DLS_MESSAGE_MAX];

    if (ruling.level == DLASHIM_LOG_OFF)
        return ruling;

    /* The caller may hold a lock, which a thread that was cancelled here would keep. */
    bool cancellable = dls_allow_cancellation(false);
    bool is_problem = ruling.level <= DLASHIM_LOG_WARNING;
    struct dls_origin *caller = is_problem && !draft.origin ? dls_locate(NULL) : NULL;
    const struct dls_origin *origin = caller ? caller : draft.origin;

    vsnprintf(raw, sizeof(raw), format, arguments);
    if (origin && dls_messages[draft.id].group == DLS_GROUP_MISUSE)
        dls_append(raw, sizeof(raw), " (%s)", origin->phrase);

    struct dls_report report = {
        .level = ruling.level,
        .id = dls_messages[draft.id].id,
        .text = dls_escape(text, sizeof(text), raw, DLS_FOR_TERMINAL),
        .stacks = origin ? origin->stacks : NULL,
        .at_exit = draft.at_exit,
    };
    bool allowed = hook ? hook->count(&report) : dls_ledger_count(&report);

    if (is_problem)
        dls_set_last_error(text);
    report.aborts = ruling.aborts && !allowed;
    dls_show(&report);
    free(caller);
    dls_allow_cancellation(cancellable);
    return ruling;
}

static struct dls_ruling DLS_PRINTF(2, 3)
    send_formatted(struct draft draft, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    struct dls_ruling ruling = send_message(draft, format, arguments);

    va_end(arguments);
    return ruling;
}

bool
dls_misuse_refuses(const char *call, enum dls_message id, const char *text)
{
    const struct dls_hook *hook = log_hook;
    struct draft draft = {.id = id, .level = DLASHIM_LOG_WARNING};
    struct dls_ruling ruling = send_formatted(draft, "%s: %s", call, text);

    if (hook && ruling.level != DLASHIM_LOG_OFF)
        hook->set_explained(true);
    return ruling.refuses;
}

void
dls_end_explanation(void)
{
    const struct dls_hook *hook = log_hook;

    if (hook)
        hook->set_explained(false);
}

void
dls_log(enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send_message((struct draft){.id = id, .level = dls_messages[id].level}, format, arguments);
    va_end(arguments);
}

void
dls_log_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send_message((struct draft){.id = id, .level = level}, format, arguments);
    va_end(arguments);
}

void
dls_log_leak(const struct dls_origin *origin, bool at_exit, const char *text)
{
    struct draft draft = {MSG_LEAK, dls_messages[MSG_LEAK].level, at_exit, origin};

    send_formatted(draft, "%s: %s", at_exit ? "at exit" : "cudlaDestroyDevice", text);
}

cudlaStatus
dls_refuse(enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send_message((struct draft){.id = id, .level = DLASHIM_LOG_ERROR}, format, arguments);
    va_end(arguments);
    return dls_messages[id].status;
}

cudlaStatus
dls_fail(cudlaStatus status, enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    send_message((struct draft){.id = id, .level = DLASHIM_LOG_ERROR}, format, arguments);
    va_end(arguments);
    return status;
}

cudlaStatus
dls_out_of_memory(const char *call)
{
    return dls_refuse(MSG_OUT_OF_MEMORY, "%s: out of memory; free some and try again", call);
}
