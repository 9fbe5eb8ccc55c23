/* Puts a misuse into words. */
#include "check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "report/trace.h"

DLS_THREAD_LOCAL unsigned dls_call_depth;

void
dls_misuse(struct dls_call *call, cudlaStatus refusal, enum dls_message id, const char *format, ...)
{
    dlashim_check_mode mode = call->backend->check_mode;
    char text[DLS_MESSAGE_MAX];
    va_list arguments;

    if (mode == DLASHIM_CHECK_OFF || call->reported)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    dls_log_as(mode == DLASHIM_CHECK_WARN ? DLASHIM_LOG_WARNING : DLASHIM_LOG_ERROR, id, "%s: %s",
               call->name, text);
    if (mode == DLASHIM_CHECK_ABORT)
        abort();
    if (mode == DLASHIM_CHECK_STRICT)
        call->refusal = refusal;
    call->reported = true;
    if (call->backend->hook)
        call->backend->hook->set_explained(true);
}

void
dls_call_end_reported(const struct dls_call *call)
{
    if (call->backend->hook)
        call->backend->hook->set_explained(false);
    if (call->refusal != cudlaSuccess)
        dls_trace_refusal(call->name, call->refusal); /* it never reached the trace */
}

static void
adopt(struct dls_call *call, struct dls_record *record)
{
    if (record && record->inherited)
        call->checking = false;
    else
        call->record = record;
}

void
dls_call_lock(struct dls_call *call, cudlaDevHandle device)
{
    if (call->checking)
        adopt(call, dls_record_lock(device));
    if (call->checking && !call->record)
        dls_misuse(call, cudlaErrorInvalidDevice, MSG_DEAD_HANDLE,
                   "device handle %p has been destroyed, or was never created; use a live one",
                   (void *)device);
}

void
dls_call_lock_module(struct dls_call *call, cudlaModule module)
{
    if (call->checking)
        adopt(call, dls_record_lock_module(module));
    if (call->checking && !call->record)
        dls_misuse(
            call, cudlaErrorInvalidModule, MSG_DEAD_HANDLE,
            "module %p has been unloaded, has lost its device, or was never loaded; use a live one",
            (void *)module);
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

static bool
was_unregistered(const struct dls_record *record, const void *address)
{
    for (size_t i = 0; i < record->retired_count && i < DLS_RETIRED; i++)
        if (record->retired[i] == (uintptr_t)address)
            return true;
    return false;
}

static cudlaDevHandle
other_owner(struct dls_call *call, const void *address)
{
    cudlaDevHandle owner = NULL;

    dls_mutex_unlock(&call->record->lock);
    for (struct dls_record *other = dls_records; other && !owner; other = other->next) {
        if (other == call->record || other->inherited)
            continue;
        dls_mutex_lock(&other->lock);
        if (dls_map_get(&other->mappings, (uintptr_t)address))
            owner = other->handle;
        dls_mutex_unlock(&other->lock);
    }
    dls_mutex_lock(&call->record->lock);
    return owner;
}

void
dls_report_unknown(struct dls_call *call, const void *address, const char *role)
{
    const struct dls_record *record = call->record;
    cudlaDevHandle owner;

    for (size_t i = 0; i < record->mappings.capacity; i++) {
        const struct dls_mapping *mapping = record->mappings.slots[i].value;
        uintptr_t registered = record->mappings.slots[i].key;

        if (mapping && mapping->source == address)
            dls_misuse(call, cudlaErrorInvalidAddress, MSG_UNKNOWN_POINTER,
                       "%s is the %s %p; pass the address that was registered for it, %p", role,
                       record->hybrid ? "CUDA pointer" : "NvSci object", address,
                       (void *)registered);
        else if (mapping && (uintptr_t)address - registered < mapping->size)
            dls_misuse(
                call, cudlaErrorInvalidAddress, MSG_UNKNOWN_POINTER,
                "%s, %p, points into the middle of registration %p; register that part on its own",
                role, address, (void *)registered);
    }
    if (was_unregistered(record, address))
        dls_misuse(call, cudlaErrorInvalidAddress, MSG_STALE_POINTER,
                   "%s, %p, has been unregistered; keep it registered until its last use", role,
                   address);
    else if (!call->reported && (owner = other_owner(call, address)))
        dls_misuse(call, cudlaErrorInvalidAddress, MSG_FOREIGN_POINTER,
                   "%s, %p, is registered with handle %p, not %p; register the memory with each "
                   "handle that uses it",
                   role, address, (void *)owner, (void *)record->handle);
    else
        dls_misuse(call, cudlaErrorInvalidAddress, MSG_UNKNOWN_POINTER,
                   "%s, %p, is not registered; pass the address that %s gave", role, address,
                   record->hybrid ? "cudlaMemRegister" : "the import");
}
