/*
 * The order that CUDA implies between streams, and the host's waits.
 *
 * Work on the legacy stream follows all earlier work on blocking streams, and theirs follows its.
 * A wait for a context covers all its streams. To keep either from costing a step for every stream
 * that exists, a context lists just the streams that matter. A stream is "unawaited" from its
 * latest work until the host has waited for that. A blocking stream is also "unjoined" until then,
 * or until the legacy stream has been made to wait for it.
 *
 * A stream that is destroyed while it is listed leaves an heir in its place: a stream of the
 * driver's own that waits for it, and for every other such stream. So the lists stay short.
 *
 * Every edge goes to the scheduler, even if its point has been reached, since races are judged by
 * order and not by timing.
 */
#include "driver.h"

#include <stdlib.h>

static int
follow(struct stream *stream, struct stream *earlier)
{
    if (dlf_order_after(&stream->queue, dlf_tail(&earlier->queue)))
        return 0;
    return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
}

static void
note_use(struct stream *stream)
{
    struct context *context = stream->context;

    stream->uses++;
    list_add(&context->unawaited, &stream->in_unawaited, stream);
    if (stream->blocking && stream != context->legacy)
        list_add(&context->unjoined, &stream->in_unjoined, stream);
}

static int
order_legacy(struct context *context)
{
    int status = check_no_blocking_capture(context);

    while (!status && list_next(&context->unjoined)) {
        struct stream *other = list_next(&context->unjoined);

        status = follow(context->legacy, other);
        if (!status)
            list_remove(&other->in_unjoined);
    }
    if (!status)
        context->legacy_uses++;
    return status;
}

static int
order_blocking(struct stream *stream)
{
    struct context *context = stream->context;
    int status = 0;

    if (stream->legacy_uses != context->legacy_uses)
        status = follow(stream, context->legacy);
    if (!status)
        stream->legacy_uses = context->legacy_uses;
    return status;
}

int
stream_order(struct stream *stream)
{
    int status = 0;

    if (stream == stream->context->legacy)
        status = order_legacy(stream->context);
    else if (stream->blocking)
        status = order_blocking(stream);
    if (!status)
        note_use(stream);
    return status;
}

static void
unlist(struct stream *stream)
{
    list_remove(&stream->in_unawaited);
    list_remove(&stream->in_unjoined);
}

void
stream_leave_order(struct stream *stream)
{
    struct context *context = stream->context;
    struct stream **heir = &context->heirs[stream->blocking];
    bool needs_heir = context->active && stream->in_unawaited.next;

    unlist(stream);
    if (!needs_heir)
        return;
    if (!*heir)
        *heir = stream_new(context, stream->blocking, "a destroyed stream");
    if (!*heir)
        dlf_no_memory(0);
    else if (follow(*heir, stream) == 0)
        note_use(*heir);
}

/* Returns 0 once the point has been reached. */
static int
reach(struct dlf_point point, enum wait_kind kind)
{
    switch (kind) {
    case WAIT_POLL:
        return dlf_wait(point, 0) == DLF_REACHED ? 0 : CUDA_ERROR_NOT_READY;
    case WAIT_BLOCK:
        return dlf_wait(point, -1) == DLF_REACHED ? 0 : CUDA_ERROR_TIMEOUT;
    case WAIT_UNLESS_BLOCKED:
        return dlf_wait_unless_blocked(point) ? 0 : CUDA_ERROR_NOT_READY;
    }
    return CUDA_ERROR_UNKNOWN;
}

/*
 * A query may give the context's sticky error though its work has not ended. The host then learns
 * only of the part that has.
 */
static int
fail_query(const struct context *context, struct dlf_point point)
{
    if (!dlf_reached(point))
        point.value = point.timeline->value;
    dlf_learn(point);
    return context_error(context);
}

/* What follows any wait that was not in vain. */
static int
conclude_wait(const struct context *context)
{
    flush_kernel_output();
    return context_error(context);
}

int
host_wait(struct context *context, struct dlf_point point, enum wait_kind kind)
{
    struct dlf_undo hold;

    dlf_hold(&hold, context);

    int status = reach(point, kind);

    if (!status || kind == WAIT_UNLESS_BLOCKED)
        status = conclude_wait(context);
    else if (kind == WAIT_POLL && context_error(context))
        status = fail_query(context, point);
    dlf_undo_now(&hold);
    return status;
}

/* A stream's work as it stood at the start of a wait, during which other threads may add more. */
struct goal {
    struct stream *stream; /* held */
    struct dlf_point point;
    uint64_t uses;
};

static struct goal
goal_of(struct stream *stream)
{
    return (struct goal){dlf_ref(stream), dlf_tail(&stream->queue), stream->uses};
}

struct goals {
    const struct goal *list;
    size_t count;
};

static void
drop_goals(void *data)
{
    const struct goals *goals = data;

    for (size_t i = 0; i < goals->count; i++)
        dlf_unref(goals->list[i].stream);
}

/* Waits for each of the goals, and lets go of their streams. */
static int
reach_goals(struct context *context, const struct goal *goals, size_t count, enum wait_kind kind)
{
    struct goals held = {goals, count};
    struct dlf_undo hold_context, hold_streams;
    int status = 0;

    dlf_hold(&hold_context, context);
    dlf_undo_begin(&hold_streams, drop_goals, &held);
    /* A poll that is going to fail must not first teach the host of the work that has ended. */
    for (size_t i = 0; kind == WAIT_POLL && i < count && !status; i++)
        if (!dlf_reached(goals[i].point))
            status = reach(goals[i].point, kind);
    for (size_t i = 0; i < count && status && context_error(context); i++)
        status = fail_query(context, goals[i].point);
    for (size_t i = 0; i < count && !status; i++) {
        status = reach(goals[i].point, kind);
        /* What the shim learns for its checks, the program has yet to wait for. */
        if (!status && goals[i].stream->uses == goals[i].uses && !dlf_thread()->internal)
            unlist(goals[i].stream);
        if (kind == WAIT_UNLESS_BLOCKED)
            status = 0;
    }
    dlf_undo_now(&hold_streams);
    if (!status)
        status = conclude_wait(context);
    dlf_undo_now(&hold_context);
    return status;
}

/* Waits for the streams in a list, and for `last` unless that is NULL. */
static int
reach_list(struct context *context, const struct list *head, struct stream *last,
           enum wait_kind kind)
{
    size_t count = 0;

    for (const struct list *link = head; list_next(link); link = link->next)
        count++;

    struct goal *goals = malloc((count + 1) * sizeof(*goals));

    if (!goals)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    count = 0;
    for (const struct list *link = head; list_next(link); link = link->next)
        goals[count++] = goal_of(list_next(link));
    if (last)
        goals[count++] = goal_of(last);

    struct dlf_undo undo;

    dlf_undo_begin(&undo, free, goals);

    int status = reach_goals(context, goals, count, kind);

    dlf_undo_now(&undo);
    return status;
}

int
host_wait_for_stream(struct stream *stream, enum wait_kind kind)
{
    struct context *context = stream->context;

    /* The legacy stream stands for the blocking ones too. */
    if (stream == context->legacy && list_next(&context->unjoined))
        return reach_list(context, &context->unjoined, stream, kind);

    struct goal goal = goal_of(stream);

    return reach_goals(context, &goal, 1, kind);
}

int
host_wait_for_context(struct context *context, enum wait_kind kind)
{
    return reach_list(context, &context->unawaited, NULL, kind);
}
