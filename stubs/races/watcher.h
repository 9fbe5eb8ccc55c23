/*
 * What the race checks tell the layer that sees the CPU. The lock is held, and all is borrowed.
 */
#pragma once

#include "access.h"

struct dlf_clock;
struct dlf_past_access;

struct dlf_watcher {
    /* The life of a block. The program may release it long before the last work lets go of it. */
    void (*block_made)(struct dlf_block *block);
    void (*block_released)(struct dlf_block *block);
    void (*block_destroyed)(struct dlf_block *block);
    /* In a forked child, the block's memory has been mapped anew, and is all closed. */
    void (*block_remapped)(struct dlf_block *block);

    /* In these three, a `change` of 1 begins what a later one of -1 ends. */
    /* Any access by the CPU to a suspect block must be seen: see reach.c and managed.c. */
    void (*block_suspected)(struct dlf_block *block, int change);
    void (*work_touches)(struct dlf_block *block, struct dlf_bytes bytes, bool writes, int change);
    void (*page_is_stale)(struct dlf_block *block, struct dlf_bytes page, int change);
    /* The CPU's cache has fetched these bytes, so their change is not the CPU's doing. */
    void (*cache_changes)(struct dlf_block *block, struct dlf_bytes bytes);

    /* An access is about to be judged. It may turn out to repeat a past one. */
    void (*access_enters)(const struct dlf_past_access *past);
    /* From the first of these until the second, the CPU races with it. Both may come again. */
    void (*access_begins)(struct dlf_past_access *past);
    void (*access_ends)(struct dlf_past_access *past);
    /* It has ended, and no kernel that ran beside it has anything left to declare. */
    void (*access_settled)(struct dlf_past_access *past);
    void (*access_dropped)(struct dlf_past_access *past);

    /*
     * The program is about to learn that the work in `clock` has ended: by this thread's wait, or
     * in a host function that was launched at `site`. These two may give up the lock.
     */
    void (*wait_teaches)(struct dlf_clock *clock);
    void (*host_function_starts)(struct dlf_clock *clock, struct dlf_site *site);
};

/* A constructor sets this, before any call of the fakes. It is static. */
extern const struct dlf_watcher *dlf_watcher;
