/*
 * Just enough of FlatBuffers to read untrusted bytes. A read out of bounds gives zeros and sets
 * `broken`, so callers check once, at the end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct flat {
    const uint8_t *bytes; /* borrowed */
    uint64_t size;
    bool broken;
    bool cut; /* what broke it lies past the end */
};

struct flat_table {
    struct flat *flat;
    uint64_t at, vtable;
    uint64_t vtable_size, size;
};

struct flat_vector {
    struct flat *flat;
    uint64_t at; /* of the first element */
    uint32_t count;
};

struct flat_table flat_root(struct flat *flat);
/* The field's bytes, or NULL if it is absent. */
const uint8_t *flat_field(struct flat_table table, unsigned slot, size_t size);
uint64_t flat_number(struct flat_table table, unsigned slot, size_t size);
/* Empty if absent. All of its elements lie inside the bytes. */
struct flat_vector flat_vector(struct flat_table table, unsigned slot, size_t element_size);
struct flat_table flat_element(struct flat_vector tables, uint32_t index);
