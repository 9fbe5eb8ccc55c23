/* What buffers need of the system. linux/pages.c and windows/pages.c each implement this. */
#pragma once

#include "base/platform.h"

/* One piece of memory at two addresses. */
struct dlf_views {
    uint8_t *outer; /* the program's, which starts out closed */
    uint8_t *inner; /* the fakes', which is always open */
    size_t size;
    int copy; /* a descriptor, during a fork */
};

/* From the least protection to the most. */
enum dlf_protection {
    DLF_OPEN,
    DLF_READ_ONLY,
    DLF_CLOSED
};

size_t dlf_page_size(void);

static inline uintptr_t
dlf_page_down(uintptr_t address)
{
    return address & ~(dlf_page_size() - 1);
}

static inline uintptr_t
dlf_page_up(uintptr_t address)
{
    return dlf_page_down(address + dlf_page_size() - 1);
}

/* Why the CPU's accesses cannot be watched in this process, or NULL if they can. */
const char *dlf_why_unwatchable(void);
/* Maps `views->size` zeros, for good. */
bool dlf_views_map(struct dlf_views *views);
/* These four take whole pages. */
bool dlf_pages_protect(uint8_t *outer, size_t size, enum dlf_protection protection);
/* Whether the program has them open, and cannot execute them, so that DLF_OPEN restores them. */
bool dlf_pages_are_plain(const uint8_t *start, size_t size);
void dlf_pages_erase(uint8_t *inner, size_t size);
/* Makes later changes of protection cheap, until the program touches the pages again. */
void dlf_pages_unload(uint8_t *outer, size_t size);

/*
 * Both views are of shared memory, which a forked child would share too. So the parent copies the
 * memory before the fork, and afterwards the child moves its views, closed, on to the copy.
 */
void dlf_views_before_fork(struct dlf_views *views);
void dlf_views_in_parent(struct dlf_views *views);
/* Returns false if there was no memory for the copy. The views are then of zeros. */
bool dlf_views_in_child(struct dlf_views *views);
