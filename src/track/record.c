#include "record.h"

#include <stdlib.h>

#include "flight.h"

_Atomic(struct dls_record *) dls_records;

static void
mark_inherited(void)
{
    for (struct dls_record *record = dls_records; record; record = record->next) {
        record->inherited = true;
        record->taken = true;
    }
}

struct dls_record *
dls_record_take(void)
{
    struct dls_record *record;

    for (record = dls_records; record; record = record->next)
        if (!atomic_exchange(&record->taken, true))
            return record;
    record = calloc(1, sizeof(*record));
    if (!record)
        return NULL;
    dls_mutex_init(&record->lock);
    record->taken = true;
    record->next = dls_records;
    while (!atomic_compare_exchange_weak(&dls_records, &record->next, record))
        continue;
    if (!record->next)
        dls_on_fork(NULL, NULL, mark_inherited);
    return record;
}

void
dls_record_retire(struct dls_record *record)
{
    dls_flights_discard(record);
    for (struct dls_module *next; record->modules; record->modules = next) {
        next = record->modules->next;
        free(record->modules);
    }
    for (size_t i = 0; i < record->mappings.capacity; i++)
        free(record->mappings.slots[i].value);
    dls_map_clear(&record->mappings);
    record->retired_count = 0;
    record->handle = NULL;
    record->taken = false;
}

struct dls_record *
dls_record_lock(cudlaDevHandle handle)
{
    struct dls_record *record;

    while ((record = dls_record_find(handle)) && !record->inherited &&
           !dls_record_lock_if(record, handle))
        continue;
    return record;
}

struct dls_record *
dls_record_lock_module(cudlaModule handle)
{
    struct dls_record *inherited = NULL;

    for (struct dls_record *record = dls_records; record; record = record->next) {
        if (record->inherited) {
            inherited = record; /* it cannot be searched, and might hold the module */
            continue;
        }
        dls_mutex_lock(&record->lock);
        if (dls_module_find(record, handle))
            return record;
        dls_mutex_unlock(&record->lock);
    }
    return inherited;
}

struct dls_module *
dls_module_describe(cudlaModule handle)
{
    static const cudlaModuleAttributeType queries[DLS_KINDS][2] = {
        {CUDLA_NUM_INPUT_TENSORS, CUDLA_INPUT_TENSOR_DESCRIPTORS},
        {CUDLA_NUM_OUTPUT_TENSORS, CUDLA_OUTPUT_TENSOR_DESCRIPTORS},
        {CUDLA_NUM_OUTPUT_TASK_STATISTICS, CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS},
    };
    const struct dls_backend *backend = dls_backend();
    struct dls_module head = {.handle = handle};
    size_t total = 0;

    dls_set_internal(backend, true);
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
    dls_set_internal(backend, false);
    if (!module)
        return NULL;
    for (size_t i = 0; i < total; i++)
        module->tensors[i].name[CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN] = '\0';
    *module = head.described ? head : (struct dls_module){.handle = handle};
    return module;
}

bool
dls_context_push(const struct dls_record *record)
{
    dls_set_internal(dls_backend(), true);
    bool pushed = record->context && dlashim_cuCtxPushCurrent(record->context) == 0;
    dls_set_internal(dls_backend(), false);
    return pushed;
}

void
dls_context_pop(void)
{
    struct CUctx_st *popped;

    dls_set_internal(dls_backend(), true);
    dlashim_cuCtxPopCurrent(&popped);
    dls_set_internal(dls_backend(), false);
}
