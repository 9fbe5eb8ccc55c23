/*
 * Walks the fields of a Protocol Buffers message, which is the form of an ONNX file. It allocates
 * nothing and reads only within its bytes, whatever they hold.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes: a message, a string or packed numbers. */
struct pb_bytes {
    const uint8_t *start;
    size_t size;
};

struct pb_field {
    uint64_t number;
    uint64_t integer;      /* of a varint; else 0 */
    struct pb_bytes bytes; /* of any other kind of field; else empty */
};

/* These take from the front of `*rest`. They return false at its end, or where it is damaged. */
bool pb_take_varint(struct pb_bytes *rest, uint64_t *value);
bool pb_take_field(struct pb_bytes *rest, struct pb_field *field);

/* Field `number`'s repeat `index`, from 0. All zeros if there is none. */
struct pb_field pb_find(struct pb_bytes message, uint64_t number, size_t index);
/* Reads up to `most` of a repeated integer field, packed or not. Returns how many there are. */
size_t pb_integers(struct pb_bytes message, uint64_t number, int64_t *to, size_t most);
/* Whether the bytes are fields to their very end. */
bool pb_is_whole(struct pb_bytes message);
/* Orders strings, the shorter first, with a result like strcmp()'s. */
int pb_compare(struct pb_bytes one, struct pb_bytes other);
bool pb_is(struct pb_bytes string, const char *text);
