#include "message.h"

#include "text.h"

const struct dls_message_facts dls_messages[DLS_MESSAGE_COUNT] = {
#define MESSAGE(name, id, group, level, status, cause, cure)                                       \
    {id, DLS_GROUP_##group, DLASHIM_LOG_##level, (cudlaStatus)(status)},
#include "messages.def"
#undef MESSAGE
};

bool
dls_find_message(const char *id, enum dls_message *message)
{
    for (enum dls_message each = 0; each < DLS_MESSAGE_COUNT; each++) {
        if (dls_same_keyword(id, dls_messages[each].id)) {
            *message = each;
            return true;
        }
    }
    return false;
}

bool
dls_parse_log_level(const char *text, dlashim_log_level *level)
{
    static const char *const words[] = {
        [DLASHIM_LOG_OFF] = "off",   [DLASHIM_LOG_ERROR] = "error", [DLASHIM_LOG_NOTE] = "warn",
        [DLASHIM_LOG_INFO] = "info", [DLASHIM_LOG_DEBUG] = "debug",
    };
    int found = dls_find_word(text ? text : "warn", words, DLS_COUNT(words));

    *level = found < 0 ? DLASHIM_LOG_NOTE : (dlashim_log_level)found;
    return found >= 0;
}

bool
dls_parse_check_mode(const char *text, dlashim_check_mode *mode)
{
    static const char *const words[] = {"off", "warn", "strict", "abort"};
    int found = dls_find_word(text ? text : "warn", words, DLS_COUNT(words));

    *mode = found < 0 ? DLASHIM_CHECK_WARN : (dlashim_check_mode)found;
    return found >= 0;
}

const char *
dls_level_name(dlashim_log_level level)
{
    static const char *const names[] = {"off", "error", "warning", "note", "info", "debug"};

    return names[level];
}

void
dls_print_message(FILE *to, dlashim_log_level level, const char *id, const char *text)
{
    char line[DLS_MESSAGE_MAX + 64];

    /* One write, so that lines from several threads do not mix. */
    dls_format(line, sizeof(line), "dlashim: %s [%s] %s\n", dls_level_name(level), id, text);
    fputs(line, to);
    fflush(to);
}

void
dls_file_message(const char *path, dlashim_log_level level, const char *id, const char *text)
{
    FILE *file = path && level <= DLASHIM_LOG_NOTE ? dls_fopen(path, 'a') : NULL;

    if (file) {
        dls_print_message(file, level, id, text);
        fclose(file);
    }
}
