/* What waits for what: ordering work, the wants that let lazy tasks finish, and deadlock chains. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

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
    return push_link(queue, point, false);
}

DLS_EXPORT bool
dlf_push_signal(struct dlf_queue *queue, struct dlf_timeline *timeline)
{
    if (!push_link(queue, (struct dlf_point){timeline, timeline->promised + 1}, true))
        return false;
    timeline->promised++;
    return true;
}

/* ---- Wants. Each value is wanted once and each work's waits once, however long the queues. ----
 */

static struct dlf_list wanting;

static struct dlf_queue *
as_queue(struct dlf_timeline *timeline)
{
    return DLF_OWNER(timeline, struct dlf_queue, timeline);
}

static void
want_to_begin(struct dlf_queue *queue, uint64_t place)
{
    if (queue->must_begin < place)
        queue->must_begin = place;
    dlf_append(&wanting, &queue->wanting);
}

static void raise_want(struct dlf_point point);

/* A start-of-frame signal needs its task only to begin. */
static void
want_signal(struct dlf_work *work, size_t signal)
{
    raise_want(
        (struct dlf_point){&work->queue->timeline, work->place - (signal < work->start_count)});
    want_to_begin(work->queue, work->place);
}

static bool
want_promise(struct dlf_span *span, void *data)
{
    const struct dlf_promise *promise = DLF_OWNER(span, struct dlf_promise, span);

    (void)data;
    want_signal(promise->work, (size_t)(promise - promise->work->promises));
    return true;
}

bool
dlf_is_unwanted(struct dlf_point point)
{
    return !dlf_reached(point) && point.timeline->wanted < point.value;
}

static void
raise_want(struct dlf_point point)
{
    if (!dlf_is_unwanted(point))
        return;

    uint64_t before = point.timeline->wanted;

    point.timeline->wanted = point.value;
    /* The promise of a value is the span from the one before. */
    dlf_spans_visit(point.timeline->promises, before, point.value, want_promise, NULL);
    if (point.timeline->is_queue) {
        want_to_begin(as_queue(point.timeline), point.value);
        dlf_reconsider(as_queue(point.timeline));
    }
}

static void
spread_wants(void)
{
    while (wanting.first) {
        struct dlf_queue *queue = DLF_OWNER(wanting.first, struct dlf_queue, wanting);

        dlf_unlink(&queue->wanting);
        while (queue->unspread && queue->unspread->place <= queue->must_begin) {
            const struct dlf_work *work = queue->unspread;

            queue->unspread = work->next;
            for (size_t i = 0; i < work->wait_count; i++)
                raise_want(work->waits[i]);
        }
    }
}

DLS_EXPORT void
dlf_want(struct dlf_point point)
{
    if (!dlf_is_unwanted(point))
        return;
    raise_want(point);
    spread_wants();
    dlf_update();
}

void
dlf_want_everything(void)
{
    for (struct dlf_link *link = dlf_busy_queues()->first; link; link = link->next)
        raise_want(dlf_tail(DLF_OWNER(link, struct dlf_queue, busy)));
    spread_wants();
    dlf_update();
}

void
dlf_dependencies_pushed(struct dlf_work *work)
{
    struct dlf_queue *queue = work->queue;

    if (!queue->unspread)
        queue->unspread = work;
    if (work->signal_count)
        work->promises = calloc(work->signal_count, sizeof(*work->promises));
    for (size_t i = 0; i < work->signal_count; i++) {
        struct dlf_point point = work->signals[i];

        if (work->promises) {
            work->promises[i] =
                (struct dlf_promise){{.begin = point.value - 1, .end = point.value}, work};
            dlf_spans_add(&point.timeline->promises, &work->promises[i].span);
        }
        /* The program may be waiting already. With no promise, no later wait would find it. */
        if (point.value <= point.timeline->wanted || !work->promises)
            want_signal(work, i);
    }
    want_to_begin(queue, queue->timeline.wanted);
    spread_wants();
}

void
dlf_promise_kept(struct dlf_work *work, size_t signal)
{
    if (work->promises)
        dlf_spans_remove(&work->signals[signal].timeline->promises, &work->promises[signal].span);
}

void
dlf_dependencies_ended(struct dlf_work *work)
{
    if (work->queue->unspread == work)
        work->queue->unspread = work->next;
    free(work->promises);
}

/* ---- Why a point is not reached ---- */

const struct dlf_work *
dlf_work_using(const struct dlf_object *object)
{
    if (!object->uses)
        return NULL;
    for (struct dlf_link *link = dlf_busy_queues()->first; link; link = link->next) {
        const struct dlf_queue *queue = DLF_OWNER(link, struct dlf_queue, busy);

        for (const struct dlf_work *work = queue->head; work; work = work->next)
            if (work->type->uses && work->type->uses(work, object))
                return work;
    }
    return NULL;
}

/* The work that would bring `point` about, or else the first that helps. NULL if none does. */
static const struct dlf_work *
provider_of(struct dlf_point point)
{
    if (point.timeline->is_queue)
        return as_queue(point.timeline)->head;

    struct dlf_span *promise = dlf_spans_find(point.timeline->promises, point.value - 1, 0);

    if (!promise)
        promise = dlf_spans_first_from(point.timeline->promises, 0);
    if (!promise || promise->end > point.value)
        return NULL;
    return DLF_OWNER(promise, struct dlf_promise, span)->work;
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

/* The work at the end of the chain of waits that leads to `point`. NULL if the chain has none. */
static const struct dlf_work *
first_cause_of(struct dlf_point point)
{
    /* A chain with more links than there are busy queues goes round in a circle. */
    for (const struct dlf_link *link = dlf_busy_queues()->first; link; link = link->next) {
        const struct dlf_work *provider = provider_of(point);

        if (!provider)
            return NULL;

        const struct dlf_work *head = provider->queue->head;
        const struct dlf_point *wait = open_wait(head);

        if (!wait)
            return head;
        point = *wait;
    }
    return NULL;
}

bool
dlf_is_blocked(struct dlf_point point)
{
    const struct dlf_work *cause = first_cause_of(point);

    return !cause || dlf_obstacle_of(cause);
}

bool
dlf_is_being_computed(struct dlf_point point)
{
    const struct dlf_work *cause = dlf_reached(point) ? NULL : first_cause_of(point);

    if (cause && cause->state == DLF_BEGUN && cause->resource && cause->resource->holder)
        cause = cause->resource->holder;
    if (!cause || cause->state == DLF_QUEUED || cause->state == DLF_BEGUN)
        return false;
    /* The program's own code may be waiting for the very timeout. */
    return cause->state == DLF_PREPARING || !(cause->type->is_program || cause->calls_program);
}

static void
name_work(char text[DLS_MESSAGE_MAX], const char *link, const struct dlf_work *work)
{
    char name[64];

    dls_format(name, sizeof(name), "%s", work->type->noun);
    if (work->number)
        dls_append(name, sizeof(name), " %" PRIu64, work->number);
    dls_append(text, DLS_MESSAGE_MAX, ", which %s %s", link, name);
    if (dlf_site_is_known(work->site))
        dls_append(text, DLS_MESSAGE_MAX, " at %s", dlf_site_line(work->site));
    dlf_add_side(work->site, "%s was submitted by", name);
}

static void
name_timeline(char text[DLS_MESSAGE_MAX], const struct dlf_timeline *timeline)
{
    size_t length = strlen(text);

    dlf_write_timeline_name(text + length, DLS_MESSAGE_MAX - length, dlf_name_timeline(timeline));
}

/* Adds one link to the chain, and moves `*point` to the next. Returns false at its end. */
static bool
follow(char text[DLS_MESSAGE_MAX], struct dlf_point *point)
{
    const struct dlf_timeline *timeline = point->timeline;
    const struct dlf_work *work = provider_of(*point);

    if (timeline->object.kind == DLF_SYNC)
        dls_append(text, DLS_MESSAGE_MAX, "fence %" PRIu64 " of ", point->value);
    name_timeline(text, timeline);
    if (!work) {
        dls_append(text, DLS_MESSAGE_MAX,
                   ", which stands at %" PRIu64 " with nothing queued to signal it",
                   timeline->value);
        return false;
    }
    name_work(text, "needs", work);
    if (work != work->queue->head)
        name_work(text, "is queued behind", work = work->queue->head);

    const struct dlf_point *wait = open_wait(work);

    if (wait) {
        dls_append(text, DLS_MESSAGE_MAX, ", which waits for ");
        *point = *wait;
        return true;
    }

    const char *obstacle = dlf_obstacle_of(work);

    dls_append(text, DLS_MESSAGE_MAX, ", which %s",
               obstacle ? obstacle : "has no thread to run on");
    return false;
}

void
dlf_report_deadlock(struct dlf_point point)
{
    const struct dlf_timeline *seen[8];
    char text[DLS_MESSAGE_MAX];
    size_t count = 0;
    bool circular = false;
    struct dlf_site *site = dlf_site_here();
    char caller[DLS_REASON_MAX] = "";

    if (dlf_site_is_known(site))
        dls_format(caller, sizeof(caller), " (called at %s)", dlf_site_line(site));
    dls_format(text, sizeof(text), "%s waits for ", dlf_thread()->call);
    dlf_add_side(site, "the wait was made by");
    while (!circular && count < DLS_COUNT(seen)) {
        for (size_t i = 0; i < count; i++)
            circular |= seen[i] == point.timeline;
        seen[count++] = point.timeline;
        if (circular || count == DLS_COUNT(seen)) {
            name_timeline(text, point.timeline);
            dls_append(text, sizeof(text), circular ? " in turn" : ", and so on");
        } else if (!follow(text, &point)) {
            break;
        }
    }
    dlf_say(MSG_DEADLOCK,
            "%s; nothing has moved for %" PRIu64
            " ms, so signal or release that, or raise patience= in DLASHIM_FAKE%s",
            text, dlf_state()->options.patience / 1000000, caller);
}
