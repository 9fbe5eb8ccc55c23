/*
 * The fakes' messages. They take the shim's route: the policy rules on each, it is counted, and it
 * is shown. Showing may run the program's callback, so that step waits until the lock is free.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

#include "report/policy.h"
#include "report/show.h"

struct dlf_message {
    struct dlf_message *next;
    const struct dls_host *host; /* that will show it; NULL if no shim does */
    bool explains_failure;
    struct dls_report report;
    char text[DLS_MESSAGE_MAX];
    char stacks[];
};

/* What is known of a message before the policy has ruled on it. */
struct draft {
    enum dls_message id;
    dlashim_log_level level;
    bool is_misuse;
    const char *call; /* starts the text, unless it is NULL */
};

static struct dlf_message *waiting, **waiting_end = &waiting;

/* Those of the message that is being made. They are too large for a thread's own stack. */
static char next_stacks[DLS_STACKS_MAX];
static bool has_own_sides;

static void
add_stack(enum dls_stack_tag tag, const char *heading, struct dlf_site *site)
{
    size_t length = strlen(next_stacks);

    has_own_sides = true;
    /* A stack that would be cut short is left out. */
    if (dlf_site_is_known(site) && !dls_append(next_stacks, sizeof(next_stacks), "%c%s\n%s", tag,
                                               heading, dlf_site_frames(site)))
        next_stacks[length] = '\0';
}

DLS_EXPORT void
dlf_add_side(struct dlf_site *site, const char *format, ...)
{
    char heading[96];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(heading, sizeof(heading), format, arguments);
    va_end(arguments);
    add_stack(DLS_TAG_SIDE, heading, site);
}

DLS_EXPORT void
dlf_add_context(struct dlf_site *site, const char *heading)
{
    add_stack(DLS_TAG_CONTEXT, heading, site);
}

static void
clear_stacks(void)
{
    next_stacks[0] = '\0';
    has_own_sides = false;
}

DLS_EXPORT void
dlf_take_stacks(char stacks[DLS_STACKS_MAX])
{
    memcpy(stacks, next_stacks, strlen(next_stacks) + 1);
    clear_stacks();
}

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
    size_t stacks_size = report->stacks ? strlen(report->stacks) + 1 : 0;
    struct dlf_message *message = malloc(sizeof(*message) + stacks_size);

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
    if (report->stacks)
        message->report.stacks = memcpy(message->stacks, report->stacks, stacks_size);
    *waiting_end = message;
    waiting_end = &message->next;
}

/* Other notes come in runs that have nothing wrong, where no line should need looking up. */
static bool
needs_caller(enum dls_message id, dlashim_log_level level)
{
    enum dls_message_group group = dls_messages[id].group;

    if (has_own_sides || !dlf_thread()->is_api_call || level > DLASHIM_LOG_NOTE)
        return false;
    return level <= DLASHIM_LOG_WARNING || group == DLS_GROUP_MISUSE || group == DLS_GROUP_ADVICE;
}

static void
add_caller(enum dls_message id, char text[DLS_MESSAGE_MAX])
{
    struct dlf_site *site = dlf_site_here();

    dlf_add_side(site, DLF_CALLER_HEADING);
    if (dls_messages[id].group == DLS_GROUP_MISUSE && dlf_site_is_known(site))
        dls_append(text, DLS_MESSAGE_MAX, " (called at %s)", dlf_site_line(site));
}

static struct dls_ruling DLS_PRINTF(2, 0)
    post(struct draft draft, const char *format, va_list arguments)
{
    struct dls_finding finding = {draft.id, draft.level, draft.is_misuse};
    struct dls_ruling ruling = dls_apply_check_mode(dlf_check_mode(), finding);
    char raw[DLS_MESSAGE_MAX] = "", text[DLS_MESSAGE_MAX];

    if (ruling.level == DLASHIM_LOG_OFF) {
        clear_stacks();
        return ruling;
    }
    if (draft.call)
        dls_format(raw, sizeof(raw), "%s: ", draft.call);
    vsnprintf(raw + strlen(raw), sizeof(raw) - strlen(raw), format, arguments);
    if (needs_caller(draft.id, ruling.level))
        add_caller(draft.id, raw);

    /* Counting may lead to another message, which must not get these stacks. */
    char *stacks = next_stacks[0] ? dls_copy_text(next_stacks) : NULL;

    clear_stacks();

    struct dls_report report = {
        .level = ruling.level,
        .id = dls_messages[draft.id].id,
        .text = dls_escape(text, sizeof(text), raw, DLS_FOR_TERMINAL),
        .stacks = stacks,
        .at_exit = dlf_state()->exiting,
    };
    bool allowed = dlf_count_message(&report);

    report.aborts = ruling.aborts && !allowed;
    show_later(&report, draft.id);
    free(stacks);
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
    clear_stacks();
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
