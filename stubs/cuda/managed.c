/* The calls about managed memory, on a GPU that has no concurrent access to it. */
#include "driver.h"

enum dlf_attachment
attachment_for(unsigned flag)
{
    if (flag == CU_MEM_ATTACH_SINGLE)
        return DLF_ATTACHED_TO_STREAM;
    return flag == CU_MEM_ATTACH_HOST ? DLF_ATTACHED_TO_HOST : DLF_ATTACHED_GLOBALLY;
}

DLS_EXPORT CUresult
cuStreamAttachMemAsync(CUstream stream, CUdeviceptr memory, size_t size, unsigned int flags)
{
    DLF_SCOPE int status =
        driver_begin(__func__, flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
                                   flags == CU_MEM_ATTACH_SINGLE);
    struct stream *found = require_working_stream(stream, &status);
    const struct dlf_range *range = memory_at(memory);

    if (!found)
        return status;
    if (found->capture)
        return refuse_during(found->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                             "the stream is capturing");
    if (!range || range->type != DLF_MANAGED || memory != dlf_range_start(range) ||
        (size && size != range->block->size))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                          "%zu bytes at %p are not a whole managed allocation; pass its start, "
                          "and its size or 0",
                          size, (void *)(uintptr_t)memory);
    if (flags == CU_MEM_ATTACH_SINGLE && found == found->context->legacy)
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_BAD_ARGUMENT,
                          "memory cannot be attached to the legacy stream alone; pass another");
    status = stream_order(found);
    if (!status && !dlf_push_attachment(&found->queue, range->block, attachment_for(flags)))
        status = dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    return status;
}

static void
require_managed(CUdeviceptr memory, size_t size, int *status)
{
    const struct dlf_range *range = memory_at(memory);

    if (!require_healthy_context(status))
        return;
    if (!range || range->type != DLF_MANAGED || !dlf_block_holds(range->block, memory, size))
        *status = dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                             "%zu bytes at %p are not within managed memory; pass some that are",
                             size, (void *)(uintptr_t)memory);
}

/* Programs that work on a board ignore this status, so it is only a note. */
static int
refuse_hint(const char *call)
{
    static uint64_t noted_epoch = UINT64_MAX;

    if (noted_epoch != dlf_state()->epoch)
        dlf_say_as(DLASHIM_LOG_NOTE, MSG_UNSUPPORTED,
                   "%s gives 101, as on a Jetson, whose concurrentManagedAccess is 0; ask for that "
                   "attribute first",
                   call);
    noted_epoch = dlf_state()->epoch;
    return CUDA_ERROR_INVALID_DEVICE;
}

/* Even a prefetch to the host needs a stream on a GPU that has concurrent access. */
DLS_EXPORT CUresult
cuMemPrefetchAsync_v2(CUdeviceptr memory, size_t size, CUmemLocation location, unsigned int flags,
                      CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, size && !flags);

    (void)location;
    require_managed(memory, size, &status);
    require_stream(stream, &status);
    return status ? status : refuse_hint(dlf_thread()->call);
}

/* Advice that is accepted changes nothing, since the CPU and the GPU have one memory. */
DLS_EXPORT CUresult
cuMemAdvise_v2(CUdeviceptr memory, size_t size, CUmem_advise advice, CUmemLocation location)
{
    DLF_SCOPE int status = driver_begin(__func__, size && advice >= CU_MEM_ADVISE_SET_READ_MOSTLY &&
                                                      advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY);
    bool needs_location =
        advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY;

    require_managed(memory, size, &status);
    if (!status && needs_location && location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        return refuse_hint(dlf_thread()->call);
    return status;
}
