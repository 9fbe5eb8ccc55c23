/*
 * What the first cuDLA call of a process costs. Usage: first-call LIBRARY, a small backend.
 * Each sample is a fresh process, and the three kinds take turns.
 */
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/functions.h"
#include "figure.h"

#define SAMPLES 301
#define SEARCH_BUDGET_US 1000.0

enum kind {
    NAMED,
    BARE,
    SEARCH,
    KINDS
};

static const char *const flags[KINDS] = {"--named", "--bare", "--search"};

static cudlaStatus
load_bare(const char *path, uint64_t *version)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    struct dls_functions found;

    REQUIRE(!library);
#define X(name, parameters, arguments)                                                             \
    found.name = (cudlaStatus(*) parameters)(uintptr_t)dlsym(library, "cudla" #name);
    DLS_FUNCTIONS(X)
#undef X
    return found.GetVersion ? found.GetVersion(version) : cudlaErrorUnsupportedOperation;
}

/* Writes the microseconds, or -1 if a search found something. */
static int
take_sample(const char *flag, const char *path)
{
    bool bare = strcmp(flag, flags[BARE]) == 0, search = strcmp(flag, flags[SEARCH]) == 0;
    uint64_t version;

    setenv("DLASHIM_BACKEND", search ? "" : path, 1);
    setenv("DLASHIM_LOG", "off", 1);
    dls_now(); /* the clock has a first call too */

    uint64_t start = dls_now();
    cudlaStatus status = bare ? load_bare(path, &version) : cudlaGetVersion(&version);
    double time = (double)(dls_now() - start) / 1e3;

    if (!search)
        REQUIRE(status);
    else if (status != cudlaErrorDriverNotFound)
        time = -1;
    return write(STDOUT_FILENO, &time, sizeof(time)) != sizeof(time);
}

static double
sample_in_new_process(enum kind kind, const char *path)
{
    int ends[2], status;
    double time;

    REQUIRE(pipe(ends));

    pid_t child = fork();

    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/proc/self/exe", "first-call", flags[kind], path, (char *)NULL);
        _exit(127);
    }
    close(ends[1]);
    REQUIRE(child < 0 || waitpid(child, &status, 0) != child || status != 0);
    REQUIRE(read(ends[0], &time, sizeof(time)) != sizeof(time));
    close(ends[0]);
    return time;
}

int
main(int argc, char **argv)
{
    static double times[KINDS][SAMPLES];
    char path[DLS_PATH_MAX];

    if (argc == 3)
        return take_sample(argv[1], argv[2]);
    if (argc != 2 || !dls_real_path(argv[1], path)) {
        fputs("usage: first-call LIBRARY\n", stderr);
        return 2;
    }
    for (size_t i = 0; i < SAMPLES; i++)
        for (enum kind kind = 0; kind < KINDS; kind++)
            times[kind][i] = sample_in_new_process(kind, path);
    for (enum kind kind = 0; kind < KINDS; kind++)
        qsort(times[kind], SAMPLES, sizeof(double), ascending);
    printf("First call, path given, against dlopen and dlsym\t%.1f\t%.1f\tus\t2\n",
           times[NAMED][SAMPLES / 2], times[BARE][SAMPLES / 2]);
    if (times[SEARCH][0] < 0)
        fputs("The search is not timed, because this machine has a cuDLA library.\n", stderr);
    else
        printf("A search that finds nothing, against 1 ms\t%.1f\t%.1f\tus\t1.00\n",
               times[SEARCH][SAMPLES / 2], SEARCH_BUDGET_US);
    return 0;
}
