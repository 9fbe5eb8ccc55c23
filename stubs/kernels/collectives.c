/*
 * Operations that the lanes of a warp do together: shuffles, votes, matches and reductions.
 *
 * Each lane names the members that it must wait for. Usually they all run the instruction at once.
 * But they may arrive at different times, at different instructions and in different calls, so an
 * operation has two steps: every lane offers its value, and then every lane takes its result.
 */
#include <inttypes.h>

#include "checks.h"

struct offers {
    uint32_t lanes;
    uint32_t votes;
    uint32_t low[LANES];
    uint32_t high[LANES];
};

static bool
is_shuffle(unsigned variant)
{
    return variant >= COLLECTIVE_SHUFFLE_UP && variant <= COLLECTIVE_SHUFFLE_INDEX;
}

static bool
is_vote(unsigned variant)
{
    return variant >= COLLECTIVE_VOTE_ALL && variant <= COLLECTIVE_VOTE_BALLOT;
}

static const uint32_t *
members_of(const struct path *path)
{
    return narrow_row(path->frame, path->at->from[MEMBERS_OPERAND]);
}

static void
offer(struct offers *offers, const struct path *path, uint32_t lanes)
{
    const uint32_t *row = narrow_row(path->frame, path->at->from[0]);

    offers->lanes |= lanes;
    if (is_vote(path->at->variant)) {
        offers->votes |= *row & lanes;
    } else if (is_shuffle(path->at->variant) && lanes == ALL_LANES) {
        memcpy(offers->low, row, sizeof(offers->low));
    } else if (path->at->variant != COLLECTIVE_SYNC) {
        while (lanes) {
            unsigned lane = lanes_take(&lanes);
            uint64_t value = operand_read(path->frame, path->at, 0, lane);

            offers->low[lane] = (uint32_t)value;
            offers->high[lane] = (uint32_t)(value >> 32);
        }
    }
}

/* Gives the lane that each lane reads, or -1 if that is out of range. No case takes a branch. */
static void
find_sources(const struct path *path, int *restrict sources)
{
    const uint32_t *choices = narrow_row(path->frame, path->at->from[1]);
    const uint32_t *limits = narrow_row(path->frame, path->at->from[2]);
    int if_up = -(path->at->variant == COLLECTIVE_SHUFFLE_UP);
    int if_down = -(path->at->variant == COLLECTIVE_SHUFFLE_DOWN);
    int if_xor = -(path->at->variant == COLLECTIVE_SHUFFLE_XOR);
    int if_index = -(path->at->variant == COLLECTIVE_SHUFFLE_INDEX);

    for (int lane = 0; lane < LANES; lane++) {
        int choice = (int)(choices[lane] & 31);
        int segment_bits = (int)(limits[lane] >> 8 & 31);
        int bound = (lane & segment_bits) | ((int)(limits[lane] & 31) & ~segment_bits);
        int indexed = (lane & segment_bits) | (choice & ~segment_bits);
        int source = (if_up & (lane - choice)) | (if_down & (lane + choice)) |
                     (if_xor & (lane ^ choice)) | (if_index & indexed);
        int if_outside = (if_up & -(source < bound)) | (~if_up & -(source > bound));

        sources[lane] = source | if_outside;
    }
}

/* Whether a row has this value in every lane. */
static bool
is_everywhere(const uint32_t *row, uint32_t value)
{
    uint32_t differences = 0;

    for (unsigned lane = 0; lane < LANES; lane++)
        differences |= row[lane] ^ value;
    return differences == 0;
}

/* Most shuffles are a reduction's, in which a whole warp moves down by one distance. */
static bool
try_shift_down(const struct path *path, uint32_t lanes)
{
    const struct instruction *instruction = path->at;
    const uint32_t *distances = narrow_row(path->frame, instruction->from[1]);
    const uint32_t *limits = narrow_row(path->frame, instruction->from[2]);

    if (instruction->variant != COLLECTIVE_SHUFFLE_DOWN || lanes != ALL_LANES ||
        !is_everywhere(distances, distances[0]) || !is_everywhere(limits, LANES - 1))
        return false;

    const uint32_t *values = narrow_row(path->frame, instruction->from[0]);
    unsigned distance = distances[0] % LANES;
    uint32_t moved[2 * LANES];

    /* The lanes at the top keep their own values. */
    memcpy(moved, values, NARROW_ROW);
    memcpy(moved + LANES, values + LANES - distance, distance * sizeof(*values));
    memcpy(narrow_row(path->frame, instruction->to[0]), moved + distance, NARROW_ROW);
    if (instruction->to[1])
        predicate_write(path->frame, instruction->to[1], lanes, ALL_LANES >> distance);
    return true;
}

/* Returns the lanes whose source was in range. The others get their own value. */
static uint32_t
shuffle(const struct offers *offers, const struct path *path, uint32_t lanes)
{
    uint32_t *results = narrow_row(path->frame, path->at->to[0]);
    uint32_t in_range = lanes;
    int sources[LANES];

    find_sources(path, sources);
    while (lanes) {
        unsigned lane = lanes_take(&lanes);

        if (sources[lane] >= 0) {
            /* PTX does not say what comes from a lane that takes no part. */
            bool takes_part = offers->lanes >> sources[lane] & 1;

            results[lane] = takes_part ? offers->low[sources[lane]] : POISON_WORD;
        } else {
            results[lane] = offers->low[lane];
            in_range &= ~(UINT32_C(1) << lane);
        }
    }
    return in_range;
}

static uint32_t
lanes_alike(const struct offers *offers, uint32_t members, unsigned lane)
{
    uint32_t alike = 0;

    while (members) {
        unsigned other = lanes_take(&members);

        if (offers->low[other] == offers->low[lane] && offers->high[other] == offers->high[lane])
            alike |= UINT32_C(1) << other;
    }
    return alike;
}

static uint32_t
reduce(const struct offers *offers, const struct instruction *instruction, uint32_t members)
{
    enum atomic operation = instruction->variant - COLLECTIVE_REDUCE;
    uint64_t total = offers->low[lanes_take(&members)];

    while (members)
        total =
            atomic_apply(operation, instruction->type, total, offers->low[lanes_take(&members)], 0);
    return (uint32_t)total;
}

/* Returns the predicate that one lane gets from anything but a shuffle, and sets its value. */
static bool
combine(const struct offers *offers, const struct instruction *instruction, uint32_t members,
        unsigned lane, uint32_t *value)
{
    uint32_t votes = offers->votes & members;

    *value = votes;
    switch (instruction->variant) {
    case COLLECTIVE_VOTE_ALL:
        return votes == members;
    case COLLECTIVE_VOTE_ANY:
    case COLLECTIVE_VOTE_BALLOT:
        return votes != 0;
    case COLLECTIVE_VOTE_UNIFORM:
        return votes == 0 || votes == members;
    case COLLECTIVE_MATCH_ANY:
        *value = lanes_alike(offers, members, lane);
        return false;
    case COLLECTIVE_MATCH_ALL:
        *value = lanes_alike(offers, members, lane) == members ? members : 0;
        return *value != 0;
    default:
        *value = reduce(offers, instruction, members);
        return false;
    }
}

static void
take_results(const struct offers *offers, const struct path *path, uint32_t lanes)
{
    const struct instruction *instruction = path->at;
    uint32_t predicate = 0;

    if (instruction->variant == COLLECTIVE_SYNC)
        return;
    if (is_shuffle(instruction->variant)) {
        predicate = shuffle(offers, path, lanes);
    } else {
        for (uint32_t left = lanes; left;) {
            unsigned lane = lanes_take(&left);
            uint32_t members = members_of(path)[lane] & offers->lanes;
            uint32_t value;

            predicate |= (uint32_t)combine(offers, instruction, members, lane, &value) << lane;
            if (instruction->to[0])
                narrow_row(path->frame, instruction->to[0])[lane] = value;
        }
    }
    if (instruction->to[1])
        predicate_write(path->frame, instruction->to[1], lanes, predicate);
}

/* Whether each of the lanes is its own member, and waits for no live lane outside them. */
static bool
is_complete(const uint32_t *members, uint32_t lanes, uint32_t live)
{
    uint32_t common = ALL_LANES;
    uint32_t everyone = 0;
    uint32_t in_own_mask = 0;

    if (lanes == live) {
        for (unsigned lane = 0; lane < LANES; lane++)
            common &= members[lane];
        if (common == ALL_LANES)
            return true;
    }
    for (uint32_t left = lanes; left;) {
        unsigned lane = lanes_take(&left);

        everyone |= members[lane];
        in_own_mask |= members[lane] & UINT32_C(1) << lane;
    }
    return in_own_mask == lanes && (everyone & live) == lanes;
}

bool
collective_try(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct path path = {.frame = warp->frame, .at = instruction};

    if (!is_complete(members_of(&path), lanes, warp->lanes))
        return false;
    if (warp->machine->checks)
        order_warp(warp, lanes);
    if (try_shift_down(&path, lanes))
        return true;

    struct offers offers = {0};

    offer(&offers, &path, lanes);
    take_results(&offers, &path, lanes);
    return true;
}

/* The lanes of `path` that wait in the same kind of operation as `model`, for `members`. */
static uint32_t
lanes_waiting(const struct path *path, const struct instruction *model, uint32_t members)
{
    uint32_t waiting = 0;

    if (path->state != PATH_AT_COLLECTIVE || path->at->variant != model->variant ||
        path->at->type != model->type)
        return 0;
    for (uint32_t lanes = path->lanes; lanes;) {
        unsigned lane = lanes_take(&lanes);

        if (members_of(path)[lane] == members)
            waiting |= UINT32_C(1) << lane;
    }
    return waiting;
}

/* Finishes the operation of these members if they are all there. This changes the paths. */
static void
release_members(struct warp *warp, const struct instruction *model, uint32_t members)
{
    struct offers offers = {0};

    for (uint32_t i = 0; i < warp->path_count; i++) {
        uint32_t lanes = lanes_waiting(&warp->paths[i], model, members);

        if (lanes)
            offer(&offers, &warp->paths[i], lanes);
    }
    if (offers.lanes != (members & warp->lanes))
        return;
    if (warp->machine->checks)
        order_warp(warp, offers.lanes);
    for (uint32_t i = warp->path_count; i-- > 0;) {
        struct path *path = &warp->paths[i];
        uint32_t lanes = path->lanes & offers.lanes;

        if (!lanes)
            continue;
        take_results(&offers, path, lanes);
        if (lanes == path->lanes) {
            path->at++;
            path->state = PATH_READY;
        } else {
            path->lanes &= ~lanes;
            path_add(warp, path->frame, path->at + 1, lanes, PATH_READY);
        }
    }
}

void
collectives_release(struct warp *warp)
{
    for (uint32_t i = 0; i < warp->path_count; i++) {
        const struct path *path = &warp->paths[i];
        uint32_t untried = path->lanes;

        while (untried && path->state == PATH_AT_COLLECTIVE) {
            uint32_t members = members_of(path)[lanes_first(untried)];

            untried &= ~lanes_waiting(path, path->at, members);
            release_members(warp, path->at, members);
        }
    }
}

bool
collective_wait(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct path *path = path_add(warp, warp->frame, instruction, lanes, PATH_AT_COLLECTIVE);

    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        uint32_t members = members_of(path)[lane];

        if (!(members >> lane & 1))
            return warp_fault(warp, instruction, lane, KERNELS_TRAP,
                              "lane %u is not in the mask 0x%08" PRIx32 " of its warp operation",
                              lane, members);
    }
    collectives_release(warp);
    return true;
}
