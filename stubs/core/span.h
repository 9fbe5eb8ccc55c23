/*
 * An ordered set of spans of numbers, which can be searched for those that overlap a given one. A
 * span is a member of whatever it stands for, so the set allocates nothing. NULL is an empty set.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dlf_span {
    uint64_t begin, end; /* `end` is not part of it, and matters only to dlf_spans_visit() */
    uint64_t rank;       /* orders spans with the same `begin` */
    uint64_t stamp;      /* These two matter only to dlf_spans_visit_newer(). */
    uint32_t group;

    /* The set's. */
    struct dlf_span *children[2];
    uint64_t furthest; /* the highest `end` of this span and those beneath it */
    uint64_t newest;   /* likewise, the highest `stamp` */
    uint32_t priority;
    bool is_mixed; /* they are of more than one group */
};

/* The structure of which `pointer` is the member `member`. */
#define DLF_OWNER(pointer, type, member)                                                           \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Both take logarithmic time. The caller holds the fakes' lock. */
void dlf_spans_add(struct dlf_span **set, struct dlf_span *span);
void dlf_spans_remove(struct dlf_span **set, struct dlf_span *span);

/* These give NULL if there is none. */
struct dlf_span *dlf_spans_find(struct dlf_span *set, uint64_t begin, uint64_t rank);
struct dlf_span *dlf_spans_first_from(struct dlf_span *set, uint64_t begin);
/* Removes and returns the first span, if it begins at or before `limit`. */
struct dlf_span *dlf_spans_take(struct dlf_span **set, uint64_t limit);

/*
 * Visits, in order, the spans that overlap `begin` to `end`, for as long as `visit` returns true,
 * and returns whether it always did. `visit` must not change the set.
 */
bool dlf_spans_visit(struct dlf_span *set, uint64_t begin, uint64_t end,
                     bool (*visit)(struct dlf_span *span, void *data), void *data);

/*
 * The same, but it passes over each span whose stamp is at most what `last_old` gives for its
 * group. Where spans of one group lie together, it does so without looking at each.
 */
bool dlf_spans_visit_newer(struct dlf_span *set, uint64_t begin, uint64_t end,
                           uint64_t (*last_old)(uint32_t group, void *data),
                           bool (*visit)(struct dlf_span *span, void *data), void *data);
/* The highest `end` of the spans that begin before `limit`, or 0. */
uint64_t dlf_spans_reach(const struct dlf_span *set, uint64_t limit);
