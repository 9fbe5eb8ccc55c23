/* A circular list with links inside its items, so that an item leaves in one step. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Both a list's head and an item's link. All zeros is an empty list, and a link in no list. */
struct list {
    struct list *next, *previous;
    void *item; /* borrowed; NULL in a head */
};

/* Adds `item` at the end, unless its `link` is in the list already. */
static inline void
list_add(struct list *head, struct list *link, void *item)
{
    if (link->next)
        return;
    if (!head->next)
        head->next = head->previous = head;
    *link = (struct list){.next = head, .previous = head->previous, .item = item};
    head->previous->next = link;
    head->previous = link;
}

/* Does nothing if `link` is in no list. */
static inline void
list_remove(struct list *link)
{
    if (!link->next)
        return;
    link->next->previous = link->previous;
    link->previous->next = link->next;
    *link = (struct list){0};
}

/* The item after `link`, or NULL. After the head comes the first. */
static inline void *
list_next(const struct list *link)
{
    return link->next ? link->next->item : NULL;
}
