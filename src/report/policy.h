/* SPDX-License-Identifier: MIT */
/*
 * What becomes of a message. The shim's checks, the owned API and the fakes all ask here, so a
 * misuse meets the same fate whoever noticed it.
 */
#pragma once

#include "base/message.h"

struct dls_ruling {
    dlashim_log_level level; /* DLASHIM_LOG_OFF if nothing is to be said */
    bool refuses;
    bool aborts;
};

/* A message before the policy has ruled on it. */
struct dls_finding {
    enum dls_message id;
    dlashim_log_level level; /* DLASHIM_LOG_ERROR if the call fails whatever the mode */
    bool is_misuse;          /* even if its ID is not in the group of misuses */
};

/* This is the one function that applies DLASHIM_CHECK. */
struct dls_ruling dls_apply_check_mode(dlashim_check_mode mode, struct dls_finding finding);
