/* What waits for what: ordering work, the wants that let lazy tasks finish, and deadlock chains. */
#include "internal.h"

#include <stdlib.h>

struct link {
    struct dlf_work work;
    struct dlf_point point;
};

static bool
push_link(struct dlf_queue *queue, struct dlf_point point, bool signals)
{
    static const struct dlf_work_type wait = {.noun = "a wait"}, signal = {.noun = "a signal"};
    struct link *link = calloc(1, sizeof(*link));

    if (!link)
        return false;
    link->point = (struct dlf_point){dlf_ref(point.timeline), point.value};
    link->work =
        signals ? (struct dlf_work){.type = &signal, .signals = &link->point, .signal_count = 1}
                : (struct dlf_work){.type = &wait, .waits = &link->point, .wait_count = 1};
    dlf_push(queue, &link->work);
    return true;
}

DLS_EXPORT bool
dlf_push_wait(struct dlf_queue *queue, struct dlf_point point)
{
    return dlf_reached(point) || push_link(queue, point, false);
}

DLS_EXPORT bool
dlf_push_signal(struct dlf_queue *queue, struct dlf_timeline *timeline)
{
    if (!push_link(queue, (struct dlf_point){timeline, timeline->promised + 1}, true))
        return false;
    timeline->promised++;
    return true;
}

static bool
raise_want(struct dlf_point point)
{
    if (dlf_reached(point) || point.timeline->wanted >= point.value)
        return false;
    point.timeline->wanted = point.value;
    return true;
}

static bool
spread_within(struct dlf_queue *queue)
{
    uint64_t must_begin = 0;
    bool changed = false;

    for (const struct dlf_work *work = queue->head; work; work = work->next) {
        for (size_t i = work->state == DLF_QUEUED ? 0 : work->start_count; i < work->signal_count;
             i++) {
            if (work->signals[i].value > work->signals[i].timeline->wanted)
                continue;
            /* A start-of-frame signal needs its task only to begin. */
            must_begin = work->place;
            changed |= raise_want(
                (struct dlf_point){&queue->timeline, work->place - (i < work->start_count)});
        }
    }
    if (must_begin < queue->timeline.wanted)
        must_begin = queue->timeline.wanted;
    for (const struct dlf_work *work = queue->head; work && work->place <= must_begin;
         work = work->next)
        for (size_t i = 0; i < work->wait_count; i++)
            changed |= raise_want(work->waits[i]);
    return changed;
}

void
dlf_spread_wants(void)
{
    for (bool changed = dlf_state()->options.lazy; changed;) {
        changed = false;
        for (struct dlf_queue *queue = dlf_busy_queues(); queue; queue = queue->next_busy)
            changed |= spread_within(queue);
    }
}

DLS_EXPORT void
dlf_want(struct dlf_point point)
{
    if (raise_want(point) && dlf_state()->options.lazy) {
        dlf_spread_wants();
        dlf_update();
    }
}

DLS_EXPORT uint64_t
dlf_task_using(const void *object)
{
    if (!((const struct dlf_object *)object)->uses)
        return 0;
    for (const struct dlf_queue *queue = dlf_busy_queues(); queue; queue = queue->next_busy)
        for (const struct dlf_work *work = queue->head; work; work = work->next)
            if (work->type->uses && work->type->uses(work, object))
                return work->number;
    return 0;
}

/* The work that would bring `point` about, or else the last that helps. NULL if none does. */
static const struct dlf_work *
provider_of(struct dlf_point point)
{
    const struct dlf_work *found = NULL;

    for (const struct dlf_queue *queue = dlf_busy_queues(); queue; queue = queue->next_busy) {
        if (&queue->timeline == point.timeline)
            return queue->head;
        for (const struct dlf_work *work = queue->head; work; work = work->next)
            for (size_t i = work->state == DLF_QUEUED ? 0 : work->start_count;
                 i < work->signal_count; i++)
                if (work->signals[i].timeline == point.timeline &&
                    work->signals[i].value <= point.value)
                    found = work;
    }
    return found;
}

/* The first of the work's waits that is not over, or NULL. */
static const struct dlf_point *
open_wait(const struct dlf_work *work)
{
    for (size_t i = 0; i < work->wait_count; i++)
        if (!dlf_reached(work->waits[i]))
            return &work->waits[i];
    return NULL;
}

bool
dlf_is_blocked(struct dlf_point point)
{
    /* A chain with more links than there are busy queues goes round in a circle. */
    for (const struct dlf_queue *queue = dlf_busy_queues(); queue; queue = queue->next_busy) {
        const struct dlf_work *provider = provider_of(point);

        if (!provider)
            return true;

        const struct dlf_work *head = provider->queue->head;
        const struct dlf_point *wait = open_wait(head);

        if (!wait)
            return head->state == DLF_BEGUN && head->obstacle;
        point = *wait;
    }
    return true;
}

static void
name_work(char text[DLS_REASON_MAX], const char *link, const struct dlf_work *work)
{
    dls_append(text, DLS_REASON_MAX, ", which %s %s", link, work->type->noun);
    if (work->number)
        dls_append(text, DLS_REASON_MAX, " %" PRIu64, work->number);
}

/* Adds one link to the chain, and moves `*point` to the next. Returns false at its end. */
static bool
follow(char text[DLS_REASON_MAX], struct dlf_point *point)
{
    const struct dlf_timeline *timeline = point->timeline;
    const struct dlf_work *work = provider_of(*point);

    if (timeline->object.kind == DLF_SYNC)
        dls_append(text, DLS_REASON_MAX, "fence %" PRIu64 " of ", point->value);
    dls_append(text, DLS_REASON_MAX, "%s", timeline->noun);
    if (timeline->object.kind != DLF_PRIVATE)
        dls_append(text, DLS_REASON_MAX, " %" PRIu64, timeline->object.number);
    if (!work) {
        dls_append(text, DLS_REASON_MAX,
                   ", which stands at %" PRIu64 " with nothing queued to signal it",
                   timeline->value);
        return false;
    }
    name_work(text, "needs", work);
    if (work != work->queue->head)
        name_work(text, "is queued behind", work = work->queue->head);

    const struct dlf_point *wait = open_wait(work);

    if (wait) {
        dls_append(text, DLS_REASON_MAX, ", which waits for ");
        *point = *wait;
        return true;
    }
    dls_append(text, DLS_REASON_MAX, ", which %s",
               work->obstacle ? work->obstacle : "has no thread to run on");
    return false;
}

void
dlf_report_deadlock(struct dlf_point point)
{
    const struct dlf_timeline *seen[8];
    char text[DLS_REASON_MAX] = "";
    size_t count = 0;
    bool circular = false;

    while (!circular && count < DLS_COUNT(seen)) {
        for (size_t i = 0; i < count; i++)
            circular |= seen[i] == point.timeline;
        seen[count++] = point.timeline;
        if (circular || count == DLS_COUNT(seen))
            dls_append(text, sizeof(text), "%s %" PRIu64 "%s", point.timeline->noun,
                       point.timeline->object.number, circular ? " in turn" : ", and so on");
        else if (!follow(text, &point))
            break;
    }
    dlf_say(MSG_DEADLOCK,
            "%s waits for %s; nothing has moved for %" PRIu64
            " ms, so signal or release that, or raise patience= in DLASHIM_FAKE",
            dlf_thread()->call, text, dlf_state()->options.patience / 1000000);
}
