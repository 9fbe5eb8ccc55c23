#include "object.h"

#include <stdlib.h>
#include <string.h>

static const struct dls_nvscibuf *
nvscibuf(void)
{
    return dls_nvscibuf("dlashim_buffer");
}

static bool
is_hybrid(const dlashim_buffer *buffer)
{
    return !buffer->base.object.device->nvsci;
}

/* A stay in the device's CUDA context, from any thread, that spoils nobody's graph capture. */
struct visit {
    bool pushed;
    int capture_mode;
};

static void
exchange_capture_mode(struct visit *visit)
{
    dls_set_internal(dls_backend(), true);
    dlashim_cuThreadExchangeStreamCaptureMode(&visit->capture_mode);
    dls_set_internal(dls_backend(), false);
}

static struct visit
enter_cuda(const dlashim_device *device)
{
    struct visit visit = {dls_context_push(device->record), DLASHIM_CUDA_CAPTURE_RELAXED};

    exchange_capture_mode(&visit);
    return visit;
}

static void
leave_cuda(struct visit visit)
{
    exchange_capture_mode(&visit);
    if (visit.pushed)
        dls_context_pop();
}

static void
free_cuda_memory(const dlashim_device *device, void *memory)
{
    struct visit visit = enter_cuda(device);

    dlashim_cuMemFree((uintptr_t)memory);
    leave_cuda(visit);
}

static void
destroy(struct dls_object *object)
{
    dlashim_buffer *buffer = (dlashim_buffer *)object;

    dls_checked_functions.MemUnregister(object->device->handle, buffer->base.address);
    if (!is_hybrid(buffer))
        nvscibuf()->ObjFree(buffer->base.source);
    else if (buffer->owns_memory)
        free_cuda_memory(object->device, buffer->base.source);
    if (buffer->base.release)
        buffer->base.release(buffer->base.data);
    free(buffer);
}

/* Registers `plan.base.source`, which the buffer takes over only on success. */
static cudlaStatus
create(const char *call, dlashim_device *device, dlashim_buffer plan, dlashim_buffer **buffer)
{
    dlashim_buffer *made = malloc(sizeof(*made));
    const cudlaExternalMemoryHandleDesc desc = {plan.base.source, plan.size};

    if (!made)
        return dls_out_of_memory(call);
    dls_device_reap(device); /* a job that has ended may still have this very memory registered */

    cudlaStatus status =
        device->nvsci
            ? dls_checked_functions.ImportExternalMemory(device->handle, &desc, &plan.base.address,
                                                         plan.flags)
            : dls_checked_functions.MemRegister(device->handle, plan.base.source, plan.size,
                                                &plan.base.address, plan.flags);

    if (status != cudlaSuccess) {
        free(made);
        return dls_cudla_result(status, call,
                                device->nvsci ? "cudlaImportExternalMemory" : "cudlaMemRegister");
    }
    *made = plan;
    dls_object_init(&made->base.object, device, destroy);
    *buffer = made;
    return cudlaSuccess;
}

static cudlaStatus
check_mode(const dlashim_device *device, bool hybrid, const char *call)
{
    cudlaStatus status = dls_device_usable(device, call);

    if (status != cudlaSuccess || hybrid == !device->nvsci)
        return status;
    return dls_fail(cudlaErrorUnsupportedOperation, MSG_WRONG_MODE,
                    "%s: the device is in %s mode; use dlashim_buffer_%s", call,
                    hybrid ? "standalone" : "hybrid", hybrid ? "import" : "register");
}

cudlaStatus
dlashim_buffer_register(dlashim_device *device, void *memory, size_t size, uint32_t flags,
                        dlashim_release_fn release, void *data, dlashim_buffer **buffer)
{
    cudlaStatus status = check_mode(memory && buffer ? device : NULL, true, __func__);
    const dlashim_buffer plan = {
        .base = {.source = memory, .release = release, .data = data}, .size = size, .flags = flags};

    return status == cudlaSuccess ? create(__func__, device, plan, buffer) : status;
}

static cudlaStatus
nvsci_failed(const char *call, int error)
{
    return dls_fail(cudlaErrorNvSci, MSG_CALL_FAILED,
                    "%s: NvSciBuf gave error %#x; check the object, its size and its CPU access",
                    call, (unsigned)error);
}

cudlaStatus
dlashim_buffer_import(dlashim_device *device, struct NvSciBufObjRefRec *object, size_t size,
                      uint32_t flags, dlashim_release_fn release, void *data,
                      dlashim_buffer **buffer)
{
    cudlaStatus status = check_mode(object && buffer ? device : NULL, false, __func__);
    dlashim_buffer plan = {
        .base = {.release = release, .data = data}, .size = size, .flags = flags};

    if (status != cudlaSuccess)
        return status;

    const struct dls_nvscibuf *nvsci = dls_nvscibuf(__func__);

    if (!nvsci)
        return cudlaErrorUnsupportedOperation;

    int error = nvsci->ObjDup(object, &plan.base.source);

    if (error)
        return nvsci_failed(__func__, error);
    status = create(__func__, device, plan, buffer);
    if (status != cudlaSuccess)
        nvsci->ObjFree(plan.base.source);
    return status;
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

static cudlaStatus
cuda_result(const char *call, int result)
{
    return result == 0 ? cudlaSuccess
                       : dls_fail(cudlaErrorCuda, MSG_CALL_FAILED,
                                  "%s: CUDA gave error %d; check the size, and earlier CUDA errors",
                                  call, result);
}

static cudlaStatus
allocate(dlashim_device *device, size_t size, void **source)
{
    static const char call[] = "dlashim_buffer_new";

    if (device->nvsci) {
        const struct dls_nvscibuf *nvsci = dls_nvscibuf(call);
        int error = nvsci ? allocate_nvscibuf(nvsci, size, source) : 0;

        return !nvsci  ? cudlaErrorUnsupportedOperation
               : error ? nvsci_failed(call, error)
                       : cudlaSuccess;
    }
    dlashim_deviceptr memory = 0;
    struct visit visit = enter_cuda(device);
    int result = dlashim_cuMemAlloc(&memory, size);

    leave_cuda(visit);
    *source = (void *)(uintptr_t)memory;
    return cuda_result(call, result);
}

cudlaStatus
dlashim_buffer_new(dlashim_device *device, size_t size, uint32_t flags, dlashim_buffer **buffer)
{
    cudlaStatus status = dls_device_usable(buffer ? device : NULL, __func__);
    dlashim_buffer plan = {.size = size, .flags = flags, .owns_memory = true};

    if (status == cudlaSuccess)
        status = allocate(device, size, &plan.base.source);
    if (status != cudlaSuccess)
        return status;
    status = create(__func__, device, plan, buffer);
    if (status != cudlaSuccess && device->nvsci)
        nvscibuf()->ObjFree(plan.base.source);
    else if (status != cudlaSuccess)
        free_cuda_memory(device, plan.base.source);
    return status;
}

dlashim_buffer *
dlashim_buffer_ref(dlashim_buffer *buffer)
{
    return dls_ref(buffer);
}
void
dlashim_buffer_unref(dlashim_buffer *buffer)
{
    dls_unref(buffer);
}
size_t
dlashim_buffer_size(const dlashim_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}
uint64_t *
dlashim_buffer_handle(const dlashim_buffer *buffer)
{
    return buffer ? buffer->base.address : NULL;
}

struct NvSciBufObjRefRec *
dlashim_buffer_object(const dlashim_buffer *buffer)
{
    return buffer && !is_hybrid(buffer) ? buffer->base.source : NULL;
}

void *
dlashim_buffer_memory(const dlashim_buffer *buffer)
{
    void *bytes = NULL;

    if (!buffer || is_hybrid(buffer))
        return buffer ? buffer->base.source : NULL;
    dls_set_internal(dls_backend(), true);
    int error = nvscibuf()->ObjGetCpuPtr(buffer->base.source, &bytes);
    dls_set_internal(dls_backend(), false);
    return error ? NULL : bytes;
}

static int
copy_with_cuda(const dlashim_buffer *buffer, void *to, const void *from, size_t size)
{
    dlashim_deviceptr memory = (uintptr_t)buffer->base.source;
    struct visit visit = enter_cuda(buffer->base.object.device);
    int result =
        to ? dlashim_cuMemcpyDtoH(to, memory, size) : dlashim_cuMemcpyHtoD(memory, from, size);

    /* A copy from pageable memory may return once it is staged. */
    if (result == 0 && from)
        result = dlashim_cuStreamSynchronize(NULL);
    leave_cuda(visit);
    return result;
}

static int
copy_with_nvsci(const dlashim_buffer *buffer, void *to, const void *from, size_t size)
{
    const struct dls_nvscibuf *nvsci = nvscibuf();
    void *object = buffer->base.source, *writable = NULL;
    const void *readable = NULL;
    int error =
        to ? nvsci->ObjGetConstCpuPtr(object, &readable) : nvsci->ObjGetCpuPtr(object, &writable);

    if (!error && writable && from)
        memcpy(writable, from, size);
    if (!error)
        error = nvsci->ObjFlushCpuCacheRange(object, 0, size);
    if (!error && readable && to)
        memcpy(to, readable, size);
    return error;
}

/* One of `to` and `from` is the program's memory, and the other is NULL. */
static cudlaStatus
copy(const char *call, const dlashim_buffer *buffer, void *to, const void *from, size_t size)
{
    if (!buffer || (!to && !from))
        return dls_missing_argument(call);

    cudlaStatus status = dls_device_usable(buffer->base.object.device, call);

    if (status != cudlaSuccess || size == 0)
        return status;
    if (size > buffer->size)
        return dls_fail(cudlaErrorInvalidParam, MSG_BUFFER_TOO_SMALL,
                        "%s: the buffer holds %zu bytes, not %zu; copy less", call, buffer->size,
                        size);
    if (is_hybrid(buffer))
        return cuda_result(call, copy_with_cuda(buffer, to, from, size));

    int error = copy_with_nvsci(buffer, to, from, size);

    return error ? nvsci_failed(call, error) : cudlaSuccess;
}

cudlaStatus
dlashim_buffer_write(dlashim_buffer *buffer, const void *from, size_t size)
{
    return copy(__func__, buffer, NULL, from, size);
}
cudlaStatus
dlashim_buffer_read(dlashim_buffer *buffer, void *to, size_t size)
{
    return copy(__func__, buffer, to, NULL, size);
}
