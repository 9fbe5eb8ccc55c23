/*
 * A block's barriers, such as __syncthreads().
 *
 * As on a GPU, a barrier counts warps. A warp has arrived once all of its lanes have, except those
 * that have exited; they may arrive at different instructions.
 */
#include <inttypes.h>

#include "checks.h"

static void
give_result(const struct barrier *barrier, const struct path *path)
{
    const struct instruction *instruction = path->at;

    if (instruction->variant == BARRIER_COUNT_TRUE) {
        for (uint32_t lanes = path->lanes; lanes;)
            result_write(path->frame, instruction, lanes_take(&lanes), barrier->trues);
    } else if (instruction->variant == BARRIER_ALL) {
        predicate_write(path->frame, instruction->to[0], path->lanes,
                        barrier->falses == 0 ? ALL_LANES : 0);
    } else if (instruction->variant == BARRIER_ANY) {
        predicate_write(path->frame, instruction->to[0], path->lanes,
                        barrier->trues > 0 ? ALL_LANES : 0);
    }
}

static void
release(struct machine *machine, unsigned number)
{
    struct barrier *barrier = &machine->barriers[number];

    if (machine->checks && barrier->warps)
        order_barrier(machine, number);
    while (barrier->warps) {
        struct warp *warp = &machine->warps[lanes_take(&barrier->warps)];

        for (uint32_t i = 0; i < warp->path_count; i++) {
            struct path *path = &warp->paths[i];

            if (path->state != PATH_AT_BARRIER || path->barrier != number)
                continue;
            if (path->at->variant != BARRIER_SYNC)
                give_result(barrier, path);
            path->at++;
            path->state = PATH_READY;
        }
        barrier->lanes[warp->number] = 0;
    }
    barrier->trues = 0;
    barrier->falses = 0;
}

/* Counts the warp if it has wholly arrived, and opens the barrier if that was the last. */
static inline void
update(struct warp *warp, unsigned number)
{
    struct machine *machine = warp->machine;
    struct barrier *barrier = &machine->barriers[number];
    uint32_t arrived = barrier->lanes[warp->number];
    bool is_complete;

    if (arrived != 0 && (warp->lanes & ~arrived) == 0)
        barrier->warps |= UINT32_C(1) << warp->number;
    if (barrier->expected == 0)
        is_complete = (machine->live_warps & ~barrier->warps) == 0;
    else
        is_complete = (uint32_t)__builtin_popcount(barrier->warps) >= barrier->expected;
    if (is_complete)
        release(machine, number);
}

bool
barrier_arrive(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct frame *frame = warp->frame;
    unsigned first = lanes_first(lanes);
    uint32_t number = narrow_row(frame, instruction->from[0])[first];
    uint32_t threads = narrow_row(frame, instruction->from[1])[first];

    if (number >= BARRIER_COUNT || threads % LANES != 0)
        return warp_fault(warp, instruction, first, KERNELS_TRAP,
                          "there can be no barrier %" PRIu32 " for %" PRIu32 " threads", number,
                          threads);

    struct barrier *barrier = &warp->machine->barriers[number];

    warp->machine->busy_barriers |= UINT32_C(1) << number;
    barrier->lanes[warp->number] |= lanes;
    barrier->expected = threads / LANES;
    if (instruction->variant >= BARRIER_COUNT_TRUE) {
        uint32_t predicate = *narrow_row(frame, instruction->from[2]);

        barrier->trues += (uint32_t)__builtin_popcount(lanes & predicate);
        barrier->falses += (uint32_t)__builtin_popcount(lanes & ~predicate);
    }
    if (instruction->variant == BARRIER_ARRIVE)
        path_add(warp, frame, instruction + 1, lanes, PATH_READY);
    else
        path_add(warp, frame, instruction, lanes, PATH_AT_BARRIER)->barrier = (uint8_t)number;
    update(warp, number);
    return true;
}

void
barriers_note_exit(struct warp *warp)
{
    for (uint32_t busy = warp->machine->busy_barriers; busy;)
        update(warp, lanes_take(&busy));
}
