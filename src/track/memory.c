/* SPDX-License-Identifier: MIT */
#include "memory.h"

#include <string.h>

#include "report/log.h"
#include "scope.h"

static cudlaStatus
nvscibuf_result(const char *call, int error)
{
    if (error == 0)
        return cudlaSuccess;
    return dls_fail(cudlaErrorNvSci, MSG_CALL_FAILED,
                    "%s: NvSciBuf gave error %#x; check the object, its size and its CPU access",
                    call, (unsigned)error);
}

static cudlaStatus
cuda_result(const char *call, int result)
{
    if (result == 0)
        return cudlaSuccess;
    return dls_fail(cudlaErrorCuda, MSG_CALL_FAILED,
                    "%s: CUDA gave error %d; check the size, and earlier CUDA errors", call,
                    result);
}

struct CUctx_st *
dls_context_current(void)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);
    struct CUctx_st *context = NULL;

    if (!dlashim_cuda_available() || dlashim_cuCtxGetCurrent(&context) != 0)
        return NULL;
    return context;
}

cudlaStatus
dls_context_ensure(const char *call, bool *entered)
{
    struct CUctx_st *context = NULL;
    int result = dlashim_cuInit(0);

    if (result == 0)
        result = dlashim_cuCtxGetCurrent(&context);
    if (result == 0 && !context) {
        result = dlashim_cuDevicePrimaryCtxRetain(&context, 0);
        *entered = result == 0;
        if (*entered)
            result = dlashim_cuCtxSetCurrent(context);
    }
    if (result == 0)
        return cudlaSuccess;
    if (!dlashim_cuda_available())
        return cudlaErrorCuda;
    return dls_fail(cudlaErrorCuda, MSG_CALL_FAILED,
                    "%s: hybrid mode needs a CUDA context, but CUDA gave error %d; check the GPU, "
                    "or use standalone mode",
                    call, result);
}

void
dls_context_leave_primary(void)
{
    dlashim_cuCtxSetCurrent(NULL);
    dlashim_cuDevicePrimaryCtxRelease(0);
}

cudlaStatus
dls_stream_new(const char *call, struct CUctx_st *context, struct CUstream_st **stream)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(context, DLS_RELAXED);

    return cuda_result(call, dlashim_cuStreamCreate(stream, DLASHIM_CUDA_STREAM_NON_BLOCKING));
}

void
dls_stream_free(struct CUctx_st *context, struct CUstream_st *stream)
{
    if (!stream)
        return;

    DLS_SCOPED struct dls_scope scope = dls_scope_enter(context, DLS_HIDDEN | DLS_RELAXED);

    dlashim_cuStreamDestroy(stream);
}

static int
allocate_nvscibuf(const struct dls_nvscibuf *nvsci, uint64_t size, void **object)
{
    const int type = DLS_BUF_TYPE_RAW, permission = DLS_BUF_READ_WRITE;
    const uint64_t alignment = 512;
    const bool yes = true;
    struct dls_nvsci_pair pairs[] = {
        {DLS_BUF_KEY_TYPES, &type, sizeof(type)},
        {DLS_BUF_KEY_CPU_ACCESS, &yes, sizeof(yes)},
        {DLS_BUF_KEY_PERMISSION, &permission, sizeof(permission)},
        {DLS_BUF_KEY_RAW_SIZE, &size, sizeof(size)},
        {DLS_BUF_KEY_RAW_ALIGN, &alignment, sizeof(alignment)},
    };
    void *module = NULL, *lists[3] = {0}; /* ours, merged, and conflicts */
    int error = nvsci->ModuleOpen(&module);

    if (error)
        return error;
    error = nvsci->AttrListCreate(module, &lists[0]);
    if (!error)
        error = nvsci->AttrListSetAttrs(lists[0], pairs, DLS_COUNT(pairs));
    if (!error)
        error = nvsci->AttrListReconcile(lists, 1, &lists[1], &lists[2]);
    if (!error)
        error = nvsci->ObjAlloc(lists[1], object);
    for (size_t i = 0; i < DLS_COUNT(lists); i++)
        if (lists[i])
            nvsci->AttrListFree(lists[i]);
    nvsci->ModuleClose(module); /* the object keeps it open */
    return error;
}

static int
allocate_with_cuda(struct dls_memory *memory, size_t size)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(memory->context, DLS_RELAXED);
    dlashim_deviceptr address = 0;
    int result = dlashim_cuMemAlloc(&address, size);

    memory->source = (void *)(uintptr_t)address;
    return result;
}

cudlaStatus
dls_memory_allocate(const char *call, const struct dls_record *record, size_t size,
                    struct dls_memory *memory)
{
    *memory = (struct dls_memory){.context = record->context};
    if (record->hybrid)
        return cuda_result(call, allocate_with_cuda(memory, size));
    memory->nvsci = dls_nvscibuf(call);
    if (!memory->nvsci)
        return cudlaErrorUnsupportedOperation;
    return nvscibuf_result(call, allocate_nvscibuf(memory->nvsci, size, &memory->source));
}

cudlaStatus
dls_memory_from_object(const char *call, void *object, struct dls_memory *memory)
{
    *memory = (struct dls_memory){.nvsci = dls_nvscibuf(call)};
    if (!memory->nvsci)
        return cudlaErrorUnsupportedOperation;
    return nvscibuf_result(call, memory->nvsci->ObjDup(object, &memory->source));
}

void
dls_memory_free(const struct dls_memory *memory)
{
    if (memory->nvsci) {
        memory->nvsci->ObjFree(memory->source);
    } else if (!memory->borrowed) {
        /* When this comes is not up to the program, so its wait for the streams does not count. */
        DLS_SCOPED struct dls_scope scope =
            dls_scope_enter(memory->context, DLS_HIDDEN | DLS_OBSERVING | DLS_RELAXED);

        dlashim_cuMemFree((uintptr_t)memory->source);
    }
}

void *
dls_memory_pointer(const struct dls_memory *memory)
{
    void *bytes = NULL;

    if (!memory->nvsci)
        return memory->source;

    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);

    return memory->nvsci->ObjGetCpuPtr(memory->source, &bytes) == 0 ? bytes : NULL;
}

static int
write_with_cuda(const struct dls_memory *memory, const void *from, size_t size)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(memory->context, DLS_RELAXED);
    int result = dlashim_cuMemcpyHtoDAsync((uintptr_t)memory->source, from, size, memory->stream);

    return result == 0 ? dlashim_cuStreamSynchronize(memory->stream) : result;
}

static int
read_with_cuda(const struct dls_memory *memory, void *to, size_t size)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(memory->context, DLS_RELAXED);
    int result = dlashim_cuMemcpyDtoHAsync(to, (uintptr_t)memory->source, size, memory->stream);

    return result == 0 ? dlashim_cuStreamSynchronize(memory->stream) : result;
}

/* The DLA does not see the CPU's cache, so that is flushed after a write and before a read. */
static int
write_with_nvsci(const struct dls_memory *memory, const void *from, size_t size)
{
    void *bytes = NULL;
    int error = memory->nvsci->ObjGetCpuPtr(memory->source, &bytes);

    if (error)
        return error;
    memcpy(bytes, from, size);
    return memory->nvsci->ObjFlushCpuCacheRange(memory->source, 0, size);
}

static int
read_with_nvsci(const struct dls_memory *memory, void *to, size_t size)
{
    const void *bytes = NULL;
    int error = memory->nvsci->ObjGetConstCpuPtr(memory->source, &bytes);

    if (!error)
        error = memory->nvsci->ObjFlushCpuCacheRange(memory->source, 0, size);
    if (!error)
        memcpy(to, bytes, size);
    return error;
}

cudlaStatus
dls_memory_write(const char *call, const struct dls_memory *memory, const void *from, size_t size)
{
    if (memory->nvsci)
        return nvscibuf_result(call, write_with_nvsci(memory, from, size));
    return cuda_result(call, write_with_cuda(memory, from, size));
}

cudlaStatus
dls_memory_read(const char *call, const struct dls_memory *memory, void *to, size_t size)
{
    if (memory->nvsci)
        return nvscibuf_result(call, read_with_nvsci(memory, to, size));
    return cuda_result(call, read_with_cuda(memory, to, size));
}
