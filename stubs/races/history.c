/*
 * A fence is only a number, and the program may wait for an old one at any time. So a timeline
 * keeps the clock of each of its values, until the program has learnt all that is in it.
 */
#include "internal.h"

/* A program that never waits must not fill the memory, so only so many past values are exact. */
#define PAST_VALUES 4096

static struct dlf_moment *
moment_at(const struct dlf_deque *history, size_t index)
{
    return dlf_deque_at(history, index, sizeof(struct dlf_moment));
}

static void
drop_first(struct dlf_deque *history)
{
    dlf_clock_unref(moment_at(history, 0)->clock);
    dlf_deque_drop_first(history);
}

static void
trim(struct dlf_deque *history, uint64_t reached, const struct dlf_clock *learnt)
{
    while (history->count && dlf_clock_is_learnt(moment_at(history, 0)->clock, learnt))
        drop_first(history);
    /* The oldest value takes the next one's clock. That can hide a race, but not invent one. */
    while (history->count > PAST_VALUES && moment_at(history, PAST_VALUES)->value <= reached) {
        moment_at(history, 1)->value = moment_at(history, 0)->value;
        drop_first(history);
    }
}

void
dlf_history_add(struct dlf_timeline *timeline, struct dlf_moment moment,
                const struct dlf_clock *learnt)
{
    struct dlf_access_history *owner =
        moment.clock ? dlf_access_history_of(&timeline->object) : NULL;
    struct dlf_clock *clock = NULL;

    if (!owner)
        return;

    struct dlf_deque *history = &owner->moments;

    trim(history, timeline->value, learnt);
    /* A sync object may have several signallers, and a value implies all the signals before it. */
    if (history->count)
        clock = dlf_clock_ref(moment_at(history, history->count - 1)->clock);

    const struct dlf_clock *before = clock;

    dlf_clock_join(&clock, moment.clock);
    moment.clock = clock;

    struct dlf_moment *added = clock == before ? NULL : dlf_deque_push(history, sizeof(moment));

    if (added)
        *added = moment;
    else
        dlf_clock_unref(clock);
}

struct dlf_moment
dlf_history_at(struct dlf_point point)
{
    const struct dlf_access_history *history =
        point.timeline ? point.timeline->object.history : NULL;
    size_t low = 0;
    size_t high = history ? history->moments.count : 0;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (moment_at(&history->moments, middle)->value <= point.value)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return (struct dlf_moment){0};
    return *moment_at(&history->moments, low - 1);
}

void
dlf_history_free(struct dlf_deque *history)
{
    while (history->count)
        drop_first(history);
    free(history->items);
}
