/*
 * conformance [LOADABLE]            every case in this process, as a CMocka suite
 * conformance --list                each case's number, basis, mode and text, between tabs
 * conformance --probe LOADABLE      what the library is, and whether it takes the loadable
 * conformance --case N LOADABLE     one case
 */
#include "conformance.h"

#include <stdio.h>

#define MAX_CASES 512
#define MAX_LOADABLE (1L << 30)

struct rig rig;
uint8_t *loadable;
size_t loadable_size;

static struct behaviour *behaviours;
static struct instance {
    const struct behaviour *behaviour;
    enum modes mode;
    char name[200];
} cases[MAX_CASES];

/* Constructors run in no promised order, so this sorts by place. */
void
behaviour_add(struct behaviour *behaviour)
{
    struct behaviour **link = &behaviours;

    for (; *link; link = &(*link)->next) {
        int order = strcmp((*link)->file, behaviour->file);

        if (order > 0 || (order == 0 && (*link)->line > behaviour->line))
            break;
    }
    behaviour->next = *link;
    *link = behaviour;
}

static const char *
mode_name(enum modes mode)
{
    return mode == HYBRID ? "hybrid" : mode == STANDALONE ? "standalone" : "-";
}

static size_t
gather_cases(void)
{
    size_t count = 0;

    for (const struct behaviour *at = behaviours; at; at = at->next) {
        for (unsigned mode = NO_HANDLE; mode <= STANDALONE; mode *= 2) {
            if (!(at->modes & mode))
                continue;
            if (count == MAX_CASES)
                abort();
            cases[count] = (struct instance){at, mode, ""};
            snprintf(cases[count++].name, sizeof(cases->name), "%s (%s)", at->text,
                     mode_name(mode));
        }
    }
    return count;
}

static void
run_case(void **state)
{
    const struct instance *instance = *state;

    if (instance->mode != NO_HANDLE)
        rig_open(&rig, instance->mode == HYBRID ? CUDLA_CUDA_DLA : CUDLA_STANDALONE, 0, loadable,
                 loadable_size);
    instance->behaviour->check();
}

static int
close_case(void **state)
{
    (void)state;
    open_gate();
    rig_close(&rig);
    return 0;
}

static bool
read_loadable(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;

    if (size > 0 && size <= MAX_LOADABLE && fseek(file, 0, SEEK_SET) == 0 &&
        (loadable = malloc((size_t)size)))
        loadable_size = fread(loadable, 1, (size_t)size, file);
    if (file)
        fclose(file);
    return size > 0 && loadable_size == (size_t)size;
}

static bool
find_loadable(const char *path)
{
#ifdef WITH_STAND_IN
    if (!path)
        return (loadable = stand_in_loadable(&loadable_size)) != NULL;
#endif
    return path && read_loadable(path);
}

static int
complain(const char *what, int status)
{
    fprintf(stderr, "conformance: %s (status %d)\n", what, status);
    return 2;
}

/* Without this, one cause would show as a difference in every row. */
static int
probe(void)
{
    uint64_t version = 0, engines = 0;
    cudlaModuleAttribute inputs, outputs;
    cudlaDevHandle device;
    cudlaModule module;
    int status;

    if ((status = cudlaGetVersion(&version)) || (status = cudlaDeviceGetCount(&engines)) ||
        !engines)
        return complain("cuDLA finds no DLA; run this on a board that has one", status);
    if ((status = cudaFree(NULL)) || (status = cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA)))
        return complain("DLA 0 cannot be opened; check the rights to the GPU and the DLA", status);
    if ((status = cudlaModuleLoadFromMemory(device, loadable, loadable_size, &module, 0)) ||
        (status = cudlaModuleGetAttributes(module, CUDLA_NUM_INPUT_TENSORS, &inputs)) ||
        (status = cudlaModuleGetAttributes(module, CUDLA_NUM_OUTPUT_TENSORS, &outputs))) {
        cudlaDestroyDevice(device);
        return complain("cuDLA refuses the file; build one with trtexec --buildDLAStandalone",
                        status);
    }
    cudlaModuleUnload(module, 0);
    cudlaDestroyDevice(device);
    if (!inputs.numInputTensors ||
        inputs.numInputTensors + outputs.numOutputTensors >= RIG_MAX_TENSORS) {
        fprintf(stderr, "conformance: use a loadable with an input, and at most %d tensors\n",
                RIG_MAX_TENSORS - 1);
        return 2;
    }
    printf("cuDLA %u.%u.%u, engines: %u, inputs: %u, outputs: %u\n", (unsigned)(version / 1000000),
           (unsigned)(version / 1000 % 1000), (unsigned)(version % 1000), (unsigned)engines,
           (unsigned)inputs.numInputTensors, (unsigned)outputs.numOutputTensors);
    return 0;
}

int
main(int argc, char **argv)
{
    static const char *const bases[] = {"documented", "observed", "assumed"};
    static struct CMUnitTest tests[MAX_CASES];
    const char *option = argc > 1 ? argv[1] : "";
    bool probing = strcmp(option, "--probe") == 0, one = argc > 2 && strcmp(option, "--case") == 0;
    size_t count = gather_cases(), number = one ? strtoul(argv[2], NULL, 10) : 1;

    if (strcmp(option, "--list") == 0) {
        for (size_t i = 0; i < count; i++)
            printf("%u\t%s\t%s\t%s\n", (unsigned)i + 1, bases[cases[i].behaviour->basis],
                   mode_name(cases[i].mode), cases[i].behaviour->text);
        return 0;
    }
    if (number < 1 || number > count) {
        fprintf(stderr, "conformance: there is no such case; see --list\n");
        return 2;
    }
    if (!find_loadable(argv[one ? 3 : probing ? 2 : 1])) {
        fprintf(stderr, "conformance: cannot read the loadable; name a file of up to 1 GiB\n");
        return 2;
    }
    if (probing)
        return probe();
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){cases[i].name, run_case, NULL, close_case, &cases[i]};
    return !!_cmocka_run_group_tests("conformance", tests + number - 1, one ? 1 : count, NULL,
                                     NULL);
}
