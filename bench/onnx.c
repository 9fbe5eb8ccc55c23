/*
 * A frame through the fake, with its copies in and out, against ONNX Runtime called directly with
 * its default options. The model takes one float tensor of four dimensions, and gives one tensor.
 */
#include <string.h>

#include <dlashim/dlashim.h>
#include <dlashim/fake.h>
#include <dlashim/layout.h>
#include <dlashim/task.h>

#include "base/file.h"
#include "base/text.h"
#include "figure.h"
#include "formats/onnx/runtime.h"

#define ORT(function, ...) REQUIRE(race->ort.function(__VA_ARGS__) != NULL)

struct race {
    dlashim_task *task;
    dlashim_buffer *buffers[2]; /* the input and the output, as in each pair here */
    cudlaModuleTensorDescriptor tensors[2];
    void *bytes[2];
    float *dense;

    struct runtime ort;
    struct OrtEnv *environment;
    struct OrtSession *session;
    struct OrtValue *input;
    char *names[2];
};

static void
run_fake(void *data)
{
    struct race *race = data;
    dlashim_job *job;

    REQUIRE(dlashim_buffer_write(race->buffers[0], race->bytes[0], race->tensors[0].size));
    REQUIRE(dlashim_task_submit(race->task, NULL, 0, &job));
    REQUIRE(dlashim_job_wait(job, DLASHIM_FOREVER));
    dlashim_job_unref(job);
    REQUIRE(dlashim_buffer_read(race->buffers[1], race->bytes[1], race->tensors[1].size));
}

static void
run_bare(void *data)
{
    struct race *race = data;
    struct OrtValue *output = NULL;

    ORT(Run, race->session, NULL, (const char *const *)&race->names[0],
        (const struct OrtValue *const *)&race->input, 1, (const char *const *)&race->names[1], 1,
        &output);
    race->ort.ReleaseValue(output);
}

static void
open_fake(struct race *race, const char *loadable)
{
    dlashim_device *device;
    dlashim_module *module;

    REQUIRE(dlashim_device_new(0, CUDLA_CUDA_DLA, &device));
    REQUIRE(dlashim_module_load_file(device, loadable, &module));
    REQUIRE(dlashim_task_new(module, &race->task));
    for (int i = 0; i < 2; i++) {
        race->tensors[i] = *dlashim_module_tensor(module, i ? DLASHIM_OUTPUT : DLASHIM_INPUT, 0);
        REQUIRE(dlashim_buffer_new(device, race->tensors[i].size, 0, &race->buffers[i]));
        REQUIRE(dlashim_task_bind(race->task, race->tensors[i].name, race->buffers[i]));
        race->bytes[i] = malloc(race->tensors[i].size);
        REQUIRE(!race->bytes[i]);
    }
    dlashim_module_unref(module);
    dlashim_device_unref(device);
}

static void
open_bare(struct race *race, const char *path)
{
    const cudlaModuleTensorDescriptor *input = &race->tensors[0];
    int64_t shape[] = {(int64_t)input->n, (int64_t)input->c, (int64_t)input->h, (int64_t)input->w};
    size_t size, count = input->n * input->c * input->h * input->w;
    char reason[DLS_REASON_MAX];
    void *model = dls_read_file(path, DLS_LOADABLE_MAX, &size, reason);
    struct OrtSessionOptions *options;
    struct OrtAllocator *allocator;
    struct OrtMemoryInfo *memory;

    race->dense = malloc(count * sizeof(float));
    REQUIRE(!model || !race->dense || !runtime_load(&race->ort, NULL, reason));
    for (size_t i = 0; i < count; i++)
        race->dense[i] = (float)(i * 7919 % 256) / 256;
    REQUIRE(dlashim_layout_pack(input, 1, race->dense, count, race->bytes[0], input->size));

    ORT(CreateEnv, ORT_FATAL_ONLY, "bench", &race->environment);
    ORT(CreateSessionOptions, &options);
    ORT(CreateSessionFromArray, race->environment, model, size, options, &race->session);
    ORT(GetAllocatorWithDefaultOptions, &allocator);
    ORT(SessionGetInputName, race->session, 0, allocator, &race->names[0]);
    ORT(SessionGetOutputName, race->session, 0, allocator, &race->names[1]);
    ORT(CreateCpuMemoryInfo, ORT_DEVICE_ALLOCATOR, ORT_DEFAULT_MEMORY, &memory);
    ORT(CreateTensorWithDataAsOrtValue, memory, race->dense, count * sizeof(float), shape, 4,
        1 /* float */, &race->input);
    race->ort.ReleaseMemoryInfo(memory);
    race->ort.ReleaseSessionOptions(options);
    free(model);
}

int
main(int argc, char **argv)
{
    static struct race race;
    char name[256];

    if (argc != 3) {
        fprintf(stderr, "usage: %s LOADABLE MODEL\n", argv[0]);
        return 2;
    }
    REQUIRE(dlashim_set_backend_path("fake"));
    REQUIRE(dlashim_fake_set("onnx", argv[2]));
    open_fake(&race, argv[1]);
    open_bare(&race, argv[2]);
    dls_format(name, sizeof(name), "a frame of %s, against ONNX Runtime", dls_base_name(argv[2]));
    /* With its default options, ONNX Runtime's threads go on spinning for a while after a run. */
    hold_contest(&(struct contest){name, {run_fake, run_bare}, &race, 100, 8, 100000000, 1.10});

    race.ort.ReleaseValue(race.input);
    race.ort.ReleaseSession(race.session);
    race.ort.ReleaseEnv(race.environment);
    dlashim_task_unref(race.task);
    dlashim_buffer_unref(race.buffers[0]);
    dlashim_buffer_unref(race.buffers[1]);
    return 0;
}
