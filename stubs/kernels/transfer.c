/*
 * Loads and stores.
 *
 * Nearly always, all the lanes of an instruction touch the same allocation as they did the last
 * time. Then one pass of vector code checks the bounds and alignment of them all. Most often they
 * are also consecutive or all the same, which is cheaper still. Anything else, every fault
 * included, goes one lane at a time through addresses.c.
 *
 * Nearly everything here is inlined, so that it is compiled for each size of element, and again
 * for the case that all lanes run.
 */
#include "vector.h"

/* With sanitizers, all those copies would only be slow to compile. */
#ifdef KERNELS_VECTORISED
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static
#endif

/* Up to so many lanes are quicker one by one than all at once. */
#define FEW_LANES 12
#define PREFETCH_DISTANCE 2048

/* The members of a packed struct that is passed by value lie at any address. */
typedef uint16_t loose_16 __attribute__((aligned(1)));
typedef uint32_t loose_32 __attribute__((aligned(1)));
typedef uint64_t loose_64 __attribute__((aligned(1)));

enum shape {
    SHAPE_UNKNOWN, /* it must go lane by lane */
    SHAPE_UNIFORM,
    SHAPE_CONSECUTIVE, /* which implies that all lanes run */
    SHAPE_SCATTERED
};

/* Where the lanes of one instruction are in a site. */
struct pattern {
    uint64_t first;
    /* Only if they are scattered. Idle lanes repeat the first running one's. */
    _Alignas(32) uint32_t offsets[LANES];
};

/* Whether each running lane's address is the first one's plus `stride` for each lane. */
INLINE bool
has_stride(const struct frame *frame, const struct instruction *instruction, uint32_t lanes,
           uint32_t stride)
{
    unsigned first = lanes_first(lanes);

    if (instruction->wide & 1) {
        const uint64_t *addresses = wide_row(frame, instruction->from[0]);
        uint64_t expected = addresses[first];
        uint64_t differences = 0;

        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++) {
            differences |= (addresses[lane] ^ expected) & wide_lane_mask(lanes, lane);
            expected += stride;
        }
        return differences == 0;
    }

    const uint32_t *addresses = narrow_row(frame, instruction->from[0]);
    uint32_t expected = addresses[first];
    uint32_t differences = 0;

    INDEPENDENT
    for (unsigned lane = 0; lane < LANES; lane++) {
        differences |= (addresses[lane] ^ expected) & lane_mask(lanes, lane);
        expected += stride;
    }
    return differences == 0;
}

/* An offset that does not fit in 31 bits is given with its top bit set. */
INLINE void
find_offsets(const struct frame *frame, const struct instruction *instruction,
             const struct site *site, uint32_t *restrict offsets)
{
    uint64_t shift = instruction->offset - site->base;

    if (instruction->wide & 1) {
        const uint64_t *addresses = wide_row(frame, instruction->from[0]);

        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++) {
            uint64_t offset = addresses[lane] + shift;

            offsets[lane] = (uint32_t)offset | (0 - (uint32_t)((uint32_t)(offset >> 32) != 0));
        }
    } else {
        const uint32_t *addresses = narrow_row(frame, instruction->from[0]);

        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++)
            offsets[lane] = addresses[lane] + (uint32_t)shift;
    }
}

INLINE void
mark_scattered(const struct site *site, const uint32_t *offsets, uint32_t lanes, uint32_t size)
{
    if (size > 8 || __builtin_popcount(lanes) <= FEW_LANES) {
        while (lanes)
            marks_set(site, offsets[lanes_take(&lanes)], size);
        return;
    }

    /* An aligned access of up to 8 bytes has all its marks in one byte. */
    uint8_t *marks = site->marks;
    uint32_t skew = (uint32_t)marks_skew(site->base);
    uint32_t places[LANES];
    uint32_t bits[LANES];

    INDEPENDENT
    for (unsigned lane = 0; lane < LANES; lane++) {
        places[lane] = (offsets[lane] + skew) / 8;
        bits[lane] = ((1u << size) - 1) << (offsets[lane] + skew) % 8;
    }
    /* Neighbours often share a byte, and would wait for each other, so they are kept apart. */
    for (unsigned lane = 0; lane < LANES / 8; lane++) {
        UNROLLED
        for (unsigned other = 0; other < LANES; other += LANES / 8)
            marks[places[lane + other]] |= (uint8_t)bits[lane + other];
    }
}

INLINE enum shape
check_scattered(const struct frame *frame, const struct instruction *instruction, uint32_t lanes,
                const struct site *site, struct pattern *pattern)
{
    uint32_t size = (uint32_t)instruction->size * instruction->count;
    uint32_t *offsets = pattern->offsets;
    uint32_t first = (uint32_t)pattern->first;
    uint32_t lowest = UINT32_MAX;
    uint32_t highest = 0;
    uint32_t varying_bits = 0;

    find_offsets(frame, instruction, site, offsets);
    INDEPENDENT
    for (unsigned lane = 0; lane < LANES; lane++) {
        uint32_t difference = (offsets[lane] ^ first) & lane_mask(lanes, lane);

        offsets[lane] = first ^ difference;
        varying_bits |= difference;
        lowest = SMALLER(lowest, offsets[lane]);
        highest = LARGER(highest, offsets[lane]);
    }
    if (pattern->first > INT32_MAX || highest > INT32_MAX || highest + size > site->size ||
        (varying_bits & (size - 1)) != 0)
        return SHAPE_UNKNOWN;
    if (site->marks) {
        mark_scattered(site, offsets, lanes, size);
        span_widen(site->span, lowest, highest + size);
    }

    uint32_t stride = site->lane_stride;

    if (stride != 0) {
        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++)
            offsets[lane] += lane * stride;
    }
    return SHAPE_SCATTERED;
}

/* Checks and records the access of every lane, unless the shape is unknown. */
INLINE enum shape
locate(struct warp *warp, const struct instruction *instruction, uint32_t lanes, struct site *site,
       struct pattern *pattern)
{
    const struct frame *frame = warp->frame;
    uint32_t size = (uint32_t)instruction->size * instruction->count;
    uint64_t address = operand_address(frame, instruction, lanes_first(lanes));
    uint64_t last = operand_address(frame, instruction, LANES - 1 - __builtin_clz(lanes));
    enum shape shape = SHAPE_SCATTERED;

    /* A site in local memory is never kept, since it belongs to one frame. */
    if (address - site->base >= site->size || site->lane_stride != 0) {
        if (!site_find(warp, instruction, address, site))
            return SHAPE_UNKNOWN;
    }
    if ((address & (size - 1)) != 0)
        return SHAPE_UNKNOWN;
    pattern->first = address - site->base;

    /* The two ends tell which shape is worth testing for. */
    if (site->lane_stride == 0 && last == address) {
        if (has_stride(frame, instruction, lanes, 0))
            shape = SHAPE_UNIFORM;
    } else if (site->lane_stride == 0 && lanes == ALL_LANES &&
               last == address + (LANES - 1) * size) {
        if (has_stride(frame, instruction, ALL_LANES, size))
            shape = SHAPE_CONSECUTIVE;
    }
    if (shape == SHAPE_SCATTERED)
        return check_scattered(frame, instruction, lanes, site, pattern);

    uint64_t length = last - address + size;

    if (length > site->size - pattern->first)
        return SHAPE_UNKNOWN;
    if (site->marks)
        site_mark(site, pattern->first, length);
    return shape;
}

INLINE void
load_one(void *row, unsigned lane, const uint8_t *bytes, unsigned size)
{
    if (size == 8)
        ((uint64_t *)row)[lane] = *(const loose_64 *)bytes;
    else if (size == 4)
        ((uint32_t *)row)[lane] = *(const loose_32 *)bytes;
    else if (size == 2)
        ((uint32_t *)row)[lane] = *(const loose_16 *)bytes;
    else
        ((uint32_t *)row)[lane] = *bytes;
}

INLINE void
store_one(const void *row, unsigned lane, uint8_t *bytes, unsigned size)
{
    if (size == 8)
        *(loose_64 *)bytes = ((const uint64_t *)row)[lane];
    else if (size == 4)
        *(loose_32 *)bytes = ((const uint32_t *)row)[lane];
    else if (size == 2)
        *(loose_16 *)bytes = (uint16_t)((const uint32_t *)row)[lane];
    else
        *bytes = (uint8_t)((const uint32_t *)row)[lane];
}

INLINE void
broadcast(void *row, const uint8_t *bytes, uint32_t lanes, unsigned size)
{
    if (size == 8) {
        uint64_t *values = row;
        uint64_t value;

        load_one(&value, 0, bytes, size);
        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++)
            values[lane] ^= (values[lane] ^ value) & wide_lane_mask(lanes, lane);
    } else {
        uint32_t *values = row;
        uint32_t value;

        load_one(&value, 0, bytes, size);
        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++)
            values[lane] ^= (values[lane] ^ value) & lane_mask(lanes, lane);
    }
}

/* One element of each lane's access: its row, and the site's bytes moved on to it. */
struct element {
    void *row;
    uint8_t *bytes;
    size_t stride; /* between consecutive lanes */
};

INLINE void
load_row(struct element element, enum shape shape, const struct pattern *pattern, uint32_t lanes,
         unsigned size)
{
    const uint8_t *first = element.bytes + pattern->first;

    if (shape == SHAPE_UNIFORM) {
        broadcast(element.row, first, lanes, size);
    } else if (shape == SHAPE_CONSECUTIVE && element.stride == size) {
        /* Later warps will very likely go on from here. A prefetch cannot fault. */
        __builtin_prefetch((const void *)((uintptr_t)first + PREFETCH_DISTANCE));
        __builtin_prefetch((const void *)((uintptr_t)first + PREFETCH_DISTANCE + 64));
        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++)
            load_one(element.row, lane, first + (size_t)lane * size, size);
    } else if (shape == SHAPE_CONSECUTIVE) {
        for (unsigned lane = 0; lane < LANES; lane++)
            load_one(element.row, lane, first + lane * element.stride, size);
    } else if (lanes == ALL_LANES) {
        UNROLLED
        for (unsigned lane = 0; lane < LANES; lane++)
            load_one(element.row, lane, element.bytes + pattern->offsets[lane], size);
    } else {
        while (lanes) {
            unsigned lane = lanes_take(&lanes);

            load_one(element.row, lane, element.bytes + pattern->offsets[lane], size);
        }
    }
}

/* Where lanes write the same bytes, the highest one wins. */
INLINE void
store_row(struct element element, enum shape shape, const struct pattern *pattern, uint32_t lanes,
          unsigned size)
{
    uint8_t *first = element.bytes + pattern->first;

    if (shape == SHAPE_UNIFORM) {
        store_one(element.row, LANES - 1 - __builtin_clz(lanes), first, size);
    } else if (shape == SHAPE_CONSECUTIVE && element.stride == size) {
        INDEPENDENT
        for (unsigned lane = 0; lane < LANES; lane++)
            store_one(element.row, lane, first + (size_t)lane * size, size);
    } else if (shape == SHAPE_CONSECUTIVE) {
        for (unsigned lane = 0; lane < LANES; lane++)
            store_one(element.row, lane, first + lane * element.stride, size);
    } else {
        while (lanes) {
            unsigned lane = lanes_take(&lanes);

            store_one(element.row, lane, element.bytes + pattern->offsets[lane], size);
        }
    }
}

static bool
transfer_each_lane(struct warp *warp, const struct instruction *instruction, uint32_t lanes,
                   bool is_store)
{
    const struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    unsigned size = instruction->size;

    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        uint64_t address = operand_address(frame, instruction, lane);
        uint8_t *bytes = site_reach(warp, instruction, lane, address, site);

        if (!bytes)
            return false;
        for (size_t i = 0; i < instruction->count; i++) {
            if (is_store)
                store_one(frame->rows + instruction->from[1 + i], lane, bytes + i * size, size);
            else
                load_one(frame->rows + instruction->to[i], lane, bytes + i * size, size);
        }
    }
    return true;
}

INLINE bool
load(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    struct pattern pattern;
    enum shape shape = locate(warp, instruction, lanes, site, &pattern);
    size_t size = instruction->size;

    if (shape == SHAPE_UNKNOWN)
        return transfer_each_lane(warp, instruction, lanes, false);
    for (size_t i = 0; i < instruction->count; i++) {
        struct element element = {frame->rows + instruction->to[i], site->bytes + i * size,
                                  size * instruction->count};

        if (size == 4)
            load_row(element, shape, &pattern, lanes, 4);
        else if (size == 1)
            load_row(element, shape, &pattern, lanes, 1);
        else if (size == 2)
            load_row(element, shape, &pattern, lanes, 2);
        else
            load_row(element, shape, &pattern, lanes, 8);
    }
    return true;
}

bool
VECTOR_NAME(load)(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    if (instruction->access == KERNELS_ATOMIC_READ)
        warp->polled = true;
    if (lanes == ALL_LANES)
        return load(warp, instruction, ALL_LANES);
    return load(warp, instruction, lanes);
}

bool
VECTOR_NAME(store)(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    const struct frame *frame = warp->frame;
    struct site *site = &frame->sites[instruction->index];
    struct pattern pattern;
    enum shape shape = locate(warp, instruction, lanes, site, &pattern);
    size_t size = instruction->size;

    if (shape == SHAPE_UNKNOWN)
        return transfer_each_lane(warp, instruction, lanes, true);
    for (size_t i = 0; i < instruction->count; i++) {
        struct element element = {frame->rows + instruction->from[1 + i], site->bytes + i * size,
                                  size * instruction->count};

        if (size == 4)
            store_row(element, shape, &pattern, lanes, 4);
        else if (size == 1)
            store_row(element, shape, &pattern, lanes, 1);
        else if (size == 2)
            store_row(element, shape, &pattern, lanes, 2);
        else
            store_row(element, shape, &pattern, lanes, 8);
    }
    return true;
}
