/* SPDX-License-Identifier: MIT */
/*
 * The checks on every call but cudlaSubmitTask. Each judges the call against its handle's record,
 * and then has track/ make the call and keep the record true.
 */
#include "checks.h"

#include "call.h"

static void
say_if_untracked(cudlaDevHandle device)
{
    const struct dls_record *record = dls_record_find(dls_records, device);

    if (record && !dls_can_track(record))
        dls_log(
            MSG_UNTRACKED,
            "cudlaCreateDevice: the end of a plain task cannot be seen %s, so release-in-flight "
            "is not checked on handle %p; use dlashim/task.h, or test on the fake",
            record->hybrid ? "without a CUDA context" : "in standalone mode on this backend",
            (void *)device);
}

static cudlaStatus
checked_create(uint64_t engine, cudlaDevHandle *device, uint32_t flags)
{
    struct dls_call call = dls_call_begin("cudlaCreateDevice");

    if (!call.checking)
        return dls_call_end(&call, call.next->CreateDevice(engine, device, flags));

    cudlaStatus status = dls_track_create(call.next, engine, device, flags);

    if (status == cudlaSuccess && device)
        say_if_untracked(*device);
    return dls_call_end(&call, status);
}

/* Reports an unfinished task that uses `address` or `module`, or any if both are NULL. */
static void
check_not_in_use(struct dls_call *call, const void *address, cudlaModule module)
{
    char text[DLS_REASON_MAX];

    if (call->record && dls_pending_find_use(call->record, address, module, text))
        dls_misuse(call, MSG_RELEASE_IN_FLIGHT, "%s", text);
}

static bool
should_release(const struct dls_call *call)
{
    return call->record && call->refusal == cudlaSuccess;
}

static cudlaStatus
checked_destroy(cudlaDevHandle device)
{
    struct dls_call call = dls_call_begin("cudlaDestroyDevice");

    dls_call_lock(&call, device);
    if (call.record && call.record->owned) {
        dls_misuse(&call, MSG_RELEASE_IN_FLIGHT,
                   "handle %p belongs to a dlashim_device; drop that instead", (void *)device);
        dls_call_unlock(&call);
    }
    check_not_in_use(&call, NULL, NULL);
    if (!should_release(&call))
        return dls_call_end(&call, DLS_PASS_ON(&call, DestroyDevice, device));
    return dls_call_end(&call, dls_track_destroy(call.next, call.record));
}

static cudlaStatus
checked_unload(cudlaModule module, uint32_t flags)
{
    struct dls_call call = dls_call_begin("cudlaModuleUnload");

    dls_call_lock_module(&call, module);
    check_not_in_use(&call, NULL, module);
    if (!should_release(&call))
        return dls_call_end(&call, DLS_PASS_ON(&call, ModuleUnload, module, flags));
    return dls_call_end(&call, dls_track_unload(call.next, call.record, module, flags));
}

static cudlaStatus
checked_unregister(cudlaDevHandle device, const uint64_t *address)
{
    struct dls_call call = dls_call_begin("cudlaMemUnregister");

    dls_call_lock(&call, device);

    bool known = call.record && dls_map_get(&call.record->mappings, (uintptr_t)address);

    if (known)
        check_not_in_use(&call, address, NULL);
    else if (call.record)
        dls_report_unknown(&call, address, "the argument");
    if (!known || !should_release(&call))
        return dls_call_end(&call, DLS_PASS_ON(&call, MemUnregister, device, address));
    return dls_call_end(&call, dls_track_unregister(call.next, call.record, address));
}

/* For calls that need only a live handle. No lock is held afterwards. */
static struct dls_call
begin_on_handle(const char *name, cudlaDevHandle device)
{
    struct dls_call call = dls_call_begin(name);

    dls_call_lock(&call, device);
    call.checking = call.record != NULL;
    dls_call_unlock(&call);
    return call;
}

static bool
should_record(const struct dls_call *call)
{
    return call->checking && call->refusal == cudlaSuccess;
}

static cudlaStatus
checked_load(cudlaDevHandle device, const uint8_t *bytes, size_t size, cudlaModule *module,
             uint32_t flags)
{
    struct dls_call call = begin_on_handle("cudlaModuleLoadFromMemory", device);

    if (!should_record(&call))
        return dls_call_end(
            &call, DLS_PASS_ON(&call, ModuleLoadFromMemory, device, bytes, size, module, flags));
    return dls_call_end(&call, dls_track_load(call.next, device, bytes, size, module, flags));
}

static cudlaStatus
checked_register(cudlaDevHandle device, const uint64_t *memory, size_t size, uint64_t **address,
                 uint32_t flags)
{
    struct dls_call call = begin_on_handle("cudlaMemRegister", device);
    char text[DLS_REASON_MAX];

    if (call.checking && dls_is_misaligned(memory, text))
        dls_misuse(&call, MSG_MISALIGNED, "%s", text);
    if (!should_record(&call))
        return dls_call_end(&call,
                            DLS_PASS_ON(&call, MemRegister, device, memory, size, address, flags));
    return dls_call_end(&call, dls_track_register(call.next, device, memory, size, address, flags));
}

static cudlaStatus
checked_import_memory(cudlaDevHandle device, const cudlaExternalMemoryHandleDesc *desc,
                      uint64_t **address, uint32_t flags)
{
    struct dls_call call = begin_on_handle("cudlaImportExternalMemory", device);

    if (!should_record(&call))
        return dls_call_end(&call,
                            DLS_PASS_ON(&call, ImportExternalMemory, device, desc, address, flags));
    return dls_call_end(&call, dls_track_import_memory(call.next, device, desc, address, flags));
}

static cudlaStatus
checked_import_semaphore(cudlaDevHandle device, const cudlaExternalSemaphoreHandleDesc *desc,
                         uint64_t **address, uint32_t flags)
{
    struct dls_call call = begin_on_handle("cudlaImportExternalSemaphore", device);

    if (!should_record(&call))
        return dls_call_end(
            &call, DLS_PASS_ON(&call, ImportExternalSemaphore, device, desc, address, flags));
    return dls_call_end(&call, dls_track_import_semaphore(call.next, device, desc, address, flags));
}

static cudlaStatus
checked_module_attributes(cudlaModule module, cudlaModuleAttributeType type,
                          cudlaModuleAttribute *attribute)
{
    struct dls_call call = dls_call_begin("cudlaModuleGetAttributes");

    dls_call_lock_module(&call, module);
    return dls_call_end(&call, DLS_PASS_ON(&call, ModuleGetAttributes, module, type, attribute));
}

static cudlaStatus
checked_device_attribute(cudlaDevHandle device, cudlaDevAttributeType type,
                         cudlaDevAttribute *attribute)
{
    struct dls_call call = begin_on_handle("cudlaDeviceGetAttribute", device);

    return dls_call_end(&call, DLS_PASS_ON(&call, DeviceGetAttribute, device, type, attribute));
}

static cudlaStatus
checked_set_timeout(cudlaDevHandle device, uint32_t timeout)
{
    struct dls_call call = begin_on_handle("cudlaSetTaskTimeoutInMs", device);

    /* This call alone answers a bad handle so. */
    dls_call_refuse_with(&call, cudlaErrorInvalidParam);
    return dls_call_end(&call, DLS_PASS_ON(&call, SetTaskTimeoutInMs, device, timeout));
}

static cudlaStatus
checked_last_error(cudlaDevHandle device)
{
    struct dls_call call = begin_on_handle("cudlaGetLastError", device);

    return dls_call_end(&call, DLS_PASS_ON(&call, GetLastError, device));
}

/* The calls that take no handle have nothing to check. */
#define X(name, parameters, arguments)                                                             \
    static __attribute__((unused)) cudlaStatus unchecked_##name parameters                         \
    {                                                                                              \
        return atomic_load(&dls_after_checks)->name arguments;                                     \
    }
DLS_FUNCTIONS(X)
#undef X

const struct dls_functions *
dls_check_layer(const struct dls_functions *next)
{
    static const struct dls_functions checked = {
        .GetVersion = unchecked_GetVersion,
        .DeviceGetCount = unchecked_DeviceGetCount,
        .CreateDevice = checked_create,
        .DestroyDevice = checked_destroy,
        .DeviceGetAttribute = checked_device_attribute,
        .SetTaskTimeoutInMs = checked_set_timeout,
        .GetLastError = checked_last_error,
        .ModuleLoadFromMemory = checked_load,
        .ModuleGetAttributes = checked_module_attributes,
        .ModuleUnload = checked_unload,
        .MemRegister = checked_register,
        .ImportExternalMemory = checked_import_memory,
        .ImportExternalSemaphore = checked_import_semaphore,
        .MemUnregister = checked_unregister,
        .GetNvSciSyncAttributes = unchecked_GetNvSciSyncAttributes,
        .SubmitTask = dls_checked_submit,
        .GetExternalExportTable = unchecked_GetExternalExportTable,
        .GetExportTable = unchecked_GetExportTable,
    };

    dls_after_checks = next;
    return &checked;
}
