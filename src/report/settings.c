/* SPDX-License-Identifier: MIT */
#include "settings.h"

#include <stdlib.h>

#include "log.h"
#include "show.h"

static struct dls_settings own_settings;
static atomic_bool frozen;

const struct dls_settings *
dls_freeze_settings(void)
{
    frozen = true;
    return &own_settings;
}

static cudlaStatus
may_change(const char *call, bool valid)
{
    if (!valid)
        return dls_fail(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                        "%s: the value is empty or out of range; see dlashim/dlashim.h", call);
    if (frozen)
        return dls_fail(cudlaErrorUnsupportedOperation, MSG_BAD_OPTION,
                        "%s: the backend is chosen already; call this before any cuDLA function",
                        call);
    return cudlaSuccess;
}

static cudlaStatus
set_path(const char *call, char **setting, const char *path)
{
    cudlaStatus status = may_change(call, path && *path);

    if (status != cudlaSuccess)
        return status;
    char *copy = dls_copy_text(path);
    if (!copy)
        return cudlaErrorOutOfResources;
    free(*setting);
    *setting = copy;
    return cudlaSuccess;
}

cudlaStatus
dlashim_set_backend_path(const char *path)
{
    return set_path(__func__, &own_settings.backend_path, path);
}
cudlaStatus
dlashim_set_cuda_driver_path(const char *path)
{
    return set_path(__func__, &own_settings.cuda_path, path);
}

cudlaStatus
dlashim_set_backend_resolver(dlashim_resolver_fn resolver, void *data)
{
    cudlaStatus status = may_change(__func__, resolver != NULL);

    if (status == cudlaSuccess) {
        own_settings.resolver = resolver;
        own_settings.resolver_data = data;
    }
    return status;
}

cudlaStatus
dlashim_set_check_mode(dlashim_check_mode mode)
{
    cudlaStatus status = may_change(__func__, (unsigned)mode <= DLASHIM_CHECK_ABORT);

    if (status == cudlaSuccess) {
        own_settings.has_check_mode = true;
        own_settings.check_mode = mode;
    }
    return status;
}

cudlaStatus
dlashim_ignore_environment(void)
{
    cudlaStatus status = may_change(__func__, true);

    if (status == cudlaSuccess) {
        own_settings.ignore_environment = true;
        dls_ignore_environment();
    }
    return status;
}

cudlaStatus
dlashim_set_log_callback(dlashim_log_fn callback, void *data)
{
    return dls_show_through(callback, data) ? cudlaSuccess : cudlaErrorOutOfResources;
}

cudlaStatus
dlashim_set_log_level(dlashim_log_level level)
{
    if ((unsigned)level > DLASHIM_LOG_DEBUG)
        return cudlaErrorInvalidParam;
    dls_show_up_to(level);
    return cudlaSuccess;
}

const char *
dlashim_last_error(void)
{
    return dls_last_error();
}

const char *
dls_trusted_variable(const char *name, atomic_flag *said)
{
    const char *value = dls_variable(name);

    if (!value || dls_trusts_environment())
        return value;
    if (!atomic_flag_test_and_set(said))
        dls_log(MSG_IGNORED_VARIABLE,
                "%s is ignored in a setuid or elevated process; run it with ordinary rights", name);
    return NULL;
}

dlashim_check_mode
dls_choose_check_mode(const struct dls_hook *fake)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    const char *text = dls_variable("DLASHIM_CHECK");
    dlashim_check_mode mode;

    if (fake && !own_settings.ignore_environment)
        text = fake->check_variable();
    if (own_settings.has_check_mode)
        return own_settings.check_mode;
    if (!dls_parse_check_mode(text, &mode) && !atomic_flag_test_and_set(&said))
        dls_log_as(
            DLASHIM_LOG_WARNING, MSG_BAD_OPTION,
            "DLASHIM_CHECK is \"%s\", so it is taken as warn; use off, warn, strict or abort",
            text);
    return text || fake ? mode : DLASHIM_CHECK_OFF;
}
