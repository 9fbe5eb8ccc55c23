/* Adds to a run's file how much work this process did, and how closely it was checked. */
#include "internal.h"

#include "core/run.h"

static atomic_bool is_wrapped, is_instrumented, has_threads;
/* What a thread will mean for the run. It is 0 until something has been checked. */
static atomic_uint threads_coverage;

DLS_EXPORT void
dlf_cpu_is_wrapped(void)
{
    is_wrapped = true;
}

DLS_EXPORT void
dlf_cpu_is_instrumented(void)
{
    is_instrumented = true;
}

void
dlf_note_thread(void)
{
    has_threads = true;
    if (threads_coverage)
        dlf_run()->coverage |= threads_coverage;
}

DLS_EXPORT void
dlf_cpu_starts_thread(void)
{
    if (!dlf_is_in_fakes())
        dlf_note_thread();
}

bool
dlf_may_have_threads(void)
{
    return has_threads || !is_wrapped;
}

static enum dlf_coverage
how_cpu_is_seen(void)
{
    if (!dlf_judging())
        return DLF_RACES_UNSOUGHT;
    if (!dlf_watching() || dlf_why_unwatchable())
        return DLF_CPU_UNSEEN;
    return is_instrumented ? DLF_CPU_BY_BYTE : DLF_CPU_BY_PAGE;
}

static void
count_work(struct dlf_work *work)
{
    struct dlf_run *run = dlf_run();

    if (!run || work->state != DLF_RUNNING || work->is_recorders)
        return;
    if (work->type->kind == DLF_TRANSFER)
        run->transfers_ended++;
    if (work->type->kind == DLF_KERNEL)
        run->kernels_ended++;
}

void
dlf_note_coverage(void)
{
    struct dlf_run *run = dlf_run();

    if (!run)
        return;
    run->coverage |= how_cpu_is_seen();
    if (!dlf_judging())
        return;
    threads_coverage = dlf_state()->options.delays ? DLF_THREADS_DELAYED : DLF_THREADS_UNDELAYED;
    if (has_threads)
        run->coverage |= threads_coverage;
}

static void
on_pushed(struct dlf_work *work)
{
    if (work->type->run)
        dlf_note_coverage();
}

static __attribute__((constructor)) void
observe(void)
{
    static struct dlf_observer observer = {.pushed = on_pushed, .ends = count_work};

    dlf_observe(&observer);
}
