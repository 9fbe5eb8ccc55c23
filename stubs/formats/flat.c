#include "flat.h"

#include <string.h>

static bool
holds(struct flat *flat, uint64_t at, uint64_t size)
{
    if (at <= flat->size && size <= flat->size - at)
        return true;
    flat->cut |= !flat->broken;
    flat->broken = true;
    return false;
}

static uint64_t
load(struct flat *flat, uint64_t at, size_t size)
{
    uint64_t number = 0;

    if (holds(flat, at, size))
        memcpy(&number, flat->bytes + at, size);
    return number;
}

static struct flat_table
table_from(struct flat *flat, uint64_t pointer)
{
    struct flat_table table = {.flat = flat, .at = pointer + load(flat, pointer, 4)};

    table.vtable = table.at - (uint64_t)(int64_t)(int32_t)load(flat, table.at, 4);
    table.vtable_size = load(flat, table.vtable, 2);
    table.size = load(flat, table.vtable + 2, 2);
    flat->broken |= table.vtable_size < 4 || table.vtable_size % 2;
    if (!holds(flat, table.vtable, table.vtable_size) || !holds(flat, table.at, table.size) ||
        flat->broken)
        table.vtable_size = 0;
    return table;
}

struct flat_table
flat_root(struct flat *flat)
{
    return table_from(flat, 0);
}

const uint8_t *
flat_field(struct flat_table table, unsigned slot, size_t size)
{
    uint64_t entry = 4 + 2 * (uint64_t)slot;
    uint64_t offset = entry < table.vtable_size ? load(table.flat, table.vtable + entry, 2) : 0;

    /* The open compiler's unit tests put their version just after the table that it belongs to. */
    bool placed = offset + size <= table.size || offset == table.size;

    if (offset && !(placed && holds(table.flat, table.at + offset, size))) {
        table.flat->broken = true;
        return NULL;
    }
    return offset ? table.flat->bytes + table.at + offset : NULL;
}

uint64_t
flat_number(struct flat_table table, unsigned slot, size_t size)
{
    const uint8_t *field = flat_field(table, slot, size);

    return field ? load(table.flat, (uint64_t)(field - table.flat->bytes), size) : 0;
}

struct flat_vector
flat_vector(struct flat_table table, unsigned slot, size_t element_size)
{
    const uint8_t *field = flat_field(table, slot, 4);
    struct flat_vector vector = {.flat = table.flat};

    if (field) {
        uint64_t pointer = (uint64_t)(field - table.flat->bytes),
                 at = pointer + load(table.flat, pointer, 4);
        uint64_t count = load(table.flat, at, 4);

        if (holds(table.flat, at + 4, count * element_size))
            vector = (struct flat_vector){table.flat, at + 4, (uint32_t)count};
    }
    return vector;
}

struct flat_table
flat_element(struct flat_vector tables, uint32_t index)
{
    return table_from(tables.flat, tables.at + 4 * (uint64_t)index);
}
