/*
 * The checks on calls that make and release things.
 *
 * A release holds the record's lock, so that a reused address is never recorded before its last
 * life is forgotten. Making something holds none, since the backend may load libraries then.
 */
#include "check.h"

#include <inttypes.h>
#include <stdlib.h>

#define ALIGNMENT 32

static struct CUctx_st *
current_context(const struct dls_backend *backend)
{
    struct CUctx_st *context = NULL;

    dls_set_internal(backend, true);
    if (!dlashim_cuda_available() || dlashim_cuCtxGetCurrent(&context) != 0)
        context = NULL;
    dls_set_internal(backend, false);
    return context;
}

static cudlaStatus
create_device(uint64_t engine, cudlaDevHandle *device, uint32_t flags)
{
    struct dls_call call = dls_call_begin("cudlaCreateDevice");
    struct dls_record *record = call.checking ? dls_record_take() : NULL;

    if (call.checking && !record)
        return dls_call_end(&call, dls_out_of_memory(call.name));

    cudlaStatus status = DLS_PASS_ON(&call, CreateDevice, engine, device, flags);

    if (!record)
        return dls_call_end(&call, status);
    if (status != cudlaSuccess || !device || !*device) {
        record->taken = false;
        return dls_call_end(&call, status);
    }
    struct CUctx_st *context = flags & CUDLA_STANDALONE ? NULL : current_context(call.backend);

    call.record = record;
    dls_mutex_lock(&record->lock);
    record->engine = engine;
    record->hybrid = !(flags & CUDLA_STANDALONE);
    record->context = context;
    record->handle = *device;
    if (call.backend->check_mode != DLASHIM_CHECK_OFF && !dls_can_track(call.backend, record))
        dls_log(MSG_UNTRACKED,
                "%s: the end of a plain task cannot be seen %s, so release-in-flight is not "
                "checked on handle %p; use dlashim/task.h, or test on the fake",
                call.name,
                record->hybrid ? "without a CUDA context" : "in standalone mode on this backend",
                (void *)*device);
    return dls_call_end(&call, status);
}

/* Reports the first unfinished task that uses `address` or `module`, or any if both are NULL. */
static void
check_not_in_flight(struct dls_call *call, const void *address, cudlaModule module)
{
    struct dls_record *record = call->record;

    if (call->backend->check_mode == DLASHIM_CHECK_OFF)
        return;
    dls_flights_reap(record);
    for (struct dls_flight *newer, *flight = record->oldest; flight; flight = newer) {
        char role[DLS_ROLE_MAX];
        size_t i = 0;

        newer = flight->newer;
        while (address && i < flight->count && flight->addresses[i] != address)
            i++;
        if ((address && i == flight->count) || (module && flight->module != module) ||
            dls_flight_poll(record, flight))
            continue;
        if (!address)
            dls_format(role, sizeof(role), "this %s", module ? "module" : "handle");
        else if (i >= flight->tensor_count)
            dls_format(role, sizeof(role), "signal event %zu", i - flight->tensor_count);
        else
            dls_tensor_role(role, dls_module_find(record, flight->module), i);
        dls_misuse(call, cudlaErrorUnsupportedOperation, MSG_RELEASE_IN_FLIGHT,
                   "%s is in use by task %" PRIu64 " on DLA %" PRIu64
                   ", which has not ended; %s first",
                   role, flight->number, record->engine,
                   record->hybrid ? "synchronise its stream" : "wait for its fence");
        return;
    }
}

/* A release that hands back an earlier task's error has still released. */
static cudlaStatus
task_error(const struct dls_call *call)
{
    cudlaStatus (*get)(cudlaDevHandle) = call->backend->direct.GetLastError;

    dls_set_internal(call->backend, true);
    cudlaStatus status =
        get == dls_lacking_functions.GetLastError ? cudlaSuccess : get(call->record->handle);
    dls_set_internal(call->backend, false);
    return status;
}

static bool
has_released(const struct dls_call *call, cudlaStatus status)
{
    return call->record && call->refusal == cudlaSuccess &&
           (status == cudlaSuccess || status == task_error(call));
}

static void
note_leaks(const struct dls_record *record, const char *when)
{
    dls_log(
        MSG_LEAK,
        "%s: handle %p on DLA %" PRIu64
        " is still open, with %zu registration%s and %s module; unregister, unload, then destroy",
        when, (void *)record->handle, record->engine, record->mappings.count,
        record->mappings.count == 1 ? "" : "s", record->modules ? "its" : "no");
}

static cudlaStatus
destroy_device(cudlaDevHandle device)
{
    struct dls_call call = dls_call_begin("cudlaDestroyDevice");

    dls_call_lock(&call, device);
    if (call.record && call.record->owned) {
        dls_misuse(&call, cudlaErrorUnsupportedOperation, MSG_RELEASE_IN_FLIGHT,
                   "handle %p belongs to a dlashim_device; drop that instead", (void *)device);
        dls_call_unlock(&call);
    }
    if (!call.record)
        return dls_call_end(&call, DLS_PASS_ON(&call, DestroyDevice, device));
    check_not_in_flight(&call, NULL, NULL);

    cudlaStatus earlier = task_error(&call); /* it cannot be asked afterwards */
    cudlaStatus status = DLS_PASS_ON(&call, DestroyDevice, device);

    if (call.refusal == cudlaSuccess && (status == cudlaSuccess || status == earlier)) {
        if (call.backend->check_mode != DLASHIM_CHECK_OFF &&
            (call.record->mappings.count || call.record->modules))
            note_leaks(call.record, call.name);
        dls_record_retire(call.record);
    }
    return dls_call_end(&call, status);
}

/* Unlike atexit(), this runs after all of the program's own exit handlers. */
static __attribute__((destructor)) void
note_leaks_at_exit(void)
{
    for (struct dls_record *record = dls_records; record; record = record->next) {
        if (record->inherited || !dls_mutex_trylock(&record->lock))
            continue;
        if (record->handle && dls_may_note_leaks_at_exit())
            note_leaks(record, "at exit");
        dls_mutex_unlock(&record->lock);
    }
}

/* For calls that need only a live handle. Holds no lock afterwards. */
static struct dls_call
begin_on(const char *name, cudlaDevHandle device)
{
    struct dls_call call = dls_call_begin(name);

    dls_call_lock(&call, device);
    call.checking = call.record != NULL;
    dls_call_unlock(&call);
    return call;
}

static cudlaStatus
load_module(cudlaDevHandle device, const uint8_t *bytes, size_t size, cudlaModule *handle,
            uint32_t flags)
{
    struct dls_call call = begin_on("cudlaModuleLoadFromMemory", device);
    cudlaStatus status =
        DLS_PASS_ON(&call, ModuleLoadFromMemory, device, bytes, size, handle, flags);

    if (status != cudlaSuccess || !call.checking || !handle)
        return dls_call_end(&call, status);

    struct dls_module *module = dls_module_describe(*handle);

    if (!module) {
        call.backend->calls->ModuleUnload(*handle, 0);
        return dls_call_end(&call, dls_out_of_memory(call.name));
    }
    dls_call_lock(&call, device);
    if (call.record) {
        module->next = call.record->modules;
        call.record->modules = module;
    } else {
        free(module);
    }
    return dls_call_end(&call, status);
}

static cudlaStatus
unload_module(cudlaModule handle, uint32_t flags)
{
    struct dls_call call = dls_call_begin("cudlaModuleUnload");

    dls_call_lock_module(&call, handle);
    if (call.record)
        check_not_in_flight(&call, NULL, handle);

    cudlaStatus status = DLS_PASS_ON(&call, ModuleUnload, handle, flags);

    if (has_released(&call, status)) {
        struct dls_module **link = &call.record->modules, *module;

        while ((module = *link)->handle != handle)
            link = &module->next;
        *link = module->next;
        free(module);
    }
    return dls_call_end(&call, status);
}

static cudlaStatus
end_mapping(struct dls_call *call, cudlaDevHandle device, cudlaStatus status, uint64_t **address,
            struct dls_mapping facts)
{
    if (status != cudlaSuccess || !call->checking || !address || !*address)
        return dls_call_end(call, status);

    struct dls_mapping *mapping = malloc(sizeof(*mapping));

    dls_call_lock(call, device);
    if (call->record && mapping && dls_map_reserve(&call->record->mappings)) {
        *mapping = facts;
        /* Some releases answer a second registration with the first one's address. */
        mapping = dls_map_put(&call->record->mappings, (uintptr_t)*address, mapping);
    } else if (call->record) {
        call->backend->calls->MemUnregister(device, *address);
        status = dls_out_of_memory(call->name);
    }
    free(mapping);
    return dls_call_end(call, status);
}

static cudlaStatus
register_memory(cudlaDevHandle device, const uint64_t *memory, size_t size, uint64_t **address,
                uint32_t flags)
{
    struct dls_call call = begin_on("cudlaMemRegister", device);

    if (call.checking && (uintptr_t)memory % ALIGNMENT)
        dls_misuse(&call, cudlaErrorInvalidAddress, MSG_MISALIGNED,
                   "%p is %u bytes past a multiple of %d; align it", (const void *)memory,
                   (unsigned)((uintptr_t)memory % ALIGNMENT), ALIGNMENT);

    cudlaStatus status = DLS_PASS_ON(&call, MemRegister, device, memory, size, address, flags);

    return end_mapping(&call, device, status, address,
                       (struct dls_mapping){memory, size, flags, false});
}

static cudlaStatus
import_memory(cudlaDevHandle device, const cudlaExternalMemoryHandleDesc *desc, uint64_t **address,
              uint32_t flags)
{
    struct dls_call call = begin_on("cudlaImportExternalMemory", device);
    cudlaStatus status = DLS_PASS_ON(&call, ImportExternalMemory, device, desc, address, flags);

    return desc ? end_mapping(&call, device, status, address,
                              (struct dls_mapping){desc->extBufObject, desc->size, flags, false})
                : dls_call_end(&call, status);
}

static cudlaStatus
import_semaphore(cudlaDevHandle device, const cudlaExternalSemaphoreHandleDesc *desc,
                 uint64_t **address, uint32_t flags)
{
    struct dls_call call = begin_on("cudlaImportExternalSemaphore", device);
    cudlaStatus status = DLS_PASS_ON(&call, ImportExternalSemaphore, device, desc, address, flags);

    return desc ? end_mapping(&call, device, status, address,
                              (struct dls_mapping){desc->extSyncObject, 0, flags, true})
                : dls_call_end(&call, status);
}

static cudlaStatus
unregister(cudlaDevHandle device, const uint64_t *address)
{
    struct dls_call call = dls_call_begin("cudlaMemUnregister");

    dls_call_lock(&call, device);

    bool known = call.record && dls_map_get(&call.record->mappings, (uintptr_t)address);

    if (known)
        check_not_in_flight(&call, address, NULL);
    else if (call.record)
        dls_report_unknown(&call, address, "the argument");

    cudlaStatus status = DLS_PASS_ON(&call, MemUnregister, device, address);

    if (known && has_released(&call, status)) {
        free(dls_map_remove(&call.record->mappings, (uintptr_t)address));
        call.record->retired[call.record->retired_count++ % DLS_RETIRED] = (uintptr_t)address;
    }
    return dls_call_end(&call, status);
}

static cudlaStatus
get_module_attributes(cudlaModule module, cudlaModuleAttributeType type,
                      cudlaModuleAttribute *attribute)
{
    struct dls_call call = dls_call_begin("cudlaModuleGetAttributes");

    dls_call_lock_module(&call, module);
    return dls_call_end(&call, DLS_PASS_ON(&call, ModuleGetAttributes, module, type, attribute));
}

static cudlaStatus
get_device_attribute(cudlaDevHandle device, cudlaDevAttributeType type,
                     cudlaDevAttribute *attribute)
{
    struct dls_call call = begin_on("cudlaDeviceGetAttribute", device);

    return dls_call_end(&call, DLS_PASS_ON(&call, DeviceGetAttribute, device, type, attribute));
}

static cudlaStatus
set_timeout(cudlaDevHandle device, uint32_t timeout)
{
    struct dls_call call = begin_on("cudlaSetTaskTimeoutInMs", device);

    /* This call alone answers a bad handle so. */
    if (call.refusal != cudlaSuccess)
        call.refusal = cudlaErrorInvalidParam;
    return dls_call_end(&call, DLS_PASS_ON(&call, SetTaskTimeoutInMs, device, timeout));
}

static cudlaStatus
get_last_error(cudlaDevHandle device)
{
    struct dls_call call = begin_on("cudlaGetLastError", device);

    return dls_call_end(&call, DLS_PASS_ON(&call, GetLastError, device));
}

/* The calls that take no handle have nothing to check. */
#define X(name, parameters, arguments)                                                             \
    static __attribute__((unused)) cudlaStatus unchecked_##name parameters                         \
    {                                                                                              \
        return dls_loaded_backend->calls->name arguments;                                          \
    }
DLS_FUNCTIONS(X)
#undef X

const struct dls_functions dls_checked_functions = {
    .GetVersion = unchecked_GetVersion,
    .DeviceGetCount = unchecked_DeviceGetCount,
    .CreateDevice = create_device,
    .DestroyDevice = destroy_device,
    .DeviceGetAttribute = get_device_attribute,
    .SetTaskTimeoutInMs = set_timeout,
    .GetLastError = get_last_error,
    .ModuleLoadFromMemory = load_module,
    .ModuleGetAttributes = get_module_attributes,
    .ModuleUnload = unload_module,
    .MemRegister = register_memory,
    .ImportExternalMemory = import_memory,
    .ImportExternalSemaphore = import_semaphore,
    .MemUnregister = unregister,
    .GetNvSciSyncAttributes = unchecked_GetNvSciSyncAttributes,
    .SubmitTask = dls_checked_submit,
    .GetExternalExportTable = unchecked_GetExternalExportTable,
    .GetExportTable = unchecked_GetExportTable,
};
