/* SPDX-License-Identifier: MIT */
#include "call.h"

#include "traced.h"
#include "track/twin.h"

_Atomic(const struct dls_functions *) dls_after_checks;

void
dls_misuse(struct dls_call *call, enum dls_message id, const char *format, ...)
{
    char text[DLS_MESSAGE_MAX];
    va_list arguments;

    if (call->reported)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    call->reported = true;
    if (dls_misuse_refuses(call->name, id, text))
        call->refusal = dls_messages[id].status;
}

void
dls_call_refuse_with(struct dls_call *call, cudlaStatus status)
{
    if (call->refusal != cudlaSuccess)
        call->refusal = status;
}

void
dls_call_end_reported(const struct dls_call *call)
{
    dls_end_explanation();
    if (call->refusal != cudlaSuccess)
        dls_trace_refusal(call->name, call->refusal);
}

bool
dls_is_live_elsewhere(const void *object, cudlaDevHandle device)
{
    const struct dls_hook *hook = dls_loaded_backend->hook;

    return hook && hook->is_live(object, device);
}

/* Takes the outcome of the search for `object`, and returns whether that must be dead. */
static bool
call_adopt(struct dls_call *call, struct dls_record *record, const void *object)
{
    if (record && !record->cut_off) {
        call->record = record;
        return false;
    }

    bool may_be_live =
        dls_loaded_backend->hook ? dls_is_live_elsewhere(object, NULL) : dls_twin_is_unrecorded();

    call->checking = !record && !may_be_live;
    return call->checking;
}

void
dls_call_lock(struct dls_call *call, cudlaDevHandle device)
{
    if (call->checking && call_adopt(call, dls_record_lock(device), device))
        dls_misuse(call, MSG_DEAD_HANDLE,
                   "device handle %p has been destroyed, or was never created; use a live one",
                   (void *)device);
}

void
dls_call_lock_module(struct dls_call *call, cudlaModule module)
{
    if (!call->checking || !call_adopt(call, dls_record_lock_module(module), module))
        return;
    dls_misuse(
        call, MSG_DEAD_HANDLE,
        "module %p has been unloaded, has lost its device, or was never loaded; use a live one",
        (void *)module);
    dls_call_refuse_with(call, cudlaErrorInvalidModule);
}

static bool
was_unregistered(const struct dls_record *record, const void *address)
{
    for (size_t i = 0; i < record->retired_count && i < DLS_RETIRED; i++)
        if (record->retired[i] == (uintptr_t)address)
            return true;
    return false;
}

/* Reports an address that is the source of a registration, or lies inside one. */
static void
report_near_miss(struct dls_call *call, const void *address, const char *role)
{
    const struct dls_record *record = call->record;

    for (size_t i = 0; i < record->mappings.capacity; i++) {
        const struct dls_mapping *mapping = record->mappings.slots[i].value;
        uintptr_t registered = record->mappings.slots[i].key;

        if (mapping && mapping->source == address)
            dls_misuse(call, MSG_UNKNOWN_POINTER,
                       "%s is the %s %p; pass the address that was registered for it, %p", role,
                       record->hybrid ? "CUDA pointer" : "NvSci object", address,
                       (void *)registered);
        else if (mapping && (uintptr_t)address - registered < mapping->size)
            dls_misuse(
                call, MSG_UNKNOWN_POINTER,
                "%s, %p, points into the middle of registration %p; register that part on its own",
                role, address, (void *)registered);
    }
}

void
dls_report_unknown(struct dls_call *call, const void *address, const char *role)
{
    struct dls_record *record = call->record;

    if (dls_is_live_elsewhere(address, record->handle))
        return;
    report_near_miss(call, address, role);
    if (was_unregistered(record, address))
        dls_misuse(call, MSG_STALE_POINTER,
                   "%s, %p, has been unregistered; keep it registered until its last use", role,
                   address);
    if (call->reported)
        return;
    dls_mutex_unlock(&record->lock);

    cudlaDevHandle owner = dls_record_owner_of(address);
    bool may_be_registered = !dls_loaded_backend->hook && dls_twin_is_unrecorded();

    dls_mutex_lock(&record->lock);
    if (owner)
        dls_misuse(call, MSG_FOREIGN_POINTER,
                   "%s, %p, is registered with handle %p, not %p; register the memory with each "
                   "handle that uses it",
                   role, address, (void *)owner, (void *)record->handle);
    else if (!may_be_registered)
        dls_misuse(call, MSG_UNKNOWN_POINTER,
                   "%s, %p, is not registered; pass the address that %s gave", role, address,
                   record->hybrid ? "cudlaMemRegister" : "the import");
}
