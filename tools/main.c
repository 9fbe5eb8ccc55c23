/* The dlashim command. docs/command.md is its manual. */
#include <errno.h>
#include <string.h>

#include "base/config.h"
#include "command.h"
#include "system.h"

#if DLASHIM_WITH_FAKES
static const struct command *const commands[] = {&run_command,     &build_command, &doctor_command,
                                                 &inspect_command, &synth_command, &infer_command};
#define CHOICES "use run, build, doctor, inspect, synth or infer"
#else
static const struct command *const commands[] = {&doctor_command, &inspect_command, &infer_command};
#define CHOICES "use doctor, inspect or infer; run, build and synth need a build with -Dfakes=true"
#endif

static void
print_help(FILE *to)
{
    fprintf(to, "Usage: dlashim COMMAND [ARGUMENT...]\n"
                "Run and examine cuDLA programs and loadables, with or without a DLA.\n\n");
    for (size_t i = 0; i < DLS_COUNT(commands); i++)
        fprintf(to, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fprintf(to, "\n  --help     Show this help; `dlashim COMMAND --help` shows a command's\n"
                "  --version  Show the version\n");
}

static const struct command *
find_command(const char *name)
{
    for (size_t i = 0; name && i < DLS_COUNT(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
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
