/* SPDX-License-Identifier: MIT */
/* A hash map from non-zero 64-bit keys to borrowed pointers. All zeros is an empty map. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct dls_map {
    struct dls_map_slot {
        uint64_t key; /* 0 if the slot is free, and then the value is NULL */
        void *value;
    } * slots;
    size_t count;
    size_t capacity; /* a power of two, or 0 */
};

/* Makes room for one more entry, so that the next put cannot fail. */
bool dls_map_reserve(struct dls_map *map);
/* Returns the value that it replaced, or NULL. */
void *dls_map_put(struct dls_map *map, uint64_t key, void *value);
/* Returns the value that it removed, or NULL. */
void *dls_map_remove(struct dls_map *map, uint64_t key);
void dls_map_clear(struct dls_map *map);

static inline size_t
dls_map_home(const struct dls_map *map, uint64_t key)
{
    /* Keys are addresses at a regular spacing, which one multiplication alone would cluster. */
    key *= UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(key >> 32) & (map->capacity - 1);
}

/* The slot that holds `key`, or the free one where it belongs. */
static inline struct dls_map_slot *
dls_map_find(const struct dls_map *map, uint64_t key)
{
    size_t at = dls_map_home(map, key);

    while (map->slots[at].key != key && map->slots[at].key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static inline void *
dls_map_get(const struct dls_map *map, uint64_t key)
{
    return map->capacity ? dls_map_find(map, key)->value : NULL;
}
