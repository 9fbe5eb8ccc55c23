/* SPDX-License-Identifier: MIT */
#include "environment.h"

#include "base/platform.h"

static bool environment_ignored;

void
dls_ignore_environment(void)
{
    environment_ignored = true;
}

const char *
dls_variable(const char *name)
{
    return environment_ignored ? NULL : dls_getenv(name);
}

bool
dls_trusts_environment(void)
{
    return !environment_ignored && !dls_is_privileged();
}

const char *
dls_file_variable(const char *name)
{
    return dls_trusts_environment() ? dls_variable(name) : NULL;
}
