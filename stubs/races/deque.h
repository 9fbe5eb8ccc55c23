/* A sequence that grows at its back and shrinks at either end. All zeros is an empty one. */
#pragma once

#include <stddef.h>

/* Every call on one deque gives the same `size`, that of an item. */
struct dlf_deque {
    char *items; /* owned */
    size_t first, count, capacity;
};

/* Returns the new last item, which is zeroed, or NULL if out of memory. */
void *dlf_deque_push(struct dlf_deque *deque, size_t size);

static inline void *
dlf_deque_at(const struct dlf_deque *deque, size_t index, size_t size)
{
    size_t place = deque->first + index;

    if (place >= deque->capacity)
        place -= deque->capacity;
    return deque->items + place * size;
}

static inline void
dlf_deque_drop_first(struct dlf_deque *deque)
{
    deque->first = (deque->first + 1) % deque->capacity;
    deque->count--;
}
