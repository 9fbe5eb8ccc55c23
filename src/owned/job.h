/* SPDX-License-Identifier: MIT */
/* What submit.c needs of jobs. The caller holds the lock of the device's record. */
#pragma once

#include "object.h"

/* A job with room for all that `task` uses, and no reference yet. NULL if out of memory. */
dlashim_job *dls_job_take(dlashim_device *device, const dlashim_task *task);
/* Takes back a job whose task was not submitted after all. */
void dls_job_give_back(dlashim_job *job);
