/* SPDX-License-Identifier: MIT */
#include "map.h"

#include <stdlib.h>

bool
dls_map_reserve(struct dls_map *map)
{
    /* At most a quarter full, so that a look-up costs the same at any size. */
    if (4 * (map->count + 1) <= map->capacity)
        return true;

    struct dls_map grown = {.count = map->count,
                            .capacity = map->capacity ? 2 * map->capacity : 32};

    grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *dls_map_find(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

void *
dls_map_put(struct dls_map *map, uint64_t key, void *value)
{
    struct dls_map_slot *slot = dls_map_find(map, key);
    void *replaced = slot->value;

    map->count += !slot->key;
    *slot = (struct dls_map_slot){key, value};
    return replaced;
}

void *
dls_map_remove(struct dls_map *map, uint64_t key)
{
    struct dls_map_slot *slot = map->capacity ? dls_map_find(map, key) : NULL;

    if (!slot || !slot->key)
        return NULL;

    size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);
    void *value = slot->value;

    /* Close the hole with each later entry that a search would otherwise stop short of. */
    for (size_t at = (hole + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
        if (((at - dls_map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = (struct dls_map_slot){0};
    map->count--;
    return value;
}

void
dls_map_clear(struct dls_map *map)
{
    free(map->slots);
    *map = (struct dls_map){0};
}
