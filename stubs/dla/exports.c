/* What libnvcudla exports: the driver's 18 functions, and the hook. */
#include "dla.h"

static void
announce(void)
{
    struct dlf_state *state = dlf_state();
    const struct dlf_options *options = &state->options;
    const char *model = dlf_last_setting(options->settings, DLF_KEY_ONNX),
               *files = dlf_last_setting(options->settings, DLF_KEY_FILES);
    char sources[DLS_REASON_MAX] = "";

    if (state->announced || dlf_thread()->internal)
        return;
    state->announced = true;
    for (const struct dlf_setting *at = options->settings; at; at = at->next)
        if (at->key == DLF_KEY_ONNX || at->key == DLF_KEY_FILES)
            dls_append(sources, sizeof(sources), "%s%s", sources[0] ? " or " : "", at->value);
    if (state->callback)
        dls_format(sources, sizeof(sources), "the program's callback");
    if (sources[0])
        dlf_say(MSG_FAKE, "the DLA is a fake (%s), and outputs come from %s%s",
                options->profile->name, sources,
                model && !files && !state->callback
                    ? ", in floating point rather than the DLA's own rounding"
                    : "");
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

static void
attach(const struct dls_host *host)
{
    dls_pin_self(); /* tasks point at our code */

    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dlf_attach(host);
}

static void
count_message(dlashim_log_level level, const char *id)
{
    if (dlf_try_begin()) {
        dlf_count_message(level, id);
        dlf_end(NULL);
    }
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

DLS_EXPORT const struct dls_hook *dlashim_fake_hook(void);

DLS_EXPORT const struct dls_hook *
dlashim_fake_hook(void)
{
    static const struct dls_hook hook = {
        .export_table = &dla_export_table,
        .attach = attach,
        .count_message = count_message,
        .set_internal = set_internal,
        .set_explained = set_explained,
        .last_submitted = last_submitted,
        .last_ended = last_ended,
        .open_companion = dla_open_companion,
    };

    return &hook;
}
