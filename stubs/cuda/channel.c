#include "channel.h"

#include "driver.h"

static struct dlf_queue *
queue_of(CUcontext context, CUstream handle)
{
    const struct context *found = dlf_lookup(context, DLF_CONTEXT);
    bool legacy = !handle || handle == CU_STREAM_LEGACY;
    struct stream *stream = !legacy                  ? dlf_lookup(handle, DLF_STREAM)
                            : found && found->active ? found->legacy
                                                     : NULL;

    return stream && stream_order(stream) == 0 ? &stream->queue : NULL;
}

static void
fail(CUcontext context)
{
    struct context *found = dlf_lookup(context, DLF_CONTEXT);

    if (found)
        context_fail(found, CUDA_ERROR_EXTERNAL_DEVICE);
}

static void
count_handle(CUcontext context, int change)
{
    struct context *found = dlf_lookup(context, DLF_CONTEXT);

    if (found)
        found->hybrid_handles += change;
}

DLS_EXPORT const struct dlf_channel *dlafake_cuda_channel(void);

DLS_EXPORT const struct dlf_channel *
dlafake_cuda_channel(void)
{
    static const struct dlf_channel channel = {queue_of, fail, count_handle};

    return &channel;
}
