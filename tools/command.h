/* What the subcommands share: their description, their arguments, and how they report. */
#pragma once

#include <cudla.h>

#include "base/json.h"
#include "base/message.h"
#include "base/text.h"

enum {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_MISMATCH = 3
};

struct option {
    const char *name;  /* without its dashes */
    const char *value; /* what --help calls it; NULL for a flag */
    const char *help;  /* If it has a first line, that is a heading for the options from here on. */
};

/* An option as it was given. */
struct given {
    int option; /* its index in the command's table */
    const char *value;
};

struct arguments {
    const struct command *command;
    struct given *given; /* in order; owned */
    size_t count;
    char **operands; /* borrowed; ends with NULL */
};

struct command {
    const char *name, *usage, *summary, *details;
    const char *examples; /* one a line; may be NULL */
    const struct option *options;
    size_t option_count;
    /* For a table that is put together at run time, in place of the two above. */
    const struct option *(*list_options)(size_t *count);
    enum {
        TAKES_NOTHING,
        TAKES_LISTS, /* an operand is one more value for an option whose value is a SPEC */
        TAKES_FILE,
        TAKES_PROGRAM /* the first operand ends the options */
    } takes;
    bool needs_no_operand; /* whatever it takes */
    int usage_status;
    int (*run)(const struct arguments *arguments);
};

extern const struct command build_command, check_command, compare_command, doctor_command,
    extract_command, infer_command, inspect_command, record_command, run_command, synth_command;

/* Parses `words`, which it reorders, and runs the command. Returns the exit status. */
int command_run(const struct command *command, char **words);

/* The last value given for an option, "" for a flag, or NULL. */
const char *last_value(const struct arguments *arguments, int option);
/* These leave `*number` alone if the option was not given, and report a bad value. */
bool whole_value(const struct arguments *arguments, int option, uint64_t least, uint64_t most,
                 uint64_t *number);
bool decimal_value(const struct arguments *arguments, int option, double *number);

/* Prints an error, and returns false for the caller to pass on. */
bool fail(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
/* These print if DLASHIM_LOG lets them. */
void warn(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);
void note(enum dls_message id, const char *format, ...) DLS_PRINTF(2, 3);

/* These report a failure. */
bool set_variable(const char *name, const char *value);
/* Adds to DLASHIM_FAKE, with quotes if the value needs them. */
bool add_fake_option(const char *key, const char *value);

/* Zeroed memory for the caller to free. It ends the command if there is none. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
/* Likewise for realloc(), whose new part is not zeroed. */
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Writes a whole file or nothing, and reports a failure. */
bool write_file(const char *path, const void *bytes, size_t size);
/* Likewise. It frees `json`. */
bool write_json_file(const char *path, struct dls_json *json);
/* Makes its parents too, and reports a failure. */
bool make_folder(const char *path);
bool is_same_file(const char *one, const char *other);

/* Text that grows. It starts as zeros, and its user frees `bytes`. */
struct text {
    char *bytes;
    size_t length;
};
void text_add(struct text *text, const char *format, ...) DLS_PRINTF(2, 3);

/* Prints it, and frees it. */
void print_json_document(struct dls_json *json);
/* Such as "s", for "3 tasks". */
static inline const char *
plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
/* Prints text from a file or a user. */
void print_text(const char *text);
/* Such as: input 0 "images": int8 dla_hwc4 1x3x672x672, 1806336 bytes */
void print_tensor(const char *kind, size_t index, const cudlaModuleTensorDescriptor *tensor);
