#include "object.h"

#include <stdlib.h>

static void
destroy(struct dls_object *object)
{
    struct dls_registration *sync = (struct dls_registration *)object;

    dls_checked_functions.MemUnregister(object->device->handle, sync->address);
    object->device->nvsci->ObjFree(sync->source);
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
    if (!device->nvsci)
        return dls_fail(cudlaErrorUnsupportedOperation, MSG_WRONG_MODE,
                        "%s: the device is in hybrid mode; order its tasks with streams and events",
                        __func__);

    dlashim_sync *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory(__func__);

    int error = device->nvsci->ObjDup(object, &made->base.source);

    if (error) {
        free(made);
        return dls_fail(cudlaErrorNvSci, MSG_CALL_FAILED,
                        "%s: NvSciSync gave error %#x; check the object", __func__,
                        (unsigned)error);
    }
    dls_device_reap(device); /* a job that has ended may still have this very object imported */
    status = dls_checked_functions.ImportExternalSemaphore(
        device->handle, &(cudlaExternalSemaphoreHandleDesc){made->base.source}, &made->base.address,
        0);
    if (status != cudlaSuccess) {
        device->nvsci->ObjFree(made->base.source);
        free(made);
        return dls_cudla_result(status, __func__, "cudlaImportExternalSemaphore");
    }
    made->base.release = release;
    made->base.data = data;
    dls_object_init(&made->base.object, device, destroy);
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
    return sync ? sync->base.address : NULL;
}
struct NvSciSyncObjRec *
dlashim_sync_object(const dlashim_sync *sync)
{
    return sync ? sync->base.source : NULL;
}
