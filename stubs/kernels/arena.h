/* Memory that is freed all at once, and a table of names that lives in it. */
#pragma once

#include <string.h>

#include "base/map.h"

/* All zeros is an empty arena. */
struct arena {
    struct arena_chunk *chunks; /* owned; the newest comes first */
    size_t used;                /* of the newest */
};

/* These return zeroed memory that is aligned to 16 bytes, or NULL. */
void *arena_allocate(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
/* Makes room for one more in an array of `count` items that only this function has allocated. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_size);
void arena_free(struct arena *arena);

/* A borrowed piece of text, with no zero after it. */
struct slice {
    const char *start;
    size_t length;
};

/* The arguments for "%.*s", cut so that a message has room for more. */
#define SLICE(slice) (int)((slice).length < 200 ? (slice).length : 200), (slice).start

static inline struct slice
slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline bool
slice_is(struct slice slice, const char *text)
{
    if (slice.length > 0 && slice.start[0] != text[0])
        return false;
    return strlen(text) == slice.length && memcmp(slice.start, text, slice.length) == 0;
}

/* Returns a copy with a zero after it, or NULL. */
char *arena_copy_text(struct arena *arena, struct slice text);

/* Maps a scope's number and a name to a borrowed pointer. A later entry hides an earlier one. */
bool names_put(struct dls_map *names, struct arena *arena, uint32_t scope, struct slice name,
               void *value);
void *names_get(const struct dls_map *names, uint32_t scope, struct slice name);
