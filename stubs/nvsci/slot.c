#include "slot.h"

#include <assert.h>

int
nvsci_key_index(const struct nvsci_schema *schema, int key)
{
    for (size_t i = 0; i < schema->key_count; i++)
        if (schema->keys[i].key == key)
            return (int)i;
    return -1;
}

static size_t
known_index(const struct nvsci_schema *schema, int key)
{
    int index = nvsci_key_index(schema, key);

    assert(index >= 0 && index < NVSCI_MAX_KEYS);
    return (size_t)index;
}

const struct nvsci_key *
nvsci_key(const struct nvsci_schema *schema, int key)
{
    return &schema->keys[known_index(schema, key)];
}

/* Each key has room for its longest value, aligned for any element. */
static size_t
room_for(const struct nvsci_key *key)
{
    return (key->element_size * key->max_length + 7) / 8 * 8;
}

static size_t
offset_of(const struct nvsci_schema *schema, const struct nvsci_key *key)
{
    size_t offset = 0;

    for (const struct nvsci_key *earlier = schema->keys; earlier < key; earlier++)
        offset += room_for(earlier);
    assert(offset + room_for(key) <= NVSCI_SLOT_BYTES);
    return offset;
}

size_t
nvsci_length(const struct nvsci_slot *slot, int key)
{
    size_t index = known_index(slot->schema, key);

    return slot->sizes[index] / slot->schema->keys[index].element_size;
}

const void *
nvsci_element(const struct nvsci_slot *slot, int key, size_t index)
{
    const struct nvsci_key *row = nvsci_key(slot->schema, key);

    if (index >= nvsci_length(slot, key))
        return NULL;
    return slot->bytes + offset_of(slot->schema, row) + index * row->element_size;
}

uint64_t
nvsci_number(const struct nvsci_slot *slot, int key, size_t index)
{
    const void *element = nvsci_element(slot, key, index);
    size_t size = nvsci_key(slot->schema, key)->element_size;
    uint64_t number = 0;

    assert(size <= sizeof(number));
    if (element)
        memcpy(&number, element, size);
    return number;
}

const void *
nvsci_find(const struct nvsci_slot *slot, int key, const void *start, size_t size)
{
    const void *element;

    for (size_t i = 0; (element = nvsci_element(slot, key, i)); i++)
        if (memcmp(element, start, size) == 0)
            return element;
    return NULL;
}

void
nvsci_store(struct nvsci_slot *slot, int key, const void *elements, size_t length)
{
    const struct nvsci_key *row = nvsci_key(slot->schema, key);
    size_t size = length * row->element_size;

    assert(length <= row->max_length);
    slot->sizes[row - slot->schema->keys] = (uint16_t)size;
    if (size)
        memcpy(slot->bytes + offset_of(slot->schema, row), elements, size);
}

void
nvsci_put_element(struct nvsci_slot *slot, int key, size_t index, const void *element)
{
    const struct nvsci_key *row = nvsci_key(slot->schema, key);
    size_t start = index * row->element_size;
    size_t end = start + row->element_size;
    uint16_t *size = &slot->sizes[row - slot->schema->keys];

    assert(index < row->max_length);
    memcpy(slot->bytes + offset_of(slot->schema, row) + start, element, row->element_size);
    if (*size < end)
        *size = (uint16_t)end;
}

void
nvsci_put(struct nvsci_slot *slot, int key, size_t index, uint64_t number)
{
    assert(nvsci_key(slot->schema, key)->element_size <= sizeof(number));
    nvsci_put_element(slot, key, index, &number);
}
