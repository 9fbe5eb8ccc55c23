/* A doubly linked list, whose links are members of what it lists. All zeros is an empty list. */
#pragma once

#include <stddef.h>

struct dlf_link {
    struct dlf_link *previous, *next;
    struct dlf_list *list; /* the one that it is in, or NULL */
};

struct dlf_list {
    struct dlf_link *first, *last;
};

/* Does nothing if the link is in no list. */
static inline void
dlf_unlink(struct dlf_link *link)
{
    if (!link->list)
        return;
    if (link->previous)
        link->previous->next = link->next;
    else
        link->list->first = link->next;
    if (link->next)
        link->next->previous = link->previous;
    else
        link->list->last = link->previous;
    *link = (struct dlf_link){0};
}

/* Takes the link out of any list that it is in, and puts it at the end of this one. */
static inline void
dlf_append(struct dlf_list *list, struct dlf_link *link)
{
    dlf_unlink(link);
    *link = (struct dlf_link){.previous = list->last, .list = list};
    if (list->last)
        list->last->next = link;
    else
        list->first = link;
    list->last = link;
}
