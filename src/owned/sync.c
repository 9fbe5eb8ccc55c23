/* SPDX-License-Identifier: MIT */
#include "object.h"

#include <stdlib.h>

static void
sync_destroy(struct dls_object *object)
{
    dlashim_sync *sync = (dlashim_sync *)object;

    dls_device_unregister(object->device, sync->address, sync->release != NULL);
    dls_sync_free(object->device->semaphore, sync->source);
    if (sync->release)
        sync->release(sync->data);
    free(sync);
}

cudlaStatus
dlashim_sync_import(dlashim_device *device, struct NvSciSyncObjRec *object,
                    dlashim_release_fn release, void *data, dlashim_sync **sync)
{
    cudlaStatus status = dls_device_usable(object && sync ? device : NULL, __func__);

    if (status != cudlaSuccess)
        return status;
    if (!device->semaphore)
        return dls_refuse(
            MSG_WRONG_MODE,
            "%s: the device is in hybrid mode; order its tasks with streams and events", __func__);

    dlashim_sync *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory(__func__);
    status = dls_sync_duplicate(__func__, device->semaphore, object, &made->source);
    if (status != cudlaSuccess) {
        free(made);
        return status;
    }
    dls_device_reap(device); /* a job that has ended may still have this very object imported */

    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);
    const cudlaExternalSemaphoreHandleDesc desc = {made->source};

    status = dls_track_import_semaphore(device->calls, device->handle, &desc, &made->address, 0);
    if (status != cudlaSuccess) {
        dls_sync_free(device->semaphore, made->source);
        free(made);
        return dls_cudla_result(status, __func__, "cudlaImportExternalSemaphore");
    }
    made->release = release;
    made->data = data;
    dls_object_init(&made->object, device, sync_destroy);
    *sync = made;
    return cudlaSuccess;
}

dlashim_sync *
dlashim_sync_ref(dlashim_sync *sync)
{
    return dls_ref(sync);
}
void
dlashim_sync_unref(dlashim_sync *sync)
{
    dls_unref(sync);
}
uint64_t *
dlashim_sync_handle(const dlashim_sync *sync)
{
    return sync ? sync->address : NULL;
}
struct NvSciSyncObjRec *
dlashim_sync_object(const dlashim_sync *sync)
{
    return sync ? sync->source : NULL;
}
