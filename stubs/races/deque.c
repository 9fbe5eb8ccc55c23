#include "deque.h"

#include "internal.h"

void *
dlf_deque_push(struct dlf_deque *deque, size_t size)
{
    if (deque->count == deque->capacity) {
        size_t capacity = 2 * deque->capacity + 2;
        char *items = dlf_races_allocate(capacity * size);

        if (!items)
            return NULL;
        for (size_t i = 0; i < deque->count; i++)
            memcpy(items + i * size, dlf_deque_at(deque, i, size), size);
        free(deque->items);
        *deque = (struct dlf_deque){items, 0, deque->count, capacity};
    }
    return memset(dlf_deque_at(deque, deque->count++, size), 0, size);
}
