/* PTX's types and state spaces. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum type {
    TYPE_NONE,
    TYPE_PRED,
    TYPE_B8,
    TYPE_B16,
    TYPE_B32,
    TYPE_B64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_S8,
    TYPE_S16,
    TYPE_S32,
    TYPE_S64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F16X2,
    TYPE_BF16X2,
    TYPE_F32,
    TYPE_F64,
    TYPE_COUNT
};

/* Sets of types have a bit for each. */
#define ONLY(name) (UINT32_C(1) << TYPE_##name)
#define TYPES_BITS (ONLY(B16) | ONLY(B32) | ONLY(B64))
#define TYPES_SIGNED (ONLY(S16) | ONLY(S32) | ONLY(S64))
#define TYPES_INTEGER (ONLY(U16) | ONLY(U32) | ONLY(U64) | TYPES_SIGNED)
#define TYPES_INTEGER_32 (ONLY(U32) | ONLY(S32))
#define TYPES_INTEGER_64 (ONLY(U64) | ONLY(S64))
#define TYPES_BYTE (ONLY(B8) | ONLY(U8) | ONLY(S8))
#define TYPES_HALF (ONLY(F16) | ONLY(BF16) | ONLY(F16X2) | ONLY(BF16X2))
#define TYPES_FLOAT (ONLY(F32) | ONLY(F64))
#define TYPES_PLAIN (TYPES_BITS | TYPES_INTEGER | TYPES_FLOAT)

enum space {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_CONST,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_PARAM
};

static inline bool
type_in(enum type type, uint32_t set)
{
    return set >> type & 1;
}

static inline bool
type_is_signed(enum type type)
{
    return type >= TYPE_S8 && type <= TYPE_S64;
}

static inline bool
type_is_float(enum type type)
{
    return type >= TYPE_F16;
}

static inline bool
type_is_pair(enum type type)
{
    return type == TYPE_F16X2 || type == TYPE_BF16X2;
}

/* The type of each half of a pair. Any other type is its own element. */
static inline enum type
type_element(enum type type)
{
    if (type == TYPE_F16X2)
        return TYPE_F16;
    if (type == TYPE_BF16X2)
        return TYPE_BF16;
    return type;
}

static inline unsigned
type_bits(enum type type)
{
    if (type_in(type, TYPES_BYTE))
        return 8;
    if (type_in(type, ONLY(B16) | ONLY(U16) | ONLY(S16) | ONLY(F16) | ONLY(BF16)))
        return 16;
    if (type_in(type, ONLY(B64) | TYPES_INTEGER_64 | ONLY(F64)))
        return 64;
    return 32;
}

/* A mask of the lowest `count` bits, for any count. */
static inline uint64_t
low_bits(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Takes the bits that the type has, and fills the rest with its sign or with zeros. */
static inline uint64_t
type_extend(enum type type, uint64_t value)
{
    uint64_t mask = low_bits(type_bits(type));

    if (type_is_signed(type) && (value & (mask ^ mask >> 1)))
        return value | ~mask;
    return value & mask;
}

/* `alignment` is a power of two. */
static inline uint64_t
align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}
