/*
 * fuzzer --list                       names the targets
 * fuzzer --target=NAME CORPUS ...     adds its seeds to the folder CORPUS, and starts libFuzzer
 * fuzzer --target=NAME FILE           runs one input
 */
#include <sys/stat.h>

#include "base/text.h"
#include "target.h"

#define FLAG "--target="

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const struct target *target;
static const char *corpus;

static void
save(const void *bytes, size_t size)
{
    static unsigned count;
    char path[DLS_PATH_MAX];

    REQUIRE(dls_format(path, sizeof(path), "%s/seed-%u", corpus, count++));

    FILE *file = dls_fopen(path, 'w');

    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

/* libFuzzer leaves flags with two dashes alone. */
int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *flag = *argc > 1 ? (*argv)[1] : "";
    struct stat status;

    for (size_t i = 0; targets[i]; i++)
        if (strcmp(flag, "--list") == 0)
            puts(targets[i]->name);
        else if (strncmp(flag, FLAG, strlen(FLAG)) == 0 &&
                 strcmp(flag + strlen(FLAG), targets[i]->name) == 0)
            target = targets[i];
    if (strcmp(flag, "--list") == 0)
        exit(0);
    if (!target || *argc < 3) {
        fputs("usage: fuzzer --list | " FLAG "NAME CORPUS|FILE [libFuzzer's flags]\n", stderr);
        exit(2);
    }
    corpus = (*argv)[2];
    if (stat(corpus, &status) == 0 && S_ISDIR(status.st_mode))
        target->seeds(save, save);
    return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run(bytes, size);
    return 0;
}
