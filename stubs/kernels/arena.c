#include "arena.h"

#include <stdlib.h>

enum {
    CHUNK_SIZE = 32 << 10,
    FIRST_CAPACITY = 4
};

struct arena_chunk {
    struct arena_chunk *next;
    size_t size;
    _Alignas(16) unsigned char bytes[];
};

struct name_entry {
    struct name_entry *next; /* with the same hash */
    struct slice name;
    uint32_t scope;
    void *value;
};

void *
arena_allocate(struct arena *arena, size_t size)
{
    size = (size + 15) & ~(size_t)15;
    if (!arena->chunks || size > arena->chunks->size - arena->used) {
        size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        struct arena_chunk *chunk = calloc(1, sizeof(*chunk) + room);

        if (!chunk)
            return NULL;
        chunk->next = arena->chunks;
        chunk->size = room;
        arena->chunks = chunk;
        arena->used = 0;
    }

    void *memory = arena->chunks->bytes + arena->used;

    arena->used += size;
    return memory;
}

void *
arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size);

    if (copy && size > 0)
        memcpy(copy, bytes, size);
    return copy;
}

char *
arena_copy_text(struct arena *arena, struct slice text)
{
    char *copy = arena_allocate(arena, text.length + 1);

    if (copy)
        memcpy(copy, text.start, text.length);
    return copy;
}

void *
arena_grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
    if (count == 0)
        return arena_allocate(arena, FIRST_CAPACITY * item_size);

    /* The capacity doubles, so the array is full when its count is a power of two. */
    if (count < FIRST_CAPACITY || (count & (count - 1)) != 0)
        return items;

    void *larger = arena_allocate(arena, 2 * count * item_size);

    if (larger)
        memcpy(larger, items, count * item_size);
    return larger;
}

void
arena_free(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;

        arena->chunks = chunk->next;
        free(chunk);
    }
}

/* FNV-1a, never 0, since the map keeps that for free slots. */
static uint64_t
name_hash(uint32_t scope, struct slice name)
{
    const uint64_t prime = UINT64_C(0x100000001b3);
    uint64_t hash = (UINT64_C(0xcbf29ce484222325) ^ scope) * prime;

    for (size_t i = 0; i < name.length; i++)
        hash = (hash ^ (unsigned char)name.start[i]) * prime;
    return hash | UINT64_C(1) << 63;
}

bool
names_put(struct dls_map *names, struct arena *arena, uint32_t scope, struct slice name,
          void *value)
{
    struct name_entry *entry = arena_allocate(arena, sizeof(*entry));

    if (!entry || !dls_map_reserve(names))
        return false;
    *entry = (struct name_entry){.name = name, .scope = scope, .value = value};
    entry->next = dls_map_put(names, name_hash(scope, name), entry);
    return true;
}

void *
names_get(const struct dls_map *names, uint32_t scope, struct slice name)
{
    const struct name_entry *entry = dls_map_get(names, name_hash(scope, name));

    for (; entry; entry = entry->next) {
        if (entry->scope == scope && entry->name.length == name.length &&
            memcmp(entry->name.start, name.start, name.length) == 0)
            return entry->value;
    }
    return NULL;
}
