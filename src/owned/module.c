/* SPDX-License-Identifier: MIT */
#include "object.h"

#include <stdlib.h>

#include "base/file.h"

static void
module_destroy(struct dls_object *object)
{
    dlashim_module *module = (dlashim_module *)object;

    dls_device_unload(object->device, module->facts->handle);
    free(module->facts);
    free(module);
}

cudlaStatus
dlashim_module_load(dlashim_device *device, const void *bytes, size_t size, uint32_t flags,
                    dlashim_module **module)
{
    cudlaStatus status = dls_device_usable(module ? device : NULL, __func__);
    cudlaModule handle;

    if (status != cudlaSuccess)
        return status;

    dlashim_module *made = calloc(1, sizeof(*made));

    if (!made)
        return dls_out_of_memory(__func__);

    DLS_IN_BACKEND bool scope = dls_enter_backend(device->record->context);

    status = dls_track_load(device->calls, device->handle, bytes, size, &handle, flags);
    if (status != cudlaSuccess) {
        free(made);
        return dls_cudla_result(status, __func__, "cudlaModuleLoadFromMemory");
    }
    made->facts = dls_module_describe(handle);
    if (!made->facts || !made->facts->described) {
        status =
            made->facts
                ? dls_fail(
                      cudlaErrorUmd, MSG_CALL_FAILED,
                      "%s: the backend does not describe the module's tensors; use the plain API",
                      __func__)
                : dls_out_of_memory(__func__);
        dls_device_unload(device, handle);
        free(made->facts);
        free(made);
        return status;
    }
    for (size_t kind = 0; kind < DLS_KINDS; kind++)
        made->tensor_count += made->facts->count[kind];
    dls_object_init(&made->object, device, module_destroy);
    *module = made;
    return cudlaSuccess;
}

cudlaStatus
dlashim_module_load_file(dlashim_device *device, const char *path, dlashim_module **module)
{
    char reason[DLS_REASON_MAX];
    size_t size;

    if (!path)
        return dls_missing_argument(__func__);

    void *bytes = dls_read_file(path, DLS_LOADABLE_MAX, &size, reason);

    if (!bytes)
        return dls_fail(cudlaErrorOs, MSG_FILE_ERROR, "%s: %s; name a loadable", __func__, reason);

    cudlaStatus status = dlashim_module_load(device, bytes, size, CUDLA_MODULE_DEFAULT, module);

    free(bytes);
    return status;
}

dlashim_module *
dlashim_module_ref(dlashim_module *module)
{
    return dls_ref(module);
}
void
dlashim_module_unref(dlashim_module *module)
{
    dls_unref(module);
}
cudlaModule
dlashim_module_handle(const dlashim_module *module)
{
    return module ? module->facts->handle : NULL;
}

uint32_t
dlashim_module_count(const dlashim_module *module, dlashim_tensor_kind kind)
{
    return module && (unsigned)kind < DLS_KINDS ? module->facts->count[kind] : 0;
}

const cudlaModuleTensorDescriptor *
dlashim_module_tensor(const dlashim_module *module, dlashim_tensor_kind kind, uint32_t index)
{
    size_t at = index;

    if (index >= dlashim_module_count(module, kind))
        return NULL;
    for (unsigned before = 0; before < (unsigned)kind; before++)
        at += module->facts->count[before];
    return &module->facts->tensors[at];
}
