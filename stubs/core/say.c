#include "internal.h"

#include <stdlib.h>
#include <string.h>

struct dlf_message {
    struct dlf_message *next;
    void (*deliver)(dlashim_log_level level, const char *id, const char *text);
    dlashim_log_level level;
    bool fatal;
    const char *id; /* static */
    char text[DLS_MESSAGE_MAX];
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

/* Until a shim attaches, or if none does. */
static void
deliver_directly(dlashim_log_level level, const char *id, const char *text)
{
    dlashim_log_level most;

    dls_file_message(dls_is_privileged() ? NULL : dls_getenv("DLASHIM_MESSAGE_FILE"), level, id,
                     text);
    dls_parse_log_level(dls_getenv("DLASHIM_LOG"), &most);
    if (level <= most)
        dls_print_message(stderr, level, id, text);
}

void
dlf_deliver_messages(struct dlf_message *messages)
{
    for (struct dlf_message *next; messages; messages = next) {
        next = messages->next;
        messages->deliver(messages->level, messages->id, messages->text);
        if (messages->fatal)
            abort(); /* DLASHIM_CHECK=abort */
        free(messages);
    }
}

DLS_EXPORT void
dlf_count_message(dlashim_log_level level, const char *id)
{
    struct dlf_state *state = dlf_state();

    state->problems += level <= DLASHIM_LOG_WARNING;
    for (struct dlf_tally *tally = state->tallies;
         tally < state->tallies + DLS_COUNT(state->tallies); tally++) {
        if (!tally->count)
            dls_format(tally->id, sizeof(tally->id), "%s", id);
        if (strcmp(tally->id, id) == 0) {
            tally->count++;
            break;
        }
    }
    dlf_refresh_summary();
}

static void DLS_PRINTF(5, 0) post(dlashim_log_level level, enum dls_message id, const char *call,
                                  bool fatal, const char *format, va_list arguments)
{
    struct dlf_message *message = malloc(sizeof(*message));
    char raw[DLS_MESSAGE_MAX] = "";

    dlf_count_message(level, dls_messages[id].id);
    if (!message)
        return;
    if (call)
        dls_format(raw, sizeof(raw), "%s: ", call);
    vsnprintf(raw + strlen(raw), sizeof(raw) - strlen(raw), format, arguments);
    *message = (struct dlf_message){.deliver = dlf_state()->host.message,
                                    .level = level,
                                    .fatal = fatal,
                                    .id = dls_messages[id].id};
    if (!message->deliver)
        message->deliver = deliver_directly;
    dls_escape(message->text, sizeof(message->text), raw, DLS_FOR_TERMINAL);
    *waiting_end = message;
    waiting_end = &message->next;
}

DLS_EXPORT void
dlf_say(enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    post(dls_messages[id].level, id, NULL, false, format, arguments);
    va_end(arguments);
}

DLS_EXPORT void
dlf_say_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    post(level, id, NULL, false, format, arguments);
    va_end(arguments);
}

static bool
should_speak(void)
{
    return !dlf_thread()->internal && !dlf_thread()->explained;
}

DLS_EXPORT int
dlf_refuse(int status, enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (should_speak())
        post(DLASHIM_LOG_ERROR, id, dlf_thread()->call, false, format, arguments);
    va_end(arguments);
    return status;
}

DLS_EXPORT int
dlf_no_memory(int status)
{
    return dlf_refuse(status, MSG_OUT_OF_MEMORY, "out of memory; free some and try again");
}

static dlashim_check_mode
check_mode(void)
{
    const struct dls_host *host = &dlf_state()->host;
    dlashim_check_mode mode;

    if (host->message)
        return host->check_mode;
    dls_parse_check_mode(dls_getenv("DLASHIM_CHECK"), &mode);
    return mode;
}

DLS_EXPORT bool
dlf_misuse(enum dls_message id, const char *format, ...)
{
    dlashim_check_mode mode = check_mode();
    va_list arguments;

    if (mode == DLASHIM_CHECK_OFF || !should_speak())
        return false;
    va_start(arguments, format);
    post(mode == DLASHIM_CHECK_WARN ? DLASHIM_LOG_WARNING : DLASHIM_LOG_ERROR, id,
         dlf_thread()->call, mode == DLASHIM_CHECK_ABORT, format, arguments);
    va_end(arguments);
    return mode != DLASHIM_CHECK_WARN;
}
