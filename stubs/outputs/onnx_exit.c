#include "onnx_exit.h"

#include <stdatomic.h>

#include "core/scheduler.h"

#define LONGEST_DELAY UINT64_C(10000000000) /* of the exit, in nanoseconds */

static _Atomic uint64_t process; /* a forked child has none of its threads */
static atomic_uint users;
static atomic_bool closed;
static _Thread_local unsigned depth; /* this thread's part of `users` */

bool
onnx_use_begin(void)
{
    depth++;
    users++;
    if (!closed)
        return true;
    onnx_use_end();
    return false;
}

void
onnx_use_end(void)
{
    users--;
    depth--;
}

static void
close_onnx(void)
{
    uint64_t deadline = dls_now() + LONGEST_DELAY;

    if (closed || process != dls_process_id())
        return;
    /* A signal handler may call exit() from the middle of a call. */
    if (!depth && !dlf_thread()->depth) {
        DLF_SCOPE int scope = dlf_begin("exit", DLF_CONTROL);

        dlf_finish_work(deadline);
    }
    closed = true;
    while (users > depth && dls_now() < deadline)
        dls_sleep(1000000);
}

/* The other threads that were using ONNX Runtime have stayed with the parent. */
static void
forget_other_users(void)
{
    users = depth;
}

void
onnx_finish_tasks_at_exit(void)
{
    if (!process)
        dls_on_fork(NULL, NULL, forget_other_users);
    process = dls_process_id();
    dls_on_exit(close_onnx);
}
