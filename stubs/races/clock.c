/*
 * A clock is a tree with the ticks in its leaves, indexed by the digits of a chain's number. Clocks
 * share the branches in which they agree, so a change copies one path, and a join looks only where
 * the two differ. That keeps thousands of streams from costing their square. With up to eight
 * chains in use, as in most programs, a clock is a single leaf.
 */
#include "clock.h"

#include "internal.h"

#define DIGIT_BITS 3
#define WIDTH (1U << DIGIT_BITS)

struct dlf_clock {
    uint32_t refs;
    uint8_t height; /* 0 for a leaf */
    bool learnt;    /* the program has all the ticks beneath, so they need no further look */
    union {
        uint64_t ticks[WIDTH];
        struct dlf_clock *children[WIDTH]; /* held, or NULL */
    };
};

struct dlf_clock *
dlf_clock_ref(struct dlf_clock *clock)
{
    if (clock)
        clock->refs++;
    return clock;
}

void
dlf_clock_unref(struct dlf_clock *clock)
{
    if (!clock || --clock->refs)
        return;
    for (unsigned i = 0; clock->height && i < WIDTH; i++)
        dlf_clock_unref(clock->children[i]);
    free(clock);
}

static unsigned
digit_of(uint32_t chain, unsigned height)
{
    return (chain >> (height * DIGIT_BITS)) % WIDTH;
}

static unsigned
height_for(uint32_t chain)
{
    unsigned height = 0;

    while (chain >>= DIGIT_BITS)
        height++;
    return height;
}

uint64_t
dlf_clock_tick(const struct dlf_clock *clock, uint32_t chain)
{
    if (!clock || height_for(chain) > clock->height)
        return 0;
    while (clock && clock->height)
        clock = clock->children[digit_of(chain, clock->height)];
    return clock ? clock->ticks[digit_of(chain, 0)] : 0;
}

/* Makes `*node` one that nothing shares, of at least this height. False if out of memory. */
static bool
make_changeable(struct dlf_clock **node, unsigned height)
{
    while (!*node || (*node)->refs > 1 || (*node)->height < height) {
        struct dlf_clock *old = *node;
        struct dlf_clock *made = dlf_races_allocate(sizeof(*made));

        if (!made)
            return false;
        if (!old) {
            made->height = (uint8_t)height;
        } else if (old->height < height) {
            made->height = old->height + 1;
            made->children[0] = old;
        } else {
            *made = *old;
            for (unsigned i = 0; old->height && i < WIDTH; i++)
                dlf_clock_ref(old->children[i]);
            old->refs--;
        }
        made->refs = 1;
        *node = made;
    }
    (*node)->learnt = false;
    return true;
}

void
dlf_clock_set(struct dlf_clock **clock, uint32_t chain, uint64_t tick)
{
    unsigned height = height_for(chain);

    while (make_changeable(clock, height)) {
        struct dlf_clock *node = *clock;

        if (!node->height) {
            node->ticks[digit_of(chain, 0)] = tick;
            return;
        }
        clock = &node->children[digit_of(chain, node->height)];
        height = node->height - 1U;
    }
}

static void
replace(struct dlf_clock **clock, struct dlf_clock *other)
{
    dlf_clock_ref(other);
    dlf_clock_unref(*clock);
    *clock = other;
}

static bool
leaf_covers(const struct dlf_clock *leaf, const struct dlf_clock *other)
{
    for (unsigned i = 0; i < WIDTH; i++)
        if (leaf->ticks[i] < other->ticks[i])
            return false;
    return true;
}

static void
join_leaves(struct dlf_clock **leaf, struct dlf_clock *other)
{
    if (leaf_covers(other, *leaf)) {
        replace(leaf, other);
        return;
    }
    if (leaf_covers(*leaf, other) || !make_changeable(leaf, 0))
        return;
    for (unsigned i = 0; i < WIDTH; i++)
        if ((*leaf)->ticks[i] < other->ticks[i])
            (*leaf)->ticks[i] = other->ticks[i];
}

/* A branch must be one level below its parent, whereas a whole clock may be of any height. */
static void
join_child(struct dlf_clock **node, unsigned index, struct dlf_clock *other)
{
    unsigned height = (*node)->height - 1U;
    struct dlf_clock *child = dlf_clock_ref((*node)->children[index]);

    dlf_clock_join(&child, other);

    bool fits = !child || child->height == height || make_changeable(&child, height);

    if (fits && child != (*node)->children[index] && make_changeable(node, 0))
        replace(&(*node)->children[index], child);
    dlf_clock_unref(child);
}

void
dlf_clock_join(struct dlf_clock **clock, struct dlf_clock *other)
{
    if (!other || other->learnt || other == *clock)
        return;
    if (!*clock || (*clock)->learnt) {
        replace(clock, other);
        return;
    }
    if ((*clock)->height < other->height && !make_changeable(clock, other->height))
        return;
    if ((*clock)->height > other->height) {
        join_child(clock, 0, other);
    } else if (!other->height) {
        join_leaves(clock, other);
    } else {
        for (unsigned i = 0; i < WIDTH; i++)
            join_child(clock, i, other->children[i]);
        /* To share the node saves the next join from looking at it. */
        if (memcmp((*clock)->children, other->children, sizeof(other->children)) == 0)
            replace(clock, other);
    }
}

/* `prefix` holds the digits that lead to `node`. */
static void
learn_beneath(struct dlf_clock *node, uint32_t prefix, void (*learn)(uint32_t, uint64_t))
{
    if (!node || node->learnt)
        return;
    for (unsigned i = 0; i < WIDTH; i++) {
        if (node->height)
            learn_beneath(node->children[i], prefix * WIDTH + i, learn);
        else if (node->ticks[i])
            learn(prefix * WIDTH + i, node->ticks[i]);
    }
    node->learnt = true;
}

void
dlf_clock_learn(struct dlf_clock *clock, void (*learn)(uint32_t chain, uint64_t tick))
{
    /* Learning drops past accesses, and one of them may be all that holds this clock. */
    dlf_clock_ref(clock);
    learn_beneath(clock, 0, learn);
    dlf_clock_unref(clock);
}

static bool
is_learnt_beneath(struct dlf_clock *node, uint32_t prefix, const struct dlf_clock *learnt)
{
    if (!node || node->learnt)
        return true;
    for (unsigned i = 0; i < WIDTH; i++) {
        uint32_t digits = prefix * WIDTH + i;

        if (node->height && !is_learnt_beneath(node->children[i], digits, learnt))
            return false;
        if (!node->height && node->ticks[i] && node->ticks[i] > dlf_clock_tick(learnt, digits))
            return false;
    }
    node->learnt = true;
    return true;
}

bool
dlf_clock_is_learnt(struct dlf_clock *clock, const struct dlf_clock *learnt)
{
    return is_learnt_beneath(clock, 0, learnt);
}
