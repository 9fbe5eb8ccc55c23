/* SPDX-License-Identifier: MIT */
#include "record.h"

#include <stdlib.h>

#include "base/text.h"
#include "pending.h"
#include "twin.h"

_Atomic(struct dls_record *) dls_records;

static void
cut_off_after_fork(void)
{
    for (struct dls_record *record = dls_records; record; record = record->next) {
        if (!record->cut_off)
            record->cut_off = DLS_CUT_OFF_BY_FORK;
        record->taken = true;
    }
}

/* The program may still hold objects that point to an owned record, so that one is never reused. */
static void
forget_every_record(void)
{
    for (struct dls_record *record = dls_records; record; record = record->next) {
        if (record->cut_off)
            continue;
        dls_mutex_lock(&record->lock);
        if (record->handle && record->owned) {
            record->handle = NULL;
            record->cut_off = DLS_CUT_OFF_BY_FAKE;
        } else if (record->handle) {
            dls_record_retire(record);
        }
        dls_mutex_unlock(&record->lock);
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
    if (!record->next) {
        dls_on_fork(NULL, NULL, cut_off_after_fork);
        dls_on_handles_destroyed = forget_every_record;
    }
    return record;
}

void
dls_record_retire(struct dls_record *record)
{
    dls_pending_discard_all(record);
    for (struct dls_module *next; record->modules; record->modules = next) {
        next = record->modules->next;
        free(record->modules);
    }
    for (size_t i = 0; i < record->mappings.capacity; i++)
        free(record->mappings.slots[i].value);
    dls_map_clear(&record->mappings);
    record->retired_count = 0;
    record->first_error = cudlaSuccess;
    record->handle = NULL;
    record->taken = false;
}

static struct dls_record *
lock_among(struct dls_record *records, cudlaDevHandle handle)
{
    for (;;) {
        struct dls_record *record = dls_record_find(records, handle);

        if (!record || record->cut_off || dls_record_lock_if(record, handle))
            return record;
    }
}

struct dls_record *
dls_record_lock(cudlaDevHandle handle)
{
    struct dls_record *record = lock_among(dls_records, handle);

    return record ? record : lock_among(dls_twin_records(), handle);
}

static struct dls_record *
lock_module_among(struct dls_record *records, cudlaModule handle)
{
    struct dls_record *inherited = NULL;

    for (struct dls_record *record = records; record; record = record->next) {
        /* It cannot be searched, and might hold the module. */
        if (record->cut_off == DLS_CUT_OFF_BY_FORK)
            inherited = record;
        if (record->cut_off)
            continue;
        dls_mutex_lock(&record->lock);
        if (dls_module_find(record, handle))
            return record;
        dls_mutex_unlock(&record->lock);
    }
    return inherited;
}

struct dls_record *
dls_record_lock_module(cudlaModule handle)
{
    struct dls_record *record = lock_module_among(dls_records, handle);

    return record ? record : lock_module_among(dls_twin_records(), handle);
}

static cudlaDevHandle
owner_among(struct dls_record *records, const void *address)
{
    cudlaDevHandle owner = NULL;

    for (struct dls_record *record = records; record && !owner; record = record->next) {
        if (record->cut_off)
            continue;
        dls_mutex_lock(&record->lock);
        if (dls_map_get(&record->mappings, (uintptr_t)address))
            owner = record->handle;
        dls_mutex_unlock(&record->lock);
    }
    return owner;
}

cudlaDevHandle
dls_record_owner_of(const void *address)
{
    cudlaDevHandle owner = owner_among(dls_records, address);

    return owner ? owner : owner_among(dls_twin_records(), address);
}

bool
dls_records_are_idle(void)
{
    bool idle = true;

    for (struct dls_record *record = dls_records; record && idle; record = record->next) {
        if (record->cut_off)
            continue;
        /* Whoever has the lock may be submitting. */
        if (!dls_mutex_trylock(&record->lock))
            return false;
        if (record->handle && record->hybrid)
            idle = !record->lost && !dls_pending_any(record);
        dls_mutex_unlock(&record->lock);
    }
    return idle;
}

const char *
dls_tensor_role(char role[DLS_ROLE_MAX], const struct dls_module *module, size_t index)
{
    static const char *const kinds[DLS_KINDS] = {"input", "output", "statistics buffer"};
    size_t at = index;

    for (size_t kind = 0; module && kind < DLS_KINDS; at -= module->count[kind++]) {
        if (at < module->count[kind]) {
            dls_format(role, DLS_ROLE_MAX, "%s %zu \"%s\"", kinds[kind], at,
                       module->tensors[index].name);
            return role;
        }
    }
    dls_format(role, DLS_ROLE_MAX, "tensor %zu", index);
    return role;
}
