/* The order of work in the fake CUDA: streams, events, host functions, captures and kernels. */
#include "../clients/interop.h"
#include "../fakes/explained.h"

/* What nvcc's generated code calls. */
void __cudaRegisterFunction(void **binary, const char *host, char *device, const char *name);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream);
cudaError_t __cudaGetKernel(const void **kernel, const void *host);
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream);

static struct rig rig; /* its stream does not block, and its task serves to stall any stream */
static cudaStream_t first, second; /* these block */
static cudaEvent_t event;
static uint8_t *pinned;

static int
open_streams(void **state)
{
    if (fixture_setup(state))
        return -1;
    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    assert_ok(cudaStreamCreate(&first));
    assert_ok(cudaStreamCreateWithPriority(&second, cudaStreamDefault, -1));
    assert_ok(cudaEventCreate(&event));
    assert_ok(cudaMallocHost((void **)&pinned, 64));
    memset(pinned, 0, 64);
    cudaGetLastError();
    return 0;
}

static int
close_streams(void **state)
{
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(cudaDeviceSynchronize());
    assert_ok(cudaFreeHost(pinned));
    assert_ok(cudaEventDestroy(event));
    assert_ok(cudaStreamDestroy(first));
    assert_ok(cudaStreamDestroy(second));
    rig_close(&rig);
    return fixture_teardown(state);
}

static void
stall(cudaStream_t stream)
{
    assert_ok(dlashim_fake_hold(ALL));
    assert_ok(cudlaSubmitTask(rig.device, &rig.task, 1, stream, 0));
}

static void
release_and_wait_for(cudaStream_t stream)
{
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(cudaStreamSynchronize(stream));
}

/* An event needs no worker, so it has passed at once unless something holds it back. */
static bool
is_stalled(cudaStream_t stream)
{
    assert_ok(cudaEventRecord(event, stream));
    return cudaEventQuery(event) == cudaErrorNotReady;
}

TEST(stream_runs_its_work_in_order_and_leaves_others_free)
{
    void *device = rig_add_buffer(&rig, 64, 0)->memory;

    stall(first);
    assert_ok(cudaMemsetAsync(pinned, 1, 8, first));
    assert_ok(cudaMemcpyAsync(device, pinned, 8, cudaMemcpyDefault, first));
    assert_ok(cudaMemcpyAsync(pinned + 8, device, 8, cudaMemcpyDefault, first));
    assert_ok(cudaMemsetAsync(pinned, 2, 8, first));
    assert_ok(cudaMemsetAsync(pinned + 16, 3, 8, second));
    assert_ok(cudaStreamSynchronize(second));
    assert_int_equal(cudaStreamQuery(first), cudaErrorNotReady);
    assert_ok(cudaGetLastError()); /* "not ready" is no error */
    assert_true(pinned[0] == 0 && pinned[8] == 0 && pinned[16] == 3);
    release_and_wait_for(first);
    assert_true(pinned[0] == 2 && pinned[8] == 1);
}

TEST(legacy_stream_holds_back_blocking_streams_only)
{
    stall(NULL);
    assert_false(is_stalled(rig.stream));
    assert_true(is_stalled(first));
}

TEST(legacy_stream_waits_for_blocking_streams_only)
{
    stall(rig.stream);
    assert_false(is_stalled(NULL));
    stall(first);
    assert_false(is_stalled(second));
    assert_int_equal(cudaStreamQuery(cudaStreamLegacy), cudaErrorNotReady);
    assert_true(is_stalled(NULL));
}

TEST(wait_is_for_the_record_that_stood_at_the_call)
{
    assert_ok(cudaStreamWaitEvent(second, event, 0)); /* never recorded */
    assert_ok(cudaStreamQuery(second));
    stall(first);
    assert_ok(cudaEventRecord(event, first));
    assert_ok(cudaStreamWaitEvent(second, event, 0));
    assert_false(is_stalled(rig.stream)); /* which records it again */
    assert_int_equal(cudaStreamQuery(second), cudaErrorNotReady);
    release_and_wait_for(second);
    assert_int_equal(dlashim_fake_tasks_ended(ALL), 1);
}

TEST(destroyed_stream_finishes_its_work)
{
    cudaStream_t stream;

    assert_ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stall(stream);
    assert_ok(cudaMemsetAsync(pinned, 4, 1, stream));
    assert_ok(cudaStreamDestroy(stream));
    assert_refused(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle, "dead-handle");
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(cudaDeviceSynchronize());
    assert_int_equal(pinned[0], 4);
}

TEST(elapsed_time_needs_two_timed_events_that_have_passed)
{
    cudaEvent_t end, untimed;
    float milliseconds = -1;

    assert_ok(cudaEventCreate(&end));
    assert_ok(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    assert_ok(cudaEventRecord(event, first));
    assert_ok(cudaEventRecord(untimed, first));
    assert_refused(cudaEventElapsedTime(&milliseconds, event, end), cudaErrorInvalidResourceHandle,
                   "bad-argument");
    assert_refused(cudaEventElapsedTime(&milliseconds, event, untimed),
                   cudaErrorInvalidResourceHandle, "bad-argument");
    stall(first);
    assert_ok(cudaEventRecord(end, first));
    assert_int_equal(cudaEventElapsedTime(&milliseconds, event, end), cudaErrorNotReady);
    assert_ok(dlashim_fake_release(ALL));
    assert_ok(cudaEventSynchronize(end));
    assert_ok(cudaEventElapsedTime(&milliseconds, event, end));
    assert_true(milliseconds >= 0);
    assert_ok(cudaEventDestroy(end));
    assert_ok(cudaEventDestroy(untimed));
}

static void
note_byte(void *to)
{
    *(uint8_t *)to = pinned[0];
}

static void
note_byte_and_status(cudaStream_t stream, cudaError_t status, void *to)
{
    *(uint8_t *)to = stream == first && !status ? pinned[0] : 0;
}

static void
call_cuda(void *status)
{
    *(int *)status = cudaStreamQuery(second);
}

TEST(host_functions_run_in_stream_order_and_may_not_call_cuda)
{
    uint8_t seen[2] = {0};
    int status = 0;

    stall(first);
    assert_ok(cudaMemsetAsync(pinned, 1, 1, first));
    assert_ok(cudaLaunchHostFunc(first, note_byte, &seen[0]));
    assert_ok(cudaMemsetAsync(pinned, 2, 1, first));
    assert_ok(cudaStreamAddCallback(first, note_byte_and_status, &seen[1], 0));
    assert_ok(cudaLaunchHostFunc(first, call_cuda, &status));
    release_and_wait_for(first);
    assert_true(seen[0] == 1 && seen[1] == 2);
    assert_explained(status, cudaErrorNotPermitted, "unsupported", "host function");
}

TEST(pageable_source_is_read_at_the_call_and_a_pinned_one_in_its_turn)
{
    uint8_t pageable[2] = {1, 1}, *device = rig.input->memory;

    stall(first);
    pinned[0] = 1;
    assert_ok(cudaMemcpyAsync(device, pageable, 1, cudaMemcpyHostToDevice, first));
    assert_ok(cudaMemcpyAsync(device + 1, pinned, 1, cudaMemcpyHostToDevice, first));
    pageable[0] = pinned[0] = 2;
    assert_ok(dlashim_fake_release(ALL));
    /* A pageable target is filled on return. */
    assert_ok(cudaMemcpyAsync(pageable, device, 2, cudaMemcpyDeviceToHost, first));
    assert_true(pageable[0] == 1 && pageable[1] == 2);
}

TEST(plain_fills_and_copies_on_the_device_do_not_wait)
{
    const struct rig_buffer *from = rig_add_buffer(&rig, 64, 0), *to = rig_add_buffer(&rig, 64, 0);

    stall(NULL);
    assert_ok(cudaMemset(from->memory, 6, 64));
    assert_ok(cudaMemcpy(to->memory, from->memory, 64, cudaMemcpyDeviceToDevice));
    assert_ok(dlashim_fake_release(ALL));
    assert_true(rig_is_filled(to, 6));
}

/* The fake's own choice: a real driver would wait for ever. */
TEST(free_waits_for_all_but_a_held_task)
{
    void *unrelated;

    assert_ok(cudaMalloc(&unrelated, 1));
    stall(rig.stream);
    assert_ok(cudaMemsetAsync(pinned, 1, 1, first));
    assert_ok(cudaFree(unrelated));
    assert_int_equal(pinned[0], 1);
    assert_int_equal(dlashim_fake_tasks_ended(ALL), 0);
}

TEST(free_ends_a_lazy_task)
{
    void *unrelated;

    assert_ok(dlashim_fake_set("complete", "lazy"));
    assert_ok(cudaMalloc(&unrelated, 1));
    assert_ok(rig_submit(&rig, 0));
    assert_ok(cudaFree(unrelated));
    assert_int_equal(dlashim_fake_tasks_ended(ALL), 1);
}

/* Measured after a kernel's fault. That a failed task does the same is assumed. */
TEST(failed_task_sticks_to_the_context)
{
    cudaStream_t stream;
    size_t size;
    int device;

    assert_ok(dlashim_fake_fail("task", 1, cudlaErrorDlaErrNoMem));
    assert_ok(rig_submit(&rig, 0));
    assert_int_equal(rig_wait(&rig), cudaErrorExternalDevice);
    assert_int_equal(cudaEventRecord(event, first), cudaErrorExternalDevice);
    assert_int_equal(cudaStreamCreate(&stream), cudaErrorExternalDevice);
    assert_int_equal(cudaMemGetInfo(&size, &size), cudaErrorExternalDevice);
    assert_int_equal(cudaFree(NULL), cudaErrorExternalDevice);
    assert_ok(cudaGetDevice(&device));
    assert_int_equal(cudlaGetLastError(rig.device), cudlaErrorDlaErrNoMem);
    dlashim_fake_reset();
}

TEST(semaphores_are_signalled_and_awaited_in_stream_order)
{
    NvSciSyncFence fence = NvSciSyncFenceInitializer;
    NvSciSyncAttrList list, conflicts;
    NvSciSyncModule module;
    NvSciSyncObj objects[2];
    cudaExternalSemaphore_t semaphores[2];

    assert_ok(NvSciSyncModuleOpen(&module));
    assert_ok(NvSciSyncAttrListCreate(module, &list));
    assert_refused(cudaDeviceGetNvSciSyncAttributes(list, 0, 0), cudaErrorInvalidValue,
                   "bad-argument");
    assert_ok(cudaDeviceGetNvSciSyncAttributes(list, 0, 3));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(NvSciSyncAttrListReconcileAndObjAlloc(&list, 1, &objects[i], &conflicts));
        semaphores[i] = interop_import_sync(objects[i]);
        NvSciSyncObjFree(objects[i]); /* the import holds it */
    }
    stall(first);
    assert_refused(interop_signal(semaphores[0], NULL, first), cudaErrorInvalidValue, "bad-fence");
    assert_ok(interop_signal(semaphores[0], &fence, first));
    assert_refused(interop_wait(semaphores[1], &fence, second), cudaErrorInvalidValue, "bad-fence");
    assert_ok(interop_wait(semaphores[0], &fence, second));
    NvSciSyncFenceClear(&fence);
    assert_ok(cudaDestroyExternalSemaphore(semaphores[0]));
    assert_ok(cudaDestroyExternalSemaphore(semaphores[1]));
    assert_true(is_stalled(second));
    release_and_wait_for(second);
    NvSciSyncAttrListFree(list);
    NvSciSyncModuleClose(module);
}

static enum cudaStreamCaptureStatus
capture_of(cudaStream_t stream)
{
    enum cudaStreamCaptureStatus status;

    assert_ok(cudaStreamIsCapturing(stream, &status));
    return status;
}

TEST(capture_runs_nothing_spreads_by_events_and_ends_where_it_began)
{
    cudaGraph_t graph;

    assert_refused(cudaStreamBeginCapture(NULL, 0), cudaErrorStreamCaptureUnsupported, "capture");
    assert_ok(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    assert_refused(cudaStreamBeginCapture(first, 0), cudaErrorIllegalState, "capture");
    assert_ok(cudaMemsetAsync(pinned, 1, 1, first));
    assert_ok(cudaEventRecord(event, first));
    assert_int_equal(capture_of(second), cudaStreamCaptureStatusNone);
    assert_ok(cudaStreamWaitEvent(second, event, 0));
    assert_int_equal(capture_of(second), cudaStreamCaptureStatusActive);
    assert_ok(cudaStreamEndCapture(first, &graph));
    assert_int_equal(capture_of(second), cudaStreamCaptureStatusNone);
    assert_refused(cudaEventQuery(event), cudaErrorInvalidValue, "capture");
    assert_ok(cudaGraphDestroy(graph));
    assert_ok(cudaDeviceSynchronize());
    assert_int_equal(pinned[0], 0);
}

static void
assert_spoiled(void)
{
    cudaGraph_t graph;

    assert_int_equal(capture_of(first), cudaStreamCaptureStatusInvalidated);
    assert_int_equal(cudaStreamEndCapture(first, &graph), cudaErrorStreamCaptureInvalidated);
    assert_null(graph);
}

TEST(calls_that_could_wait_spoil_a_capture_unless_the_thread_is_relaxed)
{
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;

    assert_ok(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    assert_ok(cudaThreadExchangeStreamCaptureMode(&mode));
    assert_ok(cudaEventQuery(event));
    assert_ok(cudaThreadExchangeStreamCaptureMode(&mode));
    assert_refused(cudaEventQuery(event), cudaErrorStreamCaptureUnsupported, "capture");
    assert_spoiled();
    assert_ok(cudaStreamBeginCapture(first, cudaStreamCaptureModeRelaxed));
    assert_refused(cudaStreamSynchronize(first), cudaErrorStreamCaptureUnsupported, "capture");
    assert_spoiled();
    assert_ok(cudaStreamBeginCapture(first, cudaStreamCaptureModeRelaxed));
    assert_refused(cudaMemset(pinned, 0, 1), cudaErrorStreamCaptureImplicit, "capture");
    assert_spoiled();
}

/* Each stands for a kernel's host function, and is its name too. */
static const char decode[] = "decode_boxes", resize[] = "resize", normalise[] = "normalise";

/* As kernel<<<1, 1, 0, stream>>>() does. */
static cudaError_t
launch(const char *name, cudaStream_t stream)
{
    dim3 grid = {1, 1, 1}, block = grid;
    const void *kernel;
    size_t shared;

    assert_ok(__cudaPushCallConfiguration(grid, block, 0, stream));
    stream = (cudaStream_t)&kernel;
    assert_ok(__cudaPopCallConfiguration(&grid, &block, &shared, &stream));
    assert_ok(__cudaGetKernel(&kernel, name));
    return __cudaLaunchKernel(kernel, grid, block, NULL, shared, stream);
}

TEST(kernel_fails_by_name_and_sets_the_last_error)
{
    assert_explained(launch(decode, first), cudaErrorNotSupported, "kernel", "decode_boxes");
    assert_int_equal(cudaPeekAtLastError(), cudaErrorNotSupported);
    assert_int_equal(cudaGetLastError(), cudaErrorNotSupported);
    assert_ok(cudaGetLastError());
}

TEST(skipped_kernel_is_noted_once_and_still_orders_streams)
{
    assert_ok(dlashim_fake_set("kernels", "skip"));
    assert_ok(launch(resize, first));
    assert_ok(launch(resize, first));
    assert_int_equal(dlashim_fake_messages("kernel"), 1);
    stall(first);
    assert_ok(launch(normalise, NULL));
    assert_int_equal(dlashim_fake_messages("kernel"), 2);
    assert_true(is_stalled(second));
}

TEST(kernel_is_captured_and_it_is_the_graph_that_fails)
{
    cudaGraphExec_t executable;
    cudaGraph_t graph;

    assert_ok(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    assert_ok(launch(decode, first));
    assert_ok(cudaStreamEndCapture(first, &graph));
    assert_ok(cudaGraphInstantiate(&executable, graph, 0));
    assert_refused(cudaGraphLaunch(executable, first), cudaErrorNotSupported, "kernel");
    assert_ok(dlashim_fake_set("kernels", "skip"));
    assert_ok(cudaGraphLaunch(executable, first));
    assert_ok(cudaGraphExecDestroy(executable));
    assert_ok(cudaGraphDestroy(graph));
}

#define STREAM_TEST(function) cmocka_unit_test_setup_teardown(function, open_streams, close_streams)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(stream_runs_its_work_in_order_and_leaves_others_free),
        STREAM_TEST(legacy_stream_holds_back_blocking_streams_only),
        STREAM_TEST(legacy_stream_waits_for_blocking_streams_only),
        STREAM_TEST(wait_is_for_the_record_that_stood_at_the_call),
        STREAM_TEST(destroyed_stream_finishes_its_work),
        STREAM_TEST(elapsed_time_needs_two_timed_events_that_have_passed),
        STREAM_TEST(host_functions_run_in_stream_order_and_may_not_call_cuda),
        STREAM_TEST(pageable_source_is_read_at_the_call_and_a_pinned_one_in_its_turn),
        STREAM_TEST(plain_fills_and_copies_on_the_device_do_not_wait),
        STREAM_TEST(free_waits_for_all_but_a_held_task),
        STREAM_TEST(free_ends_a_lazy_task),
        STREAM_TEST(failed_task_sticks_to_the_context),
        STREAM_TEST(semaphores_are_signalled_and_awaited_in_stream_order),
        STREAM_TEST(capture_runs_nothing_spreads_by_events_and_ends_where_it_began),
        STREAM_TEST(calls_that_could_wait_spoil_a_capture_unless_the_thread_is_relaxed),
        STREAM_TEST(kernel_fails_by_name_and_sets_the_last_error),
        STREAM_TEST(skipped_kernel_is_noted_once_and_still_orders_streams),
        STREAM_TEST(kernel_is_captured_and_it_is_the_graph_that_fails),
    };

    __cudaRegisterFunction(NULL, decode, NULL, decode);
    __cudaRegisterFunction(NULL, resize, NULL, resize);
    __cudaRegisterFunction(NULL, normalise, NULL, normalise);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
