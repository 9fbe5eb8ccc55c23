/*
 * The end of a process: its last messages, and its summary.
 *
 * Under `dlashim run` a process adds its counts to the run's totals, and the command writes the one
 * file. Otherwise, or if the process has a file of its own, it writes that itself.
 */
#include "summary.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "engines.h"
#include "history.h"

/* How long a stopped program waits for the command to end it. */
#define STOP_GRACE UINT64_C(10000000000)
/* How long it waits before that for its output to be flushed. */
#define FLUSH_GRACE UINT64_C(2000000000)

_Static_assert(DLA_ENGINES *DLA_TASK_COUNTS == DLA_TOTAL_LIVE, "the totals hold every engine");

/* What the totals hold of this process already, or what it inherited through a fork. */
static uint64_t told[DLA_TOTALS];
static unsigned inherited_errors;
/* How many unasked errors the run's file holds for this process. */
static unsigned told_errors;

static void
take_counts(uint64_t counts[DLA_TOTALS])
{
    for (size_t i = 0; i < DLA_ENGINES; i++) {
        const struct dla_engine *engine = &dla_engines()->engine[i];
        uint64_t *tasks = &counts[DLA_TOTAL_TASKS + i * DLA_TASK_COUNTS];

        tasks[DLA_SUBMITTED] = engine->submitted;
        tasks[DLA_ENDED] = engine->ended.value;
        tasks[DLA_FAILED] = engine->failed;
    }
    for (size_t i = DLA_TOTAL_LIVE; i < DLA_TOTAL_MESSAGES; i++)
        counts[i] = dlf_live_here((dlashim_fake_object)(i - DLA_TOTAL_LIVE));
    for (enum dls_message id = 0; id < DLS_MESSAGE_COUNT; id++)
        counts[DLA_TOTAL_MESSAGES + id] = dlf_message_count(id);
    counts[DLA_TOTAL_PROBLEMS] = dlf_problem_count();
}

static void
describe_process(struct dla_totals *totals)
{
    const struct dlf_profile *profile = dlf_state()->options.profile;
    const struct dla_snapshot *snapshot = dla_engines()->snapshot;

    dls_format(totals->profile, sizeof(totals->profile), "%s", profile->name);
    totals->engines = profile->engines;
    for (uint32_t i = 0; snapshot && i < snapshot->count; i++) {
        const cudlaModuleTensorDescriptor *tensor = snapshot->inputs[i].descriptor;

        dls_format(totals->inputs[i].name, sizeof(totals->inputs[i].name), "%s", tensor->name);
        totals->inputs[i].size = tensor->size;
        totals->inputs[i].crc32 = crc32_of(snapshot->inputs[i].bytes, tensor->size);
    }
    if (snapshot)
        totals->input_count = snapshot->count;
}

static void
add_to_totals(struct dla_totals *totals)
{
    uint64_t counts[DLA_TOTALS];

    take_counts(counts);
    for (size_t i = 0; i < DLA_TOTALS; i++) {
        totals->counts[i] += counts[i] - told[i];
        told[i] = counts[i];
    }
    dla_take_totals(totals);
    describe_process(totals);
    dla_move_ranges(totals);
    totals->being_written = false;
}

static void
tell_summary(void)
{
    static struct dla_totals own_totals;
    const char *path = dlf_last_setting(dlf_state()->options.settings, DLF_KEY_SUMMARY);
    struct dla_run_file *run = (struct dla_run_file *)dlf_run();

    if (!path)
        return;
    if (run && strcmp(run->summary, path) == 0) {
        add_to_totals(&run->totals);
        return;
    }
    add_to_totals(&own_totals);

    int error = dla_write_summary(path, &own_totals, dlf_kept_findings());

    if (error) {
        dlf_after_each_message(NULL);
        dlf_say_as(DLASHIM_LOG_WARNING, MSG_FILE_ERROR,
                   "cannot write the summary %s: %s; name another file", path, strerror(error));
    }
}

/* The shim's notes at exit may come after our own destructor, so each is added in its turn. */
static void
tell_summary_again(void)
{
    if (!dlf_try_begin())
        return;
    tell_summary();
    dlf_end(NULL);
}

static void
tell_unasked_errors(unsigned count)
{
    if (dlf_run())
        dlf_run()->unasked_errors += count - told_errors;
    told_errors = count;
}

static unsigned
own_unasked_errors(void)
{
    unsigned count = dla_engines()->unasked_errors;

    return count > inherited_errors ? count - inherited_errors : 0;
}

DLS_EXPORT void
dla_tell_unasked_errors(void)
{
    bool is_wanted = !dlf_state()->exiting && dlf_check_mode() != DLASHIM_CHECK_OFF;

    tell_unasked_errors(is_wanted ? own_unasked_errors() : 0);
}

static void
report_unasked_error(const char *when)
{
    dlf_say(
        MSG_IGNORED_ERROR,
        "%s: a task failed, and the program never asked; call cudlaGetLastError after each wait",
        when);
}

void
dla_report_unasked_errors(const char *when)
{
    if (own_unasked_errors())
        report_unasked_error(when);
}

static void
note_unspent_faults(void)
{
    for (const struct dlf_setting *at = dlf_state()->options.settings; at; at = at->next)
        if (at->countdown)
            dlf_say(MSG_UNUSED_OPTION,
                    "at exit: the fault for %s never came due, being %" PRIu64
                    " short; lower its N, or run for longer",
                    at->value, at->countdown);
}

void
dla_note_unmatched(const char *when)
{
    const struct dlf_allow_list *list = dlf_allowed();

    /* An ID alone only says that the message may come. */
    for (const struct dlf_allow_entry *at = list->entries; at < list->entries + list->count; at++)
        if (at->pattern[0] && !at->has_matched)
            dlf_say(MSG_UNUSED_OPTION, "%s: " DLF_UNMATCHED_FORMAT, when, dls_messages[at->id].id,
                    ":", at->pattern);
}

static __attribute__((destructor)) void
end_process(void)
{
    if (!dlf_try_begin())
        return;
    dlf_state()->exiting = true;
    if (dlf_state()->used) {
        if (DLS_THREADS_LIVE_AT_EXIT)
            dlf_cpu_await_kernels();
        dlf_cpu_look_back();
        tell_unasked_errors(0);
        dla_report_unasked_errors("at exit");
        dla_tell_lasting_looks();
        /* A program that uses CUDA alone has not asked dlashim for its opinion. */
        if (dlf_host())
            dlf_note_leaks();
        if (dla_engines()->announced_in == dls_process_id())
            note_unspent_faults();
        dla_note_unmatched("at exit");
        tell_summary();
        dlf_after_each_message(tell_summary_again);
    }
    dlf_join_idle_threads();
    dlf_end(NULL);
    dlf_run_finish();
}

static void
flush_and_stop(void)
{
    fflush(stdout);
    dlf_run()->stopped = true;
}

void
dla_stop_program(void)
{
    dlf_cpu_look_back();
    /* The program may have been about to ask of a recent error, but not of one long past. */
    if (dla_engines()->stale_errors)
        report_unasked_error("when stopped");
    dla_tell_lasting_looks();
    tell_summary();
    /* A thread that has standard output locked may be waiting for the fakes, and so for ever. */
    if (dls_thread_start(flush_and_stop))
        dls_sleep(FLUSH_GRACE);
    dlf_run()->stopped = true;
    /* The lock is kept, so the program gets no further. The command shows what was left unsaid. */
    dls_sleep(STOP_GRACE);
    _Exit(EXIT_SUCCESS);
}

static void
forget_parent(void)
{
    take_counts(told);
    memset(&told[DLA_TOTAL_LIVE], 0, (DLA_TOTAL_MESSAGES - DLA_TOTAL_LIVE) * sizeof(told[0]));
    inherited_errors = dla_engines()->unasked_errors;
    told_errors = 0;
    dlf_forget_findings();
    dla_forget_ranges();
    /* It is for the parent to say which of its entries were not needed. */
    for (unsigned i = 0; i < dlf_allowed()->count; i++)
        dlf_allowed()->entries[i].has_matched = true;
}

void
dla_reset_summary(void)
{
    memset(told, 0, sizeof(told));
    dla_reset_histories();
}

static __attribute__((constructor)) void
watch_for_forks(void)
{
    dls_on_fork(NULL, NULL, forget_parent);
}
