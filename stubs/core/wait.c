/* The program's waits, and the fakes' own. */
#include "internal.h"
#include "room.h"

#define MILLISECOND UINT64_C(1000000)
#define LONGEST_GLANCE (20 * MILLISECOND) /* between an endless wait's looks at its patience */
#define SHORTEST_TASK_US 1000             /* No real task ends within a shorter wait. */

static size_t foreign_work;

/*
 * The host may take seconds over what a board does in milliseconds. So a thread's timed waits go by
 * a clock of its own, which stands still while what it waits for is being computed.
 */
static _Thread_local struct {
    uint64_t behind;      /* how far it is behind dls_now() */
    uint64_t still_since; /* 0 while it runs */
} wait_clock;

DLS_EXPORT void
dlf_run_here(struct dlf_queue *queue, struct dlf_work *work)
{
    work->runs_on_caller = true;
    dlf_push(queue, work);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): work with a run() cannot end before it has run */
    while (work->state != DLF_READY)
        dlf_sleep_for((struct dlf_point){0}, work, DLS_NEVER);
    dlf_run_work(work);
    dlf_update();
}

static void
run_work(void *work)
{
    dlf_run_work(work);
}

/* A thread that would only wait for some work does it, if no worker has yet. */
static bool
lend_a_hand(struct dlf_point point)
{
    if (dlf_prepare_work())
        return true;

    struct dlf_work *work = dlf_thread()->internal ? NULL : dlf_take_work_for(point);

    if (!work)
        return false;
    dlf_call_with_room(run_work, work);
    dlf_update();
    return true;
}

/*
 * Progress elsewhere wakes no one, so the waiter looks now and then. With a `glance` of 0 it
 * does not. Returns how much of the time between two looks counts towards its patience.
 */
static uint64_t
sleep_until_next_look(struct dlf_point point, uint64_t glance)
{
    uint64_t start = dls_now();

    dlf_sleep_for(point, NULL, glance ? start + glance : DLS_NEVER);

    uint64_t slept = dls_now() - start;

    /* One that overslept this much was stopped, as at a breakpoint, and so was the program. */
    return slept > 4 * LONGEST_GLANCE ? 0 : slept;
}

static enum dlf_waited
wait_patiently(struct dlf_point point)
{
    uint64_t progress = dlf_progress(), stuck_for = 0;

    while (!dlf_reached(point)) {
        uint64_t patience = dlf_state()->options.patience;

        if (lend_a_hand(point))
            continue;
        if (progress != dlf_progress() || dlf_is_advancing(true)) {
            progress = dlf_progress();
            stuck_for = 0;
        } else if (patience && stuck_for >= patience) {
            dlf_report_deadlock(point);
            return DLF_STUCK;
        }

        uint64_t glance = patience / 8 < LONGEST_GLANCE ? (patience + 7) / 8 : LONGEST_GLANCE;

        stuck_for += sleep_until_next_look(point, glance);
    }
    return DLF_REACHED;
}

static void
set_wait_clock_still(bool still)
{
    if (!still && !wait_clock.still_since)
        return;

    uint64_t now = dls_now();

    if (wait_clock.still_since)
        wait_clock.behind += now - wait_clock.still_since;
    wait_clock.still_since = still ? now : 0;
}

DLS_EXPORT void
dlf_note_poll(struct dlf_point point)
{
    set_wait_clock_still(dlf_is_being_computed(point));
}

DLS_EXPORT uint64_t
dlf_wait_clock(void)
{
    return (wait_clock.still_since ? wait_clock.still_since : dls_now()) - wait_clock.behind;
}

/* A wait that is too short for any task is a poll with a pause, and so goes by the real clock. */
static enum dlf_waited
wait_briefly(struct dlf_point point, int64_t timeout_us)
{
    uint64_t deadline = dls_now() + (uint64_t)timeout_us * 1000;

    while (!dlf_reached(point) && dls_now() < deadline)
        dlf_sleep_for(point, NULL, deadline);
    return dlf_reached(point) ? DLF_REACHED : DLF_TIMED_OUT;
}

static enum dlf_waited
wait_until_timeout(struct dlf_point point, int64_t timeout_us)
{
    uint64_t deadline = dlf_wait_clock() + (uint64_t)timeout_us * 1000;

    /* The start and the end of computing wake no one, so this looks again every millisecond. */
    while (!dlf_reached(point)) {
        dlf_note_poll(point);
        if (dlf_wait_clock() >= deadline && !wait_clock.still_since)
            return DLF_TIMED_OUT;
        dlf_sleep_for(point, NULL, dls_now() + MILLISECOND);
    }
    return DLF_REACHED;
}

static enum dlf_waited
wait_for(struct dlf_point point, int64_t timeout_us)
{
    const int64_t century_us = INT64_C(100) * 365 * 24 * 3600 * 1000000;

    if (timeout_us == 0 && dlf_thread()->internal)
        return DLF_TIMED_OUT;
    if (timeout_us < 0 || timeout_us > century_us) {
        dlf_want(point);
        return wait_patiently(point);
    }
    /* The recorder looks on, and must not let a lazy task go. */
    if (dlf_thread()->recording)
        return wait_briefly(point, timeout_us);
    if (timeout_us >= SHORTEST_TASK_US) {
        dlf_want(point);
        return wait_until_timeout(point, timeout_us);
    }

    /* A lazy task is let go only afterwards, so a program that ignores the answer is caught. */
    if (!dlf_state()->options.lazy)
        dlf_want(point);

    enum dlf_waited outcome = wait_briefly(point, timeout_us);

    dlf_want(point);
    return outcome;
}

DLS_EXPORT enum dlf_waited
dlf_wait(struct dlf_point point, int64_t timeout_us)
{
    uint64_t since = dlf_is_tracing() ? dls_now() : 0;
    enum dlf_waited outcome = DLF_REACHED;
    struct dlf_undo hold;

    dlf_hold(&hold, point.timeline);
    if (!dlf_reached(point))
        outcome = wait_for(point, timeout_us);
    if (outcome == DLF_REACHED)
        DLF_TELL(waited, (point, since));
    /* The owned API makes a timed wait of polls, between which its clock must stand still too. */
    if (!dlf_thread()->internal)
        dlf_note_poll(point);
    dlf_undo_now(&hold);
    return outcome;
}

/* A host function may be waiting for the program, which no walk over the queues can tell. */
static void
wait_while_unblocked(struct dlf_point point)
{
    uint64_t progress = dlf_progress(), stuck_for = 0;

    dlf_want(point);
    while (!dlf_reached(point)) {
        uint64_t patience = dlf_state()->options.patience;

        if (lend_a_hand(point))
            continue;
        if (dlf_is_blocked(point))
            return;
        if (progress != dlf_progress() || dlf_is_advancing(false)) {
            progress = dlf_progress();
            stuck_for = 0;
        } else if (patience && stuck_for >= patience) {
            dlf_say_as(DLASHIM_LOG_NOTE, MSG_DEADLOCK,
                       "%s has waited %" PRIu64
                       " ms for a host function, and gives up; on a GPU it "
                       "would go on waiting, so let the host function return first",
                       dlf_thread()->call, patience / MILLISECOND);
            return;
        }
        stuck_for += sleep_until_next_look(point, MILLISECOND);
    }
}

DLS_EXPORT bool
dlf_wait_unless_blocked(struct dlf_point point)
{
    uint64_t since = dlf_is_tracing() ? dls_now() : 0;
    struct dlf_undo hold;

    dlf_hold(&hold, point.timeline);
    wait_while_unblocked(point);

    bool reached = dlf_reached(point);

    if (reached)
        DLF_TELL(waited, (point, since));
    dlf_undo_now(&hold);
    return reached;
}

DLS_EXPORT void
dlf_count_foreign_work(int change)
{
    foreign_work += (size_t)change;
}

DLS_EXPORT void
dlf_finish_work(uint64_t deadline)
{
    /* Other threads may go on adding work, so only as much as there is now is waited for. */
    uint64_t target = dlf_finished() + foreign_work;

    for (struct dlf_link *link = dlf_busy_queues()->first; link; link = link->next) {
        struct dlf_queue *queue = DLF_OWNER(link, struct dlf_queue, busy);

        target += queue->timeline.promised - queue->timeline.value;
    }
    dlf_want_everything();
    while (dlf_finished() < target && dls_now() < deadline &&
           (dlf_is_advancing(true) || foreign_work))
        dlf_doze();
}

void
dlf_abandon_work(void)
{
    uint64_t deadline = dls_now() + dlf_default_options().patience;

    dlf_mark_abandoned();
    dlf_update();
    /* A host function may never return, so this wait has a limit. */
    while (dlf_busy_queues()->first && dls_now() < deadline)
        dlf_doze();
    DLF_TELL(abandoned, ());
}
