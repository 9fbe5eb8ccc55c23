/*
 * Runs one warp.
 *
 * A branch may split a path in two. The warp always runs the path that is furthest behind, which
 * is the one in the deepest call and then at the lowest instruction, and it joins paths that meet.
 * That brings the lanes together again after an `if` or a loop, without any analysis of the code.
 *
 * By that rule alone, lanes that spin on a lock would starve the lane that holds it. So a loop that
 * keeps polling memory is parked, until the warp's other paths and the other warps have had a turn.
 */
#include <assert.h>

#include "checks.h"

/* How many backward branches a warp takes between looks at whether it is spinning. */
#define TURNS 64

void
path_remove(struct warp *warp, struct path *path)
{
    const struct path *last = &warp->paths[--warp->path_count];

    if (path != last)
        *path = *last;
}

static bool
is_behind(const struct path *path, const struct path *other)
{
    if (path->frame == other->frame)
        return path->at < other->at;
    return path->frame->depth > other->frame->depth;
}

/*
 * Takes out the ready path that is furthest behind, joined with any at the same place. `*stop` is
 * where it would meet the next one, or NULL. Returns false if none is ready.
 */
static bool
path_take(struct warp *warp, struct path *taken, const struct instruction **stop)
{
    struct path *best = NULL;

    /* Most warps are never split. */
    if (warp->path_count == 1 && warp->paths[0].state == PATH_READY) {
        taken->frame = warp->paths[0].frame;
        taken->at = warp->paths[0].at;
        taken->lanes = warp->paths[0].lanes;
        warp->path_count = 0;
        *stop = NULL;
        return true;
    }
    for (uint32_t i = 0; i < warp->path_count; i++) {
        struct path *path = &warp->paths[i];

        if (path->state == PATH_READY && (!best || is_behind(path, best)))
            best = path;
    }
    if (!best)
        return false;
    taken->frame = best->frame;
    taken->at = best->at;
    taken->lanes = best->lanes;
    path_remove(warp, best);

    *stop = NULL;
    for (uint32_t i = warp->path_count; i-- > 0;) {
        struct path *path = &warp->paths[i];

        if (path->state != PATH_READY || path->frame != taken->frame)
            continue;
        if (path->at == taken->at) {
            taken->lanes |= path->lanes;
            path_remove(warp, path);
        } else if (!*stop || path->at < *stop) {
            *stop = path->at;
        }
    }
    return true;
}

/* Runs a row operation, and keeps what the lanes outside `lanes` have in its result's row. */
static void
run_row(const struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct frame *frame = warp->frame;
    const uint8_t *a = frame->rows + instruction->from[0];
    const uint8_t *b = frame->rows + instruction->from[1];
    const uint8_t *c = frame->rows + instruction->from[2];
    uint8_t *to = frame->rows + instruction->to[0];
    const row_fn *rows = warp->machine->kernel->module->handlers->rows;
    _Alignas(64) uint32_t values[2 * LANES];

    if (lanes == frame->lanes) {
        instruction->row(to, a, b, c);
        return;
    }
    instruction->row(values, a, b, c);
    if (instruction->kind == KIND_ROW_NARROW)
        rows[ROW_SELECT_32](to, values, to, &lanes);
    else if (instruction->kind == KIND_ROW_WIDE)
        rows[ROW_SELECT_64](to, values, to, &lanes);
    else
        predicate_write(frame, instruction->to[0], lanes, values[0]);
}

static void
run_scalar(const struct frame *frame, const struct instruction *instruction, uint32_t lanes)
{
    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        uint64_t operands[4];

        for (unsigned i = 0; i < 4; i++)
            operands[i] = operand_read(frame, instruction, i, lane);
        result_write(frame, instruction, lane, instruction->scalar(instruction, operands));
    }
}

/* Ends a path's run at an instruction that moves `lanes` elsewhere, or makes them wait. */
static bool
hand_over(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct frame *frame = warp->frame;
    enum path_state state = PATH_READY;

    switch (instruction->kind) {
    case KIND_BRANCH:
        if (warp->turns >= TURNS) {
            if (warp->polled)
                state = PATH_PARKED;
            warp->turns = 0;
            warp->polled = false;
        }
        path_add(warp, frame, frame->function->code->instructions + instruction->index, lanes,
                 state);
        return true;
    case KIND_CALL:
        return frame_call(warp, instruction, lanes);
    case KIND_RETURN:
        frame_return(warp, lanes);
        return true;
    case KIND_EXIT:
        frame_exit(warp, lanes);
        return true;
    case KIND_BARRIER:
        return barrier_arrive(warp, instruction, lanes);
    default:
        assert(instruction->kind == KIND_COLLECTIVE);
        return collective_wait(warp, instruction, lanes);
    }
}

/*
 * This is the interpreter's inner loop. It runs a path until it splits, waits or meets another. It
 * is compiled twice, so that a launch without checks pays nothing for them.
 */
static inline __attribute__((always_inline)) bool
path_run(struct warp *warp, const struct path *path, const struct instruction *stop,
         bool is_checked)
{
    struct frame *frame = path->frame;
    const struct instruction *start = frame->function->code->instructions;
    const struct instruction *at = path->at;
    uint8_t *rows = frame->rows;
    uint64_t steps = 0;

    for (; at != stop; steps++) {
        const struct instruction *now = at++;

        if (is_checked && frame->has_taint)
            taint_follow(warp, now, path->lanes);
        if (now->kind == KIND_ROW_ALL) {
            now->row(rows + now->to[0], rows + now->from[0], rows + now->from[1],
                     rows + now->from[2]);
            continue;
        }

        uint32_t lanes = path->lanes & (*narrow_row(frame, now->guard) ^ now->guard_flip);

        if (lanes == 0)
            continue;
        if (now->kind <= KIND_ROW_PREDICATE) {
            run_row(warp, now, lanes);
            continue;
        }
        if (now->kind == KIND_EFFECT) {
            if (is_checked && is_plain_access(now) && !check_access(warp, now, lanes))
                return false;
            if (!now->effect(warp, now, lanes))
                return false;
            continue;
        }
        if (now->kind == KIND_BRANCH) {
            const struct instruction *target = start + now->index;

            warp->turns += target < at;
            if (lanes == path->lanes && warp->turns < TURNS && (!stop || target <= stop)) {
                at = target;
                continue;
            }
        } else if (now->kind == KIND_SCALAR) {
            run_scalar(frame, now, lanes);
            continue;
        } else if (now->kind == KIND_COLLECTIVE && collective_try(warp, now, lanes)) {
            continue;
        }
        warp->machine->steps += steps + 1;
        if (lanes != path->lanes)
            path_add(warp, frame, at, path->lanes & ~lanes, PATH_READY);
        return hand_over(warp, now, lanes);
    }
    warp->machine->steps += steps;
    path_add(warp, frame, at, path->lanes, PATH_READY);
    return true;
}

static __attribute__((noinline)) bool
path_run_checked(struct warp *warp, const struct path *path, const struct instruction *stop)
{
    return path_run(warp, path, stop, true);
}

bool
warp_run(struct warp *warp, bool *ran)
{
    const struct machine *machine = warp->machine;
    const struct instruction *stop;
    struct path path;

    if (!warp->started && !warp_start(warp))
        return false;
    for (uint32_t i = 0; i < warp->path_count; i++) {
        if (warp->paths[i].state == PATH_PARKED)
            warp->paths[i].state = PATH_READY;
    }
    while (path_take(warp, &path, &stop)) {
        *ran = true;
        warp->frame = path.frame;
        if (machine->steps >= machine->next_check && !warp_check_progress(warp, &path))
            return false;
        if (machine->checks ? !path_run_checked(warp, &path, stop)
                            : !path_run(warp, &path, stop, false))
            return false;
    }
    return true;
}
