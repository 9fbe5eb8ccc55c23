/* What the suites of dlashim/task.h share. */
#pragma once

#include "base/text.h"
#include "proxy.h"
#include "scene.h"

static struct scene scene;
static bool on_board;

static inline dlashim_job *
submit(void)
{
    dlashim_job *job = NULL;

    assert_ok(dlashim_task_submit(scene.task, scene.stream, 0, &job));
    return job;
}

static inline void
finish(dlashim_job *job)
{
    assert_ok(dlashim_job_wait(job, DLASHIM_FOREVER));
    dlashim_job_unref(job);
}

static inline void
drop(int which)
{
    if (which == 0)
        dlashim_device_unref(scene.device), scene.device = NULL;
    else if (which == 1)
        dlashim_module_unref(scene.module), scene.module = NULL;
    else if (which == 2)
        dlashim_task_unref(scene.task), scene.task = NULL;
    else if (which == 3)
        dlashim_buffer_unref(scene.input), scene.input = NULL;
    else
        dlashim_buffer_unref(scene.output), scene.output = NULL;
}

/* The fake with strict checks or, with the argument "board", a backend that has no hook. */
static inline void
choose_backend(int argc, char **argv)
{
    on_board = argc > 1 && strcmp(argv[1], "board") == 0;
    if (on_board) {
        proxy_install();
        dlashim_set_log_level(DLASHIM_LOG_NOTE);
    }
}
