/* The dlashim command. docs/command.md is its manual. */
#include <errno.h>
#include <string.h>

#include "base/config.h"
#include "command.h"
#include "system.h"
#include "tool_config.h"

/* A heading covers the commands from its own on. */
static const struct {
    const char *heading;
    const struct command *command;
} commands[] = {
#if DLASHIM_WITH_FAKES
    {"Test a program without a DLA", &build_command},
    {NULL, &run_command},
    {NULL, &synth_command},
    {NULL, &check_command},
#endif
#if TOOL_CAN_RECORD
    {"Record tasks, and look at them", &record_command},
#endif
    {NULL, &extract_command},
#if DLASHIM_WITH_FAKES
    {NULL, &compare_command},
#endif
    {"Examine a machine or a file", &doctor_command},
    {NULL, &inspect_command},
    {NULL, &infer_command},
};

#if DLASHIM_WITH_FAKES
#define CHOICES "`dlashim --help` lists them"
#define EXAMPLES                                                                                   \
    "  dlashim build -- make\n"                                                                    \
    "  dlashim synth --onnx model.onnx -o model.dla\n"                                             \
    "  dlashim run --strict --onnx model.onnx -- ./app model.dla\n"
#else
#define CHOICES "`dlashim --help` lists them, and those for testing need a build with -Dfakes=true"
#define EXAMPLES                                                                                   \
    "  dlashim doctor\n"                                                                           \
    "  dlashim infer model.dla --repeat 100\n"
#endif

static void
print_help(FILE *to)
{
    fprintf(to, "Usage: dlashim COMMAND [ARGUMENT...]\n"
                "Run and examine cuDLA programs and loadables, with or without a DLA.\n");
    for (size_t i = 0; i < DLS_COUNT(commands); i++) {
        if (commands[i].heading)
            fprintf(to, "\n%s:\n", commands[i].heading);
        fprintf(to, "  %-10s %s\n", commands[i].command->name, commands[i].command->summary);
    }
    fprintf(to, "\nOptions:\n"
                "  --help     Show this help; `dlashim COMMAND --help` shows a command's\n"
                "  --version  Show the version\n"
                "\nExamples:\n" EXAMPLES);
}

static const struct command *
find_command(const char *name)
{
    for (size_t i = 0; name && i < DLS_COUNT(commands); i++)
        if (strcmp(name, commands[i].command->name) == 0)
            return commands[i].command;
    return NULL;
}

static int
dispatch(char **words)
{
    if (find_command(words[0]))
        return command_run(find_command(words[0]), words + 1);
    if (strcmp(words[0], "--version") == 0) {
        printf("dlashim %s\n", dlashim_version());
        return 0;
    }
    if (dls_find_word(words[0], (const char *[]){"--help", "-h", "help"}, 3) < 0) {
        fail(MSG_BAD_OPTION, "there is no command \"%s\"; " CHOICES, words[0]);
        return STATUS_USAGE;
    }
    if (find_command(words[1]))
        return command_run(find_command(words[1]), (char *[]){"--help", NULL});
    print_help(stdout);
    return 0;
}

int
tool_main(int count, char **arguments)
{
    if (count < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }

    int status = dispatch(arguments + 1);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fail(MSG_FILE_ERROR, "cannot write to standard output: %s; check where it leads",
         strerror(errno));
    return STATUS_FAILED;
}
