/* Registered CUDA memory, and imported NvSci objects. */
#include "dla.h"

#define ALIGNMENT 32

static void
destroy(void *object)
{
    struct registration *registration = object;

    if (registration->sync)
        nvsci_let_go(registration->sync);
    dlf_unref(registration->block);
    dlf_unref(registration->range);
    dlf_unref(registration->device);
}

static struct device *
require_device(cudlaDevHandle handle, bool hybrid, bool arguments, int *status)
{
    struct device *device = dla_require_device(handle, status);

    dla_require_mode(device, hybrid, status);
    dla_require_healthy(device, status);
    if (!*status && !arguments)
        *status = dla_null_argument();
    return *status ? NULL : device;
}

/* Refuses like dlf_require(). */
static struct registration *
add(struct device *device, const void *key, uint64_t size, uint32_t flags, int *status)
{
    const struct registration *known = dls_map_get(&device->registrations, (uintptr_t)key);
    struct registration *registration = NULL;

    if (known)
        *status = dlf_refuse(cudlaErrorMemoryRegistered, MSG_ALREADY_REGISTERED,
                             "this is registered with the handle already; go on using %p",
                             known->object.handle);
    else if (!dls_map_reserve(&device->registrations) ||
             !(registration = dlf_create_spanning(sizeof(*registration), destroy, size)))
        *status = dlf_no_memory(cudlaErrorOutOfResources);
    if (!registration)
        return NULL;
    registration->device = dlf_ref(device);
    registration->key = (uintptr_t)key;
    registration->size = size;
    registration->flags = flags;
    dls_map_put(&device->registrations, registration->key, registration);
    return registration;
}

/* May give up the lock. */
static void
remove_one(struct registration *registration)
{
    if (!registration->object.handle)
        return;
    dls_map_remove(&registration->device->registrations, registration->key);
    dlf_close(dlf_ref(registration));
    /* If a task still uses the pinned copy, that is left: nothing may call CUDA when it ends. */
    if (registration->staged && registration->object.refs == 1)
        dla_unstage(registration);
    dlf_unref(registration);
}

void
dla_close_registrations(struct device *device)
{
    struct dls_map *map = &device->registrations;

    for (size_t i = 0; map->count; i = (i + 1) % map->capacity)
        while (map->slots[i].value)
            remove_one(map->slots[i].value);
    dls_map_clear(map);
}

/* Asks the driver. Gives up the lock. */
static int
check_cuda_memory(const struct device *device, dlashim_deviceptr memory, size_t size)
{
    enum {
        IS_MANAGED = 8
    };
    dlashim_deviceptr base = 0;
    size_t length = 0;
    uint64_t managed = 0;
    struct excursion excursion = dla_enter_cuda(device->cuda, device->context);
    int result = excursion.cuda->call.cuMemGetAddressRange(&base, &length, memory);

    if (result == 0)
        excursion.cuda->call.cuPointerGetAttribute(&managed, IS_MANAGED, memory);
    dla_leave_cuda(excursion);
    if (result != 0)
        return dlf_refuse(cudlaErrorInvalidAddress, MSG_UNKNOWN_POINTER,
                          "%#llx is not CUDA memory; allocate it with cudaMalloc or cudaMallocHost",
                          memory);
    if (managed)
        return dlf_refuse(
            cudlaErrorInvalidAddress, MSG_UNSUPPORTED,
            "%#llx is managed memory, which the DLA cannot use; allocate it with cudaMalloc",
            memory);
    if (size == 0 || size > length - (memory - base))
        return dlf_refuse(cudlaErrorInvalidAddress, size ? MSG_BUFFER_TOO_SMALL : MSG_BAD_ARGUMENT,
                          "the size is %zu, and the allocation has %llu bytes from %#llx; %s", size,
                          length - (memory - base), memory,
                          size ? "allocate all that you register" : "register at least 1");
    if (memory % ALIGNMENT)
        return dlf_refuse(cudlaErrorInvalidAddress, MSG_MISALIGNED,
                          "%#llx is not a multiple of %d; align it", memory, ALIGNMENT);
    return 0;
}

static int
reach_memory(struct registration *registration, const uint64_t *memory)
{
    if (!registration->device->cuda->channel)
        return dla_stage(registration, (uintptr_t)memory);
    registration->range = dlf_ref(dlf_range_at((uintptr_t)memory));
    if (!registration->range)
        return dlf_refuse(cudlaErrorInvalidAddress, MSG_STALE_POINTER,
                          "another thread has just freed %p; keep it until it is unregistered",
                          (const void *)memory);
    registration->block = dlf_ref(registration->range->block);
    registration->bytes = dlf_block_view(registration->block, (uintptr_t)memory);
    registration->offset = (uintptr_t)memory - (uintptr_t)registration->block->bytes;
    return 0;
}

int
dla_MemRegister(cudlaDevHandle handle, const uint64_t *memory, size_t size, uint64_t **address,
                uint32_t flags)
{
    int status = 0;
    struct device *device = require_device(handle, true, address, &status);

    if (!device || !address)
        return status;
    if (flags & ~(uint32_t)CUDLA_TASK_STATISTICS)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the flags are %#" PRIx32 "; pass 0 or CUDLA_TASK_STATISTICS", flags);
    status = check_cuda_memory(device, (uintptr_t)memory, size);
    device = dla_require_device(handle, &status);

    struct registration *registration =
        dlf_ref(device ? add(device, memory, size, flags, &status) : NULL);

    if (registration && (status = reach_memory(registration, memory)))
        remove_one(registration);
    else if (registration)
        *address = registration->object.handle;
    dlf_unref(registration);
    return status;
}

int
dla_ImportExternalMemory(cudlaDevHandle handle, const cudlaExternalMemoryHandleDesc *desc,
                         uint64_t **address, uint32_t flags)
{
    int status = 0;
    struct device *device =
        require_device(handle, false, desc && desc->extBufObject && address, &status);
    const struct nvsci_buffer *buffer =
        device && desc ? dlf_require(desc->extBufObject, DLF_BUF_OBJECT, cudlaErrorNvSci, &status)
                       : NULL;

    if (!buffer || !address)
        return status;

    struct dlf_block *block = buffer->memory->block;

    if (flags > CUDLA_TASK_STATISTICS || (!buffer->writable && flags != CUDLA_READ_ONLY_PERM))
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the flags are %#" PRIx32 "; pass %s", flags,
                          buffer->writable ? "one cudlaAccessPermissionFlags value"
                                           : "CUDLA_READ_ONLY_PERM, since the object is read-only");
    if (desc->size == 0 || desc->size > block->size)
        return dlf_refuse(
            cudlaErrorInvalidParam, desc->size ? MSG_BUFFER_TOO_SMALL : MSG_BAD_ARGUMENT,
            "the size is %llu, and the object has %zu bytes; %s", desc->size, block->size,
            desc->size ? "allocate all that you import" : "import at least 1");

    struct registration *registration = add(device, block, desc->size, flags, &status);

    if (registration) {
        registration->block = dlf_ref(block);
        registration->bytes = dlf_block_memory(block);
        *address = registration->object.handle;
    }
    return status;
}

int
dla_ImportExternalSemaphore(cudlaDevHandle handle, const cudlaExternalSemaphoreHandleDesc *desc,
                            uint64_t **address, uint32_t flags)
{
    int status = 0;
    struct device *device =
        require_device(handle, false, desc && desc->extSyncObject && address, &status);
    const struct nvsci_sync_object *object =
        device && desc ? dlf_require(desc->extSyncObject, DLF_SYNC_OBJECT, cudlaErrorNvSci, &status)
                       : NULL;
    const struct dlf_profile *profile = dlf_state()->options.profile;

    if (!object || !address)
        return status;
    if (flags)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the flags are %#" PRIx32 "; pass 0", flags);
    if (profile->old_semaphores && !object->sync->is_sync_point && !object->sync->is_deterministic)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_PLAIN_SEMAPHORE,
                          "on %s an object shared with CUDA is a plain semaphore, which cuDLA "
                          "cannot use; set NvSciSyncAttrKey_RequireDeterministicFences",
                          profile->name);

    struct registration *registration = add(device, object->sync, 0, 0, &status);

    if (registration) {
        registration->sync = nvsci_hold(object->sync);
        *address = registration->object.handle;
    }
    return status;
}

int
dla_GetNvSciSyncAttributes(uint64_t *handle, uint32_t flags)
{
    const struct dlf_profile *profile = dlf_state()->options.profile;
    int status = 0;

    if (profile->hybrid_only)
        return dlf_refuse(cudlaErrorUnsupportedOperation, MSG_WRONG_MODE,
                          "%s has no NvSci; use hybrid mode", profile->name);

    struct nvsci_list *list = dlf_require(handle, DLF_SYNC_LIST, cudlaErrorInvalidParam, &status);

    if (!list)
        return status;
    if (flags == 0 || flags > (CUDLA_NVSCISYNC_ATTR_WAIT | CUDLA_NVSCISYNC_ATTR_SIGNAL))
        return dlf_refuse(
            cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
            "the flags are %#" PRIx32 "; pass CUDLA_NVSCISYNC_ATTR_WAIT, _SIGNAL or both", flags);
    return nvsci_fill_list(list, NVSCI_DLA, flags & CUDLA_NVSCISYNC_ATTR_WAIT,
                           flags & CUDLA_NVSCISYNC_ATTR_SIGNAL, cudlaErrorInvalidAttribute);
}

struct registration *
dla_require_address(const struct device *device, const void *address, const char *role, int *status)
{
    struct registration *registration = dlf_lookup(address, DLF_REGISTRATION);
    const struct registration *meant =
        registration ? NULL : dls_map_get(&device->registrations, (uintptr_t)address);

    if (*status || (registration && registration->device == device))
        return *status ? NULL : registration;
    *status = cudlaErrorInvalidAddress;
    if (registration)
        dlf_refuse(0, MSG_FOREIGN_POINTER,
                   "%s, %p, is registered with another handle; register the memory with each "
                   "handle that uses it",
                   role, address);
    else if (meant)
        dlf_refuse(0, MSG_UNKNOWN_POINTER,
                   "%s is the CUDA pointer %p; pass the address that was registered for it, %p",
                   role, address, meant->object.handle);
    else if (dlf_was_issued(address, DLF_REGISTRATION))
        dlf_refuse(0, MSG_STALE_POINTER,
                   "%s, %p, has been unregistered; keep it registered until its last use", role,
                   address);
    else
        dlf_refuse(0, MSG_UNKNOWN_POINTER,
                   "%s, %p, is not registered; pass an address that registering or importing gave",
                   role, address);
    return NULL;
}

int
dla_MemUnregister(cudlaDevHandle handle, const uint64_t *address)
{
    int status = 0;
    const struct device *device = dla_require_device(handle, &status);
    struct registration *registration =
        device ? dla_require_address(device, address, "the argument", &status) : NULL;

    if (!registration)
        return status;
    if (dlf_refuses_release(registration, registration->sync ? "this sync object" : "this buffer"))
        return cudlaErrorUnsupportedOperation;
    status = dla_last_error(device);
    remove_one(registration);
    return status;
}
