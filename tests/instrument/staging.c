/*
 * The path for a real CUDA driver, on a machine with no GPU. DLASHIM_CUDA_DRIVER names the fake
 * driver built without its private channel, which the fake DLA cannot tell from a real one.
 */
#include "fixture.h"

#include <dlashim/cuda.h>
#include <dlashim/task.h>

#define SIZE 4096

static cudlaDevHandle handle;
static dlashim_task *task;
static dlashim_buffer *input, *output;
static struct CUstream_st *stream;
static uint8_t *pinned;

static void
open_task(bool pinned_output)
{
    struct stand_in loadable = usual_stand_in();
    dlashim_device *device;
    dlashim_module *module;

    assert_ok(dlashim_fake_configure("cuda=real"));
    assert_ok(dlashim_device_new(0, CUDLA_CUDA_DLA, &device));
    assert_ok(dlashim_module_load(device, loadable.bytes, loadable.size, 0, &module));
    assert_ok(dlashim_task_new(module, &task));
    assert_ok(dlashim_cuStreamCreate(&stream, DLASHIM_CUDA_STREAM_NON_BLOCKING));
    assert_ok(dlashim_cuMemHostAlloc((void **)&pinned, SIZE, 0));
    assert_ok(dlashim_buffer_new(device, SIZE, 0, &input));
    assert_ok(pinned_output ? dlashim_buffer_register(device, pinned, SIZE, 0, NULL, NULL, &output)
                            : dlashim_buffer_new(device, SIZE, 0, &output));
    assert_ok(dlashim_task_set_input(task, 0, input));
    assert_ok(dlashim_task_set_output(task, 0, output));
    handle = dlashim_device_handle(device);
    dlashim_module_unref(module);
    dlashim_device_unref(device);
}

static void
close_task(void)
{
    dlashim_task_unref(task);
    dlashim_buffer_unref(input);
    dlashim_buffer_unref(output);
    assert_ok(dlashim_cuStreamDestroy(stream));
    assert_ok(dlashim_cuMemFreeHost(pinned));
}

/* Fills the input, runs the task and fetches the output's last byte, all in stream order. */
static void
queue_frame(uint8_t value, uint32_t flags, dlashim_job **job)
{
    dlashim_deviceptr from = (uintptr_t)dlashim_buffer_memory(output);

    assert_ok(
        dlashim_cuMemsetD8Async((uintptr_t)dlashim_buffer_memory(input), value, SIZE, stream));
    assert_ok(dlashim_task_submit(task, stream, flags, job));
    /* A pinned output is in place already, and a copy within the host would wait for the task. */
    if (from != (uintptr_t)pinned)
        assert_ok(dlashim_cuMemcpyDtoHAsync(pinned, from + SIZE - 1, 1, stream));
}

TEST(a_task_is_stream_work_and_submitting_does_not_wait)
{
    for (int pinned_output = 0; pinned_output < 2; pinned_output++) {
        dlashim_job *job;

        open_task(pinned_output);
        assert_ok(dlashim_fake_hold(0));
        queue_frame(5, 0, NULL);
        queue_frame(6, 0, NULL);
        queue_frame(7, CUDLA_SUBMIT_NOOP, &job);
        assert_int_equal(dlashim_job_wait(job, 1000), DLASHIM_PENDING);
        assert_ok(dlashim_fake_release(0));
        assert_ok(dlashim_cuStreamSynchronize(stream));
        assert_ok(dlashim_job_poll(job));
        assert_int_equal(pinned[0], 6);
        dlashim_job_unref(job);
        close_task();
    }
}

static void
assert_fails_with_poison(cudlaStatus status)
{
    dlashim_job *job;

    queue_frame(5, 0, &job);
    assert_ok(dlashim_cuStreamSynchronize(stream)); /* there is no 911 here */
    assert_int_equal(dlashim_job_poll(job), status);
    assert_int_equal(pinned[0], DLASHIM_FAKE_POISON);
    dlashim_job_unref(job);
    close_task();
}

TEST(a_failed_task_leaves_poison)
{
    open_task(false);
    assert_ok(dlashim_fake_fail("task", 1, cudlaErrorDlaErrNoMem));
    assert_fails_with_poison(cudlaErrorDlaErrNoMem);
}

TEST(a_task_that_times_out_leaves_poison)
{
    open_task(false);
    queue_frame(4, 0, NULL);
    assert_ok(dlashim_cuStreamSynchronize(stream));
    assert_ok(dlashim_fake_configure("latency=1000s"));
    assert_ok(cudlaSetTaskTimeoutInMs(handle, 1));
    assert_fails_with_poison(cudlaErrorDlaErrEngineTimeout);
    assert_message("task-failed", "timeout");
}

TEST(nvsci_is_not_shared_with_a_real_driver)
{
    const NvSciRmGpuId gpu = {{1}};
    const NvSciBufType type = NvSciBufType_RawBuffer;
    const uint64_t size = SIZE;
    NvSciBufAttrKeyValuePair pairs[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufRawBufferAttrKey_Size, &size, sizeof(size)},
        {NvSciBufGeneralAttrKey_GpuId, &gpu, sizeof(gpu)},
    };
    NvSciBufModule module;
    NvSciBufAttrList list;

    assert_ok(dlashim_fake_configure("cuda=real"));
    assert_ok(NvSciBufModuleOpen(&module));
    assert_ok(NvSciBufAttrListCreate(module, &list));
    assert_refused(NvSciBufAttrListSetAttrs(list, pairs, 3), NvSciError_NotSupported, "wrong-cuda");
    assert_ok(NvSciBufAttrListSetAttrs(list, pairs, 2));
    NvSciBufAttrListFree(list);
    NvSciBufModuleClose(module);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST(a_task_is_stream_work_and_submitting_does_not_wait),
        FAKE_TEST(a_failed_task_leaves_poison),
        FAKE_TEST(a_task_that_times_out_leaves_poison),
        FAKE_TEST(nvsci_is_not_shared_with_a_real_driver),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
