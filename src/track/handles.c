/* SPDX-License-Identifier: MIT */
#include "handles.h"

#include <inttypes.h>
#include <stdlib.h>

#include "memory.h"
#include "report/log.h"
#include "scope.h"

DLS_THREAD_LOCAL unsigned dls_call_depth;

cudlaStatus
dls_track_create(const struct dls_functions *next, uint64_t engine, cudlaDevHandle *device,
                 uint32_t flags)
{
    struct dls_record *record = dls_record_take();
    bool hybrid = !(flags & CUDLA_STANDALONE);

    if (!record)
        return dls_out_of_memory("cudlaCreateDevice");

    cudlaStatus status = next->CreateDevice(engine, device, flags);

    if (status != cudlaSuccess || !device || !*device) {
        record->taken = false;
        return status;
    }

    struct CUctx_st *context = hybrid ? dls_context_current() : NULL;

    dls_mutex_lock(&record->lock);
    record->engine = engine;
    record->hybrid = hybrid;
    record->context = context;
    record->handle = *device;
    dls_mutex_unlock(&record->lock);
    return status;
}

/* The handle's record, locked. NULL if another thread has destroyed it, or a fork cut it off. */
static struct dls_record *
lock_for_entry(cudlaDevHandle device)
{
    struct dls_record *record = dls_record_lock(device);

    return record && !record->cut_off ? record : NULL;
}

struct dls_module *
dls_module_describe(cudlaModule handle)
{
    static const cudlaModuleAttributeType queries[DLS_KINDS][2] = {
        {CUDLA_NUM_INPUT_TENSORS, CUDLA_INPUT_TENSOR_DESCRIPTORS},
        {CUDLA_NUM_OUTPUT_TENSORS, CUDLA_OUTPUT_TENSOR_DESCRIPTORS},
        {CUDLA_NUM_OUTPUT_TASK_STATISTICS, CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS},
    };
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN);
    const struct dls_backend *backend = dls_loaded_backend;
    struct dls_module head = {.handle = handle};
    size_t total = 0;

    head.described =
        backend->direct.ModuleGetAttributes != dls_lacking_functions.ModuleGetAttributes;
    for (size_t kind = 0; kind < DLS_KINDS && head.described; kind++) {
        cudlaModuleAttribute answer = {0};

        if (backend->direct.ModuleGetAttributes(handle, queries[kind][0], &answer) == cudlaSuccess)
            total += head.count[kind] = answer.numOutputTensors;
        else
            head.described = kind == DLASHIM_STATISTICS; /* older releases have none */
    }

    struct dls_module *module = calloc(1, sizeof(*module) + total * sizeof(module->tensors[0]));

    for (size_t kind = 0, at = 0; module && kind < DLS_KINDS; at += head.count[kind++]) {
        cudlaModuleAttribute room = {.outputTensorDesc = module->tensors + at};

        if (head.described && head.count[kind])
            head.described = backend->direct.ModuleGetAttributes(handle, queries[kind][1], &room) ==
                             cudlaSuccess;
    }
    if (!module)
        return NULL;
    for (size_t i = 0; i < total; i++)
        module->tensors[i].name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN] = '\0';
    *module = head.described ? head : (struct dls_module){.handle = handle};
    return module;
}

cudlaStatus
dls_track_load(const struct dls_functions *next, cudlaDevHandle device, const uint8_t *bytes,
               size_t size, cudlaModule *module, uint32_t flags)
{
    cudlaStatus status = next->ModuleLoadFromMemory(device, bytes, size, module, flags);

    if (status != cudlaSuccess || !module)
        return status;

    struct dls_module *entry = dls_module_describe(*module);

    if (!entry) {
        next->ModuleUnload(*module, 0);
        return dls_out_of_memory("cudlaModuleLoadFromMemory");
    }

    struct dls_record *record = lock_for_entry(device);

    if (!record) {
        free(entry);
        return status;
    }
    entry->next = record->modules;
    record->modules = entry;
    dls_mutex_unlock(&record->lock);
    return status;
}

/* Records a registration that has just been made, or undoes it if there is no memory for that. */
static cudlaStatus
add_mapping(const struct dls_functions *next, const char *call, cudlaDevHandle device,
            uint64_t *const *address, struct dls_mapping facts)
{
    struct dls_record *record = address && *address ? lock_for_entry(device) : NULL;

    if (!record)
        return cudlaSuccess;

    struct dls_mapping *mapping = malloc(sizeof(*mapping));
    bool recorded = mapping && dls_map_reserve(&record->mappings);

    if (recorded) {
        *mapping = facts;
        /* Some releases answer a second registration with the first one's address. */
        mapping = dls_map_put(&record->mappings, (uintptr_t)*address, mapping);
    } else {
        next->MemUnregister(device, *address);
    }
    dls_mutex_unlock(&record->lock);
    free(mapping);
    return recorded ? cudlaSuccess : dls_out_of_memory(call);
}

bool
dls_is_misaligned(const void *memory, char text[DLS_REASON_MAX])
{
    unsigned excess = (unsigned)((uintptr_t)memory % DLS_ALIGNMENT);

    if (excess)
        dls_format(text, DLS_REASON_MAX, "%p is %u bytes past a multiple of %d; align it", memory,
                   excess, DLS_ALIGNMENT);
    return excess != 0;
}

cudlaStatus
dls_track_register(const struct dls_functions *next, cudlaDevHandle device, const uint64_t *memory,
                   size_t size, uint64_t **address, uint32_t flags)
{
    cudlaStatus status = next->MemRegister(device, memory, size, address, flags);

    if (status != cudlaSuccess)
        return status;
    return add_mapping(next, "cudlaMemRegister", device, address,
                       (struct dls_mapping){memory, size, flags, false});
}

cudlaStatus
dls_track_import_memory(const struct dls_functions *next, cudlaDevHandle device,
                        const cudlaExternalMemoryHandleDesc *desc, uint64_t **address,
                        uint32_t flags)
{
    cudlaStatus status = next->ImportExternalMemory(device, desc, address, flags);

    if (status != cudlaSuccess || !desc)
        return status;
    return add_mapping(next, "cudlaImportExternalMemory", device, address,
                       (struct dls_mapping){desc->extBufObject, desc->size, flags, false});
}

cudlaStatus
dls_track_import_semaphore(const struct dls_functions *next, cudlaDevHandle device,
                           const cudlaExternalSemaphoreHandleDesc *desc, uint64_t **address,
                           uint32_t flags)
{
    cudlaStatus status = next->ImportExternalSemaphore(device, desc, address, flags);

    if (status != cudlaSuccess || !desc)
        return status;
    return add_mapping(next, "cudlaImportExternalSemaphore", device, address,
                       (struct dls_mapping){desc->extSyncObject, 0, flags, true});
}

/* A release that hands back this status, which is an earlier task's, has still released. */
static cudlaStatus
task_error(const struct dls_record *record)
{
    DLS_SCOPED struct dls_scope scope = dls_scope_enter(NULL, DLS_HIDDEN | DLS_OBSERVING);
    const struct dls_functions *backend = &dls_loaded_backend->direct;

    if (backend->GetLastError == dls_lacking_functions.GetLastError)
        return cudlaSuccess;
    return backend->GetLastError(record->handle);
}

static bool
has_released(const struct dls_record *record, cudlaStatus status)
{
    return status == cudlaSuccess || status == task_error(record);
}

/* Takes over `origin`, which may be NULL. */
static void
note_leaks(const struct dls_record *record, struct dls_origin *origin, bool at_exit)
{
    char text[DLS_REASON_MAX];

    dls_format(text, sizeof(text),
               "handle %p on DLA %" PRIu64 " is still open, with %zu registration%s and %s module; "
               "unregister, unload, then destroy",
               (void *)record->handle, record->engine, record->mappings.count,
               record->mappings.count == 1 ? "" : "s", record->modules ? "its" : "no");
    dls_log_leak(origin, at_exit, text);
    free(origin);
}

cudlaStatus
dls_track_destroy(const struct dls_functions *next, struct dls_record *record)
{
    bool leaks = record->mappings.count || record->modules;
    /* Neither of these can be asked afterwards. */
    struct dls_origin *origin = leaks ? dls_locate(record->handle) : NULL;
    cudlaStatus earlier = task_error(record);
    cudlaStatus status = next->DestroyDevice(record->handle);

    if (status != cudlaSuccess && status != earlier) {
        free(origin);
        return status;
    }
    if (leaks)
        note_leaks(record, origin, false);
    dls_record_retire(record);
    return status;
}

DLS_AT_UNLOAD(note_open_handles)
{
    for (struct dls_record *record = dls_records; record; record = record->next) {
        if (record->cut_off || !dls_mutex_trylock(&record->lock))
            continue;
        /* A handle with a lost task is kept on purpose, which has been said. */
        if (record->handle && !record->lost)
            note_leaks(record, dls_locate(record->handle), true);
        dls_mutex_unlock(&record->lock);
    }
}

cudlaStatus
dls_track_unload(const struct dls_functions *next, struct dls_record *record, cudlaModule module,
                 uint32_t flags)
{
    cudlaStatus status = next->ModuleUnload(module, flags);
    struct dls_module **link = &record->modules;

    while (*link && (*link)->handle != module)
        link = &(*link)->next;

    struct dls_module *entry = *link;

    if (entry && has_released(record, status)) {
        *link = entry->next;
        free(entry);
    }
    return status;
}

cudlaStatus
dls_track_unregister(const struct dls_functions *next, struct dls_record *record,
                     const uint64_t *address)
{
    cudlaStatus status = next->MemUnregister(record->handle, address);

    if (dls_map_get(&record->mappings, (uintptr_t)address) && has_released(record, status)) {
        free(dls_map_remove(&record->mappings, (uintptr_t)address));
        record->retired[record->retired_count++ % DLS_RETIRED] = (uintptr_t)address;
    }
    return status;
}
