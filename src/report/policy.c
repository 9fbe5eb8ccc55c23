/* SPDX-License-Identifier: MIT */
#include "policy.h"

struct dls_ruling
dls_apply_check_mode(dlashim_check_mode mode, struct dls_finding finding)
{
    struct dls_ruling ruling = {.level = finding.level};

    if (!finding.is_misuse && dls_messages[finding.id].group != DLS_GROUP_MISUSE)
        return ruling;
    /* A call that fails says why, even with the checks off. */
    if (mode == DLASHIM_CHECK_OFF && finding.level != DLASHIM_LOG_ERROR)
        ruling.level = DLASHIM_LOG_OFF;
    /* A note is for what correct programs do too, so no mode makes more of it. */
    if (mode >= DLASHIM_CHECK_STRICT && finding.level <= DLASHIM_LOG_WARNING) {
        ruling.level = DLASHIM_LOG_ERROR;
        ruling.refuses = true;
        ruling.aborts = mode == DLASHIM_CHECK_ABORT;
    }
    return ruling;
}
