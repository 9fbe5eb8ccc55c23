/*
 * The set is a treap: a search tree whose nodes are also in heap order of random priorities, which
 * keeps it shallow. Each node knows how far the spans beneath it reach, so that a search for
 * overlaps can pass whole branches by.
 */
#include "span.h"

#include <assert.h>

enum {
    BEFORE,
    AFTER
};

/* The side of `node` on which `span` belongs. */
static int
side_for(const struct dlf_span *span, const struct dlf_span *node)
{
    if (span->begin != node->begin)
        return span->begin > node->begin;
    if (span->rank != node->rank)
        return span->rank > node->rank;
    return (uintptr_t)span > (uintptr_t)node;
}

static struct dlf_span *
refresh(struct dlf_span *node)
{
    node->furthest = node->end;
    node->newest = node->stamp;
    node->is_mixed = false;
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct dlf_span *child = node->children[side];

        if (!child)
            continue;
        if (child->furthest > node->furthest)
            node->furthest = child->furthest;
        if (child->newest > node->newest)
            node->newest = child->newest;
        if (child->is_mixed || child->group != node->group)
            node->is_mixed = true;
    }
    return node;
}

static struct dlf_span *
insert(struct dlf_span *node, struct dlf_span *span)
{
    if (!node)
        return refresh(span);

    int side = side_for(span, node);
    struct dlf_span *child = insert(node->children[side], span);

    if (child->priority <= node->priority) {
        node->children[side] = child;
        return refresh(node);
    }
    node->children[side] = child->children[!side];
    child->children[!side] = refresh(node);
    return refresh(child);
}

void
dlf_spans_add(struct dlf_span **set, struct dlf_span *span)
{
    static uint64_t random;

    random = random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    span->priority = (uint32_t)(random >> 32);
    span->children[BEFORE] = NULL;
    span->children[AFTER] = NULL;
    *set = insert(*set, span);
}

static struct dlf_span *
merge(struct dlf_span *before, struct dlf_span *after)
{
    if (!before)
        return after;
    if (!after)
        return before;
    if (before->priority > after->priority) {
        before->children[AFTER] = merge(before->children[AFTER], after);
        return refresh(before);
    }
    after->children[BEFORE] = merge(before, after->children[BEFORE]);
    return refresh(after);
}

void
dlf_spans_remove(struct dlf_span **set, struct dlf_span *span)
{
    struct dlf_span *node = *set;

    assert(node);
    if (node == span) {
        *set = merge(span->children[BEFORE], span->children[AFTER]);
        return;
    }
    dlf_spans_remove(&node->children[side_for(span, node)], span);
    refresh(node);
}

struct dlf_span *
dlf_spans_find(struct dlf_span *set, uint64_t begin, uint64_t rank)
{
    const struct dlf_span wanted = {.begin = begin, .rank = rank};

    while (set && (set->begin != begin || set->rank != rank))
        set = set->children[side_for(&wanted, set)];
    return set;
}

struct dlf_span *
dlf_spans_first_from(struct dlf_span *set, uint64_t begin)
{
    struct dlf_span *first = NULL;

    while (set) {
        if (set->begin >= begin)
            first = set;
        set = set->children[set->begin < begin];
    }
    return first;
}

struct dlf_span *
dlf_spans_take(struct dlf_span **set, uint64_t limit)
{
    struct dlf_span *first = dlf_spans_first_from(*set, 0);

    if (!first || first->begin > limit)
        return NULL;
    dlf_spans_remove(set, first);
    return first;
}

bool
dlf_spans_visit(struct dlf_span *set, uint64_t begin, uint64_t end,
                bool (*visit)(struct dlf_span *span, void *data), void *data)
{
    for (; set && set->furthest > begin; set = set->children[AFTER]) {
        if (!dlf_spans_visit(set->children[BEFORE], begin, end, visit, data))
            return false;
        if (set->begin >= end)
            break;
        if (set->end > begin && !visit(set, data))
            return false;
    }
    return true;
}

bool
dlf_spans_visit_newer(struct dlf_span *set, uint64_t begin, uint64_t end,
                      uint64_t (*last_old)(uint32_t group, void *data),
                      bool (*visit)(struct dlf_span *span, void *data), void *data)
{
    for (; set && set->furthest > begin; set = set->children[AFTER]) {
        uint64_t old = last_old(set->group, data);

        if (!set->is_mixed && set->newest <= old)
            break;
        if (!dlf_spans_visit_newer(set->children[BEFORE], begin, end, last_old, visit, data))
            return false;
        if (set->begin >= end)
            break;
        if (set->end > begin && set->stamp > old && !visit(set, data))
            return false;
    }
    return true;
}

uint64_t
dlf_spans_reach(const struct dlf_span *set, uint64_t limit)
{
    uint64_t reach = 0;

    for (; set; set = set->children[set->begin < limit]) {
        const struct dlf_span *before = set->children[BEFORE];

        if (set->begin >= limit)
            continue;
        if (set->end > reach)
            reach = set->end;
        if (before && before->furthest > reach)
            reach = before->furthest;
    }
    return reach;
}
