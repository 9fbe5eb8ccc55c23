/*
 * Entering and leaving the fakes.
 *
 * Every exported function starts with dlf_begin(), which takes the one lock and decides whether the
 * call must fail at once. Calls nest, so that the runtime can call the driver. Whatever must not
 * happen under the lock, such as showing a message, waits until the outermost call gives it up.
 */
#include "internal.h"

#include <assert.h>
#include <string.h>

#include "run.h"

/* Clang cannot export from a DLL what it has already seen called. */
DLS_EXPORT struct dlf_pause dlf_pause(void);
DLS_EXPORT void dlf_resume(struct dlf_pause pause);

struct dlf_observer *dlf_observers;

static dls_mutex lock = DLS_MUTEX_INIT;
static dls_cond *to_wake[8];
static size_t wake_count;
static bool started;

DLS_EXPORT struct dlf_thread *
dlf_thread(void)
{
    static _Thread_local struct dlf_thread thread;

    return &thread;
}

static void
unlock(void)
{
    struct dlf_message *messages = dlf_take_messages();
    dls_cond *conds[DLS_COUNT(to_wake)];
    size_t count = wake_count;

    memcpy(conds, to_wake, sizeof(conds));
    wake_count = 0;
    dls_mutex_unlock(&lock);
    /* Messages first: a woken thread may end the process. */
    dlf_deliver_messages(messages);
    for (size_t i = 0; i < count; i++)
        dls_cond_signal(conds[i]);
}

DLS_EXPORT void
dlf_wake(dls_cond *cond)
{
    if (wake_count < DLS_COUNT(to_wake))
        to_wake[wake_count++] = cond;
    else
        dls_cond_signal(cond);
}

DLS_EXPORT void
dlf_sleep(dls_cond *cond, uint64_t deadline)
{
    if (wake_count || dlf_has_messages())
        dlf_resume(dlf_pause());
    else
        dls_cond_wait(cond, &lock, deadline);
}

DLS_EXPORT void
dlf_undo_begin(struct dlf_undo *undo, void (*function)(void *data), void *data)
{
    *undo = (struct dlf_undo){function, data, dlf_thread()->undo};
    dlf_thread()->undo = undo;
}

DLS_EXPORT void
dlf_hold(struct dlf_undo *undo, void *object)
{
    dlf_undo_begin(undo, dlf_unref, dlf_ref(object));
}

DLS_EXPORT void
dlf_undo_now(struct dlf_undo *undo)
{
    assert(dlf_thread()->undo == undo);
    dlf_thread()->undo = undo->outer;
    undo->function(undo->data);
}

static void
leave_after_cancellation(void *unused)
{
    (void)unused;
    while (dlf_thread()->undo)
        dlf_undo_now(dlf_thread()->undo);
    dlf_thread()->depth = 0;
    unlock();
}

DLS_EXPORT void
dlf_sleep_cancellable(dls_cond *cond, uint64_t deadline)
{
    const struct dlf_thread *thread = dlf_thread();

    /* During a call of its own, the shim may hold a lock that it could not give up. */
    if (!thread->cancellable || thread->internal || wake_count || dlf_has_messages())
        dlf_sleep(cond, deadline);
    else
        dls_cond_wait_cancellable(cond, &lock, deadline, leave_after_cancellation, NULL);
}

DLS_EXPORT struct dlf_pause
dlf_pause(void)
{
    struct dlf_thread *thread = dlf_thread();
    struct dlf_pause pause = {thread->depth, thread->call, thread->cancellable};

    thread->pauses++;
    thread->depth = 0;
    unlock();
    return pause;
}

DLS_EXPORT void
dlf_resume(struct dlf_pause pause)
{
    dls_mutex_lock(&lock);
    dlf_thread()->depth = pause.depth;
    dlf_thread()->pauses--;
    dlf_thread()->call = pause.call;
    dlf_thread()->cancellable = pause.cancellable;
}

static void
before_fork(void)
{
    /* Other handlers run while this thread has the lock, and what they touch must not ask for it.
     */
    dlf_thread()->pauses++;
    dls_mutex_lock(&lock);
    DLF_TELL(before_fork, ());
}

static void
in_parent(void)
{
    DLF_TELL(in_parent, ());
    dls_mutex_unlock(&lock);
    dlf_thread()->pauses--;
}

static void
in_child(void)
{
    dlf_state()->forked_while_busy |= dlf_busy_queues()->first != NULL;
    DLF_TELL(in_child, ());
    dlf_workers_after_fork();
    dlf_objects_after_fork();
    dlf_state()->used = false;
    dls_mutex_unlock(&lock);
    dlf_thread()->pauses--;
}

static __attribute__((constructor)) void
prepare(void)
{
    dls_pin_self(); /* workers outlive any dlclose */
    dls_on_fork(before_fork, in_parent, in_child);
}

static void
note_use(void)
{
    static bool noted;

    if (!noted && dlf_run())
        dlf_run()->reached = true;
    noted = true;
}

static int
admit(const char *call, enum dlf_api api)
{
    /* cudlaErrorOs, NvSciError_InvalidState, and CUDA's "not initialised", as in a real child. */
    static const int after_fork[] = {[DLF_CUDLA] = 5, [DLF_NVSCI] = 0x22, [DLF_CUDA] = 3};
    static unsigned complained;
    const struct dlf_thread *thread = dlf_thread();

    if (!thread->internal)
        note_use();
    if (dlf_state()->forked_while_busy)
        return dlf_refuse(after_fork[api], MSG_FORKED,
                          "this process was forked while work was pending, and that work stayed "
                          "with its parent; wait before forking, or exec in the child");
    if (dlf_state()->lost_buffers)
        return dlf_refuse(after_fork[api], MSG_FORKED,
                          "this process was forked with no memory or descriptor to spare for a "
                          "copy of the fakes' buffers; free some, or exec in the child");
    /* The shim's own calls are refused silently, and the doctor makes no others. */
    if (api == DLF_CUDLA && dlf_state()->complaint[0] && thread->internal && !complained++)
        dlf_say(MSG_BAD_OPTION, "DLASHIM_FAKE: %s", dlf_state()->complaint);
    if (api == DLF_CUDLA && dlf_state()->complaint[0])
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_OPTION, "DLASHIM_FAKE: %s",
                          dlf_state()->complaint);
    if (api == DLF_CUDA && thread->in_host_function)
        return dlf_refuse(800, MSG_UNSUPPORTED,
                          "a host function may not call CUDA; hand the work to another thread");

    int status = thread->internal || thread->recording ? 0 : dlf_next_fault(call);

    if (status)
        dlf_say(MSG_FAULT, "%s fails with status %d, as asked", call, status);
    return status;
}

void
dlf_observe(struct dlf_observer *observer)
{
    dls_mutex_lock(&lock);
    observer->next = dlf_observers;
    dlf_observers = observer;
    dls_mutex_unlock(&lock);
}

DLS_EXPORT int
dlf_begin(const char *call, enum dlf_api api)
{
    struct dlf_thread *thread = dlf_thread();

    if (thread->depth++)
        return 0;
    thread->cancellable = dls_allow_cancellation(false);
    dls_mutex_lock(&lock);
    thread->call = call;
    dlf_state()->used = true;
    if (!started) {
        started = true;
        dlf_load_options();
    }
    thread->is_api_call = api != DLF_CONTROL;
    if (!thread->is_api_call)
        return 0;
    DLF_TELL(call_begins, ());
    return admit(call, api);
}

DLS_EXPORT bool
dlf_try_begin(void)
{
    for (int tries = 0; !dlf_thread()->depth && !dls_mutex_trylock(&lock); tries++) {
        if (tries == 2000)
            return false;
        dls_sleep(1000000);
    }
    if (dlf_thread()->depth++ == 0)
        dlf_thread()->cancellable = dls_allow_cancellation(false);
    return true;
}

DLS_EXPORT void
dlf_end(const int *scope)
{
    struct dlf_thread *thread = dlf_thread();
    bool cancellable = thread->cancellable;

    (void)scope;
    if (thread->depth == 1) {
        dlf_prepare_work();
        thread->is_api_call = false;
    }
    /* In a build with -fexceptions, a thread that has left after a cancellation comes here too. */
    if (thread->depth == 0 || --thread->depth > 0)
        return;
    unlock();
    dls_allow_cancellation(cancellable);
}
