#include "log.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "loader/backend.h"
#include "settings.h"
#include "trace.h"

/* Never freed: another thread may be delivering to one that has just been replaced. */
struct listener {
    struct listener *replaced;
    dlashim_log_fn callback;
    void *data; /* the embedder's */
};

static _Atomic(struct listener *) listener;
static atomic_int chosen_level = -1;

cudlaStatus
dlashim_set_log_callback(dlashim_log_fn callback, void *data)
{
    struct listener *next = malloc(sizeof(*next));

    if (!next)
        return cudlaErrorOutOfResources;
    *next = (struct listener){.callback = callback, .data = data};
    next->replaced = atomic_exchange(&listener, next);
    return cudlaSuccess;
}

cudlaStatus
dlashim_set_log_level(dlashim_log_level level)
{
    if ((unsigned)level > DLASHIM_LOG_DEBUG)
        return cudlaErrorInvalidParam;
    chosen_level = (int)level;
    return cudlaSuccess;
}

bool
dls_may_note_leaks_at_exit(void)
{
    const struct dls_backend *backend = dls_loaded_backend;
    const struct listener *current = listener;

    return backend && backend->check_mode != DLASHIM_CHECK_OFF && !(current && current->callback);
}

bool
dls_log_shows(dlashim_log_level level)
{
    int chosen = chosen_level;
    dlashim_log_level most = (dlashim_log_level)chosen;

    if (chosen < 0)
        dls_parse_log_level(dls_variable("DLASHIM_LOG"), &most);
    return level <= most;
}

void
dls_log_deliver(dlashim_log_level level, const char *id, const char *text)
{
    const struct listener *current = listener;

    if (level <= DLASHIM_LOG_NOTE)
        dls_trace_message(level, id, text);
    dls_file_message(dls_trusts_environment() ? dls_variable("DLASHIM_MESSAGE_FILE") : NULL, level,
                     id, text);
    if (!dls_log_shows(level))
        return;
    if (current && current->callback)
        current->callback(current->data, level, id, text);
    else
        dls_print_message(stderr, level, id, text);
}

static void DLS_PRINTF(3, 0)
    log_list(dlashim_log_level level, enum dls_message id, const char *format, va_list arguments)
{
    const struct dls_backend *backend = dls_loaded_backend;
    char raw[DLS_MESSAGE_MAX], text[DLS_MESSAGE_MAX];

    if (backend && backend->hook)
        backend->hook->count_message(level, dls_messages[id].id);
    vsnprintf(raw, sizeof(raw), format, arguments);
    dls_log_deliver(level, dls_messages[id].id,
                    dls_escape(text, sizeof(text), raw, DLS_FOR_TERMINAL));
}

void
dls_log(enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    log_list(dls_messages[id].level, id, format, arguments);
    va_end(arguments);
}

void
dls_log_as(dlashim_log_level level, enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    log_list(level, id, format, arguments);
    va_end(arguments);
}

cudlaStatus
dls_fail(cudlaStatus status, enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    log_list(DLASHIM_LOG_ERROR, id, format, arguments);
    va_end(arguments);
    return status;
}

cudlaStatus
dls_out_of_memory(const char *call)
{
    return dls_fail(cudlaErrorOutOfResources, MSG_OUT_OF_MEMORY,
                    "%s: out of memory; free some and try again", call);
}
