#include "command.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "base/number.h"
#include "report/ledger.h"
#include "report/show.h"
#include "system.h"

#define HELP_COLUMN 28
#define HELP_WIDTH 100

static void DLS_PRINTF(3, 0)
    report(dlashim_log_level level, enum dls_message id, const char *format, va_list arguments)
{
    char raw[DLS_MESSAGE_MAX], text[DLS_MESSAGE_MAX];

    vsnprintf(raw, sizeof(raw), format, arguments);
    dls_escape(text, sizeof(text), raw, DLS_FOR_TERMINAL);

    const struct dls_report message = {.level = level, .id = dls_messages[id].id, .text = text};

    fflush(stdout);
    dls_ledger_count(&message);
    dls_show(&message);
    /* The command never fails in silence, whatever DLASHIM_LOG says. */
    if (level == DLASHIM_LOG_ERROR && !dls_shows_level(level))
        dls_print_report(&message);
}

bool
fail(enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(DLASHIM_LOG_ERROR, id, format, arguments);
    va_end(arguments);
    return false;
}

void
note(enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(DLASHIM_LOG_NOTE, id, format, arguments);
    va_end(arguments);
}

void
warn(enum dls_message id, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(DLASHIM_LOG_WARNING, id, format, arguments);
    va_end(arguments);
}

bool
set_variable(const char *name, const char *value)
{
    return system_set_variable(name, value) ||
           fail(MSG_LIMIT, "%s cannot be set to %zu bytes; shorten it", name, strlen(value));
}

bool
add_fake_option(const char *key, const char *value)
{
    static char text[DLS_OPTIONS_MAX + 1];
    const char *before = dls_getenv("DLASHIM_FAKE");
    const char *quote = strpbrk(value, ",\"' \t\r\n") ? "\"" : "";
    bool fits = true;

    text[0] = '\0';
    if (before)
        fits = dls_format(text, sizeof(text), "%s,", before);
    fits = fits && dls_append(text, sizeof(text), "%s=%s", key, quote);
    for (const char *at = value; fits && *at; at++)
        fits = dls_append(text, sizeof(text), "%c%s", *at, *at == '"' ? "\"" : "");
    if (!fits || !dls_append(text, sizeof(text), "%s", quote))
        return fail(MSG_LIMIT, "the options are over the limit of %d bytes; shorten them",
                    DLS_OPTIONS_MAX);
    return set_variable("DLASHIM_FAKE", text);
}

static void *
require_memory(void *memory, size_t size)
{
    if (!memory) {
        fail(MSG_OUT_OF_MEMORY, "there is no memory for %zu bytes; free some", size);
        exit(STATUS_FAILED);
    }
    return memory;
}

void *
allocate(size_t count, size_t size)
{
    return require_memory(calloc(count ? count : 1, size), count * size);
}

void *
reallocate(void *memory, size_t count, size_t size)
{
    return require_memory(realloc(memory, (count ? count : 1) * size), count * size);
}

void
text_add(struct text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;

    va_end(arguments);
    text->bytes = reallocate(text->bytes, text->length + size, 1);
    va_start(arguments, format);
    text->length += (size_t)vsnprintf(text->bytes + text->length, size, format, arguments);
    va_end(arguments);
}

bool
write_file(const char *path, const void *bytes, size_t size)
{
    int error = system_write_file(path, bytes, size);

    return !error ||
           fail(MSG_FILE_ERROR, "cannot write %s: %s; check its folder", path, strerror(error));
}

bool
write_json_file(const char *path, struct dls_json *json)
{
    require_memory(json->failed ? NULL : json->text, json->capacity);
    /* The zero at its end makes room for the newline. */
    json->text[json->length] = '\n';

    bool written = write_file(path, json->text, json->length + 1);

    dls_json_free(json);
    return written;
}

bool
make_folder(const char *path)
{
    char parent[DLS_PATH_MAX];

    for (const char *at = path + 1; *at; at++)
        if (strchr(DLS_SEPARATORS, *at) &&
            dls_format(parent, sizeof(parent), "%.*s", (int)(at - path), path))
            system_make_folder(parent);

    int error = system_make_folder(path);

    return !error || fail(MSG_FILE_ERROR, "cannot make the folder %s: %s; choose another", path,
                          strerror(error));
}

bool
is_same_file(const char *one, const char *other)
{
    char first[DLS_PATH_MAX], second[DLS_PATH_MAX];

    return one && other && dls_real_path(one, first) && dls_real_path(other, second) &&
           strcmp(first, second) == 0;
}

void
print_json_document(struct dls_json *json)
{
    puts(require_memory(json->failed ? NULL : json->text, json->capacity));
    dls_json_free(json);
}

void
print_text(const char *text)
{
    size_t size = DLS_ESCAPED(strlen(text));
    char *escaped = allocate(size, 1);

    fputs(dls_escape(escaped, size, text, DLS_FOR_TERMINAL), stdout);
    free(escaped);
}

void
print_tensor(const char *kind, size_t index, const cudlaModuleTensorDescriptor *tensor)
{
    printf("%s %zu \"", kind, index);
    print_text(tensor->name);
    printf("\": %s %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 ", %" PRIu64 " bytes\n",
           dlashim_tensor_type_name(tensor), dlashim_tensor_format_name(tensor), tensor->n,
           tensor->c, tensor->h, tensor->w, tensor->size);
}

const char *
last_value(const struct arguments *arguments, int option)
{
    for (size_t i = arguments->count; i-- > 0;)
        if (arguments->given[i].option == option)
            return arguments->given[i].value;
    return NULL;
}

bool
whole_value(const struct arguments *arguments, int option, uint64_t least, uint64_t most,
            uint64_t *number)
{
    const char *value = last_value(arguments, option);
    const char *rest = value ? dls_parse_digits(value, 10, most, number) : NULL;

    return !value || (rest && !*rest && *number >= least) ||
           fail(MSG_BAD_OPTION, "--%s cannot be \"%s\"; use a number from %" PRIu64 " to %" PRIu64,
                arguments->command->options[option].name, value, least, most);
}

bool
decimal_value(const struct arguments *arguments, int option, double *number)
{
    const char *value = last_value(arguments, option);
    const char *rest = value ? dls_parse_decimal(value, number) : NULL;

    return !value || (rest && !*rest) ||
           fail(MSG_BAD_OPTION, "--%s cannot be \"%s\"; use a number such as 0.01 or 1e-3",
                arguments->command->options[option].name, value);
}

static const char *
dashes(const struct option *option)
{
    return option->name[1] ? "--" : "-";
}

/* Goes on from `column`, and breaks lines between words. */
static void
print_wrapped(const char *text, size_t column)
{
    while (*text) {
        size_t length = strcspn(text, " ");

        if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH) {
            printf("\n%*s", HELP_COLUMN, "");
            column = HELP_COLUMN;
        }
        printf(" %.*s", (int)length, text);
        column += 1 + length;
        text += length + strspn(text + length, " ");
    }
    printf("\n");
}

static void
print_option(const struct option *option, bool is_first)
{
    const char *help = option->help, *end_of_heading = strchr(help, '\n');
    char usage[64];

    if (end_of_heading) {
        printf("\n%.*s:\n", (int)(end_of_heading - help), help);
        help = end_of_heading + 1;
    } else if (is_first) {
        printf("\nOptions:\n");
    }
    dls_format(usage, sizeof(usage), "  %s%s %s", dashes(option), option->name,
               option->value ? option->value : "");
    print_wrapped(help, (size_t)printf("%-*s", HELP_COLUMN, usage));
}

static void
print_help(const struct command *command)
{
    printf("Usage: dlashim %s %s\n%s.\n", command->name, command->usage, command->summary);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(&command->options[i], i == 0);
    printf("\n%s", command->details);
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

/* Takes the option at `**at` and its value. Options are never abbreviated, so more can be added. */
static bool
take_option(struct arguments *arguments, char ***at)
{
    const struct command *command = arguments->command;
    const char *word = **at;
    size_t length = strcspn(word, "=");

    for (size_t i = 0; i < command->option_count; i++) {
        const struct option *option = &command->options[i];
        char spelled[32];

        dls_format(spelled, sizeof(spelled), "%s%s", dashes(option), option->name);
        if (strlen(spelled) != length || strncmp(word, spelled, length) != 0)
            continue;
        if (!option->value && word[length])
            return fail(MSG_BAD_OPTION, "%s takes no value; leave it out", spelled);

        const char *value = !option->value ? "" : word[length] ? word + length + 1 : *++*at;

        if (option->value && (!value || !*value || strcmp(value, "--") == 0))
            return fail(MSG_BAD_OPTION, "%s has no value; write %s %s", spelled, spelled,
                        option->value);
        arguments->given[arguments->count++] = (struct given){(int)i, value};
        return true;
    }
    return fail(MSG_BAD_OPTION, "%s has no option %s; see `dlashim %s --help`", command->name, word,
                command->name);
}

static bool
check_operands(const struct command *command, char **operands, size_t count)
{
    size_t wanted = command->takes == TAKES_FILE || command->takes == TAKES_PROGRAM;

    if (count < wanted && !command->needs_no_operand)
        return fail(MSG_BAD_OPTION, "%s needs a %s; write `dlashim %s %s`", command->name,
                    command->takes == TAKES_FILE ? "file" : "program", command->name,
                    command->usage);
    if (count > wanted && command->takes != TAKES_PROGRAM)
        return fail(MSG_BAD_OPTION, "\"%s\" is one argument too many; write `dlashim %s %s`",
                    operands[wanted], command->name, command->usage);
    return true;
}

static bool
extend_list(struct arguments *arguments, const char *word)
{
    const struct command *command = arguments->command;

    if (command->takes != TAKES_LISTS || !arguments->count)
        return false;

    int option = arguments->given[arguments->count - 1].option;

    if (strcmp(command->options[option].value, "SPEC") != 0)
        return false;
    arguments->given[arguments->count++] = (struct given){option, word};
    return true;
}

static int
parse_and_run(struct arguments *arguments)
{
    const struct command *command = arguments->command;
    bool more_options = true;
    size_t count = 0;

    for (char **at = arguments->operands; *at; at++) {
        if (!more_options || (*at)[0] != '-' || !(*at)[1]) {
            if (!extend_list(arguments, *at))
                arguments->operands[count++] = *at;
            more_options &= command->takes != TAKES_PROGRAM;
        } else if (strcmp(*at, "--") == 0) {
            more_options = false;
        } else if (strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0) {
            print_help(command);
            return 0;
        } else if (!take_option(arguments, &at)) {
            return command->usage_status;
        }
    }
    arguments->operands[count] = NULL;
    return check_operands(command, arguments->operands, count) ? command->run(arguments)
                                                               : command->usage_status;
}

int
command_run(const struct command *command, char **words)
{
    size_t count = 0;

    while (words[count])
        count++;

    struct given *given = allocate(count, sizeof(*given));
    struct command complete = *command;

    if (command->list_options)
        complete.options = command->list_options(&complete.option_count);

    int status = parse_and_run(&(struct arguments){&complete, given, 0, words});

    free(given);
    return status;
}
