/*
 * The queues in the trace. Each has a track, on which each piece of work is a slice. A wait is an
 * arrow, from the slice that reached its point to the one that waited.
 */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

#include "report/trace.h"

/* Tracks are numbered above any thread and any engine, in a range for each kind of queue. */
#define STREAM_TRACKS 1100000000U
#define HANDLE_TRACKS 1400000000U
#define OTHER_TRACKS 1700000000U

/* A wait for a value older than this many gets no arrow. */
#define RECENT_VALUES 32

/* A place in the trace. */
struct dlf_spot {
    uint64_t track, time;
};

struct dlf_timeline_name
dlf_name_timeline(const struct dlf_timeline *timeline)
{
    return (struct dlf_timeline_name){timeline->noun, timeline->object.kind,
                                      timeline->object.number};
}

void
dlf_write_timeline_name(char *text, size_t size, struct dlf_timeline_name name)
{
    if (name.kind == DLF_PRIVATE || strncmp(name.noun, "the ", 4) == 0)
        dls_format(text, size, "%s", name.noun);
    else
        dls_format(text, size, "%s %" PRIu64, name.noun, name.number);
}

static uint64_t
track_for(struct dlf_timeline_name name)
{
    if (name.kind == DLF_STREAM)
        return STREAM_TRACKS + name.number;
    return (name.kind == DLF_DEVICE ? HANDLE_TRACKS : OTHER_TRACKS) + name.number;
}

static uint64_t
track_of(struct dlf_queue *queue)
{
    struct dlf_timeline_name name = dlf_name_timeline(&queue->timeline);
    char text[64];

    if (queue->has_track)
        return track_for(name);
    queue->has_track = true;
    dlf_write_timeline_name(text, sizeof(text), name);

    struct dls_json event = dls_trace_begin('M', track_for(name), 0, "thread_name");

    dls_json_open(&event, "args", '{');
    dls_json_string(&event, "name", text);
    dls_json_close(&event, '}');
    dlf_trace(&event);
    return track_for(name);
}

static void
add_slice(struct dlf_spot start, const char *category, const char *name)
{
    struct dls_json event = dls_trace_begin('X', start.track, start.time, name);

    dls_json_thousandths(&event, "dur", dls_now() - start.time + 1);
    dls_json_string(&event, "cat", category);
    dlf_trace(&event);
}

/* Each end of an arrow belongs to the slice that it lies in. */
static void
add_arrow(struct dlf_point point, struct dlf_spot to)
{
    static uint64_t arrows;
    const struct dlf_timeline *timeline = point.timeline;

    if (!timeline || !timeline->object.spots || !point.value ||
        timeline->value - point.value >= RECENT_VALUES)
        return;

    struct dlf_spot from = timeline->object.spots[point.value % RECENT_VALUES];

    if (!from.track || from.track == to.track)
        return;

    struct dls_json ends[] = {dls_trace_begin('s', from.track, from.time, "wait"),
                              dls_trace_begin('f', to.track, to.time, "wait")};

    arrows++;
    for (size_t i = 0; i < DLS_COUNT(ends); i++) {
        dls_json_string(&ends[i], "cat", "order");
        dls_json_unsigned(&ends[i], "id", arrows);
        dls_json_string(&ends[i], "bp", "e");
        dlf_trace(&ends[i]);
    }
}

static void
note_advance(struct dlf_timeline *timeline, const struct dlf_work *by)
{
    if (!dlf_is_tracing())
        return;

    struct dlf_spot spot = {dls_thread_id(), dls_now()};

    if (!by)
        add_slice(spot, "signal", dlf_thread()->call);
    else
        spot.track = track_of(by->queue);
    /* The slice of work that has ended is written already, and this must lie within it. */
    if (by && by->until)
        spot.time = by->until;
    if (!timeline->object.spots)
        timeline->object.spots = calloc(RECENT_VALUES, sizeof(spot));
    if (timeline->object.spots)
        timeline->object.spots[timeline->value % RECENT_VALUES] = spot;
}

static void
draw_waits(struct dlf_work *work)
{
    for (size_t i = 0; work->since && i < work->wait_count; i++)
        add_arrow(work->waits[i], (struct dlf_spot){track_of(work->queue), dls_now()});
}

static void
draw_work(struct dlf_work *work)
{
    char name[64];

    if (!work->since)
        return;
    work->until = dls_now();
    dls_format(name, sizeof(name), "%s", work->type->noun);
    if (work->number)
        dls_append(name, sizeof(name), " %" PRIu64, work->number);
    add_slice((struct dlf_spot){track_of(work->queue), work->since}, "work", name);
}

static void
draw_threads_wait(struct dlf_point point, uint64_t since)
{
    if (!since || dlf_thread()->observing)
        return;
    add_arrow(point, (struct dlf_spot){dls_thread_id(), dls_now()});
    add_slice((struct dlf_spot){dls_thread_id(), since}, "wait", dlf_thread()->call);
}

void
dlf_trace_race(struct dlf_timeline_name queue, const char *other_line)
{
    if (!dlf_is_tracing())
        return;

    struct dls_json event = dls_trace_begin('i', track_for(queue), dls_now(), "race");

    dls_json_string(&event, "cat", "race");
    dls_json_string(&event, "s", "t");
    dls_json_open(&event, "args", '{');
    dls_json_string(&event, "with", other_line);
    dls_json_close(&event, '}');
    dlf_trace(&event);
}

static void
forget_spots(struct dlf_object *object)
{
    free(object->spots);
}

static __attribute__((constructor)) void
observe(void)
{
    static struct dlf_observer timeline = {
        .begins = draw_waits,
        .ends = draw_work,
        .advanced = note_advance,
        .waited = draw_threads_wait,
        .is_destroyed = forget_spots,
    };

    dlf_observe(&timeline);
}
