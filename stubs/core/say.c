/*
 * The fakes' messages. They take the shim's route: the policy rules on each, it is counted, and it
 * is shown. Showing may run the program's callback, so that step waits until the lock is free.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

#include "report/policy.h"
#include "report/show.h"
#include "site.h"

struct dlf_message {
    struct dlf_message *next;
    const struct dls_host *host; /* that will show it; NULL if no shim does */
    bool explains_failure;
    struct dls_report report;
    char text[DLS_MESSAGE_MAX];
    char details[];
};

/* What is known of a message before the policy has ruled on it. */
struct draft {
    enum dls_message id;
    dlashim_log_level level;
    bool is_misuse;
    const char *call;    /* starts the text, unless it is NULL */
    const char *details; /* may be NULL */
};

static struct dlf_message *waiting, **waiting_end = &waiting;

bool
dlf_has_messages(void)
{
    return waiting != NULL;
}

struct dlf_message *
dlf_take_messages(void)
{
    struct dlf_message *messages = waiting;

    waiting = NULL;
    waiting_end = &waiting;
    return messages;
}

void
dlf_deliver_messages(struct dlf_message *messages)
{
    for (struct dlf_message *next; messages; messages = next) {
        next = messages->next;
        if (messages->explains_failure)
            dlf_hosts_set_last_error(messages->text);
        if (messages->host)
            messages->host->show(&messages->report);
        else
            dls_show(&messages->report);
        free(messages);
    }
}

static void
show_later(const struct dls_report *report, enum dls_message id)
{
    size_t details_size = report->details ? strlen(report->details) + 1 : 0;
    struct dlf_message *message = malloc(sizeof(*message) + details_size);

    /* Without memory it is shown here and now, where no callback can run under the lock. */
    if (!message) {
        dls_show(report);
        return;
    }
    message->next = NULL;
    message->host = dlf_host();
    message->explains_failure = report->level <= DLASHIM_LOG_WARNING || id == MSG_FAULT;
    message->report = *report;
    message->report.text = memcpy(message->text, report->text, strlen(report->text) + 1);
    if (report->details)
        message->report.details = memcpy(message->details, report->details, details_size);
    *waiting_end = message;
    waiting_end = &message->next;
}

static struct dls_ruling DLS_PRINTF(2, 0)
    post(struct draft draft, const char *format, va_list arguments)
{
    struct dls_finding finding = {draft.id, draft.level, draft.is_misuse};
    struct dls_ruling ruling = dls_apply_check_mode(dlf_check_mode(), finding);
    char raw[DLS_MESSAGE_MAX] = "", text[DLS_MESSAGE_MAX];

    if (ruling.level == DLASHIM_LOG_OFF)
        return ruling;
    if (draft.call)
        dls_format(raw, sizeof(raw), "%s: ", draft.call);
    vsnprintf(raw + strlen(raw), sizeof(raw) - strlen(raw), format, arguments);
    if (dls_messages[draft.id].group == DLS_GROUP_MISUSE && !draft.details &&
        dlf_thread()->is_api_call && dlf_describe_caller(text, sizeof(text)))
        dls_append(raw, sizeof(raw), " (called at %s)", text);

    struct dls_report report = {
        .level = ruling.level,
        .id = dls_messages[draft.id].id,
        .text = dls_escape(text, sizeof(text), raw, DLS_FOR_TERMINAL),
        .details = draft.details,
        .at_exit = dlf_state()->exiting,
    };
    bool allowed = dlf_count_message(&report);

    report.aborts = ruling.aborts && !allowed;
    show_later(&report, draft.id);
    return ruling;
}

DLS_EXPORT void
dlf_say(enum dls_message id, const char *format, ...)
{
    struct draft draft = {.id = id, .level = dls_messages[id].level};
    va_list arguments;

    va_start(arguments, format);
    post(draft, format, arguments);
    va_end(arguments);
}

DLS_EXPORT void
dlf_say_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
{
    struct draft draft = {.id = id, .level = level};
    va_list arguments;

    va_start(arguments, format);
    post(draft, format, arguments);
    va_end(arguments);
}

DLS_EXPORT void
dlf_say_with_details(dlashim_log_level level, enum dls_message id, const char *details,
                     const char *format, ...)
{
    struct draft draft = {.id = id, .level = level, .details = details};
    va_list arguments;

    va_start(arguments, format);
    post(draft, format, arguments);
    va_end(arguments);
}

/* The shim explains its own calls, and those that its checks have reported. */
static bool
should_speak(void)
{
    return !dlf_thread()->internal && !dlf_thread()->explained;
}

DLS_EXPORT int
dlf_refuse(int status, enum dls_message id, const char *format, ...)
{
    struct draft draft = {.id = id, .level = DLASHIM_LOG_ERROR, .call = dlf_thread()->call};
    va_list arguments;

    va_start(arguments, format);
    if (should_speak())
        post(draft, format, arguments);
    va_end(arguments);
    return status;
}

DLS_EXPORT int
dlf_no_memory(int status)
{
    return dlf_refuse(status, MSG_OUT_OF_MEMORY, "out of memory; free some and try again");
}

DLS_EXPORT bool
dlf_misuse(enum dls_message id, const char *format, ...)
{
    struct draft draft = {
        .id = id, .level = DLASHIM_LOG_WARNING, .is_misuse = true, .call = dlf_thread()->call};
    va_list arguments;

    if (!should_speak())
        return false;
    va_start(arguments, format);

    struct dls_ruling ruling = post(draft, format, arguments);

    va_end(arguments);
    return ruling.refuses;
}
