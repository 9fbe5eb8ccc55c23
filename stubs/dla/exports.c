/* What libnvcudla exports: the driver's 18 functions, and the hook for shims. */
#include "dla.h"

#include "base/config.h"
#include "core/run.h"

static void
announce(void)
{
    struct dla_engines *engines = dla_engines();
    const struct dlf_options *options = &dlf_state()->options;
    char sources[DLS_REASON_MAX] = "";
    bool are_all_models = !engines->callback;

    if (engines->announced_in || dlf_thread()->internal)
        return;
    engines->announced_in = dls_process_id();
    for (const struct dlf_setting *at = source_next_entry(options->settings); at;
         at = source_next_entry(at->next)) {
        dls_append(sources, sizeof(sources), "%s%s", sources[0] ? " or " : "", at->value);
        are_all_models &= at->key == DLF_KEY_ONNX;
    }
    if (engines->callback)
        dls_format(sources, sizeof(sources), "the program's callback");
    if (sources[0])
        dlf_say(MSG_FAKE, "the DLA is a fake (%s), and outputs come from %s%s",
                options->profile->name, sources,
                are_all_models ? ", in floating point rather than the DLA's own rounding" : "");
    else
        dlf_say(MSG_FAKE,
                "the DLA is a fake (%s), and outputs %s; for real results, set onnx=MODEL in "
                "DLASHIM_FAKE",
                options->profile->name, options->echo ? "echo input 0" : "are zeros");
}

#define X(name, parameters, arguments)                                                             \
    DLS_EXPORT cudlaStatus cudlaDrv##name parameters;                                              \
    DLS_EXPORT cudlaStatus cudlaDrv##name parameters                                               \
    {                                                                                              \
        DLF_SCOPE int status = dlf_begin("cudla" #name, DLF_CUDLA);                                \
                                                                                                   \
        if (!dlf_state()->complaint[0])                                                            \
            announce();                                                                            \
        return (cudlaStatus)(status ? status : dla_##name arguments);                              \
    }
DLS_FUNCTIONS(X)
#undef X

static bool
is_in_plugin(uintptr_t address)
{
    char path[DLS_PATH_MAX];

    if (!dls_library_holding(address, path))
        return false;

    const char *name = dls_base_name(path);

    /* The file may have any of the library's names, with or without a version after it. */
    return strncmp(name, DLS_CUDLA_NAME, strcspn(DLS_CUDLA_NAME, ".") + 1) != 0 &&
           strncmp(name, DLS_DLASHIM_NAME, strcspn(DLS_DLASHIM_NAME, ".") + 1) != 0;
}

static void
attach(const struct dls_host *host)
{
    bool embedded = is_in_plugin((uintptr_t)host->show);

    dls_pin_self(); /* tasks point at our code */

    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dlf_attach(host, embedded);
}

static void
set_observing(bool observing)
{
    dlf_thread()->observing += observing ? 1U : -1U;
}

static void
set_recording(bool recording)
{
    dlf_thread()->recording += recording ? 1U : -1U;
    set_observing(recording);
}

static bool
is_live(const void *object, cudlaDevHandle handle)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    const struct module *module = dlf_lookup(object, DLF_MODULE);
    const struct registration *registration = dlf_lookup(object, DLF_REGISTRATION);
    const struct device *owner = dlf_lookup(object, DLF_DEVICE);

    if (module)
        owner = module->device;
    if (registration)
        owner = registration->device;
    return owner && (!handle || owner == dlf_lookup(handle, DLF_DEVICE));
}

static void
set_internal(bool internal)
{
    dlf_thread()->internal += internal ? 1U : -1U;
}

static void
set_explained(bool explained)
{
    dlf_thread()->explained = explained;
}
static uint64_t
last_submitted(void)
{
    return dlf_thread()->last_submitted;
}

static uint64_t
last_ended(cudlaDevHandle handle)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    const struct device *device = dlf_lookup(handle, DLF_DEVICE);

    return device ? device->last_ended : UINT64_MAX;
}

/* Adds the site to the phrase and the stacks, unless its line is there already. */
static void
add_origin(struct dls_origin *origin, struct dlf_site *site, const char *verb, const char *heading)
{
    char piece[DLS_REASON_MAX];

    if (!dlf_site_is_known(site))
        return;
    dls_format(piece, sizeof(piece), "%s at %s", verb, dlf_site_line(site));
    if (strstr(origin->phrase, piece) ||
        strlen(origin->phrase) + strlen(piece) + sizeof("; ") > sizeof(origin->phrase))
        return;
    dls_append(origin->phrase, sizeof(origin->phrase), "%s%s", origin->phrase[0] ? "; " : "",
               piece);
    dlf_add_side(site, "%s", heading);
}

/* The oldest that is newer than `number`, or NULL. The map's own order differs from run to run. */
static const struct dlf_object *
registration_after(const struct device *device, uint64_t number)
{
    const struct dlf_object *next = NULL;

    for (size_t i = 0; i < device->registrations.capacity; i++) {
        const struct dlf_object *each = device->registrations.slots[i].value;

        if (each && each->counted && each->number > number &&
            (!next || each->number < next->number))
            next = each;
    }
    return next;
}

static void
locate_handle(const struct device *device, struct dls_origin *origin)
{
    enum {
        REGISTRATIONS_LISTED = 16
    };
    const struct dlf_object *registration = registration_after(device, 0);

    add_origin(origin, device->queue.timeline.object.site, "opened", "the handle was opened by");
    if (device->module)
        add_origin(origin, device->module->object.site, "loaded", "the module was loaded by");
    for (size_t i = 0; registration && i < REGISTRATIONS_LISTED; i++) {
        add_origin(origin, registration->site, "registered", "a registration was made by");
        registration = registration_after(device, registration->number);
    }
}

/* The shim asks at exit too, when the lock's holder may be gone. */
static bool
locate(cudlaDevHandle handle, struct dls_origin *origin)
{
    if (!handle)
        dlf_begin(__func__, DLF_CONTROL);
    else if (!dlf_try_begin())
        return false;

    const struct device *device = dlf_lookup(handle, DLF_DEVICE);

    origin->phrase[0] = '\0';
    if (device)
        locate_handle(device, origin);
    else if (!handle)
        add_origin(origin, dlf_site_here(), "called", DLF_CALLER_HEADING);
    dlf_take_stacks(origin->stacks);
    dlf_end(NULL);
    return origin->phrase[0];
}

static void
hide(const uint64_t *address)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    const struct registration *registration = dlf_lookup(address, DLF_REGISTRATION);

    if (registration && registration->block)
        registration->block->is_hidden = true;
}

static bool
keeps_errors(void)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return !dlf_state()->options.last_error_only;
}

static void
hand_back(const void *handle, bool told)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    struct registration *registration = dlf_lookup(handle, DLF_REGISTRATION);
    void *object = registration;

    if (!object)
        object = dlf_lookup(handle, DLF_MODULE);
    if (!object)
        object = dlf_lookup(handle, DLF_DEVICE);
    if (told) {
        dlf_learn_ended_uses(object);
        return;
    }
    dlf_excuse_ended_uses(object);
    /* The program may free its own reference to an NvSciBuf at any time, and so may be the last. */
    if (registration && !registration->device->cuda)
        dlf_excuse_ended_uses(registration->block);
}

static uint64_t
wait_clock(cudlaDevHandle handle)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    struct device *device = dlf_lookup(handle, DLF_DEVICE);

    /* A real driver's polls do not reach the fakes, but its tasks come to the handle's queue. */
    if (device && device->cuda && !device->cuda->channel)
        dlf_note_poll(dlf_tail(&device->queue));
    return dlf_wait_clock();
}

DLS_EXPORT const struct dls_hook *dlashim_fake_shim_hook(void);

DLS_EXPORT const struct dls_hook *
dlashim_fake_shim_hook(void)
{
    static const struct dls_hook hook = {
        .revision = DLS_HOOK_REVISION,
        .release = DLS_VERSION,
        .export_table = &dla_export_table,
        .attach = attach,
        .open_companion = dla_open_companion,
        .check_variable = dlf_check_variable,
        .count = dlf_count_message,
        .locate = locate,
        .set_internal = set_internal,
        .set_observing = set_observing,
        .set_recording = set_recording,
        .set_explained = set_explained,
        .last_submitted = last_submitted,
        .last_ended = last_ended,
        .is_live = is_live,
        .keeps_errors = keeps_errors,
        .hand_back = hand_back,
        .hide = hide,
        .wait_clock = wait_clock,
    };

    return &hook;
}
