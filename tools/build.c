/* dlashim build: runs a project's own build in an environment where it finds dlashim. */
#include "build.h"

#include <inttypes.h>

#include "command.h"
#include "system.h"

/* As env does, so that our failures can be told from the build's. */
#define STATUS_NOT_BUILT 125

enum {
    CUDA_VERSION,
    NO_INSTRUMENT,
    PRINT
};

static const struct option options[] = {
    [CUDA_VERSION] = {"cuda-version", "N", "Link CUDA 11, 12 or 13 (default: nvcc's, or else 13)"},
    [NO_INSTRUMENT] = {"no-instrument", NULL,
                       "Build host code as it would ship, and not for tests"},
    [PRINT] = {"print", NULL, "Print the variables that are set, as commands for a shell"},
};

static void
print_export(const char *name)
{
    printf("export %s='", name);
    for (const char *at = dls_getenv(name); at && *at; at++) {
        if (*at == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*at);
    }
    puts("'");
}

static void
print_nothing(const char *name)
{
    (void)name;
}

static int
build(const struct arguments *arguments)
{
    bool prints = last_value(arguments, PRINT) != NULL;
    uint64_t cuda_version = 0;
    struct system_outcome outcome;
    char reason[DLS_REASON_MAX];

    if (!whole_value(arguments, CUDA_VERSION, 11, 13, &cuda_version))
        return STATUS_NOT_BUILT;
    if (!arguments->operands[0] && !prints) {
        fail(MSG_BAD_OPTION,
             "build needs a command; write `dlashim build -- make`, or add --print");
        return STATUS_NOT_BUILT;
    }

    const struct build_request request = {
        .cuda_version = (int)cuda_version,
        .instruments = !last_value(arguments, NO_INSTRUMENT),
        .tell = prints ? print_export : print_nothing,
    };

    if (!build_set_environment(&request))
        return STATUS_NOT_BUILT;
    if (request.instruments)
        fputs("dlashim build: host code is instrumented, so it is for tests and is slower; to ship "
              "it, "
              "add --no-instrument\n",
              stderr);
    if (!arguments->operands[0])
        return 0;
    fflush(stdout);
    if (!system_run(arguments->operands, false, &outcome, reason))
        fail(MSG_FILE_ERROR, "%s", reason);
    return outcome.status;
}

const struct command build_command = {
    .name = "build",
    .usage = "[OPTION...] -- COMMAND [ARGUMENT...]",
    .summary = "Run a project's own build so that it finds dlashim",
    .details =
        "The build finds cuDLA, NvSci and CUDA, links CUDA's runtime as a shared library, and\n"
        "embeds PTX with line numbers. Host code is instrumented, so that each of its accesses is\n"
        "checked. Run every step this way, in a new build folder.\n"
        "The exit status is the command's, or 125 if dlashim fails.\n",
    .examples = "  dlashim build -- make\n"
                "  dlashim build --cuda-version 12 -- make\n"
                "  dlashim build -- cmake -B build && dlashim build -- cmake --build build\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_PROGRAM,
    .needs_no_operand = true,
    .usage_status = STATUS_NOT_BUILT,
    .run = build,
};
