#include "protobuf.h"

#include <string.h>

enum wire_type {
    VARINT = 0,
    FIXED_64 = 1,
    COUNTED = 2,
    FIXED_32 = 5
};

static bool
take_bytes(struct pb_bytes *rest, uint64_t size, struct pb_bytes *taken)
{
    if (size > rest->size)
        return false;
    *taken = (struct pb_bytes){rest->start, size};
    rest->start += size;
    rest->size -= size;
    return true;
}

bool
pb_take_varint(struct pb_bytes *rest, uint64_t *value)
{
    struct pb_bytes byte;

    *value = 0;
    for (unsigned shift = 0; shift < 64 && take_bytes(rest, 1, &byte); shift += 7) {
        *value |= (uint64_t)(*byte.start & 0x7f) << shift;
        if (!(*byte.start & 0x80))
            return true;
    }
    return false;
}

bool
pb_take_field(struct pb_bytes *rest, struct pb_field *field)
{
    uint64_t tag, size;

    if (!pb_take_varint(rest, &tag))
        return false;
    *field = (struct pb_field){.number = tag >> 3};
    switch (tag & 7) {
    case VARINT:
        return pb_take_varint(rest, &field->integer);
    case FIXED_64:
        return take_bytes(rest, 8, &field->bytes);
    case COUNTED:
        return pb_take_varint(rest, &size) && take_bytes(rest, size, &field->bytes);
    case FIXED_32:
        return take_bytes(rest, 4, &field->bytes);
    default:
        return false;
    }
}

struct pb_field
pb_find(struct pb_bytes message, uint64_t number, size_t index)
{
    struct pb_field field;

    while (pb_take_field(&message, &field))
        if (field.number == number && index-- == 0)
            return field;
    return (struct pb_field){0};
}

size_t
pb_integers(struct pb_bytes message, uint64_t number, int64_t *to, size_t most)
{
    struct pb_field field;
    size_t count = 0;

    while (pb_take_field(&message, &field)) {
        bool is_packed = field.bytes.start;
        bool has_value = !is_packed || pb_take_varint(&field.bytes, &field.integer);

        for (; field.number == number && has_value; count++) {
            if (count < most)
                to[count] = (int64_t)field.integer;
            has_value = pb_take_varint(&field.bytes, &field.integer);
        }
    }
    return count;
}

bool
pb_is_whole(struct pb_bytes message)
{
    struct pb_field field;

    while (message.size)
        if (!pb_take_field(&message, &field) || !field.number)
            return false;
    return true;
}

int
pb_compare(struct pb_bytes one, struct pb_bytes other)
{
    if (one.size != other.size)
        return one.size < other.size ? -1 : 1;
    return one.size ? memcmp(one.start, other.start, one.size) : 0;
}

bool
pb_is(struct pb_bytes string, const char *text)
{
    return pb_compare(string, (struct pb_bytes){(const uint8_t *)text, strlen(text)}) == 0;
}
