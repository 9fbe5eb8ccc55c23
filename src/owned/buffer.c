/* SPDX-License-Identifier: MIT */
/*
 * Owned buffers. Each is one device's registration of memory that other devices may share.
 *
 * cuMemFree waits for every stream, and so for ever behind a DLA that hangs. A buffer may go inside
 * a poll, a timed wait or a submission, none of which may block. So the CUDA memory that we have
 * allocated first joins its device's list of what is unfreed. The list is freed when the program
 * drops a buffer or reaps while no task is pending, and when the device goes.
 */
#include "object.h"

#include <stdlib.h>

/*
 * A program that allocates for each frame may never be idle. With this much unfreed, its next
 * allocation waits instead. That is some ten camera frames, and under 2% of the smallest Orin.
 */
#define UNFREED_LIMIT ((size_t)64 << 20)

static void
keep_unfreed(dlashim_device *device, struct dls_shared_memory *shared, size_t size)
{
    dls_mutex_lock(&device->record->lock);
    shared->next = device->unfreed;
    device->unfreed = shared;
    device->unfreed_size += size;
    dls_mutex_unlock(&device->record->lock);
}

static size_t
unfreed_size(const dlashim_device *device)
{
    dls_mutex_lock(&device->record->lock);

    size_t size = device->unfreed_size;

    dls_mutex_unlock(&device->record->lock);
    return size;
}

void
dls_device_free_memory(dlashim_device *device)
{
    dls_mutex_lock(&device->record->lock);

    struct dls_shared_memory *shared = device->unfreed;

    device->unfreed = NULL;
    device->unfreed_size = 0;
    dls_mutex_unlock(&device->record->lock);
    for (struct dls_shared_memory *next; shared; shared = next) {
        next = shared->next;
        dls_memory_free(&shared->memory);
        free(shared);
    }
}

void
dls_device_free_memory_if_idle(dlashim_device *device)
{
    if (unfreed_size(device) && dls_records_are_idle())
        dls_device_free_memory(device);
}

/* Takes over `shared`, to which no buffer refers. No release callback runs. */
static void
shared_memory_discard(dlashim_device *device, struct dls_shared_memory *shared, size_t size)
{
    if (dls_memory_free_may_block(&shared->memory)) {
        keep_unfreed(device, shared, size);
        return;
    }
    dls_memory_free(&shared->memory);
    free(shared);
}

static void
buffer_destroy(struct dls_object *object)
{
    dlashim_buffer *buffer = (dlashim_buffer *)object;
    struct dls_shared_memory *shared = buffer->shared;
    dlashim_release_fn release = shared->release;
    void *data = shared->data;

    dls_device_unregister(object->device, buffer->address, release != NULL);
    if (atomic_fetch_sub_explicit(&shared->refs, 1, memory_order_acq_rel) == 1) {
        shared_memory_discard(object->device, shared, buffer->size);
        if (release)
            release(data);
    }
    free(buffer);
}

static cudlaStatus
buffer_register(const char *call, const dlashim_device *device, dlashim_buffer *buffer)
{
    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);
    void *source = buffer->shared->memory.source;
    /* cudlaMemRegister has no flag for read-only memory, so only dlashim's tasks heed that. */
    uint32_t register_flags = buffer->flags & ~(uint32_t)CUDLA_READ_ONLY_PERM;
    char text[DLS_REASON_MAX];
    cudlaStatus status;

    if (device->semaphore) {
        const cudlaExternalMemoryHandleDesc desc = {source, buffer->size};

        status = dls_track_import_memory(device->calls, device->handle, &desc, &buffer->address,
                                         buffer->flags);
        return dls_cudla_result(status, call, "cudlaImportExternalMemory");
    }
    if (dls_is_misaligned(source, text) && dls_misuse_refuses(call, MSG_MISALIGNED, text))
        status = dls_messages[MSG_MISALIGNED].status;
    else
        status = dls_track_register(device->calls, device->handle, source, buffer->size,
                                    &buffer->address, register_flags);
    dls_end_explanation();
    return dls_cudla_result(status, call, "cudlaMemRegister");
}

/* Only on success does the new buffer take a reference to `shared`. */
static cudlaStatus
buffer_create(const char *call, dlashim_device *device, struct dls_shared_memory *shared,
              size_t size, uint32_t flags, dlashim_buffer **buffer)
{
    dlashim_buffer *made = malloc(sizeof(*made));

    if (!made)
        return dls_out_of_memory(call);
    *made = (dlashim_buffer){.shared = shared, .size = size, .flags = flags};
    dls_device_reap(device); /* A job that has ended may still have this very memory registered. */

    cudlaStatus status = buffer_register(call, device, made);

    if (status != cudlaSuccess) {
        free(made);
        return status;
    }
    atomic_fetch_add_explicit(&shared->refs, 1, memory_order_relaxed);
    dls_object_init(&made->object, device, buffer_destroy);
    *buffer = made;
    return cudlaSuccess;
}

/* Takes over `plan->memory`. After a failure that has been discarded, and `release` has not run. */
static cudlaStatus
buffer_create_first(const char *call, dlashim_device *device, const struct dls_shared_memory *plan,
                    size_t size, uint32_t flags, dlashim_buffer **buffer)
{
    struct dls_shared_memory *shared = calloc(1, sizeof(*shared));

    if (!shared) {
        dls_memory_free(&plan->memory);
        return dls_out_of_memory(call);
    }
    shared->memory = plan->memory;
    shared->release = plan->release;
    shared->data = plan->data;

    cudlaStatus status = buffer_create(call, device, shared, size, flags, buffer);

    if (status != cudlaSuccess)
        shared_memory_discard(device, shared, size);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): the new buffer owns `shared`. */
}

static cudlaStatus
require_mode(const dlashim_device *device, bool hybrid, const char *call, const char *cure)
{
    cudlaStatus status = dls_device_usable(device, call);

    if (status != cudlaSuccess || hybrid == !device->semaphore)
        return status;
    return dls_refuse(MSG_WRONG_MODE, "%s: the device is in %s mode; %s", call,
                      hybrid ? "standalone" : "hybrid", cure);
}

cudlaStatus
dlashim_buffer_register(dlashim_device *device, void *memory, size_t size, uint32_t flags,
                        dlashim_release_fn release, void *data, dlashim_buffer **buffer)
{
    if (!memory || !buffer)
        return dls_missing_argument(__func__);

    cudlaStatus status = require_mode(device, true, __func__, "use dlashim_buffer_import");
    struct dls_shared_memory plan = {.release = release, .data = data};

    if (status != cudlaSuccess)
        return status;
    plan.memory =
        (struct dls_memory){.source = memory, .context = device->record->context, .borrowed = true};
    return buffer_create_first(__func__, device, &plan, size, flags, buffer);
}

cudlaStatus
dlashim_buffer_import(dlashim_device *device, struct NvSciBufObjRefRec *object, size_t size,
                      uint32_t flags, dlashim_release_fn release, void *data,
                      dlashim_buffer **buffer)
{
    if (!object || !buffer)
        return dls_missing_argument(__func__);

    cudlaStatus status = require_mode(device, false, __func__, "use dlashim_buffer_register");
    struct dls_shared_memory plan = {.release = release, .data = data};

    if (status == cudlaSuccess)
        status = dls_memory_from_object(__func__, object, &plan.memory);
    if (status != cudlaSuccess)
        return status;
    return buffer_create_first(__func__, device, &plan, size, flags, buffer);
}

cudlaStatus
dlashim_buffer_new(dlashim_device *device, size_t size, uint32_t flags, dlashim_buffer **buffer)
{
    if (!buffer)
        return dls_missing_argument(__func__);

    cudlaStatus status = dls_device_usable(device, __func__);
    struct dls_shared_memory plan = {0};

    if (status != cudlaSuccess)
        return status;
    if (unfreed_size(device) >= UNFREED_LIMIT)
        dls_device_free_memory(device);
    status = dls_memory_allocate(__func__, device->record, size, &plan.memory);
    if (status != cudlaSuccess)
        return status;
    return buffer_create_first(__func__, device, &plan, size, flags, buffer);
}

cudlaStatus
dlashim_buffer_share(dlashim_buffer *buffer, dlashim_device *device, uint32_t flags,
                     dlashim_buffer **shared)
{
    if (!buffer || !shared)
        return dls_missing_argument(__func__);

    const dlashim_device *first = buffer->object.device;
    cudlaStatus status = dls_device_usable(first, __func__);

    if (status == cudlaSuccess)
        status =
            require_mode(device, !first->semaphore, __func__, "open both devices in the same mode");
    if (status != cudlaSuccess)
        return status;
    if (device == first)
        return dls_refuse(MSG_BAD_ARGUMENT,
                          "%s: the buffer belongs to this device already; use it as it is",
                          __func__);
    return buffer_create(__func__, device, buffer->shared, buffer->size, flags, shared);
}

dlashim_buffer *
dlashim_buffer_ref(dlashim_buffer *buffer)
{
    return dls_ref(buffer);
}

void
dlashim_buffer_unref(dlashim_buffer *buffer)
{
    dlashim_device *device = buffer ? buffer->object.device : NULL;

    if (!device || device->record->cut_off)
        return;
    dls_let_go(buffer);
    dls_device_free_memory_if_idle(device);
    dlashim_device_unref(device);
}

size_t
dlashim_buffer_size(const dlashim_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

uint64_t *
dlashim_buffer_handle(const dlashim_buffer *buffer)
{
    return buffer ? buffer->address : NULL;
}

struct NvSciBufObjRefRec *
dlashim_buffer_object(const dlashim_buffer *buffer)
{
    return buffer && buffer->shared->memory.nvsci ? buffer->shared->memory.source : NULL;
}

void *
dlashim_buffer_memory(const dlashim_buffer *buffer)
{
    return buffer ? dls_memory_pointer(&buffer->shared->memory) : NULL;
}

static cudlaStatus
check_copy(const char *call, const dlashim_buffer *buffer, const void *bytes, size_t size)
{
    if (!buffer || !bytes)
        return dls_missing_argument(call);

    cudlaStatus status = dls_device_usable(buffer->object.device, call);

    if (status != cudlaSuccess || size <= buffer->size)
        return status;
    return dls_refuse(MSG_BUFFER_TOO_SMALL, "%s: the buffer holds %zu bytes, not %zu; copy less",
                      call, buffer->size, size);
}

cudlaStatus
dlashim_buffer_write(dlashim_buffer *buffer, const void *from, size_t size)
{
    cudlaStatus status = check_copy(__func__, buffer, from, size);

    if (status != cudlaSuccess || size == 0)
        return status;
    return dls_memory_write(__func__, &buffer->shared->memory, from, size);
}

cudlaStatus
dlashim_buffer_read(dlashim_buffer *buffer, void *to, size_t size)
{
    cudlaStatus status = check_copy(__func__, buffer, to, size);

    if (status != cudlaSuccess || size == 0)
        return status;
    return dls_memory_read(__func__, &buffer->shared->memory, to, size);
}
