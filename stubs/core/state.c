/* The options in force, and the faults that they ask for. */
#include "internal.h"

#include <string.h>

#include "fault_names.h"
#include "run.h"

static struct dlf_state state;

DLS_EXPORT struct dlf_state *
dlf_state(void)
{
    return &state;
}

bool
dlf_apply_options(const char *text, const char *value, char reason[DLS_REASON_MAX])
{
    if (!dlf_parse_options(&state.options, text, value, reason))
        return false;
    if (dlf_last_setting(state.options.settings, DLF_KEY_SUMMARY))
        dlf_keep_findings();
    dlf_reconsider_lazy_work();
    dlf_update();
    return true;
}

void
dlf_load_options(void)
{
    const char *text =
        dlf_ignores_environment() || dls_is_privileged() ? NULL : dlf_options_variable();

    dlf_free_settings(state.options.settings);
    state.options = dlf_default_options();
    state.complaint[0] = '\0';
    dlf_apply_options(text ? text : "", NULL, state.complaint);
}

DLS_EXPORT int
dlf_next_fault(const char *what)
{
    int status = 0;

    for (struct dlf_setting *fault = state.options.settings; fault; fault = fault->next) {
        if (!fault->countdown)
            continue;

        size_t length = dlf_unversioned_length(what);

        if (strncmp(fault->value, what, length) == 0 && !fault->value[length] &&
            --fault->countdown == 0)
            status = fault->status;
    }
    return status;
}
