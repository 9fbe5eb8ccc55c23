/* What barriers and warp operations add to the order of a checked launch. */
#include "checks.h"

/* What one of several threads has acquired, all now have. */
static uint32_t
highest_floor(const struct checks *checks, uint32_t warp, uint32_t lanes, uint32_t highest)
{
    while (lanes) {
        uint32_t floor = checks->launch_floors[warp * LANES + lanes_take(&lanes)];

        if (floor > highest)
            highest = floor;
    }
    return highest;
}

static void
set_floors(uint32_t *floors, uint32_t warp, uint32_t lanes, uint32_t floor)
{
    floors += (size_t)warp * LANES;
    for (unsigned lane = 0; lane < LANES; lane++)
        floors[lane] = lanes >> lane & 1 ? floor : floors[lane];
}

/* Only __syncwarp promises this, but programs that work lean on shuffles and votes for it too. */
void
order_warp(struct warp *warp, uint32_t lanes)
{
    struct checks *checks = warp->machine->checks;

    set_floors(checks->warp_floors, warp->number, lanes, time_advance(checks));
    if (checks->has_acquired)
        set_floors(checks->launch_floors, warp->number, lanes,
                   highest_floor(checks, warp->number, lanes, 0));
}

/* A compiler may copy a barrier into both arms of a branch, so lines count where there are any. */
static bool
is_same_barrier(const struct path *one, const struct path *other)
{
    if (one->at == other->at && !one->frame->caller)
        return true;

    const struct instruction *first = own_instruction(one->frame, one->at);
    const struct instruction *second = own_instruction(other->frame, other->at);

    return first == second ||
           (first->file && first->file == second->file && first->line == second->line);
}

/* For a barrier of the whole block. */
static void
check_evenness(struct machine *machine, unsigned number)
{
    const uint32_t *shape = machine->launch->block;
    const struct path *first = NULL;
    struct warp *first_warp = NULL;
    uint32_t threads = 0;

    for (uint32_t warps = machine->barriers[number].warps; warps;) {
        struct warp *warp = &machine->warps[lanes_take(&warps)];

        threads += warp->lanes == ALL_LANES ? LANES : (uint32_t)__builtin_popcount(warp->lanes);
        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            if (path->state != PATH_AT_BARRIER || path->barrier != number)
                continue;
            if (!first) {
                first = path;
                first_warp = warp;
            } else if (!is_same_barrier(first, path)) {
                report_barrier(first_warp, first, path);
            }
        }
    }
    if (first && threads < shape[0] * shape[1] * shape[2])
        report_barrier(first_warp, first, NULL);
}

void
order_barrier(struct machine *machine, unsigned number)
{
    struct checks *checks = machine->checks;
    const struct barrier *barrier = &machine->barriers[number];
    uint32_t time = time_advance(checks);
    uint32_t highest = 0;

    if (barrier->expected == 0)
        check_evenness(machine, number);
    for (uint32_t warps = barrier->warps; warps;)
        checks->block_floors[lanes_take(&warps)] = time;
    if (!checks->has_acquired)
        return;
    /* A thread may have acquired something and left before the barrier. */
    for (uint32_t warp = 0; warp < machine->warp_count; warp++)
        highest = highest_floor(checks, warp, ALL_LANES, highest);
    for (uint32_t warps = barrier->warps; warps;)
        set_floors(checks->launch_floors, lanes_take(&warps), ALL_LANES, highest);
}
