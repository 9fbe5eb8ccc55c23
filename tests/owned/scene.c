#include "scene.h"

atomic_int releases;

static void
release(void *cuda_memory)
{
    releases++;
    if (cuda_memory)
        cudaFree(cuda_memory);
}

dlashim_buffer *
scene_buffer(dlashim_device *device, bool hybrid)
{
    dlashim_buffer *buffer = NULL;
    NvSciBufModule module;
    void *memory;

    if (hybrid && cudaMalloc(&memory, SIZE) == 0 &&
        dlashim_buffer_register(device, memory, SIZE, 0, release, memory, &buffer) != 0)
        cudaFree(memory);
    if (!hybrid && NvSciBufModuleOpen(&module) == 0) {
        NvSciBufObj object = rig_new_buffer_object(module, SIZE);

        dlashim_buffer_import(device, object, SIZE, 0, release, NULL, &buffer);
        NvSciBufObjFree(object);
        NvSciBufModuleClose(module);
    }
    return buffer;
}

dlashim_sync *
scene_sync(dlashim_device *device, NvSciSyncObj object)
{
    dlashim_sync *sync = NULL;

    dlashim_sync_import(device, object, release, NULL, &sync);
    NvSciSyncObjFree(object);
    return sync;
}

bool
buffer_fill(dlashim_buffer *buffer, uint8_t value)
{
    uint8_t bytes[SIZE];

    return dlashim_buffer_write(buffer, memset(bytes, value, SIZE), SIZE) == cudlaSuccess;
}

bool
buffer_is_filled(dlashim_buffer *buffer, uint8_t value)
{
    uint8_t bytes[SIZE], expected[SIZE];

    return dlashim_buffer_read(buffer, bytes, SIZE) == cudlaSuccess &&
           memcmp(bytes, memset(expected, value, SIZE), SIZE) == 0;
}

void
scene_open(struct scene *scene, cudlaMode mode)
{
    struct stand_in loadable = usual_stand_in();
    bool hybrid = mode == CUDLA_CUDA_DLA;

    *scene = (struct scene){0};
    releases = 0;
    assert_ok(dlashim_device_new(0, mode, &scene->device));
    assert_ok(dlashim_module_load(scene->device, loadable.bytes, loadable.size, 0, &scene->module));
    assert_ok(dlashim_task_new(scene->module, &scene->task));
    assert_non_null(scene->input = scene_buffer(scene->device, hybrid));
    assert_non_null(scene->output = scene_buffer(scene->device, hybrid));
    assert_ok(dlashim_task_set_input(scene->task, 0, scene->input));
    assert_ok(dlashim_task_set_output(scene->task, 0, scene->output));
    assert_true(buffer_fill(scene->input, 9));
    if (hybrid)
        assert_ok(cudaStreamCreateWithFlags(&scene->stream, cudaStreamNonBlocking));
    assert_ok(NvSciSyncModuleOpen(&scene->syncs));
    assert_ok(NvSciSyncCpuWaitContextAlloc(scene->syncs, &scene->waiter));
}

void
scene_destroy_stream(cudaStream_t stream)
{
    cudaError_t status = cudaStreamDestroy(stream);

    assert_true(status == cudaSuccess || status == cudaErrorExternalDevice);
}

void
scene_close(struct scene *scene)
{
    dlashim_device_unref(scene->device);
    dlashim_module_unref(scene->module);
    dlashim_buffer_unref(scene->input);
    dlashim_buffer_unref(scene->output);
    dlashim_task_unref(scene->task);
    if (scene->stream)
        scene_destroy_stream(scene->stream);
    NvSciSyncCpuWaitContextFree(scene->waiter);
    NvSciSyncModuleClose(scene->syncs);
}

void
scene_clear_lost(void)
{
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_DEVICE), 1);
    dlashim_fake_destroy_all();
}
