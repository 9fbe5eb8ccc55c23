/*
 * Tasks on a real CUDA driver's stream. A task is a host function, since ordering it by waits on
 * memory would be hidden from CUDA's scheduler and could deadlock. GPU memory reaches it through a
 * pinned copy, made when the memory is registered so that a submission never allocates or blocks.
 */
#include "dla.h"

enum {
    MEMORY_TYPE = 2,
    HOST_POINTER = 4,
    HOST_MEMORY = 1
};

static void
free_copy(const struct dls_cuda *cuda, struct registration *registration)
{
    if (registration->mark)
        cuda->cuEventDestroy(registration->mark);
    if (registration->aside)
        cuda->cuStreamDestroy(registration->aside);
    if (registration->bytes)
        cuda->cuMemFreeHost(registration->bytes);
}

static int
make_copy(const struct dls_cuda *cuda, struct registration *registration, void **bytes)
{
    int result = cuda->cuStreamCreate(&registration->aside, DLASHIM_CUDA_STREAM_NON_BLOCKING);

    if (result == 0)
        result = cuda->cuEventCreate(&registration->mark, DLASHIM_CUDA_EVENT_DISABLE_TIMING);
    if (result == 0)
        result = cuda->cuMemHostAlloc(bytes, registration->size, 0);
    if (result != 0)
        free_copy(cuda, registration);
    return result;
}

int
dla_stage(struct registration *registration, dlashim_deviceptr memory)
{
    struct excursion excursion =
        dla_enter_cuda(registration->device->cuda, registration->device->context);
    const struct dls_cuda *cuda = &excursion.cuda->call;
    unsigned type = 0;
    void *bytes = NULL;
    int mode = DLASHIM_CUDA_CAPTURE_RELAXED,
        result = cuda->cuPointerGetAttribute(&type, MEMORY_TYPE, memory);

    /* In the default mode, allocating or freeing would break another thread's graph capture. */
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    if (result == 0)
        result = type == HOST_MEMORY ? cuda->cuPointerGetAttribute(&bytes, HOST_POINTER, memory)
                                     : make_copy(cuda, registration, &bytes);
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    dla_leave_cuda(excursion);
    if (result != 0)
        return dlf_refuse(cudlaErrorCuda, MSG_CALL_FAILED,
                          "CUDA gave error %d for a pinned copy of this memory; check earlier CUDA "
                          "errors, and the host's memory",
                          result);
    registration->bytes = bytes;
    registration->staged = type == HOST_MEMORY ? 0 : memory;
    return 0;
}

void
dla_unstage(struct registration *registration)
{
    struct excursion excursion =
        dla_enter_cuda(registration->device->cuda, registration->device->context);
    const struct dls_cuda *cuda = &excursion.cuda->call;
    int mode = DLASHIM_CUDA_CAPTURE_RELAXED;

    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    free_copy(cuda, registration);
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    dla_leave_cuda(excursion);
}

/* The driver's thread does the work itself, once the engine, holds and latency allow. */
static void
host_function(void *data)
{
    DLF_SCOPE int scope = dlf_begin("a host function", DLF_CONTROL);
    struct task *task = data;

    dlf_count_foreign_work(-1);
    dlf_run_here(&task->device->queue, &task->work);
}

static bool
is_poisoned(const struct task *task, size_t index)
{
    return task->held[index]->staged && !dla_overlaps_input(task, index);
}

/* Runs from the buffer's mark, beside the copies. In line with them it would add 10 us a task. */
static int
poison(const struct dls_cuda *cuda, const struct registration *buffer, size_t size,
       struct CUstream_st *stream)
{
    int result = cuda->cuStreamWaitEvent(buffer->aside, buffer->mark, 0);

    if (result == 0)
        result = cuda->cuMemsetD8Async(buffer->staged, DLASHIM_FAKE_POISON, size, buffer->aside);
    if (result == 0)
        result = cuda->cuEventRecord(buffer->mark, buffer->aside);
    return result == 0 ? cuda->cuStreamWaitEvent(stream, buffer->mark, 0) : result;
}

static int
copy_in(const struct dls_cuda *cuda, const struct task *task, struct CUstream_st *stream)
{
    int result = 0;

    for (size_t i = task->facts.input_count; i < task->tensor_count && result == 0; i++)
        if (is_poisoned(task, i))
            result = cuda->cuEventRecord(task->held[i]->mark, stream);
    for (size_t i = 0; i < task->tensor_count && result == 0; i++) {
        const struct registration *buffer = task->held[i];
        size_t size = task->facts.inputs[i].descriptor->size;

        if (buffer->staged && i < task->facts.input_count)
            result = cuda->cuMemcpyDtoHAsync(buffer->bytes, buffer->staged, size, stream);
        else if (is_poisoned(task, i))
            result = poison(cuda, buffer, size, stream);
    }
    return result;
}

int
dla_launch_on_stream(struct task *task, struct CUstream_st *stream)
{
    /* The task may end, and be freed, as soon as it is launched. */
    struct {
        dlashim_deviceptr to;
        const void *from;
        size_t size;
    } outputs[LOADABLE_MAX_TENSORS + 1];
    size_t count = 0;

    for (size_t i = task->facts.input_count; i < task->tensor_count && !task->noop; i++) {
        if (!task->held[i]->staged)
            continue;
        outputs[count].to = task->held[i]->staged;
        outputs[count].from = task->held[i]->bytes;
        outputs[count++].size = task->facts.inputs[i].descriptor->size;
    }

    dlf_count_foreign_work(1);

    struct excursion excursion = dla_enter_cuda(task->device->cuda, task->device->context);
    const struct dls_cuda *cuda = &excursion.cuda->call;
    int result = task->noop ? 0 : copy_in(cuda, task, stream);

    if (result == 0)
        result = cuda->cuLaunchHostFunc(stream, host_function, task);

    bool launched = result == 0;

    for (size_t i = 0; i < count && result == 0; i++)
        result = cuda->cuMemcpyHtoDAsync(outputs[i].to, outputs[i].from, outputs[i].size, stream);
    dla_leave_cuda(excursion);
    if (!launched) {
        dlf_count_foreign_work(-1);
        dla_discard_task(task);
    }
    return result == 0 ? 0
                       : dlf_refuse(cudlaErrorCuda, MSG_CALL_FAILED,
                                    "CUDA gave error %d while the task was being queued; check "
                                    "earlier CUDA errors, and that its memory is still allocated",
                                    result);
}
